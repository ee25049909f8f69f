//! What evaluation needs of data, of a way to train, and of its result. With these three, every
//! split, curve and search works alike on a matrix, on a table, and on another library's model.

use schuss_core::{Learner, Matrix, Model, Result, Rows, Run, Target};
use schuss_kernels::distances::Compressed;

use crate::Predictions;

/// Rows with answers: [`Rows`] or a [`Dataset`](crate::Dataset).
pub trait Labelled: Sized + Send + Sync {
    /// The answers.
    fn target(&self) -> &Target<'_>;

    /// The weights, unless all are 1.
    fn weights(&self) -> Option<&[f64]>;

    /// For each row a group, whose rows no split parts.
    fn groups(&self) -> Option<&[u32]>;

    /// For each row a time, if splits must keep to the order of time.
    fn times(&self) -> Option<&[f64]> {
        None
    }

    /// A copy of these rows.
    fn subset(&self, rows: &[usize]) -> Self;

    /// The names of the feature columns; for a matrix, their numbers.
    fn feature_names(&self) -> Vec<String>;

    /// The data with only these feature columns, which must rise.
    fn with_only(&self, columns: &[usize]) -> Result<Self>;

    /// The data with each row's cell in one feature column taken from row `sources[row]`.
    fn with_column_from(&self, column: usize, sources: &[usize]) -> Result<Self>;

    /// The number of rows.
    fn row_count(&self) -> usize {
        self.target().len()
    }

    /// The weight of one row.
    fn weight_of(&self, row: usize) -> f64 {
        self.weights().map_or(1.0, |weights| weights[row])
    }
}

/// A trained model of data `D`.
pub trait Predictor<D>: Send + Sync {
    /// What it predicts for each row, without a look at the answers.
    fn predictions(&self, data: &D, run: &Run) -> Result<Predictions>;
}

/// A way to get a model from data `D`. Every [`Learner`] is one.
pub trait Trainer<D>: Send + Sync {
    /// Learns from every row, preprocessing included.
    fn trained_on(&self, data: &D, run: &Run) -> Result<Box<dyn Predictor<D>>>;
}

impl<'a, M: Model> Predictor<Rows<'a>> for M {
    fn predictions(&self, rows: &Rows<'a>, run: &Run) -> Result<Predictions> {
        Predictions::of(self, rows.x(), run)
    }
}

impl<'a, L: Learner> Trainer<Rows<'a>> for L {
    fn trained_on(&self, rows: &Rows<'a>, run: &Run) -> Result<Box<dyn Predictor<Rows<'a>>>> {
        Ok(Box::new(self.fit_from(rows, None, run)?))
    }
}

impl Labelled for Rows<'_> {
    fn target(&self) -> &Target<'_> {
        self.target()
    }

    fn weights(&self) -> Option<&[f64]> {
        self.weights()
    }

    fn groups(&self) -> Option<&[u32]> {
        self.groups()
    }

    fn subset(&self, rows: &[usize]) -> Self {
        self.take(rows)
    }

    fn feature_names(&self) -> Vec<String> {
        (0..self.x().columns()).map(|column| column.to_string()).collect()
    }

    fn with_only(&self, columns: &[usize]) -> Result<Self> {
        let categorical = self.categorical().iter().filter_map(|column| columns.binary_search(column).ok()).collect();
        self.with_features(rearranged(self.x(), columns, |row, _| row)?)?.with_categorical(categorical)
    }

    fn with_column_from(&self, moved: usize, sources: &[usize]) -> Result<Self> {
        let all: Vec<usize> = (0..self.x().columns()).collect();
        let x = rearranged(self.x(), &all, |row, column| if column == moved { sources[row] } else { row })?;
        self.with_features(x)?.with_categorical(self.categorical().to_vec())
    }
}

/// The given `columns` of `x`, with each cell taken from the row that `source` names.
fn rearranged(x: &Matrix<'_>, columns: &[usize], source: impl Fn(usize, usize) -> usize) -> Result<Matrix<'static>> {
    let source = &source;
    let cells = |row: usize| columns.iter().map(move |&column| x.get(source(row, column), column));
    if !x.is_sparse() {
        return Matrix::new(x.rows(), columns.len(), (0..x.rows()).flat_map(cells).collect::<Vec<_>>());
    }
    let mut rows = Compressed::default();
    (0..x.rows()).for_each(|row| rows.push(cells(row).enumerate()));
    Matrix::sparse(columns.len(), rows.offsets, rows.indices, rows.values)
}
