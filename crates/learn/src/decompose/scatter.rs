//! The scatter matrix `S = Σᵢ wᵢ (xᵢ − c)(xᵢ − c)ᵀ` of rows around their mean or the origin: whole,
//! or as something to multiply vectors by.

use schuss_core::{Block, Features, Matrix, Order, Pass, Result, Rows, Run, Scratch};
use schuss_kernels::dense::add_rows;
use schuss_kernels::gram::Gram;
use serde::Serialize;

use super::basis::Basis;
use super::overflow;
use crate::linear::moments::{
    GRAM_BLOCK_ROWS, Moments, add_products, gram_sum_size, suits_single_precision, typical_row,
};
use crate::matrices::SparseShift;

/// Rows with their first two moments.
#[derive(Clone)]
pub(super) struct Scatter<'a> {
    rows: &'a Rows<'a>,
    pub weight: f64,
    pub mean: Vec<f64>,
    /// Each column's weighted sum of squares around its mean.
    pub spreads: Vec<f64>,
    /// Whether the centre is the mean, and not the origin.
    pub centred: bool,
    /// Whether the whole matrix was made, and is only as exact as single precision.
    pub in_single_precision: bool,
}

impl<'a> Scatter<'a> {
    /// Measures each column alone.
    pub fn measure(rows: &'a Rows<'a>, centred: bool, run: &Run) -> Result<Self> {
        let shift = typical_row(rows, true);
        let moments = Moments::of(rows, &shift, run)?;
        if !moments.is_finite() {
            return Err(rows.x().require_finite(run).err().unwrap_or_else(overflow));
        }
        let (mean, spreads) = moments.means_and_spreads(&shift, true);
        Self { rows, weight: moments.weight, mean, spreads, centred, in_single_precision: false }.checked(run)
    }

    /// Measures every pair of columns, and gives the whole matrix too. If `hasty`, that may be no
    /// more exact than the numbers given.
    pub fn measure_pairs(rows: &'a Rows<'a>, centred: bool, hasty: bool, run: &Run) -> Result<(Self, Vec<f64>)> {
        let (shift, size, weight) = (typical_row(rows, true), rows.x().columns(), rows.total_weight());
        let single = if hasty { Pairs::sum_in_single_precision(rows, &shift, run)? } else { None };
        let in_single_precision = single.is_some();
        let gram = single.map_or_else(|| Pairs::sum(rows, &shift, Precision::Double, run), Ok)?;
        let offsets: Vec<f64> = (0..size).map(|j| gram.get(j, size + 1) / weight).collect();
        let mean: Vec<f64> = shift.iter().zip(&offsets).map(|(shift, offset)| shift + offset).collect();
        let around_mean = |a: usize, b: usize| gram.get(a, b) - weight * offsets[a] * offsets[b];
        let spreads = (0..size).map(|j| around_mean(j, j).max(0.0)).collect();
        let pull = if centred { 0.0 } else { weight };
        let mut matrix = vec![0.0; size * size];
        for (a, b) in (0..size).flat_map(|a| (a..size).map(move |b| (a, b))) {
            let cell = around_mean(a, b) + pull * mean[a] * mean[b];
            (matrix[a * size + b], matrix[b * size + a]) = (cell, cell);
        }
        if !matrix.iter().all(|cell| cell.is_finite()) {
            return Err(rows.x().require_finite(run).err().unwrap_or_else(overflow));
        }
        Ok((Self { rows, weight, mean, spreads, centred, in_single_precision }.checked(run)?, matrix))
    }

    fn checked(self, run: &Run) -> Result<Self> {
        run.check()?;
        if self.trace().is_finite() { Ok(self) } else { Err(overflow()) }
    }

    pub fn x(&self) -> &Matrix<'a> {
        self.rows.x()
    }

    pub fn centre(&self) -> Vec<f64> {
        if self.centred { self.mean.clone() } else { vec![0.0; self.mean.len()] }
    }

    /// One column's weighted sum of squares around the centre.
    pub fn diagonal(&self, column: usize) -> f64 {
        self.spreads[column] + if self.centred { 0.0 } else { self.weight * self.mean[column].powi(2) }
    }

    pub fn trace(&self) -> f64 {
        (0..self.mean.len()).map(|column| self.diagonal(column)).sum()
    }

    /// What sums of squares are divided by to give variances. Weights count as copies of a row,
    /// unless they are too small to.
    pub fn degrees_of_freedom(&self) -> f64 {
        if self.weight >= 2.0 { self.weight - 1.0 } else { self.weight }
    }

    /// The most directions in which so many rows can vary.
    pub fn most_rank(&self) -> usize {
        self.rows.counted() - usize::from(self.centred)
    }

    /// `S` times each vector, in one pass over the rows.
    pub fn times(&self, basis: &Basis, run: &Run) -> Result<Basis> {
        /// Sparse rows touch the vectors at random, so these go a cache line or two at a time.
        const STRIP: usize = 16;
        let centre = self.centre();
        let times = |basis: &Basis| -> Result<Basis> {
            let offset = basis.coordinates_of(&centre);
            let (mut product, totals) = self.rows.sum(&Times { basis, centre: &centre, offset: &offset }, run)?;
            if self.x().is_sparse() && self.centred {
                for (row, centre) in product.rows_mut().zip(&centre) {
                    row.iter_mut().zip(&totals).for_each(|(value, total)| *value -= centre * total);
                }
            }
            Ok(product)
        };
        if !self.x().is_sparse() || basis.count <= STRIP {
            return times(basis);
        }
        let starts = (0..basis.count).step_by(STRIP);
        let strips = run.try_map(starts, |start| times(&basis.select(start..basis.count.min(start + STRIP))))?;
        Ok(Basis::from_fn(basis.length, basis.count, |at, vector| strips[vector / STRIP].get(at, vector % STRIP)))
    }

    /// Each row, less the centre, times each vector.
    pub fn project(&self, basis: &Basis, run: &Run) -> Result<Basis> {
        let centre = self.centre();
        let offset = basis.coordinates_of(&centre);
        let products = self.x().map_blocks(basis.width, run, |rows, converted, out| {
            let block = (self.x().block(rows.clone(), converted), rows.len());
            out.copy_from_slice(&basis.project(block, (&centre, &offset), &mut Scratch::new()));
        })?;
        Ok(Basis { length: self.rows.len(), count: basis.count, width: basis.width, values: products.into_vec() })
    }

    /// A dense matrix whose columns are the rows `√wᵢ (xᵢ − c)`.
    pub fn transposed(&self, run: &Run) -> Result<Matrix<'static>> {
        const ROWS: usize = 8;
        let (centre, height, width) = (self.centre(), self.rows.len(), self.mean.len());
        let mut values = vec![0.0; height * width];
        run.try_map(values.chunks_mut(ROWS * width).enumerate(), |(piece, out)| {
            let (start, mut converted) = (piece * ROWS, Scratch::new());
            let given = self.x().dense_block(start..start + out.len() / width, &mut converted);
            for (row, (out, given)) in out.chunks_exact_mut(width).zip(given.chunks_exact(width)).enumerate() {
                let scale = self.rows.weight(start + row).sqrt();
                out.iter_mut().zip(given.iter().zip(&centre)).for_each(|(out, (x, c))| *out = scale * (x - c));
            }
            Ok(())
        })?;
        Matrix::dense(width, height, Order::ColumnMajor, values)
    }
}

/// The pass that sums the products of every two columns.
#[derive(Serialize)]
struct Pairs<'a> {
    rows: usize,
    shift: &'a [f64],
    sparse_shift: SparseShift,
    precision: Precision,
}

/// How the products within a block are summed.
#[derive(Clone, Copy, Serialize)]
enum Precision {
    Rounded,
    Single,
    Double,
}

impl Pairs<'_> {
    fn sum(rows: &Rows<'_>, shift: &[f64], precision: Precision, run: &Run) -> Result<Gram> {
        rows.sum(&Pairs { rows: rows.len(), shift, sparse_shift: SparseShift::new(shift), precision }, run)
    }

    /// `None` unless the rows are many and in single precision, and their products fit in that too.
    fn sum_in_single_precision(rows: &Rows<'_>, shift: &[f64], run: &Run) -> Result<Option<Gram>> {
        const LEAST_PRODUCTS: usize = 1 << 24;
        /// Over so many rows the errors of rounding should average out to half of what is allowed.
        const LEAST_ROUNDED_ROWS: usize = 1 << 15;
        const LEAST_ROUNDED_COLUMNS: usize = 64;
        const MOST_ROUNDING_ERROR: f64 = 2e-6;
        let x = rows.x();
        if !x.is_single_precision() || x.is_sparse() || x.stored() * x.columns() <= LEAST_PRODUCTS {
            return Ok(None);
        }
        let rounds = x.rows() >= LEAST_ROUNDED_ROWS && x.columns() >= LEAST_ROUNDED_COLUMNS;
        let rounded = rounds.then(|| Self::sum(rows, shift, Precision::Rounded, run)).transpose()?;
        let gram = match rounded.filter(|gram| gram.rounding_error() <= MOST_ROUNDING_ERROR) {
            Some(gram) => gram,
            None => Self::sum(rows, shift, Precision::Single, run)?,
        };
        Ok(Some(gram).filter(|gram| suits_single_precision(gram, rows, shift)))
    }
}

impl Pass for Pairs<'_> {
    type Sum = Gram;

    fn zero(&self) -> Gram {
        Gram::new(self.shift.len())
    }

    fn sum_size(&self) -> usize {
        gram_sum_size(self.rows, self.shift.len())
    }

    fn least_block_rows(&self) -> usize {
        GRAM_BLOCK_ROWS
    }

    fn add(&self, block: &Block<'_>, gram: &mut Gram, scratch: &mut Scratch) {
        let (unused, weights) = (vec![0.0; block.rows], (0..block.rows).map(|row| block.weight(row)));
        self.sparse_shift.with_block(block, |block| match (self.precision, block.x) {
            (Precision::Rounded, Features::Dense(x)) => {
                gram.add_rounded(x, self.shift, &unused, &weights.map(f64::sqrt).collect::<Vec<_>>(), scratch);
            }
            (Precision::Single, _) => add_products::<f32>(block, self.shift, &unused, weights, gram, scratch),
            _ => add_products::<f64>(block, self.shift, &unused, weights, gram, scratch),
        });
    }
}

/// The pass that sums `wᵢ (xᵢ − c) yᵢᵀ`, where `yᵢ` is the row's projection on a basis. Sparse rows
/// give `wᵢ xᵢ yᵢᵀ` instead, and the sum of `wᵢ yᵢ` to make up for it.
#[derive(Serialize)]
struct Times<'a> {
    basis: &'a Basis,
    centre: &'a [f64],
    offset: &'a [f64],
}

impl Pass for Times<'_> {
    type Sum = (Basis, Vec<f64>);

    fn zero(&self) -> Self::Sum {
        (Basis::zeros(self.basis.length, self.basis.count), vec![0.0; self.basis.width])
    }

    fn sum_size(&self) -> usize {
        self.basis.values.len() / 4
    }

    fn add(&self, block: &Block<'_>, (product, totals): &mut Self::Sum, scratch: &mut Scratch) {
        let width = self.basis.width;
        let mut projections = self.basis.project((block.x, block.rows), (self.centre, self.offset), scratch);
        for (row, weight) in projections.chunks_exact_mut(width).zip(block.weights.unwrap_or_default()) {
            row.iter_mut().for_each(|value| *value *= weight);
        }
        match block.x {
            Features::Dense(x) => product.add_transposed(x, self.centre, &projections, scratch),
            Features::Sparse(x) => {
                x.add_transposed_product(&projections, width, &mut product.values);
                add_rows(&projections, &vec![1.0; block.rows], totals);
            }
        }
    }
}
