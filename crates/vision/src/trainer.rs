//! Mini-batch training of a [`ConvNet`].
//!
//! Hidden layers step along their momentum with all its singular values set to about 1 (Keller Jordan's Muon), so
//! that rare directions are learnt as fast as common ones. Biases and the outer layers take Adam's step.

use schuss_core::{Error, Result, Rng, Run};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::network::{Kernels, Start, Update};

use crate::convolution::{by_columns, by_rows, multiply};
use crate::network::Weights;
use crate::{Backprop, ConvNet, Maps};

const MOMENTUM: f32 = 0.95;
const SQUARE_DECAY: f64 = 0.99;
/// The most points in the curve of losses.
const CURVE_POINTS: usize = 100;

/// A summed loss, and the number of things that it is summed over.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Loss {
    /// The sum.
    pub sum: f64,
    /// The number of things, or their weight.
    pub count: f64,
}

impl std::ops::AddAssign for Loss {
    fn add_assign(&mut self, other: Self) {
        (self.sum, self.count) = (self.sum + other.sum, self.count + other.count);
    }
}

/// One thread's share of one mini-batch.
pub struct Pupil<'a> {
    /// Random numbers of its own.
    pub rng: Rng,
    /// Its place among all shares of all steps.
    pub number: usize,
    network: &'a ConvNet,
    backprop: &'a mut Backprop,
    loss: Loss,
}

impl Pupil<'_> {
    /// Learns from one example, with a `cost` as in [`Backprop::add`].
    pub fn learn(&mut self, input: &Maps, cost: impl FnOnce(&Maps, &mut [f32]) -> Loss) {
        self.loss += self.backprop.add(self.network, input, cost);
    }
}

/// How long and how fast a network trains.
#[derive(Clone, Copy, Debug)]
pub struct Regimen<'a> {
    /// What progress is reported as.
    pub stage: &'a str,
    /// The number of mini-batches.
    pub steps: usize,
    /// The shares of a mini-batch. They are fixed, so that the number of threads changes no result.
    pub shares: usize,
    /// The greatest learning rate. It rises to this at first, and falls in a straight line to 0.
    pub rate: f64,
    /// Each step shrinks the hidden weights by this times the rate.
    pub decay: f64,
}

impl Regimen<'_> {
    /// Trains `network`, calling `lesson` once for each share of each step. Returns the mean loss in each of up to a
    /// hundred equal stretches of the steps, and leaves the weights rounded to half precision.
    pub fn train(&self, network: &mut ConvNet, run: &Run, lesson: impl Fn(&mut Pupil<'_>) + Sync) -> Result<Vec<f64>> {
        let mut shares: Vec<Backprop> = (0..self.shares).map(|_| Backprop::new(network)).collect();
        let last = network.weights.iter().rposition(|weights| weights.width > 0);
        let past = |(number, weights)| Past::new(weights, number > 0 && Some(number) != last);
        let mut pasts: Vec<Past> = network.weights.iter().enumerate().map(past).collect();
        let mut curve = vec![Loss::default(); self.steps.min(CURVE_POINTS)];
        for step in 0..self.steps {
            run.check()?;
            let mut loss = Loss::default();
            let losses = run.map(shares.iter_mut().enumerate(), |(share, backprop)| {
                backprop.sums.iter_mut().for_each(|sum| sum.fill(0.0));
                let number = step * self.shares + share;
                let mut pupil = Pupil { rng: run.rng(number as u64), number, network, backprop, loss: Loss::default() };
                lesson(&mut pupil);
                pupil.loss
            });
            losses.into_iter().for_each(|share| loss += share);
            run.map(network.weights.iter_mut().zip(&mut pasts).enumerate(), |(layer, (weights, past))| {
                past.gather(shares.iter().map(|share| &share.sums[layer][..]), loss.count);
                past.step(weights, step, self.rate_at(step), self.decay);
            });
            curve[step * self.steps.min(CURVE_POINTS) / self.steps] += loss;
            run.progress(self.stage, step + 1, self.steps);
        }
        network.round();
        if !network.parameters().iter().all(|weight| weight.is_finite()) {
            return Err(Error::data("the network's weights overflowed").with_help("lower the learning rate"));
        }
        Ok(curve.iter().map(|loss| loss.sum / loss.count.max(f64::MIN_POSITIVE)).collect())
    }

    fn rate_at(&self, step: usize) -> f64 {
        let warming = (step + 1) as f64 / (self.steps / 10).clamp(1, 100) as f64;
        self.rate * warming.min(1.0) * (1.0 - step as f64 / self.steps as f64)
    }
}

/// What the optimiser keeps of one layer.
struct Past {
    /// How many of the first numbers take the orthogonal step.
    hidden: usize,
    gradient: Aligned<f32>,
    means: Aligned<f32>,
    squares: Aligned<f32>,
}

impl Past {
    fn new(weights: &Weights<f32>, is_hidden: bool) -> Self {
        let len = weights.lines.len();
        let hidden = if is_hidden { len - weights.width } else { 0 };
        Self {
            hidden,
            gradient: Aligned::zeros(len),
            means: Aligned::zeros(len),
            squares: Aligned::zeros(len - hidden),
        }
    }

    fn gather<'a>(&mut self, sums: impl Iterator<Item = &'a [f32]>, count: f64) {
        self.gradient.fill(0.0);
        sums.for_each(|sum| f32::add_to(sum, &mut self.gradient));
        let share = if count > 0.0 { count.recip() as f32 } else { 0.0 };
        self.gradient.iter_mut().for_each(|slope| *slope *= share);
    }

    fn step(&mut self, weights: &mut Weights<f32>, step: usize, rate: f64, decay: f64) {
        let (matrix, rest) = weights.lines.split_at_mut(self.hidden);
        let (direction, rest_gradient) = self.gradient.split_at_mut(self.hidden);
        let (means, rest_means) = self.means.split_at_mut(self.hidden);

        let filled = |kept: f64| 1.0 - kept.powf(step as f64 + 1.0);
        let update = Update { rate: rate * filled(SQUARE_DECAY).sqrt() / filled(0.9), penalty: 0.0, momentum: 0.9 };
        f32::adam(update, [SQUARE_DECAY, 1e-9], rest_gradient, [rest, rest_means, &mut self.squares]);

        if !matrix.is_empty() {
            for (slope, mean) in direction.iter_mut().zip(means) {
                // A dead unit's momentum would otherwise decay into subnormal numbers, which are slow.
                *mean = if mean.abs() > 1e-15 { MOMENTUM * *mean + *slope } else { *slope };
                *slope += MOMENTUM * *mean;
            }
            orthogonalise(direction, weights.width);
            // This gives each weight a step of about the size that Adam's would have.
            let length = (rate * 0.2 * (weights.width.max(self.hidden / weights.width) as f64).sqrt()) as f32;
            let kept = (1.0 - rate * decay) as f32;
            for (weight, slope) in matrix.iter_mut().zip(direction) {
                *weight = if weight.abs() > 1e-15 { kept * *weight } else { 0.0 } - length * *slope;
            }
        }
        weights.turn();
    }
}

/// Brings the singular values of a matrix of lines of `width` near 1, by five Newton–Schulz steps of degree five.
fn orthogonalise(matrix: &mut [f32], width: usize) {
    const TERMS: [f32; 3] = [3.4445, -4.775, 2.0315];
    let share = (schuss_kernels::dense::dot(matrix, matrix).sqrt() + 1e-20).recip();
    matrix.iter_mut().for_each(|value| *value = if (*value * share).abs() > 1e-9 { *value * share } else { 0.0 });
    let [mut gram, mut factor] = [(); 2].map(|()| Aligned::zeros(width * width));
    let mut next = Aligned::zeros(matrix.len());
    for _ in 0..5 {
        multiply(Start::Zero, by_columns(matrix, width), matrix, width, &mut gram);
        multiply(Start::Zero, by_rows(&gram, width), &gram, width, &mut factor);
        factor.iter_mut().zip(gram.iter()).for_each(|(square, gram)| *square = TERMS[2] * *square + TERMS[1] * gram);
        factor.iter_mut().step_by(width + 1).for_each(|diagonal| *diagonal += TERMS[0]);
        multiply(Start::Zero, by_rows(matrix, width), &factor, width, &mut next);
        matrix.copy_from_slice(&next);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn singular_values_of_very_different_sizes_all_come_near_one() {
        let mut matrix = vec![0.0; 32 * 16];
        (0..16).for_each(|i| matrix[2 * i * 16 + i] = -100.0 * 0.75_f32.powi(i as i32));
        orthogonalise(&mut matrix, 16);
        assert!((0..16).all(|i| (0.65..1.25).contains(&-matrix[2 * i * 16 + i])), "{matrix:?}");
        assert_eq!(matrix.iter().filter(|value| **value != 0.0).count(), 16);
    }
}
