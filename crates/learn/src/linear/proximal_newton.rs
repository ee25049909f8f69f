//! Logistic regression under an L1 penalty.

use schuss_core::optimize::Objective;
use schuss_core::{History, Model, Output, Result};
use schuss_kernels::dense::{add_scaled, dot};

use super::columns::Columns;
use super::coordinate::{Descent, Goal};
use super::hessian::{Explicit, Hessian, ManyScores, OneScore, is_worth_a_matrix};
use super::log_loss::PenalisedLogLoss;
use super::logistic::Solution;
use super::model::too_large;
use super::moments::shift_if_dense;
use super::{LinearModel, Penalty, survey};
use crate::link::Link;

const BY_COLUMNS: &str = "logistic regression under an L1 penalty, with more than two classes or very many columns,";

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
    Ok(Box::new(ManyScores::new(columns, (0..rows.len()).map(|row| rows.weight(row)).collect(), by_class.collect())))
}
