//! How an agent's training went.

use schuss_core::{Archive, Result, Value};
use serde::{Deserialize, Serialize};

/// One finished episode of training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Episode {
    /// The steps of training that had been taken at its end.
    pub step: usize,
    /// The plain sum of its rewards.
    pub total: f64,
    /// Whether a frozen policy played it without exploring, to be compared with others.
    pub is_trial: bool,
}

/// The policy that won the trials.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    /// The step at which it was frozen.
    pub step: usize,
    /// The trials that it played.
    pub trials: usize,
    /// Its mean return in those. It was chosen by them, so new episodes may give less.
    pub mean_return: f64,
}

/// The settings and the episodes of an agent's training.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The learner's name: `dqn` or `q_learning`.
    pub learner: String,
    /// Its parameters.
    pub settings: Vec<(String, Value)>,
    /// The run's seed.
    pub seed: u64,
    /// The steps taken in the environment.
    pub steps: usize,
    /// The episodes that finished.
    pub episodes: Vec<Episode>,
    /// Which policy the agent has, if not simply the last.
    pub kept: Option<Kept>,
}

impl Record {
    /// The mean return of the last `count` episodes that were not trials.
    pub fn recent_return(&self, count: usize) -> Option<f64> {
        let recent = self.episodes.iter().rev().filter(|episode| !episode.is_trial).take(count);
        let (sum, count) = recent.fold((0.0, 0.0), |(sum, count), episode| (sum + episode.total, count + 1.0));
        (count > 0.0).then(|| sum / count)
    }

    pub(crate) fn save(&self, archive: Archive) -> Archive {
        let each = |of: fn(&Episode) -> f64| Vec::from_iter(self.episodes.iter().map(of));
        (archive.with_field("learner", &self.learner).with_field("settings", &self.settings))
            .with_field("seed", self.seed)
            .with_field("steps", self.steps)
            .with_field("kept", self.kept)
            .with_array("episode_steps", each(|episode| episode.step as f64))
            .with_array("episode_returns", each(|episode| episode.total))
            .with_array("episode_trials", self.episodes.iter().map(|episode| u8::from(episode.is_trial)).collect())
    }

    pub(crate) fn load(archive: &Archive) -> Result<Self> {
        let trials: &[u8] = archive.array("episode_trials")?;
        let [steps, totals] = ["episode_steps", "episode_returns"].map(|name| archive.finite(name, trials.len()));
        let episode =
            |((&step, &total), &trial): ((&f64, _), &u8)| Episode { step: step as usize, total, is_trial: trial > 0 };
        Ok(Self {
            learner: archive.field("learner")?,
            settings: archive.field("settings")?,
            seed: archive.field("seed")?,
            steps: archive.field("steps")?,
            episodes: steps?.iter().zip(totals?).zip(trials).map(episode).collect(),
            kept: archive.field("kept")?,
        })
    }
}
