//! What a recommender learns from, and what every learner of one is.

use schuss_core::summary::Feedback;
use schuss_core::{Error, Params, Result, Run};

use super::taste::Loss;
use super::{Interactions, Taste, Vectors};

/// The most numbers in the vectors of all users and items.
pub(super) const MOST_NUMBERS: usize = 1 << 31;

/// What a recommender learns from.
#[derive(Clone, Copy, Debug)]
pub struct Training<'a> {
    /// The pairs.
    pub pairs: &'a Interactions,
    /// What their values mean.
    pub feedback: Feedback,
    /// Each user's features, best centred and on like scales.
    pub user_features: Option<&'a Vectors>,
    /// Each item's features, likewise.
    pub item_features: Option<&'a Vectors>,
}

impl<'a> Training<'a> {
    /// Pairs without features.
    pub fn new(pairs: &'a Interactions, feedback: Feedback) -> Self {
        Self { pairs, feedback, user_features: None, item_features: None }
    }

    /// Fails unless it suits a learner of vectors of this width.
    pub(super) fn check(&self, width: usize) -> Result<()> {
        let (users, items) = (self.pairs.users(), self.pairs.items());
        let fits = |features: Option<&Vectors>, rows| features.is_none_or(|features| features.rows() == rows);
        let has = |odd: fn(f32) -> bool| self.pairs.values().iter().any(|&value| odd(value));
        Err(Error::data(match self.feedback {
            _ if self.pairs.is_empty() => "there is no pair to learn from".to_owned(),
            _ if (users + items).saturating_mul(width) > MOST_NUMBERS => {
                format!("{users} users and {items} items with vectors of {width} need over {MOST_NUMBERS} numbers")
            }
            _ if !fits(self.user_features, users) || !fits(self.item_features, items) => {
                format!("the features need a row for each of {users} users or {items} items")
            }
            Feedback::Likes if has(|value| value != 0.0 && value != 1.0) => "each like must be 0 or 1".to_owned(),
            Feedback::Implicit if has(|value| value < 0.0) => "a count cannot be negative".to_owned(),
            _ => return Ok(()),
        }))
    }

    /// The score of a pair of which nothing is known: the mean rating, or the log-odds of a like.
    pub(super) fn level(&self) -> f32 {
        let (mean, count) = (self.pairs.mean_and_spread().0, self.pairs.len() as f32);
        match self.feedback {
            Feedback::Likes => ((mean * count + 0.5) / ((1.0 - mean) * count + 0.5)).ln(),
            _ => mean,
        }
    }

    /// The loss of ratings or likes, for a `learner` that takes nothing else.
    pub(super) fn explicit_loss(&self, learner: &str) -> Result<Loss> {
        match self.feedback {
            Feedback::Ratings => Ok(Loss::Squared),
            Feedback::Likes => Ok(Loss::Log),
            Feedback::Implicit => Err(Error::usage(format!("{learner} needs ratings or likes, not implicit feedback"))),
        }
    }
}

/// A way to learn a [`Taste`].
pub trait TasteLearner: Params + Send + Sync {
    /// Learns from `data`.
    fn fit(&self, data: Training<'_>, run: &Run) -> Result<Taste>;
}
