//! The native module of the schuss Python package.

mod anomalies;
mod arrow;
mod clusters;
mod decompose;
mod distributed;
mod errors;
mod features;
mod file;
mod foreign;
mod images;
mod input;
mod job;
mod learner;
mod linear;
mod model;
mod neighbors;
mod network;
mod optimize;
mod options;
mod plot;
mod recommend;
mod rl;
mod table;
mod table_model;
mod trees;

#[global_allocator]
static ALLOCATOR: schuss::HugePages = schuss::HugePages;

/// The Rust core of schuss. Use the estimators of the package instead.
#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        anomalies::{best_threshold, find_anomalies},
        clusters::{find_clusters, silhouettes},
        decompose::{reduce, separate},
        distributed::{Site, fit_distributed, merge_answers},
        features::{email_words, fit_texts, stem, terms, transform, transform_texts},
        file::{File, pack, read_model_file, to_onnx, write_file},
        foreign::diagnose,
        images::{Ceiling, ImageModel, ReadText, Reader, fit_images},
        learner::Learner,
        linear::{fit_folds, largest_l1, leave_one_out, partial_fit, sgd_start},
        model::Model,
        neighbors::{nearest, within},
        network::fit_network,
        optimize::{check_gradient, minimize},
        plot::{Figure, Plot},
        recommend::{Recommender, choose_recommender, fit_recommender},
        rl::{Agent, Process, World, agent_settings, discounted_return, plot_q_table},
        table::{Table, drop_columns, gather_columns, open_file, read_columns, read_file},
        table_model::{TableModel, fit},
        trees::{fit_several, leaves, raw_scores, rounds_of, tree_of},
    };

    /// The release of schuss.
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The number of threads that work uses unless told.
    #[pyfunction]
    fn default_threads() -> usize {
        schuss::Run::new().threads()
    }

    /// The instruction set in use, such as "avx2".
    #[pyfunction]
    fn instruction_set() -> &'static str {
        schuss::instruction_set()
    }

    /// Runs the `schuss` command, and returns its exit status.
    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| schuss_cli::run(arguments))
    }
}
