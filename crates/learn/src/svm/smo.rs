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
use schuss_kernels::pairs::{best_partner, extremes, steepest};

use super::cache::{KernelRows, RowCache};
use super::kernel::overflow;

/// How many times smaller a working set's gap gets in a round. More is wasted while the rest is far off.
const ROUND_DEPTH: f64 = 4.0;
/// How many times smaller the gap gets before the settled rows are looked at again.
const DEPTH: f64 = 1e4;
const MOST_STEPS_PER_ROUND: usize = 20_000;
/// What a round costs beside its steps, counted in steps.
const ROUND_COST: usize = 4000;

/// The work that is allowed and that is done.
pub(super) struct Effort {
    pub budget: usize,
    most_steps: usize,
    rounds: usize,
    pub steps: usize,
}

impl Effort {
    pub fn new(budget: usize, most_steps: usize) -> Self {
        Self { budget, most_steps, rounds: 0, steps: 0 }
    }

    fn is_spent(&self) -> bool {
        self.steps + self.rounds * ROUND_COST >= self.budget || self.steps >= self.most_steps
    }
}

/// How a problem is cut up, given what a value of its kernel costs.
struct Pace {
    /// The rows in a working set.
    working_set: usize,
    /// The problem is narrowed to its unsettled rows once they are so few.
    narrow_at: usize,
}

impl Pace {
    fn new(rows: usize, cost: usize, is_cheap: bool) -> Self {
        // A working set's matrix and a narrowed problem's are computed anew, so a costly kernel
        // gets small ones, or else the whole matrix once.
        let (part, shrinkage) = if is_cheap { (384, 2) } else { (192, 4) };
        let working_set = if rows <= (2 * cost).clamp(384, 2048) { rows } else { part };
        Self { working_set, narrow_at: rows / shrinkage }
    }
}

/// The coefficients of all rows or of some.
pub(super) struct State {
    pub coefficients: Vec<f64>,
    pub residuals: Vec<f64>,
    bounds: Vec<(f64, f64)>,
    epsilon: f64,
    /// What to add to a residual for the slope just above the coefficient; −∞ at its upper bound.
    rising: Vec<f64>,
    /// The same for the slope just below; +∞ at the lower bound.
    falling: Vec<f64>,
}

impl State {
    pub fn new(coefficients: Vec<f64>, residuals: Vec<f64>, bounds: Vec<(f64, f64)>, epsilon: f64) -> Self {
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
    pub fn optimise<K: KernelRows>(
        &mut self,
        cache: &mut RowCache<'_, K>,
        goal: f64,
        effort: &mut Effort,
        run: &Run,
    ) -> Result<()> {
        let (pace, mut set) = (Pace::new(self.bounds.len(), cache.cost(), cache.is_cheap()), Vec::new());
        while !effort.is_spent() {
            let (top, bottom) = self.extremes();
            let gap = top - bottom;
            if gap <= goal || gap.is_nan() {
                break;
            }
            run.check()?;
            effort.rounds += 1;
            let unsettled = self.unsettled(top, bottom).filter(|&is| is).count();
            let has_moved = if unsettled > pace.working_set && unsettled <= pace.narrow_at {
                let rows = (0..).zip(self.unsettled(top, bottom)).filter_map(|(row, is)| is.then_some(row));
                let rows: Vec<usize> = rows.collect();
                let mut part = self.part(&rows);
                part.optimise(&mut cache.narrowed(&rows), goal.max(gap / DEPTH), effort, run)?;
                self.adopt(&rows, &part, cache.is_cheap(), cache, run)?
            } else {
                set = self.working_set(&set, pace.working_set, run);
                let is_whole = pace.working_set >= self.bounds.len();
                let goal = if is_whole { goal } else { goal.max(gap / ROUND_DEPTH) };
                let (mut part, most) = (self.part(&set), MOST_STEPS_PER_ROUND.min(effort.most_steps - effort.steps));
                effort.steps += part.move_pairs(&cache.among(&set, run), goal, most)?;
                self.adopt(&set, &part, is_whole, cache, run)?
            };
            if !has_moved {
                break;
            }
        }
        Ok(())
    }

    /// Takes over the coefficients of a part, updates every residual, and returns whether any row moved.
    /// With `rest_alone`, the part's own residuals are taken over too, and the cache is passed by.
    fn adopt<K: KernelRows>(
        &mut self,
        rows: &[usize],
        part: &Self,
        rest_alone: bool,
        cache: &mut RowCache<'_, K>,
        run: &Run,
    ) -> Result<bool> {
        let mut falls = Vec::new();
        for (&row, &new) in rows.iter().zip(&part.coefficients) {
            if new != self.coefficients[row] {
                falls.push((row, self.coefficients[row] - new));
                self.set(row, new);
            }
        }
        if rest_alone {
            let mut is_rest = vec![true; self.bounds.len()];
            rows.iter().for_each(|&row| is_rest[row] = false);
            let rest: Vec<usize> = (0..is_rest.len()).filter(|&row| is_rest[row]).collect();
            let mut residuals: Vec<f64> = rest.iter().map(|&row| self.residuals[row]).collect();
            cache.add_rows_at(&rest, &falls, &mut residuals, run)?;
            let known = rest.iter().zip(&residuals).chain(rows.iter().zip(&part.residuals));
            known.for_each(|(&row, &residual)| self.residuals[row] = residual);
        } else {
            cache.add_rows(&falls, &mut self.residuals, run)?;
        }
        let is_finite = self.residuals.iter().fold(true, |all, residual| all & residual.is_finite());
        if is_finite { Ok(!falls.is_empty()) } else { Err(overflow()) }
    }

    /// For each row, whether it could gain from a move with some other, given the [extremes](Self::extremes).
    fn unsettled(&self, top: f64, bottom: f64) -> impl Iterator<Item = bool> {
        let rows = self.residuals.iter().zip(self.rising.iter().zip(&self.falling));
        rows.map(move |(residual, (rising, falling))| (residual + rising > bottom) | (residual + falling < top))
    }

    /// Whether a coefficient is neither zero nor at a bound, so that its row lies on the margin.
    fn is_free(&self, i: usize) -> bool {
        self.coefficients[i] != 0.0 && self.rising[i].is_finite() && self.falling[i].is_finite()
    }

    /// The highest slope of a coefficient that can rise, and the lowest of one that can fall.
    fn extremes(&self) -> (f64, f64) {
        extremes(&self.residuals, &self.rising, &self.falling)
    }

    pub fn gap(&self) -> f64 {
        let (top, bottom) = self.extremes();
        top - bottom
    }

    /// The slope that free coefficients share or, if there are none, the middle of those allowed.
    pub fn intercept(&self) -> f64 {
        let free = (0..self.bounds.len()).filter(|&i| self.is_free(i));
        let (count, sum) =
            free.fold((0.0, 0.0), |(count, sum), i| (count + 1.0, sum + self.residuals[i] + self.rising[i]));
        let (top, bottom) = self.extremes();
        if count > 0.0 { sum / count } else { top.midpoint(bottom) }
    }

    /// The rows with the most extreme slopes, then the newest free rows of the last set: without
    /// those, one round would undo the work of the one before.
    fn working_set(&self, last: &[usize], size: usize, run: &Run) -> Vec<usize> {
        let kept: Vec<usize> = last.iter().copied().filter(|&i| self.is_free(i)).take(size / 2).collect();
        let mut taken = vec![false; self.bounds.len()];
        kept.iter().for_each(|&i| taken[i] = true);
        let ranked = |offsets: &[f64], sign: f64| {
            let order = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
            let (mut slopes, mut bar) = (Vec::with_capacity(2 * size), f64::INFINITY);
            for (row, (residual, offset)) in self.residuals.iter().zip(offsets).enumerate() {
                let slope = sign * (residual + offset);
                if slope < bar {
                    slopes.push((slope, row));
                    if slopes.len() == 2 * size {
                        bar = slopes.select_nth_unstable_by(size, order).1.0;
                        slopes.truncate(size);
                    }
                }
            }
            slopes.sort_unstable_by(order);
            slopes
        };
        let sides: [_; 2] = run.join(|| ranked(&self.rising, -1.0), || ranked(&self.falling, 1.0)).into();
        let in_turn = (0..size).flat_map(|rank| sides.iter().filter_map(move |side| Some(side.get(rank)?.1)));
        let new = in_turn.filter(|&i| !std::mem::replace(&mut taken[i], true));
        new.take(size - kept.len()).chain(kept).collect()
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
