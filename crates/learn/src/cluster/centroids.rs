//! The model that clustering gives.

use schuss_core::{Archive, Error, History, Matrix, Model, Output, Result, Role, Run};

use super::Distance;
use super::centres::{Centres, overflow};
use super::distance::{make_unit, unit_rows};

/// The centres of clusters. A row belongs to the nearest, or to the first of several as near.
///
/// [`Output::Prediction`] is a row's cluster, and [`Output::Embedding`] its distance to each centre.
#[derive(Clone, Debug)]
pub struct Centroids {
    pub(super) centres: Centres,
    /// The weight of the rows that each centre stands for; 0 if it was not trained.
    pub(super) weights: Vec<f64>,
    pub(super) history: History,
}

impl Centroids {
    /// The name of this type in a model file.
    pub const KIND: &str = "centroids";

    /// A Euclidean model with these rows as its centres, to predict with or to start k-means from.
    pub fn new(centres: Matrix<'_>) -> Result<Self> {
        let (count, columns) = (centres.rows(), centres.columns());
        let values = centres.into_vec();
        if values.is_empty() {
            return Err(Error::data(format!("{count} centres of {columns} columns make no clusters")));
        }
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::data(format!("centre {} (counted from 0) holds NaN or infinity", at / columns)));
        }
        let centres = Centres::new(values, columns, Distance::Euclidean);
        Ok(Self { centres, weights: vec![0.0; count], history: History::default() })
    }

    /// What training ends with. The costs in `history` become inertias.
    pub(super) fn trained(centres: Centres, weights: Vec<f64>, mut history: History) -> Self {
        history.training.iter_mut().for_each(|cost| *cost = centres.distance.inertia_of(*cost));
        Self { centres: Centres::new(centres.values, centres.columns, centres.distance), weights, history }
    }

    /// These centres as the start of a fit, which needs `clusters` of `columns` columns.
    pub(super) fn as_start(&self, clusters: usize, columns: usize, distance: Distance) -> Result<Centres> {
        if (self.clusters(), self.inputs()) != (clusters, columns) {
            let (count, width) = (self.clusters(), self.inputs());
            let cause =
                format!("the start has {count} centres of {width} columns, but {clusters} of {columns} are needed");
            return Err(Error::usage(cause));
        }
        let mut values = self.centres.values.clone();
        if distance == Distance::Cosine && !values.chunks_exact_mut(columns).all(make_unit) {
            return Err(Error::usage(
                "a centre of the start is all zeros, so it has no direction for the cosine distance",
            ));
        }
        Ok(Centres::new(values, columns, distance))
    }

    /// The number of clusters.
    pub fn clusters(&self) -> usize {
        self.centres.count()
    }

    /// The centres, one after another.
    pub fn centres(&self) -> &[f64] {
        &self.centres.values
    }

    /// How far a row is from a centre.
    pub fn distance(&self) -> Distance {
        self.centres.distance
    }

    /// The weighted sum of each training row's distance to its centre, squared if it is Euclidean;
    /// `None` if the model was not trained.
    pub fn inertia(&self) -> Option<f64> {
        self.history.training.last().copied()
    }

    /// The same clusters, numbered from the one with the most training rows to that with the fewest.
    #[must_use]
    pub fn largest_first(&self) -> Self {
        let mut clusters: Vec<(&[f64], f64)> = self.centres.iter().zip(self.weights.iter().copied()).collect();
        clusters.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (centres, weights): (Vec<_>, _) = clusters.into_iter().unzip();
        Self { centres: self.centres.moved_to(centres.concat()), weights, history: self.history.clone() }
    }

    /// The same with one more column, the last, in which every centre has 0.
    #[must_use]
    pub fn widened(&self) -> Self {
        let values = self.centres.iter().flat_map(|centre| centre.iter().copied().chain([0.0])).collect();
        Self { centres: Centres::new(values, self.inputs() + 1, self.distance()), ..self.clone() }
    }

    /// Reads what [`Model::to_archive`] wrote.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        archive.require(archive.kind() == Self::KIND, "it should hold centroids")?;
        let (clusters, inputs): (usize, usize) = (archive.field("clusters")?, archive.field("inputs")?);
        archive.require(clusters > 0 && inputs > 0, "it needs at least one cluster and one input")?;
        let values = archive.finite("centres", clusters.saturating_mul(inputs))?.to_vec();
        let weights = match archive.has_array("weights") {
            true => archive.finite("weights", clusters)?.to_vec(),
            false => vec![0.0; clusters],
        };
        archive.require(weights.iter().all(|&weight| weight >= 0.0), "a cluster's weight is negative")?;
        let distance = archive.field::<Option<Distance>>("distance")?.unwrap_or_default();
        Ok(Self { centres: Centres::new(values, inputs, distance), weights, history: History::load(archive)? })
    }

    /// `want` for rows that have length 1 if the distance is the cosine; NaN where a cost is not finite.
    fn measure(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        match want {
            Output::Prediction => {
                x.map_blocks(1, run, |rows, scratch, out| match self.centres.nearest(x, rows, scratch) {
                    Some(found) => out.iter_mut().zip(found).for_each(|(out, centre)| *out = centre.into()),
                    None => out.fill(f64::NAN),
                })
            }
            Output::Embedding => x.map_blocks(self.clusters(), run, |rows, scratch, out| {
                let mut costs = Vec::new();
                self.centres.costs(x.block(rows, scratch), &mut costs);
                out.iter_mut().zip(costs).for_each(|(out, cost)| *out = self.distance().of_cost(cost));
            }),
            _ => Err(want.refused_by("a clustering")),
        }
    }

    fn measure_angles(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        x.require_finite(run)?;
        let (unit, has_direction) = unit_rows(x)?;
        let result = self.measure(want, &unit, run)?;
        let (width, mut values) = (result.columns(), result.into_vec());
        for (row, _) in values.chunks_exact_mut(width).zip(has_direction).filter(|(_, has)| !has) {
            row.fill(if want == Output::Prediction { 0.0 } else { 1.0 });
        }
        Matrix::new(x.rows(), width, values)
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
        let result = match self.distance() {
            Distance::Cosine => self.measure_angles(want, x, run)?,
            _ => self.measure(want, x, run)?,
        };
        // A number that is not finite spoils its row's result, so the input is searched only then.
        if result.require_finite(run).is_err() {
            x.require_finite(run)?;
            return Err(overflow());
        }
        Ok(result)
    }

    fn to_archive(&self) -> Archive {
        let archive = (Archive::new(Self::KIND).with_field("inputs", self.inputs()))
            .with_field("clusters", self.clusters())
            .with_field("distance", self.distance())
            .with_array("centres", self.centres().to_vec())
            .with_array("weights", self.weights.clone());
        self.history.save(archive)
    }

    fn role(&self) -> Role {
        Role::Clustering
    }

    fn history(&self) -> Option<&History> {
        Some(&self.history)
    }
}
