//! Logistic regression for two classes, and softmax regression for more.

use schuss_core::optimize::{Lbfgs, Objective};
use schuss_core::{Abilities, History, Learner, Params, Reach, Result, Rng, Rows, Run, Task, WarningKind};

use super::LinearModel;
use super::curvature::sample_size;
use super::lasso::ProximalNewton;
use super::log_loss::PenalisedLogLoss;
use crate::link::Link;

/// Logistic regression with L2 and L1 penalties, for two classes or more.
///
/// It minimises `Σ weight · −ln p(y | x) + l2 · Σw² / 2 + l1 · Σ|w|`. Without `l1` it uses L-BFGS,
/// begun from the measured curvature, so neither the columns' units nor their correlation slows it.
/// With `l1` it takes Newton steps, each found by coordinate descent.
#[derive(Clone, Debug, Params)]
#[params(name = "logistic")]
pub struct LogisticRegression {
    /// The penalty on the sum of squared coefficients: the course's λ, and 1 / C.
    #[param(default = 1.0, min = 0, search = Log(1e-3, 1e4), raises = Bias)]
    l2: f64,
    /// The penalty on the sizes of the coefficients, which sets some of them to zero. It adds to `l2`.
    #[param(default = 0.0, min = 0, raises = Bias)]
    l1: f64,
    /// Whether to fit an intercept, which is never penalised.
    #[param(default = true)]
    intercept: bool,
    /// Stop when the cost is estimated to be within this share of its minimum.
    #[param(default = 1e-10, min = 0)]
    tolerance: f64,
    /// The most iterations.
    #[param(default = 1000)]
    max_iterations: usize,
}

impl Learner for LogisticRegression {
    type Model = LinearModel;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Classification],
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: true,
            weights_equal_copies: true,
            reach: if self.l1 > 0.0 { Reach::RowState } else { Reach::Sums },
        }
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&LinearModel>, run: &Run) -> Result<LinearModel> {
        let (link, weight) = (Link::of(rows.target()), rows.total_weight());
        let sample = if self.l1 == 0.0 { sample(rows) } else { None };
        let mut cost = PenalisedLogLoss::new(rows, sample.as_ref(), self.l2, self.intercept, run);
        let start = match (start.and_then(|model| model.as_start(link, rows.x().columns())), &sample) {
            (Some(given), _) => cost.admissible(given),
            (None, Some(sample)) => self.start_from_sample(sample, &mut cost, weight, run)?,
            (None, None) => cost.class_shares(),
        };

        // Below this cost every row is on its own side by a wide margin, and larger coefficients
        // would lower the cost for ever.
        let lightest = (0..rows.len()).map(|row| rows.weight(row)).filter(|&w| w > 0.0).fold(weight, f64::min);
        let separated = if self.l1 + self.l2 == 0.0 { 1e-4 * lightest } else { f64::NEG_INFINITY };
        let Self { l1, tolerance, max_iterations, .. } = *self;
        let (theta, costs, converged) = if l1 > 0.0 {
            ProximalNewton { l1, tolerance, max_iterations }.minimize(&mut cost, start)?
        } else {
            let found = Lbfgs { tolerance, max_iterations, low_enough: separated }.minimize(&mut cost, start, run)?;
            (found.theta, found.costs, found.converged)
        };

        let iterations = costs.len() - 1;
        if costs[iterations] < separated {
            let cause = "the classes are separable, so without a penalty logistic regression cannot converge";
            run.warn(WarningKind::Convergence, format!("{cause}: add a penalty"));
        } else if !converged {
            let cause = format!("logistic regression did not converge in {iterations} iterations");
            run.warn(WarningKind::Convergence, format!("{cause}: allow more, or raise the penalty"));
        }
        let training = costs.into_iter().map(|cost| cost / weight).collect();
        LinearModel::new(link, theta, History { iterations, training, validation: Vec::new() })
    }
}

impl LogisticRegression {
    /// The first steps, far from the optimum, need only a few of the rows.
    fn start_from_sample(
        &self,
        sample: &Rows<'_>,
        cost: &mut PenalisedLogLoss<'_>,
        weight: f64,
        run: &Run,
    ) -> Result<Vec<f64>> {
        let plain = cost.class_shares();
        let present = |rows: &Rows<'_>| rows.class_weights().iter().filter(|&&weight| weight > 0.0).count();
        if present(sample) < present(cost.rows) || sample.x().require_finite(run).is_err() {
            return Ok(plain);
        }
        let share = sample.total_weight() / weight;
        let mut on_sample = PenalisedLogLoss::new(sample, None, self.l2 * share, self.intercept, run);
        let rough = Lbfgs { tolerance: 3e-3, max_iterations: 10, ..Lbfgs::default() };
        let found = rough.minimize(&mut on_sample, plain.clone(), run)?;
        // A sample can mislead, as when it is separable and the whole is not.
        let better = cost.eval(&found.theta, &mut vec![0.0; plain.len()])? < found.costs[0] / share;
        Ok(if better { found.theta } else { plain })
    }
}

/// A random part of the rows, if there are many more than it takes to estimate the curvature.
fn sample(rows: &Rows<'_>) -> Option<Rows<'static>> {
    let wanted = sample_size(rows).filter(|wanted| 3 * wanted < rows.len())?;
    // One row from each stretch, with a fixed seed: the optimum does not depend on the sample.
    let (stretch, mut rng) = (rows.len() / wanted, Rng::new(0));
    let picks: Vec<usize> = (0..rows.len() / stretch).map(|i| i * stretch + rng.below(stretch)).collect();
    Some(rows.take(&picks)).filter(|sample| sample.total_weight() > 0.0)
}
