//! Reading digits: one logistic model for each, and then a network, with pictures of their weights.

use std::path::Path;

use schuss::linear::LinearModel;
use schuss::neural::Activation;
use schuss::prelude::*;
use schuss::validation::score;
use schuss::{Order, Predictions, Result, Rng, plot};

const SIDE: usize = 12;
const GLYPHS: [&str; 7] = [
    ".###. ..#.. .###. ####. ...#. ##### ..##. ##### .###. .###.",
    "#...# .##.. #...# ....# ..##. #.... .#... ....# #...# #...#",
    "#...# ..#.. ....# ....# .#.#. ####. #.... ...#. #...# #...#",
    "#...# ..#.. ...#. .###. #..#. ....# ####. ..#.. .###. .####",
    "#...# ..#.. ..#.. ....# ##### ....# #...# .#... #...# ....#",
    "#...# ..#.. .#... ....# ...#. #...# #...# .#... #...# ...#.",
    ".###. .###. ##### ####. ...#. .###. .###. .#... .###. .##..",
];

/// A digit as a shaky hand would write it: moved, stretched, slanted and smudged.
fn write(digit: usize, rng: &mut Rng) -> [f64; SIDE * SIDE] {
    let mut about = |middle: f64, spread: f64| middle + spread * (2.0 * rng.uniform() - 1.0);
    let (x, y, slant) = (about(5.5, 1.8), about(5.5, 1.3), about(0.0, 0.3));
    let (wide, tall) = (about(1.3, 0.2), about(1.25, 0.15));
    let mut image = [0.0; SIDE * SIDE];
    for (row, line) in (-3..).zip(GLYPHS) {
        for (column, _) in (-2..=2).zip(line[6 * digit..].chars()).filter(|&(_, cell)| cell == '#') {
            let (across, down, pressure) = (wide * f64::from(column), tall * f64::from(row), about(0.9, 0.3));
            for (i, ink) in image.iter_mut().enumerate() {
                let away = [(i % SIDE) as f64 - (x + across + slant * down), (i / SIDE) as f64 - (y + down)];
                *ink += pressure * (1.0 - (away[0] * away[0] + away[1] * away[1]) / 1.9).max(0.0).powi(2);
            }
        }
    }
    image.map(|ink| (ink + about(0.0, 0.15)).clamp(0.0, 1.0))
}

fn digits(count: usize, rng: &mut Rng) -> Result<Rows<'static>> {
    let labels: Vec<u32> = (0..10).cycle().take(count).collect();
    let images: Vec<_> = labels.iter().map(|&digit| write(digit as usize, rng)).collect();
    Rows::new(Matrix::from_rows(&images)).with_classes(labels)
}

/// Returns the accuracy on new digits of one-vs-all, and of the network.
pub(crate) fn run(folder: &Path) -> Result<[f64; 2]> {
    let mut rng = Rng::new(5);
    let (train, test) = (digits(1500, &mut rng)?, digits(1000, &mut rng)?);
    let accuracy = |model: &dyn Model| score(&test, &Predictions::of(model, test.x(), &Run::new())?, Metric::Accuracy);
    let samples = train.x().take(&Vec::from_iter(0..60));
    plot::images(&samples, [SIDE; 2], &[])?.titled("Some training digits").save(folder.join("digits.png"))?;

    // Ten models each ask "is it my digit?", and the surest wins. Each has one template to go by.
    let one_vs_all = OneVsAll::new(LogisticRegression::new()).fit(&train)?;
    let linear = (0..10).filter_map(|digit| one_vs_all.member(digit)?.downcast::<LinearModel>());
    let templates = Matrix::new(10, SIDE * SIDE, Vec::from_iter(linear.flat_map(LinearModel::coefficients).copied()))?;
    plot::images(&templates, [SIDE; 2], &["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"])?
        .titled("The weights of one-vs-all")
        .save(folder.join("digits_one_vs_all.png"))?;

    // Hidden units learn strokes, which the output layer combines wherever the digit has moved to.
    const UNITS: usize = 40;
    let network = NeuralNetwork::new().hidden(vec![UNITS]).activation(Activation::Tanh).l2(0.3).learning_rate(0.01);
    let network = network.epochs(60).fit(&train)?;
    let parameters = network.parameters();
    let (_, by_pixel) = network.architecture().split(&parameters)[0];
    let by_unit = Matrix::dense(UNITS, SIDE * SIDE, Order::ColumnMajor, by_pixel)?;
    plot::images(&by_unit, [SIDE; 2], &[])?
        .titled("What hidden units look for")
        .save(folder.join("digits_network.png"))?;

    let found = [accuracy(&one_vs_all)?, accuracy(&network)?];
    println!("One-vs-all reads {:.1}% of new digits rightly.", 100.0 * found[0]);
    println!("A network of {UNITS} hidden units reads {:.1}%.", 100.0 * found[1]);
    Ok(found)
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
