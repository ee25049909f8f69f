//! The `schuss` command: arguments in, text out.

mod args;
mod console;
mod evaluate;
mod fit;
mod inspect;
mod paths;
mod predict;
mod sheet;

use std::process::ExitCode;

use clap::Parser;
use schuss::ErrorKind;

use self::args::{Cli, Command};
use self::console::Console;

fn main() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    let console = Console::new(common);
    let result = match command {
        Command::Fit(args) => fit::run(&args, &console),
        Command::Predict(args) => predict::run(&args, &console),
        Command::Evaluate(args) => evaluate::run(&args, &console),
        Command::Inspect(args) => inspect::run(&args, &console),
    };
    console.clear_progress();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads the output, such as `head`, has had enough of it.
        Err(error) if error.kind() == ErrorKind::File(std::io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            console.error(&error);
            ExitCode::from(if error.kind() == ErrorKind::Usage { 2 } else { 1 })
        }
    }
}
