//! The leading eigenvectors of a symmetric matrix that has no negative eigenvalues.

use schuss_core::{Error, Result, Run};
use schuss_kernels::dense::add_scaled;
use schuss_kernels::factor::symmetric_eigen;

use super::basis::Basis;
use super::overflow;

/// Below this share of the greatest eigenvalue, an eigenvalue has lost half its digits.
pub(super) const RESOLUTION: f64 = 1e-8;

/// Eigenvalues, falling, and their orthonormal vectors.
pub(super) struct Eigen {
    pub values: Vec<f64>,
    pub vectors: Basis,
}

impl Eigen {
    /// Of a small matrix, given cell by cell.
    pub fn of(size: usize, cell: impl Fn(usize, usize) -> f64) -> Result<Self> {
        if size == 0 {
            return Ok(Self { values: Vec::new(), vectors: Basis::zeros(0, 0) });
        }
        let scale = (0..size).map(|j| cell(j, j).abs()).fold(f64::MIN_POSITIVE, f64::max);
        let matrix: Vec<f64> =
            (0..size).flat_map(|a| (0..size).map(move |b| (a, b))).map(|(a, b)| cell(a, b) / scale).collect();
        if !matrix.iter().all(|cell| cell.is_finite()) {
            return Err(overflow());
        }
        let failed = || Error::data("the eigenvalues of the columns' products did not converge");
        let (values, vectors) = symmetric_eigen(&matrix, size).ok_or_else(failed)?;
        Ok(Self {
            values: values.iter().rev().map(|value| value * scale).collect(),
            vectors: Basis::from_fn(size, size, |at, vector| vectors[(size - 1 - vector) * size + at]),
        })
    }

    pub fn first(mut self, count: usize) -> Self {
        if count < self.values.len() {
            self.values.truncate(count);
            self.vectors = self.vectors.select(0..count);
        }
        self
    }
}

/// How long subspace iteration goes on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Iteration {
    /// How many vectors are carried beyond those that are wanted.
    pub oversamples: usize,
    /// The most products after the first.
    pub most: usize,
    /// It stops once no wanted eigenvalue changes by more than this share.
    pub tolerance: f64,
}

impl Iteration {
    /// The leading eigenpairs, `wanted` and the oversamples, of a matrix of `size` rows that is known
    /// by its products alone; and whether they settled.
    ///
    /// Random vectors are multiplied and orthonormalised in turn. Half the least eigenvalue found
    /// is taken off the diagonal, which makes the unwanted directions fade about twice as fast.
    pub fn run(
        self,
        (size, wanted): (usize, usize),
        times: impl Fn(&Basis) -> Result<Basis>,
        run: &Run,
    ) -> Result<(Eigen, bool)> {
        let count = wanted.saturating_add(self.oversamples).min(size);
        let mut basis = Basis::random(size, count, &mut run.rng(0)).orthonormalised(run)?;
        let (mut before, mut step) = (vec![f64::INFINITY; count], 0);
        loop {
            let mut product = times(&basis)?;
            let within = basis.cross(&product, run)?;
            let Eigen { values, vectors } = Eigen::of(count, |a, b| within.get(a, b).midpoint(within.get(b, a)))?;
            let rounding = 64.0 * f64::EPSILON * values[0];
            // An eigenvalue that drowns in the greatest's rounding is followed by its own vector's quotient.
            let watch = |k: usize| match values[k] > RESOLUTION * values[0] {
                true => (values[k], rounding),
                false => (within.get(k, k), rounding * (within.get(k, k).abs() / values[0]).sqrt().max(1e-14)),
            };
            let now: Vec<(f64, f64)> = (0..wanted).map(watch).collect();
            let still =
                |(&(now, noise), before): (&(f64, f64), &f64)| (now - before).abs() <= self.tolerance * now + noise;
            let settled = count == size || (self.tolerance > 0.0 && now.iter().zip(&before).all(still));
            if settled || step == self.most {
                return Ok((Eigen { values, vectors: basis.combine(&vectors, run)? }, settled));
            }
            if step > 0 {
                add_scaled(-(values[count - 1] - rounding).max(0.0) / 2.0, &basis.values, &mut product.values);
            }
            (basis, before, step) = (product.orthonormalised(run)?, now.iter().map(|now| now.0).collect(), step + 1);
            run.progress("finding components", step, self.most);
        }
    }
}
