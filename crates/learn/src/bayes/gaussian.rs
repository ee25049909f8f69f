//! Log-likelihoods of Gaussian columns.

use schuss_core::Features;

/// A column in which zero costs some class more than this is never scored by taking zero's cost back.
const DELICATE: f64 = 1e4;

/// One column's distribution in one class.
#[derive(Clone, Copy, Debug)]
struct Bell {
    mean: f64,
    /// `1 / √(2 · variance)`.
    sharpness: f64,
}

impl Bell {
    #[inline]
    fn cost(self, value: f64) -> f64 {
        let distance = (value - self.mean) * self.sharpness;
        distance * distance
    }
}

/// Scores rows for the classes that can occur.
#[derive(Clone, Debug)]
pub(super) struct Gaussians {
    /// For each column, a line of classes.
    bells: Vec<Bell>,
    /// The part of each class's score that does not depend on the row.
    base: Vec<f64>,
    /// The same with zero scored in every column that is not delicate.
    at_zero: Vec<f64>,
    delicate: Vec<usize>,
}

impl Gaussians {
    /// `means` and `variances` have a line of `columns` for each class, of which `classes` are used.
    pub fn new(means: &[f64], variances: &[f64], columns: usize, classes: &[usize]) -> Self {
        let (mut bells, mut base) = (Vec::new(), vec![0.0; classes.len()]);
        for column in 0..columns {
            let cells = classes.iter().map(|class| class * columns + column);
            // A column that never varied says nothing about the class.
            let varied = cells.clone().all(|at| variances[at] >= f64::MIN_POSITIVE);
            for (at, base) in cells.zip(&mut base) {
                bells
                    .push(Bell { mean: means[at], sharpness: if varied { (0.5 / variances[at]).sqrt() } else { 0.0 } });
                *base -= if varied { variances[at].ln() / 2.0 } else { 0.0 };
            }
        }
        let (mut at_zero, mut delicate) = (base.clone(), Vec::new());
        for (column, bells) in bells.chunks_exact(classes.len()).enumerate() {
            match bells.iter().any(|bell| bell.cost(0.0) > DELICATE) {
                true => delicate.push(column),
                false => add_column(bells, 0.0, 1.0, &mut at_zero),
            }
        }
        Self { bells, base, at_zero, delicate }
    }

    /// Sets each row's log-likelihood in each class, up to a number of the row's own.
    pub fn score(&self, x: Features<'_>, scores: &mut [f64]) {
        let classes = self.base.len();
        let (lines, bells) =
            (scores.chunks_exact_mut(classes), |column: usize| &self.bells[column * classes..][..classes]);
        match x {
            Features::Dense(x) => lines.zip(x.chunks_exact(self.bells.len() / classes)).for_each(|(scores, row)| {
                scores.copy_from_slice(&self.base);
                row.iter().enumerate().for_each(|(column, &value)| add_column(bells(column), value, 1.0, scores));
            }),
            Features::Sparse(x) => lines.zip(x.iter()).for_each(|(scores, row)| {
                scores.copy_from_slice(&self.at_zero);
                for (column, value) in row.iter().filter(|(column, _)| self.delicate.binary_search(column).is_err()) {
                    add_column(bells(column), 0.0, -1.0, scores);
                    add_column(bells(column), value, 1.0, scores);
                }
                for &column in &self.delicate {
                    let value = row.indices.binary_search(&(column as u32)).map_or(0.0, |at| row.values[at]);
                    add_column(bells(column), value, 1.0, scores);
                }
            }),
        }
    }
}

/// What every class pays for a number is left out. Far from all of them it would be so large that
/// the other columns were lost in its rounding.
#[inline]
fn add_column(bells: &[Bell], value: f64, times: f64, scores: &mut [f64]) {
    let least = bells.iter().map(|bell| bell.cost(value)).fold(f64::INFINITY, |a, b| if b < a { b } else { a });
    scores.iter_mut().zip(bells).for_each(|(score, bell)| *score -= times * (bell.cost(value) - least));
}
