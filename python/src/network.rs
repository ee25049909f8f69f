//! Networks that learn several targets, or go on from an earlier one.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use schuss::AnyModel;
use schuss::neural::{Network, NeuralNetwork, Practice, Several};

use crate::errors::exception;
use crate::input::HeldRows;
use crate::job::Job;
use crate::learner::{Learner, Learnt, learnt};
use crate::model::Model;

/// Like a "network" learner's `fit`. `several` holds each row's targets, and whether they are labels.
#[pyfunction]
#[pyo3(signature = (learner, rows, several, online, *, start, seed, threads, progress))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn fit_network(
    learner: PyRef<'_, Learner>,
    rows: HeldRows<'_>,
    several: Option<(PyReadonlyArray1<'_, f64>, bool)>,
    online: bool,
    start: Option<&Model>,
    seed: u64,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Learnt> {
    let (network, start) = (learner.typed::<NeuralNetwork>()?, start.map(Model::typed::<Network>).transpose()?);
    let several = match &several {
        Some((values, true)) => Some(Several::Labels(values.as_slice()?)),
        Some((values, false)) => Some(Several::Numbers(values.as_slice()?)),
        None => None,
    };
    let (rows, job, practice) =
        (rows.view().map_err(exception)?, Job::new(seed, threads), Practice { several, start, online });
    let model = job.watched(learner.py(), progress.as_ref(), |run| network.fit_as(practice, &rows, run))?;
    Ok(learnt(AnyModel::new(model), &job))
}
