//! Log-likelihoods of multinomial and Bernoulli columns, which are linear in the row.

use schuss_core::{Error, Features, Matrix, Result, Run};
use schuss_kernels::product::{Strided, add_product, padded};

use super::tally::unlike_zero;
use crate::matrices::find;

/// Without smoothing, what a class never showed is this rare in it; 0 has no logarithm.
const LEAST_SMOOTHING: f64 = 1e-100;

/// Scores rows for the classes that can occur.
#[derive(Clone, Debug)]
pub(super) struct Evidence {
    /// For each column, a padded line of what one more adds to each class's score.
    lines: Vec<f64>,
    at_zero: Vec<f64>,
    threshold: Option<f64>,
}

impl Evidence {
    /// `counts` has a line of `columns` for each class, of which `classes` are used.
    pub fn multinomial(counts: &[f64], columns: usize, classes: &[usize], smoothing: f64) -> Self {
        let (width, smoothing) = (padded::<f64>(classes.len()), smoothing.max(LEAST_SMOOTHING));
        let mut lines = vec![0.0; columns * width];
        for (place, class) in classes.iter().enumerate() {
            let counts = &counts[class * columns..][..columns];
            let log_total = (counts.iter().sum::<f64>() + smoothing * columns as f64).ln();
            for (line, count) in lines.chunks_exact_mut(width).zip(counts) {
                line[place] = (count + smoothing).ln() - log_total;
            }
        }
        Self { lines, at_zero: vec![0.0; classes.len()], threshold: None }
    }

    /// `counts` is how much of each class's weight was above the threshold.
    pub fn bernoulli(counts: &[f64], weights: &[f64], classes: &[usize], smoothing: f64, threshold: f64) -> Self {
        let (width, smoothing) = (padded::<f64>(classes.len()), smoothing.max(LEAST_SMOOTHING));
        let columns = counts.len() / weights.len();
        let (mut lines, mut at_zero) = (vec![0.0; columns * width], vec![0.0; classes.len()]);
        for (place, &class) in classes.iter().enumerate() {
            let log_total = (weights[class] + 2.0 * smoothing).ln();
            for (line, &count) in lines.chunks_exact_mut(width).zip(&counts[class * columns..]) {
                let [yes, no] = [count, (weights[class] - count).max(0.0)].map(|count| (count + smoothing).ln());
                let (zero, other) = if 0.0 > threshold { (yes, no) } else { (no, yes) };
                line[place] = other - zero;
                at_zero[place] += zero - log_total;
            }
        }
        Self { lines, at_zero, threshold: Some(threshold) }
    }

    /// Sets each row's log-likelihood in each class, up to a number of the row's own.
    pub fn score(&self, x: Features<'_>, scores: &mut [f64]) {
        let (classes, width) = (self.at_zero.len(), padded::<f64>(self.at_zero.len()));
        let (rows, columns) = (scores.len() / classes, self.lines.len() / width);
        let mut sums = vec![0.0; rows * width];
        match (x, self.threshold) {
            (Features::Dense(x), None) => add_product(Strided::new(x, rows, columns), &self.lines, width, &mut sums),
            (Features::Dense(x), Some(threshold)) => {
                let flags: Vec<f64> = x.iter().map(|&value| unlike_zero(value, threshold)).collect();
                add_product(Strided::new(&flags, rows, columns), &self.lines, width, &mut sums);
            }
            (Features::Sparse(x), None) => x.add_product(&self.lines, width, &mut sums),
            (Features::Sparse(x), Some(threshold)) => {
                for (row, sums) in x.iter().zip(sums.chunks_exact_mut(width)) {
                    for (column, _) in row.iter().filter(|&(_, value)| unlike_zero(value, threshold) > 0.0) {
                        sums[..classes]
                            .iter_mut()
                            .zip(&self.lines[column * width..])
                            .for_each(|(sum, more)| *sum += more);
                    }
                }
            }
        }
        for (scores, sums) in scores.chunks_exact_mut(classes).zip(sums.chunks_exact(width)) {
            scores.iter_mut().zip(sums).zip(&self.at_zero).for_each(|((score, sum), zero)| *score = sum + zero);
        }
    }
}

/// Fails at the first negative number, and says where it is.
pub(super) fn require_counts(x: &Matrix<'_>, run: &Run) -> Result<()> {
    let Some((row, column)) = find(x, run, |_, value| value < 0.0)? else { return Ok(()) };
    Err(Error::data(format!("the input is negative at row {row}, column {column} (counted from 0), so it is no count"))
        .with_help("for measurements, use the gaussian distribution"))
}
