//! Nearest neighbours: a row is like the training rows that lie nearest to it.

mod distance;
mod earned;
mod index;
mod kd_tree;
mod learner;
mod model;
mod saving;
mod screened;
#[cfg(test)]
mod tests;

pub use distance::Distance;
pub use learner::{NearestNeighbors, Vote};
pub use model::{Found, Neighborhood};
