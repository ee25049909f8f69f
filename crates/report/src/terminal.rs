//! The summary that a command prints.

use schuss_core::summary::{Evaluation, Finding, FindingKind, Intervals, Metric, Scores, Severity, Summary};
use textwrap::{Options, WordSplitter};

use crate::Context;
use crate::text::{printable, shortened, text_table};
use crate::wording::{self, counted, quoted};

/// The width of the labels down the left.
const MARGIN: usize = 9;
/// Longer lines are hard to read, however wide the terminal.
const WIDEST: usize = 110;
const MOST_PROBLEMS: usize = 5;
const MOST_NOTES: usize = 3;
const MOST_STEPS: usize = 2;
const MOST_FINDINGS_OF_EVALUATION: usize = 12;
const LONGEST_MESSAGE: usize = 1000;

/// The short summary of a fit, ending in a newline.
pub fn terminal(summary: &Summary, context: &Context) -> String {
    let mut screen = Screen::new(context);
    let outcome = if summary.classes.is_empty() { "a number".into() } else { counted(summary.classes.len(), "class") };
    screen.heading(&format!(
        "Predicting {} ({outcome}) from {} and {} of {}",
        quoted(&summary.target),
        counted(wording::features(summary), "column"),
        counted(summary.rows, "row"),
        wording::source(&summary.source),
    ));

    let leak = wording::found(summary, FindingKind::Leak);
    if let Some(leak) = leak {
        screen.gap();
        screen.entry("Leak?", Ink::Alarm, &leak.message);
    }
    screen.gap();
    screen.verdict(summary, leak);

    let others: Vec<_> = summary.findings.iter().filter(|f| !leak.is_some_and(|leak| std::ptr::eq(leak, *f))).collect();
    let rest = if context.report_path.is_some() { " in the report" } else { "" };
    screen.gap();
    if summary.findings.iter().all(|finding| finding.severity == Severity::Note) {
        screen.entry("Problems", Ink::Label, "none found");
    }
    screen.findings(&others, Severity::Problem, MOST_PROBLEMS, rest);
    screen.findings(&others, Severity::Note, MOST_NOTES, rest);

    screen.gap();
    screen.advice(summary);

    screen.gap();
    let files = [("Saved", &context.model_path), ("Report", &context.report_path), ("Next", &context.next_command)];
    for (label, text) in files {
        if let Some(text) = text {
            screen.verbatim(label, text, if label == "Next" { Ink::Command } else { Ink::Plain });
        }
    }
    screen.finish()
}

/// The scores on new rows and what has drifted, ending in a newline.
pub fn terminal_evaluation(evaluation: &Evaluation, context: &Context) -> String {
    let mut screen = Screen::new(context);
    let (target, source) = (quoted(&evaluation.target), wording::source(&evaluation.source));
    screen.heading(&format!("Predicting {target} on {} of {source}", counted(evaluation.rows, "row")));
    screen.gap();
    screen.text += &score_table(&evaluation.test, &evaluation.test_interval, &evaluation.baseline);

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

fn score_table(test: &Scores, intervals: &Intervals, baseline: &Scores) -> String {
    let row = |(&metric, &value): (&Metric, &f64)| {
        vec![
            metric.label().to_owned(),
            wording::score(metric, value),
            intervals.get(&metric).map(|&ends| wording::interval(metric, ends)).unwrap_or_default(),
            baseline.get(metric).map(|value| wording::score(metric, value)).unwrap_or_default(),
        ]
    };
    let rows: Vec<_> = test.0.iter().map(row).collect();
    text_table(&["", "score", "95% interval", "baseline"], &rows, &[false, true, true, true])
}

#[derive(Clone, Copy)]
enum Ink {
    Plain,
    Label,
    Alarm,
    Command,
}

/// Labelled, wrapped entries. All text enters through [`printable`].
struct Screen {
    text: String,
    width: usize,
    colour: bool,
}

impl Screen {
    fn new(context: &Context) -> Self {
        let width = if context.width == 0 { 80 } else { context.width.clamp(MARGIN + 20, WIDEST) };
        Self { text: String::new(), width, colour: context.colour }
    }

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
        self.entry("Tested", Ink::Label, &format!("on {}", wording::test_rows(&summary.split)));
        let rule = summary.decision.as_ref().map(|rule| format!("; {}", wording::decision(rule)));
        self.entry("Model", Ink::Label, &format!("{}{}", summary.model, rule.unwrap_or_default()));
    }

    fn findings(&mut self, findings: &[&Finding], severity: Severity, limit: usize, rest: &str) {
        let (label, noun, ink) = match severity {
            Severity::Problem => ("Problem", "more problem", Ink::Alarm),
            Severity::Note => ("Note", "more note", Ink::Label),
        };
        let mut chosen = findings.iter().filter(|finding| finding.severity == severity);
        for finding in chosen.by_ref().take(limit) {
            self.entry(label, ink, &finding.message);
        }
        if let hidden @ 1.. = chosen.count() {
            self.entry("", ink, &format!("({}{rest})", counted(hidden, noun)));
        }
    }

    fn advice(&mut self, summary: &Summary) {
        for advice in summary.advice.iter().take(MOST_STEPS) {
            self.entry("Try", Ink::Label, &advice.message);
            if let Some(command) = wording::command(advice) {
                self.verbatim("", &command, Ink::Command);
            }
        }
    }

    fn heading(&mut self, text: &str) {
        for line in wrapped(text, self.width) {
            self.text += &(self.inked(&line, Ink::Label) + "\n");
        }
    }

    fn entry(&mut self, label: &str, ink: Ink, text: &str) {
        self.lines(label, ink, text, Ink::Plain);
    }

    fn lines(&mut self, label: &str, label_ink: Ink, text: &str, ink: Ink) {
        for (index, line) in wrapped(text, self.width - MARGIN).iter().enumerate() {
            self.line(if index == 0 { label } else { "" }, label_ink, line, ink);
        }
    }

    /// A path or a command stays on one line, so that it can be copied.
    fn verbatim(&mut self, label: &str, text: &str, ink: Ink) {
        self.line(label, Ink::Label, &printable(text), ink);
    }

    fn line(&mut self, label: &str, label_ink: Ink, text: &str, ink: Ink) {
        let gap = " ".repeat(MARGIN - label.len());
        self.text += &format!("{}{gap}{}\n", self.inked(label, label_ink), self.inked(text, ink));
    }

    fn inked(&self, text: &str, ink: Ink) -> String {
        match ink {
            Ink::Label if self.colour && !text.is_empty() => format!("\x1b[1m{text}\x1b[0m"),
            Ink::Alarm if self.colour && !text.is_empty() => format!("\x1b[1;31m{text}\x1b[0m"),
            Ink::Command if self.colour => format!("\x1b[36m{text}\x1b[0m"),
            _ => text.to_owned(),
        }
    }

    fn gap(&mut self) {
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn finish(self) -> String {
        self.text.trim_end().to_owned() + "\n"
    }
}

fn wrapped(text: &str, width: usize) -> Vec<String> {
    // An option such as --no-header must not break at a hyphen.
    let options = Options::new(width).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&shortened(text, LONGEST_MESSAGE), options).into_iter().map(Into::into).collect()
}
