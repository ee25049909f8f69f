//! One decision tree.

use schuss_core::{Abilities, Learner, Params, Reach, Result, Rows, Run, Task};

use super::answers::Answers;
use super::plant::Habit;
use super::ranks::Ranks;
use super::{Criterion, Forest};

/// A decision tree, for numbers and classes.
///
/// Each node takes the split that most lowers the impurity of its rows, among every threshold of
/// every column, until the leaves are pure or a limit is reached. Gaps go to whichever side suits
/// them, and categories are split into two subsets.
#[derive(Clone, Debug, Params)]
#[params(name = "tree")]
pub struct DecisionTree {
    /// The impurity that splits lower.
    #[param(default = Criterion::Gini)]
    criterion: Criterion,
    /// The most splits between the root and a leaf.
    #[param(default = None, min = 1, search = Log(2.0, 20.0), raises = Variance)]
    depth: Option<usize>,
    /// The most leaves; those that gain most are grown first.
    #[param(default = None, min = 2, raises = Variance)]
    leaves: Option<usize>,
    /// The fewest rows in a leaf.
    #[param(default = 1, min = 1, search = Log(1.0, 100.0), raises = Bias)]
    leaf_rows: usize,
    /// The least share of a tree's weight in a leaf.
    #[param(default = 0.0, min = 0, max = 0.5, raises = Bias)]
    leaf_share: f64,
    /// The fewest rows in a node that is split.
    #[param(default = 2, min = 2, raises = Bias)]
    split_rows: usize,
    /// The least fall in the whole tree's mean impurity for which a split is made.
    #[param(default = 0.0, min = 0, raises = Bias)]
    least_gain: f64,
    /// The share of the columns, drawn anew for each split, that it may use.
    #[param(default = 1.0, above = 0, max = 1)]
    split_column_share: f64,
    /// Try one random threshold in each column instead of all.
    #[param(default = false)]
    random_thresholds: bool,
    /// How many imagined rows of the overall class shares join each leaf, so that no probability is 0.
    #[param(default = 0.0, min = 0, raises = Bias)]
    smoothing: f64,
    /// Cut each tree back to the one whose mean impurity, plus this for each leaf, is least.
    #[param(default = 0.0, min = 0, raises = Bias)]
    leaf_cost: f64,
    /// For each column, 1 if the answer may only rise with it, -1 if it may only fall, else 0.
    #[param(default = Vec::new(), min = -1, max = 1)]
    trends: Vec<f64>,
    /// Whether the model keeps each node's weight, impurity and answer.
    #[param(default = false)]
    measured: bool,
}

impl Learner for DecisionTree {
    type Model = Forest;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Regression, Task::Classification],
            sparse: false,
            missing: true,
            categories: true,
            needs_scaling: false,
            weights_equal_copies: self.leaf_rows == 1 && self.split_rows == 2,
            reach: Reach::AllRows,
        }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Forest>, run: &Run) -> Result<Forest> {
        self.grow(rows, None, run)
    }
}

impl DecisionTree {
    /// One tree for `several` numbers of each row in turn, which are its [scores](schuss_core::Output::Scores).
    /// Its impurity is the sum of theirs.
    pub fn fit_several(&self, rows: &Rows<'_>, several: &[f64], run: &Run) -> Result<Forest> {
        self.check()?;
        self.abilities().admit(self.name(), rows)?;
        run.install(|| self.grow(rows, Some(several), run))
    }

    fn grow(&self, rows: &Rows<'_>, several: Option<&[f64]>, run: &Run) -> Result<Forest> {
        let answers = Answers::new(rows, several, self.criterion)?;
        let Self {
            depth,
            leaves,
            leaf_rows,
            leaf_share,
            split_rows,
            least_gain,
            split_column_share,
            random_thresholds,
            smoothing,
            leaf_cost,
            measured,
            ..
        } = *self;
        let habit = Habit {
            depth,
            leaves,
            leaf_rows,
            leaf_share,
            split_rows,
            least_gain,
            split_column_share,
            random_thresholds,
            smoothing,
            coarse: false,
            leaf_cost,
            trends: &self.trends,
            measured,
        }
        .suited_to(rows, &answers)?;
        let ranks = Ranks::new(rows, split_column_share, run)?;
        let tree = habit.plant(&ranks, &answers, |row| rows.weight(row), run.rng(0), run)?;
        let classes = Some(answers.classes).filter(|&classes| classes > 0);
        Ok(Forest::bare(ranks.into_categories(), classes, answers.width).with(vec![tree], measured, run))
    }
}
