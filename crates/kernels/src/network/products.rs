//! The products of a network's layers.
//!
//! Every number of a result is one chain of multiply-adds in rising order. So dense and sparse
//! forms give the same bits, however the work is cut up.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::errand::Errand;
use crate::Real;
use crate::dense::load;
use crate::product::{has_32_registers, padded};
use crate::simd::vectorised;

/// The most lines of the right side that a tile goes through at once.
const MOST_LINES: usize = 128;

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

/// What a product is added to.
#[derive(Clone, Copy, Debug)]
pub enum Start<'a, T> {
    /// Zeros.
    Zero,
    /// This line in every row.
    Line(&'a [T]),
    /// What the result holds already.
    Sum,
}

/// A dense product, whose right side is lines of `width` numbers.
#[derive(Clone, Copy, Debug)]
pub struct Product<'a, T> {
    /// What it is added to.
    pub start: Start<'a, T>,
    /// The left side.
    pub left: Left<'a, T>,
    /// The right side, of at least one line.
    pub right: &'a [T],
    /// The length of a line.
    pub width: usize,
    /// Short ranges of addresses that will be read soon, to be fetched from memory meanwhile.
    pub soon: &'a [Range<usize>],
}

impl<T: Real> Start<'_, T> {
    /// Makes `out` hold it.
    pub fn write(self, out: &mut [T]) {
        match self {
            Self::Zero => bytemuck::fill_zeroes(out),
            Self::Line(line) => out.chunks_exact_mut(line.len()).for_each(|out| out.copy_from_slice(line)),
            Self::Sum => {}
        }
    }
}

impl<T: Real> Product<'_, T> {
    pub(super) fn write(self, out: &mut [T]) {
        let width = self.width;
        assert!(
            width == padded::<T>(width) && self.right.len().is_multiple_of(width) && out.len().is_multiple_of(width)
        );
        if !out.is_empty() {
            vectorised!(simd => self.write_blocks(simd, out));
        }
    }

    #[inline(always)]
    fn write_blocks<S: Simd>(self, simd: S, out: &mut [T]) {
        let (lanes, width, height) = (T::Native::<S>::LEN, self.width, out.len() / self.width);
        let depth = self.right.len() / width;
        let lines = depth.div_ceil(depth.div_ceil(MOST_LINES));
        let strips = width.div_ceil(if has_32_registers::<S>() { 4 } else { 2 } * lanes);
        let mut errand = Errand::new(self.soon, depth.div_ceil(lines) * strips * height.div_ceil(6));
        for (number, right) in self.right.chunks(lines * width).enumerate() {
            let left = Left { values: &self.left.values[number * lines * self.left.column_step..], ..self.left };
            let (start, depth) = (if number == 0 { self.start } else { Start::Sum }, right.len() / width);
            let mut column = 0;
            while column < width {
                let mut strip = Strip { start, left, right: &right[column..], depth, width, column, row: 0, height };
                column += match ((width - column) / lanes, has_32_registers::<S>()) {
                    (1, _) => strip.write::<S, 8, 1>(simd, &mut errand, out),
                    (2, _) | (_, false) => strip.write::<S, 6, 2>(simd, &mut errand, out),
                    (3 | 5 | 6, true) => strip.write::<S, 8, 3>(simd, &mut errand, out),
                    (_, true) => strip.write::<S, 6, 4>(simd, &mut errand, out),
                };
            }
        }
    }
}

/// A few vectors' worth of a product's columns, of which the rows before `row` are done.
struct Strip<'a, T> {
    start: Start<'a, T>,
    left: Left<'a, T>,
    right: &'a [T],
    depth: usize,
    width: usize,
    column: usize,
    row: usize,
    height: usize,
}

impl<T: Real> Strip<'_, T> {
    /// Does every row, and returns the number of columns done.
    #[inline(always)]
    fn write<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        errand: &mut Errand<'_>,
        out: &mut [T],
    ) -> usize {
        while self.row < self.height {
            errand.advance();
            // Two tiles of four rows keep the processor busier than one of six and one of two.
            match self.height - self.row {
                left if left >= ROWS && (left, ROWS) != (8, 6) => self.write_tile::<S, ROWS, VECTORS>(simd, out),
                4.. => self.write_tile::<S, 4, VECTORS>(simd, out),
                2.. => self.write_tile::<S, 2, VECTORS>(simd, out),
                _ => self.write_tile::<S, 1, VECTORS>(simd, out),
            }
        }
        VECTORS * T::Native::<S>::LEN
    }

    #[inline(always)]
    fn write_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(&mut self, simd: S, out: &mut [T]) {
        let (Left { values, row_step, column_step }, width, lanes) = (self.left, self.width, T::Native::<S>::LEN);
        let left = &values[self.row * row_step..][..=(ROWS - 1) * row_step + (self.depth - 1) * column_step];
        let right = &self.right[..(self.depth - 1) * width + VECTORS * lanes];
        let out = &mut out[self.row * width + self.column..][..(ROWS - 1) * width + VECTORS * lanes];
        let zero = T::Native::<S>::splat(simd, T::default());
        let mut sums = [[zero; VECTORS]; ROWS];
        let start = match self.start {
            Start::Zero => None,
            Start::Line(line) => Some((&line[self.column..][..VECTORS * lanes], 0)),
            Start::Sum => Some((&*out, width)),
        };
        if let Some((start, step)) = start {
            for (row, sums) in sums.iter_mut().enumerate() {
                for (v, sum) in sums.iter_mut().enumerate() {
                    // SAFETY: `start` was cut to end with the last vector of the last row.
                    *sum = unsafe { load(simd, start, row * step + v * lanes) };
                }
            }
        }
        for k in 0..self.depth {
            let mut factors = [zero; VECTORS];
            for (v, factor) in factors.iter_mut().enumerate() {
                // SAFETY: `right` was cut to end with the last vector of the last line.
                *factor = unsafe { load(simd, right, k * width + v * lanes) };
            }
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `left` was cut to end with the last column of the last row.
                let value =
                    T::Native::<S>::splat(simd, unsafe { *left.get_unchecked(row * row_step + k * column_step) });
                for (sum, factor) in sums.iter_mut().zip(factors) {
                    *sum = value.mul_add(factor, *sum);
                }
            }
        }
        // Taken by value, the sums would be copied through memory, which takes as long as finding them.
        for (row, sums) in sums.iter().enumerate() {
            let line = &mut out[row * width..][..VECTORS * lanes];
            for (v, sum) in sums.iter().enumerate() {
                sum.store_slice(&mut line[v * lanes..][..lanes]);
            }
        }
        self.row += ROWS;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::{Active, Entry, Kernels};
    use crate::random::Rng;
    use crate::simd::at_each_level;

    fn check<T: Kernels>(height: usize, depth: usize, columns: usize) {
        let (width, units, mut rng) = (padded::<T>(columns), padded::<T>(height), Rng::new(1));
        let mut numbers = |count| (0..count).map(|_| T::from_f64(rng.normal().max(0.0))).collect::<Vec<_>>();
        let (turned, right, biases) = (numbers(depth * units), numbers(depth * width), numbers(width));
        let left: Vec<T> = (0..height * depth).map(|at| turned[at % depth * units + at / depth]).collect();
        let entries: Vec<_> = (left.iter().enumerate().filter(|(_, value)| value.to_f64() != 0.0))
            .map(|(at, &value)| Entry { row: (3 + at / depth) as u32, column: (at % depth) as u32, value })
            .collect();
        // Fetching an address that holds nothing does no harm.
        let (soon, junk) = (&[64..200, 4000..4001], vec![T::from_f64(f64::NAN); units * width]);
        let dense = |start, values, row_step, column_step| {
            let mut out = junk[..height * width].to_vec();
            let left = Left { values, row_step, column_step };
            T::multiply(Product { start, left, right: &right, width, soon }, &mut out);
            out
        };

        let (expected, mut sparse) = (dense(Start::Line(&biases), &left, depth, 1), biases.repeat(height));
        T::add_sparse_product(&entries, 3, &right, width, &mut sparse);
        assert!(sparse == expected);
        for (at, found) in expected.iter().enumerate() {
            let terms = (0..depth).map(|k| (left[at / width * depth + k] * right[k * width + at % width]).to_f64());
            assert!((found.to_f64() - biases[at % width].to_f64() - terms.sum::<f64>()).abs() < 1e-4);
        }

        let find = |slopes| {
            let mut active = Active::default();
            T::find_active(slopes, units, &mut active);
            active
        };
        let groups: Vec<_> = turned.chunks(Active::<T>::MOST_ROWS * units).map(find).collect();
        let mut picked = junk.clone();
        T::active_product(&groups.iter().collect::<Vec<_>>(), &right, width, soon, &mut picked);
        let expected = dense(Start::Zero, &left, depth, 1);
        assert!(dense(Start::Zero, &turned, 1, units) == expected && picked[..height * width] == expected);
        let zeros = turned.iter().filter(|value| value.to_f64() == 0.0).count();
        assert_eq!(groups.iter().map(Active::count).sum::<usize>(), turned.len() - zeros);
    }

    #[test]
    fn dense_turned_sparse_and_active_products_are_right_and_have_the_same_bits() {
        at_each_level(|| {
            for (height, depth) in [(1, 1), (8, 5), (21, 131)] {
                for columns in [1, 20, 40, 48, 56, 64, 80, 96, 130] {
                    check::<f32>(height, depth, columns);
                    check::<f64>(height, depth, columns);
                }
            }
        });
    }
}
