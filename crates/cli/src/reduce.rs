//! `schuss reduce`.

use clap::Args;
use schuss::Result;

use crate::console::Console;
use crate::learning::{self, Learning};

#[derive(Args)]
pub struct Reduce {
    /// How many components to keep
    #[arg(long, short = 'k', value_name = "K", conflicts_with = "variance", value_parser = clap::value_parser!(u32).range(1..))]
    components: Option<u32>,
    /// Keep the fewest components that hold this share of the variance [default: 0.99, or 100 components if it is mostly text]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    variance: Option<f64>,
    /// Colour the report's views by this column, which is left out of the fit
    #[arg(long, alias = "color", value_name = "COL")]
    colour: Option<String>,
    #[command(flatten)]
    learning: Learning,
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse::<f64>()
        .ok()
        .filter(|share| *share > 0.0 && *share <= 1.0)
        .ok_or("give a share above 0 and at most 1, such as 0.95")
}

pub fn run(args: &Reduce, console: &Console) -> Result<()> {
    let components = args.components.map(|count| count as usize);
    let job = schuss::discover::Reduce { components, variance: args.variance, colour: args.colour.clone() };
    learning::discover(&args.learning, console, |file, run| job.fit_file(file, run))
}
