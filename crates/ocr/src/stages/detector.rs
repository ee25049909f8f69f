//! Text detection: a classifier of windows, every four pixels and at every scale of a pyramid.
//!
//! The network is convolutional, so overlapping windows share their work. For each window it says whether the middle
//! lies on a line of text whose capitals are 7 to 17 pixels high, and how that line lies.

use schuss_core::{Result, Run};
use schuss_vision::{ConvNet, Convolution, Layer, Loss, Maps, Plane, Pupil, Trace};

use super::linking::{Cell, link};
use crate::words::LEAST_CERTAINTY;
use crate::{Line, Pyramid, Studio, Written};

pub(super) const STRIDE: usize = 4;
const TILE: usize = 128;
const USUAL_HEIGHT: f32 = 11.0;
/// The outputs that are used: text or not, the line's offset, height and angle, and light or dark.
pub(crate) const OUTPUTS: usize = 5;
/// The rows that go through the network at once, and those around them that its windows see.
const BAND: usize = 384;
const OVERLAP: usize = 32;
/// A picture of at most so many pixels is also searched at twice its size, for very small text.
const MOST_PIXELS_TO_ENLARGE: usize = 400_000;

pub(crate) fn layers() -> Vec<Layer> {
    let layers = [
        Convolution::new(16, [4, 4]).stride([2, 2]),
        Convolution::new(32, [3, 3]).stride([2, 2]),
        Convolution::new(32, [3, 3]).residual(),
        Convolution::new(48, [3, 3]),
        Convolution::new(48, [3, 3]).dilation([2, 2]).residual(),
        Convolution::new(48, [1, 5]).dilation([1, 3]).residual(),
        Convolution::new(OUTPUTS, [1, 1]).linear(),
    ];
    layers.map(Layer::from).into()
}

fn prepared(picture: &Plane) -> Maps {
    Maps::from(&picture.standardised([12, 12], 0.03))
}

fn centre(cell: usize) -> f32 {
    (cell * STRIDE) as f32 + STRIDE as f32 / 2.0
}

fn sigmoid(score: f32) -> f32 {
    1.0 / (1.0 + (-score.max(-20.0)).exp())
}

/// What a window should say.
#[derive(Clone, Copy, Default)]
struct Answer {
    /// Windows at the edge of a line, or of the range of heights, may say either.
    is_text: Option<bool>,
    /// How far the line's middle is, and the values of the outputs after the first.
    shape: Option<(f32, [f32; 4])>,
}

fn answers(lines: &[Written], [rows, columns]: [usize; 2]) -> Vec<Answer> {
    let mut answers = vec![Answer { is_text: Some(false), shape: None }; rows * columns];
    for Written { line, text, .. } in lines.iter().filter(|written| (5.0..23.0).contains(&written.line.height)) {
        let (size, (sine, cosine)) = (line.height, line.angle.sin_cos());
        let is_clear = (6.5..18.0).contains(&size) && text.chars().any(char::is_alphanumeric);
        for (cell, answer) in answers.iter_mut().enumerate() {
            let (x, y) = (centre(cell % columns) - line.start[0], centre(cell / columns) - line.start[1]);
            let (along, below) = (x * cosine + y * sine, y * cosine - x * sine);
            let beyond = (-along).max(along - line.length);
            if beyond > 0.4 * size + 2.0 || below.abs() > 0.6 * size {
                continue;
            }
            let is_core = is_clear && beyond < 2.0 && below.abs() < 0.4 * size;
            answer.is_text = (is_core || answer.is_text == Some(true)).then_some(true);
            if answer.shape.is_none_or(|(nearest, _)| below.abs() < nearest) {
                let shape =
                    [-below / cosine / 4.0, 3.0 * (size / USUAL_HEIGHT).ln(), 4.0 * line.angle, line.light.into()];
                answer.shape = Some((below.abs(), shape));
            }
        }
    }
    answers
}

/// Learns from a few new tiles. The cost is log loss for the two choices, and Huber's for the three numbers.
pub(crate) fn lesson(studio: &Studio, pupil: &mut Pupil<'_>) {
    for _ in 0..4 {
        let scene = studio.tile(TILE, &mut pupil.rng);
        pupil.learn(&prepared(&scene.picture), |output, slopes| {
            let (answers, mut sum) = (answers(&scene.lines, output.shape()), 0.0);
            let mut choose = |score: f32, truth: f32, weight: f32| {
                let chance = sigmoid(score.min(15.0));
                sum -= weight * if truth > 0.5 { chance } else { 1.0 - chance }.ln();
                if (chance - truth).abs() > 1e-6 { weight * (chance - truth) } else { 0.0 }
            };
            let (cells, mut misfit) =
                (output.values().chunks(output.channels()).zip(slopes.chunks_mut(output.channels())), 0.0);
            for ((said, slopes), answer) in cells.zip(&answers) {
                slopes[0] = answer.is_text.map_or(0.0, |is_text| choose(said[0], is_text.into(), 1.0));
                let Some((_, shape)) = answer.shape else { continue };
                let weight = if answer.is_text.is_some() { 1.0 } else { 0.3 };
                slopes[4] = choose(said[4], shape[3], 0.2 * weight);
                for output in 1..4 {
                    let error = said[output] - shape[output - 1];
                    let pull = (error / 0.2).clamp(-1.0, 1.0);
                    slopes[output] = 0.4 * weight * pull;
                    misfit += 0.4 * weight * pull * (error - 0.1 * pull);
                }
            }
            Loss { sum: (sum + misfit).into(), count: answers.len() as f64 }
        });
    }
}

/// The lines at every scale, each with the mean probability of its windows. A line may be found at two scales.
pub(crate) fn find(network: &ConvNet, pyramid: &Pyramid, run: &Run) -> Result<Vec<(Line, f32)>> {
    let (width, height) = (pyramid.picture().width(), pyramid.picture().height());
    let enlarged = (width * height <= MOST_PIXELS_TO_ENLARGE).then(|| pyramid.picture().resized(2 * width, 2 * height));
    let scales = std::iter::successors(Some(1.0), |scale| Some(2.0 * scale));
    let levels = enlarged.iter().map(|level| (level, 0.5)).chain(pyramid.levels.iter().zip(scales));
    let found = run.try_map(levels, |(level, scale)| {
        let bands = run.try_map((0..level.height()).step_by(BAND), |top| Ok(cells_of_band(network, level, top)))?;
        // Whatever is larger in the enlarged picture is found better in the picture itself.
        let heights = if scale < 1.0 { 5.0..16.0 } else { 5.0..23.0 };
        let lines = link(&bands.concat())
            .into_iter()
            .filter(|(line, chance)| heights.contains(&line.height) && *chance > LEAST_CERTAINTY);
        Ok(lines.map(|(line, chance)| (line.scaled(scale), chance)).collect::<Vec<_>>())
    })?;
    Ok(found.concat())
}

/// The windows with text, row by row, in the band that starts at `top`.
fn cells_of_band(network: &ConvNet, level: &Plane, top: usize) -> Vec<Cell> {
    let (first, end) = (top.saturating_sub(OVERLAP), (top + BAND + OVERLAP).min(level.height()));
    let band =
        Plane::new(level.width(), end - first, level.values()[first * level.width()..end * level.width()].to_vec());
    let mut trace = Trace::default();
    let output = network.forward(&prepared(&band), &mut trace);
    let (mut cells, skipped) = (Vec::new(), (top - first) / STRIDE);
    for row in skipped..output.shape()[0].min(skipped + BAND / STRIDE) {
        for column in 0..output.shape()[1] {
            let (said, row) = (output.at(row, column), first / STRIDE + row);
            if said[0] > -0.4 && said.iter().all(|value| value.is_finite()) {
                let (offset, height) = (4.0 * said[1], USUAL_HEIGHT * (said[2] / 3.0).clamp(-1.0, 1.0).exp());
                let (chance, angle, lightness) = (sigmoid(said[0]), (said[3] / 4.0).clamp(-0.7, 0.7), sigmoid(said[4]));
                let middle = [centre(column), centre(row) + offset];
                cells.extend((offset.abs() < 0.5 * height).then_some(Cell {
                    row,
                    column,
                    middle,
                    height,
                    angle,
                    chance,
                    lightness,
                }));
            }
        }
    }
    cells
}
