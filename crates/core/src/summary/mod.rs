//! What a fit found out, as plain data. It is rendered as JSON, as terminal text and as a page.
//!
//! "Loss" is always the root mean squared error for regression and the log loss for classification.

mod anomalies;
mod clusters;
mod decomposition;
mod details;
mod findings;
mod numerals;
mod outline;
mod recommender;
mod scores;
mod stages;

use serde::Serialize;

pub use anomalies::*;
pub use clusters::*;
pub use decomposition::*;
pub use details::*;
pub use findings::*;
pub use numerals::{count, figure, percent};
pub use outline::Outline;
pub use recommender::*;
pub use scores::*;
pub use stages::*;

use crate::Task;

/// Everything that `schuss fit` reports.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The table's file.
    pub source: String,
    /// The column that is predicted.
    pub target: String,
    /// Regression or classification.
    pub task: Task,
    /// The rows used, before splitting.
    pub rows: usize,
    /// How each column was read, the target too.
    pub columns: Vec<ColumnUse>,
    /// The labels as written in the file; empty for regression.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<String>,
    /// Which rows were set aside for the test.
    pub split: Split,
    /// The model in words, such as "a blend of boosting (60%) and linear (40%)".
    pub model: String,
    /// The score that leads the verdict.
    pub metric: Metric,
    /// Scores on rows that no choice has seen.
    pub test: Scores,
    /// For each of those scores, its 95% interval.
    pub test_interval: Intervals,
    /// The same scores for always predicting the mean or the class shares.
    pub baseline: Scores,
    /// Each model that was tried.
    pub candidates: Vec<Candidate>,
    /// How two classes are told apart, if not at a probability of one half.
    pub decision: Option<Decision>,
    /// Problems first, each kind in order of importance.
    pub findings: Vec<Finding>,
    /// What to try next, best first.
    pub advice: Vec<Advice>,
    /// The loss expected with two and four times the rows; empty if there are too few to tell.
    pub forecast: Vec<Forecast>,
    /// The evidence behind the plots.
    pub details: Details,
}

/// What `schuss evaluate` reports.
#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    /// The file of new rows.
    pub source: String,
    /// The column that is predicted.
    pub target: String,
    /// Regression or classification.
    pub task: Task,
    /// The rows scored.
    pub rows: usize,
    /// Scores on those rows.
    pub test: Scores,
    /// For each score, its 95% interval.
    pub test_interval: Intervals,
    /// The same scores for always predicting the training rows' mean or class shares.
    pub baseline: Scores,
    /// What has drifted, and what the reader noticed.
    pub findings: Vec<Finding>,
}

/// How one column was read.
#[derive(Clone, Debug, Serialize)]
pub struct ColumnUse {
    /// Its name.
    pub name: String,
    /// `number`, `category`, `text`, `date`, `id`, `constant` or `empty`.
    pub kind: &'static str,
    /// Whether the model learns from it; true for the target.
    pub used: bool,
    /// Its number of gaps.
    pub missing: usize,
    /// Its contents in a few words, such as "3 categories: Adelie, Gentoo, Chinstrap".
    pub contents: String,
}

/// How the test rows were chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SplitKind {
    /// At random, keeping each class's share.
    Random,
    /// They are the latest.
    Time,
    /// Whole groups, at random.
    Group,
    /// They come from a file of their own.
    File,
}

/// Which rows were set aside for the test.
#[derive(Clone, Debug, Serialize)]
pub struct Split {
    /// How they were chosen.
    pub kind: SplitKind,
    /// The column of times or groups.
    pub column: Option<String>,
    /// How many there are.
    pub test_rows: usize,
    /// The number of validation folds among the other rows.
    pub folds: usize,
}

/// A model that was tried.
#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    /// A short name, such as "boosting".
    pub name: String,
    /// Its loss on validation rows. Choices were made on those, so it is a little hopeful.
    pub validation_loss: f64,
    /// Its share of the saved model, from 0 to 1.
    pub weight: f64,
    /// Its parameters, as `--set` takes them.
    pub settings: String,
}

/// The rule that turns a probability into one of two classes.
#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    /// The class that is looked for.
    pub positive: String,
    /// It is predicted when its probability is above this.
    pub threshold: f64,
    /// The score that the threshold was chosen for, on validation rows.
    pub metric: Metric,
}

/// The loss expected on new rows after fitting more rows.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Forecast {
    /// The number of rows.
    pub rows: usize,
    /// The low end of the range.
    pub low: f64,
    /// The high end of the range.
    pub high: f64,
}
