//! What is wrong, and what to try next.

use serde::Serialize;

/// What a [`Finding`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// A few columns give the target away.
    Leak,
    /// No model beats the baseline.
    NoSignal,
    /// Nothing tells the rows from a single cloud.
    NoGroups,
    /// Some labels are probably wrong.
    LabelNoise,
    /// New rows differ from the training rows.
    Drift,
    /// Cells did not fit their column, or rows had no target.
    BadCells,
    /// A number such as -999 probably stands for a gap.
    StandIn,
    /// One column gives most of the score.
    DominantColumn,
    /// The rows drift in time.
    TimeOrder,
    /// Some rows are copies of others.
    Duplicates,
    /// One class is much rarer than the other.
    SkewedClasses,
    /// A class has too few rows to learn or to test.
    RareClass,
    /// The model is too simple for the data.
    HighBias,
    /// The model has too few rows for its flexibility.
    HighVariance,
    /// The errors are much larger in part of the table.
    WeakSegment,
    /// A column names rows, and is not learnt from.
    Id,
    /// The reader decided something about the file.
    Reading,
    /// A check could not be settled with these rows.
    Inconclusive,
    /// The principal components are fewer than was asked for, or one follows a single row.
    Components,
    /// Several sources look Gaussian, and so cannot be told apart.
    GaussianSources,
    /// Some sources still hold parts of each other.
    Unseparated,
}

/// Whether the user must act.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The user must act or decide.
    Problem,
    /// Worth knowing.
    Note,
}

/// One thing that the diagnosis saw.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What it is about.
    pub kind: FindingKind,
    /// Whether the user must act.
    pub severity: Severity,
    /// The guilty columns, and no others.
    pub columns: Vec<String>,
    /// What was seen and the evidence, in a few whole sentences.
    pub message: String,
    /// Every line of the file that it concerns, if it is about rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<usize>,
    /// The test scores of a model that does not have `columns`, for a leak or a dominant column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test_without: Option<super::Scores>,
}

impl Finding {
    /// Something worth knowing.
    pub fn note(kind: FindingKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, severity: Severity::Note, columns: Vec::new(), message, lines: Vec::new(), test_without: None }
    }

    /// Something that the user must act on or decide.
    pub fn problem(kind: FindingKind, message: impl Into<String>) -> Self {
        Self { severity: Severity::Problem, ..Self::note(kind, message) }
    }

    /// Names the guilty columns.
    #[must_use]
    pub fn in_columns<S: Into<String>>(self, columns: impl IntoIterator<Item = S>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), ..self }
    }

    /// Names the lines concerned.
    #[must_use]
    pub fn on_lines(self, mut lines: Vec<usize>) -> Self {
        lines.sort_unstable();
        Self { lines, ..self }
    }
}

/// What a piece of [`Advice`] asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// Collect more rows.
    MoreRows,
    /// Leave out columns that only add noise.
    FewerFeatures,
    /// Collect or derive new columns.
    NewFeatures,
    /// Use a more flexible model.
    RicherModel,
    /// Constrain the model more.
    MoreRegularization,
    /// Constrain the model less.
    LessRegularization,
    /// Check the labels that look wrong.
    FixLabels,
    /// Leave out a column that is not known when predicting.
    DropColumn,
}

/// Where a gain's estimate comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// It was done, and measured on validation rows.
    Tried,
    /// It was inferred from other measurements.
    Extrapolated,
}

/// One thing to try next.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    /// What to do.
    pub action: Action,
    /// What to do and why, in a few whole sentences.
    pub message: String,
    /// Where the gain's estimate comes from.
    pub evidence: Evidence,
    /// The expected fall in loss, low and high, if it can be told.
    pub gain: Option<[f64; 2]>,
    /// The options of `schuss fit` that do it, one word each; empty if there are none.
    pub options: Vec<String>,
    /// The whole command with those options, if the fit came from the command line.
    pub command: Option<String>,
}
