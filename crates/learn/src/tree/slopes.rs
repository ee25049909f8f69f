//! What boosting knows about each row: its scores so far, and the loss's slope in them.

pub(super) mod share;

use schuss_core::{Merge, Result, Rows, Run, Target};
use schuss_kernels::dense::dot;
use schuss_kernels::transcendental::exp;
use schuss_kernels::trees::histogram::{Scale, Sums};
use schuss_kernels::trees::routing::Branch;
use schuss_kernels::trees::slopes::{log_loss, magnitudes, quantise, squared_error};

use super::Trees;
use super::binning::Binned;
use super::grown::Grown;
use super::loss::{BoostingLoss, Loss, weighted_quantile};
use crate::link::Link;

const TASK_ROWS: usize = 1 << 12;
/// The rows are padded to a multiple of this, for the kernels' sake.
const PADDING: usize = 16;

/// The state of the given rows, followed by that of their validation rows and of padding without weight.
pub(super) struct RowState {
    link: Link,
    pub loss: Loss,
    /// Class codes, or numbers: unless scores are their logarithms, less `origin` and divided by `unit`.
    answers: Vec<f64>,
    /// Each row's weight in the training loss and in the validation loss; one of them is zero.
    training_weights: Vec<f64>,
    validation_weights: Vec<f64>,
    total_weights: [f64; 2],
    /// How many rows each row counts as in a leaf.
    counts: Vec<u32>,
    total_count: u64,
    /// For each score in turn, a number for every row.
    scores: Vec<Vec<f64>>,
    slopes: Vec<Vec<f64>>,
    /// For each score, the weighted sums of the absolute slopes and of the curvatures.
    magnitudes: Vec<(f64, f64)>,
    /// The scores before any tree, in the target's own units.
    pub base: Vec<f64>,
    /// What a score of 1 is in the target's own units; this keeps squares far from overflow.
    pub unit: f64,
    origin: f64,
}

impl RowState {
    pub fn new(rows: &Rows<'_>, training: &[u32], validation: &[u32], weights_count: bool, loss: Loss) -> Self {
        let (link, mut answers, mut weights) = (Link::of(rows.target()), Vec::new(), Vec::new());
        for part in [Some(rows), rows.validation()].into_iter().flatten() {
            match part.target() {
                Target::Classes { codes, .. } => answers.extend(codes.iter().map(|&code| f64::from(code))),
                Target::Numbers(numbers) => answers.extend(&**numbers),
                Target::None => {}
            }
            weights.extend((0..part.len()).map(|row| part.weight(row)));
        }
        answers.resize(answers.len().next_multiple_of(PADDING), 0.0);
        let [training_weights, validation_weights] = [training, validation].map(|members| {
            let mut own = vec![0.0; answers.len()];
            members.iter().for_each(|&row| own[row as usize] = weights[row as usize]);
            own
        });
        let total_weights = [&training_weights, &validation_weights].map(|weights| weights.iter().sum::<f64>());
        // Counts share a word with curvatures, so together they must stay near the number of rows.
        let most = if weights_count { ((1 << 24) / training.len()).max(4) as f64 } else { 1.0 };
        let counts: Vec<u32> = training_weights.iter().map(|weight| weight.round().clamp(1.0, most) as u32).collect();
        let total_count = training.iter().map(|&row| u64::from(counts[row as usize])).sum();

        let is_standardised = link == Link::Identity && !loss.is_logarithmic();
        let (origin, unit) =
            if is_standardised { standardise(&mut answers, &training_weights, training) } else { (0.0, 1.0) };
        let start = match link.classes() {
            Some(classes) => {
                let mut class_weights = vec![0.0; classes];
                answers
                    .iter()
                    .zip(&training_weights)
                    .for_each(|(&class, weight)| class_weights[class as usize] += weight);
                link.prior(&class_weights)
            }
            None if !is_standardised => vec![(dot(&answers, &training_weights) / total_weights[0]).max(1e-300).ln()],
            None if loss.leaf_quantile().is_some() => {
                let pair = |&row: &u32| (answers[row as usize], training_weights[row as usize]);
                vec![loss.best_constant(&mut Vec::from_iter(training.iter().map(pair)))]
            }
            None => vec![0.0],
        };
        let base = start.iter().map(|score| origin + score * unit).collect();
        let scores: Vec<Vec<f64>> = start.iter().map(|&score| vec![score; answers.len()]).collect();
        let (slopes, magnitudes) = (scores.clone(), Vec::new());
        Self {
            link,
            loss,
            answers,
            training_weights,
            validation_weights,
            total_weights,
            counts,
            total_count,
            scores,
            slopes,
            magnitudes,
            base,
            unit,
            origin,
        }
    }

    /// Takes the scores that `earlier` trees give.
    pub fn resume(&mut self, earlier: &Trees, rows: &Rows<'_>, run: &Run) -> Result<()> {
        let (mut first, width) = (0, self.scores.len());
        for part in [Some(rows), rows.validation()].into_iter().flatten() {
            for (at, score) in earlier.raw_scores(part.x(), run)?.into_iter().enumerate() {
                self.scores[at % width][first + at / width] = (score - self.origin) / self.unit;
            }
            first += part.len();
        }
        self.base.clone_from(&earlier.base);
        Ok(())
    }

    /// What a loss of 1 is in the target's own units.
    pub fn loss_unit(&self) -> f64 {
        if matches!(self.loss.kind, BoostingLoss::Absolute | BoostingLoss::Quantile) {
            self.unit
        } else {
            self.unit * self.unit
        }
    }

    /// About the curvature of a row of weight 1.
    pub fn usual_curvature(&self) -> f64 {
        if self.loss.kind == BoostingLoss::Poisson { self.base[0].exp() } else { 1.0 }
    }

    /// Gives each leaf the share `rate` of the best constant for the errors of its `learners`.
    pub fn refit(&self, branches: &mut [Branch], learners: &[u32], rate: f64, binned: &Binned, run: &Run) {
        let (tree, mut leaves) = (Grown::numbered(branches), vec![0.0; self.len()]);
        add_leaves(&tree, binned, &mut leaves, run);
        let mut errors = vec![Vec::new(); branches.len()];
        for row in learners.iter().map(|&row| row as usize) {
            errors[leaves[row] as usize].push((self.answers[row] - self.scores[0][row], self.training_weights[row]));
        }
        run.map(branches.iter_mut().zip(errors), |(branch, mut errors)| {
            if let Branch::Leaf(value) = branch {
                *value = rate * self.loss.best_constant(&mut errors);
            }
        });
    }

    /// The number of rows, validation rows and padding included.
    pub fn len(&self) -> usize {
        self.answers.len()
    }

    /// The mean weight of a training row, or of a copy of one if weights count as copies.
    pub fn mean_weight(&self) -> f64 {
        self.total_weights[0] / self.total_count as f64
    }

    /// Adds the `newest` trees, one or none for each score, and finds the slopes at the new scores.
    /// Returns the mean training and validation losses.
    pub fn advance(&mut self, mut newest: &[Grown], binned: &Binned, run: &Run) -> [f64; 2] {
        if self.loss.kind == BoostingLoss::Huber {
            std::mem::take(&mut newest).iter().for_each(|tree| add_leaves(tree, binned, &mut self.scores[0], run));
            let sizes = self.scores[0].iter().zip(&self.answers).map(|(score, answer)| (score - answer).abs());
            let counted = sizes.zip(self.training_weights.iter().copied()).filter(|pair| pair.1 > 0.0);
            self.loss.knee = weighted_quantile(&mut Vec::from_iter(counted), self.loss.quantile);
        }
        let (mut all_scores, mut all_slopes) = (std::mem::take(&mut self.scores), std::mem::take(&mut self.slopes));
        let mut chunks = [&mut all_scores, &mut all_slopes]
            .map(|all| all.iter_mut().map(|numbers| numbers.chunks_mut(TASK_ROWS)).collect::<Vec<_>>());
        let tasks = (0..self.len()).step_by(TASK_ROWS).map(|first| {
            (first, chunks.each_mut().map(|chunks| chunks.iter_mut().flat_map(Iterator::next).collect::<Vec<_>>()))
        });
        let parts = run.map(tasks, |(first, [mut scores, mut slopes])| {
            newest.iter().zip(&mut scores).for_each(|(tree, scores)| tree.add_leaves(binned, first, scores));
            let rows = first..first + slopes[0].len();
            let losses = losses_and_slopes(self.link, self.loss, &scores, &self.answers[rows.clone()], &mut slopes);
            let (training, validation) = (&self.training_weights[rows.clone()], &self.validation_weights[rows]);
            let validation = if self.total_weights[1] > 0.0 { dot(&losses, validation) } else { 0.0 };
            let mut magnitudes: Vec<_> = slopes.iter().map(|slopes| magnitudes(slopes, training)).collect();
            if self.loss.kind != BoostingLoss::Auto {
                magnitudes[0].1 = dot(&self.curvatures(first, scores[0]), training);
            }
            ((dot(&losses, training), validation), magnitudes)
        });
        let merged = parts.into_iter().reduce(|mut sum, part| {
            sum.merge(part);
            sum
        });
        let ((training, validation), magnitudes) = merged.unwrap_or_default();
        (self.scores, self.slopes, self.magnitudes) = (all_scores, all_slopes, magnitudes);
        [training / self.total_weights[0], validation / self.total_weights[1]]
    }

    /// Under an unusual loss, the curvature at the `scores` of the rows from `first` on.
    fn curvatures(&self, first: usize, scores: &[f64]) -> Vec<f64> {
        scores.iter().zip(&self.answers[first..]).map(|(&score, &answer)| self.loss.at(score, answer)[2]).collect()
    }

    /// Sets each row's integer gradient and curvature for one score, and returns their scale.
    pub fn quantise(&self, score: usize, sums: &mut Vec<Sums>, run: &Run) -> Scale {
        const STRETCH: usize = 4 * TASK_ROWS;
        let ((gradients, curvatures), usual) = (self.magnitudes[score], self.loss.kind == BoostingLoss::Auto);
        let curved = self.link != Link::Identity || !usual;
        let scale = Scale::new(gradients, if curved { curvatures } else { self.total_weights[0] }, self.total_count);
        sums.resize(self.len(), Sums::default());
        run.map(sums.chunks_mut(STRETCH).zip((0..).step_by(STRETCH)), |(sums, first)| {
            let (slopes, weights) = (&self.slopes[score][first..], &self.training_weights[first..]);
            if usual {
                return quantise(&scale, curved, slopes, weights, &self.counts[first..], sums);
            }
            // A Newton step is the mean of slope over curvature, weighted by curvature.
            let curvatures = self.curvatures(first, &self.scores[0][first..][..sums.len()]);
            let each = curvatures.iter().zip(slopes).zip(weights);
            let (steps, weights): (Vec<f64>, Vec<f64>) = each.map(|((h, g), weight)| (g / h, weight * h)).unzip();
            quantise(&scale, false, &steps, &weights, &self.counts[first..], sums);
        });
        scale
    }
}

/// Returns the loss of each row, and sets its slope in each score.
pub(super) fn losses_and_slopes(
    link: Link,
    loss: Loss,
    scores: &[&mut [f64]],
    answers: &[f64],
    slopes: &mut [&mut [f64]],
) -> Vec<f64> {
    let mut losses = vec![0.0; answers.len()];
    match link {
        _ if loss.kind != BoostingLoss::Auto => {
            for (row, (own, slope)) in losses.iter_mut().zip(&mut *slopes[0]).enumerate() {
                [*own, *slope, _] = loss.at(scores[0][row], answers[row]);
            }
        }
        Link::Identity => squared_error(scores[0], answers, &mut losses, slopes[0]),
        Link::Logit => log_loss(scores[0], answers, &mut losses, slopes[0]),
        Link::Softmax(_) => softmax_loss(scores, answers, &mut losses, slopes),
    }
    losses
}

fn add_leaves(tree: &Grown, binned: &Binned, scores: &mut [f64], run: &Run) {
    let tasks = scores.chunks_mut(TASK_ROWS).zip((0..).step_by(TASK_ROWS));
    run.map(tasks, |(scores, first)| tree.add_leaves(binned, first, scores));
}

/// Sets each row's log loss over many classes, and its slope in each class's score.
fn softmax_loss(scores: &[&mut [f64]], answers: &[f64], losses: &mut [f64], slopes: &mut [&mut [f64]]) {
    let (mut largest, mut totals) = (scores[0].to_vec(), vec![0.0; answers.len()]);
    for scores in scores {
        largest.iter_mut().zip(&**scores).for_each(|(largest, &z)| *largest = if z > *largest { z } else { *largest });
    }
    for (scores, slopes) in scores.iter().zip(&mut *slopes) {
        slopes.iter_mut().zip(scores.iter().zip(&largest)).for_each(|(slope, (z, largest))| *slope = z - largest);
        exp(slopes);
        totals.iter_mut().zip(&**slopes).for_each(|(total, odds)| *total += odds);
    }
    for (row, (loss, total)) in losses.iter_mut().zip(&mut totals).enumerate() {
        // A validation row of a class that training lacks must not drown the others.
        *loss = (largest[row] + total.ln() - scores[answers[row] as usize][row]).min(40.0);
        *total = total.recip();
    }
    for slopes in &mut *slopes {
        slopes.iter_mut().zip(&totals).for_each(|(slope, share)| *slope *= share);
    }
    answers.iter().enumerate().for_each(|(row, &class)| slopes[class as usize][row] -= 1.0);
}

/// Centres the numbers on their weighted mean and divides by a power of two near their range.
/// Returns the mean and that unit.
fn standardise(numbers: &mut [f64], weights: &[f64], training: &[u32]) -> (f64, f64) {
    let origin = numbers[training[0] as usize];
    let reach = training.iter().map(|&row| (numbers[row as usize] / 2.0 - origin / 2.0).abs()).fold(0.0, f64::max);
    let unit = if reach > 0.0 { reach.log2().floor().exp2() } else { 1.0 };
    numbers.iter_mut().for_each(|number| *number = (*number / unit - origin / unit).clamp(-1e100, 1e100));
    let mean = dot(numbers, weights) / weights.iter().sum::<f64>();
    numbers.iter_mut().for_each(|number| *number -= mean);
    (origin + mean * unit, unit)
}
