//! A cost over one or two parameters.

use std::ops::RangeInclusive;

use super::lattice::{Lattice, Point};
use super::{Axis, Colour, Figure, Layer, Plot, blank, pairs, range, spaced};
use crate::optimize::Objective;
use crate::summary::figure;
use crate::{Error, Result};

const LEVELS: usize = 11;

/// A parameter's name, and the values that it runs through.
pub type Sweep<'a> = (&'a str, RangeInclusive<f64>);

/// An objective's cost without its gradient, as these plots take it.
pub fn cost_of(objective: &mut dyn Objective) -> impl FnMut(&[f64]) -> Result<f64> {
    |theta| objective.eval(theta, &mut vec![0.0; theta.len()])
}

/// A cost against one parameter, with a ring at the lowest of 401 points.
pub fn cost_curve(cost: impl FnMut(f64) -> Result<f64>, sweep: Sweep<'_>) -> Result<Plot> {
    let along = spaced(ends(&sweep)?, 401);
    let costs: Vec<f64> = along.iter().copied().map(cost).collect::<Result<_>>()?;
    range(costs.iter().copied(), 0.0)?;
    let points = pairs(&along, &costs);
    let lowest = points.iter().copied().filter(|point| point[1].is_finite()).min_by(|a, b| a[1].total_cmp(&b[1]));
    let name = format!("lowest, at {} = {}", sweep.0, figure(lowest.unwrap_or_default()[0]));
    Ok(blank(Axis::linear(sweep.0), Axis::linear("cost"))
        .described(format!("Cost against {}", sweep.0))
        .with(Layer::line(points))
        .with(Layer::rings(lowest).colour(Colour::Orange).named(name)))
}

/// The contours of a cost of two parameters, with the `path` that an optimiser took, if any.
///
/// ```
/// use schuss::optimize::{GradientDescent, Optimizer};
/// use schuss::{Run, plot};
///
/// let mut bowl = |theta: &[f64], gradient: &mut [f64]| {
///     gradient.copy_from_slice(&[2.0 * theta[0], 10.0 * theta[1]]);
///     theta[0].powi(2) + 5.0 * theta[1].powi(2)
/// };
/// let descent = GradientDescent { record_path: true, ..GradientDescent::exactly(30, 0.17) };
/// let path = descent.minimize(&mut bowl, vec![-2.5, 1.0], &Run::new())?.path;
/// let contours = plot::contours(plot::cost_of(&mut bowl), [("θ₀", -3.0..=3.0), ("θ₁", -2.0..=2.0)], &path)?;
/// assert!(contours.to_svg().contains("descent"));
/// # Ok::<(), schuss::Error>(())
/// ```
pub fn contours(cost: impl FnMut(&[f64]) -> Result<f64>, sweeps: [Sweep<'_>; 2], path: &[Vec<f64>]) -> Result<Plot> {
    let path = steps(path)?;
    let (lattice, costs) = sampled(cost, &sweeps, [121, 91])?;
    let [x, y] = sweeps.clone().map(|(name, values)| Axis::linear(name).between(*values.start(), *values.end()));
    let mut plot = blank(x, y).described(format!("Contours of the cost over {} and {}", sweeps[0].0, sweeps[1].0));
    let (mut lines, mut notes) = (Vec::new(), Vec::new());
    for (level, label) in levels(&costs) {
        let outlines = lattice.below(&costs, level);
        plot = plot.with(Layer::region(outlines.rings).thin());
        notes.extend(clearest(&lattice, &outlines.lines, &path).map(|at| (at, label)));
        lines.extend(outlines.lines);
    }
    plot = plot.with(Layer::curves(lines).thin()).with(Layer::notes(notes));
    Ok(match path.last() {
        Some(&end) => (plot.with(Layer::steps(path).colour(Colour::Orange).named("descent")))
            .with(Layer::ring(end).colour(Colour::Black).named("its end")),
        None => plot,
    })
}

/// The same as [`contours`], as a surface in three dimensions.
pub fn surface(
    mut cost: impl FnMut(&[f64]) -> Result<f64>,
    sweeps: [Sweep<'_>; 2],
    path: &[Vec<f64>],
) -> Result<Figure> {
    let inside = |step: &Point| sweeps.iter().zip(step).all(|((_, values), value)| values.contains(value));
    let mut lifted = |step: Point| Ok([step[0], step[1], if inside(&step) { cost(&step)? } else { f64::NAN }]);
    let path: Vec<_> = steps(path)?.into_iter().map(&mut lifted).collect::<Result<_>>()?;
    let (lattice, costs) = sampled(cost, &sweeps, [33, 33])?;
    let heights: Vec<_> = costs.chunks(lattice.xs.len()).map(<[f64]>::to_vec).collect();
    let axes = [sweeps[0].0, sweeps[1].0, "cost"].map(Axis::linear);
    Figure::surface(axes, [&lattice.xs, &lattice.ys], &heights, &path)
}

fn ends((name, values): &Sweep<'_>) -> Result<[f64; 2]> {
    let (low, high) = (*values.start(), *values.end());
    match low < high && (high - low).is_finite() {
        true => Ok([low, high]),
        false => Err(Error::usage(format!("{name} must rise through a finite range, but runs from {low} to {high}"))),
    }
}

fn steps(path: &[Vec<f64>]) -> Result<Vec<Point>> {
    let refusal = |step: &[f64]| Error::usage(format!("a drawn path has two parameters, but this has {}", step.len()));
    path.iter().map(|step| step[..].try_into().map_err(|_| refusal(step))).collect()
}

fn sampled(
    mut cost: impl FnMut(&[f64]) -> Result<f64>,
    [x, y]: &[Sweep<'_>; 2],
    nodes: [usize; 2],
) -> Result<(Lattice, Vec<f64>)> {
    let lattice = Lattice::new([ends(x)?, ends(y)?], nodes);
    let costs: Vec<f64> = lattice.nodes().iter().map(|theta| cost(theta)).collect::<Result<_>>()?;
    range(costs.iter().copied(), 0.0)?;
    Ok((lattice, costs))
}

/// Round levels with their labels. The areas below them grow as squares, which spaces the rings
/// around any bowl evenly, however steep its sides are.
fn levels(costs: &[f64]) -> Vec<(f64, String)> {
    let mut sorted: Vec<f64> = costs.iter().copied().filter(|cost| cost.is_finite()).collect();
    sorted.sort_by(f64::total_cmp);
    let quantile = |k: usize| sorted[sorted.len() * k * k / (LEVELS + 1).pow(2)];
    let rounded = |k: usize| {
        let power =
            Some(quantile(k) - quantile(k - 1)).filter(|&rise| rise > 0.0).map(|rise| (rise / 2.0).log10().floor())?;
        let level = (quantile(k) / 10f64.powf(power)).round() * 10f64.powf(power);
        let label = match level.abs() {
            0.0 => "0".to_owned(),
            1e-3..1e6 => format!("{level:.*}", -power as usize),
            size => format!("{level:.*e}", (size.log10().floor() - power) as usize),
        };
        level.is_finite().then_some((level, label))
    };
    (1..=LEVELS).filter_map(rounded).collect()
}

/// The point of a contour that is farthest from both the path and the edges, for its label.
fn clearest(lattice: &Lattice, lines: &[Vec<Point>], path: &[Point]) -> Option<Point> {
    let share = |values: &[f64], value: f64| (value - values[0]) / (values[values.len() - 1] - values[0]);
    let shares = |&[x, y]: &Point| [share(&lattice.xs, x), share(&lattice.ys, y)];
    let path: Vec<_> = path.iter().step_by(path.len() / 200 + 1).map(shares).collect();
    let room = |point: &Point| {
        let [x, y] = shares(point);
        let to_path = path.iter().map(|step| (step[0] - x).hypot(step[1] - y) / 2.0);
        to_path.chain([x, 1.0 - x, y, 1.0 - y]).fold(f64::INFINITY, f64::min)
    };
    lines.iter().flatten().map(|point| (room(point), *point)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_rise_and_their_labels_are_true_at_any_scale() {
        for (offset, unit) in [(0.0, 1.0), (1e6, 1.0), (-5.0, 1e-7), (0.0, 1e-20), (0.0, 1e200)] {
            let levels = levels(&(0..1000).map(|i| offset + unit * f64::from(i * i)).collect::<Vec<_>>());
            assert!(levels.len() == LEVELS && levels.is_sorted_by(|a, b| a.0 < b.0), "{levels:?}");
            let is_true = |(level, label): &(f64, String)| (label.parse::<f64>().unwrap() / level - 1.0).abs() < 1e-12;
            assert!(levels.iter().all(is_true), "{levels:?}");
        }
        assert!(levels(&[3.0; 100]).is_empty());
    }
}
