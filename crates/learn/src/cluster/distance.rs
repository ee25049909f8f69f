//! The ways to measure how far a row is from a centre.

use std::borrow::Cow;

use schuss_core::{Choice, Error, Features, Matrix, Result, Rows, Run};
use serde::{Deserialize, Serialize};

/// How far a row is from a centre. Each has its own kind of best centre.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Choice, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distance {
    /// The straight line. Centres are means, which minimise its square.
    #[default]
    Euclidean,
    /// One less the cosine of the angle, so a row's length does not count. Centres are mean
    /// directions, of length 1. A row of zeros is at 1 from everything, and moves no centre.
    Cosine,
    /// The sum of the columns' differences. Centres are medians, which stray rows hardly move.
    Manhattan,
}

impl Distance {
    /// The rows to train on. Those for the cosine have length 1, since their squared Euclidean
    /// distance is then twice the one wanted.
    pub(super) fn prepare<'a>(self, rows: &'a Rows<'a>, run: &Run) -> Result<Cow<'a, Rows<'a>>> {
        rows.x().require_finite(run)?;
        if self != Self::Cosine {
            return Ok(Cow::Borrowed(rows));
        }
        fn directions(rows: &Rows<'_>) -> Result<Rows<'static>> {
            let (x, has_direction) = unit_rows(rows.x())?;
            let weights = has_direction.iter().enumerate().map(|(row, &has)| f64::from(has) * rows.weight(row));
            Rows::new(x).with_weights(weights.collect::<Vec<_>>())
        }
        let pages = rows.pages().map(|pages| pages.map(|page, _| directions(&page)).recounted(run));
        let rows = directions(rows)?.with_pages(pages.transpose()?);
        if rows.total_weight() == 0.0 {
            return Err(Error::data("every row is all zeros, so none has a direction for the cosine distance"));
        }
        Ok(Cow::Owned(rows))
    }

    /// What a cost between [prepared](Self::prepare) rows adds to the inertia.
    pub(super) fn inertia_of(self, cost: f64) -> f64 {
        if self == Self::Cosine { cost / 2.0 } else { cost }
    }

    /// The distance that such a cost stands for.
    pub(super) fn of_cost(self, cost: f64) -> f64 {
        if self == Self::Euclidean { cost.sqrt() } else { self.inertia_of(cost) }
    }
}

/// A copy whose rows have length 1, and whether each could be given it.
pub(super) fn unit_rows(x: &Matrix<'_>) -> Result<(Matrix<'static>, Vec<bool>)> {
    let (mut scratch, mut values, mut has_direction) = (Vec::new(), Vec::with_capacity(x.stored()), Vec::new());
    let (mut offsets, mut indices) = (vec![0], Vec::new());
    let mut push = |row: &[f64]| {
        let start = values.len();
        values.extend_from_slice(row);
        has_direction.push(make_unit(&mut values[start..]));
    };
    for start in (0..x.rows()).step_by(x.block_rows()) {
        match x.block(start..x.rows().min(start + x.block_rows()), &mut scratch) {
            Features::Dense(rows) => rows.chunks_exact(x.columns()).for_each(&mut push),
            Features::Sparse(rows) => rows.iter().for_each(|row| {
                push(row.values);
                indices.extend_from_slice(row.indices);
                offsets.push(indices.len());
            }),
        }
    }
    let unit = match x.is_sparse() {
        true => Matrix::sparse(x.columns(), offsets, indices, values),
        false => Matrix::new(x.rows(), x.columns(), values),
    };
    Ok((unit?, has_direction))
}

/// Scales a vector to length 1, unless it is all zeros.
pub(super) fn make_unit(vector: &mut [f64]) -> bool {
    // Squares of the numbers as they are could overflow or vanish.
    let largest = vector.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    if largest == 0.0 {
        return false;
    }
    vector.iter_mut().for_each(|value| *value /= largest);
    let length = schuss_kernels::dense::dot(vector, vector).sqrt();
    vector.iter_mut().for_each(|value| *value /= length);
    true
}
