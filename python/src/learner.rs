//! The one class for every learner.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};
use schuss::{AnyLearner, AnyModel, Learner as _, Params, Value, WarningKind, catalogue};

use crate::errors::exception;
use crate::input::HeldRows;
use crate::job::Job;
use crate::model::Model;

/// A learner of the catalogue, with its parameters.
#[pyclass(module = "schuss._native")]
pub struct Learner(pub AnyLearner);

#[pymethods]
impl Learner {
    #[new]
    fn new(name: &str) -> PyResult<Self> {
        catalogue::learner(name).map(Self).map_err(exception)
    }

    /// Another with the same parameters.
    fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    /// Sets a parameter, if the value has the right type and range.
    fn set(&mut self, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.set(name, &to_value(value)?).map_err(exception)
    }

    /// What a parameter does, and the values that it allows, in words.
    fn describe(&self, name: &str) -> PyResult<(&'static str, String)> {
        self.0.spec(name).map(|spec| (spec.doc, spec.allowed())).map_err(exception)
    }

    /// Whether it works on sparse rows.
    #[getter]
    fn takes_sparse(&self) -> bool {
        self.0.abilities().sparse
    }

    /// Whether it takes NaN as a gap.
    #[getter]
    fn takes_missing(&self) -> bool {
        self.0.abilities().missing
    }

    /// Learns a model.
    #[pyo3(signature = (rows, *, validation, start, seed, threads, progress))]
    fn fit(
        this: PyRef<'_, Self>,
        rows: HeldRows<'_>,
        validation: Option<HeldRows<'_>>,
        start: Option<&Model>,
        seed: u64,
        threads: usize,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Learnt> {
        let mut rows = rows.view().map_err(exception)?;
        if let Some(validation) = &validation {
            rows = validation.view().and_then(|validation| rows.with_validation(validation)).map_err(exception)?;
        }
        let (job, learner, start) = (Job::new(seed, threads), &this.0, start.map(|start| &start.0));
        let model = job.watched(this.py(), progress.as_ref(), |run| learner.fit_from(&rows, start, run))?;
        Ok(learnt(model, &job))
    }
}

impl Learner {
    /// The same learner as its own type, for the methods that only that has.
    pub fn typed<L: Params + Default>(&self) -> PyResult<L> {
        let mut typed = L::default();
        self.0.values().iter().try_for_each(|(spec, value)| typed.set(spec.name, value)).map_err(exception)?;
        Ok(typed)
    }
}

/// A model and the warnings of its fit, each with whether it is about convergence.
pub type Learnt = (Model, Vec<(bool, String)>);

pub fn learnt(model: AnyModel, job: &Job) -> Learnt {
    let warnings = job.take_warnings().into_iter();
    (Model(model), warnings.map(|w| (w.kind == WarningKind::Convergence, w.message)).collect())
}

/// A parameter's value.
pub fn to_value(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    if object.is_none() {
        Ok(Value::None)
    } else if object.is_instance_of::<PyString>() {
        object.extract().map(Value::Text)
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        object.try_iter()?.map(|item| to_value(&item?)).collect::<PyResult<_>>().map(Value::List)
    } else {
        // In this order, since a flag also converts to a whole number, and that to a float.
        (object.extract().map(Value::Bool))
            .or_else(|_| object.extract().map(Value::Integer))
            .or_else(|_| object.extract().map(Value::Number))
            .map_err(|_| PyValueError::new_err(format!("no parameter takes a value such as {object}")))
    }
}
