//! The `schuss` command: arguments in, text out.

mod agent;
mod anomalies;
mod applied;
mod args;
mod cluster;
mod console;
mod doubts;
mod evaluate;
mod export;
mod fit;
mod help;
mod images;
mod input;
mod inspect;
mod learning;
mod ocr;
mod paths;
mod predict;
mod recommend;
mod reduce;
mod separate;
mod sheet;
mod suggest;
mod update;

use std::ffi::OsString;

use clap::Parser;
use schuss::ErrorKind;

use self::args::{Cli, Command};
use self::console::Console;

/// Runs the command with the `arguments` that follow its name, and returns its exit status.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let typed: Vec<String> = arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let Cli { command, common } = match Cli::try_parse_from(["schuss".into()].into_iter().chain(arguments)) {
        Ok(cli) => cli,
        Err(usage_or_help) => {
            usage_or_help.print().ok();
            return if usage_or_help.use_stderr() { 2 } else { 0 };
        }
    };
    let console = Console::new(common);
    let result = match command {
        Command::Fit(args) => fit::run(&args, &typed, &console),
        Command::Predict(args) => predict::run(&args, &console),
        Command::Evaluate(args) => evaluate::run(&args, &console),
        Command::Update(args) => update::run(&args, &console),
        Command::Inspect(args) => inspect::run(&args, &console),
        Command::Export(args) => export::run(&args, &console),
        Command::Cluster(args) => cluster::run(&args, &console),
        Command::Reduce(args) => reduce::run(&args, &console),
        Command::Anomalies(args) => anomalies::run(&args, &typed, &console),
        Command::Separate(args) => separate::run(&args, &console),
        Command::Recommend(args) => recommend::run(&args, &console),
        Command::Suggest(args) => suggest::run(&args, &console),
        Command::Ocr(command) => ocr::run(&command, &console),
        Command::Completions(args) => help::completions(&args, &console),
        Command::Man(args) => help::man(&args, &console),
    };
    console.clear_progress();
    match result {
        Ok(()) => 0,
        // Whoever reads the output, such as `head`, has had enough of it.
        Err(error) if error.kind() == ErrorKind::File(std::io::ErrorKind::BrokenPipe) => 0,
        Err(error) => {
            console.error(&error);
            if error.kind() == ErrorKind::Usage { 2 } else { 1 }
        }
    }
}
