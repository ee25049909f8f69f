//! A world that an agent can act in.

use schuss_core::{Error, Result, Rng};

use crate::spaces::{HUGE, require_observation};
use crate::{Action, Actions, Feature};

/// Why an episode is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The task has ended, and no reward can follow.
    Terminal,
    /// It was cut short. The last state is still worth what would have followed.
    TimeLimit,
}

/// What follows an action.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// What the agent sees next.
    pub observation: Vec<f64>,
    /// What the action earned.
    pub reward: f64,
    /// Whether the episode is over, and why.
    pub end: Option<End>,
}

/// A task in episodes. If all its chance comes from `rng`, training repeats exactly, and policies
/// are compared on the same luck.
///
/// ```
/// use schuss_core::{Result, Rng};
/// use schuss_rl::{Action, Actions, AgentLearner, Dqn, End, Environment, Feature, Step};
///
/// /// A room to be brought to 20 degrees and kept there.
/// struct Room(f64);
///
/// impl Environment for Room {
///     fn features(&self) -> Vec<Feature> {
///         vec![Feature::Number]
///     }
///
///     fn actions(&self) -> Actions {
///         Actions::Continuous(vec![[-1.0, 1.0]])
///     }
///
///     fn time_limit(&self) -> Option<usize> {
///         Some(30)
///     }
///
///     fn reset(&mut self, rng: &mut Rng) -> Result<Vec<f64>> {
///         self.0 = 10.0 + 20.0 * rng.uniform();
///         Ok(vec![self.0])
///     }
///
///     fn step(&mut self, action: &Action, _: &mut Rng) -> Result<Step> {
///         self.0 += action.controls[0];
///         let end = (self.0 < 0.0).then_some(End::Terminal);
///         Ok(Step { observation: vec![self.0], reward: 1.0 - (self.0 - 20.0).abs() / 20.0, end })
///     }
/// }
///
/// let agent = Dqn::new().discount(0.9).fit(&mut Room(20.0), 4_000)?;
/// assert!(agent.act(&[13.0])?.controls[0] > 0.0 && agent.act(&[27.0])?.controls[0] < 0.0);
/// # Ok::<(), schuss_core::Error>(())
/// ```
pub trait Environment {
    /// What each number of an observation is.
    fn features(&self) -> Vec<Feature>;

    /// What an agent can do.
    fn actions(&self) -> Actions;

    /// The steps after which the caller is to end an episode, as [`End::TimeLimit`].
    fn time_limit(&self) -> Option<usize> {
        None
    }

    /// Begins an episode, and gives its first observation.
    fn reset(&mut self, rng: &mut Rng) -> Result<Vec<f64>>;

    /// Takes an action.
    fn step(&mut self, action: &Action, rng: &mut Rng) -> Result<Step>;
}

/// An environment whose every answer is checked, and whose episodes all end.
pub(crate) struct Checked<'a> {
    environment: &'a mut dyn Environment,
    pub features: Vec<Feature>,
    pub limit: usize,
    luck: Rng,
    episode: usize,
    /// The steps of this episode so far.
    length: usize,
    /// The sum of its rewards so far.
    pub total: f64,
    /// The episodes that the environment itself has ended.
    pub ended: usize,
}

impl<'a> Checked<'a> {
    pub fn new(environment: &'a mut dyn Environment, limit: usize) -> Result<Self> {
        let features = environment.features();
        if features.is_empty() || features.contains(&Feature::Category(0)) {
            return Err(Error::data("an observation needs at least one feature, and a category at least one value"));
        }
        if limit == 0 {
            return Err(Error::usage("a time limit must be at least 1 step"));
        }
        Ok(Self { environment, features, limit, luck: Rng::new(0), episode: 0, length: 0, total: 0.0, ended: 0 })
    }

    /// Begins an episode whose chance is all in `luck`.
    pub fn reset(&mut self, luck: Rng) -> Result<Vec<f64>> {
        (self.luck, self.episode, self.length, self.total) = (luck, self.episode + 1, 0, 0.0);
        let observation = self.environment.reset(&mut self.luck)?;
        require_observation(&self.features, &observation)
            .map_err(|error| error.within(format_args!("the start of episode {}", self.episode)))?;
        Ok(observation)
    }

    pub fn step(&mut self, action: &Action) -> Result<Step> {
        let mut step = self.environment.step(action, &mut self.luck)?;
        (self.length, self.total) = (self.length + 1, self.total + step.reward);
        let checked = match step.reward {
            reward if reward.abs() < HUGE => require_observation(&self.features, &step.observation),
            reward => {
                Err(Error::data(format!("the reward is {reward:?}, but must be finite and smaller than {HUGE:e}")))
            }
        };
        checked.map_err(|error| error.within(format_args!("step {} of episode {}", self.length, self.episode)))?;
        self.ended += usize::from(step.end.is_some());
        step.end = step.end.or((self.length >= self.limit).then_some(End::TimeLimit));
        Ok(step)
    }
}

/// Fails unless the action is one of `count`.
pub(crate) fn require_action(action: &Action, count: usize) -> Result<()> {
    match action.number {
        number if number < count => Ok(()),
        number => Err(Error::usage(format!("there is no action {number}: they run from 0 to {}", count - 1))),
    }
}
