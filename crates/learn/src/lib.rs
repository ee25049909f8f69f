//! The learning algorithms of schuss, and the model types that they share.

pub mod cluster;
pub mod features;
pub mod linear;
mod link;
pub mod svm;
pub mod tree;
