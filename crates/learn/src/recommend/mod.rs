//! Recommenders, over users and items that are counted from 0.
//!
//! A [`TasteLearner`] learns a [`Taste`] from [`Interactions`], and a [`Ranker`] turns that into predictions,
//! suggestions and similar items. [`ImplicitAls`] learns [`Factors`] from a plain matrix of confidences.

mod clicks;
mod confidences;
mod content;
mod cost;
mod ease;
mod equations;
mod evaluate;
mod factorization;
mod factors;
mod gibbs;
mod implicit;
mod interactions;
mod newcomers;
mod ranker;
#[cfg(test)]
mod ranker_tests;
mod shelf;
mod side;
mod similar;
mod sweep;
mod taste;
#[cfg(test)]
mod tests;
mod tower;
mod towers;
mod training;
mod vectors;

pub use clicks::ImplicitFactors;
pub use content::UserRegressions;
pub use cost::CollaborativeCost;
pub use ease::{Ease, Links};
pub use evaluate::{Hits, Measured};
pub use factorization::{Centre, MatrixFactorization, Solver};
pub use factors::Factors;
pub use gibbs::BayesianFactors;
pub use implicit::ImplicitAls;
pub use interactions::Interactions;
pub use ranker::{Person, Ranker};
pub use taste::Taste;
pub use towers::TwoTower;
pub use training::{TasteLearner, Training};
pub use vectors::Vectors;
