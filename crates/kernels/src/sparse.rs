//! Arithmetic on compressed sparse rows.

use crate::simd::vectorised;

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

    /// Adds these rows times `right` to `sum`. Both are rows of `width` numbers.
    pub fn add_product(self, right: &[f64], width: usize, sum: &mut [f64]) {
        vectorised!(_ => {
            for (row, out) in self.iter().zip(sum.chunks_exact_mut(width)) {
                for (column, value) in row.iter() {
                    add_line(value, &right[column * width..][..width], out);
                }
            }
        });
    }

    /// Adds the transpose of these rows times `right` to `sum`. Both are rows of `width` numbers.
    pub fn add_transposed_product(self, right: &[f64], width: usize, sum: &mut [f64]) {
        vectorised!(_ => {
            for (row, line) in self.iter().zip(right.chunks_exact(width)) {
                for (column, value) in row.iter() {
                    add_line(value, line, &mut sum[column * width..][..width]);
                }
            }
        });
    }
}

/// Lines are short, so fixed groups of four beat a loop made for long vectors.
#[inline(always)]
fn add_line(factor: f64, line: &[f64], sum: &mut [f64]) {
    let ((fours, rest), (four_sums, rest_sums)) = (line.as_chunks::<4>(), sum.as_chunks_mut::<4>());
    for (four, sums) in fours.iter().zip(four_sums) {
        *sums = std::array::from_fn(|lane| sums[lane] + factor * four[lane]);
    }
    for (value, sum) in rest.iter().zip(rest_sums) {
        *sum += factor * value;
    }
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
        // Four sums, so that an addition need not wait for the one before.
        let ((indices, last_indices), (values, last_values)) =
            (self.indices.as_chunks::<4>(), self.values.as_chunks::<4>());
        let mut sums = [0.0; 4];
        for (indices, values) in indices.iter().zip(values) {
            for lane in 0..4 {
                sums[lane] += values[lane] * dense[indices[lane] as usize];
            }
        }
        for (&index, value) in last_indices.iter().zip(last_values) {
            sums[0] += value * dense[index as usize];
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// Adds `factor` times this row to a dense vector.
    #[inline]
    pub fn add_to(self, factor: f64, dense: &mut [f64]) {
        for (index, value) in self.iter() {
            dense[index] += factor * value;
        }
    }
}
