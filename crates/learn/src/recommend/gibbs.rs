//! Factors averaged over their posterior, by Gibbs sampling.

use schuss_core::summary::Feedback;
use schuss_core::{Error, Params, Result, Rng, Run};
use schuss_kernels::dense::dot;
use schuss_kernels::factor::symmetric_eigen;

use super::equations::{Equations, Prior, diverged, perturb};
use super::newcomers::describe_newcomers;
use super::taste::Loss;
use super::vectors::BLOCK;
use super::{Interactions, Taste, TasteLearner, Training, Vectors};

/// The chain starts from so many sweeps of alternating least squares with this penalty.
const FIRST_SWEEPS: usize = 6;
const FIRST_L2: f64 = 13.0;
/// The mean of the samples has a higher rank than each, but so many more factors hold nearly all of it.
const SPARE_FACTORS: usize = 4;

/// Bayesian collaborative filtering of ratings, which learns its own penalties.
///
/// Each bias and factor has a normal prior, whose mean and precision are sampled with the vectors and the noise. The
/// model is the mean of the samples' predictions, kept as its best approximation with a few more factors.
#[derive(Clone, Debug, Params)]
#[params(name = "bayesian_factors")]
pub struct BayesianFactors {
    /// The number of factors in each sample.
    #[param(default = 14, min = 1, max = 256, raises = Variance)]
    factors: usize,
    /// The number of samples that are averaged. A third as many are drawn first and discarded.
    #[param(default = 120, min = 1, max = 1_000_000)]
    samples: usize,
}

/// One side of the chain, in units of the ratings' standard deviation. Each vector begins with its bias.
struct Side<'a> {
    pairs: &'a Interactions,
    drawn: Vectors,
    /// What each drawn vector was drawn around. These have less noise, and the same mean.
    expected: Vectors,
}

impl<'a> Side<'a> {
    fn new(pairs: &'a Interactions, width: usize, rng: Rng) -> Self {
        let drawn = Vectors::random(pairs.users() + 1, width, 0.3, rng);
        Self { pairs, expected: drawn.clone(), drawn }
    }

    /// Draws the prior given the vectors, as penalties for this `noise` variance.
    fn prior(&self, noise: f64, rng: &mut Rng) -> Prior {
        let active = || (0..self.pairs.users()).map(|row| f64::from(self.pairs.row(row).len() > 0));
        let count: f64 = active().sum();
        let draw = |[mean, variance]: [f64; 2]| {
            let precision = chi_squared(count + 2.0, rng) / (count * variance + mean * mean + 0.5);
            (count * mean / (count + 1.0) + rng.normal() / ((count + 1.0) * precision).sqrt(), precision * noise)
        };
        let (means, penalties) = self.drawn.moments(active()).into_iter().map(draw).unzip();
        Prior { means, penalties }
    }

    /// Draws every vector given the `fixed` side, and returns the sum of squared errors.
    fn draw(
        &mut self,
        fixed: &Vectors,
        (mean, spread): (f32, f32),
        prior: &Prior,
        noise: f64,
        run: &Run,
    ) -> Result<f64> {
        let (width, pairs) = (fixed.width(), self.pairs);
        let blocks = self.drawn.values.chunks_mut(BLOCK * width).zip(self.expected.values.chunks_mut(BLOCK * width));
        let store = |out: &mut [f32], x: &[f64]| out.iter_mut().zip(x).for_each(|(out, &x)| *out = x as f32);
        let errors = run.try_map(blocks.enumerate(), |(block, (drawn, expected))| {
            let (mut equations, mut rng, mut errors) = (Equations::new(width), run.rng(block as u64), 0.0);
            for ((row, drawn), expected) in
                (block * BLOCK..).zip(drawn.chunks_mut(width)).zip(expected.chunks_mut(width))
            {
                equations.clear();
                for (partner, value) in pairs.row(row) {
                    let partner = fixed.row(partner);
                    equations.add(1.0, &partner[1..], (value - mean) / spread - partner[0], 1.0);
                }
                let (mut vector, root) = equations.solve(prior)?;
                store(expected, &vector);
                if pairs.row(row).len() > 0 {
                    perturb(&mut vector, &root, noise.sqrt(), &mut rng);
                    errors += equations.squared_error(&vector);
                }
                store(drawn, &vector);
            }
            Ok(errors)
        })?;
        Ok(errors.iter().sum())
    }
}

/// Wilson and Hilferty's cube of a normal number, which is close even for three degrees of freedom.
fn chi_squared(degrees: f64, rng: &mut Rng) -> f64 {
    let variance = 2.0 / (9.0 * degrees);
    degrees * (1.0 - variance + rng.normal() * variance.sqrt()).max(0.1).powi(3)
}

impl TasteLearner for BayesianFactors {
    fn fit(&self, data: Training<'_>, run: &Run) -> Result<Taste> {
        self.check()?;
        data.check(8 * self.factors)?;
        if data.feedback != Feedback::Ratings {
            return Err(Error::usage("Gibbs sampling needs ratings, not likes or implicit feedback"));
        }
        let (by_item, width, scale) = (data.pairs.transposed(), self.factors + 1, data.pairs.mean_and_spread());
        let (mut users, mut items) = (Side::new(data.pairs, width, run.rng(0)), Side::new(&by_item, width, run.rng(1)));
        let (mut rng, mut noise, discarded) = (run.rng(2), 0.5, self.samples.div_ceil(3));
        let zeros = |width| [&users, &items].map(|side| Vectors::zeros(side.drawn.rows(), width));
        let (mut biases, mut product, share) = (zeros(1), zeros(1), 1.0 / self.samples as f32);
        // From random vectors, the learnt priors would shrink the factors to nothing for a long time.
        let (start, quiet) = (Prior::ridge(5.0, self.factors, FIRST_L2), run.part(u64::MAX));
        for _ in 0..FIRST_SWEEPS {
            users.draw(&items.drawn, scale, &start, 0.0, &quiet)?;
            items.draw(&users.drawn, scale, &start, 0.0, &quiet)?;
        }
        for step in 0..discarded + self.samples {
            run.progress("Gibbs sampling", step, discarded + self.samples);
            let prior = users.prior(noise, &mut rng);
            users.draw(&items.drawn, scale, &prior, noise, &run.part(2 * step as u64))?;
            let prior = items.prior(noise, &mut rng);
            let errors = items.draw(&users.drawn, scale, &prior, noise, &run.part(2 * step as u64 + 1))?;
            noise = (errors + 1.0) / chi_squared(data.pairs.len() as f64 + 2.0, &mut rng);
            if step < discarded {
                continue;
            }
            for (sums, side) in biases.iter_mut().zip([&users, &items]) {
                let each = sums.values.iter_mut().zip(side.expected.values.iter().step_by(width));
                each.for_each(|(sum, bias)| *sum += share * scale.1 * bias);
            }
            let joined = [(&product[0], &users.drawn, share), (&product[1], &items.expected, 1.0)];
            let joined = joined.map(|(sum, sample, times)| {
                Vectors::from_fn(sum.rows(), sum.width() + self.factors, |row, out| {
                    let (old, new) = out.split_at_mut(sum.width());
                    old.copy_from_slice(sum.row(row));
                    new.iter_mut().zip(&sample.row(row)[1..]).for_each(|(out, value)| *out = times * value);
                })
            });
            product = truncated(joined, self.factors + SPARE_FACTORS, run).ok_or_else(diverged)?;
        }
        product[0].values.iter_mut().for_each(|value| *value *= scale.1);
        let sides = [0, 1].map(|side| biases[side].beside(&product[side]));
        let taste = Taste::from_biased(sides, (scale.0, 1.0), Loss::Squared, Vec::new())?;
        describe_newcomers(taste.with_measured_prior(data.pairs, noise * f64::from(scale.1).powi(2)), data)
    }
}

/// The best approximation of `left · rightᵀ` with at most `rank` columns, of which the right side's are orthogonal.
fn truncated([left, right]: [Vectors; 2], rank: usize, run: &Run) -> Option<[Vectors; 2]> {
    let (width, left_gram) = (left.width(), left.gram(run));
    let mean_gram: Vec<f64> = right.gram(run).iter().map(|sum| sum / right.rows() as f64).collect();
    left_gram.iter().chain(&mean_gram).all(|sum| sum.is_finite()).then_some(())?;
    let (values, axes) = symmetric_eigen(&mean_gram, width)?;
    let lengths: Vec<f64> = values.iter().map(|value| value.max(1e-6 * values[width - 1] + 1e-20).sqrt()).collect();
    let axis = |i: usize| &axes[i * width..][..width];
    let turned: Vec<Vec<f64>> =
        (0..width).map(|i| left_gram.chunks(width).map(|row| dot(row, axis(i))).collect()).collect();
    let cell = |at: usize| lengths[at / width] * lengths[at % width] * dot(axis(at / width), &turned[at % width]);
    let (_, leading) = symmetric_eigen(&(0..width * width).map(cell).collect::<Vec<_>>(), width)?;
    let map = |scales: &[f64]| {
        Vectors::from_fn(width, rank.min(width), |column, out| {
            let weights: Vec<f64> = (0..width).map(|i| axis(i)[column] * scales[i]).collect();
            out.iter_mut().zip(leading.chunks(width).rev()).for_each(|(out, own)| *out = dot(&weights, own) as f32);
        })
    };
    let inverses: Vec<f64> = lengths.iter().map(|length| length.recip()).collect();
    Some([left.times(&map(&lengths), run), right.times(&map(&inverses), run)])
}
