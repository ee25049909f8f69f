//! The names of scores, and sets of them.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::figure;
use crate::{Error, Result, Task};

/// A way to score predictions.
///
/// With two classes, precision, recall, F1 and the two areas are those of the class that is looked
/// for; with more, they are the plain mean over the classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// Root mean squared error.
    Rmse,
    /// Mean squared error.
    Mse,
    /// Mean absolute error.
    Mae,
    /// The share of the variance that is explained.
    R2,
    /// The share of rows that get the right class.
    Accuracy,
    /// The share of rows that get a wrong class: the 0/1 error.
    ErrorRate,
    /// The mean of the classes' recalls.
    BalancedAccuracy,
    /// The mean of minus the logarithm of the right class's probability.
    LogLoss,
    /// The harmonic mean of precision and recall.
    F1,
    /// The share of the rows called positive that are.
    Precision,
    /// The share of the positive rows that are found.
    Recall,
    /// The area under the ROC curve.
    RocAuc,
    /// The area under the precision-recall curve, as a sum of steps.
    AveragePrecision,
}

impl Metric {
    /// Every metric.
    pub const ALL: [Self; 13] = [
        Self::Rmse,
        Self::Mse,
        Self::Mae,
        Self::R2,
        Self::Accuracy,
        Self::ErrorRate,
        Self::BalancedAccuracy,
        Self::LogLoss,
        Self::F1,
        Self::Precision,
        Self::Recall,
        Self::RocAuc,
        Self::AveragePrecision,
    ];

    /// The metric that models are chosen by.
    pub fn loss(task: Task) -> Self {
        if task == Task::Classification { Self::LogLoss } else { Self::Rmse }
    }

    /// Its name in options and JSON.
    pub fn name(self) -> &'static str {
        self.names().0
    }

    /// Its name in a sentence.
    pub fn label(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Rmse => ("rmse", "RMSE"),
            Self::Mse => ("mse", "MSE"),
            Self::Mae => ("mae", "MAE"),
            Self::R2 => ("r2", "R²"),
            Self::Accuracy => ("accuracy", "accuracy"),
            Self::ErrorRate => ("error_rate", "error rate"),
            Self::BalancedAccuracy => ("balanced_accuracy", "balanced accuracy"),
            Self::LogLoss => ("log_loss", "log loss"),
            Self::F1 => ("f1", "F1"),
            Self::Precision => ("precision", "precision"),
            Self::Recall => ("recall", "recall"),
            Self::RocAuc => ("roc_auc", "ROC AUC"),
            Self::AveragePrecision => ("average_precision", "average precision"),
        }
    }

    /// The task that it scores.
    pub fn task(self) -> Task {
        if self <= Self::R2 { Task::Regression } else { Task::Classification }
    }

    /// Whether it measures error, so that less is better.
    pub fn lower_is_better(self) -> bool {
        matches!(self, Self::Rmse | Self::Mse | Self::Mae | Self::ErrorRate | Self::LogLoss)
    }
}

impl std::str::FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|metric| metric.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            Error::usage(format!("there is no metric {name:?}")).suggesting(name, Self::ALL.map(Self::name))
        })
    }
}

/// Some scores. One that is undefined, such as ROC AUC on rows of one class, is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores(pub BTreeMap<Metric, f64>);

/// The low and high ends of some scores' intervals.
pub type Intervals = BTreeMap<Metric, [f64; 2]>;

impl Scores {
    /// One score.
    pub fn get(&self, metric: Metric) -> Option<f64> {
        self.0.get(&metric).copied()
    }
}

/// One line, such as `RMSE 1.25, MAE 0.981, R² 0.874`.
impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each: Vec<_> =
            self.0.iter().map(|(metric, &score)| format!("{} {}", metric.label(), figure(score))).collect();
        f.write_str(&each.join(", "))
    }
}
