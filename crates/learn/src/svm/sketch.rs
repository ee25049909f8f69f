//! The kernel matrix in single precision, which is over twice as fast and half as large.

use std::f64::consts::LOG2_E;

use schuss_core::{Matrix, Run};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::likeness::{Finish, PANEL, Panel};

use super::KernelFunction;
use super::cache::KernelRows;

/// With so many columns, the kernel's values are most of the work even for few rows.
const LONG: usize = 512;

/// Rows with two more columns, such that the kernel is a simple function of their inner product.
pub(super) struct Sketch {
    rows: Vec<f32>,
    depth: usize,
    finish: Finish,
    /// About how far rounding moves each row's values at most.
    pub errors: Vec<f64>,
}

impl Sketch {
    /// Whether single precision saves more than checking it costs.
    pub fn pays(rows: usize, columns: usize) -> bool {
        rows >= if columns < LONG { 600 } else { 128 }
    }

    /// `None` unless the kernel is a function of dense rows whose values are safely within range.
    pub fn new(x: &Matrix<'_>, function: KernelFunction, run: &Run) -> Option<Self> {
        const SPARSE_ENOUGH: usize = 12;
        const SAMPLE: usize = 64;
        const PART: usize = 32;
        let (columns, depth) = (x.columns(), x.columns() + 2);
        let (scale, constant, finish) = match function {
            _ if !Self::pays(x.rows(), columns) => return None,
            _ if x.stored() * SPARSE_ENOUGH < x.rows().saturating_mul(columns) => return None,
            KernelFunction::Gaussian { gamma } => ((2.0 * gamma * LOG2_E).sqrt(), None, Finish::Exponential),
            KernelFunction::Linear => (1.0, None, Finish::Power(1)),
            KernelFunction::Polynomial { gamma, degree, coef0 } => (gamma.sqrt(), Some(coef0), Finish::Power(degree)),
            _ => return None,
        };
        // Distances are the same from any origin, and round least from the middle.
        let (mut origin, mut buffer) = (vec![0.0; columns], Vec::new());
        if constant.is_none() {
            let sample = (0..SAMPLE).map(|i| i * x.rows() / SAMPLE);
            sample
                .for_each(|row| add_scaled(1.0 / SAMPLE as f64, x.dense_block(row..row + 1, &mut buffer), &mut origin));
        }
        let (mut rows, mut errors) = (vec![0.0; x.rows() * depth], vec![0.0; x.rows()]);
        run.map(rows.chunks_mut(PART * depth).zip(errors.chunks_mut(PART)).enumerate(), |(part, (rows, errors))| {
            let (mut buffer, mut scaled) = (Vec::new(), origin.clone());
            for ((number, row), error) in (part * PART..).zip(rows.chunks_exact_mut(depth)).zip(errors) {
                let given = x.dense_block::<f64>(number..number + 1, &mut buffer).iter().zip(&origin);
                for ((scaled, out), (value, origin)) in scaled.iter_mut().zip(&mut *row).zip(given) {
                    *scaled = scale * (value - origin);
                    *out = *scaled as f32;
                }
                let square = dot(&scaled, &scaled);
                row[columns..].copy_from_slice(&[constant.unwrap_or(-square) as f32 / 2.0, 1.0]);
                *error = f64::from(f32::EPSILON)
                    * match finish {
                        Finish::Exponential => 1.0 + square,
                        Finish::Power(n) => f64::from(n) * (square + constant.unwrap_or(0.0).abs()).powi(n.into()),
                    };
            }
        });
        let most = if finish == Finish::Exponential { 1e-3 } else { 1e10 };
        let is_safe = errors.iter().all(|&error| error < most) && errors.iter().any(|&error| error > 1e-20);
        is_safe.then_some(Self { rows, depth, finish, errors })
    }

    fn row(&self, row: usize) -> &[f32] {
        &self.rows[row * self.depth..][..self.depth]
    }
}

impl KernelRows for Sketch {
    type Value = f32;
    type Columns = Vec<Panel>;
    type Prepared = Vec<f32>;

    fn cost(&self) -> usize {
        // Linear rows are merged, and so never kept.
        if self.finish == Finish::Power(1) { 0 } else { self.depth + 8 }
    }

    fn columns(&self, members: &[usize], run: &Run) -> (Vec<Panel>, usize) {
        let size = if self.depth < LONG { PANEL } else { PANEL / 2 };
        (run.map(members.chunks(size), |part| Panel::new(part.iter().map(|&row| self.row(row)), self.depth)), size)
    }

    fn prepare(&self, _: &Vec<Panel>, rows: &[usize]) -> Vec<f32> {
        rows.iter().map(|&row| self.row(row)).collect::<Vec<_>>().concat()
    }

    fn merge(&self, terms: impl Iterator<Item = (usize, f64)>) -> Option<Vec<f32>> {
        (self.finish == Finish::Power(1)).then(|| {
            let mut sum = vec![0.0; self.depth];
            for (row, factor) in terms {
                sum.iter_mut().zip(self.row(row)).for_each(|(sum, &value)| *sum += factor * f64::from(value));
            }
            sum.into_iter().map(|sum| sum as f32).collect()
        })
    }

    fn fill(&self, panels: &Vec<Panel>, rows: &Vec<f32>, panel: usize, out: &mut Vec<f32>) {
        panels[panel].fill(rows, self.finish, out);
    }
}
