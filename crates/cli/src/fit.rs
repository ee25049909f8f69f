//! `schuss fit`.

use schuss::auto::{AutoFit, Fitted};
use schuss::table::read::ReadOptions;
use schuss::table::{Column, Table};
use schuss::{Dataset, Result};

use crate::args::Fit;
use crate::console::Console;
use crate::learning::Destination;
use crate::paths;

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
fn read_like(
    path: &std::path::Path,
    train: &Dataset,
    table: &Table,
    reading: &ReadOptions,
    run: &schuss::Run,
) -> Result<Table> {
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
