//! Boosting on rows that are not in memory.
//!
//! A round reads the binned rows twice, however deep its trees are. The first sweep brings every row's
//! scores up to date and [draws](super::draw) as many rows as memory holds, on which the splits are
//! chosen. The second gives each leaf the Newton step of all the rows that reach it.

use schuss_core::{Pages, Result, Rows, Run, Target};
use schuss_kernels::trees::cuts::CutRule;
use schuss_kernels::trees::histogram::Sums;
use schuss_kernels::trees::routing::{BATCH, Branch};

use super::GradientBoosting;
use super::draw::{Draw, Odds};
use super::progress::Progress;
use super::shards::{Desk, Goal, Shards};
use crate::link::Link;
use crate::tree::Trees;
use crate::tree::binning::{Binned, learn_bins};
use crate::tree::grow::{Grower, Shape, share_of};
use crate::tree::grown::Grown;
use crate::tree::loss::{BoostingLoss, Loss};
use crate::tree::selection::Selection;
use crate::tree::survey::Room;

/// More drawn rows than this would hardly move a split.
const MOST_DRAWN: usize = 4_000_000;
/// At most this share of them are drawn for their large slopes.
const STEEP_SHARE: f64 = 0.125;
/// A leaf holds at least so many drawn rows, or else `leaf_rows` of them.
const LEAST_WITNESSES: usize = 20;

/// For each node of each tree: the summed gradient and curvature of its rows, and their number.
type NodeSums = Vec<Vec<((f64, f64), f64)>>;

impl GradientBoosting {
    /// Bins are placed by the `sample`.
    pub(super) fn boost_from_pages(
        &self,
        sample: &Rows<'_>,
        pages: &Pages,
        shape: &Shape<'_>,
        run: &Run,
    ) -> Result<Trees> {
        let goal = &self.goal(sample.target(), pages)?;
        let counted = Vec::from_iter((0..sample.len() as u32).filter(|&row| sample.weight(row as usize) > 0.0));
        let mut binned = Binned { columns: learn_bins(sample, &counted, self.bins, run)?, ..Binned::default() };
        let held_out = if self.patience.is_some() { self.validation_share } else { 0.0 };
        run.progress("binning the rows", 0, 1);
        let shards = Shards::write(pages, &binned.columns, goal, held_out, run)?;

        let (width, scores, totals) = (binned.columns.len(), goal.start.len(), &pages.totals);
        let room_for = (pages.memory() / 2 / (3 * width + 16 * scores + 40)).min(MOST_DRAWN) as f64 / self.row_share;
        let usual_curvature = if goal.loss.kind == BoostingLoss::Poisson { totals.mean } else { 1.0 };
        let least_curvature = 1e-3 * usual_curvature * totals.weight / totals.rows as f64;
        let draw = |newest: &[Grown], odds| {
            shards.sweep(newest, run, Draw::default, |shard, desk, draw| draw.add(shard, desk, goal, odds))
        };
        let (mut rng, mut steepness) = (run.rng(0), draw(&[], Odds::default())?.steepness);
        let (mut newest, mut progress) = (Vec::new(), Progress::new(self, goal.unit * goal.unit));
        let (room, mut sums) = (&Room::default(), Vec::new());
        loop {
            let odds = Odds {
                share: self.row_share,
                certain: f64::from(room_for >= totals.rows as f64),
                even: room_for * (1.0 - STEEP_SHARE) / totals.weight,
                steep: room_for * STEEP_SHARE / steepness.max(1e-100),
                most_count: (self.leaf_rows / LEAST_WITNESSES).max(1) as f64,
                seed: rng.bits(),
            };
            let mut drawn = draw(&newest, odds)?;
            if progress.next_round(drawn.losses(), drawn.is_validated(), run).is_none() {
                break;
            }
            steepness = drawn.steepness;
            drawn.move_bins(&mut binned, run);
            sums.resize(binned.batches * BATCH, Sums::default());
            let (mut selection, mut shapes, mut gains) = (Selection::default(), Vec::new(), Vec::new());
            for score in 0..scores {
                run.check()?;
                selection.choose(&binned, &rng.sample(width, share_of(width, self.column_share)), sums.len(), run);
                let scale = drawn.quantise(score, &mut sums, run);
                let rule = CutRule { scale, l2: self.l2, least_count: self.leaf_rows as i64, least_curvature };
                let grower = Grower { selection: &selection, sums: &sums, rule, shape, seed: rng.bits(), room, run };
                let step = |newton| self.step(newton, goal.link, goal.loss);
                let (branches, _, own_gains) = grower.grow(&mut Vec::from_iter(0..drawn.len() as u32), step);
                shapes.push(branches);
                gains.push(own_gains);
            }
            newest.clear();
            for ((sums, mut branches), gains) in
                sum_nodes(&shards, &shapes, goal, run)?.into_iter().zip(shapes).zip(gains)
            {
                // A trend is kept by bounds that hold only for the values that the tree grew with.
                for (branch, ((gradient, curvature), _)) in
                    branches.iter_mut().zip(&sums).filter(|_| shape.trends.is_empty())
                {
                    if let Branch::Leaf(value) = branch {
                        *value =
                            self.step(-gradient / (curvature + self.l2).max(least_curvature), goal.link, goal.loss);
                    }
                }
                let tree = Grown::new(branches);
                progress.add_tree(tree.nodes(sums.iter().map(|sums| sums.1 as i64), &binned, goal.unit), gains);
                newest.push(tree);
            }
        }
        let base = goal.start.iter().map(|score| goal.origin + score * goal.unit).collect();
        progress.finish(goal.link, goal.loss, base, &binned)
    }

    fn goal(&self, target: &Target<'_>, Pages { totals, .. }: &Pages) -> Result<Goal> {
        let (link, [least, greatest]) = (Link::of(target), totals.range);
        let extremes = if link == Link::Identity { &Target::Numbers(totals.range[..].into()) } else { target };
        let loss = Loss::new(self.loss, self.quantile, extremes)?;
        let plain = |start| Goal { link, loss, origin: 0.0, unit: 1.0, start };
        Ok(match link {
            Link::Identity if loss.is_logarithmic() => plain(vec![totals.mean.max(1e-300).ln()]),
            Link::Identity if least < greatest => Goal {
                origin: totals.mean,
                unit: (greatest / 2.0 - least / 2.0).log2().floor().exp2(),
                ..plain(vec![0.0])
            },
            Link::Identity => plain(vec![least]),
            _ => plain(link.prior(&totals.class_weights)),
        })
    }
}

/// Sends every training row through one tree for each score.
fn sum_nodes(shards: &Shards<'_>, trees: &[Vec<Branch>], goal: &Goal, run: &Run) -> Result<NodeSums> {
    let numbered = Vec::from_iter(trees.iter().map(|branches| Grown::numbered(branches)));
    let zero = || trees.iter().map(|branches| vec![((0.0, 0.0), 0.0); branches.len()]).collect();
    let add = |_, desk: &Desk, sums: &mut NodeSums| {
        for ((tree, sums), first) in numbered.iter().zip(sums).zip((0..).step_by(desk.len())) {
            let mut leaves = vec![0.0; desk.len()];
            tree.add_leaves(&desk.binned, 0, &mut leaves);
            for (at, (&leaf, weight)) in (first..).zip(leaves.iter().zip(&desk.weights)) {
                let (((gradient, curvature), count), weight) = (&mut sums[leaf as u32 as usize], weight.max(0.0));
                *gradient += weight * desk.slopes[at];
                *curvature += weight * desk.curvature(goal, at);
                *count += f64::from(weight > 0.0);
            }
        }
    };
    let mut all = shards.sweep(&[], run, zero, add)?;
    for (branches, sums) in trees.iter().zip(&mut all) {
        for (node, branch) in branches.iter().enumerate().rev() {
            if let Branch::Fork { left, .. } = *branch {
                sums[node].1 = sums[left].1 + sums[left + 1].1;
            }
        }
    }
    Ok(all)
}
