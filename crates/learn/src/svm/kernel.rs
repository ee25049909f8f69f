//! Kernels between rows of numbers.

use schuss_core::{Choice, Error, Matrix, Rows, Run};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::distances::{Measure, Points, Probe};
use schuss_kernels::transcendental::exp;
use serde::{Deserialize, Serialize};

use super::cache::KernelRows;
use crate::matrices::each_compressed_row;

/// How alike two rows `x` and `z` are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Kernel {
    /// `exp(−gamma · ‖x − z‖²)`
    Gaussian,
    /// `x·z`
    Linear,
    /// `(gamma · x·z + coef0)^degree`
    Polynomial,
    /// `tanh(gamma · x·z + coef0)`
    Sigmoid,
    /// The cosine between two sequences' counts of every run of `run_length` symbols. A row's symbols
    /// are its non-zero numbers in order; `text::as_matrix` makes such rows of texts.
    Spectrum,
    /// The rows are the kernel's values: column `j` is a row's likeness to training row `j`.
    Precomputed,
}

/// A [`Kernel`] with its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
#[non_exhaustive]
pub enum KernelFunction {
    /// `exp(−gamma · ‖x − z‖²)`
    Gaussian {
        /// One over twice the squared width.
        gamma: f64,
    },
    /// `x·z`
    Linear,
    /// `(gamma · x·z + coef0)^degree`
    Polynomial {
        /// The factor of the inner product.
        gamma: f64,
        /// The power.
        degree: u8,
        /// The constant term.
        coef0: f64,
    },
    /// `tanh(gamma · x·z + coef0)`
    Sigmoid {
        /// The factor of the inner product.
        gamma: f64,
        /// The constant term.
        coef0: f64,
    },
    /// The cosine between two sequences' counts of every run of symbols.
    Spectrum {
        /// The number of symbols in a run.
        run_length: u8,
    },
    /// The rows are the kernel's values.
    Precomputed,
    /// The user's own function.
    #[serde(skip_deserializing)]
    Own,
}

impl KernelFunction {
    pub(super) fn measure(self) -> Measure {
        if let Self::Gaussian { .. } | Self::Linear = self { Measure::SquaredDistance } else { Measure::Product }
    }

    /// Turns values of [`measure`](Self::measure) into values of the kernel.
    ///
    /// For the linear kernel they are `−‖x − z‖²/2`. As the coefficients add up to zero, that has
    /// the same solution as `x·z` but for the intercept, and it loses no digits far from the origin.
    pub(super) fn apply(self, values: &mut [f64]) {
        match self {
            Self::Gaussian { gamma } => {
                values.iter_mut().for_each(|value| *value *= -gamma);
                exp(values);
            }
            Self::Linear => values.iter_mut().for_each(|value| *value *= -0.5),
            Self::Polynomial { gamma, degree, coef0 } => {
                for values in values.chunks_mut(64) {
                    let mut bases = [0.0; 64];
                    bases.iter_mut().zip(&*values).for_each(|(base, value)| *base = gamma * value + coef0);
                    values.fill(1.0);
                    (0..degree).for_each(|_| values.iter_mut().zip(&bases).for_each(|(value, base)| *value *= base));
                }
            }
            Self::Sigmoid { gamma, coef0 } => {
                values.iter_mut().for_each(|value| *value = (gamma * *value + coef0).tanh())
            }
            Self::Spectrum { .. } | Self::Precomputed | Self::Own => {}
        }
    }
}

pub(super) fn overflow() -> Error {
    Error::data("the numbers are too large: the kernel's sums are not finite")
        .with_help("scale the columns, or lower c, gamma or degree")
}

pub(super) fn lay_out(x: &Matrix<'_>, measure: Measure) -> Points {
    Points::new(x.block(0..x.rows(), &mut Vec::new()), x.columns(), measure)
}

/// `1 / (columns × variance)`, with the weighted variance of all the numbers; 1 if they are equal.
///
/// Columns whose means lie far apart inflate that variance but no distance, and would flatten a
/// Gaussian kernel to a constant. For that kernel it is at most ten times the columns' own.
pub(super) fn default_gamma(rows: &Rows<'_>, kernel: Kernel) -> f64 {
    let (x, (means, within)) = (rows.x(), if rows.x().is_sparse() { sparse_spread(rows) } else { dense_spread(rows) });
    let grand_mean = means.iter().sum::<f64>() / x.columns() as f64;
    let between: f64 = means.iter().map(|mean| (mean - grand_mean).powi(2)).sum();
    let spread = within + if kernel == Kernel::Gaussian { between.min(9.0 * within) } else { between };
    // What rounding leaves of the variance of equal numbers.
    let noise = (grand_mean * 4.0 * f64::EPSILON).powi(2) * x.columns() as f64;
    if spread <= noise && spread.is_finite() { 1.0 } else { spread.recip() }
}

/// The columns' weighted means, and the sum of their variances.
fn dense_spread(rows: &Rows<'_>) -> (Vec<f64>, f64) {
    let (x, total, mut buffer) = (rows.x(), rows.total_weight(), Vec::new());
    let (mut means, mut within, mut deviations) = (vec![0.0; x.columns()], 0.0, Vec::new());
    let counted = || (0..x.rows()).filter(|&row| rows.weight(row) > 0.0);
    for row in counted() {
        add_scaled(rows.weight(row) / total, x.dense_block(row..row + 1, &mut buffer), &mut means);
    }
    for row in counted() {
        deviations.clone_from(&means);
        add_scaled(-1.0, x.dense_block(row..row + 1, &mut buffer), &mut deviations);
        within += rows.weight(row) / total * dot(&deviations, &deviations);
    }
    (means, within)
}

/// The same from the stored numbers alone.
fn sparse_spread(rows: &Rows<'_>) -> (Vec<f64>, f64) {
    let (x, total) = (rows.x(), rows.total_weight());
    let (mut means, mut stored) = (vec![0.0; x.columns()], vec![0.0; x.columns()]);
    each_compressed_row(x, |row, columns, values| {
        for (&column, value) in columns.iter().zip(values) {
            means[column as usize] += rows.weight(row) / total * value;
            stored[column as usize] += rows.weight(row);
        }
    });
    let mut within: f64 = means.iter().zip(stored).map(|(mean, stored)| (1.0 - stored / total) * mean * mean).sum();
    each_compressed_row(x, |row, columns, values| {
        let squares = columns.iter().zip(values).map(|(&column, value)| (value - means[column as usize]).powi(2));
        within += rows.weight(row) / total * squares.sum::<f64>();
    });
    (means, within)
}

/// The kernel matrix of rows of numbers.
pub(super) struct Gram<'a> {
    pub x: &'a Matrix<'a>,
    pub function: KernelFunction,
}

impl KernelRows for Gram<'_> {
    type Value = f64;
    type Columns = Points;
    type Prepared = Probe;

    fn cost(&self) -> usize {
        self.x.stored() / self.x.rows() + if self.x.is_sparse() { 100 } else { 30 }
    }

    fn columns(&self, members: &[usize], _: &Run) -> (Points, usize) {
        let points = lay_out(&self.x.take(members), self.function.measure());
        let panel_size = points.panel_size();
        (points, panel_size)
    }

    fn prepare(&self, points: &Points, rows: &[usize]) -> Probe {
        points.probe(self.x.take(rows).block(0..rows.len(), &mut Vec::new()))
    }

    fn fill(&self, points: &Points, rows: &Probe, panel: usize, out: &mut Vec<f64>) {
        points.measure_panel(rows, panel, out);
        self.function.apply(out);
    }
}
