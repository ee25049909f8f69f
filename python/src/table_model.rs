//! The automatic fit, and the model of a table that it gives.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use schuss::auto::Fitted;
use schuss::diagnose::agreeing;
use schuss::discover::Discovery;
use schuss::report::{self, Context, Report};
use schuss::summary::count;
use schuss::table::read::{Files, ReadOptions};
use schuss::table::{self, Column, ColumnSpec, Footprint, shorten};
use schuss::{Dataset, Error, Result, Run};

use crate::errors::exception;
use crate::job::Job;
use crate::options::{Fitting, Reading};
use crate::table::Table;

/// A model that finds its columns in a table by name.
#[pyclass(module = "schuss._native", frozen)]
pub struct TableModel(pub schuss::TableModel);

/// A summary as JSON, as terminal text and as a page.
pub type Rendered = (String, String, String);

pub fn render(summary: &impl Report) -> Result<Rendered> {
    let context = Context::default();
    let json = serde_json::to_string(summary).map_err(|cause| Error::data(cause.to_string()))?;
    Ok((json, summary.terminal(&context), summary.html(&context)))
}

/// Rows for a model that knows how to read them.
pub enum NewRows {
    Table(table::Table),
    File(Files, ReadOptions),
}

impl<'py> FromPyObject<'_, 'py> for NewRows {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(table) = object.cast::<Table>() {
            return Ok(Self::Table(table::Table::clone(&table.get().0)));
        }
        let (paths, reading): (Vec<PathBuf>, Reading) = object.extract()?;
        Ok(Self::File(Files::from_iter(paths), reading.options().map_err(exception)?))
    }
}

impl NewRows {
    fn read(self, needed: &[ColumnSpec], optional: &[ColumnSpec], run: &Run) -> Result<table::Table> {
        match self {
            Self::Table(table) => Ok(table),
            Self::File(files, reading) => reading.sample_as(files, needed, optional, run),
        }
    }
}

/// Chooses, tests and diagnoses a model, and trains it on every row.
#[pyfunction]
pub fn fit(
    py: Python<'_>,
    table: &Table,
    fitting: Fitting<'_>,
    test: Option<NewRows>,
    seed: u64,
    threads: usize,
) -> PyResult<(TableModel, Rendered)> {
    let (options, job, file, table) = (fitting.options()?, Job::new(seed, threads), table.file(), &table.0);
    let fitted = job.watched(py, None, |run| {
        let read_test = |train: &Dataset| {
            let target = train.outcome().map(|outcome| outcome.spec());
            let needed: Vec<_> = train.features().columns().map(Column::spec).chain(target).cloned().collect();
            let weight = options.weight.iter().map(|name| Ok(table.column(name)?.spec().clone()));
            test.map(|test| test.read(&needed, &weight.collect::<Result<Vec<_>>>()?, run)).transpose()
        };
        let Fitted { model, summary } = options.fit_file(&file, read_test, run)?;
        Ok((TableModel(model), render(&summary)?))
    })?;
    job.raise_warnings(py)?;
    Ok(fitted)
}

/// Does a job that needs no target, and renders its summary.
pub fn discovered<S: Report>(
    py: Python<'_>,
    seed: u64,
    threads: usize,
    work: impl FnOnce(&Run) -> Result<Discovery<S>> + Send,
) -> PyResult<(TableModel, Rendered)> {
    let job = Job::new(seed, threads);
    let found = job.watched(py, None, |run| {
        let Discovery { model, summary } = work(run)?;
        Ok((TableModel(model), render(&summary)?))
    })?;
    job.raise_warnings(py)?;
    Ok(found)
}

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[pymethods]
impl TableModel {
    /// The column that it predicts, unless it is unsupervised.
    #[getter]
    fn target(&self) -> Option<&str> {
        self.0.outcome().map(|outcome| outcome.name())
    }

    /// The columns that it needs.
    #[getter]
    fn columns(&self) -> Vec<&str> {
        self.0.columns().iter().map(|column| column.spec.name.as_str()).collect()
    }

    /// Its labels as text; none for regression.
    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    /// Each row's number or probabilities in turn, and each row's class if there are classes.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        rows: NewRows,
        threads: usize,
    ) -> PyResult<(Vector<'py, f64>, Vector<'py, usize>)> {
        let (values, classes) = self.applied(py, rows, threads, |table, run| {
            let predictions = self.0.predict_with(table, run)?;
            let rows = predictions.classes().map_or(0, |_| predictions.len());
            Ok((predictions.values().to_vec(), Vec::from_iter((0..rows).map(|row| predictions.class(row)))))
        })?;
        Ok((values.into_pyarray(py), classes.into_pyarray(py)))
    }

    /// The names of the numbers that the command line gives for a row, and each row's in turn.
    fn outputs<'py>(
        &self,
        py: Python<'py>,
        rows: NewRows,
        threads: usize,
    ) -> PyResult<(Vec<String>, Vector<'py, f64>)> {
        let outputs =
            |table: &_, run: &_| Ok((vec![self.0.output_names(run)?], self.0.outputs(table, run)?.into_vec()));
        let (mut names, values) = self.applied(py, rows, threads, outputs)?;
        Ok((names.swap_remove(0), values.into_pyarray(py)))
    }

    /// Each row's base, and each row's effects in turn.
    fn explain<'py>(
        &self,
        py: Python<'py>,
        rows: NewRows,
        threads: usize,
    ) -> PyResult<(Vector<'py, f64>, Vector<'py, f64>)> {
        let (bases, effects) = self.applied(py, rows, threads, |table, run| {
            let (explanation, rows) = (self.0.explain(table, run)?, 0..table.rows());
            let effects = rows.clone().flat_map(|row| explanation.effects(row)).copied();
            Ok((Vec::from_iter(rows.map(|row| explanation.base(row))), Vec::from_iter(effects)))
        })?;
        Ok((bases.into_pyarray(py), effects.into_pyarray(py)))
    }

    /// Its scores on labelled rows, as JSON and as terminal text.
    fn evaluate(&self, py: Python<'_>, rows: NewRows, seed: u64, threads: usize) -> PyResult<(String, String)> {
        Job::new(seed, threads).watched(py, None, |run| {
            let table = rows.read(&self.0.labelled_specs(), &[], run)?;
            let evaluation = schuss::evaluate(&self.0, &table, run)?;
            let json = serde_json::to_string(&evaluation).map_err(|cause| Error::data(cause.to_string()))?;
            Ok((json, report::terminal_evaluation(&evaluation, &Context::default())))
        })
    }
}

impl TableModel {
    fn target_spec(&self) -> Vec<ColumnSpec> {
        self.0.outcome().map(|outcome| outcome.spec().clone()).into_iter().collect()
    }

    /// Does `work` on the columns that the model needs, and warns of cells that it could not use. A file that does
    /// not fit in memory is taken in parts, whose results are joined.
    fn applied<A: Send, B: Send>(
        &self,
        py: Python<'_>,
        rows: NewRows,
        threads: usize,
        work: impl Fn(&table::Table, &Run) -> Result<(Vec<A>, Vec<B>)> + Sync,
    ) -> PyResult<(Vec<A>, Vec<B>)> {
        let (job, specs) = (Job::new(0, threads), self.0.specs());
        let result = job.watched(py, None, |run| {
            // Every row gets an answer, even one of totals.
            let (mut next, mut later) = match rows {
                NewRows::Table(table) => (Some(table), None),
                NewRows::File(files, reading) => {
                    let room = Footprint::expected(&specs).applied_rows(reading.budget());
                    let mut batches = reading.batches(files, &specs, &self.target_spec(), &[], run)?;
                    (Some(batches.first_with(room)?), Some((batches, room)))
                }
            };
            let (mut all, mut has_warned) = ((Vec::new(), Vec::new()), false);
            while let Some(table) = next.take().map(|table| table.conform(&specs)).transpose()? {
                for doubt in if has_warned { Vec::new() } else { self.doubts(&table) } {
                    run.warn(schuss::WarningKind::Data, format!("{}: {doubt}", table.source()));
                    has_warned = true;
                }
                let (first, second) = work(&table, run)?;
                all.0.extend(first);
                all.1.extend(second);
                drop(table);
                next = later.as_mut().map(|(batches, room)| batches.next_with(*room)).transpose()?.flatten();
            }
            Ok(all)
        })?;
        job.raise_warnings(py)?;
        Ok(result)
    }

    fn doubts(&self, table: &table::Table) -> Vec<String> {
        let is_used = |name: &String| table.columns().any(|column| column.name() == name);
        let notes = table.notes().iter().filter(|note| note.columns.is_empty() || note.columns.iter().any(is_used));
        let unseen = self.0.columns().iter().zip(table.columns()).filter_map(|(profile, column)| {
            let rows = profile.unseen_rows(column);
            let (example, place) = (shorten(&column.text(*rows.first()?), 40), table.place(rows[0]));
            Some(format!(
                "{} {} a category in {:?} that training did not, such as {example:?} on {place}. {}",
                count(rows.len()),
                agreeing(rows.len(), "row has", "rows have"),
                column.name(),
                self.0.treatment_of_new_categories(),
            ))
        });
        let remote = self.0.columns().iter().zip(table.columns()).filter_map(|(profile, column)| {
            let rows = self.0.outcome().map(|_| profile.remote_rows(column))?;
            Some(profile.remote_warning(rows.len(), &shorten(&column.text(*rows.first()?), 40), &table.place(rows[0])))
        });
        notes.map(|note| note.message.clone()).chain(unseen).chain(remote).collect()
    }
}
