//! Few dense rows of many columns, by way of the rows' products with each other.
//!
//! The best coefficients are a mixture of the centred rows, since any other part would add to the
//! penalty and change no score. So there are only as many unknowns as rows.

use schuss_core::{Block, Matrix, Merge, Order, Pass, Result, Rows, Run, Scratch};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::factor::Cholesky;
use schuss_kernels::gram::Gram;
use serde::Serialize;

use super::LinearRegression;
use super::affine::{Affine, add_transposed};
use super::moments::{GRAM_BLOCK_ROWS, MOST_GRAM_COLUMNS, weighted_mean};
use crate::link::Link;

/// Beyond so many rows for each of the first three scores, their products cost more than they save.
const ROWS_A_SCORE: usize = 512;
/// With fewer rows, single precision would save next to nothing.
const LEAST_SINGLE_ROWS: usize = 128;

/// Least squares: the coefficients and then the intercept. `None` unless the rows are dense, wide
/// and independent enough.
pub(super) fn least_squares(learner: &LinearRegression, rows: &Rows<'_>, run: &Run) -> Result<Option<Vec<f64>>> {
    let (x, size) = (rows.x(), rows.len());
    if x.is_sparse() || rows.pages().is_some() || size > MOST_GRAM_COLUMNS || x.columns() < (size + size / 4).max(64) {
        return Ok(None);
    }
    let roots = Vec::from_iter((0..size).map(|row| rows.weight(row).sqrt()));
    for single_precision in [true, false].into_iter().filter(|single| !single || size >= LEAST_SINGLE_ROWS) {
        let mut matrix = products(rows, learner.intercept, single_precision, run)?;
        let mut diagonal = vec![0.0; size];
        for (a, line) in matrix.chunks_exact_mut(size).enumerate() {
            line.iter_mut().zip(&roots).for_each(|(product, root)| *product *= root * roots[a]);
            line[a] = if roots[a] > 0.0 { line[a] + learner.l2 } else { 1.0 };
            diagonal[a] = line[a];
        }
        let least = if single_precision { 1e-4 } else { 1e-10 };
        let independent = |factor: &Cholesky| (0..size).all(|a| factor.row(a)[0].powi(2) > least * diagonal[a]);
        if let Some(cholesky) = Cholesky::new(matrix, size).filter(independent)
            && let Some(theta) = refine(learner, rows, &roots, &cholesky, run)?
        {
            return Ok(Some(theta));
        }
    }
    Ok(None)
}

/// Solves for what is left of the errors until that is within the tolerance; `None` if it does not shrink quickly.
fn refine(
    learner: &LinearRegression,
    rows: &Rows<'_>,
    roots: &[f64],
    cholesky: &Cholesky,
    run: &Run,
) -> Result<Option<Vec<f64>>> {
    let (mut coefficients, mut mixture) = (vec![0.0; rows.x().columns()], vec![0.0; rows.len()]);
    let (mut errors, mut lengths) = (rows.target().numbers().to_vec(), Vec::new());
    loop {
        let intercept = if learner.intercept { weighted_mean(&errors, rows) } else { 0.0 };
        let mut step = Vec::from_iter(errors.iter().zip(roots).map(|(error, root)| root * (error - intercept)));
        add_scaled(-learner.l2, &mixture, &mut step);
        if learner.intercept {
            // The centred rows cancel in this mixture, so what is left along it changes no coefficient.
            add_scaled(-dot(&step, roots) / rows.total_weight(), roots, &mut step);
        }
        let length = dot(&step, &step).sqrt();
        if length.is_finite() && length <= learner.tolerance.max(1e-13) * lengths.first().unwrap_or(&0.0) {
            coefficients.push(intercept);
            return Ok(Some(coefficients));
        }
        if !length.is_finite() || lengths.last().is_some_and(|last| length > last / 10.0) {
            return Ok(None);
        }
        lengths.push(length);
        cholesky.solve(&mut step);
        add_scaled(1.0, &step, &mut mixture);
        step.iter_mut().zip(roots).for_each(|(amount, root)| *amount *= root);
        add_scaled(1.0, &mix(rows, learner.intercept, step, 1, run)?, &mut coefficients);
        errors.copy_from_slice(rows.target().numbers());
        add_scaled(-1.0, &times(rows.x(), false, &coefficients, 1, run)?, &mut errors);
    }
}

/// The rows in a basis of their own, in which they have as many columns as there are rows.
pub(super) struct RowSpace<'a> {
    rows: &'a Rows<'a>,
    intercept: bool,
    cholesky: Cholesky,
    narrow: Matrix<'static>,
}

impl<'a> RowSpace<'a> {
    /// `None` unless it saves work, and rounding in it is small beside the penalty `l2`.
    pub fn of(rows: &'a Rows<'a>, l2: f64, intercept: bool, single_precision: bool, run: &Run) -> Result<Option<Self>> {
        let (x, size) = (rows.x(), rows.len());
        let most_rows = ROWS_A_SCORE * Link::of(rows.target()).scores().min(3);
        let most_rows = if single_precision { MOST_GRAM_COLUMNS.min(3 * most_rows) } else { most_rows };
        if x.is_sparse() || size > most_rows || x.columns() < 3 * size || (single_precision && size < LEAST_SINGLE_ROWS)
        {
            return Ok(None);
        }
        let mut matrix = products(rows, intercept, single_precision, run)?;
        let longest = matrix.iter().step_by(size + 1).fold(0.0, |most: f64, &square| most.max(square));
        // The slight excess keeps dependent rows factorable.
        let excess = 1e-13 * longest;
        matrix.iter_mut().step_by(size + 1).for_each(|square| *square += excess);
        let heaviest = (0..size).map(|row| rows.weight(row)).fold(0.0, f64::max);
        let accurate = |factor: &Cholesky| match single_precision {
            true => factor.least_eigenvalue() > 1e-4 * longest,
            false => excess < 1e-8 * (l2 / heaviest).max(factor.least_eigenvalue()),
        };
        let Some(cholesky) = Cholesky::new(matrix, size).filter(accurate) else { return Ok(None) };
        let mut narrow = vec![0.0; size * size];
        for column in 0..size {
            let cells = narrow[column * (size + 1)..].iter_mut().step_by(size);
            cells.zip(cholesky.row(column)).for_each(|(cell, value)| *cell = *value);
        }
        Ok(Some(Self { rows, intercept, cholesky, narrow: Matrix::new(size, size, narrow)? }))
    }

    pub fn rows(&self) -> Result<Rows<'_>> {
        self.rows.with_features(self.narrow.view())
    }

    /// The parameters that give the wide rows the scores that `theta` gives the narrow ones, and
    /// the largest error in those.
    pub fn widen(&self, theta: &[f64], run: &Run) -> Result<(Vec<f64>, f64)> {
        let (rows, outputs) = (self.rows, theta.len() / (self.rows.len() + 1));
        let (coefficients, intercepts) = theta.split_at(theta.len() - outputs);
        let scores = times(&self.narrow, false, coefficients, outputs, run)?;
        let mut mixtures = scores.clone();
        for k in 0..outputs {
            let mut own = column(&scores, k, outputs);
            self.cholesky.solve(&mut own);
            mixtures[k..].iter_mut().step_by(outputs).zip(own).for_each(|(out, amount)| *out = amount);
        }
        let (mut wide, mut intercepts) = (mix(rows, self.intercept, mixtures, outputs, run)?, intercepts.to_vec());
        let (mut shifts, mut error) = (scores, 0.0_f64);
        add_scaled(-1.0, &times(rows.x(), false, &wide, outputs, run)?, &mut shifts);
        for (k, intercept) in intercepts.iter_mut().enumerate() {
            let own = column(&shifts, k, outputs);
            let shared = if self.intercept { weighted_mean(&own, rows) } else { 0.0 };
            *intercept += shared;
            error = own.iter().fold(error, |most, shift| most.max((shift - shared).abs()));
        }
        wide.extend(intercepts);
        Ok((wide, error))
    }
}

fn column(lines: &[f64], at: usize, width: usize) -> Vec<f64> {
    lines[at..].iter().step_by(width).copied().collect()
}

/// The sum of the rows, `centred` or not, in these amounts: `outputs` for each row.
fn mix(rows: &Rows<'_>, centred: bool, mut amounts: Vec<f64>, outputs: usize, run: &Run) -> Result<Vec<f64>> {
    for k in (0..outputs).filter(|_| centred) {
        let mean = amounts[k..].iter().step_by(outputs).sum::<f64>() / rows.total_weight();
        amounts[k..].iter_mut().step_by(outputs).enumerate().for_each(|(row, own)| *own -= rows.weight(row) * mean);
    }
    times(rows.x(), true, &amounts, outputs, run)
}

/// A dense matrix, `transposed` or not, times lines of `outputs` numbers. It reads the matrix as that lies.
fn times(x: &Matrix<'_>, transposed: bool, lines: &[f64], outputs: usize, run: &Run) -> Result<Vec<f64>> {
    const PARTS: usize = 8;
    if let Some(other) = x.transposed().filter(|_| x.order() == Some(Order::ColumnMajor)) {
        return times(&other, !transposed, lines, outputs, run);
    }
    let affine = Affine::new(&[lines, &vec![0.0; outputs]].concat(), outputs);
    let (stride, part, step) = (
        affine.stride,
        x.rows().div_ceil(PARTS),
        ((1 << 16) / x.columns()).max(if outputs == 1 { 4 } else { 12 }) / 4 * 4,
    );
    let parts = run.try_map((0..x.rows()).step_by(part), |first| {
        let (end, mut scratch, mut scores) = (x.rows().min(first + part), Scratch::new(), Vec::new());
        let mut out = vec![0.0; if transposed { x.columns() * stride } else { 0 }];
        for start in (first..end).step_by(step) {
            let range = start..end.min(start + step);
            let block = x.block(range.clone(), &mut scratch);
            if transposed {
                add_transposed(block, &affine.lines()[start * stride..range.end * stride], stride, &mut out);
            } else {
                affine.scores(block, range.len(), &mut scores);
                out.extend(&scores);
            }
        }
        Ok(out)
    })?;
    let joined = parts.into_iter().reduce(|mut all, later| {
        if transposed {
            all.merge(later)
        } else {
            all.extend(later)
        }
        all
    });
    let padded = joined.unwrap_or_default();
    let mut result = vec![0.0; padded.len() / stride * outputs];
    affine.unpad(&padded, &mut result);
    Ok(result)
}

/// The upper triangle of the dense rows' products. If they are `centred`, which makes them
/// dependent, a constant column is put beside them; an intercept makes up for it.
fn products(rows: &Rows<'_>, centred: bool, single_precision: bool, run: &Run) -> Result<Vec<f64>> {
    let (size, total) = (rows.len(), rows.total_weight());
    let shares = Vec::from_iter((0..size).map(|row| rows.weight(row) / total));
    let columns = Rows::new(rows.x().transposed().expect("the rows are dense"));
    let gram = columns.sum(&Products { shares: &shares, centred, single_precision }, run)?;
    let constant = f64::from(centred) * (0..size).map(|a| shares[a] * gram.get(a, a)).sum::<f64>() / size as f64;
    let mut matrix = vec![0.0; size * size];
    for (a, line) in matrix.chunks_exact_mut(size).enumerate() {
        line.iter_mut().enumerate().skip(a).for_each(|(b, product)| *product = gram.get(a, b) + constant);
    }
    Ok(matrix)
}

/// The pass over the columns that sums the rows' products.
#[derive(Serialize)]
struct Products<'a> {
    /// Each row's share of the weight.
    shares: &'a [f64],
    centred: bool,
    single_precision: bool,
}

impl Pass for Products<'_> {
    type Sum = Gram;

    fn zero(&self) -> Gram {
        Gram::new(self.shares.len())
    }

    fn sum_size(&self) -> usize {
        (self.shares.len() * self.shares.len().max(2048)) / 8
    }

    fn least_block_rows(&self) -> usize {
        GRAM_BLOCK_ROWS
    }

    fn add(&self, block: &Block<'_>, gram: &mut Gram, scratch: &mut Scratch) {
        let mut columns = block.dense(scratch).to_vec();
        for column in columns.chunks_exact_mut(block.columns).filter(|_| self.centred) {
            let mean = dot(column, self.shares);
            column.iter_mut().for_each(|value| *value -= mean);
        }
        let (zeros, ones) = (vec![0.0; block.columns], vec![1.0; block.rows]);
        match self.single_precision {
            true => gram.add_dense::<f32>(&columns, &zeros, &ones, &ones, scratch),
            false => gram.add_dense::<f64>(&columns, &zeros, &ones, &ones, scratch),
        }
    }
}
