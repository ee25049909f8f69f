//! Finite Markov decision processes, and their exact solution.

use std::collections::HashSet;

use schuss_core::summary::count;
use schuss_core::{Error, Result, Rng, Run};
use schuss_kernels::dense::add_scaled;

use crate::environment::require_action;
use crate::q_table::{best, cells, highest};
use crate::spaces::HUGE;
use crate::{Action, Actions, End, Environment, Feature, QTable, Step};

/// A change of this share of the values is rounding.
const ROUNDING: f64 = 1e-14;
/// Value iteration gives up after this many sweeps beyond one for each state.
const MOST_SWEEPS: usize = 200_000;
/// A policy's equations take the square of the number of states in memory.
const MOST_SOLVED_STATES: usize = 8192;

/// `r₀ + γ r₁ + γ² r₂ + …` for a discount `γ`.
pub fn discounted_return(rewards: &[f64], discount: f64) -> f64 {
    rewards.iter().rev().fold(0.0, |later, reward| reward + discount * later)
}

/// One thing that may follow an action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// Its chance.
    pub probability: f64,
    /// The next state, or `None` if the episode ends.
    pub next: Option<usize>,
    /// What it earns.
    pub reward: f64,
}

/// A finite Markov decision process: states, actions, and the known odds of what follows each.
///
/// Its Q values solve the Bellman equation `Q(s, a) = Σ probability · (reward + γ · max Q(next, ·))`.
#[derive(Clone, Debug, PartialEq)]
pub struct Mdp {
    actions: usize,
    outcomes: Vec<Vec<Outcome>>,
    starts: Vec<usize>,
}

impl Mdp {
    /// The process in which `outcomes(state, action)` may follow. Their probabilities must sum to 1.
    pub fn new(states: usize, actions: usize, mut outcomes: impl FnMut(usize, usize) -> Vec<Outcome>) -> Result<Self> {
        if states == 0 || actions == 0 {
            return Err(Error::usage("a decision process needs at least one state and one action"));
        }
        let checked = |at: usize| {
            let (state, action) = (at / actions, at % actions);
            sound(outcomes(state, action), states)
                .map_err(|error| error.within(format!("state {state}, action {action}")))
        };
        let outcomes = (0..cells(&[Feature::Category(states)], actions)?).map(checked);
        Ok(Self { actions, outcomes: outcomes.collect::<Result<_>>()?, starts: (0..states).collect() })
    }

    /// Has episodes begin in one of these states, rather than in any.
    pub fn starting_in(self, starts: Vec<usize>) -> Result<Self> {
        if starts.is_empty() || starts.iter().any(|&start| start >= self.states()) {
            return Err(Error::usage(format!("episodes must start in some of the states 0 to {}", self.states() - 1)));
        }
        Ok(Self { starts, ..self })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.outcomes.len() / self.actions
    }

    /// The number of actions.
    pub fn actions(&self) -> usize {
        self.actions
    }

    /// The best Q values, by applying the Bellman equation until they stop changing.
    pub fn value_iteration(&self, discount: f64) -> Result<QTable> {
        self.value_iteration_with(discount, &Run::new())
    }

    /// The same, in a run that can be cancelled.
    pub fn value_iteration_with(&self, discount: f64, run: &Run) -> Result<QTable> {
        if !(0.0..=1.0).contains(&discount) {
            return Err(Error::usage(format!("the discount must be from 0 to 1, but it is {discount}")));
        }
        let (mut values, most) = (vec![0.0; self.states()], MOST_SWEEPS + self.states());
        for _ in 0..most {
            run.check()?;
            let mut has_settled = true;
            for (state, choices) in self.outcomes.chunks(self.actions).enumerate() {
                let worths = choices.iter().map(|outcomes| worth(outcomes, &values, discount));
                let (value, size) = worths.reduce(|a, b| if b.0 > a.0 { b } else { a }).unwrap_or_default();
                has_settled &= (value - values[state]).abs() <= ROUNDING * size;
                values[state] = value;
            }
            if has_settled {
                return Ok(self.table(&values, discount));
            }
        }
        Err(Error::data(format!("the values still change after {} sweeps", count(most)))
            .with_help("if rewards can go on for ever, use a discount below 1; for one near 1, use policy iteration"))
    }

    /// The best Q values, by evaluating a policy exactly and improving it until that changes nothing.
    pub fn policy_iteration(&self, discount: f64) -> Result<QTable> {
        self.policy_iteration_with(discount, &Run::new())
    }

    /// The same, in a run that can be cancelled.
    pub fn policy_iteration_with(&self, discount: f64, run: &Run) -> Result<QTable> {
        let (mut policy, mut seen) = (vec![0; self.states()], HashSet::new());
        loop {
            let values = self.solve(&policy, discount, run)?;
            let table = self.table(&values, discount);
            // Only rounding can lead back to an earlier policy than the last.
            if !seen.insert(policy.clone()) {
                return Ok(table);
            }
            for (state, action) in policy.iter_mut().enumerate() {
                let (own, size) = worth(&self.outcomes[state * self.actions + *action], &values, discount);
                if highest(table.q(state)) > own + 100.0 * ROUNDING * size {
                    *action = best(table.q(state));
                }
            }
        }
    }

    /// The expected discounted return from each state, under a policy that has an action for each.
    pub fn policy_values(&self, policy: &[usize], discount: f64) -> Result<Vec<f64>> {
        if policy.len() != self.states() || policy.iter().any(|&action| action >= self.actions) {
            let (states, last) = (self.states(), self.actions - 1);
            return Err(Error::usage(format!("a policy needs an action from 0 to {last} for each of {states} states")));
        }
        self.solve(policy, discount, &Run::new())
    }

    /// The process as an environment, whose observation is the number of the state.
    pub fn environment(&self) -> Walk {
        Walk { mdp: self.clone(), state: self.starts[0], time_limit: (10 * self.states()).max(100) }
    }

    fn table(&self, values: &[f64], discount: f64) -> QTable {
        QTable { actions: self.actions, q: self.outcomes.iter().map(|own| worth(own, values, discount).0).collect() }
    }

    /// Solves `(I − γP) v = r`. The diagonal dominates, so elimination needs no pivots.
    fn solve(&self, policy: &[usize], discount: f64, run: &Run) -> Result<Vec<f64>> {
        let size = self.states();
        let refusal = |cause: String| Err(Error::usage(cause).with_help("value iteration has no such limit"));
        if !(0.0..1.0).contains(&discount) {
            return refusal(format!("a policy's evaluation needs a discount from 0 to below 1, but it is {discount}"));
        }
        if size > MOST_SOLVED_STATES {
            let [most, given] = [MOST_SOLVED_STATES, size].map(count);
            return refusal(format!("a policy's evaluation takes at most {most} states, but there are {given}"));
        }
        // Each row is kept from its first entry to its last, which for a map is a narrow band.
        let (mut rows, mut values) = (Vec::<Vec<f64>>::new(), vec![0.0; size]);
        let mut row = vec![0.0; size];
        for (state, action) in policy.iter().enumerate() {
            run.check()?;
            let (mut first, mut end) = (state, state + 1);
            row[state] = 1.0;
            for &Outcome { probability, next, reward } in &self.outcomes[state * self.actions + action] {
                values[state] += probability * reward;
                if let Some(next) = next {
                    row[next] -= discount * probability;
                    (first, end) = (first.min(next), end.max(next + 1));
                }
            }
            for (earlier, pivot) in rows.iter().enumerate().skip(first) {
                let factor = row[earlier] / pivot[0];
                if factor != 0.0 {
                    add_scaled(-factor, pivot, &mut row[earlier..][..pivot.len()]);
                    values[state] -= factor * values[earlier];
                    end = end.max(earlier + pivot.len());
                }
            }
            rows.push(row[state..end].to_vec());
            row[first..end].fill(0.0);
        }
        for (state, row) in rows.iter().enumerate().rev() {
            let later: f64 = row.iter().zip(&values[state..]).skip(1).map(|(factor, value)| factor * value).sum();
            values[state] = (values[state] - later) / row[0];
        }
        Ok(values)
    }
}

/// The right side of the Bellman equation, and the size of its terms, on which its rounding depends.
fn worth(outcomes: &[Outcome], values: &[f64], discount: f64) -> (f64, f64) {
    outcomes.iter().fold((0.0, 0.0), |(sum, size), Outcome { probability, next, reward }| {
        let later = next.map_or(0.0, |next| discount * values[next]);
        (sum + probability * (reward + later), size + probability * (reward.abs() + later.abs()))
    })
}

/// The outcomes that can happen, with probabilities that sum to 1 in full precision.
fn sound(mut outcomes: Vec<Outcome>, states: usize) -> Result<Vec<Outcome>> {
    for &Outcome { probability, next, reward } in &outcomes {
        let fault = match next {
            Some(next) if next >= states => format!("the next state is {next}, but the last is {}", states - 1),
            _ if probability.is_nan() || probability < 0.0 => format!("a probability is {probability}"),
            _ if reward.abs() < HUGE => continue,
            _ => format!("a reward is {reward:?}, but must be finite and smaller than {HUGE:e}"),
        };
        return Err(Error::data(fault));
    }
    let sum: f64 = outcomes.iter().map(|outcome| outcome.probability).sum();
    if (sum - 1.0).abs() > 1e-6 {
        return Err(Error::data(format!("the probabilities sum to {}, not to 1", sum.abs())));
    }
    outcomes.retain(|outcome| outcome.probability > 0.0);
    outcomes.iter_mut().for_each(|outcome| outcome.probability /= sum);
    Ok(outcomes)
}

/// An [`Mdp`] as an [`Environment`].
#[derive(Clone, Debug)]
pub struct Walk {
    mdp: Mdp,
    state: usize,
    /// The most steps in an episode: at first ten for each state, and at least 100.
    pub time_limit: usize,
}

impl Environment for Walk {
    fn features(&self) -> Vec<Feature> {
        vec![Feature::Category(self.mdp.states())]
    }

    fn actions(&self) -> Actions {
        Actions::Discrete(self.mdp.actions)
    }

    fn time_limit(&self) -> Option<usize> {
        Some(self.time_limit)
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<Vec<f64>> {
        self.state = self.mdp.starts[rng.below(self.mdp.starts.len())];
        Ok(vec![self.state as f64])
    }

    fn step(&mut self, action: &Action, rng: &mut Rng) -> Result<Step> {
        require_action(action, self.mdp.actions)?;
        let (outcomes, mut draw) = (&self.mdp.outcomes[self.state * self.mdp.actions + action.number], rng.uniform());
        let drawn = outcomes.iter().find(|outcome| {
            draw -= outcome.probability;
            draw < 0.0
        });
        let &Outcome { next, reward, .. } = drawn.unwrap_or(&outcomes[0]);
        self.state = next.unwrap_or(self.state);
        Ok(Step { observation: vec![self.state as f64], reward, end: next.is_none().then_some(End::Terminal) })
    }
}
