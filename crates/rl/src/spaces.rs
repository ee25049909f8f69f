//! What an agent sees and what it can do.

use std::fmt;

use schuss_core::summary::count;
use schuss_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// The size from which a number's square, summed over many steps, might overflow.
pub(crate) const HUGE: f64 = 1e100;
const MOST_ACTIONS: usize = 1 << 16;
/// The most combinations of continuous controls that are all offered.
const MOST_COMBINATIONS: usize = 1024;

/// One number of an observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    /// A measurement, on any scale.
    Number,
    /// One of so many unordered values, counted from 0, such as the number of a state.
    Category(usize),
}

/// Fails unless `observation` has one allowed value for each feature.
pub(crate) fn require_observation(features: &[Feature], observation: &[f64]) -> Result<()> {
    if observation.len() != features.len() {
        let (given, needed) = (observation.len(), features.len());
        return Err(Error::data(format!("the observation has {given} numbers, but should have {needed}")));
    }
    for (at, (&feature, &value)) in features.iter().zip(observation).enumerate() {
        let allowed = match feature {
            Feature::Number if value.abs() < HUGE => continue,
            Feature::Number => format!("finite and smaller than {HUGE:e}"),
            Feature::Category(levels) if value >= 0.0 && value < levels as f64 && value.fract() == 0.0 => continue,
            Feature::Category(levels) => format!("a whole number from 0 to {}", levels.saturating_sub(1)),
        };
        return Err(Error::data(format!("number {at} of the observation is {value:?}, but must be {allowed}")));
    }
    Ok(())
}

/// What an environment lets an agent do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actions {
    /// One of so many actions.
    Discrete(usize),
    /// A value for each of some controls, between its `[low, high]`.
    Continuous(Vec<[f64; 2]>),
}

/// What an agent does in one step.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    /// Which of the actions it is, counted from 0.
    pub number: usize,
    /// With [`Actions::Continuous`], the value of each control.
    pub controls: Vec<f64>,
}

/// The finite list of actions that an agent chooses from.
///
/// Each continuous control gets evenly spaced levels from its low to its high end. The list is every
/// combination of them, with the last control changing fastest. If those would be more than 1,024, it
/// is instead all controls at their middle, and then each level of each control with the others there.
#[derive(Clone, Debug, PartialEq)]
pub struct Menu {
    actions: Actions,
    levels: usize,
    is_grid: bool,
    count: usize,
}

impl Menu {
    /// Unless `levels` is given, one control has 9, two have 5 each, and more have 3 each.
    pub fn new(actions: Actions, levels: Option<usize>) -> Result<Self> {
        let (levels, is_grid, count) = match &actions {
            Actions::Discrete(_) if levels.is_some() => {
                return Err(Error::usage("levels is for continuous actions, and the environment's are discrete"));
            }
            &Actions::Discrete(count) => (0, true, count),
            Actions::Continuous(bounds) => {
                let is_open = |[low, high]: &[f64; 2]| !(low.is_finite() && high.is_finite() && low <= high);
                if let Some(at) = bounds.iter().position(is_open) {
                    let [low, high] = bounds[at];
                    return Err(Error::data(format!("control {at} of the actions runs from {low} to {high}"))
                        .with_help("give it finite bounds, the lower first, so that it can be cut into levels"));
                }
                let levels = levels.unwrap_or([0, 9, 5, 3][bounds.len().min(3)]);
                let all = bounds.iter().fold(1_usize, |all, _| all.saturating_mul(levels));
                let singly = bounds.len().saturating_mul(levels / 2 * 2).saturating_add(1);
                match all <= MOST_COMBINATIONS || bounds.len() == 1 {
                    _ if bounds.is_empty() || levels < 2 => (levels, true, 0),
                    true => (levels, true, all),
                    false => (levels, false, singly),
                }
            }
        };
        if !(1..=MOST_ACTIONS).contains(&count) {
            let [given, most] = [count, MOST_ACTIONS].map(self::count);
            return Err(Error::data(format!("there are {given} actions, but an agent chooses among 1 to {most}")));
        }
        Ok(Self { actions, levels, is_grid, count })
    }

    /// The actions as the environment declared them.
    pub fn actions(&self) -> &Actions {
        &self.actions
    }

    /// The number of levels of each continuous control.
    pub fn levels(&self) -> Option<usize> {
        (self.levels > 0).then_some(self.levels)
    }

    /// The number of actions in the list.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The action at a place in the list.
    ///
    /// # Panics
    /// If `number` is not below [`count`](Self::count).
    pub fn action(&self, number: usize) -> Action {
        assert!(number < self.count, "there is no action {number}");
        let Actions::Continuous(bounds) = &self.actions else { return Action { number, controls: Vec::new() } };
        let share = |level: usize| level as f64 / (self.levels - 1) as f64;
        let mut controls = vec![0.5; bounds.len()];
        if self.is_grid {
            let mut rest = number;
            for control in controls.iter_mut().rev() {
                (*control, rest) = (share(rest % self.levels), rest / self.levels);
            }
        } else if let Some(later) = number.checked_sub(1) {
            // An odd number of levels has one at the middle, which is the first action's.
            let half = self.levels / 2;
            let level = later % (2 * half);
            controls[later / (2 * half)] = share(level + if level >= half { self.levels % 2 } else { 0 });
        }
        for (control, &[low, high]) in controls.iter_mut().zip(bounds) {
            *control = (low * (1.0 - *control) + high * *control).clamp(low, high);
        }
        Action { number, controls }
    }
}

impl fmt::Display for Menu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (all, levels) = (count(self.count), self.levels);
        match &self.actions {
            Actions::Discrete(_) => write!(f, "{all}, discrete"),
            Actions::Continuous(bounds) => match (&bounds[..], self.is_grid) {
                ([[low, high]], _) => write!(f, "{all} levels of a control from {low} to {high}"),
                (_, true) => write!(f, "{all}, every combination of {} controls at {levels} levels", bounds.len()),
                (_, false) => write!(f, "{all}, one of {} controls at a time at {levels} levels", bounds.len()),
            },
        }
    }
}
