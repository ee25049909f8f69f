//! The true Hessian of the softmax loss along the coefficients themselves.
//!
//! A matrix over classes times one over columns would be the Hessian if the probabilities did not
//! depend on the row. They depend on it through the scores alone, so that product errs most for
//! steps that mix the scores anew. Those are few, and their true curvature can be afforded.

use schuss_core::{Block, Pass, Result, Scratch};
use schuss_kernels::dense::{add_rows, add_scaled, dot, times_vector};
use schuss_kernels::factor::{Cholesky, symmetric_eigen};
use schuss_kernels::gram::Gram;
use serde::{Deserialize, Serialize};

use super::affine::Affine;
use super::log_loss::PenalisedLogLoss;
use super::moments::GRAM_BLOCK_ROWS;
use super::survey::probabilities;
use crate::distributed::passes;

const MOST_CLASSES: usize = 24;
/// The share of the product that is added to the true Hessian, since a sample can miss a rare class.
const DAMPING: f64 = 1e-3;

/// The steps that give each class a mixture of some `axes`.
pub(super) struct Span {
    classes: usize,
    /// Coefficients and an intercept each, whose scores are uncorrelated and of unit size.
    axes: Vec<Vec<f64>>,
    /// The loss's Hessian over each class's axes, and what the product takes it to be.
    matrices: [Vec<f64>; 2],
    /// Their factors under the penalty.
    factors: Vec<Cholesky>,
}

impl Span {
    /// `None` unless it would help and is affordable. The product is `products` times `coupling`,
    /// which is given by its eigenvalues and eigenvectors.
    pub fn measure(
        cost: &PenalisedLogLoss<'_>,
        theta: &[f64],
        products: &[f64],
        means: &[f64],
        total: f64,
        (shares, directions): (&[f64], &[f64]),
    ) -> Result<Option<Self>> {
        let (classes, sampled) = (cost.outputs, cost.sample.unwrap_or(cost.rows));
        let affordable = classes.pow(3) * sampled.len() <= 24 * cost.rows.len() * (means.len() + 16);
        if !(3..=MOST_CLASSES).contains(&classes) || !affordable || directions.is_empty() {
            return Ok(None);
        }
        let mut axes = whitened(&theta[..theta.len() - classes], classes, products, total);
        if axes.is_empty() {
            return Ok(None);
        }
        axes.iter_mut().for_each(|axis| axis.push(-dot(axis, means)));
        axes.extend(cost.intercept.then(|| [vec![0.0; means.len()], vec![1.0]].concat()));
        let (count, size) = (axes.len(), axes.len() * classes);
        let by_column = Vec::from_iter((0..=means.len()).flat_map(|j| axes.iter().map(move |axis| axis[j])));
        let pass = Mixtures {
            model: Affine::new(theta, classes),
            axes: Affine::new(&by_column, count),
            unit: sampled.total_weight() / sampled.len() as f64,
            single_precision: sampled.len() * size * size >= 1 << 20,
        };
        let gram = sampled.sum(&pass, cost.run)?;
        let scale = pass.unit * cost.rows.total_weight() / sampled.total_weight();
        let (mut hessian, mut product) = (vec![0.0; size * size], vec![0.0; size * size]);
        for (k, l) in (0..classes).flat_map(|k| (0..classes).map(move |l| (k, l))) {
            let terms = shares.iter().zip(directions.chunks_exact(classes));
            let coupling: f64 = terms.map(|(share, direction)| total * share * direction[k] * direction[l]).sum();
            let at = |l: usize, i: usize, j: usize| (k * count + i) * size + l * count + j;
            for i in 0..count {
                product[at(l, i, i)] = coupling;
                hessian[at(l, i, i)] += DAMPING * coupling;
                // Each pair of classes curves the difference of their scores, by the product of their probabilities.
                for j in (0..count).filter(|_| k != l) {
                    let pair =
                        scale * gram.get(k * count + i, l * count + j).midpoint(gram.get(k * count + j, l * count + i));
                    hessian[at(l, i, j)] -= pair;
                    hessian[at(k, i, j)] += pair;
                }
            }
        }
        Ok(Self { classes, axes, matrices: [hessian, product], factors: Vec::new() }.penalised(cost.l2))
    }

    /// The same under another penalty, if that leaves it invertible.
    pub fn penalised(self, l2: f64) -> Option<Self> {
        let (count, size) = (self.axes.len(), self.axes.len() * self.classes);
        let coefficients = |i: usize| &self.axes[i][..self.axes[i].len() - 1];
        let penalty =
            Vec::from_iter((0..count * count).map(|at| dot(coefficients(at / count), coefficients(at % count))));
        let factorise = |matrix: &Vec<f64>| {
            let mut matrix = matrix.clone();
            for (a, line) in matrix.chunks_exact_mut(size).enumerate() {
                add_scaled(l2, &penalty[a % count * count..][..count], &mut line[a - a % count..][..count]);
            }
            Cholesky::new(matrix, size)
        };
        Some(Self { factors: self.matrices.iter().map(factorise).collect::<Option<_>>()?, ..self })
    }

    /// What must be added to the product's inverse times `vector`, for it to be right in this span.
    pub fn correction(&self, vector: &[f64]) -> Vec<f64> {
        let (classes, count) = (self.classes, self.axes.len());
        let mut along = vec![0.0; count * classes];
        self.axes.iter().zip(along.chunks_exact_mut(classes)).for_each(|(axis, out)| add_rows(vector, axis, out));
        let mut right = Vec::from_iter((0..along.len()).map(|at| along[at % count * classes + at / count]));
        let mut assumed = right.clone();
        self.factors[0].solve(&mut right);
        self.factors[1].solve(&mut assumed);
        add_scaled(-1.0, &assumed, &mut right);
        let mut correction = vec![0.0; vector.len()];
        for (j, line) in correction.chunks_exact_mut(classes).enumerate() {
            self.axes.iter().zip(&mut along).for_each(|(axis, out)| *out = axis[j]);
            times_vector(&right, &along[..count], line);
        }
        correction
    }
}

/// Mixtures of the classes' coefficients whose products under the triangle `products` are `total` or zero.
fn whitened(coefficients: &[f64], classes: usize, products: &[f64], total: f64) -> Vec<Vec<f64>> {
    let size = coefficients.len() / classes;
    let mut bent = vec![0.0; coefficients.len()];
    for (a, (line, out)) in products.chunks_exact(size).zip(bent.chunks_exact_mut(classes)).enumerate() {
        add_rows(&coefficients[a * classes..], &line[a..], out);
        add_scaled(-line[a] / 2.0, &coefficients[a * classes..][..classes], out);
    }
    let half =
        |k: usize, l: usize| (0..size).map(|a| coefficients[a * classes + k] * bent[a * classes + l]).sum::<f64>();
    let matrix = Vec::from_iter(
        (0..classes * classes).map(|at| half(at / classes, at % classes) + half(at % classes, at / classes)),
    );
    let finite = matrix.iter().all(|x| x.is_finite());
    let Some((sizes, mixtures)) = finite.then(|| symmetric_eigen(&matrix, classes)).flatten() else {
        return Vec::new();
    };
    // Scores that hardly vary leave the probabilities alike, and so the product right.
    let least = (1e-6 * sizes[classes - 1]).max(1e-3 * total);
    let axis = |(square, mixture): (&f64, &[f64])| {
        coefficients.chunks_exact(classes).map(|line| dot(line, mixture) * (total / square).sqrt()).collect()
    };
    sizes.iter().zip(mixtures.chunks_exact(classes)).filter(|(square, _)| **square > least).map(axis).collect()
}

/// The pass that sums the products of each probability times each axis's score.
#[derive(Serialize, Deserialize)]
pub(super) struct Mixtures {
    model: Affine,
    axes: Affine,
    /// The weight that counts as 1.
    unit: f64,
    single_precision: bool,
}

passes!(Mixtures: "mixtures");

impl Mixtures {
    fn size(&self) -> usize {
        self.model.outputs * self.axes.outputs
    }
}

impl Pass for Mixtures {
    type Sum = Gram;

    fn zero(&self) -> Gram {
        Gram::new(self.size())
    }

    fn sum_size(&self) -> usize {
        2 * self.size().pow(2)
    }

    fn least_block_rows(&self) -> usize {
        GRAM_BLOCK_ROWS
    }

    fn add(&self, block: &Block<'_>, gram: &mut Gram, scratch: &mut Scratch) {
        let (mut chances, mut scores, mut lines) =
            (Vec::new(), Vec::new(), Vec::with_capacity(block.rows * self.size()));
        probabilities(&self.model, block, &mut chances);
        self.axes.scores(block.x, block.rows, &mut scores);
        for (chances, scores) in chances.chunks_exact(self.model.stride).zip(scores.chunks_exact(self.axes.stride)) {
            for chance in &chances[..self.model.outputs] {
                lines.extend(scores[..self.axes.outputs].iter().map(|score| chance * score));
            }
        }
        let (roots, zeros) =
            (Vec::from_iter((0..block.rows).map(|row| (block.weight(row) / self.unit).sqrt())), vec![0.0; self.size()]);
        match self.single_precision {
            true => gram.add_dense::<f32>(&lines, &zeros, &roots, &roots, scratch),
            false => gram.add_dense::<f64>(&lines, &zeros, &roots, &roots, scratch),
        }
    }
}
