//! Clustering a table, and silhouettes.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use schuss::cluster::Distance;
use schuss::discover::{ClusterBy, FindClusters};

use crate::errors::exception;
use crate::input::HeldMatrix;
use crate::job::Job;
use crate::table::Table;
use crate::table_model::{Rendered, TableModel, discovered};

/// All of `schuss cluster`.
#[pyfunction]
pub fn find_clusters(
    py: Python<'_>,
    table: &Table,
    clusters: Option<usize>,
    by_text: Option<bool>,
    seed: u64,
    threads: usize,
) -> PyResult<(TableModel, Rendered)> {
    let job =
        FindClusters { clusters, by: by_text.map(|text| if text { ClusterBy::Text } else { ClusterBy::Columns }) };
    discovered(py, seed, threads, |run| job.fit_file(&table.file(), run))
}

/// Each row's silhouette in its cluster.
#[pyfunction]
pub fn silhouettes<'py>(
    py: Python<'py>,
    x: HeldMatrix<'py>,
    clusters: PyReadonlyArray1<'py, u32>,
    distance: &str,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let distance: Distance =
        serde_json::from_value(distance.into()).map_err(|cause| exception(schuss::Error::usage(cause.to_string())))?;
    let (x, clusters) = (x.view().map_err(exception)?, clusters.as_slice()?);
    let found = Job::new(0, 0).watched(py, None, |run| schuss::cluster::silhouettes(&x, &[clusters], distance, run))?;
    Ok(found.concat().into_pyarray(py))
}
