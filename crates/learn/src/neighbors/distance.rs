//! The distances, and how rows are made ready for them.

use std::ops::Range;

use schuss_core::{Choice, Matrix};
use schuss_kernels::distances::Compressed;
use schuss_kernels::screen::Term;
use serde::{Deserialize, Serialize};

/// How far apart two rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distance {
    /// The straight line.
    Euclidean,
    /// The sum of the columns' differences.
    Manhattan,
    /// 1 less the cosine of the angle between them. A row of zeros is at 1 from every row.
    Cosine,
    /// The greatest of the columns' differences.
    Chebyshev,
    /// The root of the sum of a power of the columns' differences.
    Minkowski,
}

impl Distance {
    /// What is summed. For cosines, that is between rows scaled to length 1.
    pub(super) fn term(self, power: f64) -> Term {
        match self {
            Self::Euclidean | Self::Cosine => Term::Square,
            Self::Manhattan => Term::Magnitude,
            Self::Chebyshev => Term::Greatest,
            Self::Minkowski => Term::Power(power),
        }
    }

    /// Makes a row ready to be measured, and returns whether it is one that has no direction.
    fn prepare(self, row: &mut [f64]) -> bool {
        if self != Self::Cosine {
            return false;
        }
        let largest = row.iter().fold(0.0, |largest, value| value.abs().max(largest));
        if largest > 0.0 {
            row.iter_mut().for_each(|value| *value /= largest);
            // Summed in order, so that zeros between the numbers change no bit.
            let length = row.iter().map(|value| value * value).sum::<f64>().sqrt();
            row.iter_mut().for_each(|value| *value /= length);
        }
        largest == 0.0
    }

    /// Prepared dense rows. Those that have no direction are NaN.
    pub(super) fn dense<'a>(self, x: &'a Matrix<'_>, rows: Range<usize>, scratch: &'a mut Vec<f64>) -> &'a [f64] {
        if self != Self::Cosine {
            return x.dense_block(rows, scratch);
        }
        *scratch = x.dense_block(rows, &mut Vec::new()).to_vec();
        for row in scratch.chunks_exact_mut(x.columns()) {
            if self.prepare(row) {
                row.fill(f64::NAN);
            }
        }
        scratch
    }

    /// Prepared sparse rows, and which of them have no direction.
    pub(super) fn sparse(self, x: &Matrix<'_>, rows: Range<usize>) -> (Compressed, Vec<bool>) {
        let mut all = Compressed::new(x.block(rows, &mut Vec::new()), x.columns());
        let blank = all.offsets.windows(2).map(|ends| self.prepare(&mut all.values[ends[0]..ends[1]])).collect();
        (all, blank)
    }
}
