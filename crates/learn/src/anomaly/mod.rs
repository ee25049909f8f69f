//! Anomaly detection: learning what is usual, to notice the rows that are not.
//!
//! Each learner makes a [`Detector`]. [`AnomalyDetector`] takes gaps, categories and columns in any
//! units, and combines three of the others. With labels, [`best_threshold`] says where to cut.

mod automatic;
mod consensus;
mod density;
mod detector;
mod encoded;
mod encoding;
mod gaussian;
mod isolation;
mod measure;
mod nearness;
mod reconstruction;
mod reshaping;
mod sampling;
mod spread;
#[cfg(test)]
mod tests;
mod threshold;

pub use automatic::{AnomalyDetector, Method};
pub use density::Density;
pub use detector::Detector;
pub use gaussian::{Covariance, Gaussian};
pub use isolation::IsolationForest;
pub use nearness::NeighborDistance;
pub use reconstruction::Reconstruction;
use schuss_core::{Abilities, Reach, Task};
pub(crate) use spread::QUESTIONS;
pub use threshold::{Cut, FENCE, best_threshold, select_epsilon};

/// What most detectors can do.
const DETECTOR: Abilities = Abilities {
    tasks: &[Task::Unsupervised],
    sparse: true,
    missing: false,
    categories: false,
    needs_scaling: false,
    weights_equal_copies: false,
    reach: Reach::RowState,
};

/// Standardised values are kept within this, so that sums of their squares stay finite.
const FARTHEST: f64 = 1e100;

/// `(value − centre) / spread`, whatever their sizes.
#[inline]
fn standardised(value: f64, centre: f64, spread: f64) -> f64 {
    ((value / 2.0 - centre / 2.0) / spread * 2.0).clamp(-FARTHEST, FARTHEST)
}
