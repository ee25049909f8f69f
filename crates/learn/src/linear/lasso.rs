//! Least squares by coordinate descent: under an L1 penalty, or with no negative coefficient.

use schuss_core::{History, Result, Rows, Run, WarningKind};
use schuss_kernels::dense::dot;

use super::columns::Columns;
use super::coordinate::{Descent, Goal};
use super::hessian::{Explicit, Hessian, OneScore, is_worth_a_matrix};
use super::model::too_large;
use super::moments::{shift_if_dense, weighted_mean};
use super::{LinearModel, LinearRegression, Penalty, normal_equation};
use crate::link::Link;

/// The squared error as a quadratic in the parameters. It is measured once for a path of penalties.
pub(super) struct SquaredError {
    hessian: Box<dyn Hessian>,
    /// The gradient of the model that predicts `target_mean`, and twice its cost.
    slopes: Vec<f64>,
    total_square: f64,
    target_mean: f64,
}

impl SquaredError {
    pub fn measure(rows: &Rows<'_>, intercept: bool, run: &Run) -> Result<Self> {
        let (y, size) = (rows.target().numbers(), rows.x().columns());
        let mean = || rows.pages().map_or_else(|| weighted_mean(y, rows), |pages| pages.totals.mean);
        let target_mean = if intercept { mean() } else { 0.0 };
        let errors: Vec<f64> = y.iter().enumerate().map(|(row, y)| rows.weight(row) * (target_mean - y)).collect();
        let total_square: f64 = errors.iter().zip(y).map(|(error, y)| error * (target_mean - y)).sum();
        let (hessian, mut slopes): (Box<dyn Hessian>, Vec<f64>) = if is_worth_a_matrix(rows.into()) {
            let shift = shift_if_dense(rows, intercept);
            let gram = normal_equation::products(rows, &shift, target_mean, run)?;
            let hessian = Explicit::new(&gram, &shift, intercept);
            let offset = |j: usize| hessian.shifts()[j] - shift[j];
            let slopes = (0..size).map(|j| offset(j) * gram.get(size, size + 1) - gram.get(j, size)).collect();
            (Box::new(hessian), slopes)
        } else {
            let columns = Columns::new(rows, intercept, run)?;
            let slopes = columns.columns[..size].iter().map(|column| column.dot(&errors)).collect();
            (Box::new(OneScore::new(columns, (0..rows.len()).map(|row| rows.weight(row)).collect())), slopes)
        };
        slopes.push(0.0);
        if !hessian.diagonal().iter().chain(&slopes).chain([&total_square]).all(|value| value.is_finite()) {
            rows.x().require_finite(run)?;
            return Err(too_large());
        }
        Ok(Self { hessian, slopes, total_square, target_mean })
    }

    /// Whether an L2 penalty alone leaves a problem that this solves as well as the normal equation.
    pub fn is_steadied_by(&self, l2: f64) -> bool {
        self.hessian.is_explicit() && self.hessian.diagonal().iter().all(|&square| l2 > 1e-8 * square)
    }

    pub fn solve(&self, learner: &LinearRegression, start: Option<&LinearModel>, run: &Run) -> Result<LinearModel> {
        let (size, penalty) = (self.slopes.len() - 1, Penalty { l1: learner.l1, l2: learner.l2 });
        let mut descent = Descent::new(&*self.hessian, &self.slopes, vec![0.0; size + 1], penalty);
        descent.positive = learner.positive;
        if let Some(start) = start.and_then(|model| model.as_start(Link::Identity, size)) {
            start[..size].iter().enumerate().for_each(|(at, &value)| descent.set(at, value));
        }
        let gain = learner.tolerance.max(1e-14).powi(2) * self.total_square;
        let (iterations, converged) =
            descent.solve(&Goal { gain, share_of_first: 0.0, max_rounds: learner.max_iterations }, run)?;
        if !converged {
            let cause = format!("coordinate descent did not converge in {iterations} iterations");
            run.warn(WarningKind::Convergence, format!("{cause}: allow more, or raise the penalty"));
        }
        let mut theta = descent.values;
        theta[size] += self.target_mean - dot(self.hessian.shifts(), &theta[..size]);
        LinearModel::new(Link::Identity, theta, History { iterations, ..History::default() })
    }
}
