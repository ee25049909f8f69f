//! Scores of predictions. Every one takes weights.
//!
//! ```
//! use schuss_core::{Target, summary::Metric};
//! use schuss_workflow::{Predictions, metrics::Judged};
//!
//! let (actual, predicted) = (Target::Numbers(vec![1.0, 2.0, 6.0].into()), Predictions::numbers(vec![1.0, 3.0, 4.0]));
//! assert_eq!(Judged::new(&actual, None, &predicted)?.score(Metric::Mae), Some(1.0));
//! # Ok::<(), schuss_core::Error>(())
//! ```

mod confusion;
mod interval;
mod ranking;

use schuss_core::summary::{Metric, Scores};
use schuss_core::{Error, Result, Target, Task};

pub use self::confusion::Confusion;
pub use self::interval::Experience;
pub use self::ranking::RankingCurve;
use crate::statistics::Estimate;
use crate::{Labelled, Predictions};

/// The scores that every report gives for a task.
pub fn usual(task: Task) -> &'static [Metric] {
    match task {
        Task::Classification => &[Metric::Accuracy, Metric::LogLoss, Metric::F1, Metric::RocAuc],
        _ => &[Metric::Rmse, Metric::Mae, Metric::R2],
    }
}

/// Predictions beside the truth.
#[derive(Clone, Copy, Debug)]
pub struct Judged<'a> {
    target: &'a Target<'a>,
    weights: Option<&'a [f64]>,
    groups: Option<&'a [u32]>,
    predictions: &'a Predictions,
}

impl<'a> Judged<'a> {
    /// Fails unless there is one prediction of the right kind, and one weight, for each answer.
    pub fn new(target: &'a Target<'a>, weights: Option<&'a [f64]>, predictions: &'a Predictions) -> Result<Self> {
        if target.classes() != predictions.classes() {
            return Err(Error::data("the predictions and the answers do not have the same classes"));
        }
        if predictions.len() != target.len() || weights.is_some_and(|weights| weights.len() != target.len()) {
            return Err(Error::data(format!(
                "each of the {} answers needs one prediction and one weight",
                target.len()
            )));
        }
        Ok(Self { target, weights, groups: None, predictions })
    }

    /// Predictions for `data`, whose groups count as single observations in intervals.
    pub fn on(data: &'a impl Labelled, predictions: &'a Predictions) -> Result<Self> {
        Ok(Self { groups: data.groups(), ..Self::new(data.target(), data.weights(), predictions)? })
    }

    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    fn mean(&self, values: impl Iterator<Item = f64>) -> f64 {
        let add = |(sum, total), (row, value): (usize, f64)| (sum + self.weight(row) * value, total + self.weight(row));
        let (sum, total) = values.enumerate().fold((0.0, 0.0), add);
        sum / total
    }

    /// One score; `None` if it is for the other task or undefined on these rows.
    pub fn score(&self, metric: Metric) -> Option<f64> {
        if metric.task() != self.target.task() {
            return None;
        }
        let errors = || self.target.numbers().iter().zip(self.predictions.values()).map(|(y, predicted)| y - predicted);
        let score = match metric {
            Metric::Mse | Metric::LogLoss => self.mean(self.predictions.row_losses(self.target).into_iter()),
            Metric::Rmse => self.score(Metric::Mse)?.sqrt(),
            Metric::Mae => self.mean(errors().map(f64::abs)),
            Metric::R2 => 1.0 - self.score(Metric::Mse)? / self.variance(),
            Metric::Accuracy => self.confusion().accuracy(),
            Metric::ErrorRate => 1.0 - self.confusion().accuracy(),
            Metric::BalancedAccuracy => self.confusion().mean_over_classes(Confusion::recall)?,
            Metric::F1 => self.of_decisions(|confusion, class| confusion.f_score(class, 1.0))?,
            Metric::Precision => self.of_decisions(Confusion::precision)?,
            Metric::Recall => self.of_decisions(Confusion::recall)?,
            Metric::RocAuc => self.of_rankings(RankingCurve::roc_auc)?,
            Metric::AveragePrecision => self.of_rankings(RankingCurve::average_precision)?,
        };
        score.is_finite().then_some(score)
    }

    /// Several scores, without those that are undefined.
    pub fn scores(&self, metrics: &[Metric]) -> Scores {
        Scores(metrics.iter().filter_map(|&metric| Some((metric, self.score(metric)?))).collect())
    }

    /// The root mean squared error or the log loss; infinite if it is undefined.
    pub fn loss(&self) -> f64 {
        self.score(Metric::loss(self.target.task())).unwrap_or(f64::INFINITY)
    }

    /// The loss with its standard error.
    pub fn loss_estimate(&self) -> Estimate {
        let mean = Estimate::of(&self.predictions.row_losses(self.target), self.weights, self.groups);
        match self.target {
            Target::Numbers(_) if mean.mean > 0.0 => {
                Estimate { mean: self.loss(), error: mean.error / (2.0 * self.loss()) }
            }
            _ => mean,
        }
    }

    /// How much lower the loss of `other` predictions for the same rows is. Comparing row by row
    /// cancels the luck of which rows these are.
    pub fn gain_of(&self, other: &Predictions) -> Estimate {
        let (own, others) = (self.predictions.row_losses(self.target), other.row_losses(self.target));
        let falls: Vec<f64> = own.iter().zip(&others).map(|(own, other)| own - other).collect();
        let fall = Estimate::of(&falls, self.weights, self.groups);
        match self.target {
            // a − b = (a² − b²) / (a + b)
            Target::Numbers(_) => {
                fall.times(1.0 / (self.loss() + self.mean(others.into_iter()).sqrt()).max(f64::MIN_POSITIVE))
            }
            _ => fall,
        }
    }

    /// Measured from the first answer, so that a constant target has a variance of exactly zero.
    fn variance(&self) -> f64 {
        let y = self.target.numbers();
        let mean = self.mean(y.iter().map(|value| value - y[0]));
        self.mean(y.iter().map(|value| (value - y[0] - mean).powi(2)))
    }

    /// The weight of each pair of actual and predicted class.
    pub fn confusion(&self) -> Confusion {
        let rows = self.target.codes().iter().enumerate();
        let pairs = rows.map(|(row, &actual)| (actual as usize, self.predictions.class(row), self.weight(row)));
        Confusion::new(self.target.classes().unwrap_or(0), pairs)
    }

    /// How well the probabilities of `class` rank its rows above the others.
    pub fn ranking(&self, class: usize) -> RankingCurve {
        let rows = self.target.codes().iter().enumerate();
        RankingCurve::new(
            rows.map(|(row, &k)| (self.predictions.row(row)[class], k as usize == class, self.weight(row))),
        )
    }

    fn of_decisions(&self, score: impl Fn(&Confusion, usize) -> Option<f64>) -> Option<f64> {
        match self.target.classes()? {
            2 => score(&self.confusion(), self.predictions.threshold().positive),
            _ => self.confusion().mean_over_classes(score),
        }
    }

    fn of_rankings(&self, score: impl Fn(&RankingCurve) -> Option<f64>) -> Option<f64> {
        match self.target.classes()? {
            2 => score(&self.ranking(self.predictions.threshold().positive)),
            classes => mean_of((0..classes).filter_map(|class| score(&self.ranking(class)))),
        }
    }
}

fn mean_of(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    ratio(sum, count)
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}
