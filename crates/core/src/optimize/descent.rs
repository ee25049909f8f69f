//! Descent at a learning rate, on all rows at once or on a few at a time.

use schuss_kernels::dense::dot;

use super::{
    Minimum, Objective, Optimizer, Point, RowObjective, Schedule, UpdateRule, Updater, difference, largest, require,
};
use crate::{Error, Result, Run, Value};

/// Convergence and steady growth are judged over so many iterations or epochs.
const WINDOW: usize = 10;
/// The epochs without a new lowest cost after which an adaptive rate is halved.
const STALLS: usize = 3;

/// Batch gradient descent. If it diverges, the error names the learning rate.
#[derive(Clone, Copy, Debug)]
pub struct GradientDescent {
    /// The learning rate: the course's α.
    pub rate: f64,
    /// How the rate changes.
    pub schedule: Schedule,
    /// How gradients become a step.
    pub rule: UpdateRule,
    /// Stops when the cost is estimated to be within this share of its minimum; 0 never stops early.
    pub tolerance: f64,
    /// Stops after this many steps in any case.
    pub max_iterations: usize,
    /// Whether to keep every step's parameters in [`Minimum::path`].
    pub record_path: bool,
    /// Whether divergence returns the steps so far in place of an error, so that they can be plotted.
    pub allow_divergence: bool,
}

impl GradientDescent {
    /// Plain descent at a constant `rate` until it converges.
    pub fn new(rate: f64) -> Self {
        Self {
            rate,
            schedule: Schedule::Constant,
            rule: UpdateRule::Plain,
            tolerance: 1e-10,
            max_iterations: 10_000,
            record_path: false,
            allow_divergence: false,
        }
    }

    /// Exactly `steps` plain steps at a constant `rate`.
    pub fn exactly(steps: usize, rate: f64) -> Self {
        Self { tolerance: 0.0, max_iterations: steps, ..Self::new(rate) }
    }
}

impl Default for GradientDescent {
    fn default() -> Self {
        Self::new(0.01)
    }
}

impl Optimizer for GradientDescent {
    fn minimize(&self, objective: &mut dyn Objective, start: Vec<f64>, run: &Run) -> Result<Minimum> {
        let mut descent = Descent::begin(*self, self.rule == UpdateRule::Plain, objective, start)?;
        // What each step's slope promised. Unlike the change in cost, this does not drown in rounding.
        let mut promises = Vec::new();
        while descent.goes_on() {
            run.check()?;
            let (mut theta, gradient) = (descent.point.theta.clone(), descent.point.gradient.clone());
            let rate = descent.step(&mut theta, &gradient);
            let step = difference(&theta, &descent.point.theta);
            promises.push(match self.rule {
                UpdateRule::Plain => rate * dot(&gradient, &gradient),
                _ => dot(&gradient, &step).abs(),
            });
            descent.arrive(Point::at(theta, objective)?, 4.0 * f64::EPSILON * descent.point.cost.abs());
            if let Some(windows) = promises.last_chunk::<{ 2 * WINDOW }>().filter(|_| self.tolerance > 0.0) {
                // The windows to come are taken to shrink as the last one did.
                let (earlier, later): (f64, f64) = (windows[..WINDOW].iter().sum(), windows[WINDOW..].iter().sum());
                let to_come = 1.0 / (1.0 - later / earlier).max(1e-12);
                let distance = to_come * WINDOW as f64 * largest(&step);
                descent.converged = descent.point.is_near(&descent.start, to_come * later, distance, self.tolerance);
            }
        }
        descent.finish()
    }
}

/// Stochastic and mini-batch descent on a [`RowObjective`]. If it diverges, the error names the
/// learning rate. The order of rows comes from the run's seed.
#[derive(Clone, Copy, Debug)]
pub struct StochasticDescent {
    /// The learning rate.
    pub rate: f64,
    /// How the rate changes. Each batch is a step.
    pub schedule: Schedule,
    /// How gradients become a step.
    pub rule: UpdateRule,
    /// The rows in a batch; 1 is the course's stochastic descent.
    pub batch_size: usize,
    /// Whether each epoch takes the rows in a new random order.
    pub shuffle: bool,
    /// Stops when ten epochs lower the cost by less than this share; 0 never stops early.
    pub tolerance: f64,
    /// Stops after this many passes over the rows in any case.
    pub max_epochs: usize,
    /// Whether to keep every epoch's parameters in [`Minimum::path`].
    pub record_path: bool,
}

impl Default for StochasticDescent {
    fn default() -> Self {
        Self::new(0.01)
    }
}

impl StochasticDescent {
    /// Plain steps at a constant `rate`, on shuffled batches of 32 rows.
    pub fn new(rate: f64) -> Self {
        Self {
            rate,
            schedule: Schedule::Constant,
            rule: UpdateRule::Plain,
            batch_size: 32,
            shuffle: true,
            tolerance: 1e-4,
            max_epochs: 100,
            record_path: false,
        }
    }

    /// Minimises `objective`, beginning at `start`. The cost after each epoch is that of all rows.
    pub fn minimize_rows(&self, objective: &mut dyn RowObjective, start: Vec<f64>, run: &Run) -> Result<Minimum> {
        let Self { rate, schedule, rule, tolerance, max_epochs: max_iterations, record_path, .. } = *self;
        require("the batch size", self.batch_size as f64, "at least 1", self.batch_size > 0)?;
        let settings =
            GradientDescent { rate, schedule, rule, tolerance, max_iterations, record_path, allow_divergence: false };
        let mut descent = Descent::begin(settings, false, objective, start)?;
        let (mut order, mut rng): (Vec<usize>, _) = ((0..objective.rows()).collect(), run.rng(0));
        let (mut gradient, mut lowest, mut stalls) = (descent.point.gradient.clone(), vec![descent.start.cost], 0);
        while descent.goes_on() {
            run.check()?;
            if self.shuffle {
                rng.shuffle(&mut order);
            }
            let mut theta = descent.point.theta.clone();
            for batch in order.chunks(self.batch_size) {
                run.check()?;
                objective.eval_rows(&theta, batch, &mut gradient)?;
                // The rows of a short last batch must count no more than the others.
                let share = batch.len() as f64 / self.batch_size.min(order.len()) as f64;
                if share < 1.0 {
                    gradient.iter_mut().for_each(|slope| *slope *= share);
                }
                descent.step(&mut theta, &gradient);
            }
            let best = lowest[lowest.len() - 1];
            descent.arrive(Point::at(theta, objective)?, best + descent.scale() - descent.point.cost);
            lowest.push(descent.point.cost.min(best));
            stalls = if descent.point.cost < best { 0 } else { stalls + 1 };
            if schedule == Schedule::Adaptive && stalls == STALLS {
                (descent.rate, stalls) = (descent.rate / 2.0, 0);
            }
            if let Some([earlier, .., now]) = lowest.last_chunk::<{ WINDOW + 1 }>().filter(|_| tolerance > 0.0) {
                // Judged against the whole fall too, or a rate that is far too small would pass.
                let fall = descent.start.cost - now;
                // An adaptive rate goes on until it has quietened the noise as well.
                let recent = descent.costs.iter().rev().take(WINDOW).filter(|_| schedule == Schedule::Adaptive);
                let highest = recent.fold(*earlier, |highest, &cost| highest.max(cost));
                descent.converged = highest - now < tolerance * now.abs().max(f64::EPSILON * fall).min(fall);
            }
        }
        descent.finish()
    }
}

impl Optimizer for StochasticDescent {
    fn minimize(&self, objective: &mut dyn Objective, start: Vec<f64>, run: &Run) -> Result<Minimum> {
        let Some(rows) = objective.as_rows() else {
            return Err(Error::usage("stochastic descent needs a cost that is a mean over rows")
                .with_help("implement RowObjective and Objective::as_rows, or use GradientDescent"));
        };
        self.minimize_rows(rows, start, run)
    }
}

/// A descent under way, taken in rounds: an iteration or an epoch.
struct Descent {
    settings: GradientDescent,
    /// Whether a sound rate lowers the cost in every round, as it does without noise or momentum.
    monotone: bool,
    updater: Updater,
    fresh_updater: Updater,
    rate: f64,
    steps: u64,
    start: Point,
    point: Point,
    costs: Vec<f64>,
    path: Vec<Vec<f64>>,
    converged: bool,
    /// The cost that showed divergence.
    diverged: Option<f64>,
}

impl Descent {
    fn begin(
        settings: GradientDescent,
        monotone: bool,
        objective: &mut dyn Objective,
        start: Vec<f64>,
    ) -> Result<Self> {
        require("the learning rate", settings.rate, "above 0", settings.rate > 0.0)?;
        require("the tolerance", settings.tolerance, "at least 0", settings.tolerance >= 0.0)?;
        settings.schedule.check()?;
        let (updater, start) = (Updater::new(settings.rule)?, Point::start(start, objective)?);
        Ok(Self {
            settings,
            monotone,
            fresh_updater: updater.clone(),
            updater,
            rate: settings.rate,
            steps: 0,
            costs: vec![start.cost],
            path: settings.record_path.then(|| start.theta.clone()).into_iter().collect(),
            point: start.clone(),
            start,
            converged: false,
            diverged: None,
        })
    }

    fn goes_on(&self) -> bool {
        !self.converged && self.diverged.is_none() && self.costs.len() <= self.settings.max_iterations
    }

    /// Takes one step, and returns the rate that it had.
    fn step(&mut self, theta: &mut [f64], gradient: &[f64]) -> f64 {
        let rate = self.rate * self.settings.schedule.share(self.steps);
        self.updater.step(theta, gradient, rate);
        self.steps += 1;
        rate
    }

    /// Ends a round at `next`. An adaptive rate takes back a rise beyond `allowed_rise`.
    fn arrive(&mut self, next: Point, allowed_rise: f64) {
        let sound = next.is_finite() && next.theta.iter().all(|value| value.is_finite());
        let rose = next.cost - self.point.cost > allowed_rise;
        if self.settings.schedule == Schedule::Adaptive && (rose || !sound) {
            (self.rate, self.updater) = (self.rate / 2.0, self.fresh_updater.clone());
        } else if sound {
            self.point = next;
        } else {
            self.diverged = Some(f64::INFINITY);
            return;
        }
        self.costs.push(self.point.cost);
        if self.settings.record_path {
            self.path.push(self.point.theta.clone());
        }
        if self.monotone && !self.settings.allow_divergence && self.grows_steadily() {
            self.diverged = Some(self.point.cost);
        }
    }

    /// The size of the costs so far, by which a rise is told from rounding and noise.
    fn scale(&self) -> f64 {
        let lowest = self.costs.iter().copied().fold(f64::INFINITY, f64::min);
        self.start.cost.abs().max(lowest.abs())
    }

    fn grows_steadily(&self) -> bool {
        self.costs.last_chunk::<WINDOW>().is_some_and(|costs| {
            let rises: Vec<f64> = costs.windows(2).map(|pair| pair[1] - pair[0]).collect();
            rises[0] > 0.0 && rises.is_sorted_by(|a, b| a < b) && rises[0] > 1e-12 * self.scale()
        })
    }

    fn finish(self) -> Result<Minimum> {
        let allowed_rise = self.scale() * if self.monotone { 1e-9 } else { 1.0 };
        let diverged = self.diverged.or((self.point.cost - self.start.cost > allowed_rise).then_some(self.point.cost));
        if let Some(cost) = diverged.filter(|_| !self.settings.allow_divergence) {
            let (rate, steps) = (Value::Number(self.settings.rate), self.steps);
            let reached = if cost.is_finite() { format!("is rising, at {cost:.3e},") } else { "is not finite".into() };
            return Err(Error::usage(format!(
                "the learning rate {rate} is too large: descent diverged, and the cost {reached} after step {steps}"
            ))
            .with_help("divide the rate by 3 or 10, or scale the features; if no rate works, check the gradient"));
        }
        let converged = self.converged && diverged.is_none();
        Ok(Minimum { theta: self.point.theta, costs: self.costs, path: self.path, converged })
    }
}
