//! Comparing a gradient with differences of the cost.

use std::fmt;

use super::{Objective, Point};
use crate::{Error, Result};

/// Steps relative to a parameter's size. The later ones are tried only if the first disagrees:
/// shorter for a kink nearby or a parameter of small units, longer against rounding.
const STEPS: [f64; 5] = [1e-5, 1e-7, 1e-3, 1e-9, 1e-11];
const CLEARLY_RIGHT: f64 = 1e-7;

/// How a gradient compares with central differences. It prints as a verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GradientCheck {
    /// The parameter with the largest error, counted from 0.
    pub worst: usize,
    /// Its relative error.
    pub error: f64,
    /// The gradient that the objective gave.
    pub analytic: Vec<f64>,
    /// The gradient by differences.
    pub numeric: Vec<f64>,
}

impl GradientCheck {
    /// The largest relative error that passes.
    pub const TOLERANCE: f64 = 1e-5;

    /// Whether every parameter's slope agrees.
    pub fn passed(&self) -> bool {
        self.error <= Self::TOLERANCE
    }
}

impl fmt::Display for GradientCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verdict, at) = (if self.passed() { "agrees with the cost" } else { "is wrong" }, self.worst);
        write!(
            f,
            "the gradient {verdict}: at worst, parameter {at} (counted from 0) has slope {:.6e}, \
             and differences give {:.6e} (relative error {:.1e})",
            self.analytic[at], self.numeric[at], self.error
        )
    }
}

/// Compares the gradient at `theta` with central differences, at two or more evaluations for each
/// parameter. Choose a point that lies on no kink.
pub fn check_gradient(objective: &mut dyn Objective, theta: &[f64]) -> Result<GradientCheck> {
    if theta.is_empty() {
        return Err(Error::usage("there are no parameters to check"));
    }
    let Point { mut theta, cost, gradient: analytic } = Point::start(theta.to_vec(), objective)?;
    let (mut numeric, mut errors) = (vec![f64::NAN; theta.len()], vec![f64::INFINITY; theta.len()]);
    let mut nearby = analytic.clone();
    for (i, &slope) in analytic.iter().enumerate() {
        let (centre, size) = (theta[i], theta[i].abs().max(1.0));
        // A slope near zero is judged against the rounding of the cost, and against the slopes beside it.
        let mut scale = slope.abs().max(1e-5 * cost.abs() / size).max(f64::MIN_POSITIVE);
        for step in STEPS {
            let (above, below) = (centre + step * size, centre - step * size);
            theta[i] = above;
            let cost_above = objective.eval(&theta, &mut nearby)?;
            theta[i] = below;
            let found = (cost_above - objective.eval(&theta, &mut nearby)?) / (above - below);
            if step == STEPS[1] && nearby[i].is_finite() {
                scale = scale.max(100.0 * (nearby[i] - slope).abs());
            }
            let error = (found - slope).abs() / scale.max(found.abs());
            if error < errors[i] {
                (numeric[i], errors[i]) = (found, error);
            }
            if error <= CLEARLY_RIGHT {
                break;
            }
        }
        theta[i] = centre;
    }
    let worst = (0..errors.len()).fold(0, |worst, i| if errors[i] > errors[worst] { i } else { worst });
    Ok(GradientCheck { worst, error: errors[worst], analytic, numeric })
}
