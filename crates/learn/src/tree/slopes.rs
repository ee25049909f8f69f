//! What boosting knows about each row: its scores so far, and the loss's slope in them.

use schuss_core::{Merge, Rows, Run, Target};
use schuss_kernels::dense::dot;
use schuss_kernels::histogram::{Scale, Sums};
use schuss_kernels::transcendental::{sigmoid, softplus};

use super::grow::Members;
use crate::link::{Link, softmax};

const TASK_ROWS: usize = 1 << 12;

/// The state of the given rows, followed by that of their validation rows.
pub(super) struct RowState {
    link: Link,
    /// Numbers, less their mean and divided by `unit`, or class codes.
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
}

impl RowState {
    pub fn new(rows: &Rows<'_>, training: &[u32], validation: &[u32], weights_count: bool) -> Self {
        let (link, mut answers, mut weights) = (Link::of(rows.target()), Vec::new(), Vec::new());
        for part in [Some(rows), rows.validation()].into_iter().flatten() {
            match part.target() {
                Target::Classes { codes, .. } => answers.extend(codes.iter().map(|&code| f64::from(code))),
                Target::Numbers(numbers) => answers.extend(&**numbers),
                Target::None => {}
            }
            weights.extend((0..part.len()).map(|row| part.weight(row)));
        }
        let [training_weights, validation_weights] = [training, validation].map(|members| {
            let mut own = vec![0.0; weights.len()];
            members.iter().for_each(|&row| own[row as usize] = weights[row as usize]);
            own
        });
        let total_weights = [&training_weights, &validation_weights].map(|weights| weights.iter().sum::<f64>());
        // Counts share a word with curvatures, so together they must stay near the number of rows.
        let most = if weights_count { ((1 << 24) / training.len()).max(4) as f64 } else { 1.0 };
        let counts: Vec<u32> = training_weights.iter().map(|weight| weight.round().clamp(1.0, most) as u32).collect();
        let total_count = training.iter().map(|&row| u64::from(counts[row as usize])).sum();

        let (base, unit) = match link.classes() {
            None => standardise(&mut answers, &training_weights, training),
            Some(classes) => {
                let mut class_weights = vec![0.0; classes];
                answers
                    .iter()
                    .zip(&training_weights)
                    .for_each(|(&class, weight)| class_weights[class as usize] += weight);
                (link.prior(&class_weights), 1.0)
            }
        };
        let start = |base: &f64| vec![if link == Link::Identity { 0.0 } else { *base }; answers.len()];
        let scores: Vec<Vec<f64>> = base.iter().map(start).collect();
        let (slopes, magnitudes) = (scores.clone(), Vec::new());
        Self {
            link,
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
        }
    }

    /// The number of rows, validation rows included.
    pub fn len(&self) -> usize {
        self.answers.len()
    }

    /// The mean weight of a training row, or of a copy of one if weights count as copies.
    pub fn mean_weight(&self) -> f64 {
        self.total_weights[0] / self.total_count as f64
    }

    /// Finds the slopes at the current scores. Returns the mean training and validation losses.
    pub fn differentiate(&mut self, run: &Run) -> [f64; 2] {
        let mut all_slopes = std::mem::take(&mut self.slopes);
        let mut chunks: Vec<_> = all_slopes.iter_mut().map(|slopes| slopes.chunks_mut(TASK_ROWS)).collect();
        let tasks = (0..self.len())
            .step_by(TASK_ROWS)
            .map(|first| (first, chunks.iter_mut().flat_map(Iterator::next).collect()));
        let parts = run.map(tasks, |(first, mut slopes): (usize, Vec<&mut [f64]>)| {
            let rows = first..first + slopes[0].len();
            let losses = self.losses_and_slopes(rows.clone(), &mut slopes);
            let (training, validation) = (&self.training_weights[rows.clone()], &self.validation_weights[rows]);
            let magnitudes: Vec<_> = slopes.iter().map(|slopes| self.magnitudes_of(slopes, training)).collect();
            ((dot(&losses, training), dot(&losses, validation)), magnitudes)
        });
        let merged = parts.into_iter().reduce(|mut sum, part| {
            sum.merge(part);
            sum
        });
        let ((training, validation), magnitudes) = merged.unwrap_or_default();
        (self.slopes, self.magnitudes) = (all_slopes, magnitudes);
        [training / self.total_weights[0], validation / self.total_weights[1]]
    }

    fn losses_and_slopes(&self, rows: std::ops::Range<usize>, slopes: &mut [&mut [f64]]) -> Vec<f64> {
        let (answers, first_scores) = (&self.answers[rows.clone()], &self.scores[0][rows.clone()]);
        match self.link {
            Link::Identity => {
                slopes[0].iter_mut().zip(first_scores.iter().zip(answers)).for_each(|(slope, (z, y))| *slope = z - y);
                slopes[0].iter().map(|error| error * error / 2.0).collect()
            }
            Link::Logit => {
                let mut losses: Vec<f64> = first_scores.iter().zip(answers).map(|(z, y)| z * (1.0 - 2.0 * y)).collect();
                slopes[0].copy_from_slice(&losses);
                sigmoid(slopes[0]);
                softplus(&mut losses);
                slopes[0].iter_mut().zip(answers).for_each(|(slope, y)| *slope *= 1.0 - 2.0 * y);
                losses
            }
            Link::Softmax(classes) => {
                let mut table: Vec<f64> =
                    rows.clone().flat_map(|row| self.scores.iter().map(move |z| z[row])).collect();
                let mut losses = vec![0.0; rows.len()];
                softmax(&mut table, classes, classes, |i, log_total| {
                    // A validation row of a class that training lacks must not drown the others.
                    losses[i] = (log_total - self.scores[answers[i] as usize][rows.start + i]).min(40.0);
                });
                for (class, slopes) in slopes.iter_mut().enumerate() {
                    for (i, slope) in slopes.iter_mut().enumerate() {
                        *slope = table[i * classes + class] - f64::from(answers[i] == class as f64);
                    }
                }
                losses
            }
        }
    }

    /// For log loss a slope is `p` or `p − 1`, so it also gives the curvature `p·(1 − p)`.
    #[inline(always)]
    fn curvature(&self, slope: f64) -> f64 {
        if self.link == Link::Identity { 1.0 } else { slope.abs() * (1.0 - slope.abs()) }
    }

    fn magnitudes_of(&self, slopes: &[f64], weights: &[f64]) -> (f64, f64) {
        let mut each: Vec<f64> = slopes.iter().map(|slope| slope.abs()).collect();
        let gradients = dot(&each, weights);
        each.iter_mut().for_each(|slope| *slope = self.curvature(*slope));
        (gradients, dot(&each, weights))
    }

    /// Sets each row's integer gradient and curvature for one score, and returns their scale.
    pub fn quantise(&self, score: usize, sums: &mut [Sums], run: &Run) -> Scale {
        let (gradients, curvatures) = self.magnitudes[score];
        let scale = Scale::new(gradients, curvatures, self.total_count);
        run.map(sums.chunks_mut(4 * TASK_ROWS).enumerate(), |(task, sums)| {
            let rows = 4 * TASK_ROWS * task..4 * TASK_ROWS * task + sums.len();
            let (slopes, weights, counts) =
                (&self.slopes[score][rows.clone()], &self.training_weights[rows.clone()], &self.counts[rows]);
            scale.fill(sums, |i| (weights[i] * slopes[i], weights[i] * self.curvature(slopes[i]), counts[i]));
        });
        scale
    }

    /// Adds each leaf's value to one score of its members.
    pub fn add_leaves(&mut self, score: usize, leaves: &[(f64, &Members<'_>)], run: &Run) {
        const STRETCH: usize = 1 << 15;
        run.map(self.scores[score].chunks_mut(STRETCH).enumerate(), |(task, scores)| {
            let first = task * STRETCH;
            for (value, members) in leaves {
                for rows in [&*members.learners, &*members.riders] {
                    let before = |limit: usize| rows.partition_point(|&row| (row as usize) < limit);
                    rows[before(first)..before(first + STRETCH)]
                        .iter()
                        .for_each(|&row| scores[row as usize - first] += value);
                }
            }
        });
    }
}

/// Centres the numbers on their weighted mean and divides by a power of two near their range.
/// Returns the mean and that unit.
fn standardise(numbers: &mut [f64], weights: &[f64], training: &[u32]) -> (Vec<f64>, f64) {
    let origin = numbers[training[0] as usize];
    let reach = training.iter().map(|&row| (numbers[row as usize] / 2.0 - origin / 2.0).abs()).fold(0.0, f64::max);
    let unit = if reach > 0.0 { reach.log2().floor().exp2() } else { 1.0 };
    numbers.iter_mut().for_each(|number| *number = (*number / unit - origin / unit).clamp(-1e100, 1e100));
    let mean = dot(numbers, weights) / weights.iter().sum::<f64>();
    numbers.iter_mut().for_each(|number| *number -= mean);
    (vec![origin + mean * unit], unit)
}
