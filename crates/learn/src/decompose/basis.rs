//! A few long vectors side by side, and their products with rows and with each other.

use std::ops::Range;

use schuss_core::{Features, Merge, Result, Rng, Run, Scratch};
use schuss_kernels::dense::{add_rows, add_scaled};
use schuss_kernels::factor::{Cholesky, orthonormal_columns};
use schuss_kernels::product::{Strided, add_product, padded};
use serde::Serialize;

/// How many columns of a block are multiplied at a time, so that both factors stay in cache.
const DEPTH: usize = 192;
/// How many of a basis's rows are multiplied at a time.
const HEIGHT: usize = 96;

/// `count` vectors of `length` numbers, as the columns of a matrix whose rows are padded with zeros.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Basis {
    pub length: usize,
    pub count: usize,
    /// The length of a padded row.
    pub width: usize,
    pub values: Vec<f64>,
}

impl Basis {
    pub fn zeros(length: usize, count: usize) -> Self {
        let width = padded::<f64>(count.max(1));
        Self { length, count, width, values: vec![0.0; length * width] }
    }

    /// `cell` is given a position in a vector, and the vector's number.
    pub fn from_fn(length: usize, count: usize, mut cell: impl FnMut(usize, usize) -> f64) -> Self {
        let mut basis = Self::zeros(length, count);
        for (at, row) in basis.values.chunks_exact_mut(basis.width).enumerate() {
            row[..count].iter_mut().enumerate().for_each(|(vector, value)| *value = cell(at, vector));
        }
        basis
    }

    pub fn random(length: usize, count: usize, rng: &mut Rng) -> Self {
        Self::from_fn(length, count, |_, _| rng.uniform() - 0.5)
    }

    #[inline]
    pub fn get(&self, at: usize, vector: usize) -> f64 {
        self.values[at * self.width + vector]
    }

    /// Position by position, the numbers of all vectors.
    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks_exact(self.width).map(|row| &row[..self.count])
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        let count = self.count;
        self.values.chunks_exact_mut(self.width).map(move |row| &mut row[..count])
    }

    /// The vectors, one after another.
    pub fn to_vectors(&self) -> Vec<f64> {
        let mut vectors = vec![0.0; self.count * self.length];
        for start in (0..self.length).step_by(HEIGHT) {
            for (vector, out) in vectors.chunks_exact_mut(self.length).enumerate() {
                (start..self.length.min(start + HEIGHT)).for_each(|at| out[at] = self.get(at, vector));
            }
        }
        vectors
    }

    pub fn select(&self, vectors: Range<usize>) -> Self {
        Self::from_fn(self.length, vectors.len(), |at, vector| self.get(at, vectors.start + vector))
    }

    /// The padded inner products of `point` with each vector.
    pub fn coordinates_of(&self, point: &[f64]) -> Vec<f64> {
        let mut products = vec![0.0; self.width];
        add_rows(&self.values, point, &mut products);
        products
    }

    /// The padded inner products of each of a block's `rows`, less `centre`, with each vector.
    /// Sparse rows stay sparse, by way of `offset`, the [coordinates](Self::coordinates_of) of the centre.
    pub fn project(
        &self,
        (block, rows): (Features<'_>, usize),
        (centre, offset): (&[f64], &[f64]),
        scratch: &mut Scratch,
    ) -> Vec<f64> {
        let mut products = vec![0.0; rows * self.width];
        match block {
            Features::Dense(x) => self.add_projection(x, self.length, centre, scratch, &mut products),
            Features::Sparse(x) => {
                x.add_product(&self.values, self.width, &mut products);
                products.chunks_exact_mut(self.width).for_each(|row| add_scaled(-1.0, offset, row));
            }
        }
        products
    }

    fn add_projection(&self, x: &[f64], stride: usize, centre: &[f64], scratch: &mut Scratch, sums: &mut [f64]) {
        each_slab(x, stride, centre, scratch, |columns, slab| {
            add_product(slab, &self.values[columns.start * self.width..columns.end * self.width], self.width, sums);
        });
    }

    /// Adds `(x − centre)ᵀ · factors`, where `factors` has a padded row for each of `x`'s.
    pub fn add_transposed(&mut self, x: &[f64], centre: &[f64], factors: &[f64], scratch: &mut Scratch) {
        let width = self.width;
        each_slab(x, self.length, centre, scratch, |columns, slab| {
            add_product(
                slab.transposed(),
                factors,
                width,
                &mut self.values[columns.start * width..columns.end * width],
            );
        });
    }

    /// The combinations of these vectors whose coefficients are the vectors of `mix`.
    pub fn combine(&self, mix: &Self, run: &Run) -> Result<Self> {
        let (mut result, origin) = (Self::zeros(self.length, mix.count), vec![0.0; self.count]);
        let pieces = self.values.chunks(HEIGHT * self.width).zip(result.values.chunks_mut(HEIGHT * mix.width));
        run.try_map(pieces, |(rows, out)| {
            mix.add_projection(rows, self.width, &origin, &mut Scratch::new(), out);
            Ok(())
        })?;
        Ok(result)
    }

    /// The inner product of each of these vectors (a position) with each of the `other`'s (a vector).
    pub fn cross(&self, other: &Self, run: &Run) -> Result<Self> {
        const MOST_PARTS: usize = 64;
        let part = self.length.div_ceil(MOST_PARTS).max(4 * self.count).next_multiple_of(HEIGHT);
        let pieces = self.values.chunks(part * self.width).zip(other.values.chunks(part * other.width));
        let sums = run.try_map(pieces, |(left, right)| {
            let mut sum = vec![0.0; self.width * other.width];
            for (left, right) in left.chunks(HEIGHT * self.width).zip(right.chunks(HEIGHT * other.width)) {
                let left = Strided::new(left, left.len() / self.width, self.width);
                add_product(left.transposed(), right, other.width, &mut sum);
            }
            Ok(sum)
        })?;
        let mut total = Self::zeros(self.count, other.count);
        sums.iter().for_each(|sum| add_scaled(1.0, &sum[..total.values.len()], &mut total.values));
        Ok(total)
    }

    /// Orthonormal vectors, of which the first few span what the first few of these do.
    ///
    /// Dividing by the Cholesky factor of their inner products is all parallel, but squares the
    /// condition number. So it is done twice if need be, and nearly dependent vectors go to QR.
    pub fn orthonormalised(mut self, run: &Run) -> Result<Self> {
        const GOOD_AT_ONCE: f64 = 1e-3;
        const GOOD_IN_TWO: f64 = 1e-12;
        let count = self.count;
        for _ in 0..2 {
            let products = self.cross(&self, run)?;
            let lengths: Vec<f64> = (0..count).map(|vector| products.get(vector, vector).sqrt()).collect();
            let cosine = |(a, b): (usize, usize)| products.get(a, b) / lengths[a] / lengths[b];
            let cosines: Vec<f64> = (0..count * count).map(|at| cosine((at / count, at % count))).collect();
            let factor = cosines.iter().all(|c| c.is_finite()).then(|| Cholesky::new(cosines, count)).flatten();
            let factor = factor.map(|factor| (factor.least_eigenvalue(), factor));
            let Some((least, factor)) = factor.filter(|(least, _)| *least > GOOD_IN_TWO) else { break };
            let inverse = factor.inverse_factor();
            self = self.combine(&Self::from_fn(count, count, |a, b| inverse[a * count + b] / lengths[a]), run)?;
            if least > GOOD_AT_ONCE {
                return Ok(self);
            }
        }
        let values = orthonormal_columns(&self.rows().flatten().copied().collect::<Vec<_>>(), count);
        Ok(Self::from_fn(self.length, count, |at, vector| values[at * count + vector]))
    }
}

impl Merge for Basis {
    fn merge(&mut self, later: Self) {
        add_scaled(1.0, &later.values, &mut self.values);
    }
}

/// Calls `work` with [`DEPTH`] columns at a time of `x − centre`. Rows lie `stride` numbers apart.
fn each_slab(
    x: &[f64],
    stride: usize,
    centre: &[f64],
    scratch: &mut Scratch,
    mut work: impl FnMut(Range<usize>, Strided<'_, f64>),
) {
    for (slab, centre) in centre.chunks(DEPTH).enumerate() {
        let columns = slab * DEPTH..slab * DEPTH + centre.len();
        scratch.clear();
        for row in x.chunks_exact(stride) {
            scratch.extend(row[columns.clone()].iter().zip(centre).map(|(value, centre)| value - centre));
        }
        work(columns, Strided::new(scratch, x.len() / stride, centre.len()));
    }
}
