//! A block of rows times a linear model's parameters, and the way back for a gradient.

use schuss_core::Features;
use schuss_kernels::dense::{add_rows, times_vector};
use schuss_kernels::product::{Strided, add_product, padded};
use serde::Serialize;

/// The map from a row to its scores, laid out for the kernels.
///
/// Parameters come as one line of `outputs` coefficients for each column, then a line of intercepts.
/// Here each line, like each row of scores, is padded to `stride` numbers.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Affine {
    pub outputs: usize,
    pub stride: usize,
    lines: Vec<f64>,
}

impl Affine {
    pub fn new(theta: &[f64], outputs: usize) -> Self {
        if outputs == 1 {
            return Self { outputs, stride: 1, lines: theta.to_vec() };
        }
        let stride = padded::<f64>(outputs);
        let mut lines = vec![0.0; theta.len() / outputs * stride];
        for (line, given) in lines.chunks_exact_mut(stride).zip(theta.chunks_exact(outputs)) {
            line[..outputs].copy_from_slice(given);
        }
        Self { outputs, stride, lines }
    }

    /// The length of the padded parameters, and so of a gradient for [`Self::add_gradient`].
    pub fn len(&self) -> usize {
        self.lines.len()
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
        match (x, stride) {
            (Features::Dense(x), 1) => times_vector(x, coefficients, scores),
            (Features::Dense(x), _) => {
                add_product(Strided::new(x, rows, coefficients.len() / stride), coefficients, stride, scores);
            }
            (Features::Sparse(x), 1) => {
                x.iter().zip(&mut *scores).for_each(|(row, score)| *score = row.dot(coefficients))
            }
            (Features::Sparse(x), _) => x.add_product(coefficients, stride, scores),
        }
        for line in scores.chunks_exact_mut(stride) {
            line.iter_mut().zip(intercepts).for_each(|(score, intercept)| *score += intercept);
        }
    }

    /// Adds the parameters' gradient, given the cost's slope in each score.
    pub fn add_gradient(&self, x: Features<'_>, slopes: &[f64], gradient: &mut [f64]) {
        let stride = self.stride;
        let (coefficients, intercepts) = gradient.split_at_mut(self.len() - stride);
        match (x, stride) {
            (Features::Dense(x), 1) => add_rows(x, slopes, coefficients),
            (Features::Dense(x), _) => {
                let x = Strided::new(x, slopes.len() / stride, coefficients.len() / stride);
                add_product(x.transposed(), slopes, stride, coefficients);
            }
            (Features::Sparse(x), 1) => x.iter().zip(slopes).for_each(|(row, &slope)| row.add_to(slope, coefficients)),
            (Features::Sparse(x), _) => x.add_transposed_product(slopes, stride, coefficients),
        }
        for line in slopes.chunks_exact(stride) {
            intercepts.iter_mut().zip(line).for_each(|(sum, slope)| *sum += slope);
        }
    }
}
