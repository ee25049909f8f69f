//! A row is strange if the principal components cannot rebuild it.

use std::sync::Arc;

use schuss_core::{Abilities, Archive, Error, Learner, Matrix, Model, Params, Result, Rows, Run};

use super::density::statistics;
use super::measure::Measure;
use super::{DETECTOR, Detector};
use crate::decompose::{Pca, Projection};

/// The distance from a row to its reconstruction from the leading principal components.
///
/// It sees a row that breaks the relations between columns, and misses one that is extreme along them.
#[derive(Clone, Debug, Params)]
#[params(name = "reconstruction")]
pub struct Reconstruction {
    /// The number of components, below that of the columns; with none, the variance decides.
    #[param(default = None, min = 1)]
    components: Option<usize>,
    /// The share of the variance that the fewest components must keep, though one is always left out.
    #[param(default = 0.9, above = 0, max = 1)]
    variance: f64,
    /// The share of the training rows that are anomalies; with none, those far beyond the rest.
    #[param(default = None, min = 0, max = 0.5)]
    share: Option<f64>,
}

impl Reconstruction {
    pub(super) fn project(&self, rows: &Rows<'_>, run: &Run) -> Result<Residual> {
        let varying = statistics(rows, run)?.iter().filter(|column| !column.is_constant()).count();
        let projection = Pca::new().components(self.components).variance(self.variance).train(rows, None, run)?;
        Ok(Residual(projection.truncated(self.components.unwrap_or(varying.saturating_sub(1)))))
    }
}

impl Learner for Reconstruction {
    type Model = Detector;

    fn abilities(&self) -> Abilities {
        Abilities { needs_scaling: true, weights_equal_copies: true, ..DETECTOR }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Detector>, run: &Run) -> Result<Detector> {
        let (columns, least) = (rows.x().columns(), self.components.unwrap_or(1));
        if least >= columns {
            return Err(Error::data(format!(
                "with {columns} feature(s), {least} component(s) would rebuild every row exactly"
            ))
            .with_help("use fewer components than columns"));
        }
        rows.x().require_finite(run)?;
        Detector::calibrated(Arc::new(self.project(rows, run)?), rows, self.share, run)
    }
}

/// What a projection leaves of a row.
#[derive(Clone, Debug)]
pub(super) struct Residual(Projection);

impl Residual {
    pub const NAME: &str = "reconstruction";

    pub fn load(archive: &Archive) -> Result<Self> {
        let [projection] = archive.parts() else { return Err(archive.inconsistent("its components are absent")) };
        Projection::from_archive(projection).map(Self)
    }
}

impl Measure for Residual {
    fn inputs(&self) -> usize {
        self.0.inputs()
    }

    /// What is left only by rounding counts as nothing.
    fn distances(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        let rounding = 1e-14 * self.0.total_variance();
        Ok(self
            .0
            .row_errors(x, run)?
            .into_iter()
            .map(|error| if error > rounding { error.sqrt() } else { 0.0 })
            .collect())
    }

    fn blame(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        Ok(self.0.residuals(x, run)?.into_vec().into_iter().map(|residual| residual * residual).collect())
    }

    fn save(&self, archive: Archive) -> Archive {
        archive.with_field("measure", Self::NAME).with_parts([self.0.to_archive()])
    }
}
