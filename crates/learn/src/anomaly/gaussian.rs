//! A row is strange where a Gaussian of the training rows has little density.

use std::sync::Arc;

use schuss_core::{Abilities, Choice, Learner, Params, Result, Rows, Run};
use serde::{Deserialize, Serialize};

use super::density::statistics;
use super::detector::SCORED_ROWS;
use super::measure::Measure;
use super::reshaping::Reshaped;
use super::sampling::Urn;
use super::spread::sampled_distances;
use super::threshold::Ranked;
use super::{DETECTOR, Density, Detector};
use crate::distributed::{Spread, needs_one_machine};
use crate::linear::digest::stand_ins;

/// How often trimming finds the strangest rows anew. More rounds change little.
const TRIMMING_ROUNDS: usize = 3;

/// Which covariances a [`Gaussian`] learns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Covariance {
    /// Each column's variance alone: a Gaussian for each feature.
    Diagonal,
    /// Those of every pair, so that usual values can make an unusual combination.
    Full,
}

/// The likeliest Gaussian. A row's score is minus the logarithm of its density.
///
/// The columns' units and offsets do not change which rows are strange. The covariance may be
/// singular: a row that breaks a relation which every training row keeps is then very strange.
///
/// ```
/// use schuss_core::{Learner, Matrix, Model, Rows};
/// use schuss_learn::anomaly::Gaussian;
///
/// let twice = Matrix::from_rows(&[[1.0, 2.0], [2.0, 4.0], [3.0, 6.0], [4.0, 8.0]]);
/// let detector = Gaussian::new().fit(&Rows::new(twice))?;
/// assert_eq!(detector.predict(&Matrix::from_rows(&[[2.5, 5.0], [2.5, 5.1]]))?, [0.0, 1.0]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "gaussian")]
pub struct Gaussian {
    /// Whether the columns are independent, or vary together.
    #[param(default = Covariance::Full)]
    covariance: Covariance,
    /// Whether each column is first bent by the power that makes it most Gaussian.
    #[param(default = false)]
    reshape: bool,
    /// The share of the strangest rows to leave out, so that anomalies among them cannot hide each other.
    #[param(default = 0.0, min = 0, max = 0.5)]
    trim: f64,
    /// The share of its own variance that is added to each column, for tables with few rows.
    #[param(default = 0.0, min = 0, max = 1000)]
    ridge: f64,
    /// Whether the mean is learnt, and not taken to be zero.
    #[param(default = true)]
    centre: bool,
    /// The share of the training rows that are anomalies; with none, those far beyond the rest.
    #[param(default = None, min = 0, max = 0.5)]
    share: Option<f64>,
}

impl Gaussian {
    /// The distribution of rows to whose columns this `noise` is added.
    pub(super) fn density(&self, rows: &Rows<'_>, noise: &[f64], run: &Run) -> Result<Density> {
        let fit = |rows: &Rows<'_>| Density::fit(rows, self.covariance, self.centre, noise, run);
        if self.trim == 0.0 {
            return fit(rows);
        }
        let held = &rows.held();
        let mut density = fit(held)?;
        for round in 1..=TRIMMING_ROUNDS {
            let distances = density.measure_all(held.x(), run)?;
            let drawn = Urn::new(held).draw(held.len().max(SCORED_ROWS), &mut run.rng(0));
            let limit = Ranked::new(drawn.into_iter().map(|row| distances[row]).collect()).quantile(1.0 - self.trim);
            // The sample settles which rows are strange, and only the last round reads the others.
            let pages = rows.pages().filter(|_| round == TRIMMING_ROUNDS).map(|pages| {
                let trim = move |page: Rows<'static>, run: &Run| {
                    let distances = density.measure_all(page.x(), run)?;
                    trimmed(page, &distances, limit)
                };
                pages.map(trim).recounted(run)
            });
            density = fit(&trimmed(rows.held(), &distances, limit)?.with_pages(pages.transpose()?))?;
        }
        Ok(density)
    }

    pub(crate) fn train_spread(&self, rows: &Spread<'_>, run: &Run) -> Result<Detector> {
        if self.reshape || self.trim > 0.0 {
            return Err(needs_one_machine("a Gaussian that reshapes or trims"));
        }
        let density = Arc::new(self.with_ridge(&stand_ins(rows, false)?, run)?);
        let distances = sampled_distances(&*density, rows, run)?;
        Ok(Detector::of_distances(density, distances, self.share))
    }

    fn with_ridge(&self, rows: &Rows<'_>, run: &Run) -> Result<Density> {
        let noise = match self.ridge > 0.0 {
            true => statistics(rows, run)?.iter().map(|column| column.deviation * self.ridge.sqrt()).collect(),
            false => vec![0.0; rows.x().columns()],
        };
        self.density(rows, &noise, run)
    }
}

/// The rows with no weight for those that are farther than `limit`.
fn trimmed<'a>(rows: Rows<'a>, distances: &[f64], limit: f64) -> Result<Rows<'a>> {
    let kept = Vec::from_iter((0..rows.len()).map(|row| if distances[row] <= limit { rows.weight(row) } else { 0.0 }));
    rows.with_weights(kept)
}

impl Learner for Gaussian {
    type Model = Detector;

    fn abilities(&self) -> Abilities {
        Abilities { sparse: !self.reshape, weights_equal_copies: true, ..DETECTOR }
    }

    fn takes_pages(&self) -> bool {
        true
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Detector>, run: &Run) -> Result<Detector> {
        rows.x().require_finite(run)?;
        let measure: Arc<dyn Measure> = match self.reshape {
            true => Arc::new(Reshaped::fit(rows, rows.x().columns(), |bent| self.with_ridge(bent, run), run)?),
            false => Arc::new(self.with_ridge(rows, run)?),
        };
        Detector::calibrated(measure, &rows.held(), self.share, run)
    }
}
