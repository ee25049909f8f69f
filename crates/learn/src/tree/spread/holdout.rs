//! Setting rows aside for validation. Each row has a random rank, and a class gives up its lowest.

use schuss_core::{Merge, Result, Rng, Run};
use serde::{Deserialize, Serialize};

use crate::distributed::{Gathered, Partition, Question, Spread, Turn};

/// A rank has two digits of this base.
const BASE: usize = 1 << 11;
/// Up to so many rows, every site can afford the shuffle that one machine would make.
const MOST_SHUFFLED: usize = BASE * BASE;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::tree) struct Holdout {
    seed: u64,
    /// The rows with weight, and how many of them come before each partition.
    counted: usize,
    before: Gathered<usize>,
    /// For each class, the rank from which on rows are learnt from; empty if all are.
    limits: Vec<usize>,
}

impl Holdout {
    /// Sets this `share` of each class aside, and takes from `rng` what one machine would.
    pub fn draw(rows: &Spread<'_>, share: f64, rng: &mut Rng, run: &Run) -> Result<Self> {
        let (counted, classes) = (rows.all.counted, rows.all.layout.classes.unwrap_or(1));
        rng.shuffle(&mut vec![(); if counted <= MOST_SHUFFLED { counted } else { 0 }]);
        let before = Gathered::before(rows.partitions.iter().map(|(number, own)| (*number, own.counted)));
        let mut holdout = Self { seed: run.seed(), counted, before, limits: vec![0; classes] };
        let mut spare = Vec::new();
        for step in [BASE, 1] {
            let counts = rows.ask(&CountRanks { holdout: holdout.clone(), step })?;
            if spare.is_empty() {
                let totals = counts.iter().map(|own| own.iter().sum::<f64>());
                spare = totals.map(|total| (total * share).round().min(total - 1.0)).collect();
            }
            for ((limit, spare), counts) in holdout.limits.iter_mut().zip(&mut spare).zip(counts) {
                for count in counts {
                    if count > *spare {
                        break;
                    }
                    (*limit, *spare) = (*limit + step, *spare - count);
                }
            }
        }
        Ok(holdout)
    }

    /// Each counted row's rank, if there is to be one shuffle of all.
    fn shuffled(&self) -> Vec<u32> {
        let mut ranks = vec![0; if self.counted <= MOST_SHUFFLED { self.counted } else { 0 }];
        let order = Rng::stream(self.seed, 0).permutation(ranks.len());
        order.into_iter().zip(0..).for_each(|(row, rank)| ranks[row] = rank);
        ranks
    }

    /// Each row of a partition that has weight, with its class and rank.
    fn ranked(&self, part: Partition<'_>, shuffled: &[u32]) -> Vec<(usize, usize, usize)> {
        let (before, mut rng) = (self.before.0.get(&part.number), Rng::stream(!self.seed, part.number as u64));
        let counted = (0..part.rows.len()).filter(|&row| part.rows.weight(row) > 0.0);
        let ranked = counted.zip(*before.unwrap_or(&0)..).map(|(row, at)| {
            let rank = shuffled.get(at).map_or_else(|| rng.below(MOST_SHUFFLED), |&rank| rank as usize);
            (row, part.rows.target().codes().get(row).map_or(0, |&class| class as usize), rank)
        });
        ranked.collect()
    }

    /// The merged results of `work` on each partition, with its rows to learn from and to validate on.
    pub fn sum<A: Merge>(
        &self,
        turn: &Turn<'_>,
        mut work: impl FnMut(Partition<'_>, [Vec<u32>; 2]) -> Result<A> + Send,
    ) -> Result<A> {
        let shuffled = self.shuffled();
        turn.sum(|part| {
            let mut sides = [Vec::new(), Vec::new()];
            for (row, class, rank) in self.ranked(part, &shuffled) {
                sides[usize::from(self.limits.get(class).is_some_and(|&limit| rank < limit))].push(row as u32);
            }
            work(part, sides)
        })
    }
}

/// Asks how many of each class's ranks lie in each of the stretches of this length that follow its limit.
#[derive(Serialize, Deserialize)]
pub(super) struct CountRanks {
    holdout: Holdout,
    step: usize,
}

impl Question for CountRanks {
    const NAME: &'static str = "count ranks";
    type Answer = Vec<Vec<f64>>;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        let (shuffled, limits) = (self.holdout.shuffled(), &self.holdout.limits);
        turn.sum(|part| {
            let mut counts = vec![vec![0.0; BASE]; limits.len()];
            for (_, class, rank) in self.holdout.ranked(part, &shuffled) {
                let count = rank.checked_sub(limits[class]).and_then(|above| counts[class].get_mut(above / self.step));
                count.into_iter().for_each(|count| *count += 1.0);
            }
            Ok(counts)
        })
    }
}
