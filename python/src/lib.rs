//! The native module of the schuss Python package.

mod arrow;
mod errors;
mod features;
mod file;
mod foreign;
mod input;
mod job;
mod learner;
mod linear;
mod model;
mod optimize;
mod options;
mod plot;
mod table;
mod table_model;

/// The Rust core of schuss. Use the estimators of the package instead.
#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        features::{email_words, fit_texts, stem, terms, transform, transform_texts},
        file::{pack, unpack, write_file},
        foreign::diagnose,
        learner::Learner,
        linear::{fit_folds, largest_l1, leave_one_out, partial_fit, sgd_start},
        model::Model,
        optimize::{check_gradient, minimize},
        plot::{Figure, Plot},
        table::{Table, drop_columns, gather_columns, read_columns, read_file},
        table_model::{TableModel, fit},
    };

    /// The release of schuss.
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The number of threads that work uses unless told.
    #[pyfunction]
    fn default_threads() -> usize {
        schuss::Run::new().threads()
    }

    /// Runs the `schuss` command, and returns its exit status.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| schuss_cli::run(arguments))
    }
}
