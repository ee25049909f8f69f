//! A short vector for each user or item.

use schuss_core::{Archive, Error, Result, Rng, Run};
use schuss_kernels::product::{Strided, add_product, padded};

/// The rows of one parallel task.
pub(super) const BLOCK: usize = 192;

/// Rows of one length in single precision: factors or features.
#[derive(Clone, Debug, PartialEq)]
pub struct Vectors {
    width: usize,
    pub(super) values: Vec<f32>,
}

impl Vectors {
    /// From finite numbers, one row after another.
    pub fn new(width: usize, values: Vec<f32>) -> Result<Self> {
        if width == 0 || !values.len().is_multiple_of(width) || !values.iter().all(|value| value.is_finite()) {
            return Err(Error::data(format!("vectors need whole rows of {width} finite numbers, and at least one")));
        }
        Ok(Self { width, values })
    }

    pub(super) fn zeros(rows: usize, width: usize) -> Self {
        Self { width, values: vec![0.0; rows * width] }
    }

    /// `fill` gets each row's number and its zeros.
    pub(super) fn from_fn(rows: usize, width: usize, mut fill: impl FnMut(usize, &mut [f32])) -> Self {
        let mut vectors = Self::zeros(rows, width);
        vectors.values.chunks_mut(width).enumerate().for_each(|(row, out)| fill(row, out));
        vectors
    }

    /// A bias of zero and then random factors in each row.
    pub(super) fn random(rows: usize, width: usize, spread: f32, mut rng: Rng) -> Self {
        Self::from_fn(rows, width, |_, out| out[1..].fill_with(|| spread * rng.normal() as f32))
    }

    /// The length of a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.values.len() / self.width
    }

    /// Every number, one row after another.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// One row.
    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.width..][..self.width]
    }

    pub(super) fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.width..][..self.width]
    }

    /// Each row of `self`, followed by that of `other`.
    pub(super) fn beside(&self, other: &Self) -> Self {
        Self::from_fn(self.rows(), self.width + other.width, |row, out| {
            out[..self.width].copy_from_slice(self.row(row));
            out[self.width..].copy_from_slice(other.row(row));
        })
    }

    /// The mean and the variance of each column, with a weight for each of the first rows.
    pub(super) fn moments(&self, weights: impl Iterator<Item = f64>) -> Vec<[f64; 2]> {
        let (mut sums, mut total) = (vec![[0.0; 2]; self.width], 1e-300);
        for (row, weight) in self.values.chunks(self.width).zip(weights) {
            total += weight;
            for ([sum, squares], &value) in sums.iter_mut().zip(row) {
                *sum += weight * f64::from(value);
                *squares += weight * f64::from(value).powi(2);
            }
        }
        sums.iter().map(|[sum, squares]| [sum / total, (squares / total - (sum / total).powi(2)).max(0.0)]).collect()
    }

    /// The sum of each row's outer product.
    pub(super) fn gram(&self, run: &Run) -> Vec<f64> {
        let (width, stride) = (self.width, padded::<f32>(self.width));
        let parts = run.map(self.values.chunks(16 * BLOCK * width), |part| {
            let mut total = vec![0.0; width * width];
            for block in part.chunks(BLOCK * width) {
                let (rows, mut sum) = (block.len() / width, vec![0.0; width * stride]);
                add_product(Strided::new(block, rows, width).transposed(), &widened(block, width), stride, &mut sum);
                let cells = sum.chunks(stride).flat_map(|line| &line[..width]);
                total.iter_mut().zip(cells).for_each(|(total, &cell)| *total += f64::from(cell));
            }
            total
        });
        (0..width * width).map(|at| parts.iter().map(|part| part[at]).sum()).collect()
    }

    /// These rows times a matrix with a row for each of their columns.
    pub(super) fn times(&self, matrix: &Self, run: &Run) -> Self {
        let (right, stride) = (widened(&matrix.values, matrix.width), padded::<f32>(matrix.width));
        let mut product = Self::zeros(self.rows(), matrix.width);
        let blocks = self.values.chunks(BLOCK * self.width).zip(product.values.chunks_mut(BLOCK * matrix.width));
        run.map(blocks, |(block, out)| {
            let mut sum = vec![0.0; block.len() / self.width * stride];
            add_product(Strided::new(block, block.len() / self.width, self.width), &right, stride, &mut sum);
            let lines = out.chunks_mut(matrix.width).zip(sum.chunks(stride));
            lines.for_each(|(out, line)| out.copy_from_slice(&line[..matrix.width]));
        });
        product
    }

    /// The array called `name`, which must be so many rows.
    pub(super) fn load(archive: &Archive, name: &str, rows: usize) -> Result<Self> {
        let values: &[f32] = archive.array(name)?;
        let vectors = Self::new(values.len() / rows.max(1), values.to_vec()).ok();
        let sound = vectors.filter(|vectors| vectors.rows() == rows && vectors.width <= 4096);
        sound.ok_or_else(|| archive.inconsistent(&format!("array {name:?} should hold {rows} finite vectors")))
    }
}

/// Rows of `width` numbers, padded to whole SIMD vectors.
fn widened(rows: &[f32], width: usize) -> Vec<f32> {
    let stride = padded::<f32>(width);
    Vectors::from_fn(rows.len() / width, stride, |row, out| out[..width].copy_from_slice(&rows[row * width..][..width]))
        .values
}
