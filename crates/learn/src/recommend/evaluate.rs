//! Scoring a recommender on pairs that it has not seen.

use schuss_core::summary::{Feedback, RecommenderScores};
use schuss_core::{Result, Run};

use super::{Interactions, Ranker};

/// Scores with their 95% intervals.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measured {
    /// The scores.
    pub scores: RecommenderScores,
    /// Their intervals, from how pairs or users differ.
    pub intervals: RecommenderScores<[f64; 2]>,
    /// How many users' lists were scored.
    pub ranked_users: usize,
}

/// How lists of suggestions are scored.
#[derive(Clone, Copy, Debug)]
pub struct Hits {
    /// The length of a list.
    pub k: usize,
    /// The least value of a held-out pair that makes its item a hit.
    pub liked_from: f32,
    /// At most so many users are scored, evenly spread.
    pub most_users: usize,
}

impl Hits {
    /// A hit is a rating above the mean of `pairs`, a like, or any implicit pair with a count. It scores 5,000 users.
    pub fn usual(pairs: &Interactions, feedback: Feedback, k: usize) -> Self {
        let mean = if feedback == Feedback::Ratings { pairs.mean_and_spread().0 } else { 0.0 };
        let above = pairs.values().iter().copied().filter(|&value| value > mean);
        Self { k, liked_from: above.reduce(f32::min).unwrap_or(mean), most_users: 5000 }
    }
}

/// The mean of some values from 0 to `most` and its interval, each put through `shape`.
fn mean(values: impl Iterator<Item = f64>, most: f64, shape: fn(f64) -> f64) -> (Option<f64>, Option<[f64; 2]>) {
    let [count, sum, squares] = values.fold([0.0; 3], |[n, sum, squares], x| [n + 1.0, sum + x, squares + x * x]);
    let mean = sum / count;
    let reach = 1.96 * ((squares / count - mean * mean).max(0.0) / (count - 1.0)).sqrt();
    let ends = [mean - reach, mean + reach].map(|end| shape(end.clamp(0.0, most)));
    ((count > 0.0).then(|| shape(mean)), (count > 1.0).then_some(ends))
}

impl Ranker {
    /// The errors of the predictions for `held_out` ratings or likes; none for implicit feedback.
    pub fn errors(&self, held_out: &Interactions) -> Measured {
        let mut found = Measured::default();
        if self.feedback() == Feedback::Implicit {
            return found;
        }
        let error =
            |(user, item, value): (usize, usize, f32)| self.predict(&self.person(Some(user)), Some(item)) - value;
        let errors: Vec<f64> = held_out.iter().map(|pair| f64::from(error(pair)).abs()).collect();
        let (Measured { scores, intervals, .. }, errors) = (&mut found, errors.iter().copied());
        if self.feedback() == Feedback::Likes {
            (scores.log_loss, intervals.log_loss) = mean(errors.map(|e| -(1.0 - e).max(1e-7).ln()), f64::MAX, |x| x);
        } else {
            (scores.rmse, intervals.rmse) = mean(errors.clone().map(|error| error * error), f64::MAX, f64::sqrt);
            (scores.mae, intervals.mae) = mean(errors, f64::MAX, |x| x);
        }
        found
    }

    /// Those [errors](Self::errors), and how well the suggestions find each user's `held_out` hits. Users and items
    /// beyond those of training are unknown ones. Lists are scored for the users with pairs in training, if there are any.
    pub fn evaluate(&self, held_out: &Interactions, hits: Hits, run: &Run) -> Result<Measured> {
        let liked = |user: usize| held_out.row(user).filter(|pair| pair.1 >= hits.liked_from).map(|pair| pair.0);
        let users: Vec<usize> = (0..held_out.users()).filter(|&user| liked(user).next().is_some()).collect();
        // Strangers all get the same list, which would hide how the model does.
        let (known, strangers): (Vec<_>, _) = users.into_iter().partition(|&user| self.pairs().row(user).len() > 0);
        let users = if known.is_empty() { strangers } else { known };
        let count = users.len().min(hits.most_users);
        let users: Vec<usize> = (0..count).map(|place| users[place * users.len() / count]).collect();
        let people: Vec<_> = users.iter().map(|&user| self.person(Some(user))).collect();
        let (mut offered, mut each) = (vec![false; self.pairs().items()], Vec::new());
        let gain = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
        for (&user, list) in users.iter().zip(self.suggest(&people, hits.k, run)?) {
            let liked: Vec<usize> = liked(user).collect();
            let ranks = (0..list.len()).filter(|&rank| liked.binary_search(&list[rank].0).is_ok());
            let (found, ideal) = (ranks.clone().count() as f64, (0..liked.len().min(hits.k)).map(gain).sum::<f64>());
            each.push([found / hits.k as f64, found / liked.len() as f64, ranks.map(gain).sum::<f64>() / ideal]);
            list.iter().for_each(|&(item, _)| offered[item] = true);
        }
        let Measured { mut scores, mut intervals, .. } = self.errors(held_out);
        let share = |place: usize| mean(each.iter().map(|user| user[place]), 1.0, |x| x);
        (scores.precision, intervals.precision) = share(0);
        (scores.recall, intervals.recall) = share(1);
        (scores.ndcg, intervals.ndcg) = share(2);
        scores.coverage = (count > 0).then(|| offered.iter().filter(|&&is| is).count() as f64 / offered.len() as f64);
        Ok(Measured { scores, intervals, ranked_users: count })
    }
}
