//! Nonlinear conjugate gradient.

use schuss_kernels::dense::{add_scaled, dot};

use super::line_search::Wolfe;
use super::steering::{Heading, Limits, Secant, Steering};
use super::{Minimum, Objective, Optimizer, Point};
use crate::{Result, Run};

/// Conjugate gradient by the rule of Hestenes and Stiefel. It needs no learning rate, and keeps
/// only its last step.
#[derive(Clone, Copy, Debug)]
pub struct ConjugateGradient {
    /// Stops when the cost is estimated to be within this share of its minimum.
    pub tolerance: f64,
    /// Stops after this many steps in any case.
    pub max_iterations: usize,
}

impl Default for ConjugateGradient {
    fn default() -> Self {
        Self { tolerance: 1e-10, max_iterations: 10_000 }
    }
}

impl Optimizer for ConjugateGradient {
    fn minimize(&self, objective: &mut dyn Objective, start: Vec<f64>, run: &Run) -> Result<Minimum> {
        Limits::new(self.tolerance, self.max_iterations).minimize(LastStep(None), objective, start, run)
    }
}

/// The last step, and the fall that the slope at its beginning promised.
struct LastStep(Option<(Secant, f64)>);

impl Steering for LastStep {
    const WOLFE: Wolfe = Wolfe::Strong;
    /// In a narrow valley, several short steps come between two long ones.
    const PATIENCE: usize = 10;

    fn heading(&mut self, point: &Point, _: &mut dyn Objective, _: &Run) -> Result<Heading> {
        let Some((last, promised)) = &self.0 else { return Ok(Heading::downhill(point)) };
        let mut step: Vec<f64> = point.gradient.iter().map(|slope| -slope).collect();
        let share = dot(&point.gradient, &last.change) / last.curvature;
        // A share that is negative, or would turn the step uphill, starts afresh from the gradient.
        if share > 0.0 && share * dot(&point.gradient, &last.step) < dot(&step, &step) {
            add_scaled(share, &last.step, &mut step);
        }
        let scale = promised / dot(&point.gradient, &step);
        step.iter_mut().for_each(|value| *value *= scale);
        Ok(Heading { step, informed: false })
    }

    fn remember(&mut self, from: &Point, to: &Point) {
        self.0 = Secant::between(from, to).map(|secant| {
            let promised = dot(&from.gradient, &secant.step);
            (secant, promised)
        });
    }

    fn forget(&mut self) -> bool {
        self.0.take().is_some()
    }
}
