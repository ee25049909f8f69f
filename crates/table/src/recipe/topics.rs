//! Free text as the words that it is about, where no target tells which words matter.

use schuss_core::{Features, Run};

use super::piece::Sparse;
use super::texts;
use crate::Column;
use crate::text::{TextFeatures, Vectorizer, Words};

/// A word of a few texts only ties no group of them together: it must be in one of so many, up to a limit.
const TEXTS_PER_USE: usize = 200;
const LEAST_USES: std::ops::RangeInclusive<usize> = 2..=5;
/// A word in most texts tells none apart. That takes out the stop words of any language.
const MOST_SHARE: f64 = 0.5;
/// With fewer texts, a topic's own words may be in more than that share.
const LEAST_TEXTS_FOR_SHARE: usize = 50;

/// The TF-IDF of the `most` commonest words, and the training rows' features; `None` if no word recurs.
pub(super) fn fit(column: &Column, most: usize, run: &Run) -> Option<(TextFeatures, Sparse)> {
    let texts = texts(column)?;
    let vectorizer = Vectorizer::new()
        .stop_words(Words::english())
        .sublinear(true)
        .least_texts((texts.len() / TEXTS_PER_USE).clamp(*LEAST_USES.start(), *LEAST_USES.end()))
        .most_share(if texts.len() < LEAST_TEXTS_FOR_SHARE { 1.0 } else { MOST_SHARE })
        .most_terms(most);
    let (words, x) = vectorizer.fit_texts(&texts, run).ok()?;
    Some((words, rows_of(&x)?))
}

pub(super) fn encode(words: &TextFeatures, column: &Column, run: &Run) -> Option<Sparse> {
    rows_of(&words.transform_texts(&texts(column)?, run).ok()?)
}

fn rows_of(x: &schuss_core::Matrix<'_>) -> Option<Sparse> {
    let (mut features, mut scratch) = (Sparse::new(x.columns()), Vec::new());
    let Features::Sparse(rows) = x.block(0..x.rows(), &mut scratch) else { return None };
    rows.iter().for_each(|row| features.push(row.indices.iter().copied().zip(row.values.iter().copied())));
    Some(features)
}
