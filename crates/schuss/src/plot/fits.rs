//! Data with what a model makes of it.

use super::{Axis, Colour, Layer, Marker, Plot, Predicts, asked, blank, column, pairs, range, spaced};
use crate::{Error, Matrix, Output, Result, Rows, Target};

/// The rows with a model's fit.
///
/// With one feature, the fit is a curve through the data: the predicted number or, for two classes,
/// the probability of the second. With more features, each prediction is set against its answer.
pub fn fit(model: &dyn Predicts, rows: &Rows<'_>) -> Result<Plot> {
    if rows.x().columns() == 1 {
        return fits(&[("fit", model)], rows);
    }
    let (answers, predicted) = answers_and_predictions(model, rows)?;
    let [low, high] = range(answers.iter().chain(&predicted).copied(), 0.0)?;
    Ok(blank(Axis::linear("predicted"), Axis::linear("actual"))
        .described("Actual against predicted values")
        .with(Layer::guide([low, low], [high, high]).colour(Colour::Grey).dashed().named("a perfect fit"))
        .with(Layer::points(pairs(&predicted, &answers)).marker(Marker::Circle)))
}

/// Rows of one feature, with the curve of each of several named models.
pub fn fits(models: &[(&str, &dyn Predicts)], rows: &Rows<'_>) -> Result<Plot> {
    if rows.x().columns() != 1 {
        return Err(Error::usage(format!("curves need rows of one feature, but these have {}", rows.x().columns())));
    }
    let (xs, answers) = (column(rows.x(), 0), answers(rows)?);
    let along = spaced(range(xs.iter().copied(), 0.02)?, 400);
    let grid = Matrix::new(along.len(), 1, &along[..])?;
    let curves: Vec<_> = models.iter().map(|(_, model)| predictions(*model, &grid, rows)).collect::<Result<_>>()?;

    // A curve that swings far from the data is cut off, or it would flatten everything else.
    let [floor, ceiling] = range(answers.iter().copied(), 0.3)?;
    let shown = answers.iter().copied().chain(curves.iter().flatten().map(|value| value.clamp(floor, ceiling)));
    let [low, high] = range(shown, 0.04)?;
    let title = if rows.target().classes().is_some() { "probability" } else { "y" };
    let plot = blank(Axis::linear("x"), Axis::linear(title).between(low, high))
        .described("Data with its fit")
        .with(Layer::points(pairs(&xs, &answers)).marker(Marker::Circle).named("data"));
    Ok(models.iter().zip(&curves).zip(1..).fold(plot, |plot, (((name, _), curve), number)| {
        plot.with(Layer::line(pairs(&along, curve)).colour(Colour::nth(number)).named(*name))
    }))
}

/// Each row's answer less its prediction, against the prediction. A good fit leaves no pattern.
pub fn residuals(model: &dyn Predicts, rows: &Rows<'_>) -> Result<Plot> {
    let (answers, predicted) = answers_and_predictions(model, rows)?;
    let points = predicted.iter().zip(answers).map(|(&predicted, answer)| [predicted, answer - predicted]);
    Ok(blank(Axis::linear("predicted"), Axis::linear("actual − predicted"))
        .described("Residuals against predicted values")
        .with(Layer::horizontal(0.0).colour(Colour::Grey))
        .with(Layer::points(points).marker(Marker::Circle)))
}

fn answers_and_predictions(model: &dyn Predicts, rows: &Rows<'_>) -> Result<(Vec<f64>, Vec<f64>)> {
    Ok((answers(rows)?, predictions(model, rows.x(), rows)?))
}

fn answers(rows: &Rows<'_>) -> Result<Vec<f64>> {
    match rows.target() {
        Target::Numbers(numbers) => Ok(numbers.to_vec()),
        Target::Classes { codes, count: 2 } => Ok(codes.iter().map(|&code| code.into()).collect()),
        _ => Err(Error::usage("a fit is drawn for a target of numbers or of two classes")
            .with_help("for more classes, plot a boundary")),
    }
}

/// What stands beside the answers of `rows`, for each row of `x`.
fn predictions(model: &dyn Predicts, x: &Matrix<'_>, rows: &Rows<'_>) -> Result<Vec<f64>> {
    match rows.target().classes() {
        Some(_) => Ok(asked(model, Output::Probabilities, x, 2)?.into_iter().skip(1).step_by(2).collect()),
        None => asked(model, Output::Prediction, x, 1),
    }
}
