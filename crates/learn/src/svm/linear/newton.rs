//! Newton's method on the primal problem, for rows on which coordinate descent is slow.
//!
//! The squared hinge has a continuous slope, so Newton's method applies as it is. The hinge's corner
//! is rounded around the latest coefficients, which are then updated: the method of multipliers,
//! whose limit is the solution with the sharp corner.

use schuss_core::{Result, Run};
use schuss_kernels::dense::{add_scaled, dot};

use super::problem::{Problem, Solution};
use crate::svm::kernel::overflow;

/// The width of the rounded corner at first and at least, in units of the margin.
const WIDTHS: (f64, f64) = (1.0, 1e-5);
const MOST_CONJUGATE_STEPS: usize = 500;

/// The loss with its corner rounded.
struct Rounded<'a> {
    problem: &'a Problem<'a>,
    /// The coefficients that it is rounded around.
    anchors: &'a mut [f64],
    width: f64,
}

impl Rounded<'_> {
    /// A row's coefficient, which is minus the loss's slope at its `value`, and the loss's curvature.
    #[inline]
    fn at(&self, row: usize, value: f64) -> (f64, f64) {
        let (problem, give) = (self.problem, self.width / self.problem.costs[row]);
        let (pull, softness) = (problem.targets[row] - value + give * self.anchors[row], give + problem.softness(row));
        let (ideal, coefficient) = problem.best_coefficient(row, pull, softness);
        (coefficient, if ideal == coefficient && ideal != 0.0 { 1.0 / softness } else { 0.0 })
    }
}

impl Problem<'_> {
    /// Goes on from `solution`, unless that has converged.
    pub(super) fn finish_by_newton(&self, members: &[usize], solution: &mut Solution, run: &Run) -> Result<()> {
        let Solution { plane, coefficients, iterations, converged } = solution;
        let mut loss =
            Rounded { problem: self, anchors: coefficients, width: if self.squared { 0.0 } else { WIDTHS.0 } };
        let mut violation = loss.width;
        let mut values: Vec<f64> = members.iter().map(|&row| self.value(row, plane)).collect();
        while !*converged && *iterations < self.max_iterations {
            *iterations += 1;
            let (mut downhill, mut curved): (Vec<f64>, _) = (plane.iter().map(|w| -w).collect(), Vec::new());
            let mut total = 0.0;
            for (&row, &value) in members.iter().zip(&values) {
                let (coefficient, curvature) = loss.at(row, value);
                if coefficient != 0.0 {
                    self.design.add(row, coefficient, &mut downhill);
                    total += coefficient;
                }
                curved.extend((curvature > 0.0).then_some((row, curvature)));
            }
            downhill[self.design.columns()] = if self.intercept { total } else { 0.0 };

            let step = self.newton_step(&curved, downhill, run)?;
            let changes: Vec<f64> = members.iter().map(|&row| self.value(row, &step)).collect();
            let length = best_length(&loss, members, (plane, &step), (&values, &changes));
            if !(length.is_finite() && changes.iter().all(|change| change.is_finite())) {
                return Err(overflow());
            }
            add_scaled(length, &step, plane);
            add_scaled(length, &changes, &mut values);

            // A short step is the last one only if no row has passed a bend of the loss.
            let still_curved = members.iter().zip(&values).filter(|&(&row, &value)| loss.at(row, value).1 > 0.0);
            let is_exact = still_curved.map(|(&row, _)| row).eq(curved.iter().map(|&(row, _)| row));
            let longest = changes.iter().fold(0.0_f64, |most, change| most.max(change.abs())) * length.max(1.0);
            let doubt = if is_exact { longest } else { 100.0 * longest };
            if doubt > self.tolerance.max(violation / 10.0) {
                continue;
            }
            violation = 0.0;
            for (&row, &value) in members.iter().zip(&values) {
                let coefficient = loss.at(row, value).0;
                violation = violation.max(loss.width * (coefficient - loss.anchors[row]).abs() / self.costs[row]);
                loss.anchors[row] = coefficient;
            }
            *converged = doubt.max(violation) <= self.tolerance;
            loss.width = (loss.width / 4.0).max(loss.width.min(WIDTHS.1));
        }
        Ok(())
    }

    /// Solves `(I + Σ curvature · xxᵀ) step = downhill` by preconditioned conjugate gradient. Few
    /// rows are `curved`, as a rule, and then an exact answer costs less than one more pass.
    fn newton_step(&self, curved: &[(usize, f64)], downhill: Vec<f64>, run: &Run) -> Result<Vec<f64>> {
        let (design, last) = (self.design, self.design.columns());
        // The intercept has no penalty, and so no curvature without a row. Then it moves by at most 1.
        let own = if curved.is_empty() { self.costs.iter().sum() } else { 0.0 };
        let mut diagonal = vec![1.0; last + 1];
        diagonal[last] = own + curved.iter().map(|(_, curvature)| curvature).sum::<f64>();
        // With few rows of many columns most of the matrix is the identity, which scaling would spoil.
        if last < MOST_CONJUGATE_STEPS / 2 || curved.len() >= last {
            curved.iter().for_each(|&(row, curvature)| design.add_squares(row, curvature, &mut diagonal));
        }
        let scaled_size = |residual: &[f64]| residual.iter().zip(&diagonal).map(|(r, d)| r * r / d).sum::<f64>();

        let (mut step, mut residual) = (vec![0.0; last + 1], downhill);
        let (mut direction, mut product) = (step.clone(), step.clone());
        let (first, cost) = (scaled_size(&residual), curved.len() * design.stored.div_ceil(design.rows()) + last);
        let (mut size, mut momentum) = (first, 0.0);
        for done in 0..MOST_CONJUGATE_STEPS {
            run.check()?;
            if size <= first * if done * cost < 4 * design.stored { 1e-20 } else { 1e-5 } {
                break;
            }
            direction.iter_mut().zip(residual.iter().zip(&diagonal)).for_each(|(p, (r, d))| *p = r / d + momentum * *p);
            product.copy_from_slice(&direction);
            product[last] *= own;
            for &(row, curvature) in curved {
                let push = curvature * self.value(row, &direction);
                design.add(row, push, &mut product);
                product[last] += if self.intercept { push } else { 0.0 };
            }
            let length = size / dot(&direction, &product);
            add_scaled(length, &direction, &mut step);
            add_scaled(-length, &product, &mut residual);
            let next = scaled_size(&residual);
            (momentum, size) = (next / size, next);
        }
        Ok(step)
    }
}

/// How far along `step` the objective is least. Its slope there rises in straight pieces, so
/// Newton's method finds the zero, within a bracket that halves when a guess falls outside it.
fn best_length(
    loss: &Rounded<'_>,
    members: &[usize],
    (plane, step): (&[f64], &[f64]),
    (values, changes): (&[f64], &[f64]),
) -> f64 {
    let weights = ..plane.len() - 1;
    let (along, squared) = (dot(&plane[weights], &step[weights]), dot(&step[weights], &step[weights]));
    let (mut low, mut length, mut high) = (0.0, 1.0, f64::INFINITY);
    for _ in 0..60 {
        let (mut slope, mut bend) = (along + length * squared, squared);
        for ((&row, value), change) in members.iter().zip(values).zip(changes) {
            let (coefficient, curvature) = loss.at(row, value + length * change);
            slope -= coefficient * change;
            bend += curvature * change * change;
        }
        *if slope < 0.0 { &mut low } else { &mut high } = length;
        let guess = length - slope / bend;
        if slope == 0.0 || (guess - length).abs() <= 1e-9 * length || high - low <= 1e-9 * length {
            return length;
        }
        let most = high.min(16.0 * length);
        length = if low < guess && guess < most { guess } else { low.midpoint(most) };
    }
    low
}
