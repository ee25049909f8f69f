//! The small ridge regression that finds one user's or item's vector.

use schuss_core::{Error, Result, Rng};
use schuss_kernels::factor::Cholesky;
use schuss_kernels::product::{Strided, add_product, padded};

/// The lines that are summed together in single precision.
const LINES: usize = 128;
/// The share by which the diagonal is raised, to stay above the rounding of those sums.
const JITTER: f64 = 4e-6;

/// The sums for `Σ weight (target − x·line)²`.
pub(super) struct Equations {
    size: usize,
    stride: usize,
    /// Each line has its target at the end, so that one product gives every sum.
    lines: Vec<f32>,
    waiting: usize,
    block: Vec<f32>,
    sums: Vec<f64>,
}

/// A vector is drawn to its `means` by `Σ penalty (x − mean)²`.
pub(super) struct Prior {
    pub means: Vec<f64>,
    pub penalties: Vec<f64>,
}

impl Prior {
    /// Towards zero, for a bias and so many factors.
    pub fn ridge(bias: f64, factors: usize, l2: f64) -> Self {
        Self { means: vec![0.0; factors + 1], penalties: [vec![bias], vec![l2; factors]].concat() }
    }
}

impl Equations {
    pub fn new(size: usize) -> Self {
        let stride = padded::<f32>(size + 1);
        let (lines, block) = (vec![0.0; LINES * stride], vec![0.0; stride * stride]);
        Self { size, stride, lines, waiting: 0, block, sums: vec![0.0; (size + 1) * (size + 1)] }
    }

    pub fn clear(&mut self) {
        self.sums.fill(0.0);
    }

    /// Adds the line of `first` and then `rest`.
    #[inline]
    pub fn add(&mut self, first: f32, rest: &[f32], target: f32, weight: f32) {
        let line = &mut self.lines[self.waiting * self.stride..][..=self.size];
        (line[0], line[self.size]) = (first, target);
        line[1..self.size].copy_from_slice(rest);
        if weight != 1.0 {
            let root = weight.sqrt();
            line.iter_mut().for_each(|value| *value *= root);
        }
        self.waiting += 1;
        if self.waiting == LINES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let (lines, stride) = (&self.lines[..self.waiting * self.stride], self.stride);
        self.block.fill(0.0);
        add_product(Strided::new(lines, self.waiting, stride).transposed(), lines, stride, &mut self.block);
        for (sums, block) in self.sums.chunks_mut(self.size + 1).zip(self.block.chunks(stride)) {
            sums.iter_mut().zip(block).for_each(|(sum, &part)| *sum += f64::from(part));
        }
        self.waiting = 0;
    }

    /// The best vector, and the factorised matrix of its equations.
    pub fn solve(&mut self, prior: &Prior) -> Result<(Vec<f64>, Cholesky)> {
        self.flush();
        let size = self.size;
        let (mut matrix, mut vector) = (Vec::with_capacity(size * size), Vec::with_capacity(size));
        for (i, sums) in self.sums.chunks(size + 1).take(size).enumerate() {
            matrix.extend_from_slice(&sums[..size]);
            matrix[i * size + i] += prior.penalties[i] + JITTER * sums[i] + 1e-30;
            vector.push(sums[size] + prior.penalties[i] * prior.means[i]);
        }
        let root = Cholesky::new(matrix, size).ok_or_else(diverged)?;
        root.solve(&mut vector);
        Ok((vector, root))
    }

    /// After [`solve`](Self::solve), the weighted sum of squared errors at `x`.
    pub fn squared_error(&self, x: &[f64]) -> f64 {
        let signed = || x.iter().copied().chain([-1.0]);
        let line = |sums: &[f64]| sums.iter().zip(signed()).map(|(sum, x)| sum * x).sum::<f64>();
        self.sums.chunks(self.size + 1).zip(signed()).map(|(sums, x)| x * line(sums)).sum::<f64>().max(0.0)
    }
}

/// Adds to `x` a normal vector whose covariance is `noise²` times the inverse of the factorised matrix.
pub(super) fn perturb(x: &mut [f64], root: &Cholesky, noise: f64, rng: &mut Rng) {
    let mut step = vec![0.0; x.len()];
    for i in (0..x.len()).rev() {
        let later: f64 = root.row(i)[1..].iter().zip(&step[i + 1..]).map(|(a, b)| a * b).sum();
        step[i] = (noise * rng.normal() - later) / root.row(i)[0];
        x[i] += step[i];
    }
}

/// The weight and the residual with which least squares takes a step towards the least loss of one pair.
#[inline]
pub(super) fn working(logistic: bool, score: f32, value: f32) -> (f32, f32) {
    if !logistic {
        return (1.0, value - score);
    }
    // A floor under the curvature shortens wild steps, and leaves the minimum where it is.
    let chance = sigmoid(score);
    let weight = (chance * (1.0 - chance)).max(0.1);
    (weight, (value - chance) / weight)
}

#[inline]
pub(super) fn sigmoid(score: f32) -> f32 {
    1.0 / (1.0 + (-score).exp())
}

pub(super) fn diverged() -> Error {
    Error::data("the recommender's vectors are not finite").with_help("raise the penalty, or lower the learning rate")
}
