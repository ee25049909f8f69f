//! Lloyd's step as a pass: give each row to its nearest centre, and total each cluster.

use schuss_core::{Block, Features, Merge, Pass, Scratch};
use serde::Serialize;

use super::centres::Centres;

#[derive(Serialize)]
pub(super) struct LloydStep<'a> {
    pub centres: &'a Centres,
}

pub(super) struct Totals {
    /// The weight of each cluster.
    pub weights: Vec<f64>,
    /// Each cluster's weighted sum of rows. Dense rows are measured from their centre, which keeps
    /// the digits of columns far from zero.
    sums: Vec<f64>,
    /// The weighted sum of squared distances; infinite if one overflowed.
    pub inertia: f64,
    /// A hash of the rows' clusters, which shows that none changed without a label kept for each.
    pub fingerprint: u64,
}

impl Totals {
    /// The mean of each cluster, one after another. An empty cluster keeps its centre.
    pub fn means(&self, centres: &Centres, sparse: bool) -> Vec<f64> {
        let mut means = centres.values.clone();
        let clusters = means.chunks_exact_mut(centres.columns).zip(self.sums.chunks_exact(centres.columns));
        for ((mean, sum), &weight) in clusters.zip(&self.weights).filter(|(_, weight)| **weight > 0.0) {
            for (mean, sum) in mean.iter_mut().zip(sum) {
                *mean = if sparse { sum / weight } else { *mean + sum / weight };
            }
        }
        means
    }

    fn note(&mut self, bits: u64) {
        self.fingerprint = (self.fingerprint.rotate_left(23) ^ bits).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }
}

impl Merge for Totals {
    fn merge(&mut self, later: Self) {
        self.weights.merge(later.weights);
        self.sums.merge(later.sums);
        self.inertia += later.inertia;
        self.note(later.fingerprint);
    }
}

impl Pass for LloydStep<'_> {
    type Sum = Totals;

    fn zero(&self) -> Totals {
        let (weights, sums) = (vec![0.0; self.centres.count()], vec![0.0; self.sum_size()]);
        Totals { weights, sums, inertia: 0.0, fingerprint: 1 }
    }

    fn sum_size(&self) -> usize {
        self.centres.values.len()
    }

    fn add(&self, block: &Block<'_>, totals: &mut Totals, scratch: &mut Scratch) {
        let Some(found) = self.centres.nearest(block.x, scratch) else {
            totals.inertia = f64::INFINITY;
            return;
        };
        for (row, &cluster) in found.iter().enumerate().filter(|&(row, _)| block.weight(row) > 0.0) {
            totals.weights[cluster as usize] += block.weight(row);
            totals.note(cluster.into());
        }
        match block.x {
            Features::Dense(rows) => {
                totals.inertia += self.centres.search().add_offsets(rows, &found, block.weights, &mut totals.sums);
            }
            Features::Sparse(rows) => {
                for (i, (row, distances)) in rows.iter().zip(scratch.chunks_exact(self.centres.count())).enumerate() {
                    let cluster = found[i] as usize;
                    row.add_to(block.weight(i), &mut totals.sums[cluster * block.columns..]);
                    totals.inertia += block.weight(i) * distances[cluster];
                }
            }
        }
    }
}
