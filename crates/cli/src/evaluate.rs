//! `schuss evaluate`.

use std::path::PathBuf;

use clap::Args;
use schuss::{Error, Result, report};

use crate::applied::{Applied, Opened};
use crate::console::Console;
use crate::input::{Input, Reading};

#[derive(Args)]
pub struct Evaluate {
    /// The model file
    pub model: PathBuf,
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub reading: Reading,
}

pub fn run(args: &Evaluate, console: &Console) -> Result<()> {
    let (model, run) = (Opened::read(&args.model)?, console.run());
    console.stage("scoring");
    let evaluation = match model {
        Opened::Applied(Applied::Table(model)) => {
            let table = args.reading.options().sample_as(args.input.files(), &model.labelled_specs(), &[], &run)?;
            schuss::evaluate(&model, &table, &run)?
        }
        Opened::Images(model) => crate::images::evaluate(&model, args, &run)?,
        Opened::Applied(Applied::Recommender(model)) => return crate::recommend::evaluate(&model, args, console),
        Opened::Applied(Applied::Matrix(_)) => {
            let path = args.model.display();
            return Err(Error::data(format!("{path} was fitted on a matrix, so it knows no target to be scored on"))
                .with_help("apply it with `schuss predict`, or from Rust or Python"));
        }
    };
    console.answer(&evaluation, || report::terminal_evaluation(&evaluation, &console.context()))
}
