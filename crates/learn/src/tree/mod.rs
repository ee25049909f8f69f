//! Decision trees, random forests and gradient boosting.

// What all trees share.
mod columns;
mod grove;
mod shapley;
mod trends;
mod walk;

// Trees grown from ranks, whose leaves are averaged.
mod answers;
mod decision_tree;
mod divide;
mod forest;
mod harvest;
mod impurity;
mod medians;
mod outline;
mod plant;
mod prune;
mod random_forest;
mod ranks;
mod tally;

// Boosted trees, grown from histograms.
mod binning;
mod boosting;
mod ensemble;
mod grow;
mod grown;
mod loss;
mod predict;
mod selection;
mod slopes;
mod split;
mod spread;
mod survey;

pub use boosting::GradientBoosting;
pub use decision_tree::DecisionTree;
pub use ensemble::Trees;
pub use forest::{Forest, OutOfBag};
pub use impurity::Criterion;
pub use loss::BoostingLoss;
pub use random_forest::RandomForest;
pub(crate) use spread::QUESTIONS;
