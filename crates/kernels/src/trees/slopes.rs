//! The slopes of boosting's losses, for a stretch of rows that stays in cache.
//!
//! The number of rows is a multiple of 8.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::simd::vectorised;
use crate::transcendental::sigmoid_and_softplus;
use crate::trees::histogram::{Scale, Sums};

/// Sets each row's half squared error, and its slope in the score.
pub fn squared_error(scores: &[f64], answers: &[f64], losses: &mut [f64], slopes: &mut [f64]) {
    vectorised!(_ => {
        for ((score, answer), (loss, slope)) in scores.iter().zip(answers).zip(losses.iter_mut().zip(slopes)) {
            *slope = score - answer;
            *loss = *slope * *slope / 2.0;
        }
    });
}

/// Sets each row's log loss, and its slope in the log-odds. An answer is 0 or 1.
pub fn log_loss(scores: &[f64], answers: &[f64], losses: &mut [f64], slopes: &mut [f64]) {
    // With the log-odds of the wrong answer, a small loss or slope keeps its digits.
    vectorised!(_ => slopes.iter_mut().zip(scores).zip(answers).for_each(|((z, score), y)| *z = score * (1.0 - 2.0 * y)));
    sigmoid_and_softplus(slopes, losses);
    vectorised!(_ => slopes.iter_mut().zip(answers).for_each(|(slope, y)| *slope *= 1.0 - 2.0 * y));
}

/// The weighted sums of the absolute slopes and of the curvatures of log loss. Its slope is `p` or
/// `p − 1`, which also gives the curvature `p·(1 − p)`.
pub fn magnitudes(slopes: &[f64], weights: &[f64]) -> (f64, f64) {
    vectorised!(simd => {
        let (mut gradients, mut curvatures) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
        for (slopes, weights) in slopes.as_chunks().0.iter().zip(weights.as_chunks().0) {
            let size = f64x8::load_array_ref(simd, slopes).abs();
            let gradient = size * f64x8::load_array_ref(simd, weights);
            (gradients, curvatures) = (gradients + gradient, gradient.mul_add(-size + 1.0, curvatures));
        }
        (gradients.reduce_sum(), curvatures.reduce_sum())
    })
}

/// Sets each row's weighted sums. Its curvature is that of log loss if `curved`, and otherwise 1.
pub fn quantise(scale: &Scale, curved: bool, slopes: &[f64], weights: &[f64], counts: &[u32], sums: &mut [Sums]) {
    vectorised!(_ => match curved {
        true => quantise_by(*scale, slopes, weights, counts, sums, |slope| slope.abs() * (1.0 - slope.abs())),
        false => quantise_by(*scale, slopes, weights, counts, sums, |_| 1.0),
    });
}

#[inline(always)]
fn quantise_by(
    scale: Scale,
    slopes: &[f64],
    weights: &[f64],
    counts: &[u32],
    sums: &mut [Sums],
    curvature: impl Fn(f64) -> f64,
) {
    for (((sums, &slope), weight), &count) in sums.iter_mut().zip(slopes).zip(weights).zip(counts) {
        *sums = scale.sums(weight * slope, weight * curvature(slope), count);
    }
}
