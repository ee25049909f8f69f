//! Products of columns that are rounded to 16-bit whole numbers, which multiply twice as fast as `f32`.
//!
//! Each column of a block has its own unit, as small as overflow allows, and the products of the
//! rounded numbers are exact. A number moves by about 1e-4 of its column's size, differently in each
//! block, so a sum over `n` rows is off by about `2e-4 / √n` of the columns' sizes.

use fearless_simd::prelude::*;

use super::{Gram, NextBlock, STRIP, pack, panel_width, room};
use crate::Real;
use crate::dense::load;
use crate::product::has_32_registers;
use crate::simd::{prefetch, vectorised};

/// The most rows of a block.
const MOST_ROWS: usize = 1024;
/// The greatest length of a column before rounding, which adds at most `√MOST_ROWS / 2`. By the
/// Cauchy–Schwarz inequality, no sum of products then reaches 2³¹.
const LONGEST: f32 = 46_300.0;

impl Gram {
    /// Like [`add_dense`](Self::add_dense) in `f32`, but with the columns rounded for their products
    /// with each other. [`rounding_error`](Self::rounding_error) tells what that has cost.
    pub fn add_rounded(
        &mut self,
        rows: &[impl Real],
        shift: &[f64],
        extra: &[f64],
        scales: &[f64],
        scratch: &mut Vec<f64>,
    ) {
        let (columns, depth) = (self.columns, scales.len());
        assert!(shift.len() == columns && rows.len() == depth * columns && extra.len() == depth && depth <= MOST_ROWS);
        if depth == 0 {
            return;
        }
        let last_two: Vec<[f32; 2]> =
            extra.iter().zip(scales).map(|(x, scale)| [(x * scale) as f32, *scale as f32]).collect();
        let (packed, mut units) = (room::<f32>(scratch, self.height, depth), vec![0.0; self.height]);
        vectorised!(simd => {
            pack(simd, rows, shift, extra, scales, packed);
            self.round_panels(simd, packed, &last_two, &mut units);
            self.add_rounded_panels(simd, packed, depth.div_ceil(2), &units, rows);
        });
    }

    /// For a sum of rounded rows alone, the errors on the diagonal as a share of the trace. They are
    /// a sample of all errors. It is not finite if a square was too large for `f32`.
    pub fn rounding_error(&self) -> f64 {
        let errors = self.squares.iter().enumerate().map(|(j, square)| (self.get(j, j) - square).abs());
        errors.sum::<f64>() / self.squares.iter().sum::<f64>().max(f64::MIN_POSITIVE)
    }

    /// Adds the products with the last two columns, and moves the rounded panels to the front of
    /// `packed`. There each cell holds two rows' numbers.
    #[inline(always)]
    fn round_panels<S: Simd>(&mut self, simd: S, packed: &mut [f32], last_two: &[[f32; 2]], units: &mut [f64]) {
        let (lanes, width, depth) = (S::f32s::LEN, panel_width::<S, f32>(), last_two.len());
        let zero = S::f32s::splat(simd, 0.0);
        for first in (0..self.columns + 2).step_by(width) {
            let from = first * (depth + 1);
            let mut sums = [[zero; 4]; 2];
            for (row, factors) in packed[from..].chunks_exact(width).zip(last_two) {
                for (half, [square, greatest, extra, plain]) in sums.iter_mut().enumerate() {
                    let x = S::f32s::from_slice(simd, &row[half * lanes..][..lanes]);
                    (*square, *greatest) = (x.mul_add(x, *square), greatest.max(x.abs()));
                    (*extra, *plain) = (x.mul_add(factors[0], *extra), x.mul_add(factors[1], *plain));
                }
            }
            let mut factors = [zero; 2];
            for (half, [square, greatest, extra, plain]) in sums.into_iter().enumerate() {
                // The greatest number becomes a whole one, so that a column of two values stays exact.
                let top = (greatest * LONGEST / square.sqrt()).min(f32::from(i16::MAX)).floor();
                factors[half] = greatest.simd_gt(0.0).select(top / greatest, zero);
                for (lane, column) in (first + half * lanes..self.columns + 2).take(lanes).enumerate() {
                    let factor = f64::from(factors[half].as_slice()[lane]);
                    units[column] = if factor > 0.0 { factor.recip() } else { 0.0 };
                    self.squares.get_mut(column).into_iter().for_each(|sum| *sum += f64::from(square.as_slice()[lane]));
                    for (row, products) in [(self.columns, extra), (self.columns + 1, plain)] {
                        let place = self.place(row, column);
                        self.lower[place] += f64::from(products.as_slice()[lane]);
                    }
                }
            }
            // The spare row makes the rows even.
            packed[from + depth * width..][..width].fill(0.0);
            for pair in 0..depth.div_ceil(2) {
                let (two, mut cells) = (&packed[from + 2 * pair * width..][..2 * width], [zero; 2]);
                for (half, cell) in cells.iter_mut().enumerate() {
                    let low = whole(simd, &two[half * lanes..][..lanes], factors[half]) & 0xffff;
                    *cell = S::f32s::from_bits(
                        low | (whole(simd, &two[width + half * lanes..][..lanes], factors[half]) << 16),
                    );
                }
                let out = &mut packed[first * depth.div_ceil(2) + pair * width..][..width];
                cells[0].store_slice(&mut out[..lanes]);
                cells[1].store_slice(&mut out[lanes..]);
            }
        }
    }

    #[inline(always)]
    fn add_rounded_panels<S: Simd>(
        &mut self,
        simd: S,
        packed: &[f32],
        pairs: usize,
        units: &[f64],
        rows: &[impl Real],
    ) {
        let (width, used) = (panel_width::<S, f32>(), self.columns);
        let mut next = NextBlock::after(rows, used.div_ceil(width), used);
        let panel = |column: usize| &packed[column * pairs..][..width * pairs];
        for column in (0..used).step_by(width) {
            for first in (column..used).step_by(width) {
                let (mut row, end) = (first, used.min(first + width));
                while row < end {
                    let (left, right) =
                        ((&panel(first)[row - first..], &units[row..]), (panel(column), &units[column..]));
                    let at = self.place(row, column);
                    let sums = &mut self.lower[at..];
                    let done = match end - row {
                        8.. if has_32_registers::<S>() => add_tile::<S, 8>(simd, left, right, sums),
                        4.. => add_tile::<S, 4>(simd, left, right, sums),
                        _ => add_tile::<S, 1>(simd, left, right, sums),
                    };
                    next.fetch(done);
                    row += done;
                }
            }
        }
    }
}

/// The nearest whole numbers to `values` times `factors`, in the low 16 bits.
#[inline(always)]
fn whole<S: Simd>(simd: S, values: &[f32], factors: S::f32s) -> S::u32s {
    const ROUND: f32 = 12_582_912.0;
    S::f32s::from_slice(simd, values).mul_add(factors, ROUND).to_bits()
}

/// Adds the products of the first `ROWS` columns of `left` with the panel `right`, each with its
/// columns' units, and returns `ROWS`.
#[inline(always)]
fn add_tile<S: Simd, const ROWS: usize>(
    simd: S,
    (left, left_units): (&[f32], &[f64]),
    (right, right_units): (&[f32], &[f64]),
    sums: &mut [f64],
) -> usize {
    let (lanes, width) = (S::f32s::LEN, panel_width::<S, f32>());
    let pairs = right.len() / width;
    assert!(pairs > 0 && (pairs - 1) * width + ROWS <= left.len());
    for row in 0..ROWS {
        (0..width).step_by(8).for_each(|column| prefetch(sums, row * STRIP + column));
    }
    let mut products = [[S::i32s::splat(simd, 0); 2]; ROWS];
    for at in (0..pairs).map(|pair| pair * width) {
        // SAFETY: `right` has `pairs` rows of two vectors.
        let factors: [S::i16s; 2] =
            unsafe { [load(simd, right, at).bitcast(), load(simd, right, at + lanes).bitcast()] };
        for (row, products) in products.iter_mut().enumerate() {
            // SAFETY: the assertion covers the last column of the last pair.
            let pair: S::i16s = S::u32s::splat(simd, unsafe { left.get_unchecked(at + row) }.to_bits()).bitcast();
            for (product, factor) in products.iter_mut().zip(factors) {
                *product += pair.pairwise_dot_product(factor);
            }
        }
    }
    let (sums, left_units, right_units) =
        (&mut sums[..(ROWS - 1) * STRIP + width], &left_units[..ROWS], &right_units[..width]);
    for (row, vectors) in products.iter().enumerate() {
        for (half, vector) in vectors.iter().enumerate() {
            let mut line = [0.0; STRIP / 2];
            for (out, (&product, unit)) in
                line.iter_mut().zip(vector.as_slice().iter().zip(&right_units[half * lanes..]))
            {
                *out = f64::from(product) * unit * left_units[row];
            }
            sums[row * STRIP + half * lanes..][..lanes].iter_mut().zip(line).for_each(|(sum, product)| *sum += product);
        }
    }
    ROWS
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn products_are_within_the_rounding_that_is_reported_and_the_last_two_columns_are_exact() {
        at_each_level(|| {
            let mut scratch = Vec::new();
            for (columns, depth) in (1..70).rev().zip([1, 2, 7, 192, 1024].into_iter().cycle()) {
                // Among the columns are a constant one, one of zeros and one with a spike.
                let value = |k: usize, j: usize| match j {
                    1 => -5.0,
                    2 => 2.0,
                    3 if k == 1 => 2000.0,
                    _ => ((k * 7 + j * j) % 23) as f64,
                };
                let rows: Vec<f64> = (0..depth * columns).map(|at| value(at / columns, at % columns)).collect();
                let shift = vec![2.0; columns];
                let (extra, scales): (Vec<f64>, Vec<f64>) =
                    (0..depth).map(|k| ((k % 5) as f64, (1 + k % 2) as f64)).unzip();
                let (mut exact, mut rounded) = (Gram::new(columns), Gram::new(columns));
                exact.add_dense::<f64>(&rows, &shift, &extra, &scales, &mut scratch);
                rounded.add_rounded(&rows, &shift, &extra, &scales, &mut scratch);
                for (a, b) in (0..columns + 2).flat_map(|a| (0..=a).map(move |b| (a, b))) {
                    let allowed = if a < columns { 4e-4 * (exact.get(a, a) * exact.get(b, b)).sqrt() } else { 0.0 };
                    assert!((rounded.get(a, b) - exact.get(a, b)).abs() <= allowed, "{a} and {b} of {columns}");
                }
                let errors: f64 = (0..columns).map(|j| (rounded.get(j, j) - exact.get(j, j)).abs()).sum();
                let trace: f64 = (0..columns).map(|j| exact.get(j, j)).sum();
                assert!((rounded.rounding_error() - errors / trace).abs() < 2e-6);
            }
        });
    }
}
