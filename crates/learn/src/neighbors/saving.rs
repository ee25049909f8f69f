//! A neighbourhood as an archive.

use schuss_core::{Archive, Array, Error, Features, Matrix, Model, Result, Rows, Run, Target, Task, Values};
use schuss_kernels::distances::{Batch, Compressed};

use super::Neighborhood;
use super::index::Index;
use super::model::Ballot;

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
        match points.block(all, &mut Vec::new()) {
            Features::Dense(values) => archive.with_array("points", values.to_vec()),
            Features::Sparse(rows) => {
                let Compressed { offsets, indices, values } = Compressed::new(Batch::Sparse(rows), points.columns());
                let lengths = offsets.windows(2).map(|ends| (ends[1] - ends[0]) as u32).collect();
                archive.with_array("points", values).with_array("columns", indices).with_array("lengths", lengths)
            }
        }
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (columns, places): (usize, &[u32]) = (archive.field("inputs")?, archive.array("places")?);
        let (ballot, weights): (Ballot, _) = (archive.field("ballot")?, archive.finite("weights", places.len())?);
        archive.require(columns > 0 && !places.is_empty(), "it needs an input and a row")?;
        archive.require(ballot.neighbors > 0 && ballot.smoothing >= 0.0, "its vote is out of range")?;
        let summable = weights.iter().all(|&weight| weight > 0.0) && weights.iter().sum::<f64>().is_finite();
        archive.require(summable, "the weights should be positive, with a finite sum")?;

        let values: Values<'static> = match archive.arrays().get("points") {
            Some(Array::F32(values)) => values.clone().into(),
            _ => archive.array::<f64>("points")?.to_vec().into(),
        };
        let points = if archive.field("sparse")? {
            let (lengths, mut offsets) = (archive.array::<u32>("lengths")?, vec![0]);
            archive.require(lengths.len() == places.len(), "each row needs a length")?;
            lengths.iter().enumerate().for_each(|(row, &length)| offsets.push(offsets[row] + length as usize));
            Matrix::sparse(columns, offsets, archive.array::<u32>("columns")?.to_vec(), values)
        } else {
            Matrix::new(places.len(), columns, values)
        };
        let target = match archive.field("task")? {
            Task::Unsupervised => Target::None,
            Task::Regression => Target::Numbers(archive.array::<f64>("numbers")?.to_vec().into()),
            Task::Classification => Target::Classes {
                codes: archive.array::<u32>("codes")?.to_vec().into(),
                count: archive.field("classes")?,
            },
        };

        let (inconsistent, run) = (|error: Error| archive.inconsistent(error.message()), Run::new().with_threads(1));
        let points = points.map_err(inconsistent)?;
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
