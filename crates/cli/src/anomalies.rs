//! `schuss anomalies`.

use clap::Args;
use schuss::Result;
use schuss::anomaly::Method;
use schuss::discover::FindAnomalies;

use crate::args::one_of;
use crate::console::Console;
use crate::learning::Learning;
use crate::{learning, paths};

#[derive(Args)]
pub struct Anomalies {
    /// A column that marks known anomalies, to choose the method and the threshold by
    #[arg(long, value_name = "COL")]
    labels: Option<String>,
    /// Call this share of the rows anomalies, such as 0.01 [default: those that score above 2.5]
    #[arg(long, conflicts_with = "labels")]
    share: Option<f64>,
    /// What makes a row strange [default: combined, or the best by the labels]
    #[arg(long, value_parser = one_of(Method::ALL, Method::name))]
    method: Option<Method>,
    /// How many of the strangest rows to list with their reasons
    #[arg(long, value_name = "N", default_value_t = FindAnomalies::default().top)]
    top: usize,
    #[command(flatten)]
    learning: Learning,
}

/// `typed` are the arguments as they were given, from which the advice makes its command.
pub fn run(args: &Anomalies, typed: &[String], console: &Console) -> Result<()> {
    let options = FindAnomalies { labels: args.labels.clone(), method: args.method, share: args.share, top: args.top };
    learning::discover(&args.learning, console, |file, run| {
        let mut found = options.fit_file(file, run)?;
        if let Some(labelled) = &mut found.summary.labelled
            && let Some(trial) = labelled.supervised.as_mut().filter(|trial| trial.better)
        {
            trial.command = Some(fit_command(&args.learning, &labelled.labels, typed));
        }
        Ok(found)
    })
}

/// The command that reads the table in the same way, and leaves the detector's files alone.
fn fit_command(args: &Learning, labels: &str, typed: &[String]) -> String {
    const OWN: [&str; 5] = ["--labels", "--method", "--top", "--out", "-o"];
    let (mut words, mut rest, mut renamed) = (vec!["fit".to_owned()], typed.iter(), false);
    while let Some(word) = rest.next() {
        match word.as_str() {
            "anomalies" if !renamed => renamed = true,
            "--json" | "--quiet" | "-q" | "--" => {}
            own if OWN.contains(&own) => _ = rest.next(),
            own if own.starts_with("-o") || OWN.contains(&own.split('=').next().unwrap_or(own)) => {}
            _ => words.push(word.clone()),
        }
    }
    let detector = paths::model_and_report(args.out.as_deref(), args.input.first()).0.with_extension("");
    let out = format!("{}_classifier.schuss", detector.display());
    paths::command(words.iter().map(String::as_str).chain(["--target", labels, "--metric", "f1", "--out", &out]))
}
