//! `schuss fit`.

use std::path::{Path, PathBuf};

use clap::Args;
use schuss::auto::{AutoFit, Effort, Family, Fitted};
use schuss::summary::Metric;
use schuss::table::read::ReadOptions;
use schuss::table::{Column, Table};
use schuss::vision::ConvClassifier;
use schuss::{Dataset, Params, Result, Run, Task, Value};

use crate::args::{one_of, setting};
use crate::console::Console;
use crate::input::{Input, Reading};
use crate::learning::Destination;
use crate::paths;

pub const EXAMPLES: &str = "Examples:
  schuss fit houses.csv --target price
  schuss fit houses.csv --target price --model boosting --set leaves=12
  schuss fit parts/    # images, in a subfolder for each class";

#[derive(Args)]
pub struct Fit {
    #[command(flatten)]
    pub input: Input,
    /// The column to predict; required unless FILE is a folder of images
    #[arg(long, short, value_name = "COL")]
    pub target: Option<String>,
    /// Where to save the model; its report goes beside it as .html [default: FILE's stem, in this folder]
    #[arg(long, short, value_name = "PATH.schuss")]
    pub out: Option<PathBuf>,
    /// The kind of model
    #[arg(long, default_value = "auto", value_parser = one_of(Family::ALL, Family::name))]
    pub model: Family,
    /// Fix a parameter of the model; --help lists them
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    pub set: Vec<(String, Value)>,
    /// Whether the target holds amounts or classes [default: decided from the column]
    #[arg(long, value_parser = one_of([Task::Regression, Task::Classification], Task::name))]
    pub task: Option<Task>,
    /// How much work to do
    #[arg(long, default_value = "normal", value_parser = one_of(Effort::ALL, Effort::name))]
    pub effort: Effort,
    /// The score to lead with and, for two classes, to choose the threshold for
    #[arg(long, value_name = "NAME", value_parser = one_of(Metric::ALL, Metric::name))]
    pub metric: Option<Metric>,
    /// Test on the rows of this file, instead of setting some aside
    #[arg(long, value_name = "FILE")]
    pub test: Option<PathBuf>,
    /// Test on the latest rows by this column, and validate in that order
    #[arg(long, value_name = "COL")]
    pub time: Option<String>,
    /// Keep rows that share a value of this column on one side of every split
    #[arg(long, value_name = "COL")]
    pub group: Option<String>,
    /// Weigh each row by this column
    #[arg(long, value_name = "COL")]
    pub weight: Option<String>,
    #[command(flatten)]
    pub reading: Reading,
}

/// Every parameter that `--set` takes, from the learners' own declarations.
pub fn parameters() -> String {
    let mut text = "Parameters for --set. Those that are not set are chosen for the table.\n".to_owned();
    for learner in Family::ALL.into_iter().flat_map(Family::learners) {
        text += &format!("\n  {}: {}\n", learner.name(), learner.about());
        for spec in learner.specs() {
            text += &format!("    {:<22} {}\n", spec.name, spec.doc);
        }
    }
    text += "\n  For a folder of images:\n    side                   The most pixels along a side; larger images are shrunk. 64 unless set.\n";
    for spec in ConvClassifier::new().specs().iter().filter(|spec| !["width", "channels"].contains(&spec.name)) {
        text += &format!("    {:<22} {}\n", spec.name, spec.doc);
    }
    text + "\n  For any model:\n    degree                 Add polynomial terms up to this degree; not for trees.\n    one_vs_all             Whether to train once for each class against the others.\n"
}

/// `typed` are the arguments as they were given, from which advice makes its commands.
pub fn run(args: &Fit, typed: &[String], console: &Console) -> Result<()> {
    let Some(target) = &args.target else { return crate::images::fit(args, console) };
    let inputs: Vec<_> = args.input.paths.iter().chain(&args.test).collect();
    let destination = Destination::checked(args.out.as_deref(), args.input.first(), &inputs)?;
    console.stage("reading");
    let (run, reading) = (console.run(), ReadOptions { target: Some(target.clone()), ..args.reading.options() });
    let file = reading.open(args.input.files(), &run)?;
    let options = AutoFit {
        target: target.clone(),
        model: args.model,
        settings: args.set.clone(),
        task: args.task,
        effort: args.effort,
        metric: args.metric,
        time: args.time.clone(),
        group: args.group.clone(),
        weight: args.weight.clone(),
    };
    let read_test = |train: &Dataset| {
        args.test.as_ref().map(|path| read_like(path, train, file.held(), &reading, &run)).transpose()
    };
    let Fitted { model, mut summary } = options.fit_file(&file, read_test, &run)?;

    for advice in summary.advice.iter_mut().filter(|advice| !advice.options.is_empty()) {
        advice.command = Some(paths::command(rerun(typed.iter().cloned(), &advice.options)));
    }
    destination.deliver(&model.to_archive(), &summary, Some(destination.predict_command()), console)
}

/// Reads a test file as the training file was read.
fn read_like(path: &Path, train: &Dataset, table: &Table, reading: &ReadOptions, run: &Run) -> Result<Table> {
    let target = train.outcome().map(|outcome| outcome.spec());
    let needed: Vec<_> = train.features().columns().map(Column::spec).chain(target).cloned().collect();
    let others = table.columns().filter(|column| needed.iter().all(|spec| spec.name != column.name()));
    reading.sample_as(path, &needed, &others.map(|column| column.spec().clone()).collect::<Vec<_>>(), run)
}

/// The `typed` arguments with `added` options, and without those that these replace.
fn rerun(typed: impl Iterator<Item = String>, added: &[String]) -> Vec<String> {
    let split = |word: String| match word.split_once('=') {
        Some((option, value)) if option == "--set" || option == "--model" => vec![option.to_owned(), value.to_owned()],
        _ => vec![word],
    };
    let mut words: Vec<String> = typed.flat_map(split).filter(|word| word != "--json").collect();
    let name = |setting: &str| setting.split('=').next().map(str::to_owned);
    let replaced = |old: &[String]| {
        added.chunks(2).any(|new| match (new[0].as_str(), old[0].as_str()) {
            ("--model", "--model" | "--set") => true,
            ("--set", "--set") => name(&new[1]) == name(&old[1]),
            _ => false,
        })
    };
    while let Some(at) = words.windows(2).position(replaced) {
        words.drain(at..at + 2);
    }
    [&words, added].concat()
}

#[cfg(test)]
mod tests {
    fn rerun(typed: &str, added: &str) -> String {
        let added: Vec<String> = added.split(' ').map(str::to_owned).collect();
        super::rerun(typed.split(' ').map(str::to_owned), &added).join(" ")
    }

    #[test]
    fn advice_replaces_the_options_that_it_changes() {
        let typed = "fit a.csv --model=linear --set l2=9 --set intercept=true --json";
        assert_eq!(rerun(typed, "--set l2=1"), "fit a.csv --model linear --set intercept=true --set l2=1");
        assert_eq!(rerun(typed, "--model auto"), "fit a.csv --model auto");
    }
}
