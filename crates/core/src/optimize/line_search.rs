//! Choosing how far to go along a direction.

use schuss_kernels::dense::{add_scaled, dot};

use super::{Objective, Point};
use crate::Result;

/// The share of the promised fall that a step must deliver.
const SUFFICIENT_FALL: f64 = 1e-4;
const MOST_TRIES: usize = 50;

/// How flat the cost must be where a step ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wolfe {
    /// The downward slope has eased by a tenth.
    Weak,
    /// The slope, up or down, is a tenth of what it was.
    Strong,
}

pub(super) enum Found {
    /// A point that meets the Wolfe conditions, or at least has a lower cost.
    Lower(Point),
    /// No lower cost. By the slopes alone, the bottom lies so many times the direction away.
    Stuck(f64),
}

#[derive(Clone, Copy)]
struct Probe {
    step: f64,
    cost: f64,
    slope: f64,
}

/// Searches from `from` along `direction`, which points downhill, and tries the whole of it first.
pub(super) fn search(objective: &mut dyn Objective, from: &Point, direction: &[f64], wolfe: Wolfe) -> Result<Found> {
    let slope = dot(&from.gradient, direction);
    let (flattening, rounding) = (if wolfe == Wolfe::Strong { 0.1 } else { 0.9 }, f64::EPSILON * from.cost.abs());
    let (mut short, mut long) = (Probe { step: 0.0, cost: from.cost, slope }, None);
    // A step whose fall would drown in rounding tells nothing.
    let mut step = (16.0 * rounding / -slope).max(1.0);
    let (mut best, mut bottom) = (None::<Point>, f64::INFINITY);
    for _ in 0..MOST_TRIES {
        let mut theta = from.theta.clone();
        add_scaled(step, direction, &mut theta);
        let point = Point::at(theta, objective)?;
        let probe = Probe { step, cost: point.cost, slope: dot(&point.gradient, direction) };
        if point.is_finite() && probe.slope > slope {
            bottom = bottom.min(step * slope / (slope - probe.slope));
        }
        let fell = point.is_finite() && point.cost - from.cost <= SUFFICIENT_FALL * step * slope;
        let (steep, overshot) = (probe.slope < flattening * slope, probe.slope > -flattening * slope);
        if fell && !steep && !(overshot && wolfe == Wolfe::Strong) {
            return Ok(Found::Lower(point));
        }
        let earlier = short;
        if fell && steep {
            short = probe;
        } else {
            long = Some(probe);
        }
        if fell && best.as_ref().is_none_or(|best| point.cost < best.cost) {
            best = Some(point);
        }
        step = match long {
            None => beyond(earlier, short),
            Some(long) if -slope * (long.step - short.step) <= rounding => break,
            Some(long) => between(short, long),
        };
    }
    Ok(best.map_or(Found::Stuck(bottom), Found::Lower))
}

/// Where the slope would reach zero if it went on easing as it has, within limits.
fn beyond(earlier: Probe, later: Probe) -> f64 {
    let easing = (later.slope - earlier.slope).max(0.0) / (later.step - earlier.step);
    (later.step - later.slope / easing).max(1.1 * later.step).min(4.0 * later.step)
}

/// The bottom of the cubic through two probes, kept well inside them.
fn between(short: Probe, long: Probe) -> f64 {
    let width = long.step - short.step;
    let bend = short.slope + long.slope - 3.0 * (long.cost - short.cost) / width;
    let root = (bend * bend - short.slope * long.slope).sqrt();
    let share = 1.0 - (long.slope + root - bend) / (long.slope - short.slope + 2.0 * root);
    short.step + width * if share.is_nan() { 0.1 } else { share.clamp(0.1, 0.9) }
}
