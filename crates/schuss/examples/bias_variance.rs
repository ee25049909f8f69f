//! Bias and variance: choosing a degree and λ by validation, and telling whether more rows would help.

use std::path::Path;

use schuss::curves::{Measured, learning_curve, validation_curve};
use schuss::plot::{self, Figure};
use schuss::prelude::*;
use schuss::split::Splitter;
use schuss::summary::CurvePoint;
use schuss::{Result, Rng};

/// What validation shows.
pub struct Curves {
    /// The best degree.
    pub degree: CurvePoint,
    /// The best λ at degree 12.
    pub lambda: CurvePoint,
    /// The learning curve of a line.
    pub simple: Vec<CurvePoint>,
    /// The learning curve of degree 12.
    pub rich: Vec<CurvePoint>,
}

/// Points near a cubic. The noise alone leaves an RMSE of 0.3.
fn samples(count: usize, rng: &mut Rng) -> Result<Rows<'static>> {
    let xs: Vec<[f64; 1]> = (0..count).map(|_| [4.0 * rng.uniform() - 2.0]).collect();
    let ys: Vec<f64> = xs.iter().map(|[x]| 0.6 * x.powi(3) - 1.5 * x + 0.3 * rng.normal()).collect();
    Rows::new(Matrix::from_rows(&xs)).with_numbers(ys)
}

fn polynomial(degree: usize, lambda: f64) -> Chain {
    Chain::new(Polynomial::new().degree(degree)).then(Scaler::new()).then(LinearRegression::new().l2(lambda))
}

pub(crate) fn run(folder: &Path) -> Result<Curves> {
    let (mut rng, run, rmse) = (Rng::new(6), Run::new(), Metric::Rmse);
    let (few, many) = (samples(24, &mut rng)?, samples(250, &mut rng)?);
    let points = |curve: Vec<Measured>| Vec::from_iter(curve.into_iter().map(|measured| measured.point));
    let best =
        |curve: &[CurvePoint]| curve.iter().fold(curve[0], |a, &b| if b.validation < a.validation { b } else { a });

    // A line cannot bend (high bias), and degree 12 follows the noise (high variance).
    let [line, cubic, wild] = [1, 3, 12].map(|degree| polynomial(degree, 0.0).fit(&few));
    let fits = plot::fits(&[("degree 1", &line?), ("degree 3", &cubic?), ("degree 12", &wild?)], &few)?;
    fits.titled("Too simple, right, and too rich").save(folder.join("bias_variance_fits.png"))?;

    // The training error only falls with the degree, so validation rows must choose it.
    let (folds, degrees) = (Splitter::of(&few).folds(6)?, Vec::from_iter((1..=12).map(f64::from)));
    let by_degree = points(validation_curve(|d| Ok(polynomial(d as usize, 0.0)), &degrees, &few, &folds, rmse, &run)?);
    let degree = best(&by_degree);
    println!("Degree {} is best, with a validation RMSE of {:.2}.", degree.at, degree.validation);

    // Or keep degree 12, and let a penalty tame it.
    let lambdas = Vec::from_iter((-7..=2).map(|power| 10f64.powi(power)));
    let by_lambda = points(validation_curve(|l2| Ok(polynomial(12, l2)), &lambdas, &few, &folds, rmse, &run)?);
    let lambda = best(&by_lambda);
    println!("At degree 12, λ = {} is best, with {:.2}.", lambda.at, lambda.validation);

    // More rows close the gap between the two errors. They do nothing for an error that is high in both.
    let (folds, shares) = (Splitter::of(&many).folds(5)?, [0.13, 0.17, 0.22, 0.3, 0.4, 0.6, 0.8, 1.0]);
    let simple = points(learning_curve(&polynomial(1, 0.0), &many, &folds, &shares, rmse, &run)?);
    let rich = points(learning_curve(&polynomial(12, 1e-3), &many, &folds, &shares, rmse, &run)?);
    for (name, curve) in [("A line", &simple), ("Degree 12", &rich)] {
        let (first, last) = (curve[0], curve[curve.len() - 1]);
        println!(
            "{name}: RMSE {:.2} from {} rows, {:.2} from {}.",
            first.validation, first.at, last.validation, last.at
        );
    }

    let panels = [
        plot::validation_curve(by_degree, "degree", rmse)?.titled("Choosing the degree"),
        plot::validation_curve(by_lambda, "λ", rmse)?.titled("Choosing λ for degree 12"),
        plot::learning_curve(simple.clone(), rmse)?.titled("High bias: more rows will not help"),
        plot::learning_curve(rich.clone(), rmse)?.titled("High variance: more rows help"),
    ];
    Figure::grid(2, panels).save(folder.join("bias_variance_curves.png"))?;
    Ok(Curves { degree, lambda, simple, rich })
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
