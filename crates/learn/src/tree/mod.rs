//! Trees over binned columns, and gradient boosting.

mod binning;
mod boosting;
mod ensemble;
mod grow;
mod predict;
mod shapley;
mod slopes;
mod split;

pub use boosting::GradientBoosting;
pub use ensemble::Trees;
