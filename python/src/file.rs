//! Model files with the package's own data in them.
//!
//! The archive is that of the first model, so Rust opens it as any other. The field and the array
//! called `python` hold the rest of the Python object, and any further models are its last parts.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use schuss::{Archive, Model as _, Result, Saved, StagedFile, catalogue};
use serde_json::Value;

use crate::errors::exception;
use crate::model::Model;
use crate::table_model::TableModel;

const PYTHON: &str = "python";
const FURTHER_MODELS: &str = "further_models";

/// The bytes of a model file. `state` is JSON, which may refer to places in `data`.
#[pyfunction]
pub fn pack<'py>(
    first: &Bound<'py, PyAny>,
    further: Vec<PyRef<'py, Model>>,
    state: &str,
    data: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let state: Value = serde_json::from_str(state).map_err(|cause| PyValueError::new_err(cause.to_string()))?;
    let archive = match first.cast::<TableModel>() {
        Ok(model) => model.get().0.to_archive(),
        Err(_) => first.cast::<Model>()?.get().0.to_archive(),
    };
    let archive = (archive.with_field(PYTHON, state).with_array(PYTHON, data.to_vec()))
        .with_field(FURTHER_MODELS, further.len())
        .with_parts(further.iter().map(|model| model.0.to_archive()));
    Ok(PyBytes::new(first.py(), &first.py().detach(|| archive.to_bytes()).map_err(exception)?))
}

#[derive(IntoPyObject)]
pub enum Opened {
    Table(Py<TableModel>),
    Matrix(Model),
}

/// The models, the state and the data of any model file. The state is `null` unless Python wrote it.
#[pyfunction]
pub fn unpack(py: Python<'_>, file: &[u8]) -> PyResult<(Vec<Opened>, String, Vec<u8>)> {
    let open = || -> Result<_> {
        let archive = Archive::from_bytes(file)?;
        let further = archive.field::<Option<usize>>(FURTHER_MODELS)?.unwrap_or(0);
        let own_parts = archive.parts().len().checked_sub(further);
        let own_parts = own_parts.ok_or_else(|| archive.inconsistent("some of its further models are absent"))?;
        let further: Vec<_> = archive.parts()[own_parts..].iter().map(catalogue::open).collect::<Result<_>>()?;
        let (state, data) = (archive.field::<Value>(PYTHON)?, archive.array::<u8>(PYTHON).unwrap_or_default());
        Ok((Saved::from_archive(&archive)?, further, state.to_string(), data.to_vec()))
    };
    let (first, further, state, data) = py.detach(open).map_err(exception)?;
    let first = match first {
        Saved::Table(model) => Opened::Table(Py::new(py, TableModel(*model))?),
        Saved::Matrix(model) => Opened::Matrix(Model(model)),
    };
    Ok(([first].into_iter().chain(further.into_iter().map(Model).map(Opened::Matrix)).collect(), state, data))
}

/// Writes a file, replacing any older one only once the new one is whole.
#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, content: &[u8]) -> PyResult<()> {
    py.detach(|| StagedFile::holding(&path, content)?.commit()).map_err(exception)
}
