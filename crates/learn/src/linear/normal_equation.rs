//! The normal equation, by the cheapest method that keeps the digits.
//!
//! One pass and a Cholesky factorisation serve well-conditioned data; if it is large, the pass is
//! in single precision and the solution is refined in double. Otherwise the solution is refined
//! with residuals in extended precision, and data that is singular or nearly so is factorised again
//! by QR, which does not square the condition number.

use schuss_core::{Block, Pass, Result, Rows, Run, Scratch, Target};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::extended::{self, Extended};
use schuss_kernels::factor::Cholesky;
use schuss_kernels::gram::Gram;
use serde::Serialize;

use super::LinearRegression;
use super::conjugate_gradient::Errors;
use super::model::too_large;
use super::moments::{
    GRAM_BLOCK_ROWS, add_products, gram_sum_size, middle, probe_rows, shift_if_dense, suits_single_precision,
};
use super::triangle::Spectrum;

/// Least eigenvalues of the scaled Gram matrix down to which Cholesky needs no refinement, and
/// down to which it can guide one.
const WELL_CONDITIONED: f64 = 1e-5;
const REFINABLE: f64 = 1e-11;
/// The same for products in single precision, and their relative error.
const REFINABLE_FROM_SINGLE: f64 = 1e-4;
const SINGLE_ERROR: f64 = 1e-6;
const MOST_REFINEMENTS: usize = 8;

/// The coefficients and then the intercept.
pub(super) fn solve(learner: &LinearRegression, rows: &Rows<'_>, run: &Run) -> Result<Vec<f64>> {
    let (x, noise) = (rows.x(), rounding_noise(rows));
    let worth_a_second_pass = !x.is_sparse() && x.columns() >= 96 && x.rows() >= 32 * x.columns();
    if worth_a_second_pass
        && let Some(system) = System::measure(learner, rows, true, run)?
        && let Some((least, cholesky)) = system.factorise(noise).filter(|(least, _)| *least > REFINABLE_FROM_SINGLE)
    {
        let residuals =
            |theta: &[f64]| Ok(Errors::sum(theta, true, rows, run)?.into_iter().map(|sum| (-sum).into()).collect());
        return system.refine(
            system.solution(&cholesky),
            |v| system.invert(&cholesky, v),
            residuals,
            SINGLE_ERROR / least,
        );
    }

    let Some(system) = System::measure(learner, rows, false, run)? else {
        x.require_finite(run)?;
        return Err(too_large());
    };
    let residuals = |theta: &[f64]| rows.sum(&Residuals { theta }, run);
    match system.factorise(noise).filter(|(least, _)| *least > REFINABLE) {
        Some((least, cholesky)) if least > WELL_CONDITIONED => Ok(system.solution(&cholesky)),
        Some((_, cholesky)) => {
            system.refine(system.solution(&cholesky), |v| system.invert(&cholesky, v), residuals, 1.0)
        }
        None => {
            let spectrum = Spectrum::measure(learner, rows, system.target_mean, &system.magnitudes, noise, run)?;
            system.refine(system.with_intercept(spectrum.solution()), |v| spectrum.invert(v), residuals, 1.0)
        }
    }
}

/// The relative size below which a combination of columns is rounding error, not information.
fn rounding_noise(rows: &Rows<'_>) -> f64 {
    if rows.x().is_single_precision() { f32::EPSILON.into() } else { 2e-14 * (rows.x().columns() as f64).sqrt() }
}

/// The weighted products of the shifted columns and target.
pub(super) fn products(rows: &Rows<'_>, shift: &[f64], target_shift: f64, run: &Run) -> Result<Gram> {
    rows.sum(&Products { rows: rows.len(), shift, target_shift, single_precision: false }, run)
}

/// The pass that sums `XᵀWX` and `XᵀWy`.
#[derive(Serialize)]
struct Products<'a> {
    rows: usize,
    shift: &'a [f64],
    target_shift: f64,
    single_precision: bool,
}

impl Pass for Products<'_> {
    type Sum = Gram;

    fn zero(&self) -> Gram {
        Gram::new(self.shift.len())
    }

    fn sum_size(&self) -> usize {
        gram_sum_size(self.rows, self.shift.len())
    }

    fn least_block_rows(&self) -> usize {
        GRAM_BLOCK_ROWS
    }

    fn add(&self, block: &Block<'_>, gram: &mut Gram, scratch: &mut Scratch) {
        let target: Vec<f64> = block.numbers.iter().map(|y| y - self.target_shift).collect();
        let weights = (0..block.rows).map(|row| block.weight(row));
        match self.single_precision {
            true => add_products::<f32>(block, self.shift, &target, weights, gram, scratch),
            false => add_products::<f64>(block, self.shift, &target, weights, gram, scratch),
        }
    }
}

/// The normal equation of the centred columns.
struct System<'a> {
    learner: &'a LinearRegression,
    gram: Gram,
    /// The means of the shifted columns and target; zeros without an intercept.
    offsets: Vec<f64>,
    means: Vec<f64>,
    target_mean: f64,
    /// The lengths of the shifted columns, penalty included; 1 for a column of zeros.
    scales: Vec<f64>,
    /// The same for the columns as given.
    magnitudes: Vec<f64>,
}

impl<'a> System<'a> {
    /// `None` if a sum is not finite, or does not suit the precision.
    fn measure(
        learner: &'a LinearRegression,
        rows: &Rows<'_>,
        single_precision: bool,
        run: &Run,
    ) -> Result<Option<Self>> {
        let shift = shift_if_dense(rows, learner.intercept);
        let target_shift = match rows.target() {
            Target::Numbers(y) if learner.intercept => middle(probe_rows(rows).into_iter().map(|row| y[row])),
            _ => 0.0,
        };
        let gram = rows.sum(&Products { rows: rows.len(), shift: &shift, target_shift, single_precision }, run)?;
        let size = shift.len();
        let finite = (0..size).all(|j| gram.get(j, j).is_finite() && gram.get(j, size).is_finite());
        if !finite || (single_precision && !suits_single_precision(&gram, rows, &shift)) {
            return Ok(None);
        }
        let weight = gram.get(size + 1, size + 1);
        let offsets: Vec<f64> =
            (0..=size).map(|j| f64::from(learner.intercept) * gram.get(j, size + 1) / weight).collect();
        let means: Vec<f64> = shift.iter().zip(&offsets).map(|(shift, offset)| shift + offset).collect();
        let length = |square: f64| if square > 0.0 { square.sqrt() } else { 1.0 };
        let scales: Vec<f64> = (0..size).map(|j| length(gram.get(j, j) + learner.l2)).collect();
        let magnitude = |j: usize| match gram.get(j, j) {
            0.0 => scales[j],
            _ => scales[j].hypot(shift[j] * weight.sqrt()),
        };
        let magnitudes = (0..size).map(magnitude).collect();
        Ok(Some(Self { learner, target_mean: target_shift + offsets[size], gram, offsets, means, scales, magnitudes }))
    }

    /// The product of two centred columns; the one after the last is the target.
    fn centred(&self, a: usize, b: usize) -> f64 {
        self.gram.get(a, b) - self.offsets[a] * self.gram.get(b, self.means.len() + 1)
    }

    /// The least eigenvalue and the factor, unless the input's rounding `noise` could be all that
    /// keeps the matrix from being singular.
    fn factorise(&self, noise: f64) -> Option<(f64, Cholesky)> {
        let size = self.means.len();
        let mut matrix = vec![0.0; size * size];
        for (a, line) in matrix.chunks_exact_mut(size).enumerate() {
            for (b, cell) in line.iter_mut().enumerate().skip(a) {
                *cell = self.centred(a, b) / self.scales[a] / self.scales[b];
            }
            // A constant column gets a coefficient of zero, and need not count as a singularity.
            line[a] += if self.gram.get(a, a) == 0.0 { 1.0 } else { self.learner.l2 / self.scales[a].powi(2) };
        }
        let cholesky = Cholesky::new(matrix, size)?;
        // Rounding is relative to a column's distance from zero, not to its spread.
        let noise = noise * (0..size).map(|j| self.magnitudes[j] / self.scales[j]).fold(1.0, f64::max);
        Some((cholesky.least_eigenvalue(), cholesky)).filter(|(least, _)| *least > (10.0 * noise).powi(2))
    }

    fn invert(&self, cholesky: &Cholesky, vector: &mut [f64]) {
        vector.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value /= scale);
        cholesky.solve(vector);
        vector.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value /= scale);
    }

    fn solution(&self, cholesky: &Cholesky) -> Vec<f64> {
        let mut coefficients: Vec<f64> = (0..self.means.len()).map(|j| self.centred(j, self.means.len())).collect();
        self.invert(cholesky, &mut coefficients);
        self.with_intercept(coefficients)
    }

    fn with_intercept(&self, mut coefficients: Vec<f64>) -> Vec<f64> {
        coefficients.push(self.target_mean - extended::dot(&self.means, &coefficients).round());
        coefficients
    }

    /// Takes Newton steps for as long as they shrink. Each leaves at most `contraction` of the error.
    fn refine(
        &self,
        mut theta: Vec<f64>,
        invert: impl Fn(&mut [f64]),
        residuals: impl Fn(&[f64]) -> Result<Vec<Extended>>,
        contraction: f64,
    ) -> Result<Vec<f64>> {
        let size = self.means.len();
        let scaled_length = |v: &[f64]| v.iter().zip(&self.scales).map(|(v, s)| (v * s).powi(2)).sum::<f64>().sqrt();
        let mut last_length = f64::INFINITY;
        for _ in 0..MOST_REFINEMENTS {
            let sums = residuals(&theta)?;
            let centre = |j: usize| {
                let mut sum = sums[j];
                sum.add_scaled(-self.means[j], sums[size]);
                sum.add_product(-self.learner.l2, theta[j]);
                if self.gram.get(j, j) == 0.0 { 0.0 } else { sum.round() }
            };
            let mut step: Vec<f64> = (0..size).map(centre).collect();
            invert(&mut step);
            let length = scaled_length(&step);
            if length.is_nan() || length > last_length / 2.0 {
                break;
            }
            add_scaled(1.0, &step, &mut theta[..size]);
            if self.learner.intercept {
                theta[size] += sums[size].round() / self.gram.get(size + 1, size + 1) - dot(&self.means, &step);
            }
            if length * contraction <= 1e-12 * scaled_length(&theta) {
                break;
            }
            last_length = length;
        }
        Ok(theta)
    }
}

/// The pass that sums each column, and then a constant, times the weighted residuals.
#[derive(Serialize)]
struct Residuals<'a> {
    theta: &'a [f64],
}

impl Pass for Residuals<'_> {
    type Sum = Vec<Extended>;

    fn zero(&self) -> Vec<Extended> {
        vec![Extended::default(); self.theta.len()]
    }

    fn sum_size(&self) -> usize {
        self.theta.len()
    }

    fn add(&self, block: &Block<'_>, sums: &mut Vec<Extended>, scratch: &mut Scratch) {
        let (coefficients, intercept) = (&self.theta[..block.columns], self.theta[block.columns]);
        for (i, row) in block.dense(scratch).chunks_exact(block.columns).enumerate() {
            let mut excess = extended::dot(row, coefficients);
            excess.add_product(1.0, intercept);
            excess.add_product(-1.0, block.numbers[i]);
            let residual = -excess.round() * block.weight(i);
            extended::add_scaled(residual, row, sums);
            sums[block.columns].add_product(1.0, residual);
        }
    }
}
