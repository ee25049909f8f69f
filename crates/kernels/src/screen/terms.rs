//! Exact distances, from the differences.

use crate::Real;
use crate::simd::vectorised;
use crate::sparse::SparseRow;

/// What is summed over the differences between two rows.
///
/// Terms go to eight sums by their column's number, so that a distance, and with it every tie, has
/// the same bits for dense and sparse rows and on every processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// Their squares.
    Square,
    /// Their magnitudes.
    Magnitude,
}

impl Term {
    #[inline(always)]
    fn of(self, difference: f64) -> f64 {
        if self == Self::Square { difference * difference } else { difference.abs() }
    }

    /// Sets `sums[i]` to the sum between `row` and row `i` of `points`.
    pub fn dense<T: Real>(self, row: &[f64], points: &[T], sums: &mut [f64]) {
        assert_eq!(points.len(), row.len() * sums.len());
        vectorised!(_ => for (point, sum) in points.chunks_exact(row.len()).zip(sums) {
            *sum = match self {
                Self::Square => Self::Square.between(row, point),
                Self::Magnitude => Self::Magnitude.between(row, point),
            };
        });
    }

    #[inline(always)]
    pub(super) fn between<T: Real>(self, a: &[f64], b: &[T]) -> f64 {
        let ((a, last_a), (b, last_b), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
        for (a, b) in a.iter().zip(b) {
            for lane in 0..8 {
                sums[lane] += self.of(a[lane] - b[lane].to_f64());
            }
        }
        for ((sum, a), b) in sums.iter_mut().zip(last_a).zip(last_b) {
            *sum += self.of(a - b.to_f64());
        }
        total(sums)
    }

    /// The sum between two sparse rows.
    pub fn sparse(self, a: SparseRow<'_>, b: SparseRow<'_>) -> f64 {
        let (mut sums, mut others) = ([0.0; 8], b.iter().peekable());
        for (column, value) in a.iter() {
            while let Some((earlier, other)) = others.next_if(|&(at, _)| at < column) {
                sums[earlier % 8] += self.of(other);
            }
            sums[column % 8] += self.of(value - others.next_if(|&(at, _)| at == column).map_or(0.0, |other| other.1));
        }
        others.for_each(|(column, other)| sums[column % 8] += self.of(other));
        total(sums)
    }
}

#[inline(always)]
fn total([a, b, c, d, e, f, g, h]: [f64; 8]) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}
