//! The activations of a network's layers, and turning their weights.

use fearless_simd::prelude::*;

use crate::product::padded;
use crate::simd::vectorised;
use crate::{Real, transcendental};

pub(super) fn transpose<T: Real>(lines: &[T], width: usize, out: &mut [T], out_width: usize) {
    #[inline(always)]
    fn squares<S: Simd, T: Real>(simd: S, lines: &[T], width: usize, out: &mut [T], out_width: usize) {
        match T::Native::<S>::LEN {
            16 => turn::<S, T, 16>(simd, lines, width, out, out_width),
            8 => turn::<S, T, 8>(simd, lines, width, out, out_width),
            4 => turn::<S, T, 4>(simd, lines, width, out, out_width),
            _ => turn::<S, T, 2>(simd, lines, width, out, out_width),
        }
    }
    vectorised!(simd => squares(simd, lines, width, out, out_width));
}

/// Turns squares of `LANES` vectors in registers. Lines that are missing count as zeros.
#[inline(always)]
fn turn<S: Simd, T: Real, const LANES: usize>(simd: S, lines: &[T], width: usize, out: &mut [T], out_width: usize) {
    for (band, out) in out.chunks_mut(LANES * out_width).enumerate() {
        for (number, lines) in lines.chunks(LANES * width).enumerate() {
            let (lines, out) = (&lines[band * LANES..], &mut out[number * LANES..]);
            let mut square = [T::Native::<S>::splat(simd, T::default()); LANES];
            for (i, vector) in square.iter_mut().enumerate() {
                if let Some(part) = lines.get(i * width..i * width + LANES) {
                    *vector = T::Native::<S>::from_slice(simd, part);
                }
            }
            for _ in 0..LANES.ilog2() {
                let before = square;
                for i in 0..LANES / 2 {
                    (square[2 * i], square[2 * i + 1]) = before[i].interleave(before[i + LANES / 2]);
                }
            }
            for (i, vector) in square.iter().enumerate() {
                if let Some(part) = out.get_mut(i * out_width..i * out_width + LANES) {
                    vector.store_slice(part);
                }
            }
        }
    }
}

/// A unit's response to its weighted sum.
#[derive(Clone, Copy, Debug)]
pub enum Curve {
    /// `max(z, 0)`.
    Rectifier,
    /// `1 / (1 + e^−z)`.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
}

pub(super) fn bend<T: Real>(curve: Curve, values: &mut [T]) {
    match curve {
        // Unlike a maximum this keeps NaN, and unlike a choice it needs no masked store, which can be slow.
        Curve::Rectifier => vectorised!(_ => for value in values {
            let half = *value * T::from_f64(0.5);
            *value = half + T::from_f64(half.to_f64().abs());
        }),
        Curve::Sigmoid => stretched_sigmoid(values, 1.0),
        Curve::Tanh => stretched_sigmoid(values, 2.0),
    }
}

/// `s · σ(s · z) − (s − 1)`, which is the sigmoid for `s = 1` and tanh for `s = 2`.
fn stretched_sigmoid<T: Real>(values: &mut [T], stretch: f64) {
    let mut wide = [0.0; 256];
    vectorised!(_ => for values in values.chunks_mut(wide.len()) {
        let wide = &mut wide[..values.len()];
        for (wide, value) in wide.iter_mut().zip(&*values) {
            *wide = stretch * value.to_f64();
        }
        transcendental::sigmoid(wide);
        for (value, wide) in values.iter_mut().zip(&*wide) {
            *value = T::from_f64(stretch * wide - (stretch - 1.0));
        }
    });
}

pub(super) fn unbend<T: Real>(curve: Curve, outputs: &[T], slopes: &mut [T]) {
    #[inline(always)]
    fn chain<S: Simd, T: Real>(simd: S, curve: Curve, outputs: &[T], slopes: &mut [T]) {
        let lanes = T::Native::<S>::LEN;
        let (zero, one) = (T::Native::<S>::splat(simd, T::default()), T::Native::<S>::splat(simd, T::from_f64(1.0)));
        for (slopes, outputs) in slopes.chunks_exact_mut(lanes).zip(outputs.chunks_exact(lanes)) {
            let (slope, output) = (T::Native::<S>::from_slice(simd, slopes), T::Native::<S>::from_slice(simd, outputs));
            let slope = match curve {
                Curve::Rectifier => slope * output.simd_gt(zero).select(one, zero),
                Curve::Sigmoid => slope * output * (one - output),
                Curve::Tanh => slope * (one - output * output),
            };
            slope.store_slice(slopes);
        }
    }
    assert!(outputs.len() == slopes.len() && slopes.len() == padded::<T>(slopes.len()));
    vectorised!(simd => chain(simd, curve, outputs, slopes));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn columns_become_lines() {
        fn check<T: Real>(height: usize, columns: usize) {
            let (width, out_width) = (padded::<T>(columns), padded::<T>(height));
            let lines: Vec<T> = (0..height * width).map(|at| T::from_f64(at as f64)).collect();
            let mut out = vec![T::from_f64(-1.0); columns * out_width];
            transpose(&lines, width, &mut out, out_width);
            for (at, found) in out.iter().enumerate() {
                let (column, row) = (at / out_width, at % out_width);
                assert_eq!(found.to_f64(), if row < height { (row * width + column) as f64 } else { 0.0 });
            }
        }
        at_each_level(|| {
            for (height, columns) in [(1, 1), (16, 32), (37, 21)] {
                check::<f32>(height, columns);
                check::<f64>(height, columns);
            }
        });
    }

    #[test]
    fn tanh_agrees_with_the_standard_library() {
        at_each_level(|| {
            let inputs: Vec<f64> = (-300..300).map(|i| f64::from(i) / 10.0).collect();
            let mut outputs = inputs.clone();
            bend(Curve::Tanh, &mut outputs);
            assert!(inputs.iter().zip(outputs).all(|(z, found)| (found - z.tanh()).abs() < 1e-15));
        });
    }
}
