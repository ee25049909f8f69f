//! The one pass that naive Bayes needs.

use schuss_core::{Block, Features, Merge, Pass, Result, Rows, Run, Scratch};
use schuss_kernels::dense::add_scaled;
use serde::{Deserialize, Serialize};

use super::Distribution;
use super::counts::require_counts;
use crate::distributed::{Question, Turn};

/// Tallies each column within each class.
#[derive(Serialize, Deserialize)]
pub(super) struct Tally {
    pub distribution: Distribution,
    pub threshold: f64,
    pub classes: usize,
    pub columns: usize,
}

/// The weight, mean and sum of squared deviations of some numbers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Moments {
    pub weight: f64,
    pub mean: f64,
    pub squares: f64,
}

impl Moments {
    /// Copies of one number.
    pub fn of(value: f64, weight: f64) -> Self {
        Self { weight, mean: value, squares: 0.0 }
    }
}

impl Merge for Moments {
    /// Only differences are squared, so no digit is lost far from the origin.
    #[inline]
    fn merge(&mut self, later: Self) {
        if later.weight > 0.0 {
            let (gap, share) = (later.mean - self.mean, later.weight / (self.weight + later.weight));
            self.squares += later.squares + self.weight * share * gap * gap;
            self.mean += share * gap;
            self.weight += later.weight;
        }
    }
}

/// What a [`Tally`] adds up. The tables have a line of columns for each class.
#[derive(Serialize, Deserialize)]
pub(super) struct Tallies {
    pub class_weights: Vec<f64>,
    /// Gaussian: the moments of the numbers that are stored.
    pub moments: Vec<Moments>,
    /// Multinomial: the sum of the numbers. Bernoulli: the weight of those that are [`unlike_zero`].
    pub counts: Vec<f64>,
}

impl Merge for Tallies {
    fn merge(&mut self, later: Self) {
        self.class_weights.merge(later.class_weights);
        self.moments.merge(later.moments);
        self.counts.merge(later.counts);
    }
}

/// 1 if the threshold lies between this number and zero, else 0; sparse rows thus stay sparse.
#[inline]
pub(super) fn unlike_zero(value: f64, threshold: f64) -> f64 {
    f64::from((value > threshold) != (0.0 > threshold))
}

impl Pass for Tally {
    type Sum = Tallies;

    fn zero(&self) -> Tallies {
        let (moments, counts) = match self.distribution {
            Distribution::Gaussian => (vec![Moments::default(); self.sum_size()], Vec::new()),
            _ => (Vec::new(), vec![0.0; self.sum_size()]),
        };
        Tallies { class_weights: vec![0.0; self.classes], moments, counts }
    }

    fn sum_size(&self) -> usize {
        self.classes * self.columns
    }

    fn add(&self, block: &Block<'_>, sum: &mut Tallies, _: &mut Scratch) {
        let owners = block.classes.iter().enumerate().map(|(row, &class)| (class as usize, block.weight(row)));
        owners.clone().for_each(|(class, weight)| sum.class_weights[class] += weight);
        match block.x {
            Features::Dense(x) => {
                x.chunks_exact(self.columns).zip(owners).for_each(|(row, (class, weight))| match self.distribution {
                    Distribution::Multinomial => {
                        add_scaled(weight, row, &mut sum.counts[class * row.len()..][..row.len()])
                    }
                    _ => self.add_row(row.iter().copied().enumerate(), class, weight, sum),
                })
            }
            Features::Sparse(x) => {
                x.iter().zip(owners).for_each(|(row, (class, weight))| self.add_row(row.iter(), class, weight, sum));
            }
        }
    }
}

impl Question for Tally {
    const NAME: &'static str = "tally";
    type Answer = Tallies;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Tallies> {
        turn.sum(|part| self.of(part.rows, turn.run))
    }
}

impl Tally {
    pub fn of(&self, rows: &Rows<'_>, run: &Run) -> Result<Tallies> {
        rows.x().require_finite(run)?;
        if self.distribution == Distribution::Multinomial {
            require_counts(rows.x(), run)?;
        }
        rows.sum(self, run)
    }

    fn add_row(&self, row: impl Iterator<Item = (usize, f64)>, class: usize, weight: f64, sum: &mut Tallies) {
        let cells = row.map(|(column, value)| (class * self.columns + column, value));
        match self.distribution {
            Distribution::Gaussian => cells.for_each(|(at, value)| sum.moments[at].merge(Moments::of(value, weight))),
            Distribution::Multinomial => cells.for_each(|(at, value)| sum.counts[at] += weight * value),
            Distribution::Bernoulli => {
                cells.for_each(|(at, value)| sum.counts[at] += weight * unlike_zero(value, self.threshold));
            }
        }
    }
}
