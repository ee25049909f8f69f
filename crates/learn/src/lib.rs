//! The learning algorithms of schuss, and the model types that they share.

pub mod anomaly;
pub mod bayes;
pub mod cluster;
pub mod decompose;
pub mod distributed;
pub mod features;
mod holdout;
pub mod linear;
mod link;
mod matrices;
pub mod multiclass;
pub mod neighbors;
pub mod neural;
pub mod recommend;
mod saving;
pub mod svm;
pub mod tree;
