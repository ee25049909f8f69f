//! Logistic regression: is a tumour malignant? And why a line with a threshold does worse.

use std::path::Path;

use schuss::plot::{self, Colour, Figure, Layer};
use schuss::prelude::*;
use schuss::{Result, Rng};

/// How many of the 120 tumours each model gets wrong.
pub(crate) struct Mistakes {
    pub line: usize,
    pub logistic: usize,
}

pub(crate) fn run(folder: &Path) -> Result<Mistakes> {
    // Tumours over about 3 cm are malignant. One in six is very large, and so an easy case.
    let mut rng = Rng::new(3);
    let size = |i: usize| if i.is_multiple_of(6) { 12.0 + 6.0 * rng.uniform() } else { 0.5 + 4.5 * rng.uniform() };
    let sizes: Vec<[f64; 1]> = (0..120).map(size).map(|size| [size]).collect();
    let malignant: Vec<u32> = sizes.iter().map(|[size]| u32::from(size + 0.3 * rng.normal() > 3.0)).collect();
    let x = Matrix::from_rows(&sizes);
    let mistakes =
        |predicted: Vec<f64>| predicted.iter().zip(&malignant).filter(|(p, y)| (**p > 0.5) != (**y == 1)).count();

    // A line pays for passing above 1 at the easy cases, so they tilt it and move where it crosses ½.
    let as_numbers = Rows::new(x.view()).with_numbers(Vec::from_iter(malignant.iter().map(|&y| f64::from(y))))?;
    let line = LinearRegression::new().fit(&as_numbers)?;
    let line_cut = (0.5 - line.intercepts()[0]) / line.coefficients()[0];

    // The sigmoid levels off at 1, so they cost it nothing.
    let tumours = Rows::new(x.view()).with_classes(&malignant[..])?;
    let logistic = LogisticRegression::new().fit(&tumours)?;
    let logistic_cut = -logistic.intercepts()[0] / logistic.coefficients()[0];

    let found = Mistakes { line: mistakes(line.predict(&x)?), logistic: mistakes(logistic.predict(&x)?) };
    println!("A line calls a tumour malignant above {line_cut:.1} cm, and gets {} of 120 wrong.", found.line);
    println!("Logistic regression does so above {logistic_cut:.1} cm, and gets {} wrong.", found.logistic);
    let chance = logistic.probabilities(&Matrix::from_rows(&[[3.5]]))?.get(0, 1);
    println!("A tumour of 3.5 cm is malignant with probability {chance:.2}.");

    let panels = [
        (plot::fit(&line, &as_numbers)?, line_cut, "A line"),
        (plot::fit(&logistic, &tumours)?, logistic_cut, "Logistic regression"),
    ];
    let panels = panels.map(|(fit, cut, title)| {
        let threshold = Layer::vertical(cut).colour(Colour::Grey).dashed().named("where it crosses ½");
        fit.with(threshold).titled(title).x_title("size, in cm").y_title("malignant")
    });
    Figure::row(panels).save(folder.join("tumours.png"))?;
    Figure::grid(2, [plot::sigmoid(), plot::log_loss(), plot::margin_losses(), plot::regression_losses()])
        .titled("The sigmoid and the losses")
        .save(folder.join("tumours_losses.png"))?;
    Ok(found)
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
