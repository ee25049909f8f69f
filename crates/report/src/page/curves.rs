//! Loss against rows, a parameter, iterations and time.

use maud::{Markup, html};
use schuss_core::summary::{CostHistory, CurvePoint, SplitKind, Summary, ValidationCurve, count};

use super::parts::{absent, extremes, loss, plotted, too_few_rows};
use crate::plot::{Axis, Colour, Layer, Plot};
use crate::wording::{self, counted, name, number, percent};

/// A relative change in loss below which a curve is called flat.
const FLAT: f64 = 0.01;
const MOST_POINTS: usize = 200;

pub fn learning(summary: &Summary) -> Markup {
    let title = "Learning curve";
    let points = measured(&summary.details.learning_curve);
    let [first, .., last] = points[..] else { return too_few_rows(title) };
    let (loss, unit) = (loss(summary), wording::unit(summary));

    let mut plot = with_losses(Plot::new(Axis::log(format!("{unit}s learnt from")), Axis::linear(loss)), &points);
    let mut caption = format!(
        "Validation {loss} goes from {} with {} {unit}s to {} with {}",
        number(first.validation),
        count(first.at as usize),
        number(last.validation),
        count(last.at as usize),
    );
    caption += &match last.validation / points[points.len() - 2].validation - 1.0 {
        change if change < -FLAT => format!(", and still fell by {} in the last step.", percent(-change)),
        change if change > FLAT && change.is_finite() => format!(", and rose by {} in the last step.", percent(change)),
        _ => ", and hardly moved in the last step.".to_owned(),
    };
    caption += &format!(" On the {unit}s that were learnt from it is {}.", number(last.training));

    let forecast = || summary.forecast.iter().map(|forecast| [forecast.rows as f64, forecast.low, forecast.high]);
    if summary.forecast.is_empty() {
        caption += &format!(" There were too few {unit}s for a forecast.");
    } else {
        plot = plot.with(Layer::band(forecast())).with(Layer::ranges(forecast()).named("forecast"));
        let each = forecast()
            .map(|[rows, low, high]| format!("{} with {} {unit}s", wording::range([low, high]), count(rows as usize)));
        caption += &format!(
            " From the loss on all validation and test {unit}s, the forecast is {}.",
            wording::listed(each, 4)
        );
    }
    plotted(title, plot, &caption)
}

pub fn validation(summary: &Summary) -> Markup {
    let title = "Validation curve";
    let curve = summary.details.validation_curve.as_ref().map(|curve| (curve, measured(&curve.points)));
    let Some((curve, points)) = curve.filter(|(_, points)| points.len() >= 2) else {
        let reason = "None was measured. That takes enough rows, a setting to vary, error left to remove, and more \
                      than quick effort.";
        return absent(title, reason);
    };
    let order = if curve.larger_is_richer { "simpler ← → more flexible" } else { "more flexible ← → simpler" };
    let label = format!("{} ({order})", name(&curve.parameter));
    let x = if points.iter().all(|point| point.at > 0.0) { Axis::log(label) } else { Axis::linear(label) };
    let plot = with_losses(Plot::new(x, Axis::linear(loss(summary))), &points).with(reference(curve.chosen, "in use"));
    plotted(title, plot, &validation_caption(curve, &points, loss(summary)))
}

fn validation_caption(curve: &ValidationCurve, points: &[CurvePoint], loss: &str) -> String {
    let Some((best, worst)) = extremes(points, |point| point.validation) else { return String::new() };
    let (model, parameter) = (name(&curve.model), name(&curve.parameter));
    let in_use = format!("The value in use is {}.", setting(curve.chosen));
    let clearly_worse = |point: &CurvePoint| point.validation > best.validation * (1.0 + FLAT);
    if !clearly_worse(worst) {
        let all = wording::range([best.validation, worst.validation]);
        return format!("For {model}, {parameter} hardly matters here: validation {loss} stays within {all}. {in_use}");
    }
    let ends = (&points[0], &points[points.len() - 1]);
    let (simplest, richest) = if curve.larger_is_richer { ends } else { (ends.1, ends.0) };
    let shape = match (clearly_worse(simplest), clearly_worse(richest)) {
        (true, true) => "Both the simplest and the most flexible setting do worse.",
        (true, false) => "The simplest setting does worse, and the most flexible does not.",
        (false, true) => "The most flexible setting does worse, and the simplest does not.",
        (false, false) => "It shows no trend from simple to flexible.",
    };
    let (lowest, at) = (number(best.validation), setting(best.at));
    format!("For {model}, validation {loss} is lowest, {lowest}, where {parameter} is {at}. {shape} {in_use}")
}

/// A parameter's value, which is often whole.
fn setting(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 100.0 { value.to_string() } else { number(value) }
}

pub fn cost(summary: &Summary) -> Markup {
    let Some(history) = &summary.details.cost_history else { return html! {} };
    let Some(caption) = cost_caption(history) else { return html! {} };
    let mut plot = Plot::new(Axis::linear("iteration"), Axis::linear(&history.cost));
    if !history.validation.is_empty() {
        plot = plot.with(Layer::line(thinned(&history.validation)).named("validation"));
    }
    let plot = plot.with(training(thinned(&history.training))).with(reference(history.kept as f64, "kept"));
    plotted("Cost by iteration", plot, &caption)
}

fn cost_caption(history: &CostHistory) -> Option<String> {
    let ([_, first], [iterations, last]) = (*history.training.first()?, *history.training.last()?);
    let mut caption = format!(
        "For {}, the {} on the training rows goes from {} to {} by iteration {}.",
        name(&history.model),
        name(&history.cost),
        number(first),
        number(last),
        count(iterations as usize),
    );
    if let Some((&[at, lowest], _)) = extremes(&history.validation, |point| point[1]) {
        let lowest = number(lowest);
        caption += &match history.validation.last() {
            Some(&[end, _]) if end == at => format!(" On validation rows it is lowest at the very end, at {lowest}."),
            _ => format!(" On validation rows it is lowest, {lowest}, near iteration {}.", count(at as usize)),
        };
    }
    Some(caption + &format!(" Iteration {} was kept.", count(history.kept)))
}

pub fn periods(summary: &Summary) -> Markup {
    let title = "Loss by period";
    let periods = &summary.details.periods;
    let periods = &periods[periods.len().saturating_sub(MOST_POINTS)..];
    let Some((best, worst)) = extremes(periods, |period| period.loss).filter(|_| periods.len() >= 2) else {
        return if summary.split.kind == SplitKind::Time {
            too_few_rows(title)
        } else {
            html! {}
        };
    };
    let placed = || periods.iter().enumerate().map(|(index, period)| (index as f64, period));
    let bars =
        |test| Layer::bars(placed().filter(|(_, period)| period.test == test).map(|(x, period)| [x, period.loss]));
    let x = Axis::linear("start of the period").labelled(placed().map(|(x, period)| (x, period.from.clone())));
    let plot = Plot::new(x, Axis::linear(loss(summary)))
        .with(bars(false).colour(Colour::Grey).named("validation"))
        .with(bars(true).named("test"));
    let caption = format!(
        "Each of {} is predicted from earlier rows. The {} is lowest, {}, in the period from {}, and highest, {}, \
         in that from {}. Later periods may vary as much.",
        counted(periods.len(), "period"),
        loss(summary),
        number(best.loss),
        name(&best.from),
        number(worst.loss),
        name(&worst.from),
    );
    plotted(title, plot, &caption)
}

/// At most a few hundred of some items, evenly spread, with the first and the last.
pub fn thinned<T: Copy>(items: &[T]) -> Vec<T> {
    let kept = items.len().min(2 * MOST_POINTS);
    (0..kept).map(|index| items[index * (items.len() - 1) / (kept - 1).max(1)]).collect()
}

fn measured(points: &[CurvePoint]) -> Vec<CurvePoint> {
    thinned(points).into_iter().filter(|point| point.at.is_finite() && point.validation.is_finite()).collect()
}

fn with_losses(plot: Plot, points: &[CurvePoint]) -> Plot {
    plot.with(Layer::line(points.iter().map(|point| [point.at, point.validation])).named("validation"))
        .with(training(points.iter().map(|point| [point.at, point.training])))
}

fn training(points: impl IntoIterator<Item = [f64; 2]>) -> Layer {
    Layer::line(points).colour(Colour::Orange).dashed().named("training")
}

fn reference(x: f64, name: &str) -> Layer {
    Layer::vertical(x).colour(Colour::Grey).named(name)
}
