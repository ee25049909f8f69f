//! Rows whose columns are uncorrelated and of variance 1, laid out for the steps of ICA.

use schuss_core::{Features, Merge, Result, Rows, Run, Scratch};
use schuss_kernels::unmixing::{SHEET_ROWS, Sheet, Slope, add_steps};

use super::axes::Axes;
use super::basis::Basis;
use super::{Projection, overflow};

/// The way from rows to white ones, and back.
pub(super) struct Whitening {
    pub mean: Vec<f64>,
    pub forward: Basis,
    /// One after another, what a unit of each white column adds to a row.
    pub backward: Vec<f64>,
    pub total_variance: f64,
}

impl Whitening {
    /// For rows that are white already.
    pub fn none(columns: usize) -> Self {
        let forward = Basis::from_fn(columns, columns, |a, b| f64::from(a == b));
        Self { mean: vec![0.0; columns], backward: forward.to_vectors(), forward, total_variance: columns as f64 }
    }

    /// Onto principal axes, along each of which the rows vary.
    pub fn along(axes: &Axes<'_>) -> Self {
        let Projection { mean, components, .. } = Projection::onto(axes, &axes.eigen.values);
        let (inputs, weight) = (mean.len(), axes.scatter.weight);
        let deviations: Vec<f64> = axes.eigen.values.iter().map(|value| (value / weight).sqrt()).collect();
        Self {
            forward: Basis::from_fn(inputs, deviations.len(), |at, k| components[k * inputs + at] / deviations[k]),
            backward: components.iter().enumerate().map(|(at, loading)| loading * deviations[at / inputs]).collect(),
            total_variance: axes.scatter.trace() / weight,
            mean,
        }
    }
}

/// White rows in single precision: all their numbers are near 1, so they lose nothing that matters.
pub(super) struct WhiteRows {
    pub columns: usize,
    /// The sheets of each parallel task.
    parts: Vec<Vec<Sheet>>,
}

impl WhiteRows {
    pub fn new(rows: &Rows<'_>, whitening: &Whitening, run: &Run) -> Result<Self> {
        const MOST_PARTS: usize = 128;
        const LEAST_PART_VALUES: usize = 1 << 15;
        /// So many rows stay in the nearest cache while they are whitened.
        const PIECE: usize = 64;
        let (Whitening { mean, forward, .. }, columns) = (whitening, whitening.forward.count);
        let part = rows.len().div_ceil(MOST_PARTS).max(LEAST_PART_VALUES / columns).next_multiple_of(SHEET_ROWS);
        let per_row = rows.len() as f64 / rows.total_weight();
        let parts = run.try_map((0..rows.len()).step_by(part), |first| {
            let (mut converted, mut scratch, mut white) = (Scratch::new(), Scratch::new(), Vec::new());
            let sheet = |start: usize| {
                let end = rows.len().min(start + SHEET_ROWS);
                white.clear();
                for piece in rows.x().dense_block(start..end, &mut converted).chunks(PIECE * mean.len()) {
                    let block = (Features::Dense(piece), piece.len() / mean.len());
                    white.extend(forward.project(block, (mean, &[]), &mut scratch));
                }
                Sheet::new(&white, forward.width, columns, (start..end).map(|row| rows.weight(row) * per_row))
            };
            Ok((first..rows.len().min(first + part)).step_by(SHEET_ROWS).map(sheet).collect())
        })?;
        Ok(Self { columns, parts })
    }

    /// Where one step leads each row of `unmixing`, up to a common factor.
    pub fn step(&self, unmixing: &[f64], slope: Slope, run: &Run) -> Result<Vec<f64>> {
        let single: Vec<f32> = unmixing.iter().map(|&value| value as f32).collect();
        let parts = run.try_map(&self.parts, |sheets| {
            let mut sums = vec![0.0; single.len()];
            add_steps(sheets, &single, slope, &mut sums);
            Ok(sums)
        })?;
        let mut total = vec![0.0; single.len()];
        parts.into_iter().for_each(|sums| total.merge(sums));
        if total.iter().all(|sum| sum.is_finite()) { Ok(total) } else { Err(overflow()) }
    }
}
