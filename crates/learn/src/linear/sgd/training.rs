//! The epochs of stochastic descent: rows in their order, each with its rate.

use schuss_core::{Error, Features, History, Matrix, Result, Rows, Run, Scratch, Task, Value, WarningKind};
use schuss_kernels::dense::dot;

use super::model::State;
use super::relay::relay;
use super::scorer::{Rule, Step, Tally};
use super::{Sgd, SgdLoss, SgdModel, SgdSchedule};
use crate::linear::model::too_large;

/// Rows are fetched in pieces of about so many values, which stay in a core's cache.
const PIECE_VALUES: usize = 1 << 15;
/// The most columns whose coefficients are quick to hand from one core to another.
const MOST_RELAYED_COLUMNS: usize = 1024;
/// Rows enough to tell how many of the values are zeros.
const PROBED_ROWS: usize = 4096;

/// A learner at work on some rows.
pub(super) struct Training<'a> {
    learner: &'a Sgd,
    given: &'a Rows<'a>,
    /// The given rows, each in one place if they are to be shuffled.
    rows: Rows<'a>,
    run: &'a Run,
    rule: Rule,
    /// The rows that have weight.
    order: Vec<usize>,
    suited_rate: f64,
    /// How many steps of the last epoch were cut short at their row's target.
    cut_short: usize,
}

/// Some rows side by side and, if the rule needs them, their squared lengths.
type Piece = (Rows<'static>, Vec<f64>);

impl<'a> Training<'a> {
    pub fn new(learner: &'a Sgd, given: &'a Rows<'a>, run: &'a Run) -> Result<Self> {
        let rows = given.with_features(if learner.shuffle { given.x().by_rows(run) } else { given.x().view() })?;
        let order: Vec<_> = (0..rows.len()).filter(|&row| rows.weight(row) > 0.0).collect();
        if order.len() < rows.len() {
            // The other rows show what they hold in their scores.
            given.x().require_finite(run)?;
        }
        let step = if learner.rate.is_some() { order.len().div_ceil(PROBED_ROWS) } else { 1 };
        let probed: Vec<usize> = order.iter().step_by(step).copied().collect();
        let sums = run.try_map(probed.chunks(rows.x().block_rows()), |places| {
            let measures = each_row(&rows.x().take(places), |values| {
                (dot(values, values), values.iter().filter(|&&value| value != 0.0).count() as f64)
            });
            Ok(places.iter().zip(measures).fold([0.0; 3], |[weight, square, stored], (&row, own)| {
                [weight + rows.weight(row), square + rows.weight(row) * own.0, stored + own.1]
            }))
        })?;
        let [weight, square, stored] =
            [0, 1, 2].map(|at| sums.iter().map(|sum| sum[at]).sum::<f64>() / probed.len() as f64);
        if !square.is_finite() {
            given.x().require_finite(run)?;
            return Err(too_large());
        }
        // Every row moves the intercept, which would shake it far more than the coefficients of rare columns.
        let density = stored / rows.x().columns() as f64;
        let intercept_pace = f64::from(learner.intercept) * (10.0 * density).clamp(0.01, 1.0);
        let loss = match (learner.loss, rows.target().task()) {
            (SgdLoss::Auto, Task::Regression) => SgdLoss::Squared,
            (SgdLoss::Auto, _) => SgdLoss::Log,
            (chosen, _) => chosen,
        };
        let boldness = if loss == SgdLoss::Log { 4.0 } else { 0.5 };
        let suited_rate = Some(boldness / (square + weight * intercept_pace)).filter(|rate| rate.is_finite());
        let rule = Rule { loss, epsilon: learner.epsilon, schedule: learner.schedule, intercept_pace };
        let suited_rate = suited_rate.unwrap_or(1.0);
        Ok(Self { learner, given, rows, run, rule, order, suited_rate, cut_short: 0 })
    }

    /// One pass over the rows. Returns the mean loss that they had before their own steps, plus the penalty.
    pub fn epoch(&mut self, state: &mut State) -> Result<f64> {
        let (learner, run) = (self.learner, self.run);
        if state.steps == 0 {
            state.suited_rate = self.suited_rate;
        }
        let mut order = self.order.clone();
        if learner.shuffle {
            run.rng(state.steps).shuffle(&mut order);
        }
        let (x, scores) = (self.rows.x(), state.scorers.len());
        // Several scores are learnt in parallel, which takes larger pieces to pay.
        let values = PIECE_VALUES * if scores == 1 { 1 } else { 8 };
        let pieces = Vec::from_iter(order.chunks((values * x.rows() / x.stored().max(1)).clamp(4, 2048)));
        let (mut loss, mut cut_short, mut overflowed) = (0.0, 0, false);
        let learn = |piece: Piece| {
            let tally = self.learn(&piece, state);
            loss += tally.losses.iter().sum::<f64>();
            (cut_short, overflowed) = (cut_short + tally.cut_short, tally.overflowed);
            !overflowed && run.check().is_ok()
        };
        let fetch = |at: usize| self.fetch(pieces[at]);
        if scores == 1 && x.columns() <= MOST_RELAYED_COLUMNS && pieces.len() >= 16 {
            relay(pieces.len(), fetch, learn, run);
        } else {
            (0..pieces.len()).map(fetch).all(learn);
        }
        run.check()?;
        self.cut_short = cut_short;
        let penalty: f64 = state.scorers.iter_mut().map(|scorer| scorer.penalty(learner.l1, learner.l2)).sum();
        let cost = loss / self.order.len() as f64 + penalty / state.scorers.len() as f64;
        if overflowed || !cost.is_finite() {
            self.given.x().require_finite(run)?;
            return Err(Error::usage(format!("the cost overflowed at the learning rate {}", self.rate(state)))
                .with_help("lower the rate, or scale the columns and the target"));
        }
        Ok(cost)
    }

    fn fetch(&self, places: &[usize]) -> Piece {
        let rows = self.rows.take(places);
        let square = |values: &[f64]| dot(values, values) + self.rule.intercept_pace;
        let squares = if self.rule.needs_lengths() { each_row(rows.x(), square) } else { Vec::new() };
        (rows, squares)
    }

    /// Takes a step on each row. The tally's losses are the means over all scores.
    fn learn(&self, (rows, squares): &Piece, state: &mut State) -> Tally {
        let (mut powers, mut scratch) = (Powers::new(-self.learner.power), Scratch::new());
        let step = |row| self.next_step(state, &mut powers, *squares.get(row).unwrap_or(&0.0));
        let (steps, block) = (Vec::from_iter((0..rows.len()).map(step)), rows.block(0..rows.len(), &mut scratch));
        let first_class = u32::from(state.scorers.len() == 1);
        let scorers = state.scorers.iter_mut().zip(first_class..);
        let mut tallies = self.run.map(scorers, |(scorer, class)| scorer.learn(&block, class, &steps, self.rule));
        let (scores, mut all) = (tallies.len() as f64, tallies.remove(0));
        for other in tallies {
            all.losses.iter_mut().zip(other.losses).for_each(|(sum, loss)| *sum += loss);
            all.overflowed |= other.overflowed;
        }
        all.overflowed |= squares.iter().any(|square| !square.is_finite());
        all.losses.iter_mut().for_each(|loss| *loss /= scores);
        all.losses.iter().for_each(|&loss| state.record(loss, self.learner.window));
        all
    }

    fn rate(&self, state: &State) -> Value {
        Value::Number(self.learner.rate.unwrap_or(state.suited_rate))
    }

    #[inline]
    fn next_step(&self, state: &mut State, powers: &mut Powers, square: f64) -> Step {
        let Sgd { l1, l2, rate, schedule, decay, average_from, .. } = *self.learner;
        let (first, before) = (rate.unwrap_or(state.suited_rate), state.steps as f64);
        let rate = match schedule {
            SgdSchedule::Constant | SgdSchedule::Aggressive | SgdSchedule::SoftAggressive => first,
            SgdSchedule::Decaying => first * powers.of(before + 1.0),
            SgdSchedule::Inverse => first / (1.0 + first * decay.unwrap_or(l1 + l2) * before),
            SgdSchedule::Adaptive => first * state.slowdown,
        };
        state.steps = state.steps.saturating_add(1);
        state.owed += rate * l1;
        let averaged = average_from.is_some_and(|first| state.steps >= first as u64);
        state.averaged = state.averaged.saturating_add(averaged.into());
        let owed = (l1 > 0.0).then_some(state.owed);
        Step { rate, shrinkage: (1.0 - rate * l2).max(0.0), owed, averaged, square }
    }

    pub fn finish(&self, state: State, costs: Vec<f64>, class_weights: &[f64]) -> Result<SgdModel> {
        if 2 * self.cut_short > self.order.len() && self.learner.rate.is_some() {
            let cause = format!("the learning rate {} is too large, so most steps were cut short", self.rate(&state));
            self.run.warn(WarningKind::Convergence, format!("{cause}: lower it, or scale the columns"));
        }
        self.model(state, costs, class_weights)
    }

    pub fn model(&self, state: State, costs: Vec<f64>, class_weights: &[f64]) -> Result<SgdModel> {
        let history = History { iterations: costs.len(), training: costs, validation: Vec::new() };
        SgdModel::new(state, self.rows.target().classes(), self.rule.loss == SgdLoss::Log, class_weights, history)
    }
}

/// What `measure` makes of each row's stored values.
fn each_row<T>(x: &Matrix<'_>, measure: impl Fn(&[f64]) -> T) -> Vec<T> {
    match x.block(0..x.rows(), &mut Scratch::new()) {
        Features::Dense(lines) => lines.chunks_exact(x.columns()).map(measure).collect(),
        Features::Sparse(lines) => lines.iter().map(|line| measure(line.values)).collect(),
    }
}

/// One power of many numbers that lie close together, for a few multiplications each.
struct Powers {
    exponent: f64,
    /// The binomial series of `(1 + x)^exponent`, falling.
    series: [f64; 5],
    /// A round number, its reciprocal and its power.
    base: [f64; 3],
}

impl Powers {
    fn new(exponent: f64) -> Self {
        let mut series = [1.0; 5];
        (1..5).for_each(|k| series[4 - k] = series[5 - k] * (exponent + 1.0 - k as f64) / k as f64);
        Self { exponent, series, base: [1.0; 3] }
    }

    #[inline]
    fn of(&mut self, number: f64) -> f64 {
        // Twelve bits after the first leave `x` so small that its fifth power is lost in rounding.
        let base = f64::from_bits(number.to_bits() >> 40 << 40);
        if base != self.base[0] {
            self.base = [base, 1.0 / base, base.powf(self.exponent)];
        }
        let x = (number - base) * self.base[1];
        if self.base[2] == 0.0 { 0.0 } else { self.base[2] * self.series.iter().fold(0.0, |sum, term| sum * x + term) }
    }
}

#[cfg(test)]
mod tests {
    use super::Powers;

    #[test]
    fn powers_agree_with_the_standard_library() {
        for exponent in [0.0, -0.25, -1.0, -3.0] {
            let mut powers = Powers::new(exponent);
            for number in (0..3000).map(|i| 1.01_f64.powi(i).floor()) {
                assert!((powers.of(number) / number.powf(exponent) - 1.0).abs() < 1e-15, "{number}^{exponent}");
            }
        }
    }
}
