//! Deep Q-learning.

mod network;
mod replay;
mod scales;
mod trials;

use network::Wiring;
pub(crate) use network::{QNetwork, Room};
use replay::{Batch, Replay};
use scales::Moments;
use schuss_core::optimize::UpdateRule;
use schuss_core::summary::count;
use schuss_core::{Error, Params, Result, Run};
use schuss_learn::neural::Stepper;
use trials::Trials;

use crate::agent::Values;
use crate::q_table::best;
use crate::training::{Training, epsilon};
use crate::{Agent, AgentLearner, Environment, Menu, Progress};

/// The most memory that the replay buffer may take, and likewise a mini-batch.
const MOST_BYTES: f64 = (4_u64 << 30) as f64;

/// Deep Q-learning: a neural network learns the value of each action.
///
/// On mini-batches of remembered steps, Adam minimises `(Q(s, a) − y)²`, where `y = reward + γ · max Q′(next, ·)`
/// and `Q′` is a target network that trails behind. Observations and rewards are scaled by what has been
/// seen, so their units do not matter.
#[derive(Clone, Debug, Params)]
#[params(name = "dqn")]
pub struct Dqn {
    /// The number of units in each hidden layer.
    #[param(default = vec![128, 128], min = 1, max = 100_000)]
    hidden: Vec<usize>,
    /// Give the network a state and an action and take one value, rather than take one for each action.
    #[param(default = false)]
    action_input: bool,
    /// Learn a state's value and each action's advantage over the mean, and add them.
    #[param(default = true)]
    dueling: bool,
    /// Let the learning network choose the next action and the target network value it, which curbs optimism.
    #[param(default = true)]
    double: bool,
    /// What a reward is worth for each step that it lies ahead: γ.
    #[param(default = 0.99, min = 0, max = 1)]
    discount: f64,
    /// The most steps whose real rewards a target sums, before the target network estimates the rest.
    #[param(default = 5, min = 1)]
    lookahead: usize,
    /// The size of Adam's first steps.
    #[param(default = 0.0005, above = 0)]
    learning_rate: f64,
    /// The share of the learning rate that is left at the end; it falls in a straight line.
    #[param(default = 0.0, min = 0, max = 1)]
    final_rate_share: f64,
    /// The steps in a mini-batch.
    #[param(default = 64, min = 1)]
    batch_size: usize,
    /// The most steps that the replay buffer remembers.
    #[param(default = 50_000, min = 1)]
    buffer_size: usize,
    /// The random steps before learning begins; by default a tenth of the steps, and at most 1,000.
    #[param(default = None)]
    warm_up: Option<usize>,
    /// The steps between rounds of learning.
    #[param(default = 2, min = 1)]
    learn_every: usize,
    /// The mini-batches in a round.
    #[param(default = 1, min = 1)]
    batches: usize,
    /// The share of the way that the target network moves towards the learning one: τ. With 1 it is a copy.
    #[param(default = 0.03, above = 0, max = 1)]
    soft_update: f64,
    /// The mini-batches between its moves.
    #[param(default = 1, min = 1)]
    target_every: usize,
    /// The chance of a random action at first.
    #[param(default = 1.0, min = 0, max = 1)]
    epsilon_start: f64,
    /// The chance of a random action in the end.
    #[param(default = 0.02, min = 0, max = 1)]
    epsilon_end: f64,
    /// The share of the steps over which that chance falls.
    #[param(default = 0.6, above = 0, max = 1)]
    epsilon_share: f64,
    /// The most steps for which a random action is held; it lasts `n` or more with the chance `1 / n`.
    #[param(default = 100, min = 1, max = 1_000_000)]
    persistence: usize,
    /// The share of the steps in which frozen policies play trials, to find the best; with 0 the last is kept.
    #[param(default = 0.25, min = 0, below = 1)]
    trial_share: f64,
    /// The levels of each continuous control; by default 9 for one control, 5 for two and 3 for more.
    #[param(default = None, min = 2)]
    levels: Option<usize>,
    /// The most steps in an episode; if the environment states none either, 1% of the steps and at least 1,000.
    #[param(default = None, min = 1)]
    time_limit: Option<usize>,
}

impl AgentLearner for Dqn {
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
        let wiring = Wiring { actions: menu.count(), action_input: self.action_input, dueling: self.dueling };
        let mut rng = training.rng();
        let mut learning = Learning::new(QNetwork::new(&features, &self.hidden, wiring, &mut rng)?)?;
        let mut trials = Trials::new(steps, self.trial_share, self.discount);
        let warm_up = self.warm_up.unwrap_or((trials.learning_steps / 10).min(1000));
        self.require_feasible([steps, trials.learning_steps, warm_up], features.len(), &learning.online, wiring)?;
        let mut replay = Replay::new(self.buffer_size, features.len());
        let (mut moments, mut room, mut batch) = (Moments::new(features.len()), Room::default(), Batch::default());
        let (mut observation, mut is_over, mut is_trial, mut whim) = (Vec::new(), true, false, Whim::default());
        // Random actions begin more rarely the longer they last, so that ε stays their share of the steps.
        let mean_hold: f64 = (1..=self.persistence.min(steps)).map(|length| 1.0 / length as f64).sum();
        let one_thread = run.clone().with_threads(1);

        for step in 1..=steps {
            // Begin an episode, in which either the learner explores or a frozen policy is on trial.
            if is_over {
                let freeze = || learning.frozen(self.target_every);
                let trial = if step > warm_up { trials.begin(step, freeze) } else { None };
                (observation, is_trial, whim) = (training.begin(trial)?, trial.is_some(), Whim::default());
            }

            // Act: at random for a share ε of the steps, and else as the network thinks best.
            let schedule = [self.epsilon_start, self.epsilon_end, self.epsilon_share];
            let epsilon = if step > warm_up { epsilon(schedule, step, steps) } else { 1.0 };
            if !is_trial && whim.steps == 0 && rng.uniform() * (epsilon + mean_hold * (1.0 - epsilon)) < epsilon {
                let steps = ((1.0 - rng.uniform()).recip() as usize).min(self.persistence);
                whim = Whim { action: rng.below(menu.count()), steps };
            }
            let policy = if is_trial { trials.policy() } else { &learning.online };
            let greedy = best(&policy.returns(&observation, &mut room)?);
            let action = if whim.steps > 0 { whim.action } else { greedy };
            whim.steps = whim.steps.saturating_sub(1);
            let outcome = training.world.step(&menu.action(action))?;

            // Remember what followed.
            replay.push(&observation, action, action == greedy, &outcome);
            moments.add(&observation, outcome.reward);
            moments.rescale(&mut learning.online.scales, self.discount);
            if is_trial {
                trials.earn(outcome.reward);
            }
            (observation, is_over) = (outcome.observation, outcome.end.is_some());
            if is_over {
                training.end(step, is_trial);
                if is_trial {
                    trials.end();
                }
            }

            // Learn from mini-batches of memories, while the target network follows.
            if step > warm_up && step <= trials.learning_steps && (step - warm_up - 1).is_multiple_of(self.learn_every)
            {
                let gone = (step - warm_up - 1) as f64 / (trials.learning_steps - warm_up) as f64;
                learning.stepper.learning_rate = self.learning_rate * (1.0 - gone * (1.0 - self.final_rate_share));
                for _ in 0..self.batches {
                    let scales = &learning.online.scales;
                    replay.draw([self.batch_size, self.lookahead], self.discount, scales, &mut rng, &mut batch);
                    self.learn(&mut learning, &batch, &one_thread)?;
                }
            }
            training.report(step, epsilon, || trials.leader().map(|(_, kept)| kept))?;
        }

        let (policy, kept) = trials.winner().map_or((&learning.online, None), |(policy, kept)| (policy, Some(kept)));
        Ok(Agent { features, menu, values: Values::Network(Box::new(policy.clone())), record: training.finish(kept) })
    }
}

/// A random action, and the steps for which it is still held.
#[derive(Default)]
struct Whim {
    action: usize,
    steps: usize,
}

/// The two networks, and what their training keeps between mini-batches.
struct Learning {
    online: QNetwork,
    target: QNetwork,
    stepper: Stepper,
    batches: usize,
    rooms: [Room; 2],
    slopes: Vec<f32>,
}

impl Learning {
    fn new(online: QNetwork) -> Result<Self> {
        let (stepper, (rooms, slopes)) = (Stepper::new(&online.stack, UpdateRule::ADAM, 0.0)?, Default::default());
        Ok(Self { target: online.clone(), online, stepper, batches: 0, rooms, slopes })
    }

    /// The policy to put on trial. A target that follows at every mini-batch is a running mean of the
    /// learning network, and steadier; one that follows more rarely may be far behind.
    fn frozen(&self, target_every: usize) -> QNetwork {
        let mut frozen = self.online.clone();
        if target_every == 1 {
            frozen.stack.clone_from(&self.target.stack);
        }
        frozen
    }
}

impl Dqn {
    /// One step of Adam on the Bellman equation's squared error.
    fn learn(&self, learning: &mut Learning, batch: &Batch, run: &Run) -> Result<()> {
        let Learning { online, target, stepper, batches, rooms: [room, target_room], slopes } = learning;
        let later = target.forward(&batch.later_states, target_room)?;
        let choosing = if self.double { online.forward(&batch.later_states, room)? } else { later };
        let actions = later.len() / self.batch_size;
        let values = later.chunks(actions).zip(choosing.chunks(actions)).map(|(later, own)| later[best(own)]);
        slopes.clear();
        slopes.extend(values.zip(&batch.discounts).zip(&batch.rewards).map(|((value, g), reward)| reward + g * value));

        let q = online.forward(&batch.states, room)?;
        for ((slope, q), &action) in slopes.iter_mut().zip(q.chunks(actions)).zip(&batch.actions) {
            *slope = (q[action] - *slope) / self.batch_size as f32;
        }
        online.backward(&batch.actions, slopes, room)?;
        stepper.step(&mut online.stack, [&room.trace], run)?;

        *batches += 1;
        if batches.is_multiple_of(self.target_every) {
            target.stack.follow(&online.stack, self.soft_update as f32)?;
        }
        run.check()
    }

    /// Fails at once, rather than after a wait, if nothing would be learnt or memory would run out.
    fn require_feasible(&self, counts: [usize; 3], features: usize, network: &QNetwork, wiring: Wiring) -> Result<()> {
        let [steps, learning_steps, warm_up] = counts;
        if warm_up >= learning_steps {
            let [warm_up, all] = [warm_up, learning_steps].map(count);
            return Err(Error::usage(format!("warm_up is {warm_up}, which leaves none of {all} steps for learning")));
        }
        let architecture = network.stack.architecture();
        let units = architecture.inputs() + architecture.layers().iter().map(|layer| layer.units + 16).sum::<usize>();
        let rows = self.batch_size as f64 * if wiring.action_input { wiring.slots() as f64 } else { 1.0 };
        let buffer = self.buffer_size.min(steps) as f64 * Replay::bytes_each(features) as f64;
        let needs =
            [("the replay buffer", "buffer_size", buffer), ("a mini-batch", "batch_size", rows * units as f64 * 16.0)];
        needs.into_iter().find(|need| need.2 > MOST_BYTES).map_or(Ok(()), |(what, name, bytes)| {
            let gibibytes = bytes / f64::from(1 << 30);
            Err(Error::usage(format!(
                "{what} would take {gibibytes:.1} GiB, for observations of {} numbers",
                count(features)
            ))
            .with_help(format!("lower {name}, or observe less")))
        })
    }
}
