//! Limited-memory BFGS, begun from whatever curvature the objective knows.

use std::collections::VecDeque;

use schuss_kernels::dense::{add_scaled, dot};

use super::steering::{Heading, Limits, Secant, Steering};
use super::{Minimum, Objective, Optimizer, Point};
use crate::{Result, Run};

const REMEMBERED_STEPS: usize = 12;

/// A quasi-Newton optimiser that needs no learning rate, and little memory.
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
        let Self { tolerance, max_iterations, low_enough } = *self;
        Limits { tolerance, max_iterations, low_enough }.minimize(RecentSteps::default(), objective, start, run)
    }
}

impl Optimizer for Lbfgs {
    fn minimize(&self, objective: &mut dyn Objective, start: Vec<f64>, run: &Run) -> Result<Minimum> {
        Self::minimize(self, objective, start, run)
    }
}

#[derive(Default)]
struct RecentSteps {
    secants: VecDeque<Secant>,
    /// The cost at which the objective last measured its curvature.
    measured_at: Option<f64>,
}

impl Steering for RecentSteps {
    /// Minus the inverse Hessian times the gradient, by the two-loop recursion.
    fn heading(&mut self, point: &Point, objective: &mut dyn Objective, _: &Run) -> Result<Heading> {
        if self.measured_at.is_none_or(|then| then - point.cost > objective.curvature_lasts() * then.abs()) {
            self.measured_at = Some(point.cost);
            if objective.measure_curvature(&point.theta)? {
                self.secants.clear();
            }
        }
        let mut step: Vec<f64> = point.gradient.iter().map(|slope| -slope).collect();
        let mut shares = Vec::new();
        for secant in &self.secants {
            let share = dot(&secant.step, &step) / secant.curvature;
            add_scaled(-share, &secant.change, &mut step);
            shares.push(share);
        }
        objective.precondition(&mut step);
        let Some(latest) = self.secants.front() else {
            let informed = step.iter().zip(&point.gradient).any(|(step, slope)| *step != -slope);
            return Ok(if informed { Heading { step, informed } } else { Heading::downhill(point) });
        };
        let mut guessed_step = latest.change.clone();
        objective.precondition(&mut guessed_step);
        let scale = latest.curvature / dot(&latest.change, &guessed_step);
        step.iter_mut().for_each(|value| *value *= scale);
        for (secant, share) in self.secants.iter().zip(shares).rev() {
            let back = dot(&secant.change, &step) / secant.curvature;
            add_scaled(share - back, &secant.step, &mut step);
        }
        Ok(Heading { step, informed: guessed_step != latest.change })
    }

    fn remember(&mut self, from: &Point, to: &Point) {
        if let Some(secant) = Secant::between(from, to) {
            self.secants.truncate(REMEMBERED_STEPS - 1);
            self.secants.push_front(secant);
        }
    }

    fn forget(&mut self) -> bool {
        !std::mem::take(&mut self.secants).is_empty()
    }
}
