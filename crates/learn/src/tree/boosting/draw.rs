//! The rows that one round's splits are chosen on, when not all of them fit in memory.
//!
//! A row counts for one over its chance, so every sum over the drawn rows estimates that over all rows.
//! Only slopes far above the usual raise a chance, so that a rare class is not missed. Chances in proportion
//! to all slopes would hide where the errors are large, which is what leads trees to interactions.

use schuss_core::{Merge, Rng, Run};
use schuss_kernels::trees::bins::GAP_BIN;
use schuss_kernels::trees::histogram::{Scale, Sums};
use schuss_kernels::trees::routing::{BATCH, Bytes};
use schuss_kernels::trees::slopes::quantise;

use super::shards::{Desk, Goal};
use crate::tree::binning::Binned;

/// A row's chance is `share` times at most 1 of `certain + weight · max(even, steep · Σ |slope|)`.
#[derive(Clone, Copy, Default)]
pub(super) struct Odds {
    pub share: f64,
    pub certain: f64,
    pub even: f64,
    pub steep: f64,
    /// The most rows that one may count as towards a leaf's least.
    pub most_count: f64,
    pub seed: u64,
}

/// The drawn rows of one shard.
struct Part {
    /// One column after another.
    bins: Vec<u8>,
    counts: Vec<u32>,
    /// For each score, each row's slope over its curvature, and its weight times its curvature.
    steps: Vec<[Vec<f64>; 2]>,
}

/// The drawn rows, and sums over all rows.
#[derive(Default)]
pub(super) struct Draw {
    parts: Vec<Part>,
    /// The weights and the weighted losses of the training rows, and then of the validation rows.
    weights: [f64; 2],
    losses: [f64; 2],
    /// The weighted sum of the training rows' absolute slopes.
    pub steepness: f64,
}

impl Merge for Draw {
    fn merge(&mut self, later: Self) {
        self.parts.extend(later.parts);
        self.weights = [0, 1].map(|side| self.weights[side] + later.weights[side]);
        self.losses = [0, 1].map(|side| self.losses[side] + later.losses[side]);
        self.steepness += later.steepness;
    }
}

impl Draw {
    pub fn add(&mut self, shard: usize, desk: &Desk, goal: &Goal, odds: Odds) {
        let mut sizes = vec![0.0; desk.len()];
        for slopes in desk.slopes.chunks(desk.len()) {
            sizes.iter_mut().zip(slopes).for_each(|(size, slope)| *size += slope.abs());
        }
        let chance = |row: usize| match desk.weights[row] {
            weight if weight > 0.0 => (odds.certain + weight * odds.even.max(odds.steep * sizes[row])).min(1.0),
            _ => 0.0,
        };
        let (mut rng, mut rows, mut drawn) = (Rng::stream(odds.seed, shard as u64), vec![0_u32; desk.len()], 0);
        let ([mut weights, mut losses], mut steepness) = ([[0.0; 2]; 2], 0.0);
        for (row, ((weight, loss), size)) in desk.weights.iter().zip(&desk.losses).zip(&sizes).enumerate() {
            let sides = [weight.max(0.0), (-weight).max(0.0)];
            weights = [weights[0] + sides[0], weights[1] + sides[1]];
            losses = [losses[0] + sides[0] * loss, losses[1] + sides[1] * loss];
            steepness += sides[0] * size;
            // Every row is written and only some are kept, so that there is no branch.
            rows[drawn] = row as u32;
            drawn += usize::from(rng.uniform() < odds.share * chance(row));
        }
        let rows = || rows[..drawn].iter().map(|&row| row as usize);
        let mut bins = Vec::with_capacity(drawn * desk.binned.bytes.len() / desk.binned.batches);
        for column in desk.binned.bytes.chunks(desk.binned.batches).map(Bytes::joined) {
            bins.extend(rows().map(|row| column[row]));
        }
        let stands_for = Vec::from_iter(rows().map(|row| chance(row).recip()));
        let steps = (0..desk.slopes.len()).step_by(desk.len()).map(|first| {
            let step = |(row, many): (usize, &f64)| {
                let curvature = desk.curvature(goal, first + row).max(1e-30);
                (desk.slopes[first + row] / curvature, desk.weights[row] * many * curvature)
            };
            <(Vec<f64>, Vec<f64>)>::from_iter(rows().zip(&stands_for).map(step)).into()
        });
        let counts = stands_for.iter().map(|many| many.min(odds.most_count) as u32).collect();
        self.merge(Self { parts: vec![Part { bins, counts, steps: steps.collect() }], weights, losses, steepness });
    }

    /// The mean training and validation losses.
    pub fn losses(&self) -> [f64; 2] {
        [0, 1].map(|side| self.losses[side] / self.weights[side])
    }

    /// Whether any rows are set aside.
    pub fn is_validated(&self) -> bool {
        self.weights[1] > 0.0
    }

    /// The number of drawn rows.
    pub fn len(&self) -> usize {
        self.parts.iter().map(|part| part.counts.len()).sum()
    }

    /// Moves the drawn rows' bins into `binned`.
    pub fn move_bins(&mut self, binned: &mut Binned, run: &Run) {
        binned.batches = self.len().div_ceil(BATCH) | 1;
        binned.bytes.resize(binned.batches * binned.columns.len(), Bytes([GAP_BIN; BATCH]));
        run.map(binned.bytes.chunks_mut(binned.batches).enumerate(), |(column, out)| {
            let (out, mut at) = (Bytes::joined_mut(out), 0);
            for Part { bins, counts, .. } in &self.parts {
                out[at..][..counts.len()].copy_from_slice(&bins[column * counts.len()..][..counts.len()]);
                at += counts.len();
            }
        });
        self.parts.iter_mut().for_each(|part| part.bins = Vec::new());
    }

    /// Sets each drawn row's integer gradient and curvature for one score, and returns their scale.
    pub fn quantise(&self, score: usize, mut sums: &mut [Sums], run: &Run) -> Scale {
        let totals = run.map(&self.parts, |Part { counts, steps, .. }| {
            let [steps, weights] = &steps[score];
            let gradients: f64 = steps.iter().zip(weights).map(|(step, weight)| step.abs() * weight).sum();
            (gradients, weights.iter().sum::<f64>(), counts.iter().map(|&count| u64::from(count)).sum::<u64>())
        });
        let total =
            totals.into_iter().fold((0.0, 0.0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1, sum.2 + part.2));
        let scale = Scale::new(total.0, total.1, total.2);
        let tasks = self.parts.iter().filter_map(|part| Some((part, sums.split_off_mut(..part.counts.len())?)));
        run.map(tasks, |(Part { counts, steps, .. }, sums)| {
            quantise(&scale, false, &steps[score][0], &steps[score][1], counts, sums);
        });
        scale
    }
}
