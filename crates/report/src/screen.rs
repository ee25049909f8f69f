//! Laying out text for a terminal.

use schuss_core::summary::{Finding, Severity};
use textwrap::{Options, WordSplitter};

use crate::Context;
use crate::text::{printable, shortened, text_table};
use crate::wording::counted;

/// The width of the labels down the left.
const MARGIN: usize = 9;
/// Longer lines are hard to read, however wide the terminal.
const WIDEST: usize = 110;
const MOST_PROBLEMS: usize = 5;
const MOST_NOTES: usize = 3;
const LONGEST_MESSAGE: usize = 1000;

#[derive(Clone, Copy)]
pub enum Ink {
    Plain,
    Label,
    Alarm,
    Command,
}

/// Labelled, wrapped entries. All text enters through [`printable`].
pub struct Screen {
    text: String,
    width: usize,
    colour: bool,
}

impl Screen {
    pub fn new(context: &Context) -> Self {
        let width = if context.width == 0 { 80 } else { context.width.clamp(MARGIN + 20, WIDEST) };
        Self { text: String::new(), width, colour: context.colour }
    }

    pub fn findings(&mut self, findings: &[&Finding], severity: Severity, limit: usize, rest: &str) {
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

    /// The problems and then the notes, a few of each.
    pub fn few_findings(&mut self, findings: &[&Finding], context: &Context) {
        let rest = if context.report_path.is_some() { " in the report" } else { "" };
        self.findings(findings, Severity::Problem, MOST_PROBLEMS, rest);
        self.findings(findings, Severity::Note, MOST_NOTES, rest);
    }

    /// Where the model and the report went, and what to type next.
    pub fn files(&mut self, context: &Context) {
        let files = [("Saved", &context.model_path), ("Report", &context.report_path), ("Next", &context.next_command)];
        for (label, text) in files {
            if let Some(text) = text {
                self.verbatim(label, text, if label == "Next" { Ink::Command } else { Ink::Plain });
            }
        }
    }

    /// A [`text_table`].
    pub fn table(&mut self, header: &[&str], rows: &[Vec<String>], right_aligned: &[bool]) {
        self.text += &text_table(header, rows, right_aligned);
    }

    pub fn heading(&mut self, text: &str) {
        for line in wrapped(text, self.width) {
            self.text += &(self.inked(&line, Ink::Label) + "\n");
        }
    }

    pub fn entry(&mut self, label: &str, ink: Ink, text: &str) {
        self.lines(label, ink, text, Ink::Plain);
    }

    pub fn lines(&mut self, label: &str, label_ink: Ink, text: &str, ink: Ink) {
        for (index, line) in wrapped(text, self.width - MARGIN).iter().enumerate() {
            self.line(if index == 0 { label } else { "" }, label_ink, line, ink);
        }
    }

    /// A path or a command stays on one line, so that it can be copied.
    pub fn verbatim(&mut self, label: &str, text: &str, ink: Ink) {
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

    pub fn gap(&mut self) {
        if !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn finish(self) -> String {
        self.text.trim_end().to_owned() + "\n"
    }
}

fn wrapped(text: &str, width: usize) -> Vec<String> {
    // An option such as --no-header must not break at a hyphen.
    let options = Options::new(width).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&shortened(text, LONGEST_MESSAGE), options).into_iter().map(Into::into).collect()
}
