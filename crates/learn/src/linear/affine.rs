//! A block of rows times a linear model's parameters, and the way back for a gradient.

use schuss_core::Features;
use schuss_kernels::aligned::Aligned;
use schuss_kernels::dense::{add_rows, times_vector};
use schuss_kernels::product::{Strided, add_product, padded};
use serde::{Deserialize, Serialize};

/// The map from a row to its scores, laid out for the kernels.
///
/// Parameters come as one line of `outputs` coefficients for each column, then a line of intercepts.
/// Here each line, like each row of scores, is padded to `stride` numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Affine {
    pub outputs: usize,
    pub stride: usize,
    lines: Aligned<f64>,
}

/// The length of a padded line of so many numbers.
pub(super) fn stride_for(outputs: usize) -> usize {
    if outputs == 1 { 1 } else { padded::<f64>(outputs) }
}

/// Turns `scores` from zeros into the rows of `x` times a line for each column.
pub(super) fn multiply(x: Features<'_>, lines: &[f64], stride: usize, scores: &mut [f64]) {
    match (x, stride) {
        (Features::Dense(x), 1) => times_vector(x, lines, scores),
        (Features::Dense(x), _) => {
            add_product(Strided::new(x, scores.len() / stride, lines.len() / stride), lines, stride, scores);
        }
        (Features::Sparse(x), 1) => x.times_vector(lines, scores),
        (Features::Sparse(x), _) => x.add_product(lines, stride, scores),
    }
}

/// Adds the columns of `x` times a line for each row to `sums`.
pub(super) fn add_transposed(x: Features<'_>, lines: &[f64], stride: usize, sums: &mut [f64]) {
    match (x, stride) {
        (Features::Dense(x), 1) => add_rows(x, lines, sums),
        (Features::Dense(x), _) => {
            add_product(Strided::new(x, lines.len() / stride, sums.len() / stride).transposed(), lines, stride, sums);
        }
        (Features::Sparse(x), 1) => x.iter().zip(lines).for_each(|(row, &factor)| row.add_to(factor, sums)),
        (Features::Sparse(x), _) => x.add_transposed_product(lines, stride, sums),
    }
}

impl Affine {
    pub fn new(theta: &[f64], outputs: usize) -> Self {
        let stride = stride_for(outputs);
        let mut lines = Aligned::zeros(theta.len() / outputs * stride);
        if stride == outputs {
            lines.copy_from_slice(theta);
            return Self { outputs, stride, lines };
        }
        for (line, given) in lines.chunks_exact_mut(stride).zip(theta.chunks_exact(outputs)) {
            line[..outputs].copy_from_slice(given);
        }
        Self { outputs, stride, lines }
    }

    /// The length of the padded parameters, and so of a gradient for [`Self::add_gradient`].
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// The padded parameters.
    pub fn lines(&self) -> &[f64] {
        &self.lines
    }

    /// Copies padded lines, of parameters or of scores, without their padding.
    pub fn unpad(&self, lines: &[f64], out: &mut [f64]) {
        if self.stride == self.outputs {
            return out.copy_from_slice(lines);
        }
        for (line, out) in lines.chunks_exact(self.stride).zip(out.chunks_exact_mut(self.outputs)) {
            out.copy_from_slice(&line[..self.outputs]);
        }
    }

    /// Sets `scores` to one padded line for each of the `rows` rows of `x`.
    pub fn scores(&self, x: Features<'_>, rows: usize, scores: &mut Vec<f64>) {
        let stride = self.stride;
        let (coefficients, intercepts) = self.lines.split_at(self.len() - stride);
        scores.clear();
        scores.resize(rows * stride, 0.0);
        multiply(x, coefficients, stride, scores);
        match intercepts {
            [intercept] => scores.iter_mut().for_each(|score| *score += intercept),
            _ => scores.chunks_exact_mut(stride).for_each(|line| add(intercepts, line)),
        }
    }

    /// Adds the parameters' gradient, given the cost's slope in each score.
    pub fn add_gradient(&self, x: Features<'_>, slopes: &[f64], gradient: &mut [f64]) {
        let (coefficients, intercepts) = gradient.split_at_mut(self.len() - self.stride);
        add_transposed(x, slopes, self.stride, coefficients);
        match intercepts {
            [intercept] => *intercept += slopes.iter().sum::<f64>(),
            _ => slopes.chunks_exact(self.stride).for_each(|line| add(line, intercepts)),
        }
    }
}

/// Padded lines are short, and have a whole number of pairs.
#[inline]
fn add(line: &[f64], sum: &mut [f64]) {
    for (pair, sum) in line.as_chunks::<2>().0.iter().zip(sum.as_chunks_mut::<2>().0) {
        *sum = [sum[0] + pair[0], sum[1] + pair[1]];
    }
}
