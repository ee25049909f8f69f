//! The model type of every detector: a measure of strangeness, and a threshold on it.

use std::any::Any;
use std::sync::Arc;

use schuss_core::{Archive, Attribution, Matrix, Model, Output, Result, Role, Rows, Run};

use super::Density;
use super::encoded::Encoded;
use super::measure::{Measure, in_pieces, open, to_shares};
use super::sampling::sample;
use super::threshold::Ranked;
use crate::features::refuse_infinity;

/// The most training rows whose scores set a threshold.
pub(super) const SCORED_ROWS: usize = 20_000;

/// Scores rows by how strange they are, and calls those above a threshold anomalies.
///
/// [`Output::Scores`] is the score, and [`Output::Prediction`] is 1 for an anomaly and else 0.
/// [`Output::Embedding`] is the Mahalanobis distance for a Gaussian, and else the score again.
#[derive(Clone, Debug)]
pub struct Detector {
    measure: Arc<dyn Measure>,
    threshold: f64,
    /// The score of the median training row.
    typical: f64,
}

impl Detector {
    /// The name of this model type in a model file.
    pub const KIND: &str = "detector";

    pub(super) fn new(measure: Arc<dyn Measure>, threshold: f64, typical: f64) -> Self {
        Self { measure, threshold, typical }
    }

    /// The detector that flags this `share` of the rows, or else those beyond the fence.
    pub(super) fn calibrated(
        measure: Arc<dyn Measure>,
        rows: &Rows<'_>,
        share: Option<f64>,
        run: &Run,
    ) -> Result<Self> {
        let distances = measure.measure_all(&sample(rows, SCORED_ROWS, run.rng(u64::MAX)), run)?;
        Ok(Self::of_distances(measure, distances, share))
    }

    /// The same, given the distances of a sample of the rows.
    pub(super) fn of_distances(measure: Arc<dyn Measure>, distances: Vec<f64>, share: Option<f64>) -> Self {
        let distances = Ranked::new(distances);
        let limit = share.map_or_else(|| distances.fence(), |share| distances.quantile(1.0 - share));
        Self { threshold: measure.score(limit), typical: measure.score(distances.quantile(0.5)), measure }
    }

    /// The score above which a row is an anomaly.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// This detector with another threshold, such as that of [`best_threshold`](super::best_threshold).
    #[must_use]
    pub fn with_threshold(self, threshold: f64) -> Self {
        Self { threshold: threshold.clamp(f64::MIN, f64::MAX), ..self }
    }

    /// How strange each row is. For a Gaussian, that is minus the logarithm of its density.
    pub fn scores(&self, x: &Matrix<'_>) -> Result<Vec<f64>> {
        Ok(self.apply(Output::Scores, x, &Run::new())?.into_vec())
    }

    /// The fitted distribution, if this is a Gaussian of the columns as they are.
    pub fn density(&self) -> Option<&Density> {
        (&*self.measure as &dyn Any).downcast_ref()
    }

    /// What each number of one row is expected to be, given the row's other columns. Only an
    /// [`AnomalyDetector`](super::AnomalyDetector) knows that, and not for categories.
    pub fn expected(&self, row: &[f64]) -> Vec<Option<f64>> {
        let encoded = (&*self.measure as &dyn Any).downcast_ref::<Encoded>().filter(|_| row.len() == self.inputs());
        encoded.map_or_else(|| vec![None; row.len()], |encoded| encoded.encoding.expected(row, &encoded.filler))
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        Ok(Self::new(open(archive)?, archive.finite("threshold", 1)?[0], archive.finite("typical", 1)?[0]))
    }

    fn require_usable(&self, x: &Matrix<'_>, run: &Run) -> Result<()> {
        if self.measure.takes_gaps() { refuse_infinity(x, run) } else { x.require_finite(run) }
    }

    /// Shares out what each row's score has above the typical one. An ordinary row has nothing to share.
    fn share_out(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Result<Vec<f64>> {
        let (mut blame, line) = (self.measure.blame(x, run)?, attribution.columns + 1);
        let mut lines = vec![0.0; x.rows() * line];
        let rows = blame.chunks_exact_mut(x.columns()).zip(lines.chunks_exact_mut(line));
        for ((blame, effects), distance) in rows.zip(self.measure.distances(x, run)?) {
            let score = self.measure.score(distance);
            let base = score.min(self.typical);
            to_shares(blame);
            (0..).zip(&*blame).for_each(|(input, share)| attribution.credit(input, share * (score - base), effects));
            effects[line - 1] = base;
        }
        Ok(lines)
    }
}

impl Model for Detector {
    fn inputs(&self) -> usize {
        self.measure.inputs()
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn role(&self) -> Role {
        Role::Detector
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        if want == Output::Probabilities {
            return Err(want.refused_by("an anomaly detector"));
        }
        self.require_usable(x, run)?;
        let finish = |distance: f64| match want {
            Output::Prediction => f64::from(self.measure.score(distance) > self.threshold),
            Output::Scores => self.measure.score(distance),
            _ => distance,
        };
        Matrix::new(x.rows(), 1, self.measure.measure_all(x, run)?.into_iter().map(finish).collect::<Vec<_>>())
    }

    fn effects(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Option<Result<Matrix<'static>>> {
        let lines =
            self.require_usable(x, run).and_then(|()| in_pieces(x, run, |x| self.share_out(x, attribution, run)));
        Some(lines.and_then(|lines| Matrix::new(x.rows(), attribution.columns + 1, lines)))
    }

    fn to_archive(&self) -> Archive {
        (self.measure.save(Archive::new(Self::KIND)))
            .with_array("threshold", vec![self.threshold])
            .with_array("typical", vec![self.typical])
    }
}
