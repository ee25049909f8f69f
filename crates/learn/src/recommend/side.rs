//! The vectors of all users or of all items, while they are trained.
//!
//! With the other side's vectors `y` fixed, a vector solves `(G + Σ (c − 1) y yᵀ) x = Σ c y` over
//! its own pairs, where `G = YᵀY + λI` is the same for all. In coordinates that make `G` the
//! identity, conjugate gradients need no product with it, and converge in fewer steps.

use schuss_core::{Error, Matrix, Result, Run};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::dense::add_scaled;
use schuss_kernels::factor::{Cholesky, symmetric_eigen};
use schuss_kernels::preferences::Partners;
use schuss_kernels::product::{Strided, add_product, padded};

use super::confidences::with_pairs;

/// The vectors that stay in cache while they are turned, solved and summed.
const BLOCK: usize = 192;
/// About the length of a random vector.
const FIRST_LENGTH: f64 = 0.25;
/// Single precision knows nothing of a direction with less than this share of `G`'s largest eigenvalue.
const FAINT: f64 = 1e-6;
/// A direction with less than this share of `G`'s trace needs an axis of its own, or the others' rounding swamps it.
const WEAK: f64 = 1e-4;

/// Square matrices here have lines of `width` numbers, and zeros beyond the factors.
pub(super) struct Side {
    factors: usize,
    width: usize,
    vectors: Aligned<f32>,
    /// Each vector is held times the root of its weight, so that sums over vectors need no weights.
    scales: Vec<f32>,
    /// The held vectors times this are the true ones.
    to_true: Vec<f64>,
    /// The sum of each held vector's outer product.
    gram: Vec<f64>,
}

impl Side {
    pub fn zeros(count: usize, factors: usize, weights: &[f64]) -> Self {
        let width = padded::<f32>(factors);
        let (vectors, scales) = (Aligned::zeros(count * width), weights.iter().map(|w| w.sqrt() as f32).collect());
        let to_true = square(factors, |i, j| f64::from(i == j));
        Self { factors, width, vectors, scales, to_true, gram: vec![0.0; width * width] }
    }

    pub fn random(count: usize, factors: usize, run: &Run) -> Result<Self> {
        let (mut side, reach) = (Self::zeros(count, factors, &[]), FIRST_LENGTH * (3.0 / factors as f64).sqrt());
        let width = side.width;
        side.gram = sweep(&mut side.vectors, width, 0, run, &|first, block| {
            let mut rng = run.rng(first as u64);
            for vector in block.chunks_exact_mut(width) {
                vector[..factors].fill_with(|| (reach * (2.0 * rng.uniform() - 1.0)) as f32);
            }
        })?;
        Ok(side)
    }

    /// Moves each vector towards the best for its row of `pairs`, given the `fixed` side.
    pub fn fit(&mut self, pairs: &Matrix<'_>, fixed: &mut Self, penalty: f64, steps: usize, run: &Run) -> Result<()> {
        let (factors, width) = (self.factors, self.width);
        let [root, inverse] = fixed.root(penalty, run)?;
        let (into, back) = (transposed(&root, factors), transposed(&inverse, factors));
        let turn = fixed.change_coordinates(&inverse, root, run);
        run.map(fixed.vectors.chunks_mut(BLOCK * width), |block| multiply(block, &turn, width));

        let turn = self.change_coordinates(&into, back, run);
        let (partners, scales) = (Partners { vectors: &fixed.vectors, width, scales: &fixed.scales }, &self.scales);
        self.gram = sweep(&mut self.vectors, width, 0, run, &|first, block| {
            multiply(block, &turn, width);
            let scales = scales.get(first..).unwrap_or_default();
            with_pairs(pairs, first..first + block.len() / width, |rows| partners.improve(rows, scales, steps, block));
        })?;
        Ok(())
    }

    /// A matrix `R` with `RᵀR = G`, and its inverse: Cholesky's triangle, which is quick, or else `G`'s scaled axes.
    fn root(&self, penalty: f64, run: &Run) -> Result<[Vec<f64>; 2]> {
        let (factors, width) = (self.factors, self.width);
        let half = product(&self.gram, &self.to_true, width, run);
        let gram = product(&transposed(&self.to_true, factors), &half, width, run);
        let mut matrix = gram.chunks(width).take(factors).map(|line| &line[..factors]).collect::<Vec<_>>().concat();
        matrix.iter_mut().step_by(factors + 1).for_each(|diagonal| *diagonal += penalty);
        if !matrix.iter().all(|value| value.is_finite()) {
            return Err(overflow());
        }
        let least = (WEAK * matrix.iter().step_by(factors + 1).sum::<f64>()).max(1e-20);
        let is_even = |root: &Cholesky| penalty >= least || root.least_eigenvalue() >= least;
        if let Some(root) = Cholesky::new(matrix.clone(), factors).filter(is_even) {
            let upper = square(factors, |i, j| if i <= j { root.row(i)[j - i] } else { 0.0 });
            let inverse = root.inverse_factor();
            return Ok([upper, square(factors, |i, j| inverse[i * factors + j])]);
        }
        let (values, axes) = symmetric_eigen(&matrix, factors).ok_or_else(overflow)?;
        let least = (FAINT * values[factors - 1]).max(1e-20);
        let lengths: Vec<f64> = values.iter().map(|value| value.max(least).sqrt()).collect();
        let root = square(factors, |axis, i| axes[axis * factors + i] * lengths[axis]);
        Ok([root, square(factors, |i, axis| axes[axis * factors + i] / lengths[axis])])
    }

    /// Takes the matrices into and out of new coordinates, and returns what the held vectors must be multiplied by.
    fn change_coordinates(&mut self, into: &[f64], back: Vec<f64>, run: &Run) -> Aligned<f32> {
        single(&product(&std::mem::replace(&mut self.to_true, back), into, self.width, run))
    }

    /// The true vectors, one after another. One of no weight is zeros.
    pub fn finish(mut self, run: &Run) -> Result<Vec<f32>> {
        let (factors, width, turn) = (self.factors, self.width, single(&self.to_true));
        let mut all = vec![0.0; self.vectors.len() / width * factors];
        let blocks = self.vectors.chunks_mut(BLOCK * width).zip(all.chunks_mut(BLOCK * factors));
        run.try_map(blocks.enumerate(), |(number, (block, out))| {
            multiply(block, &turn, width);
            for (row, (held, out)) in block.chunks(width).zip(out.chunks_mut(factors)).enumerate() {
                let scale = self.scales.get(number * BLOCK + row).copied().unwrap_or(1.0);
                if scale > 0.0 {
                    out.iter_mut().zip(held).for_each(|(out, held)| *out = held / scale);
                }
            }
            if out.iter().fold(true, |all, value| all & value.is_finite()) { Ok(()) } else { Err(overflow()) }
        })?;
        Ok(all)
    }
}

pub(super) fn overflow() -> Error {
    Error::data("the factors' sums are not finite").with_help("lower the confidences or weights, or raise the penalty")
}

/// Gives `change` each block of vectors with the number of its first, and then sums their outer
/// products. The halves depend on the number of vectors alone, and so the bits do.
fn sweep(
    vectors: &mut [f32],
    width: usize,
    first: usize,
    run: &Run,
    change: &(impl Fn(usize, &mut [f32]) + Sync),
) -> Result<Vec<f64>> {
    let count = vectors.len() / width;
    if count > BLOCK {
        let half = count.div_ceil(BLOCK) / 2 * BLOCK;
        let (a, b) = vectors.split_at_mut(half * width);
        let (a, b) = run.join(|| sweep(a, width, first, run, change), || sweep(b, width, first + half, run, change));
        let mut gram = a?;
        add_scaled(1.0, &b?, &mut gram);
        return Ok(gram);
    }
    run.check()?;
    change(first, vectors);
    let mut gram = Aligned::zeros(width * width);
    add_product(Strided::new(vectors, count, width).transposed(), vectors, width, &mut gram);
    Ok(gram.iter().map(|&sum| sum.into()).collect())
}

fn multiply(vectors: &mut [f32], matrix: &[f32], width: usize) {
    let before = vectors.to_vec();
    vectors.fill(0.0);
    add_product(Strided::new(&before, before.len() / width, width), matrix, width, vectors);
}

fn square(factors: usize, cell: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    let width = padded::<f32>(factors);
    let mut matrix = vec![0.0; width * width];
    for (i, line) in matrix.chunks_mut(width).take(factors).enumerate() {
        line[..factors].iter_mut().enumerate().for_each(|(j, out)| *out = cell(i, j));
    }
    matrix
}

fn transposed(matrix: &[f64], factors: usize) -> Vec<f64> {
    let width = padded::<f32>(factors);
    square(factors, |i, j| matrix[j * width + i])
}

fn product(left: &[f64], right: &[f64], width: usize, run: &Run) -> Vec<f64> {
    const LINES: usize = 72;
    let mut product = vec![0.0; width * width];
    run.map(left.chunks(LINES * width).zip(product.chunks_mut(LINES * width)), |(left, out)| {
        add_product(Strided::new(left, left.len() / width, width), right, width, out);
    });
    product
}

fn single(matrix: &[f64]) -> Aligned<f32> {
    let mut single = Aligned::zeros(matrix.len());
    single.iter_mut().zip(matrix).for_each(|(out, &value)| *out = value as f32);
    single
}
