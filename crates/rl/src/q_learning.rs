//! Q-learning with a table.

use schuss_core::{Params, Result, Run};

use crate::agent::Values;
use crate::q_table::{highest, state_of};
use crate::training::{Training, epsilon};
use crate::{Agent, AgentLearner, End, Environment, Menu, Progress, QTable};

/// Q-learning with a table, for observations that are all categories.
///
/// After each step, `Q(s, a)` moves towards `reward + γ · max Q(next, ·)`. Its `n`th move covers
/// `learning_rate / n^decay` of the distance.
#[derive(Clone, Debug, Params)]
#[params(name = "q_learning")]
pub struct QLearning {
    /// What a reward is worth for each step that it lies ahead: γ.
    #[param(default = 0.99, min = 0, max = 1)]
    discount: f64,
    /// The share of its error by which a value first moves.
    #[param(default = 1.0, above = 0, max = 1)]
    learning_rate: f64,
    /// The power of a value's number of updates that divides the learning rate; 0 keeps it constant.
    #[param(default = 0.6, min = 0, max = 1)]
    decay: f64,
    /// The chance of a random action at first.
    #[param(default = 1.0, min = 0, max = 1)]
    epsilon_start: f64,
    /// The chance of a random action in the end.
    #[param(default = 0.1, min = 0, max = 1)]
    epsilon_end: f64,
    /// The share of the steps over which that chance falls.
    #[param(default = 0.5, above = 0, max = 1)]
    epsilon_share: f64,
    /// The levels of each continuous control; by default 9 for one control, 5 for two and 3 for more.
    #[param(default = None, min = 2)]
    levels: Option<usize>,
    /// The most steps in an episode; if the environment states none either, 1% of the steps and at least 1,000.
    #[param(default = None, min = 1)]
    time_limit: Option<usize>,
}

impl AgentLearner for QLearning {
    fn fit_watched(
        &self,
        environment: &mut dyn Environment,
        steps: usize,
        run: &Run,
        watch: &mut dyn FnMut(&Progress) -> Result<()>,
    ) -> Result<Agent> {
        let actions = environment.actions();
        let mut training = Training::new((self, self.time_limit), environment, steps, run, watch)?;
        let (features, menu) = (training.world.features.clone(), Menu::new(actions, self.levels)?);
        let mut table = QTable::zeros(&features, menu.count())?;
        let (mut updates, mut rng, mut present) = (vec![0_u32; table.q.len()], training.rng(), None);

        for step in 1..=steps {
            let state = match present {
                Some(state) => state,
                None => state_of(&features, &training.begin(None)?),
            };
            // Chance decides among equals, or an agent that has found nothing yet would always go one way.
            let epsilon = epsilon([self.epsilon_start, self.epsilon_end, self.epsilon_share], step, steps);
            let least = if rng.uniform() < epsilon { f64::NEG_INFINITY } else { highest(table.q(state)) };
            let options = Vec::from_iter((0..menu.count()).filter(|&action| table.q(state)[action] >= least));
            let action = options[rng.below(options.len())];

            let outcome = training.world.step(&menu.action(action))?;
            let next = state_of(&features, &outcome.observation);
            let later = if outcome.end == Some(End::Terminal) { 0.0 } else { highest(table.q(next)) };
            let cell = state * menu.count() + action;
            updates[cell] = updates[cell].saturating_add(1);
            let rate = self.learning_rate / f64::from(updates[cell]).powf(self.decay);
            table.q[cell] += rate * (outcome.reward + self.discount * later - table.q[cell]);

            present = outcome.end.is_none().then_some(next);
            if present.is_none() {
                training.end(step, false);
            }
            training.report(step, epsilon, || None)?;
        }
        Ok(Agent { features, menu, values: Values::Table(table), record: training.finish(None) })
    }
}
