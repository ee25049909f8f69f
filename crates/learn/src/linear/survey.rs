//! The sums over rows from which the curvature of the log loss is estimated.

use std::borrow::Cow;

use schuss_core::{Block, Pass, Result, Run, Scratch};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::dense::add_scaled;
use schuss_kernels::factor::symmetric_eigen;
use schuss_kernels::gram::Gram;
use schuss_kernels::product::{Strided, add_product};
use schuss_kernels::softmax::softmax;
use schuss_kernels::transcendental::sigmoid;
use serde::{Deserialize, Serialize};

use super::affine::Affine;
use super::log_loss::LogLoss;
use super::moments::{GRAM_BLOCK_ROWS, Moments, add_products, shift_if_dense};
use super::source::Source;
use crate::distributed::passes;

/// The most classes whose coupling is modelled.
const MOST_COUPLED_CLASSES: usize = 128;

/// What costs little to learn from every row. A row counts by its curvature, `weight · Σ p·(1 − p)`.
pub(super) struct Survey {
    /// What dense columns are summed around.
    pub shift: Vec<f64>,
    pub moments: Moments,
    /// `Σ weight · p·pᵀ` in padded lines; empty if the classes are not coupled.
    classes: Vec<f64>,
}

impl Survey {
    /// The sums of `loss`, and the survey from the same sweep.
    pub fn take(loss: &LogLoss, rows: Source<'_>, intercept: bool, run: &Run) -> Result<((f64, Aligned<f64>), Self)> {
        let (shift, affine) = (shift_if_dense(rows.probes()?, intercept), &loss.affine);
        let coupled = if (2..=MOST_COUPLED_CLASSES).contains(&affine.outputs) { affine.stride } else { 0 };
        let pass = Surveying { loss: Cow::Borrowed(loss), shift: shift[..].into(), coupled };
        let (sums, (moments, classes)) = rows.sum(&pass, run)?;
        Ok((sums, Self { shift, moments, classes }))
    }

    /// The rows' summed curvature.
    pub fn total(&self) -> f64 {
        self.moments.weight.max(f64::MIN_POSITIVE)
    }

    /// The eigenvalues and eigenvectors of `Σ weight · (diag(p) − p·pᵀ) / total`.
    pub fn class_coupling(&self, classes: usize) -> Option<(Vec<f64>, Vec<f64>)> {
        let lines = self.classes.chunks_exact(Some(self.classes.len().isqrt()).filter(|&stride| stride > 0)?);
        let mut matrix =
            Vec::from_iter(lines.take(classes).flat_map(|line| &line[..classes]).map(|x| -x / self.total()));
        for (class, line) in matrix.chunks_exact_mut(classes).enumerate() {
            // The probabilities sum to 1, so each line sums to 0.
            line[class] = 0.0;
            line[class] = -line.iter().sum::<f64>();
        }
        let (shares, directions) =
            matrix.iter().all(|x| x.is_finite()).then(|| symmetric_eigen(&matrix, classes))??;
        Some((shares.into_iter().map(|share| share.max(1e-6)).collect(), directions))
    }
}

/// The pass that sums a loss with its [`Survey`].
#[derive(Serialize, Deserialize)]
pub(super) struct Surveying<'a> {
    loss: Cow<'a, LogLoss>,
    shift: Cow<'a, [f64]>,
    /// The size of the matrix over classes; 0 if they are not coupled.
    coupled: usize,
}

passes!(Surveying<'_>: "survey", Products<'_>: "curvature");

impl Pass for Surveying<'_> {
    type Sum = ((f64, Aligned<f64>), (Moments, Vec<f64>));

    fn zero(&self) -> Self::Sum {
        (self.loss.zero(), (Moments::new(self.shift.len()), vec![0.0; self.coupled.pow(2)]))
    }

    fn sum_size(&self) -> usize {
        self.loss.sum_size() + 2 * self.shift.len() + self.coupled.pow(2)
    }

    fn add(&self, block: &Block<'_>, (loss, (moments, classes)): &mut Self::Sum, lines: &mut Scratch) {
        self.loss.add(block, loss, lines);
        // A slope is the row's weight times a probability, less 1 for its own class.
        let stride = self.loss.affine.stride;
        for (line, &weight) in lines.chunks_exact_mut(stride).zip(block.weights.unwrap_or_default()) {
            line.iter_mut().for_each(|slope| *slope = if weight > 0.0 { *slope / weight } else { 0.0 });
        }
        let curvature = |line: &[f64]| line.iter().map(|slope| slope.abs() * (1.0 - slope.abs())).sum::<f64>();
        let curvatures = lines.chunks_exact(stride).enumerate().map(|(row, line)| block.weight(row) * curvature(line));
        moments.add(block, &self.shift, &Vec::from_iter(curvatures));
        if self.coupled > 0 {
            let mut weighted = vec![0.0; lines.len()];
            for (row, (line, out)) in lines.chunks_exact_mut(stride).zip(weighted.chunks_exact_mut(stride)).enumerate()
            {
                line[block.classes[row] as usize] += 1.0;
                add_scaled(block.weight(row), line, out);
            }
            add_product(Strided::new(lines, block.rows, stride).transposed(), &weighted, stride, classes);
        }
    }
}

/// Sets a padded line of probabilities for each row; for two classes, that of the less likely one.
pub(super) fn probabilities(affine: &Affine, block: &Block<'_>, lines: &mut Vec<f64>) {
    /// Smaller ones add nothing to a curvature, and their products would be slow in single precision.
    const NEGLIGIBLE: f64 = 1e-16;
    affine.scores(block.x, block.rows, lines);
    if affine.outputs == 1 {
        lines.iter_mut().for_each(|score| *score = -score.abs());
        sigmoid(lines);
    } else {
        softmax(lines, affine.outputs, affine.stride);
        lines.iter_mut().for_each(|p| *p = if *p < NEGLIGIBLE { 0.0 } else { *p });
    }
}

/// The Hessian of the summed log loss of two classes at `theta`, over the shifted columns.
pub(super) fn products(rows: Source<'_>, theta: &[f64], shift: &[f64], run: &Run) -> Result<Gram> {
    rows.sum(&Products { affine: Cow::Owned(Affine::new(theta, 1)), shift: shift.into(), single_precision: false }, run)
}

/// The pass that sums the columns' products, weighted by curvature.
#[derive(Serialize, Deserialize)]
pub(super) struct Products<'a> {
    pub affine: Cow<'a, Affine>,
    pub shift: Cow<'a, [f64]>,
    pub single_precision: bool,
}

impl Pass for Products<'_> {
    type Sum = Gram;

    fn zero(&self) -> Gram {
        Gram::new(self.shift.len())
    }

    fn sum_size(&self) -> usize {
        self.shift.len().pow(2) / 2
    }

    fn least_block_rows(&self) -> usize {
        GRAM_BLOCK_ROWS
    }

    fn add(&self, block: &Block<'_>, gram: &mut Gram, scratch: &mut Scratch) {
        let mut lines = Vec::new();
        probabilities(&self.affine, block, &mut lines);
        let curvature =
            |(row, line): (usize, &[f64])| block.weight(row) * line.iter().map(|p| p * (1.0 - p)).sum::<f64>();
        let curvatures = Vec::from_iter(lines.chunks_exact(self.affine.stride).enumerate().map(curvature));
        let weights = curvatures.iter().copied();
        match self.single_precision {
            true => {
                let weights = weights.map(|weight| if weight < 1e-20 { 0.0 } else { weight });
                add_products::<f32>(block, &self.shift, &vec![0.0; block.rows], weights, gram, scratch);
            }
            false => add_products::<f64>(block, &self.shift, &curvatures, weights, gram, scratch),
        }
    }
}
