//! Vectors, and a block of rows times a vector.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::Real;
use crate::simd::{prefetch, vectorised};

/// The inner product of two vectors of one length.
pub fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    assert_eq!(a.len(), b.len());
    vectorised!(simd => dots::<_, T, 1>(simd, [a], b)[0])
}

/// Adds `factor` times `x` to `sum`.
pub fn add_scaled<T: Real>(factor: T, x: &[T], sum: &mut [T]) {
    assert_eq!(x.len(), sum.len());
    vectorised!(simd => add_combination(simd, [x], [factor], sum));
}

/// Adds `factor` times `x` to `sum`, and returns the inner product of the result with `next`.
pub fn add_scaled_then_dot(factor: f64, x: &[f64], sum: &mut [f64], next: &[f64]) -> f64 {
    #[inline(always)]
    fn fused<S: Simd>(simd: S, factor: f64, x: &[f64], sum: &mut [f64], next: &[f64]) -> f64 {
        let (lanes, width, mut totals) = (S::f64s::LEN, sum.len(), [S::f64s::splat(simd, 0.0); 4]);
        assert!(x.len() == width && next.len() == width);
        let whole = width - width % lanes;
        for first in (0..whole).step_by(4 * lanes) {
            for (part, total) in totals.iter_mut().enumerate() {
                let at = first + part * lanes;
                if at < whole {
                    // SAFETY: `at + lanes <= whole <= width`, the length of all three.
                    let (x, old, next) = unsafe { (load(simd, x, at), load(simd, sum, at), load(simd, next, at)) };
                    let new = x.mul_add(factor, old);
                    new.store_slice(&mut sum[at..at + lanes]);
                    *total = new.mul_add(next, *total);
                }
            }
        }
        let mut rest = 0.0;
        for at in whole..width {
            sum[at] += factor * x[at];
            rest += sum[at] * next[at];
        }
        ((totals[0] + totals[1]) + (totals[2] + totals[3])).reduce_sum() + rest
    }
    vectorised!(simd => fused(simd, factor, x, sum, next))
}

/// Sets `out[i]` to the inner product of row `i` of `rows` with `vector`.
///
/// A row's result has the same bits wherever the row lies in the block.
pub fn times_vector<T: Real>(rows: &[T], vector: &[T], out: &mut [T]) {
    let width = vector.len();
    assert_eq!(rows.len(), out.len() * width);
    vectorised!(simd => {
        let (fours, rest) = out.as_chunks_mut::<4>();
        for (i, four) in fours.iter_mut().enumerate() {
            *four = dots(simd, four_rows(rows, width, 4 * i), vector);
        }
        for (i, one) in rest.iter_mut().enumerate() {
            *one = dots(simd, [&rows[(4 * fours.len() + i) * width..][..width]], vector)[0];
        }
    });
}

/// Adds `factors[i]` times row `i` of `rows` to `sum`, for each row.
pub fn add_rows<T: Real>(rows: &[T], factors: &[T], sum: &mut [T]) {
    let width = sum.len();
    assert_eq!(rows.len(), factors.len() * width);
    vectorised!(simd => {
        let (fours, rest) = factors.as_chunks::<4>();
        for (i, four) in fours.iter().enumerate() {
            add_combination(simd, four_rows(rows, width, 4 * i), *four, sum);
        }
        for (i, one) in rest.iter().enumerate() {
            add_combination(simd, [&rows[(4 * fours.len() + i) * width..][..width]], [*one], sum);
        }
    });
}

/// Adds each row's `weight · (x − shift)` to `sums`, and that times `x − shift` to `squares`.
pub fn add_moments(rows: &[f64], shift: &[f64], weights: &[f64], sums: &mut [f64], squares: &mut [f64]) {
    let width = shift.len();
    let (sums, squares) = (&mut sums[..width], &mut squares[..width]);
    vectorised!(_ => {
        for (row, weight) in rows.chunks_exact(width).zip(weights) {
            for j in 0..width {
                let weighted = weight * (row[j] - shift[j]);
                sums[j] += weighted;
                squares[j] += weighted * (row[j] - shift[j]);
            }
        }
    });
}

/// Makes `out` a copy of `values` in its own precision.
pub fn convert_into<A: Real, B: Real>(values: &[A], out: &mut Vec<B>) {
    vectorised!(_ => {
        out.resize(values.len(), B::default());
        for (out, value) in out.iter_mut().zip(values) {
            *out = B::from_f64(value.to_f64());
        }
    });
}

/// The `span` of `values` for each of `rows`, one after another.
pub fn concatenate<T: Copy>(values: &[T], rows: &[usize], span: impl Fn(usize) -> Range<usize>) -> Vec<T> {
    /// Rows may lie far apart, so the first two cache lines of a later one are asked for early.
    const AHEAD: usize = 8;
    let mut copy = Vec::with_capacity(rows.iter().map(|&row| span(row).len()).sum());
    for (at, &row) in rows.iter().enumerate() {
        if let Some(&later) = rows.get(at + AHEAD) {
            span(later).step_by(64 / size_of::<T>()).take(2).for_each(|place| prefetch(values, place));
        }
        copy.extend_from_slice(&values[span(row)]);
    }
    copy
}

#[inline(always)]
fn four_rows<T>(rows: &[T], width: usize, first: usize) -> [&[T]; 4] {
    let (a, rest) = rows[first * width..].split_at(width);
    let (b, rest) = rest.split_at(width);
    let (c, rest) = rest.split_at(width);
    [a, b, c, &rest[..width]]
}

/// Loads the vector that begins at `at`.
///
/// # Safety
/// `values` must hold a whole vector from `at` on.
#[inline(always)]
pub(crate) unsafe fn load<S: Simd, T: Real>(simd: S, values: &[T], at: usize) -> T::Native<S> {
    debug_assert!(at + T::Native::<S>::LEN <= values.len());
    // SAFETY: the caller promises that the range lies inside `values`.
    T::Native::<S>::from_slice(simd, unsafe { values.get_unchecked(at..at + T::Native::<S>::LEN) })
}

#[inline(always)]
fn dots<S: Simd, T: Real, const N: usize>(simd: S, rows: [&[T]; N], vector: &[T]) -> [T; N] {
    let (lanes, width) = (T::Native::<S>::LEN, vector.len());
    assert!(rows.iter().all(|row| row.len() == width));
    let mut sums = [[T::Native::<S>::splat(simd, T::default()); 2]; N];
    let whole = width - width % (2 * lanes);
    for at in (0..whole).step_by(2 * lanes) {
        for half in 0..2 {
            let at = at + half * lanes;
            // SAFETY: `at + lanes <= whole <= width`, the length of `vector` and of each row.
            unsafe {
                let factor = load(simd, vector, at);
                for (sum, row) in sums.iter_mut().zip(rows) {
                    sum[half] = load(simd, row, at).mul_add(factor, sum[half]);
                }
            }
        }
    }
    let mut totals = [T::default(); N];
    for ((total, sum), row) in totals.iter_mut().zip(sums).zip(rows) {
        *total = (sum[0] + sum[1]).reduce_sum();
        for at in whole..width {
            *total += row[at] * vector[at];
        }
    }
    totals
}

#[inline(always)]
fn add_combination<S: Simd, T: Real, const N: usize>(simd: S, rows: [&[T]; N], factors: [T; N], sum: &mut [T]) {
    let (lanes, width) = (T::Native::<S>::LEN, sum.len());
    assert!(rows.iter().all(|row| row.len() == width));
    for (i, out) in sum.chunks_exact_mut(lanes).enumerate() {
        let mut total = T::Native::<S>::from_slice(simd, out);
        for (row, factor) in rows.into_iter().zip(factors) {
            // SAFETY: chunk `i` lies inside `sum`, and each row is as long as `sum`.
            total = unsafe { load(simd, row, i * lanes) }.mul_add(T::Native::<S>::splat(simd, factor), total);
        }
        total.store_slice(out);
    }
    for at in width - width % lanes..width {
        for (row, factor) in rows.into_iter().zip(factors) {
            sum[at] += row[at] * factor;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn whole_numbers_give_exact_sums_at_every_shape() {
        at_each_level(|| {
            for (height, width) in (0..10).flat_map(|h| (1..40).map(move |w| (h, w))) {
                let rows: Vec<f64> = (0..height * width).map(|i| (i * 7 % 11) as f64 - 5.0).collect();
                let vector: Vec<f64> = (0..width).map(|j| (j % 5) as f64).collect();
                let (mut products, mut sum) = (vec![0.0; height], vector.clone());
                times_vector(&rows, &vector, &mut products);
                add_rows(&rows, &products, &mut sum);
                for (i, row) in rows.chunks(width).enumerate() {
                    assert_eq!(products[i], row.iter().zip(&vector).map(|(a, b)| a * b).sum::<f64>());
                    assert_eq!(products[i], dot(row, &vector));
                    let mut fused = sum.clone();
                    add_scaled(-products[i], row, &mut sum);
                    assert_eq!(add_scaled_then_dot(-products[i], row, &mut fused, &vector), dot(&sum, &vector));
                    assert_eq!(fused, sum);
                }
                assert_eq!(sum, vector);
            }
        });
    }
}
