//! Probabilities from the scores of classes. Classes are few, so each lane of a vector takes a row.

use fearless_simd::prelude::*;

use crate::simd::vectorised;
use crate::transcendental::exp_lanes;

/// Replaces the first `classes` scores of each row of `stride` by probabilities, and the rest by zeros.
///
/// Returns each row's largest score, and its sum of exponentials after subtracting that.
pub fn softmax(scores: &mut [f64], classes: usize, stride: usize) -> Vec<(f64, f64)> {
    assert!((1..=stride).contains(&classes) && scores.len().is_multiple_of(stride));
    vectorised!(simd => each_group(simd, scores, classes, stride))
}

#[inline(always)]
fn each_group<S: Simd>(simd: S, scores: &mut [f64], classes: usize, stride: usize) -> Vec<(f64, f64)> {
    let (lanes, zero) = (S::f64s::LEN, S::f64s::splat(simd, 0.0));
    let (mut columns, mut sums) = (vec![zero; stride], Vec::with_capacity(scores.len() / stride));
    for group in scores.chunks_mut(lanes * stride) {
        // In a short group the last row fills the spare lanes.
        let rows = group.len() / stride;
        let start = |lane: usize| lane.min(rows - 1) * stride;
        let (mut largest, mut total) = (S::f64s::splat(simd, f64::NEG_INFINITY), zero);
        for (k, column) in columns[..classes].iter_mut().enumerate() {
            *column = S::f64s::from_fn(simd, |lane| group[start(lane) + k]);
            largest = column.simd_gt(largest).select(*column, largest);
        }
        for column in &mut columns[..classes] {
            *column = exp_lanes(simd, *column - largest);
            total += *column;
        }
        let share = S::f64s::splat(simd, 1.0) / total;
        for (k, column) in columns.iter().enumerate() {
            let probabilities = *column * share;
            (0..lanes).for_each(|lane| group[start(lane) + k] = probabilities[lane]);
        }
        sums.extend((0..rows).map(|lane| (largest[lane], total[lane])));
    }
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn logarithms_of_whole_numbers_give_their_shares() {
        at_each_level(|| {
            for (rows, classes, stride) in [(0, 3, 3), (1, 1, 2), (3, 3, 3), (11, 5, 8), (16, 10, 12)] {
                let count = |at: usize| if at % stride < classes { (1 + at * 7 % 11) as f64 } else { 0.0 };
                let mut scores = Vec::from_iter((0..rows * stride).map(|at| 800.0 + count(at).max(0.5).ln()));
                let sums = softmax(&mut scores, classes, stride);
                assert_eq!(sums.len(), rows);
                for (at, found) in scores.into_iter().enumerate() {
                    let total: f64 = (at - at % stride..).take(stride).map(count).sum();
                    let (largest, sum) = sums[at / stride];
                    assert!((found - count(at) / total).abs() < 1e-12);
                    assert!((largest + sum.ln() - 800.0 - total.ln()).abs() < 1e-12);
                }
            }
        });
    }
}
