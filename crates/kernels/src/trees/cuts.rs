//! The best cut of a histogram.

use fearless_simd::prelude::*;

use crate::simd::vectorised;
use crate::trees::histogram::{ROUND, Scale, Sums};

/// [`Cutter::best`] may read this many cells beyond its last cut.
pub const SPARE_CELLS: usize = 9;

/// What a cut must respect, and how it is scored.
#[derive(Clone, Copy, Debug)]
pub struct CutRule {
    /// The scale of the sums.
    pub scale: Scale,
    /// The penalty on a leaf's squared value.
    pub l2: f64,
    /// The fewest rows on each side.
    pub least_count: i64,
    /// The least curvature on each side.
    pub least_curvature: f64,
}

impl CutRule {
    /// Twice the fall in loss if these rows share their best value.
    pub fn worth(&self, sums: Sums) -> f64 {
        self.scale.gradient(sums).powi(2) / (self.scale.curvature(sums) + self.l2)
    }
}

/// What no division of some bins into two sides can be worth more than: the worth of each bin on its own,
/// with no penalty. `running` has the sums before the first bin, and then those up to each.
#[inline]
pub fn most_worth(scale: &Scale, running: &[Sums]) -> f64 {
    let alone = |bin: Sums| (bin.0[0] as f64).powi(2) / ((bin.0[1] >> scale.count_bits) as f64 + 1e-200);
    let sum: f64 = running.windows(2).map(|pair| alone(pair[1] - pair[0])).sum();
    sum * (scale.gradient_unit / scale.curvature_unit * scale.gradient_unit)
}

/// Scores the cuts of one set of rows.
///
/// With gradients `g` and penalised curvatures `a` on the left, and `G` and `T` on both sides, the
/// two sides are worth `G²/T + T·(g − a·G/T)² / (a·(T − a))`. Only the last quotient, the *contrast*,
/// depends on the cut. It is computed in the units of the sums.
#[derive(Clone, Copy, Debug)]
pub struct Cutter {
    total: Sums,
    count_bits: u32,
    least_count: i64,
    /// The least second word of a side with enough curvature.
    least_word: i64,
    l2: f64,
    curvature: f64,
    mean: f64,
    /// A cut's worth is `common + factor × contrast`.
    common: f64,
    factor: f64,
}

impl Cutter {
    /// For rows with this `total`.
    pub fn new(rule: &CutRule, total: Sums) -> Self {
        let Scale { gradient_unit, curvature_unit, count_bits } = rule.scale;
        let least_units = ((rule.least_curvature / curvature_unit).ceil() as i64).clamp(1, i64::MAX >> count_bits);
        let (l2, curvature) = (rule.l2 / curvature_unit, (total.0[1] >> count_bits) as f64);
        let (gradient, both) = (total.0[0] as f64, curvature + 2.0 * l2);
        let unit = gradient_unit / curvature_unit * gradient_unit;
        Self {
            total,
            count_bits,
            least_count: rule.least_count,
            least_word: least_units << count_bits,
            l2,
            curvature,
            mean: gradient / both,
            common: unit * gradient * (gradient / both),
            factor: unit * both,
        }
    }

    #[inline(always)]
    fn too_small(&self, side: Sums) -> bool {
        (side.0[1] & ((1 << self.count_bits) - 1) < self.least_count) | (side.0[1] < self.least_word)
    }

    /// The worth of both sides of a cut together, or 0 if either is too small.
    #[inline]
    pub fn worth(&self, left: Sums) -> f64 {
        let curvature = (left.0[1] >> self.count_bits) as f64;
        let (a, b) = (curvature + self.l2, self.curvature - curvature + self.l2);
        let worth = self.common + self.factor * ((left.0[0] as f64 - a * self.mean).powi(2) / (a * b));
        if self.too_small(left) | self.too_small(self.total - left) { 0.0 } else { worth }
    }

    /// The worth and the number of the first best of so many `cuts`, if it is worth more than `bar`.
    /// Cut `i` has `running[i] − before` on its left, and [`SPARE_CELLS`] follow the last.
    #[inline]
    pub fn best(&self, running: &[Sums], cuts: usize, before: Sums, bar: f64) -> Option<(f64, usize)> {
        const FEW: usize = 8;
        if cuts > FEW {
            return self.best_of_many(running, cuts, before, bar);
        }
        let mut best = (bar, cuts);
        for (cut, &sums) in running[..cuts].iter().enumerate() {
            let worth = self.worth(sums - before);
            best = if worth > best.0 { (worth, cut) } else { best };
        }
        (best.1 < cuts).then_some(best)
    }

    fn best_of_many(&self, running: &[Sums], cuts: usize, before: Sums, bar: f64) -> Option<(f64, usize)> {
        // Counts and curvatures only grow, so the cuts that are allowed lie together.
        let first = running[..cuts].partition_point(|&sums| self.too_small(sums - before));
        let end = running[..cuts].partition_point(|&sums| !self.too_small(self.total + before - sums));
        let words = bytemuck::cast_slice(running.get(first..end + SPARE_CELLS).filter(|_| first < end)?);
        vectorised!(simd => self.scan(simd, words, end - first, before, bar)).map(|(worth, cut)| (worth, first + cut))
    }

    #[inline(always)]
    fn scan<S: Simd>(self, simd: S, words: &[u64], cuts: usize, before: Sums, bar: f64) -> Option<(f64, usize)> {
        let lanes = S::f64s::LEN;
        // Blending loads that are one word apart parts the two words of the cells with no shuffle.
        // Even lanes then hold the first half of the cells, and odd lanes the second.
        let odd = S::u64s::from_fn(simd, |lane| lane as u64 % 2).simd_eq(1);
        let mut numbers = S::f64s::from_fn(simd, |lane| (lane / 2 + lane % 2 * lanes / 2) as f64);
        let (mut best, mut best_numbers) = (S::f64s::splat(simd, -1.0), numbers);
        for first in (0..cuts).step_by(lanes) {
            let words = &words[2 * first..][..2 * lanes];
            let [g0, h0] = [S::u64s::from_slice(simd, &words[..lanes]), S::u64s::from_slice(simd, &words[1..=lanes])];
            let [g1, h1] =
                [S::u64s::from_slice(simd, &words[lanes - 1..][..lanes]), S::u64s::from_slice(simd, &words[lanes..])];
            let gradient =
                S::f64s::from_bits(odd.select(g1, g0) + ROUND.to_bits().wrapping_sub(before.0[0] as u64)) - ROUND;
            let curvature = ((odd.select(h1, h0) - before.0[1] as u64) >> self.count_bits) | ROUND.to_bits();
            let a = S::f64s::from_bits(curvature) - ROUND + self.l2;
            let distance = a.mul_add(-self.mean, gradient);
            let contrast = distance * distance / (a * (S::f64s::splat(simd, self.curvature + 2.0 * self.l2) - a));
            let better = contrast.simd_gt(best) & numbers.simd_lt(cuts as f64);
            (best, best_numbers) = (better.select(contrast, best), better.select(numbers, best_numbers));
            numbers += lanes as f64;
        }
        let contrast = best.reduce_max();
        let worth = self.common + self.factor * contrast;
        if worth > bar && contrast >= 0.0 {
            return Some((worth, best.simd_eq(contrast).select(best_numbers, numbers).reduce_min() as usize));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;
    use crate::trees::histogram::run_up;

    #[test]
    fn a_step_in_the_gradient_is_cut_where_it_lies_or_as_near_as_is_allowed() {
        at_each_level(|| {
            for (bins, step, l2) in [(40_usize, 12, 0.0), (41, 39, 3.0), (6, 1, 3.0), (255, 1, 0.0), (255, 200, 0.5)] {
                // A first cell of another column, then bins of five rows whose gradient is -1 up to the step and then 2.
                let scale = Scale::new(3000.0, 1300.0, 1300);
                let mut running = vec![Sums::default(); 1 + bins + SPARE_CELLS];
                (0..=bins)
                    .for_each(|cell| running[cell] = scale.sums(if cell <= step + 1 { -5.0 } else { 10.0 }, 5.0, 5));
                run_up(&mut running, 1 + bins, None);
                let best = |least_count, least_curvature| {
                    let rule = CutRule { scale, l2, least_count, least_curvature };
                    Cutter::new(&rule, running[bins] - running[0]).best(&running[1..], bins - 1, running[0], 0.0)
                };
                let (left, right) = (5.0 * (step + 1) as f64, 5.0 * (bins - step - 1) as f64);
                let (worth, cut) = best(1, 0.5).unwrap();
                assert!((worth / (left * left / (left + l2) + 4.0 * right * right / (right + l2)) - 1.0).abs() < 1e-14);
                assert_eq!(cut, step);
                for limited in [best(11, 0.5), best(1, 10.5)] {
                    assert_eq!(limited.unwrap().1, step.clamp(2, bins - 4));
                }
                assert_eq!(best(700, 0.5), None);
            }
        });
    }
}
