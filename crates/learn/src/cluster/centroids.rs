//! The model that clustering gives.

use schuss_core::{Archive, Error, History, Matrix, Model, Output, Result, Run};

use super::centres::{Centres, overflow};

/// The centres of clusters. A row belongs to the nearest, or to the first of several as near.
///
/// [`Output::Prediction`] is a row's cluster, and [`Output::Embedding`] its distance to each centre.
#[derive(Clone, Debug)]
pub struct Centroids {
    pub(super) centres: Centres,
    pub(super) history: History,
}

impl Centroids {
    /// The name of this type in a model file.
    pub const KIND: &str = "centroids";

    /// A model with these rows as its centres, to predict with or to start k-means from.
    pub fn new(centres: Matrix<'_>) -> Result<Self> {
        let (count, columns) = (centres.rows(), centres.columns());
        let values = centres.into_vec();
        if values.is_empty() {
            return Err(Error::data(format!("{count} centres of {columns} columns make no clusters")));
        }
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::data(format!("centre {} (counted from 0) holds NaN or infinity", at / columns)));
        }
        Ok(Self { centres: Centres::new(values, columns), history: History::default() })
    }

    /// The number of clusters.
    pub fn clusters(&self) -> usize {
        self.centres.count()
    }

    /// The centres, one after another.
    pub fn centres(&self) -> &[f64] {
        &self.centres.values
    }

    /// The weighted sum of each training row's squared distance to its centre, if it was trained.
    pub fn inertia(&self) -> Option<f64> {
        self.history.training.last().copied()
    }

    /// Reads what [`Model::to_archive`] wrote.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        archive.require(archive.kind() == Self::KIND, "it should hold centroids")?;
        let (clusters, inputs): (usize, usize) = (archive.field("clusters")?, archive.field("inputs")?);
        archive.require(clusters > 0 && inputs > 0, "it needs at least one cluster and one input")?;
        let values = archive.finite("centres", clusters.saturating_mul(inputs))?.to_vec();
        Ok(Self { centres: Centres::new(values, inputs), history: History::load(archive)? })
    }
}

impl Model for Centroids {
    fn inputs(&self) -> usize {
        self.centres.columns
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        x.require_finite(run)?;
        let result = match want {
            Output::Prediction => x.map_blocks(1, run, |rows, scratch, out| {
                match self.centres.nearest(x.block(rows, scratch), &mut Vec::new()) {
                    Some(found) => out.iter_mut().zip(found).for_each(|(out, centre)| *out = centre.into()),
                    None => out.fill(f64::NAN),
                }
            }),
            Output::Embedding => x.map_blocks(self.clusters(), run, |rows, scratch, out| {
                let mut squares = Vec::new();
                self.centres.squared_distances(x.block(rows, scratch), &mut squares);
                out.iter_mut().zip(squares).for_each(|(out, square)| *out = square.sqrt());
            }),
            _ => Err(want.refused_by("a clustering")),
        }?;
        result.require_finite(run).map_err(|_| overflow())?;
        Ok(result)
    }

    fn to_archive(&self) -> Archive {
        let archive = Archive::new(Self::KIND).with_field("inputs", self.inputs());
        self.history
            .save(archive.with_field("clusters", self.clusters()).with_array("centres", self.centres().to_vec()))
    }

    fn history(&self) -> Option<&History> {
        Some(&self.history)
    }
}
