//! The loop of every optimiser that chooses a direction and then searches along it.

use schuss_kernels::dense::{add_scaled, dot};

use super::line_search::{self, Found, Wolfe};
use super::{Minimum, Objective, Point, difference, largest, require};
use crate::{Error, Result, Run};

/// A cost below this is taken to have no minimum; a little further, its arithmetic overflows.
const BOTTOMLESS: f64 = -1e150;

/// A step to where the minimum is thought to be.
pub(super) struct Heading {
    pub step: Vec<f64>,
    /// Whether it rests on curvature that the objective gave, so that the fall it promises can be believed.
    pub informed: bool,
}

impl Heading {
    /// Straight downhill, when nothing is known of the curvature.
    pub fn downhill(point: &Point) -> Self {
        let steepest = largest(&point.gradient).max(f64::MIN_POSITIVE);
        let mut step: Vec<f64> = point.gradient.iter().map(|slope| -slope / steepest).collect();
        let scale = (0.01 * largest(&point.theta)).max(1.0) / dot(&step, &step).sqrt().max(1.0);
        step.iter_mut().for_each(|value| *value *= scale);
        Self { step, informed: false }
    }
}

/// A step, the change in gradient that it caused, and their inner product.
pub(super) struct Secant {
    pub step: Vec<f64>,
    pub change: Vec<f64>,
    pub curvature: f64,
}

impl Secant {
    /// `None` unless the cost bends upwards along the step.
    pub fn between(from: &Point, to: &Point) -> Option<Self> {
        let (step, change) = (difference(&to.theta, &from.theta), difference(&to.gradient, &from.gradient));
        let curvature = dot(&step, &change);
        (curvature > 0.0).then_some(Self { step, change, curvature })
    }
}

/// What sets one such optimiser apart from another.
pub(super) trait Steering {
    const WOLFE: Wolfe = Wolfe::Weak;
    /// How many uninformed steps in a row must gain next to nothing before the minimum counts as found.
    const PATIENCE: usize = 3;

    fn heading(&mut self, point: &Point, objective: &mut dyn Objective, run: &Run) -> Result<Heading>;

    /// Learns from a step that was taken.
    fn remember(&mut self, _from: &Point, _to: &Point) {}

    /// Drops what it has learnt, and returns whether there was anything.
    fn forget(&mut self) -> bool {
        false
    }
}

/// When to stop.
pub(super) struct Limits {
    pub tolerance: f64,
    pub max_iterations: usize,
    pub low_enough: f64,
}

impl Limits {
    pub fn new(tolerance: f64, max_iterations: usize) -> Self {
        Self { tolerance, max_iterations, low_enough: f64::NEG_INFINITY }
    }

    pub fn minimize<S: Steering>(
        &self,
        mut steering: S,
        objective: &mut dyn Objective,
        start: Vec<f64>,
        run: &Run,
    ) -> Result<Minimum> {
        require("the tolerance", self.tolerance, "at least 0", self.tolerance >= 0.0)?;
        let start = Point::start(start, objective)?;
        let (mut point, mut costs) = (start.clone(), vec![start.cost]);
        let (mut last_fall, mut was_near, mut calm_steps) = (f64::INFINITY, false, 0);
        let converged = loop {
            run.check()?;
            if point.cost < self.low_enough || point.gradient.iter().all(|&slope| slope == 0.0) {
                break true;
            }
            if point.cost < BOTTOMLESS && point.cost < 1e10 * start.cost {
                return Err(Error::data("the cost falls without limit, so it has no minimum")
                    .with_help("check its sign, or add a penalty"));
            }
            let mut heading = steering.heading(&point, objective, run)?;
            let mut slope = dot(&point.gradient, &heading.step);
            if slope > 0.0 || !slope.is_finite() {
                steering.forget();
                heading = Heading::downhill(&point);
                slope = dot(&point.gradient, &heading.step);
            }
            let (next_fall, length) = (-slope / 2.0, largest(&heading.step));

            // If the falls to come shrink as this one did, they add up to a geometric series.
            let shrinkage = (next_fall / last_fall).min(0.95);
            let near = point.is_near(&start, next_fall / (1.0 - shrinkage), length, self.tolerance);
            let racing = heading.informed && shrinkage < 0.03 && last_fall.is_finite();
            let settled = if heading.informed { was_near || racing } else { calm_steps >= S::PATIENCE };
            if near && (settled || slope == 0.0) {
                // So short a step needs no line search, and when racing it doubles the digits.
                add_scaled(f64::from(racing), &heading.step, &mut point.theta);
                break true;
            }
            if costs.len() > self.max_iterations {
                break near && (heading.informed || calm_steps > 0);
            }
            let next = match line_search::search(objective, &point, &heading.step, S::WOLFE)? {
                Found::Lower(next) => next,
                Found::Stuck(_) if near && heading.informed => break true,
                Found::Stuck(_) if !heading.informed && steering.forget() => continue,
                // Either rounding hides the rest of the way, or the gradient is not that of the cost.
                Found::Stuck(bottom) => {
                    let hidden = (1e-10 * point.cost.abs()).max(16.0 * f64::EPSILON * (start.cost - point.cost));
                    break bottom * next_fall <= hidden || bottom * length <= 1e-7 * largest(&point.theta);
                }
            };
            steering.remember(&point, &next);
            (last_fall, was_near) = (point.cost - next.cost, near);
            calm_steps = if next.is_near(&start, last_fall, length, self.tolerance) { calm_steps + 1 } else { 0 };
            costs.push(next.cost);
            point = next;
        };
        Ok(Minimum { theta: point.theta, costs, path: Vec::new(), converged })
    }
}
