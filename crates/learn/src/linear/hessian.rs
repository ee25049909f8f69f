//! A linear model's Hessian in the forms that coordinate descent can use.

use std::borrow::Borrow;

use schuss_core::{Features, Result, Rows, Run, Scratch};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::gram::Gram;
use schuss_kernels::sparse::SparseRow;

use super::moments::has_room_for_products;
use super::source::Source;

/// The Hessian over the coefficients of shifted columns and then the intercepts.
///
/// It multiplies a vector that is built up one element at a time, of which it keeps a *trace*.
pub(super) trait Hessian {
    /// What is subtracted from each column, to part it from the intercept.
    fn shifts(&self) -> &[f64];
    fn diagonal(&self) -> &[f64];
    /// The trace of a vector of zeros.
    fn zero(&self) -> Vec<f64>;
    /// Adds `amount` to one element of the vector.
    fn add(&self, at: usize, amount: f64, trace: &mut [f64]);
    /// One element of the Hessian times the vector.
    fn product(&self, at: usize, trace: &[f64]) -> f64;

    /// Whether its elements are at hand.
    fn is_explicit(&self) -> bool {
        false
    }
}

/// Whether the matrix of the columns' products costs less than sweeps over the columns would.
pub(super) fn is_worth_a_matrix(rows: Source<'_>) -> bool {
    let columns = rows.columns();
    rows.paged()
        .map_or(columns <= 128 || (columns <= 1024 && columns * columns <= 4 * rows.stored()), has_room_for_products)
}

/// The whole matrix, for one score. The trace is the product itself.
pub(super) struct Explicit {
    means: Vec<f64>,
    diagonal: Vec<f64>,
    matrix: Vec<f64>,
}

impl Explicit {
    /// From the products of columns that were summed around `shift`.
    pub fn new(gram: &Gram, shift: &[f64], intercept: bool) -> Self {
        let (size, total) = (shift.len(), gram.get(shift.len() + 1, shift.len() + 1));
        let offset = |j: usize| if intercept && total > 0.0 { gram.get(j, size + 1) / total } else { 0.0 };
        let centred = |a: usize, b: usize| gram.get(a, b) - offset(a.min(b)) * gram.get(a.max(b), size + 1);
        // What centring leaves of a constant column is rounding.
        let constant = |j: usize| gram.get(j, j).is_finite() && centred(j, j) <= 1e-14 * gram.get(j, j);
        let varied: Vec<usize> = (0..size).filter(|&j| !constant(j)).collect();
        let mut matrix = vec![0.0; (size + 1) * (size + 1)];
        for &a in &varied {
            varied.iter().for_each(|&b| matrix[a * (size + 1) + b] = centred(a, b));
        }
        matrix[size * (size + 2)] = f64::from(intercept) * total;
        let means = shift.iter().enumerate().map(|(j, shift)| shift + offset(j)).collect();
        Self { means, diagonal: matrix.iter().step_by(size + 2).copied().collect(), matrix }
    }
}

impl Hessian for Explicit {
    fn shifts(&self) -> &[f64] {
        &self.means
    }

    fn diagonal(&self) -> &[f64] {
        &self.diagonal
    }

    fn zero(&self) -> Vec<f64> {
        vec![0.0; self.diagonal.len()]
    }

    fn add(&self, at: usize, amount: f64, trace: &mut [f64]) {
        add_scaled(amount, &self.matrix[at * trace.len()..][..trace.len()], trace);
    }

    fn product(&self, at: usize, trace: &[f64]) -> f64 {
        trace[at]
    }

    fn is_explicit(&self) -> bool {
        true
    }
}

/// One column's values: those of `rows`, or of every row if that is empty.
#[derive(Clone, Default)]
pub(super) struct Column {
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl Column {
    #[inline]
    fn each(&self, mut visit: impl FnMut(usize, f64)) {
        if self.rows.is_empty() {
            self.values.iter().enumerate().for_each(|(row, &value)| visit(row, value));
        } else {
            self.rows.iter().zip(&self.values).for_each(|(&row, &value)| visit(row as usize, value));
        }
    }

    pub fn dot(&self, vector: &[f64]) -> f64 {
        match self.rows.is_empty() {
            true => dot(&self.values, &vector[..self.values.len()]),
            false => SparseRow { indices: &self.rows, values: &self.values }.dot(vector),
        }
    }

    fn weighted_square(&self, weight: impl Fn(usize) -> f64) -> f64 {
        let mut sum = 0.0;
        self.each(|row, value| sum += weight(row) * value * value);
        sum
    }
}

/// A copy of the features by column, and then the intercept's column.
///
/// A column that is mostly zeros stays sparse; it has little in common with the intercept anyway.
/// The others are centred.
pub(super) struct Columns {
    pub columns: Vec<Column>,
    shifts: Vec<f64>,
}

impl Columns {
    pub fn new(rows: &Rows<'_>, intercept: bool, run: &Run) -> Result<Self> {
        if let Some(pages) = rows.pages() {
            return Err(pages.shortage.refusal("an L1 penalty on so many columns or classes"));
        }
        let (height, width) = (rows.len(), rows.x().columns());
        let mut counts = vec![0; width];
        each_value(rows, run, |_, column, _| counts[column] += 1)?;
        let room = |&count: &usize| match 2 * count > height {
            true => Column { rows: Vec::new(), values: vec![0.0; height] },
            false => Column { rows: Vec::with_capacity(count), values: Vec::with_capacity(count) },
        };
        let mut columns: Vec<Column> = counts.iter().map(room).collect();
        each_value(rows, run, |row, column, value| match &mut columns[column] {
            Column { values, .. } if values.len() == height => values[row] = value,
            Column { rows, values } => {
                rows.push(row as u32);
                values.push(value);
            }
        })?;
        let centre = |column: &mut Column| {
            if !intercept || column.values.len() < height {
                return 0.0;
            }
            let mean = weighted_mean(&column.values, rows);
            column.values.iter_mut().for_each(|value| *value -= mean);
            mean
        };
        let shifts = columns.iter_mut().map(centre).collect();
        columns.push(Column { rows: Vec::new(), values: vec![1.0; if intercept { height } else { 0 }] });
        Ok(Self { columns, shifts })
    }
}

/// The mean of a number for each row, which is exact if they are all the same.
pub(super) fn weighted_mean(values: &[f64], rows: &Rows<'_>) -> f64 {
    let first = (0..rows.len()).find(|&row| rows.weight(row) > 0.0).map_or(0.0, |row| values[row]);
    let offsets = values.iter().enumerate().map(|(row, value)| rows.weight(row) * (value - first));
    first + offsets.sum::<f64>() / rows.total_weight()
}

/// Visits the row, column and value of each number that is not zero.
fn each_value(rows: &Rows<'_>, run: &Run, mut visit: impl FnMut(usize, usize, f64)) -> Result<()> {
    let (x, mut scratch) = (rows.x(), Scratch::new());
    let mut visit = |row, (column, value)| {
        if value != 0.0 {
            visit(row, column, value);
        }
    };
    for start in (0..x.rows()).step_by(x.block_rows()) {
        run.check()?;
        match x.block(start..x.rows().min(start + x.block_rows()), &mut scratch) {
            Features::Dense(values) => (start..)
                .zip(values.chunks_exact(x.columns()))
                .for_each(|(row, line)| line.iter().copied().enumerate().for_each(|cell| visit(row, cell))),
            Features::Sparse(values) => {
                (start..).zip(values.iter()).for_each(|(row, line)| line.iter().for_each(|cell| visit(row, cell)));
            }
        }
    }
    Ok(())
}

/// `XᵀCX` for one score. The trace is each row's curvature times its score.
pub(super) struct OneScore<C> {
    columns: C,
    curvatures: Vec<f64>,
    diagonal: Vec<f64>,
}

impl<C: Borrow<Columns>> OneScore<C> {
    pub fn new(columns: C, curvatures: Vec<f64>) -> Self {
        let diagonal = columns.borrow().columns.iter().map(|c| c.weighted_square(|row| curvatures[row])).collect();
        Self { columns, curvatures, diagonal }
    }
}

impl<C: Borrow<Columns>> Hessian for OneScore<C> {
    fn shifts(&self) -> &[f64] {
        &self.columns.borrow().shifts
    }

    fn diagonal(&self) -> &[f64] {
        &self.diagonal
    }

    fn zero(&self) -> Vec<f64> {
        vec![0.0; self.curvatures.len()]
    }

    fn add(&self, at: usize, amount: f64, trace: &mut [f64]) {
        self.columns.borrow().columns[at].each(|row, value| trace[row] += amount * value * self.curvatures[row]);
    }

    fn product(&self, at: usize, trace: &[f64]) -> f64 {
        self.columns.borrow().columns[at].dot(trace)
    }
}

/// The softmax Hessian. The trace is each class's scores, and then their mean under the probabilities.
pub(super) struct ManyScores<'a> {
    columns: &'a Columns,
    weights: Vec<f64>,
    /// For each class, its probability in each row.
    probabilities: Vec<Vec<f64>>,
    diagonal: Vec<f64>,
}

impl<'a> ManyScores<'a> {
    pub fn new(columns: &'a Columns, weights: Vec<f64>, probabilities: Vec<Vec<f64>>) -> Self {
        let cell = |column: &Column, p: &[f64]| column.weighted_square(|row| weights[row] * p[row] * (1.0 - p[row]));
        let diagonal = columns.columns.iter().flat_map(|c| probabilities.iter().map(move |p| cell(c, p))).collect();
        Self { columns, weights, probabilities, diagonal }
    }

    fn column_and_class(&self, at: usize) -> (&Column, usize) {
        (&self.columns.columns[at / self.probabilities.len()], at % self.probabilities.len())
    }
}

impl Hessian for ManyScores<'_> {
    fn shifts(&self) -> &[f64] {
        &self.columns.shifts
    }

    fn diagonal(&self) -> &[f64] {
        &self.diagonal
    }

    fn zero(&self) -> Vec<f64> {
        vec![0.0; (self.probabilities.len() + 1) * self.weights.len()]
    }

    fn add(&self, at: usize, amount: f64, trace: &mut [f64]) {
        let ((column, class), height) = (self.column_and_class(at), self.weights.len());
        let (scores, means) = trace.split_at_mut(trace.len() - height);
        let (scores, probabilities) = (&mut scores[class * height..], &self.probabilities[class]);
        column.each(|row, value| {
            scores[row] += amount * value;
            means[row] += amount * value * probabilities[row];
        });
    }

    fn product(&self, at: usize, trace: &[f64]) -> f64 {
        let ((column, class), height) = (self.column_and_class(at), self.weights.len());
        let (scores, means) = (&trace[class * height..], &trace[trace.len() - height..]);
        let (probabilities, mut sum) = (&self.probabilities[class], 0.0);
        column.each(|row, value| sum += value * self.weights[row] * probabilities[row] * (scores[row] - means[row]));
        sum
    }
}
