//! A Gaussian distribution, held so that units, offsets and a singular covariance do no harm.

use std::f64::consts::TAU;
use std::sync::OnceLock;

use schuss_core::{Archive, Block, Error, Learner, Matrix, Pass, Result, Rows, Run, Scratch};
use schuss_kernels::dense::dot;
use schuss_kernels::factor::{Cholesky, symmetric_eigen};
use schuss_kernels::gram::Gram;
use schuss_kernels::product::{Strided, add_product, padded};
use serde::Serialize;

use super::measure::Measure;
use super::{Covariance, standardised};
use crate::features::{Scaler, Statistics};

/// The variance given to a standardised direction in which the rows do not vary. It is far above
/// rounding, and so small that a row which leaves their subspace is very far away.
const FLAT: f64 = 1e-10;
/// The most columns that have a full covariance.
const MOST_COLUMNS: usize = 4096;

/// Each column's mean and standard deviation, which is 0 for a constant one.
#[derive(Clone, Debug, Serialize)]
struct Frame {
    means: Vec<f64>,
    deviations: Vec<f64>,
}

impl Frame {
    /// A constant column has no unit, so any other value in it counts as 1.
    fn standardise(&self, rows: &[f64]) -> Vec<f64> {
        let mut z = rows.to_vec();
        for row in z.chunks_exact_mut(self.means.len()) {
            for ((value, &mean), &deviation) in row.iter_mut().zip(&self.means).zip(&self.deviations) {
                *value = match deviation > 0.0 {
                    true => standardised(*value, mean, deviation),
                    false => f64::from((*value - mean).abs() > 8.0 * f64::EPSILON * mean.abs()),
                };
            }
        }
        z
    }
}

/// The weighted mean of the products of standardised columns.
#[derive(Serialize)]
struct Correlations<'a> {
    frame: &'a Frame,
    total: f64,
}

impl Pass for Correlations<'_> {
    type Sum = Gram;

    fn zero(&self) -> Gram {
        Gram::new(self.frame.means.len())
    }

    fn sum_size(&self) -> usize {
        self.frame.means.len().pow(2)
    }

    fn add(&self, block: &Block<'_>, sum: &mut Gram, scratch: &mut Scratch) {
        let z = self.frame.standardise(block.dense(scratch));
        let scales: Vec<f64> = (0..block.rows).map(|row| (block.weight(row) / self.total).sqrt()).collect();
        sum.add_dense::<f64>(&z, &vec![0.0; block.columns], &vec![0.0; block.rows], &scales, scratch);
    }
}

/// A Gaussian distribution: each column's mean and deviation, and the axes of their correlations.
#[derive(Clone, Debug)]
pub struct Density {
    frame: Frame,
    /// The variance of the standardised rows along each axis.
    variances: Vec<f64>,
    /// The axes one after another; empty if they are the columns themselves.
    axes: Vec<f64>,
    /// Takes a standardised row to its place along each axis, in that axis's deviations. Rows are padded.
    whitening: Vec<f64>,
    /// Minus the logarithm of the density at the mean.
    least_score: f64,
    /// The inverse of the correlations. Rows are padded.
    precision: OnceLock<Vec<f64>>,
}

impl Density {
    pub(super) const NAME: &str = "gaussian";

    /// The likeliest Gaussian, around zero unless it is to `centre`. To each column it adds
    /// independent noise of the deviation in `noise`.
    pub(super) fn fit(rows: &Rows<'_>, shape: Covariance, centre: bool, noise: &[f64], run: &Run) -> Result<Self> {
        let columns = rows.x().columns();
        if shape == Covariance::Full && columns > MOST_COLUMNS {
            return Err(Error::data(format!("a full covariance takes at most {MOST_COLUMNS} columns, not {columns}"))
                .with_help("use a diagonal covariance, or reduce the columns first"));
        }
        let moments = |(column, noise): (&Statistics, &f64)| {
            let deviation = if column.is_constant() { *noise } else { column.deviation.hypot(*noise) };
            if centre { (column.mean, deviation) } else { (0.0, deviation.hypot(column.mean)) }
        };
        let (means, deviations) = statistics(rows, run)?.iter().zip(noise).map(moments).unzip();
        let frame = Frame { means, deviations };
        let varies: Vec<f64> = frame.deviations.iter().map(|&deviation| f64::from(deviation > 0.0)).collect();
        if shape == Covariance::Diagonal {
            return Ok(Self::new(frame, varies, Vec::new()));
        }
        let products = rows.sum(&Correlations { frame: &frame, total: rows.total_weight() }, run)?;
        let correlation = |(a, b): (usize, usize)| if a == b { varies[a] } else { products.get(a, b) };
        let correlations: Vec<f64> =
            (0..columns * columns).map(|at| correlation((at / columns, at % columns))).collect();
        let (variances, axes) = symmetric_eigen(&correlations, columns)
            .ok_or_else(|| Error::data("the axes of the covariance could not be found"))?;
        Ok(Self::new(frame, variances, axes))
    }

    fn new(frame: Frame, variances: Vec<f64>, axes: Vec<f64>) -> Self {
        let (columns, width) = (variances.len(), padded::<f64>(variances.len()));
        let mut whitening = vec![0.0; axes.len() / columns * width];
        for (k, (axis, variance)) in axes.chunks_exact(columns).zip(&variances).enumerate() {
            let deviation = variance.max(FLAT).sqrt();
            axis.iter().enumerate().for_each(|(column, part)| whitening[column * width + k] = part / deviation);
        }
        let units: f64 = frame.deviations.iter().filter(|&&deviation| deviation > 0.0).map(|unit| unit.ln()).sum();
        let least_score = units + variances.iter().map(|variance| (TAU * variance.max(FLAT)).ln() / 2.0).sum::<f64>();
        Self { frame, variances, axes, whitening, least_score, precision: OnceLock::new() }
    }

    /// Each column's mean.
    pub fn means(&self) -> &[f64] {
        &self.frame.means
    }

    /// Each column's standard deviation, over the number of rows and not one fewer.
    pub fn deviations(&self) -> &[f64] {
        &self.frame.deviations
    }

    /// The covariance of two columns.
    pub fn covariance(&self, a: usize, b: usize) -> f64 {
        let along = self.axes.chunks_exact(self.inputs()).zip(&self.variances);
        let correlation = if a == b { 1.0 } else { along.map(|(axis, variance)| axis[a] * axis[b] * variance).sum() };
        correlation * self.deviations()[a] * self.deviations()[b]
    }

    pub(super) fn load(archive: &Archive) -> Result<Self> {
        let columns = archive.array::<f64>("means")?.len();
        let each = |name: &str| archive.finite(name, columns).map(<[f64]>::to_vec);
        let frame = Frame { means: each("means")?, deviations: each("deviations")? };
        let full = archive.field::<Covariance>("covariance")? == Covariance::Full;
        let axes = archive.finite("axes", if full { columns.saturating_mul(columns) } else { 0 })?;
        archive.require(columns > 0 && axes.iter().all(|part| part.abs() < 2.0), "it needs axes of length 1")?;
        Ok(Self::new(frame, each("variances")?, axes.to_vec()))
    }

    /// `rows` times a square matrix whose rows are padded, as those of the result are.
    fn times(&self, rows: &[f64], matrix: &[f64]) -> Vec<f64> {
        let (columns, width) = (self.inputs(), padded::<f64>(self.inputs()));
        let mut product = vec![0.0; rows.len() / columns * width];
        add_product(Strided::new(rows, rows.len() / columns, columns), matrix, width, &mut product);
        product
    }

    fn unpadded(&self, rows: &[f64]) -> Vec<f64> {
        rows.chunks_exact(padded::<f64>(self.inputs())).flat_map(|row| &row[..self.inputs()]).copied().collect()
    }

    fn precision(&self) -> &[f64] {
        self.precision.get_or_init(|| {
            let (columns, width) = (self.inputs(), padded::<f64>(self.inputs()));
            let mut transposed = vec![0.0; columns * width];
            let rows = self.unpadded(&self.whitening);
            rows.iter().enumerate().for_each(|(at, &value)| transposed[at % columns * width + at / columns] = value);
            self.times(&rows, &transposed)
        })
    }

    /// Replaces the `unknown` numbers of a row by their means, given its other numbers.
    pub(super) fn complete(&self, row: &mut [f64], unknown: &[usize]) {
        unknown.iter().for_each(|&column| row[column] = self.means()[column]);
        if self.axes.is_empty() || unknown.is_empty() {
            return;
        }
        let (z, width) = (self.frame.standardise(row), padded::<f64>(row.len()));
        let line = |column: usize| &self.precision()[column * width..][..z.len()];
        let among: Vec<f64> = unknown.iter().flat_map(|&a| unknown.iter().map(move |&b| line(a)[b])).collect();
        if let Some(among) = Cholesky::new(among, unknown.len()) {
            let mut pulls: Vec<f64> = unknown.iter().map(|&column| dot(line(column), &z)).collect();
            among.solve(&mut pulls);
            unknown.iter().zip(pulls).for_each(|(&column, pull)| row[column] -= pull * self.deviations()[column]);
        }
    }
}

/// What each column holds.
pub(super) fn statistics(rows: &Rows<'_>, run: &Run) -> Result<Vec<Statistics>> {
    Ok(Scaler::new().train(rows, None, run)?.statistics().to_vec())
}

impl Measure for Density {
    fn inputs(&self) -> usize {
        self.variances.len()
    }

    /// Mahalanobis distances.
    fn distances(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        if self.axes.is_empty() {
            let squares = self.blame(x, run)?;
            return Ok(squares.chunks_exact(x.columns()).map(|row| row.iter().sum::<f64>().sqrt()).collect());
        }
        let z = self.frame.standardise(x.dense_block(0..x.rows(), &mut Vec::new()));
        let whitened = self.times(&z, &self.whitening);
        Ok(whitened.chunks_exact(padded::<f64>(x.columns())).map(|row| dot(row, row).sqrt()).collect())
    }

    /// The squares of the whitened row, turned back so that each stays as near its own column as it can
    /// (Garthwaite and Koch, 2016). They add up to the squared distance, and columns that agree share their part.
    fn blame(&self, x: &Matrix<'_>, _: &Run) -> Result<Vec<f64>> {
        let mut z = self.frame.standardise(x.dense_block(0..x.rows(), &mut Vec::new()));
        if self.axes.is_empty() {
            z.iter_mut().zip(self.variances.iter().cycle()).for_each(|(z, variance)| *z *= *z / variance.max(FLAT));
            return Ok(z);
        }
        let (columns, width) = (x.columns(), padded::<f64>(x.columns()));
        let mut axes = vec![0.0; columns * width];
        axes.chunks_exact_mut(width)
            .zip(self.axes.chunks_exact(columns))
            .for_each(|(out, axis)| out[..columns].copy_from_slice(axis));
        let turned_back = self.unpadded(&self.times(&self.unpadded(&self.times(&z, &self.whitening)), &axes));
        Ok(turned_back.into_iter().map(|part| part * part).collect())
    }

    fn score(&self, distance: f64) -> f64 {
        self.least_score + distance * distance / 2.0
    }

    fn save(&self, archive: Archive) -> Archive {
        (archive.with_field("measure", Self::NAME))
            .with_field("covariance", if self.axes.is_empty() { Covariance::Diagonal } else { Covariance::Full })
            .with_array("means", self.frame.means.clone())
            .with_array("deviations", self.frame.deviations.clone())
            .with_array("variances", self.variances.clone())
            .with_array("axes", self.axes.clone())
    }
}
