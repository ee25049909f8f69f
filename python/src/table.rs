//! Tables: from a file or from a data frame's columns, and out to Arrow.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use schuss::Result;
use schuss::summary::count;
use schuss::table::read::Files;
use schuss::table::{self, Column};

use crate::arrow::Stream;
use crate::errors::exception;
use crate::job::Job;
use crate::options::Reading;

/// A fully parsed table, as `read_table` gives it. Any library that takes Arrow takes it.
#[pyclass(module = "schuss", frozen)]
pub struct Table(pub Arc<table::Table>);

/// The package's `Column`.
#[derive(FromPyObject)]
pub struct HeldColumn<'py> {
    name: String,
    sort: String,
    values: Option<PyReadonlyArray1<'py, f64>>,
    codes: Option<PyReadonlyArray1<'py, u32>>,
    levels: Vec<String>,
}

#[pymethods]
impl Table {
    /// The numbers of rows and of columns.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.rows(), self.0.columns().len())
    }

    /// The columns' names.
    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.0.columns().map(Column::name).collect()
    }

    /// Each column's kind: number, category, text, date, id, constant or empty.
    #[getter]
    fn kinds<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let kinds = PyDict::new(py);
        self.0.columns().try_for_each(|column| kinds.set_item(column.name(), column.kind().name()))?;
        Ok(kinds)
    }

    /// What the reader noticed, such as cells that did not fit their column.
    #[getter]
    fn notes(&self) -> Vec<&str> {
        self.0.notes().iter().map(|note| note.message.as_str()).collect()
    }

    fn __len__(&self) -> usize {
        self.0.rows()
    }

    fn __repr__(&self) -> String {
        const SHOWN: usize = 30;
        let (rows, columns) = self.shape();
        let kinds = self.0.columns().take(SHOWN).map(|column| format!("{:?}: {}", column.name(), column.kind().name()));
        let kinds: Vec<String> = kinds.chain((columns > SHOWN).then(|| "...".to_owned())).collect();
        format!("<schuss.Table of {} rows and {} columns: {}>", count(rows), count(columns), kinds.join(", "))
    }

    /// The table as an Arrow stream. Its types are its own, whatever schema is requested.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        PyCapsule::new_with_value(py, Stream::new(self.0.clone()).map_err(exception)?, c"arrow_array_stream")
    }
}

impl From<table::Table> for Table {
    fn from(table: table::Table) -> Self {
        Self(Arc::new(table))
    }
}

/// Reads files as one table.
#[pyfunction]
pub fn read_file(py: Python<'_>, paths: Vec<PathBuf>, reading: Reading, threads: usize) -> PyResult<Table> {
    Job::new(0, threads).watched(py, None, |run| reading.options()?.read(Files::from_iter(paths), run)).map(Table::from)
}

/// Finds the kinds of a table from `gather_columns`.
#[pyfunction]
pub fn read_columns(py: Python<'_>, table: &Table, reading: Reading, threads: usize) -> PyResult<Table> {
    Job::new(0, threads).watched(py, None, |run| reading.options()?.read_columns(&table.0, run)).map(Table::from)
}

/// The table without some columns.
#[pyfunction]
pub fn drop_columns(table: &Table, names: Vec<String>) -> PyResult<Table> {
    let rest = names.iter().try_fold(table::Table::clone(&table.0), |table, name| table.without(name));
    rest.map(Table::from).map_err(exception)
}

/// A table of columns as they are, with no kinds found yet.
#[pyfunction]
pub fn gather_columns(py: Python<'_>, source: &str, columns: Vec<HeldColumn<'_>>, threads: usize) -> PyResult<Table> {
    let columns: Vec<_> = columns.iter().map(HeldColumn::copier).collect::<PyResult<_>>()?;
    let work = |run: &schuss::Run| -> Result<_> { table::Table::new(source, run.map(columns, |copy| copy())) };
    Job::new(0, threads).watched(py, None, work).map(Table::from)
}

impl HeldColumn<'_> {
    /// A way to copy the column that needs no GIL.
    pub fn copier(&self) -> PyResult<impl FnOnce() -> Column + Send> {
        let values = self.values.as_ref().map_or(Ok(&[][..]), |values| values.as_slice())?;
        let codes = self.codes.as_ref().map_or(Ok(&[][..]), |codes| codes.as_slice())?;
        let Self { name, sort, levels, .. } = self;
        let labels = codes.iter().map(|&code| levels.get(code as usize).map_or("", String::as_str));
        Ok(move || match sort.as_str() {
            "numbers" => Column::numbers(name, values.to_vec()),
            "dates" => Column::dates(name, values.to_vec()),
            "categories" => Column::categories(name, labels),
            _ => Column::texts(name, labels),
        })
    }
}
