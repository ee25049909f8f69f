//! The normal equation for very many columns, solved without ever making its matrix.

use schuss_core::{Block, Pass, Result, Rows, Run, Scratch, Target, WarningKind};
use schuss_kernels::dense::{add_scaled, dot};
use serde::Serialize;

use super::LinearRegression;
use super::affine::Affine;
use super::model::too_large;
use super::moments::{Moments, inverse_diagonal, shift_if_dense};

/// The coefficients and then the intercept, and the number of iterations.
pub(super) fn solve(
    learner: &LinearRegression,
    rows: &Rows<'_>,
    start: Option<Vec<f64>>,
    run: &Run,
) -> Result<(Vec<f64>, usize)> {
    let (size, shift) = (rows.x().columns(), shift_if_dense(rows, learner.intercept));
    let moments = Moments::of(rows, &shift, run)?;
    if !moments.is_finite() {
        rows.x().require_finite(run)?;
        return Err(too_large());
    }
    let (means, spreads) = moments.means_and_spreads(&shift, learner.intercept);
    let target_mean = match (rows.target(), rows.pages()) {
        (_, Some(pages)) if learner.intercept => pages.totals.mean,
        (Target::Numbers(y), _) if learner.intercept => {
            y.iter().enumerate().map(|(row, y)| rows.weight(row) * y).sum::<f64>() / moments.weight
        }
        _ => 0.0,
    };
    // With more unknowns than rows and no penalty, scaling would change which solution is shortest.
    let underdetermined = learner.l2 == 0.0 && size >= rows.pages().map_or(rows.len(), |pages| pages.totals.rows);
    let inverses = if underdetermined { vec![1.0; size] } else { inverse_diagonal(&spreads, learner.l2) };
    let precondition = |v: &[f64]| v.iter().zip(&inverses).map(|(v, inverse)| v * inverse).collect::<Vec<_>>();

    // Half the gradient at `w`; without the target, that is the equation's matrix times `w`.
    let gradient = |w: &[f64], with_target: bool| -> Result<Vec<f64>> {
        let intercept = f64::from(with_target) * target_mean - dot(&means, w);
        let mut sums = Errors::sum(&[w, &[intercept]].concat(), with_target, rows, run)?;
        let total = sums.pop().unwrap_or_default();
        add_scaled(-total, &means, &mut sums);
        add_scaled(learner.l2, w, &mut sums);
        Ok(sums)
    };

    let mut w = vec![0.0; size];
    let mut slope = gradient(&w, true)?;
    let small_enough = learner.tolerance.max(1e-14).powi(2) * dot(&slope, &precondition(&slope));
    if let Some(start) = start {
        w.copy_from_slice(&start[..size]);
        slope = gradient(&w, true)?;
    }
    let mut direction = precondition(&slope);
    let (mut steepness, mut iterations) = (dot(&slope, &direction), 0);
    while steepness > small_enough && iterations < learner.max_iterations {
        let bend = gradient(&direction, false)?;
        let step = steepness / dot(&direction, &bend);
        add_scaled(-step, &direction, &mut w);
        add_scaled(-step, &bend, &mut slope);
        let mut next = precondition(&slope);
        let next_steepness = dot(&slope, &next);
        add_scaled(next_steepness / steepness, &direction, &mut next);
        (direction, steepness, iterations) = (next, next_steepness, iterations + 1);
    }
    if steepness > small_enough {
        let advice = "allow more iterations or add a penalty";
        run.warn(
            WarningKind::Convergence,
            format!("least squares did not converge in {iterations} iterations: {advice}"),
        );
    }
    w.push(target_mean - dot(&means, &w));
    Ok((w, iterations))
}

/// The pass that sums each column, and then a constant, times the weighted errors.
#[derive(Serialize)]
pub(super) struct Errors {
    affine: Affine,
    with_target: bool,
}

impl Errors {
    pub fn sum(theta: &[f64], with_target: bool, rows: &Rows<'_>, run: &Run) -> Result<Vec<f64>> {
        rows.sum(&Self { affine: Affine::new(theta, 1), with_target }, run)
    }
}

impl Pass for Errors {
    type Sum = Vec<f64>;

    fn zero(&self) -> Vec<f64> {
        vec![0.0; self.affine.len()]
    }

    fn sum_size(&self) -> usize {
        self.affine.len()
    }

    fn add(&self, block: &Block<'_>, sums: &mut Vec<f64>, errors: &mut Scratch) {
        self.affine.scores(block.x, block.rows, errors);
        for (row, error) in errors.iter_mut().enumerate() {
            *error = block.weight(row) * (*error - f64::from(self.with_target) * block.numbers[row]);
        }
        self.affine.add_gradient(block.x, errors, sums);
    }
}
