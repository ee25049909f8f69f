//! The side that holds rows, and the questions that it knows.

use std::any::Any;
use std::collections::BTreeMap;

use schuss_core::{Error, Merge, Result, Rows, Run};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::spread::{self, one_of_each};
use crate::{anomaly, bayes, cluster, features, linear, neural, tree};

/// Some consecutive rows of all that are learnt from.
#[derive(Clone, Copy, Debug)]
pub struct Partition<'a> {
    /// Its number; partitions with later rows have higher ones.
    pub number: usize,
    /// How many rows come before it.
    pub first: usize,
    /// Its rows. A target of classes counts those of all partitions.
    pub rows: &'a Rows<'a>,
}

/// The partitions of one site. They need not all be in memory at once.
pub trait Partitions: Sync {
    /// Calls `work` with each, by rising number. There is at least one, and none is empty.
    fn each(&self, work: &mut (dyn FnMut(Partition<'_>) -> Result<()> + Send)) -> Result<()>;
}

/// One holder of partitions, with what it remembers from question to question.
#[derive(Default)]
pub struct Site {
    memory: Option<Box<dyn Any + Send>>,
}

/// A site at work on one question.
pub(crate) struct Turn<'a> {
    site: &'a mut Site,
    partitions: &'a dyn Partitions,
    sample: Sample,
    pub run: &'a Run,
}

impl<'a> Turn<'a> {
    /// What the site remembers, which begins as the default.
    pub fn memory<T: Default + Send + 'static>(&mut self) -> &mut T {
        self.site.memory.take_if(|memory| !memory.is::<T>());
        let memory = self.site.memory.get_or_insert_with(|| Box::new(T::default()));
        memory.downcast_mut().expect("the memory has just been given this type")
    }

    /// The merged results of `work` on each partition, or on its part of the sample that is asked about.
    pub fn sum<A: Merge>(&self, mut work: impl FnMut(Partition<'_>) -> Result<A> + Send) -> Result<A> {
        let (mut sum, picks) = (None::<A>, self.sample.map(|[rows, stretch]| one_of_each(rows, stretch)));
        self.partitions.each(&mut |part| {
            let own = |pick: &usize| pick.checked_sub(part.first).filter(|&row| row < part.rows.len());
            let sampled = picks.as_ref().map(|picks| part.rows.take(&Vec::from_iter(picks.iter().filter_map(own))));
            let result = work(Partition { rows: sampled.as_ref().unwrap_or(part.rows), ..part })
                .map_err(|error| error.within(format!("partition {}", part.number)))?;
            match &mut sum {
                Some(sum) => sum.merge(result),
                None => sum = Some(result),
            }
            Ok(())
        })?;
        sum.ok_or_else(|| Error::usage("a site needs at least one partition"))
    }
}

/// Plain data that a site turns into a sum.
pub(crate) trait Question: Serialize + DeserializeOwned + Sync {
    const NAME: &'static str;
    type Answer: Merge + Serialize + DeserializeOwned;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer>;
}

/// Makes questions of passes.
macro_rules! passes {
    ($($pass:ty: $name:literal),*) => {$(
        impl $crate::distributed::Question for $pass {
            const NAME: &'static str = $name;
            type Answer = <Self as schuss_core::Pass>::Sum;

            fn answer(&self, turn: &mut $crate::distributed::Turn<'_>) -> schuss_core::Result<Self::Answer> {
                let run = turn.run;
                turn.sum(|part| part.rows.sum(self, run))
            }
        }
    )*};
}
pub(crate) use passes;

/// Answers that stay apart, each under a number such as its partition's.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Gathered<T>(pub BTreeMap<usize, T>);

impl Gathered<usize> {
    /// For each of these rising numbers, the sum of the counts before its own.
    pub fn before(counts: impl Iterator<Item = (usize, usize)>) -> Self {
        counts.scan(0, |sum, (number, count)| Some((number, std::mem::replace(sum, *sum + count)))).collect()
    }
}

impl<T> FromIterator<(usize, T)> for Gathered<T> {
    fn from_iter<I: IntoIterator<Item = (usize, T)>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl<T: Send> Merge for Gathered<T> {
    fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

/// If a question is about [one row of each stretch](one_of_each): the number of rows, and a stretch's length.
pub(super) type Sample = Option<[usize; 2]>;
/// What comes before a question: the release of schuss, the question's name, and its sample.
type Envelope<'a> = (&'a str, &'a str, Sample);
pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub(super) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_allocvec(value).map_err(garbled)
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(garbled)
}

fn garbled(cause: impl std::fmt::Display) -> Error {
    Error::data(format!("a message between machines makes no sense: {cause}"))
        .with_help("install the same build of schuss on all of them")
}

/// How one kind of question is answered, and how its answers are merged.
pub(crate) struct Handler {
    name: &'static str,
    answer: fn(&[u8], &mut Turn<'_>) -> Result<Vec<u8>>,
    merge: fn(&[&[u8]]) -> Result<Vec<u8>>,
}

impl Handler {
    pub const fn of<Q: Question>() -> Self {
        Self {
            name: Q::NAME,
            answer: |question, turn| encode(&decode::<Q>(question)?.answer(turn)?),
            merge: |answers| {
                let (first, later) = answers.split_first().ok_or_else(|| garbled("nobody has answered"))?;
                let mut sum: Q::Answer = decode(first)?;
                later.iter().try_for_each(|answer| decode(answer).map(|answer| sum.merge(answer)))?;
                encode(&sum)
            },
        }
    }

    /// The handler of a question, the sample that it is about, and its body.
    fn find(question: &[u8]) -> Result<(&'static Self, Sample, &[u8])> {
        const ALL: [&[Handler]; 8] = [
            spread::QUESTIONS,
            anomaly::QUESTIONS,
            bayes::QUESTIONS,
            cluster::QUESTIONS,
            features::QUESTIONS,
            linear::QUESTIONS,
            neural::QUESTIONS,
            tree::QUESTIONS,
        ];
        let ((release, name, sample), body): (Envelope<'_>, _) =
            postcard::take_from_bytes(question).map_err(garbled)?;
        if release != RELEASE {
            return Err(garbled(format!("it is from schuss {release}, and this is {RELEASE}")));
        }
        let handler = ALL.into_iter().flatten().find(|handler| handler.name == name);
        Ok((handler.ok_or_else(|| garbled(format!("there is no question {name:?}")))?, sample, body))
    }
}

impl Site {
    /// The answer for these partitions, which must be the same in every call.
    pub fn answer(&mut self, question: &[u8], partitions: &dyn Partitions, run: &Run) -> Result<Vec<u8>> {
        let (handler, sample, body) = Handler::find(question)?;
        (handler.answer)(body, &mut Turn { site: self, partitions, sample, run })
    }
}

/// The one answer that several sites' `answers` add up to.
pub fn merge(question: &[u8], answers: &[&[u8]]) -> Result<Vec<u8>> {
    (Handler::find(question)?.0.merge)(answers)
}
