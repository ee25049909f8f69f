//! Image compression: k-means chooses a few colours, and each pixel keeps only the number of the nearest.

use std::path::Path;

use schuss::plot::Figure;
use schuss::prelude::*;
use schuss::{Result, Rng};

const HEIGHT: usize = 48;
const WIDTH: usize = 64;

/// A pixel of a sunset over two ridges.
fn sunset(at: usize, rng: &mut Rng) -> [f64; 3] {
    let blend = |a: [f64; 3], b: [f64; 3], share: f64| [0, 1, 2].map(|i| a[i] + share.clamp(0.0, 1.0) * (b[i] - a[i]));
    let (x, y) = ((at % WIDTH) as f64 / HEIGHT as f64, (at / WIDTH) as f64 / HEIGHT as f64);
    let colour = if y > 0.8 + 0.07 * (4.0 * x).sin() {
        blend([0.2, 0.5, 0.2], [0.05, 0.2, 0.1], 4.0 * (y - 0.73))
    } else if y > 0.6 + 0.08 * (7.0 * x + 1.0).sin() {
        blend([0.4, 0.25, 0.45], [0.2, 0.2, 0.3], 3.0 * (y - 0.52))
    } else {
        let sky = blend([0.15, 0.3, 0.7], [0.95, 0.5, 0.25], y / 0.6);
        blend(sky, [1.0, 0.95, 0.6], (0.1 / (x - 0.85).hypot(y - 0.35)).powi(3))
    };
    colour.map(|level| (level + 0.01 * rng.normal()).clamp(0.0, 1.0))
}

/// Returns, for 4 colours and for 16, how many times smaller the picture gets and a channel's error out of 255.
pub(crate) fn run(folder: &Path) -> Result<Vec<[f64; 2]>> {
    let mut rng = Rng::new(1);
    let pixels: Vec<[f64; 3]> = (0..HEIGHT * WIDTH).map(|at| sunset(at, &mut rng)).collect();
    let rows = Rows::new(Matrix::from_rows(&pixels));

    let (mut pictures, mut results) =
        (vec![Figure::picture(rows.x(), [HEIGHT, WIDTH])?.titled("Original")], Vec::new());
    for colours in [4_usize, 16] {
        let model = KMeans::new().clusters(colours).restarts(2).fit(&rows)?;
        let palette: &[[f64; 3]] = model.centres().as_chunks().0;
        let painted: Vec<[f64; 3]> = model.predict(rows.x())?.iter().map(|&number| palette[number as usize]).collect();
        pictures
            .push(Figure::picture(&Matrix::from_rows(&painted), [HEIGHT, WIDTH])?.titled(format!("{colours} colours")));

        let bits = pixels.len() * colours.ilog2() as usize + 24 * colours;
        let shrinkage = (24 * pixels.len()) as f64 / bits as f64;
        let error = 255.0 * (model.inertia().unwrap_or_default() / (3 * pixels.len()) as f64).sqrt();
        println!("{colours} colours: {shrinkage:.1} times smaller, with an error of {error:.1} in 255.");
        results.push([shrinkage, error]);
    }
    Figure::row(pictures).save(folder.join("palette.png"))?;
    Ok(results)
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
