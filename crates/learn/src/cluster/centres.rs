//! Centres, and how far rows are from them.

use std::ops::Range;
use std::sync::OnceLock;

use schuss_core::{Error, Features, Matrix};
use schuss_kernels::dense::dot;
use schuss_kernels::distances::{Compressed, Measure, Points, squared_distance};
use schuss_kernels::nearest::{DenseRows, Nearest, squared_distances};
use schuss_kernels::screen::Term;
use schuss_kernels::sparse::SparseRows;
use serde::{Deserialize, Serialize};

use super::Distance;

/// The distances to so few centres are quicker from differences than from a product of matrices.
const FEW: usize = 12;

/// At least one centre. Each layout that a kernel needs is made when it is first used.
///
/// A row's cost is its Manhattan distance, or else its squared Euclidean one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Centres {
    pub columns: usize,
    /// One centre after another.
    pub values: Vec<f64>,
    pub distance: Distance,
    #[serde(skip)]
    search: OnceLock<Nearest>,
    #[serde(skip)]
    points: OnceLock<Points>,
    /// The centres one column after another, and their squared lengths.
    #[serde(skip)]
    by_column: OnceLock<(Vec<f64>, Vec<f64>)>,
    #[serde(skip)]
    compressed: OnceLock<Compressed>,
}

impl Centres {
    pub fn new(values: Vec<f64>, columns: usize, distance: Distance) -> Self {
        Self { columns, values, distance, ..Self::default() }
    }

    /// Centres of the same kind in other places.
    pub fn moved_to(&self, values: Vec<f64>) -> Self {
        Self::new(values, self.columns, self.distance)
    }

    pub fn count(&self) -> usize {
        self.values.len() / self.columns
    }

    pub fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks_exact(self.columns)
    }

    /// The Euclidean search for the nearest centre to dense rows.
    pub fn search(&self) -> &Nearest {
        self.search.get_or_init(|| Nearest::new(&self.values, self.columns))
    }

    /// Fills `out` with each row's cost at each centre.
    pub fn costs(&self, rows: Features<'_>, out: &mut Vec<f64>) {
        out.clear();
        match (rows, self.distance) {
            (Features::Dense(rows), Distance::Manhattan) => {
                out.resize(rows.len() / self.columns * self.count(), 0.0);
                for (row, out) in rows.chunks_exact(self.columns).zip(out.chunks_exact_mut(self.count())) {
                    Term::Magnitude.dense(row, &self.values, out);
                }
            }
            (Features::Sparse(rows), Distance::Manhattan) => {
                let centres =
                    self.compressed.get_or_init(|| Compressed::new(Features::Dense(&self.values), self.columns));
                for row in rows.iter() {
                    out.extend(centres.view().iter().map(|centre| Term::Magnitude.sparse(row, centre)));
                }
            }
            (Features::Dense(rows), _) if self.count() <= FEW => {
                out.resize(rows.len() / self.columns * self.count(), 0.0);
                squared_distances(rows, &self.values, self.columns, out);
            }
            (Features::Dense(rows), _) => (self.points)
                .get_or_init(|| Points::new(Features::Dense(&self.values), self.columns, Measure::SquaredDistance))
                .measure(Features::Dense(rows), out),
            (Features::Sparse(rows), _) => self.sparse_squares(rows, out),
        }
    }

    /// `|x|² + |c|² − 2x·c`, which touches only a row's stored numbers, unless that cancels.
    fn sparse_squares(&self, rows: SparseRows<'_>, out: &mut Vec<f64>) {
        const CANCELLED: f64 = 1e-6;
        let (count, columns) = (self.count(), self.columns);
        let (by_column, lengths) = self.by_column.get_or_init(|| {
            let mut by_column = Vec::with_capacity(self.values.len());
            (0..columns).for_each(|column| by_column.extend(self.values[column..].iter().step_by(columns)));
            (by_column, self.iter().map(|centre| dot(centre, centre)).collect())
        });
        out.resize(rows.iter().len() * count, 0.0);
        rows.add_product(by_column, count, out);
        for (row, out) in rows.iter().zip(out.chunks_exact_mut(count)) {
            let own = dot(row.values, row.values);
            for ((square, length), centre) in out.iter_mut().zip(lengths).zip(self.iter()) {
                *square = own + length - 2.0 * *square;
                if square.is_nan() || *square <= CANCELLED * (own + length) {
                    let mut dense = vec![0.0; columns];
                    row.add_to(1.0, &mut dense);
                    *square = squared_distance(&dense, centre);
                }
            }
        }
    }

    /// Each row's nearest centre and its cost there, unless that is no finite number.
    pub fn cheapest(&self, rows: Features<'_>, scratch: &mut Vec<f64>) -> Option<Vec<(u32, f64)>> {
        self.costs(rows, scratch);
        let first_least = |costs: &[f64]| {
            let (centre, &least) = costs.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1))?;
            least.is_finite().then_some((centre as u32, least))
        };
        scratch.chunks_exact(self.count()).map(first_least).collect()
    }

    /// The nearest centre to each of some rows of `x`, unless a cost is no finite number.
    pub fn nearest(&self, x: &Matrix<'_>, rows: Range<usize>, scratch: &mut Vec<f64>) -> Option<Vec<u32>> {
        if x.is_sparse() || self.distance == Distance::Manhattan {
            let cheapest = self.cheapest(x.block(rows, scratch), &mut Vec::new())?;
            return Some(cheapest.into_iter().map(|(centre, _)| centre).collect());
        }
        let all: Vec<u32> = (0..rows.len() as u32).collect();
        Some(self.search().find(dense_rows(x, rows, &mut Vec::new(), scratch), &all)?.centres)
    }
}

/// Some rows of `x` in its own precision, copied to the buffer of that precision if need be.
pub(super) fn dense_rows<'a>(
    x: &'a Matrix<'_>,
    rows: Range<usize>,
    single: &'a mut Vec<f32>,
    double: &'a mut Vec<f64>,
) -> DenseRows<'a> {
    match x.is_single_precision() {
        true => DenseRows::Single(x.dense_block(rows, single)),
        false => DenseRows::Double(x.dense_block(rows, double)),
    }
}

pub(super) fn overflow() -> Error {
    Error::data("the numbers are too large: their squared distances are not finite").with_help("scale the columns")
}
