//! Exact search among stored rows.

use std::ops::Range;
use std::sync::Arc;

use schuss_core::{Error, Features, Matrix, Result, Run};
use schuss_kernels::distances::{Compressed, Measure, Points};
use schuss_kernels::screen::{PANEL, RIGHT_ANGLE, Shortlist, Term};

use super::Distance;
use super::earned::Earned;
use super::kd_tree::KdTree;
use super::screened::{Screened, values};

/// [`Points`] measures squared distances to well within this share.
const ESTIMATE_ERROR: f64 = 1e-4;

/// What is kept beside the rows to make a search quick.
#[derive(Clone, Debug)]
enum Aid {
    /// Dense rows that are few, or whose distance is no sum of squares, so that no product helps.
    None,
    /// Other dense rows. For cosines they are also kept at length 1.
    Screen { screened: Arc<Screened>, directions: Option<Matrix<'static>> },
    /// Sparse rows, prepared, and for a sum of squares also laid out column by column.
    Sparse { rows: Compressed, blank: Vec<bool>, estimates: Option<Points> },
}

/// Which points are wanted for each query.
#[derive(Clone, Copy, Debug)]
pub(super) enum Wanted {
    /// So many of the nearest.
    Nearest(usize),
    /// All within this distance.
    Within(f64),
}

/// Rows to search among.
#[derive(Clone, Debug)]
pub(super) struct Index {
    pub distance: Distance,
    /// The power of the Minkowski distance.
    pub power: f64,
    /// The rows as given; if dense, one after another.
    pub points: Matrix<'static>,
    aid: Aid,
    /// For dense rows of few columns, what takes the aid's place.
    tree: Option<Arc<Earned<KdTree>>>,
}

impl Index {
    /// `points` is at least one finite row.
    pub fn new(distance: Distance, power: f64, points: Matrix<'static>, run: &Run) -> Result<Self> {
        /// Up to so many numbers are quicker to measure than to screen.
        const FEW: usize = 1 << 10;
        let (count, columns, term) = (points.rows(), points.columns(), distance.term(power));
        let aid = if points.is_sparse() {
            let (rows, blank) = distance.sparse(&points, 0..count);
            let estimates = (term == Term::Square)
                .then(|| Points::new(Features::Sparse(rows.view()), columns, Measure::SquaredDistance));
            Aid::Sparse { rows, blank, estimates }
        } else if term != Term::Square || (distance == Distance::Euclidean && points.stored() <= FEW) {
            Aid::None
        } else {
            let prepare = |rows, scratch: &mut Vec<f64>, out: &mut [f64]| {
                out.copy_from_slice(distance.dense(&points, rows, scratch))
            };
            let directions =
                (distance == Distance::Cosine).then(|| points.map_blocks(columns, run, prepare)).transpose()?;
            Aid::Screen { screened: Arc::new(Screened::new(directions.as_ref().unwrap_or(&points))), directions }
        };
        let suits_tree = !points.is_sparse() && distance != Distance::Cosine && KdTree::suits(count, columns, term);
        Ok(Self { distance, power, points, aid, tree: suits_tree.then(|| Arc::new(Earned::new())) })
    }

    fn term(&self) -> Term {
        self.distance.term(self.power)
    }

    fn empty_list(&self, wanted: Wanted) -> Shortlist {
        /// What rounding may add to a sum whose distance is just within a radius.
        const SLACK: f64 = 1.0 + 1e-9;
        match wanted {
            Wanted::Nearest(count) => Shortlist::new(count),
            Wanted::Within(radius) if self.distance == Distance::Cosine => Shortlist::within(2.0 * radius * SLACK),
            Wanted::Within(radius) => Shortlist::within(self.term().of(radius) * SLACK),
        }
    }

    /// Gets ready to find what is `wanted` for so many `queries`.
    pub fn expect(&self, queries: usize, wanted: Wanted, run: &Run) -> Result<()> {
        let (points, columns) = (&self.points, self.points.columns());
        match (&self.tree, &self.aid) {
            (Some(tree), _) => tree.expect(queries, || match values::<f32>(points) {
                Some(points) => KdTree::new(points, columns, run),
                None => KdTree::new::<f64>(values(points).unwrap_or_default(), columns, run),
            }),
            (None, Aid::Screen { screened, directions }) => {
                screened.expect(directions.as_ref().unwrap_or(points), queries, self.empty_list(wanted).wanted(), run)
            }
            _ => Ok(()),
        }
    }

    /// For each of these rows of `x`, the `wanted` points with their distances, nearest first.
    pub fn search(
        &self,
        x: &Matrix<'_>,
        rows: Range<usize>,
        wanted: Wanted,
        run: &Run,
    ) -> Result<Vec<Vec<(usize, f64)>>> {
        let (mut lists, mut scratch) = (Vec::from_iter(rows.clone().map(|_| self.empty_list(wanted))), Vec::new());
        match (self.tree.as_ref().and_then(|tree| tree.get()), &self.aid) {
            (Some(tree), _) => {
                let queries = x.dense_block(rows, &mut scratch).chunks_exact(x.columns());
                queries.zip(&mut lists).for_each(|(query, list)| tree.search(self.term(), query, list));
            }
            (None, Aid::None) => self.try_every_point(x.dense_block(rows, &mut scratch), &mut lists, run)?,
            (None, Aid::Screen { screened, directions }) => {
                let queries = self.distance.dense(x, rows, &mut scratch);
                screened.search(directions.as_ref().unwrap_or(&self.points), queries, &mut lists, run);
            }
            (None, Aid::Sparse { rows: points, blank, estimates }) => {
                let (queries, blank_queries) = self.distance.sparse(x, rows);
                let exact = |query: usize, point: usize| match blank_queries[query] || blank[point] {
                    true => RIGHT_ANGLE,
                    false => self.term().sparse(queries.row(query), points.row(point)),
                };
                self.search_sparse(&queries, estimates.as_ref(), exact, &mut lists, run)?;
            }
        }
        let radius = match wanted {
            Wanted::Within(radius) => radius,
            Wanted::Nearest(_) if lists.iter().all(|list| list.limit() < f64::INFINITY) => f64::INFINITY,
            Wanted::Nearest(_) => {
                return Err(Error::data("the rows are too far apart for their distances to be numbers")
                    .with_help("rescale the columns"));
            }
        };
        let apart =
            |sum: f64| if self.distance == Distance::Cosine { (sum / 2.0).min(2.0) } else { self.term().root(sum) };
        let finish = |list: Shortlist| {
            let mut found: Vec<_> = list.into_sorted().map(|(point, sum)| (point, apart(sum))).collect();
            found.truncate(found.partition_point(|&(_, distance)| distance <= radius));
            found
        };
        Ok(lists.into_iter().map(finish).collect())
    }

    fn try_every_point(&self, queries: &[f64], lists: &mut [Shortlist], run: &Run) -> Result<()> {
        let (count, columns, mut scratch) = (self.points.rows(), self.points.columns(), Vec::new());
        for first in (0..count).step_by(PANEL) {
            run.check()?;
            let points: &[f64] = self.points.dense_block(first..count.min(first + PANEL), &mut scratch);
            let sums = &mut [0.0; PANEL][..points.len() / columns];
            for (query, list) in queries.chunks_exact(columns).zip(&mut *lists) {
                self.term().dense(query, points, sums);
                (first..).zip(&*sums).for_each(|(point, &sum)| list.offer(point, sum));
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
        let probe = estimates.map(|points| (points, points.probe(Features::Sparse(queries.view()))));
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

/// Fails if the rows are not all zeros and yet so small that their distances' terms would be.
pub(super) fn require_measurable(x: &Matrix<'_>, term: Term) -> Result<()> {
    let (mut scratch, mut all_zero) = (Vec::new(), true);
    for row in 0..x.rows() {
        let values = match x.block(row..row + 1, &mut scratch) {
            Features::Dense(values) => values,
            Features::Sparse(rows) => rows.iter().next().map_or(&[][..], |row| row.values),
        };
        if values.iter().any(|&value| term.of(value) > 1e-270) {
            return Ok(());
        }
        all_zero &= values.iter().all(|&value| value == 0.0);
    }
    if all_zero {
        Ok(())
    } else {
        Err(Error::data("the numbers are too small to raise to the distance's power").with_help("rescale the columns"))
    }
}
