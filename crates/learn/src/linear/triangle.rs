//! Least squares for columns that are dependent or nearly so: QR by blocks, then an SVD.

use schuss_core::{Block, Error, Merge, Pass, Result, Rows, Run, Scratch};
use schuss_kernels::dense::{add_rows, dot, times_vector};
use schuss_kernels::factor::{Svd, qr_triangle};
use serde::Serialize;

use super::LinearRegression;
use super::moments::typical_row;

/// The `R` of the rows so far. Two stacked and factorised again give the `R` of both.
struct Triangle {
    width: usize,
    lines: Vec<f64>,
}

impl Merge for Triangle {
    fn merge(&mut self, later: Self) {
        self.lines.extend(later.lines);
        self.lines = qr_triangle(&self.lines, self.width);
    }
}

/// The pass that factorises the weighted rows `[1, (x − shift) / scale, y]`. Putting the constant
/// first leaves the rest of the triangle centred.
#[derive(Serialize)]
struct Factorise<'a> {
    intercept: bool,
    shift: &'a [f64],
    scales: &'a [f64],
    target_shift: f64,
}

impl Factorise<'_> {
    fn width(&self) -> usize {
        usize::from(self.intercept) + self.shift.len() + 1
    }
}

impl Pass for Factorise<'_> {
    type Sum = Triangle;

    fn zero(&self) -> Triangle {
        Triangle { width: self.width(), lines: Vec::new() }
    }

    fn sum_size(&self) -> usize {
        self.width().pow(2)
    }

    fn least_block_rows(&self) -> usize {
        4 * self.width()
    }

    fn add(&self, block: &Block<'_>, triangle: &mut Triangle, scratch: &mut Scratch) {
        let mut lines = Vec::with_capacity(block.rows * triangle.width);
        for (i, row) in block.dense(scratch).chunks_exact(block.columns).enumerate() {
            let root = block.weight(i).sqrt();
            lines.extend(self.intercept.then_some(root));
            lines.extend(
                row.iter().zip(self.shift).zip(self.scales).map(|((x, shift), scale)| root * (x - shift) / scale),
            );
            lines.push(root * (block.numbers[i] - self.target_shift));
        }
        triangle.merge(Triangle { width: triangle.width, lines });
    }
}

/// The lines of the `R` of the weighted rows `[1, x − shift, y − target_shift]`.
pub(super) fn of_rows(rows: &Rows<'_>, shift: &[f64], target_shift: f64, run: &Run) -> Result<Vec<f64>> {
    Ok(rows.sum(&Factorise { intercept: true, shift, scales: &vec![1.0; shift.len()], target_shift }, run)?.lines)
}

/// The singular values and vectors of the scaled, centred and penalised columns.
pub(super) struct Spectrum<'a> {
    scales: &'a [f64],
    /// The singular values above the noise, and their right vectors.
    values: Vec<f64>,
    directions: Vec<f64>,
    /// The target's component along each left vector.
    target: Vec<f64>,
    /// An orthonormal basis, in the columns' own units, of the changes that alter no prediction.
    idle: Vec<f64>,
}

impl<'a> Spectrum<'a> {
    /// Rank is decided after dividing by `scales`, so that a column in small units is not dropped.
    pub fn measure(
        learner: &LinearRegression,
        rows: &Rows<'_>,
        target_shift: f64,
        scales: &'a [f64],
        noise: f64,
        run: &Run,
    ) -> Result<Self> {
        let (size, skipped) = (scales.len(), usize::from(learner.intercept));
        let shift = typical_row(rows, learner.intercept);
        let triangle =
            rows.sum(&Factorise { intercept: learner.intercept, shift: &shift, scales, target_shift }, run)?;
        let (mut matrix, mut target) = (Vec::new(), Vec::new());
        for line in triangle.lines.chunks_exact(triangle.width).skip(skipped) {
            matrix.extend(&line[skipped..][..size]);
            target.push(line[skipped + size]);
        }
        // The penalty is one more row for each column. Without one, zeros still make the SVD full.
        for (j, scale) in scales.iter().enumerate() {
            if learner.l2 > 0.0 || target.len() < size {
                matrix.extend((0..size).map(|k| if k == j { learner.l2.sqrt() / scale } else { 0.0 }));
                target.push(0.0);
            }
        }
        let failed = || Error::data("the singular value decomposition of the columns did not converge");
        let Svd { mut values, left, right: mut directions } = Svd::new(&matrix, size).ok_or_else(failed)?;
        values.retain(|&value| value > noise);
        let target = left.chunks_exact(target.len()).take(values.len()).map(|vector| dot(vector, &target)).collect();
        let idle = unscaled_basis(directions.split_off(values.len() * size), scales, noise);
        Ok(Self { scales, values, directions, target, idle })
    }

    /// The shortest coefficients that fit best.
    pub fn solution(&self) -> Vec<f64> {
        self.combine(self.target.iter().zip(&self.values).map(|(target, value)| target / value).collect())
    }

    /// Multiplies by the pseudo-inverse of the normal equation's matrix.
    pub fn invert(&self, gradient: &mut [f64]) {
        gradient.iter_mut().zip(self.scales).for_each(|(slope, scale)| *slope /= scale);
        let mut amounts = vec![0.0; self.values.len()];
        times_vector(&self.directions, gradient, &mut amounts);
        amounts.iter_mut().zip(&self.values).for_each(|(amount, value)| *amount /= value * value);
        gradient.copy_from_slice(&self.combine(amounts));
    }

    fn combine(&self, amounts: Vec<f64>) -> Vec<f64> {
        let mut coefficients = vec![0.0; self.scales.len()];
        add_rows(&self.directions, &amounts, &mut coefficients);
        coefficients.iter_mut().zip(self.scales).for_each(|(coefficient, scale)| *coefficient /= scale);
        let excess: Vec<f64> = self.idle.chunks_exact(self.scales.len()).map(|v| -dot(v, &coefficients)).collect();
        add_rows(&self.idle, &excess, &mut coefficients);
        coefficients
    }
}

/// An orthonormal basis of the same directions as the scaled `vectors`, in the columns' own units.
fn unscaled_basis(mut vectors: Vec<f64>, scales: &[f64], noise: f64) -> Vec<f64> {
    let size = scales.len();
    if vectors.is_empty() {
        return vectors;
    }
    for (j, scale) in scales.iter().enumerate() {
        // A column that takes no part in a dependency must get exact zeros: small units would
        // blow its rounding errors up.
        let involved = vectors[j..].iter().step_by(size).any(|part| part.abs() > noise.sqrt() / 10.0);
        vectors[j..].iter_mut().step_by(size).for_each(|part| *part *= f64::from(involved) / scale);
    }
    // Gram-Schmidt only combines the given vectors, so each result still alters no prediction,
    // however different the units are. Twice over makes it orthogonal to working precision.
    for k in 0..vectors.len() / size {
        let (done, rest) = vectors.split_at_mut(k * size);
        let (vector, mut overlaps) = (&mut rest[..size], vec![0.0; k]);
        for _ in 0..2 {
            times_vector(done, vector, &mut overlaps);
            overlaps.iter_mut().for_each(|overlap| *overlap = -*overlap);
            add_rows(done, &overlaps, vector);
        }
        let length = dot(vector, vector).sqrt().max(f64::MIN_POSITIVE);
        vector.iter_mut().for_each(|part| *part /= length);
    }
    vectors
}
