//! The nearest few of many points.
//!
//! A product in single precision gives a bound that a point's squared distance cannot be below,
//! whatever the rounding. Only the points that this does not rule out are measured exactly.

use std::collections::BinaryHeap;

use fearless_simd::prelude::*;

use crate::aligned::Aligned;
use crate::product::{has_32_registers, tile};
use crate::simd::vectorised;
use crate::sparse::SparseRow;

/// The number of points in a [`Panel`].
pub const PANEL: usize = 64;
/// How many queries are screened at once.
const QUERIES: usize = 6;
/// Products of rows whose squared length, once scaled, is below this cannot overflow.
const LONGEST: f64 = 1e30;
/// More than underflow can take from a scaled squared distance.
const UNDERFLOW: f64 = 1e-30;

/// The nearest points offered so far. Of two that are as near, the earlier counts as nearer.
#[derive(Clone, Debug)]
pub struct Shortlist {
    wanted: usize,
    /// Numbers that are not negative are in the order of their bits.
    heap: BinaryHeap<(u64, usize)>,
}

impl Shortlist {
    /// An empty list that keeps `wanted` points.
    pub fn new(wanted: usize) -> Self {
        Self { wanted, heap: BinaryHeap::with_capacity(wanted) }
    }

    /// The distance beyond which no point can enter.
    #[inline]
    pub fn limit(&self) -> f64 {
        self.heap.peek().filter(|_| self.heap.len() == self.wanted).map_or(f64::INFINITY, |last| f64::from_bits(last.0))
    }

    /// Keeps the point if it is among the nearest.
    #[inline]
    pub fn offer(&mut self, point: usize, distance: f64) {
        let offered = (distance.to_bits(), point);
        if self.heap.len() < self.wanted {
            self.heap.push(offered);
        } else if let Some(mut last) = self.heap.peek_mut().filter(|last| offered < **last) {
            *last = offered;
        }
    }

    /// Each point with its distance, the nearest first.
    pub fn into_sorted(self) -> impl Iterator<Item = (usize, f64)> {
        self.heap.into_sorted_vec().into_iter().map(|(bits, point)| (point, f64::from_bits(bits)))
    }
}

/// How rows are moved and scaled to suit single precision. It affects speed, never a result.
#[derive(Clone, Debug)]
pub struct Screen {
    origin: Vec<f64>,
    scale: f64,
    /// The share of a squared length that is left after allowing for rounding.
    trusted: f64,
}

/// Up to [`PANEL`] scaled points: one column after another, and then half their squared lengths.
#[derive(Clone, Debug)]
pub struct Panel {
    lines: Aligned<f32>,
    count: usize,
}

impl Screen {
    /// Suits points like those of `sample`, which is at least one row of `columns` columns.
    pub fn new(sample: &[f64], columns: usize) -> Self {
        let median = |mut values: Vec<f64>| {
            let middle = values.len() / 2;
            *values.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        let column = |column: usize| sample[column..].iter().step_by(columns).copied().collect();
        let origin: Vec<f64> = (0..columns).map(column).map(median).collect();
        let reach = |row: &[f64]| row.iter().zip(&origin).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        let typical = median(sample.chunks_exact(columns).map(reach).collect());
        let scale = if typical > 0.0 { typical.recip().clamp(1e-100, 1e100) } else { 1.0 };
        Self { origin, scale, trusted: 1.0 - (columns + 8) as f64 * f64::from(f32::EPSILON) }
    }

    /// Fills `wide` with the scaled row, and returns half its trusted squared length. A row that
    /// is too long becomes zeros with minus infinity, which rules nothing out.
    #[inline(always)]
    fn scale_row(&self, row: &[f64], wide: &mut [f64]) -> f64 {
        for ((wide, value), origin) in wide.iter_mut().zip(row).zip(&self.origin) {
            *wide = (value - origin) * self.scale;
        }
        let squared_length = crate::dense::dot(wide, wide);
        if squared_length < LONGEST && self.trusted > 0.5 {
            return self.trusted * squared_length / 2.0;
        }
        wide.fill(0.0);
        f64::NEG_INFINITY
    }

    /// Lays out up to [`PANEL`] points, given one after another.
    pub fn panel(&self, points: &[f64]) -> Panel {
        let columns = self.origin.len();
        let (mut lines, mut scaled) = (Aligned::zeros((columns + 1) * PANEL), vec![0.0; columns]);
        let (values, halves) = lines.split_at_mut(columns * PANEL);
        assert!(points.len() <= values.len());
        halves.fill(f32::INFINITY);
        for (i, point) in points.chunks_exact(columns).enumerate() {
            halves[i] = self.scale_row(point, &mut scaled) as f32;
            values.chunks_exact_mut(PANEL).zip(&scaled).for_each(|(line, &value)| line[i] = value as f32);
        }
        Panel { lines, count: points.len() / columns }
    }

    /// Offers each query's list the points that may belong on it. `exact` gives the squared
    /// distance between a query and a point, by their numbers, or anything greater.
    pub fn search(
        &self,
        panels: &[Panel],
        queries: &[f64],
        lists: &mut [Shortlist],
        exact: &mut dyn FnMut(usize, usize) -> f64,
    ) {
        let (columns, room) = (self.origin.len(), lists.len().next_multiple_of(QUERIES));
        assert_eq!(queries.len(), lists.len() * columns);
        let (mut scaled, mut wide, mut halves) = (vec![0.0; room * columns], vec![0.0; columns], Vec::new());
        for (query, out) in queries.chunks_exact(columns).zip(scaled.chunks_exact_mut(columns)) {
            halves.push(self.scale_row(query, &mut wide));
            out.iter_mut().zip(&wide).for_each(|(out, &value)| *out = value as f32);
        }
        // A point `p` may be within the limit of `q` only if `q·p − |p|²/2` reaches the bar.
        let mut bars = vec![f32::INFINITY; room];
        bars[..lists.len()].fill(f32::NEG_INFINITY);
        let mut passes = vec![0; room];
        for (number, panel) in panels.iter().enumerate() {
            vectorised!(simd => panel.mark(simd, &scaled, &bars, &mut passes));
            for (query, list) in lists.iter_mut().enumerate().filter(|(query, _)| passes[*query] != 0) {
                let mut marks = passes[query] & (u64::MAX >> (PANEL - panel.count));
                while marks != 0 {
                    let point = number * PANEL + marks.trailing_zeros() as usize;
                    list.offer(point, exact(query, point));
                    marks &= marks - 1;
                }
                let limit = list.limit() * self.scale * self.scale + UNDERFLOW;
                bars[query] = ((halves[query] - limit / 2.0) as f32).next_down();
            }
        }
    }
}

impl Panel {
    /// Sets one bit in each query's `passes` for each point that reaches its bar.
    #[inline(always)]
    fn mark<S: Simd>(&self, simd: S, queries: &[f32], bars: &[f32], passes: &mut [u64]) {
        passes.fill(0);
        match has_32_registers::<S>() {
            true => self.mark_strips::<S, 4>(simd, queries, bars, passes),
            false => self.mark_strips::<S, 2>(simd, queries, bars, passes),
        }
    }

    #[inline(always)]
    fn mark_strips<S: Simd, const VECTORS: usize>(&self, simd: S, queries: &[f32], bars: &[f32], passes: &mut [u64]) {
        let (lanes, columns) = (S::f32s::LEN, self.lines.len() / PANEL - 1);
        for first in (0..self.count).step_by(VECTORS * lanes) {
            let (strip, halves) = (&self.lines[first..], &self.lines[columns * PANEL + first..][..VECTORS * lanes]);
            let groups = bars.as_chunks::<QUERIES>().0.iter().zip(passes.as_chunks_mut::<QUERIES>().0);
            for (queries, (bars, passes)) in queries.chunks_exact(QUERIES * columns).zip(groups) {
                let products = tile::<S, f32, QUERIES, VECTORS>(simd, queries, strip, columns, (columns, 1, PANEL));
                for (query, products) in products.into_iter().enumerate() {
                    for (v, product) in products.into_iter().enumerate() {
                        let score = product - S::f32s::from_slice(simd, &halves[v * lanes..][..lanes]);
                        passes[query] |= score.simd_ge(bars[query]).to_bitmask() << (first + v * lanes);
                    }
                }
            }
        }
    }
}

/// What is summed over the differences between two rows.
///
/// Terms go to eight sums by their column's number, so that a distance, and with it every tie, has
/// the same bits for dense and sparse rows and on every processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// Their squares.
    Square,
    /// Their magnitudes.
    Magnitude,
}

impl Term {
    #[inline(always)]
    fn of(self, difference: f64) -> f64 {
        if self == Self::Square { difference * difference } else { difference.abs() }
    }

    /// Sets `sums[i]` to the sum between `row` and row `i` of `points`.
    pub fn dense(self, row: &[f64], points: &[f64], sums: &mut [f64]) {
        assert_eq!(points.len(), row.len() * sums.len());
        vectorised!(_ => for (point, sum) in points.chunks_exact(row.len()).zip(sums) {
            *sum = match self {
                Self::Square => Self::Square.between(row, point),
                Self::Magnitude => Self::Magnitude.between(row, point),
            };
        });
    }

    #[inline(always)]
    fn between(self, a: &[f64], b: &[f64]) -> f64 {
        let ((a, last_a), (b, last_b), mut sums) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [0.0; 8]);
        for (a, b) in a.iter().zip(b) {
            for lane in 0..8 {
                sums[lane] += self.of(a[lane] - b[lane]);
            }
        }
        for ((sum, a), b) in sums.iter_mut().zip(last_a).zip(last_b) {
            *sum += self.of(a - b);
        }
        total(sums)
    }

    /// The sum between two sparse rows.
    pub fn sparse(self, a: SparseRow<'_>, b: SparseRow<'_>) -> f64 {
        let (mut sums, mut others) = ([0.0; 8], b.iter().peekable());
        for (column, value) in a.iter() {
            while let Some((earlier, other)) = others.next_if(|&(at, _)| at < column) {
                sums[earlier % 8] += self.of(other);
            }
            sums[column % 8] += self.of(value - others.next_if(|&(at, _)| at == column).map_or(0.0, |other| other.1));
        }
        others.for_each(|(column, other)| sums[column % 8] += self.of(other));
        total(sums)
    }
}

#[inline(always)]
fn total([a, b, c, d, e, f, g, h]: [f64; 8]) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    /// Checks the search against a full sort, and returns the share of pairs measured exactly.
    fn share_measured(points: &[f64], queries: &[f64], columns: usize) -> f64 {
        let count = points.len() / columns;
        let distances = |query: &[f64]| {
            let mut all = vec![0.0; count];
            Term::Square.dense(query, points, &mut all);
            all
        };
        let all: Vec<_> = queries.chunks(columns).map(distances).collect();
        let screen = Screen::new(points, columns);
        let panels: Vec<_> = points.chunks(PANEL * columns).map(|points| screen.panel(points)).collect();
        let (mut lists, mut measured) = (vec![Shortlist::new(5); all.len()], 0);
        screen.search(&panels, queries, &mut lists, &mut |query, point| {
            measured += 1;
            all[query][point]
        });
        for (list, distances) in lists.into_iter().zip(&all) {
            let mut sorted: Vec<_> = distances.iter().copied().enumerate().collect();
            sorted.sort_by(|a, b| a.1.total_cmp(&b.1));
            assert_eq!(list.into_sorted().collect::<Vec<_>>(), sorted[..count.min(5)]);
        }
        f64::from(measured) / (count * all.len()) as f64
    }

    #[test]
    fn no_near_point_is_ruled_out_at_any_scale_and_most_others_are() {
        at_each_level(|| {
            for (count, columns) in [(1, 1), (70, 2), (2000, 19)] {
                for (unit, apart) in [(1.0, 0.0), (1.0, 1e3), (1.0, 1.7e9), (1.0, 1e40), (1e-60, 0.0), (1e60, 0.0)] {
                    let mut rng = Rng::new(1);
                    let mut cell = |at| apart * f64::from(at / columns % 3 == 1) + unit * (3.0 * rng.normal()).round();
                    let values: Vec<f64> = (0..(count + 13) * columns).map(&mut cell).collect();
                    let (points, queries) = values.split_at(count * columns);
                    let share = share_measured(points, queries, columns);
                    assert!(share < 0.1 || count < 2000 || apart > 0.0, "{share}");
                }
            }
        });
    }
}
