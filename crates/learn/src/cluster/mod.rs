//! Grouping rows without labels.

mod bounds;
mod centres;
mod centroids;
mod distance;
mod kmeans;
mod lloyd;
mod medians;
mod mini_batch;
mod seeding;
mod silhouette;
mod spread;

pub use centroids::Centroids;
pub use distance::Distance;
pub use kmeans::KMeans;
pub use mini_batch::MiniBatchKMeans;
pub use seeding::Init;
pub use silhouette::silhouettes;
pub(crate) use spread::QUESTIONS;
