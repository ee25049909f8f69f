//! Finding a leaf's best split from the running sums of its histogram.

use schuss_core::Rng;
use schuss_kernels::trees::bins::Test;
use schuss_kernels::trees::cuts::{CutRule, Cutter, SPARE_CELLS, most_worth};
use schuss_kernels::trees::histogram::Sums;

use super::grove::set_of;
use super::selection::Candidate;
use super::trends::Bounds;

/// Imagined rows of zero gradient that join each category before the categories are ordered.
const CATEGORY_SMOOTHING: f64 = 10.0;
/// A category with fewer rows than this in a leaf is not placed by its own gradient.
const CATEGORY_SUPPORT: i64 = 10;

pub(super) struct Split {
    /// The position of its column among the candidates.
    pub candidate: usize,
    pub test: Test,
    /// Twice the fall in loss.
    pub gain: f64,
    pub left: Sums,
    /// The worth that another must beat.
    bar: f64,
}

impl Split {
    /// The better split; of equals, this one.
    pub fn or_better(self, other: Self) -> Self {
        if other.bar > beyond_rounding(self.bar) { other } else { self }
    }

    /// Places the bins that hold none of this leaf's rows, for the sake of new rows: a threshold
    /// moves to the middle of the empty stretch, and the unseen follow the majority.
    fn place_empty_bins(&mut self, candidate: &Candidate<'_>, histogram: &[Sums], majority_left: bool) {
        let empty = |bin: usize| histogram[candidate.start + bin] == histogram[candidate.start + bin - 1];
        match &mut self.test {
            Test::AtMost { last, gap_left } => {
                let cut = usize::from(*last);
                let (below, above) =
                    ((1..=cut).rfind(|&bin| !empty(bin)), (cut + 1..=candidate.bins).find(|&bin| !empty(bin)));
                *last = match (below, above) {
                    (Some(below), Some(above)) => below.midpoint(above - 1),
                    (_, None) => candidate.bins,
                    (None, _) => cut,
                } as u8;
                *gap_left |= empty(0) && majority_left;
            }
            Test::Among(left) if majority_left => {
                let unseen = set_of((0..=candidate.bins).filter(|&bin| empty(bin)).map(|bin| position(bin as u8)));
                left.iter_mut().zip(unseen).for_each(|(left, unseen)| *left |= unseen);
            }
            Test::Among(_) => {}
        }
    }
}

/// A bin's position in a set.
fn position(bin: u8) -> usize {
    bin.wrapping_sub(1).into()
}

/// Room to order a column's categories.
#[derive(Default)]
pub(super) struct Ranking {
    /// For each category a number that sorts as its mean gradient does, with its bin in the low byte.
    order: Vec<i64>,
    running: Vec<Sums>,
}

/// The Newton step of some rows, held within `bounds`.
pub(super) fn bounded_step(rule: &CutRule, sums: Sums, bounds: Bounds) -> f64 {
    let newton = -rule.scale.gradient(sums) / (rule.scale.curvature(sums) + rule.l2).max(rule.least_curvature);
    newton.clamp(bounds.low, bounds.high)
}

/// Twice the fall in loss from that step.
fn bounded_worth(rule: &CutRule, sums: Sums, bounds: Bounds) -> f64 {
    let step = bounded_step(rule, sums, bounds);
    -step * (2.0 * rule.scale.gradient(sums) + (rule.scale.curvature(sums) + rule.l2) * step)
}

/// The search over one leaf's columns.
pub(super) struct Search<'a> {
    rule: &'a CutRule,
    total: Sums,
    /// Draws one threshold for each column, if they are random.
    random: Option<&'a mut Rng>,
    cutter: Cutter,
    smoothing: f64,
    /// The leaf's own worth, and the worth that a cut must beat.
    worth: f64,
    bar: f64,
    /// Each column's trend, unless none has one; that of the present column; and the leaf's bounds.
    trends: &'a [f64],
    trend: f64,
    bounds: Bounds,
}

impl<'a> Search<'a> {
    pub fn new(rule: &'a CutRule, total: Sums, random: Option<&'a mut Rng>, trends: &'a [f64], bounds: Bounds) -> Self {
        let worth = if trends.is_empty() { rule.worth(total) } else { bounded_worth(rule, total, bounds) };
        let smoothing = CATEGORY_SMOOTHING * rule.scale.curvature(total) / rule.scale.count(total) as f64;
        Self {
            rule,
            total,
            random,
            cutter: Cutter::new(rule, total),
            smoothing,
            worth,
            bar: beyond_rounding(worth),
            trends,
            trend: 0.0,
            bounds,
        }
    }

    pub fn best_of(
        mut self,
        candidates: &[Candidate<'_>],
        chosen: impl Iterator<Item = usize>,
        histogram: &[Sums],
        ranking: &mut Ranking,
    ) -> Option<Split> {
        let mut best = None;
        for index in chosen {
            let Candidate { column, start, bins, categorical, .. } = candidates[index];
            self.trend = self.trends.get(column).copied().unwrap_or(0.0);
            let running = &histogram[start - 1..];
            let found = match categorical {
                true => self.try_categories(&running[..bins + 2], ranking),
                false => self.try_thresholds(running, bins),
            };
            if let Some((test, left)) = found {
                let gain = self.bar - self.worth;
                best = Some(Split { candidate: index, test, gain, left, bar: self.bar });
            }
        }
        let mut split = best?;
        let majority_left = 2 * self.rule.scale.count(split.left) >= self.rule.scale.count(self.total);
        split.place_empty_bins(&candidates[split.candidate], histogram, majority_left);
        Some(split)
    }

    /// The number and the left sums of a cut that beats all so far.
    #[inline]
    fn cut(&mut self, running: &[Sums], cuts: usize, before: Sums) -> Option<(usize, Sums)> {
        let (worth, cut) = match &mut self.random {
            _ if !self.trends.is_empty() => self.best_in_order(&running[..cuts], before)?,
            None => self.cutter.best(running, cuts, before, self.bar)?,
            Some(rng) => {
                let cut = rng.below(cuts);
                Some((self.cutter.worth(*running[..cuts].get(cut)? - before), cut)).filter(|cut| cut.0 > self.bar)?
            }
        };
        self.bar = beyond_rounding(worth);
        Some((cut, running[cut] - before))
    }

    /// The worth and the number of the best cut that keeps to the trend and the bounds, if it beats all so far.
    #[cold]
    fn best_in_order(&mut self, running: &[Sums], before: Sums) -> Option<(f64, usize)> {
        let (drawn, mut best) = (self.random.as_mut().map(|rng| rng.below(running.len())), None);
        for (cut, &sums) in running.iter().enumerate().filter(|(cut, _)| drawn.is_none_or(|drawn| drawn == *cut)) {
            let sides = [sums - before, self.total + before - sums];
            let [left, right] = sides.map(|side| bounded_step(self.rule, side, self.bounds));
            let worth: f64 = sides.iter().map(|&side| bounded_worth(self.rule, side, self.bounds)).sum();
            let is_allowed = self.cutter.worth(sides[0]) > 0.0 && self.trend * (right - left) >= 0.0;
            if is_allowed && worth > best.map_or(self.bar, |(worth, _)| worth) {
                best = Some((worth, cut));
            }
        }
        best
    }

    /// `running` has the sums before the column, those up to its gaps, and then those up to each bin.
    fn try_thresholds(&mut self, running: &[Sums], bins: usize) -> Option<(Test, Sums)> {
        let (has_gaps, mut best) = (running[0] != running[1], None);
        // With gaps on the right, all values on the left is a split too.
        if let Some((cut, left)) = self.cut(&running[2..], bins - usize::from(!has_gaps), running[1]) {
            best = Some((Test::AtMost { last: cut as u8 + 1, gap_left: false }, left));
        }
        if has_gaps && let Some((cut, left)) = self.cut(&running[2..], bins - 1, running[0]) {
            best = Some((Test::AtMost { last: cut as u8 + 1, gap_left: true }, left));
        }
        best
    }

    /// The best subset is a run from one end of the categories in order of their mean gradient.
    fn try_categories(&mut self, column: &[Sums], Ranking { order, running }: &mut Ranking) -> Option<(Test, Sums)> {
        let (scale, support) = (self.rule.scale, CATEGORY_SUPPORT.min(self.rule.least_count));
        if most_worth(&scale, column) <= self.bar {
            return None;
        }
        let of_bin = |bin: usize| column[bin + 1] - column[bin];
        order.clear();
        order.extend((0..column.len() - 1).filter(|&bin| scale.count(of_bin(bin)) >= support).map(|bin| {
            let mean = (scale.gradient(of_bin(bin)) / (scale.curvature(of_bin(bin)) + self.smoothing)).to_bits() as i64;
            (mean ^ ((mean >> 63) as u64 >> 1) as i64) & !0xff | bin as i64
        }));
        order.sort_unstable();
        running.resize(running.len().max(order.len() + SPARE_CELLS), Sums::default());
        let mut best = None;
        for _ in 0..2 {
            let mut left = Sums::default();
            for (running, &item) in running.iter_mut().zip(&*order) {
                left += of_bin(usize::from(item as u8));
                *running = left;
            }
            // Rare categories stay on the right, so the two ends differ only if there are some.
            let has_rare = left != self.total;
            if let Some((cut, left)) = self.cut(running, order.len() - usize::from(!has_rare), Sums::default()) {
                best = Some((Test::Among(set_of(order[..=cut].iter().map(|&item| position(item as u8)))), left));
            }
            if !has_rare || order.len() < 2 {
                break;
            }
            order.reverse();
        }
        best
    }
}

/// What must be exceeded to be truly better than `worth`, so that rounding breaks no tie.
fn beyond_rounding(worth: f64) -> f64 {
    worth * (1.0 + 1e-10_f64.copysign(worth))
}
