//! The one class for every model.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use numpy::ndarray::{Array2, ArrayView2};
use numpy::{IntoPyArray, PyReadonlyArray1, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyType};
use schuss::{AnyModel, Archive, Array, Model as _, Output, Run, catalogue};

use crate::errors::exception;
use crate::input::{HeldMatrix, single_row};
use crate::job::Job;

/// A trained, immutable model.
#[pyclass(module = "schuss._native", frozen)]
pub struct Model(pub AnyModel);

/// An [`Array`] that Python owns.
#[derive(FromPyObject)]
enum HeldArray<'py> {
    F64(PyReadonlyArray1<'py, f64>),
    F32(PyReadonlyArray1<'py, f32>),
    U32(PyReadonlyArray1<'py, u32>),
    U8(PyReadonlyArray1<'py, u8>),
}

#[pymethods]
impl Model {
    /// Opens the bytes of a model file.
    #[new]
    fn new(data: &[u8]) -> PyResult<Self> {
        Archive::from_bytes(data).and_then(|archive| catalogue::open(&archive)).map(Self).map_err(exception)
    }

    /// Builds a model of the type called `kind`. `fields` is a JSON object.
    #[staticmethod]
    #[pyo3(signature = (kind, fields, arrays, parts = Vec::new()))]
    fn from_archive(
        kind: &str,
        fields: &str,
        arrays: BTreeMap<String, HeldArray<'_>>,
        parts: Vec<PyRef<'_, Self>>,
    ) -> PyResult<Self> {
        let fields: serde_json::Map<_, _> = serde_json::from_str(fields).map_err(invalid)?;
        let mut archive = fields.iter().fold(Archive::new(kind), |all, (name, value)| all.with_field(name, value));
        for (name, array) in &arrays {
            archive = match array {
                HeldArray::F64(array) => archive.with_array(name, array.as_slice()?.to_vec()),
                HeldArray::F32(array) => archive.with_array(name, array.as_slice()?.to_vec()),
                HeldArray::U32(array) => archive.with_array(name, array.as_slice()?.to_vec()),
                HeldArray::U8(array) => archive.with_array(name, array.as_slice()?.to_vec()),
            };
        }
        catalogue::open(&archive.with_parts(parts.iter().map(|part| part.0.to_archive()))).map(Self).map_err(exception)
    }

    /// The name of its type, its fields as a JSON object, and a copy of its arrays.
    fn to_archive<'py>(&self, py: Python<'py>) -> PyResult<(String, String, BTreeMap<String, Bound<'py, PyAny>>)> {
        let archive = self.0.to_archive();
        let copy = |array: &Array| match array {
            Array::F64(values) => values.to_pyarray(py).into_any(),
            Array::F32(values) => values.to_pyarray(py).into_any(),
            Array::U32(values) => values.to_pyarray(py).into_any(),
            Array::U8(values) => values.to_pyarray(py).into_any(),
        };
        let arrays = archive.arrays().iter().map(|(name, array)| (name.clone(), copy(array))).collect();
        Ok((archive.kind().to_owned(), serde_json::to_string(archive.fields()).map_err(invalid)?, arrays))
    }

    /// The bytes of its model file.
    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| self.0.to_archive().to_bytes()).map_err(exception)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Bound<'py, PyBytes>,))> {
        Ok((py.get_type::<Self>(), (self.to_bytes(py)?,)))
    }

    /// The number of columns that it takes.
    #[getter]
    fn inputs(&self) -> usize {
        self.0.inputs()
    }

    /// The number of classes, if it is a classifier.
    #[getter]
    fn classes(&self) -> Option<usize> {
        self.0.classes()
    }

    /// The iterations, rounds or epochs that it is the result of.
    #[getter]
    fn iterations(&self) -> usize {
        self.0.history().map_or(0, |history| history.iterations)
    }

    /// A decision tree as indented text.
    fn outline(&self, depth: usize, features: Vec<String>, classes: Vec<String>) -> PyResult<String> {
        Ok(self.tree(depth, &features, &classes)?.to_string())
    }

    /// Computes `want` for each row: a vector for "prediction", else a matrix.
    fn apply<'py>(
        &self,
        py: Python<'py>,
        want: &str,
        x: HeldMatrix<'py>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyAny>> {
        let want = output(want)?;
        let (x, job) = (x.view().map_err(exception)?, Job::new(0, threads));
        let work = |run: &Run| self.0.apply(want, &x, run);
        let result = job.watched(py, None, work)?;
        job.raise_warnings(py)?;
        let (shape, values) = ((result.rows(), result.columns()), result.into_vec());
        if want == Output::Prediction {
            return Ok(values.into_pyarray(py).into_any());
        }
        Ok(Array2::from_shape_vec(shape, values).map_err(invalid)?.into_pyarray(py).into_any())
    }

    /// The same for a plain array of one row, or else `None`, as also on any failure, which `apply` then words.
    /// It keeps the GIL and hears no warnings, so it is for models that take microseconds and give none.
    fn apply_to_row<'py>(&self, want: &str, x: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
        static ALONE: LazyLock<Run> = LazyLock::new(|| Run::new().with_threads(1));
        let (want, row) = (output(want).ok()?, single_row(x)?);
        let values = catch_unwind(AssertUnwindSafe(|| self.0.apply(want, &row, &ALONE))).ok()?.ok()?.into_vec();
        Some(match want {
            Output::Prediction => values.to_pyarray(x.py()).into_any(),
            _ => ArrayView2::from_shape((1, values.len()), &values).ok()?.to_pyarray(x.py()).into_any(),
        })
    }
}

impl Model {
    /// The model as its own type.
    pub fn typed<M: schuss::Model>(&self) -> PyResult<&M> {
        self.0.downcast().ok_or_else(|| invalid("the model is not of the type that this needs"))
    }

    /// A decision tree in words.
    pub fn tree(&self, depth: usize, features: &[String], classes: &[String]) -> PyResult<schuss::summary::Outline> {
        let tree = self.0.downcast::<schuss::tree::Forest>().ok_or_else(|| invalid("the model is no decision tree"))?;
        let features: Vec<_> = features.iter().map(|name| name.as_str().into()).collect();
        tree.outline(0, depth, &features, classes).map_err(exception)
    }
}

fn output(name: &str) -> PyResult<Output> {
    match name {
        "prediction" => Ok(Output::Prediction),
        "probabilities" => Ok(Output::Probabilities),
        "scores" => Ok(Output::Scores),
        "embedding" => Ok(Output::Embedding),
        other => Err(invalid(format!("a model has no output {other:?}"))),
    }
}

fn invalid(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}
