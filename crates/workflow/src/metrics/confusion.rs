//! Scores of predicted classes.

use super::{mean_of, ratio};

/// For each actual class, the weight of its rows that were predicted as each class.
#[derive(Clone, Debug, PartialEq)]
pub struct Confusion {
    classes: usize,
    cells: Vec<f64>,
    actual: Vec<f64>,
    predicted: Vec<f64>,
}

impl Confusion {
    /// Counts rows, each given as its actual class, its predicted class and its weight.
    pub fn new(classes: usize, rows: impl IntoIterator<Item = (usize, usize, f64)>) -> Self {
        let (mut cells, mut actual, mut predicted) =
            (vec![0.0; classes * classes], vec![0.0; classes], vec![0.0; classes]);
        for (truth, guess, weight) in rows {
            cells[truth * classes + guess] += weight;
            actual[truth] += weight;
            predicted[guess] += weight;
        }
        Self { classes, cells, actual, predicted }
    }

    /// The matrix: a line for each actual class.
    pub fn lines(&self) -> Vec<Vec<f64>> {
        self.cells.chunks(self.classes.max(1)).map(<[f64]>::to_vec).collect()
    }

    fn hits(&self, class: usize) -> f64 {
        self.cells[class * (self.classes + 1)]
    }

    /// The share of the rows that are right.
    pub fn accuracy(&self) -> f64 {
        (0..self.classes).map(|class| self.hits(class)).sum::<f64>() / self.actual.iter().sum::<f64>()
    }

    /// The share of the rows predicted as `class` that have it; `None` if there are none.
    pub fn precision(&self, class: usize) -> Option<f64> {
        ratio(self.hits(class), self.predicted[class])
    }

    /// The share of the rows of `class` that are predicted so; `None` if there are none.
    pub fn recall(&self, class: usize) -> Option<f64> {
        ratio(self.hits(class), self.actual[class])
    }

    /// The F score that values recall `beta` times as much as precision.
    pub fn f_score(&self, class: usize, beta: f64) -> Option<f64> {
        ratio((1.0 + beta * beta) * self.hits(class), beta * beta * self.actual[class] + self.predicted[class])
    }

    /// The plain mean of a score over the classes. A class that has rows but no score, since it is
    /// never predicted, counts as 0.
    pub fn mean_over_classes(&self, score: impl Fn(&Self, usize) -> Option<f64>) -> Option<f64> {
        mean_of((0..self.classes).filter_map(|class| score(self, class).or((self.actual[class] > 0.0).then_some(0.0))))
    }
}
