//! Model files with the package's own data in them.
//!
//! The archive is that of the model that Rust can run, so Rust opens it as any other. The field and the array
//! called `python` hold the rest of the Python object, and any further models are attached.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use schuss::{Archive, Model as _, Saved, Signature, StagedFile, catalogue};
use serde_json::Value;

use crate::errors::exception;
use crate::images::{ImageModel, Reader};
use crate::model::Model;
use crate::recommend::Recommender;
use crate::rl::Agent;
use crate::table_model::TableModel;

const PYTHON: &str = "python";

fn json(text: &str) -> PyResult<Value> {
    serde_json::from_str(text).map_err(|cause| PyValueError::new_err(cause.to_string()))
}

/// The archive of a model, with its signature in JSON if it has one; or for a text, that of a file that only Python can run.
fn archive_of(first: &Bound<'_, PyAny>, signature: Option<&str>) -> PyResult<Archive> {
    let archive = match (first.cast::<TableModel>(), first.cast::<Model>()) {
        (Ok(model), _) => model.get().0.to_archive(),
        (_, Ok(model)) => model.get().0.to_archive(),
        _ => Archive::new(catalogue::PYTHON_ONLY).with_field("holds", first.extract::<String>()?),
    };
    Ok(signature
        .map(json)
        .transpose()?
        .into_iter()
        .fold(archive, |archive, own| archive.with_field(Signature::FIELD, own)))
}

/// The bytes of a model file. `state` is JSON, which may refer to places in `data`.
#[pyfunction]
pub fn pack<'py>(
    first: &Bound<'py, PyAny>,
    signature: Option<&str>,
    further: Vec<PyRef<'py, Model>>,
    state: &str,
    data: &[u8],
) -> PyResult<Bound<'py, PyBytes>> {
    let archive = (archive_of(first, signature)?.with_field(PYTHON, json(state)?).with_array(PYTHON, data.to_vec()))
        .with_attachments(further.iter().map(|model| model.0.to_archive()).collect());
    Ok(PyBytes::new(first.py(), &first.py().detach(|| archive.to_bytes()).map_err(exception)?))
}

/// The bytes of the ONNX file for what `pack` would be given.
#[pyfunction]
pub fn to_onnx<'py>(first: &Bound<'py, PyAny>, signature: Option<&str>) -> PyResult<Bound<'py, PyBytes>> {
    let archive = archive_of(first, signature)?;
    Ok(PyBytes::new(first.py(), &first.py().detach(|| schuss::to_onnx(&archive)).map_err(exception)?))
}

#[derive(IntoPyObject)]
pub enum Opened {
    Table(Py<TableModel>),
    Matrix(Model),
}

/// The content of any model file.
#[pyclass(module = "schuss._native", frozen)]
pub struct File(Archive);

#[pymethods]
impl File {
    #[new]
    fn new(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| Archive::from_bytes(bytes)).map(Self).map_err(exception)
    }

    /// The state in JSON, which is `null` unless Python wrote the file, and the data.
    fn python(&self) -> PyResult<(String, &[u8])> {
        Ok((self.0.field::<Value>(PYTHON).map_err(exception)?.to_string(), self.0.array(PYTHON).unwrap_or_default()))
    }

    /// The file's recommender, if it holds one.
    fn recommender(&self, py: Python<'_>) -> PyResult<Option<Recommender>> {
        let open = || py.detach(|| schuss::recommend::Recommender::from_archive(&self.0)).map(Recommender);
        (self.0.kind() == schuss::recommend::Recommender::KIND).then(open).transpose().map_err(exception)
    }

    /// The file's agent, if it holds one.
    fn agent(&self) -> PyResult<Option<Agent>> {
        (self.0.kind() == schuss::rl::Agent::KIND).then(|| Agent::open(&self.0)).transpose().map_err(exception)
    }

    /// The type of its model.
    #[getter]
    fn kind(&self) -> &str {
        self.0.kind()
    }

    /// Its reader of text.
    fn reader(&self) -> PyResult<Reader> {
        schuss::ocr::Reader::from_archive(&self.0).map(Reader).map_err(exception)
    }

    /// Its classifier of images.
    fn image_model(&self) -> PyResult<ImageModel> {
        schuss::images::ImageModel::from_archive(&self.0).map(ImageModel).map_err(exception)
    }

    /// The file's own model for 0 and else that further one, or the part of it that `path` leads to.
    fn model(&self, py: Python<'_>, place: usize, path: Vec<usize>) -> PyResult<Opened> {
        let whole = place.checked_sub(1).map_or(Some(&self.0), |at| self.0.attachments().get(at));
        let part = path.iter().fold(whole, |archive, &at| archive?.parts().get(at));
        let part = part.ok_or_else(|| exception(self.0.inconsistent("one of its models is absent")))?;
        Ok(match py.detach(|| Saved::from_archive(part)).map_err(exception)? {
            Saved::Table(model) => Opened::Table(Py::new(py, TableModel(*model))?),
            Saved::Matrix(model) => Opened::Matrix(Model(model)),
        })
    }
}

/// The bytes of a model file, or the first few of any other.
#[pyfunction]
pub fn read_model_file(py: Python<'_>, path: PathBuf) -> PyResult<Vec<u8>> {
    py.detach(|| Archive::read_bytes(&path)).map_err(exception)
}

/// Writes a file, replacing any older one only once the new one is whole.
#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, content: &[u8]) -> PyResult<()> {
    py.detach(|| StagedFile::holding(&path, content)?.commit()).map_err(exception)
}
