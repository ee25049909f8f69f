//! The penalised log loss of a linear model, and its gradient from the same sweep.

use schuss_core::optimize::Objective;
use schuss_core::{Block, Pass, Result, Run, Scratch};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::softmax::softmax;
use schuss_kernels::transcendental::sigmoid_and_softplus;
use serde::{Deserialize, Serialize};

use super::affine::Affine;
use super::curvature::Curvature;
use super::model::too_large;
use super::source::Source;
use super::survey::Survey;
use crate::distributed::passes;
use crate::link::{ABSENT_CLASS, Link};

/// The pass that sums the log loss and its gradient. A block is read from memory once.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LogLoss {
    pub affine: Affine,
}

passes!(LogLoss: "log loss");

impl Pass for LogLoss {
    type Sum = (f64, Aligned<f64>);

    fn zero(&self) -> Self::Sum {
        (0.0, Aligned::zeros(self.affine.len()))
    }

    fn sum_size(&self) -> usize {
        self.affine.len()
    }

    /// Leaves the loss's slope in each score in `scores`.
    fn add(&self, block: &Block<'_>, (loss, gradient): &mut Self::Sum, scores: &mut Scratch) {
        self.affine.scores(block.x, block.rows, scores);
        *loss += loss_and_slopes(block, scores, self.affine.outputs, self.affine.stride);
        self.affine.add_gradient(block.x, scores, gradient);
    }
}

/// Returns the block's loss, and replaces each score by the loss's slope in it.
pub(super) fn loss_and_slopes(block: &Block<'_>, scores: &mut Scratch, outputs: usize, stride: usize) -> f64 {
    if outputs == 1 { two_classes(block, scores) } else { many_classes(block, scores, outputs, stride) }
}

fn two_classes(block: &Block<'_>, scores: &mut Scratch) -> f64 {
    let signs = || block.classes.iter().map(|&class| 1.0 - f64::from(2 * class as i32));
    scores.resize(2 * block.rows, 0.0);
    let (slopes, losses) = scores.split_at_mut(block.rows);
    slopes.iter_mut().zip(signs()).for_each(|(score, sign)| *score *= sign);
    sigmoid_and_softplus(slopes, losses);
    slopes.iter_mut().zip(signs()).for_each(|(slope, sign)| *slope *= sign);
    if let Some(weights) = block.weights {
        slopes.iter_mut().zip(weights).for_each(|(slope, weight)| *slope *= weight);
    }
    let loss = block.weights.map_or_else(|| losses.iter().sum(), |weights| dot(losses, weights));
    scores.truncate(block.rows);
    loss
}

fn many_classes(block: &Block<'_>, scores: &mut [f64], classes: usize, stride: usize) -> f64 {
    let own: Vec<f64> = scores.chunks_exact(stride).zip(block.classes).map(|(row, &k)| row[k as usize]).collect();
    let mut loss = 0.0;
    for (row, (largest, total)) in softmax(scores, classes, stride).into_iter().enumerate() {
        loss += block.weight(row) * (largest + total.ln() - own[row]);
    }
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
    pub rows: Source<'a>,
    /// Rows enough to estimate the curvature from, if that is fewer than all.
    pub sample: Option<Source<'a>>,
    pub l2: f64,
    pub intercept: bool,
    pub outputs: usize,
    pub run: &'a Run,
    prior: Vec<f64>,
    pub curvature: Option<Curvature>,
    /// Whether any cost has been found yet. Only the first tells of the rows rather than the step.
    has_begun: bool,
    /// The parameters given to `begin_at`, with their cost, gradient and survey.
    beginning: Option<(Vec<f64>, f64, Vec<f64>, Survey)>,
}

impl<'a> PenalisedLogLoss<'a> {
    pub fn new(rows: Source<'a>, sample: Option<Source<'a>>, l2: f64, intercept: bool, run: &'a Run) -> Self {
        let link = Link::for_classes(rows.classes());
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
            has_begun: false,
            beginning: None,
        }
    }

    /// The cost at `theta`. The same sweep gathers what an optimiser that begins there asks for first.
    pub fn begin_at(&mut self, theta: &[f64]) -> Result<f64> {
        let (pass, mut gradient) = (LogLoss { affine: Affine::new(theta, self.outputs) }, vec![0.0; theta.len()]);
        let ((loss, sums), survey) = Survey::take(&pass, self.rows, self.intercept, self.run)?;
        pass.affine.unpad(&sums, &mut gradient);
        let cost = self.penalise(theta, loss, &mut gradient)?;
        self.beginning = Some((theta.to_vec(), cost, gradient, survey));
        Ok(cost)
    }

    /// Turns the loss and its `gradient` at `theta` into those of the cost.
    pub fn penalise(&mut self, theta: &[f64], loss: f64, gradient: &mut [f64]) -> Result<f64> {
        if !(self.has_begun || (loss.is_finite() && gradient.iter().all(|slope| slope.is_finite()))) {
            self.rows.require_finite(self.run)?;
            return Err(too_large());
        }
        let (coefficients, _) = theta.split_at(theta.len() - self.outputs);
        let (slopes, intercept_slopes) = gradient.split_at_mut(coefficients.len());
        add_scaled(self.l2, coefficients, slopes);
        if !self.intercept {
            intercept_slopes.fill(0.0);
        }
        self.has_begun = true;
        Ok(loss + self.l2 * dot(coefficients, coefficients) / 2.0)
    }

    /// Measures the curvature at `theta`.
    pub fn measure(&mut self, theta: &[f64]) -> Result<&Curvature> {
        let survey = match self.beginning.take() {
            Some((beginning, _, _, survey)) if beginning == theta => survey,
            _ => {
                let pass = LogLoss { affine: Affine::new(theta, self.outputs) };
                Survey::take(&pass, self.rows, self.intercept, self.run)?.1
            }
        };
        let curvature = Curvature::measure(self, theta, survey)?;
        Ok(self.curvature.insert(curvature))
    }

    /// The parameters to start from: those `given`, or else those that ignore the columns. Intercepts that are
    /// not free are put where they belong.
    pub fn start(&self, given: Option<Vec<f64>>) -> Vec<f64> {
        let first = self.rows.columns() * self.outputs;
        let mut theta = given.unwrap_or_else(|| [vec![0.0; first], self.prior.clone()].concat());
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
        if let Some((_, cost, slopes, _)) = self.beginning.as_ref().filter(|(beginning, ..)| beginning == theta) {
            gradient.copy_from_slice(slopes);
            return Ok(*cost);
        }
        let pass = LogLoss { affine: Affine::new(theta, self.outputs) };
        let (loss, sums) = self.rows.sum(&pass, self.run)?;
        pass.affine.unpad(&sums, gradient);
        self.penalise(theta, loss, gradient)
    }

    fn measure_curvature(&mut self, theta: &[f64]) -> Result<bool> {
        Ok(self.measure(theta)?.knows_correlations())
    }

    fn curvature_lasts(&self) -> f64 {
        self.curvature.as_ref().map_or(0.0, |curvature| curvature.lasts)
    }

    fn precondition(&self, vector: &mut [f64]) {
        if let Some(curvature) = &self.curvature {
            self.confine(vector);
            curvature.invert(vector);
            self.confine(vector);
        }
    }
}
