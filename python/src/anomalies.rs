//! The job of finding anomalies, and the choice of a threshold.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use schuss::anomaly::{self, Method};
use schuss::discover::FindAnomalies;

use crate::errors::exception;
use crate::options::optional;
use crate::table::Table;
use crate::table_model::{Rendered, TableModel, discovered};

/// All of `schuss anomalies`. The options are its labels, method, share and top.
#[pyfunction]
pub fn find_anomalies(
    py: Python<'_>,
    table: &Table,
    options: (Option<String>, Option<String>, Option<f64>, usize),
    seed: u64,
    threads: usize,
) -> PyResult<(TableModel, Rendered)> {
    let (labels, method, share, top) = options;
    let method = optional("method", &method, Method::ALL, Method::name).map_err(exception)?;
    discovered(py, seed, threads, |run| FindAnomalies { labels, method, share, top }.fit_file(&table.file(), run))
}

/// The threshold above which calling rows anomalies has the best F1, and that F1.
#[pyfunction]
pub fn best_threshold(
    scores: PyReadonlyArray1<'_, f64>,
    anomalous: PyReadonlyArray1<'_, bool>,
) -> PyResult<(f64, f64)> {
    let cut = anomaly::best_threshold(scores.as_slice()?, anomalous.as_slice()?, None).map_err(exception)?;
    Ok((cut.threshold, cut.f1))
}
