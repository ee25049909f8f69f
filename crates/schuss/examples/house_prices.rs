//! Linear regression: a line through house prices, found by walking down its cost.

use std::path::Path;

use schuss::linear::LinearCost;
use schuss::optimize::{GradientDescent, Optimizer};
use schuss::plot::{self, Figure};
use schuss::prelude::*;
use schuss::{Result, Rng};

/// The intercept and the slope.
pub struct Lines {
    /// By gradient descent.
    pub descent: [f64; 2],
    /// By the normal equation.
    pub exact: [f64; 2],
}

pub(crate) fn run(folder: &Path) -> Result<Lines> {
    // A house costs 80 thousand, plus 200 thousand for each 100 m², give or take 30 thousand.
    let mut rng = Rng::new(1);
    let areas: Vec<[f64; 1]> = (0..80).map(|_| [0.4 + 2.2 * rng.uniform()]).collect();
    let prices: Vec<f64> = areas.iter().map(|[area]| 80.0 + 200.0 * area + 30.0 * rng.normal()).collect();
    let houses = Rows::new(Matrix::from_rows(&areas)).with_numbers(prices)?;

    // The cost of the line θ₀ + θ₁·area is half its mean squared error. Descent follows its slope.
    let mut cost = LinearCost::squared_error(&houses, 0.0, &Run::new())?;
    let descent = GradientDescent { record_path: true, ..GradientDescent::new(0.5) };
    let found = descent.minimize(&mut cost, vec![330.0, -160.0], &Run::new())?;
    let descent = [found.theta[0], found.theta[1]];
    println!("After {} steps:     price = {:.1} + {:.1} × area", found.iterations(), descent[0], descent[1]);

    // The normal equation reaches the same line at once.
    let line = LinearRegression::new().fit(&houses)?;
    let exact = [line.intercepts()[0], line.coefficients()[0]];
    println!("The normal equation: price = {:.1} + {:.1} × area", exact[0], exact[1]);
    println!("A house of 150 m² should cost {:.0} thousand.", line.predict(&Matrix::from_rows(&[[1.5]]))?[0]);

    let fit = plot::fit(&line, &houses)?.x_title("area, in 100 m²").y_title("price, in thousands");
    Figure::row([fit.titled("House prices"), plot::residuals(&line, &houses)?.titled("What the line leaves over")])
        .save(folder.join("house_prices_fit.png"))?;

    // The cost is a bowl, with one lowest point.
    let sweeps = [("θ₀", -400.0..=560.0), ("θ₁", -200.0..=600.0)];
    let slice = plot::cost_curve(|slope| cost.at(&[exact[0], slope]), sweeps[1].clone())?;
    let surface = plot::surface(|theta| cost.at(theta), sweeps.clone(), &found.path)?;
    let contours = plot::contours(|theta| cost.at(theta), sweeps, &found.path)?;
    let panels = [
        slice.titled("The cost of each slope").into(),
        plot::costs(&[("", &found.costs[..40])])?.titled("The cost of each step").into(),
        surface.titled("The cost of each line"),
        contours.titled("The same from above").into(),
    ];
    Figure::grid(2, panels).save(folder.join("house_prices_cost.png"))?;
    Ok(Lines { descent, exact })
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
