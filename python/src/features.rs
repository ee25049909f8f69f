//! Transformers' output, which may be sparse, and texts as input.

use numpy::IntoPyArray;
use numpy::ndarray::Array2;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;
use schuss::text::{TextFeatures, Vectorizer};
use schuss::{AnyModel, Matrix, Model as _, Output, Params, Run, Values};

use crate::errors::exception;
use crate::input::HeldMatrix;
use crate::job::Job;
use crate::learner::to_value;
use crate::model::Model;

fn work<T: Send>(py: Python<'_>, work: impl FnOnce(&Run) -> schuss::Result<T> + Send) -> PyResult<T> {
    Job::new(0, 0).watched(py, None, work)
}

/// An array or, for a sparse matrix, the fields of the package's `Compressed`. Nothing is copied.
fn hand_over<'py>(py: Python<'py>, matrix: Matrix<'static>) -> PyResult<Bound<'py, PyAny>> {
    let shape = (matrix.rows(), matrix.columns());
    match matrix.into_sparse() {
        Ok((offsets, indices, values)) => {
            let values = match values {
                Values::F64(values) => values.into_owned().into_pyarray(py).into_any(),
                Values::F32(values) => values.into_owned().into_pyarray(py).into_any(),
            };
            Ok((shape, offsets.into_pyarray(py), indices.into_pyarray(py), values).into_pyobject(py)?.into_any())
        }
        Err(dense) => {
            let array = Array2::from_shape_vec(shape, dense.into_vec());
            Ok(array.map_err(|cause| PyValueError::new_err(cause.to_string()))?.into_pyarray(py).into_any())
        }
    }
}

/// What a transformer makes of `x` or, with `inverse`, what it would make `x` of.
#[pyfunction]
pub fn transform<'py>(
    py: Python<'py>,
    model: &Model,
    x: HeldMatrix<'py>,
    inverse: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let x = x.view().map_err(exception)?;
    let apply = |run: &Run| if inverse { model.0.invert(&x, run) } else { model.0.apply(Output::Embedding, &x, run) };
    hand_over(py, work(py, apply)?)
}

/// The model of a vectorizer with these `settings`, and the features of the `texts` that it learnt from.
#[pyfunction]
pub fn fit_texts<'py>(settings: &Bound<'py, PyDict>, texts: Vec<PyBackedStr>) -> PyResult<(Model, Bound<'py, PyAny>)> {
    let mut vectorizer = Vectorizer::new();
    for (name, value) in settings {
        vectorizer.set(&name.extract::<String>()?, &to_value(&value)?).map_err(exception)?;
    }
    let (features, x) = work(settings.py(), |run| vectorizer.fit_texts(&texts, run))?;
    Ok((Model(AnyModel::new(features)), hand_over(settings.py(), x)?))
}

fn text_features(model: &Model) -> PyResult<&TextFeatures> {
    model.0.downcast().ok_or_else(|| PyValueError::new_err("the model is no vectorizer"))
}

/// The features of `texts`.
#[pyfunction]
pub fn transform_texts<'py>(py: Python<'py>, model: &Model, texts: Vec<PyBackedStr>) -> PyResult<Bound<'py, PyAny>> {
    let features = text_features(model)?;
    hand_over(py, work(py, |run| features.transform_texts(&texts, run))?)
}

/// The term of each of a vectorizer's columns.
#[pyfunction]
pub fn terms(model: &Model) -> PyResult<Vec<String>> {
    Ok(text_features(model)?.terms().to_vec())
}

/// The words of an e-mail.
#[pyfunction]
pub fn email_words(email: &str, headers: bool) -> Vec<String> {
    schuss::text::email_words(email, headers)
}

/// The stem of an English word.
#[pyfunction]
pub fn stem(word: &str) -> String {
    schuss::text::stem(word)
}
