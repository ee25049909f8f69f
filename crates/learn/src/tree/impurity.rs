//! How mixed the targets of some rows are.

use schuss_core::Choice;

/// The impurity of classes that a split lowers. For numbers it is always the squared error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Criterion {
    /// The chance that two rows differ in class.
    Gini,
    /// The information that is missing about a row's class; a split's gain is its information gain.
    Entropy,
}

/// One row as a tally sees it: it adds `amount` to a slot, which is its class, or for numbers the only one.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Entry {
    pub slot: u32,
    pub weight: f64,
    /// The weight, times a number's distance from its node's mean.
    pub amount: f64,
}

/// The sums of some rows' entries.
#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub rows: usize,
    pub weight: f64,
    pub slots: Vec<f64>,
}

impl Tally {
    pub fn clear(&mut self, slots: usize) {
        (self.rows, self.weight) = (0, 0.0);
        self.slots.clear();
        self.slots.resize(slots, 0.0);
    }

    #[inline]
    pub fn add(&mut self, entry: Entry) {
        self.rows += 1;
        self.weight += entry.weight;
        self.slots[entry.slot as usize] += entry.amount;
    }
}

impl Criterion {
    /// Minus the weighted impurity, up to a term that no split changes. Gini's is also that of
    /// the squared error.
    #[inline]
    pub(super) fn purity(self, weight: f64, slots: impl Iterator<Item = f64>) -> f64 {
        match self {
            _ if weight <= 0.0 => 0.0,
            Self::Gini => slots.map(|sum| sum * sum).sum::<f64>() / weight,
            Self::Entropy => slots.filter(|&sum| sum > 0.0).map(|sum| sum * (sum / weight).log2()).sum(),
        }
    }
}
