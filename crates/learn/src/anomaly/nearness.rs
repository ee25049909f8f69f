//! A row is strange if even its nearest neighbours are far away.

use std::sync::Arc;

use schuss_core::{Abilities, Archive, Learner, Matrix, Model, Params, Result, Rows, Run};

use super::measure::Measure;
use super::sampling::sample;
use super::{DETECTOR, Detector};
use crate::neighbors::{NearestNeighbors, Neighborhood};

/// The mean Euclidean distance to the nearest training rows.
///
/// No row is its own neighbour: one that equals a kept row is scored without that one, so the
/// training rows' scores compare with those of new rows.
#[derive(Clone, Debug, Params)]
#[params(name = "neighbor_distance")]
pub struct NeighborDistance {
    /// How many neighbours count. A group of anomalies larger than this hides itself.
    #[param(default = 20, min = 1)]
    neighbors: usize,
    /// The most training rows to keep, drawn at random. It bounds the model's size and time.
    #[param(default = 10_000, min = 2)]
    kept_rows: usize,
    /// The share of the training rows that are anomalies; with none, those far beyond the rest.
    #[param(default = None, min = 0, max = 0.5)]
    share: Option<f64>,
}

impl NeighborDistance {
    pub(super) fn gather(&self, rows: &Rows<'_>, run: &Run) -> Result<Crowd> {
        let kept = Rows::new(sample(rows, self.kept_rows, run.rng(0)));
        Ok(Crowd::new(NearestNeighbors::new().train(&kept, None, run)?, self.neighbors))
    }
}

impl Learner for NeighborDistance {
    type Model = Detector;

    fn abilities(&self) -> Abilities {
        Abilities { needs_scaling: true, ..DETECTOR }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Detector>, run: &Run) -> Result<Detector> {
        rows.x().require_finite(run)?;
        Detector::calibrated(Arc::new(self.gather(rows, run)?), rows, self.share, run)
    }
}

/// The kept rows.
#[derive(Clone, Debug)]
pub(super) struct Crowd {
    kept: Neighborhood,
    neighbors: usize,
}

impl Crowd {
    pub const NAME: &str = "neighbor_distance";

    fn new(kept: Neighborhood, neighbors: usize) -> Self {
        Self { neighbors: neighbors.min(kept.points().rows() - 1).max(1), kept }
    }

    pub fn load(archive: &Archive) -> Result<Self> {
        let [kept] = archive.parts() else { return Err(archive.inconsistent("its rows are absent")) };
        let (places, crowd) = (kept.array::<u32>("places")?, Neighborhood::from_archive(kept)?);
        archive.require(places.iter().zip(0..).all(|(&place, row)| place == row), "its rows are out of order")?;
        Ok(Self::new(crowd, archive.field("neighbors")?))
    }

    /// Calls `visit` with each row's number, and its neighbours with their distances.
    fn each_row(&self, x: &Matrix<'_>, run: &Run, mut visit: impl FnMut(usize, &[usize], &[f64])) -> Result<()> {
        let count = (self.neighbors + 1).min(self.kept.points().rows());
        let found = self.kept.search(x, count, run)?;
        for (row, (places, distances)) in found.rows.chunks(count).zip(found.distances.chunks(count)).enumerate() {
            let first = usize::from(distances[0] == 0.0 && count > 1);
            visit(row, &places[first..][..self.neighbors], &distances[first..][..self.neighbors]);
        }
        Ok(())
    }
}

impl Measure for Crowd {
    fn inputs(&self) -> usize {
        self.kept.inputs()
    }

    fn distances(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        let mut means = Vec::new();
        self.each_row(x, run, |_, _, distances| means.push(distances.iter().sum::<f64>() / distances.len() as f64))?;
        Ok(means)
    }

    /// In few dimensions nearly every row has close neighbours, and an ordinary tail would stand far out.
    /// This is about how much the lengths of Gaussian rows spread.
    fn least_unit(&self) -> f64 {
        (0.5 / self.inputs() as f64).sqrt()
    }

    /// The squared differences from the neighbours.
    fn blame(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        let (mut blame, mut own, mut other) = (vec![0.0; x.rows() * x.columns()], Vec::new(), Vec::new());
        self.each_row(x, run, |row, places, _| {
            let own: &[f64] = x.dense_block(row..row + 1, &mut own);
            for &place in places {
                let pairs = own.iter().zip(self.kept.points().dense_block::<f64>(place..place + 1, &mut other));
                blame[row * own.len()..].iter_mut().zip(pairs).for_each(|(sum, (a, b))| *sum += (a - b).powi(2));
            }
        })?;
        Ok(blame)
    }

    fn save(&self, archive: Archive) -> Archive {
        (archive.with_field("measure", Self::NAME).with_field("neighbors", self.neighbors))
            .with_parts([self.kept.to_archive()])
    }
}
