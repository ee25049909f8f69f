//! Every row's bins, answer, weight and scores, in a temporary file.

use std::ops::Range;

use bytemuck::cast_slice;
use schuss_core::{Merge, Pages, Result, Run, Spool, Target};
use schuss_kernels::trees::bins::GAP_BIN;
use schuss_kernels::trees::routing::{BATCH, Bytes};

use crate::link::Link;
use crate::tree::binning::{Binned, Bins};
use crate::tree::columns::in_stretches;
use crate::tree::grown::Grown;
use crate::tree::loss::{BoostingLoss, Loss};
use crate::tree::slopes::losses_and_slopes;
use crate::tree::survey::Pool;

/// What the rows' scores mean and cost.
pub(super) struct Goal {
    pub link: Link,
    pub loss: Loss,
    /// A target of numbers is learnt less `origin` and divided by `unit`.
    pub origin: f64,
    pub unit: f64,
    /// The scores before any tree.
    pub start: Vec<f64>,
}

/// Some consecutive pages. Its scores come first, so that they can be replaced.
struct Shard {
    start: u64,
    rows: usize,
    is_weighted: bool,
}

/// One shard in memory, padded with rows of no weight to whole batches.
#[derive(Default)]
pub(super) struct Desk {
    pub binned: Binned,
    answers: Vec<f64>,
    /// That of a validation row is negative.
    pub weights: Vec<f64>,
    /// For each score in turn, a number for every row.
    scores: Vec<f64>,
    pub slopes: Vec<f64>,
    pub losses: Vec<f64>,
}

impl Desk {
    /// The number of rows, padding included.
    pub fn len(&self) -> usize {
        self.answers.len()
    }

    /// The loss's curvature in the score that has this position among the slopes.
    #[inline]
    pub fn curvature(&self, goal: &Goal, at: usize) -> f64 {
        match (goal.loss.kind, goal.link) {
            (BoostingLoss::Auto, Link::Identity) => 1.0,
            (BoostingLoss::Auto, _) => self.slopes[at].abs() * (1.0 - self.slopes[at].abs()),
            _ => goal.loss.at(self.scores[at], self.answers[at])[2],
        }
    }
}

pub(super) struct Shards<'a> {
    spool: Spool,
    shards: Vec<Shard>,
    columns: usize,
    goal: &'a Goal,
    desks: Pool<Desk>,
}

impl<'a> Shards<'a> {
    /// Bins every page, and sets the share `held_out` of the rows aside for validation.
    pub fn write(pages: &Pages, bins: &[Bins], goal: &'a Goal, held_out: f64, run: &Run) -> Result<Self> {
        /// A shard of about so many bytes stays in a core's cache.
        const BYTES: usize = 1 << 20;
        let rows = (BYTES / (bins.len() + 24 + 16 * goal.start.len())).max(4 * BATCH);
        let together = (rows * pages.count() / pages.totals.rows.max(1)).max(1);
        let (spool, single) = (Spool::new()?, run.clone().with_threads(1));
        let shards = run.try_map((0..pages.count()).step_by(together), |first| {
            let own = first..pages.count().min(first + together);
            Shard::write(pages, own, (bins, goal, held_out), &spool, &single)
        })?;
        let shards = shards.into_iter().filter(|shard| shard.rows > 0).collect();
        Ok(Self { spool, shards, columns: bins.len(), goal, desks: Pool::default() })
    }

    /// Adds the `newest` trees, one or none for each score, and has `add` add each shard with its number to a sum.
    pub fn sweep<T: Merge>(
        &self,
        newest: &[Grown],
        run: &Run,
        zero: impl Fn() -> T + Sync,
        add: impl Fn(usize, &Desk, &mut T) + Sync,
    ) -> Result<T> {
        run.sweep(self.shards.len(), zero, |number, sum, _| {
            self.desks.with(|desk| self.load(&self.shards[number], newest, desk).map(|()| add(number, desk, sum)))
        })
    }

    fn load(&self, shard: &Shard, newest: &[Grown], desk: &mut Desk) -> Result<()> {
        let Desk { binned, answers, weights, scores, slopes, losses } = desk;
        let (rows, at) = (shard.rows.next_multiple_of(BATCH), &mut { shard.start });
        [&mut *answers, &mut *weights].into_iter().for_each(|all| all.resize(rows, 0.0));
        [&mut *scores, &mut *slopes].into_iter().for_each(|all| all.resize(rows * self.goal.start.len(), 0.0));
        binned.batches = rows / BATCH;
        binned.bytes.resize(binned.batches * self.columns, Bytes([GAP_BIN; BATCH]));
        self.spool.read(at, scores)?;
        self.spool.read(at, answers)?;
        self.spool.read(at, &mut binned.bytes)?;
        if shard.is_weighted {
            self.spool.read(at, weights)?;
        } else {
            weights[..shard.rows].fill(1.0);
            weights[shard.rows..].fill(0.0);
        }
        if !newest.is_empty() {
            newest.iter().zip(scores.chunks_mut(rows)).for_each(|(tree, scores)| tree.add_leaves(binned, 0, scores));
            self.spool.write(shard.start, scores)?;
        }
        let [scores, mut slopes] = [scores, slopes].map(|all| Vec::from_iter(all.chunks_mut(rows)));
        *losses = losses_and_slopes(self.goal.link, self.goal.loss, &scores, answers, &mut slopes);
        Ok(())
    }
}

impl Shard {
    fn write(
        pages: &Pages,
        own: Range<usize>,
        (bins, goal, held_out): (&[Bins], &Goal, f64),
        spool: &Spool,
        run: &Run,
    ) -> Result<Self> {
        let (mut columns, mut answers, mut weights) = (vec![Vec::new(); bins.len()], Vec::new(), Vec::new());
        let mut rng = run.part(own.start as u64).rng(0);
        for page in own {
            let Some(rows) = pages.read(page, run)? else { continue };
            let first = answers.len();
            columns.iter_mut().for_each(|column| column.resize(first + rows.len(), GAP_BIN));
            in_stretches(rows.x(), 0..rows.len(), bins.len(), |block, stretch, column| {
                bins[column].find(block.column(column), &mut columns[column][first..][stretch]);
            });
            match rows.target() {
                Target::Classes { codes, .. } => answers.extend(codes.iter().map(|&code| f64::from(code))),
                other => answers.extend(other.numbers().iter().map(|y| y / goal.unit - goal.origin / goal.unit)),
            }
            weights.extend((0..rows.len()).map(|row| rows.weight(row).copysign(rng.uniform() - held_out)));
        }
        let (rows, is_weighted) = (answers.len(), weights.iter().any(|&weight| weight != 1.0));
        let padded = rows.next_multiple_of(BATCH);
        let scores = Vec::from_iter(goal.start.iter().flat_map(|&score| std::iter::repeat_n(score, padded)));
        answers.resize(padded, 0.0);
        weights.resize(if is_weighted { padded } else { 0 }, 0.0);
        columns.iter_mut().for_each(|column| column.resize(padded, GAP_BIN));
        let start =
            spool.append(&[cast_slice(&scores), cast_slice(&answers), &columns.concat(), cast_slice(&weights)])?;
        Ok(Self { start, rows, is_weighted })
    }
}
