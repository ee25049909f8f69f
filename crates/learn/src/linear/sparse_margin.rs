//! The squared hinge loss under an L1 penalty, by Newton steps that keep the penalty inside their quadratic.

use schuss_core::{Result, Rows, Run};
use schuss_kernels::dense::{add_scaled, dot};

use super::Penalty;
use super::columns::Columns;
use super::coordinate::{Descent, Goal};
use super::hessian::{Hessian, OneScore};
use super::model::too_large;

/// Minimises `Σ|w| + Σ cost · max(0, 1 − sign · (w·x + b))²` for any signs of the same rows.
pub(crate) struct SparseMargin {
    columns: Columns,
    costs: Vec<f64>,
}

impl SparseMargin {
    pub fn new(rows: &Rows<'_>, c: f64, intercept: bool, run: &Run) -> Result<Self> {
        let costs = (0..rows.len()).map(|row| c * rows.weight(row)).collect();
        Ok(Self { columns: Columns::new(rows, intercept, run)?, costs })
    }

    /// The coefficients and then the intercept, the number of steps, and whether they converged.
    pub fn solve(
        &self,
        signs: &[f64],
        tolerance: f64,
        most_steps: usize,
        run: &Run,
    ) -> Result<(Vec<f64>, usize, bool)> {
        let (size, rows) = (self.columns.columns.len() - 1, 0..signs.len());
        let plain = OneScore::new(&self.columns, vec![1.0; signs.len()]);
        let short = |scores: &[f64], row: usize| (1.0 - signs[row] * scores[row]).max(0.0);
        let penalty = |theta: &[f64]| theta[..size].iter().map(|value| value.abs()).sum::<f64>();
        let loss = |scores: &[f64]| rows.clone().map(|row| self.costs[row] * short(scores, row).powi(2)).sum::<f64>();
        let (mut theta, mut scores, mut steps, mut converged) = (vec![0.0; size + 1], plain.zero(), 0, false);
        while steps < most_steps && !converged {
            steps += 1;
            let pulls =
                Vec::from_iter(rows.clone().map(|row| -2.0 * self.costs[row] * signs[row] * short(&scores, row)));
            let slopes = Vec::from_iter(self.columns.columns.iter().map(|column| column.dot(&pulls)));
            // Rows beyond their margin keep a little curvature, so that no direction is without.
            let bend = |row: usize| self.costs[row] * if short(&scores, row) > 0.0 { 2.0 } else { 1e-8 };
            let hessian = OneScore::new(&self.columns, rows.clone().map(bend).collect());
            if !hessian.diagonal().iter().all(|square| square.is_finite()) {
                return Err(too_large());
            }
            let mut descent = Descent::new(&hessian, &slopes, theta.clone(), Penalty { l1: 1.0, l2: 0.0 });
            descent.solve(&Goal { gain: 0.0, share_of_first: 1e-6, max_rounds: 20 }, run)?;
            let (mut way, mut change) = (descent.values, plain.zero());
            add_scaled(-1.0, &theta, &mut way);
            way.iter().enumerate().filter(|(_, by)| **by != 0.0).for_each(|(at, &by)| plain.add(at, by, &mut change));
            let along = |share: f64, from: &[f64], way: &[f64]| {
                Vec::from_iter(from.iter().zip(way).map(|(at, way)| at + share * way))
            };
            let now = loss(&scores) + penalty(&theta);
            let promise = penalty(&theta) - penalty(&along(1.0, &theta, &way)) - dot(&slopes, &way);
            converged = promise <= (tolerance * tolerance).max(1e-15) * now;
            let trials = (0..60).map(|halvings| 0.5_f64.powi(halvings));
            let mut trials = trials.map(|share| (share, along(share, &theta, &way), along(share, &scores, &change)));
            let found = trials.find(|(share, theta, scores)| {
                loss(scores) + penalty(theta) <= now * (1.0 + 1e-14) - 1e-4 * share * promise
            });
            let Some((_, next, next_scores)) = found else { break };
            (theta, scores) = (next, next_scores);
        }
        theta[size] -= dot(plain.shifts(), &theta[..size]);
        Ok((theta, steps, converged))
    }
}
