//! The sigmoid and the losses.

use super::{Axis, Colour, Layer, Plot, blank, spaced};

fn curve(ends: [f64; 2], function: impl Fn(f64) -> f64) -> Layer {
    Layer::line(spaced(ends, 401).into_iter().map(|x| [x, function(x)]))
}

/// The sigmoid, which turns a score into a probability.
pub fn sigmoid() -> Plot {
    blank(Axis::linear("score z"), Axis::linear("g(z) = 1 / (1 + exp(−z))"))
        .described("The sigmoid")
        .with(Layer::horizontal(0.5).colour(Colour::Grey).dashed())
        .with(Layer::vertical(0.0).colour(Colour::Grey).dashed())
        .with(curve([-8.0, 8.0], |z| 1.0 / (1.0 + (-z).exp())))
}

/// The log loss of a predicted probability, for each true class.
pub fn log_loss() -> Plot {
    blank(Axis::linear("predicted probability h"), Axis::linear("loss").between(-0.15, 5.0))
        .described("The log loss")
        .with(curve([0.001, 1.0], |h| -h.ln()).named("−log(h), if y = 1"))
        .with(curve([0.0, 0.999], |h| -(1.0 - h).ln()).colour(Colour::Orange).named("−log(1 − h), if y = 0"))
}

/// The losses of classifiers against the margin: the score, signed so that positive is right.
pub fn margin_losses() -> Plot {
    const ENDS: [f64; 2] = [-3.0, 3.0];
    let mistake = vec![[ENDS[0], 1.0], [0.0, 1.0], [0.0, 0.0], [ENDS[1], 0.0]];
    blank(Axis::linear("margin: the score, times ±1 for the true class"), Axis::linear("loss").between(-0.12, 4.0))
        .described("The losses of classifiers")
        .with(Layer::curves([mistake]).colour(Colour::Grey).named("mistake"))
        .with(curve(ENDS, |margin| (-margin).exp().ln_1p()).named("log loss"))
        .with(curve(ENDS, |margin| (1.0 - margin).max(0.0)).colour(Colour::Orange).named("hinge"))
        .with(curve(ENDS, |margin| (1.0 - margin).max(0.0).powi(2)).colour(Colour::Green).named("squared hinge"))
        .with(curve(ENDS, |margin| (1.0 - margin).powi(2)).colour(Colour::Purple).thin().dashed().named("squared"))
}

/// The losses of regression against the error.
pub fn regression_losses() -> Plot {
    const ENDS: [f64; 2] = [-3.0, 3.0];
    let huber = |error: f64| if error.abs() <= 1.0 { error * error / 2.0 } else { error.abs() - 0.5 };
    let tube = curve(ENDS, |error| (error.abs() - 1.0).max(0.0));
    blank(Axis::linear("error: predicted − actual"), Axis::linear("loss").between(-0.12, 4.0))
        .described("The losses of regression")
        .with(curve(ENDS, |error| error * error / 2.0).named("½ squared"))
        .with(curve(ENDS, f64::abs).colour(Colour::Orange).named("absolute"))
        .with(curve(ENDS, huber).colour(Colour::Green).thin().dashed().named("Huber, δ = 1"))
        .with(tube.colour(Colour::Purple).named("ε-insensitive, ε = 1"))
}
