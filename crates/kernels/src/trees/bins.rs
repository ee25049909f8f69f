//! Turning numbers into bytes, and asking which side of a split a byte is on.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f64x8, i8x64, i32x8, i64x8, mask8x64, u8x16, u8x64};

use crate::aligned::Aligned;
use crate::simd::{prefetch, vectorised};

/// The bin of a gap. Values have the bins from 1.
pub const GAP_BIN: u8 = 0;
/// The most bins of values.
pub const MOST_BINS: usize = 255;

/// The numbers of one column, each a step after the last.
#[derive(Clone, Copy, Debug)]
pub enum Strided<'a> {
    /// Single precision.
    Single(&'a [f32], usize),
    /// Double precision.
    Double(&'a [f64], usize),
}

impl Strided<'_> {
    /// The number in a row.
    #[inline(always)]
    pub fn get(&self, row: usize) -> f64 {
        match *self {
            Self::Single(values, step) => values[row * step].into(),
            Self::Double(values, step) => values[row * step],
        }
    }

    /// Hints that these of the numbers in memory, whatever their columns, will be read soon.
    #[inline]
    pub fn expect(&self, numbers: std::ops::Range<usize>) {
        match *self {
            Self::Single(values, _) => numbers.step_by(16).for_each(|at| prefetch(values, at)),
            Self::Double(values, _) => numbers.step_by(8).for_each(|at| prefetch(values, at)),
        }
    }
}

/// Where each bin starts, in both precisions, padded with NaN to whole rungs.
#[derive(Clone, Debug)]
pub struct Ladder {
    single: Aligned<f32>,
    double: Aligned<f64>,
}

/// How many starts are compared with one value at once.
const RUNG: usize = 8;

impl Ladder {
    /// Takes the least value of each bin. They rise, and there are at most [`MOST_BINS`].
    pub fn new(starts: &[f64]) -> Self {
        assert!(starts.len() <= MOST_BINS);
        let len = RUNG * (1 + starts.len() / RUNG);
        let (mut single, mut double) = (Aligned::zeros(len), Aligned::zeros(len));
        for (i, (single, double)) in single.iter_mut().zip(&mut *double).enumerate() {
            // No value is at or above NaN.
            *double = *starts.get(i).unwrap_or(&f64::NAN);
            let nearest = *double as f32;
            *single = if f64::from(nearest) < *double { nearest.next_up() } else { nearest };
        }
        Self { single, double }
    }

    /// Sets each bin to the number of starts at or below its value, which for NaN is [`GAP_BIN`].
    pub fn climb(&self, values: Strided<'_>, bins: &mut [u8]) {
        match values {
            Strided::Single(values, step) => vectorised!(simd => climb_single(simd, &self.single, values, step, bins)),
            Strided::Double(values, step) => vectorised!(simd => climb_double(simd, &self.double, values, step, bins)),
        }
    }
}

/// Finds the rung of many values at once, by comparing them with the top of every rung, and then
/// each value's place in its rung. A binary search would wait on every load.
macro_rules! climb {
    ($name:ident, $number:ty, $numbers:ident, $counts:ident, $vectors:literal) => {
        #[inline(always)]
        fn $name<S: Simd>(simd: S, ladder: &[$number], values: &[$number], step: usize, bins: &mut [u8]) {
            const STRETCH: usize = 8 * $vectors;
            const BLOCK: usize = 128;
            let rungs = ladder.as_chunks::<RUNG>().0;
            let Some(last) = bins.len().checked_sub(1) else { return };
            assert!(last.checked_mul(step).is_some_and(|at| at < values.len()));
            // Each stage is a loop of its own over a block, so that none waits for the one before.
            let (mut near, mut passed) = ([0.0; BLOCK], [0; BLOCK]);
            for (bins, first) in bins.chunks_mut(BLOCK).zip((0..).step_by(BLOCK)) {
                // SAFETY: the assertion covers every row of `bins`.
                let value = |row: usize| unsafe { *values.get_unchecked((first + row) * step) };
                let (eights, rest) = near[..bins.len()].as_chunks_mut::<8>();
                for (eight, near) in eights.iter_mut().enumerate() {
                    for (i, near) in near.iter_mut().enumerate() {
                        *near = value(8 * eight + i);
                    }
                }
                (8 * eights.len()..).zip(rest).for_each(|(row, near)| *near = value(row));
                let stretches = near.as_chunks::<STRETCH>().0.iter().zip(passed.as_chunks_mut::<STRETCH>().0);
                for (near, passed) in stretches.take(bins.len().div_ceil(STRETCH)) {
                    let mut counts = [$counts::splat(simd, 0); $vectors];
                    for rung in &rungs[..rungs.len() - 1] {
                        for (counts, near) in counts.iter_mut().zip(near.as_chunks().0) {
                            *counts -= $numbers::load_array_ref(simd, near).simd_ge(rung[RUNG - 1]).to_vector();
                        }
                    }
                    for (counts, passed) in counts.into_iter().zip(passed.as_chunks_mut().0) {
                        (counts << RUNG.ilog2()).store_array(passed);
                    }
                }
                for ((bin, &near), &passed) in bins.iter_mut().zip(&near).zip(&passed) {
                    // SAFETY: the last rung is not among those that are counted as passed.
                    let rung = unsafe { ladder.get_unchecked(passed as usize..passed as usize + RUNG) };
                    let within = $numbers::from_slice(simd, rung).simd_le(near).to_bitmask().count_ones();
                    *bin = (passed as u32 + within) as u8;
                }
            }
        }
    };
}
climb!(climb_single, f32, f32x8, i32x8, 4);
climb!(climb_double, f64, f64x8, i64x8, 2);

/// A bit for each bin of values, from the first, and then one for gaps.
pub type BinSet = [u8; 32];

/// Which rows a split sends left.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub enum Test {
    /// Those of the first few bins.
    AtMost {
        /// The last bin of values on the left, from 1.
        last: u8,
        /// Whether gaps go left.
        gap_left: bool,
    },
    /// Those whose bin is in the set.
    Among(BinSet),
}

/// A [`Test::AtMost`] as one addition and one comparison of signed bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Threshold {
    shift: u8,
    last: i8,
}

impl Threshold {
    #[inline(always)]
    pub fn new(last: u8, gap_left: bool) -> Self {
        // Adding one less turns the gap's bin from the least into the greatest.
        let shift = 127 + u8::from(gap_left);
        Self { shift, last: last.wrapping_add(shift).cast_signed() }
    }

    #[inline(always)]
    pub fn sends_right<S: Simd>(self, bins: u8x64<S>) -> mask8x64<S> {
        (bins + self.shift).bitcast::<i8x64<S>>().simd_gt(self.last)
    }
}

/// Which bins are outside the set.
#[inline(always)]
pub(crate) fn outside<S: Simd>(set: &BinSet, bins: u8x64<S>) -> mask8x64<S> {
    const BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];
    let places = bins - 1;
    let bytes = (places >> 3) & 15;
    let (low, high) = (look_up(&set[..16], bytes), look_up(&set[16..], bytes));
    (places.simd_le(127).select(low, high) & look_up(&BITS, places & 7)).simd_eq(0)
}

#[inline(always)]
fn look_up<S: Simd>(table: &[u8], indices: u8x64<S>) -> u8x64<S> {
    u8x64::block_splat(u8x16::from_slice(indices.simd, table)).swizzle_dyn_within_blocks(indices)
}

/// Moves the rows whose bin passes the test to the front, keeping each side's order, and counts them.
pub fn partition(rows: &mut [u32], bins: &[u8], test: &Test, spare: &mut Vec<u32>) -> usize {
    spare.resize(spare.len().max(rows.len()), 0);
    let (left, right) = vectorised!(simd => match test {
        &Test::AtMost { last, gap_left } => {
            let threshold = Threshold::new(last, gap_left);
            separate(simd, rows, bins, spare, #[inline(always)] |bins| threshold.sends_right(bins))
        }
        Test::Among(set) => separate(simd, rows, bins, spare, #[inline(always)] |bins| outside(set, bins)),
    });
    rows[left..].copy_from_slice(&spare[..right]);
    left
}

/// Packs the left rows in place and the right ones into `spare`, and counts both.
#[inline(always)]
fn separate<S: Simd>(
    simd: S,
    rows: &mut [u32],
    bins: &[u8],
    spare: &mut [u32],
    sends_right: impl Fn(u8x64<S>) -> mask8x64<S>,
) -> (usize, usize) {
    const STRETCH: usize = 512;
    let (lanes, mut gathered, mut left) = (S::u32s::LEN, [0; STRETCH], 0);
    assert!(spare.len() >= rows.len());
    for first in (0..rows.len()).step_by(STRETCH) {
        let stretch = first..rows.len().min(first + STRETCH);
        assert!((rows[stretch.clone()].iter().fold(0, |last, &row| last.max(row)) as usize) < bins.len());
        // SAFETY: the greatest of these rows was just checked.
        let bin = |row: u32| unsafe { *bins.get_unchecked(row as usize) };
        let (blocks, rest) = rows[stretch.clone()].as_chunks::<4>();
        for (out, rows) in gathered.as_chunks_mut().0.iter_mut().zip(blocks) {
            *out = rows.map(bin);
        }
        gathered[4 * blocks.len()..].iter_mut().zip(rest).for_each(|(out, &row)| *out = bin(row));
        for (bins, mut at) in gathered.chunks_exact(64).zip(stretch.step_by(64)) {
            let (mut rights, end) =
                (sends_right(u8x64::from_slice(simd, bins)).to_bitmask(), rows.len().min(at + bins.len()));
            while at + lanes <= end {
                let mask = S::mask32s::from_bitmask(simd, rights);
                // SAFETY: `left` is at most `at`, so each range ends by `end`, which is inside both slices.
                unsafe {
                    let vector = S::u32s::from_slice(simd, rows.get_unchecked(at..at + lanes));
                    vector.compress(mask).store_slice(spare.get_unchecked_mut(at - left..at - left + lanes));
                    vector.compress(!mask).store_slice(rows.get_unchecked_mut(left..left + lanes));
                }
                left += (!rights & ((1 << lanes) - 1)).count_ones() as usize;
                (at, rights) = (at + lanes, rights >> lanes);
            }
            for at in at..end {
                (spare[at - left], rows[left]) = (rows[at], rows[at]);
                (left, rights) = (left + (!rights & 1) as usize, rights >> 1);
            }
        }
    }
    (left, rows.len() - left)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn a_bin_counts_the_starts_at_or_below_the_value_in_either_precision() {
        let odd = [f32::INFINITY, f32::NEG_INFINITY, f32::NAN, -0.0];
        let single: Vec<f32> = (-2..600).map(|i| i as f32 / 20.0).chain(odd).collect();
        let double: Vec<f64> = single.iter().map(|&value| value.into()).collect();
        at_each_level(|| {
            for count in [0, 1, 15, 16, 17, 254, 255] {
                let starts: Vec<f64> = (0..count).map(|i| f64::from(i) / 10.0).collect();
                for values in [Strided::Single(&single, 1), Strided::Double(&double, 1), Strided::Single(&single, 2)] {
                    let mut bins = vec![0; if let Strided::Single(_, 2) = values { 300 } else { single.len() }];
                    Ladder::new(&starts).climb(values, &mut bins);
                    for (row, bin) in bins.into_iter().enumerate() {
                        assert_eq!(usize::from(bin), starts.iter().filter(|&&start| start <= values.get(row)).count());
                    }
                }
            }
        });
    }

    #[test]
    fn a_partition_keeps_the_order_of_both_sides() {
        let bins: Vec<u8> = (0..1500_u32).map(|row| (row * 77 % 256) as u8).collect();
        type GoesLeft = fn(u8) -> bool;
        let tests: [(Test, GoesLeft); 4] = [
            (Test::AtMost { last: 200, gap_left: true }, |bin| bin <= 200),
            (Test::AtMost { last: 3, gap_left: false }, |bin| (1..=3).contains(&bin)),
            (Test::AtMost { last: 255, gap_left: false }, |bin| bin != GAP_BIN),
            (Test::Among([0b1000_0001; 32]), |bin| bin % 8 < 2),
        ];
        at_each_level(|| {
            for (count, (test, goes_left)) in [0, 5, 64, 77, 1500].into_iter().flat_map(|n| tests.map(|test| (n, test)))
            {
                let mut rows: Vec<u32> = (0..count).collect();
                let (left, right): (Vec<u32>, _) = rows.iter().partition(|&&row| goes_left(bins[row as usize]));
                assert_eq!(partition(&mut rows, &bins, &test, &mut Vec::new()), left.len());
                assert_eq!(rows, [left, right].concat());
            }
        });
    }
}
