//! Searches among the rows that a model keeps.

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use schuss::neighbors::{Found, Neighborhood};

use crate::errors::exception;
use crate::input::HeldMatrix;
use crate::job::Job;
use crate::model::Model;

type Places<'py> = Bound<'py, PyArray1<usize>>;
type Distances<'py> = Bound<'py, PyArray1<f64>>;

fn neighborhood(model: &Model) -> PyResult<&Neighborhood> {
    model.0.downcast().ok_or_else(|| PyValueError::new_err("this model keeps no rows"))
}

/// For each row in turn, the distances and the places of its `count` nearest training rows.
#[pyfunction]
pub fn nearest<'py>(
    py: Python<'py>,
    model: &Model,
    x: HeldMatrix<'py>,
    count: usize,
    threads: usize,
) -> PyResult<(Distances<'py>, Places<'py>)> {
    let (model, x) = (neighborhood(model)?, x.view().map_err(exception)?);
    let found = Job::new(0, threads).watched(py, None, |run| model.search(&x, count, run))?;
    Ok((found.distances.into_pyarray(py), found.rows.into_pyarray(py)))
}

/// The same for the training rows within `radius`, and how many each row has.
#[pyfunction]
pub fn within<'py>(
    py: Python<'py>,
    model: &Model,
    x: HeldMatrix<'py>,
    radius: f64,
    threads: usize,
) -> PyResult<(Distances<'py>, Places<'py>, Places<'py>)> {
    let (model, x) = (neighborhood(model)?, x.view().map_err(exception)?);
    let (mut all, mut counts) = (Found::default(), Vec::new());
    for found in Job::new(0, threads).watched(py, None, |run| model.search_within(&x, radius, run))? {
        counts.push(found.rows.len());
        all.rows.extend(found.rows);
        all.distances.extend(found.distances);
    }
    Ok((all.distances.into_pyarray(py), all.rows.into_pyarray(py), counts.into_pyarray(py)))
}
