//! Anomaly detection: which servers are failing? And why a Gaussian for each feature misses some.

use std::path::Path;

use schuss::anomaly::{Covariance, best_threshold};
use schuss::plot::{self, Colour, Figure, Layer, Marker};
use schuss::prelude::*;
use schuss::{Result, Rng};

/// The traffic in Mbit/s and the processor load in percent of `count` servers, of which the first are `failing`.
fn servers(count: usize, failing: usize, rng: &mut Rng) -> Vec<[f64; 2]> {
    let server = |number: usize| {
        let traffic = 50.0 + 12.0 * rng.normal();
        let load = 5.0 + 0.8 * traffic + 2.5 * rng.normal();
        match (number < failing, number % 2) {
            (false, _) => [traffic, load],
            // Flooded with requests: both numbers are extreme.
            (true, 0) => [traffic / 4.0 + 85.0, load / 4.0 + 80.0],
            // Stuck in a loop: neither number is unusual, but so much load for so little traffic is.
            (true, _) => [traffic / 3.0 + 20.0, load / 3.0 + 42.0],
        }
    };
    (0..count).map(server).collect()
}

/// The F1 on test servers of a Gaussian for each feature, and of a multivariate one.
pub(crate) fn run(folder: &Path) -> Result<[f64; 2]> {
    // Failures are too few to learn from. They only choose the threshold, and others test it.
    const FAILING: usize = 10;
    let mut rng = Rng::new(1);
    let [healthy, validation, test] =
        [(1200, 0), (400, FAILING), (400, FAILING)].map(|(count, failing)| servers(count, failing, &mut rng));
    let is_failing: Vec<bool> = (0..400).map(|number| number < FAILING).collect();

    let (mut f1s, mut panels) = ([0.0; 2], Vec::new());
    let models = [("A Gaussian for each feature", Covariance::Diagonal), ("A multivariate Gaussian", Covariance::Full)];
    for ((name, covariance), f1) in models.into_iter().zip(&mut f1s) {
        let gaussian = Gaussian::new().covariance(covariance).fit(&Rows::new(Matrix::from_rows(&healthy)))?;
        let cut = best_threshold(&gaussian.scores(&Matrix::from_rows(&validation))?, &is_failing, None)?;
        let detector = gaussian.with_threshold(cut.threshold);

        let flags = detector.predict(&Matrix::from_rows(&test))?;
        let (caught, flagged): (f64, f64) = (flags[..FAILING].iter().sum(), flags.iter().sum());
        *f1 = 2.0 * caught / (flagged + FAILING as f64);
        // A score is minus the logarithm of a density.
        let epsilon = (-cut.threshold).exp();
        println!(
            "{name}: ε is {epsilon:.1e}. It flags {flagged} servers, {caught} of the {FAILING} failing: F1 {f1:.2}."
        );

        let alarms = test.iter().zip(&flags).filter(|(_, flag)| **flag == 1.0).map(|(server, _)| *server);
        let score = |server: &[f64]| Ok(detector.scores(&Matrix::new(1, 2, server)?)?[0]);
        let contours = plot::contours(score, [("traffic, in Mbit/s", 0.0..=115.0), ("load, in %", 0.0..=105.0)], &[])?;
        panels.push(
            (contours.titled(name))
                .with(Layer::points(test[FAILING..].iter().copied()).named("healthy"))
                .with(
                    Layer::points(test[..FAILING].to_vec())
                        .colour(Colour::Orange)
                        .marker(Marker::Triangle)
                        .named("failing"),
                )
                .with(Layer::rings(alarms).colour(Colour::Black).named("flagged")),
        );
    }
    Figure::row(panels).save(folder.join("servers.png"))?;
    Ok(f1s)
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
