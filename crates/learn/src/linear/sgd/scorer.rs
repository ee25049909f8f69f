//! The steps of one score's parameters. A step costs time only for its row's stored values.

use schuss_core::{Block, Features};
use schuss_kernels::dense::{add_scaled, add_scaled_then_dot, dot};
use schuss_kernels::sparse::SparseRow;
use schuss_kernels::transcendental::softplus;

use super::{SgdLoss, SgdSchedule};

/// Below this, the scale is multiplied into the vector before it costs digits.
const LEAST_SCALE: f64 = 1e-4;

/// What all steps have in common.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub loss: SgdLoss,
    pub epsilon: f64,
    pub schedule: SgdSchedule,
    /// The share of a step that the intercept takes.
    pub intercept_pace: f64,
}

impl Rule {
    /// Whether a step depends on its row's squared length.
    #[inline]
    pub fn needs_lengths(self) -> bool {
        self.loss.steepening() > 0.0 || matches!(self.schedule, SgdSchedule::Aggressive | SgdSchedule::SoftAggressive)
    }

    /// The rate for a row with this miss and weight, and whether it had to be cut short.
    #[inline]
    fn rate(self, step: &Step, miss: f64, weight: f64) -> (f64, bool) {
        let (loss, square) = (|| self.loss.cost(miss, self.epsilon), step.square.max(f64::MIN_POSITIVE));
        let rate = weight
            * match self.schedule {
                SgdSchedule::Aggressive => step.rate.min(loss() / square),
                SgdSchedule::SoftAggressive => loss() / (square + 0.5 / step.rate),
                _ => step.rate,
            };
        let curvature = self.loss.steepening() * step.square;
        if rate * curvature > 1.0 { (1.0 / curvature, true) } else { (rate, false) }
    }
}

/// What every score's step on one row has in common.
pub(super) struct Step {
    pub rate: f64,
    /// What the L2 penalty leaves of each coefficient.
    pub shrinkage: f64,
    /// Under an L1 penalty, how far it may have pulled each coefficient since training began.
    pub owed: Option<f64>,
    /// Whether the parameters after this step count in the average.
    pub averaged: bool,
    /// The row's squared length, if the rule needs it.
    pub square: f64,
}

/// How some rows went.
pub(super) struct Tally {
    /// Each row's weighted loss before its step.
    pub losses: Vec<f64>,
    pub cut_short: usize,
    /// Whether a score was not finite.
    pub overflowed: bool,
}

/// One score's parameters, each vector with the intercept's number last.
///
/// The coefficients are `scale · current`, so that shrinking all of them is one multiplication.
/// Their sum over the averaged steps is `sums + pending · current`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Scorer {
    pub current: Vec<f64>,
    /// Empty until averaging begins.
    pub sums: Vec<f64>,
    /// How far the L1 penalty has moved each coefficient; empty without one.
    pub paid: Vec<f64>,
    scale: f64,
    pending: f64,
}

impl Scorer {
    pub fn new(current: Vec<f64>, sums: Vec<f64>, paid: Vec<f64>) -> Self {
        Self { current, sums, paid, scale: 1.0, pending: 0.0 }
    }

    /// Takes a step on each row. If the target is classes, the score is that of `class` against the rest.
    pub fn learn(&mut self, block: &Block<'_>, class: u32, steps: &[Step], rule: Rule) -> Tally {
        let mut tally = Tally { losses: Vec::with_capacity(block.rows), cut_short: 0, overflowed: false };
        match block.x {
            Features::Dense(x) => self.each(x.chunks_exact(block.columns), block, class, steps, rule, &mut tally),
            Features::Sparse(x) => self.each(x.iter(), block, class, steps, rule, &mut tally),
        }
        // No step waits for a loss, so they are left until they can be found together.
        let losses = &mut tally.losses;
        tally.overflowed = !losses.iter().fold(true, |all, miss| all & miss.is_finite());
        match rule.loss {
            SgdLoss::Log => softplus(losses),
            loss => losses.iter_mut().for_each(|miss| *miss = loss.cost(*miss, rule.epsilon)),
        }
        losses.iter_mut().zip(block.weights.unwrap_or_default()).for_each(|(loss, weight)| *loss *= weight);
        tally
    }

    /// Leaves each row's miss where its loss belongs.
    fn each(
        &mut self,
        lines: impl Iterator<Item = impl Line>,
        block: &Block<'_>,
        class: u32,
        steps: &[Step],
        rule: Rule,
        tally: &mut Tally,
    ) {
        let (size, needs_lengths) = (block.columns, rule.needs_lengths());
        // A step finds the next row's product as it goes, unless an L1 penalty will change that.
        let (mut lines, mut product) = (lines.peekable(), None);
        for (row, step) in steps.iter().enumerate() {
            let Some(line) = lines.next() else { break };
            let sign = |&own: &u32| f64::from(2 * i32::from(own == class) - 1);
            let target = block.classes.get(row).map_or_else(|| block.numbers[row], sign);
            let own = product.take().unwrap_or_else(|| line.times(&self.current[..size]));
            let score = self.scale * own + self.current[size];
            let (miss, slope) = rule.loss.miss_and_slope(score, target, rule.epsilon);
            tally.losses.push(miss);
            let mut rate = step.rate * block.weight(row);
            if needs_lengths {
                let was_cut;
                (rate, was_cut) = rule.rate(step, miss, block.weight(row));
                tally.cut_short += usize::from(was_cut && slope != 0.0);
            }

            self.scale *= step.shrinkage;
            if self.scale < LEAST_SCALE {
                self.settle();
            }
            if slope != 0.0 {
                let amount = -rate / self.scale * slope;
                match lines.peek().filter(|_| step.owed.is_none()) {
                    Some(&next) => product = Some(line.add_then_times(amount, &mut self.current[..size], next)),
                    None => line.add(amount, &mut self.current[..size]),
                }
                if self.pending > 0.0 {
                    line.add(-self.pending * amount, &mut self.sums[..size]);
                }
                self.current[size] -= rule.intercept_pace * rate * slope;
            }
            if let Some(owed) = step.owed {
                self.paid.resize(size + 1, 0.0);
                line.each_column(|column| self.pay(column, owed));
            }
            if step.averaged {
                self.sums.resize(size + 1, 0.0);
                self.pending += self.scale;
                self.sums[size] += self.current[size];
            }
        }
    }

    /// Pulls a coefficient towards zero by all the L1 penalty that it has yet to pay.
    #[inline]
    fn pay(&mut self, column: usize, owed: f64) {
        let old = self.scale * self.current[column];
        let new = after_paying(old, self.paid[column], owed);
        self.paid[column] += new - old;
        let new = new / self.scale;
        if self.pending > 0.0 {
            self.sums[column] -= self.pending * (new - self.current[column]);
        }
        self.current[column] = new;
    }

    /// Makes `current` the coefficients and `sums` their sums.
    pub fn settle(&mut self) {
        let size = self.current.len() - 1;
        if self.pending > 0.0 {
            add_scaled(self.pending, &self.current[..size], &mut self.sums[..size]);
        }
        self.current[..size].iter_mut().for_each(|value| *value *= self.scale);
        (self.scale, self.pending) = (1.0, 0.0);
    }

    pub fn penalty(&mut self, l1: f64, l2: f64) -> f64 {
        self.settle();
        self.current[..self.current.len() - 1].iter().map(|w| l1 * w.abs() + l2 * w * w / 2.0).sum()
    }

    /// The settled parameters to predict with, after so many `averaged` steps.
    pub fn result(&self, averaged: u64, owed: f64) -> Vec<f64> {
        if !self.sums.is_empty() {
            return self.sums.iter().map(|sum| sum / averaged as f64).collect();
        }
        let mut theta = self.current.clone();
        for (value, &paid) in theta[..self.current.len() - 1].iter_mut().zip(&self.paid) {
            *value = after_paying(*value, paid, owed);
        }
        theta
    }
}

/// Counting what was `paid` against what is `owed` in all, rather than step by step, keeps the noise
/// of single rows from lifting coefficients off zero.
#[inline]
fn after_paying(value: f64, paid: f64, owed: f64) -> f64 {
    if value > 0.0 { (value - (owed + paid)).max(0.0) } else { (value + (owed - paid)).min(0.0) }
}

/// A row of features, dense or sparse.
trait Line: Copy {
    fn times(self, vector: &[f64]) -> f64;
    fn add(self, factor: f64, sum: &mut [f64]);
    fn add_then_times(self, factor: f64, sum: &mut [f64], next: Self) -> f64 {
        self.add(factor, sum);
        next.times(sum)
    }
    /// Visits the columns that are not zero.
    fn each_column(self, visit: impl FnMut(usize));
}

impl Line for &[f64] {
    fn times(self, vector: &[f64]) -> f64 {
        dot(self, vector)
    }

    fn add(self, factor: f64, sum: &mut [f64]) {
        add_scaled(factor, self, sum);
    }

    fn add_then_times(self, factor: f64, sum: &mut [f64], next: Self) -> f64 {
        add_scaled_then_dot(factor, self, sum, next)
    }

    fn each_column(self, visit: impl FnMut(usize)) {
        (0..self.len()).filter(|&column| self[column] != 0.0).for_each(visit);
    }
}

impl Line for SparseRow<'_> {
    fn times(self, vector: &[f64]) -> f64 {
        self.dot(vector)
    }

    fn add(self, factor: f64, sum: &mut [f64]) {
        self.add_to(factor, sum);
    }

    fn each_column(self, visit: impl FnMut(usize)) {
        self.iter().filter(|(_, value)| *value != 0.0).map(|(column, _)| column).for_each(visit);
    }
}
