//! The Gram matrix `AᵀA` of blocks of rows, of which only one triangle is computed.

use fearless_simd::prelude::*;

use crate::Real;
use crate::product::{has_32_registers, tile};
use crate::simd::vectorised;
use crate::sparse::SparseRows;

/// Rows are packed into panels of three cache lines: a multiple of every tile's height and width.
const fn panel<T>() -> usize {
    192 / size_of::<T>()
}

/// The running sum of `a·aᵀ` over rows `a = scale · [x − shift, extra, 1]`.
///
/// The last two columns make one sweep give a target's products and every column's sum as well.
#[derive(Clone, Debug)]
pub struct Gram {
    columns: usize,
    stride: usize,
    upper: Vec<f64>,
}

impl Gram {
    /// The sum of no rows of `columns` columns.
    pub fn new(columns: usize) -> Self {
        let stride = (columns + 2).next_multiple_of(panel::<f32>());
        Self { columns, stride, upper: vec![0.0; stride * stride] }
    }

    /// The product of two columns; `columns` is the extra one and `columns + 1` the constant.
    pub fn get(&self, a: usize, b: usize) -> f64 {
        self.upper[a.min(b) * self.stride + a.max(b)]
    }

    /// Adds another sum.
    pub fn add(&mut self, other: &Self) {
        crate::dense::add_scaled(1.0, &other.upper, &mut self.upper);
    }

    /// Adds dense rows. `extra` and `scales` have a number for each row. This block's products are
    /// summed in the precision `T`, and only then added to the whole.
    pub fn add_dense<T: Real>(
        &mut self,
        rows: &[f64],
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
        const ALIGNMENT: usize = 64;
        scratch.resize(self.stride * scales.len() + ALIGNMENT / 8, 0.0);
        let skipped = scratch.as_ptr().align_offset(ALIGNMENT).min(ALIGNMENT / 8);
        let packed: &mut [T] = bytemuck::cast_slice_mut(&mut scratch[skipped..]);
        vectorised!(simd => {
            pack(rows, shift, extra, scales, packed);
            self.add_panels(simd, packed, scales.len());
        });
    }

    /// Adds sparse rows, which take no shift.
    pub fn add_sparse(&mut self, rows: SparseRows<'_>, extra: &[f64], scales: &[f64]) {
        let columns = self.columns;
        for ((row, &extra), scale) in rows.iter().zip(extra).zip(scales) {
            let mut rest = row.iter().chain([(columns, extra), (columns + 1, 1.0)]);
            while let Some((a, value)) = rest.next() {
                let (factor, sums) = (value * scale * scale, &mut self.upper[a * self.stride..][..self.stride]);
                sums[a] += factor * value;
                rest.clone().for_each(|(b, other)| sums[b] += factor * other);
            }
        }
    }

    #[inline(always)]
    fn add_panels<S: Simd, T: Real>(&mut self, simd: S, packed: &[T], depth: usize) {
        match (S::f64s::LEN, has_32_registers::<S>()) {
            (8, _) => self.add_tiles::<S, T, 8, 3>(simd, packed, depth),
            (_, true) => self.add_tiles::<S, T, 6, 4>(simd, packed, depth),
            (_, false) => self.add_tiles::<S, T, 6, 2>(simd, packed, depth),
        }
    }

    /// A strip of columns stays in the nearest cache while those before it stream past, `ROWS` at a time.
    #[inline(always)]
    fn add_tiles<S: Simd, T: Real, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        packed: &[T],
        depth: usize,
    ) {
        let (lanes, panel, used) = (T::Native::<S>::LEN, panel::<T>(), self.columns + 2);
        let from = |column: usize| &packed[(column - column % panel) * depth + column % panel..];
        for column in (0..used).step_by(VECTORS * lanes) {
            for row in (0..used.min(column + VECTORS * lanes)).step_by(ROWS) {
                let products = tile::<S, T, ROWS, VECTORS>(simd, from(row), from(column), depth, (1, panel, panel));
                for (line, vectors) in products.iter().enumerate() {
                    let sums = &mut self.upper[(row + line) * self.stride + column..][..VECTORS * lanes];
                    for (sums, vector) in sums.chunks_exact_mut(lanes).zip(vectors) {
                        sums.iter_mut().zip(vector.as_slice()).for_each(|(sum, product)| *sum += product.to_f64());
                    }
                }
            }
        }
    }
}

/// Lays the shifted and scaled rows out panel by panel, so that a tile reads consecutive memory.
#[inline(always)]
fn pack<T: Real>(rows: &[f64], shift: &[f64], extra: &[f64], scales: &[f64], packed: &mut [T]) {
    let (panel, columns, depth) = (panel::<T>(), shift.len(), scales.len());
    for (k, (row, &scale)) in rows.chunks_exact(columns).zip(scales).enumerate() {
        let at = |column: usize| (column / panel * depth + k) * panel + column % panel;
        for (p, (values, shifts)) in row.chunks(panel).zip(shift.chunks(panel)).enumerate() {
            for (out, (value, shift)) in packed[at(p * panel)..].iter_mut().zip(values.iter().zip(shifts)) {
                *out = T::from_f64((value - shift) * scale);
            }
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
