//! Scoring a chosen method once on the test rows, and diagnosing it.

use schuss_core::summary::{Decision, Importance, Metric, Summary};
use schuss_core::{Result, Run, Task};
use schuss_workflow::diagnose::{Case, Periods, Remedy};
use schuss_workflow::metrics::{Experience, Judged, usual};
use schuss_workflow::validation::validation_rows;
use schuss_workflow::{Dataset, Labelled, Predictions, Predictor, Threshold, Trainer};

use super::AutoFit;
use super::entrants::Probing;
use super::selection::Fresh;
use super::study::{Study, silenced};
use crate::reading::column_uses;

/// A way of training, and what validation showed of it.
pub(crate) struct Method<'a> {
    pub description: String,
    /// Its predictions for the folds' validation rows in turn.
    pub validated: Predictions,
    pub sketch: &'a dyn Trainer<Dataset>,
    pub importance: Vec<Importance>,
    pub remedies: Vec<Remedy>,
    /// Feature columns that it does not use.
    pub ignored: Vec<String>,
    /// Whether it learns from the columns, and not from images that the rows stand for.
    pub has_columns: bool,
}

impl Study<'_> {
    /// The summary of a `model` that `method` trained on the development rows, and its threshold.
    pub fn conclude(
        &self,
        options: &AutoFit,
        model: &dyn Predictor<Dataset>,
        method: Method<'_>,
        run: &Run,
    ) -> Result<(Summary, f64)> {
        run.progress("testing and diagnosing", 0, 1);
        let (run, task) = (&silenced(run), self.all.target().task());
        let validation = self.development.subset(&validation_rows(&self.folds));
        let (threshold, decision) = choose_threshold(options.metric, &validation, &method.validated)?;
        let leading = match task {
            Task::Classification if self.all.outcome().is_some_and(|outcome| outcome.is_skewed()) => Metric::F1,
            Task::Classification => Metric::Accuracy,
            _ => Metric::Rmse,
        };
        let trade_off = decision.iter().flat_map(|_| [Metric::Precision, Metric::Recall]);
        let metrics: Vec<Metric> =
            options.metric.into_iter().chain([leading]).chain(usual(task).iter().copied()).chain(trade_off).collect();

        let (validated, tested) =
            (method.validated.with_threshold(threshold), model.predictions(&self.test, run)?.with_threshold(threshold));
        let periods = self.periods(&validated, &tested, &metrics)?;
        let judged = Judged::on(&self.test, &tested)?;
        let test = judged.scores(&metrics);
        let experience = Experience { more_rows: Some(Judged::on(&validation, &validated)?), periods: &periods.scores };
        let test_interval = judged.intervals(&metrics, experience, run);
        let baseline = Predictions::baseline(self.development.target(), self.development.weights());
        let baseline = baseline.take(&vec![0; tested.len()]).with_threshold(Threshold { above: 0.5, ..threshold });

        let probing = Probing::new(&self.development)?;
        let case = Case {
            development: &self.development,
            folds: &self.folds,
            validated: &validated,
            test: &self.test,
            tested: &tested,
            one_file: self.has_held_out_rows(),
            model,
            sketch: method.sketch,
            fresh: &Fresh(options),
            probes: probing.probes(),
            importance: method.importance,
            remedies: method.remedies,
            metrics: &metrics,
            periods: &periods.losses,
            trial_folds: options.effort.trial_folds(self.development.row_count()),
        };
        let mut diagnosis = if method.has_columns { case.diagnose(run) } else { case.diagnose_without_columns(run) }?;
        diagnosis.findings.extend(self.findings.iter().cloned());
        diagnosis.findings.sort_by_key(|finding| (finding.severity, finding.kind));
        diagnosis.details.periods = periods.losses;
        let summary = Summary {
            source: self.table.source().to_owned(),
            target: self.all.target_name().to_owned(),
            task,
            rows: self.all.row_count(),
            columns: column_uses(self.table, &self.all, &method.ignored),
            classes: self.all.outcome().map_or(Vec::new(), |outcome| outcome.classes().to_vec()),
            split: self.split.clone(),
            model: method.description,
            metric: metrics.iter().copied().find(|&metric| test.get(metric).is_some()).unwrap_or(leading),
            test_interval,
            baseline: Judged::on(&self.test, &baseline)?.scores(&metrics),
            test,
            candidates: Vec::new(),
            decision,
            findings: diagnosis.findings,
            advice: diagnosis.advice,
            forecast: diagnosis.forecast,
            details: diagnosis.details,
        };
        Ok((summary, threshold.above))
    }

    fn periods(&self, validated: &Predictions, tested: &Predictions, metrics: &[Metric]) -> Result<Periods> {
        let (mut periods, mut first) = (Periods::default(), 0);
        let Some(clock) = self.clock else { return Ok(periods) };
        for fold in &self.folds {
            let own: Vec<usize> = (first..first + fold.validation.len()).collect();
            periods.add(&self.development.subset(&fold.validation), &validated.take(&own), clock, metrics, false)?;
            first += own.len();
        }
        periods.add(&self.test, tested, clock, metrics, true)?;
        Ok(periods)
    }
}

/// For two classes, the threshold that is best on validation rows for the metric that was asked
/// for, or for F1 if the classes are skewed.
pub(super) fn choose_threshold(
    asked: Option<Metric>,
    validation: &Dataset,
    validated: &Predictions,
) -> Result<(Threshold, Option<Decision>)> {
    let Some(outcome) = validation.outcome().filter(|outcome| outcome.classes().len() == 2) else {
        return Ok(Default::default());
    };
    let (positive, curve) = (outcome.positive(), Judged::on(validation, validated)?.ranking(outcome.positive()));
    let decide = |metric| {
        Some(Decision {
            positive: outcome.classes()[positive].clone(),
            threshold: curve.best_threshold(metric)?,
            metric,
        })
    };
    let decision = asked.into_iter().chain(outcome.is_skewed().then_some(Metric::F1)).find_map(decide);
    Ok((Threshold { positive, above: decision.as_ref().map_or(0.5, |decision| decision.threshold) }, decision))
}
