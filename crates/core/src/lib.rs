//! What every part of schuss shares: errors, matrices, passes, learners, models and the model file.

// The derive macros name this crate by its path, also when its own tests use them.
extern crate self as schuss_core;

mod archive;
mod atomic;
mod error;
#[cfg(any(feature = "arrow", feature = "ndarray"))]
mod foreign;
mod learner;
mod matrix;
mod memory;
mod model;
mod model_file;
pub mod optimize;
mod pages;
mod params;
mod pass;
mod rows;
mod run;
mod signature;
mod spool;
pub mod summary;
mod value;

pub use archive::{Archive, Array, Element};
pub use atomic::{StagedFile, make_folder};
pub use error::{Error, ErrorKind, Result, closest};
pub use learner::{Abilities, AnyLearner, Examples, Learner, Reach, Task};
pub use matrix::{Features, Float, Matrix, Order, Scratch, Values};
pub use memory::Memory;
pub use model::{AnyModel, Attribution, FeatureName, History, Loader, Model, Output, Role};
pub use model_file::{FORMAT_VERSION, MAX_MODEL_BYTES};
pub use pages::{Pages, Shortage, Totals};
pub use params::{ParamSpec, Params, Raises, SearchRange};
pub use pass::{Block, Merge, Pass};
pub use rows::{Rows, Target};
pub use run::{Event, Run, Warning, WarningKind};
pub use schuss_derive::{Choice, Params};
pub use schuss_kernels::allocator::HugePages;
pub use schuss_kernels::random::Rng;
pub use schuss_kernels::simd::name as instruction_set;
pub use signature::Signature;
pub use spool::Spool;
pub use value::{ParamType, Value};
