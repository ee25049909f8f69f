//! What agents learn, what they refuse, and what their files keep.

use schuss_core::{Archive, Error, ErrorKind, Matrix, Model, Result, Rng, Run};
use schuss_rl::{
    Action, Actions, Agent, AgentLearner, CartPole, Dqn, End, Environment, Feature, GridWorld, QLearning, Step,
};
use schuss_testing::assert_close;

/// One state, where every action leads to what the function says of the step's number.
struct Scripted<F: Fn(usize) -> Result<Step>>(F, usize);

impl<F: Fn(usize) -> Result<Step>> Environment for Scripted<F> {
    fn features(&self) -> Vec<Feature> {
        vec![Feature::Category(1)]
    }

    fn actions(&self) -> Actions {
        Actions::Discrete(2)
    }

    fn reset(&mut self, _: &mut Rng) -> Result<Vec<f64>> {
        Ok(vec![0.0])
    }

    fn step(&mut self, _: &Action, _: &mut Rng) -> Result<Step> {
        self.1 += 1;
        self.0(self.1)
    }
}

fn paying(reward: f64, end: Option<End>) -> Result<Step> {
    Ok(Step { observation: vec![0.0], reward, end })
}

/// The cart-pole, with its observations and rewards in other units.
struct InUnits(CartPole, [f64; 2]);

impl Environment for InUnits {
    fn features(&self) -> Vec<Feature> {
        self.0.features()
    }

    fn actions(&self) -> Actions {
        self.0.actions()
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<Vec<f64>> {
        Ok(self.0.reset(rng)?.iter().map(|value| value * self.1[0]).collect())
    }

    fn step(&mut self, action: &Action, rng: &mut Rng) -> Result<Step> {
        let Step { observation, reward, end } = self.0.step(action, rng)?;
        Ok(Step {
            observation: observation.iter().map(|value| value * self.1[0]).collect(),
            reward: reward * self.1[1],
            end,
        })
    }
}

fn small() -> Dqn {
    Dqn::new().hidden(vec![32]).batch_size(32).learning_rate(0.003)
}

fn learners() -> [Box<dyn AgentLearner>; 2] {
    [Box::new(QLearning::new().discount(0.5)), Box::new(small().discount(0.5))]
}

#[test]
fn every_variant_learns_the_rovers_q_values() {
    let rover = GridWorld::rover(0.0).unwrap();
    let exact = rover.mdp().value_iteration(0.5).unwrap();
    for variant in 0..8 {
        let learner =
            small().discount(0.5).double(variant & 1 > 0).dueling(variant & 2 > 0).action_input(variant & 4 > 0);
        let agent = learner.lookahead(1).trial_share(0.0).fit(&mut rover.environment(), 5000).unwrap();
        assert_close(agent.table().unwrap().as_slice(), exact.as_slice(), 0.01);
    }
}

#[test]
fn an_impatient_agent_keeps_an_impatient_policy() {
    for seed in 0..4 {
        let mut rover = GridWorld::rover(0.0).unwrap().environment();
        let agent = small().discount(0.5).fit_with(&mut rover, 3000, &Run::new().with_seed(seed)).unwrap();
        assert_eq!(agent.table().unwrap().policy()[1..5], [0, 0, 0, 1]);
    }
}

#[test]
fn a_time_limit_leaves_the_future_its_worth_and_a_true_end_does_not() {
    for learner in learners() {
        for (end, worth) in [(End::Terminal, 1.0), (End::TimeLimit, 2.0)] {
            let agent = learner.fit(&mut Scripted(|_| paying(1.0, Some(end)), 0), 3000).unwrap();
            assert_close(&agent.q_values(&[0.0]).unwrap(), &[worth; 2], 0.02);
        }
    }
}

#[test]
fn it_takes_exactly_its_steps_and_tells_its_progress() {
    for learner in learners() {
        for steps in [1, 2, 19, 1000] {
            let (mut world, mut told) =
                (Scripted(|step| paying(1.0, (step % 7 == 0).then_some(End::Terminal)), 0), Vec::new());
            let agent = learner.fit_watched(&mut world, steps, &Run::new(), &mut |progress| {
                told.push(progress.step);
                Ok(())
            });
            assert_eq!((world.1, told.len(), told.last()), (steps, steps.min(20), Some(&steps)));
            assert_eq!(agent.unwrap().record().episodes.len(), steps / 7);
        }
    }
}

#[test]
fn a_seed_gives_the_same_bytes_on_any_threads_and_another_seed_others() {
    let bytes = |seed, threads| {
        let agent = small().fit_with(&mut CartPole::new(), 1500, &Run::new().with_seed(seed).with_threads(threads));
        let agent = agent.unwrap();
        (agent.q_values(&[0.0; 4]).unwrap(), agent.to_archive().to_bytes().unwrap())
    };
    assert!(bytes(1, 1) == bytes(1, 2) && bytes(1, 1).0 != bytes(2, 1).0);
}

#[test]
fn the_units_of_observations_and_rewards_change_nothing() {
    let q = |units: [f64; 2]| {
        let agent = small().fit(&mut InUnits(CartPole::new(), units), 1500).unwrap();
        Vec::from_iter(agent.q_values(&[0.01 * units[0]; 4]).unwrap().iter().map(|q| q / units[1]))
    };
    // Powers of two, so that rounding is the same too.
    assert_eq!(q([1.0, 1.0]), q([0.5_f64.powi(40), 2.0_f64.powi(30)]));
}

#[test]
fn the_best_policy_is_kept_when_training_later_ruins_it() {
    // Steps this large, on a memory this short, keep throwing the policy away.
    let wild = small().learning_rate(0.1).final_rate_share(1.0).soft_update(1.0).buffer_size(100);
    let total = |share| {
        let mean = |seed| {
            let (mut cart, run) = (CartPole::new(), Run::new().with_seed(seed));
            let agent = wild.clone().trial_share(share).fit_with(&mut cart, 6000, &run).unwrap();
            assert_eq!(agent.record().kept.is_some(), share > 0.0);
            agent.evaluate(&mut cart, 5, &run).unwrap().iter().sum::<f64>()
        };
        (0..12).map(mean).sum::<f64>()
    };
    let (chosen, last) = (total(0.3), total(0.0));
    assert!(chosen > 1.5 * last, "{chosen} {last}");
}

#[test]
fn a_bad_answer_is_named_and_the_environments_own_error_is_passed_on() {
    let seeing = |observation| Ok(Step { observation, reward: 0.0, end: None });
    let cases = [
        (paying(f64::NAN, None), "step 5 of episode 1: the reward is NaN"),
        (paying(f64::NEG_INFINITY, None), "step 5 of episode 1: the reward is -inf"),
        (seeing(vec![0.0; 2]), "step 5 of episode 1: the observation has 2 numbers, but should have 1"),
        (seeing(vec![1.0]), "step 5 of episode 1: number 0 of the observation is 1.0"),
        (Err(Error::data("the motor is on fire")), "the motor is on fire"),
    ];
    for learner in learners() {
        for (answer, cause) in &cases {
            let mut world = Scripted(|step| if step == 5 { answer.clone() } else { paying(0.0, None) }, 0);
            let error = learner.fit(&mut world, 100).unwrap_err();
            assert!(error.message().starts_with(cause), "{error}");
        }
    }
}

#[test]
fn what_cannot_work_is_refused_before_the_first_step() {
    let refusal = |learner: &dyn AgentLearner, steps| learner.fit(&mut CartPole::new(), steps).unwrap_err().to_string();
    assert!(refusal(&QLearning::new(), 10).contains("needs discrete observations"));
    assert!(refusal(&Dqn::new(), 0).contains("steps must be at least 1"));
    assert!(refusal(&Dqn::new().discount(1.5), 10).contains("discount must be"));
    assert!(refusal(&Dqn::new().warm_up(10), 10).contains("warm_up is 10"));
    assert!(refusal(&Dqn::new().batch_size(usize::MAX), 10).contains("lower batch_size"));
    assert!(refusal(&Dqn::new().buffer_size(1 << 40), 1 << 40).contains("lower buffer_size"));
    let run = Run::new();
    run.cancel();
    assert_eq!(Dqn::new().fit_with(&mut CartPole::new(), 1 << 30, &run).unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn a_file_keeps_every_bit_and_an_inconsistent_one_is_refused() {
    let rover = GridWorld::rover(0.1).unwrap();
    for learner in learners() {
        let agent = learner.fit(&mut rover.environment(), 500).unwrap();
        let archive = Archive::from_bytes(&agent.to_archive().to_bytes().unwrap()).unwrap();
        let loaded = Agent::from_archive(&archive).unwrap();
        assert_eq!((loaded.table().unwrap(), loaded.record()), (agent.table().unwrap(), agent.record()));
        let policy = Vec::from_iter(agent.table().unwrap().policy().into_iter().map(|action| action as f64));
        assert_eq!(loaded.predict(&Matrix::from_rows(&[[0.0], [1.0], [2.0], [3.0], [4.0], [5.0]])).unwrap(), policy);

        let mut spoilt = vec![
            archive.clone().with_field("features", [Feature::Category(usize::MAX); 2]),
            archive.clone().with_field("features", [Feature::Category(0)]),
            archive.clone().with_field("actions", Actions::Discrete(3)),
            archive.clone().with_field("actions", Actions::Continuous(vec![[0.0, 1.0]])).with_field("levels", 1),
        ];
        for name in archive.arrays().keys() {
            spoilt.push(archive.clone().with_array(name, vec![f64::NAN]));
        }
        assert!(spoilt.iter().all(|archive| Agent::from_archive(archive).is_err()));
    }
}
