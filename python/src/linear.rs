//! What linear models do besides one fit: paths of penalties, and learning in instalments.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use schuss::bayes::NaiveBayes;
use schuss::linear::{self, LinearModel, Penalty, PenaltyPath, Sgd, SgdModel};
use schuss::{AnyModel, Params};

use crate::errors::exception;
use crate::input::HeldRows;
use crate::job::Job;
use crate::learner::Learner;
use crate::model::Model;

/// The package's `PenaltyPath`.
#[derive(FromPyObject)]
pub struct HeldPath {
    penalties: Vec<(f64, f64)>,
    per_row: bool,
    intercept: bool,
    tolerance: f64,
    max_iterations: usize,
    positive: bool,
}

/// For each fold, the model at each penalty, and its loss on the validation rows.
#[pyfunction]
pub fn fit_folds(
    py: Python<'_>,
    path: HeldPath,
    rows: HeldRows<'_>,
    folds: Vec<[PyReadonlyArray1<'_, usize>; 2]>,
    threads: usize,
) -> PyResult<Vec<(Vec<Model>, Vec<f64>)>> {
    let HeldPath { penalties, per_row, intercept, tolerance, max_iterations, positive } = path;
    let penalties = penalties.into_iter().map(|(l1, l2)| Penalty { l1, l2 }).collect();
    let path = PenaltyPath { penalties, per_row, intercept, tolerance, max_iterations, positive };
    let folds = folds.iter().map(|[train, validation]| Ok((train.as_slice()?, validation.as_slice()?)));
    let folds: Vec<_> = folds.collect::<PyResult<_>>()?;
    let (rows, job) = (rows.view().map_err(exception)?, Job::new(0, threads));
    let found = job.watched(py, None, |run| path.fit_folds(&rows, folds, run))?;
    job.raise_warnings(py)?;
    let wrap = |models: Vec<LinearModel>| models.into_iter().map(|model| Model(AnyModel::new(model))).collect();
    Ok(found.into_iter().map(|fold| (wrap(fold.models), fold.losses)).collect())
}

/// The least L1 penalty of the summed loss at which every coefficient is zero.
#[pyfunction]
pub fn largest_l1(py: Python<'_>, rows: HeldRows<'_>, intercept: bool, threads: usize) -> PyResult<f64> {
    let rows = rows.view().map_err(exception)?;
    Job::new(0, threads).watched(py, None, |run| Penalty::largest_l1(&rows, intercept, run))
}

/// For each L2 penalty, each row's error under the ridge regression of the others.
#[pyfunction]
pub fn leave_one_out<'py>(
    py: Python<'py>,
    rows: HeldRows<'_>,
    penalties: Vec<f64>,
    intercept: bool,
) -> PyResult<Vec<Bound<'py, PyArray1<f64>>>> {
    let rows = rows.view().map_err(exception)?;
    let errors = Job::new(0, 0).watched(py, None, |run| linear::leave_one_out(&rows, &penalties, intercept, run))?;
    Ok(errors.into_iter().map(|own| own.into_pyarray(py)).collect())
}

/// One more epoch of an "sgd" learner, or more rows for a "bayes" one.
#[pyfunction]
pub fn partial_fit(
    learner: PyRef<'_, Learner>,
    rows: HeldRows<'_>,
    earlier: Option<&Model>,
    seed: u64,
    threads: usize,
) -> PyResult<Model> {
    let (py, rows, job) = (learner.py(), rows.view().map_err(exception)?, Job::new(seed, threads));
    let model = if learner.0.name() == NaiveBayes::new().name() {
        let (bayes, earlier) = (learner.typed::<NaiveBayes>()?, earlier.map(Model::typed).transpose()?);
        AnyModel::new(job.watched(py, None, |run| bayes.partial_fit(&rows, earlier, run))?)
    } else {
        let (sgd, earlier) = (learner.typed::<Sgd>()?, earlier.map(Model::typed).transpose()?);
        AnyModel::new(job.watched(py, None, |run| sgd.partial_fit(&rows, earlier, run))?)
    };
    job.raise_warnings(py)?;
    Ok(Model(model))
}

/// A start for stochastic descent, from the intercepts and then each column's coefficients.
#[pyfunction]
pub fn sgd_start(classes: Option<usize>, theta: PyReadonlyArray1<'_, f64>) -> PyResult<Model> {
    let linear = LinearModel::from_parameters(classes, theta.as_slice()?).map_err(exception)?;
    Ok(Model(AnyModel::new(SgdModel::from(linear))))
}
