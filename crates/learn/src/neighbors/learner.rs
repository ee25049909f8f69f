//! The learner of nearest neighbours.

use schuss_core::{Abilities, Choice, Error, Float, Learner, Matrix, Params, Reach, Result, Rows, Run, Task};
use serde::{Deserialize, Serialize};

use super::index::{Index, require_measurable};
use super::model::Ballot;
use super::{Distance, Neighborhood};

/// How much each neighbour counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Vote {
    /// All count the same.
    Uniform,
    /// Each counts by one over its distance. If some are at distance 0, they alone count.
    Distance,
}

/// The nearest neighbours' mean number or commonest class.
///
/// It keeps the rows, and finds the exact neighbours of each new one; of rows that are equally
/// near, the earlier is taken. Rows without a target make a model that only
/// [searches](Neighborhood::search).
#[derive(Clone, Debug, Params)]
#[params(name = "neighbors")]
pub struct NearestNeighbors {
    /// How many of the nearest rows have a vote.
    #[param(default = 5, min = 1, search = Log(1.0, 100.0), raises = Bias)]
    neighbors: usize,
    /// How much each neighbour counts.
    #[param(default = Vote::Uniform)]
    vote: Vote,
    /// How far apart two rows are.
    #[param(default = Distance::Euclidean)]
    distance: Distance,
    /// The power of the Minkowski distance.
    #[param(default = 2.0, above = 0, max = 100)]
    power: f64,
    /// How many imagined neighbours vote for the classes by their shares of all rows, so that no
    /// probability is 0.
    #[param(default = 0.0, min = 0)]
    smoothing: f64,
    /// Whether a row of weight 3 counts as three of the neighbours, and not only as three votes.
    #[param(default = true)]
    weights_count_as_rows: bool,
}

impl Learner for NearestNeighbors {
    type Model = Neighborhood;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Regression, Task::Classification, Task::Unsupervised],
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: true,
            weights_equal_copies: self.weights_count_as_rows,
            reach: Reach::AllRows,
        }
    }

    fn is_brief(&self, rows: &Rows<'_>) -> bool {
        rows.x().stored() < 1 << 17
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Neighborhood>, run: &Run) -> Result<Neighborhood> {
        if u32::try_from(rows.len()).is_err() {
            return Err(Error::data(format!("nearest neighbours takes at most {} rows", u32::MAX)));
        }
        let kept: Vec<usize> = (0..rows.len()).filter(|&row| rows.weight(row) > 0.0).collect();
        if rows.x().is_sparse() || kept.len() < rows.len() {
            rows.x().require_finite(run)?;
        }
        let points = match (rows.x().is_sparse(), rows.x().is_single_precision()) {
            (true, _) => rows.x().take(&kept),
            (_, true) => copied::<f32>(rows.x(), &kept, run)?,
            (_, false) => copied::<f64>(rows.x(), &kept, run)?,
        };
        if matches!(self.distance, Distance::Euclidean | Distance::Minkowski) {
            require_measurable(&points, self.distance.term(self.power))?;
        }
        // Weights that are shares of a whole would otherwise make every row a neighbour.
        let mean_weight = (rows.total_weight() / kept.len() as f64).min(1.0);
        let weights = kept.iter().map(|&row| (rows.weight(row) / mean_weight).max(f64::MIN_POSITIVE)).collect();
        let Self { neighbors, vote, smoothing, weights_count_as_rows, .. } = *self;
        Ok(Neighborhood::new(
            Index::new(self.distance, self.power, points, run)?,
            kept.iter().map(|&row| row as u32).collect(),
            rows.target().take(&kept),
            weights,
            Ballot { neighbors, vote, smoothing, weights_count_as_rows },
        ))
    }
}

/// These rising rows of a dense matrix, one after another, if they are finite.
fn copied<T: Float>(x: &Matrix<'_>, rows: &[usize], run: &Run) -> Result<Matrix<'static>> {
    let (step, mut values) = (x.block_rows(), vec![T::default(); rows.len() * x.columns()]);
    let finite = run.try_map(rows.chunks(step).zip(values.chunks_mut(step * x.columns())), |(rows, mut out)| {
        let (mut scratch, mut finite) = (Vec::new(), true);
        for stretch in rows.chunk_by(|a, b| a + 1 == *b) {
            let block = x.dense_block(stretch[0]..stretch[0] + stretch.len(), &mut scratch);
            let (own, rest) = out.split_at_mut(block.len());
            own.copy_from_slice(block);
            (out, finite) = (rest, own.iter().fold(finite, |all, value| all & value.to_f64().is_finite()));
        }
        Ok(finite)
    })?;
    if finite.contains(&false) {
        x.require_finite(run)?;
    }
    Matrix::new(rows.len(), x.columns(), values)
}
