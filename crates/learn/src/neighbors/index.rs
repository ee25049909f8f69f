//! Exact search among stored rows.

use std::ops::Range;
use std::sync::Arc;

use schuss_core::{Choice, Error, Features, Matrix, Result, Run};
use schuss_kernels::dense::dot;
use schuss_kernels::distances::{Batch, Compressed, Measure, Points};
use schuss_kernels::screen::{PANEL, RIGHT_ANGLE, Shortlist, Term};
use serde::{Deserialize, Serialize};

use super::screened::Screened;

/// [`Points`] measures squared distances to well within this share.
const ESTIMATE_ERROR: f64 = 1e-4;

/// How far apart two rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distance {
    /// The straight line.
    Euclidean,
    /// The sum of the columns' differences.
    Manhattan,
    /// 1 less the cosine of the angle between them. A row of zeros is at 1 from every row.
    Cosine,
}

impl Distance {
    fn term(self) -> Term {
        if self == Self::Manhattan { Term::Magnitude } else { Term::Square }
    }

    /// The distance for a sum of terms. For cosines, that is between rows scaled to length 1.
    fn of_sum(self, sum: f64) -> f64 {
        match self {
            Self::Euclidean => sum.sqrt(),
            Self::Manhattan => sum,
            Self::Cosine => (sum / 2.0).min(2.0),
        }
    }

    /// Makes a row ready to be measured, and returns whether it is one that has no direction.
    fn prepare(self, row: &mut [f64]) -> bool {
        if self != Self::Cosine {
            return false;
        }
        let largest = row.iter().fold(0.0, |largest, value| value.abs().max(largest));
        if largest > 0.0 {
            row.iter_mut().for_each(|value| *value /= largest);
            // Summed in order, so that zeros between the numbers change no bit.
            let length = row.iter().map(|value| value * value).sum::<f64>().sqrt();
            row.iter_mut().for_each(|value| *value /= length);
        }
        largest == 0.0
    }

    /// Prepared dense rows. Those that have no direction are NaN.
    fn dense<'a>(self, x: &'a Matrix<'_>, rows: Range<usize>, scratch: &'a mut Vec<f64>) -> &'a [f64] {
        if self != Self::Cosine {
            return x.dense_block(rows, scratch);
        }
        *scratch = x.dense_block(rows, &mut Vec::new()).to_vec();
        for row in scratch.chunks_exact_mut(x.columns()) {
            if self.prepare(row) {
                row.fill(f64::NAN);
            }
        }
        scratch
    }

    /// Prepared sparse rows, and which of them have no direction.
    fn sparse(self, x: &Matrix<'_>, rows: Range<usize>) -> (Compressed, Vec<bool>) {
        let mut scratch = Vec::new();
        let mut all = match x.block(rows, &mut scratch) {
            Features::Dense(values) => Compressed::new(Batch::Dense(values), x.columns()),
            Features::Sparse(rows) => Compressed::new(Batch::Sparse(rows), x.columns()),
        };
        let blank = all.offsets.windows(2).map(|ends| self.prepare(&mut all.values[ends[0]..ends[1]])).collect();
        (all, blank)
    }
}

/// What is kept beside the rows to make a search quick.
#[derive(Clone, Debug)]
enum Aid {
    /// Dense rows under the Manhattan distance, for which no product helps.
    None,
    /// Other dense rows. For cosines they are also kept at length 1.
    Screen { screened: Arc<Screened>, directions: Option<Matrix<'static>> },
    /// Sparse rows, prepared, and but for the Manhattan distance also laid out column by column.
    Sparse { rows: Compressed, blank: Vec<bool>, estimates: Option<Points> },
}

/// Rows to search among.
#[derive(Clone, Debug)]
pub(super) struct Index {
    pub distance: Distance,
    /// The rows as given; if dense, one after another.
    pub points: Matrix<'static>,
    aid: Aid,
}

impl Index {
    /// `points` is at least one finite row.
    pub fn new(distance: Distance, points: Matrix<'static>, run: &Run) -> Result<Self> {
        let (count, columns) = (points.rows(), points.columns());
        let aid = if points.is_sparse() {
            let (rows, blank) = distance.sparse(&points, 0..count);
            let estimates = (distance != Distance::Manhattan)
                .then(|| Points::new(Batch::Sparse(rows.view()), columns, Measure::SquaredDistance));
            Aid::Sparse { rows, blank, estimates }
        } else if distance == Distance::Manhattan {
            Aid::None
        } else {
            let prepare = |rows, scratch: &mut Vec<f64>, out: &mut [f64]| {
                out.copy_from_slice(distance.dense(&points, rows, scratch))
            };
            let directions =
                (distance == Distance::Cosine).then(|| points.map_blocks(columns, run, prepare)).transpose()?;
            Aid::Screen { screened: Arc::new(Screened::new(directions.as_ref().unwrap_or(&points))), directions }
        };
        Ok(Self { distance, points, aid })
    }

    /// Gets ready to find the `wanted` nearest points for so many `queries`.
    pub fn expect(&self, queries: usize, wanted: usize, run: &Run) -> Result<()> {
        let Aid::Screen { screened, directions } = &self.aid else { return Ok(()) };
        screened.expect(directions.as_ref().unwrap_or(&self.points), queries, wanted, run)
    }

    /// For each of these rows of `x`, the `wanted` nearest points with their distances, nearest first.
    pub fn search(
        &self,
        x: &Matrix<'_>,
        rows: Range<usize>,
        wanted: usize,
        run: &Run,
    ) -> Result<Vec<Vec<(usize, f64)>>> {
        let mut lists: Vec<_> = rows.clone().map(|_| Shortlist::new(wanted)).collect();
        match &self.aid {
            Aid::None => self.try_every_point(self.distance.dense(x, rows, &mut Vec::new()), &mut lists, run)?,
            Aid::Screen { screened, directions } => {
                screened.search(
                    directions.as_ref().unwrap_or(&self.points),
                    self.distance.dense(x, rows, &mut Vec::new()),
                    &mut lists,
                );
            }
            Aid::Sparse { rows: points, blank, estimates } => {
                let (queries, blank_queries) = self.distance.sparse(x, rows);
                let exact = |query: usize, point: usize| match blank_queries[query] || blank[point] {
                    true => RIGHT_ANGLE,
                    false => self.distance.term().sparse(queries.row(query), points.row(point)),
                };
                self.search_sparse(&queries, estimates.as_ref(), exact, &mut lists, run)?;
            }
        }
        if lists.iter().any(|list| list.limit() == f64::INFINITY) {
            return Err(Error::data("the rows are too far apart for their distances to be numbers")
                .with_help("rescale the columns"));
        }
        let finish =
            |list: Shortlist| list.into_sorted().map(|(point, sum)| (point, self.distance.of_sum(sum))).collect();
        Ok(lists.into_iter().map(finish).collect())
    }

    fn try_every_point(&self, queries: &[f64], lists: &mut [Shortlist], run: &Run) -> Result<()> {
        let (count, columns, mut scratch) = (self.points.rows(), self.points.columns(), Vec::new());
        for first in (0..count).step_by(PANEL) {
            run.check()?;
            let points: &[f64] = self.points.dense_block(first..count.min(first + PANEL), &mut scratch);
            let sums = &mut [0.0; PANEL][..points.len() / columns];
            for (query, list) in queries.chunks_exact(columns).zip(&mut *lists) {
                self.distance.term().dense(query, points, sums);
                let limit = list.limit();
                (first..)
                    .zip(&*sums)
                    .filter(|(_, sum)| **sum <= limit)
                    .for_each(|(point, &sum)| list.offer(point, sum));
            }
        }
        Ok(())
    }

    fn search_sparse(
        &self,
        queries: &Compressed,
        estimates: Option<&Points>,
        exact: impl Fn(usize, usize) -> f64,
        lists: &mut [Shortlist],
        run: &Run,
    ) -> Result<()> {
        let (count, size) = (self.points.rows(), estimates.map_or(PANEL, Points::panel_size));
        let probe = estimates.map(|points| (points, points.probe(Batch::Sparse(queries.view()))));
        // With no estimate, zeros rule nothing out.
        let mut bounds = vec![0.0; lists.len() * PANEL];
        for (panel, first) in (0..count).step_by(size).enumerate() {
            run.check()?;
            if let Some((points, probe)) = &probe {
                points.measure_panel(probe, panel, &mut bounds);
            }
            for (query, (list, bounds)) in lists.iter_mut().zip(bounds.chunks(size.min(count - first))).enumerate() {
                for (point, bound) in (first..).zip(bounds) {
                    if bound * (1.0 - ESTIMATE_ERROR) <= list.limit() {
                        list.offer(point, exact(query, point));
                    }
                }
            }
        }
        Ok(())
    }
}

/// Fails if the rows are not all zeros and yet so small that their squared distances would be.
pub(super) fn require_measurable(x: &Matrix<'_>) -> Result<()> {
    let (mut scratch, mut all_zero) = (Vec::new(), true);
    for row in 0..x.rows() {
        let values = match x.block(row..row + 1, &mut scratch) {
            Features::Dense(values) => values,
            Features::Sparse(rows) => rows.iter().next().map_or(&[][..], |row| row.values),
        };
        if dot(values, values) > 1e-270 {
            return Ok(());
        }
        all_zero &= values.iter().all(|&value| value == 0.0);
    }
    if all_zero {
        Ok(())
    } else {
        Err(Error::data("the numbers are too small to square").with_help("rescale the columns"))
    }
}
