//! The worth of every action in every state.

use schuss_core::summary::count;
use schuss_core::{Error, Result};

use crate::Feature;

/// The most Q values in a table.
const MOST_CELLS: usize = 1 << 26;

/// `Q(s, a)`: the expected discounted return of taking action `a` in state `s`, and acting well afterwards.
#[derive(Clone, Debug, PartialEq)]
pub struct QTable {
    pub(crate) actions: usize,
    pub(crate) q: Vec<f64>,
}

impl QTable {
    /// A table from each state's values in turn.
    pub fn new(actions: usize, q: Vec<f64>) -> Result<Self> {
        if q.is_empty() || !q.len().is_multiple_of(actions) || !q.iter().all(|value| value.is_finite()) {
            return Err(Error::data(format!("a table needs {actions} finite Q values for each of its states")));
        }
        Ok(Self { actions, q })
    }

    /// Zeros, with a state for each combination of the features' values.
    pub(crate) fn zeros(features: &[Feature], actions: usize) -> Result<Self> {
        Ok(Self { actions, q: vec![0.0; cells(features, actions)?] })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.q.len() / self.actions
    }

    /// The number of actions.
    pub fn actions(&self) -> usize {
        self.actions
    }

    /// The value of each action in one state.
    ///
    /// # Panics
    /// If there is no such state.
    pub fn q(&self, state: usize) -> &[f64] {
        &self.q[state * self.actions..][..self.actions]
    }

    /// Each state's values in turn.
    pub fn as_slice(&self) -> &[f64] {
        &self.q
    }

    /// The value of each state, which is that of its best action.
    pub fn values(&self) -> Vec<f64> {
        self.q.chunks(self.actions).map(highest).collect()
    }

    /// The best action in each state; of equals, the first.
    pub fn policy(&self) -> Vec<usize> {
        self.q.chunks(self.actions).map(best).collect()
    }
}

/// The place of the first of the greatest values.
pub(crate) fn best<T: PartialOrd>(values: &[T]) -> usize {
    (1..values.len()).fold(0, |best, at| if values[at] > values[best] { at } else { best })
}

pub(crate) fn highest(values: &[f64]) -> f64 {
    values[best(values)]
}

/// The size of the table for these features.
pub(crate) fn cells(features: &[Feature], actions: usize) -> Result<usize> {
    let size = features.iter().enumerate().try_fold(actions, |size, (at, feature)| match feature {
        Feature::Category(levels) => Ok(size.saturating_mul(*levels)),
        Feature::Number => Err(Error::usage(format!(
            "a table of Q values needs discrete observations, but number {at} of these is continuous"
        ))),
    });
    let size = size.and_then(|size| match size <= MOST_CELLS {
        true => Ok(size),
        false => Err(Error::usage(format!("the table would have over {} Q values", count(MOST_CELLS)))),
    });
    size.map_err(|error| error.with_help("deep Q-learning needs no table"))
}

/// The number of the state that a checked observation shows. The last feature changes fastest.
pub(crate) fn state_of(features: &[Feature], observation: &[f64]) -> usize {
    features.iter().zip(observation).fold(0, |state, (feature, &value)| match feature {
        Feature::Category(levels) => state * levels + value as usize,
        Feature::Number => state,
    })
}

/// The reverse.
pub(crate) fn observation_of(features: &[Feature], mut state: usize) -> Vec<f64> {
    let mut observation = vec![0.0; features.len()];
    for (feature, value) in features.iter().zip(&mut observation).rev() {
        if let Feature::Category(levels) = feature {
            (*value, state) = ((state % levels) as f64, state / levels);
        }
    }
    observation
}
