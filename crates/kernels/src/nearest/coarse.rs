//! The search in 16-bit integers, of which an instruction multiplies twice as many as of floats.
//!
//! Rows and centres are rounded to a grid, which changes a distance by no more than both have
//! moved. A score is `|c|²/2 − x·c`, with the centre's number in its lowest bits.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::prelude::*;

use super::frame::{Frame, Lanes, transposed};
use super::{BAND, DenseRows, Found, MOST_LANES, VECTORS};
use crate::Real;
use crate::aligned::Aligned;
use crate::simd::vectorised;

/// The farthest centre is so many steps of the grid from the origin. Rows up to the second length
/// fit it, and their scores do not overflow.
const REACH: f64 = 14_000.0;
const LONGEST_ROW: f32 = 32_700.0;
/// Rounding pays for itself only among so many centres and columns; more of them round too coarsely.
const CENTRES: RangeInclusive<usize> = 10..=1 << 14;
const COLUMNS: RangeInclusive<usize> = 6..=1024;
/// The search is given up unless it settles most of so many first rows.
const TRIAL_ROWS: usize = 32;
/// Adding this to a small float adds the nearest integer to its bits.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// The centres on the grid.
#[derive(Clone, Debug)]
pub(super) struct Coarse {
    /// `−c` in bands of centres, each one pair of columns after another.
    pairs: Vec<[u32; BAND]>,
    /// The score of a row at the origin.
    starts: Vec<i32>,
    /// The bits of a score that hold the centre's number.
    number_bits: i32,
    /// The steps of the grid in a unit of the frame.
    steps: f32,
    /// The most that rounding a row and two centres adds to a margin, in steps.
    slack: f32,
    /// Whether a search was given up. That changes who finds a row's centre, but not which it is.
    has_failed: Arc<AtomicBool>,
}

impl Coarse {
    /// Rounds the centres, if that pays.
    pub fn new(centres: &[f64], frame: &Frame) -> Option<Self> {
        fn has_wide_vectors<S: Simd>(_: S) -> bool {
            S::f32s::LEN >= 8
        }
        let (columns, count) = (frame.columns, centres.len() / frame.columns);
        // Narrower instruction sets multiply integers no faster than floats.
        let pays =
            CENTRES.contains(&count) && COLUMNS.contains(&columns) && vectorised!(simd => has_wide_vectors(simd));
        if !pays || !frame.is_sound() {
            return None;
        }
        let (steps, number_bits) = ((REACH / (frame.reach * frame.scale)) as f32, count.next_power_of_two() as i32 - 1);
        let (depth, mut starts, mut worst) = (columns.div_ceil(2), Vec::new(), 0.0_f64);
        let mut pairs = vec![[0; BAND]; count.div_ceil(BAND) * depth];
        for (i, centre) in centres.chunks_exact(columns).enumerate() {
            let (band, mut square, mut missed) = (&mut pairs[i / BAND * depth..], 0, 0.0);
            for (column, value) in frame.place(centre).enumerate() {
                let exact = -value * f64::from(steps);
                let rounded = (exact + 0.5_f64.copysign(exact)) as i32;
                band[column / 2][i % BAND] |= u32::from(rounded as u16) << (16 * (column % 2));
                (square, missed) = (square + rounded * rounded, missed + (exact - f64::from(rounded)).powi(2));
            }
            starts.push((square / 2) & !number_bits | i as i32);
            worst = worst.max(missed);
        }
        // A row moves by half a step in each column, and a little more by rounding in single precision.
        let slack = 2.0 * (worst.sqrt() + 0.51 * (columns as f64).sqrt()) as f32 + 0.1;
        Some(Self { pairs, starts, number_bits, steps, slack, has_failed: Arc::default() })
    }

    /// Whether the grid has told most rows' centres apart so far.
    pub fn is_fine_enough(&self) -> bool {
        !self.has_failed.load(Ordering::Relaxed)
    }

    /// Searches the `picked` rows. Only one whose margin comes out above 0 is settled.
    pub fn screen(&self, frame: &Frame, rows: DenseRows<'_>, picked: &[u32], found: &mut Found) {
        match rows {
            DenseRows::Single(_) if !frame.takes_single() => {}
            DenseRows::Single(rows) => vectorised!(simd => self.search(simd, frame, rows, picked, found)),
            DenseRows::Double(rows) => vectorised!(simd => self.search(simd, frame, rows, picked, found)),
        }
    }

    #[inline(always)]
    fn search<S: Simd, T: Real>(&self, simd: S, frame: &Frame, rows: &[T], picked: &[u32], found: &mut Found) {
        let (lanes, count, depth) = (S::f32s::LEN, self.starts.len(), frame.columns.div_ceil(2));
        let (height, unit) = (VECTORS * lanes, (frame.scale * f64::from(self.steps)).recip());
        let (mut panel, mut spare) = (Aligned::<f32>::zeros(depth.next_multiple_of(lanes) * height), Vec::new());
        let rows_per_band = height.div_ceil(count.div_ceil(BAND));
        for (number, group) in picked.chunks(height).enumerate() {
            if number * height == TRIAL_ROWS && 3 * found.unsettled(TRIAL_ROWS).len() > TRIAL_ROWS {
                return self.has_failed.store(true, Ordering::Relaxed);
            }
            let mut own = [S::f32s::splat(simd, 0.0); VECTORS];
            for (v, group) in group.chunks(lanes).enumerate() {
                let from = frame.lanes::<S, T>(rows, group, 2 * lanes, &mut spare);
                own[v] = self.lay_out(simd, frame, &from, &mut panel[v * lanes..]);
            }
            let (panel, mut lowest) = (&panel[..depth * height], [[S::i32s::splat(simd, i32::MAX); 2]; VECTORS]);
            // The next rows are fetched a few at a time, since many requests at once would stall.
            let next = picked.get((number + 1) * height..).unwrap_or_default();
            let mut next = next[..height.min(next.len())].chunks(rows_per_band);
            let (mut bands, (whole, rest)) = (self.pairs.chunks_exact(depth), self.starts.as_chunks::<BAND>());
            for (starts, band) in whole.iter().zip(&mut bands) {
                frame.fetch(rows, next.next().unwrap_or_default());
                self.rank::<S, BAND>(simd, panel, band, 0, starts, &mut lowest);
            }
            if let Some(band) = bands.next() {
                frame.fetch(rows, next.next().unwrap_or_default());
                let mut done = 0;
                while done < rest.len() {
                    done += match rest.len() - done {
                        4.. => self.rank::<S, 4>(simd, panel, band, done, rest, &mut lowest),
                        2.. => self.rank::<S, 2>(simd, panel, band, done, rest, &mut lowest),
                        _ => self.rank::<S, 1>(simd, panel, band, done, rest, &mut lowest),
                    };
                }
            }
            for (v, ([first, second], own)) in lowest.into_iter().zip(own).enumerate() {
                // What the number's bits, and sums in single precision, can do to a squared distance.
                let doubt = own * ((depth + 4) as f32 * f32::EPSILON) + (4 * self.number_bits + 1024) as f32;
                let at_most = first.to_float::<S::f32s>().mul_add(2.0, own + doubt).sqrt();
                let at_least = second.to_float::<S::f32s>().mul_add(2.0, own - doubt).sqrt();
                let fits = own.simd_lt(LONGEST_ROW * LONGEST_ROW);
                let margins = fits.select(at_least - at_most - self.slack, S::f32s::splat(simd, 0.0));
                found.record::<S>(number * height + v * lanes, first & self.number_bits, margins, unit);
            }
        }
    }

    /// Writes each pair of columns of some rows as a vector of the panel, and returns their squared
    /// lengths. A number off the grid, or none at all, goes to its edge and so makes its row too long.
    #[inline(always)]
    fn lay_out<S: Simd, T: Real>(&self, simd: S, frame: &Frame, from: &Lanes<'_, T>, panel: &mut [f32]) -> S::f32s {
        let (lanes, columns, mut squares) = (S::f32s::LEN, frame.columns, [S::f32s::splat(simd, 0.0); 2]);
        for column in (0..columns).step_by(2 * lanes) {
            let (low, high) = (frame.read(simd, from, column), frame.read(simd, from, column + lanes));
            let mut square = [S::f32s::splat(simd, 0.0); MOST_LANES];
            // What lies past the last column is set to zero.
            let wanted: S::i32s =
                S::i16s::from_slice(simd, &KEPT[32 - (columns - column).min(32)..][..2 * lanes]).bitcast();
            for lane in 0..lanes {
                let low = low[lane].mul_add(self.steps, ROUNDER).bitcast::<S::i32s>() - ROUNDER.to_bits() as i32;
                let high = high[lane].mul_add(self.steps, ROUNDER).bitcast::<S::i32s>() - ROUNDER.to_bits() as i32;
                square[lane] = (low.saturating_narrow(high).bitcast::<S::i32s>() & wanted).bitcast();
            }
            let square = transposed::<S>(square);
            let lines = &mut panel[column / 2 * VECTORS * lanes..][..(VECTORS * (lanes - 1) + 1) * lanes];
            for lane in 0..lanes {
                square[lane].store_slice(&mut lines[lane * VECTORS * lanes..][..lanes]);
                let pairs: S::i16s = square[lane].bitcast();
                // Two numbers at the lower edge overflow to a negative sum.
                squares[lane % 2] += pairs.pairwise_dot_product(pairs).to_float::<S::f32s>().abs();
            }
        }
        squares[0] + squares[1]
    }

    /// Scores `COUNT` centres of a band from `first` on, and returns how many that is.
    #[inline(always)]
    fn rank<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        panel: &[f32],
        band: &[[u32; BAND]],
        first: usize,
        starts: &[i32],
        lowest: &mut [[S::i32s; 2]; VECTORS],
    ) -> usize {
        let (lanes, starts) = (S::f32s::LEN, &starts[first..][..COUNT]);
        let mut sums = [[S::i32s::splat(simd, 0); VECTORS]; COUNT];
        for (centres, line) in band.iter().zip(panel.chunks_exact(VECTORS * lanes)) {
            let mut rows = [S::i16s::splat(simd, 0); VECTORS];
            for (v, rows) in rows.iter_mut().enumerate() {
                *rows = S::f32s::from_slice(simd, &line[v * lanes..][..lanes]).bitcast();
            }
            for (sums, &centre) in sums.iter_mut().zip(&centres[first..][..COUNT]) {
                let centre: S::i16s = S::u32s::splat(simd, centre).bitcast();
                for (sum, rows) in sums.iter_mut().zip(rows) {
                    *sum += rows.pairwise_dot_product(centre);
                }
            }
        }
        for (sums, &start) in sums.into_iter().zip(starts) {
            for (sum, [first, second]) in sums.into_iter().zip(&mut *lowest) {
                let score = (sum & !self.number_bits) + start;
                *second = second.min(first.max(score));
                *first = first.min(score);
            }
        }
        COUNT
    }
}

/// From place `32 − n` on, a mask that keeps the first `n` integers of a vector.
static KEPT: [i16; 64] = {
    let mut masks = [0; 64];
    masks.split_at_mut(32).0.copy_from_slice(&[-1; 32]);
    masks
};
