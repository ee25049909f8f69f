//! Solving in single precision where that is enough, and in double where it is not.

use schuss_core::{Result, Run};

use super::cache::{KernelRows, RowCache};
use super::sketch::Sketch;
use super::smo::{Effort, State};

/// The rows of each kind on which single precision is compared with double: one in 32, within these limits.
const CHECKED_ROWS: [usize; 2] = [8, 64];
/// The other rows' errors are taken to be at most so many times the largest that was found.
const CAUTION: f64 = 3.0;
/// The share of the tolerance that is left for those errors.
const ALLOWANCE: f64 = 0.1;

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

/// Solves problems on one set of training rows. Only one of its caches holds rows at a time.
pub(super) struct Solver<'a, K: KernelRows> {
    exact: RowCache<'a, K>,
    rough: Option<RowCache<'a, Sketch>>,
    /// The most that single precision moves a value of the kernel.
    rounding: f64,
    /// Some evenly spaced rows, and those that round worst.
    checked: Vec<usize>,
}

impl<'a, K: KernelRows> Solver<'a, K> {
    pub fn new(kernel: &'a K, sketch: Option<&'a Sketch>, members: &[usize], cache_bytes: usize) -> Self {
        let exact = RowCache::new(kernel, members.to_vec(), cache_bytes);
        let Some(sketch) = sketch.filter(|_| Sketch::pays(members.len(), kernel.cost())) else {
            return Self { exact, rough: None, rounding: 0.0, checked: Vec::new() };
        };
        let (mut checked, error): (Vec<_>, _) =
            ((0..members.len()).collect(), |row: usize| sketch.errors[members[row]]);
        let count = (members.len() / 32).clamp(CHECKED_ROWS[0], CHECKED_ROWS[1]);
        checked.select_nth_unstable_by(count, |&a, &b| error(b).total_cmp(&error(a)).then(a.cmp(&b)));
        checked.truncate(count);
        let rounding = checked.iter().map(|&row| error(row)).fold(0.0, f64::max);
        checked.extend((0..count).map(|i| i * members.len() / count));
        Self { exact, rough: Some(RowCache::new(sketch, members.to_vec(), cache_bytes)), rounding, checked }
    }

    pub fn solve(&mut self, problem: &Problem, run: &Run) -> Result<Solution> {
        let Problem { targets, bounds, epsilon, tolerance, .. } = problem.clone();
        let mut state = State::new(vec![0.0; targets.len()], targets, bounds, epsilon);
        let mut effort = Effort::new(problem.budget / 2, problem.most_steps);
        let noise = self.rounding * problem.bounds.iter().fold(0.0, |most: f64, (low, high)| most.max(-low).max(*high));
        if let Some(rough) = self.rough.as_mut().filter(|_| noise < state.gap() / 100.0) {
            self.exact.forget();
            state.optimise(rough, noise.max((1.0 - ALLOWANCE) * tolerance), &mut effort, run)?;
            let support = (0..).zip(&state.coefficients).filter(|(_, a)| **a != 0.0);
            let terms: Vec<(usize, f64)> = support.map(|(row, a)| (row, -a)).collect();
            let sums = self.exact.sum_at(&self.checked, &terms, run)?;
            let mut errors =
                self.checked.iter().zip(sums).map(|(&i, sum)| problem.targets[i] + sum - state.residuals[i]);
            // The gap is between two rows, whose errors may add up.
            let room = tolerance - state.gap();
            if !errors.all(|error| 2.0 * CAUTION * error.abs() <= room) {
                rough.forget();
                state.residuals.clone_from(&problem.targets);
                self.exact.add_rows(&terms, &mut state.residuals, run)?;
            }
        }
        effort.budget = problem.budget;
        state.optimise(&mut self.exact, tolerance, &mut effort, run)?;
        let (intercept, converged) = (state.intercept(), state.gap() <= tolerance);
        let decisions = problem.targets.iter().zip(&state.residuals).map(|(y, rest)| y - rest + intercept).collect();
        Ok(Solution { coefficients: state.coefficients, intercept, decisions, steps: effort.steps, converged })
    }
}
