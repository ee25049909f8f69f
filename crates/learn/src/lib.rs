//! The learning algorithms of schuss, and the model types that they share.

pub mod anomaly;
pub mod bayes;
pub mod cluster;
pub mod decompose;
pub mod distributed;
pub mod features;
pub mod linear;
mod link;
pub mod multiclass;
pub mod neighbors;
pub mod neural;
pub mod recommend;
pub mod svm;
pub mod tree;
