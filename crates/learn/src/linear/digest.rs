//! A few rows that have the weight, the means and the products of very many.
//!
//! Least squares, PCA and Gaussians depend on nothing else, so they learn the same from these.

use schuss_core::{Error, Matrix, Merge, Result, Rows, Run};
use schuss_kernels::factor::{Cholesky, Svd, qr_triangle};
use serde::{Deserialize, Serialize};

use super::model::too_large;
use super::moments::{MOST_GRAM_COLUMNS, middle, probe_rows, shift_if_dense, typical_row};
use super::{normal_equation, triangle};
use crate::distributed::{Question, Spread, Turn};

/// Below this least eigenvalue of the scaled products, summing them has lost too many digits.
const WELL_CONDITIONED: f64 = 1e-5;

/// Asks for the [`Digest`] of the columns, and of the target or else a column of zeros.
#[derive(Serialize, Deserialize)]
pub(super) struct Condense {
    with_target: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Digest {
    weight: f64,
    means: Vec<f64>,
    /// Lines whose products are those of the rows around their means.
    root: Vec<f64>,
}

impl Merge for Digest {
    fn merge(&mut self, later: Self) {
        if self.weight == 0.0 {
            *self = later;
        } else if later.weight > 0.0 {
            let share = later.weight / (self.weight + later.weight);
            self.root.extend(later.root);
            for (mean, other) in self.means.iter_mut().zip(later.means) {
                self.root.push((self.weight * share).sqrt() * (other - *mean));
                *mean += share * (other - *mean);
            }
            (self.root, self.weight) = (qr_triangle(&self.root, self.means.len()), self.weight + later.weight);
        }
    }
}

impl Question for Condense {
    const NAME: &'static str = "condense";
    type Answer = Digest;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Digest> {
        turn.sum(|part| {
            let rows = part.rows.with_features(part.rows.x().view())?;
            let rows = if self.with_target { rows } else { rows.with_numbers(vec![0.0; part.rows.len()])? };
            if rows.total_weight() > 0.0 { Digest::of(&rows, turn.run) } else { Ok(Digest::default()) }
        })
    }
}

impl Digest {
    fn of(rows: &Rows<'_>, run: &Run) -> Result<Self> {
        let target_shift = middle(probe_rows(rows).into_iter().map(|row| rows.target().numbers()[row]));
        let shift = shift_if_dense(rows, true);
        let (gram, size) = (normal_equation::products(rows, &shift, target_shift, run)?, shift.len() + 1);
        let scales = Vec::from_iter((0..size).map(|j| gram.get(j, j).sqrt()));
        if !scales.iter().all(|scale| scale.is_finite()) {
            rows.x().require_finite(run)?;
            return Err(too_large());
        }
        let weight = gram.get(size, size);
        let scaled = |(a, b): (usize, usize)| match scales[a] * scales[b] {
            0.0 => f64::from(a == b),
            scale => (gram.get(a, b) - gram.get(a, size) / weight * gram.get(b, size)) / scale,
        };
        let matrix = (0..size * size).map(|at| scaled((at / size, at % size))).collect();
        let means =
            shift.iter().chain([&target_shift]).enumerate().map(|(j, shift)| shift + gram.get(j, size) / weight);
        if let Some(cholesky) = Cholesky::new(matrix, size).filter(|own| own.least_eigenvalue() > WELL_CONDITIONED) {
            let cell = |(a, b): (usize, usize)| b.checked_sub(a).map_or(0.0, |at| cholesky.row(a)[at] * scales[b]);
            let root = (0..size * size).map(|at| cell((at / size, at % size))).collect();
            return Ok(Self { weight, means: means.collect(), root });
        }
        let shift = typical_row(rows, true);
        let lines = triangle::of_rows(rows, &shift, target_shift, run)?;
        let (sums, centred) = lines.split_at(size + 1);
        let means = shift.iter().chain([&target_shift]).zip(&sums[1..]).map(|(shift, sum)| shift + sum / sums[0]);
        let root = centred.chunks_exact(size + 1).flat_map(|line| &line[1..]).copied().collect();
        Ok(Self { weight, means: means.collect(), root })
    }

    /// Takes out the combinations of columns that are no more than the rounding of single precision,
    /// as a learner would that saw the rows in that precision.
    fn forget_rounding(&mut self) {
        let (size, columns) = (self.means.len(), self.means.len() - 1);
        let length = |j: usize| {
            let cells = self.root[j..].iter().step_by(size);
            cells.fold(self.means[j] * self.weight.sqrt(), |all, cell| cell.hypot(all)).max(f64::MIN_POSITIVE)
        };
        let lengths = Vec::from_iter((0..columns).map(length));
        let varies = Vec::from_iter((0..columns).map(|j| self.root[j..].iter().step_by(size).any(|&cell| cell != 0.0)));
        let scaled =
            self.root.chunks_exact(size).flat_map(|line| line.iter().zip(&lengths).map(|(cell, by)| cell / by));
        let Some(Svd { values, left, right }) = Svd::new(&Vec::from_iter(scaled), columns) else { return };
        let each = values.iter().zip(left.chunks_exact(size).zip(right.chunks_exact(columns)));
        for (value, (left, right)) in each.filter(|(value, _)| (1e-14..f32::EPSILON.into()).contains(*value)) {
            for (line, amount) in self.root.chunks_exact_mut(size).zip(left) {
                (0..columns).filter(|&j| varies[j]).for_each(|j| line[j] -= value * amount * right[j] * lengths[j]);
            }
        }
    }
}

/// Two rows for each column, which stand for all of `rows`.
pub(crate) fn stand_ins(rows: &Spread<'_>, with_target: bool) -> Result<Rows<'static>> {
    let (columns, size) = (rows.columns(), rows.columns() + 1);
    if columns > MOST_GRAM_COLUMNS {
        let cause = format!("the partitions would send a number for every two of the {columns} columns");
        return Err(Error::data(format!("{cause}, and the most columns for that are {MOST_GRAM_COLUMNS}"))
            .with_help("use fewer columns, or fit on one machine"));
    }
    let mut digest = rows.ask(&Condense { with_target })?;
    digest.root.resize(size * size, 0.0);
    if rows.all.single_precision {
        digest.forget_rounding();
    }
    let (reach, mut x, mut y) = ((size as f64 / digest.weight).sqrt(), Vec::new(), Vec::new());
    for (line, sign) in digest.root.chunks_exact(size).flat_map(|line| [(line, 1.0), (line, -1.0)]) {
        x.extend(digest.means.iter().zip(line).map(|(mean, cell)| mean + sign * reach * cell));
        y.extend(x.pop());
    }
    let rows = Rows::new(Matrix::new(2 * size, columns, x)?);
    let rows = if with_target { rows.with_numbers(y)? } else { rows };
    rows.with_weights(vec![digest.weight / (2 * size) as f64; 2 * size])
}
