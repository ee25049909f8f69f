//! Learning curves and validation curves: training and validation scores side by side.

use schuss_core::summary::{CurvePoint, Metric};
use schuss_core::{Result, Run};

use crate::split::{Fold, Splitter};
use crate::statistics::{pick, thinned};
use crate::validation::{in_parallel, score, validation_rows};
use crate::{Labelled, Predictions, Trainer};

/// The training score is taken on at most this many of a fold's rows.
const SCORED_TRAINING_ROWS: usize = 5000;

/// One point of a curve, with the predictions that it rests on.
#[derive(Clone, Debug)]
pub struct Measured {
    /// The scores.
    pub point: CurvePoint,
    /// The predictions for the validation rows of all folds in turn.
    pub predictions: Predictions,
}

/// The scores after learning from each share of the folds' training rows.
/// A point is `at` the mean number of rows learnt from.
pub fn learning_curve<D: Labelled>(
    trainer: &dyn Trainer<D>,
    data: &D,
    folds: &[Fold],
    shares: &[f64],
    metric: Metric,
    run: &Run,
) -> Result<Vec<Measured>> {
    let smaller = |share: f64, (fold, seed): (&Fold, u64)| {
        if share >= 1.0 {
            return Ok(fold.clone());
        }
        let kept = Splitter::of(&data.subset(&fold.train)).seed(run.seed() ^ seed).holdout(share)?.validation;
        Ok(Fold { train: pick(&fold.train, &kept), validation: fold.validation.clone() })
    };
    let setting = |&share: &f64| {
        let folds: Vec<Fold> = folds.iter().zip(0..).map(|fold| smaller(share, fold)).collect::<Result<_>>()?;
        let rows = folds.iter().map(|fold| fold.train.len()).sum::<usize>() as f64 / folds.len() as f64;
        Ok((rows.round(), trainer, folds))
    };
    measure(&shares.iter().map(setting).collect::<Result<Vec<_>>>()?, data, metric, run)
}

/// The scores of the trainer that `with` makes for each of a parameter's `values`.
pub fn validation_curve<D: Labelled, T: Trainer<D>>(
    with: impl Fn(f64) -> Result<T>,
    values: &[f64],
    data: &D,
    folds: &[Fold],
    metric: Metric,
    run: &Run,
) -> Result<Vec<Measured>> {
    let trainers: Vec<T> = values.iter().map(|&value| with(value)).collect::<Result<_>>()?;
    let settings =
        values.iter().zip(&trainers).map(|(&value, trainer)| (value, trainer as &dyn Trainer<D>, folds.to_vec()));
    measure(&settings.collect::<Vec<_>>(), data, metric, run)
}

/// Trains every setting on every one of its folds, all in one parallel batch.
fn measure<D: Labelled>(
    settings: &[(f64, &dyn Trainer<D>, Vec<Fold>)],
    data: &D,
    metric: Metric,
    run: &Run,
) -> Result<Vec<Measured>> {
    let tasks = settings.iter().flat_map(|(_, trainer, folds)| folds.iter().map(move |fold| (*trainer, fold)));
    let results = in_parallel(tasks, run, |(trainer, fold), run| {
        let model = trainer.trained_on(&data.subset(&fold.train), run)?;
        let seen = thinned(&fold.train, SCORED_TRAINING_ROWS, run.rng(0));
        let on_seen = model.predictions(&data.subset(&seen), run)?;
        Ok((seen, on_seen, model.predictions(&data.subset(&fold.validation), run)?))
    })?;
    let mut rest = &results[..];
    let point = |(at, _, folds): &(f64, _, Vec<Fold>)| {
        let own = rest.split_off(..folds.len()).unwrap_or_default();
        let seen: Vec<usize> = own.iter().flat_map(|result| &result.0).copied().collect();
        let training = score(&data.subset(&seen), &Predictions::joined(own.iter().map(|result| &result.1)), metric)?;
        let predictions = Predictions::joined(own.iter().map(|result| &result.2));
        let validation = score(&data.subset(&validation_rows(folds)), &predictions, metric)?;
        Ok(Measured { point: CurvePoint { at: *at, training, validation }, predictions })
    };
    settings.iter().map(point).collect()
}
