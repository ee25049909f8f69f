//! What an anomaly detector found, in sentences and for a terminal.

use schuss_core::summary::{Anomalies, LabelledTest, Metric, StrangeRow, ThresholdRule, count};

use crate::screen::{Ink, Screen};
use crate::wording::{self, counted, interval, name, percent, quoted, score};
use crate::{Context, Report, page};

impl Report for Anomalies {
    fn terminal(&self, context: &Context) -> String {
        let mut screen = Screen::new(context);
        screen.heading(&format!("Anomalies in {}", subject(self)));
        screen.gap();
        screen.entry("Found", Ink::Label, &format!("{} {}", found(self), threshold(self)));
        screen.entry("Method", Ink::Label, &method(self));
        if let Some(labelled) = &self.labelled {
            screen.entry("Test", Ink::Label, &tested(labelled));
            screen.entry("Advice", Ink::Label, &supervision(labelled));
            if let Some(command) = fit_command(labelled) {
                screen.verbatim("", command, Ink::Command);
            }
        }
        screen.gap();
        for row in &self.strangest {
            let about =
                [Some(format!("score {}", level(row.score))), (!row.anomaly).then(|| "not an anomaly".to_owned())];
            let about: Vec<String> = about.into_iter().chain([labelled_as(row)]).flatten().collect();
            let id = known_as(self, row).map(|id| format!(" ({id})")).unwrap_or_default();
            screen.heading(&format!("Line {}{id}: {}", row.line, about.join(", ")));
            row.reasons.iter().for_each(|reason| screen.entry("", Ink::Plain, &reason.message));
        }
        if let hidden @ 1.. = self.anomalies.saturating_sub(self.strangest.len()) {
            screen.entry(
                "",
                Ink::Plain,
                &format!("({} more: --top lists more, and --json has every line)", count(hidden)),
            );
        }
        screen.gap();
        screen.few_findings(&self.findings.iter().collect::<Vec<_>>(), context);
        screen.gap();
        screen.files(context);
        screen.finish()
    }

    fn html(&self, context: &Context) -> String {
        page::anomalies::html(self, context)
    }
}

/// A score of strangeness.
pub fn level(score: f64) -> String {
    format!("{score:.2}")
}

pub fn subject(summary: &Anomalies) -> String {
    let columns = counted(summary.columns.iter().filter(|column| column.used).count(), "column");
    format!("{} and {columns} of {}", counted(summary.rows, "row"), wording::source(&summary.source))
}

pub fn found(summary: &Anomalies) -> String {
    let (threshold, share) = (level(summary.threshold), percent(summary.anomalies as f64 / summary.rows as f64));
    match summary.anomalies {
        0 => format!("No row scores above {threshold}, so none is an anomaly."),
        1 => format!("1 row ({share}) scores above {threshold}."),
        rows => format!("{} rows ({share}) score above {threshold}.", count(rows)),
    }
}

pub fn threshold(summary: &Anomalies) -> &'static str {
    match summary.threshold_rule {
        ThresholdRule::Fence => {
            "A typical row scores 0, and one in ten above 1. Few rows of clean data reach this default threshold; \
             --share or --labels sets another."
        }
        ThresholdRule::Share => "A typical row scores 0. The threshold flags the share of rows that was asked for.",
        ThresholdRule::Labels => "A typical row scores 0. The threshold has the best F1 on the validation rows.",
    }
}

pub fn method(summary: &Anomalies) -> String {
    let method = wording::capitalised(summary.model);
    match &summary.labelled {
        Some(labelled) if labelled.candidates.len() > 1 => format!(
            "{method}: the best of {} methods by F1 on {}, {} of them with {} {}.",
            labelled.candidates.len(),
            counted(labelled.split.validation_rows, "validation row"),
            count(labelled.split.validation_anomalies),
            name(&labelled.labels),
            quoted(&labelled.positive),
        ),
        _ => format!("{method}."),
    }
}

pub fn known_as(summary: &Anomalies, row: &StrangeRow) -> Option<String> {
    Some(format!("{} {}", name(summary.id_column.as_ref()?), name(row.id.as_ref()?)))
}

pub fn labelled_as(row: &StrangeRow) -> Option<String> {
    row.label.as_ref().map(|label| format!("labelled {}", quoted(label)))
}

/// How the detector did on the test rows.
pub fn tested(labelled: &LabelledTest) -> String {
    let f1 = labelled.test.get(Metric::F1).unwrap_or(0.0);
    let ends =
        labelled.test_interval.get(&Metric::F1).map(|&ends| format!(" (95% interval {})", interval(Metric::F1, ends)));
    let (chosen, rows) = (labelled.ranking.chosen, counted(labelled.split.test_rows, "other row"));
    let alarms = match chosen.recall + chosen.false_positive_rate > 0.0 {
        true => format!(", and {} of its alarms are right", percent(chosen.precision)),
        false => String::new(),
    };
    format!(
        "F1 {}{} on {rows}. It finds {} of the {} known there{alarms}.",
        score(Metric::F1, f1),
        ends.unwrap_or_default(),
        percent(chosen.recall),
        if labelled.split.test_anomalies == 1 {
            "1 anomaly".to_owned()
        } else {
            format!("{} anomalies", count(labelled.split.test_anomalies))
        },
    )
}

/// Whether to train a classifier instead.
pub fn supervision(labelled: &LabelledTest) -> String {
    let known = count(labelled.split.validation_anomalies + labelled.split.test_anomalies);
    let Some(trial) = &labelled.supervised else {
        return format!("Keep the detector: {known} known anomalies are too few to train and test a classifier.");
    };
    let measured = format!(
        "A quick {} classifier got an F1 of {} on the same test rows, a change of {:+.2} to {:+.2}.",
        trial.model,
        score(Metric::F1, trial.f1),
        trial.gain[0],
        trial.gain[1],
    );
    if trial.better {
        format!(
            "{known} known anomalies are enough for schuss fit to do better. {measured} A classifier finds only the kinds \
             that it has seen, so keep the detector for new ones."
        )
    } else if trial.gain[0] > 0.0 {
        format!("{measured} But that is not clearly better than flagging every row.")
    } else if trial.gain[1] < 0.0 {
        format!("Keep the detector. {measured}")
    } else {
        format!("{known} known anomalies do not show that schuss fit would do better. {measured}")
    }
}

pub fn fit_command(labelled: &LabelledTest) -> Option<&str> {
    labelled.supervised.as_ref()?.command.as_deref().filter(|command| command.len() < 2000)
}
