//! Our errors as Python's exceptions.

use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use schuss::{Error, ErrorKind};

/// The exception that a Python caller expects for `error`.
pub fn exception(error: Error) -> PyErr {
    match error.kind() {
        // pyo3 picks the subclass of OSError, such as FileNotFoundError, by the kind.
        ErrorKind::File(kind) => std::io::Error::new(kind, error.to_string()).into(),
        ErrorKind::Cancelled => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(error.to_string()),
    }
}
