//! Choosing the best of the policies that training passes through.
//!
//! Now and then a frozen copy enters. Every entrant's `n`th trial has the same luck, so entrants are
//! compared on like episodes. Trials go to whichever might be best, and the one most surely good wins.

use crate::{Kept, discounted_return};

/// The most entrants that are kept at once.
const SHORTLIST: usize = 6;
/// The most that enter in one training.
const ENTRIES: usize = 30;
/// A discount from here up is an aid to learning, and trials are scored without it. A lower one is part of the task.
const PATIENT: f64 = 0.9;

struct Entrant<P> {
    policy: P,
    step: usize,
    scores: Vec<f64>,
    /// The sum of all its rewards.
    total: f64,
}

/// The contest among frozen policies.
pub(super) struct Trials<P> {
    /// In the order of their entry.
    entrants: Vec<Entrant<P>>,
    /// The steps of learning, after which all that are left go to trials.
    pub learning_steps: usize,
    /// The share of the steps of learning that trials take.
    share: f64,
    spent: usize,
    /// The entrant on trial, and the trials that it has before the next choice.
    playing: (usize, usize),
    /// Those of the present trial.
    rewards: Vec<f64>,
    discount: f64,
}

impl<P> Trials<P> {
    /// Trials take `share` of the `steps`: half of that along the way, and half at the end.
    pub fn new(steps: usize, share: f64, discount: f64) -> Self {
        let learning_steps = steps - (steps as f64 * share / 2.0) as usize;
        let (share, discount) = (share / (2.0 - share), if discount < PATIENT { discount } else { 1.0 });
        Self { entrants: Vec::new(), learning_steps, share, spent: 0, playing: (0, 0), rewards: Vec::new(), discount }
    }

    /// The number of the trial, if the episode that begins at `step` is to be one. It may `freeze` a new entrant.
    pub fn begin(&mut self, step: usize, freeze: impl FnOnce() -> P) -> Option<usize> {
        let is_final = step > self.learning_steps;
        if !is_final && self.spent as f64 >= self.share * step as f64 {
            return None;
        }
        let latest = self.entrants.last().map_or(0, |entrant| entrant.step);
        let step = step.min(self.learning_steps);
        if step > latest && (is_final || step - latest > self.learning_steps / ENTRIES) {
            if self.entrants.len() == SHORTLIST {
                let hopes = self.standings(1.0);
                self.entrants.remove((0..SHORTLIST).min_by(|&a, &b| hopes[a].total_cmp(&hopes[b]))?);
            }
            self.playing = (self.entrants.len(), 1);
            self.entrants.push(Entrant { policy: freeze(), step, scores: Vec::new(), total: 0.0 });
        } else if self.playing.1 == 0 {
            let hopes = self.standings(1.0);
            let chosen = (0..hopes.len()).max_by(|&a, &b| hopes[a].total_cmp(&hopes[b]))?;
            // Choosing takes time in proportion to the trials so far, so it gets rarer as they add up.
            self.playing = (chosen, 1 + self.entrants[chosen].scores.len() / 16);
        }
        Some(self.entrants[self.playing.0].scores.len())
    }

    /// The policy on trial.
    pub fn policy(&self) -> &P {
        &self.entrants[self.playing.0].policy
    }

    /// Takes the reward for a step of the present trial.
    pub fn earn(&mut self, reward: f64) {
        self.rewards.push(reward);
    }

    /// Scores the present trial.
    pub fn end(&mut self) {
        let entrant = &mut self.entrants[self.playing.0];
        entrant.scores.push(discounted_return(&self.rewards, self.discount));
        entrant.total += self.rewards.iter().sum::<f64>();
        (self.spent, self.playing.1) = (self.spent + self.rewards.len(), self.playing.1 - 1);
        self.rewards.clear();
    }

    /// The best so far. Of equals, it is the one with the most trials, and then the latest.
    pub fn leader(&self) -> Option<(&P, Kept)> {
        let tried = self.entrants.iter().zip(self.standings(-1.0)).filter(|(entrant, _)| !entrant.scores.is_empty());
        let (best, _) = tried.max_by(|a, b| a.1.total_cmp(&b.1).then(a.0.scores.len().cmp(&b.0.scores.len())))?;
        let (step, trials) = (best.step, best.scores.len());
        Some((&best.policy, Kept { step, trials, mean_return: best.total / trials as f64 }))
    }

    /// The leader, unless the last policy has finished no trial: it is then a better guess than any earlier one.
    pub fn winner(&self) -> Option<(&P, Kept)> {
        let last = self.entrants.last().filter(|last| last.step == self.learning_steps && !last.scores.is_empty());
        last.and(self.leader())
    }

    /// Each entrant's skill plus so many standard `errors`, where a score is the entrant's skill, the
    /// trial's luck and noise. Those with more trials are taken first, and show the luck for the others.
    fn standings(&self, errors: f64) -> Vec<f64> {
        let trials = |at: usize| self.entrants[at].scores.len();
        let mut order = Vec::from_iter((0..self.entrants.len()).filter(|&at| trials(at) > 0));
        order.sort_by_key(|&at| std::cmp::Reverse(trials(at)));
        let (mut skills, mut luck) = (vec![0.0; self.entrants.len()], Vec::new());
        let (mut squares, mut freedom) = (0.0, 0);
        for (rank, &at) in order.iter().enumerate() {
            let (scores, share) = (&self.entrants[at].scores, 1.0 / (rank + 1) as f64);
            if rank == 0 {
                luck.clone_from(scores);
                continue;
            }
            skills[at] = scores.iter().zip(&luck).map(|(own, luck)| own - luck).sum::<f64>() / trials(at) as f64;
            for (own, luck) in scores.iter().zip(&mut luck) {
                let noise = own - skills[at] - *luck;
                squares += noise * noise * (1.0 - share);
                *luck += noise * share;
            }
            freedom += trials(at) - 1;
        }
        let variance = squares / freedom.max(1) as f64;
        (0..skills.len()).map(|at| skills[at] + errors * (variance / trials(at).max(1) as f64).sqrt()).collect()
    }
}

#[cfg(test)]
mod tests {
    use schuss_core::Rng;

    use super::*;

    #[test]
    fn a_peak_in_the_middle_is_kept_although_luck_is_far_larger_than_skill() {
        for seed in 0..20 {
            let (mut trials, mut noise, mut spent) = (Trials::new(100_000, 0.2, 0.99), Rng::new(seed), 0);
            for step in (1..100_000).step_by(100) {
                if let Some(number) = trials.begin(step, || -(step as f64 - 50_000.0).abs() / 1000.0) {
                    let luck = 1000.0 * Rng::stream(seed, number as u64).normal();
                    let total = trials.policy() + luck + 2.0 * noise.normal();
                    (0..100).for_each(|_| trials.earn(total / 100.0));
                    trials.end();
                    spent += 100;
                }
            }
            let (skill, kept) = trials.winner().unwrap();
            assert!(*skill > -5.0 && kept.trials > 10, "{skill} {kept:?}");
            assert!((19_500..=20_500).contains(&spent), "{spent}");
        }
    }
}
