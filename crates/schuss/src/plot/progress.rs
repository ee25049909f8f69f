//! How a cost or a score changes with steps, rows or a parameter.

use super::{Axis, Colour, Layer, Plot, blank, range};
use crate::optimize::{GradientDescent, Objective, Optimizer, RowObjective, StochasticDescent};
use crate::summary::{CurvePoint, Metric, count, figure};
use crate::{Error, Result, Run};

/// Positive values that span more than this ratio get a logarithmic axis.
const WIDE: f64 = 50.0;

/// Named histories of a cost, each from its start and after every iteration.
///
/// A history that diverges leaves the plot at the top, so that the others can still be read.
pub fn costs(histories: &[(&str, &[f64])]) -> Result<Plot> {
    let [least, most] = range(histories.iter().flat_map(|(_, costs)| costs.iter().copied()), 0.0)?;
    let start = histories.iter().filter_map(|(_, costs)| costs.first().copied()).reduce(f64::max).unwrap_or(most);
    let is_wide = least > 0.0 && start > WIDE * least;
    let y = if is_wide { Axis::log("cost") } else { Axis::linear("cost") };
    let ceiling = if is_wide { start * (start / least).powf(0.3) } else { start + 0.5 * (start - least) };
    let y = match most > ceiling && ceiling > least {
        true if is_wide => y.between(least / (ceiling / least).powf(0.04), ceiling),
        true => y.between(least - 0.04 * (ceiling - least), ceiling),
        false => y,
    };
    let plot = blank(Axis::counting("iteration"), y).described("Cost by iteration");
    Ok(histories.iter().enumerate().fold(plot, |plot, (number, (name, costs))| {
        let line = Layer::line(costs.iter().zip(0..).map(|(&cost, step)| [f64::from(step), cost]));
        let line = line.colour(Colour::nth(number));
        plot.with(if name.is_empty() { line } else { line.named(*name) })
    }))
}

/// The [`costs`] of `steps` steps of gradient descent from `start`, at each of some rates.
pub fn learning_rates(objective: &mut dyn Objective, start: &[f64], rates: &[f64], steps: usize) -> Result<Plot> {
    let mut descend = |&rate: &f64| {
        let descent = GradientDescent { allow_divergence: true, ..GradientDescent::exactly(steps, rate) };
        Ok((format!("α = {rate}"), descent.minimize(objective, start.to_vec(), &Run::new())?.costs))
    };
    let runs: Vec<(String, Vec<f64>)> = rates.iter().map(&mut descend).collect::<Result<_>>()?;
    costs(&runs.iter().map(|(name, costs)| (name.as_str(), &costs[..])).collect::<Vec<_>>())
}

/// Runs stochastic descent, and gives the cost of each batch just before the step that it led to.
pub fn batch_costs(
    descent: &StochasticDescent,
    objective: &mut dyn RowObjective,
    start: &[f64],
    run: &Run,
) -> Result<Vec<f64>> {
    let mut recorder = Recorder { objective, costs: Vec::new() };
    descent.minimize_rows(&mut recorder, start.to_vec(), run)?;
    Ok(recorder.costs)
}

struct Recorder<'a> {
    objective: &'a mut dyn RowObjective,
    costs: Vec<f64>,
}

impl Objective for Recorder<'_> {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.objective.eval(theta, gradient)
    }
}

impl RowObjective for Recorder<'_> {
    fn rows(&self) -> usize {
        self.objective.rows()
    }

    fn eval_rows(&mut self, theta: &[f64], rows: &[usize], gradient: &mut [f64]) -> Result<f64> {
        self.objective.eval_rows(theta, rows, gradient).inspect(|&cost| self.costs.push(cost))
    }
}

/// The noisy cost of each step of stochastic descent, averaged over windows of each of some lengths.
/// Each mean is drawn at the middle of its window.
pub fn averaged_costs(costs: &[f64], windows: &[usize]) -> Result<Plot> {
    if windows.is_empty() || windows.iter().any(|window| !(1..=costs.len()).contains(window)) {
        let steps = costs.len();
        return Err(Error::usage(format!("give windows of 1 to {steps} steps, the number of costs, not {windows:?}")));
    }
    let means = |&window: &usize| -> Vec<[f64; 2]> {
        let mean =
            |(k, costs): (usize, &[f64])| [(k as f64 + 0.5) * window as f64, costs.iter().sum::<f64>() / window as f64];
        costs.chunks_exact(window).enumerate().map(mean).collect()
    };
    let lines: Vec<_> = windows.iter().map(means).collect();
    let y = suited(Axis::linear("cost"), "cost", lines.iter().flatten().map(|point| point[1]))?;
    let plot = blank(Axis::counting("step"), y).described("Cost averaged over windows of steps");
    let (longest, numbered) = (windows.iter().max(), lines.into_iter().zip(windows).enumerate());
    Ok(numbered.fold(plot, |plot, (number, (line, window))| {
        let line = Layer::line(line).colour(Colour::nth(number)).named(format!("mean of {}", count(*window)));
        plot.with(if Some(window) == longest { line } else { line.thin() })
    }))
}

/// Training and validation scores against the number of rows, from [`crate::curves::learning_curve`].
pub fn learning_curve(points: impl IntoIterator<Item = CurvePoint>, metric: Metric) -> Result<Plot> {
    Ok(two_curves(&sorted(points), "training rows", metric)?.described("Learning curve"))
}

/// Training and validation scores against a parameter, from [`crate::curves::validation_curve`],
/// with a ring at the best.
pub fn validation_curve(points: impl IntoIterator<Item = CurvePoint>, parameter: &str, metric: Metric) -> Result<Plot> {
    let points = sorted(points);
    let plot = two_curves(&points, parameter, metric)?.described(format!("Validation curve of {parameter}"));
    let loss = |point: &CurvePoint| if metric.lower_is_better() { point.validation } else { -point.validation };
    let best = points.iter().filter(|point| point.validation.is_finite()).min_by(|a, b| loss(a).total_cmp(&loss(b)));
    Ok(best.into_iter().fold(plot, |plot, best| {
        let value = [best.at.to_string(), figure(best.at)].into_iter().min_by_key(String::len).unwrap_or_default();
        plot.with(Layer::ring([best.at, best.validation]).colour(Colour::Black).named(format!("best, at {value}")))
    }))
}

fn sorted(points: impl IntoIterator<Item = CurvePoint>) -> Vec<CurvePoint> {
    let mut points: Vec<_> = points.into_iter().collect();
    points.sort_by(|a, b| a.at.total_cmp(&b.at));
    points
}

fn two_curves(points: &[CurvePoint], along: &str, metric: Metric) -> Result<Plot> {
    let is_whole = points.iter().all(|point| point.at.fract() == 0.0);
    let x = if is_whole { Axis::counting(along) } else { Axis::linear(along) };
    let x = suited(x, along, points.iter().map(|point| point.at))?;
    let y = Axis::linear(metric.label());
    let y = if metric.lower_is_better() { y.covering(0.0, 0.0) } else { y };
    // A training loss of next to nothing is no reason for a logarithmic axis.
    let y = match points.iter().all(|point| point.training > 1e-4 * point.validation) {
        true => suited(y, metric.label(), points.iter().map(|point| point.validation))?,
        false => y,
    };
    Ok(blank(x, y).with(Layer::line(points.iter().map(|point| [point.at, point.training])).named("training")).with(
        Layer::line(points.iter().map(|point| [point.at, point.validation])).colour(Colour::Orange).named("validation"),
    ))
}

/// The `usual` axis, or a logarithmic one if the values span a wide ratio.
fn suited(usual: Axis, title: &str, values: impl Iterator<Item = f64>) -> Result<Axis> {
    let [least, most] = range(values, 0.0)?;
    Ok(if least > 0.0 && most > WIDE * least { Axis::log(title) } else { usual })
}
