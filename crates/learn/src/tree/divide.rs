//! Finding a node's best split, from its rows' keys in one column after another.

use schuss_core::Rng;
use schuss_kernels::trees::bins::BinSet;
use schuss_kernels::trees::keys::{self, GAP_KEY};

use super::columns::Order;
use super::grove::{GAP_POSITION, set_of};
use super::impurity::{Criterion, Targets};
use super::medians;
use super::ranks::RankedColumn;
use super::tally::{Cut, Sweep, Tally};
use super::trends::Bounds;

/// With more classes, categories are ordered by the share of each of so many common ones.
const ORDERING_CLASSES: usize = 4;
/// A coarse search tries every threshold in a node of up to so many rows.
const FEW_ROWS: usize = 32;
/// In larger nodes it has a bin for about every so many rows, within limits.
const ROWS_PER_BIN: usize = 4;
const COARSE_BINS: [usize; 2] = [16, 128];
/// Up to so many rows, comparing every pair is quicker than sorting.
const PAIRED_ROWS: usize = 128;

/// A split, in terms of a column's keys.
#[derive(Clone, Copy)]
pub(super) enum Division {
    /// Between the keys `around`, at the `threshold` if that is not simply half way between their values.
    UpTo {
        around: [i32; 2],
        threshold: Option<f64>,
        gap_left: bool,
    },
    Among(BinSet),
}

/// Where a cut lies in a column.
#[derive(Clone, Copy)]
enum Place {
    /// After this key.
    Key(i32),
    /// After this key, at a threshold that was drawn.
    Drawn(i32, f64),
    /// After the cut's last of so many `bins`, each of `2^shift` keys from `low`, in the kept tally.
    Coarse {
        low: i32,
        shift: u32,
        bins: usize,
    },
    Among(BinSet),
}

/// The best split so far.
#[derive(Clone, Copy)]
struct Leader {
    column: usize,
    cut: Cut,
    place: Place,
    /// Where the gaps go, if the node has any.
    gap_left: Option<bool>,
    order: Option<(f64, Bounds)>,
}

/// The search for one node's split.
///
/// An exact search tries every threshold. A coarse one tries the edges of bins that span the node's
/// own keys, and then every threshold in the two bins beside the best edge of all columns.
pub(super) struct Divider {
    pub targets: Targets,
    coarse: bool,
    leader: Option<Leader>,
    /// The leader's keys, and its tally.
    pub keys: Vec<i32>,
    kept: Tally,
    bins: Vec<i32>,
    tally: Tally,
    sweep: Sweep,
    order: Order,
}

impl Divider {
    pub fn new(targets: Targets, coarse: bool) -> Self {
        let (leader, keys, kept, bins, tally, sweep, order) = Default::default();
        Self { targets, coarse, leader, keys, kept, bins, tally, sweep, order }
    }

    pub fn has_found(&self) -> bool {
        self.leader.is_some()
    }

    /// A split that gains nothing is still made, since the next may, as with exclusive or.
    fn bar(&self) -> f64 {
        self.leader.as_ref().map_or(-1.0, |leader| leader.cut.gain + self.targets.noise)
    }

    /// Tries the splits of a column, or one at a `random` place, and may swap the `keys` for others.
    /// Returns whether the rows differ in it.
    pub fn consider(
        &mut self,
        index: usize,
        column: &RankedColumn,
        keys: &mut Vec<i32>,
        random: Option<&mut Rng>,
    ) -> bool {
        let (rows, (low, high, gaps)) = (self.targets.entries.len(), keys::extent(keys));
        let present = keys.len() - gaps;
        if present == 0 || (low == high && present == rows) {
            return false;
        }
        self.bins.resize(self.bins.len().max(keys.len()), 0);
        let found = match random {
            _ if column.categorical => self.by_categories(keys, column.values.len(), random),
            _ if self.targets.criterion == Criterion::AbsoluteError => {
                let drawn = random.map(|rng| draw(keys, &column.values, [low, high], rng));
                self.by_medians(keys, present < rows, drawn)
            }
            Some(rng) => self.at_random(keys, &column.values, [low, high], rng),
            None => self.by_thresholds(keys, present, [low, high]),
        };
        if let Some((cut, place, gap_left)) = found {
            let (gap_left, order) = ((present < rows).then_some(gap_left), self.targets.order);
            self.leader = Some(Leader { column: index, cut, place, gap_left, order });
            std::mem::swap(&mut self.keys, keys);
            std::mem::swap(&mut self.kept, &mut self.tally);
        }
        true
    }

    /// The best cut of so many bins, after which comes that of the gaps, and whether those go left.
    fn best_of_bins(&mut self, bins: usize) -> Option<(Cut, bool)> {
        self.tally.fill(&self.targets, &self.bins, bins + 1);
        let (bar, Self { targets, tally, sweep, .. }) = (self.bar(), self);
        either_way(tally.cells[bins].rows > 0.0, bar, targets.noise, |gap_left, bar| {
            let gaps = gap_left.then_some(bins).into_iter();
            sweep.start(targets, tally, gaps).over_bins(targets, tally, 0..bins, bar)
        })
    }

    fn by_thresholds(&mut self, keys: &[i32], present: usize, [low, high]: [i32; 2]) -> Option<(Cut, Place, bool)> {
        let (rows, span) = (self.targets.entries.len(), (high - low) as usize);
        let slots = self.targets.slot_weights.len().max(1);
        if span < rows.max(8) && (span < COARSE_BINS[1] || !self.coarse && span * slots < 1 << 16) {
            keys::bin_evenly(keys, low, 0, span as i32 + 1, &mut self.bins);
            return self
                .best_of_bins(span + 1)
                .map(|(cut, gap_left)| (cut, Place::Key(low + cut.last as i32), gap_left));
        }
        if rows <= if self.coarse { FEW_ROWS } else { PAIRED_ROWS } {
            keys::bin_by_place(keys, present as i32, &mut self.bins);
            let (cut, gap_left) = self.best_of_bins(present)?;
            let row = self.bins.iter().position(|&bin| bin as usize == cut.last)?;
            return Some((cut, Place::Key(keys[row]), gap_left));
        }
        if self.coarse {
            let most = (rows / ROWS_PER_BIN).clamp(COARSE_BINS[0], COARSE_BINS[1]);
            let shift = (span / most).checked_ilog2().map_or(0, |bits| bits + 1);
            let bins = (span >> shift) + 1;
            keys::bin_evenly(keys, low, shift, bins as i32, &mut self.bins);
            let found = self.best_of_bins(bins);
            // If the limits on a leaf allow no edge at all, they may still allow a threshold within a bin.
            if found.is_some() || self.has_found() {
                return found.map(|(cut, gap_left)| (cut, Place::Coarse { low, shift, bins }, gap_left));
            }
        }
        if present < rows {
            keys::bin_by_side(keys, high, &mut self.bins);
            self.tally.fill(&self.targets, &self.bins, 3);
        }
        sort(keys, low, high, &mut self.order);
        let (bar, Self { targets, tally, sweep, order, .. }) = (self.bar(), self);
        let (cut, gap_left) = either_way(present < rows, bar, targets.noise, |gap_left, bar| {
            sweep.start(targets, tally, gap_left.then_some(2).into_iter()).over_rows(targets, &order.items, bar)
        })?;
        Some((cut, Place::Key(cut.last as i32), gap_left))
    }

    fn at_random(
        &mut self,
        keys: &[i32],
        values: &[f64],
        [low, high]: [i32; 2],
        rng: &mut Rng,
    ) -> Option<(Cut, Place, bool)> {
        let (last, threshold) = draw(keys, values, [low, high], rng);
        keys::bin_by_side(keys, last, &mut self.bins);
        let (cut, gap_left) = self.best_of_bins(2)?;
        Some((cut, if cut.last == 0 { Place::Drawn(last, threshold) } else { Place::Key(high) }, gap_left))
    }

    fn by_medians(&self, keys: &[i32], has_gaps: bool, drawn: Option<(i32, f64)>) -> Option<(Cut, Place, bool)> {
        let only = drawn.map(|(last, _)| keys::bracket(keys, last).0);
        let (cut, gap_left) = either_way(has_gaps, self.bar(), self.targets.noise, |gap_left, bar| {
            medians::best_cut(&self.targets, keys, gap_left, only, bar)
        })?;
        let last = cut.last as i32;
        Some((cut, drawn.map_or(Place::Key(last), |(_, threshold)| Place::Drawn(last, threshold)), gap_left))
    }

    /// For numbers and two classes, the best subset is a run of the categories in order of their mean.
    fn by_categories(
        &mut self,
        keys: &[i32],
        known: usize,
        mut random: Option<&mut Rng>,
    ) -> Option<(Cut, Place, bool)> {
        keys::bin_evenly(keys, 0, 0, known as i32, &mut self.bins);
        self.tally.fill(&self.targets, &self.bins, known + 1);
        let (mut bar, Self { targets, tally, sweep, .. }) = (self.bar(), self);
        let (mut seen, mut best): (Vec<usize>, _) =
            ((0..=known).filter(|&bin| tally.cells[bin].rows > 0.0).collect(), None);
        let mut slots: Vec<usize> = (0..targets.slot_weights.len()).collect();
        slots.sort_by(|&a, &b| targets.slot_weights[b].total_cmp(&targets.slot_weights[a]));
        let orders = if slots.len() > 2 && random.is_none() { slots.len().min(ORDERING_CLASSES) } else { 1 };
        for slot in (0..orders).map(|order| slots.get(order)) {
            let tried = if let Some(rng) = &mut random {
                rng.shuffle(&mut seen);
                let last = rng.below(seen.len() - 1);
                last..last + 1
            } else {
                // Of two classes, the share of the first rises as the amount falls.
                let sign = if targets.are_classes() { -1.0 } else { 1.0 };
                let amount =
                    |bin: usize| slot.map_or(sign * tally.cells[bin].amount, |&slot| tally.slots_of(bin)[slot]);
                let mean = |&bin: &usize| amount(bin) / tally.cells[bin].weight;
                seen.sort_unstable_by(|a, b| mean(a).total_cmp(&mean(b)).then(a.cmp(b)));
                0..seen.len()
            };
            let sweep = sweep.start(targets, tally, seen[..tried.start].iter().copied());
            let Some(cut) = sweep.over_bins(targets, tally, seen[tried].iter().copied(), bar) else { continue };
            let (left, right) = seen.split_at(1 + seen.iter().position(|&bin| bin == cut.last)?);
            let set = |bins: &[usize]| set_of(bins.iter().map(|&bin| if bin == known { GAP_POSITION } else { bin }));
            // The unseen follow the majority.
            let set =
                if 2.0 * cut.left_weight >= targets.total.weight { set(right).map(|byte| !byte) } else { set(left) };
            (bar, best) = (cut.gain + targets.noise, Some((cut, Place::Among(set), false)));
        }
        best
    }

    /// Ends the search, with the best column, its division and the gain. Its keys stay in `self.keys`.
    pub fn conclude(&mut self) -> Option<(usize, Division, f64)> {
        let Leader { column, mut cut, place, gap_left, order } = self.leader.take()?;
        self.targets.order = order;
        let last = match place {
            Place::Among(set) => return Some((column, Division::Among(set), cut.gain)),
            Place::Key(last) | Place::Drawn(last, _) => last,
            Place::Coarse { low, shift, bins } => {
                let Self { targets, kept, sweep, order, keys, .. } = self;
                let start = |bin: usize| (i64::from(low) + ((bin as i64) << shift)).min(GAP_KEY.into()) as i32;
                let next = (cut.last + 1..bins).find(|&bin| kept.cells[bin].rows > 0.0).unwrap_or(cut.last);
                sort(keys, start(cut.last), start(next + 1) - 1, order);
                let sweep =
                    sweep.start(targets, kept, (0..cut.last).chain(gap_left.filter(|&left| left).map(|_| bins)));
                let edge = start(cut.last + 1) - 1;
                let finer = sweep.over_rows(targets, &order.items, cut.gain + targets.noise);
                cut = finer.unwrap_or(cut);
                finer.map_or(edge, |finer| finer.last as i32)
            }
        };
        let (below, above) = keys::bracket(&self.keys, last);
        let threshold = match place {
            _ if above == GAP_KEY => Some(f64::INFINITY),
            Place::Drawn(_, threshold) => Some(threshold),
            _ => None,
        };
        let gap_left = gap_left.unwrap_or(2.0 * cut.left_weight >= self.targets.total.weight);
        Some((column, Division::UpTo { around: [below, above], threshold, gap_left }, cut.gain))
    }
}

/// A random threshold between the values of the keys `low` and `high`, and the last key at or below it.
#[inline]
fn draw(keys: &[i32], values: &[f64], [low, high]: [i32; 2], rng: &mut Rng) -> (i32, f64) {
    let (least, greatest, share) = (values[low as usize], values[high as usize], rng.uniform());
    let threshold = Some(least * (1.0 - share) + greatest * share).filter(|t| (least..greatest).contains(t));
    let threshold = threshold.unwrap_or(least);
    let last = if keys.len() <= FEW_ROWS {
        // A few loads at once are quicker than a search, in which each waits for the last.
        let below = |key: i32| values[key.min(high) as usize] <= threshold;
        keys.iter().map(|&key| key.min(high) * i32::from(below(key))).fold(low, i32::max)
    } else {
        low + values[low as usize + 1..=high as usize].partition_point(|&value| value <= threshold) as i32
    };
    (last, threshold)
}

/// The better of the cuts that `sweep` finds with gaps on the right and, if there are any, on the left.
#[inline(always)]
fn either_way(
    has_gaps: bool,
    bar: f64,
    noise: f64,
    mut sweep: impl FnMut(bool, f64) -> Option<Cut>,
) -> Option<(Cut, bool)> {
    let right = sweep(false, bar);
    let left = has_gaps.then(|| sweep(true, right.map_or(bar, |cut| cut.gain + noise))).flatten();
    left.map(|cut| (cut, true)).or(right.map(|cut| (cut, false)))
}

/// Puts the rows whose keys are from `low` to `high` in order.
fn sort(keys: &[i32], low: i32, high: i32, order: &mut Order) {
    order.items.clear();
    keys::select(keys, low, high, &mut order.items);
    order.sort(low as u32, high as u32);
}
