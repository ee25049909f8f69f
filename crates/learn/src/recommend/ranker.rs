//! From scores to suggestions: retrieval, then ranking.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use schuss_core::summary::Feedback;
use schuss_core::{Archive, Error, Result, Run};

use super::shelf::Shelf;
use super::{Interactions, Links, Taste, Training, Vectors};

/// The users of one parallel task.
const USERS: usize = 240;
/// Lists up to this long are chosen from the same candidates.
const SHORT_LIST: usize = 10;
/// How many candidates a retriever finds for each place in a list.
const RETRIEVED: usize = 3;

/// A whole recommender over users and items that are counted from 0.
#[derive(Clone, Debug)]
pub struct Ranker {
    feedback: Feedback,
    pairs: Arc<Interactions>,
    pub(super) taste: Arc<Taste>,
    /// With their share of a linked item's score.
    links: Option<(Arc<Links>, f32)>,
    pub(super) retriever: Option<Arc<Taste>>,
    pub(super) item_features: Option<Arc<Vectors>>,
    /// The least and the greatest rating.
    range: [f32; 2],
    pub(super) counts: Vec<u32>,
    /// The items, most pairs first.
    popular: Vec<u32>,
    shelves: Arc<Shelves>,
}

/// The sets of items that are searched, each laid out at its first use.
#[derive(Debug, Default)]
struct Shelves {
    unlinked: OnceLock<Shelf>,
    without_pairs: OnceLock<Shelf>,
    of_retriever: OnceLock<Shelf>,
}

/// Someone to predict for: a user of training, a stranger, or one who was folded in.
#[derive(Clone, Debug)]
pub struct Person<'a> {
    vector: Cow<'a, [f32]>,
    /// The retriever's vector; empty if there is none.
    query: Cow<'a, [f32]>,
    has: Cow<'a, [u32]>,
}

fn is_blank(vector: &[f32]) -> bool {
    vector.iter().all(|&value| value == 0.0)
}

impl Ranker {
    const KIND: &str = "ranker";

    /// Ranks every item by `taste`. Nobody is offered an item of their `pairs`.
    pub fn new(taste: impl Into<Arc<Taste>>, pairs: impl Into<Arc<Interactions>>, feedback: Feedback) -> Result<Self> {
        let (taste, pairs): (Arc<Taste>, Arc<Interactions>) = (taste.into(), pairs.into());
        Training::new(&pairs, feedback).check(1)?;
        let range = pairs.values().iter().fold([f32::MAX, f32::MIN], |[low, high], &x| [low.min(x), high.max(x)]);
        let (counts, mut popular) = (pairs.item_counts(), Vec::from_iter(0..pairs.items() as u32));
        popular.sort_by_key(|&item| std::cmp::Reverse(counts[item as usize]));
        let (links, retriever, item_features, shelves) = Default::default();
        let ranker = Self { feedback, pairs, taste, links, retriever, item_features, range, counts, popular, shelves };
        ranker.require_ours(ranker.taste.users.rows() - 1, ranker.taste.items.rows() - 1).map(|()| ranker)
    }

    fn require_ours(&self, users: usize, items: usize) -> Result<()> {
        let is_ours = (users, items) == (self.pairs.users(), self.pairs.items());
        is_ours.then_some(()).ok_or_else(|| Error::usage("the parts of a recommender differ in their users or items"))
    }

    /// Gives `links` a `share` of each linked item's score.
    pub fn with_links(self, links: impl Into<Arc<Links>>, share: f32) -> Result<Self> {
        let links: Arc<Links> = links.into();
        let reach = links.items.last().map_or(0, |&last| last as usize + 1);
        self.require_ours(self.pairs.users(), reach.max(self.pairs.items()))?;
        if !(0.0..=1.0).contains(&share) {
            return Err(Error::usage(format!("the share of the links must be from 0 to 1, not {share}")));
        }
        Ok(Self { links: Some((links, share)), shelves: Arc::default(), ..self })
    }

    /// Ranks only candidates: the items that `retriever` scores best, the most popular, and the best without pairs.
    pub fn with_retriever(self, retriever: impl Into<Arc<Taste>>) -> Result<Self> {
        let retriever: Arc<Taste> = retriever.into();
        self.require_ours(retriever.users.rows() - 1, retriever.items.rows() - 1)?;
        Ok(Self { retriever: Some(retriever), shelves: Arc::default(), ..self })
    }

    /// Ranks every item again.
    #[must_use]
    pub fn without_retriever(self) -> Self {
        Self { retriever: None, ..self }
    }

    /// Keeps the features by which an item without pairs finds its neighbours.
    pub fn with_item_features(self, features: Vectors) -> Result<Self> {
        self.require_ours(self.pairs.users(), features.rows())?;
        Ok(Self { item_features: Some(Arc::new(features)), ..self })
    }

    /// What the pairs' values mean.
    pub fn feedback(&self) -> Feedback {
        self.feedback
    }

    /// What each user has.
    pub fn pairs(&self) -> &Interactions {
        &self.pairs
    }

    /// The vectors that score a pair.
    pub fn taste(&self) -> &Taste {
        &self.taste
    }

    /// How many pairs each item has.
    pub fn item_counts(&self) -> &[u32] {
        &self.counts
    }

    /// The items, most pairs first.
    pub fn popular(&self) -> &[u32] {
        &self.popular
    }

    /// A user of training, or a stranger for `None` or a number beyond the last.
    pub fn person(&self, user: Option<usize>) -> Person<'_> {
        let user = user.unwrap_or(usize::MAX).min(self.pairs.users());
        let query = self.retriever.as_ref().map_or(&[][..], |retriever| retriever.users.row(user));
        Person { vector: self.taste.users.row(user).into(), query: query.into(), has: self.pairs.of(user).0.into() }
    }

    /// A user with `more` items and values than in training, without training again. A rating replaces an earlier one
    /// of its item, and counts add up.
    pub fn fold_in(&self, user: Option<usize>, more: &[(usize, f32)], run: &Run) -> Result<Person<'_>> {
        if more.is_empty() {
            return Ok(self.person(user));
        }
        let mut all: BTreeMap<usize, f32> = self.pairs.row(user.unwrap_or(usize::MAX)).collect();
        for &(item, value) in more {
            let entry = all.entry(item).or_default();
            *entry = if self.feedback == Feedback::Implicit { *entry + value } else { value };
        }
        let once: Vec<_> = all.keys().map(|&item| (item, 1.0)).collect();
        let query = self.retriever.as_ref().map(|retriever| retriever.fold_in(&once, run)).transpose()?;
        let has = all.keys().map(|&item| item as u32).collect();
        let vector = self.taste.fold_in(&Vec::from_iter(all), run)?.into();
        Ok(Person { vector, query: query.unwrap_or_default().into(), has })
    }

    /// A rating within the range of training, the probability of a like, or a preference. `None` is an unknown item.
    pub fn predict(&self, person: &Person<'_>, item: Option<usize>) -> f32 {
        let item = item.unwrap_or(usize::MAX).min(self.pairs.items());
        self.response(self.score(person, item, |links| links.score(&person.has, item)))
    }

    /// Implicit factors say nothing of someone without pairs or features.
    fn follows_the_crowd(&self, person: &Person<'_>) -> bool {
        self.feedback == Feedback::Implicit && is_blank(&person.vector)
    }

    fn score(&self, person: &Person<'_>, item: usize, linked: impl FnOnce(&Links) -> Option<f32>) -> f32 {
        if self.follows_the_crowd(person) {
            return self.counts.get(item).map_or(0.0, |&count| count as f32 / self.pairs.users() as f32);
        }
        let own = self.taste.score(&person.vector, item);
        let links = self.links.as_ref().filter(|_| !person.has.is_empty());
        links.and_then(|(links, share)| Some((1.0 - share) * own + share * linked(links)?)).unwrap_or(own)
    }

    fn response(&self, score: f32) -> f32 {
        match self.feedback {
            Feedback::Ratings => score.clamp(self.range[0], self.range[1]),
            _ => self.taste.response(score),
        }
    }

    /// For each person, the best `wanted` items with their predictions, or all that are left. None is one they have.
    pub fn suggest(&self, people: &[Person<'_>], wanted: usize, run: &Run) -> Result<Vec<Vec<(usize, f32)>>> {
        let wanted = wanted.min(self.pairs.items());
        let blocks = run.try_map(people.chunks(USERS), |people| {
            let lists = people.iter().zip(self.retrieve(people, wanted.max(1)));
            Ok(Vec::from_iter(lists.map(|(person, candidates)| self.rank(person, candidates, wanted))))
        })?;
        Ok(blocks.into_iter().flatten().collect())
    }

    /// Without a retriever, the candidates are sure to hold the best of all items.
    fn retrieve(&self, people: &[Person<'_>], wanted: usize) -> Vec<Vec<u32>> {
        let all = || 0..self.pairs.items();
        let vectors = || people.iter().map(|person| (&person.vector[..], &person.has[..]));
        let lacks = |person: &Person<'_>, items: &[u32], most: usize| {
            Vec::from_iter(items.iter().copied().filter(|item| person.has.binary_search(item).is_err()).take(most))
        };
        let Some(retriever) = &self.retriever else {
            let linked = self.links.as_ref().map_or(&[][..], |(links, _)| &links.items);
            let unlinked = all().filter(|&item| linked.binary_search(&(item as u32)).is_err());
            let found = self.shelves.unlinked.get_or_init(|| Shelf::new(&self.taste, unlinked)).best(vectors(), wanted);
            let complete = |(person, found): (&Person<'_>, Vec<u32>)| match self.follows_the_crowd(person) {
                true => lacks(person, &self.popular, wanted),
                false => [lacks(person, linked, usize::MAX), found].concat(),
            };
            return people.iter().zip(found).map(complete).collect();
        };
        let (wanted, unseen) = (wanted.max(SHORT_LIST), all().filter(|&item| self.counts[item] == 0));
        let fresh = self.shelves.without_pairs.get_or_init(|| Shelf::new(&self.taste, unseen)).best(vectors(), wanted);
        let queries = people.iter().map(|person| (&person.query[..], &person.has[..]));
        let near =
            self.shelves.of_retriever.get_or_init(|| Shelf::new(retriever, all())).best(queries, RETRIEVED * wanted);
        let join = |((person, near), fresh): ((&Person<'_>, Vec<u32>), Vec<u32>)| {
            let near = if is_blank(&person.query) { lacks(person, &self.popular, RETRIEVED * wanted) } else { near };
            let mut candidates = [near, fresh, lacks(person, &self.popular, wanted / 2)].concat();
            candidates.sort_unstable();
            candidates.dedup();
            candidates
        };
        people.iter().zip(near).zip(fresh).map(join).collect()
    }

    fn rank(&self, person: &Person<'_>, candidates: Vec<u32>, wanted: usize) -> Vec<(usize, f32)> {
        let sums = self.links.as_ref().map(|(links, _)| links.scores(&person.has)).unwrap_or_default();
        let score = |item: usize| (item, self.score(person, item, |links| Some(sums[links.place(item)?])));
        let best = highest(candidates.into_iter().map(|item| score(item as usize)).collect(), wanted);
        best.iter().map(|&(item, score)| (item, self.response(score))).collect()
    }

    /// Everything that it knows.
    pub fn to_archive(&self) -> Archive {
        let features = self.item_features.as_ref().map_or(Vec::new(), |features| features.values.clone());
        let links = self.links.as_ref().map(|(links, share)| links.to_archive().with_field("share", share));
        (self.pairs.save(Archive::new(Self::KIND)))
            .with_field("feedback", self.feedback)
            .with_array("item_features", features)
            .with_parts([&self.taste].into_iter().chain(&self.retriever).map(|taste| taste.to_archive()).chain(links))
    }

    /// Reads what [`to_archive`](Self::to_archive) wrote, for so many items.
    pub fn from_archive(archive: &Archive, items: usize) -> Result<Self> {
        let pairs = Interactions::load(archive, items)?;
        let (first, others) = archive.parts().split_first().ok_or_else(|| archive.inconsistent("it has no vectors"))?;
        let mut ranker = Self::new(Taste::from_archive(first, &pairs)?, pairs, archive.field("feedback")?)?;
        for part in others {
            ranker = if part.has_array("linked") {
                ranker.with_links(Links::from_archive(part, items)?, part.field("share")?)?
            } else {
                let retriever = Taste::from_archive(part, &ranker.pairs)?;
                ranker.with_retriever(retriever)?
            };
        }
        match archive.array::<f32>("item_features")? {
            [] => Ok(ranker),
            _ => ranker.with_item_features(Vectors::load(archive, "item_features", items)?),
        }
    }
}

/// The `wanted` items with the highest scores, in order. Of equals, the first item wins.
pub(super) fn highest(mut scored: Vec<(usize, f32)>, wanted: usize) -> Vec<(usize, f32)> {
    let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if scored.len() > wanted {
        scored.select_nth_unstable_by(wanted, order);
        scored.truncate(wanted);
    }
    scored.sort_unstable_by(order);
    scored
}
