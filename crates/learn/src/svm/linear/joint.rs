//! The machine of Crammer and Singer, in which a row pays once, for the rival class that comes nearest.
//!
//! Each step solves for one row's coefficients in all the planes, which add up to zero.

use schuss_core::{Result, Run};

use super::problem::{Problem, Solution};

impl Problem<'_> {
    /// A plane for each of so many `classes`. The intercept is penalised as a column of ones beside the centred rows.
    pub fn solve_jointly(&self, codes: &[usize], classes: usize, run: &Run) -> Result<Vec<Solution>> {
        let (design, one, mut rng) = (self.design, f64::from(self.intercept), run.rng(0));
        let (mut planes, mut all) = (vec![vec![0.0; design.columns() + 1]; classes], vec![0.0; codes.len() * classes]);
        let mut order: Vec<usize> = (0..codes.len()).filter(|&row| design.squared_lengths[row] + one > 0.0).collect();
        let (mut iterations, mut converged, mut passes, mut active) = (0, false, 0, order.len());
        // Most passes skip the rows that have settled, and so count for less than an iteration.
        while iterations < self.max_iterations && !converged {
            run.check()?;
            rng.shuffle(&mut order[..active]);
            let (mut worst, was_whole, mut at) = (0.0_f64, active == order.len(), 0);
            passes += active;
            while let Some(&row) = order[..active].get(at) {
                let (own, square) = (&mut all[row * classes..][..classes], design.squared_lengths[row] + one);
                let limit = |class: usize| if class == codes[row] { self.costs[row] } else { 0.0 };
                let slopes =
                    Vec::from_iter((0..classes).map(|k| self.value(row, &planes[k]) + f64::from(k != codes[row])));
                let least_free =
                    (0..classes).filter(|&k| own[k] < limit(k)).map(|k| slopes[k]).fold(f64::MAX, f64::min);
                let violation = slopes.iter().fold(f64::MIN, |most, &slope| most.max(slope)) - least_free;
                worst = worst.max(violation);
                if violation <= 0.0 && (0..classes).filter(|&k| own[k] < limit(k)).count() == 1 {
                    active -= 1;
                    order.swap(at, active);
                    continue;
                }
                at += 1;
                // Each coefficient lies below its limit by its `excess` over the level at which they add to zero.
                let excess = Vec::from_iter((0..classes).map(|k| limit(k) - own[k] + slopes[k] / square));
                let level = level_that_leaves(self.costs[row], excess.clone());
                for (class, plane) in planes.iter_mut().enumerate() {
                    let best = limit(class) - (excess[class] - level).max(0.0);
                    let change = best - std::mem::replace(&mut own[class], best);
                    if change != 0.0 {
                        design.add(row, change, plane);
                        plane[design.columns()] += one * change;
                    }
                }
            }
            (iterations, converged) =
                (1 + passes / (10 * order.len().max(1)), was_whole && worst <= 100.0 * self.tolerance);
            if worst <= 100.0 * self.tolerance {
                active = order.len();
            }
        }
        Ok(planes
            .into_iter()
            .map(|plane| Solution { plane, coefficients: Vec::new(), iterations, converged })
            .collect())
    }
}

/// The level above which the `heights` add up to `total`.
fn level_that_leaves(total: f64, mut heights: Vec<f64>) -> f64 {
    heights.sort_unstable_by(|a, b| b.total_cmp(a));
    let levels = heights.iter().zip(1..).scan(-total, |sum, (height, count)| {
        *sum += height;
        Some(*sum / f64::from(count))
    });
    levels.fold(f64::MIN, f64::max)
}
