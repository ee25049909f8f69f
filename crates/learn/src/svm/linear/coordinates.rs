//! Dual coordinate descent: each row's coefficient in turn goes to its best value.

use schuss_core::{Result, Run};

use super::problem::{Problem, Solution};

/// It gives up when so many passes' worth of work cut the violation by less than [`LEAST_GAIN`].
/// It is more patient with more columns than rows, where a step of Newton's method costs many passes.
const PASSES_PER_CHECK: (usize, usize) = (8, 50);
const LEAST_GAIN: f64 = 2.0;

impl Problem<'_> {
    /// Sweeps the rows in random orders until no row violates the conditions for an optimum by more
    /// than the tolerance, progress is slow, or half the iterations are spent. Rows that stay far
    /// from the margin are set aside.
    ///
    /// The intercept is the multiplier of `Σ a = 0`. Within a sweep it acts as one more column, and
    /// after each it takes a step of its own, so that in the end it bears no penalty.
    pub(super) fn descend_coordinates(&self, members: &[usize], solution: &mut Solution, run: &Run) -> Result<()> {
        let Solution { plane, coefficients, iterations, converged } = solution;
        let (design, last) = (self.design, plane.len() - 1);
        let mean_length = design.squared_lengths.iter().sum::<f64>() / design.rows() as f64;
        let lever = if self.intercept { (mean_length / 4.0).max(1e-100) } else { 0.0 };
        let patience = if design.columns() < design.rows() { PASSES_PER_CHECK.0 } else { PASSES_PER_CHECK.1 };
        let (mut active, mut rng) = (members.to_vec(), run.rng(1));
        let (mut total, mut worst, mut visits, mut checked) = (0.0, f64::INFINITY, 0, (0, f64::INFINITY));
        while *iterations < self.max_iterations.div_ceil(2) {
            run.check()?;
            rng.shuffle(&mut active);
            let (everyone, far) = (active.len() == members.len(), std::mem::take(&mut worst));
            visits += active.len().max(members.len().div_ceil(32));
            active.retain(|&row| {
                let (old, length) = (coefficients[row], design.squared_lengths[row] + lever);
                let curvature = (length + self.softness(row)).max(1e-200);
                let pull = self.targets[row] - self.value(row, plane) + old * length;
                let (ideal, new) = self.best_coefficient(row, pull, curvature);
                let distance = (ideal - old).abs() * curvature;
                if new == old {
                    return distance.max(self.epsilon.unwrap_or(0.0) - pull.abs()) <= far;
                }
                design.add(row, new - old, plane);
                plane[last] += lever * (new - old);
                total += new - old;
                (coefficients[row], worst) = (new, distance.max(worst));
                true
            });
            *iterations = visits.div_ceil(members.len().max(1));
            if self.intercept && total != 0.0 {
                plane[last] += lever * total;
                let size: f64 = coefficients.iter().map(|a| a.abs()).sum();
                worst = worst.max(total.abs() * lever.max(1.0 / size.max(f64::MIN_POSITIVE)));
            }
            if worst <= self.tolerance {
                *converged = everyone;
                if everyone {
                    break;
                }
                (active, worst, checked.1) = (members.to_vec(), f64::INFINITY, f64::INFINITY);
            } else if *iterations >= checked.0 {
                if worst * LEAST_GAIN >= checked.1 {
                    break;
                }
                checked = (*iterations + patience, worst);
            }
        }
        Ok(())
    }
}
