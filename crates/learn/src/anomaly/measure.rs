//! What every way of measuring strangeness shares.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use schuss_core::{Archive, Matrix, Result, Run};

use super::Density;
use super::consensus::Consensus;
use super::encoded::Encoded;
use super::isolation::Cuts;
use super::nearness::Crowd;
use super::reconstruction::Residual;
use super::reshaping::Reshaped;

/// One way to tell how far a row is from the usual. It is given a few checked rows at a time.
pub(super) trait Measure: Any + Debug + Send + Sync {
    fn inputs(&self) -> usize;

    /// For each row a finite number, which is higher for a stranger one.
    fn distances(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>>;

    /// For each row and input, a number from 0 up, in proportion to the input's part in the distance.
    fn blame(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>>;

    /// Adds what it knows to `archive`, with its name as the field `measure`.
    fn save(&self, archive: Archive) -> Archive;

    /// The score that is reported for a distance, with which it rises.
    fn score(&self, distance: f64) -> f64 {
        distance
    }

    /// The least rise in the logarithm of a distance that sets a row apart from the median one.
    fn least_unit(&self) -> f64 {
        0.0
    }

    fn takes_gaps(&self) -> bool {
        false
    }

    /// Itself as a part of another measure's archive.
    fn to_part(&self) -> Archive {
        self.save(Archive::new("measure"))
    }

    /// The distances of any number of rows.
    fn measure_all(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        in_pieces(x, run, |piece| self.distances(piece, run))
    }
}

/// Opens what [`Measure::save`] saved.
pub(super) fn open(archive: &Archive) -> Result<Arc<dyn Measure>> {
    Ok(match archive.field::<String>("measure")?.as_str() {
        Density::NAME => Arc::new(Density::load(archive)?),
        Reshaped::NAME => Arc::new(Reshaped::load(archive)?),
        Residual::NAME => Arc::new(Residual::load(archive)?),
        Cuts::NAME => Arc::new(Cuts::load(archive)?),
        Crowd::NAME => Arc::new(Crowd::load(archive)?),
        Consensus::NAME => Arc::new(Consensus::load(archive)?),
        Encoded::NAME => Arc::new(Encoded::load(archive)?),
        _ => return Err(archive.inconsistent("there is no such measure of strangeness")),
    })
}

/// Joins what `work` gives for pieces of `x` that are small enough to be made dense.
pub(super) fn in_pieces(
    x: &Matrix<'_>,
    run: &Run,
    work: impl Fn(&Matrix<'_>) -> Result<Vec<f64>> + Sync,
) -> Result<Vec<f64>> {
    let step = ((1 << 18) / x.columns()).clamp(8, 384);
    let piece = |first: usize| work(&x.take(&(first..x.rows().min(first + step)).collect::<Vec<_>>()));
    Ok(run.try_map((0..x.rows()).step_by(step), piece)?.concat())
}

/// Scales one row's blame to a sum of 1. If nothing is to blame, all share alike.
pub(super) fn to_shares(blame: &mut [f64]) {
    let (total, even) = (blame.iter().sum::<f64>(), 1.0 / blame.len() as f64);
    blame.iter_mut().for_each(|part| *part = if total.is_normal() { *part / total } else { even });
}
