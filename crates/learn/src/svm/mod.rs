//! Support vector machines with kernels.

mod assembly;
mod cache;
mod calibration;
mod kernel;
mod learner;
mod machine;
mod saving;
mod smo;

pub use kernel::{Kernel, KernelFunction};
pub use learner::Svm;
pub use machine::KernelMachine;
