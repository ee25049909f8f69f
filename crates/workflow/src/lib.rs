//! Everything around a learner: datasets, pipelines, splits, scores, search and diagnosis.
//! It knows no algorithm.

mod chain;
pub mod curves;
mod dataset;
pub mod diagnose;
pub mod importance;
mod labelled;
pub mod metrics;
mod pipeline;
mod predictions;
pub mod search;
pub mod split;
pub mod statistics;
pub mod validation;

pub use chain::{Chain, ChainModel};
pub use dataset::{Dataset, Fingerprints, Outcome, WithTarget};
pub use labelled::{Labelled, Predictor, Trainer};
pub use pipeline::{Blend, BlendModel, Explanation, Pipeline, Prepared, TableModel, blend_weights};
pub use predictions::{Predictions, Threshold};
