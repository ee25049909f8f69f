//! Principal components of images: a few numbers describe a face, and noise is not among them.

use std::path::Path;

use schuss::plot::{self, Axis, Layer, Plot};
use schuss::prelude::*;
use schuss::{Result, Rng};

const SIDE: usize = 20;

/// A face with its own width, eyes, smile and lighting.
fn face(rng: &mut Rng) -> [f64; SIDE * SIDE] {
    let mut about = |middle: f64, spread: f64| middle + spread * (2.0 * rng.uniform() - 1.0);
    let (width, eyes, smile, light) = (about(7.5, 1.2), about(3.2, 0.8), about(0.0, 0.14), about(0.0, 0.025));
    std::array::from_fn(|at| {
        let (x, y) = ((at % SIDE) as f64 - 9.5, (at / SIDE) as f64 - 9.5);
        let skin = 1.0 / (1.0 + (12.0 * ((x / width).hypot(y / 9.0) - 1.0)).exp());
        let eye = (-((x.abs() - eyes).powi(2) + (y + 2.5).powi(2)) / 2.0).exp();
        let mouth = (-(y - 4.0 + smile * (x * x - 6.0)).powi(2) / 1.5 - (x / 4.2).powi(6)).exp();
        skin * (0.3 + light * x) + 0.6 * (eye + mouth)
    })
}

/// Returns the number of components, and the error in a pixel of new noisy faces before and after denoising.
pub(crate) fn run(folder: &Path) -> Result<(usize, [f64; 2])> {
    let mut rng = Rng::new(7);
    let faces: Vec<_> = (0..340).map(|_| face(&mut rng)).collect();
    let (train, new) = faces.split_at(300);

    // Unless told otherwise, PCA keeps the fewest components that hold 99% of the variance.
    let model = Pca::new().fit(&Rows::new(Matrix::from_rows(train)))?;
    let kept = model.dimensions();
    plot::images(&Matrix::new(kept, SIDE * SIDE, model.components())?, [SIDE; 2], &[])?
        .titled("The ways in which faces differ from the mean face")
        .save(folder.join("faces_components.png"))?;
    let shares = model.variance_shares();
    Plot::new(Axis::counting("components"), Axis::linear("share of the variance").covering(0.0, 1.0))
        .with(Layer::line((1..=kept).map(|count| [count as f64, shares[..count].iter().sum()])))
        .save(folder.join("faces_variance.png"))?;

    // Noise is spread over all 400 directions, so little of it lies along the few that are kept.
    let noisy: Vec<_> = new.iter().map(|face| face.map(|pixel| pixel + 0.15 * rng.normal())).collect();
    let denoised = model.reconstruct(&Matrix::from_rows(&noisy), &Run::new())?.into_vec();
    let stages = [new.as_flattened(), noisy.as_flattened(), &denoised];
    let shown = (0..4).flat_map(|face| stages.map(|images| &images[face * SIDE * SIDE..][..SIDE * SIDE])).flatten();
    let shown = Matrix::new(12, SIDE * SIDE, Vec::from_iter(shown.map(|pixel| pixel.clamp(0.0, 1.0))))?;
    plot::images(&shown, [SIDE; 2], &["true", "noisy", "denoised"].repeat(4))?
        .save(folder.join("faces_denoised.png"))?;

    let error = |images: &[f64]| {
        let squares = images.iter().zip(stages[0]).map(|(found, truth)| (found - truth).powi(2));
        (squares.sum::<f64>() / images.len() as f64).sqrt()
    };
    let errors = [error(stages[1]), error(stages[2])];
    println!("{kept} numbers hold 99% of the variance of {} pixels.", SIDE * SIDE);
    println!("Rebuilding noisy faces from them cuts a pixel's error from {:.3} to {:.3}.", errors[0], errors[1]);
    Ok((kept, errors))
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
