//! The normal equation, by the cheapest method that keeps the digits.
//!
//! One pass and a Cholesky factorisation serve well-conditioned data. Otherwise the solution is
//! refined with residuals in extended precision, and data that is singular or nearly so is
//! factorised again by QR, which does not square the condition number.

use schuss_core::{Block, Pass, Result, Rows, Run, Scratch, Target};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::extended::{self, Extended};
use schuss_kernels::factor::Cholesky;
use schuss_kernels::gram::Gram;
use serde::Serialize;

use super::LinearRegression;
use super::model::too_large;
use super::moments::{GRAM_BLOCK_ROWS, add_products, middle, probe_rows, shift_if_dense};
use super::triangle::Spectrum;

/// Least eigenvalues of the scaled Gram matrix down to which Cholesky needs no refinement, and
/// down to which it can guide one.
const WELL_CONDITIONED: f64 = 1e-5;
const REFINABLE: f64 = 1e-11;
const MOST_REFINEMENTS: usize = 8;

/// The coefficients and then the intercept.
pub(super) fn solve(learner: &LinearRegression, rows: &Rows<'_>, run: &Run) -> Result<Vec<f64>> {
    let system = System::measure(learner, rows, run)?;
    let (noise, size) = (rounding_noise(rows), system.means.len());
    // Rounding in the input is relative to a column's distance from zero, not to its spread.
    let noise_gain = (0..size).map(|j| system.magnitudes[j] / system.scales[j]).fold(1.0, f64::max);
    let cholesky = system.factorise().map(|cholesky| (cholesky.least_eigenvalue(), cholesky));
    match cholesky.filter(|(least, _)| *least > REFINABLE.max((10.0 * noise * noise_gain).powi(2))) {
        Some((least, cholesky)) => {
            let invert = |gradient: &mut [f64]| {
                gradient.iter_mut().zip(&system.scales).for_each(|(value, scale)| *value /= scale);
                cholesky.solve(gradient);
                gradient.iter_mut().zip(&system.scales).for_each(|(value, scale)| *value /= scale);
            };
            let mut coefficients: Vec<f64> = (0..size).map(|j| system.centred(j, size)).collect();
            invert(&mut coefficients);
            let theta = system.with_intercept(coefficients);
            if least > WELL_CONDITIONED { Ok(theta) } else { system.refine(theta, invert, rows, run) }
        }
        None => {
            let spectrum = Spectrum::measure(learner, rows, system.target_mean, &system.magnitudes, noise, run)?;
            let theta = system.with_intercept(spectrum.solution());
            system.refine(theta, |gradient| spectrum.invert(gradient), rows, run)
        }
    }
}

/// The relative size below which a combination of columns is rounding error, not information.
fn rounding_noise(rows: &Rows<'_>) -> f64 {
    if rows.x().is_single_precision() { f32::EPSILON.into() } else { 2e-14 * (rows.x().columns() as f64).sqrt() }
}

/// The pass that sums `XᵀWX` and `XᵀWy`.
#[derive(Serialize)]
struct Products<'a> {
    shift: &'a [f64],
    target_shift: f64,
}

impl Pass for Products<'_> {
    type Sum = Gram;

    fn zero(&self) -> Gram {
        Gram::new(self.shift.len())
    }

    fn sum_size(&self) -> usize {
        4 * self.shift.len().pow(2)
    }

    fn least_block_rows(&self) -> usize {
        GRAM_BLOCK_ROWS
    }

    fn add(&self, block: &Block<'_>, gram: &mut Gram, scratch: &mut Scratch) {
        let target: Vec<f64> = block.numbers.iter().map(|y| y - self.target_shift).collect();
        add_products(block, self.shift, &target, (0..block.rows).map(|row| block.weight(row)), gram, scratch);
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
    fn measure(learner: &'a LinearRegression, rows: &Rows<'_>, run: &Run) -> Result<Self> {
        let shift = shift_if_dense(rows, learner.intercept);
        let target_shift = match rows.target() {
            Target::Numbers(y) if learner.intercept => middle(probe_rows(rows).into_iter().map(|row| y[row])),
            _ => 0.0,
        };
        let gram = rows.sum(&Products { shift: &shift, target_shift }, run)?;
        let size = shift.len();
        if (0..size).any(|j| !gram.get(j, j).is_finite() || !gram.get(j, size).is_finite()) {
            rows.x().require_finite(run)?;
            return Err(too_large());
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
        Ok(Self { learner, target_mean: target_shift + offsets[size], gram, offsets, means, scales, magnitudes })
    }

    /// The product of two centred columns; the one after the last is the target.
    fn centred(&self, a: usize, b: usize) -> f64 {
        self.gram.get(a, b) - self.offsets[a] * self.gram.get(b, self.means.len() + 1)
    }

    fn factorise(&self) -> Option<Cholesky> {
        let size = self.means.len();
        let mut matrix = vec![0.0; size * size];
        for (a, line) in matrix.chunks_exact_mut(size).enumerate() {
            for (b, cell) in line.iter_mut().enumerate().skip(a) {
                *cell = self.centred(a, b) / self.scales[a] / self.scales[b];
            }
            // A constant column gets a coefficient of zero, and need not count as a singularity.
            line[a] += if self.gram.get(a, a) == 0.0 { 1.0 } else { self.learner.l2 / self.scales[a].powi(2) };
        }
        Cholesky::new(matrix, size)
    }

    fn with_intercept(&self, mut coefficients: Vec<f64>) -> Vec<f64> {
        coefficients.push(self.target_mean - extended::dot(&self.means, &coefficients).round());
        coefficients
    }

    /// Takes Newton steps from exact residuals for as long as they shrink.
    fn refine(&self, mut theta: Vec<f64>, invert: impl Fn(&mut [f64]), rows: &Rows<'_>, run: &Run) -> Result<Vec<f64>> {
        let size = self.means.len();
        let scaled_length = |v: &[f64]| v.iter().zip(&self.scales).map(|(v, s)| (v * s).powi(2)).sum::<f64>().sqrt();
        let mut last_length = f64::INFINITY;
        for _ in 0..MOST_REFINEMENTS {
            let sums = rows.sum(&Residuals { theta: &theta }, run)?;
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
                theta[size] += sums[size].round() / rows.total_weight() - dot(&self.means, &step);
            }
            if length <= 1e-13 * scaled_length(&theta) {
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
