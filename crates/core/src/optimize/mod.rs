//! Minimising a smooth cost. Optimisers know nothing of data.
//!
//! An [`Objective`] is a cost with its gradient, and any [`Optimizer`] minimises any of them.
//!
//! ```
//! use schuss_core::Run;
//! use schuss_core::optimize::{Bfgs, GradientDescent, Newton, Optimizer, check_gradient};
//!
//! let mut bowl = |x: &[f64], gradient: &mut [f64]| {
//!     gradient[0] = 2.0 * (x[0] - 3.0);
//!     (x[0] - 3.0).powi(2)
//! };
//! assert!(check_gradient(&mut bowl, &[0.5])?.passed());
//! let optimizers: [&dyn Optimizer; 3] = [&GradientDescent::new(0.1), &Bfgs::default(), &Newton::default()];
//! for optimizer in optimizers {
//!     let minimum = optimizer.minimize(&mut bowl, vec![0.0], &Run::new())?;
//!     assert!(minimum.converged && (minimum.theta[0] - 3.0).abs() < 1e-6);
//! }
//! # Ok::<(), schuss_core::Error>(())
//! ```

mod bfgs;
mod check;
mod conjugate_gradient;
mod descent;
mod lbfgs;
mod line_search;
mod newton;
mod steering;
#[cfg(test)]
mod tests;
mod update;

pub use bfgs::Bfgs;
pub use check::{GradientCheck, check_gradient};
pub use conjugate_gradient::ConjugateGradient;
pub use descent::{GradientDescent, StochasticDescent};
pub use lbfgs::Lbfgs;
pub use newton::Newton;
pub use update::{Schedule, UpdateRule, Updater};

use crate::{Error, Result, Run};

/// A cost and its gradient.
pub trait Objective {
    /// Returns the cost at `theta`, and sets `gradient` to its gradient there.
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64>;

    /// Sets `hessian` to the second derivatives at `theta`, row by row, and returns true. If it
    /// returns false, [`Newton`] takes differences of gradients.
    fn hessian(&mut self, _theta: &[f64], _hessian: &mut [f64]) -> Result<bool> {
        Ok(false)
    }

    /// Learns the curvature at `theta`, for [`precondition`](Self::precondition). Returns whether
    /// what it learnt is good enough to replace what the optimiser has learnt from its steps.
    fn measure_curvature(&mut self, _theta: &[f64]) -> Result<bool> {
        Ok(false)
    }

    /// The share of its size by which the cost must fall before the curvature is measured again.
    fn curvature_lasts(&self) -> f64 {
        0.1
    }

    /// Multiplies `vector` by an approximate inverse of the Hessian, for [`Lbfgs`].
    fn precondition(&self, _vector: &mut [f64]) {}

    /// A [`RowObjective`] returns `Some(self)`, so that [`StochasticDescent`] finds its rows.
    fn as_rows(&mut self) -> Option<&mut dyn RowObjective> {
        None
    }
}

/// A function that returns the cost and fills in the gradient.
impl<F: FnMut(&[f64], &mut [f64]) -> f64> Objective for F {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        Ok(self(theta, gradient))
    }
}

/// A cost that is a mean over rows, so that a few of them give an estimate of its gradient.
pub trait RowObjective: Objective {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// Like [`eval`](Objective::eval), but estimated from these rows alone. Over all batches of
    /// one size, its mean is the whole cost and gradient, penalty included.
    fn eval_rows(&mut self, theta: &[f64], rows: &[usize], gradient: &mut [f64]) -> Result<f64>;
}

/// A way to find a minimum.
pub trait Optimizer {
    /// Minimises `objective`, beginning at `start`.
    fn minimize(&self, objective: &mut dyn Objective, start: Vec<f64>, run: &Run) -> Result<Minimum>;
}

/// Where an optimiser stopped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Minimum {
    /// The parameters that it ended with.
    pub theta: Vec<f64>,
    /// The cost at the start and after each iteration or epoch.
    pub costs: Vec<f64>,
    /// The parameters for each of those costs, if the optimiser was asked to record them.
    pub path: Vec<Vec<f64>>,
    /// Whether it met its tolerance, rather than its limit of iterations or a point with no way down.
    pub converged: bool,
}

impl Minimum {
    /// The last cost.
    pub fn cost(&self) -> f64 {
        self.costs[self.iterations()]
    }

    /// The number of iterations or epochs.
    pub fn iterations(&self) -> usize {
        self.costs.len() - 1
    }
}

/// Parameters with their cost and gradient.
#[derive(Clone)]
struct Point {
    theta: Vec<f64>,
    cost: f64,
    gradient: Vec<f64>,
}

impl Point {
    fn at(theta: Vec<f64>, objective: &mut dyn Objective) -> Result<Self> {
        let mut gradient = vec![0.0; theta.len()];
        let cost = objective.eval(&theta, &mut gradient)?;
        Ok(Self { theta, cost, gradient })
    }

    fn start(theta: Vec<f64>, objective: &mut dyn Objective) -> Result<Self> {
        if let Some(at) = theta.iter().position(|value| !value.is_finite()) {
            return Err(Error::data(format!("parameter {at} (counted from 0) of the starting point is {}", theta[at])));
        }
        Some(Self::at(theta, objective)?)
            .filter(Self::is_finite)
            .ok_or_else(|| Error::data("the cost or its gradient is not finite at the starting point"))
    }

    fn is_finite(&self) -> bool {
        self.cost.is_finite() && self.gradient.iter().all(|slope| slope.is_finite())
    }

    /// Whether a minimum that lies `fall` lower and `distance` away is as good as reached.
    ///
    /// The fall is judged against the cost. A cost that tends to zero has no size of its own, so
    /// there the fall and the distance are judged against the way come from `start`.
    fn is_near(&self, start: &Self, fall: f64, distance: f64, tolerance: f64) -> bool {
        let tolerance = tolerance.max(4.0 * f64::EPSILON);
        fall <= tolerance * self.cost.abs()
            || (fall <= tolerance * tolerance * (start.cost - self.cost)
                && distance <= tolerance * largest(&difference(&self.theta, &start.theta)))
    }
}

fn difference(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a - b).collect()
}

/// The largest size of any element.
fn largest(vector: &[f64]) -> f64 {
    vector.iter().fold(0.0, |most, value| value.abs().max(most))
}

fn require(name: &str, value: f64, rule: &str, holds: bool) -> Result<()> {
    match holds && value.is_finite() {
        true => Ok(()),
        false => Err(Error::usage(format!("{name} must be a finite number, {rule}, but it is {value}"))),
    }
}

/// Refuses a problem whose square matrix would take too much memory and time.
fn require_few(optimizer: &str, parameters: usize) -> Result<()> {
    const MOST: usize = 5000;
    if parameters <= MOST {
        return Ok(());
    }
    Err(Error::usage(format!("{optimizer} takes at most {MOST} parameters, but there are {parameters}"))
        .with_help("use L-BFGS or conjugate gradient, which hold no square matrix"))
}
