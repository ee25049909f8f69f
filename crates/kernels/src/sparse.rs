//! Arithmetic on compressed sparse rows.

use crate::simd::{prefetch, vectorised};

/// Some consecutive rows of a sparse matrix.
#[derive(Clone, Copy, Debug)]
pub struct SparseRows<'a> {
    offsets: &'a [usize],
    indices: &'a [u32],
    values: &'a [f64],
}

/// The stored numbers of one row.
#[derive(Clone, Copy, Debug)]
pub struct SparseRow<'a> {
    /// The column of each value, rising.
    pub indices: &'a [u32],
    /// The values.
    pub values: &'a [f64],
}

/// Covers `width` numbers by strips that fit in registers. The function returns its strip's width.
macro_rules! each_strip {
    ($width:expr, $at:ident => $strip:ident($($argument:expr),*)) => {
        let mut $at = 0;
        while $at < $width {
            $at += match $width - $at {
                32.. => $strip::<32>($($argument),*),
                16.. => $strip::<16>($($argument),*),
                12.. => $strip::<12>($($argument),*),
                8.. => $strip::<8>($($argument),*),
                4.. => $strip::<4>($($argument),*),
                2.. => $strip::<2>($($argument),*),
                _ => $strip::<1>($($argument),*),
            };
        }
    };
}

impl<'a> SparseRows<'a> {
    /// `indices` and `values` begin at `offsets[0]`, which need not be 0.
    pub fn new(offsets: &'a [usize], indices: &'a [u32], values: &'a [f64]) -> Self {
        Self { offsets, indices, values }
    }

    /// Each row in turn.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = SparseRow<'a>> + Clone {
        let base = self.offsets[0];
        self.offsets.windows(2).map(move |ends| {
            let stored = ends[0] - base..ends[1] - base;
            SparseRow { indices: &self.indices[stored.clone()], values: &self.values[stored] }
        })
    }

    /// Sets each of `out` to a row's inner product with `vector`.
    pub fn times_vector(self, vector: &[f64], out: &mut [f64]) {
        /// How many values ahead to ask for, since the scattered reads leave no room to run ahead.
        const AHEAD: usize = 256;
        for (row, out) in self.iter().zip(out) {
            *out = row.dot_with(vector, |at| {
                prefetch(row.values, at + AHEAD);
                prefetch(row.indices, at + AHEAD);
            });
        }
    }

    /// Adds these rows times `right` to `sum`. Both are rows of `width` numbers.
    pub fn add_product(self, right: &[f64], width: usize, sum: &mut [f64]) {
        vectorised!(_ => {
            for (row, out) in self.iter().zip(sum.chunks_exact_mut(width)) {
                each_strip!(width, at => gather_strip(row, &right[at..], width, &mut out[at..]));
            }
        });
    }

    /// Adds the transpose of these rows times `right` to `sum`. Both are rows of `width` numbers.
    pub fn add_transposed_product(self, right: &[f64], width: usize, sum: &mut [f64]) {
        vectorised!(_ => {
            for (row, line) in self.iter().zip(right.chunks_exact(width)) {
                each_strip!(width, at => scatter_strip(row, &line[at..], width, &mut sum[at..]));
            }
        });
    }
}

/// Adds the row times the first `N` numbers of each line of `right` to `sum`.
#[inline(always)]
fn gather_strip<const N: usize>(row: SparseRow<'_>, right: &[f64], width: usize, sum: &mut [f64]) -> usize {
    let mut totals: [f64; N] = std::array::from_fn(|lane| sum[lane]);
    for (column, value) in row.iter() {
        let line = &right[column * width..column * width + N];
        for lane in 0..N {
            totals[lane] += value * line[lane];
        }
    }
    sum[..N].copy_from_slice(&totals);
    N
}

/// Adds each of the row's values times the first `N` numbers of `line` to its column's line of `sum`.
#[inline(always)]
fn scatter_strip<const N: usize>(row: SparseRow<'_>, line: &[f64], width: usize, sum: &mut [f64]) -> usize {
    let line: [f64; N] = std::array::from_fn(|lane| line[lane]);
    for (column, value) in row.iter() {
        let sums = &mut sum[column * width..column * width + N];
        for lane in 0..N {
            sums[lane] += value * line[lane];
        }
    }
    N
}

impl SparseRow<'_> {
    /// Each column with its value.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.indices.iter().zip(self.values).map(|(&index, &value)| (index as usize, value))
    }

    /// The inner product with a dense vector.
    #[inline]
    pub fn dot(self, dense: &[f64]) -> f64 {
        self.dot_with(dense, |_| {})
    }

    /// The inner product. It tells `reached` of every eighth position.
    #[inline(always)]
    fn dot_with(self, dense: &[f64], reached: impl Fn(usize)) -> f64 {
        // Four sums, so that an addition need not wait for the one before.
        let ((indices, last_indices), (values, last_values)) =
            (self.indices.as_chunks::<8>(), self.values.as_chunks::<8>());
        let mut sums = [0.0; 4];
        for (at, (indices, values)) in indices.iter().zip(values).enumerate() {
            reached(8 * at);
            for lane in 0..8 {
                sums[lane % 4] += values[lane] * dense[indices[lane] as usize];
            }
        }
        reached(8 * indices.len());
        for (&index, value) in last_indices.iter().zip(last_values) {
            sums[0] += value * dense[index as usize];
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// Adds `factor` times this row to a dense vector.
    #[inline]
    pub fn add_to(self, factor: f64, dense: &mut [f64]) {
        let ((indices, last_indices), (values, last_values)) =
            (self.indices.as_chunks::<8>(), self.values.as_chunks::<8>());
        for (indices, values) in indices.iter().zip(values) {
            for lane in 0..8 {
                dense[indices[lane] as usize] += factor * values[lane];
            }
        }
        for (&index, value) in last_indices.iter().zip(last_values) {
            dense[index as usize] += factor * value;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn whole_numbers_give_exact_products_at_every_width() {
        let (offsets, columns) = ([0, 0, 3, 22], 40);
        let indices: Vec<u32> = [1, 2, 39].into_iter().chain((0..19).map(|j| 2 * j)).collect();
        let numbers = |count: usize, step: usize| Vec::from_iter((0..count).map(|i| (i * step % 13) as f64 - 6.0));
        let values = numbers(indices.len(), 5);
        let rows = SparseRows::new(&offsets, &indices, &values);
        at_each_level(|| {
            for width in 1..50 {
                let (right, mut product) = (numbers(columns * width, 7), vec![1.0; 3 * width]);
                let (mut back, mut expected_back) = (right.clone(), right.clone());
                rows.add_product(&right, width, &mut product);
                rows.add_transposed_product(&product, width, &mut back);
                for k in 0..width {
                    let (vector, mut dots) = (Vec::from_iter(right[k..].iter().step_by(width).copied()), [0.0; 3]);
                    rows.times_vector(&vector, &mut dots);
                    for (i, row) in rows.iter().enumerate() {
                        let exact: f64 = row.iter().map(|(j, value)| value * vector[j]).sum();
                        assert_eq!((dots[i], product[i * width + k]), (exact, exact + 1.0));
                        row.iter().for_each(|(j, value)| expected_back[j * width + k] += value * (exact + 1.0));
                    }
                }
                assert_eq!(back, expected_back);
            }
        });
    }
}
