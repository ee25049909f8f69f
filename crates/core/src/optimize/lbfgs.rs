//! Limited-memory BFGS, begun from whatever curvature the objective knows.

use std::collections::VecDeque;

use schuss_kernels::dense::{add_scaled, dot};

use super::{Minimum, Objective, Point, line_search};
use crate::{Error, Result, Run};

/// Curvature is measured again once the cost has fallen to this share of what it then was.
const STALE_CURVATURE: f64 = 0.9;
const REMEMBERED_STEPS: usize = 12;

/// A quasi-Newton optimiser that needs no learning rate.
///
/// ```
/// use schuss_core::{Run, optimize::Lbfgs};
///
/// let mut bowl = |x: &[f64], gradient: &mut [f64]| {
///     gradient[0] = 2.0 * (x[0] - 3.0);
///     1.0 + (x[0] - 3.0).powi(2)
/// };
/// let minimum = Lbfgs::default().minimize(&mut bowl, vec![0.0], &Run::new())?;
/// assert!((minimum.theta[0] - 3.0).abs() < 1e-6);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Lbfgs {
    /// Stops when the cost is estimated to be within this share of its minimum.
    pub tolerance: f64,
    /// Stops after this many steps in any case.
    pub max_iterations: usize,
    /// Stops when the cost is below this.
    pub low_enough: f64,
}

impl Default for Lbfgs {
    fn default() -> Self {
        Self { tolerance: 1e-10, max_iterations: 1000, low_enough: f64::NEG_INFINITY }
    }
}

impl Lbfgs {
    /// Minimises `objective`, beginning at `start`.
    pub fn minimize(&self, objective: &mut dyn Objective, start: Vec<f64>, run: &Run) -> Result<Minimum> {
        let mut point = Point::at(start, objective)?;
        if !point.is_finite() {
            return Err(Error::data("the cost or its gradient is not finite at the starting point"));
        }
        let (mut memory, mut costs) = (Memory::default(), vec![point.cost]);
        let (mut measured_at, mut last_fall, mut was_near) = (f64::INFINITY, f64::INFINITY, false);
        let converged = loop {
            run.check()?;
            if point.cost < self.low_enough {
                break true;
            }
            if point.cost < STALE_CURVATURE * measured_at {
                measured_at = point.cost;
                if objective.measure_curvature(&point.theta)? {
                    memory.0.clear();
                }
            }
            let direction = memory.direction(&point.gradient, objective);

            // If the falls to come shrink as this one did, they add up to a geometric series.
            let next_fall = -dot(&point.gradient, &direction) / 2.0;
            let shrinkage = (next_fall / last_fall).min(0.95);
            let near = next_fall / (1.0 - shrinkage) <= self.tolerance.max(4.0 * f64::EPSILON) * point.cost.abs();
            let racing = shrinkage < 0.03 && last_fall.is_finite();
            if near && (was_near || racing) {
                // So short a step needs no line search, and when racing it doubles the digits.
                add_scaled(f64::from(racing), &direction, &mut point.theta);
                break true;
            }
            if costs.len() > self.max_iterations {
                break near;
            }
            let Some(next) = line_search::wolfe(objective, &point, &direction)? else {
                break near || next_fall <= 1e-10 * point.cost.abs().max(f64::EPSILON * costs[0].abs());
            };
            memory.remember(&point, &next);
            (last_fall, was_near) = (point.cost - next.cost, near);
            costs.push(next.cost);
            point = next;
        };
        Ok(Minimum { theta: point.theta, costs, converged })
    }
}

/// A step, the change in gradient that it caused, and their inner product.
struct Secant {
    step: Vec<f64>,
    change: Vec<f64>,
    curvature: f64,
}

#[derive(Default)]
struct Memory(VecDeque<Secant>);

impl Memory {
    fn remember(&mut self, from: &Point, to: &Point) {
        let difference = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<_>>();
        let (step, change) = (difference(&to.theta, &from.theta), difference(&to.gradient, &from.gradient));
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            self.0.truncate(REMEMBERED_STEPS - 1);
            self.0.push_front(Secant { step, change, curvature });
        }
    }

    /// Minus the inverse Hessian times the gradient, by the two-loop recursion.
    fn direction(&self, gradient: &[f64], objective: &dyn Objective) -> Vec<f64> {
        let mut direction: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
        let mut shares = Vec::new();
        for secant in &self.0 {
            let share = dot(&secant.step, &direction) / secant.curvature;
            add_scaled(-share, &secant.change, &mut direction);
            shares.push(share);
        }
        objective.precondition(&mut direction);
        if let Some(latest) = self.0.front() {
            let mut guessed_step = latest.change.clone();
            objective.precondition(&mut guessed_step);
            let scale = latest.curvature / dot(&latest.change, &guessed_step);
            direction.iter_mut().for_each(|value| *value *= scale);
        }
        for (secant, share) in self.0.iter().zip(shares).rev() {
            let back = dot(&secant.change, &direction) / secant.curvature;
            add_scaled(share - back, &secant.step, &mut direction);
        }
        direction
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rosenbrock(x: &[f64], gradient: &mut [f64]) -> f64 {
        let valley = x[1] - x[0] * x[0];
        gradient.copy_from_slice(&[-400.0 * x[0] * valley - 2.0 * (1.0 - x[0]), 200.0 * valley]);
        100.0 * valley * valley + (1.0 - x[0]).powi(2)
    }

    #[test]
    fn it_reaches_the_bottom_of_rosenbrocks_valley_or_says_that_it_has_not() {
        let minimize = |lbfgs: Lbfgs| lbfgs.minimize(&mut rosenbrock, vec![-1.2, 1.0], &Run::new()).unwrap();
        let minimum = minimize(Lbfgs::default());
        assert!(minimum.converged && minimum.theta.iter().all(|x| (x - 1.0).abs() < 1e-8), "{minimum:?}");
        assert!(minimum.costs.is_sorted_by(|a, b| a > b));
        let cut_short = minimize(Lbfgs { max_iterations: 5, ..Lbfgs::default() });
        assert_eq!((cut_short.converged, cut_short.costs.len()), (false, 6));
    }
}
