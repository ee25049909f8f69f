//! Standard output for results; standard error for progress, warnings and errors.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use schuss::report::{Context, printable};
use schuss::{Error, Event, Result, Run};
use serde::Serialize;

use crate::args::Common;

pub struct Console {
    pub options: Common,
    /// Draws nothing unless standard error is a terminal.
    bar: ProgressBar,
}

impl Console {
    pub fn new(options: Common) -> Self {
        Self { options, bar: if options.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() } }
    }

    /// A run with the user's seed and threads, which reports here.
    pub fn run(&self) -> Run {
        let (bar, run) = (self.bar.clone(), Run::new().with_seed(self.options.seed));
        run.with_threads(self.options.threads.map_or(0, usize::from)).with_sink(move |event| match event {
            Event::Progress { stage, done, total } => show(&bar, stage, done, total),
            Event::Warning(warning) => say(&bar, "warning", &warning.message),
            _ => {}
        })
    }

    pub fn stage(&self, stage: &str) {
        show(&self.bar, stage, 0, 1);
    }

    pub fn clear_progress(&self) {
        self.bar.finish_and_clear();
    }

    pub fn warn(&self, message: &str) {
        say(&self.bar, "warning", message);
    }

    pub fn error(&self, error: &Error) {
        say(&self.bar, "error", error.message());
        error.help().into_iter().for_each(|help| say(&self.bar, "  help", help));
    }

    /// How text is to be laid out on standard output.
    pub fn context(&self) -> Context {
        let on_terminal = std::io::stdout().is_terminal();
        let width =
            terminal_size::terminal_size_of(std::io::stdout()).map_or(100, |(width, _)| usize::from(width.0).min(110));
        Context { width, colour: on_terminal && std::env::var_os("NO_COLOR").is_none(), ..Context::default() }
    }

    pub fn print(&self, text: &str) -> Result<()> {
        self.clear_progress();
        writeln!(std::io::stdout(), "{}", text.trim_end())
            .map_err(|cause| Error::file("write", Path::new("standard output"), &cause))
    }

    /// Prints a line while the work goes on, and whether or not anyone reads it.
    pub fn print_meanwhile(&self, line: &str) {
        self.bar.suspend(|| writeln!(std::io::stdout(), "{line}").ok());
    }

    pub fn print_json(&self, value: &impl Serialize) -> Result<()> {
        let value = serde_json::to_value(value).map_err(|cause| Error::data(format!("cannot write JSON: {cause}")))?;
        self.print(&value.to_string())
    }

    /// Prints what was asked for, as JSON or as text.
    pub fn answer(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.options.json { self.print_json(value) } else { self.print(&text()) }
    }

    /// The same for news of what was saved, whose text `--quiet` leaves out.
    pub fn announce(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> Result<()> {
        if self.options.quiet && !self.options.json { Ok(()) } else { self.answer(value, text) }
    }
}

fn show(bar: &ProgressBar, stage: &str, done: usize, total: usize) {
    if bar.is_hidden() {
        return;
    }
    if bar.message() != stage {
        let template = if total > 1 { "{spinner} {msg} {bar:24} {elapsed}" } else { "{spinner} {msg} {elapsed}" };
        bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()));
        bar.set_message(stage.to_owned());
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar.set_length(total as u64);
    bar.set_position(done as u64);
}

/// If standard error is closed there is nowhere to say so.
fn say(bar: &ProgressBar, label: &str, message: &str) {
    bar.suspend(|| writeln!(std::io::stderr(), "{label}: {}", printable(message)).ok());
}
