//! The training rows, in the form that the linear solvers sweep.

use schuss_core::{Features, Result, Rows};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::distances::Compressed;

use crate::matrices::{SparseShift, each_compressed_row};
use crate::svm::kernel::overflow;

enum Store {
    Dense(Vec<f64>),
    Sparse(Compressed),
}

/// The rows less an `origin`. With a free intercept that changes no solution, and it keeps a column
/// far from zero from looking like the intercept.
pub(super) struct Design {
    store: Store,
    pub origin: Vec<f64>,
    pub squared_lengths: Vec<f64>,
    /// How many numbers all the rows store.
    pub stored: usize,
}

impl Design {
    /// If `centred`, the origin is the mean, but 0 for the columns that sparse rows mostly leave out.
    pub fn new(rows: &Rows<'_>, centred: bool) -> Result<Self> {
        let (x, total) = (rows.x(), rows.total_weight());
        let (mut origin, mut counts) = (vec![0.0; x.columns()], vec![0; x.columns()]);
        if centred {
            each_compressed_row(x, |row, columns, values| {
                for (&column, value) in columns.iter().zip(values) {
                    origin[column as usize] += rows.weight(row) / total * value;
                    counts[column as usize] += 1;
                }
            });
        }
        let store = match x.is_sparse().then(Vec::new).as_mut().map(|scratch| x.block(0..x.rows(), scratch)) {
            Some(Features::Sparse(given)) => {
                origin.iter_mut().zip(counts).filter(|(_, count)| 2 * count <= x.rows()).for_each(|(at, _)| *at = 0.0);
                Store::Sparse(SparseShift::new(&origin).apply(given))
            }
            _ => {
                let mut values = x.view().into_vec();
                values.chunks_exact_mut(x.columns()).for_each(|row| add_scaled(-1.0, &origin, row));
                Store::Dense(values)
            }
        };
        let (squared_lengths, stored): (Vec<f64>, _) = match &store {
            Store::Dense(values) => (values.chunks_exact(x.columns()).map(|row| dot(row, row)).collect(), values.len()),
            Store::Sparse(all) => {
                (all.view().iter().map(|row| dot(row.values, row.values)).collect(), all.values.len())
            }
        };
        match squared_lengths.iter().sum::<f64>().is_finite() {
            true => Ok(Self { store, origin, squared_lengths, stored }),
            false => Err(overflow()),
        }
    }

    pub fn rows(&self) -> usize {
        self.squared_lengths.len()
    }

    pub fn columns(&self) -> usize {
        self.origin.len()
    }

    /// The product of a row with the first numbers of `vector`.
    #[inline]
    pub fn dot(&self, row: usize, vector: &[f64]) -> f64 {
        let width = self.columns();
        match &self.store {
            Store::Dense(values) => dot(&values[row * width..][..width], &vector[..width]),
            Store::Sparse(all) => all.row(row).dot(vector),
        }
    }

    /// Adds `factor` times a row to the first numbers of `sum`.
    #[inline]
    pub fn add(&self, row: usize, factor: f64, sum: &mut [f64]) {
        let width = self.columns();
        match &self.store {
            Store::Dense(values) => add_scaled(factor, &values[row * width..][..width], &mut sum[..width]),
            Store::Sparse(all) => all.row(row).add_to(factor, sum),
        }
    }

    /// The same with the squares of the row's numbers.
    pub fn add_squares(&self, row: usize, factor: f64, sum: &mut [f64]) {
        let add = |(column, value): (usize, f64)| sum[column] += factor * value * value;
        match &self.store {
            Store::Dense(values) => {
                values[row * self.columns()..][..self.columns()].iter().copied().enumerate().for_each(add)
            }
            Store::Sparse(all) => all.row(row).iter().for_each(add),
        }
    }
}
