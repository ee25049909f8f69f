//! The Gram matrix `AᵀA` of blocks of rows, of which only one triangle is computed.

mod rounded;

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Real;
use crate::product::{has_32_registers, tile};
use crate::simd::{prefetch, vectorised};
use crate::sparse::SparseRows;

/// The sums lie in strips of this many columns, so that the tiles down a strip follow each other
/// in memory. It is a multiple of every panel's width.
const STRIP: usize = 32;

/// The running sum of `a·aᵀ` over rows `a = scale · [x − shift, extra, 1]`.
///
/// The last two columns make one sweep give a target's products and every column's sum as well.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gram {
    columns: usize,
    /// The rows of a strip.
    height: usize,
    lower: Vec<f64>,
    /// The sums of squares before rounding, of the rows that were [rounded](Self::add_rounded).
    squares: Vec<f64>,
}

impl Gram {
    /// The sum of no rows of `columns` columns.
    pub fn new(columns: usize) -> Self {
        let height = (columns + 2).next_multiple_of(STRIP);
        Self { columns, height, lower: vec![0.0; height * height], squares: vec![0.0; columns] }
    }

    #[inline(always)]
    fn place(&self, row: usize, column: usize) -> usize {
        (column / STRIP * self.height + row) * STRIP + column % STRIP
    }

    /// The product of two columns; `columns` is the extra one and `columns + 1` the constant.
    #[inline]
    pub fn get(&self, a: usize, b: usize) -> f64 {
        self.lower[self.place(a.max(b), a.min(b))]
    }

    /// Adds another sum.
    pub fn add(&mut self, other: &Self) {
        for column in (0..self.height).step_by(STRIP) {
            let used = self.place(column, column)..self.place(self.height, column);
            crate::dense::add_scaled(1.0, &other.lower[used.clone()], &mut self.lower[used]);
        }
        crate::dense::add_scaled(1.0, &other.squares, &mut self.squares);
    }

    /// Adds dense rows. `extra` and `scales` have a number for each row. This block's products are
    /// summed in the precision `T`, and only then added to the whole.
    pub fn add_dense<T: Real>(
        &mut self,
        rows: &[impl Real],
        shift: &[f64],
        extra: &[f64],
        scales: &[f64],
        scratch: &mut Vec<f64>,
    ) {
        assert!(
            shift.len() == self.columns && rows.len() == scales.len() * self.columns && extra.len() == scales.len()
        );
        if scales.is_empty() {
            return;
        }
        let packed = room::<T>(scratch, self.height, scales.len());
        vectorised!(simd => {
            pack(simd, rows, shift, extra, scales, packed);
            self.add_panels(simd, packed, scales.len(), rows);
        });
    }

    /// Adds sparse rows, which take no shift.
    pub fn add_sparse(&mut self, rows: SparseRows<'_>, extra: &[f64], scales: &[f64]) {
        let columns = self.columns;
        for ((row, &extra), scale) in rows.iter().zip(extra).zip(scales) {
            let cells = row.iter().chain([(columns, extra), (columns + 1, 1.0)]);
            for (before, (a, value)) in cells.clone().enumerate() {
                let factor = value * scale * scale;
                cells.clone().take(before + 1).for_each(|(b, other)| {
                    let place = self.place(a, b);
                    self.lower[place] += factor * other;
                });
            }
        }
    }

    /// One panel stays in the nearest cache while those from it on stream past, a few columns at a time.
    #[inline(always)]
    fn add_panels<S: Simd, T: Real>(&mut self, simd: S, packed: &[T], depth: usize, rows: &[impl Real]) {
        let (width, used) = (panel_width::<S, T>(), self.columns + 2);
        let mut next = NextBlock::after(rows, used.div_ceil(width), used);
        let panel = |column: usize| &packed[column * (depth + 1)..][..width * depth];
        for column in (0..used).step_by(width) {
            for first in (column..used).step_by(width) {
                let (mut row, end) = (first, used.min(first + width));
                while row < end {
                    let (left, right, at) = (&panel(first)[row - first..], panel(column), self.place(row, column));
                    let sums = &mut self.lower[at..];
                    // Sixteen rows go as six, five and five, which keep every multiplier busy.
                    let done = match end - row {
                        8.. if has_32_registers::<S>() => add_tile::<S, T, 8>(simd, left, right, sums),
                        11.. | 6 => add_tile::<S, T, 6>(simd, left, right, sums),
                        9.. | 5 => add_tile::<S, T, 5>(simd, left, right, sums),
                        4.. => add_tile::<S, T, 4>(simd, left, right, sums),
                        2.. => add_tile::<S, T, 2>(simd, left, right, sums),
                        _ => add_tile::<S, T, 1>(simd, left, right, sums),
                    };
                    next.fetch(done);
                    row += done;
                }
            }
        }
    }
}

/// The numbers after a block, which as a rule are the next one. They are fetched bit by bit while
/// this one is multiplied, so that the memory and the multipliers work at the same time.
struct NextBlock<'a, R> {
    block: &'a [R],
    fetched: usize,
    /// How many numbers go with each row of a tile.
    share: usize,
}

impl<'a, R> NextBlock<'a, R> {
    #[inline(always)]
    fn after(block: &'a [R], panels: usize, columns: usize) -> Self {
        Self { block, fetched: 0, share: (2 * block.len()).div_ceil(panels * columns).min(32) }
    }

    #[inline(always)]
    fn fetch(&mut self, tile_rows: usize) {
        let end = self.block.len().min(self.fetched + tile_rows * self.share);
        while self.fetched < end {
            prefetch(self.block, self.block.len() + self.fetched);
            self.fetched += 64 / size_of::<R>();
        }
    }
}

/// Aligned room in `scratch` for the panels of `depth` rows of `columns`.
fn room<T: Real>(scratch: &mut Vec<f64>, columns: usize, depth: usize) -> &mut [T] {
    const ALIGNMENT: usize = 64;
    scratch.resize((columns * (depth + 1) * size_of::<T>() + ALIGNMENT) / 8, 0.0);
    let skipped = scratch.as_ptr().align_offset(ALIGNMENT).min(ALIGNMENT / 8);
    bytemuck::cast_slice_mut(&mut scratch[skipped..])
}

/// Columns are packed side by side in panels of two vectors.
#[inline(always)]
fn panel_width<S: Simd, T: Real>() -> usize {
    2 * T::Native::<S>::LEN
}

/// Adds the products of the first `ROWS` columns of `left` with the panel `right`, and returns `ROWS`.
#[inline(always)]
fn add_tile<S: Simd, T: Real, const ROWS: usize>(simd: S, left: &[T], right: &[T], sums: &mut [f64]) -> usize {
    let (lanes, width) = (T::Native::<S>::LEN, panel_width::<S, T>());
    for row in 0..ROWS {
        (0..width).step_by(8).for_each(|column| prefetch(sums, row * STRIP + column));
    }
    let products = tile::<S, T, ROWS, 2>(simd, left, right, right.len() / width, (1, width, width));
    let sums = &mut sums[..(ROWS - 1) * STRIP + width];
    for (row, vectors) in products.iter().enumerate() {
        for (sums, vector) in sums[row * STRIP..][..width].chunks_exact_mut(lanes).zip(vectors) {
            sums.iter_mut().zip(vector.as_slice()).for_each(|(sum, product)| *sum += product.to_f64());
        }
    }
    ROWS
}

/// Lays the shifted and scaled rows out panel by panel, so that a tile reads consecutive memory.
/// A spare row after each panel keeps them from sharing places in the cache.
#[inline(always)]
fn pack<S: Simd, T: Real, R: Real>(_: S, rows: &[R], shift: &[f64], extra: &[f64], scales: &[f64], packed: &mut [T]) {
    let (width, columns, depth) = (panel_width::<S, T>(), shift.len(), scales.len());
    let whole = columns - columns % width;
    for (k, (row, &scale)) in rows.chunks_exact(columns).zip(scales).enumerate() {
        let at = |column: usize| (column / width * (depth + 1) + k) * width + column % width;
        let cell = |value: &R, shift: &f64| T::from_f64((value.to_f64() - shift) * scale);
        for (p, (values, shifts)) in row.chunks_exact(width).zip(shift.chunks_exact(width)).enumerate() {
            let mut line = [T::default(); STRIP];
            for (out, (value, shift)) in line.iter_mut().zip(values.iter().zip(shifts)) {
                *out = cell(value, shift);
            }
            packed[at(p * width)..][..width].copy_from_slice(&line[..width]);
        }
        for (out, (value, shift)) in packed[at(whole)..].iter_mut().zip(row[whole..].iter().zip(&shift[whole..])) {
            *out = cell(value, shift);
        }
        // What lies beyond these in the last panel only reaches sums that are never read.
        (packed[at(columns)], packed[at(columns + 1)]) = (T::from_f64(extra[k] * scale), T::from_f64(scale));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn whole_numbers_give_exact_products_at_every_width() {
        at_each_level(|| {
            let mut scratch = Vec::new();
            for columns in (1..100).rev() {
                let rows: Vec<f64> = (0..5 * columns).map(|i| (i * 7 % 11) as f64).collect();
                let shift: Vec<f64> = (0..columns).map(|j| (j % 4) as f64).collect();
                let (extra, scales) = ([3.0, -1.0, 0.0, 2.0, 5.0], [1.0, 2.0, 0.0, 1.0, 3.0]);
                let mut gram = Gram::new(columns);
                gram.add_dense::<f64>(&rows, &shift, &extra, &scales, &mut scratch);
                gram.add_dense::<f32>(&rows, &shift, &extra, &scales, &mut scratch);
                let cell = |k: usize, j: usize| match j.checked_sub(columns) {
                    None => scales[k] * (rows[k * columns + j] - shift[j]),
                    Some(past) => scales[k] * [extra[k], 1.0][past],
                };
                for (a, b) in (0..columns + 2).flat_map(|a| (0..columns + 2).map(move |b| (a, b))) {
                    assert_eq!(gram.get(a, b), (0..5).map(|k| 2.0 * cell(k, a) * cell(k, b)).sum::<f64>());
                }
            }
        });
    }
}
