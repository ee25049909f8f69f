//! `schuss evaluate`.

use schuss::recommend::Recommender;
use schuss::{Result, report};

use crate::args::Evaluate;
use crate::console::Console;

pub fn run(args: &Evaluate, console: &Console) -> Result<()> {
    let (model, run) = match schuss::load(&args.model) {
        Ok(model) => (model, console.run()),
        Err(error) => {
            return crate::recommend::evaluate(&Recommender::load(&args.model).or(Err(error))?, args, console);
        }
    };
    console.stage("scoring");
    let needed: Vec<_> =
        model.specs().into_iter().chain(model.outcome().map(|outcome| outcome.spec().clone())).collect();
    let evaluation =
        schuss::evaluate(&model, &args.reading.options().read_as(args.input.files(), &needed, &[], &run)?, &run)?;
    match console.options.json {
        true => console.print_json(serde_json::to_value(&evaluation)),
        false => console.print(&report::terminal_evaluation(&evaluation, &console.context())),
    }
}
