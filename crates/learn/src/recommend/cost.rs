//! The joint cost of collaborative filtering.

use schuss_core::optimize::Objective;
use schuss_core::{Error, Result};
use schuss_kernels::dense::{add_scaled, dot};

use super::Interactions;

/// `½ Σ (x·θ − rating)² + ½ l2 (Σ |x|² + Σ |θ|²)` over the rated pairs, for any optimiser.
///
/// Its parameters are each item's vector `x`, and then each user's vector `θ`.
///
/// ```
/// use schuss_core::optimize::Objective;
/// use schuss_learn::recommend::{CollaborativeCost, Interactions};
///
/// let ratings = Interactions::from_triples(1, 1, [(0, 0, 5.0)])?;
/// let mut gradient = [0.0; 2];
/// assert_eq!(CollaborativeCost::new(&ratings, 1, 0.0).eval(&[1.0, 3.0], &mut gradient)?, 2.0);
/// assert_eq!(gradient, [-6.0, -2.0]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CollaborativeCost<'a> {
    pairs: &'a Interactions,
    factors: usize,
    l2: f64,
    logistic: bool,
    /// What is added to each pair's inner product; empty for nothing.
    pub(super) bases: Vec<f32>,
}

impl<'a> CollaborativeCost<'a> {
    /// The cost of ratings.
    pub fn new(pairs: &'a Interactions, factors: usize, l2: f64) -> Self {
        Self { pairs, factors, l2, logistic: false, bases: Vec::new() }
    }

    /// If `logistic`, the log loss of likes takes the place of half the squared error.
    #[must_use]
    pub fn logistic(self, logistic: bool) -> Self {
        Self { logistic, ..self }
    }

    /// The number of parameters.
    pub fn parameters(&self) -> usize {
        (self.pairs.items() + self.pairs.users()).saturating_mul(self.factors)
    }
}

impl Objective for CollaborativeCost<'_> {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let (needed, given) = (self.parameters(), theta.len());
        if given != needed || gradient.len() != needed {
            return Err(Error::usage(format!("the cost has {needed} parameters, but was given {given}")));
        }
        gradient.iter_mut().zip(theta).for_each(|(slope, value)| *slope = self.l2 * value);
        let mut cost = self.l2 * dot(theta, theta) / 2.0;
        let span = |row: usize| row * self.factors..(row + 1) * self.factors;
        for (place, (user, item, value)) in self.pairs.iter().enumerate() {
            let (item, user, value) = (span(item), span(self.pairs.items() + user), f64::from(value));
            let base = self.bases.get(place).map_or(0.0, |&base| f64::from(base));
            let score = base + dot(&theta[item.clone()], &theta[user.clone()]);
            let (loss, error) = match self.logistic {
                true => (
                    score.max(0.0) + (-score.abs()).exp().ln_1p() - value * score,
                    1.0 / (1.0 + (-score).exp()) - value,
                ),
                false => ((score - value).powi(2) / 2.0, score - value),
            };
            cost += loss;
            add_scaled(error, &theta[user.clone()], &mut gradient[item.clone()]);
            add_scaled(error, &theta[item], &mut gradient[user]);
        }
        Ok(cost)
    }
}
