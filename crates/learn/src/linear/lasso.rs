//! Least squares and logistic regression under an L1 penalty.

use schuss_core::optimize::Objective;
use schuss_core::{History, Model, Output, Result, Rows, Run, WarningKind};
use schuss_kernels::dense::{add_scaled, dot};

use super::coordinate::{Descent, Goal};
use super::hessian::{Columns, Explicit, Hessian, ManyScores, OneScore, is_worth_a_matrix, weighted_mean};
use super::log_loss::PenalisedLogLoss;
use super::logistic::Solution;
use super::model::too_large;
use super::moments::shift_if_dense;
use super::{LinearModel, LinearRegression, Penalty, normal_equation, survey};
use crate::link::Link;

const BY_COLUMNS: &str = "logistic regression under an L1 penalty, with more than two classes or very many columns,";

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
            (Box::new(OneScore::new(columns, weights(rows))), slopes)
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

fn weights(rows: &Rows<'_>) -> Vec<f64> {
    (0..rows.len()).map(|row| rows.weight(row)).collect()
}

/// Newton's method for the log loss, with the L1 penalty kept inside each step's quadratic.
pub(super) struct ProximalNewton {
    pub l1: f64,
    pub tolerance: f64,
    pub max_iterations: usize,
}

impl ProximalNewton {
    pub fn minimize(&self, cost: &mut PenalisedLogLoss<'_>, mut theta: Vec<f64>) -> Result<Solution> {
        const MOST_HALVINGS: i32 = 60;
        let penalised = theta.len() - cost.outputs;
        let penalty = |theta: &[f64]| self.l1 * theta[..penalised].iter().map(|value| value.abs()).sum::<f64>();
        let mut gradient = vec![0.0; theta.len()];
        let mut costs = vec![cost.eval(&theta, &mut gradient)? + penalty(&theta)];
        let explicit = cost.outputs == 1 && is_worth_a_matrix(cost.rows);
        let columns = || Columns::new(cost.rows.here(BY_COLUMNS)?, cost.intercept, cost.run);
        let columns = (!explicit).then(columns).transpose()?;
        while costs.len() <= self.max_iterations {
            let step = self.step(cost, &*hessian(cost, columns.as_ref(), &theta)?, &theta, &gradient)?;
            let along = |share: f64| theta.iter().zip(&step).map(|(at, step)| at + share * step).collect::<Vec<_>>();
            let (now, promise) =
                (costs[costs.len() - 1], penalty(&theta) - penalty(&along(1.0)) - dot(&gradient, &step));
            let near = promise <= self.tolerance.max(1e-15) * now;
            let mut found = None;
            for share in (0..MOST_HALVINGS).map(|halvings| 0.5_f64.powi(halvings)) {
                let next = along(share);
                let reached = cost.eval(&next, &mut gradient)? + penalty(&next);
                if reached <= now * (1.0 + 1e-14) - 1e-4 * share * promise {
                    found = Some((next, reached));
                    break;
                }
            }
            let Some((next, reached)) = found else { return Ok((theta, costs, near)) };
            theta = next;
            costs.push(reached);
            if near {
                return Ok((theta, costs, true));
            }
        }
        Ok((theta, costs, false))
    }

    /// The way to the minimum of the penalised quadratic at `theta`.
    fn step(
        &self,
        cost: &PenalisedLogLoss<'_>,
        hessian: &dyn Hessian,
        theta: &[f64],
        gradient: &[f64],
    ) -> Result<Vec<f64>> {
        if !hessian.diagonal().iter().all(|square| square.is_finite()) {
            return Err(too_large());
        }
        let (outputs, penalised) = (cost.outputs, theta.len() - cost.outputs);
        let anchor = [&theta[..penalised], &vec![0.0; outputs]].concat();
        let mut slopes = gradient.to_vec();
        add_scaled(-cost.l2, &anchor, &mut slopes);
        for (line, shift) in slopes.chunks_exact_mut(outputs).zip(hessian.shifts()) {
            add_scaled(-shift, &gradient[penalised..], line);
        }
        let mut descent = Descent::new(hessian, &slopes, anchor.clone(), Penalty { l1: self.l1, l2: cost.l2 });
        let share_of_first = if hessian.is_explicit() { 1e-12 } else { 1e-4 };
        descent.solve(&Goal { gain: 0.0, share_of_first, max_rounds: 20 }, cost.run)?;
        let mut step = descent.values;
        add_scaled(-1.0, &anchor, &mut step);
        let (coefficients, intercepts) = step.split_at_mut(penalised);
        for (line, shift) in coefficients.chunks_exact(outputs).zip(hessian.shifts()) {
            add_scaled(-shift, line, intercepts);
        }
        cost.confine(intercepts);
        Ok(step)
    }
}

fn hessian<'a>(
    cost: &PenalisedLogLoss<'_>,
    columns: Option<&'a Columns>,
    theta: &[f64],
) -> Result<Box<dyn Hessian + 'a>> {
    let (rows, run) = (cost.rows, cost.run);
    let Some(columns) = columns else {
        let shift = shift_if_dense(rows.probes()?, cost.intercept);
        return Ok(Box::new(Explicit::new(&survey::products(rows, theta, &shift, run)?, &shift, cost.intercept)));
    };
    let rows = rows.here(BY_COLUMNS)?;
    let model = LinearModel::new(Link::of(rows.target()), theta.to_vec(), History::default())?;
    let all = model.apply(Output::Probabilities, rows.x(), run)?;
    let (classes, all) = (all.columns(), all.into_vec());
    if cost.outputs == 1 {
        let curvatures = all.chunks_exact(2).enumerate().map(|(row, p)| rows.weight(row) * p[0] * p[1]);
        return Ok(Box::new(OneScore::new(columns, curvatures.collect())));
    }
    let by_class = (0..classes).map(|class| all[class..].iter().step_by(classes).copied().collect());
    Ok(Box::new(ManyScores::new(columns, weights(rows), by_class.collect())))
}
