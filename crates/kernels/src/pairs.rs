//! The searches by which sequential minimal optimisation picks a pair of variables.
//!
//! A variable's slope is its residual plus an offset, which is infinite if it cannot move that way.

use fearless_simd::prelude::*;

use crate::simd::vectorised;

/// The first variable with the highest slope, and that slope.
pub fn steepest(residuals: &[f64], offsets: &[f64]) -> (usize, f64) {
    #[inline(always)]
    fn search<S: Simd>(simd: S, residuals: &[f64], offsets: &[f64]) -> (usize, f64) {
        let mut highest = Highest::new(simd);
        for at in (0..residuals.len()).step_by(S::f64s::LEN) {
            highest.offer(load_or(simd, residuals, at, 0.0) + load_or(simd, offsets, at, f64::NEG_INFINITY));
        }
        highest.first()
    }
    vectorised!(simd => search(simd, residuals, offsets))
}

/// The highest slope with the `rising` offsets, and the lowest with the `falling` ones.
pub fn extremes(residuals: &[f64], rising: &[f64], falling: &[f64]) -> (f64, f64) {
    #[inline(always)]
    fn search<S: Simd>(simd: S, residuals: &[f64], rising: &[f64], falling: &[f64]) -> (f64, f64) {
        let (mut top, mut bottom) = (S::f64s::splat(simd, f64::NEG_INFINITY), S::f64s::splat(simd, f64::INFINITY));
        for at in (0..residuals.len()).step_by(S::f64s::LEN) {
            let residual = load_or(simd, residuals, at, 0.0);
            top = top.max(residual + load_or(simd, rising, at, f64::NEG_INFINITY));
            bottom = bottom.min(residual + load_or(simd, falling, at, f64::INFINITY));
        }
        (top.reduce_max(), bottom.reduce_min())
    }
    vectorised!(simd => search(simd, residuals, rising, falling))
}

/// The best partner for a variable of slope `top`, and the lowest slope of all.
///
/// The best is the first with a slope below `top` and the highest `(top − slope)² × flatness`.
pub fn best_partner(top: f64, residuals: &[f64], offsets: &[f64], flatness: &[f64]) -> (usize, f64) {
    #[inline(always)]
    fn search<S: Simd>(simd: S, top: f64, residuals: &[f64], offsets: &[f64], flatness: &[f64]) -> (usize, f64) {
        let (mut highest, mut lowest) = (Highest::new(simd), S::f64s::splat(simd, f64::INFINITY));
        for at in (0..residuals.len()).step_by(S::f64s::LEN) {
            let slope = load_or(simd, residuals, at, 0.0) + load_or(simd, offsets, at, f64::INFINITY);
            let fall = S::f64s::splat(simd, top) - slope;
            let gain = fall * load_or(simd, flatness, at, 1.0) * fall;
            highest.offer(fall.simd_gt(0.0).select(gain, S::f64s::splat(simd, f64::NEG_INFINITY)));
            lowest = lowest.min(slope);
        }
        (highest.first().0, lowest.reduce_min())
    }
    vectorised!(simd => search(simd, top, residuals, offsets, flatness))
}

/// The vector that begins at `at`, with `filler` past the end of `values`.
#[inline(always)]
fn load_or<S: Simd>(simd: S, values: &[f64], at: usize, filler: f64) -> S::f64s {
    match values.get(at..at + S::f64s::LEN) {
        Some(whole) => S::f64s::from_slice(simd, whole),
        None => S::f64s::from_fn(simd, |lane| values.get(at + lane).copied().unwrap_or(filler)),
    }
}

/// The highest number that each lane has been offered, and its position.
struct Highest<S: Simd> {
    values: S::f64s,
    positions: S::f64s,
    next: S::f64s,
}

impl<S: Simd> Highest<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let next = S::f64s::from_fn(simd, |lane| lane as f64);
        Self { values: S::f64s::splat(simd, f64::NEG_INFINITY), positions: next, next }
    }

    #[inline(always)]
    fn offer(&mut self, values: S::f64s) {
        self.positions = values.simd_gt(self.values).select(self.next, self.positions);
        self.values = values.max(self.values);
        self.next += S::f64s::LEN as f64;
    }

    #[inline(always)]
    fn first(self) -> (usize, f64) {
        let top = self.values.reduce_max();
        (self.values.simd_lt(top).select(self.next, self.positions).reduce_min() as usize, top)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    #[test]
    fn the_searches_find_the_first_best_at_every_length() {
        at_each_level(|| {
            let mut rng = Rng::new(1);
            for len in 1..40 {
                let mut draw = || (0..len).map(|_| 1.0 + rng.below(6) as f64).collect::<Vec<_>>();
                let (residuals, flatness) = (draw(), draw());
                let blocked = |by: f64| (0..len).map(|i| if i % 3 == 1 { by } else { 0.0 }).collect::<Vec<_>>();
                let free = || (0..len).filter(|i| i % 3 != 1);
                let top = free().min_by_key(|&i| -residuals[i] as i64).unwrap();
                assert_eq!(steepest(&residuals, &blocked(f64::NEG_INFINITY)), (top, residuals[top]));
                let partner = free().min_by_key(|&i| -((7.0 - residuals[i]).powi(2) * flatness[i]) as i64).unwrap();
                let lowest = free().map(|i| residuals[i]).fold(f64::INFINITY, f64::min);
                let (rising, falling) = (blocked(f64::NEG_INFINITY), blocked(f64::INFINITY));
                assert_eq!(extremes(&residuals, &rising, &falling), (residuals[top], lowest));
                assert_eq!(best_partner(7.0, &residuals, &blocked(f64::INFINITY), &flatness), (partner, lowest));
            }
        });
    }
}
