//! Screening by products of bytes, four times as many of which fit an instruction.
//!
//! A row is rounded to whole numbers, scaled so that no product of two rows leaves 16 bits. If
//! rounding moved them by `δq` and `δp`, their product is off by at most `|q||δp| + |δq||p| + |δq||δp|`.

use fearless_simd::prelude::*;

use super::{PANEL, ROUNDER, Screen, Search, half, prefetch_row, set_bits};
use crate::Real;
use crate::aligned::Aligned;
use crate::dense::dot;
use crate::simd::vectorised;

/// How many queries are screened at once.
const GROUP: usize = 6;
/// The square of this fits 16 bits.
const LONGEST: f64 = 181.0;
/// The largest numbers of a point, which is stored plus 128, and of a query. Two of their products fit 16 bits.
const LARGEST: [f64; 2] = [127.0, 64.0];

/// Up to [`PANEL`] points as bytes.
#[derive(Clone, Debug)]
pub struct Panel {
    /// For each pair of columns, each point's two bytes.
    bytes: Aligned<f32>,
    rounding: Rounding,
    /// The least [`half`], and the least and the greatest length.
    half: f64,
    shortest: f64,
    longest: f64,
}

/// How some rows became whole numbers.
#[derive(Clone, Copy, Debug)]
struct Rounding {
    factor: f64,
    /// The farthest that a row moved.
    error: f64,
}

impl Rounding {
    /// Fills `whole` with the `rows`, none of which is longer than `longest`, and leaves in those what that lost.
    fn of(rows: &mut [f64], columns: usize, longest: f64, largest: f64, whole: &mut [i8]) -> Self {
        let factor = vectorised!(_ => {
            let widest = f64::from_bits(rows.iter().fold(0, |widest, value| value.abs().to_bits().max(widest)));
            // Rounding may lengthen a row by half a step in each column.
            let factor = ((LONGEST - (columns as f64).sqrt() / 2.0) / longest).min(largest / widest).min(1e100);
            for (value, whole) in rows.iter_mut().zip(whole) {
                let rounded = *value * factor + ROUNDER;
                (*value, *whole) = (*value * factor - (rounded - ROUNDER), rounded.to_bits() as i8);
            }
            factor
        });
        Self {
            factor,
            error: rows.chunks_exact(columns).map(|lost| dot(lost, lost)).fold(0.0, f64::max).sqrt() / factor,
        }
    }
}

impl Panel {
    /// Whether bytes are likely to pay in a search for the `wanted` nearest of so many points.
    pub fn suits(points: usize, columns: usize, wanted: usize) -> bool {
        points / 512 >= wanted.max(8) && columns <= 256
    }

    /// Lays out the `members` of the `points`, which lie one after another.
    pub fn new<T: Real>(screen: &Screen, points: &[T], members: &[u32]) -> Self {
        let (columns, width) = (screen.origin.len(), screen.origin.len().next_multiple_of(2));
        assert!(members.len() <= PANEL && (width as f64) < LONGEST * LONGEST);
        let rows = members.iter().map(|&point| &points[point as usize * columns..][..columns]);
        rows.clone().for_each(prefetch_row);
        let (mut scaled, mut whole) = (vec![0.0; PANEL * width], vec![0; PANEL * width]);
        let squares: Vec<f64> =
            rows.zip(scaled.chunks_exact_mut(width)).map(|(row, out)| screen.scale_row(row, out)).collect();
        let (least, greatest) =
            squares.iter().fold((f64::MAX, 0.0_f64), |ends, &own| (ends.0.min(own), ends.1.max(own)));
        let rounding = Rounding::of(&mut scaled, width, greatest.min(super::LONGEST).sqrt(), LARGEST[0], &mut whole);

        let mut bytes = Aligned::zeros(PANEL * width / size_of::<f32>());
        let lines: &mut [[[i8; 2]; PANEL]] = bytemuck::cast_slice_mut(&mut bytes);
        for (point, row) in whole.chunks_exact(width).enumerate() {
            lines
                .iter_mut()
                .zip(row.as_chunks::<2>().0)
                .for_each(|(line, pair)| line[point] = pair.map(|byte| byte ^ i8::MIN));
        }
        let (half, shortest) =
            if greatest.is_finite() { (half(least, screen.trusted), least.sqrt()) } else { (f64::NEG_INFINITY, 0.0) };
        Self { bytes, rounding, half, shortest: screen.trusted * shortest, longest: greatest.sqrt() / screen.trusted }
    }
}

/// Queries as bytes, the shortest first, filled up to whole groups.
struct Queries {
    /// Each one's number in the search.
    numbers: Vec<usize>,
    /// For each group and pair of columns, each query's two bytes twice.
    pairs: Vec<[u32; GROUP]>,
    /// What undoes the 128 that is added to the points.
    starts: Vec<i16>,
    factors: Vec<f64>,
    errors: Vec<f64>,
    /// NaN if nothing is known.
    lengths: Vec<f64>,
    halves: Vec<f64>,
    half_limits: Vec<f64>,
}

impl Queries {
    fn new<T: Real>(search: &Search<'_, T>) -> Self {
        let (screen, count, width) = (search.screen, search.lists.len(), search.columns.next_multiple_of(2));
        let (lengths, mut numbers) = (screen.lengths(search.queries), Vec::from_iter(0..count));
        numbers.sort_unstable_by_key(|&number| lengths[number].to_bits());
        let (room, zeros) = (count.next_multiple_of(GROUP), || vec![0.0; count]);
        let (mut pairs, mut starts) = (vec![[0; GROUP]; room / GROUP * width / 2], vec![0; room]);
        let [mut factors, mut errors, mut lengths, mut halves] = [(); 4].map(|()| zeros());
        let (mut scaled, mut whole) = (vec![0.0; width], vec![0; width]);
        for (at, &number) in numbers.iter().enumerate() {
            let square = screen.scale_row(search.query(number), &mut scaled);
            let Rounding { factor, error } =
                Rounding::of(&mut scaled, width, square.min(super::LONGEST).sqrt(), LARGEST[1], &mut whole);
            (factors[at], errors[at], halves[at]) = (factor, error, half(square, screen.trusted));
            lengths[at] = if square.is_finite() { square.sqrt() } else { f64::NAN };
            starts[at] = whole.iter().fold(0_i16, |start, &byte| start.wrapping_sub(128 * i16::from(byte)));
            for (pair, &[a, b]) in pairs[at / GROUP * width / 2..].iter_mut().zip(whole.as_chunks().0) {
                pair[at % GROUP] = bytemuck::cast([a, b, a, b]);
            }
        }
        let half_limits = numbers.iter().map(|&number| screen.half_limit(&search.lists[number])).collect();
        Self { numbers, pairs, starts, factors, errors, lengths, halves, half_limits }
    }

    /// Sets the product of bytes that a point of the panel must exceed to be within each query's limit.
    #[inline(always)]
    fn set_bars(&self, panel: &Panel, bars: &mut [i16]) {
        let (count, Rounding { factor, error }) = (self.numbers.len(), panel.rounding);
        let [factors, errors, lengths, halves, half_limits] =
            [&self.factors, &self.errors, &self.lengths, &self.halves, &self.half_limits].map(|all| &all[..count]);
        let (never, always) = (f64::from(i16::MAX), f64::from(i16::MIN));
        for (at, bar) in bars[..count].iter_mut().enumerate() {
            let doubt = lengths[at] * error + errors[at] * (panel.longest + error);
            let least = (halves[at] + panel.half - half_limits[at] - doubt) * factors[at] * factor - 1.0;
            let least = if least > always { least.min(never) } else { always };
            // Two rows are at least as far apart as their lengths are.
            let gap = (panel.shortest - lengths[at]).max(lengths[at] - panel.longest);
            let too_far = (gap > 0.0) & (gap * gap > 2.000_001 * half_limits[at]);
            *bar = (if too_far { never } else { least } + ROUNDER).to_bits() as i16;
        }
    }

    /// Sets one bit in each query's `passes` for each point that exceeds its bar.
    #[inline(always)]
    fn mark<S: Simd>(&self, simd: S, panel: &Panel, bars: &[i16], passes: &mut [u64]) {
        let (lanes, lines): (_, &[[i16; PANEL]]) = (S::i16s::LEN, bytemuck::cast_slice(&panel.bytes));
        let groups = self.pairs.chunks_exact(lines.len()).zip(self.starts.as_chunks::<GROUP>().0);
        let outcomes = bars.as_chunks::<GROUP>().0.iter().zip(passes.as_chunks_mut::<GROUP>().0);
        for ((pairs, starts), (bars, passes)) in groups.zip(outcomes) {
            *passes = [0; GROUP];
            for first in (0..if *bars == [i16::MAX; GROUP] { 0 } else { PANEL }).step_by(2 * lanes) {
                let mut sums = [[S::i16s::splat(simd, 0); 2]; GROUP];
                for query in 0..GROUP {
                    sums[query] = [S::i16s::splat(simd, starts[query]); 2];
                }
                for (line, pairs) in lines.iter().zip(pairs) {
                    let (left, right) = line[first..first + 2 * lanes].split_at(lanes);
                    let (left, right) = (S::i16s::from_slice(simd, left), S::i16s::from_slice(simd, right));
                    for query in 0..GROUP {
                        sums[query][0] += pair_products(simd, left, pairs[query]);
                        sums[query][1] += pair_products(simd, right, pairs[query]);
                    }
                }
                for query in 0..GROUP {
                    let (left, right) = (sums[query][0].simd_gt(bars[query]), sums[query][1].simd_gt(bars[query]));
                    passes[query] |= (left.to_bitmask() | right.to_bitmask() << lanes) << first;
                }
            }
        }
    }
}

/// In each lane, its two unsigned bytes times the two signed ones that `twice` holds twice, added up.
#[inline(always)]
fn pair_products<S: Simd>(simd: S, bytes: S::i16s, twice: u32) -> S::i16s {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_mm256_maddubs_epi16, _mm256_set1_epi32, _mm512_maddubs_epi16, _mm512_set1_epi32};
        use std::mem::transmute_copy as recast;
        let (level, size) = (simd.level(), size_of::<S::i16s>());
        if size == 64 && level.as_avx512().is_some() {
            // SAFETY: the token proves the instruction set, and both types are 64 bytes of whole numbers.
            return unsafe { recast(&_mm512_maddubs_epi16(recast(&bytes), _mm512_set1_epi32(twice as i32))) };
        }
        if size == 32 && level.as_avx2().is_some() {
            // SAFETY: the token proves the instruction set, and both types are 32 bytes of whole numbers.
            return unsafe { recast(&_mm256_maddubs_epi16(recast(&bytes), _mm256_set1_epi32(twice as i32))) };
        }
    }
    let [low, high] = [twice as i8, (twice >> 8) as i8].map(i16::from);
    let byte = S::i16s::splat(simd, 255);
    (bytes & byte) * S::i16s::splat(simd, low) + ((bytes >> 8) & byte) * S::i16s::splat(simd, high)
}

impl<T: Real> Search<'_, T> {
    /// Searches the first panels, for as long as that is quicker than a closer screen would be,
    /// and returns how many points of `order` they hold.
    pub(super) fn by_bytes(&mut self, panels: &[Panel], order: &[u32]) -> usize {
        let (count, wanted) = (self.lists.len(), self.lists.first().map_or(0, super::Shortlist::wanted));
        if panels.is_empty() {
            return 0;
        }
        // A closer screen does a panel in the time that it takes to measure so many points.
        let break_even = (PANEL * (self.columns + 16)) as f64 / (2000 + 16 * self.columns) as f64;
        let mut queries = Queries::new(self);
        let (mut bars, mut passes) = (vec![i16::MAX; queries.starts.len()], vec![0; queries.starts.len()]);
        let (mut waiting, mut pairs) = (vec![(0, 0); count], Vec::new());
        for (done, (panel, members)) in (1..).zip(panels.iter().zip(order.chunks(PANEL))) {
            vectorised!(simd => {
                queries.set_bars(panel, &mut bars);
                queries.mark(simd, panel, &bars, &mut passes);
            });
            let (present, mut needed, mut found) = (u64::MAX >> (PANEL - members.len()), 0, 0);
            for (at, marks) in passes[..count].iter().map(|marks| marks & present).enumerate() {
                waiting[found] = (at, marks);
                (needed, found) = (needed | marks, found + usize::from(marks != 0));
            }
            set_bits(needed).for_each(|member| prefetch_row(self.point(members[member])));
            pairs.clear();
            for &(at, marks) in &waiting[..found] {
                set_bits(marks).for_each(|member| pairs.push((queries.numbers[at], members[member])));
            }
            self.measure(&pairs);
            for &(at, _) in &waiting[..found] {
                queries.half_limits[at] = self.screen.half_limit(&self.lists[queries.numbers[at]]);
            }
            // At first many points are the nearest so far, however they are screened.
            let unavoidable = (2 * PANEL) as f64 + 4.0 * wanted as f64 * f64::from(done).ln();
            if self.measured as f64 > count as f64 * (unavoidable + f64::from(done) * break_even) {
                return order.len().min(done as usize * PANEL);
            }
        }
        order.len()
    }
}
