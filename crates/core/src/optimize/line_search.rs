//! Choosing how far to go along a direction.

use schuss_kernels::dense::{add_scaled, dot};

use super::{Objective, Point};
use crate::Result;

/// The share of the promised fall that a step must deliver.
const SUFFICIENT_FALL: f64 = 1e-4;
/// The slope must flatten to this share of what it was.
const FLATTENING: f64 = 0.9;
const MOST_TRIES: usize = 40;

/// A point along `direction` that meets the weak Wolfe conditions, or at least has a lower cost;
/// `None` if rounding leaves no such point.
pub(super) fn wolfe(objective: &mut dyn Objective, from: &Point, direction: &[f64]) -> Result<Option<Point>> {
    let slope = dot(&from.gradient, direction);
    let (mut short, mut long, mut step, mut best) = (0.0, f64::INFINITY, 1.0, None);
    for _ in 0..MOST_TRIES {
        if -slope * step <= f64::EPSILON * from.cost.abs() {
            break;
        }
        let mut theta = from.theta.clone();
        add_scaled(step, direction, &mut theta);
        let point = Point::at(theta, objective)?;
        let rise = point.cost - from.cost;
        if !point.is_finite() || rise > SUFFICIENT_FALL * step * slope {
            long = step;
            // The bottom of the parabola through what is known, kept well inside the bracket.
            let bottom = -slope * step * step / (2.0 * (rise - slope * step));
            step = bottom.max(short + 0.1 * (long - short)).min(short.midpoint(long));
        } else if dot(&point.gradient, direction) < FLATTENING * slope {
            (short, best) = (step, Some(point));
            step = (4.0 * short).min(short.midpoint(long));
        } else {
            return Ok(Some(point));
        }
    }
    Ok(best)
}
