//! `schuss evaluate`.

use schuss::{Result, report};

use crate::applied::{Applied, Opened};
use crate::args::Evaluate;
use crate::console::Console;

pub fn run(args: &Evaluate, console: &Console) -> Result<()> {
    let (model, run) = match schuss::load(&args.model) {
        Ok(model) => (model, console.run()),
        Err(error) => {
            return match Opened::read(&args.model)? {
                Opened::Applied(Applied::Recommender(model)) => crate::recommend::evaluate(&model, args, console),
                Opened::Images(model) => crate::images::evaluate(&model, args, console),
                Opened::Applied(_) => Err(error),
            };
        }
    };
    console.stage("scoring");
    let needed: Vec<_> =
        model.specs().into_iter().chain(model.outcome().map(|outcome| outcome.spec().clone())).collect();
    let evaluation =
        schuss::evaluate(&model, &args.reading.options().sample_as(args.input.files(), &needed, &[], &run)?, &run)?;
    match console.options.json {
        true => console.print_json(serde_json::to_value(&evaluation)),
        false => console.print(&report::terminal_evaluation(&evaluation, &console.context())),
    }
}
