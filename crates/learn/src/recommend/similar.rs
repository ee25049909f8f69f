//! The items most like a given one.

use schuss_core::{Error, Result};
use schuss_kernels::dense::dot;

use super::ranker::highest;
use super::taste::Loss;
use super::{Ranker, Vectors};

/// A vector with this share of the mean squared length is mostly noise, and its cosines are damped.
const FAINT: f32 = 0.1;

impl Ranker {
    /// For each of `items`, the `wanted` most similar others, each with a cosine from −1 to 1.
    ///
    /// Items with pairs are compared by their vectors, and an item without pairs by its features if there are any.
    pub fn similar(&self, items: &[usize], wanted: usize) -> Result<Vec<Vec<(usize, f32)>>> {
        let count = self.counts.len();
        if let Some(item) = items.iter().find(|&&item| item >= count) {
            return Err(Error::data(format!("there is no item {item} among {count}, counted from 0")));
        }
        let learnt = self.likenesses();
        let neighbours = |&item: &usize| {
            let vectors = self.item_features.as_deref().filter(|_| self.counts[item] == 0).unwrap_or(&learnt);
            let squares: Vec<f32> = (0..count).map(|item| dot(vectors.row(item), vectors.row(item))).collect();
            let floor = FAINT * squares.iter().sum::<f32>() / count as f32;
            let cosine = |other: usize| {
                let lengths = squares[item].sqrt() * (squares[other] + floor).sqrt();
                (other, dot(vectors.row(item), vectors.row(other)) / lengths.max(f32::MIN_POSITIVE))
            };
            highest((0..count).filter(|&other| other != item).map(cosine).collect(), wanted)
        };
        Ok(items.iter().map(neighbours).collect())
    }

    /// Each item's vector, in units of how much users differ along each axis. One without pairs has zeros.
    fn likenesses(&self) -> Vectors {
        let taste = self.retriever.as_ref().unwrap_or(&self.taste);
        let users = taste.users.moments(self.pairs().user_counts().into_iter().map(|count| f64::from(count > 0)));
        let items = taste.items.moments(self.counts.iter().map(|&count| f64::from(count > 0)));
        Vectors::from_fn(self.counts.len(), taste.items.width(), |item, out| match taste.loss {
            Loss::Confident(_) => out.copy_from_slice(taste.items.row(item)),
            _ if self.counts[item] == 0 => {}
            _ => (out.iter_mut().zip(taste.items.row(item)).zip(items.iter().zip(&users)))
                .for_each(|((out, value), (items, users))| *out = (value - items[0] as f32) * users[1].sqrt() as f32),
        })
    }
}
