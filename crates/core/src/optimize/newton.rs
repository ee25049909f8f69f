//! Newton's method with a line search.

use schuss_kernels::factor::Cholesky;

use super::steering::{Heading, Limits, Steering};
use super::{Minimum, Objective, Optimizer, Point, require_few};
use crate::{Result, Run};

/// Newton's method, on the [objective's Hessian](Objective::hessian) or else on differences of
/// gradients. Where the cost bends downwards, the step is damped. It takes up to 5,000 parameters.
#[derive(Clone, Copy, Debug)]
pub struct Newton {
    /// Stops when the cost is estimated to be within this share of its minimum.
    pub tolerance: f64,
    /// Stops after this many steps in any case.
    pub max_iterations: usize,
}

impl Default for Newton {
    fn default() -> Self {
        Self { tolerance: 1e-10, max_iterations: 200 }
    }
}

impl Optimizer for Newton {
    fn minimize(&self, objective: &mut dyn Objective, start: Vec<f64>, run: &Run) -> Result<Minimum> {
        require_few("Newton's method", start.len())?;
        Limits::new(self.tolerance, self.max_iterations).minimize(Hessian, objective, start, run)
    }
}

struct Hessian;

impl Steering for Hessian {
    fn heading(&mut self, point: &Point, objective: &mut dyn Objective, run: &Run) -> Result<Heading> {
        let size = point.theta.len();
        let mut hessian = vec![0.0; size * size];
        let given = objective.hessian(&point.theta, &mut hessian)?;
        if !given {
            differences(point, objective, &mut hessian, run)?;
        }
        if !hessian.iter().all(|value| value.is_finite()) {
            return Ok(Heading::downhill(point));
        }
        // With a diagonal of ones, one damping suits parameters of any units.
        let root = |diagonal: &f64| if *diagonal == 0.0 { 1.0 } else { diagonal.abs().sqrt() };
        let scales: Vec<f64> = hessian.iter().step_by(size + 1).map(root).collect();
        let cell = |a: usize, b: usize| hessian[a * size + b].midpoint(hessian[b * size + a]) / scales[a] / scales[b];
        for damping in [1e-13, 1e-10, 1e-6, 1e-3, 0.1, 2.0, 10.0, 1e3] {
            run.check()?;
            let damped =
                (0..size * size).map(|at| cell(at / size, at % size) + damping * f64::from(at % (size + 1) == 0));
            if let Some(cholesky) = Cholesky::new(damped.collect(), size) {
                let mut step: Vec<f64> = point.gradient.iter().zip(&scales).map(|(slope, by)| -slope / by).collect();
                cholesky.solve(&mut step);
                step.iter_mut().zip(&scales).for_each(|(value, by)| *value /= by);
                return Ok(Heading { step, informed: given && damping <= 1e-10 });
            }
        }
        Ok(Heading::downhill(point))
    }
}

/// Sets each row of `hessian` to a central difference of gradients.
fn differences(point: &Point, objective: &mut dyn Objective, hessian: &mut [f64], run: &Run) -> Result<()> {
    let (mut theta, mut below) = (point.theta.clone(), point.gradient.clone());
    for (i, (row, &centre)) in hessian.chunks_exact_mut(theta.len()).zip(&point.theta).enumerate() {
        run.check()?;
        let reach = 1e-6 * centre.abs().max(1e-2);
        theta[i] = centre + reach;
        objective.eval(&theta, row)?;
        theta[i] = centre - reach;
        objective.eval(&theta, &mut below)?;
        theta[i] = centre;
        row.iter_mut().zip(&below).for_each(|(above, below)| *above = (*above - below) / (2.0 * reach));
    }
    Ok(())
}
