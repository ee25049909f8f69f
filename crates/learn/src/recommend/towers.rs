//! Two networks, of a user and of an item, that are trained together.

use schuss_core::summary::Feedback;
use schuss_core::{Params, Result, Rng, Run};
use schuss_kernels::dense::dot;

use super::equations::sigmoid;
use super::taste::{Loss, confidence};
use super::tower::Tower;
use super::{Taste, TasteLearner, Training};

/// Two towers turn a user and an item into a bias and a vector each, whose inner product completes the score.
///
/// A tower adds a network of the features to a learnt vector for the id. Training hides the id now and then, so that
/// the network alone can stand for a newcomer. The loss is the squared error of ratings or the log loss of likes; with
/// implicit feedback, random items serve as dislikes. Every vector is computed once, at the end.
#[derive(Clone, Debug, Params)]
#[params(name = "two_tower")]
pub struct TwoTower {
    /// The length of each tower's vector.
    #[param(default = 31, min = 1, max = 512, raises = Variance)]
    factors: usize,
    /// The number of units in each tower's hidden layer.
    #[param(default = 32, min = 1, max = 4096, raises = Variance)]
    hidden: usize,
    /// The penalty on the sum of the ids' squared vectors.
    #[param(default = 10.0, min = 0, search = Log(0.1, 100.0), raises = Bias)]
    l2: f64,
    /// The share of pairs in which a tower with features is not told the id.
    #[param(default = 0.1, min = 0, max = 1)]
    id_dropout: f64,
    /// The number of passes over the pairs.
    #[param(default = 20, min = 1, max = 1_000_000)]
    epochs: usize,
    /// The first step of Adam in the networks. Ids take plain steps ten times as long, and both fall to zero.
    #[param(default = 0.004, above = 0, max = 1)]
    learning_rate: f64,
    /// With implicit feedback, the number of random items for each pair.
    #[param(default = 3, min = 1, max = 100)]
    negatives: usize,
}

/// A user, an item, the value to predict and its weight.
type Example = ([u32; 2], f32, f32);

impl TasteLearner for TwoTower {
    fn fit(&self, data: Training<'_>, run: &Run) -> Result<Taste> {
        self.check()?;
        data.check(self.factors + 1)?;
        let (pairs, (mean, spread)) = (data.pairs, data.pairs.mean_and_spread());
        let (loss, level, unit) = match data.feedback {
            Feedback::Ratings => (Loss::Squared, mean, spread),
            Feedback::Likes => (Loss::Log, data.level(), 1.0),
            Feedback::Implicit => (Loss::Sampled(self.negatives as f32), -(self.negatives as f32).ln(), 1.0),
        };
        let (user_counts, item_counts, mut rng) = (pairs.user_counts(), pairs.item_counts(), run.rng(0));
        // An item without pairs is new rather than disliked.
        let offered: Vec<u32> = (0..).zip(&item_counts).filter(|(_, count)| **count > 0).map(|pair| pair.0).collect();
        let negatives = if data.feedback == Feedback::Implicit { self.negatives } else { 0 };
        let drawn = (negatives * pairs.len()) as f32 / offered.len() as f32;
        let visits = |counts: &[u32], times: usize, more: f32| {
            counts.iter().map(|&count| if count > 0 { count as f32 * times as f32 + more } else { 0.0 }).collect()
        };
        let sides = [
            (data.user_features, visits(&user_counts, negatives + 1, 0.0)),
            (data.item_features, visits(&item_counts, 1, drawn)),
        ];
        let mut towers =
            sides.map(|(features, visits)| Tower::new(features, visits, self.factors, self.hidden, &mut rng));

        let mut order: Vec<_> = pairs.iter().map(|(user, item, value)| ([user as u32, item as u32], value)).collect();
        let size = (pairs.len() / 200).clamp(8, 256);
        let (steps, mut step, mut squares) = (self.epochs * pairs.len().div_ceil(size), 0, 0.0);
        for epoch in 0..self.epochs {
            run.progress("two towers", epoch, self.epochs);
            rng.shuffle(&mut order);
            squares = 0.0;
            for batch in order.chunks(size) {
                run.check()?;
                let mut examples: Vec<Example> = Vec::with_capacity(batch.len() * (negatives + 1));
                for &(pair, value) in batch {
                    examples.push(if negatives > 0 { (pair, 1.0, confidence(value)) } else { (pair, value, 1.0) });
                    examples.extend((0..negatives).map(|_| ([pair[0], offered[rng.below(offered.len())]], 0.0, 1.0)));
                }
                let error = |score: f32, value: f32| match loss {
                    Loss::Squared => score - (value - level) / unit,
                    _ => sigmoid(level + score) - value,
                };
                let rate = self.learning_rate as f32 * (1.0 - step as f32 / steps as f32);
                squares += self.step(&mut towers, &examples, error, rate, loss, &mut rng);
                step += 1;
            }
        }
        let [mut users, mut items] = towers.map(|mut tower| tower.vectors());
        users.values.iter_mut().for_each(|value| *value *= unit);
        (0..items.rows()).for_each(|item| items.row_mut(item)[0] *= unit);
        let noise = if loss == Loss::Squared { squares / pairs.len() as f64 * f64::from(unit).powi(2) } else { 1.0 };
        Ok(Taste::from_biased([users, items], (level, 1.0), loss, Vec::new())?.with_measured_prior(pairs, noise))
    }
}

impl TwoTower {
    /// Learns from one batch, and returns its sum of squared errors.
    fn step(
        &self,
        towers: &mut [Tower<'_>; 2],
        examples: &[Example],
        error: impl Fn(f32, f32) -> f32,
        rate: f32,
        loss: Loss,
        rng: &mut Rng,
    ) -> f64 {
        for (side, tower) in towers.iter_mut().enumerate() {
            let hide = if tower.has_features() { self.id_dropout } else { 0.0 };
            tower.forward(examples.iter().map(|example| (example.0[side] as usize, rng.uniform() >= hide)));
        }
        let ([users, items], mut squares) = (&mut *towers, 0.0);
        // Each tower's output is replaced by the loss's slope in it.
        for (place, &(_, value, weight)) in examples.iter().enumerate() {
            let (x, y) = (users.output(place), items.output(place));
            let error = error(x[0] + y[0] + dot(&x[1..], &y[1..]), value);
            let slope = (weight * error).clamp(-4.0, 4.0);
            squares += f64::from(error * error);
            (x[0], y[0]) = (slope, slope);
            x[1..].iter_mut().zip(&mut y[1..]).for_each(|(x, y)| (*x, *y) = (slope * *y, slope * *x));
        }
        // The log loss curves a quarter as much.
        let id_rate = rate * if loss == Loss::Squared { 10.0 } else { 30.0 };
        towers.iter_mut().for_each(|tower| tower.backward(rate, id_rate, self.l2 as f32));
        squares
    }
}
