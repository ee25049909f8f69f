//! A linear model's Hessian in the forms that coordinate descent can use.

use std::borrow::Borrow;

use schuss_kernels::dense::add_scaled;
use schuss_kernels::gram::Gram;

use super::columns::{Column, Columns};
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
