//! Weighted means, spreads and products of columns, summed around a typical row so that a
//! column far from zero loses no digits.

use schuss_core::{Block, Features, Merge, Pass, Result, Rows, Run, Scratch};
use schuss_kernels::Real;
use schuss_kernels::dense::add_moments;
use schuss_kernels::gram::Gram;
use serde::{Deserialize, Serialize};

use crate::matrices::SparseShift;

/// The most columns for which a matrix of their products is made.
pub(super) const MOST_GRAM_COLUMNS: usize = 4096;
/// Blocks this deep make writing a Gram matrix back a small part of the work.
pub(crate) const GRAM_BLOCK_ROWS: usize = 192;

/// The [`sum_size`](schuss_core::Pass::sum_size) of a pass that makes a Gram matrix. Each part has
/// a matrix of its own to clear and merge, so parts are long, but a few thousand rows make several.
pub(crate) fn gram_sum_size(rows: usize, columns: usize) -> usize {
    let part_rows = (rows / 8).max((rows / 2).clamp(384, 1000)).clamp(columns / 2, (8 * columns).max(8192));
    part_rows * columns / 8
}

/// Whether the budget of rows on pages allows a matrix of the columns' products, of which a pass holds several.
pub(crate) fn has_room_for_products(rows: &Rows<'_>) -> bool {
    rows.pages().is_none_or(|pages| rows.x().columns().saturating_pow(2) <= pages.memory() / 192)
}

/// A few rows that count, spread over all of them.
pub(super) fn probe_rows(rows: &Rows<'_>) -> Vec<usize> {
    probe_starts(rows.len()).filter_map(|start| (start..rows.len()).find(|&row| rows.weight(row) > 0.0)).collect()
}

/// Where among so many rows the search for each probe begins.
pub(crate) fn probe_starts(rows: usize) -> impl Iterator<Item = usize> {
    const PROBES: usize = 15;
    (0..rows).step_by(rows.div_ceil(PROBES))
}

/// A value from the middle. Unlike a mean, it cancels a constant column exactly.
pub(super) fn middle(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The mean of a number for each row, which is exact if they are all the same.
pub(super) fn weighted_mean(values: &[f64], rows: &Rows<'_>) -> f64 {
    let first = (0..rows.len()).find(|&row| rows.weight(row) > 0.0).map_or(0.0, |row| values[row]);
    let offsets = values.iter().enumerate().map(|(row, value)| rows.weight(row) * (value - first));
    first + offsets.sum::<f64>() / rows.total_weight()
}

/// A typical value for each column; zeros if the model has no intercept to make up for a shift.
pub(crate) fn typical_row(rows: &Rows<'_>, intercept: bool) -> Vec<f64> {
    let (x, probes) = (rows.x(), probe_rows(rows));
    if !intercept {
        return vec![0.0; x.columns()];
    }
    (0..x.columns()).map(|column| middle(probes.iter().map(|&row| x.get(row, column)))).collect()
}

/// The shift for sums that leave sparse rows sparse, and so cannot shift them.
pub(super) fn shift_if_dense(rows: &Rows<'_>, intercept: bool) -> Vec<f64> {
    if rows.x().is_sparse() { vec![0.0; rows.x().columns()] } else { typical_row(rows, intercept) }
}

/// Adds a block to a Gram matrix, with an `extra` column and a weight for each row.
pub(crate) fn add_products<T: Real>(
    block: &Block<'_>,
    shift: &[f64],
    extra: &[f64],
    weights: impl Iterator<Item = f64>,
    gram: &mut Gram,
    scratch: &mut Scratch,
) {
    let scales: Vec<f64> = weights.map(f64::sqrt).collect();
    match block.x {
        Features::Dense(x) => gram.add_dense::<T>(x, shift, extra, &scales, scratch),
        Features::Sparse(x) => gram.add_sparse(x, extra, &scales),
    }
}

/// Whether products that were summed in single precision neither overflowed nor were so small as
/// to lose digits. A column of zeros must be one at the [probes](probe_rows) too.
pub(crate) fn suits_single_precision(gram: &Gram, rows: &Rows<'_>, shift: &[f64]) -> bool {
    let (constant, probes) = (shift.len() + 1, probe_rows(rows));
    let in_range = |j: usize| (1e-20..f64::INFINITY).contains(&gram.get(j, j));
    let is_zero = |j: usize| {
        let unmoved = probes.iter().all(|&row| rows.x().get(row, j) == shift[j]);
        gram.get(j, j) == 0.0 && gram.get(j, constant) == 0.0 && unmoved
    };
    in_range(constant) && (0..shift.len()).all(|j| in_range(j) || is_zero(j))
}

/// The weighted sum and sum of squares of each shifted column.
#[derive(Serialize, Deserialize)]
pub(crate) struct Moments {
    pub weight: f64,
    sums: Vec<f64>,
    squares: Vec<f64>,
}

impl Moments {
    pub fn new(columns: usize) -> Self {
        Self { weight: 0.0, sums: vec![0.0; columns], squares: vec![0.0; columns] }
    }

    /// Those of all rows, less `shift`.
    pub fn of(rows: &Rows<'_>, shift: &[f64], run: &Run) -> Result<Self> {
        rows.sum(&EachColumn { shift, sparse_shift: SparseShift::new(shift) }, run)
    }

    /// Only dense rows are shifted here.
    pub fn add(&mut self, block: &Block<'_>, shift: &[f64], weights: &[f64]) {
        self.weight += weights.iter().sum::<f64>();
        match block.x {
            Features::Dense(x) => add_moments(x, shift, weights, &mut self.sums, &mut self.squares),
            Features::Sparse(x) => {
                for (row, weight) in x.iter().zip(weights) {
                    for (column, value) in row.iter() {
                        self.sums[column] += weight * value;
                        self.squares[column] += weight * value * value;
                    }
                }
            }
        }
    }

    pub fn is_finite(&self) -> bool {
        self.squares.iter().all(|square| square.is_finite())
    }

    /// Each column's mean, and its sum of squares around that; around zero without an intercept.
    pub fn means_and_spreads(&self, shift: &[f64], intercept: bool) -> (Vec<f64>, Vec<f64>) {
        let each = self.sums.iter().zip(&self.squares).zip(shift).map(|((sum, square), shift)| {
            let offset = if intercept && self.weight > 0.0 { sum / self.weight } else { 0.0 };
            // What is left after cancellation is known no better than this.
            (shift + offset, (square - offset * sum).max(square * 1e-14))
        });
        each.unzip()
    }
}

/// The pass that sums each column's [`Moments`].
#[derive(Serialize)]
struct EachColumn<'a> {
    shift: &'a [f64],
    sparse_shift: SparseShift,
}

impl Pass for EachColumn<'_> {
    type Sum = Moments;

    fn zero(&self) -> Moments {
        Moments::new(self.shift.len())
    }

    fn sum_size(&self) -> usize {
        2 * self.shift.len()
    }

    fn add(&self, block: &Block<'_>, moments: &mut Moments, _: &mut Scratch) {
        let weights = Vec::from_iter((0..block.rows).map(|row| block.weight(row)));
        self.sparse_shift.with_block(block, |block| moments.add(block, self.shift, &weights));
    }
}

impl Merge for Moments {
    fn merge(&mut self, later: Self) {
        self.weight += later.weight;
        self.sums.merge(later.sums);
        self.squares.merge(later.squares);
    }
}

/// The inverse of each column's curvature, for solvers that cannot afford the whole matrix.
///
/// With a penalty, the data's part is discounted: wide data leaves most directions with the
/// penalty's curvature alone, and it pays to keep those alike.
pub(super) fn inverse_diagonal(spreads: &[f64], l2: f64) -> Vec<f64> {
    let discount = if l2 > 0.0 { WIDE_DISCOUNT } else { 1.0 };
    spreads.iter().map(|spread| 1.0 / (discount * spread + l2)).map(|x| if x.is_finite() { x } else { 0.0 }).collect()
}

/// See [`inverse_diagonal`].
pub(super) const WIDE_DISCOUNT: f64 = 0.25;
