//! A trained agent.

use std::path::Path;

use schuss_core::summary::count;
use schuss_core::{Archive, Error, Matrix, Model, Output, Result, Run, WarningKind};

use crate::dqn::{QNetwork, Room};
use crate::environment::Checked;
use crate::q_table::{best, cells, observation_of, state_of};
use crate::spaces::require_observation;
use crate::{Action, Actions, Environment, Feature, Menu, QTable, Record};

/// Where an evaluation cuts an episode, if neither the environment nor the learner states a time limit.
const LONGEST_EPISODE: usize = 10_000;

#[derive(Clone, Debug)]
pub(crate) enum Values {
    Table(QTable),
    Network(Box<QNetwork>),
}

/// A policy that takes the action of the highest Q value.
///
/// As a [`Model`], it takes an observation in each row. Its scores are the Q values, and its prediction is
/// the action's number, or the value of a single continuous control.
#[derive(Clone, Debug)]
pub struct Agent {
    pub(crate) features: Vec<Feature>,
    pub(crate) menu: Menu,
    pub(crate) values: Values,
    pub(crate) record: Record,
}

impl Agent {
    /// The name of this model type in a model file.
    pub const KIND: &str = "agent";

    /// The best action for an observation.
    pub fn act(&self, observation: &[f64]) -> Result<Action> {
        Ok(self.menu.action(best(&self.q_values(observation)?)))
    }

    /// The discounted return that it expects after each action of its [menu](Self::menu).
    pub fn q_values(&self, observation: &[f64]) -> Result<Vec<f64>> {
        require_observation(&self.features, observation)?;
        match &self.values {
            Values::Table(table) => Ok(table.q(state_of(&self.features, observation)).to_vec()),
            Values::Network(network) => network.returns(observation, &mut Room::default()),
        }
    }

    /// Its Q values in every state, if its observations are all categories. The last feature changes fastest.
    pub fn table(&self) -> Result<QTable> {
        let (actions, mut q) = (self.menu.count(), Vec::new());
        for state in 0..cells(&self.features, actions)? / actions {
            q.extend(self.q_values(&observation_of(&self.features, state))?);
        }
        QTable::new(actions, q)
    }

    /// The return of each of some new episodes, which it plays without exploring.
    pub fn evaluate(&self, environment: &mut dyn Environment, episodes: usize, run: &Run) -> Result<Vec<f64>> {
        if environment.features() != self.features || environment.actions() != *self.menu.actions() {
            return Err(Error::usage("the environment has other observations or actions than the agent learnt with"));
        }
        let own = self.record.settings.iter().find(|(name, _)| name == "time_limit").and_then(|own| own.1.as_number());
        let limit = own.map(|limit| limit as usize).into_iter().chain(environment.time_limit()).min();
        let mut world = Checked::new(environment, limit.unwrap_or(LONGEST_EPISODE))?;
        let play = |episode: usize| {
            // Training counts its streams upwards, so these episodes are unseen whatever the seed.
            let mut observation = world.reset(run.rng(!(episode as u64)))?;
            loop {
                run.check()?;
                match world.step(&self.act(&observation)?)? {
                    step if step.end.is_some() => return Ok(world.total),
                    step => observation = step.observation,
                }
            }
        };
        let returns = (0..episodes).map(play).collect::<Result<_>>()?;
        if limit.is_none() && world.ended < episodes {
            let [cut, all, limit] = [episodes - world.ended, episodes, LONGEST_EPISODE].map(count);
            run.warn(
                WarningKind::Data,
                format!("{cut} of {all} episodes had not ended after {limit} steps, and were cut"),
            );
        }
        Ok(returns)
    }

    /// What each number of an observation is.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// The actions that it chooses from.
    pub fn menu(&self) -> &Menu {
        &self.menu
    }

    /// How its training went.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// What holds its Q values, in words.
    pub fn about(&self) -> String {
        match &self.values {
            Values::Table(table) => format!("a table of {} states", count(table.states())),
            Values::Network(network) => network.about(),
        }
    }

    /// Writes its model file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.to_archive().write(path.as_ref())
    }

    /// Opens its model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_archive(&Archive::read(path.as_ref())?).map_err(|error| error.within(path.as_ref().display()))
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        if archive.kind() != Self::KIND {
            return Err(Error::data(format!("the model is of the type {:?}, and no agent", archive.kind())));
        }
        let inconsistent = |error: Error| archive.inconsistent(error.message());
        let features: Vec<Feature> = archive.field("features")?;
        archive.require(!features.is_empty() && !features.contains(&Feature::Category(0)), "it can observe nothing")?;
        let menu = Menu::new(archive.field("actions")?, archive.field("levels")?).map_err(inconsistent)?;
        let actions = menu.count();
        let values = if archive.has_array("q") {
            let q = archive.finite("q", cells(&features, actions).map_err(inconsistent)?)?.to_vec();
            Values::Table(QTable { actions, q })
        } else {
            Values::Network(Box::new(QNetwork::load(archive, &features, actions)?))
        };
        Ok(Self { features, menu, values, record: Record::load(archive)? })
    }
}

impl Model for Agent {
    fn inputs(&self) -> usize {
        self.features.len()
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let width = match (want, self.menu.actions()) {
            (Output::Scores, _) => self.menu.count(),
            (Output::Prediction, Actions::Continuous(bounds)) if bounds.len() > 1 => {
                return Err(want.refused_by("an agent of several controls").with_help("call `act`"));
            }
            (Output::Prediction, _) => 1,
            _ => return Err(want.refused_by("an agent")),
        };
        let (mut outputs, mut buffer) = (Vec::new(), Vec::new());
        for row in 0..x.rows() {
            run.check()?;
            let observation = x.dense_block(row..row + 1, &mut buffer);
            if want == Output::Scores {
                outputs.extend(self.q_values(observation)?);
            } else {
                let Action { number, controls } = self.act(observation)?;
                outputs.push(controls.first().copied().unwrap_or(number as f64));
            }
        }
        Matrix::new(x.rows(), width, outputs)
    }

    fn to_archive(&self) -> Archive {
        let archive = Archive::new(Self::KIND)
            .with_field("features", &self.features)
            .with_field("actions", self.menu.actions())
            .with_field("levels", self.menu.levels());
        self.record.save(match &self.values {
            Values::Table(table) => archive.with_array("q", table.q.clone()),
            Values::Network(network) => network.save(archive),
        })
    }
}
