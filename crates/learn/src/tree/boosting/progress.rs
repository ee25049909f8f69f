//! The trees and losses of boosting's rounds, when to stop, and the model that they end in.

use schuss_core::{Error, History, Result, Run};

use super::GradientBoosting;
use crate::link::Link;
use crate::tree::Trees;
use crate::tree::binning::Binned;
use crate::tree::grove::{Grove, Node};
use crate::tree::loss::Loss;

/// The column and the gain of each of a tree's splits.
type Gains = Vec<(usize, f64)>;

pub(super) struct Progress<'a> {
    learner: &'a GradientBoosting,
    /// What a loss of 1 is in the target's own units.
    loss_unit: f64,
    history: History,
    /// The model that it goes on from, and its rounds, of which none is given up.
    earlier: Option<&'a Trees>,
    first_round: usize,
    best_round: usize,
    /// How long ago the validation loss last improved by enough.
    rounds_waited: usize,
    /// The new trees.
    grown: Vec<(Vec<Node>, Gains)>,
}

impl<'a> Progress<'a> {
    pub fn new(learner: &'a GradientBoosting, loss_unit: f64) -> Self {
        let (history, earlier, first_round, best_round, rounds_waited, grown) = Default::default();
        Self { learner, loss_unit, history, earlier, first_round, best_round, rounds_waited, grown }
    }

    /// Goes on from the `earlier` trees. Losses that they did not record are NaN.
    pub fn resume(&mut self, earlier: &'a Trees, validated: bool) {
        let (rounds, mut history) = (earlier.tree_count() / earlier.link.scores(), earlier.history.clone());
        history.training.resize(rounds, f64::NAN);
        history.validation.resize(if validated { rounds } else { 0 }, f64::NAN);
        history.training.iter_mut().chain(&mut history.validation).for_each(|loss| *loss /= self.loss_unit);
        (self.earlier, self.history, self.first_round, self.best_round) = (Some(earlier), history, rounds, rounds);
    }

    /// Records the losses of the trees so far, and returns the number of the next round unless it is time to stop.
    pub fn next_round(&mut self, [training, validation]: [f64; 2], validated: bool, run: &Run) -> Option<usize> {
        let (&GradientBoosting { rounds, patience, tolerance, .. }, round) =
            (self.learner, self.history.training.len());
        self.history.training.push(training);
        if validated {
            self.history.validation.push(validation);
            let awaited = self.history.validation[round.saturating_sub(self.rounds_waited + 1)];
            let is_better = round == self.first_round || validation < awaited - tolerance / self.loss_unit;
            self.rounds_waited = if is_better { 0 } else { self.rounds_waited + 1 };
        }
        if !validated || patience.is_none() || validation < self.history.validation[self.best_round] {
            self.best_round = round;
        }
        if round >= rounds || patience.is_some_and(|patience| self.rounds_waited >= patience) {
            return None;
        }
        run.progress("boosting", round, rounds);
        Some(round)
    }

    pub fn add_tree(&mut self, nodes: Vec<Node>, gains: Gains) {
        self.grown.push((nodes, gains));
    }

    /// The model of the rounds up to the best, which without `patience` is the last.
    pub fn finish(self, link: Link, loss: Loss, base: Vec<f64>, binned: &Binned) -> Result<Trees> {
        let (mut trees, mut gains) =
            self.earlier.map(|own| (own.grove.trees.clone(), own.gains.clone())).unwrap_or_default();
        gains.resize(binned.columns.len(), 0.0);
        for (nodes, splits) in self.grown.into_iter().take((self.best_round - self.first_round) * link.scores()) {
            trees.push(nodes);
            splits.into_iter().for_each(|(column, gain)| gains[column] += gain);
        }
        if !trees.iter().flatten().filter_map(Node::leaf).all(f64::is_finite) {
            return Err(
                Error::data("boosting diverged: a leaf's value is not finite").with_help("lower the learning rate")
            );
        }
        let mut history = History { iterations: self.best_round, ..self.history };
        history.training.iter_mut().chain(&mut history.validation).for_each(|loss| *loss *= self.loss_unit);
        let model = Trees::new(link, base, Grove { trees, categories: binned.categories() }, history);
        Ok(Trees { logarithmic: loss.is_logarithmic(), gains, ..model })
    }
}
