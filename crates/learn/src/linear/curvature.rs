//! An approximate Hessian of the log loss that is cheap to invert.
//!
//! It is a matrix over classes times a matrix over centred columns, plus the penalty. For two
//! classes that is the true Hessian, up to sampling. With too many columns the second matrix is
//! only a diagonal.

use schuss_core::{Block, Pass, Result, Rows, Run, Scratch};
use schuss_kernels::dense::{add_rows, add_scaled, dot, times_vector};
use schuss_kernels::factor::{Cholesky, symmetric_eigen};
use schuss_kernels::gram::Gram;
use schuss_kernels::transcendental::sigmoid;
use serde::Serialize;

use super::affine::Affine;
use super::log_loss::PenalisedLogLoss;
use super::model::too_large;
use super::moments::{
    GRAM_BLOCK_ROWS, MOST_GRAM_COLUMNS, Moments, WIDE_DISCOUNT, add_products, inverse_diagonal, shift_if_dense,
};
use crate::link::softmax;

/// The most classes whose coupling is modelled.
const MOST_COUPLED_CLASSES: usize = 128;

/// How many rows to estimate the columns' products from; `None` if the matrix would cost more
/// than the iterations that it saves.
pub(super) fn sample_size(rows: &Rows<'_>) -> Option<usize> {
    let (x, classes) = (rows.x(), rows.target().classes().unwrap_or(1));
    let columns = x.columns();
    let affordable = columns <= MOST_GRAM_COLUMNS
        && columns.pow(3) <= (200 * x.stored()).max(1 << 24)
        && classes * columns.pow(2) <= (2 * x.stored()).max(1 << 23);
    affordable.then(|| (2_000_000_000 / columns.pow(2)).clamp(16 * columns, 128 * columns).max(4096))
}

/// Each row's curvature, `weight · Σ p·(1 − p)`, and for many classes its probabilities.
fn row_curvatures(affine: &Affine, block: &Block<'_>, probabilities: &mut Vec<f64>) -> Vec<f64> {
    affine.scores(block.x, block.rows, probabilities);
    if affine.outputs == 1 {
        probabilities.iter_mut().for_each(|score| *score = -score.abs());
        sigmoid(probabilities);
    } else {
        softmax(probabilities, affine.outputs, affine.stride, |_, _| {});
    }
    let lines = probabilities.chunks_exact(affine.stride).enumerate();
    lines.map(|(row, line)| block.weight(row) * line.iter().map(|p| p * (1.0 - p)).sum::<f64>()).collect()
}

/// The pass that sums the columns' moments, weighted by curvature, and the matrix over classes.
#[derive(Serialize)]
struct Diagonal<'a> {
    affine: &'a Affine,
    shift: &'a [f64],
    /// The size of the matrix over classes; 0 if they are not coupled.
    coupled: usize,
}

impl Pass for Diagonal<'_> {
    type Sum = (Moments, Gram);

    fn zero(&self) -> Self::Sum {
        (Moments::new(self.shift.len()), Gram::new(self.coupled))
    }

    fn sum_size(&self) -> usize {
        2 * self.shift.len() + self.coupled.pow(2)
    }

    fn add(&self, block: &Block<'_>, (moments, classes): &mut Self::Sum, scratch: &mut Scratch) {
        let mut probabilities = Vec::new();
        moments.add(block, self.shift, &row_curvatures(self.affine, block, &mut probabilities));
        if self.coupled > 0 {
            let roots: Vec<f64> = (0..block.rows).map(|row| block.weight(row).sqrt()).collect();
            classes.add_dense::<f64>(&probabilities, &vec![0.0; self.coupled], &roots, &roots, scratch);
        }
    }
}

/// The Hessian of the summed log loss of two classes at `theta`, over the shifted columns.
pub(super) fn products(rows: &Rows<'_>, theta: &[f64], shift: &[f64], run: &Run) -> Result<Gram> {
    rows.sum(&Products { affine: &Affine::new(theta, 1), shift }, run)
}

/// The pass that sums the columns' products, weighted by curvature.
#[derive(Serialize)]
struct Products<'a> {
    affine: &'a Affine,
    shift: &'a [f64],
}

impl Pass for Products<'_> {
    type Sum = Gram;

    fn zero(&self) -> Gram {
        Gram::new(self.shift.len())
    }

    fn sum_size(&self) -> usize {
        2 * self.shift.len().pow(2)
    }

    fn least_block_rows(&self) -> usize {
        GRAM_BLOCK_ROWS
    }

    fn add(&self, block: &Block<'_>, gram: &mut Gram, scratch: &mut Scratch) {
        let curvatures = row_curvatures(self.affine, block, &mut Vec::new());
        add_products::<f64>(block, self.shift, &curvatures, curvatures.iter().copied(), gram, scratch);
    }
}

/// The inverse over columns along one direction among the classes.
enum Inverse {
    Diagonal(Vec<f64>),
    Full(Cholesky),
}

pub(super) struct Curvature {
    outputs: usize,
    means: Vec<f64>,
    /// Orthonormal directions among the classes, one after another; empty for the classes themselves.
    directions: Vec<f64>,
    /// For each direction, the inverse over the columns and that of the intercept.
    inverses: Vec<(Inverse, f64)>,
}

impl Curvature {
    pub fn measure(cost: &PenalisedLogLoss<'_>, theta: &[f64]) -> Result<Self> {
        let (outputs, size) = (cost.outputs, cost.rows.x().columns());
        let (affine, shift) = (&Affine::new(theta, outputs), &shift_if_dense(cost.rows, cost.intercept));
        let coupled = if (2..=MOST_COUPLED_CLASSES).contains(&outputs) { affine.stride } else { 0 };
        let (moments, classes) = cost.rows.sum(&Diagonal { affine, shift, coupled }, cost.run)?;
        if !moments.is_finite() {
            return Err(too_large());
        }
        let (means, spreads) = moments.means_and_spreads(shift, cost.intercept);
        let total = moments.weight.max(f64::MIN_POSITIVE);
        let products = match sample_size(cost.rows) {
            Some(_) => {
                let gram = cost.sample.unwrap_or(cost.rows).sum(&Products { affine, shift }, cost.run)?;
                Some(centred_products(&gram, &spreads, total, cost.intercept))
            }
            None => None,
        };
        let coupling = (coupled > 0).then(|| class_shares(&classes, outputs, coupled, total)).flatten();
        let (shares, directions) = coupling.unwrap_or_else(|| (vec![1.0 / outputs as f64; outputs], Vec::new()));
        let inverses = cost.run.map(shares, |share| {
            let full = products.as_ref().and_then(|products| {
                let mut matrix: Vec<f64> = products.iter().map(|product| share * product).collect();
                for diagonal in matrix.iter_mut().step_by(size + 1) {
                    // The slight excess keeps dependent columns factorable; a constant one never moves.
                    *diagonal = if *diagonal > 0.0 { *diagonal * (1.0 + 1e-10) + cost.l2 } else { cost.l2.max(1.0) };
                }
                Cholesky::new(matrix, size)
            });
            let intercept = f64::from(cost.intercept) / (share * total).max(f64::MIN_POSITIVE);
            match full {
                Some(cholesky) => (Inverse::Full(cholesky), intercept),
                None => {
                    let spreads: Vec<f64> = spreads.iter().map(|spread| share * spread).collect();
                    let discount = if cost.l2 > 0.0 { WIDE_DISCOUNT } else { 1.0 };
                    (Inverse::Diagonal(inverse_diagonal(&spreads, cost.l2)), intercept / discount)
                }
            }
        });
        Ok(Self { outputs, means, directions, inverses })
    }

    /// Whether it holds the columns' products, and not only their squares.
    pub fn knows_correlations(&self) -> bool {
        self.inverses.iter().all(|(inverse, _)| matches!(inverse, Inverse::Full(_)))
    }

    /// Multiplies `vector` by the inverse.
    pub fn invert(&self, vector: &mut [f64]) {
        let (outputs, size) = (self.outputs, self.means.len());
        let mut along = vec![0.0; outputs * (size + 1)];
        for (k, (part, (inverse, intercept))) in along.chunks_exact_mut(size + 1).zip(&self.inverses).enumerate() {
            match self.directions.chunks_exact(outputs).nth(k) {
                Some(direction) => times_vector(vector, direction, part),
                None => part.iter_mut().zip(vector[k..].iter().step_by(outputs)).for_each(|(out, value)| *out = *value),
            }
            // Centring the columns makes the intercept independent of the coefficients.
            let (columns, constant) = part.split_at_mut(size);
            add_scaled(-constant[0], &self.means, columns);
            match inverse {
                Inverse::Full(cholesky) => cholesky.solve(columns),
                Inverse::Diagonal(inverses) => columns.iter_mut().zip(inverses).for_each(|(value, by)| *value *= by),
            }
            constant[0] = constant[0] * intercept - dot(&self.means, columns);
        }
        let mut amounts = vec![0.0; outputs];
        for (j, line) in vector.chunks_exact_mut(outputs).enumerate() {
            let parts = along[j..].iter().step_by(size + 1);
            if self.directions.is_empty() {
                line.iter_mut().zip(parts).for_each(|(out, part)| *out = *part);
            } else {
                amounts.iter_mut().zip(parts).for_each(|(amount, part)| *amount = *part);
                line.fill(0.0);
                add_rows(&self.directions, &amounts, line);
            }
        }
    }
}

/// The upper triangle of the centred products, scaled from a sample up to all rows.
fn centred_products(gram: &Gram, spreads: &[f64], total: f64, intercept: bool) -> Vec<f64> {
    let size = spreads.len();
    let sampled = gram.get(size + 1, size + 1).max(f64::MIN_POSITIVE);
    let mut products = vec![0.0; size * size];
    for (a, line) in products.chunks_exact_mut(size).enumerate() {
        let offset = f64::from(intercept) * gram.get(a, size + 1) / sampled;
        for (b, product) in line.iter_mut().enumerate().skip(a) {
            *product = (gram.get(a, b) - offset * gram.get(b, size + 1)) / sampled * total;
        }
        // A sample can miss the few rows in which a column is large or not zero.
        line[a] = line[a].max(0.7 * spreads[a]);
    }
    products
}

/// The eigenvalues and eigenvectors of `Σ weight · (diag(p) − p·pᵀ) / total`.
fn class_shares(gram: &Gram, classes: usize, width: usize, total: f64) -> Option<(Vec<f64>, Vec<f64>)> {
    let cell = |at: usize| {
        let (a, b) = (at / classes, at % classes);
        (f64::from(a == b) * gram.get(a, width + 1) - gram.get(a, b)) / total
    };
    let matrix: Vec<f64> = (0..classes * classes).map(cell).collect();
    let (shares, directions) = matrix.iter().all(|x| x.is_finite()).then(|| symmetric_eigen(&matrix, classes))??;
    Some((shares.into_iter().map(|share| share.max(1e-6)).collect(), directions))
}
