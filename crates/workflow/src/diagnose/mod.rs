//! What is wrong with a model or its data, and what to try next, each with its evidence.
//!
//! The checks know no algorithm: they work from predictions, and from trainers that they are given.

mod advice;
mod association;
mod capacity;
mod classes;
mod dependence;
mod forecast;
mod labels;
mod leak;
mod pictures;
mod segments;
mod shift;
mod time;

use schuss_core::summary::{Advice, Details, Finding, FindingKind, Forecast, Importance, Metric, Period, Severity};
use schuss_core::{Result, Run, Target};

pub use self::advice::Remedy;
pub use self::association::{important_columns, promising_pairs};
pub use self::shift::shifted_columns;
pub use self::time::{Periods, drift_in_time};
use crate::metrics::Judged;
use crate::split::Fold;
use crate::statistics::Estimate;
use crate::validation::validation_rows;
use crate::{Dataset, Labelled, Predictions, Predictor, Trainer};

/// Quick models with fixed settings, for asking what some columns or rows can predict.
#[derive(Clone, Copy)]
pub struct Probes<'a> {
    /// A linear model, which finds exact sums and follows trends.
    pub straight: &'a dyn Trainer<Dataset>,
    /// A model that finds any shape, roughly.
    pub flexible: &'a dyn Trainer<Dataset>,
}

/// A method that has been validated and tested, with the means to experiment on it.
pub struct Case<'a> {
    /// The rows that choices were made on.
    pub development: &'a Dataset,
    /// Their folds.
    pub folds: &'a [Fold],
    /// The method's predictions for the folds' validation rows in turn.
    pub validated: &'a Predictions,
    /// The rows that no choice has seen.
    pub test: &'a Dataset,
    /// The predictions for those, with the model's threshold.
    pub tested: &'a Predictions,
    /// Whether the test rows are lines of the same file as the others.
    pub one_file: bool,
    /// The model that made those predictions.
    pub model: &'a dyn Predictor<Dataset>,
    /// The method, or a cheaper one that behaves like it.
    pub sketch: &'a dyn Trainer<Dataset>,
    /// A method that tunes itself to whatever columns it gets.
    pub fresh: &'a dyn Trainer<Dataset>,
    /// Quick fixed models.
    pub probes: Probes<'a>,
    /// The columns' importance, from [`important_columns`].
    pub importance: Vec<Importance>,
    /// The remedies that were tried.
    pub remedies: Vec<Remedy>,
    /// The scores to give for a model without a suspected column; the first leads.
    pub metrics: &'a [Metric],
    /// The loss in consecutive stretches of time, if the rows drift.
    pub periods: &'a [Period],
    /// How many folds an experiment may use.
    pub trial_folds: usize,
}

/// The outcome of every check.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// What was seen.
    pub findings: Vec<Finding>,
    /// What to try, best first.
    pub advice: Vec<Advice>,
    /// The loss expected with more rows.
    pub forecast: Vec<Forecast>,
    /// The measurements behind the plots.
    pub details: Details,
}

/// Every row that was predicted by a model that had not seen it: validation rows, then test rows.
struct HeldOut {
    parts: [(Dataset, Predictions); 2],
}

impl HeldOut {
    /// An estimate from each part, pooled by their numbers of rows.
    fn pooled(&self, estimate: impl Fn(&Dataset, Judged<'_>) -> Estimate) -> Result<Estimate> {
        let total = self.parts.iter().map(|(data, _)| data.row_count()).sum::<usize>() as f64;
        self.parts.iter().try_fold(Estimate::default(), |sum, (data, predictions)| {
            let part = estimate(data, Judged::on(data, predictions)?).times(data.row_count() as f64 / total);
            Ok(Estimate { mean: sum.mean + part.mean, error: sum.error.hypot(part.error) })
        })
    }

    /// Each row of the file that is being fitted, with its part.
    fn rows(&self, one_file: bool) -> impl Iterator<Item = (&Dataset, &Predictions, usize)> {
        let parts = self.parts.iter().take(1 + usize::from(one_file));
        parts.flat_map(|(data, predictions)| (0..data.row_count()).map(move |row| (data, predictions, row)))
    }
}

impl Case<'_> {
    /// Runs every check.
    pub fn diagnose(&self, run: &Run) -> Result<Diagnosis> {
        self.checked(true, run)
    }

    /// Runs the checks that look at no feature column, for rows that only stand for something else, such as images.
    pub fn diagnose_without_columns(&self, run: &Run) -> Result<Diagnosis> {
        self.checked(false, run)
    }

    fn checked(&self, has_columns: bool, run: &Run) -> Result<Diagnosis> {
        let validated = self.validated.clone().with_threshold(self.tested.threshold());
        let validation = self.development.subset(&validation_rows(self.folds));
        let held_out = HeldOut { parts: [(validation, validated), (self.test.clone(), self.tested.clone())] };

        let (leak, growth) = run.join(
            || if has_columns { leak::find(self, &run.part(0)) } else { Ok(Default::default()) },
            || forecast::Growth::measure(self, &held_out, &run.part(1)),
        );
        let (leak, growth) = (leak?, growth?);
        let mut findings: Vec<Finding> = leak.into_iter().chain(classes::find(self)?).collect();
        let mut details = pictures::draw(self, &held_out)?;
        details.dependence = dependence::measure(self, run)?;
        details.learning_curve = growth.as_ref().map_or(Vec::new(), |growth| growth.curve.clone());
        details.trials = self.remedies.iter().map(Remedy::trial).collect();

        // What else is said of a model that copies the answer would only distract from that.
        let mut wrong_labels = None;
        if !findings.iter().any(|finding| finding.kind == FindingKind::Leak) {
            let no_signal = capacity::no_signal(self, &held_out)?;
            if no_signal.as_ref().is_none_or(|finding| finding.severity == Severity::Note) {
                wrong_labels = labels::find(self, &held_out);
                details.segments = if has_columns { segments::find(self, &held_out, run) } else { Vec::new() };
                findings.extend(wrong_labels.as_ref().map(|wrong| wrong.finding.clone()));
                findings.extend(segments::findings(&details.segments, self.loss_metric()));
                findings.extend(capacity::bias_or_variance(self, growth.as_ref())?);
            }
            findings.extend(no_signal);
        }
        let advice = advice::rank(self, &findings, growth.as_ref(), wrong_labels.and_then(|wrong| wrong.cost))?;
        Ok(Diagnosis {
            findings,
            advice,
            forecast: growth.map_or(Vec::new(), |growth| growth.forecast.to_vec()),
            details,
        })
    }

    fn loss_metric(&self) -> Metric {
        Metric::loss(self.development.target().task())
    }

    fn validation_loss(&self) -> Result<f64> {
        Ok(Judged::on(&self.development.subset(&validation_rows(self.folds)), self.validated)?.loss())
    }

    /// The number of rows that the saved model learns from.
    fn rows(&self) -> usize {
        self.development.represented_rows() + if self.one_file { self.test.represented_rows() } else { 0 }
    }

    /// The number of those that the checks see.
    fn held_rows(&self) -> usize {
        self.development.row_count() + if self.one_file { self.test.row_count() } else { 0 }
    }

    /// For so many rows, the predictions of always saying the training mean or class shares.
    fn baseline(&self, rows: usize) -> Predictions {
        Predictions::baseline(self.development.target(), self.development.weights()).take(&vec![0; rows])
    }

    /// The folds for experiments: the last, which in time order are the latest.
    fn trials(&self) -> &[Fold] {
        &self.folds[self.folds.len().saturating_sub(self.trial_folds.max(1))..]
    }
}

/// Whether the answers are numbers, or of more than one class.
fn is_learnable(target: &Target<'_>) -> bool {
    target.classes().is_none() || target.codes().windows(2).any(|pair| pair[0] != pair[1])
}

/// Names in quotes, joined as in a sentence.
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 6;
    let mut quoted: Vec<String> = names.iter().take(SHOWN).map(|name| format!("\"{}\"", name.as_ref())).collect();
    if names.len() > SHOWN {
        quoted.push(format!("{} more", names.len() - SHOWN));
    }
    match quoted.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => quoted.concat(),
    }
}

/// The word that suits a count.
pub fn agreeing<'a>(count: usize, one: &'a str, many: &'a str) -> &'a str {
    if count == 1 { one } else { many }
}
