//! From counts of terms to their weights.

use schuss_core::{
    Abilities, Archive, Choice, Error, Learner, Matrix, Merge, Model, Output, Params, Reach, Result, Rows, Run, Task,
    Value,
};
use schuss_kernels::distances::Compressed;

use super::tally::Counts;

/// What is 1 for every row that has any term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Norm {
    /// The sum of the weights' sizes.
    L1,
    /// The sum of the weights' squares.
    L2,
}

/// Weighs counts of terms by how few texts have them, and gives every row the same length.
///
/// A term that `d` of `n` texts have is multiplied by `1 + ln((1 + n) / (1 + d))`. The output is sparse.
#[derive(Clone, Debug, Params)]
#[params(name = "tf_idf")]
pub struct TfIdf {
    /// Whether every count is taken as 1.
    #[param(default = false)]
    pub(super) binary: bool,
    /// Whether a count is replaced by 1 plus its logarithm.
    #[param(default = false)]
    pub(super) sublinear: bool,
    /// Whether rare terms weigh more.
    #[param(default = true)]
    pub(super) idf: bool,
    /// Whether rarity is counted as if one more text had every term.
    #[param(default = true)]
    pub(super) smooth_idf: bool,
    /// The length that is made 1 for each row.
    #[param(default = Some(Norm::L2))]
    pub(super) norm: Option<Norm>,
}

pub(super) const TEXT_ABILITIES: Abilities = Abilities {
    tasks: &[Task::Unsupervised],
    sparse: true,
    missing: false,
    categories: false,
    needs_scaling: false,
    weights_equal_copies: true,
    reach: Reach::RowState,
};

impl TfIdf {
    pub(super) fn learn(&self, counts: &Counts, columns: usize, weights: Option<&[f64]>, run: &Run) -> TermWeights {
        let (mut rarities, rows) = (Vec::new(), counts.offsets.len() - 1);
        if self.idf {
            let (imagined, total) = (f64::from(self.smooth_idf), weights.map_or(rows as f64, |all| all.iter().sum()));
            // Whole counts add up to the same in any order, so their parts may follow the threads.
            let parts =
                if weights.is_some() { 1 } else { (counts.indices.len() / (8 * columns)).clamp(1, run.threads()) };
            let mut sums = run.map(0..parts, |part| {
                let mut texts = vec![0.0; columns];
                for row in part * rows / parts..(part + 1) * rows / parts {
                    let (weight, ends) = (weights.map_or(1.0, |weights| weights[row]), &counts.offsets[row..]);
                    counts.indices[ends[0]..ends[1]].iter().for_each(|&column| texts[column as usize] += weight);
                }
                texts
            });
            rarities = sums.swap_remove(0);
            sums.into_iter().for_each(|texts| rarities.merge(texts));
            // Without smoothing, a term that no text had would weigh infinitely much.
            let rarity =
                |texts: f64| 1.0 + ((total + imagined) / if texts > 0.0 { texts } else { total.min(1.0) }).ln();
            rarities.iter_mut().for_each(|texts| *texts = rarity(*texts + imagined).min(f64::MAX.ln()));
        }
        TermWeights { settings: self.clone(), columns, rarities }
    }
}

impl Learner for TfIdf {
    type Model = TermWeights;

    fn abilities(&self) -> Abilities {
        TEXT_ABILITIES
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&TermWeights>, run: &Run) -> Result<TermWeights> {
        Ok(self.learn(&counts_in(rows.x(), run)?, rows.x().columns(), rows.weights(), run))
    }
}

fn counts_in(x: &Matrix<'_>, run: &Run) -> Result<Counts> {
    run.check()?;
    x.require_finite(run)?;
    let Compressed { offsets, indices, values } = Compressed::new(x.block(0..x.rows(), &mut Vec::new()), x.columns());
    Ok(Counts { offsets, indices, values })
}

/// What [`TfIdf`] learns.
#[derive(Clone, Debug)]
pub struct TermWeights {
    settings: TfIdf,
    columns: usize,
    rarities: Vec<f64>,
}

impl TermWeights {
    /// The name of this model type in a model file.
    pub const KIND: &str = "term_weights";

    /// Each term's inverse document frequency; empty if that is not used.
    pub fn rarities(&self) -> &[f64] {
        &self.rarities
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (settings, columns): (TfIdf, u32) = (load_settings(archive)?, archive.field("columns")?);
        archive.require(columns > 0, "there are no columns")?;
        let rarities = archive.finite("rarities", if settings.idf { columns as usize } else { 0 })?.to_vec();
        Ok(Self { settings, columns: columns as usize, rarities })
    }

    pub(super) fn save(&self, archive: Archive) -> Archive {
        save_settings(&self.settings, archive)
            .with_field("columns", self.columns)
            .with_array("rarities", self.rarities.clone())
    }

    pub(super) fn weigh(&self, Counts { offsets, indices, mut values }: Counts, run: &Run) -> Result<Matrix<'static>> {
        const TASK_ROWS: usize = 1024;
        let (rows, mut free) = (offsets.len() - 1, &mut values[..]);
        let tasks = (0..rows).step_by(TASK_ROWS).map(|first| {
            let ends = &offsets[first..=rows.min(first + TASK_ROWS)];
            (ends, free.split_off_mut(..ends[ends.len() - 1] - ends[0]).unwrap_or_default())
        });
        run.try_map(tasks, |(ends, values)| {
            let mut rows = ends.windows(2);
            rows.try_for_each(|row| {
                self.weigh_row(&indices[row[0]..row[1]], &mut values[row[0] - ends[0]..row[1] - ends[0]])
            })
        })?;
        Matrix::sparse(self.columns, offsets, indices, values)
    }

    fn weigh_row(&self, columns: &[u32], values: &mut [f64]) -> Result<()> {
        if self.settings.binary {
            values.fill(1.0);
        } else if self.settings.sublinear {
            let repeated = values.iter_mut().filter(|count| ![0.0, 1.0].contains(count));
            repeated.for_each(|count| *count = (1.0 + count.abs().ln()) * count.signum());
        }
        if self.settings.idf {
            values.iter_mut().zip(columns).for_each(|(value, &column)| *value *= self.rarities[column as usize]);
        }
        let largest = values.iter().fold(0.0_f64, |largest, value| largest.max(value.abs()));
        let scaled = || values.iter().map(|value| value.abs() / largest);
        let length = match self.settings.norm {
            Some(Norm::L1) if largest > 0.0 => largest * scaled().sum::<f64>(),
            Some(Norm::L2) if largest > 0.0 => largest * scaled().map(|size| size * size).sum::<f64>().sqrt(),
            _ => 1.0,
        };
        if !(length.is_finite() && largest.is_finite()) {
            return Err(Error::data("the counts are too large to weigh without reaching infinity"));
        }
        values.iter_mut().for_each(|value| *value /= length);
        Ok(())
    }
}

impl Model for TermWeights {
    fn inputs(&self) -> usize {
        self.columns
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        if want != Output::Embedding {
            return Err(want.refused_by("a transformer"));
        }
        self.weigh(counts_in(x, run)?, run)
    }

    fn to_archive(&self) -> Archive {
        self.save(Archive::new(Self::KIND))
    }
}

/// Adds each parameter as a field.
pub(super) fn save_settings(settings: &impl Params, archive: Archive) -> Archive {
    settings.values().into_iter().fold(archive, |archive, (spec, value)| archive.with_field(spec.name, value))
}

/// Reads and checks what [`save_settings`] added.
pub(super) fn load_settings<P: Params + Default>(archive: &Archive) -> Result<P> {
    let mut settings = P::default();
    for spec in settings.specs() {
        let value: Value = archive.field(spec.name)?;
        settings.set(spec.name, &value).map_err(|error| archive.inconsistent(error.message()))?;
    }
    Ok(settings)
}
