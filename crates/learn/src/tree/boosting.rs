//! Histogram gradient boosting.

use schuss_core::{Abilities, Error, History, Learner, Params, Reach, Result, Rng, Rows, Run, Target, Task};
use schuss_kernels::trees::cuts::CutRule;
use schuss_kernels::trees::histogram::{Scale, Sums};

use super::Trees;
use super::binning::Binned;
use super::grove::{Grove, Node};
use super::grow::{Grower, Shape, share_of};
use super::grown::Grown;
use super::selection::Selection;
use super::slopes::RowState;
use super::survey::Room;
use crate::link::Link;

/// The largest change in log-odds that a leaf may ask for. Where a class is rare its curvature is
/// tiny, and the full Newton step would overshoot by hundreds.
const LARGEST_LOG_ODDS_STEP: f64 = 10.0;
/// The classes' trees grow side by side, but each needs memory for every row.
const MOST_TREES_AT_ONCE: usize = 8;

/// Gradient-boosted trees, for numbers and classes.
///
/// Each round fits a small tree to the slopes of the loss (squared error or log loss), gives each
/// leaf its Newton step, and adds a `learning_rate` share of that to the scores. Gaps and
/// categories are used as they are, and no column needs scaling.
#[derive(Clone, Debug, Params)]
#[params(name = "boosting")]
pub struct GradientBoosting {
    /// The most rounds. Each adds a tree, or with more than two classes one for each class.
    #[param(default = 100, min = 1, max = 1_000_000, search = Log(30.0, 1000.0), raises = Variance)]
    rounds: usize,
    /// The share of each tree's step that is taken.
    #[param(default = 0.1, above = 0, max = 2, search = Log(0.01, 0.3), raises = Variance)]
    learning_rate: f64,
    /// The most leaves of a tree.
    #[param(default = Some(31), min = 2, search = Log(4.0, 128.0), raises = Variance)]
    leaves: Option<usize>,
    /// The most splits between the root and a leaf.
    #[param(default = None, min = 1, raises = Variance)]
    depth: Option<usize>,
    /// The fewest rows in a leaf.
    #[param(default = 20, min = 1, max = 1e12, search = Log(2.0, 200.0), raises = Bias)]
    leaf_rows: usize,
    /// The penalty on the square of a leaf's value.
    #[param(default = 0.0, min = 0, search = Log(0.01, 100.0), raises = Bias)]
    l2: f64,
    /// The share of the rows, drawn anew each round, that a tree learns from.
    #[param(default = 1.0, above = 0, max = 1, search = Linear(0.5, 1.0))]
    row_share: f64,
    /// The share of the columns, drawn anew for each tree, that it may use.
    #[param(default = 1.0, above = 0, max = 1, search = Linear(0.3, 1.0))]
    column_share: f64,
    /// The share of a tree's columns, drawn anew for each split, that it may use.
    #[param(default = 1.0, above = 0, max = 1)]
    split_column_share: f64,
    /// Try one random threshold in each column instead of all; the result is smoother.
    #[param(default = false)]
    random_thresholds: bool,
    /// The most bins into which a column of numbers is cut.
    #[param(default = 255, min = 2, max = 255)]
    bins: usize,
    /// Stop after this many rounds without a better validation loss, and keep the best round.
    #[param(default = None, min = 1)]
    patience: Option<usize>,
    /// The least fall in validation loss that renews the patience.
    #[param(default = 0.0, min = 0)]
    tolerance: f64,
    /// With `patience` but no validation rows, the share of the rows to set aside as such.
    #[param(default = 0.1, above = 0, below = 1)]
    validation_share: f64,
    /// Whether a row of weight 3 counts as three towards `leaf_rows`.
    #[param(default = true)]
    weights_count_as_rows: bool,
}

impl Learner for GradientBoosting {
    type Model = Trees;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Regression, Task::Classification],
            sparse: false,
            missing: true,
            categories: true,
            needs_scaling: false,
            weights_equal_copies: self.weights_count_as_rows && self.row_share == 1.0 && self.patience.is_none(),
            reach: Reach::RowState,
        }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Trees>, run: &Run) -> Result<Trees> {
        let mut rng = run.rng(0);
        let (training, validation) = self.assign_rows(rows, &mut rng)?;
        let binned = Binned::new(rows, &training, self.bins, run)?;
        let mut state = RowState::new(rows, &training, &validation, self.weights_count_as_rows);
        let (link, width) = (Link::of(rows.target()), binned.columns.len());
        let (columns, mut all_columns) = (share_of(width, self.column_share), Selection::default());
        if columns == width {
            all_columns.choose(&binned, &(0..width).collect::<Vec<_>>(), state.len(), run);
        }

        let at_once = link.scores().min(run.threads()).min(MOST_TREES_AT_ONCE);
        let mut plots: Vec<Plot<'_>> = std::iter::repeat_with(Plot::default).take(at_once).collect();
        // With trees enough for every thread, sharing one tree's work is only overhead.
        let busy = at_once == run.threads() && (link.scores().is_multiple_of(at_once) || link.scores() > 4 * at_once);
        let inner_run = if busy { &run.clone().with_threads(1) } else { run };
        let (mut trees, mut newest, mut progress) = (Vec::new(), Vec::new(), Progress::default());
        loop {
            run.check()?;
            let losses = state.advance(&newest, &binned, run);
            let round = progress.record(losses, !validation.is_empty(), self.tolerance / state.unit.powi(2));
            if round == self.rounds || self.patience.is_some_and(|patience| progress.rounds_waited >= patience) {
                break;
            }
            run.progress("boosting", round, self.rounds);
            let row_seed = rng.bits();
            let draws: Vec<_> =
                (0..link.scores()).map(|score| (score, rng.sample(width, columns), rng.bits())).collect();
            let tasks = plots.iter_mut().zip(draws.chunks(draws.len().div_ceil(at_once)));
            let grown = run.map(tasks, |(Plot { selection, sums, learners, room }, draws)| {
                let grow = |(score, chosen, seed): &(usize, Vec<usize>, u64)| {
                    inner_run.check()?;
                    if columns < width {
                        selection.choose(&binned, chosen, state.len(), inner_run);
                    }
                    self.draw_rows(&training, row_seed, learners);
                    let rule = self.rule(state.quantise(*score, sums, inner_run), &state);
                    let (selection, shape) = (if columns < width { &*selection } else { &all_columns }, &self.shape());
                    let grower = Grower { selection, sums, rule, shape, seed: *seed, room, run: inner_run };
                    let (branches, sums) = grower.grow(learners, |sums| self.step(sums, &rule, link));
                    let tree = Grown::new(branches);
                    Ok((tree.nodes(sums.iter().map(|&sums| rule.scale.count(sums)), &binned, state.unit), tree))
                };
                draws.iter().map(grow).collect::<Vec<_>>()
            });
            let nodes: Vec<_>;
            (nodes, newest) = grown.into_iter().flatten().collect::<Result<_>>()?;
            trees.extend(nodes);
        }

        let history = progress.finish(self.patience.is_some(), state.unit);
        trees.truncate(history.iterations * link.scores());
        if !trees.iter().flatten().filter_map(Node::leaf).all(f64::is_finite) {
            return Err(
                Error::data("boosting diverged: a leaf's value is not finite").with_help("lower the learning rate")
            );
        }
        let categories =
            binned.columns.iter().map(|bins| if bins.categorical { bins.bounds.clone() } else { Vec::new() });
        Ok(Trees::new(link, state.base, Grove { trees, categories: categories.collect() }, history))
    }
}

/// The memory in which trees grow, one after another.
#[derive(Default)]
struct Plot<'a> {
    selection: Selection<'a>,
    sums: Vec<Sums>,
    learners: Vec<u32>,
    room: Room,
}

impl GradientBoosting {
    fn rule(&self, scale: Scale, state: &RowState) -> CutRule {
        CutRule { scale, l2: self.l2, least_count: self.leaf_rows as i64, least_curvature: 1e-3 * state.mean_weight() }
    }

    fn shape(&self) -> Shape {
        Shape {
            leaves: self.leaves.unwrap_or(usize::MAX),
            depth: self.depth.unwrap_or(usize::MAX),
            split_columns: self.split_column_share,
            random_thresholds: self.random_thresholds,
        }
    }

    /// The rows to learn from and those to validate on, numbered with given validation rows last.
    /// Rows of weight zero are in neither.
    fn assign_rows(&self, rows: &Rows<'_>, rng: &mut Rng) -> Result<(Vec<u32>, Vec<u32>)> {
        if u32::try_from(rows.len() + rows.validation().map_or(0, Rows::len)).is_err() {
            return Err(Error::data(format!("boosting takes at most {} rows", u32::MAX)));
        }
        let counted = |part: &Rows<'_>, first: usize| -> Vec<u32> {
            (0..part.len()).filter(|&row| part.weight(row) > 0.0).map(|row| (first + row) as u32).collect()
        };
        let mut training = counted(rows, 0);
        if rows.validation().is_some() || self.patience.is_none() {
            return Ok((training, rows.validation().map_or(Vec::new(), |given| counted(given, rows.len()))));
        }
        // Each class gives up its share but keeps a row. A group, such as the copies of a row,
        // goes wholly to one side.
        let class =
            |row: u32| if let Target::Classes { codes, .. } = rows.target() { codes[row as usize] as usize } else { 0 };
        let group = |row: u32| rows.groups().map_or(row, |groups| groups[row as usize]);
        let mut spare = vec![0.0; rows.target().classes().unwrap_or(1)];
        training.iter().for_each(|&row| spare[class(row)] += 1.0);
        spare
            .iter_mut()
            .for_each(|count: &mut f64| *count = (*count * self.validation_share).round().min(*count - 1.0));
        training.sort_by_key(|&row| group(row));
        let mut groups: Vec<&[u32]> = training.chunk_by(|&a, &b| group(a) == group(b)).collect();
        rng.shuffle(&mut groups);
        let mut sides = [Vec::new(), Vec::new()];
        for members in groups {
            let fits = members.iter().all(|&row| spare[class(row)] >= members.len() as f64);
            members.iter().for_each(|&row| spare[class(row)] -= f64::from(fits));
            sides[usize::from(fits)].extend(members);
        }
        sides.iter_mut().for_each(|side: &mut Vec<u32>| side.sort_unstable());
        Ok(sides.into())
    }

    /// Fills `learners` with the rows that a tree learns from, rising.
    fn draw_rows(&self, training: &[u32], seed: u64, learners: &mut Vec<u32>) {
        // One draw of 64 bits decides this many rows.
        const TOGETHER: usize = 4;
        learners.clear();
        learners.extend(training);
        if self.row_share == 1.0 {
            return;
        }
        let (mut rng, mut drawn, limit) = (Rng::new(seed), 0, (self.row_share * 65_536.0).ceil() as u64);
        for rows in training.chunks(TOGETHER) {
            let mut bits = rng.bits();
            // Every row is written and only some are kept, so that there is no branch.
            for &row in rows {
                learners[drawn] = row;
                (drawn, bits) = (drawn + usize::from(bits & 0xffff < limit), bits >> 16);
            }
        }
        learners.truncate(drawn.max(1));
    }

    /// A leaf's share of its Newton step.
    fn step(&self, sums: Sums, rule: &CutRule, link: Link) -> f64 {
        let newton = -rule.scale.gradient(sums) / (rule.scale.curvature(sums) + rule.l2).max(rule.least_curvature);
        let limit = if link == Link::Identity { f64::INFINITY } else { LARGEST_LOG_ODDS_STEP };
        self.learning_rate * newton.clamp(-limit, limit)
    }
}

/// The losses so far, and how long ago the validation loss last improved.
#[derive(Default)]
struct Progress {
    history: History,
    best_round: usize,
    rounds_waited: usize,
}

impl Progress {
    /// Records the losses, and returns how many rounds they come after.
    fn record(&mut self, [training, validation]: [f64; 2], validated: bool, tolerance: f64) -> usize {
        let round = self.history.training.len();
        self.history.training.push(training);
        if !validated {
            self.best_round = round;
            return round;
        }
        self.history.validation.push(validation);
        let awaited = self.history.validation[round.saturating_sub(self.rounds_waited + 1)];
        self.rounds_waited = if round == 0 || validation < awaited - tolerance { 0 } else { self.rounds_waited + 1 };
        if validation < self.history.validation[self.best_round] {
            self.best_round = round;
        }
        round
    }

    fn finish(mut self, keep_best: bool, unit: f64) -> History {
        self.history.iterations = if keep_best { self.best_round } else { self.history.training.len() - 1 };
        self.history.training.iter_mut().chain(&mut self.history.validation).for_each(|loss| *loss *= unit * unit);
        self.history
    }
}
