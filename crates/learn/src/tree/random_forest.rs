//! Random forests and extra trees.

use schuss_core::{Abilities, Error, Learner, Model, Params, Reach, Result, Rng, Rows, Run, Task};

use super::answers::Answers;
use super::plant::Habit;
use super::ranks::Ranks;
use super::{Criterion, Forest, OutOfBag};
use crate::link::likeliest;

/// A random forest, for numbers and classes.
///
/// Each tree lowers the impurity of its leaves, as a [`DecisionTree`](super::DecisionTree) does. Deep trees err in
/// different ways when each learns from its own draw of the rows and chooses each split among a few random
/// columns, so their mean errs far less than one does.
#[derive(Clone, Debug, Params)]
#[params(name = "forest")]
pub struct RandomForest {
    /// The number of trees.
    #[param(default = 100, min = 1, max = 100_000)]
    trees: usize,
    /// Whether each tree learns from its own draw of the rows, with replacement.
    #[param(default = true)]
    bootstrap: bool,
    /// The size of that draw, as a share of the rows.
    #[param(default = 1.0, above = 0, max = 10)]
    row_share: f64,
    /// The share of the columns that each split may use. None is their square root for classes, and a third for numbers.
    #[param(default = None, above = 0, max = 1, search = Linear(0.1, 1.0), raises = Variance)]
    split_column_share: Option<f64>,
    /// Try one random threshold in each column instead of all, as extra trees do.
    #[param(default = false)]
    random_thresholds: bool,
    /// The impurity that splits lower.
    #[param(default = Criterion::Gini)]
    criterion: Criterion,
    /// The most splits between a root and a leaf.
    #[param(default = None, min = 1, raises = Variance)]
    depth: Option<usize>,
    /// The most leaves of a tree.
    #[param(default = None, min = 2, raises = Variance)]
    leaves: Option<usize>,
    /// The fewest different rows in a leaf.
    #[param(default = 1, min = 1, search = Log(1.0, 30.0), raises = Bias)]
    leaf_rows: usize,
    /// The least share of a tree's weight in a leaf.
    #[param(default = 0.0, min = 0, max = 0.5, raises = Bias)]
    leaf_share: f64,
    /// The fewest different rows in a node that is split.
    #[param(default = 2, min = 2, raises = Bias)]
    split_rows: usize,
    /// The least fall in a tree's mean impurity for which a split is made.
    #[param(default = 0.0, min = 0, raises = Bias)]
    least_gain: f64,
    /// How many imagined rows of the overall class shares join each leaf, so that no probability is 0.
    #[param(default = 0.0, min = 0, raises = Bias)]
    smoothing: f64,
    /// Score each training row with the trees that did not draw it.
    #[param(default = false)]
    out_of_bag: bool,
    /// Cut each tree back to the one whose mean impurity, plus this for each leaf, is least.
    #[param(default = 0.0, min = 0, raises = Bias)]
    leaf_cost: f64,
    /// For each column, 1 if the answer may only rise with it, -1 if it may only fall, else 0.
    #[param(default = Vec::new(), min = -1, max = 1)]
    trends: Vec<f64>,
    /// Whether every class gets the same total weight in each tree's draw.
    #[param(default = false)]
    balance_draws: bool,
    /// Whether the model keeps each tree's own importances, so that it can be taken apart or resumed.
    #[param(default = false)]
    measured: bool,
    /// Whether a model that it starts from keeps its trees, which count towards `trees`.
    #[param(default = false)]
    resume: bool,
}

impl Learner for RandomForest {
    type Model = Forest;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Regression, Task::Classification],
            sparse: false,
            missing: true,
            categories: true,
            needs_scaling: false,
            weights_equal_copies: !self.bootstrap && self.leaf_rows == 1 && self.split_rows == 2,
            reach: Reach::AllRows,
        }
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&Forest>, run: &Run) -> Result<Forest> {
        self.grow(rows, None, start, run)
    }
}

impl RandomForest {
    /// One forest for `several` numbers of each row in turn, which are its [scores](schuss_core::Output::Scores).
    /// Its impurity is the sum of theirs, and it has no out-of-bag score.
    pub fn fit_several(&self, rows: &Rows<'_>, several: &[f64], start: Option<&Forest>, run: &Run) -> Result<Forest> {
        self.check()?;
        self.abilities().admit(self.name(), rows)?;
        run.install(|| self.grow(rows, Some(several), start, run))
    }

    fn grow(&self, rows: &Rows<'_>, several: Option<&[f64]>, start: Option<&Forest>, run: &Run) -> Result<Forest> {
        if self.out_of_bag && !self.bootstrap {
            return Err(Error::usage("out_of_bag needs bootstrap, or no tree leaves a row out"));
        }
        let (answers, units) = (Answers::new(rows, several, self.criterion)?, Units::of(rows));
        let classes = Some(answers.classes).filter(|&classes| classes > 0);
        let usual_share = if classes.is_some() { 1.0 / (rows.x().columns() as f64).sqrt() } else { 1.0 / 3.0 };
        let Self { depth, leaves, leaf_rows, leaf_share, split_rows, least_gain, random_thresholds, smoothing, .. } =
            *self;
        let split_column_share = self.split_column_share.unwrap_or(usual_share);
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
            coarse: self.bootstrap,
            leaf_cost: self.leaf_cost,
            trends: &self.trends,
            measured: false,
        }
        .suited_to(rows, &answers)?;
        let earlier = start.filter(|_| self.resume);
        let kept = earlier.map_or(0, Forest::tree_count);
        let outline = (classes, answers.width, rows.x().columns());
        if earlier
            .is_some_and(|own| (own.classes, own.targets, own.inputs()) != outline || !rows.categorical().is_empty())
        {
            return Err(Error::usage("a forest goes on only with the same columns and classes, and no categories"));
        }

        let ranks = Ranks::new(rows, split_column_share, run)?;
        let grown = run.try_map(0..self.trees.max(kept), |tree| {
            let mut rng = run.rng(tree as u64);
            let draws = self.draw(units.count, &mut rng);
            let weight = |row: usize| f64::from(draws[units.of_row[row] as usize]) * rows.weight(row);
            let left_out: Option<Vec<_>> =
                self.out_of_bag.then(|| (0..rows.len()).map(|row| weight(row) == 0.0).collect());
            let (codes, mut totals) = (rows.target().codes(), vec![0.0; answers.classes]);
            let grown = match earlier.filter(|_| tree < kept) {
                Some(earlier) => earlier.uproot(tree),
                None if self.balance_draws && classes.is_some() => {
                    codes.iter().enumerate().for_each(|(row, &class)| totals[class as usize] += weight(row));
                    let balanced = |row: usize| weight(row) / totals[codes[row] as usize].max(f64::MIN_POSITIVE);
                    // Each class now weighs 1, so an imagined row must shrink as the real ones have.
                    let present = totals.iter().filter(|&&total| total > 0.0).count() as f64;
                    let smoothing = smoothing * present / totals.iter().sum::<f64>();
                    Habit { smoothing, ..habit }.plant(&ranks, &answers, balanced, rng, run)
                }
                None => habit.plant(&ranks, &answers, weight, rng, run),
            };
            Ok((grown?, left_out.unwrap_or_default()))
        })?;
        let (trees, left_out): (Vec<_>, Vec<_>) = grown.into_iter().unzip();
        let mut forest = Forest::bare(ranks.into_categories(), classes, answers.width).with(trees, self.measured, run);
        if self.out_of_bag {
            let predictions = forest.mean(rows.x(), |row, tree| left_out[tree][row], run)?.into_vec();
            let score = if several.is_some() { f64::NAN } else { score(rows, &predictions) };
            forest.out_of_bag = Some(OutOfBag { score, predictions });
        }
        Ok(forest)
    }

    /// Extra trees: every tree learns from all rows, and its thresholds are random.
    pub fn extra_trees() -> Self {
        Self::new().bootstrap(false).random_thresholds(true)
    }

    /// How often each unit is drawn.
    fn draw(&self, units: usize, rng: &mut Rng) -> Vec<u32> {
        if !self.bootstrap {
            return vec![1; units];
        }
        let mut draws = vec![0; units];
        (0..((units as f64 * self.row_share).round() as usize).max(1)).for_each(|_| draws[rng.below(units)] += 1);
        draws
    }
}

/// What is drawn: the rows that count, by group. A group is drawn whole, so that its rows are out of bag together.
struct Units {
    of_row: Vec<u32>,
    count: usize,
}

impl Units {
    fn of(rows: &Rows<'_>) -> Self {
        let group = |row: &usize| rows.groups().map_or(*row, |groups| groups[*row] as usize);
        let mut counted: Vec<usize> = (0..rows.len()).filter(|&row| rows.weight(row) > 0.0).collect();
        counted.sort_by_key(group);
        let mut units = Self { of_row: vec![0; rows.len()], count: 0 };
        for members in counted.chunk_by(|a, b| group(a) == group(b)) {
            members.iter().for_each(|&row| units.of_row[row] = units.count as u32);
            units.count += 1;
        }
        units
    }
}

/// Accuracy or R², over the rows that have a prediction.
fn score(rows: &Rows<'_>, predictions: &[f64]) -> f64 {
    let lines: Vec<&[f64]> = predictions.chunks_exact(predictions.len() / rows.len()).collect();
    let sum = |of: &dyn Fn(usize) -> f64| {
        (0..rows.len()).filter(|&row| !lines[row][0].is_nan()).map(|row| rows.weight(row) * of(row)).sum::<f64>()
    };
    let (codes, y, total) = (rows.target().codes(), rows.target().numbers(), sum(&|_| 1.0));
    if y.is_empty() {
        return sum(&|row| f64::from(likeliest(lines[row]) == codes[row] as usize)) / total;
    }
    let mean = sum(&|row| y[row]) / total;
    1.0 - sum(&|row| (y[row] - lines[row][0]).powi(2)) / sum(&|row| (y[row] - mean).powi(2))
}
