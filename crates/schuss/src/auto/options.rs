//! What a caller can ask of an automatic fit.

use schuss_core::summary::Metric;
use schuss_core::{Task, Value};

/// The options of `schuss fit`. Only the target is needed.
#[derive(Clone, Debug, Default)]
pub struct AutoFit {
    /// The column to predict.
    pub target: String,
    /// The kind of model.
    pub model: Family,
    /// Parameters to fix, by name, in every candidate that has them.
    pub settings: Vec<(String, Value)>,
    /// Regression or classification, if the target should not decide.
    pub task: Option<Task>,
    /// How much work to do.
    pub effort: Effort,
    /// The score to lead with and, for two classes, to choose the threshold for.
    pub metric: Option<Metric>,
    /// A column of dates or numbers: test on the latest rows, and validate in that order.
    pub time: Option<String>,
    /// A column whose values each stay on one side of every split.
    pub group: Option<String>,
    /// A column of weights.
    pub weight: Option<String>,
}

impl AutoFit {
    /// Predicts the column `target`, with every option at its default.
    pub fn new(target: &str) -> Self {
        Self { target: target.to_owned(), ..Self::default() }
    }
}

/// A kind of model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// A blend of whatever validates best.
    #[default]
    Auto,
    /// Ridge or logistic regression.
    Linear,
    /// Gradient-boosted trees.
    Boosting,
    /// A random forest or extra trees.
    Forest,
    /// One decision tree.
    Tree,
    /// A neural network.
    Network,
    /// A support vector machine.
    Svm,
    /// Naive Bayes.
    Bayes,
    /// Nearest neighbours.
    Neighbors,
    /// A linear model by stochastic gradient descent.
    Sgd,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 10] = [
        Self::Auto,
        Self::Linear,
        Self::Boosting,
        Self::Forest,
        Self::Tree,
        Self::Network,
        Self::Svm,
        Self::Bayes,
        Self::Neighbors,
        Self::Sgd,
    ];

    /// Its name after `--model`.
    pub fn name(self) -> &'static str {
        ["auto", "linear", "boosting", "forest", "tree", "network", "svm", "bayes", "neighbors", "sgd"][self as usize]
    }
}

/// A budget of work, never of clock time, so that a run repeats exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// Few candidates and folds, large steps, and no trials of remedies.
    Quick,
    /// What suits most tables.
    #[default]
    Normal,
    /// More candidates, smaller steps, and more copies of each model.
    Thorough,
}

impl Effort {
    /// Every effort.
    pub const ALL: [Self; 3] = [Self::Quick, Self::Normal, Self::Thorough];

    /// Its name after `--effort`.
    pub fn name(self) -> &'static str {
        ["quick", "normal", "thorough"][self as usize]
    }

    /// The most rows that a fold learns from while choosing.
    pub(super) fn fold_rows(self) -> usize {
        [30_000, 60_000, 400_000][self as usize]
    }

    /// How many of the five folds to use: enough for about this many validation rows.
    pub(super) fn folds(self, rows: usize) -> usize {
        folds_for([600, 25_000, 200_000][self as usize], rows)
    }

    /// The same for experiments.
    pub(super) fn trial_folds(self, rows: usize) -> usize {
        folds_for([300, 1500, 20_000][self as usize], rows)
    }
}

pub(super) const FOLDS: usize = 5;

fn folds_for(wanted: usize, rows: usize) -> usize {
    (FOLDS * wanted).div_ceil(rows.max(1)).min(FOLDS)
}
