//! The four networks of a reader. Each file has one network's layers, its cost and its use.

pub(crate) mod classifier;
pub(crate) mod detector;
pub(crate) mod line_reader;
mod linking;
pub(crate) mod splitter;

use schuss_vision::softmax;

/// Sets `slopes` to those of the log loss of `class` in the `scores`, and returns that loss.
fn log_loss(scores: &[f32], class: usize, slopes: &mut [f32]) -> f64 {
    softmax(scores, slopes);
    let loss = -f64::from(slopes[class]).ln();
    slopes[class] -= 1.0;
    slopes.iter_mut().filter(|slope| slope.abs() < 1e-7).for_each(|slope| *slope = 0.0);
    loss
}

/// The likeliest class by these scores, and its probability.
fn likeliest(scores: &[f32]) -> (usize, f32) {
    let best = (0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best });
    let rivals = scores.iter().map(|score| score - scores[best]).filter(|behind| *behind > -12.0);
    (best, rivals.map(f32::exp).sum::<f32>().max(1.0).recip())
}
