//! Rows' offsets from centres: their squared lengths, and their totals in each cluster.

use fearless_simd::prelude::*;

use super::DenseRows;
use crate::Real;
use crate::dense::load;
use crate::simd::vectorised;

/// A row that joins a cluster or, with a negative weight, leaves it.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// The row's number.
    pub row: usize,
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
            let (row, at) = (&rows[row * columns..][..columns], centre as usize * columns);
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

/// Fills `out` with the squared distance from each row to each centre, row after row.
pub fn squared_distances(rows: &[f64], centres: &[f64], columns: usize, out: &mut [f64]) {
    #[inline(always)]
    fn to_some<S: Simd, const COUNT: usize>(simd: S, row: &[f64], centres: &[f64], out: &mut [f64]) -> usize {
        let (lanes, columns) = (S::f64s::LEN, row.len());
        let (whole, centres) = (columns / lanes * lanes, &centres[..COUNT * columns]);
        let mut squares = [S::f64s::splat(simd, 0.0); COUNT];
        for (vector, cells) in row.chunks_exact(lanes).enumerate() {
            let cells = S::f64s::from_slice(simd, cells);
            for (i, square) in squares.iter_mut().enumerate() {
                // SAFETY: there are `COUNT` centres as long as the row, and this vector lies within the row.
                let offset = cells - unsafe { load::<S, f64>(simd, centres, i * columns + vector * lanes) };
                *square = offset.mul_add(offset, *square);
            }
        }
        let mut sums = [0.0; COUNT];
        for (sum, square) in sums.iter_mut().zip(squares) {
            *sum = square.reduce_sum();
        }
        for (column, cell) in row.iter().enumerate().skip(whole) {
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum += (cell - centres[i * columns + column]).powi(2);
            }
        }
        out[..COUNT].copy_from_slice(&sums);
        COUNT
    }
    let count = centres.len() / columns;
    vectorised!(simd => for (row, out) in rows.chunks_exact(columns).zip(out.chunks_exact_mut(count)) {
        let mut done = 0;
        while done < count {
            let (centres, out) = (&centres[done * columns..], &mut out[done..]);
            done += match count - done {
                4.. => to_some::<_, 4>(simd, row, centres, out),
                2.. => to_some::<_, 2>(simd, row, centres, out),
                _ => to_some::<_, 1>(simd, row, centres, out),
            };
        }
    });
}
