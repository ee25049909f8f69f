//! Totals of the rows in each cluster.

use fearless_simd::prelude::*;

use super::DenseRows;
use crate::Real;
use crate::simd::vectorised;

/// A row that joins a cluster or, with a negative weight, leaves it.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// The row's number.
    pub row: u32,
    /// The cluster's.
    pub centre: u32,
    /// The row's weight.
    pub weight: f64,
}

/// Adds each entry's weighted offset from its centre to that centre's row of `sums`, and returns
/// the weighted sum of the squared offsets.
pub fn add_offsets(rows: DenseRows<'_>, centres: &[f64], columns: usize, entries: &[Entry], sums: &mut [f64]) -> f64 {
    #[inline(always)]
    fn add<S: Simd, T: Real>(
        simd: S,
        rows: &[T],
        centres: &[f64],
        columns: usize,
        entries: &[Entry],
        sums: &mut [f64],
    ) -> f64 {
        let lanes = S::f64s::LEN;
        let (mut squares, mut last_squares) = (S::f64s::splat(simd, 0.0), 0.0);
        for &Entry { row, centre, weight } in entries {
            let (row, at) = (&rows[row as usize * columns..][..columns], centre as usize * columns);
            let (centre, sum) = (&centres[at..][..columns], &mut sums[at..][..columns]);
            let mut row_squares = S::f64s::splat(simd, 0.0);
            let vectors = row.chunks_exact(lanes).zip(centre.chunks_exact(lanes));
            for ((row, centre), sum) in vectors.zip(sum.chunks_exact_mut(lanes)) {
                let offset = S::f64s::from_fn(simd, |lane| row[lane].to_f64()) - S::f64s::from_slice(simd, centre);
                offset.mul_add(weight, S::f64s::from_slice(simd, sum)).store_slice(sum);
                row_squares = offset.mul_add(offset, row_squares);
            }
            squares = row_squares.mul_add(weight, squares);
            for column in columns - columns % lanes..columns {
                let offset = row[column].to_f64() - centre[column];
                sum[column] += weight * offset;
                last_squares += weight * offset * offset;
            }
        }
        squares.reduce_sum() + last_squares
    }
    match rows {
        DenseRows::Single(rows) => vectorised!(simd => add(simd, rows, centres, columns, entries, sums)),
        DenseRows::Double(rows) => vectorised!(simd => add(simd, rows, centres, columns, entries, sums)),
    }
}
