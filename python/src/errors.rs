//! Our errors as Python's exceptions, and Python's on their way through our code.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use schuss::{Error, ErrorKind, Result};

/// The exception that a Python caller expects for `error`.
pub fn exception(error: Error) -> PyErr {
    match error.kind() {
        // pyo3 picks the subclass of OSError, such as FileNotFoundError, by the kind.
        ErrorKind::File(kind) => std::io::Error::new(kind, error.to_string()).into(),
        ErrorKind::Cancelled => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// Calls into Python from Rust, and keeps the exception that ended them.
#[derive(Default)]
pub struct Calls(Mutex<Option<PyErr>>);

impl Calls {
    /// Runs `work`, and raises what Python raised during it, as it was.
    pub fn during<T>(work: impl FnOnce(&Self) -> Result<T>) -> PyResult<T> {
        Self::during_python(|calls| work(calls).map_err(exception))
    }

    /// The same for work whose own errors are already exceptions.
    pub fn during_python<T>(work: impl FnOnce(&Self) -> PyResult<T>) -> PyResult<T> {
        let calls = Self::default();
        let result = work(&calls);
        calls.0.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(result, Err)
    }

    pub fn make<T>(&self, call: impl FnOnce() -> PyResult<T>) -> Result<T> {
        call().map_err(|raised| {
            *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(raised);
            Error::data("Python raised an exception")
        })
    }

    /// The same from a thread that does not hold the GIL.
    pub fn attached<T>(&self, call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T> {
        Python::try_attach(|py| self.make(|| call(py))).unwrap_or_else(|| Err(Error::data("Python is shutting down")))
    }
}
