//! The buffer of past steps, from which mini-batches are drawn.

use schuss_core::Rng;

use super::scales::Scales;
use crate::{End, Step};

#[derive(Clone, Copy, Debug)]
struct Memory {
    action: usize,
    reward: f64,
    end: Option<End>,
    was_greedy: bool,
}

/// The latest steps, in a ring.
pub(super) struct Replay {
    capacity: usize,
    width: usize,
    memories: Vec<Memory>,
    /// For each memory, the observations before and after it.
    observations: Vec<f64>,
    newest: usize,
}

/// Steps that were drawn, on a network's scales. Each one's target is `reward + discount · value(later state)`.
#[derive(Default)]
pub(super) struct Batch {
    pub states: Vec<f32>,
    pub actions: Vec<usize>,
    pub rewards: Vec<f32>,
    pub later_states: Vec<f32>,
    /// Zero after a true end, and only then.
    pub discounts: Vec<f32>,
}

impl Replay {
    pub fn new(capacity: usize, width: usize) -> Self {
        Self { capacity, width, memories: Vec::new(), observations: Vec::new(), newest: capacity - 1 }
    }

    /// The memory that one step takes.
    pub fn bytes_each(width: usize) -> usize {
        size_of::<Memory>() + 2 * width * size_of::<f64>()
    }

    pub fn push(&mut self, before: &[f64], action: usize, was_greedy: bool, step: &Step) {
        let memory = Memory { action, reward: step.reward, end: step.end, was_greedy };
        self.newest = (self.newest + 1) % self.capacity;
        if self.memories.len() < self.capacity {
            self.memories.push(memory);
            self.observations.resize(self.observations.len() + 2 * self.width, 0.0);
        }
        self.memories[self.newest] = memory;
        let both = &mut self.observations[2 * self.newest * self.width..][..2 * self.width];
        both[..self.width].copy_from_slice(before);
        both[self.width..].copy_from_slice(&step.observation);
    }

    /// Fills `batch` with `size` steps. Each sums the rewards of up to `lookahead` steps, but stops at the
    /// end of its episode and before a random action, whose consequences say nothing of the policy.
    pub fn draw(
        &self,
        [size, lookahead]: [usize; 2],
        discount: f64,
        scales: &Scales,
        rng: &mut Rng,
        batch: &mut Batch,
    ) {
        let Batch { states, actions, rewards, later_states, discounts } = batch;
        [&mut *states, rewards, later_states, discounts].into_iter().for_each(Vec::clear);
        actions.clear();
        let observation = |at: usize| &self.observations[at * self.width..][..self.width];
        for _ in 0..size {
            let first = rng.below(self.memories.len());
            let (mut last, mut reward, mut weight) = (first, self.memories[first].reward, discount);
            for _ in 1..lookahead {
                let next = if last + 1 == self.capacity { 0 } else { last + 1 };
                if last == self.newest || self.memories[last].end.is_some() || !self.memories[next].was_greedy {
                    break;
                }
                (last, reward, weight) = (next, reward + weight * self.memories[next].reward, weight * discount);
            }
            scales.encode(observation(2 * first), states);
            scales.encode(observation(2 * last + 1), later_states);
            actions.push(self.memories[first].action);
            rewards.push((reward / scales.unit) as f32);
            discounts.push(if self.memories[last].end == Some(End::Terminal) { 0.0 } else { weight as f32 });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::Feature;

    #[test]
    fn a_sum_of_rewards_stops_at_an_end_a_random_action_and_the_newest_step() {
        let mut replay = Replay::new(8, 1);
        for at in 0..10 {
            let end = [(5, End::Terminal), (6, End::TimeLimit)].into_iter().find(|end| end.0 == at).map(|end| end.1);
            replay.push(&[at as f64], at, at != 8, &Step { observation: vec![at as f64 + 0.5], reward: 4.0, end });
        }
        let mut batch = Batch::default();
        replay.draw([200, 3], 0.5, &Scales::plain(&[Feature::Number]), &mut Rng::new(0), &mut batch);
        let drawn =
            |row: usize| (batch.actions[row], [batch.rewards[row], batch.later_states[row], batch.discounts[row]]);
        let expected = [
            (2, [7.0, 4.5, 0.125]),
            (3, [7.0, 5.5, 0.0]),
            (4, [6.0, 5.5, 0.0]),
            (5, [4.0, 5.5, 0.0]),
            (6, [4.0, 6.5, 0.5]),
            (7, [4.0, 7.5, 0.5]),
            (8, [6.0, 9.5, 0.25]),
            (9, [4.0, 9.5, 0.5]),
        ];
        assert_eq!(BTreeMap::from_iter((0..200).map(drawn)), BTreeMap::from(expected));
    }
}
