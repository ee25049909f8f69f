//! The mean of several measures, each put on one scale.

use std::sync::Arc;

use schuss_core::{Archive, Matrix, Result, Run};
use schuss_kernels::dense::add_scaled;

use super::measure::{Measure, open, to_shares};
use super::threshold::Ranked;

/// Distances well below this many deviations are all alike: they are no sign of anything.
const NEAR: f64 = 0.25;
/// The least unit of a measure's scale, for rows that are nearly all equally strange.
const LEAST_UNIT: f64 = 0.04;
/// The unit where most rows are copies of each other, so that their distances have no spread at all.
const UNIT_OF_COPIES: f64 = 0.3;

/// With fewer rows than this for each feature, a measure finds the rows that it learnt from less strange than new ones.
const AMPLE_ROWS: usize = 30;
/// Such a measure is scaled on rows that it did not learn from: of so many folds, enough for so many rows.
const FOLDS: usize = 5;
const FRESH_ROWS: usize = 1000;

/// Measures of the same features.
pub(super) type Measures = Vec<Arc<dyn Measure>>;

/// Logarithms keep a measure with a long tail from outvoting the others.
fn tamed(distance: f64) -> f64 {
    (distance.max(0.0) + NEAR).ln()
}

/// Measures of standardised rows. Each counts 0 for the median row, and 1 at the 90th percentile.
#[derive(Clone, Debug)]
pub(super) struct Consensus {
    measures: Measures,
    /// Each one's origin and unit.
    scales: Vec<[f64; 2]>,
}

impl Consensus {
    pub const NAME: &str = "consensus";

    /// Has `learn` make the measures of the rows `x`, scales them, and also gives the consensus on those rows.
    pub fn fit(
        learn: impl Fn(Matrix<'_>) -> Result<Measures> + Sync,
        x: &Matrix<'_>,
        run: &Run,
    ) -> Result<(Self, Vec<f64>)> {
        let each = |measures: &Measures, x: &Matrix<'_>| run.try_map(measures, |measure| measure.measure_all(x, run));
        let measures = learn(x.view())?;
        let (own, order) = (each(&measures, x)?, run.rng(1).permutation(x.rows()));
        let mut folds = Vec::new();
        if (FOLDS..AMPLE_ROWS * x.columns()).contains(&x.rows()) {
            folds = run.try_map(0..FOLDS.min((FOLDS * FRESH_ROWS).div_ceil(x.rows())), |fold| {
                let (first, end) = (fold * x.rows() / FOLDS, (fold + 1) * x.rows() / FOLDS);
                each(&learn(x.take(&[&order[..first], &order[end..]].concat()))?, &x.take(&order[first..end]))
            })?;
        }
        let samples = if folds.is_empty() { std::slice::from_ref(&own) } else { &folds };
        let scale = |(number, measure): (usize, &Arc<dyn Measure>)| {
            let ranked = Ranked::new(samples.iter().flat_map(|sample| &sample[number]).copied().map(tamed).collect());
            let unit = ranked.quantile(0.9) - ranked.quantile(0.5);
            let least = if unit < 1e-9 { UNIT_OF_COPIES } else { LEAST_UNIT };
            [ranked.quantile(0.5), unit.max(least).max(measure.least_unit())]
        };
        let consensus = Self { scales: measures.iter().enumerate().map(scale).collect(), measures };
        let scores = consensus.mean(&own);
        Ok((consensus, scores))
    }

    pub fn load(archive: &Archive) -> Result<Self> {
        let measures: Vec<_> = archive.parts().iter().map(open).collect::<Result<_>>()?;
        let scales: Vec<[f64; 2]> = archive.finite("scales", 2 * measures.len())?.as_chunks().0.to_vec();
        let alike = !measures.is_empty() && measures.iter().all(|measure| measure.inputs() == measures[0].inputs());
        archive.require(alike && scales.iter().all(|scale| scale[1] >= LEAST_UNIT), "its measures do not agree")?;
        Ok(Self { measures, scales })
    }

    fn vote(&self, measure: usize, distance: f64) -> f64 {
        let [origin, unit] = self.scales[measure];
        (tamed(distance) - origin) / unit
    }

    /// Each row's mean vote, given every measure's distances.
    fn mean(&self, distances: &[Vec<f64>]) -> Vec<f64> {
        let total = |row: usize| (0..).zip(distances).map(|(measure, all)| self.vote(measure, all[row])).sum::<f64>();
        (0..distances[0].len()).map(|row| total(row) / distances.len() as f64).collect()
    }
}

impl Measure for Consensus {
    fn inputs(&self) -> usize {
        self.measures[0].inputs()
    }

    fn distances(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        Ok(self.mean(&self.measures.iter().map(|measure| measure.distances(x, run)).collect::<Result<Vec<_>>>()?))
    }

    /// Each measure shares out its own vote.
    fn blame(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        let mut total = vec![0.0; x.rows() * x.columns()];
        for (number, measure) in self.measures.iter().enumerate() {
            let mut blame = measure.blame(x, run)?;
            let rows = blame.chunks_exact_mut(x.columns()).zip(total.chunks_exact_mut(x.columns()));
            for ((blame, total), distance) in rows.zip(measure.distances(x, run)?) {
                to_shares(blame);
                add_scaled(self.vote(number, distance).max(0.0), blame, total);
            }
        }
        Ok(total)
    }

    fn save(&self, archive: Archive) -> Archive {
        (archive.with_field("measure", Self::NAME).with_array("scales", self.scales.concat()))
            .with_parts(self.measures.iter().map(|measure| measure.to_part()))
    }
}
