//! Lloyd's steps on dense rows, without the work that cannot change their result.
//!
//! A row keeps its cluster and its margin: how much farther every other centre is at least. By the
//! triangle inequality, a step takes no more from that than the move of the row's own centre and the
//! longest move of another (Hamerly's bound). Only a row whose margin is used up is searched again,
//! and only one that changes cluster is added to the totals again.

use std::cmp::Ordering;

use schuss_core::{Merge, Result, Rows, Run};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::distances::squared_distance;
use schuss_kernels::nearest::{DenseRows, Entry};

use super::centres::{Centres, dense_rows, overflow};
use super::lloyd::{Step, Totals};

/// The cluster of a row that is not in the totals.
const NONE: u32 = u32::MAX;
/// A total that subtraction has shrunk so many times has lost too many digits, and is made anew.
const MOST_SHRINKAGE: f64 = 1e3;
/// The rows that are searched at once.
const BLOCK: usize = 2048;

/// What is remembered from one step to the next.
pub(super) struct Bounds<'a> {
    rows: &'a Rows<'a>,
    clusters: Vec<u32>,
    margins: Vec<f64>,
    /// The centres that the margins and the totals refer to.
    centres: Vec<f64>,
    totals: Totals,
    /// The greatest cost, and each cluster's greatest weight, since the totals were made.
    peaks: (f64, Vec<f64>),
    changes: u64,
}

/// One step's work on some consecutive rows.
struct Sweep<'a> {
    rows: &'a Rows<'a>,
    values: DenseRows<'a>,
    centres: &'a Centres,
    /// What the centres' moves take from a margin in each cluster; `None` if no row has one.
    losses: Option<Vec<f64>>,
    run: &'a Run,
}

/// What a sweep over some rows changes in the totals.
#[derive(Default)]
struct Change {
    totals: Option<Totals>,
    /// Entries that are not in those yet.
    pending: Vec<Entry>,
    /// How many rows with weight changed cluster.
    rows: u64,
}

impl<'a> Bounds<'a> {
    /// `rows` must lie [one after another](schuss_core::Matrix::by_rows).
    pub fn new(rows: &'a Rows<'a>, centres: &Centres) -> Self {
        let (clusters, margins, totals) = (vec![0; rows.len()], vec![0.0; rows.len()], Totals::zero(centres));
        Self { rows, clusters, margins, centres: Vec::new(), totals, peaks: (0.0, Vec::new()), changes: 0 }
    }

    pub fn step(&mut self, centres: &Centres, run: &Run) -> Result<Step> {
        let is_first = self.centres.is_empty();
        if !is_first {
            let losses = self.follow(centres);
            self.changes += self.sweep(centres, Some(losses), run)?;
        }
        if is_first || self.has_lost_digits() {
            (self.totals, self.peaks) = (Totals::zero(centres), (0.0, vec![0.0; centres.count()]));
            self.sweep(centres, None, run)?;
        }
        self.centres.clone_from(&centres.values);
        Ok(Step { fingerprint: self.changes, ..self.totals.step(centres)? })
    }

    /// Refers the totals to the `moved` centres, and returns what a margin loses in each cluster.
    fn follow(&mut self, moved: &Centres) -> Vec<f64> {
        let (totals, mut moves) = (&mut self.totals, Vec::new());
        let clusters = totals.sums.chunks_exact_mut(moved.columns).zip(&totals.weights);
        for ((sum, &weight), (new, old)) in clusters.zip(moved.iter().zip(self.centres.chunks_exact(moved.columns))) {
            let square = squared_distance(new, old);
            moves.push(square.sqrt() * (1.0 + 1e-9));
            if weight > 0.0 {
                // Σ|x − c − δ|² = Σ|x − c|² − 2δ·Σ(x − c) + n|δ|²
                let shift: Vec<f64> = new.iter().zip(old).map(|(new, old)| new - old).collect();
                totals.cost += weight * square - 2.0 * dot(&shift, sum);
                add_scaled(-weight, &shift, sum);
            }
        }
        let fastest = (0..moves.len()).max_by(|&a, &b| moves[a].total_cmp(&moves[b])).unwrap_or(0);
        let second = (0..moves.len()).filter(|&other| other != fastest).map(|other| moves[other]).fold(0.0, f64::max);
        (0..moves.len()).map(|own| moves[own] + if own == fastest { second } else { moves[fastest] }).collect()
    }

    /// Brings the rows and the totals up to date, and returns how many rows with weight changed cluster.
    fn sweep(&mut self, centres: &Centres, losses: Option<Vec<f64>>, run: &Run) -> Result<u64> {
        const LEAST_PART_WORK: usize = 1 << 20;
        const MOST_PARTS: usize = 128;
        let least_rows = (LEAST_PART_WORK / (centres.columns + 8) / (centres.count() + 8)).max(60);
        let parts = 1 << (self.rows.len() / least_rows).clamp(1, MOST_PARTS).ilog2();
        let (mut single, mut double) = (Vec::new(), Vec::new());
        let values = dense_rows(self.rows.x(), 0..self.rows.len(), &mut single, &mut double);
        let sweep = Sweep { rows: self.rows, values, centres, losses, run };
        let change = sweep.in_parts(parts, 0, &mut self.clusters, &mut self.margins)?;
        self.totals.enter(values, centres, &change.pending);
        change.totals.into_iter().for_each(|totals| self.totals.merge(totals));
        self.peaks.0 = self.peaks.0.max(self.totals.cost);
        self.peaks.1.iter_mut().zip(&self.totals.weights).for_each(|(peak, &weight)| *peak = peak.max(weight));
        Ok(change.rows)
    }

    fn has_lost_digits(&self) -> bool {
        let has_shrunk = |(peak, total): (&f64, &f64)| total.is_nan() || *peak > MOST_SHRINKAGE * total;
        has_shrunk((&self.peaks.0, &self.totals.cost)) || self.peaks.1.iter().zip(&self.totals.weights).any(has_shrunk)
    }
}

impl Sweep<'_> {
    /// What changes in the rows that begin at `first`.
    fn in_parts(&self, parts: usize, first: usize, clusters: &mut [u32], margins: &mut [f64]) -> Result<Change> {
        if parts > 1 {
            let half = clusters.len() / 2;
            let (clusters, margins) = (clusters.split_at_mut(half), margins.split_at_mut(half));
            let (earlier, later) = self.run.join(
                || self.in_parts(parts / 2, first, clusters.0, margins.0),
                || self.in_parts(parts / 2, first + half, clusters.1, margins.1),
            );
            let (mut change, later) = (earlier?, later?);
            match (&mut change.totals, later.totals) {
                (Some(totals), Some(later)) => totals.merge(later),
                (totals, later) => *totals = totals.take().or(later),
            }
            change.pending.extend(later.pending);
            change.rows += later.rows;
            self.add_up(&mut change);
            return Ok(change);
        }
        let mut change = Change::default();
        for (block, (clusters, margins)) in clusters.chunks_mut(BLOCK).zip(margins.chunks_mut(BLOCK)).enumerate() {
            self.run.check()?;
            self.block(first + block * BLOCK, clusters, margins, &mut change)?;
            self.add_up(&mut change);
        }
        Ok(change)
    }

    /// Totals are as large as the centres, so a part has its own only if it has enough to add to them.
    fn add_up(&self, change: &mut Change) {
        if change.totals.is_some() || change.pending.len() >= 2 * self.centres.count() {
            let totals = change.totals.get_or_insert_with(|| Totals::zero(self.centres));
            totals.enter(self.values, self.centres, &change.pending);
            change.pending.clear();
        }
    }

    fn block(&self, first: usize, clusters: &mut [u32], margins: &mut [f64], change: &mut Change) -> Result<()> {
        let picked = match &self.losses {
            None => {
                clusters.fill(NONE);
                (0..clusters.len() as u32).collect()
            }
            Some(losses) => {
                margins.iter_mut().zip(&*clusters).for_each(|(margin, &cluster)| *margin -= losses[cluster as usize]);
                places(margins, |_, margin| margin.partial_cmp(&0.0) != Some(Ordering::Greater))
            }
        };
        let (mut single, mut double) = (Vec::new(), Vec::new());
        let rows = dense_rows(self.rows.x(), first..first + clusters.len(), &mut single, &mut double);
        let found = self.centres.search().find(rows, &picked).ok_or_else(overflow)?;
        picked.iter().zip(found.margins).for_each(|(&row, margin)| margins[row as usize] = margin);
        let movers = places(&picked, |at, row| clusters[row as usize] != found.centres[at]);
        change.pending.reserve(2 * movers.len());
        let weights = self.rows.weights();
        for at in movers {
            let (row, centre) = (picked[at as usize] as usize, found.centres[at as usize]);
            let before = std::mem::replace(&mut clusters[row], centre);
            let (row, weight) = (first + row, weights.map_or(1.0, |weights| weights[first + row]));
            if weight > 0.0 {
                change.pending.push(Entry { row, centre, weight });
                change.pending.extend((before != NONE).then_some(Entry { row, centre: before, weight: -weight }));
                change.rows += 1;
            }
        }
        Ok(())
    }
}

/// The places of the `wanted` items. They are marked as bits first, since a branch on each would often be mispredicted.
fn places<T: Copy>(items: &[T], wanted: impl Fn(usize, T) -> bool) -> Vec<u32> {
    let mut found = Vec::with_capacity(items.len());
    for (first, chunk) in (0..).step_by(64).zip(items.chunks(64)) {
        let mark = |marks: u64, (i, &item): (usize, &T)| 2 * marks + u64::from(wanted(first + i, item));
        let mut marks = chunk.iter().enumerate().rfold(0, mark);
        found.extend((0..marks.count_ones()).map(|_| {
            let place = first as u32 + marks.trailing_zeros();
            marks &= marks - 1;
            place
        }));
    }
    found
}
