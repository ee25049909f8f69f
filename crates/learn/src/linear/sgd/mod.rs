//! Linear models that learn from one row at a time.

mod loss;
mod model;
mod relay;
mod scorer;
mod training;

use schuss_core::{
    Abilities, Choice, Error, Learner, Model, Output, Pages, Params, Reach, Result, Rows, Run, Task, WarningKind,
};

pub use self::loss::SgdLoss;
pub use self::model::SgdModel;
use self::model::State;
use self::training::Training;
use super::moments::weighted_mean;
use super::require_learnable;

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
    /// Passive-aggressive: whatever step ends the row's loss, but at most `rate`.
    Aggressive,
    /// The same step, softened by adding `1 / (2 · rate)` to the row's squared length.
    SoftAggressive,
}

/// A linear model by stochastic gradient descent, which can go on learning from new rows.
///
/// It minimises the mean of `weight · loss` over the rows that have weight, plus `l1 · Σ|w| + l2 · Σw² / 2`.
/// Three classes or more are each learnt against the rest. Under a squared loss no step goes past its
/// own row's target, so it cannot diverge.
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
    /// The error up to which Huber's loss is squared, and the insensitive ones are zero.
    #[param(default = 0.1, min = 0)]
    epsilon: f64,
    /// Whether an epoch is judged on the validation rows, by its error rate or its share of unexplained variance.
    #[param(default = false)]
    validate: bool,
}

impl Learner for Sgd {
    type Model = SgdModel;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: match self.loss {
                loss if loss.is_of_margins() => &[Task::Classification],
                _ => &[Task::Regression, Task::Classification],
            },
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: true,
            weights_equal_copies: false,
            reach: Reach::RowState,
        }
    }

    fn takes_pages(&self) -> bool {
        true
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&SgdModel>, run: &Run) -> Result<SgdModel> {
        /// An adaptive rate that has shrunk to this share moves nothing any more.
        const SPENT: f64 = 1e-4;
        let mut training = Training::new(self, rows, run)?;
        let mut state = State::new(rows, start.filter(|model| model.suits(rows)).map(SgdModel::linear));
        let (mut costs, mut best, mut stalls) = (Vec::new(), f64::INFINITY, 0);
        let spread = spread(&rows.held()).map(|spread| self.loss.cost((2.0 * spread).sqrt(), 0.0));
        let converged = loop {
            let cost = match rows.pages() {
                Some(pages) => self.epoch_in_lots(rows, pages, &mut state, run)?,
                None => training.epoch(&mut state)?,
            };
            costs.push(cost);
            run.progress("epochs", costs.len(), self.max_epochs);
            let (cost, unit) = match rows.validation().filter(|_| self.validate) {
                Some(held) => (failure(&training.model(state.clone(), Vec::new(), &[])?, held, run)?, 1.0),
                None => (cost, spread.map_or(1.0, |spread| cost.max(0.01 * spread))),
            };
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
    /// One epoch on rows that are not in memory, lot by lot. Returns their mean cost.
    fn epoch_in_lots(&self, sample: &Rows<'_>, pages: &Pages, state: &mut State, run: &Run) -> Result<f64> {
        let lots = pages.lots(sample);
        let order = if self.shuffle { run.rng(!state.steps).permutation(lots) } else { (0..lots).collect() };
        order.into_iter().try_fold(0.0, |cost, lot| {
            let Some(rows) = pages.lot(lot, lots, run)? else { return Ok(cost) };
            let share = rows.counted() as f64 / pages.totals.rows as f64;
            Ok(cost + share * Training::new(self, &rows, run)?.epoch(state)?)
        })
    }

    /// One more epoch on `rows`, from just where `earlier` stopped: its parameters, rate and averages.
    ///
    /// The rows may lack some of the classes, but their target must count all of them.
    pub fn partial_fit(&self, rows: &Rows<'_>, earlier: Option<&SgdModel>, run: &Run) -> Result<SgdModel> {
        self.check()?;
        require_learnable(rows)?;
        let task = rows.target().task();
        if !self.abilities().tasks.contains(&task) || rows.target().classes().is_some_and(|classes| classes < 2) {
            return Err(Error::usage(
                "sgd needs a target that counts two classes or more, or numbers and a loss for numbers",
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

/// The share of the rows' weight whose class is missed, or of their variance that is not explained.
fn failure(model: &SgdModel, rows: &Rows<'_>, run: &Run) -> Result<f64> {
    let (predicted, target) = (model.apply(Output::Prediction, rows.x(), run)?.into_vec(), rows.target());
    let miss = |(row, predicted): (usize, &f64)| match target.codes().get(row) {
        Some(&class) => rows.weight(row) * f64::from(f64::from(class) != *predicted),
        None => rows.weight(row) * (target.numbers()[row] - predicted).powi(2),
    };
    let whole = spread(rows).map_or(rows.total_weight(), |spread| spread * (2 * rows.len()) as f64);
    Ok(predicted.iter().enumerate().map(miss).sum::<f64>() / whole.max(f64::MIN_POSITIVE))
}

/// For numbers, the cost of predicting their mean.
fn spread(rows: &Rows<'_>) -> Option<f64> {
    let y = Some(rows.target().numbers()).filter(|y| !y.is_empty())?;
    let mean = weighted_mean(y, rows);
    Some(y.iter().enumerate().map(|(row, y)| rows.weight(row) * (y - mean).powi(2)).sum::<f64>() / (2 * y.len()) as f64)
}
