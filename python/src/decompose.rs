//! The jobs `reduce` and `separate`.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use schuss::audio::Recording;
use schuss::discover::{Reduce, Separate};
use schuss::{AnyModel, Result};

use crate::job::Job;
use crate::model::Model;
use crate::table::Table;
use crate::table_model::{Rendered, TableModel, discovered, render};

/// The principal components of a table.
#[pyfunction]
pub fn reduce(
    py: Python<'_>,
    table: &Table,
    components: Option<usize>,
    variance: Option<f64>,
    colour: Option<String>,
    seed: u64,
    threads: usize,
) -> PyResult<(TableModel, Rendered)> {
    discovered(py, seed, threads, |run| Reduce { components, variance, colour }.fit_file(&table.file(), run))
}

/// The sources of some WAV files, one after another. They are also written to the folder `out`, if that is given.
#[pyfunction]
pub fn separate(
    py: Python<'_>,
    files: Vec<PathBuf>,
    out: Option<PathBuf>,
    sources: Option<usize>,
    seed: u64,
    threads: usize,
) -> PyResult<(Bound<'_, PyArray1<f64>>, Model, Rendered)> {
    let (samples, model, rendered) = Job::new(seed, threads).watched(py, None, |run| {
        let recordings: Vec<Recording> = files.iter().map(Recording::read).collect::<Result<_>>()?;
        let found = Separate { sources }.fit_with(&recordings, run)?;
        out.iter().try_for_each(|folder| found.save_sources(folder))?;
        let samples: Vec<f64> = found.sources.into_iter().flat_map(|source| source.channels).flatten().collect();
        Ok((samples, Model(AnyModel::new(found.model)), render(&found.summary)?))
    })?;
    Ok((samples.into_pyarray(py), model, rendered))
}
