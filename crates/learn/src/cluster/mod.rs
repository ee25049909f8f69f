//! Grouping rows without labels.

mod centres;
mod centroids;
mod kmeans;
mod lloyd;
mod seeding;

pub use centroids::Centroids;
pub use kmeans::{Init, KMeans};
