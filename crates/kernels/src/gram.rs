//! The Gram matrix `AᵀA` of blocks of rows, of which only one triangle is computed.

use fearless_simd::prelude::*;

use crate::product::{add_tile, has_32_registers, tile};
use crate::simd::vectorised;
use crate::sparse::SparseRows;

/// Rows are packed into panels three vectors wide; this is a multiple of that at every SIMD width.
const WIDEST_PANEL: usize = 24;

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
        let stride = (columns + 2).next_multiple_of(WIDEST_PANEL);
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

    /// Adds dense rows. `extra` and `scales` have a number for each row.
    pub fn add_dense(&mut self, rows: &[f64], shift: &[f64], extra: &[f64], scales: &[f64], scratch: &mut Vec<f64>) {
        assert!(
            shift.len() == self.columns && rows.len() == scales.len() * self.columns && extra.len() == scales.len()
        );
        if scales.is_empty() {
            return;
        }
        const ALIGNMENT: usize = 64;
        scratch.resize(self.stride * scales.len() + ALIGNMENT / 8, 0.0);
        let skipped = scratch.as_ptr().align_offset(ALIGNMENT).min(ALIGNMENT / 8);
        let packed = &mut scratch[skipped..];
        vectorised!(simd => {
            pack(simd, rows, shift, extra, scales, packed);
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
    fn add_panels<S: Simd>(&mut self, simd: S, packed: &[f64], depth: usize) {
        match (S::f64s::LEN, has_32_registers::<S>()) {
            (8, _) => self.add_tiles::<S, 8>(simd, packed, depth),
            (4, _) => self.add_tiles::<S, 4>(simd, packed, depth),
            (_, true) => self.add_tiles::<S, 6>(simd, packed, depth),
            (_, false) => self.add_tiles::<S, 3>(simd, packed, depth),
        }
    }

    /// Each panel stays in the nearest cache while those before it stream past, `ROWS` columns at a time.
    #[inline(always)]
    fn add_tiles<S: Simd, const ROWS: usize>(&mut self, simd: S, packed: &[f64], depth: usize) {
        let (panel, used) = (3 * S::f64s::LEN, self.columns + 2);
        for column in (0..used).step_by(panel) {
            let right = &packed[column * depth..];
            for row in (0..used.min(column + panel)).step_by(ROWS) {
                let left = &packed[(row - row % panel) * depth + row % panel..];
                let products = tile::<S, f64, ROWS, 3>(simd, left, right, depth, (1, panel, panel));
                add_tile::<S, f64, ROWS, 3>(simd, products, &mut self.upper[row * self.stride + column..], self.stride);
            }
        }
    }
}

/// Lays the shifted and scaled rows out panel by panel, so that a tile reads consecutive memory.
#[inline(always)]
fn pack<S: Simd>(simd: S, rows: &[f64], shift: &[f64], extra: &[f64], scales: &[f64], packed: &mut [f64]) {
    let (lanes, columns, depth) = (S::f64s::LEN, shift.len(), scales.len());
    let panel = 3 * lanes;
    let whole = columns - columns % panel;
    for (k, (row, &scale)) in rows.chunks_exact(columns).zip(scales).enumerate() {
        for (p, (values, shifts)) in row.chunks_exact(panel).zip(shift.chunks_exact(panel)).enumerate() {
            let out = &mut packed[(p * depth + k) * panel..][..panel];
            for v in 0..3 {
                let at = v * lanes..(v + 1) * lanes;
                let centred =
                    S::f64s::from_slice(simd, &values[at.clone()]) - S::f64s::from_slice(simd, &shifts[at.clone()]);
                (centred * scale).store_slice(&mut out[at]);
            }
        }
        let mut last = [0.0; 2 * WIDEST_PANEL];
        for (out, (value, shift)) in last.iter_mut().zip(row[whole..].iter().zip(&shift[whole..])) {
            *out = (value - shift) * scale;
        }
        last[columns - whole..][..2].copy_from_slice(&[extra[k] * scale, scale]);
        for (p, values) in (whole / panel..(columns + 2).div_ceil(panel)).zip(last.chunks_exact(panel)) {
            packed[(p * depth + k) * panel..][..panel].copy_from_slice(values);
        }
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
            for columns in (1..52).rev() {
                let rows: Vec<f64> = (0..5 * columns).map(|i| (i * 7 % 11) as f64).collect();
                let shift: Vec<f64> = (0..columns).map(|j| (j % 4) as f64).collect();
                let (extra, scales) = ([3.0, -1.0, 0.0, 2.0, 5.0], [1.0, 2.0, 0.0, 1.0, 3.0]);
                let mut gram = Gram::new(columns);
                gram.add_dense(&rows, &shift, &extra, &scales, &mut scratch);
                let cell = |k: usize, j: usize| match j.checked_sub(columns) {
                    None => scales[k] * (rows[k * columns + j] - shift[j]),
                    Some(past) => scales[k] * [extra[k], 1.0][past],
                };
                for (a, b) in (0..columns + 2).flat_map(|a| (0..columns + 2).map(move |b| (a, b))) {
                    assert_eq!(gram.get(a, b), (0..5).map(|k| cell(k, a) * cell(k, b)).sum::<f64>());
                }
            }
        });
    }
}
