//! Nearest neighbours: a row is like the training rows that lie nearest to it.

mod index;
mod learner;
mod model;
mod saving;
mod screened;
#[cfg(test)]
mod tests;

pub use index::Distance;
pub use learner::{NearestNeighbors, Vote};
pub use model::{Found, Neighborhood};
