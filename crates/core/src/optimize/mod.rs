//! Minimising a smooth cost. Optimisers know nothing of rows.

mod lbfgs;
mod line_search;

pub use lbfgs::Lbfgs;

use crate::Result;

/// A cost and its gradient.
pub trait Objective {
    /// Returns the cost at `theta`, and sets `gradient` to its gradient there.
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64>;

    /// Learns the curvature at `theta`, for [`precondition`](Self::precondition). Returns whether
    /// what it learnt is good enough to replace what the optimiser has learnt from its steps.
    fn measure_curvature(&mut self, _theta: &[f64]) -> Result<bool> {
        Ok(false)
    }

    /// Multiplies `vector` by an approximate inverse of the Hessian.
    fn precondition(&self, _vector: &mut [f64]) {}
}

/// A function that returns the cost and fills in the gradient.
impl<F: FnMut(&[f64], &mut [f64]) -> f64> Objective for F {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        Ok(self(theta, gradient))
    }
}

/// Where an optimiser stopped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Minimum {
    /// The best parameters found.
    pub theta: Vec<f64>,
    /// The cost at the start and after each iteration.
    pub costs: Vec<f64>,
    /// Whether it met its tolerance, rather than its limit of iterations.
    pub converged: bool,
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

    fn is_finite(&self) -> bool {
        self.cost.is_finite() && self.gradient.iter().all(|slope| slope.is_finite())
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
