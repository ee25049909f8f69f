//! Classical machine learning: fast, right, and with measured advice.

pub mod catalogue;

pub use schuss_core::*;
pub use schuss_learn::{cluster, linear, svm, tree};
