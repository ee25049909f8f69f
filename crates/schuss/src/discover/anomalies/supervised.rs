//! Whether there are enough known anomalies for a classifier to beat the detector.

use schuss_core::summary::SupervisedTrial;
use schuss_core::{Result, Run};
use schuss_learn::anomaly::best_threshold;
use schuss_learn::linear::LogisticRegression;
use schuss_learn::tree::GradientBoosting;
use schuss_workflow::split::Splitter;
use schuss_workflow::statistics::{Estimate, t_95};
use schuss_workflow::validation::cross_validate;
use schuss_workflow::{Labelled, Pipeline, Predictions, Trainer};

use super::labelled::{Labels, Panel};

const FOLDS: usize = 3;
/// Every fold needs a few anomalies to learn from.
const LEAST_ANOMALIES: usize = 5;
/// The most rows of either kind that the trial learns from.
const MOST_ROWS: usize = 10_000;

/// Trains two quick classifiers on all but the test rows, and compares the better with a detector
/// that `flagged` these of the test rows.
pub(super) fn trial(labels: &Labels, flagged: &[bool], run: &Run) -> Result<Option<SupervisedTrial>> {
    let Some(learnt) = rows_to_learn(labels, run) else { return Ok(None) };
    let data = labels.data.subset(&learnt.rows);
    let Ok(folds) = Splitter::of(&data).seed(run.seed()).folds(FOLDS) else { return Ok(None) };
    let has_both = |rows: &[usize]| rows.iter().any(|&row| learnt.anomalous[row] != learnt.anomalous[rows[0]]);
    if !folds.iter().all(|fold| has_both(&fold.train)) {
        return Ok(None);
    }

    run.progress("trying a classifier", 0, 1);
    let chances = |all: &Predictions| (0..all.len()).map(|row| all.row(row)[labels.positive]).collect::<Vec<_>>();
    let boosting = Pipeline::new(GradientBoosting::new().leaves(8).leaf_rows(10).l2(1.0));
    let mut tried = run.try_map([boosting, Pipeline::new(LogisticRegression::new().tolerance(1e-6))], |pipeline| {
        let validated = cross_validate(&pipeline, &data, &folds, run)?;
        let (anomalous, weights): (Vec<bool>, Vec<f64>) =
            validated.rows.iter().map(|&row| (learnt.anomalous[row], learnt.weights[row])).unzip();
        Ok((best_threshold(&chances(&Predictions::joined(&validated.folds)), &anomalous, Some(&weights))?, pipeline))
    })?;
    tried.sort_by(|a, b| b.0.f1.total_cmp(&a.0.f1));
    let (cut, pipeline) = tried.swap_remove(0);
    let predictions = pipeline.trained_on(&data, run)?.predictions(&labels.data.subset(&labels.test.rows), run)?;
    let picked: Vec<bool> = chances(&predictions).into_iter().map(|chance| chance > cut.threshold).collect();

    let (f1, own) = f1_and_pulls(&labels.test, &picked);
    let gain_over = |flagged: &[bool]| {
        let ((other_f1, others), anomalies) = (f1_and_pulls(&labels.test, flagged), labels.test.anomalies() as f64);
        let pulls: Vec<f64> = own.iter().zip(others).map(|(own, other)| own - other).collect();
        // Rows on which the two agree do not show that they always would: one anomaly more might part them.
        let error = Estimate::of(&pulls, Some(&labels.test.weights), None).error.max(0.5 / anomalies);
        [-1.0, 1.0].map(|side| (f1 - other_f1 + side * t_95(anomalies - 1.0) * error).clamp(-1.0, 1.0))
    };
    let gain = gain_over(flagged);
    let better = gain[0] > 0.0 && gain_over(&vec![true; flagged.len()])[0] > 0.0;
    Ok(Some(SupervisedTrial { model: pipeline.name, f1, gain, better, command: None }))
}

fn rows_to_learn(labels: &Labels, run: &Run) -> Option<Panel> {
    let mut tested = vec![false; labels.data.row_count()];
    labels.test.rows.iter().for_each(|&row| tested[row] = true);
    let (anomalies, ordinary): (Vec<usize>, Vec<usize>) =
        (0..tested.len()).filter(|&row| !tested[row]).partition(|&row| labels.is_anomaly(row));
    let enough = anomalies.len().min(labels.test.anomalies()) >= LEAST_ANOMALIES;
    let some = |rows: Vec<usize>| run.rng(1).sample(rows.len(), MOST_ROWS).into_iter().map(move |at| rows[at]);
    labels.panel(some(anomalies).chain(some(ordinary)).collect()).filter(|_| enough)
}

/// The F1 of flagging these rows, and how hard each row pulls on it, which gives its standard error.
fn f1_and_pulls(panel: &Panel, flagged: &[bool]) -> (f64, Vec<f64>) {
    let pairs = || panel.anomalous.iter().zip(flagged).map(|(&is, &flagged)| (f64::from(is), f64::from(flagged)));
    let mean = |values: Vec<f64>| Estimate::of(&values, Some(&panel.weights), None).mean;
    let either = mean(pairs().map(|(is, flagged)| is + flagged).collect());
    let f1 = 2.0 * mean(pairs().map(|(is, flagged)| is * flagged).collect()) / either;
    (f1, pairs().map(|(is, flagged)| (2.0 * is * flagged - f1 * (is + flagged)) / either).collect())
}
