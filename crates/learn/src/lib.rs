//! The learning algorithms of schuss, and the model types that they share.

pub mod bayes;
pub mod cluster;
pub mod features;
mod layout;
pub mod linear;
mod link;
pub mod multiclass;
pub mod neighbors;
pub mod neural;
pub mod svm;
pub mod tree;
