//! The products and activations of a network's layers.

use fearless_simd::prelude::*;

use crate::product::{has_32_registers, padded, tile};
use crate::simd::vectorised;
use crate::{Real, transcendental};

/// The left side of a product: element `(i, k)` is `values[i * row_step + k * column_step]`.
#[derive(Clone, Copy, Debug)]
pub struct Left<'a, T> {
    /// The numbers, from element `(0, 0)` on.
    pub values: &'a [T],
    /// The distance to the next row.
    pub row_step: usize,
    /// The distance to the next column.
    pub column_step: usize,
}

pub(super) fn add_product<T: Real>(left: Left<'_, T>, right: &[T], width: usize, sum: &mut [T]) {
    assert!(width == padded::<T>(width) && right.len().is_multiple_of(width) && sum.len().is_multiple_of(width));
    if !right.is_empty() {
        vectorised!(simd => add_strips(simd, left, right, width, sum));
    }
}

#[inline(always)]
fn add_strips<S: Simd, T: Real>(simd: S, left: Left<'_, T>, right: &[T], width: usize, sum: &mut [T]) {
    let (lanes, mut column) = (T::Native::<S>::LEN, 0);
    while column < width {
        let mut strip = Strip { left, right, width, column, sum: &mut *sum, row: 0 };
        column += match ((width - column) / lanes, has_32_registers::<S>()) {
            (1, _) => strip.add_all::<S, 8, 1>(simd),
            (2, _) | (_, false) => strip.add_all::<S, 6, 2>(simd),
            (3 | 5 | 6, true) => strip.add_all::<S, 8, 3>(simd),
            (_, true) => strip.add_all::<S, 6, 4>(simd),
        };
    }
}

/// A few vectors' worth of a product's columns, of which the rows before `row` are done.
struct Strip<'a, T> {
    left: Left<'a, T>,
    right: &'a [T],
    width: usize,
    column: usize,
    sum: &'a mut [T],
    row: usize,
}

impl<T: Real> Strip<'_, T> {
    /// Does every row, and returns the number of columns done.
    #[inline(always)]
    fn add_all<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self, simd: S) -> usize {
        self.add_tiles::<S, ROWS, VECTORS>(simd);
        self.add_tiles::<S, 2, VECTORS>(simd);
        self.add_tiles::<S, 1, VECTORS>(simd);
        VECTORS * T::Native::<S>::LEN
    }

    #[inline(always)]
    fn add_tiles<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self, simd: S) {
        let (left, width, lanes) = (self.left, self.width, T::Native::<S>::LEN);
        let (depth, steps) = (self.right.len() / width, (left.row_step, left.column_step, width));
        while (self.row + ROWS) * width <= self.sum.len() {
            let rows = &left.values[self.row * left.row_step..];
            let tile = tile::<S, T, ROWS, VECTORS>(simd, rows, &self.right[self.column..], depth, steps);
            let sum = &mut self.sum[self.row * width + self.column..][..(ROWS - 1) * width + VECTORS * lanes];
            for (row, vectors) in tile.into_iter().enumerate() {
                let line = &mut sum[row * width..][..VECTORS * lanes];
                for (v, vector) in vectors.into_iter().enumerate() {
                    let out = &mut line[v * lanes..][..lanes];
                    (T::Native::<S>::from_slice(simd, out) + vector).store_slice(out);
                }
            }
            self.row += ROWS;
        }
    }
}

/// One number of a sparse left side.
#[derive(Clone, Copy, Debug)]
pub struct Entry<T> {
    /// The line of the result that it adds to.
    pub row: u32,
    /// The line of the right side that it multiplies.
    pub column: u32,
    /// The number.
    pub value: T,
}

pub(super) fn add_sparse_product<T: Real>(left: &[Entry<T>], first: usize, right: &[T], width: usize, sum: &mut [T]) {
    #[inline(always)]
    fn add_line<S: Simd, T: Real>(simd: S, entries: &[Entry<T>], right: &[T], line: &mut [T]) {
        let (lanes, width) = (T::Native::<S>::LEN, line.len());
        for (v, out) in line.chunks_exact_mut(lanes).enumerate() {
            let mut total = T::Native::<S>::splat(simd, T::default());
            for entry in entries {
                let factor = &right[entry.column as usize * width + v * lanes..][..lanes];
                total =
                    T::Native::<S>::splat(simd, entry.value).mul_add(T::Native::<S>::from_slice(simd, factor), total);
            }
            (T::Native::<S>::from_slice(simd, out) + total).store_slice(out);
        }
    }
    assert_eq!(width, padded::<T>(width));
    vectorised!(simd => {
        for entries in left.chunk_by(|a, b| a.row == b.row) {
            add_line(simd, entries, right, &mut sum[(entries[0].row as usize - first) * width..][..width]);
        }
    });
}

pub(super) fn transpose<T: Real>(lines: &[T], width: usize, out: &mut [T], out_width: usize) {
    // A band of lines stays in cache while each of its columns is read.
    const BAND: usize = 16;
    for (band, lines) in lines.chunks(BAND * width).enumerate() {
        for (column, out) in out.chunks_exact_mut(out_width).enumerate() {
            let out = &mut out[band * BAND..][..lines.len() / width];
            out.iter_mut().enumerate().for_each(|(line, out)| *out = lines[line * width + column]);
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
    let zero = T::default();
    match curve {
        Curve::Rectifier => vectorised!(_ => for value in values {
            *value = if *value < zero { zero } else { *value };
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
    let (zero, one) = (T::default(), T::from_f64(1.0));
    match curve {
        Curve::Rectifier => chain(outputs, slopes, |output, slope| if output > zero { slope } else { zero }),
        Curve::Sigmoid => chain(outputs, slopes, |output, slope| slope * output * (one - output)),
        Curve::Tanh => chain(outputs, slopes, |output, slope| slope * (one - output * output)),
    }
}

fn chain<T: Real>(outputs: &[T], slopes: &mut [T], rule: impl Fn(T, T) -> T) {
    assert_eq!(outputs.len(), slopes.len());
    vectorised!(_ => for (slope, &output) in slopes.iter_mut().zip(outputs) {
        *slope = rule(output, *slope);
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    fn check<T: Real>(height: usize, depth: usize, columns: usize) {
        let (width, mut rng) = (padded::<T>(columns), Rng::new(1));
        let mut numbers = |count| (0..count).map(|_| T::from_f64(rng.normal().max(0.0))).collect::<Vec<_>>();
        let (left, right, start) = (numbers(height * depth), numbers(depth * width), numbers(height * width));
        let mut turned = left.clone();
        transpose(&left, depth, &mut turned, height);
        let entries: Vec<_> = (left.iter().enumerate().filter(|(_, value)| value.to_f64() != 0.0))
            .map(|(at, &value)| Entry { row: (3 + at / depth) as u32, column: (at % depth) as u32, value })
            .collect();

        let mut sums = [start.clone(), start.clone(), start.clone()];
        add_product(Left { values: &left, row_step: depth, column_step: 1 }, &right, width, &mut sums[0]);
        add_product(Left { values: &turned, row_step: 1, column_step: height }, &right, width, &mut sums[1]);
        add_sparse_product(&entries, 3, &right, width, &mut sums[2]);
        assert!(sums[0] == sums[1] && sums[0] == sums[2]);
        for (at, found) in sums[0].iter().enumerate() {
            let terms =
                (0..depth).map(|k| left[at / width * depth + k].to_f64() * right[k * width + at % width].to_f64());
            assert!((found.to_f64() - start[at].to_f64() - terms.sum::<f64>()).abs() < 1e-4);
        }
    }

    #[test]
    fn dense_turned_and_sparse_products_are_right_and_have_the_same_bits() {
        at_each_level(|| {
            for (height, depth) in [(1, 1), (7, 5), (21, 19)] {
                for columns in [1, 20, 40, 64, 70, 130] {
                    check::<f32>(height, depth, columns);
                    check::<f64>(height, depth, columns);
                }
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
