//! Cross-validation: predicting each row with a model that has not seen it.

use schuss_core::summary::Metric;
use schuss_core::{Error, Result, Run};

use crate::metrics::Judged;
use crate::split::Fold;
use crate::{Labelled, Predictions, Trainer};

/// Does `work` for each item in parallel, with a run of its own seed. If there are items enough
/// for every thread, each keeps to one, which costs less than sharing.
pub fn in_parallel<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    run: &Run,
    work: impl Fn(I, &Run) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let items: Vec<I> = items.into_iter().collect();
    let threads = if items.len() >= run.threads() { 1 } else { run.threads() };
    run.try_map(items.into_iter().zip(0..), |(item, index)| work(item, &run.part(index).with_threads(threads)))
}

/// The predictions for each fold's validation rows.
#[derive(Clone, Debug)]
pub struct Validated {
    /// The validation rows of all folds in turn.
    pub rows: Vec<usize>,
    /// The predictions for each fold.
    pub folds: Vec<Predictions>,
}

impl Validated {
    /// The score over all validation rows of `data` together.
    pub fn score(&self, data: &impl Labelled, metric: Metric) -> Result<f64> {
        score(&data.subset(&self.rows), &Predictions::joined(&self.folds), metric)
    }
}

/// Trains on each fold, preprocessing included, and predicts its validation rows.
///
/// ```
/// use schuss_core::{Matrix, Rows, Run, summary::Metric};
/// use schuss_learn::linear::LinearRegression;
/// use schuss_workflow::{split::Splitter, validation::cross_validate};
///
/// let x: Vec<f64> = (0..20).map(f64::from).collect();
/// let rows = Rows::new(Matrix::new(20, 1, &x[..])?).with_numbers(&x[..])?;
/// let validated = cross_validate(&LinearRegression::new(), &rows, &Splitter::of(&rows).folds(5)?, &Run::new())?;
/// assert!(validated.score(&rows, Metric::Rmse)? < 1e-12);
/// # Ok::<(), schuss_core::Error>(())
/// ```
pub fn cross_validate<D: Labelled>(trainer: &dyn Trainer<D>, data: &D, folds: &[Fold], run: &Run) -> Result<Validated> {
    let predict = |fold: &Fold, run: &Run| {
        trainer.trained_on(&data.subset(&fold.train), run)?.predictions(&data.subset(&fold.validation), run)
    };
    Ok(Validated { rows: validation_rows(folds), folds: in_parallel(folds, run, predict)? })
}

/// The validation rows of all folds in turn.
pub fn validation_rows(folds: &[Fold]) -> Vec<usize> {
    folds.iter().flat_map(|fold| &fold.validation).copied().collect()
}

/// One score, or an error that says why there is none.
pub fn score(data: &impl Labelled, predictions: &Predictions, metric: Metric) -> Result<f64> {
    Judged::on(data, predictions)?.score(metric).ok_or_else(|| match data.target().task() {
        task if task != metric.task() => Error::usage(format!("{} does not score {task}", metric.name())),
        _ => Error::data(format!("{} is undefined on these {} rows", metric.name(), data.row_count())),
    })
}
