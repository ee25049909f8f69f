//! Exact distances, from the differences.

use crate::Real;
use crate::simd::vectorised;
use crate::sparse::SparseRow;

/// What is summed over the differences between two rows.
///
/// Terms go to eight sums by their column's number, so that a distance, and with it every tie, has
/// the same bits for dense and sparse rows and on every processor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    /// Their squares.
    Square,
    /// Their magnitudes.
    Magnitude,
    /// This power of their magnitudes.
    Power(f64),
    /// Nothing: the greatest magnitude stands for the sum.
    Greatest,
}

/// Compiles the same code for each term, so that no loop asks which it is.
macro_rules! each_term {
    ($given:expr, $term:ident => $body:expr) => {
        match $given {
            $term @ Term::Square => $body,
            $term @ Term::Magnitude => $body,
            $term @ Term::Power(_) => $body,
            $term @ Term::Greatest => $body,
        }
    };
}

impl Term {
    /// The term for one difference.
    #[inline(always)]
    pub fn of(self, difference: f64) -> f64 {
        match self {
            Self::Square => difference * difference,
            Self::Magnitude | Self::Greatest => difference.abs(),
            Self::Power(power) if power == f64::from(power as i32) => difference.abs().powi(power as i32),
            Self::Power(power) => difference.abs().powf(power),
        }
    }

    /// The difference that has this term, which is the distance that has this sum.
    pub fn root(self, sum: f64) -> f64 {
        match self {
            Self::Square => sum.sqrt(),
            Self::Magnitude | Self::Greatest => sum,
            Self::Power(power) => sum.powf(power.recip()),
        }
    }

    /// Two terms or sums together.
    #[inline(always)]
    pub fn join(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Greatest if a > b => a,
            Self::Greatest => b,
            _ => a + b,
        }
    }

    #[inline(always)]
    fn add(self, difference: f64, sum: &mut f64) {
        *sum = self.join(*sum, self.of(difference));
    }

    #[inline(always)]
    fn total(self, [a, b, c, d, e, f, g, h]: [f64; 8]) -> f64 {
        self.join(self.join(self.join(a, e), self.join(c, g)), self.join(self.join(b, f), self.join(d, h)))
    }

    /// The sums between `row` and eight points that lie column by column.
    pub fn eight(self, row: &[f64], columns: &[[f64; 8]]) -> [f64; 8] {
        let mut totals = [0.0; 8];
        vectorised!(_ => each_term!(self, term => {
            let mut sums = [[0.0; 8]; 8];
            for (column, (value, points)) in row.iter().zip(columns).enumerate() {
                for (sum, point) in sums[column % 8].iter_mut().zip(points) {
                    term.add(value - point, sum);
                }
            }
            let [a, b, c, d, e, f, g, h] = &sums;
            for (at, total) in totals.iter_mut().enumerate() {
                *total = term.total([a[at], b[at], c[at], d[at], e[at], f[at], g[at], h[at]]);
            }
        }));
        totals
    }

    /// Sets `sums[i]` to the sum between `row` and row `i` of `points`.
    pub fn dense<T: Real>(self, row: &[f64], points: &[T], sums: &mut [f64]) {
        assert_eq!(points.len(), row.len() * sums.len());
        vectorised!(_ => each_term!(self, term => for (point, sum) in points.chunks_exact(row.len()).zip(sums) {
            *sum = term.between(row, point);
        }));
    }

    #[inline(always)]
    pub(super) fn between<T: Real>(self, a: &[f64], b: &[T]) -> f64 {
        let ((a, last_a), (b, last_b), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
        for (a, b) in a.iter().zip(b) {
            for lane in 0..8 {
                self.add(a[lane] - b[lane].to_f64(), &mut sums[lane]);
            }
        }
        for ((sum, a), b) in sums.iter_mut().zip(last_a).zip(last_b) {
            self.add(a - b.to_f64(), sum);
        }
        self.total(sums)
    }

    /// The sum between two sparse rows.
    pub fn sparse(self, a: SparseRow<'_>, b: SparseRow<'_>) -> f64 {
        let (mut sums, mut others) = ([0.0; 8], b.iter().peekable());
        for (column, value) in a.iter() {
            while let Some((earlier, other)) = others.next_if(|&(at, _)| at < column) {
                self.add(other, &mut sums[earlier % 8]);
            }
            let other = others.next_if(|&(at, _)| at == column).map_or(0.0, |other| other.1);
            self.add(value - other, &mut sums[column % 8]);
        }
        others.for_each(|(column, other)| self.add(other, &mut sums[column % 8]));
        self.total(sums)
    }
}
