//! What the learners of agents share: their interface, exploration, and the keeping of a record.

use std::fmt;

use schuss_core::summary::{count, figure};
use schuss_core::{Error, Params, Result, Rng, Run, WarningKind};

use crate::environment::Checked;
use crate::{Agent, Environment, Episode, Kept, Record};

/// How often in a training its progress is told.
const REPORTS: usize = 20;

/// A way to train an [`Agent`]. Training takes one thread, and `steps` counts every call of [`Environment::step`].
pub trait AgentLearner: Params {
    /// Trains, and tells `watch` of its progress twenty times. An error from `watch` ends the training.
    fn fit_watched(
        &self,
        environment: &mut dyn Environment,
        steps: usize,
        run: &Run,
        watch: &mut dyn FnMut(&Progress) -> Result<()>,
    ) -> Result<Agent>;

    /// Trains with the run's seed.
    fn fit_with(&self, environment: &mut dyn Environment, steps: usize, run: &Run) -> Result<Agent> {
        self.fit_watched(environment, steps, run, &mut |_| Ok(()))
    }

    /// Trains with seed 0.
    fn fit(&self, environment: &mut dyn Environment, steps: usize) -> Result<Agent> {
        self.fit_with(environment, steps, &Run::new())
    }
}

/// Where a training stands. It prints as one line.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps taken.
    pub step: usize,
    /// The steps that will have been taken at the end.
    pub steps: usize,
    /// The episodes finished.
    pub episodes: usize,
    /// The present chance of a random action.
    pub epsilon: f64,
    /// The mean return of the last twenty episodes with exploration.
    pub recent_return: Option<f64>,
    /// The policy that leads the trials.
    pub best: Option<Kept>,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [step, steps, episodes] = [self.step, self.steps, self.episodes].map(count);
        write!(f, "step {step:>width$} of {steps}, {episodes} episodes, ε {:.2}", self.epsilon, width = steps.len())?;
        self.recent_return.map_or(Ok(()), |mean| write!(f, ", recent return {}", figure(mean)))?;
        self.best.map_or(Ok(()), |best| write!(f, ", best policy {}", figure(best.mean_return)))
    }
}

/// The chance of a random action, which falls in a straight line from `start` to `end` over a share of the steps.
pub(crate) fn epsilon([start, end, share]: [f64; 3], step: usize, steps: usize) -> f64 {
    let gone = (step as f64 / (share * steps as f64)).min(1.0);
    start + (end - start) * gone
}

/// An environment in training, and the record of what has happened in it.
pub(crate) struct Training<'a> {
    pub world: Checked<'a>,
    pub record: Record,
    /// Whether the time limit is neither the environment's nor the user's.
    has_own_limit: bool,
    run: &'a Run,
    watch: &'a mut dyn FnMut(&Progress) -> Result<()>,
}

impl<'a> Training<'a> {
    pub fn new(
        (learner, time_limit): (&dyn Params, Option<usize>),
        environment: &'a mut dyn Environment,
        steps: usize,
        run: &'a Run,
        watch: &'a mut dyn FnMut(&Progress) -> Result<()>,
    ) -> Result<Self> {
        learner.check()?;
        if steps == 0 {
            return Err(Error::usage("steps must be at least 1"));
        }
        // Without any limit, a policy that goes round in circles would use up every step.
        let limit = time_limit.into_iter().chain(environment.time_limit()).min();
        let world = Checked::new(environment, limit.unwrap_or((steps / 100).max(1000)))?;
        let settings = learner.values().into_iter().map(|(spec, value)| (spec.name.to_owned(), value)).collect();
        let (learner, seed) = (learner.name().to_owned(), run.seed());
        let record = Record { learner, settings, seed, steps, episodes: Vec::new(), kept: None };
        Ok(Self { world, record, has_own_limit: limit.is_none(), run, watch })
    }

    /// Begins an episode. Trials of the same number have the same luck, and all other episodes their own.
    pub fn begin(&mut self, trial: Option<usize>) -> Result<Vec<f64>> {
        let stream = trial.map_or(2 * self.record.episodes.len() + 1, |number| 2 * number + 2);
        self.world.reset(self.run.rng(stream as u64))
    }

    /// The learner's own random numbers, apart from those of every episode.
    pub fn rng(&self) -> Rng {
        self.run.rng(0)
    }

    /// Notes the episode that has just ended.
    pub fn end(&mut self, step: usize, is_trial: bool) {
        self.record.episodes.push(Episode { step, total: self.world.total, is_trial });
    }

    /// Follows each step, counted from 1.
    pub fn report(&mut self, step: usize, epsilon: f64, best: impl FnOnce() -> Option<Kept>) -> Result<()> {
        let (steps, episodes) = (self.record.steps, self.record.episodes.len());
        if step.is_multiple_of(steps.div_ceil(REPORTS)) || step == steps {
            self.run.progress("training", step, steps);
            let recent_return = self.record.recent_return(20);
            (self.watch)(&Progress { step, steps, episodes, epsilon, recent_return, best: best() })?;
        }
        self.run.check()
    }

    pub fn finish(self, kept: Option<Kept>) -> Record {
        if self.has_own_limit && self.world.ended == 0 && !self.record.episodes.is_empty() {
            let limit = count(self.world.limit);
            let message = format!(
                "the environment never ended an episode, so each was cut after {limit} steps; set time_limit to \
                 choose their length"
            );
            self.run.warn(WarningKind::Data, message);
        }
        Record { kept, ..self.record }
    }
}
