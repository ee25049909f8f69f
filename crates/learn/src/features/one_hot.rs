//! A column for each category.

use schuss_core::{Abilities, Archive, Learner, Matrix, Model, Output, Params, Reach, Result, Rows, Run};

use super::output::require_embedding;
use super::{Levels, TRANSFORMER};

/// Replaces each categorical column by one column for each of its categories, of 1 or 0.
///
/// Gaps are a category if training had any. A category that training never saw is all zeros.
///
/// ```
/// use schuss_core::{Learner, Matrix, Model, Rows};
/// use schuss_learn::features::OneHot;
///
/// let rows = Rows::new(Matrix::from_rows(&[[7.0, 0.5], [3.0, 1.5]])).with_categorical(vec![0])?;
/// let indicators = OneHot::new().fit(&rows)?;
/// assert_eq!(indicators.transform(rows.x())?.into_vec(), [0.0, 1.0, 0.5, 1.0, 0.0, 1.5]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "one_hot")]
pub struct OneHot {
    /// The columns to encode, counted from 0; with none, those that the rows mark as categorical.
    #[param(default = None)]
    columns: Option<Vec<usize>>,
    /// Whether each column's first category gets no column, as an unpenalised linear model prefers.
    #[param(default = false)]
    drop_first: bool,
    /// Whether the output is sparse even for dense input.
    #[param(default = false)]
    sparse: bool,
}

impl Learner for OneHot {
    type Model = Indicators;

    fn abilities(&self) -> Abilities {
        Abilities { categories: true, reach: Reach::RowState, ..TRANSFORMER }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Indicators>, run: &Run) -> Result<Indicators> {
        let levels = Levels::fit(rows, self.columns.as_deref(), run)?;
        Ok(Indicators { levels, drop_first: self.drop_first, sparse: self.sparse })
    }
}

/// The columns that [`OneHot`] makes.
#[derive(Clone, Debug)]
pub struct Indicators {
    levels: Levels,
    drop_first: bool,
    sparse: bool,
}

impl Indicators {
    /// The name of this model type in a model file.
    pub const KIND: &str = "indicators";

    /// The encoded columns and their categories.
    pub fn levels(&self) -> &Levels {
        &self.levels
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (drop_first, sparse) = (archive.field("drop_first")?, archive.field("sparse")?);
        Ok(Self { levels: Levels::load(archive)?, drop_first, sparse })
    }

    fn width(&self, slot: usize) -> usize {
        self.levels.range(slot).len() - usize::from(self.drop_first)
    }
}

impl Model for Indicators {
    fn inputs(&self) -> usize {
        self.levels.inputs()
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        require_embedding(want)?;
        self.levels.replace(
            x,
            |slot| self.width(slot),
            self.sparse || x.is_sparse(),
            run,
            |_, slot, level, set| {
                let first = self.levels.range(slot).start + usize::from(self.drop_first);
                level.and_then(|level| level.checked_sub(first)).into_iter().for_each(|offset| set(offset, 1.0));
            },
        )
    }

    fn embed_training_rows<'a>(&self, rows: &Rows<'a>, run: &Run) -> Result<Rows<'a>> {
        self.levels.hand_on(rows, self.apply(Output::Embedding, rows.x(), run)?, |slot| self.width(slot))
    }

    fn to_archive(&self) -> Archive {
        let archive = Archive::new(Self::KIND).with_field("drop_first", self.drop_first);
        self.levels.save(archive.with_field("sparse", self.sparse))
    }
}
