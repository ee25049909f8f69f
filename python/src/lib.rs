//! The native module of the schuss Python package: one class for learners and one for models.

mod errors;
mod input;
mod job;
mod learner;
mod model;

/// The Rust core of schuss. Use the estimators of the package instead.
#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{learner::Learner, model::Model};

    /// The release of schuss.
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The number of threads that work uses unless told.
    #[pyfunction]
    fn default_threads() -> usize {
        schuss::Run::new().threads()
    }
}
