//! One linear machine's problem, for classes and numbers alike.
//!
//! Its dual maximises `Σ (yᵢaᵢ − ε|aᵢ| − ½ Dᵢaᵢ²) − ½ |w|²` with `w = Σ aᵢxᵢ`, over coefficients `a`
//! within their bounds that, if there is an intercept, add up to zero. The hinge has `D = 0` and
//! bounds of `cost`; its square has `D = 1 / (2 cost)` and no bound but the sign of a class.

use schuss_core::{Result, Run};

use super::design::Design;
use crate::svm::kernel::overflow;

#[derive(Clone)]
pub(super) struct Problem<'a> {
    pub design: &'a Design,
    /// ±1 for classes.
    pub targets: Vec<f64>,
    /// Each row's weight times `c`. A row of cost 0 takes no part.
    pub costs: Vec<f64>,
    /// For numbers, the largest error that costs nothing.
    pub epsilon: Option<f64>,
    pub squared: bool,
    pub intercept: bool,
    pub tolerance: f64,
    pub max_iterations: usize,
}

pub(super) struct Solution {
    /// The weight of each column, and last the intercept, both for the design's origin.
    pub plane: Vec<f64>,
    pub coefficients: Vec<f64>,
    pub iterations: usize,
    pub converged: bool,
}

impl Problem<'_> {
    /// Coordinate descent is fastest on wide sparse rows. Where it crawls, Newton's method takes over.
    pub fn solve(&self, run: &Run) -> Result<Solution> {
        let members: Vec<usize> = (0..self.costs.len()).filter(|&row| self.costs[row] > 0.0).collect();
        let (plane, coefficients) = (vec![0.0; self.design.columns() + 1], vec![0.0; self.costs.len()]);
        let mut solution = Solution { plane, coefficients, iterations: 0, converged: false };
        self.descend_coordinates(&members, &mut solution, run)?;
        self.finish_by_newton(&members, &mut solution, run)?;
        if solution.plane.iter().all(|weight| weight.is_finite()) { Ok(solution) } else { Err(overflow()) }
    }

    /// The value of a row under a `plane`.
    #[inline]
    pub fn value(&self, row: usize, plane: &[f64]) -> f64 {
        self.design.dot(row, plane) + plane[plane.len() - 1]
    }

    /// `Dᵢ`
    #[inline]
    pub fn softness(&self, row: usize) -> f64 {
        if self.squared { 0.5 / self.costs[row] } else { 0.0 }
    }

    /// The `a` that maximises `pull·a − ε|a| − ½ curvature·a²` without bounds, and within the row's.
    #[inline]
    pub fn best_coefficient(&self, row: usize, pull: f64, curvature: f64) -> (f64, f64) {
        let ideal = (pull.abs() - self.epsilon.unwrap_or(0.0)).max(0.0).copysign(pull) / curvature;
        let limit = if self.squared { f64::INFINITY } else { self.costs[row] };
        let allowed = self.epsilon.is_some() || ideal * self.targets[row] > 0.0;
        (ideal, if allowed { ideal.max(-limit).min(limit) } else { 0.0 })
    }
}
