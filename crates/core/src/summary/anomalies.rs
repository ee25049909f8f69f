//! What `schuss anomalies` found.

use serde::Serialize;

use super::{ColumnUse, Finding, Intervals, Ranking, Scores};

/// Everything that `schuss anomalies` reports.
#[derive(Clone, Debug, Serialize)]
pub struct Anomalies {
    /// The table's file.
    pub source: String,
    /// The rows that were scored.
    pub rows: usize,
    /// How each column was read.
    pub columns: Vec<ColumnUse>,
    /// The method's name in options.
    pub method: &'static str,
    /// The method in words.
    pub model: &'static str,
    /// A row that scores above this is an anomaly. The median row scores 0, and a tenth of the rows above about 1.
    pub threshold: f64,
    /// How the threshold was set.
    pub threshold_rule: ThresholdRule,
    /// The number of anomalies.
    pub anomalies: usize,
    /// The line of every anomaly, the strangest first.
    pub lines: Vec<usize>,
    /// The column that names rows, if there is one.
    pub id_column: Option<String>,
    /// The rows of the highest scores, anomalies or not, with the reasons.
    pub strangest: Vec<StrangeRow>,
    /// The columns that make the anomalies strange, the chief one first.
    pub causes: Vec<Cause>,
    /// What the labels showed, if there were any.
    #[serde(flatten)]
    pub labelled: Option<LabelledTest>,
    /// What else was noticed.
    pub findings: Vec<Finding>,
    /// The evidence behind the plots.
    pub details: AnomalyDetails,
}

/// How a detector's threshold was set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ThresholdRule {
    /// At a fixed score, which few rows of clean data reach.
    Fence,
    /// To flag the share of the rows that was asked for.
    Share,
    /// For the best F1 on labelled validation rows.
    Labels,
}

/// One row, and why it is strange.
#[derive(Clone, Debug, Serialize)]
pub struct StrangeRow {
    /// Its line in the file.
    pub line: usize,
    /// Its cell in the [column that names rows](Anomalies::id_column).
    pub id: Option<String>,
    /// How strange it is.
    pub score: f64,
    /// Whether that is above the threshold.
    pub anomaly: bool,
    /// Its label, if it has one.
    pub label: Option<String>,
    /// The columns that matter most, the chief one first.
    pub reasons: Vec<Reason>,
}

/// One cell that makes a row strange.
#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    /// Its column.
    pub column: String,
    /// The cell; none for a gap.
    pub value: Option<String>,
    /// What the column usually holds, such as "3150 to 5650" or "male or female".
    pub usual: String,
    /// The number that the row's other columns lead one to expect, if the cell is far from it.
    pub expected: Option<String>,
    /// The column's share of what the row scores above the median one.
    pub share: f64,
    /// All this in a phrase.
    pub message: String,
}

/// A column's part in the anomalies.
#[derive(Clone, Debug, Serialize)]
pub struct Cause {
    /// Its name.
    pub column: String,
    /// Its mean share of their scores.
    pub share: f64,
}

/// The choices that labels made, and how good those were.
#[derive(Clone, Debug, Serialize)]
pub struct LabelledTest {
    /// The column of labels.
    pub labels: String,
    /// The label that marks an anomaly.
    pub positive: String,
    /// How the rows were divided.
    pub split: LabelledSplit,
    /// Each method that was tried.
    pub candidates: Vec<DetectorCandidate>,
    /// Scores on rows that no choice has seen, weighted to the table's share of anomalies.
    pub test: Scores,
    /// For each of those scores, its 95% interval.
    pub test_interval: Intervals,
    /// The F1 of calling every row an anomaly.
    pub baseline: Scores,
    /// What every threshold achieves on the test rows.
    pub ranking: Ranking,
    /// How a classifier did on the same test rows, if there were enough anomalies to train one.
    pub supervised: Option<SupervisedTrial>,
}

/// The rows that a detector learnt from, that chose it, and that tested it.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct LabelledSplit {
    /// The rows learnt from, none of them labelled as an anomaly.
    pub training_rows: usize,
    /// The rows that chose the method and the threshold.
    pub validation_rows: usize,
    /// The anomalies among them.
    pub validation_anomalies: usize,
    /// The rows that gave the scores.
    pub test_rows: usize,
    /// The anomalies among them.
    pub test_anomalies: usize,
}

/// A method that was tried.
#[derive(Clone, Debug, Serialize)]
pub struct DetectorCandidate {
    /// Its name in options.
    pub name: &'static str,
    /// The method in words.
    pub description: &'static str,
    /// Its best F1 on the validation rows. Its threshold was chosen on those, so it is hopeful.
    pub validation_f1: f64,
}

/// A quick classifier, trained on the detector's training and validation rows.
#[derive(Clone, Debug, Serialize)]
pub struct SupervisedTrial {
    /// What kind it is, such as "boosting".
    pub model: String,
    /// Its F1 on the test rows.
    pub f1: f64,
    /// The 95% interval of its F1 less the detector's.
    pub gain: [f64; 2],
    /// Whether it surely beats both the detector and flagging every row, so that there are enough anomalies for `fit`.
    pub better: bool,
    /// The command that fits a classifier in earnest, if it did better and this came from the command line.
    pub command: Option<String>,
}

/// The evidence behind the plots of a detector.
#[derive(Clone, Debug, Serialize)]
pub struct AnomalyDetails {
    /// Ranks from 1 for the strangest row, each with its score.
    pub ranks: Vec<[f64; 2]>,
    /// Some of the anomalies and some other rows.
    pub sample: Vec<ScoredRow>,
    /// The two columns of numbers that matter most to the strangest rows, if there are two.
    pub view: Option<[String; 2]>,
}

/// A row in a plot.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ScoredRow {
    /// Its line in the file.
    pub line: usize,
    /// How strange it is.
    pub score: f64,
    /// Its numbers in the columns of the [view](AnomalyDetails::view), unless one is a gap.
    pub place: Option<[f64; 2]>,
}
