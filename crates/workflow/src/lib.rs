//! Everything around a learner: datasets, pipelines, splits, scores, search and diagnosis.
//! It knows no algorithm.

pub mod ceiling;
mod chain;
mod committee;
pub mod curves;
mod dataset;
pub mod diagnose;
pub mod importance;
mod labelled;
pub mod metrics;
mod pipeline;
mod predictions;
pub mod search;
mod side_by_side;
pub mod split;
pub mod statistics;
pub mod validation;

pub use chain::{Chain, ChainModel};
pub use committee::Committee;
pub use dataset::{Dataset, Fingerprints, Outcome, WithTarget};
pub use labelled::{Labelled, Predictor, Trainer};
pub use pipeline::{
    Blend, BlendModel, Explanation, Lesson, Pipeline, Prepared, Settings, TableModel, Tutor, blend_weights,
};
pub use predictions::{Predictions, Threshold};
pub use side_by_side::SideBySide;
