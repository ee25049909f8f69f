//! BFGS with the whole inverse Hessian.

use schuss_kernels::dense::{add_scaled, dot, times_vector};

use super::steering::{Heading, Limits, Secant, Steering};
use super::{Minimum, Objective, Optimizer, Point, require_few};
use crate::{Result, Run};

/// A quasi-Newton optimiser that learns a square matrix from its steps. It takes up to 5,000 parameters.
#[derive(Clone, Copy, Debug)]
pub struct Bfgs {
    /// Stops when the cost is estimated to be within this share of its minimum.
    pub tolerance: f64,
    /// Stops after this many steps in any case.
    pub max_iterations: usize,
}

impl Default for Bfgs {
    fn default() -> Self {
        Self { tolerance: 1e-10, max_iterations: 1000 }
    }
}

impl Optimizer for Bfgs {
    fn minimize(&self, objective: &mut dyn Objective, start: Vec<f64>, run: &Run) -> Result<Minimum> {
        require_few("BFGS", start.len())?;
        Limits::new(self.tolerance, self.max_iterations).minimize(InverseHessian(Vec::new()), objective, start, run)
    }
}

/// Empty until a step has shown some curvature.
struct InverseHessian(Vec<f64>);

impl Steering for InverseHessian {
    fn heading(&mut self, point: &Point, _: &mut dyn Objective, _: &Run) -> Result<Heading> {
        if self.0.is_empty() {
            return Ok(Heading::downhill(point));
        }
        let mut step = vec![0.0; point.theta.len()];
        times_vector(&self.0, &point.gradient, &mut step);
        step.iter_mut().for_each(|value| *value = -*value);
        Ok(Heading { step, informed: false })
    }

    fn remember(&mut self, from: &Point, to: &Point) {
        let Some(Secant { step, change, curvature }) = Secant::between(from, to) else { return };
        let size = step.len();
        if self.0.is_empty() {
            let scale = curvature / dot(&change, &change);
            self.0.resize(size * size, 0.0);
            self.0.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal = scale);
        }
        let mut guessed = vec![0.0; size];
        times_vector(&self.0, &change, &mut guessed);
        let stretch = 1.0 + dot(&change, &guessed) / curvature;
        for (i, row) in self.0.chunks_exact_mut(size).enumerate() {
            add_scaled((stretch * step[i] - guessed[i]) / curvature, &step, row);
            add_scaled(-step[i] / curvature, &guessed, row);
        }
    }

    fn forget(&mut self) -> bool {
        !std::mem::take(&mut self.0).is_empty()
    }
}
