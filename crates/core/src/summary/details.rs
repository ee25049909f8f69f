//! The measurements behind a report's plots. Each is empty or `None` if it does not apply or the
//! rows were too few to make it.

use serde::Serialize;

use super::{Action, FindingKind};

/// The evidence behind the plots.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Details {
    /// Loss against the number of training rows, rising.
    pub learning_curve: Vec<CurvePoint>,
    /// Loss against the parameter that matters most for bias and variance.
    pub validation_curve: Option<ValidationCurve>,
    /// Loss by iteration, for the model's largest iterative part on one validation fold.
    pub cost_history: Option<CostHistory>,
    /// Regression: actual and predicted values of up to 1,000 test rows.
    pub actual_and_predicted: Vec<[f64; 2]>,
    /// Classification: for each actual class, the test rows predicted as each class.
    pub confusion: Vec<Vec<f64>>,
    /// Two classes: curves for the class that is looked for, on the test rows.
    pub ranking: Option<Ranking>,
    /// Classification: how often test rows were right, by how sure the model was. With two
    /// classes, how often the positive class came, by its probability.
    pub calibration: Vec<CalibrationBin>,
    /// The largest errors on rows that the model had not learnt from, worst first.
    pub worst_errors: Option<WorstErrors>,
    /// Parts of the table where the loss is clearly above the rest's, worst first.
    pub segments: Vec<Segment>,
    /// Every feature column's importance, falling.
    pub importance: Vec<Importance>,
    /// How the prediction depends on the most important columns.
    pub dependence: Vec<Dependence>,
    /// Every remedy that was tried, helpful or not.
    pub trials: Vec<Trial>,
    /// With a split by time: the loss in consecutive periods, each predicted from earlier rows.
    pub periods: Vec<Period>,
    /// What there is besides, if the rows are images.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub images: Option<ImageDetails>,
}

/// The evidence about a folder of images.
#[derive(Clone, Debug, Serialize)]
pub struct ImageDetails {
    /// The height to which they are brought.
    pub height: usize,
    /// The width to which they are brought.
    pub width: usize,
    /// 1 for grey, 3 for colour.
    pub channels: usize,
    /// The files that findings are about, in the place of their lines.
    pub named: Vec<NamedImages>,
    /// The worst errors on images that the model had not learnt from.
    pub worst: Vec<WrongImage>,
}

/// The files that one finding is about.
#[derive(Clone, Debug, Serialize)]
pub struct NamedImages {
    /// The finding's kind.
    pub kind: FindingKind,
    /// Their paths within the folder.
    pub files: Vec<String>,
}

/// One image that was put in the wrong class.
#[derive(Clone, Debug, Serialize)]
pub struct WrongImage {
    /// Its path within the folder.
    pub file: String,
    /// Its class.
    pub actual: String,
    /// The prediction.
    pub predicted: String,
    /// The probability given to its class.
    pub probability_of_actual: f64,
    /// A small PNG of it.
    #[serde(skip)]
    pub png: Vec<u8>,
}

/// Losses at one setting.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CurvePoint {
    /// The number of rows, or the parameter's value.
    pub at: f64,
    /// The loss on the rows that were learnt from.
    pub training: f64,
    /// The loss on validation rows.
    pub validation: f64,
}

/// Loss against one parameter.
#[derive(Clone, Debug, Serialize)]
pub struct ValidationCurve {
    /// The candidate whose parameter it is.
    pub model: String,
    /// The parameter, as `--set` takes it. Its values are spaced by factors.
    pub parameter: String,
    /// Whether a larger value makes the model more flexible.
    pub larger_is_richer: bool,
    /// The value that the candidate uses.
    pub chosen: f64,
    /// The losses, by rising value.
    pub points: Vec<CurvePoint>,
}

/// Loss by iteration.
#[derive(Clone, Debug, Serialize)]
pub struct CostHistory {
    /// The candidate that was trained.
    pub model: String,
    /// What is measured, such as "RMSE" or "penalised log loss".
    pub cost: String,
    /// The iteration that was kept.
    pub kept: usize,
    /// Up to 200 pairs of iteration and cost on the training rows.
    pub training: Vec<[f64; 2]>,
    /// The same on validation rows; empty if they were not watched.
    pub validation: Vec<[f64; 2]>,
}

/// How well the rows of one class are ranked above the others.
#[derive(Clone, Debug, Serialize)]
pub struct Ranking {
    /// The class that is looked for.
    pub positive: String,
    /// Its share of the rows.
    pub share: f64,
    /// Up to 200 thresholds, falling.
    pub points: Vec<OperatingPoint>,
    /// Where the saved model works.
    pub chosen: OperatingPoint,
}

/// What calling the rows at or above a threshold positive achieves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct OperatingPoint {
    /// The threshold.
    pub threshold: f64,
    /// The share of those rows that are positive.
    pub precision: f64,
    /// The share of the positive rows that are among them: the true positive rate.
    pub recall: f64,
    /// The share of the other rows that are among them.
    pub false_positive_rate: f64,
}

/// Rows that were given about the same probability.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CalibrationBin {
    /// Their mean probability.
    pub predicted: f64,
    /// The share for which it came true.
    pub observed: f64,
    /// Their number.
    pub rows: usize,
}

/// The rows with the largest errors.
#[derive(Clone, Debug, Serialize)]
pub struct WorstErrors {
    /// The few most important columns, whose cells are shown.
    pub columns: Vec<String>,
    /// Up to ten rows.
    pub rows: Vec<WrongRow>,
}

/// One badly predicted row.
#[derive(Clone, Debug, Serialize)]
pub struct WrongRow {
    /// Its line in the file.
    pub line: usize,
    /// Its target.
    pub actual: String,
    /// The prediction.
    pub predicted: String,
    /// Classification: the probability given to the actual class.
    pub probability_of_actual: Option<f64>,
    /// Its cells in the columns shown, cut to 120 characters.
    pub cells: Vec<String>,
}

/// Some rows that share a category or a range.
#[derive(Clone, Debug, Serialize)]
pub struct Segment {
    /// The column that defines it.
    pub column: String,
    /// What its rows have there: "is west", "is above 12.5", "is missing".
    pub condition: String,
    /// Its number of rows.
    pub rows: usize,
    /// The loss on them.
    pub loss: f64,
    /// The loss on all other rows.
    pub loss_elsewhere: f64,
}

/// How much the model relies on a column.
#[derive(Clone, Debug, Serialize)]
pub struct Importance {
    /// The column.
    pub column: String,
    /// The rise in loss when its values are shuffled among rows that the model has not learnt from.
    pub rise: f64,
    /// The standard error of that rise.
    pub error: f64,
}

/// The mean prediction as one column takes each of several values and the others keep theirs.
#[derive(Clone, Debug, Serialize)]
pub struct Dependence {
    /// The column.
    pub column: String,
    /// Classification: the class whose probability is given.
    pub class: Option<String>,
    /// The values as text: categories, dates or numbers.
    pub labels: Vec<String>,
    /// The values as numbers, rising (dates in years, such as 2024.5); empty for categories.
    pub positions: Vec<f64>,
    /// The mean prediction at each value.
    pub predictions: Vec<f64>,
}

/// A remedy that was tried on validation rows.
#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    /// The kind of remedy.
    pub action: Action,
    /// What was changed, such as "boosting with leaves=12".
    pub change: String,
    /// The fall in loss: the low and high ends of its 95% interval.
    pub gain: [f64; 2],
    /// Whether the saved model already includes it.
    pub taken: bool,
}

/// The loss in one stretch of time.
#[derive(Clone, Debug, Serialize)]
pub struct Period {
    /// Its first time, as text.
    pub from: String,
    /// Its number of rows.
    pub rows: usize,
    /// The loss on them.
    pub loss: f64,
    /// Whether these are test rows, not validation rows.
    pub test: bool,
}
