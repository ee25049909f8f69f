//! The minimum of a quadratic plus L1 and L2 penalties.
//!
//! Coordinate descent finds which parameters are zero and the signs of the rest. With those fixed
//! the cost is smooth, and one Newton step does what would take many sweeps on correlated columns.

use schuss_core::{Result, Run};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::factor::Cholesky;

use super::Penalty;
use super::hessian::Hessian;

const SWEEPS_PER_ROUND: usize = 5;
const MOST_CONJUGATE_STEPS: usize = 100;
/// The most parameters whose matrix is worth making from the columns.
const MOST_FACTORISED: usize = 400;
/// The most times in a round that a Newton step may stop at a zero and begin again.
const MOST_RESTARTS: usize = 30;
/// This share of the diagonal keeps dependent columns solvable.
const JITTER: f64 = 1e-11;

/// When to stop. A sweep's gain is the sum of curvature times squared change.
pub(super) struct Goal {
    pub gain: f64,
    /// A gain of this share of the first sweep's is small enough too.
    pub share_of_first: f64,
    pub max_rounds: usize,
}

/// A descent on `slopes·Δ + Δ·H·Δ / 2 + penalty(values)`, where Δ is the way from an anchor to `values`.
pub(super) struct Descent<'a> {
    hessian: &'a dyn Hessian,
    slopes: &'a [f64],
    penalty: Penalty,
    /// How many of the parameters are coefficients; the intercepts follow them.
    penalised: usize,
    trace: Vec<f64>,
    pub values: Vec<f64>,
    /// Whether no coefficient may be negative.
    pub positive: bool,
}

impl<'a> Descent<'a> {
    pub fn new(hessian: &'a dyn Hessian, slopes: &'a [f64], anchor: Vec<f64>, penalty: Penalty) -> Self {
        let penalised = anchor.len() - anchor.len() / (hessian.shifts().len() + 1);
        Self { hessian, slopes, penalty, penalised, trace: hessian.zero(), values: anchor, positive: false }
    }

    pub fn set(&mut self, at: usize, value: f64) {
        if value != self.values[at] {
            self.hessian.add(at, value - self.values[at], &mut self.trace);
            self.values[at] = value;
        }
    }

    /// Returns the number of rounds, and whether the goal was met.
    pub fn solve(&mut self, goal: &Goal, run: &Run) -> Result<(usize, bool)> {
        let mut small = goal.gain;
        for round in 0..=goal.max_rounds {
            run.check()?;
            let mut gain = self.sweep(0..self.values.len());
            let size: f64 = self.values.iter().zip(self.hessian.diagonal()).map(|(value, h)| h * value * value).sum();
            if round == 0 {
                small = small.max(goal.share_of_first * gain);
            } else if gain <= small.max(1e-28 * size) || !gain.is_finite() {
                return Ok((round, true));
            }
            let (free, mut slow) = (self.free(), true);
            for _ in 0..SWEEPS_PER_ROUND {
                let earlier = std::mem::replace(&mut gain, self.sweep(free.iter().copied()));
                slow = gain > 0.1 * earlier;
                if gain <= small {
                    break;
                }
            }
            if slow || self.hessian.is_explicit() {
                self.solve_with_fixed_signs(run)?;
            }
        }
        Ok((goal.max_rounds, false))
    }

    fn penalty(&self, at: usize) -> Penalty {
        if at < self.penalised { self.penalty } else { Penalty::default() }
    }

    fn curvature(&self, at: usize) -> f64 {
        self.hessian.diagonal()[at] + self.penalty(at).l2
    }

    /// The slope of all but the L1 penalty.
    fn slope(&self, at: usize) -> f64 {
        self.slopes[at] + self.hessian.product(at, &self.trace) + self.penalty(at).l2 * self.values[at]
    }

    /// Whether the cost has a corner or a wall where this parameter is zero.
    fn stops_at_zero(&self, at: usize) -> bool {
        at < self.penalised && (self.positive || self.penalty.l1 > 0.0)
    }

    fn is_free(&self, at: usize) -> bool {
        self.curvature(at) > 0.0 && (self.values[at] != 0.0 || !self.stops_at_zero(at))
    }

    /// The parameters that the L1 penalty does not hold at zero.
    fn free(&self) -> Vec<usize> {
        (0..self.values.len()).filter(|&at| self.is_free(at)).collect()
    }

    /// Moves each parameter in turn to its own best value, and returns the gain.
    fn sweep(&mut self, parameters: impl Iterator<Item = usize>) -> f64 {
        let mut gain = 0.0;
        for at in parameters {
            let (old, curvature, l1) = (self.values[at], self.curvature(at), self.penalty(at).l1);
            let pull = curvature * old - self.slope(at);
            let new = match pull.abs() - l1 {
                ..=0.0 => 0.0,
                _ if self.positive && at < self.penalised && pull < 0.0 => 0.0,
                excess if curvature > 0.0 => excess.copysign(pull) / curvature,
                _ => old,
            };
            gain += curvature * (new - old).powi(2);
            self.set(at, new);
        }
        gain
    }

    fn solve_with_fixed_signs(&mut self, run: &Run) -> Result<()> {
        let all = self.free();
        let mut matrix = self.hessian.is_explicit().then(|| self.matrix(&all));
        for _ in 0..MOST_RESTARTS {
            run.check()?;
            let places: Vec<usize> = (0..all.len()).filter(|&place| self.is_free(all[place])).collect();
            let free: Vec<usize> = places.iter().map(|&place| all[place]).collect();
            let pull = |&at: &usize| -self.slope(at) - self.penalty(at).l1.copysign(self.values[at]);
            let pulls: Vec<f64> = free.iter().map(pull).collect();
            let mut step = pulls.clone();
            if matrix.is_none() {
                let solved = self.conjugate_gradient(&free, &mut step, run)?;
                matrix = (!solved && all.len() <= MOST_FACTORISED).then(|| self.matrix(&all));
            }
            if let Some(matrix) = &matrix {
                let width = all.len();
                let cells = places.iter().flat_map(|&a| places.iter().map(move |&b| matrix[a * width + b]));
                let Some(cholesky) = Cholesky::new(cells.collect(), free.len()) else { break };
                step.copy_from_slice(&pulls);
                cholesky.solve(&mut step);
            }
            if !self.advance(&free, &pulls, &step) || matrix.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Goes along `step` as far as pays, with no change of sign. Returns whether a zero cut it short.
    fn advance(&mut self, free: &[usize], pulls: &[f64], step: &[f64]) -> bool {
        let reach = |(&at, step): (&usize, &f64)| match self.stops_at_zero(at) && self.values[at] * step < 0.0 {
            true => -self.values[at] / step,
            false => f64::INFINITY,
        };
        let reaches: Vec<f64> = free.iter().zip(step).map(reach).collect();
        let first_zero = reaches.iter().copied().fold(1.0, f64::min);
        for share in [1.0, 0.5, 0.2, 0.05].into_iter().filter(|&share| share > first_zero).chain([first_zero]) {
            let change = |i: usize| if reaches[i] <= share { -self.values[free[i]] } else { share * step[i] };
            let changes: Vec<f64> = (0..free.len()).map(change).collect();
            if dot(&changes, &self.times(free, &changes)) / 2.0 < dot(&changes, pulls) {
                free.iter().zip(changes).for_each(|(&at, change)| self.set(at, self.values[at] + change));
                return first_zero < 1.0;
            }
        }
        false
    }

    /// The penalised Hessian among `free`, times `vector`.
    fn times(&self, free: &[usize], vector: &[f64]) -> Vec<f64> {
        let mut trace = self.hessian.zero();
        let terms = || free.iter().copied().zip(vector.iter().copied());
        terms().filter(|(_, value)| *value != 0.0).for_each(|(at, value)| self.hessian.add(at, value, &mut trace));
        let added = |at: usize| self.penalty(at).l2 + JITTER * self.hessian.diagonal()[at];
        terms().map(|(at, value)| self.hessian.product(at, &trace) + added(at) * value).collect()
    }

    fn matrix(&self, free: &[usize]) -> Vec<f64> {
        let unit = |at: usize| free.iter().map(|&other| f64::from(other == at)).collect::<Vec<_>>();
        free.iter().flat_map(|&at| self.times(free, &unit(at))).collect()
    }

    /// Replaces `vector` by roughly the inverse Hessian times it. Returns whether that came close.
    fn conjugate_gradient(&self, free: &[usize], vector: &mut [f64], run: &Run) -> Result<bool> {
        let scaled = |rest: &[f64]| free.iter().zip(rest).map(|(&at, r)| r / self.curvature(at)).collect::<Vec<_>>();
        let mut rest = vector.to_vec();
        vector.fill(0.0);
        let mut direction = scaled(&rest);
        let mut steepness = dot(&rest, &direction);
        let small = 1e-4 * steepness;
        for _ in 0..MOST_CONJUGATE_STEPS.min(2 * free.len()) {
            run.check()?;
            if steepness <= small {
                break;
            }
            let bend = self.times(free, &direction);
            let length = steepness / dot(&direction, &bend);
            add_scaled(length, &direction, vector);
            add_scaled(-length, &bend, &mut rest);
            let mut next = scaled(&rest);
            let next_steepness = dot(&rest, &next);
            add_scaled(next_steepness / steepness, &direction, &mut next);
            (direction, steepness) = (next, next_steepness);
        }
        Ok(steepness <= small)
    }
}
