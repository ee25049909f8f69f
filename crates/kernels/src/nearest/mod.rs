//! The nearest of a few centres to each dense row.
//!
//! Rows lie across the lanes of a vector, so each keeps its two lowest scores in registers while the
//! centres go by. The scores come from 16-bit integers if that pays. Where rounding could have changed
//! their order, single precision is tried and then double, so the answer is always that of the last.

mod coarse;
mod fine;
mod frame;
mod offsets;

use std::sync::OnceLock;

use self::coarse::Coarse;
use self::fine::Fine;
use self::frame::Frame;
pub use self::offsets::{Entry, add_offsets, squared_distances};
use crate::distances::squared_distance;

/// The vectors of rows that are scored at once.
const VECTORS: usize = 2;
/// The centres that they are scored against at once.
const BAND: usize = 6;
/// The lanes of the widest vector.
const MOST_LANES: usize = 16;
/// Fewer rows than these do not repay a vector's work, or the rounding of the centres to integers.
const LEAST_FINE_ROWS: usize = 2;
const LEAST_COARSE_ROWS: usize = 64;

/// Dense rows, one after another, in the precision that they came in.
#[derive(Clone, Copy, Debug)]
pub enum DenseRows<'a> {
    /// Single precision.
    Single(&'a [f32]),
    /// Double precision.
    Double(&'a [f64]),
}

/// The nearest centre to each of some rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    /// Its number: the first, if several are as near.
    pub centres: Vec<u32>,
    /// Every other centre is at least this much farther away.
    pub margins: Vec<f64>,
}

impl Found {
    /// No margins for so many rows, and room for a whole last group.
    fn blank(rows: usize) -> Self {
        let room = rows + VECTORS * MOST_LANES;
        Self { centres: vec![0; room], margins: vec![0.0; room] }
    }

    /// Those of the first `rows` whose margin is not above 0.
    fn unsettled(&self, rows: usize) -> Vec<usize> {
        let (mut found, is_settled) = (Vec::new(), |margin: f64| margin > 0.0);
        for (number, chunk) in self.margins.as_chunks::<8>().0[..rows.div_ceil(8)].iter().enumerate() {
            if !chunk.iter().fold(true, |all, &margin| all & is_settled(margin)) {
                found.extend((8 * number..rows.min(8 * number + 8)).filter(|&at| !is_settled(self.margins[at])));
            }
        }
        found
    }
}

/// Centres laid out for the search.
#[derive(Clone, Debug)]
pub struct Nearest {
    centres: Vec<f64>,
    frame: Frame,
    fine: OnceLock<Option<Fine>>,
    coarse: OnceLock<Option<Coarse>>,
}

impl Nearest {
    /// Takes at least one centre of `columns` columns.
    pub fn new(centres: &[f64], columns: usize) -> Self {
        Self {
            centres: centres.to_vec(),
            frame: Frame::new(centres, columns),
            fine: OnceLock::new(),
            coarse: OnceLock::new(),
        }
    }

    /// The nearest centre to each of the `picked` rows, or `None` if one is too far from every
    /// centre for its squared distance to be a number.
    pub fn find(&self, rows: DenseRows<'_>, picked: &[u32]) -> Option<Found> {
        let (frame, mut found) = (&self.frame, Found::blank(picked.len()));
        let fine = |picked: &[u32], found: &mut Found| {
            if picked.len() >= LEAST_FINE_ROWS
                && let Some(fine) = self.fine.get_or_init(|| Fine::new(&self.centres, frame))
            {
                fine.screen(frame, rows, picked, found);
            }
            found.unsettled(picked.len())
        };
        let open = if picked.len() >= LEAST_COARSE_ROWS
            && let Some(coarse) = self.coarse.get_or_init(|| Coarse::new(&self.centres, frame))
            && coarse.is_fine_enough()
        {
            coarse.screen(frame, rows, picked, &mut found);
            let open = found.unsettled(picked.len());
            let mut again = Found::blank(open.len());
            let still_open = fine(&open.iter().map(|&at| picked[at]).collect::<Vec<_>>(), &mut again);
            for (i, &at) in open.iter().enumerate() {
                (found.centres[at], found.margins[at]) = (again.centres[i], again.margins[i]);
            }
            still_open.into_iter().map(|i| open[i]).collect()
        } else {
            fine(picked, &mut found)
        };
        let mut wide = Vec::new();
        for at in open {
            let cells = picked[at] as usize * frame.columns..(picked[at] as usize + 1) * frame.columns;
            (found.centres[at], found.margins[at]) = match rows {
                DenseRows::Double(rows) => nearest_exactly(&rows[cells], &self.centres)?,
                DenseRows::Single(rows) => {
                    wide.clear();
                    wide.extend(rows[cells].iter().map(|&value| f64::from(value)));
                    nearest_exactly(&wide, &self.centres)?
                }
            };
        }
        found.centres.truncate(picked.len());
        found.margins.truncate(picked.len());
        Some(found)
    }
}

/// The nearest centre and its margin, in double precision.
fn nearest_exactly(row: &[f64], centres: &[f64]) -> Option<(u32, f64)> {
    let (mut centre, mut first, mut second) = (None, f64::INFINITY, f64::MAX);
    for (i, other) in centres.chunks_exact(row.len()).enumerate() {
        let square = squared_distance(row, other);
        second = second.min(square.max(first));
        if square < first {
            (centre, first) = (Some(i as u32), square);
        }
    }
    Some((centre?, second.sqrt() * (1.0 - 1e-9) - first.sqrt()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    /// Checks every other row against plain sums, and returns the least share of a true margin that was claimed.
    fn check(centres: &[f64], columns: usize, rows: DenseRows<'_>, values: &[f64]) -> f64 {
        let picked: Vec<u32> = (0..(values.len() / columns) as u32).rev().step_by(2).collect();
        let found = Nearest::new(centres, columns).find(rows, &picked).unwrap();
        let (mut inertia, mut claimed, mut available, mut entries) = (0.0, 0.0, 0.0, Vec::new());
        for ((&row, centre), least) in picked.iter().zip(found.centres).zip(found.margins) {
            let cells = &values[row as usize * columns..][..columns];
            let mut squares: Vec<f64> = centres.chunks(columns).map(|c| squared_distance(cells, c)).collect();
            let mut together = vec![0.0; squares.len()];
            squared_distances(cells, centres, columns, &mut together);
            assert!(together.iter().zip(&squares).all(|(a, b)| (a - b).abs() <= 1e-13 * b));
            let own = squares.remove(centre as usize);
            let margin = squares.into_iter().fold(f64::MAX, f64::min).sqrt() - own.sqrt();
            assert!(margin >= least.max(0.0), "{margin} is less than {least}");
            (inertia, claimed, available) = (inertia + own, claimed + least, available + margin);
            entries.push(Entry { row: row as usize, centre, weight: 1.0 });
        }
        let summed = add_offsets(rows, centres, columns, &entries, &mut vec![0.0; centres.len()]);
        assert!((summed - inertia).abs() <= 1e-12 * inertia);
        claimed / available
    }

    #[test]
    fn the_centre_found_is_the_nearest_by_its_margin_at_every_scale() {
        at_each_level(|| {
            for (count, columns) in [(1, 1), (3, 2), (16, 9), (71, 33), (5, 300), (19, 201)] {
                // Two groups `apart`, so that no one origin suits single precision in both.
                for (unit, apart) in [(1.0, 0.0), (1.0, 1e3), (1.0, 1.7e9), (1e-100, 0.0), (1e30, 0.0), (1e100, 0.0)] {
                    let mut rng = Rng::new(1);
                    let mut draw = |rows| -> Vec<f64> {
                        (0..rows * columns)
                            .map(|at| apart * (at / columns % 3 / 2) as f64 + unit * rng.normal())
                            .collect()
                    };
                    let (centres, rows) = (draw(count), draw(130));
                    let claimed = check(&centres, columns, DenseRows::Double(&rows), &rows);
                    assert!(claimed > 0.85 || apart > 0.0, "only {claimed} of the margins is claimed");
                    let single: Vec<f32> = rows.iter().map(|&value| (value as f32).clamp(-1e38, 1e38)).collect();
                    let widened: Vec<f64> = single.iter().map(|&value| value.into()).collect();
                    check(&centres, columns, DenseRows::Single(&single), &widened);
                }
            }
        });
    }

    #[test]
    fn integers_settle_most_rows_and_leave_stray_ones_to_floats() {
        at_each_level(|| {
            let (columns, mut rng) = (17, Rng::new(2));
            let centres: Vec<f64> = (0..40 * columns).map(|_| rng.normal()).collect();
            // Every tenth row is longer, up to far beyond what 16 bits hold.
            let length = |row: usize| if row % 10 == 9 { 1.7_f64.powi(row as i32 / 10) } else { 1.0 };
            let rows: Vec<f64> = (0..400 * columns).map(|at| length(at / columns) * rng.normal()).collect();
            check(&centres, columns, DenseRows::Double(&rows), &rows);

            let (frame, mut found) = (Frame::new(&centres, columns), Found::blank(400));
            if let Some(coarse) = Coarse::new(&centres, &frame) {
                coarse.screen(&frame, DenseRows::Double(&rows), &Vec::from_iter(0..400), &mut found);
                assert!((30..50).contains(&found.unsettled(400).len()));
            }
        });
    }

    #[test]
    fn a_tie_goes_to_the_first_and_overflow_is_told() {
        let nearest = Nearest::new(&[5.0, 1.0, 1.0, 3.0], 1);
        let found = nearest.find(DenseRows::Double(&[0.0, 2.0, 4.0, 3.1]), &[0, 1, 2, 3]).unwrap();
        assert_eq!(found.centres, [1, 1, 0, 3]);
        assert_eq!(nearest.find(DenseRows::Double(&[0.0, 1.0, 1e200]), &[0, 1, 2]), None);
    }
}
