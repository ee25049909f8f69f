//! The cocktail party: two microphones hear two sounds at once. PCA only decorrelates them; ICA separates them.

use std::f64::consts::TAU;
use std::path::Path;

use schuss::Result;
use schuss::plot::{Axis, Colour, Figure, Layer, Plot};
use schuss::prelude::*;

const RATE: f64 = 8000.0;

/// A voice that speaks in bursts, and a machine's buzz.
fn sounds(sample: usize) -> [f64; 2] {
    let time = sample as f64 / RATE;
    let voice = (TAU * 11.0 * time).sin().powi(4) * ((TAU * 197.0 * time).sin() + 0.5 * (TAU * 591.0 * time).sin());
    [voice, (53.0 * time).fract() - 0.5]
}

fn column(x: &Matrix<'_>, column: usize) -> Vec<f64> {
    (0..x.rows()).map(|row| x.get(row, column)).collect()
}

/// How well the worse of the true sounds is matched by any column that was found; order and sign do not count.
fn worst_correlation(truth: &Matrix<'_>, found: &Matrix<'_>) -> f64 {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let correlation = |a: &[f64], b: &[f64]| dot(a, b).abs() / (dot(a, a) * dot(b, b)).sqrt();
    let best = |sound| (0..2).map(|k| correlation(&column(truth, sound), &column(found, k))).fold(0.0, f64::max);
    best(0).min(best(1))
}

/// Returns the worst correlation with a true sound after PCA, and after ICA.
pub(crate) fn run(folder: &Path) -> Result<[f64; 2]> {
    let sounds: Vec<_> = (0..8000).map(sounds).collect();
    let heard: Vec<_> =
        sounds.iter().map(|[voice, buzz]| [0.8 * voice + 0.5 * buzz, 0.3 * voice + 0.9 * buzz]).collect();
    let (truth, mixes) = (Matrix::from_rows(&sounds), Rows::new(Matrix::from_rows(&heard)));

    let principal = Pca::new().components(2).whiten(true).fit(&mixes)?.transform(mixes.x())?;
    let independent = FastIca::new().fit(&mixes)?.transform(mixes.x())?;

    // Whitened rows may be turned by any angle and stay uncorrelated. ICA finds the angle at which they are least Gaussian.
    let stages = [("Microphone", mixes.x()), ("PCA", &principal), ("ICA", &independent)];
    let waves = stages.iter().flat_map(|&(name, x)| {
        (0..2).map(move |k| {
            let samples = (0..720).map(|row| [1000.0 * row as f64 / RATE, x.get(row, k)]).collect();
            Plot::new(Axis::linear("milliseconds"), Axis::linear(format!("{name} {}", k + 1)))
                .with(Layer::curves([samples]).colour(Colour::nth(k)).thin())
                .sized(360, 140)
        })
    });
    Figure::grid(2, waves).save(folder.join("cocktail_waves.png"))?;
    let cloud = |(name, x): (&str, &Matrix<'_>)| {
        Plot::new(Axis::linear(format!("{name} 1")), Axis::linear(format!("{name} 2")))
            .with(Layer::points((0..x.rows()).step_by(7).map(|row| [x.get(row, 0), x.get(row, 1)])))
            .sized(250, 240)
    };
    Figure::row(stages.map(cloud)).save(folder.join("cocktail_clouds.png"))?;

    let found = [worst_correlation(&truth, &principal), worst_correlation(&truth, &independent)];
    println!("The worse sound has a correlation of {:.3} with PCA's output, and {:.4} with ICA's.", found[0], found[1]);
    Ok(found)
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
