//! Centres, and how far rows are from them.

use std::sync::OnceLock;

use schuss_core::{Error, Features};
use schuss_kernels::distances::{Batch, Compressed, Measure, Points};
use schuss_kernels::nearest::Nearest;
use serde::Serialize;

/// At least one centre. Each layout that a kernel needs is made when it is first used.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Centres {
    pub columns: usize,
    /// One centre after another.
    pub values: Vec<f64>,
    #[serde(skip)]
    search: OnceLock<Nearest>,
    #[serde(skip)]
    dense: OnceLock<Points>,
    #[serde(skip)]
    sparse: OnceLock<Points>,
}

impl Centres {
    pub fn new(values: Vec<f64>, columns: usize) -> Self {
        Self { columns, values, ..Self::default() }
    }

    pub fn count(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The search for the nearest centre to dense rows.
    pub fn search(&self) -> &Nearest {
        self.search.get_or_init(|| Nearest::new(&self.values, self.columns))
    }

    /// Fills `out` with the squared distance from each row to each centre.
    pub fn squared_distances(&self, rows: Features<'_>, out: &mut Vec<f64>) {
        let centres = Batch::Dense(&self.values);
        let lay_out = |centres: Batch<'_>| Points::new(centres, self.columns, Measure::SquaredDistance);
        match rows {
            Features::Dense(rows) => self.dense.get_or_init(|| lay_out(centres)).measure(Batch::Dense(rows), out),
            Features::Sparse(rows) => (self.sparse)
                .get_or_init(|| lay_out(Batch::Sparse(Compressed::new(centres, self.columns).view())))
                .measure(Batch::Sparse(rows), out),
        }
    }

    /// The nearest centre to each row, unless a distance overflows. For sparse rows, the squared
    /// distances to every centre are left in `scratch`.
    pub fn nearest(&self, rows: Features<'_>, scratch: &mut Vec<f64>) -> Option<Vec<u32>> {
        if let Features::Dense(rows) = rows {
            return self.search().find(rows);
        }
        self.squared_distances(rows, scratch);
        let first_least = |distances: &[f64]| {
            let (centre, least) = distances.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1))?;
            least.is_finite().then_some(centre as u32)
        };
        scratch.chunks_exact(self.count()).map(first_least).collect()
    }
}

pub(super) fn overflow() -> Error {
    Error::data("the numbers are too large: their squared distances are not finite").with_help("scale the columns")
}
