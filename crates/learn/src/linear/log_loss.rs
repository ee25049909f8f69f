//! The penalised log loss of a linear model, and its gradient from the same sweep.

use schuss_core::optimize::Objective;
use schuss_core::{Block, Pass, Result, Rows, Run, Scratch};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::transcendental::{sigmoid, softplus};
use serde::Serialize;

use super::affine::Affine;
use super::curvature::Curvature;
use super::model::too_large;
use crate::link::{ABSENT_CLASS, Link, softmax};

/// The pass that sums the log loss and its gradient. A block is read from memory once.
#[derive(Serialize)]
pub(super) struct LogLoss {
    pub affine: Affine,
}

impl Pass for LogLoss {
    type Sum = (f64, Vec<f64>);

    fn zero(&self) -> Self::Sum {
        (0.0, vec![0.0; self.affine.len()])
    }

    fn sum_size(&self) -> usize {
        self.affine.len()
    }

    fn add(&self, block: &Block<'_>, (loss, gradient): &mut Self::Sum, scores: &mut Scratch) {
        self.affine.scores(block.x, block.rows, scores);
        *loss += match self.affine.outputs {
            1 => two_classes(block, scores),
            classes => many_classes(block, scores, classes, self.affine.stride),
        };
        self.affine.add_gradient(block.x, scores, gradient);
    }
}

/// Returns the block's loss, and replaces each log-odds by the loss's slope in it.
fn two_classes(block: &Block<'_>, scores: &mut Scratch) -> f64 {
    let sign = |row: usize| 1.0 - 2.0 * f64::from(block.classes[row]);
    scores.iter_mut().enumerate().for_each(|(row, score)| *score *= sign(row));
    scores.extend_from_within(..);
    let (slopes, losses) = scores.split_at_mut(block.rows);
    sigmoid(slopes);
    softplus(losses);
    slopes.iter_mut().enumerate().for_each(|(row, slope)| *slope *= sign(row) * block.weight(row));
    let loss = block.weights.map_or_else(|| losses.iter().sum(), |weights| dot(losses, weights));
    scores.truncate(block.rows);
    loss
}

/// Returns the block's loss, and replaces each score by the loss's slope in it.
fn many_classes(block: &Block<'_>, scores: &mut [f64], classes: usize, stride: usize) -> f64 {
    let own: Vec<f64> = scores.chunks_exact(stride).zip(block.classes).map(|(row, &k)| row[k as usize]).collect();
    let mut loss = 0.0;
    softmax(scores, classes, stride, |row, log_total| loss += block.weight(row) * (log_total - own[row]));
    for (i, (row, &class)) in scores.chunks_exact_mut(stride).zip(block.classes).enumerate() {
        row[class as usize] -= 1.0;
        if let Some(weights) = block.weights {
            row.iter_mut().for_each(|slope| *slope *= weights[i]);
        }
    }
    loss
}

/// What logistic regression minimises, over parameters laid out as for [`Affine`].
pub(super) struct PenalisedLogLoss<'a> {
    pub rows: &'a Rows<'a>,
    /// Rows enough to estimate the curvature from, if that is fewer than all.
    pub sample: Option<&'a Rows<'a>>,
    pub l2: f64,
    pub intercept: bool,
    pub outputs: usize,
    pub run: &'a Run,
    prior: Vec<f64>,
    curvature: Option<Curvature>,
    /// The first parameters evaluated, with their cost and gradient: a start is judged before it is used.
    first: (Vec<f64>, f64, Vec<f64>),
}

impl<'a> PenalisedLogLoss<'a> {
    pub fn new(rows: &'a Rows<'a>, sample: Option<&'a Rows<'a>>, l2: f64, intercept: bool, run: &'a Run) -> Self {
        let link = Link::of(rows.target());
        let prior = link.prior(&rows.class_weights());
        Self {
            rows,
            sample,
            l2,
            intercept,
            outputs: link.scores(),
            run,
            prior,
            curvature: None,
            first: Default::default(),
        }
    }

    /// The parameters that ignore the columns.
    pub fn class_shares(&self) -> Vec<f64> {
        self.admissible([vec![0.0; self.rows.x().columns() * self.outputs], self.prior.clone()].concat())
    }

    /// `theta` with the intercepts that are not free put where they belong.
    pub fn admissible(&self, mut theta: Vec<f64>) -> Vec<f64> {
        let first = theta.len() - self.outputs;
        for (intercept, &prior) in theta[first..].iter_mut().zip(&self.prior) {
            if prior == ABSENT_CLASS || (*intercept == ABSENT_CLASS && self.intercept) {
                *intercept = prior;
            } else if !self.intercept {
                *intercept = 0.0;
            }
        }
        theta
    }

    /// Adding one number to every class's score changes nothing, and an absent class has nothing
    /// to learn. Steps are kept out of both, which have no curvature to guide them.
    pub fn confine(&self, vector: &mut [f64]) {
        if self.outputs == 1 {
            return;
        }
        let present: Vec<f64> = self.prior.iter().map(|&prior| f64::from(prior != ABSENT_CLASS)).collect();
        let count: f64 = present.iter().sum();
        for line in vector.chunks_exact_mut(self.outputs) {
            let mean = line.iter().zip(&present).map(|(value, present)| value * present).sum::<f64>() / count;
            line.iter_mut().zip(&present).for_each(|(value, present)| *value = (*value - mean) * present);
        }
    }
}

impl Objective for PenalisedLogLoss<'_> {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        if self.first.0 == theta {
            gradient.copy_from_slice(&self.first.2);
            return Ok(self.first.1);
        }
        let pass = LogLoss { affine: Affine::new(theta, self.outputs) };
        let (loss, sums) = self.rows.sum(&pass, self.run)?;
        pass.affine.unpad(&sums, gradient);
        let first_evaluation = self.first.0.is_empty();
        if first_evaluation && !(loss.is_finite() && gradient.iter().all(|slope| slope.is_finite())) {
            self.rows.x().require_finite(self.run)?;
            return Err(too_large());
        }
        let (coefficients, _) = theta.split_at(theta.len() - self.outputs);
        let (slopes, intercept_slopes) = gradient.split_at_mut(coefficients.len());
        add_scaled(self.l2, coefficients, slopes);
        if !self.intercept {
            intercept_slopes.fill(0.0);
        }
        let cost = loss + self.l2 * dot(coefficients, coefficients) / 2.0;
        if first_evaluation {
            self.first = (theta.to_vec(), cost, gradient.to_vec());
        }
        Ok(cost)
    }

    fn measure_curvature(&mut self, theta: &[f64]) -> Result<bool> {
        let curvature = Curvature::measure(self, theta)?;
        Ok(self.curvature.insert(curvature).knows_correlations())
    }

    fn precondition(&self, vector: &mut [f64]) {
        if let Some(curvature) = &self.curvature {
            self.confine(vector);
            curvature.invert(vector);
            self.confine(vector);
        }
    }
}
