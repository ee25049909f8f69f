//! The spectrum kernel: two sequences are alike if they share runs of symbols.
//!
//! It is the cosine between the sequences' counts of every run of one length. Those counts are made
//! outright, as sparse rows, so the kernel is an inner product like any other.

use std::collections::HashMap;

use schuss_core::{Matrix, Result};
use schuss_kernels::distances::{Compressed, Features, Measure, Points};

use crate::matrices::each_compressed_row;

/// A column for each run of symbols that some rows have. A row's symbols are its non-zero numbers.
#[derive(Clone, Debug)]
pub(super) struct Runs {
    length: usize,
    columns: HashMap<Box<[u64]>, usize>,
}

impl Runs {
    pub fn of(x: &Matrix<'_>, length: usize) -> Self {
        let mut columns: HashMap<Box<[u64]>, usize> = HashMap::new();
        each_sequence(x, length, |runs| {
            for &run in runs.iter() {
                if !columns.contains_key(run) {
                    columns.insert(run.into(), columns.len());
                }
            }
        });
        Self { length, columns }
    }

    /// The [`counts`](Self::counts) as a matrix.
    pub fn spectra(&self, x: &Matrix<'_>) -> Result<Matrix<'static>> {
        let Compressed { offsets, indices, values } = self.counts(x);
        Matrix::sparse(self.columns.len().max(1), offsets, indices, values)
    }

    /// The [`counts`](Self::counts) as points to take inner products with.
    pub fn lay_out(&self, x: &Matrix<'_>) -> Points {
        Points::new(Features::Sparse(self.counts(x).view()), self.columns.len().max(1), Measure::Product)
    }

    /// Each row's counts, scaled to length 1. Runs without a column count towards the length alone.
    pub fn counts(&self, x: &Matrix<'_>) -> Compressed {
        let mut all = Compressed::default();
        each_sequence(x, self.length, |runs| {
            runs.sort_unstable();
            let counted = || runs.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as f64));
            let size = counted().map(|(_, count)| count * count).sum::<f64>().sqrt();
            let mut cells: Vec<_> =
                counted().filter_map(|(run, count)| Some((*self.columns.get(run)?, count / size))).collect();
            cells.sort_unstable_by_key(|cell| cell.0);
            all.push(cells.into_iter());
        });
        all
    }
}

/// Calls `visit` with each row's runs. A sequence that is shorter than a run is its own only run.
fn each_sequence(x: &Matrix<'_>, length: usize, mut visit: impl FnMut(&mut [&[u64]])) {
    each_compressed_row(x, |_, _, values| {
        let symbols: Vec<u64> = values.iter().map(|value| value.to_bits()).collect();
        visit(&mut symbols.windows(length.min(symbols.len()).max(1)).collect::<Vec<_>>());
    });
}
