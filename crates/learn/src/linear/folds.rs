//! Logistic regression in all folds at once, along a path of L2 penalties.
//!
//! The folds' costs are minimised as one sum. So one sweep of the rows serves them all, no fold is
//! copied, and they share a curvature that lasts for as long as the loss stays near.

use schuss_core::optimize::{Lbfgs, Objective};
use schuss_core::{Block, History, Pass, Result, Rows, Run, Scratch, Target};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::dense::add_scaled;
use serde::Serialize;

use super::affine::Affine;
use super::curvature::{Curvature, HARMLESS_OVERSTATEMENT, sample, sample_size};
use super::log_loss::{PenalisedLogLoss, loss_and_slopes};
use super::source::Sample;
use super::{LinearModel, PenaltyPath};
use crate::link::Link;

/// With fewer rows for each parameter, the folds' curvatures differ too much to be shared.
const LEAST_ROWS_A_PARAMETER: usize = 20;
const MOST_FOLDS: usize = 20;
/// Beyond these, the folds do better apart.
const MOST_ITERATIONS: usize = 20;

/// For each fold of training and validation rows, its models at the first penalties: as many as
/// suit this method, which may be none.
pub(super) fn fit_together(
    path: &PenaltyPath,
    rows: &Rows<'_>,
    folds: &[(&[usize], &[usize])],
    run: &Run,
) -> Result<Vec<Vec<LinearModel>>> {
    let (link, mut models) = (Link::of(rows.target()), vec![Vec::new(); folds.len()]);
    let Some((marked, weights)) = mark(rows, folds) else { return Ok(models) };
    let (sample, share) =
        (sample(rows.into())?, weights.iter().sum::<f64>() / folds.len() as f64 / rows.total_weight());
    let whole = PenalisedLogLoss::new(rows.into(), sample.as_ref().map(Sample::source), 0.0, path.intercept, run);
    let mut start = whole.start(None).repeat(folds.len());
    let mut cost =
        Together { whole, marked, share, l2: Vec::new(), last: Default::default(), measured: (f64::NAN, 0.0) };
    let tolerance = path.tolerance / folds.len() as f64;
    let optimizer = Lbfgs { tolerance, max_iterations: path.max_iterations.min(MOST_ITERATIONS), ..Lbfgs::default() };
    for penalty in path.penalties.iter().take_while(|penalty| penalty.l1 == 0.0 && penalty.l2 > 0.0) {
        cost.l2 = weights.iter().map(|weight| penalty.l2 * if path.per_row { *weight } else { 1.0 }).collect();
        let found = optimizer.minimize(&mut cost, start, run)?;
        let misleads = |curvature: &Curvature| curvature.overstatement(rows) > HARMLESS_OVERSTATEMENT;
        if !found.converged || cost.whole.curvature.as_ref().is_some_and(misleads) {
            break;
        }
        let history = History { iterations: found.iterations(), ..History::default() };
        for (own, theta) in models.iter_mut().zip(found.theta.chunks_exact(found.theta.len() / folds.len())) {
            own.push(LinearModel::new(link, theta.to_vec(), history.clone())?);
        }
        // The loss and its gradient are known there, so the first step under the next penalty is free.
        start = cost.last.0.clone();
    }
    Ok(models)
}

/// The rows with each class replaced by `class + classes · fold`, for the fold that leaves the row
/// out, and each fold's training weight. `None` unless the rows are many for the parameters, and
/// each fold trains on all classes and on all rows but some of its own.
fn mark<'a>(rows: &'a Rows<'a>, folds: &[(&[usize], &[usize])]) -> Option<(Rows<'a>, Vec<f64>)> {
    let (classes, codes) = (rows.target().classes()?, rows.target().codes());
    let parameters = (rows.x().columns() + 1) * Link::of(rows.target()).scores();
    sample_size(rows.into()).filter(|_| rows.len() >= LEAST_ROWS_A_PARAMETER * parameters)?;
    if !(2..=MOST_FOLDS).contains(&folds.len()) || classes < 2 {
        return None;
    }
    let (mut left_out_by, mut weights) = (vec![folds.len(); rows.len()], Vec::new());
    for (fold, (train, _)) in folds.iter().enumerate() {
        let (mut trains, mut class_weights) = (vec![false; rows.len()], vec![0.0; classes]);
        for &row in *train {
            (!std::mem::replace(&mut trains[row], true)).then_some(())?;
            class_weights[codes[row] as usize] += rows.weight(row);
        }
        for row in (0..rows.len()).filter(|&row| !trains[row]) {
            (std::mem::replace(&mut left_out_by[row], fold) == folds.len()).then_some(())?;
        }
        class_weights.iter().all(|&weight| weight > 0.0).then_some(())?;
        weights.push(class_weights.iter().sum());
    }
    let codes = codes.iter().zip(left_out_by).map(|(code, fold)| code + (classes * fold) as u32).collect();
    let target = Target::Classes { codes, count: classes * (folds.len() + 1) };
    Some((rows.with_features(rows.x().view()).ok()?.with_target(target).ok()?, weights))
}

/// The sum of the folds' costs, over one fold's parameters after another's.
struct Together<'a> {
    /// The cost of all rows, which holds the curvature.
    whole: PenalisedLogLoss<'a>,
    marked: Rows<'a>,
    /// The mean share of the weight that a fold trains on.
    share: f64,
    l2: Vec<f64>,
    /// The last parameters evaluated, with the loss and its gradient there.
    last: (Vec<f64>, f64, Vec<f64>),
    /// The loss when the curvature was measured, and the penalty that it was last given.
    measured: (f64, f64),
}

impl Objective for Together<'_> {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let (folds, outputs) = (self.l2.len(), self.whole.outputs);
        if self.last.0 != theta {
            let affine = Affine::new(&transposed(theta, folds, outputs), folds * outputs);
            let (loss, sums) = self.marked.sum(&EachFold { affine: &affine, outputs }, self.whole.run)?;
            affine.unpad(&sums, gradient);
            self.last = (theta.to_vec(), loss, transposed(gradient, theta.len() / affine.outputs, outputs));
        }
        gradient.copy_from_slice(&self.last.2);
        let (size, mut cost) = (theta.len() / folds, self.last.1);
        for ((theta, gradient), &l2) in theta.chunks_exact(size).zip(gradient.chunks_exact_mut(size)).zip(&self.l2) {
            self.whole.l2 = l2;
            cost = self.whole.penalise(theta, cost, gradient)?;
        }
        Ok(cost)
    }

    fn measure_curvature(&mut self, theta: &[f64]) -> Result<bool> {
        /// The share by which the loss may move before the curvature is measured again.
        const LASTS: f64 = 0.01;
        let (folds, loss, run) = (self.l2.len(), self.last.1, self.whole.run);
        let l2 = self.l2.iter().sum::<f64>() / folds as f64 / self.share;
        let same_penalty = std::mem::replace(&mut self.measured.1, l2) == l2;
        if (loss / self.measured.0 - 1.0).abs() < LASTS
            && self.whole.curvature.as_mut().is_some_and(|curvature| same_penalty || curvature.penalise(l2, run))
        {
            return Ok(false);
        }
        let mut mean = vec![0.0; theta.len() / folds];
        theta.chunks_exact(mean.len()).for_each(|own| add_scaled(1.0 / folds as f64, own, &mut mean));
        (self.whole.l2, self.measured.0) = (l2, loss);
        Ok(self.whole.measure(&mean)?.knows_correlations())
    }

    /// It judges that for itself, across penalties.
    fn curvature_lasts(&self) -> f64 {
        0.0
    }

    fn precondition(&self, vector: &mut [f64]) {
        vector.iter_mut().for_each(|value| *value /= self.share);
        vector.chunks_exact_mut(vector.len() / self.l2.len()).for_each(|own| self.whole.precondition(own));
    }
}

/// A matrix of so many `rows`, whose cells hold `cell` numbers each, with rows and columns exchanged.
fn transposed(values: &[f64], rows: usize, cell: usize) -> Vec<f64> {
    let columns = values.len() / rows / cell;
    (0..rows * columns).flat_map(|at| &values[(at % rows * columns + at / rows) * cell..][..cell]).copied().collect()
}

/// The pass over marked rows that sums all folds' losses, and the gradient of each.
#[derive(Serialize)]
struct EachFold<'a> {
    /// It gives one fold's `outputs` scores after another's.
    affine: &'a Affine,
    outputs: usize,
}

impl Pass for EachFold<'_> {
    type Sum = (f64, Aligned<f64>);

    fn zero(&self) -> Self::Sum {
        (0.0, Aligned::zeros(self.affine.len()))
    }

    fn sum_size(&self) -> usize {
        self.affine.len()
    }

    fn add(&self, block: &Block<'_>, (loss, gradient): &mut Self::Sum, lines: &mut Scratch) {
        let (width, stride, count) = (self.affine.outputs, self.affine.stride, self.outputs.max(2) as u32);
        let (folds, rows) = (width / self.outputs, block.rows);
        self.affine.scores(block.x, rows, lines);
        // Each fold's scores count as those of further rows.
        let (mut scores, mut classes, mut weights) = (Vec::with_capacity(2 * rows * width), Vec::new(), Vec::new());
        let (left_out_by, own): (Vec<_>, Vec<_>) =
            block.classes.iter().map(|code| (code / count, code % count)).unzip();
        for fold in 0..folds {
            let (first, outputs) = (fold * self.outputs, self.outputs);
            match outputs {
                1 => scores.extend(lines.chunks_exact(stride).map(|line| line[first])),
                _ => lines.chunks_exact(stride).for_each(|line| scores.extend(&line[first..first + outputs])),
            }
            classes.extend(&own);
            weights.extend(left_out_by.iter().map(|&by| f64::from(by != fold as u32)));
            weights[fold * rows..].iter_mut().zip(block.weights.unwrap_or_default()).for_each(|(own, by)| *own *= by);
        }
        let all = Block { rows: folds * rows, classes: &classes, weights: Some(&weights), ..*block };
        *loss += loss_and_slopes(&all, &mut scores, self.outputs, self.outputs);
        for (slopes, first) in scores.chunks_exact(rows * self.outputs).zip((0..).step_by(self.outputs)) {
            let lines = lines.chunks_exact_mut(stride);
            match self.outputs {
                1 => lines.zip(slopes).for_each(|(line, slope)| line[first] = *slope),
                size => {
                    lines.zip(slopes.chunks(size)).for_each(|(line, own)| line[first..][..size].copy_from_slice(own))
                }
            }
        }
        self.affine.add_gradient(block.x, lines, gradient);
    }
}
