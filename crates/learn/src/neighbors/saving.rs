//! A neighbourhood as an archive.

use schuss_core::{Archive, Array, Error, Matrix, Model, Result, Rows, Run, Target, Task};

use super::Neighborhood;
use super::index::Index;
use super::model::Ballot;
use crate::saving::MatrixArrays;

const POINTS: MatrixArrays = MatrixArrays(["points", "columns", "lengths"]);

impl Neighborhood {
    pub(super) fn archive(&self) -> Archive {
        let (points, all) = (self.points(), 0..self.places.len());
        let archive = Archive::new(Self::KIND)
            .with_field("inputs", self.inputs())
            .with_field("task", self.target.task())
            .with_field("classes", self.classes())
            .with_field("distance", self.index.distance)
            .with_field("power", self.index.power)
            .with_field("ballot", self.ballot)
            .with_field("sparse", points.is_sparse())
            .with_array("places", self.places.clone())
            .with_array("weights", self.weights.clone())
            .with_array("numbers", self.target.numbers().to_vec())
            .with_array("codes", self.target.codes().to_vec());
        if points.is_single_precision() && !points.is_sparse() {
            return archive.with_array("points", points.dense_block::<f32>(all, &mut Vec::new()).to_vec());
        }
        POINTS.save(archive, points)
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (columns, places): (usize, &[u32]) = (archive.field("inputs")?, archive.array("places")?);
        let (ballot, weights): (Ballot, _) = (archive.field("ballot")?, archive.finite("weights", places.len())?);
        archive.require(columns > 0 && !places.is_empty(), "it needs an input and a row")?;
        archive.require(ballot.neighbors > 0 && ballot.smoothing >= 0.0, "its vote is out of range")?;
        let summable = weights.iter().all(|&weight| weight > 0.0) && weights.iter().sum::<f64>().is_finite();
        archive.require(summable, "the weights should be positive, with a finite sum")?;

        let inconsistent = |error: Error| archive.inconsistent(error.message());
        let points = match archive.arrays().get("points") {
            Some(Array::F32(values)) => Matrix::new(places.len(), columns, values.clone()).map_err(inconsistent)?,
            _ => POINTS.load(archive, places.len())?,
        };
        let target = match archive.field("task")? {
            Task::Unsupervised => Target::None,
            Task::Regression => Target::Numbers(archive.array::<f64>("numbers")?.to_vec().into()),
            Task::Classification => Target::Classes {
                codes: archive.array::<u32>("codes")?.to_vec().into(),
                count: archive.field("classes")?,
            },
        };

        let run = Run::new().with_threads(1);
        points.require_finite(&run).map_err(inconsistent)?;
        Rows::new(points.view()).with_target(target.view()).map_err(inconsistent)?;
        let power = archive.field::<Option<f64>>("power")?.unwrap_or(2.0);
        archive.require(power > 0.0, "the distance's power should be positive")?;
        Ok(Self::new(
            Index::new(archive.field("distance")?, power, points, &run)?,
            places.to_vec(),
            target,
            weights.to_vec(),
            ballot,
        ))
    }
}
