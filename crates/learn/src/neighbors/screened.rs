//! Dense rows made ready for the kernels' screens.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use schuss_core::{Float, Matrix, Result, Run};
use schuss_kernels::screen::{PANEL, Panel, Screen, Shortlist, Stock, scattered};

/// About how many numbers decide how a [`Screen`] scales.
const SAMPLE_VALUES: usize = 1 << 14;
/// The points that one task lays out.
const TASK_POINTS: usize = 16 * PANEL;

/// Laying out panels takes as long as they save on about so many queries; a search counts as at least the first.
const QUERIES: [usize; 2] = [16, 192];

/// What makes a search among some points quick. It does not hold them, and changes no result.
#[derive(Debug)]
pub(super) struct Screened {
    screen: Screen,
    order: Vec<u32>,
    /// Another order and its panels, once enough queries have come to pay for them.
    laid_out: OnceLock<(Vec<u32>, Vec<Panel>)>,
    queries: AtomicUsize,
}

/// The numbers of a dense matrix that lies row after row, if they have this precision.
fn values<'a, T: Float>(points: &'a Matrix<'_>) -> Option<&'a [T]> {
    points.strided().map(|(values, _)| values)
}

impl Screened {
    /// `points` is at least one row, dense and row after row.
    pub fn new(points: &Matrix<'_>) -> Self {
        let (count, columns) = (points.rows(), points.columns());
        let spread = (0..count).step_by(count.div_ceil((SAMPLE_VALUES / columns).min(count / 16).clamp(7, 255)));
        let sample: Vec<usize> = spread.filter(|&row| row == 0 || !points.get(row, 0).is_nan()).collect();
        let (screen, order) =
            (Screen::new(&points.take(&sample).into_vec(), columns), scattered((0..count as u32).collect()));
        Self { screen, order, laid_out: OnceLock::new(), queries: AtomicUsize::new(0) }
    }

    /// Gets ready to find the `wanted` nearest of the `points` for so many `queries`.
    pub fn expect(&self, points: &Matrix<'_>, queries: usize, wanted: usize, run: &Run) -> Result<()> {
        let (columns, queries) = (points.columns(), queries.max(QUERIES[0]));
        if self.laid_out.get().is_none()
            && Panel::suits(points.rows(), columns, wanted)
            && self.queries.fetch_add(queries, Ordering::Relaxed) + queries >= QUERIES[1]
        {
            // Not within the lock: a thread that waits for parallel work may meanwhile begin another search.
            let laid_out = match values::<f32>(points) {
                Some(points) => self.lay_out(points, columns, run)?,
                None => self.lay_out::<f64>(values(points).unwrap_or_default(), columns, run)?,
            };
            self.laid_out.get_or_init(|| laid_out);
        }
        Ok(())
    }

    fn lay_out<T: Float>(&self, points: &[T], columns: usize, run: &Run) -> Result<(Vec<u32>, Vec<Panel>)> {
        let screen = &self.screen;
        let lengths = run.try_map(points.chunks(TASK_POINTS * columns), |rows| Ok(screen.lengths(rows)))?;
        // Lengths are in the order of their bits.
        let key = |(length, point): (&f32, u64)| u64::from(length.to_bits()) << 32 | point;
        let mut keys: Vec<u64> = lengths.iter().flatten().zip(0..).map(key).collect();
        keys.sort_unstable();
        let order = scattered(keys.into_iter().map(|key| key as u32).collect());
        let lay_out =
            |task: &[u32]| Ok(Vec::from_iter(task.chunks(PANEL).map(|some| Panel::new(screen, points, some))));
        let panels = run.try_map(order.chunks(TASK_POINTS), lay_out)?.into_iter().flatten().collect();
        Ok((order, panels))
    }

    /// Fills each query's list from the `points` that this was made for.
    pub fn search(&self, points: &Matrix<'_>, queries: &[f64], lists: &mut [Shortlist]) {
        let suits = |_: &_| lists.iter().all(|list| Panel::suits(points.rows(), points.columns(), list.wanted()));
        let laid_out = self.laid_out.get().filter(suits);
        let (screen, (order, panels)) = (&self.screen, laid_out.map_or((&self.order, &[][..]), |own| (&own.0, &own.1)));
        match values::<f32>(points) {
            Some(points) => screen.search(Stock { points, order, panels }, queries, lists),
            None => screen.search(
                Stock::<f64> { points: values(points).unwrap_or_default(), order, panels },
                queries,
                lists,
            ),
        };
    }
}
