//! Finding a leaf's best split from its histogram.

use schuss_core::Rng;
use schuss_kernels::histogram::{CutRule, Cutter, MAX_BINS, Sums};

use super::binning::{BinnedColumn, Bins};

/// Imagined rows of zero gradient that join each category before the categories are ordered.
const CATEGORY_SMOOTHING: f64 = 10.0;
/// A category with fewer rows than this in a leaf is not placed by its own gradient.
const CATEGORY_SUPPORT: i64 = 10;

/// A column that a tree may use, and where its bins begin in a histogram.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub index: usize,
    pub column: &'a BinnedColumn,
    pub start: usize,
}

impl Candidate<'_> {
    /// This column's part of a histogram: its bins and then the gap's.
    fn of<'h>(&self, histogram: &'h [Sums]) -> &'h [Sums] {
        &histogram[self.start..][..=self.column.bins.len()]
    }
}

/// Which of a column's bins go left.
pub(super) enum Side {
    UpTo { last: usize, gap_left: bool },
    Among(Vec<u8>),
}

pub(super) struct Split<'a> {
    pub candidate: Candidate<'a>,
    pub side: Side,
    /// Twice the fall in loss.
    pub gain: f64,
    pub left: Sums,
}

impl Split<'_> {
    pub fn goes_left(&self) -> [bool; MAX_BINS] {
        let mut left = [false; MAX_BINS];
        match &self.side {
            Side::UpTo { last, gap_left } => {
                left[..=*last].fill(true);
                left[self.candidate.column.bins.len()] = *gap_left;
            }
            Side::Among(bins) => bins.iter().for_each(|&bin| left[usize::from(bin)] = true),
        }
        left
    }

    /// Places the bins that hold none of this leaf's rows, for the sake of new rows: a threshold
    /// moves to the middle of the empty stretch, and the unseen follow the majority.
    fn place_empty_bins(&mut self, histogram: &[Sums], majority_left: bool) {
        let bins = self.candidate.of(histogram);
        let empty = |sums: &Sums| *sums == Sums::default();
        match &mut self.side {
            Side::UpTo { last, gap_left } => {
                let (gap, values) = (&bins[bins.len() - 1], &bins[..bins.len() - 1]);
                let below = values[..=*last].iter().rposition(|sums| !empty(sums));
                let above = values[*last + 1..].iter().position(|sums| !empty(sums));
                *last = match (below, above) {
                    (Some(below), Some(above)) => below.midpoint(*last + above),
                    (_, None) => values.len() - 1,
                    (None, _) => *last,
                };
                *gap_left |= empty(gap) && majority_left;
            }
            Side::Among(left) if majority_left => {
                left.extend((0..bins.len()).filter(|&bin| empty(&bins[bin])).map(|bin| bin as u8));
            }
            Side::Among(_) => {}
        }
    }
}

/// The search over one leaf's columns.
pub(super) struct Search<'a, 'c> {
    rule: &'a CutRule,
    total: Sums,
    /// Draws one threshold for each column, if they are random.
    random: Option<&'a mut Rng>,
    cutter: &'a mut Cutter,
    /// The worth that a cut must beat.
    bar: f64,
    best: Option<(Candidate<'c>, Side, Sums)>,
}

impl<'a, 'c> Search<'a, 'c> {
    pub fn new(rule: &'a CutRule, total: Sums, random: Option<&'a mut Rng>, cutter: &'a mut Cutter) -> Self {
        Self { rule, total, random, cutter, bar: beyond_rounding(rule.worth(total)), best: None }
    }

    pub fn best_of(mut self, candidates: impl Iterator<Item = Candidate<'c>>, histogram: &[Sums]) -> Option<Split<'c>> {
        for candidate in candidates {
            match candidate.column.bins {
                Bins::Ranges(_) => self.try_thresholds(candidate, candidate.of(histogram)),
                Bins::Categories(_) => self.try_categories(candidate, candidate.of(histogram)),
            }
        }
        let (candidate, side, left) = self.best?;
        let mut split = Split { candidate, side, gain: self.bar - self.rule.worth(self.total), left };
        split.place_empty_bins(histogram, 2 * self.rule.scale.count(left) >= self.rule.scale.count(self.total));
        Some(split)
    }

    /// The last bin on the left and the left sums of a cut that beats all so far.
    fn cut(&mut self, bins: &[Sums], start: Sums) -> Option<(usize, Sums)> {
        let (worth, last, left) = match &mut self.random {
            None => self.cutter.best(bins, start, self.total, self.rule, self.bar)?,
            Some(rng) => {
                let last = rng.below(bins.len());
                let left = start + bins.get(..=last)?.iter().copied().sum();
                Some((self.rule.worth_of_cut(left, self.total - left), last, left)).filter(|cut| cut.0 > self.bar)?
            }
        };
        self.bar = beyond_rounding(worth);
        Some((last, left))
    }

    fn try_thresholds(&mut self, candidate: Candidate<'c>, bins: &[Sums]) {
        let (gap, values) = (bins[bins.len() - 1], &bins[..bins.len() - 1]);
        let (all_but_last, none) = (&values[..values.len() - 1], Sums::default());
        // With gaps on the right, all values on the left is a split too.
        let ways = [
            Some((if gap == none { all_but_last } else { values }, none)),
            (gap != none).then_some((all_but_last, gap)),
        ];
        for (bins, start) in ways.into_iter().flatten() {
            if let Some((last, left)) = self.cut(bins, start) {
                self.best = Some((candidate, Side::UpTo { last, gap_left: start != none }, left));
            }
        }
    }

    /// The best subset is a run from one end of the categories in order of their mean gradient.
    fn try_categories(&mut self, candidate: Candidate<'c>, bins: &[Sums]) {
        let (scale, support) = (self.rule.scale, CATEGORY_SUPPORT.min(self.rule.least_count));
        let smoothing = CATEGORY_SMOOTHING * scale.curvature(self.total) / scale.count(self.total) as f64;
        let mean = |sums| scale.gradient(sums) / (scale.curvature(sums) + smoothing);
        let supported = bins.iter().enumerate().filter(|(_, sums)| scale.count(**sums) >= support);
        let mut order: Vec<(f64, u8)> = supported.map(|(bin, &sums)| (mean(sums), bin as u8)).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut ordered: Vec<Sums> = order.iter().map(|&(_, bin)| bins[usize::from(bin)]).collect();
        // Rare categories stay on the right, so the two ends differ only if there are some.
        let has_rare = ordered.iter().copied().sum::<Sums>() != self.total;
        for _ in 0..=usize::from(has_rare) {
            let cuts = ordered.len().saturating_sub(usize::from(!has_rare));
            if let Some((last, left)) = self.cut(&ordered[..cuts], Sums::default()) {
                self.best = Some((candidate, Side::Among(order[..=last].iter().map(|pair| pair.1).collect()), left));
            }
            order.reverse();
            ordered.reverse();
        }
    }
}

/// What must be exceeded to be truly better than `worth`, so that rounding breaks no tie.
fn beyond_rounding(worth: f64) -> f64 {
    worth * (1.0 + 1e-10)
}
