//! Support vector machines: [`Svm`] with kernels, and [`LinearSvm`] for large sparse data.

mod assembly;
mod cache;
mod calibration;
mod kernel;
mod learner;
mod linear;
mod machine;
mod own;
mod saving;
mod sketch;
mod smo;
mod solver;
mod spectrum;

pub use kernel::{Kernel, KernelFunction};
pub use learner::Svm;
pub use linear::{Formulation, LinearMachine, LinearSvm, Loss};
pub use machine::KernelMachine;
pub use own::OwnKernelSvm;
