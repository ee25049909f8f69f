//! The search in single precision. A score is half a squared distance: `|x|²/2 + |c|²/2 − x·c`.

use fearless_simd::prelude::*;

use super::frame::{Frame, Lanes, transposed};
use super::{BAND, DenseRows, Found, VECTORS};
use crate::Real;
use crate::aligned::Aligned;
use crate::product::tile;
use crate::simd::vectorised;

/// Products are summed so many columns at a time, which bounds the rounding of long rows.
const DEPTH: usize = 128;
/// More than underflow can take from a score.
const UNDERFLOW: f32 = 1e-30;

/// The centres in single precision.
#[derive(Clone, Debug)]
pub(super) struct Fine {
    columns: usize,
    /// `−c` in bands of centres, each one column after another.
    negated: Vec<f32>,
    half_squares: Vec<f32>,
    /// A score `s` of the row `x` is off by less than this times `3|x|²/2 + 2s`.
    rounding: f32,
}

/// The two lowest scores so far of each lane's row, and the centre of the lowest.
///
/// Scores are compared as integers, which leaves the multipliers free. That misorders only negative
/// ones, which are within rounding of zero and so of each other.
#[derive(Clone, Copy)]
struct Podium<S: Simd> {
    first: S::i32s,
    second: S::i32s,
    centre: S::i32s,
}

impl Fine {
    pub fn new(centres: &[f64], frame: &Frame) -> Option<Self> {
        let (columns, mut half_squares) = (frame.columns, Vec::new());
        let mut negated = vec![0.0; (centres.len() / columns).next_multiple_of(BAND) * columns];
        for (i, centre) in centres.chunks_exact(columns).enumerate() {
            let (lines, mut square) = (negated[i / BAND * BAND * columns..].as_chunks_mut::<BAND>().0, 0.0);
            for (line, value) in lines.iter_mut().zip(frame.place(centre)) {
                (line[i % BAND], square) = (-value as f32, square + value * value);
            }
            half_squares.push((square / 2.0) as f32);
        }
        let rounding = (columns.min(DEPTH) + columns / DEPTH + 12) as f32 * f32::EPSILON;
        frame.is_sound().then_some(Self { columns, negated, half_squares, rounding })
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
        let (lanes, count, unit) = (S::f32s::LEN, self.half_squares.len(), frame.scale.recip());
        let height = VECTORS * lanes;
        let (mut panel, mut spare) = (Aligned::<f32>::zeros(self.columns.next_multiple_of(lanes) * height), Vec::new());
        let rows_per_band = height.div_ceil(count.div_ceil(BAND));
        for (number, group) in picked.chunks(height).enumerate() {
            let mut own = [S::f32s::splat(simd, 0.0); VECTORS];
            for (v, group) in group.chunks(lanes).enumerate() {
                let from = frame.lanes::<S, T>(rows, group, lanes, &mut spare);
                own[v] = lay_out(simd, frame, &from, &mut panel[v * lanes..]);
            }
            let worst = S::f32s::splat(simd, f32::MAX).bitcast();
            let mut podiums = [Podium::<S> { first: worst, second: worst, centre: S::i32s::splat(simd, 0) }; VECTORS];
            // The next rows are fetched a few at a time, since many requests at once would stall.
            let next = picked.get((number + 1) * height..).unwrap_or_default();
            let mut next = next[..height.min(next.len())].chunks(rows_per_band);
            let mut first = 0;
            while first < count {
                frame.fetch(rows, next.next().unwrap_or_default());
                first += match count - first {
                    BAND.. => self.rank::<S, BAND>(simd, &panel, own, first, &mut podiums),
                    4.. => self.rank::<S, 4>(simd, &panel, own, first, &mut podiums),
                    2.. => self.rank::<S, 2>(simd, &panel, own, first, &mut podiums),
                    _ => self.rank::<S, 1>(simd, &panel, own, first, &mut podiums),
                };
            }
            for (v, (podium, own)) in podiums.into_iter().zip(own).enumerate() {
                let (first, second): (S::f32s, S::f32s) = (podium.first.bitcast(), podium.second.bitcast());
                let doubt = own * (3.0 * self.rounding) + UNDERFLOW;
                let at_most = (first.abs() * (2.0 + 4.0 * self.rounding) + doubt + doubt).sqrt();
                let at_least = (second * (2.0 - 4.0 * self.rounding) - doubt - doubt).sqrt();
                // A row so long that its scores may have overflowed gets no margin.
                let margins = own.simd_lt(1e30).select(at_least - at_most, S::f32s::splat(simd, 0.0));
                found.record::<S>(number * height + v * lanes, podium.centre, margins, unit);
            }
        }
    }

    /// Scores `CENTRES` centres from `first` on, and returns how many that is.
    #[inline(always)]
    fn rank<S: Simd, const CENTRES: usize>(
        &self,
        simd: S,
        panel: &[f32],
        own: [S::f32s; VECTORS],
        first: usize,
        podiums: &mut [Podium<S>; VECTORS],
    ) -> usize {
        let (columns, height) = (self.columns, VECTORS * S::f32s::LEN);
        let (centres, steps) = (&self.negated[first / BAND * BAND * columns + first % BAND..], (1, BAND, height));
        let mut products = tile::<S, f32, CENTRES, VECTORS>(simd, centres, panel, columns.min(DEPTH), steps);
        let mut done = DEPTH;
        while done < columns {
            let (centres, panel, depth) = (&centres[done * BAND..], &panel[done * height..], DEPTH.min(columns - done));
            let more = tile::<S, f32, CENTRES, VECTORS>(simd, centres, panel, depth, steps);
            for (sum, &more) in products.as_flattened_mut().iter_mut().zip(more.as_flattened()) {
                *sum += more;
            }
            done += DEPTH;
        }
        let half_squares = &self.half_squares[first..][..CENTRES];
        for (v, podium) in podiums.iter_mut().enumerate() {
            for i in 0..CENTRES {
                let score: S::i32s = (products[i][v] + (own[v] + half_squares[i])).bitcast();
                let number = S::i32s::splat(simd, (first + i) as i32);
                podium.centre = score.simd_lt(podium.first).select(number, podium.centre);
                podium.second = podium.second.min(podium.first.max(score));
                podium.first = podium.first.min(score);
            }
        }
        CENTRES
    }
}

/// Writes each column of some rows as a vector of the panel, and returns half their squared lengths.
#[inline(always)]
fn lay_out<S: Simd, T: Real>(simd: S, frame: &Frame, from: &Lanes<'_, T>, panel: &mut [f32]) -> S::f32s {
    let (lanes, zero, columns) = (S::f32s::LEN, S::f32s::splat(simd, 0.0), frame.columns);
    let (mut squares, mut partial) = (zero, [zero; 2]);
    for column in (0..columns).step_by(lanes) {
        let square = transposed::<S>(frame.read(simd, from, column));
        let lines = &mut panel[column * VECTORS * lanes..][..(VECTORS * (lanes - 1) + 1) * lanes];
        for lane in 0..lanes {
            square[lane].store_slice(&mut lines[lane * VECTORS * lanes..][..lanes]);
        }
        for lane in 0..lanes {
            if column + lane < columns {
                partial[lane % 2] = square[lane].mul_add(square[lane], partial[lane % 2]);
            }
        }
        if (column + lanes).is_multiple_of(DEPTH) {
            (squares, partial) = (squares + (partial[0] + partial[1]), [zero; 2]);
        }
    }
    (squares + (partial[0] + partial[1])) * 0.5
}
