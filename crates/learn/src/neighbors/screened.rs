//! Dense rows made ready for the kernels' screens.

use schuss_core::{Float, Matrix, Result, Run};
use schuss_kernels::screen::{PANEL, Panel, Screen, Shortlist, Stock, scattered};

use super::earned::Earned;

/// About how many numbers decide how a [`Screen`] scales.
const SAMPLE_VALUES: usize = 1 << 14;
/// The points that one task lays out.
const TASK_POINTS: usize = 16 * PANEL;
/// The most queries whose search is shared by its points, and the fewest numbers in a thread's share.
const FEW_QUERIES: usize = 16;
const PART_VALUES: usize = 1 << 17;

/// What makes a search among some points quick. It does not hold them, and changes no result.
#[derive(Debug)]
pub(super) struct Screened {
    screen: Screen,
    order: Vec<u32>,
    /// Another order, and its panels.
    laid_out: Earned<(Vec<u32>, Vec<Panel>)>,
}

/// The numbers of a dense matrix that lies row after row, if they have this precision.
pub(super) fn values<'a, T: Float>(points: &'a Matrix<'_>) -> Option<&'a [T]> {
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
        Self { screen, order, laid_out: Earned::new() }
    }

    /// Gets ready to find the `wanted` nearest of the `points` for so many `queries`.
    pub fn expect(&self, points: &Matrix<'_>, queries: usize, wanted: usize, run: &Run) -> Result<()> {
        let columns = points.columns();
        if !Panel::suits(points.rows(), columns, wanted) {
            return Ok(());
        }
        self.laid_out.expect(queries, || match values::<f32>(points) {
            Some(points) => self.lay_out(points, columns, run),
            None => self.lay_out::<f64>(values(points).unwrap_or_default(), columns, run),
        })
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
    pub fn search(&self, points: &Matrix<'_>, queries: &[f64], lists: &mut [Shortlist], run: &Run) {
        let suits = |_: &_| lists.iter().all(|list| Panel::suits(points.rows(), points.columns(), list.wanted()));
        let laid_out = self.laid_out.get().filter(suits);
        let (order, panels) = laid_out.map_or((&self.order, &[][..]), |own| (&own.0, &own.1));
        let search = |order, panels, lists: &mut [Shortlist]| match values::<f32>(points) {
            Some(points) => self.screen.search(Stock { points, order, panels }, queries, lists),
            None => {
                let points = values::<f64>(points).unwrap_or_default();
                self.screen.search(Stock { points, order, panels }, queries, lists)
            }
        };
        // Threads cannot share a few queries, so they share the points.
        let parts = if lists.len() <= FEW_QUERIES { run.threads().min(points.stored() / PART_VALUES) } else { 1 };
        if parts < 2 {
            search(order, panels, lists);
            return;
        }
        let (step, empty) = (order.len().div_ceil(PANEL * parts), lists.to_vec());
        let found = run.map(order.chunks(step * PANEL).enumerate(), |(part, order)| {
            let mut lists = empty.clone();
            search(order, panels.chunks(step).nth(part).unwrap_or_default(), &mut lists);
            lists
        });
        for (part, list) in found.into_iter().flat_map(|part| part.into_iter().zip(0..)) {
            part.into_sorted().for_each(|(point, sum)| lists[list].offer(point, sum));
        }
    }
}
