//! Gradient descent needs a fitting learning rate, and features of about one size.

use std::path::Path;

use schuss::linear::LinearCost;
use schuss::optimize::{GradientDescent, Optimizer, StochasticDescent};
use schuss::plot::{self, Figure};
use schuss::prelude::*;
use schuss::{Result, Rng};

/// Where descent ends.
pub struct Costs {
    /// After 100 steps on the raw features.
    pub raw: f64,
    /// After 100 steps on the scaled ones.
    pub scaled: f64,
    /// At the minimum.
    pub least: f64,
    /// The error that too large a rate gives.
    pub divergence: String,
}

pub(crate) fn run(folder: &Path) -> Result<Costs> {
    // Areas are in the hundreds, and bedrooms in ones.
    let (mut rng, run) = (Rng::new(2), Run::new());
    let features: Vec<_> = (0..500).map(|_| [40.0 + 220.0 * rng.uniform(), 1.0 + rng.below(5) as f64]).collect();
    let price = |[area, bedrooms]: &[f64; 2]| 50.0 + 1.5 * area + 40.0 * bedrooms + 25.0 * rng.normal();
    let houses = Rows::new(Matrix::from_rows(&features)).with_numbers(Vec::from_iter(features.iter().map(price)))?;
    let after_100 =
        |cost: &mut LinearCost, rate| GradientDescent::exactly(100, rate).minimize(cost, vec![0.0; 3], &run);

    // The large feature allows only a tiny rate, at which the other parameters hardly move.
    let mut raw_cost = LinearCost::squared_error(&houses, 0.0, &run)?;
    let divergence = after_100(&mut raw_cost, 0.01).err().map(|error| error.to_string()).unwrap_or_default();
    println!("Raw features at α = 0.01: {divergence}");
    let raw = after_100(&mut raw_cost, 5e-5)?;
    println!("Raw features at α = 0.00005: cost {:.1} after 100 steps", raw.cost());

    // As z-scores, all the parameters move at one pace.
    let z_scores = houses.with_features(Scaler::new().fit(&houses)?.transform(houses.x())?)?;
    let mut cost = LinearCost::squared_error(&z_scores, 0.0, &run)?;
    let scaled = after_100(&mut cost, 0.3)?;
    let best = LinearRegression::new().fit(&z_scores)?;
    let least = cost.at(&[best.intercepts(), best.coefficients()].concat())?;
    println!("Scaled features at α = 0.3: cost {:.1} after 100 steps, and the least is {least:.1}", scaled.cost());

    let scaling = plot::costs(&[("raw, α = 0.00005", &raw.costs), ("scaled, α = 0.3", &scaled.costs)])?;
    let rates = plot::learning_rates(&mut cost, &[0.0; 3], &[0.01, 0.03, 0.1, 0.3, 2.05], 100)?;
    Figure::row([scaling.titled("Scaling lets descent finish"), rates.titled("Too small crawls, too large diverges")])
        .save(folder.join("learning_rates.png"))?;

    // Stochastic descent sees one row a step, so only a mean over many steps shows its progress.
    let one_by_one = StochasticDescent { batch_size: 1, max_epochs: 6, ..StochasticDescent::new(0.003) };
    let noisy = plot::batch_costs(&one_by_one, &mut cost, &[0.0; 3], &run)?;
    let averaged = plot::averaged_costs(&noisy, &[10, 200])?.titled("Stochastic descent");
    averaged.save(folder.join("learning_rates_stochastic.png"))?;
    Ok(Costs { raw: raw.cost(), scaled: scaled.cost(), least, divergence })
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
