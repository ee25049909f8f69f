//! Decision trees, random forests and gradient boosting.

// What all trees share.
mod grove;
mod shapley;

// Exact trees, whose leaves are averaged.
mod decision_tree;
mod divide;
mod forest;
mod impurity;
mod outline;
mod plant;
mod random_forest;
mod ranks;

// Boosted trees, grown from histograms.
mod binning;
mod boosting;
mod ensemble;
mod grow;
mod predict;
mod slopes;
mod split;

pub use boosting::GradientBoosting;
pub use decision_tree::DecisionTree;
pub use ensemble::Trees;
pub use forest::{Forest, OutOfBag};
pub use impurity::Criterion;
pub use random_forest::RandomForest;
