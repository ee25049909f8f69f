//! The two sides of learning from partitions. The package carries the bytes between them.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use schuss::Result;
use schuss::distributed::{self, Cluster, Partition, Partitions};

use crate::errors::{Calls, exception};
use crate::input::HeldRows;
use crate::job::Job;
use crate::learner::{Learner, Learnt, learnt};
use crate::model::Model;

/// A Python function that Rust calls on the thread that it was called on.
struct Callback<'a> {
    function: Py<PyAny>,
    calls: &'a Calls,
}

impl Callback<'_> {
    /// Does `work` with the function, and raises again what the function raised.
    fn lend<T>(function: Py<PyAny>, work: impl FnOnce(&Callback<'_>) -> PyResult<T>) -> PyResult<T> {
        Calls::during_python(|calls| work(&Callback { function, calls }))
    }

    fn call<T>(&self, work: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        self.calls.attached(|py| work(self.function.bind(py)))
    }
}

/// The function takes a question and gives the answer.
impl Cluster for Callback<'_> {
    fn ask(&self, question: Vec<u8>) -> Result<Vec<u8>> {
        self.call(|ask| Ok(ask.call1((PyBytes::new(ask.py(), &question),))?.extract::<PyBackedBytes>()?.to_vec()))
    }
}

/// The function gives an iterator of each partition's number, first row and rows.
impl Partitions for Callback<'_> {
    fn each(&self, work: &mut (dyn FnMut(Partition<'_>) -> Result<()> + Send)) -> Result<()> {
        self.call(|partitions| {
            for partition in partitions.call0()?.try_iter()? {
                let (number, first, held): (usize, usize, HeldRows<'_>) = partition?.extract()?;
                let rows = held.view().map_err(|error| error.within(format!("partition {number}")));
                let done =
                    rows.and_then(|rows| partitions.py().detach(|| work(Partition { number, first, rows: &rows })));
                if done.is_err() {
                    return Ok(done);
                }
            }
            Ok(Ok(()))
        })?
    }
}

/// Like a learner's `fit`, for the rows that `ask` reaches.
#[pyfunction]
#[pyo3(signature = (learner, ask, *, start, seed, threads, progress))]
pub fn fit_distributed(
    learner: PyRef<'_, Learner>,
    ask: Py<PyAny>,
    start: Option<&Model>,
    seed: u64,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Learnt> {
    let (job, py, learner, start) = (Job::new(seed, threads), learner.py(), &learner.0, start.map(|start| &start.0));
    let fit = |ask: &Callback<'_>| job.watched(py, progress.as_ref(), |run| distributed::fit(learner, ask, start, run));
    Ok(learnt(Callback::lend(ask, fit)?, &job))
}

/// What one worker remembers from question to question.
#[pyclass(module = "schuss._native", frozen)]
#[derive(Default)]
pub struct Site(Mutex<distributed::Site>);

#[pymethods]
impl Site {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// The answer for the `partitions`, which are the same in every call.
    fn answer<'py>(
        &self,
        py: Python<'py>,
        question: &[u8],
        partitions: Py<PyAny>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let answer = Callback::lend(partitions, |partitions| {
            let site = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
            Job::new(0, threads).watched(py, None, |run| site().answer(question, partitions, run))
        })?;
        Ok(PyBytes::new(py, &answer))
    }
}

/// The one answer that several add up to.
#[pyfunction]
pub fn merge_answers<'py>(
    py: Python<'py>,
    question: &[u8],
    answers: Vec<PyBackedBytes>,
) -> PyResult<Bound<'py, PyBytes>> {
    let answers = Vec::from_iter(answers.iter().map(|answer| &answer[..]));
    Ok(PyBytes::new(py, &py.detach(|| distributed::merge(question, &answers)).map_err(exception)?))
}
