//! The losses of boosting's rounds, and when to stop.

use schuss_core::History;

/// The losses so far, and how long ago the validation loss last improved.
#[derive(Default)]
pub(super) struct Progress {
    history: History,
    /// The rounds that were there at the start, of which none is given up.
    first_round: usize,
    best_round: usize,
    pub rounds_waited: usize,
}

impl Progress {
    /// For going on after so many `rounds`. Losses that they did not record are NaN.
    pub fn after(earlier: Option<&History>, rounds: usize, validated: bool, loss_unit: f64) -> Self {
        let mut history = earlier.cloned().unwrap_or_default();
        history.training.resize(rounds, f64::NAN);
        history.validation.resize(if validated { rounds } else { 0 }, f64::NAN);
        history.training.iter_mut().chain(&mut history.validation).for_each(|loss| *loss /= loss_unit);
        Self { history, first_round: rounds, best_round: rounds, rounds_waited: 0 }
    }

    /// Records the losses, and returns how many rounds they come after.
    pub fn record(&mut self, [training, validation]: [f64; 2], validated: bool, tolerance: f64) -> usize {
        let round = self.history.training.len();
        self.history.training.push(training);
        if !validated {
            self.best_round = round;
            return round;
        }
        self.history.validation.push(validation);
        let awaited = self.history.validation[round.saturating_sub(self.rounds_waited + 1)];
        let is_better = round == self.first_round || validation < awaited - tolerance;
        self.rounds_waited = if is_better { 0 } else { self.rounds_waited + 1 };
        if validation < self.history.validation[self.best_round] {
            self.best_round = round;
        }
        round
    }

    pub fn finish(mut self, keep_best: bool, loss_unit: f64) -> History {
        self.history.iterations = if keep_best { self.best_round } else { self.history.training.len() - 1 };
        self.history.training.iter_mut().chain(&mut self.history.validation).for_each(|loss| *loss *= loss_unit);
        self.history
    }
}
