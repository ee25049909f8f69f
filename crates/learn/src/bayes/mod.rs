//! Naive Bayes: each class's columns are taken to be independent.

mod counts;
mod gaussian;
mod learner;
mod model;
mod tally;
#[cfg(test)]
mod tests;

pub use learner::{Distribution, NaiveBayes};
pub use model::BayesModel;

use crate::distributed::Handler;

pub(crate) const QUESTIONS: &[Handler] = &[Handler::of::<tally::Tally>()];
