//! Diagnosing an estimator that lives in Python.
//!
//! It never sees our cells. Each is traced to a row of the caller's data that holds it, and the
//! package takes those rows from the caller's own container.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use schuss::diagnose::{agreeing, listed};
use schuss::summary::{FindingKind, Summary};
use schuss::table::{self, Column};
use schuss::{Dataset, Error, Labelled, Predictions, Predictor, Result, Run, Trainer};

use crate::errors::exception;
use crate::job::{Caller, Job};
use crate::options::Fitting;
use crate::table::{HeldColumn, Table};
use crate::table_model::{Rendered, render};

/// The caller's columns, which lead the table.
struct Originals {
    table: table::Table,
    places: HashMap<String, usize>,
    /// For each column, once it is needed: a row that holds each of its values.
    holders: Vec<OnceLock<HashMap<u64, usize>>>,
}

/// The rows to take, and for each column that differs from them, its place and its own rows.
type Selection = (Vec<usize>, Vec<(usize, Vec<usize>)>);

impl Originals {
    fn new(table: table::Table, width: usize) -> Self {
        let places = table.columns().take(width).map(|column| column.name().to_owned()).zip(0..).collect();
        Self { table, places, holders: vec![OnceLock::new(); width] }
    }

    fn select(&self, data: &Dataset) -> Result<Selection> {
        let (rows, originals) = (data.origins(), Vec::from_iter(self.table.columns()));
        let mut changed = Vec::new();
        for column in data.features().columns() {
            let stranger = || Error::data(format!("the estimator cannot be given new cells in {:?}", column.name()));
            let place = *self.places.get(column.name()).ok_or_else(stranger)?;
            let original = originals[place];
            let is_own = |row: usize| column.key(row) == original.key(rows[row]);
            if !(0..rows.len()).all(is_own) {
                let holders = self.holders[place].get_or_init(|| holders(original));
                let source = |row| if is_own(row) { Some(rows[row]) } else { holders.get(&column.key(row)).copied() };
                changed.push((place, (0..rows.len()).map(source).collect::<Option<_>>().ok_or_else(stranger)?));
            }
        }
        Ok((rows.to_vec(), changed))
    }
}

fn holders(column: &Column) -> HashMap<u64, usize> {
    (0..column.len()).map(|row| (column.key(row), row)).collect()
}

/// A Python function of some rows. A trainer's returns a predictor's.
struct Foreign {
    function: Arc<Py<PyAny>>,
    originals: Arc<Originals>,
    caller: Caller,
}

impl Foreign {
    fn call<T: Send + 'static>(&self, data: &Dataset, take: fn(Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        let ((rows, changed), function) = (self.originals.select(data)?, self.function.clone());
        let classes = data.outcome().map_or(Vec::new(), |outcome| outcome.classes().to_vec());
        self.caller.ask(move |py| {
            let changed = changed.into_iter().map(|(place, rows)| (place, rows.into_pyarray(py)));
            take(function.bind(py).call1((rows.into_pyarray(py), Vec::from_iter(changed), classes))?)
        })
    }
}

impl Trainer<Dataset> for Foreign {
    fn trained_on(&self, data: &Dataset, _: &Run) -> Result<Box<dyn Predictor<Dataset>>> {
        let function = Arc::new(self.call(data, |predictor| Ok(predictor.unbind()))?);
        Ok(Box::new(Self { function, originals: self.originals.clone(), caller: self.caller.clone() }))
    }
}

impl Predictor<Dataset> for Foreign {
    fn predictions(&self, data: &Dataset, _: &Run) -> Result<Predictions> {
        let values =
            self.call(data, |values| Ok(values.extract::<PyReadonlyArray1<'_, f64>>()?.as_array().to_vec()))?;
        match data.target().classes() {
            Some(classes) => Predictions::probabilities(classes, values),
            None => Ok(Predictions::numbers(values)),
        }
    }
}

/// The package's `Subject`.
#[derive(FromPyObject)]
pub struct Subject<'py> {
    description: String,
    train: Py<PyAny>,
    /// How many of the table's columns the estimator gets.
    width: usize,
    /// The target as the estimator sees it, with no label merged with another or read as a gap.
    target: HeldColumn<'py>,
}

/// Tests and diagnoses an estimator. All of its code runs on the calling thread.
#[pyfunction]
pub fn diagnose(
    py: Python<'_>,
    subject: Subject<'_>,
    table: &Table,
    fitting: Fitting<'_>,
    seed: u64,
    threads: usize,
) -> PyResult<Rendered> {
    let Subject { description, train, width, target } = subject;
    let table = table::Table::clone(&table.0).with_column(target.copier()?()).map_err(exception)?;
    let (options, job, originals) = (fitting.options()?, Job::new(seed, threads), Originals::new(table, width));
    // Our threads wait for the estimator. If it is one of ours, it needs the shared pool to be free.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(job.threads()).build();
    let pool = pool.map_err(|cause| PyRuntimeError::new_err(cause.to_string()))?;
    let rendered = job.served(py, None, |run, caller| {
        let method = Foreign { function: Arc::new(train), originals: Arc::new(originals), caller };
        let mut summary = pool.install(|| options.diagnose(&method, &description, &method.originals.table, run))?;
        own_up_to_ids(&mut summary, width);
        render(&summary)
    })?;
    job.raise_warnings(py)?;
    Ok(rendered)
}

/// Our own models leave ids out, but the estimator is given them.
fn own_up_to_ids(summary: &mut Summary, width: usize) {
    summary.columns.iter_mut().take(width).for_each(|column| column.used |= column.kind == "id");
    for finding in summary.findings.iter_mut().filter(|finding| finding.kind == FindingKind::Id) {
        let many = finding.columns.len();
        finding.message = format!(
            "{} {} rows rather than describing them. The estimator is given {them}, but what it makes of {them} was \
             not measured. Leave {them} out of X, or give the true kind with `kind`.",
            listed(&finding.columns),
            agreeing(many, "names", "name"),
            them = agreeing(many, "it", "them"),
        );
    }
}
