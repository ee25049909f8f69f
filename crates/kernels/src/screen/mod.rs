//! The nearest few of many points.
//!
//! A quick product gives a bound that a point's squared distance cannot be below, whatever the
//! rounding. Only the points that this does not rule out are measured exactly. The product is of
//! bytes while those rule out enough, then of 16-bit words, and last in single precision.

mod bytes;
mod cells;
mod close;
mod shortlist;
mod terms;

pub use bytes::Panel;
pub use shortlist::Shortlist;
pub use terms::Term;

use self::cells::Cells;
use crate::Real;
use crate::dense::dot;
use crate::random::Rng;
use crate::simd::{prefetch, vectorised};

/// The number of points in a [`Panel`].
pub const PANEL: usize = 64;
/// Products of rows whose squared length, once scaled, is below this cannot overflow.
const LONGEST: f64 = 1e30;
/// More than underflow can take from a scaled squared distance.
const UNDERFLOW: f64 = 1e-30;
/// Adding this rounds a small number to a whole one, which is then the sum's last bits.
const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
/// Words pay for being made from so many columns on.
const LEAST_WORDS: usize = 16;
/// The squared distance of two directions at a right angle, which a row of NaN has to any other.
pub const RIGHT_ANGLE: f64 = 2.0;

/// How rows are moved and scaled to suit low precision. It affects speed, never a result.
#[derive(Clone, Debug)]
pub struct Screen {
    origin: Vec<f64>,
    scale: f64,
    /// The share of a squared length that is left after allowing for rounding.
    trusted: f64,
}

/// Points to search among.
#[derive(Clone, Copy, Debug)]
pub struct Stock<'a, T> {
    /// One after another.
    pub points: &'a [T],
    /// The numbers of those to try, in the order of a search, as [`scattered`] gives them.
    pub order: &'a [u32],
    /// A panel for each [`PANEL`] of that order, or none.
    pub panels: &'a [Panel],
}

/// The same numbers with whole panels of them shuffled, lest each be nearer to a query than all before.
pub fn scattered(mut order: Vec<u32>) -> Vec<u32> {
    Rng::new(0).shuffle(order.as_chunks_mut::<PANEL>().0);
    order
}

impl Screen {
    /// Suits points like those of `sample`, which is at least one row of `columns` columns.
    pub fn new(sample: &[f64], columns: usize) -> Self {
        let mut room = Vec::new();
        let mut median = |values: &mut dyn FnMut(&mut Vec<f64>)| {
            room.clear();
            values(&mut room);
            let middle = room.len() / 2;
            *room.select_nth_unstable_by(middle, f64::total_cmp).1
        };
        let origin: Vec<f64> = (0..columns)
            .map(|column| median(&mut |room| room.extend(sample[column..].iter().step_by(columns))))
            .collect();
        let reach = |row: &[f64]| row.iter().zip(&origin).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        let typical = median(&mut |room| room.extend(sample.chunks_exact(columns).map(reach)));
        let scale = if typical > 0.0 { typical.recip().clamp(1e-100, 1e100) } else { 1.0 };
        Self { origin, scale, trusted: Cells::Singles.trusted(columns) }
    }

    /// How far each row is from the middle. A [`Panel`] rules out most if its points are alike in this.
    pub fn lengths<T: Real>(&self, rows: &[T]) -> Vec<f32> {
        let mut scaled = vec![0.0; self.origin.len()];
        rows.chunks_exact(scaled.len()).map(|row| self.scale_row(row, &mut scaled).sqrt() as f32).collect()
    }

    /// Fills `scaled` with the scaled row, and returns its squared length. A row that is too
    /// long, or NaN, becomes zeros of infinite length, about which nothing is known.
    fn scale_row<T: Real>(&self, row: &[T], scaled: &mut [f64]) -> f64 {
        vectorised!(_ => for ((scaled, value), origin) in scaled.iter_mut().zip(row).zip(&self.origin) {
            *scaled = (value.to_f64() - origin) * self.scale;
        });
        let squared_length = dot(scaled, scaled);
        if squared_length < LONGEST && self.trusted > 0.5 {
            return squared_length;
        }
        scaled.fill(0.0);
        f64::INFINITY
    }

    /// Half the scaled squared distance beyond which no point can enter a list.
    fn half_limit(&self, list: &Shortlist) -> f64 {
        (list.limit() * self.scale * self.scale + UNDERFLOW) / 2.0
    }

    /// Offers each query's list the points that may belong on it, with their squared distances.
    /// Returns how many pairs were measured exactly.
    pub fn search<T: Real>(&self, stock: Stock<'_, T>, queries: &[f64], lists: &mut [Shortlist]) -> usize {
        let columns = self.origin.len();
        assert!(queries.len() == lists.len() * columns);
        let mut search = Search { screen: self, points: stock.points, columns, queries, lists, measured: 0 };
        let mut done = search.by_bytes(stock.panels, stock.order);
        if columns >= LEAST_WORDS {
            done += search.closely(Cells::Words, &stock.order[done..]);
        }
        search.closely(Cells::Singles, &stock.order[done..]);
        search.measured
    }
}

/// One search under way.
struct Search<'a, T> {
    screen: &'a Screen,
    points: &'a [T],
    columns: usize,
    queries: &'a [f64],
    lists: &'a mut [Shortlist],
    measured: usize,
}

impl<'a, T: Real> Search<'a, T> {
    #[inline(always)]
    fn query(&self, query: usize) -> &'a [f64] {
        &self.queries[query * self.columns..][..self.columns]
    }

    #[inline(always)]
    fn point(&self, point: u32) -> &'a [T] {
        &self.points[point as usize * self.columns..][..self.columns]
    }

    /// Measures these pairs of a query and a point, and offers them.
    fn measure(&mut self, pairs: &[(usize, u32)]) {
        // With no decision between two sums, the processor waits for several rows at once.
        for pairs in pairs.chunks(PANEL) {
            let mut sums = [0.0; PANEL];
            vectorised!(_ => for (sum, &(query, point)) in sums.iter_mut().zip(pairs) {
                *sum = Term::Square.between(self.query(query), self.point(point));
            });
            for (&sum, &(query, point)) in sums.iter().zip(pairs) {
                self.lists[query].offer(point as usize, if sum.is_nan() { RIGHT_ANGLE } else { sum });
            }
        }
        self.measured += pairs.len();
    }
}

/// Half a squared length, less what rounding may cost. Half the scaled squared distance of two
/// rows is at least the sum of their halves less their product.
fn half(squared_length: f64, trusted: f64) -> f64 {
    if squared_length.is_finite() { trusted * squared_length / 2.0 } else { f64::NEG_INFINITY }
}

/// Asks for the start of a row; the processor sees the rest of a long one coming.
#[inline]
fn prefetch_row<T>(row: &[T]) {
    (0..row.len().min(512 / size_of::<T>())).step_by(64 / size_of::<T>()).for_each(|at| prefetch(row, at));
    prefetch(row, row.len() - 1);
}

/// The places of a mask's set bits.
#[inline(always)]
fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        place
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    /// Checks the search against a full sort, and returns the share of pairs measured exactly.
    fn share_measured(points: &[f64], queries: &[f64], columns: usize, in_bytes: bool) -> f64 {
        let (count, screen) = (points.len() / columns, Screen::new(points, columns));
        let (lengths, mut order) = (screen.lengths(points), Vec::from_iter(0..count as u32));
        order.sort_by(|&a, &b| lengths[a as usize].total_cmp(&lengths[b as usize]));
        let order = scattered(order);
        let panels: Vec<_> =
            order.chunks(PANEL).filter(|_| in_bytes).map(|some| Panel::new(&screen, points, some)).collect();
        let mut lists = vec![Shortlist::new(5); queries.len() / columns];
        let measured = screen.search(Stock { points, order: &order, panels: &panels }, queries, &mut lists);
        let pairs = count * lists.len();
        for (list, query) in lists.into_iter().zip(queries.chunks(columns)) {
            let mut all = vec![0.0; count];
            Term::Square.dense(query, points, &mut all);
            let mut sorted: Vec<_> = all.into_iter().enumerate().collect();
            sorted.sort_by(|a, b| a.1.total_cmp(&b.1));
            assert_eq!(list.into_sorted().collect::<Vec<_>>(), sorted[..count.min(5)]);
        }
        measured as f64 / pairs as f64
    }

    #[test]
    fn no_near_point_is_ruled_out_at_any_scale_and_most_others_are() {
        at_each_level(|| {
            for (count, columns) in [(1, 1), (70, 2), (3000, 1), (3000, 19)] {
                for (unit, apart) in [(1.0, 0.0), (1.0, 1e2), (1.0, 1.7e9), (1.0, 1e40), (1e-60, 0.0), (1e60, 0.0)] {
                    let mut rng = Rng::new(1);
                    let mut cell = |at| apart * f64::from(at / columns % 3 == 1) + unit * (3.0 * rng.normal()).round();
                    let values: Vec<f64> = (0..(count + 19) * columns).map(&mut cell).collect();
                    let (points, queries) = values.split_at(count * columns);
                    for in_bytes in [true, false] {
                        let share = share_measured(points, queries, columns, in_bytes);
                        assert!(share < 0.15 || columns < 19 || apart > 1e2, "{share} at {apart}");
                    }
                }
            }
        });
    }

    #[test]
    fn whole_numbers_do_not_overflow_for_rows_that_are_all_one_way_or_all_in_one_column() {
        at_each_level(|| {
            for columns in [2, 9, 130] {
                let mut rng = Rng::new(2);
                let row = |row: usize| {
                    let size = rng.normal().powi(3);
                    (0..columns)
                        .map(move |column| if row.is_multiple_of(2) || column == row % columns { size } else { 0.0 })
                };
                let values: Vec<f64> = (0..2040).flat_map(row).collect();
                let (points, queries) = values.split_at(2000 * columns);
                assert!([true, false].iter().all(|&in_bytes| share_measured(points, queries, columns, in_bytes) < 0.5));
            }
        });
    }
}
