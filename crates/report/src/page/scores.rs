//! Every score, with its interval, its baseline and its meaning.

use maud::{Markup, html};
use schuss_core::summary::{Metric, Summary};

use crate::wording::{self, capitalised, quoted, score};

pub fn table(summary: &Summary) -> Markup {
    if summary.test.0.is_empty() {
        return html! {};
    }
    html! {
        .wide {
            table.scores {
                thead {
                    tr {
                        th { "Score" }
                        @for heading in ["Model", "95% interval", "Baseline"] { th.num { (heading) } }
                        th.rest { "Meaning" }
                    }
                }
                tbody {
                    @for (&metric, &value) in &summary.test.0 {
                        @let ends = summary.test_interval.get(&metric);
                        tr {
                            th scope="row" { (capitalised(metric.label())) }
                            td.num { strong { (score(metric, value)) } }
                            td.num { @if let Some(&ends) = ends { (wording::interval(metric, ends)) } }
                            td.num { @if let Some(value) = summary.baseline.get(metric) { (score(metric, value)) } }
                            td.rest { (meaning(metric, summary)) }
                        }
                    }
                }
            }
            p.aside { "All are measured on the test " (wording::unit(summary)) "s. " (reading(summary)) }
        }
    }
}

fn reading(summary: &Summary) -> String {
    let baseline = "The baseline learns nothing, and predicts the class shares or the commonest class.";
    let scores = "Precision, recall, F1 and the areas are";
    match (&summary.details.ranking, summary.classes.len()) {
        (_, 0) => "The baseline learns nothing, and predicts the mean.".to_owned(),
        (Some(ranking), _) => format!("{baseline} {scores} those of the class {}.", quoted(&ranking.positive)),
        (None, ..=2) => baseline.to_owned(),
        (None, _) => format!("{baseline} {scores} means over the classes."),
    }
}

pub fn meaning(metric: Metric, summary: &Summary) -> String {
    let meaning = match metric {
        Metric::Rmse => "An average miss in which large misses weigh more. Lower is better.",
        Metric::Mse => "The mean squared miss: the square of RMSE. Lower is better.",
        Metric::Mae => "The average miss, in the target's units. Lower is better.",
        Metric::R2 => "The share of the variance that is explained: 1 is perfect.",
        Metric::Accuracy => "The share of rows that get the right class.",
        Metric::ErrorRate => "The share of rows that get a wrong class. Lower is better.",
        Metric::BalancedAccuracy => "Accuracy when each class counts the same, however rare.",
        Metric::LogLoss => "Judges the probabilities: being sure and wrong costs most. Lower is better.",
        Metric::F1 => "Precision and recall in one number, which is near 1 only if both are.",
        Metric::Precision => "Of the rows that the model puts in a class, the share that belong there.",
        Metric::Recall => "Of the rows that belong in a class, the share that the model finds.",
        Metric::RocAuc => "How often one row of the class outranks one outside it: 0.5 is chance, 1 is perfect.",
        Metric::AveragePrecision => "Precision averaged over every level of recall; chance gives the class's share.",
    };
    meaning.replace("row", wording::unit(summary))
}
