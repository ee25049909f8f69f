//! Linear models that learn from one row at a time.

mod model;
mod scorer;

use schuss_core::{
    Abilities, Choice, Error, Features, History, Learner, Model, Params, Reach, Result, Rows, Run, Scratch, Task,
    Value, WarningKind,
};
use schuss_kernels::dense::dot;

pub use self::model::SgdModel;
use self::model::State;
use self::scorer::{Step, Tally};
use super::hessian::weighted_mean;
use super::model::too_large;
use super::require_learnable;

/// What a row's score costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum SgdLoss {
    /// Squared for numbers, log for classes.
    Auto,
    /// Half the squared error; classes count as −1 and 1.
    Squared,
    /// The log loss, which alone gives probabilities.
    Log,
    /// The hinge loss of a support vector machine.
    Hinge,
}

/// The learning rate at the `t`th row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum SgdSchedule {
    /// `rate`.
    Constant,
    /// `rate / t^power`.
    Decaying,
    /// `rate / (1 + rate · decay · (t − 1))`.
    Inverse,
    /// `rate`, divided by 5 whenever the cost stalls.
    Adaptive,
}

/// A linear model by stochastic gradient descent, which can go on learning from new rows.
///
/// It minimises the mean of `weight · loss` over the rows that have weight, plus `l1 · Σ|w| + l2 · Σw² / 2`. Three classes or more
/// are each learnt against the rest. Under squared loss no step goes past its own row's target, so
/// it cannot diverge.
#[derive(Clone, Debug, Params)]
#[params(name = "sgd")]
pub struct Sgd {
    /// What a row's score costs.
    #[param(default = SgdLoss::Auto)]
    loss: SgdLoss,
    /// The penalty on half the squared coefficients, beside the mean loss.
    #[param(default = 1e-4, min = 0, search = Log(1e-7, 1.0), raises = Bias)]
    l2: f64,
    /// The penalty on the sizes of the coefficients, beside the mean loss.
    #[param(default = 0.0, min = 0, raises = Bias)]
    l1: f64,
    /// Whether to fit an intercept, which is never penalised.
    #[param(default = true)]
    intercept: bool,
    /// The first learning rate; none suits it to the length of the rows.
    #[param(default = None, above = 0)]
    rate: Option<f64>,
    /// How the learning rate changes.
    #[param(default = SgdSchedule::Decaying)]
    schedule: SgdSchedule,
    /// A decaying rate is divided by this power of the number of rows seen.
    #[param(default = 0.25, min = 0)]
    power: f64,
    /// What each row adds to the reciprocal of an inverse rate; none is `l1 + l2`.
    #[param(default = None, min = 0)]
    decay: Option<f64>,
    /// From this row on, counted from 1 across epochs, the model is the mean of each step's parameters.
    #[param(default = None, min = 1)]
    average_from: Option<usize>,
    /// Whether each epoch takes the rows in a new random order.
    #[param(default = true)]
    shuffle: bool,
    /// The most passes over the rows.
    #[param(default = 1000, min = 1)]
    max_epochs: usize,
    /// An epoch stalls if it lowers the cost by less than this (for numbers, this share); none runs every epoch.
    #[param(default = Some(1e-3), min = 0)]
    tolerance: Option<f64>,
    /// Stop after so many epochs in a row have stalled.
    #[param(default = 5, min = 1)]
    patience: usize,
    /// The number of rows over which each of the window costs is averaged.
    #[param(default = 1000, min = 1)]
    window: usize,
}

impl Learner for Sgd {
    type Model = SgdModel;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: match self.loss {
                SgdLoss::Auto | SgdLoss::Squared => &[Task::Regression, Task::Classification],
                SgdLoss::Log | SgdLoss::Hinge => &[Task::Classification],
            },
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: true,
            weights_equal_copies: false,
            reach: Reach::RowState,
        }
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&SgdModel>, run: &Run) -> Result<SgdModel> {
        /// An adaptive rate that has shrunk to this share moves nothing any more.
        const SPENT: f64 = 1e-4;
        let mut training = Training::new(self, rows, run)?;
        let mut state = State::new(rows, start.filter(|model| model.suits(rows)).map(SgdModel::linear));
        let (mut costs, mut best, mut stalls) = (Vec::new(), f64::INFINITY, 0);
        let spread = spread(rows);
        let converged = loop {
            let cost = training.epoch(&mut state)?;
            costs.push(cost);
            run.progress("epochs", costs.len(), self.max_epochs);
            let unit = spread.map_or(1.0, |spread| cost.max(0.01 * spread));
            stalls = if self.tolerance.is_some_and(|least| best - cost <= least * unit) { stalls + 1 } else { 0 };
            best = best.min(cost);
            if stalls == self.patience {
                if self.schedule != SgdSchedule::Adaptive || state.slowdown < SPENT {
                    break true;
                }
                (state.slowdown, stalls) = (state.slowdown / 5.0, 0);
            }
            if costs.len() == self.max_epochs {
                break self.tolerance.is_none();
            }
        };
        if !converged {
            let message = format!("stochastic descent did not converge in {} epochs: allow more", costs.len());
            run.warn(WarningKind::Convergence, message);
        }
        training.finish(state, costs, &rows.class_weights())
    }
}

impl Sgd {
    /// One more epoch on `rows`, from just where `earlier` stopped: its parameters, rate and averages.
    ///
    /// The rows may lack some of the classes, but their target must count all of them.
    pub fn partial_fit(&self, rows: &Rows<'_>, earlier: Option<&SgdModel>, run: &Run) -> Result<SgdModel> {
        self.check()?;
        require_learnable(rows)?;
        let task = rows.target().task();
        if !self.abilities().tasks.contains(&task) || rows.target().classes().is_some_and(|classes| classes < 2) {
            return Err(Error::usage(
                "sgd needs a target that counts two classes or more, or numbers and squared loss",
            ));
        }
        if let Some(model) = earlier.filter(|model| !model.suits(rows)) {
            let shape = |columns: usize, classes: Option<usize>| {
                format!(
                    "{columns} columns and {}",
                    classes.map_or("numbers".into(), |count| format!("{count} classes"))
                )
            };
            let (new, old) =
                (shape(rows.x().columns(), rows.target().classes()), shape(model.inputs(), model.classes()));
            return Err(Error::data(format!("the rows have {new}, but the model has learnt from {old}")));
        }
        let mut state = earlier.map_or_else(|| State::new(rows, None), |model| model.state.clone());
        run.install(|| {
            let mut training = Training::new(self, rows, run)?;
            let cost = training.epoch(&mut state)?;
            training.finish(state, vec![cost], &[])
        })
    }
}

/// For numbers, the cost of predicting their mean.
fn spread(rows: &Rows<'_>) -> Option<f64> {
    let y = Some(rows.target().numbers()).filter(|y| !y.is_empty())?;
    let mean = weighted_mean(y, rows);
    Some(y.iter().enumerate().map(|(row, y)| rows.weight(row) * (y - mean).powi(2)).sum::<f64>() / (2 * y.len()) as f64)
}

/// A learner at work on some rows.
struct Training<'a> {
    learner: &'a Sgd,
    rows: &'a Rows<'a>,
    run: &'a Run,
    loss: SgdLoss,
    /// The rows that have weight.
    order: Vec<usize>,
    /// The squared length of each row, intercept included.
    squares: Vec<f64>,
    /// The share of a step that the intercept takes.
    intercept_pace: f64,
    suited_rate: f64,
    /// How many steps of the last epoch were cut short at their row's target.
    cut_short: usize,
}

impl<'a> Training<'a> {
    fn new(learner: &'a Sgd, rows: &'a Rows<'a>, run: &'a Run) -> Result<Self> {
        let x = rows.x();
        let measures = x.map_blocks(2, run, |range, scratch, out| {
            let measure = |(values, out): (&[f64], &mut [f64])| {
                out.copy_from_slice(&[
                    dot(values, values),
                    values.iter().filter(|&&value| value != 0.0).count() as f64,
                ]);
            };
            match x.block(range, scratch) {
                Features::Dense(lines) => {
                    lines.chunks_exact(x.columns()).zip(out.chunks_exact_mut(2)).for_each(measure)
                }
                Features::Sparse(lines) => {
                    lines.iter().map(|line| line.values).zip(out.chunks_exact_mut(2)).for_each(measure)
                }
            }
        })?;
        if measures.require_finite(run).is_err() {
            x.require_finite(run)?;
            return Err(too_large());
        }
        let (measures, order): (_, Vec<_>) =
            (measures.into_vec(), (0..x.rows()).filter(|&row| rows.weight(row) > 0.0).collect());
        let mean = |of: &dyn Fn(usize) -> f64| order.iter().map(|&row| of(row)).sum::<f64>() / order.len() as f64;
        // Every row moves the intercept, which would shake it far more than the coefficients of rare columns.
        let density = mean(&|row| measures[2 * row + 1]) / x.columns() as f64;
        let intercept_pace = f64::from(learner.intercept) * (10.0 * density).clamp(0.01, 1.0);
        let squares: Vec<f64> = measures.iter().step_by(2).map(|square| square + intercept_pace).collect();
        let loss = match (learner.loss, rows.target().task()) {
            (SgdLoss::Auto, Task::Regression) => SgdLoss::Squared,
            (SgdLoss::Auto, _) => SgdLoss::Log,
            (chosen, _) => chosen,
        };
        let boldness = if loss == SgdLoss::Log { 4.0 } else { 0.5 };
        let suited_rate = Some(boldness / mean(&|row| rows.weight(row) * squares[row])).filter(|rate| rate.is_finite());
        let suited_rate = suited_rate.unwrap_or(1.0);
        Ok(Self { learner, rows, run, loss, order, squares, intercept_pace, suited_rate, cut_short: 0 })
    }

    /// One pass over the rows. Returns the mean loss that they had before their own steps, plus the penalty.
    fn epoch(&mut self, state: &mut State) -> Result<f64> {
        let (learner, rows, run) = (self.learner, self.rows, self.run);
        if state.steps == 0 {
            state.suited_rate = self.suited_rate;
        }
        let mut order = self.order.clone();
        if learner.shuffle {
            run.rng(state.steps).shuffle(&mut order);
        }
        // Shuffled rows lie far apart, so the next batch is fetched while this one is learnt.
        let mut batches = order.chunks(2 * rows.x().block_rows());
        let fetch = |batch: Option<&[usize]>| batch.map(|batch| (batch.to_vec(), rows.take(batch)));
        let (mut fetched, mut scratch, mut loss, mut cut_short) = (fetch(batches.next()), Scratch::new(), 0.0, 0);
        while let Some((places, batch)) = fetched {
            run.check()?;
            let (block, next) = (batch.block(0..batch.len(), &mut scratch), batches.next());
            let learn = || {
                let steps: Vec<Step> = places.iter().map(|&row| self.next_step(state, row)).collect();
                let first_class = u32::from(state.scorers.len() == 1);
                run.map(state.scorers.iter_mut().zip(first_class..), |(scorer, class)| {
                    scorer.learn(&block, class, &steps, self.loss, self.intercept_pace)
                })
            };
            let tallies: Vec<Tally>;
            (tallies, fetched) = run.join(learn, || fetch(next));
            cut_short += tallies[0].cut_short;
            for row in 0..places.len() {
                let own = tallies.iter().map(|tally| tally.losses[row]).sum::<f64>() / tallies.len() as f64;
                state.record(own, learner.window);
                loss += own;
            }
        }
        self.cut_short = cut_short;
        let penalty: f64 = state.scorers.iter_mut().map(|scorer| scorer.penalty(learner.l1, learner.l2)).sum();
        let cost = loss / self.order.len() as f64 + penalty / state.scorers.len() as f64;
        if !cost.is_finite() {
            return Err(Error::usage(format!("the cost overflowed at the learning rate {}", self.rate(state)))
                .with_help("lower the rate, or scale the columns and the target"));
        }
        Ok(cost)
    }

    fn rate(&self, state: &State) -> Value {
        Value::Number(self.learner.rate.unwrap_or(state.suited_rate))
    }

    fn next_step(&self, state: &mut State, row: usize) -> Step {
        let Sgd { l1, l2, rate, schedule, power, decay, average_from, .. } = *self.learner;
        let (first, before) = (rate.unwrap_or(state.suited_rate), state.steps as f64);
        let rate = match schedule {
            SgdSchedule::Constant => first,
            SgdSchedule::Decaying => first * (before + 1.0).powf(-power),
            SgdSchedule::Inverse => first / (1.0 + first * decay.unwrap_or(l1 + l2) * before),
            SgdSchedule::Adaptive => first * state.slowdown,
        };
        state.steps = state.steps.saturating_add(1);
        state.owed += rate * l1;
        let averaged = average_from.is_some_and(|first| state.steps >= first as u64);
        state.averaged = state.averaged.saturating_add(averaged.into());
        let owed = (l1 > 0.0).then_some(state.owed);
        Step { rate, shrinkage: (1.0 - rate * l2).max(0.0), owed, averaged, square: self.squares[row] }
    }

    fn finish(&self, state: State, costs: Vec<f64>, class_weights: &[f64]) -> Result<SgdModel> {
        if 2 * self.cut_short > self.order.len() && self.learner.rate.is_some() {
            let cause = format!("the learning rate {} is too large, so most steps were cut short", self.rate(&state));
            self.run.warn(WarningKind::Convergence, format!("{cause}: lower it, or scale the columns"));
        }
        let history = History { iterations: costs.len(), training: costs, validation: Vec::new() };
        SgdModel::new(state, self.rows.target().classes(), self.loss == SgdLoss::Log, class_weights, history)
    }
}
