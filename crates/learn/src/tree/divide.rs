//! Finding a node's best split exactly, by going through its rows in each column's order.

use schuss_core::Rng;

use super::binning::between;
use super::grove::Rule;
use super::impurity::{Criterion, Entry, Tally};
use super::ranks::RankedColumn;

/// With more classes, categories are ordered by the share of each of so many common ones.
const ORDERING_CLASSES: usize = 4;

/// A split, in terms of a column's ranks.
pub(super) enum Division {
    UpTo {
        last: u32,
        threshold: f64,
        gap_left: bool,
    },
    /// For each rank, the gap's too, whether it goes left.
    Among(Vec<bool>),
}

impl Division {
    #[inline]
    pub fn sends_left(&self, rank: u32, gap: u32) -> bool {
        match self {
            Self::UpTo { last, gap_left, .. } => rank <= *last || (*gap_left && rank == gap),
            Self::Among(left) => left[rank as usize],
        }
    }

    pub fn rule(&self, column: usize, left: usize) -> Rule {
        let (column, left) = (column as u32, left as u32);
        match self {
            &Self::UpTo { threshold, gap_left, .. } => Rule::AtMost { column, left, threshold, gap_left },
            Self::Among(goes) => Rule::among(column, left, |bin| goes[bin.min(goes.len() - 1)]),
        }
    }
}

/// The best cut of rows in some order.
struct Cut {
    purity: f64,
    /// How many of the ordered rows go left.
    taken: usize,
    majority_left: bool,
}

/// The rows of one node, and room to order them.
pub(super) struct Divider {
    criterion: Criterion,
    least_rows: usize,
    least_weight: f64,
    pub entries: Vec<Entry>,
    pub total: Tally,
    /// Purities closer than this are equal, so that rounding breaks no tie.
    pub noise: f64,
    /// A key in the high half of each, and an entry's position in the low.
    order: Vec<u64>,
    spare: Vec<u64>,
    starts: Vec<u32>,
    left: Tally,
}

fn key_of(item: u64) -> u32 {
    (item >> 32) as u32
}

impl Divider {
    pub fn new(criterion: Criterion, least_rows: usize, least_weight: f64) -> Self {
        let (entries, total, order, spare, starts, left) = Default::default();
        Self { criterion, least_rows, least_weight, entries, total, noise: 0.0, order, spare, starts, left }
    }

    pub fn own_purity(&self) -> f64 {
        self.criterion.purity(self.total.weight, self.total.slots.iter().copied())
    }

    /// Reads the node's `rows` in a column. Returns whether they differ there.
    pub fn load(&mut self, column: &RankedColumn, rows: &[u32]) -> bool {
        self.order.clear();
        self.order
            .extend(rows.iter().zip(0..).map(|(&row, i): (_, u64)| u64::from(column.ranks[row as usize]) << 32 | i));
        self.order.iter().any(|&item| key_of(item) != key_of(self.order[0]))
    }

    /// The loaded column's best division, or one at a `random` place, if its purity is above `bar`.
    pub fn best(&mut self, column: &RankedColumn, random: Option<&mut Rng>, bar: f64) -> Option<(f64, Division)> {
        if column.categorical {
            self.by_categories(column, random, bar)
        } else {
            self.by_threshold(column, random, bar)
        }
    }

    fn by_threshold(
        &mut self,
        column: &RankedColumn,
        random: Option<&mut Rng>,
        mut bar: f64,
    ) -> Option<(f64, Division)> {
        let (gap, values) = (column.gap(), &column.values);
        let drawn = random.map(|rng| {
            let present = self.order.iter().map(|&item| key_of(item)).filter(|&rank| rank != gap);
            let (low, high) = present.fold((gap, 0), |(low, high), rank| (low.min(rank), high.max(rank)));
            let (least, greatest, share) = (values[low as usize], values[high as usize], rng.uniform());
            let threshold = Some(least * (1.0 - share) + greatest * share)
                .filter(|t| (least..greatest).contains(t))
                .unwrap_or(least);
            (
                low + values[low as usize + 1..=high as usize].partition_point(|&value| value <= threshold) as u32,
                threshold,
            )
        });
        let gap_key = match drawn {
            Some((last, _)) => {
                self.rekey(|rank| u32::from(rank > last) + u32::from(rank == gap));
                2
            }
            None => gap,
        };
        self.sort(gap_key as usize + 1);
        let gaps = self.order.iter().rev().take_while(|&&item| key_of(item) == gap_key).count();
        let mut best = None;
        for gap_left in [false, true].into_iter().take(1 + usize::from(gaps > 0)) {
            let first = if gap_left { gaps } else { 0 };
            self.order.rotate_right(first);
            let Some(cut) = self.scan(first + 1, bar) else { continue };
            let (below, above) = (key_of(self.order[cut.taken - 1]), key_of(self.order[cut.taken]));
            let (last, threshold) = match drawn {
                _ if above == gap_key => (gap - 1, f64::INFINITY),
                Some(drawn) => drawn,
                None => (below, between(values[below as usize], values[above as usize])),
            };
            bar = cut.purity + self.noise;
            best = Some((
                cut.purity,
                Division::UpTo { last, threshold, gap_left: gap_left || (gaps == 0 && cut.majority_left) },
            ));
        }
        best
    }

    /// For numbers and two classes, the best subset is a run of the categories in order of their mean.
    fn by_categories(
        &mut self,
        column: &RankedColumn,
        mut random: Option<&mut Rng>,
        mut bar: f64,
    ) -> Option<(f64, Division)> {
        let (levels, slots, loaded) = (column.gap() as usize + 1, &self.total.slots, self.order.clone());
        let mut by_weight: Vec<usize> = (0..slots.len()).collect();
        by_weight.sort_by(|&a, &b| slots[b].total_cmp(&slots[a]));
        by_weight.truncate(if slots.len() > 2 && random.is_none() { ORDERING_CLASSES } else { 1 });
        let mut best = None;
        for slot in by_weight {
            let mut sums = vec![(0.0, 0.0); levels];
            for (&item, entry) in loaded.iter().zip(&self.entries) {
                let (amount, weight) = &mut sums[key_of(item) as usize];
                (*amount, *weight) =
                    (*amount + f64::from(entry.slot as usize == slot) * entry.amount, *weight + entry.weight);
            }
            let mut seen: Vec<usize> = (0..levels).filter(|&level| sums[level].1 > 0.0).collect();
            let mut places = vec![0; levels];
            if let Some(rng) = &mut random {
                rng.shuffle(&mut seen);
                seen[1 + rng.below(seen.len() - 1)..].iter().for_each(|&level| places[level] = 1);
            } else {
                seen.sort_by(|&a, &b| (sums[a].0 / sums[a].1).total_cmp(&(sums[b].0 / sums[b].1)));
                seen.iter().zip(0..).for_each(|(&level, place)| places[level] = place);
            }
            self.order.clone_from(&loaded);
            self.rekey(|level| places[level as usize]);
            self.sort(levels);
            let Some(cut) = self.scan(1, bar) else { continue };
            let last = key_of(self.order[cut.taken - 1]);
            let left =
                (0..levels).map(|level| if sums[level].1 > 0.0 { places[level] <= last } else { cut.majority_left });
            bar = cut.purity + self.noise;
            best = Some((cut.purity, Division::Among(left.collect())));
        }
        best
    }

    fn rekey(&mut self, key: impl Fn(u32) -> u32) {
        self.order.iter_mut().for_each(|item| *item = u64::from(key(key_of(*item))) << 32 | u64::from(*item as u32));
    }

    /// Orders the items by key, all of which are below `keys`: by counting where that is quicker.
    fn sort(&mut self, keys: usize) {
        const DIGIT_BITS: u32 = 11;
        let bits = keys.next_power_of_two().ilog2().max(1);
        let passes = bits.div_ceil(DIGIT_BITS);
        let width = bits.div_ceil(passes);
        if 4 * self.order.len() < (passes as usize) << width {
            return self.order.sort_unstable();
        }
        self.spare.resize(self.order.len(), 0);
        for pass in 0..passes {
            let digit = |item: u64| (key_of(item) >> (pass * width)) as usize & ((1 << width) - 1);
            self.starts.clear();
            self.starts.resize(1 << width, 0);
            self.order.iter().for_each(|&item| self.starts[digit(item)] += 1);
            self.starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            for &item in &self.order {
                let start = &mut self.starts[digit(item)];
                self.spare[*start as usize] = item;
                *start += 1;
            }
            std::mem::swap(&mut self.order, &mut self.spare);
        }
    }

    /// Tries a cut wherever the key changes, with at least `fewest` rows before it.
    fn scan(&mut self, fewest: usize, mut bar: f64) -> Option<Cut> {
        let (total, left, mut best) = (&self.total, &mut self.left, None);
        left.clear(total.slots.len());
        for pair in self.order.windows(2).take(total.rows - self.least_rows) {
            left.add(self.entries[pair[0] as u32 as usize]);
            let light = self.least_weight > 0.0 && left.weight.min(total.weight - left.weight) < self.least_weight;
            if light || key_of(pair[0]) == key_of(pair[1]) || left.rows < fewest.max(self.least_rows) {
                continue;
            }
            let right = total.slots.iter().zip(&left.slots).map(|(all, left)| all - left);
            let purity = self.criterion.purity(left.weight, left.slots.iter().copied())
                + self.criterion.purity(total.weight - left.weight, right);
            if purity > bar {
                bar = purity + self.noise;
                best = Some(Cut { purity, taken: left.rows, majority_left: 2.0 * left.weight >= total.weight });
            }
        }
        best
    }
}
