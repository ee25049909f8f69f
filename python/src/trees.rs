//! What trees do besides fitting one target and predicting it.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use schuss::tree::{DecisionTree, Forest, RandomForest, Trees};
use schuss::{AnyModel, Params, Run};

use crate::errors::exception;
use crate::input::{HeldMatrix, HeldRows};
use crate::job::Job;
use crate::learner::{Learner, Learnt, learnt};
use crate::model::Model;

/// Like a "tree" or "forest" learner's `fit`, for `several` numbers of each row.
#[pyfunction]
#[pyo3(signature = (learner, rows, several, *, start, seed, threads, progress))]
pub fn fit_several(
    learner: PyRef<'_, Learner>,
    rows: HeldRows<'_>,
    several: PyReadonlyArray1<'_, f64>,
    start: Option<&Model>,
    seed: u64,
    threads: usize,
    progress: Option<Py<PyAny>>,
) -> PyResult<Learnt> {
    let (rows, several, job) = (rows.view().map_err(exception)?, several.as_slice()?, Job::new(seed, threads));
    let model = if learner.0.name() == DecisionTree::new().name() {
        let tree = learner.typed::<DecisionTree>()?;
        job.watched(learner.py(), progress.as_ref(), |run| tree.fit_several(&rows, several, run))?
    } else {
        let (forest, start) = (learner.typed::<RandomForest>()?, start.map(Model::typed).transpose()?);
        job.watched(learner.py(), progress.as_ref(), |run| forest.fit_several(&rows, several, start, run))?
    };
    Ok(learnt(AnyModel::new(model), &job))
}

/// One tree of a forest.
#[pyfunction]
pub fn tree_of(forest: &Model, tree: usize) -> PyResult<Model> {
    Ok(Model(AnyModel::new(forest.typed::<Forest>()?.tree(tree).map_err(exception)?)))
}

/// For each row in turn, the node that it ends at in each tree.
#[pyfunction]
pub fn leaves<'py>(py: Python<'py>, forest: &Model, x: HeldMatrix<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (forest, x) = (forest.typed::<Forest>()?, x.view().map_err(exception)?);
    Ok(Job::new(0, 0).watched(py, None, |run| forest.leaves(&x, run))?.into_vec().into_pyarray(py))
}

/// The boosted trees of the rounds from `first` up to `end`.
#[pyfunction]
pub fn rounds_of(trees: &Model, first: usize, end: usize) -> PyResult<Model> {
    Ok(Model(AnyModel::new(trees.typed::<Trees>()?.of_rounds(first..end))))
}

/// For each row in turn, the sums of the boosted trees' base and leaves.
#[pyfunction]
pub fn raw_scores<'py>(py: Python<'py>, trees: &Model, x: HeldMatrix<'py>) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (trees, x) = (trees.typed::<Trees>()?, x.view().map_err(exception)?);
    Ok(Job::new(0, 0).watched(py, None, |run: &Run| trees.raw_scores(&x, run))?.into_pyarray(py))
}
