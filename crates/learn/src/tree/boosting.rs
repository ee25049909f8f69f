//! Histogram gradient boosting.

mod distributed;
mod draw;
mod paged;
mod progress;
mod shards;

use schuss_core::{Abilities, Error, Learner, Params, Reach, Result, Rng, Rows, Run, Task};
use schuss_kernels::trees::cuts::CutRule;
use schuss_kernels::trees::histogram::{Scale, Sums};

use self::progress::Progress;
use super::binning::Binned;
use super::grow::{Grower, Shape, share_of};
use super::grown::Grown;
use super::loss::{BoostingLoss, Loss};
use super::selection::Selection;
use super::slopes::RowState;
use super::survey::Room;
use super::{Trees, trends};
use crate::holdout::set_aside;
use crate::link::Link;

/// The largest change in log-odds, or in a logarithm, that a leaf may ask for. Where a class is rare its curvature is
/// tiny, and the full Newton step would overshoot by hundreds.
const LARGEST_LOG_ODDS_STEP: f64 = 10.0;
/// The classes' trees grow side by side, but each needs memory for every row.
const MOST_TREES_AT_ONCE: usize = 8;

/// Gradient-boosted trees, for numbers and classes.
///
/// It lowers `Σ weight · loss`, plus `l2 / 2` times the square of each leaf's step. Each round fits a small tree to
/// the slopes of the loss, gives each leaf its Newton step or its best constant, and adds a `learning_rate` share
/// of that to the scores. Gaps and categories are used as they are, and no column needs scaling.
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
    /// The fewest rows in a node that is split.
    #[param(default = 2, min = 2, max = 1e12)]
    split_rows: usize,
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
    /// What a row's score costs.
    #[param(default = BoostingLoss::Auto)]
    loss: BoostingLoss,
    /// The quantile of the quantile loss and of Huber's.
    #[param(default = 0.9, above = 0, below = 1)]
    quantile: f64,
    /// For each column, 1 if the score may only rise with it, -1 if it may only fall, else 0.
    #[param(default = Vec::new(), min = -1, max = 1)]
    trends: Vec<f64>,
    /// If given, the groups of columns that may share a path from a tree's root. A column in none is not used.
    #[param(default = Vec::new())]
    interactions: Vec<Vec<usize>>,
    /// Whether a model that it starts from keeps its trees, which count towards `rounds`.
    #[param(default = false)]
    resume: bool,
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

    fn takes_pages(&self) -> bool {
        !self.resume && !matches!(self.loss, BoostingLoss::Absolute | BoostingLoss::Quantile | BoostingLoss::Huber)
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&Trees>, run: &Run) -> Result<Trees> {
        let (mut rng, loss) = (run.rng(0), Loss::new(self.loss, self.quantile, rows.target())?);
        let shape = &self.shape(rows, loss)?;
        if let Some(pages) = rows.pages() {
            return self.boost_from_pages(rows, pages, shape, run);
        }
        let [training, validation] = self.assign_rows(rows, &mut rng)?;
        let binned = Binned::new(rows, &training, self.bins, run)?;
        let mut state = RowState::new(rows, &training, &validation, self.weights_count_as_rows, loss);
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
        let (mut newest, mut progress) = (Vec::new(), Progress::new(self, state.loss_unit()));
        let validated = !validation.is_empty();
        if let Some(earlier) = start.filter(|_| self.resume) {
            if (earlier.link, earlier.logarithmic, &earlier.grove.categories)
                != (link, loss.is_logarithmic(), &binned.categories())
            {
                return Err(Error::usage("the model to go on from has other columns, categories, classes or loss"));
            }
            state.resume(earlier, rows, run)?;
            progress.resume(earlier, validated);
            rng = run.rng(earlier.tree_count() as u64 + 1);
        }
        while progress.next_round(state.advance(&newest, &binned, run), validated, run).is_some() {
            run.check()?;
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
                    let selection = if columns < width { &*selection } else { &all_columns };
                    let grower = Grower { selection, sums, rule, shape, seed: *seed, room, run: inner_run };
                    let (mut branches, sums, gains) = grower.grow(learners, |newton| self.step(newton, link, loss));
                    if loss.leaf_quantile().is_some() {
                        state.refit(&mut branches, learners, self.learning_rate, &binned, inner_run);
                    }
                    let (tree, counts) = (Grown::new(branches), sums.iter().map(|&sums| rule.scale.count(sums)));
                    Ok((tree.nodes(counts, &binned, state.unit), gains, tree))
                };
                draws.iter().map(grow).collect::<Vec<Result<_>>>()
            });
            newest.clear();
            for outcome in grown.into_iter().flatten() {
                let (nodes, gains, tree) = outcome?;
                progress.add_tree(nodes, gains);
                newest.push(tree);
            }
        }
        progress.finish(link, loss, state.base, &binned)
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
        let least_curvature = 1e-3 * state.mean_weight() * state.usual_curvature();
        CutRule { scale, l2: self.l2, least_count: self.leaf_rows as i64, least_curvature }
    }

    fn shape(&self, rows: &Rows<'_>, loss: Loss) -> Result<Shape<'_>> {
        let (trends, columns) = (trends::checked(&self.trends, rows)?, rows.x().columns());
        if !trends.is_empty() && loss.leaf_quantile().is_some() {
            return Err(Error::usage("monotonic trends cannot be kept under the absolute, quantile or Huber loss"));
        }
        if let Some(column) = self.interactions.iter().flatten().find(|&&column| column >= columns) {
            return Err(Error::usage(format!("the interactions name column {column}, but there are {columns}")));
        }
        Ok(Shape {
            leaves: self.leaves.unwrap_or(usize::MAX),
            depth: self.depth.unwrap_or(usize::MAX),
            split_rows: self.split_rows as i64,
            split_columns: self.split_column_share,
            random_thresholds: self.random_thresholds,
            trends,
            interactions: &self.interactions,
        })
    }

    /// The rows to learn from and those to validate on, numbered with given validation rows last.
    /// Rows of weight zero are in neither.
    fn assign_rows(&self, rows: &Rows<'_>, rng: &mut Rng) -> Result<[Vec<u32>; 2]> {
        if u32::try_from(rows.len() + rows.validation().map_or(0, Rows::len)).is_err() {
            return Err(Error::data(format!("boosting takes at most {} rows", u32::MAX)));
        }
        let counted = |part: &Rows<'_>| Vec::from_iter((0..part.len()).filter(|&row| part.weight(row) > 0.0));
        let sides = match rows.validation() {
            Some(given) => [counted(rows), counted(given).into_iter().map(|row| rows.len() + row).collect()],
            None if self.patience.is_some() => set_aside(rows, counted(rows), self.validation_share, rng),
            None => [counted(rows), Vec::new()],
        };
        Ok(sides.map(|side| side.iter().map(|&row| row as u32).collect()))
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
    fn step(&self, newton: f64, link: Link, loss: Loss) -> f64 {
        let limit =
            if link == Link::Identity && !loss.is_logarithmic() { f64::INFINITY } else { LARGEST_LOG_ODDS_STEP };
        self.learning_rate * newton.clamp(-limit, limit)
    }
}
