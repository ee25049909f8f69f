//! What the commands that learn share: the model file, the report beside it, and the summary.

use std::path::{Path, PathBuf};

use clap::Args;
use schuss::discover::Discovery;
use schuss::report::{Context, Report};
use schuss::table::TableFile;
use schuss::{Archive, Result, Run, StagedFile};

use crate::console::Console;
use crate::input::{Input, Reading};
use crate::paths;

/// The arguments of every command that learns from a table without a target. Flatten them last.
#[derive(Args)]
pub struct Learning {
    #[command(flatten)]
    pub input: Input,
    /// Where to save the model; its report goes beside it as .html [default: FILE's stem, in this folder]
    #[arg(long, short, value_name = "PATH.schuss")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

/// Where a model and its report go.
pub struct Destination {
    model: PathBuf,
    report: PathBuf,
}

impl Destination {
    /// Paths that can be written and are none of the `inputs`. Without `out`, they have the stem of `named_after`.
    pub fn checked(out: Option<&Path>, named_after: &Path, inputs: &[&PathBuf]) -> Result<Self> {
        let (model, report) = paths::model_and_report(out, named_after);
        for output in [&model, &report] {
            paths::check_output(output, inputs.iter().copied())?;
        }
        Ok(Self { model, report })
    }

    /// A command with the model's path between these words.
    pub fn command(&self, before: &[&str], after: &[&str]) -> String {
        paths::command([before, &[&self.model.display().to_string()], after].concat())
    }

    /// The command that applies the model to a new table.
    pub fn predict_command(&self) -> String {
        self.command(&["predict"], &["new.csv"])
    }

    /// The command that lists a recommender's suggestions for this user.
    pub fn suggest_command(&self, user: &str) -> String {
        self.command(&["suggest"], &["--user", user])
    }

    /// Saves the model and its report, and prints the summary.
    pub fn deliver(
        &self,
        model: &Archive,
        summary: &impl Report,
        next: Option<String>,
        console: &Console,
    ) -> Result<()> {
        let [model_path, report_path] = [&self.model, &self.report].map(|path| Some(path.display().to_string()));
        let context = Context { model_path, report_path, next_command: next, ..console.context() };
        // Both are written in full before either replaces an older file.
        let model_file = StagedFile::holding(&self.model, &model.to_bytes()?)?;
        let report_file = StagedFile::holding(&self.report, summary.html(&context).as_bytes())?;
        model_file.commit()?;
        report_file.commit()?;

        console.announce(summary, || summary.terminal(&context))
    }
}

/// Reads the table, does a `job` that needs no target, and delivers its result.
pub fn discover<S: Report>(
    args: &Learning,
    console: &Console,
    job: impl FnOnce(&TableFile, &Run) -> Result<Discovery<S>>,
) -> Result<()> {
    let destination =
        Destination::checked(args.out.as_deref(), args.input.first(), &Vec::from_iter(&args.input.paths))?;
    console.stage("reading");
    let run = console.run();
    let Discovery { model, summary } = job(&args.reading.options().open(args.input.files(), &run)?, &run)?;
    destination.deliver(&model.to_archive(), &summary, Some(destination.predict_command()), console)
}
