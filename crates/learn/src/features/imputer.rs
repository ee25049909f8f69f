//! Filling gaps.

use schuss_core::{Abilities, Archive, Choice, Learner, Matrix, Model, Output, Params, Reach, Result, Rows, Run};

use super::TRANSFORMER;
use super::output::{map_cells, map_rows, refuse_infinity, require_embedding};
use super::sample::Sample;

/// What an [`Imputer`] puts in a column's gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum FillWith {
    /// The column's mean.
    Mean,
    /// The column's median.
    Median,
    /// The column's commonest value; of equals, the least.
    MostFrequent,
    /// The imputer's `value`.
    Constant,
}

/// Fills each gap with a typical value of its column.
///
/// A categorical column has no mean or median, and gets its commonest category instead.
///
/// ```
/// use schuss_core::{Learner, Matrix, Model, Rows};
/// use schuss_learn::features::Imputer;
///
/// let x = Matrix::from_rows(&[[1.0], [f64::NAN], [5.0]]);
/// let fills = Imputer::new().flags(true).fit(&Rows::new(x.view()))?;
/// assert_eq!(fills.transform(&x)?.into_vec(), [1.0, 0.0, 3.0, 1.0, 5.0, 0.0]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "impute")]
pub struct Imputer {
    /// What fills the gaps.
    #[param(default = FillWith::Mean)]
    method: FillWith,
    /// The constant, which also fills any column that has nothing but gaps.
    #[param(default = 0.0)]
    value: f64,
    /// Whether each column that had gaps in training gets a flag for them, after the other columns.
    #[param(default = false)]
    flags: bool,
}

impl Learner for Imputer {
    type Model = Fills;

    fn abilities(&self) -> Abilities {
        Abilities { categories: true, reach: Reach::RowState, ..TRANSFORMER }
    }

    fn abilities_before(&self, next: Abilities) -> Abilities {
        Abilities { missing: true, categories: next.categories, ..self.abilities().then(next) }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Fills>, run: &Run) -> Result<Fills> {
        refuse_infinity(rows.x(), run)?;
        let found = Sample::map(rows, 0..rows.x().columns(), run, |column, sample| {
            let typical = match self.method {
                FillWith::Constant => None,
                _ if rows.categorical().contains(&column) => sample.mode(),
                FillWith::MostFrequent => sample.mode(),
                FillWith::Median => sample.quantile(0.5),
                FillWith::Mean => sample.mean(),
            };
            Ok((typical.unwrap_or(self.value), sample.has_gaps))
        })?;
        let flagged = (0..).zip(&found).filter(|(_, found)| self.flags && found.1).map(|(column, _)| column).collect();
        Ok(Fills { values: found.into_iter().map(|found| found.0).collect(), flagged })
    }
}

/// A value for the gaps of each column, and the columns whose gaps are flagged.
#[derive(Clone, Debug, PartialEq)]
pub struct Fills {
    values: Vec<f64>,
    flagged: Vec<u32>,
}

impl Fills {
    /// The name of this model type in a model file.
    pub const KIND: &str = "fills";

    /// What fills each column's gaps.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The column that each flag is for, rising.
    pub fn flagged(&self) -> &[u32] {
        &self.flagged
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (columns, flagged): (usize, &[u32]) = (archive.field("inputs")?, archive.array("flagged")?);
        archive.require(columns > 0 && super::rise_below(flagged, columns), "the flagged columns are out of order")?;
        Ok(Self { values: archive.finite("values", columns)?.to_vec(), flagged: flagged.to_vec() })
    }
}

impl Model for Fills {
    fn inputs(&self) -> usize {
        self.values.len()
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        require_embedding(want)?;
        refuse_infinity(x, run)?;
        let fill = |column: usize, value: f64| if value.is_nan() { self.values[column] } else { value };
        if self.flagged.is_empty() {
            return map_cells(x, true, run, fill);
        }
        map_rows(x, self.inputs() + self.flagged.len(), x.is_sparse(), run, |_, row, cells| {
            cells.extend(row.iter().map(|(column, value)| (column, fill(column, value))));
            let gaps = row.iter().filter(|(_, value)| value.is_nan());
            let flags = gaps.filter_map(|(column, _)| self.flagged.binary_search(&(column as u32)).ok());
            cells.extend(flags.map(|flag| (self.inputs() + flag, 1.0)));
        })
    }

    fn embed_training_rows<'a>(&self, rows: &Rows<'a>, run: &Run) -> Result<Rows<'a>> {
        rows.with_features(self.apply(Output::Embedding, rows.x(), run)?)?.with_categorical(rows.categorical().to_vec())
    }

    fn to_archive(&self) -> Archive {
        (Archive::new(Self::KIND).with_field("inputs", self.inputs()))
            .with_array("values", self.values.clone())
            .with_array("flagged", self.flagged.clone())
    }
}
