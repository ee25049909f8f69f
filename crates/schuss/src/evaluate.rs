//! Scoring a saved model on new rows.

use schuss_core::summary::{Evaluation, Metric};
use schuss_core::{Error, Result, Run};
use schuss_table::Table;
use schuss_workflow::diagnose::shifted_columns;
use schuss_workflow::metrics::{Experience, Judged, usual};
use schuss_workflow::{Dataset, Labelled, Predictor, TableModel};

use crate::reading;

/// The model's scores on a table that has its target, and the columns that have drifted.
pub fn evaluate(model: &TableModel, table: &Table, run: &Run) -> Result<Evaluation> {
    let outcome = model.outcome().ok_or_else(|| Error::data("the model predicts no column, so it has no score"))?;
    let table = table.conform(&model.labelled_specs())?;
    let (data, mut findings) = Dataset::with_outcome(&table, outcome.clone())?;
    let (data, _) = data.keeping_copies_together();
    findings.extend(reading::reading_findings(&table));
    findings.extend(shifted_columns(&[model.columns(), model.target_profile().as_slice()].concat(), &table));
    findings.extend(model.fingerprints().overlap(data.features()));
    findings.sort_by_key(|finding| (finding.severity, finding.kind));

    let metrics: Vec<Metric> = usual(outcome.task()).iter().chain(model.test_scores().0.keys()).copied().collect();
    let (predictions, baseline) = (model.predictions(&data, run)?, model.baseline(data.row_count())?);
    let judged = Judged::on(&data, &predictions)?;
    Ok(Evaluation {
        source: table.source().to_owned(),
        target: outcome.name().to_owned(),
        task: outcome.task(),
        rows: data.row_count(),
        test: judged.scores(&metrics),
        test_interval: judged.intervals(&metrics, Experience::default(), run),
        baseline: Judged::on(&data, &baseline)?.scores(&metrics),
        findings,
    })
}
