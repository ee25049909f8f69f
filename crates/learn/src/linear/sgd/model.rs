//! A linear model with all that stochastic descent needs to go on.

use schuss_core::{Archive, Attribution, History, Matrix, Model, Output, Result, Rows, Run};

use super::scorer::Scorer;
use crate::linear::LinearModel;
use crate::link::{ABSENT_CLASS, Link, log_sigmoid};

/// Where a descent stands.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct State {
    pub scorers: Vec<Scorer>,
    pub steps: u64,
    pub averaged: u64,
    /// The sum of every step's rate times the L1 penalty.
    pub owed: f64,
    /// The rate that suited the first rows.
    pub suited_rate: f64,
    /// The share of an adaptive rate that is left.
    pub slowdown: f64,
    window_costs: Vec<f64>,
    /// The summed loss and the number of rows since the last whole window.
    open_window: (f64, usize),
}

impl State {
    /// Before the first step on these rows: at `start`, or else at zero.
    pub fn new(rows: &Rows<'_>, start: Option<&LinearModel>) -> Self {
        let zeros = || vec![vec![0.0; rows.x().columns() + 1]; Link::of(rows.target()).scores()];
        Self::at(start.map_or_else(zeros, by_score))
    }

    fn at(parameters: Vec<Vec<f64>>) -> Self {
        Self {
            scorers: parameters.into_iter().map(|own| Scorer::new(own, Vec::new(), Vec::new())).collect(),
            steps: 0,
            averaged: 0,
            owed: 0.0,
            suited_rate: 1.0,
            slowdown: 1.0,
            window_costs: Vec::new(),
            open_window: (0.0, 0),
        }
    }

    /// Counts one row's loss towards the window costs.
    pub fn record(&mut self, loss: f64, window: usize) {
        let (sum, rows) = (self.open_window.0 + loss, self.open_window.1.saturating_add(1));
        self.open_window = (sum, rows);
        if rows >= window {
            self.window_costs.push(sum / rows as f64);
            self.open_window = (0.0, 0);
        }
    }
}

/// Each score's coefficients and intercept. A class that was absent begins afresh.
fn by_score(model: &LinearModel) -> Vec<Vec<f64>> {
    let outputs = model.intercepts().len();
    let own = |(score, &intercept): (usize, &f64)| {
        let intercept = if intercept == ABSENT_CLASS { 0.0 } else { intercept };
        model.coefficients().iter().skip(score).step_by(outputs).copied().chain([intercept]).collect()
    };
    model.intercepts().iter().enumerate().map(own).collect()
}

/// What [`Sgd`](super::Sgd) learns: a linear model, and the state that
/// [`partial_fit`](super::Sgd::partial_fit) goes on from.
#[derive(Clone, Debug, PartialEq)]
pub struct SgdModel {
    linear: LinearModel,
    /// Whether each score is the log-odds of its class against the rest.
    log_odds: bool,
    pub(super) state: State,
}

impl SgdModel {
    /// The name of this model type in a model file.
    pub const KIND: &str = "sgd";

    /// Classes that `class_weights` gives no weight are never predicted.
    pub(super) fn new(
        state: State,
        classes: Option<usize>,
        log_odds: bool,
        class_weights: &[f64],
        history: History,
    ) -> Result<Self> {
        let mut results: Vec<_> =
            state.scorers.iter().map(|scorer| scorer.result(state.averaged, state.owed)).collect();
        let size = results[0].len();
        for (result, _) in results.iter_mut().zip(class_weights).filter(|(_, weight)| **weight == 0.0) {
            result.fill(0.0);
            result[size - 1] = ABSENT_CLASS;
        }
        let theta = (0..size).flat_map(|at| results.iter().map(move |result| result[at])).collect();
        Ok(Self { linear: LinearModel::new(Link::for_classes(classes), theta, history)?, log_odds, state })
    }

    /// The coefficients and intercepts. Ask this model, not that one, for probabilities.
    pub fn linear(&self) -> &LinearModel {
        &self.linear
    }

    /// The number of rows that it has learnt from, each counted once for each epoch.
    pub fn steps(&self) -> u64 {
        self.state.steps
    }

    /// The mean loss over each window of rows, every row scored just before it was learnt from.
    pub fn window_costs(&self) -> &[f64] {
        &self.state.window_costs
    }

    /// The same with one more column, the last, whose coefficients are 0.
    pub fn widened(&self) -> Result<Self> {
        let mut state = self.state.clone();
        for Scorer { current, sums, paid, .. } in &mut state.scorers {
            for line in [current, sums, paid].into_iter().filter(|line| !line.is_empty()) {
                line.insert(self.inputs(), 0.0);
            }
        }
        Self::new(state, self.classes(), self.log_odds, &[], self.history().cloned().unwrap_or_default())
    }

    pub(super) fn suits(&self, rows: &Rows<'_>) -> bool {
        (self.inputs(), self.classes()) == (rows.x().columns(), rows.target().classes())
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let linear = LinearModel::from_archive(archive)?;
        let (outputs, size) = (linear.intercepts().len(), linear.inputs() + 1);
        let lines = |name: &str, optional: bool| -> Result<Vec<Vec<f64>>> {
            if optional && archive.array::<f64>(name)?.is_empty() {
                return Ok(vec![Vec::new(); outputs]);
            }
            Ok(archive.finite(name, outputs * size)?.chunks(size).map(<[f64]>::to_vec).collect())
        };
        let parts = lines("current", false)?.into_iter().zip(lines("sums", true)?).zip(lines("paid", true)?);
        let numbers = archive.finite("descent", 4)?;
        let state = State {
            scorers: parts.map(|((current, sums), paid)| Scorer::new(current, sums, paid)).collect(),
            steps: archive.field("steps")?,
            averaged: archive.field("averaged_steps")?,
            owed: numbers[0],
            suited_rate: numbers[1],
            slowdown: numbers[2],
            window_costs: archive.array("window_costs")?.to_vec(),
            open_window: (numbers[3], archive.field("window_rows")?),
        };
        archive.require(numbers.iter().all(|&number| number >= 0.0), "the state of its descent is negative")?;
        archive
            .require((state.averaged == 0) == state.scorers[0].sums.is_empty(), "its sums do not match its steps")?;
        Ok(Self { linear, log_odds: archive.field("log_odds")?, state })
    }
}

/// A start for stochastic descent. It gives no probabilities until it has been trained.
impl From<LinearModel> for SgdModel {
    fn from(linear: LinearModel) -> Self {
        Self { state: State::at(by_score(&linear)), log_odds: false, linear }
    }
}

impl Model for SgdModel {
    fn inputs(&self) -> usize {
        self.linear.inputs()
    }

    fn classes(&self) -> Option<usize> {
        self.linear.classes()
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        match (want, self.classes()) {
            (Output::Probabilities, Some(_)) if !self.log_odds => {
                Err(want.refused_by("a model of this loss").with_help("use the log loss"))
            }
            (Output::Probabilities, Some(classes @ 3..)) => {
                let mut logs = self.linear.compute(Output::Scores, x, run)?.into_vec();
                log_sigmoid(&mut logs);
                Link::Softmax(classes).finish(want, Matrix::new(x.rows(), classes, logs)?)
            }
            _ => self.linear.compute(want, x, run),
        }
    }

    fn to_archive(&self) -> Archive {
        let state = &self.state;
        let joined = |part: fn(&Scorer) -> &Vec<f64>| state.scorers.iter().flat_map(part).copied().collect::<Vec<_>>();
        (self.linear.save(Archive::new(Self::KIND)))
            .with_field("log_odds", self.log_odds)
            .with_field("steps", state.steps)
            .with_field("averaged_steps", state.averaged)
            .with_field("window_rows", state.open_window.1)
            .with_array("descent", vec![state.owed, state.suited_rate, state.slowdown, state.open_window.0])
            .with_array("current", joined(|scorer| &scorer.current))
            .with_array("sums", joined(|scorer| &scorer.sums))
            .with_array("paid", joined(|scorer| &scorer.paid))
            .with_array("window_costs", state.window_costs.clone())
    }

    fn history(&self) -> Option<&History> {
        self.linear.history()
    }

    fn effects(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Option<Result<Matrix<'static>>> {
        self.linear.effects(x, attribution, run)
    }
}
