//! The summary that a command prints.

use schuss_core::summary::{Evaluation, Finding, FindingKind, Intervals, Metric, Scores, Severity, Summary};

use crate::Context;
use crate::screen::{Ink, Screen};
use crate::wording::{self, counted, quoted};

const MOST_STEPS: usize = 2;
const MOST_FINDINGS_OF_EVALUATION: usize = 12;

/// The short summary of a fit, ending in a newline.
pub fn terminal(summary: &Summary, context: &Context) -> String {
    let mut screen = Screen::new(context);
    let outcome = if summary.classes.is_empty() { "a number".into() } else { counted(summary.classes.len(), "class") };
    screen.heading(&format!("Predicting {} ({outcome}) from {}", quoted(&summary.target), wording::material(summary),));

    let leak = wording::found(summary, FindingKind::Leak);
    if let Some(leak) = leak {
        screen.gap();
        screen.entry("Leak?", Ink::Alarm, &leak.message);
    }
    screen.gap();
    screen.verdict(summary, leak);

    let others: Vec<_> = summary.findings.iter().filter(|f| !leak.is_some_and(|leak| std::ptr::eq(leak, *f))).collect();
    screen.gap();
    if summary.findings.iter().all(|finding| finding.severity == Severity::Note) {
        screen.entry("Problems", Ink::Label, "none found");
    }
    screen.few_findings(&others, context);

    screen.gap();
    screen.advice(summary);

    screen.gap();
    screen.files(context);
    screen.finish()
}

/// The scores on new rows and what has drifted, ending in a newline.
pub fn terminal_evaluation(evaluation: &Evaluation, context: &Context) -> String {
    let mut screen = Screen::new(context);
    let (target, source) = (quoted(&evaluation.target), wording::source(&evaluation.source));
    screen.heading(&format!("Predicting {target} on {} of {source}", counted(evaluation.rows, "row")));
    screen.gap();
    score_table(&mut screen, &evaluation.test, &evaluation.test_interval, &evaluation.baseline);

    screen.gap();
    let findings: Vec<_> = evaluation.findings.iter().collect();
    if findings.iter().all(|finding| finding.severity == Severity::Note) {
        screen.entry("Problems", Ink::Label, "none found");
    }
    for severity in [Severity::Problem, Severity::Note] {
        screen.findings(&findings, severity, MOST_FINDINGS_OF_EVALUATION, ", which --json lists");
    }
    if let Some(command) = &context.next_command {
        screen.gap();
        screen.verbatim("Next", command, Ink::Command);
    }
    screen.finish()
}

fn score_table(screen: &mut Screen, test: &Scores, intervals: &Intervals, baseline: &Scores) {
    let row = |(&metric, &value): (&Metric, &f64)| {
        vec![
            metric.label().to_owned(),
            wording::score(metric, value),
            intervals.get(&metric).map(|&ends| wording::interval(metric, ends)).unwrap_or_default(),
            baseline.get(metric).map(|value| wording::score(metric, value)).unwrap_or_default(),
        ]
    };
    let rows: Vec<_> = test.0.iter().map(row).collect();
    screen.table(&["", "score", "95% interval", "baseline"], &rows, &[false, true, true, true]);
}

impl Screen {
    fn verdict(&mut self, summary: &Summary, leak: Option<&Finding>) {
        if let Some((metric, value)) = wording::leading(summary.metric, &summary.test) {
            let shown = |value| wording::score(metric, value);
            let ends = summary.test_interval.get(&metric);
            let interval = ends.map(|&ends| format!(" (95% interval {})", wording::interval(metric, ends)));
            let line = format!("{} {}{}", metric.label(), shown(value), interval.unwrap_or_default());
            self.lines("Score", Ink::Label, &line, Ink::Label);
            if let Some(leak) = leak
                && let Some(without) = leak.test_without.as_ref().and_then(|scores| scores.get(metric))
            {
                let line = format!("{} {} without {}", metric.label(), shown(without), wording::names(&leak.columns));
                self.lines("", Ink::Label, &line, Ink::Label);
            }
            if let Some(baseline) = summary.baseline.get(metric) {
                self.entry("", Ink::Label, &format!("against {} for {}", shown(baseline), wording::baseline(metric)));
            }
        }
        self.entry("Tested", Ink::Label, &format!("on {}", wording::tested_on(summary)));
        let rule = summary.decision.as_ref().map(|rule| format!("; {}", wording::decision(rule)));
        self.entry("Model", Ink::Label, &format!("{}{}", summary.model, rule.unwrap_or_default()));
    }

    fn advice(&mut self, summary: &Summary) {
        for advice in summary.advice.iter().take(MOST_STEPS) {
            self.entry("Try", Ink::Label, &advice.message);
            if let Some(command) = wording::command(advice) {
                self.verbatim("", &command, Ink::Command);
            }
        }
    }
}
