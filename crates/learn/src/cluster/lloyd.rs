//! Lloyd's step as a pass: give each row to its nearest centre, and total each cluster.

use schuss_core::{Block, Features, Merge, Pass, Result, Rows, Run, Scratch};
use schuss_kernels::dense::add_scaled;
use schuss_kernels::nearest::{DenseRows, Entry, add_offsets};
use serde::{Deserialize, Serialize};

use super::Distance;
use super::centres::{Centres, overflow};
use super::distance::make_unit;

/// What giving each row to its nearest centre shows.
pub(super) struct Step {
    /// The weight of each cluster.
    pub weights: Vec<f64>,
    /// The best centre for each cluster's rows, one after another. An empty cluster keeps its own.
    pub centres: Vec<f64>,
    /// The weighted sum of the rows' costs.
    pub cost: f64,
    /// The same as in the step before, if no row has changed cluster.
    pub fingerprint: u64,
}

/// One step that remembers nothing of any row.
pub(super) fn step(rows: &Rows<'_>, centres: &Centres, run: &Run) -> Result<Step> {
    totals(rows, centres, run)?.step(centres)
}

pub(super) fn totals(rows: &Rows<'_>, centres: &Centres, run: &Run) -> Result<Totals> {
    let mut totals = rows.sum(&LloydStep { centres }, run)?;
    if rows.x().is_sparse() {
        let clusters = totals.sums.chunks_exact_mut(centres.columns).zip(centres.iter()).zip(&totals.weights);
        clusters.for_each(|((sum, centre), weight)| add_scaled(-weight, centre, sum));
    }
    Ok(totals)
}

/// Mixes `bits` into a hash that depends on their order.
pub(super) fn mixed(hash: u64, bits: u64) -> u64 {
    (hash.rotate_left(23) ^ bits).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

#[derive(Serialize)]
struct LloydStep<'a> {
    centres: &'a Centres,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Totals {
    /// The weight of each cluster.
    pub weights: Vec<f64>,
    /// Each cluster's weighted sum of its rows' offsets from the centre, which keeps the digits of
    /// columns far from zero. During a pass over sparse rows, the offsets are from zero.
    pub sums: Vec<f64>,
    /// The weighted sum of squared distances; infinite if one overflowed.
    pub cost: f64,
    pub fingerprint: u64,
}

impl Totals {
    pub fn zero(centres: &Centres) -> Self {
        Self { weights: vec![0.0; centres.count()], sums: vec![0.0; centres.values.len()], cost: 0.0, fingerprint: 1 }
    }

    /// Counts rows in or out of their clusters.
    pub fn enter(&mut self, rows: DenseRows<'_>, centres: &Centres, entries: &[Entry]) {
        entries.iter().for_each(|entry| self.weights[entry.centre as usize] += entry.weight);
        self.cost += add_offsets(rows, &centres.values, centres.columns, entries, &mut self.sums);
    }

    /// Moves each centre to the mean of its rows, or for the cosine to the mean's direction.
    pub fn step(&self, centres: &Centres) -> Result<Step> {
        if !self.cost.is_finite() {
            return Err(overflow());
        }
        let mut means = centres.values.clone();
        let clusters = means.chunks_exact_mut(centres.columns).zip(self.sums.chunks_exact(centres.columns));
        for (((mean, sum), &weight), centre) in clusters.zip(&self.weights).zip(centres.iter()) {
            if weight > 0.0 {
                mean.iter_mut().zip(sum).for_each(|(mean, sum)| *mean += sum / weight);
            }
            if centres.distance == Distance::Cosine && !make_unit(mean) {
                mean.copy_from_slice(centre);
            }
        }
        Ok(Step { weights: self.weights.clone(), centres: means, cost: self.cost, fingerprint: self.fingerprint })
    }
}

impl Merge for Totals {
    fn merge(&mut self, later: Self) {
        self.weights.merge(later.weights);
        add_scaled(1.0, &later.sums, &mut self.sums);
        self.cost += later.cost;
        self.fingerprint = mixed(self.fingerprint, later.fingerprint);
    }
}

impl Pass for LloydStep<'_> {
    type Sum = Totals;

    fn zero(&self) -> Totals {
        Totals::zero(self.centres)
    }

    fn sum_size(&self) -> usize {
        // Each stored number is multiplied once for each centre, which repays that centre's sum.
        self.centres.columns
    }

    fn add(&self, block: &Block<'_>, totals: &mut Totals, scratch: &mut Scratch) {
        if self.try_add(block, totals, scratch).is_none() {
            totals.cost = f64::INFINITY;
        }
    }
}

impl LloydStep<'_> {
    fn try_add(&self, block: &Block<'_>, totals: &mut Totals, scratch: &mut Scratch) -> Option<()> {
        let weighed = (0..block.rows as u32).filter(|&row| block.weight(row as usize) > 0.0);
        match block.x {
            Features::Dense(rows) => {
                let (rows, picked) = (DenseRows::Double(rows), weighed.collect::<Vec<_>>());
                let found = self.centres.search().find(rows, &picked)?.centres;
                totals.fingerprint = found.iter().fold(totals.fingerprint, |hash, &centre| mixed(hash, centre.into()));
                let entry = |(row, centre)| Entry { row: row as usize, centre, weight: block.weight(row as usize) };
                totals.enter(rows, self.centres, &picked.into_iter().zip(found).map(entry).collect::<Vec<_>>());
            }
            Features::Sparse(rows) => {
                for (i, (row, (cluster, cost))) in rows.iter().zip(self.centres.cheapest(block.x, scratch)?).enumerate()
                {
                    let weight = block.weight(i);
                    if weight > 0.0 {
                        row.add_to(weight, &mut totals.sums[cluster as usize * block.columns..]);
                        totals.weights[cluster as usize] += weight;
                        totals.cost += weight * cost;
                        totals.fingerprint = mixed(totals.fingerprint, cluster.into());
                    }
                }
            }
        }
        Some(())
    }
}
