//! What every recommender learns: vectors whose inner products are scores.

use std::sync::OnceLock;

use schuss_core::{Archive, Error, Result, Run};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::factor::Cholesky;
use serde::{Deserialize, Serialize};

use super::equations::{diverged, sigmoid, working};
use super::{Interactions, Vectors};

/// About so many items stand for all that a new user lacks, where training sampled them.
const ABSENT_ITEMS: usize = 1000;

/// What training minimised, and so what folding in does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Loss {
    Squared,
    Log,
    /// Squares over all items, where a count has this many times [`confidence`].
    Confident(f32),
    /// Log loss, with so many random items as dislikes for each pair.
    Sampled(f32),
}

/// How much a count of clicks or plays weighs: 1 for one, and 1 more for each doubling.
pub(super) fn confidence(count: f32) -> f32 {
    (1.0 + count).log2()
}

/// A vector for each user and item, and an offset for each item. A pair's score is the offset plus the vectors'
/// inner product: a rating, the log-odds of a like, or a preference.
///
/// One more user and one more item, after the last, stand for any that is unknown.
#[derive(Clone, Debug)]
pub struct Taste {
    pub(super) users: Vectors,
    pub(super) items: Vectors,
    pub(super) offsets: Vec<f32>,
    pub(super) loss: Loss,
    /// How strongly each number of a new user's vector is drawn to the unknown user's.
    pub(super) penalties: Vec<f64>,
    item_gram: OnceLock<Vec<f64>>,
}

impl Taste {
    const KIND: &str = "taste";

    pub(super) fn new(
        users: Vectors,
        items: Vectors,
        offsets: Vec<f32>,
        loss: Loss,
        penalties: Vec<f64>,
    ) -> Result<Self> {
        let finite = [&users.values, &items.values, &offsets].into_iter().flatten().all(|value| value.is_finite());
        finite.then(|| Self { users, items, offsets, loss, penalties, item_gram: OnceLock::new() }).ok_or_else(diverged)
    }

    /// From rows that each begin with their own bias. `first` is what a user's bias is multiplied by.
    pub(super) fn from_biased(
        [users, mut items]: [Vectors; 2],
        (level, first): (f32, f32),
        loss: Loss,
        penalties: Vec<f64>,
    ) -> Result<Self> {
        let offsets = (0..items.rows()).map(|item| level + std::mem::replace(&mut items.row_mut(item)[0], first));
        let offsets = offsets.collect();
        Self::new(users, items, offsets, loss, penalties)
    }

    /// The same for everyone: an item's score is the share of users who have it.
    pub fn popularity(pairs: &Interactions) -> Result<Self> {
        let share = |count: u32| count as f32 / pairs.users().max(1) as f32;
        let offsets = pairs.item_counts().into_iter().chain([0]).map(share).collect();
        let [users, items] = [pairs.users(), pairs.items()].map(|count| Vectors::zeros(count + 1, 1));
        Self::new(users, items, offsets, Loss::Squared, vec![1.0])
    }

    /// The users' vectors. With biases, each begins with the user's.
    pub fn users(&self) -> &Vectors {
        &self.users
    }

    /// The items' vectors. With biases, each begins with 1.
    pub fn items(&self) -> &Vectors {
        &self.items
    }

    /// The items' offsets.
    pub fn offsets(&self) -> &[f32] {
        &self.offsets
    }

    /// The score of an item for the user with this vector.
    ///
    /// # Panics
    /// If there is no such item, or the vector has another length.
    #[inline]
    pub fn score(&self, user: &[f32], item: usize) -> f32 {
        self.offsets[item] + dot(user, self.items.row(item))
    }

    /// A score as a probability, if scores are log-odds.
    pub(super) fn response(&self, score: f32) -> f32 {
        if matches!(self.loss, Loss::Log | Loss::Sampled(_)) { sigmoid(score) } else { score }
    }

    /// The best vector for a user with these items and values, while the items' vectors stay as they are.
    pub fn fold_in(&self, pairs: &[(usize, f32)], run: &Run) -> Result<Vec<f32>> {
        let (width, item_count) = (self.users.width(), self.items.rows() - 1);
        if let Some((item, _)) = pairs.iter().find(|pair| pair.0 >= item_count) {
            return Err(Error::data(format!("there is no item {item} among {item_count}, counted from 0")));
        }
        let usual = self.users.row(self.users.rows() - 1);
        let mut terms: Vec<_> = pairs.iter().map(|&(item, value)| (item, value, 1.0)).collect();
        let mut shared = vec![0.0; width * width];
        if let Loss::Sampled(each) = self.loss {
            terms.iter_mut().for_each(|term| *term = (term.0, 1.0, confidence(term.1)));
            let absent = (0..item_count).step_by(item_count.div_ceil(ABSENT_ITEMS).max(1));
            let weight = each * pairs.len() as f32 / absent.len() as f32;
            terms.extend(absent.map(|item| (item, 0.0, weight)));
        } else if let Loss::Confident(_) = self.loss {
            shared.copy_from_slice(self.item_gram.get_or_init(|| self.items.gram(run)));
        }
        let (mut vector, logistic) = (usual.to_vec(), matches!(self.loss, Loss::Log | Loss::Sampled(_)));
        for _ in 0..if logistic { 25 } else { 1 } {
            let mut matrix = shared.clone();
            let mut step = Vec::from_iter((0..width).map(|i| self.penalties[i] * f64::from(usual[i] - vector[i])));
            for &(item, value, times) in &terms {
                let (weight, pull) = match (self.loss, working(logistic, self.score(&vector, item), value)) {
                    (Loss::Confident(_), _) if value == 0.0 => continue,
                    (Loss::Confident(scale), _) => (scale * confidence(value) - 1.0, scale * confidence(value)),
                    (_, (weight, residual)) => (times * weight, times * weight * residual),
                };
                let line = Vec::from_iter(self.items.row(item).iter().map(|&value| f64::from(value)));
                add_scaled(pull.into(), &line, &mut step);
                matrix.chunks_mut(width).zip(&line).for_each(|(out, x)| add_scaled(f64::from(weight) * x, &line, out));
            }
            let diagonal = matrix.iter_mut().step_by(width + 1).zip(&self.penalties);
            diagonal.for_each(|(cell, penalty)| *cell += penalty + 1e-6 * *cell + 1e-30);
            Cholesky::new(matrix, width).ok_or_else(diverged)?.solve(&mut step);
            vector.iter_mut().zip(step).for_each(|(value, step)| *value += step as f32);
        }
        Ok(Vectors::new(width, vector).map_err(|_| diverged())?.values)
    }

    /// A weighted mean of two scores. `other` has the first of its `shares` for items that have `pairs`, and the
    /// second for the rest.
    pub fn blend(&self, other: &Self, shares: [f32; 2], pairs: &Interactions) -> Result<Self> {
        let shape = |taste: &Self| (taste.users.rows(), taste.items.rows(), taste.loss);
        if shape(self) != shape(other) || matches!(self.loss, Loss::Confident(_)) {
            return Err(Error::usage("only models of the same ratings or likes can be blended"));
        }
        let (mut items, mut offsets, counts) = (self.items.beside(&other.items), Vec::new(), pairs.item_counts());
        for item in 0..items.rows() {
            let share = shares[usize::from(counts.get(item).is_none_or(|&count| count == 0))];
            let (own, others) = items.row_mut(item).split_at_mut(self.items.width());
            own.iter_mut().for_each(|value| *value *= 1.0 - share);
            others.iter_mut().for_each(|value| *value *= share);
            offsets.push((1.0 - share) * self.offsets[item] + share * other.offsets[item]);
        }
        // So a new user's scores may vary as much as in either model.
        let eased = |taste: &Self, share: f32| {
            Vec::from_iter(taste.penalties.iter().map(|penalty| penalty * f64::from(share.max(0.1))))
        };
        let penalties = [eased(self, 1.0 - shares[0]), eased(other, shares[0])].concat();
        Self::new(self.users.beside(&other.users), items, offsets, self.loss, penalties)
    }

    /// Sets the penalties from how the users' vectors vary, given the variance of a value about its score.
    pub(super) fn with_measured_prior(mut self, pairs: &Interactions, noise: f64) -> Self {
        // Busy users count most, since theirs are the vectors that were shrunk least.
        let moments = self.users.moments(pairs.user_counts().into_iter().map(f64::from));
        self.penalties = moments.iter().map(|[_, variance]| noise / variance.max(1e-30)).collect();
        self
    }

    pub(super) fn to_archive(&self) -> Archive {
        (Archive::new(Self::KIND).with_field("loss", self.loss))
            .with_array("users", self.users.values.clone())
            .with_array("items", self.items.values.clone())
            .with_array("offsets", self.offsets.clone())
            .with_array("penalties", self.penalties.clone())
    }

    pub(super) fn from_archive(archive: &Archive, pairs: &Interactions) -> Result<Self> {
        let users = Vectors::load(archive, "users", pairs.users() + 1)?;
        let [items, offsets] = ["items", "offsets"].map(|name| Vectors::load(archive, name, pairs.items() + 1));
        let (items, offsets, penalties) = (items?, offsets?, archive.finite("penalties", users.width())?.to_vec());
        archive.require(users.width() == items.width() && offsets.width() == 1, "its vectors differ in length")?;
        Self::new(users, items, offsets.values, archive.field("loss")?, penalties)
    }
}
