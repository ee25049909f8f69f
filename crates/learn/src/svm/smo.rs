//! Sequential minimal optimisation, for classes and numbers alike.
//!
//! It maximises `Σ yᵢaᵢ − ε Σ |aᵢ| − ½ aᵀKa` over coefficients `a` that add up to zero and stay
//! within their bounds. The slope along `aᵢ` is the residual `yᵢ − (Ka)ᵢ`, give or take `ε`. At the
//! optimum, no coefficient that can rise has a higher slope than one that can fall.
//!
//! Each round takes a working set of the worst offenders, improves it a pair at a time on its own
//! small matrix, and then updates every residual with the kernel rows of those that moved. Once
//! most coefficients have settled, the rest are solved as a smaller problem of the same kind.

use schuss_core::{Result, Run};
use schuss_kernels::dense::add_scaled;
use schuss_kernels::pairs::{best_partner, steepest};

use super::cache::{KernelRows, RowCache};
use super::kernel::overflow;

/// The rows in a working set. Its matrix fits in a core's cache.
const WORKING_SET: usize = 384;
/// A problem is narrowed to its unsettled rows once they are this many times fewer.
const SHRINKAGE: usize = 2;
/// How many times smaller the gap gets before the settled rows are looked at again.
const DEPTH: f64 = 1e4;
const MOST_STEPS_PER_ROUND: usize = 20_000;
/// What a round costs beside its steps, counted in steps.
const ROUND_COST: usize = 4000;

/// The limit on work for a problem of this many rows, in steps: far above what scaled columns need.
pub(super) fn budget(rows: usize) -> usize {
    10_000_000 + 3000 * rows
}

#[derive(Clone)]
pub(super) struct Problem {
    pub targets: Vec<f64>,
    /// The lowest and highest value of each coefficient, with zero between them.
    pub bounds: Vec<(f64, f64)>,
    pub epsilon: f64,
    /// The difference in slopes that counts as none.
    pub tolerance: f64,
    pub budget: usize,
    /// The most pairs to move.
    pub most_steps: usize,
}

pub(super) struct Solution {
    pub coefficients: Vec<f64>,
    pub intercept: f64,
    /// `Ka + intercept` for every row, also for those whose bounds kept them out.
    pub decisions: Vec<f64>,
    pub steps: usize,
    pub converged: bool,
}

impl Problem {
    pub fn solve<K: KernelRows>(&self, cache: &mut RowCache<K>, run: &Run) -> Result<Solution> {
        let mut all =
            State::new(vec![0.0; self.targets.len()], self.targets.clone(), self.bounds.clone(), self.epsilon);
        let mut effort = Effort { budget: self.budget, most_steps: self.most_steps, rounds: 0, steps: 0 };
        all.optimise(cache, self.tolerance, &mut effort, run)?;
        let (intercept, converged) = (all.intercept(), all.gap() <= self.tolerance);
        let decisions = self.targets.iter().zip(&all.residuals).map(|(y, residual)| y - residual + intercept).collect();
        Ok(Solution { coefficients: all.coefficients, intercept, decisions, steps: effort.steps, converged })
    }
}

struct Effort {
    budget: usize,
    most_steps: usize,
    rounds: usize,
    steps: usize,
}

impl Effort {
    fn is_spent(&self) -> bool {
        self.steps + self.rounds * ROUND_COST >= self.budget || self.steps >= self.most_steps
    }
}

/// The coefficients of all rows or of some.
struct State {
    coefficients: Vec<f64>,
    residuals: Vec<f64>,
    bounds: Vec<(f64, f64)>,
    epsilon: f64,
    /// What to add to a residual for the slope just above the coefficient; −∞ at its upper bound.
    rising: Vec<f64>,
    /// The same for the slope just below; +∞ at the lower bound.
    falling: Vec<f64>,
}

impl State {
    fn new(coefficients: Vec<f64>, residuals: Vec<f64>, bounds: Vec<(f64, f64)>, epsilon: f64) -> Self {
        let (rising, falling) = (vec![0.0; bounds.len()], vec![0.0; bounds.len()]);
        let mut state = Self { coefficients, residuals, bounds, epsilon, rising, falling };
        (0..state.bounds.len()).for_each(|i| state.set(i, state.coefficients[i]));
        state
    }

    fn part(&self, set: &[usize]) -> Self {
        let take = |values: &[f64]| set.iter().map(|&row| values[row]).collect();
        let bounds = set.iter().map(|&row| self.bounds[row]).collect();
        Self::new(take(&self.coefficients), take(&self.residuals), bounds, self.epsilon)
    }

    fn set(&mut self, i: usize, value: f64) {
        let ((low, high), epsilon) = (self.bounds[i], self.epsilon);
        let offset = |positive: bool| if positive { -epsilon } else { epsilon };
        self.coefficients[i] = value;
        self.rising[i] = if value < high { offset(value >= 0.0) } else { f64::NEG_INFINITY };
        self.falling[i] = if value > low { offset(value > 0.0) } else { f64::INFINITY };
    }

    /// Works in rounds until the gap is within `goal`, nothing moves, or the budget is spent.
    fn optimise<K: KernelRows>(
        &mut self,
        cache: &mut RowCache<K>,
        goal: f64,
        effort: &mut Effort,
        run: &Run,
    ) -> Result<()> {
        let mut set = Vec::new();
        while !effort.is_spent() && self.gap() > goal {
            run.check()?;
            effort.rounds += 1;
            let unsettled = self.unsettled();
            let (rows, part) = if unsettled.len() > WORKING_SET && unsettled.len() * SHRINKAGE <= self.bounds.len() {
                let mut part = self.part(&unsettled);
                part.optimise(&mut cache.narrowed(&unsettled), goal.max(self.gap() / DEPTH), effort, run)?;
                (&unsettled, part)
            } else {
                set = self.working_set(&set);
                // Solving a part exactly is wasted while the rest is far from its optimum.
                let goal = if set.len() < WORKING_SET { goal } else { goal.max(self.gap() / 10.0) };
                let mut part = self.part(&set);
                let most = MOST_STEPS_PER_ROUND.min(effort.most_steps - effort.steps);
                effort.steps += part.move_pairs(&cache.kernel.among(&set, run), goal, most)?;
                (&set, part)
            };
            let moves = self.adopt(rows, &part);
            if moves.is_empty() {
                break;
            }
            cache.add_rows(&moves, &mut self.residuals, run)?;
            if !self.residuals.iter().all(|residual| residual.is_finite()) {
                return Err(overflow());
            }
        }
        Ok(())
    }

    /// Takes over the coefficients of a part, and returns each row that moved with how far it fell.
    fn adopt(&mut self, rows: &[usize], part: &Self) -> Vec<(usize, f64)> {
        let mut moves = Vec::new();
        for (&row, &new) in rows.iter().zip(&part.coefficients) {
            if new != self.coefficients[row] {
                moves.push((row, self.coefficients[row] - new));
                self.set(row, new);
            }
        }
        moves
    }

    /// The rows that could gain from a move with some other row.
    fn unsettled(&self) -> Vec<usize> {
        let (top, bottom) = self.extremes();
        let offends =
            |&i: &usize| self.residuals[i] + self.rising[i] > bottom || self.residuals[i] + self.falling[i] < top;
        (0..self.bounds.len()).filter(offends).collect()
    }

    /// Whether a coefficient is neither zero nor at a bound, so that its row lies on the margin.
    fn is_free(&self, i: usize) -> bool {
        self.coefficients[i] != 0.0 && self.rising[i].is_finite() && self.falling[i].is_finite()
    }

    /// The highest slope of a coefficient that can rise, and the lowest of one that can fall.
    fn extremes(&self) -> (f64, f64) {
        let falling = self.residuals.iter().zip(&self.falling).map(|(residual, offset)| residual + offset);
        (steepest(&self.residuals, &self.rising).1, falling.fold(f64::INFINITY, f64::min))
    }

    fn gap(&self) -> f64 {
        let (top, bottom) = self.extremes();
        top - bottom
    }

    /// The slope that free coefficients share or, if there are none, the middle of those allowed.
    fn intercept(&self) -> f64 {
        let free = (0..self.bounds.len()).filter(|&i| self.is_free(i));
        let (count, sum) =
            free.fold((0.0, 0.0), |(count, sum), i| (count + 1.0, sum + self.residuals[i] + self.rising[i]));
        let (top, bottom) = self.extremes();
        if count > 0.0 { sum / count } else { top.midpoint(bottom) }
    }

    /// The rows with the most extreme slopes, then the newest free rows of the last set: without
    /// those, one round would undo the work of the one before.
    fn working_set(&self, last: &[usize]) -> Vec<usize> {
        let kept: Vec<usize> = last.iter().copied().filter(|&i| self.is_free(i)).take(WORKING_SET / 2).collect();
        let mut taken = vec![false; self.bounds.len()];
        kept.iter().for_each(|&i| taken[i] = true);
        let ranked = |offsets: &[f64], sign: f64| {
            let slopes = self.residuals.iter().zip(offsets).map(|(residual, offset)| sign * (residual + offset));
            let mut slopes: Vec<(f64, usize)> = slopes.zip(0..).filter(|(slope, _)| slope.is_finite()).collect();
            let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
            if slopes.len() > WORKING_SET {
                slopes.select_nth_unstable_by(WORKING_SET, order);
                slopes.truncate(WORKING_SET);
            }
            slopes.sort_unstable_by(order);
            slopes
        };
        let sides = [ranked(&self.rising, -1.0), ranked(&self.falling, 1.0)];
        let in_turn = (0..WORKING_SET).flat_map(|rank| sides.iter().filter_map(move |side| Some(side.get(rank)?.1)));
        let new = in_turn.filter(|&i| !std::mem::replace(&mut taken[i], true));
        new.take(WORKING_SET - kept.len()).chain(kept).collect()
    }

    /// Moves at `most` so many pairs until the gap is within `goal`, and returns how many it moved.
    fn move_pairs(&mut self, kernel: &[Vec<f64>], goal: f64, most: usize) -> Result<usize> {
        let mut flatness = Flatness::new(kernel);
        for step in 0..most {
            // The steepest coefficient rises, and the one that gains most with it falls.
            let (i, top) = steepest(&self.residuals, &self.rising);
            let flatness = flatness.row(i)?;
            let (j, bottom) = best_partner(top, &self.residuals, &self.falling, flatness);
            if !(top - bottom).is_finite() || top - bottom <= goal {
                return Ok(step);
            }

            // Go to the top of the parabola, unless a bound or the corner at zero comes first.
            let (up, down) = (self.coefficients[i], self.coefficients[j]);
            let ceiling = if up < 0.0 { 0.0 } else { self.bounds[i].1 };
            let floor = if down > 0.0 { 0.0 } else { self.bounds[j].0 };
            let ideal = (top - (self.residuals[j] + self.falling[j])) * flatness[j];
            let length = ideal.min(ceiling - up).min(down - floor);
            // A coefficient that rounding alone keeps from its limit would pass for a free one.
            let reaches = |room: f64| length >= room * (1.0 - 1e-12);
            self.set(i, if reaches(ceiling - up) { ceiling } else { up + length });
            self.set(j, if reaches(down - floor) { floor } else { down - length });
            add_scaled(up - self.coefficients[i], &kernel[i], &mut self.residuals);
            add_scaled(down - self.coefficients[j], &kernel[j], &mut self.residuals);
        }
        Ok(most)
    }
}

/// One over the curvature `Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ` along each pair, worked out for a row when first needed.
struct Flatness<'a> {
    kernel: &'a [Vec<f64>],
    diagonal: Vec<f64>,
    rows: Vec<Vec<f64>>,
}

impl<'a> Flatness<'a> {
    fn new(kernel: &'a [Vec<f64>]) -> Self {
        let diagonal = kernel.iter().enumerate().map(|(i, row)| row[i]).collect();
        Self { kernel, diagonal, rows: vec![Vec::new(); kernel.len()] }
    }

    fn row(&mut self, i: usize) -> Result<&[f64]> {
        // Only overflow leaves the search for the steepest row with no row.
        let row = self.rows.get_mut(i).ok_or_else(overflow)?;
        if row.is_empty() {
            // Equal rows, and kernels that are not positive definite, have no curvature to divide by.
            let own = self.diagonal[i];
            let least = own.abs() * 1e-12 + 1e-150;
            row.extend(self.diagonal.iter().zip(&self.kernel[i]).map(|(d, k)| (own + d - 2.0 * k).max(least).recip()));
            if !self.kernel[i].iter().fold(true, |all, value| all & value.is_finite()) {
                return Err(overflow());
            }
        }
        Ok(row)
    }
}
