//! Screening by products that bound a distance closely, from above too.
//!
//! So points are put aside while the bounds narrow the search, and hardly more than the nearest
//! are measured in the end.

use fearless_simd::prelude::*;

use super::cells::{Cells, GROUP};
use super::{PANEL, Search, Shortlist, UNDERFLOW, half, prefetch_row, set_bits};
use crate::Real;
use crate::aligned::Aligned;
use crate::product::padded;
use crate::simd::vectorised;

/// Fewer queries than this are quicker to measure against every point.
const LEAST_QUERIES: usize = 3;
/// About how many cells of the points stay in cache while every query passes them.
const BLOCK_CELLS: usize = 1 << 15;

/// What is known of one query's nearest points. Its distances are scaled, squared and halved.
struct Prospects {
    half: f64,
    /// The least upper bounds.
    ceilings: Shortlist,
    /// The limit of the points that are measured.
    measured_limit: f64,
    /// Points that may be near enough, with their lower bounds.
    aside: Vec<(u32, f64)>,
}

impl Prospects {
    fn limit(&self) -> f64 {
        self.measured_limit.min(self.ceilings.limit())
    }

    /// A point may be within the limit only if its product less this reaches its half.
    fn bar(&self) -> f32 {
        ((self.half - self.limit()) as f32).next_down()
    }
}

/// A product that reached its bar.
#[derive(Clone, Copy)]
struct Hit {
    query: usize,
    row: usize,
    product: f32,
}

/// Lists the `products` of a group of rows from `top` on, and two vectors of queries, that reach their `bars`.
#[inline(always)]
fn find_hits<S: Simd>(
    simd: S,
    products: [[S::f32s; 2]; GROUP],
    top: usize,
    halves: &[f32],
    bars: &[f32],
    hits: &mut Vec<Hit>,
) {
    let (lanes, halves) = (S::f32s::LEN, &halves[top..top + GROUP]);
    let bars = [S::f32s::from_slice(simd, &bars[..lanes]), S::f32s::from_slice(simd, &bars[lanes..2 * lanes])];
    let mut marks = [0; GROUP];
    for row in 0..GROUP {
        let (left, right) = (products[row][0] - bars[0], products[row][1] - bars[1]);
        marks[row] = left.simd_ge(halves[row]).to_bitmask() | right.simd_ge(halves[row]).to_bitmask() << lanes;
    }
    if marks.iter().fold(0, |any, marks| any | marks) != 0 {
        for row in set_bits((0..GROUP).fold(0, |rows, row| rows | u64::from(marks[row] != 0) << row)) {
            for query in set_bits(marks[row]) {
                hits.push(Hit {
                    query,
                    row: top + row,
                    product: products[row][query / lanes].as_slice()[query % lanes],
                });
            }
        }
    }
}

impl<T: Real> Search<'_, T> {
    /// Searches the points of `order`, and returns how many it did. Words leave the rest once they prove too coarse.
    pub(super) fn closely(&mut self, cells: Cells, order: &[u32]) -> usize {
        let (screen, count, columns) = (self.screen, self.lists.len(), self.columns);
        if count < LEAST_QUERIES || order.is_empty() {
            for points in order.chunks(PANEL) {
                self.measure(&Vec::from_iter((0..count).flat_map(|query| points.iter().map(move |&at| (query, at)))));
            }
            return order.len();
        }
        let (width, depth, trusted) = (2 * padded::<f32>(1), cells.depth(columns), cells.trusted(columns));
        let height = (BLOCK_CELLS / depth).clamp(4 * GROUP, 16 * GROUP).min(order.len()).next_multiple_of(GROUP);
        let (mut scaled, mut rows, room) =
            (vec![0.0; columns], vec![0.0; height * depth], count.next_multiple_of(width));
        let (mut strips, mut query_units, mut all) = (Aligned::<f32>::zeros(room * depth), vec![0.0; room], Vec::new());
        for (query, list) in self.lists.iter().enumerate() {
            let square = screen.scale_row(self.query(query), &mut scaled);
            query_units[query] = cells.fill(&scaled, square, &mut rows[..depth]);
            let lines = strips[query / width * width * depth..].chunks_exact_mut(width);
            lines.zip(&rows[..depth]).for_each(|(line, &cell)| line[query % width] = cell);
            let room = 4 * list.wanted().min(4 * Shortlist::USUAL) + 32;
            let (ceilings, aside) = (Shortlist::new(list.wanted()), Vec::with_capacity(room));
            all.push(Prospects {
                half: half(square, trusted),
                ceilings,
                measured_limit: screen.half_limit(list),
                aside,
            });
        }
        let mut bars: Vec<f32> = all.iter().map(Prospects::bar).collect();
        bars.resize(room, f32::INFINITY);

        // Rounding may have taken as much from a bound as was allowed for, or added as much.
        let (doubt, measured) = (2.0 * (1.0 - trusted) / trusted, self.measured);
        let (mut halves, mut units, mut hits, mut done) = (Vec::new(), vec![0.0; height], Vec::new(), 0);
        for block in order.chunks(height) {
            block.iter().for_each(|&point| prefetch_row(self.point(point)));
            halves.clear();
            for ((&point, row), unit) in block.iter().zip(rows.chunks_exact_mut(depth)).zip(&mut units) {
                let square = screen.scale_row(self.point(point), &mut scaled);
                halves.push(half(square, trusted) as f32);
                *unit = cells.fill(&scaled, square, row);
            }
            // Nothing reaches NaN.
            halves.resize(height, f32::NAN);
            for (first, strip) in (0..).step_by(width).zip(strips.chunks_exact(width * depth)) {
                let mut top = 0;
                while top < block.len() {
                    vectorised!(simd => while top < block.len() && hits.len() < width {
                        let (rows, units) = (&rows[top * depth..][..GROUP * depth], [&units[top..], &query_units[first..]]);
                        find_hits(simd, cells.products(simd, rows, strip, units), top, &halves, &bars[first..], &mut hits);
                        top += GROUP;
                    });
                    for Hit { query, row, product } in hits.drain(..) {
                        let (query, point) = (first + query, block[row]);
                        let Some(own) = all.get_mut(query) else { continue };
                        let both = own.half + f64::from(halves[row]);
                        let floor = both - f64::from(product);
                        if floor.is_finite() {
                            own.ceilings.offer(point as usize, (floor + doubt * both).max(0.0) + UNDERFLOW);
                        }
                        own.aside.push((point, floor - UNDERFLOW));
                        if own.aside.len() == own.aside.capacity() {
                            self.thin_out(query, own, own.aside.len() / 2);
                        }
                        bars[query] = own.bar();
                    }
                }
            }
            done += block.len();
            // Words save about as much time as it takes to measure one point in thirty.
            if cells == Cells::Words && self.measured - measured > count * (PANEL + done / 30) {
                break;
            }
        }
        all.iter_mut().enumerate().for_each(|(query, own)| self.thin_out(query, own, 0));
        done
    }

    /// Drops the points put aside that are now too far, and measures the others if they are more than `most`.
    fn thin_out(&mut self, query: usize, own: &mut Prospects, most: usize) {
        let limit = own.limit();
        own.aside.retain(|&(_, floor)| floor <= limit);
        if own.aside.len() > most {
            self.measure(&own.aside.drain(..).map(|(point, _)| (query, point)).collect::<Vec<_>>());
            own.measured_limit = self.screen.half_limit(&self.lists[query]);
        }
    }
}
