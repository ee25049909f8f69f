//! Histograms of gradients over binned columns.
//!
//! Sums are integers, so they are exact: the same in any order, and free to subtract.

use std::ops::{Add, AddAssign, Sub};

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{i64x2, i64x4, u8x16, u16x8, u32x4, u64x2};

use crate::simd::{prefetch, vectorised};
use crate::trees::cuts::SPARE_CELLS;
use crate::trees::with_constant;

/// The most cells of a column, its gap's included.
const MOST_CELLS: usize = 256;
/// How many columns' bins share a word, and are summed in one sweep.
const GROUP: usize = 8;
/// The most columns of a [`Band`]: a cache line for each row.
pub const BAND: usize = 64;
/// No sum of scaled gradients or curvatures exceeds two to this power.
const SUM_BITS: u32 = 50;
/// Adding this to a number below 2^51 leaves its rounded value in the low bits, and the reverse.
pub(crate) const ROUND: f64 = 6_755_399_441_055_744.0;

/// The gradient, curvature and count of some rows. The last two share a word, as a [`Scale`] says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Sums(pub(crate) [i64; 2]);

impl Add for Sums {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self([self.0[0].wrapping_add(other.0[0]), self.0[1].wrapping_add(other.0[1])])
    }
}

impl Sub for Sums {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self([self.0[0].wrapping_sub(other.0[0]), self.0[1].wrapping_sub(other.0[1])])
    }
}

impl AddAssign for Sums {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::iter::Sum for Sums {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Self::add)
    }
}

/// How numbers are held in [`Sums`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scale {
    pub(crate) gradient_unit: f64,
    pub(crate) curvature_unit: f64,
    pub(crate) count_bits: u32,
}

impl Scale {
    /// The finest scale for rows whose absolute gradients, curvatures and counts add up to these.
    pub fn new(gradients: f64, curvatures: f64, count: u64) -> Self {
        let count_bits = (count + 1).next_power_of_two().ilog2();
        // A power of two, so that scaling itself rounds nothing.
        let unit = |total: f64, bits: u32| (total.max(1e-280).log2().ceil() - f64::from(bits)).exp2();
        let curvature_unit = unit(curvatures, SUM_BITS.min(61 - count_bits));
        Self { gradient_unit: unit(gradients, SUM_BITS), curvature_unit, count_bits }
    }

    /// The sums of one row.
    #[inline(always)]
    pub(crate) fn sums(self, gradient: f64, curvature: f64, count: u32) -> Sums {
        let whole = |value: f64| ((value + ROUND).to_bits() as i64).wrapping_sub(ROUND.to_bits() as i64);
        let curvature = whole(curvature * self.curvature_unit.recip()) << self.count_bits;
        Sums([whole(gradient * self.gradient_unit.recip()), curvature | i64::from(count)])
    }

    /// The sum of the gradients.
    #[inline(always)]
    pub fn gradient(&self, sums: Sums) -> f64 {
        real(sums.0[0] as u64) * self.gradient_unit
    }

    /// The sum of the curvatures.
    #[inline(always)]
    pub fn curvature(&self, sums: Sums) -> f64 {
        real(sums.0[1] as u64 >> self.count_bits) * self.curvature_unit
    }

    /// The number of rows.
    #[inline(always)]
    pub fn count(&self, sums: Sums) -> i64 {
        sums.0[1] & ((1 << self.count_bits) - 1)
    }
}

#[inline(always)]
fn real(whole: u64) -> f64 {
    f64::from_bits(whole.wrapping_add(ROUND.to_bits())) - ROUND
}

/// The bins of up to [`BAND`] columns, row by row, and where each column's histogram begins.
#[derive(Clone, Debug, Default)]
pub struct Band {
    words: Vec<u64>,
    starts: Vec<usize>,
}

impl Band {
    /// Makes room for columns whose histograms have these `starts`, and returns the words of all
    /// `rows`, for [`interleave`] to fill.
    pub fn prepare(&mut self, starts: impl Iterator<Item = usize>, rows: usize) -> &mut [u64] {
        self.starts.clear();
        self.starts.extend(starts);
        self.words.resize(rows * self.starts.len().div_ceil(GROUP), 0);
        &mut self.words
    }
}

/// Fills the `words` of some rows of a [`Band`], from row `first` on. Their number is a multiple of 16.
pub fn interleave(columns: &[&[u8]], first: usize, words: &mut [u64]) {
    let width = columns.len().div_ceil(GROUP);
    vectorised!(simd => {
        for (group, columns) in columns.chunks(GROUP).enumerate() {
            let columns: [&[[u8; 16]]; GROUP] =
                std::array::from_fn(|j| columns[j.min(columns.len() - 1)][first..].as_chunks().0);
            for (block, words) in words.chunks_exact_mut(16 * width).enumerate() {
                let mut bytes = [u8x16::splat(simd, 0); GROUP];
                for (bytes, column) in bytes.iter_mut().zip(columns) {
                    *bytes = u8x16::load_array_ref(simd, &column[block]);
                }
                let pairs: [u16x8<_>; GROUP] = zip_halves(bytes, 1);
                let fours: [u32x4<_>; GROUP] = zip_halves(pairs, 2);
                let eights: [u64x2<_>; GROUP] = zip_halves(fours, 4);
                for (i, two_rows) in eights.into_iter().enumerate() {
                    [words[2 * i * width + group], words[(2 * i + 1) * width + group]] = two_rows.to_array();
                }
            }
        }
    });
}

/// One stage of a transposition: zips each vector with the one `apart` from it, into wider lanes.
#[inline(always)]
fn zip_halves<S: Simd, A: SimdBase<S>, B: SimdBase<S, ByteVector = A::ByteVector>>(
    from: [A; 8],
    apart: usize,
) -> [B; 8] {
    let mut zipped = [from[0].bitcast(); 8];
    for pair in 0..4 {
        let first = pair / apart * 2 * apart + pair % apart;
        let (low, high) = from[first].interleave(from[first + apart]);
        (zipped[2 * pair], zipped[2 * pair + 1]) = (low.bitcast(), high.bitcast());
    }
    zipped
}

/// Room for the sums and the words of a stretch of rows.
#[derive(Default)]
pub struct Gathered {
    sums: Vec<Sums>,
    words: Vec<u64>,
}

/// Makes `histogram` one of so many empty cells, and the spare ones that the kernels need after those.
pub fn clear(histogram: &mut Vec<Sums>, cells: usize) {
    histogram.resize(cells + MOST_CELLS + SPARE_CELLS, Sums::default());
    bytemuck::fill_zeroes(&mut histogram[..cells]);
}

/// Adds `sums[row]` to its bin of every column, for each of `rows`.
pub fn accumulate(band: &Band, rows: &[u32], sums: &[Sums], histogram: &mut [Sums], room: &mut Gathered) {
    // Long enough to repay loading a group's histograms into the nearest cache, and no power of
    // two, which would put the groups' words in the same few sets of it.
    const STRETCH: usize = 4040;
    let width = band.starts.len().div_ceil(GROUP);
    for rows in rows.chunks(STRETCH) {
        room.sums.resize(room.sums.len().max(rows.len()), Sums::default());
        room.words.resize(room.words.len().max(rows.len() * width), 0);
        with_constant!(width, gather(&band.words, sums, rows, room));
        for (starts, words) in band.starts.chunks(GROUP).zip(room.words.chunks_exact(rows.len())) {
            with_constant!(starts.len(), sweep(starts, words, &room.sums, histogram));
        }
    }
}

/// Copies the rows' sums, and their words group by group.
fn gather<const WIDTH: usize>(words: &[u64], sums: &[Sums], rows: &[u32], room: &mut Gathered) {
    // A row is asked for so many rows before it is needed, unless all fit in the second cache.
    const AHEAD: usize = 24;
    const CACHED_BYTES: usize = 1 << 19;
    let lines = &words.as_chunks::<WIDTH>().0[..sums.len()];
    let (mut groups, gathered) = (room.words.chunks_exact_mut(rows.len()), &mut room.sums[..rows.len()]);
    let groups: [&mut [u64]; WIDTH] = std::array::from_fn(|_| &mut groups.next().unwrap_or_default()[..rows.len()]);
    let early =
        if size_of_val(words) + size_of_val(sums) > CACHED_BYTES { rows.len().saturating_sub(AHEAD) } else { 0 };
    for i in 0..rows.len() {
        if i < early {
            let later = rows[i + AHEAD] as usize;
            prefetch(sums, later);
            prefetch(words, later * WIDTH);
            if WIDTH > 1 {
                prefetch(words, later * WIDTH + WIDTH - 1);
            }
        }
        let row = rows[i] as usize;
        gathered[i] = sums[row];
        for group in 0..WIDTH {
            groups[group][i] = lines[row][group];
        }
    }
}

fn sweep<const COLUMNS: usize>(starts: &[usize], words: &[u64], sums: &[Sums], histogram: &mut [Sums]) {
    vectorised!(simd => sweep_in::<_, COLUMNS>(simd, starts, words, sums, histogram));
}

#[inline(always)]
fn sweep_in<S: Simd, const COLUMNS: usize>(
    simd: S,
    starts: &[usize],
    words: &[u64],
    sums: &[Sums],
    histogram: &mut [Sums],
) {
    assert!(starts.iter().all(|start| start + MOST_CELLS <= histogram.len()));
    let base = histogram.as_mut_ptr();
    let columns: [*mut Sums; COLUMNS] = std::array::from_fn(|j| base.wrapping_add(starts[j]));
    for (word, sums) in words.iter().zip(sums) {
        let sums = i64x2::load_array(simd, sums.0);
        for (column, bin) in columns.into_iter().zip(word.to_ne_bytes()) {
            // SAFETY: a bin is a byte, so it is below `MOST_CELLS`, and the assertion leaves that
            // much room after each column's start.
            let cell = unsafe { &mut (*column.add(bin.into())).0 };
            (i64x2::load_array(simd, *cell) + sums).store_array(cell);
        }
    }
}

/// Replaces each of the first `cells` by the sum of all up to it, and subtracts that from the
/// running sums of the `parent`, which leaves those of the sibling.
pub fn run_up(histogram: &mut [Sums], cells: usize, parent: Option<&mut [Sums]>) {
    fn pairs(histogram: &mut [Sums], cells: usize) -> &mut [[i64; 4]] {
        bytemuck::cast_slice_mut(&mut histogram[..cells.next_multiple_of(2)])
    }
    #[inline(always)]
    fn advance<S: Simd>(running: &mut i64x2<S>, pair: &mut [i64; 4]) -> i64x4<S> {
        let first = *running + i64x2::from_slice(running.simd, &pair[..2]);
        *running = first + i64x2::from_slice(running.simd, &pair[2..]);
        let both = first.combine(*running);
        both.store_array(pair);
        both
    }
    vectorised!(simd => {
        let (mut running, own) = (i64x2::splat(simd, 0), pairs(histogram, cells));
        if let Some(parent) = parent {
            for (own, parent) in own.iter_mut().zip(pairs(parent, cells)) {
                (i64x4::load_array(simd, *parent) - advance(&mut running, own)).store_array(parent);
            }
        } else {
            for own in own {
                advance(&mut running, own);
            }
        }
    });
}

/// Adds `part` to `whole`.
pub fn add(whole: &mut [Sums], part: &[Sums]) {
    let (whole, part): (&mut [i64], &[i64]) = (bytemuck::cast_slice_mut(whole), bytemuck::cast_slice(part));
    vectorised!(_ => whole.iter_mut().zip(part).for_each(|(whole, &part)| *whole = whole.wrapping_add(part)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    #[test]
    fn each_cell_sums_the_chosen_rows_of_its_bin_in_a_band_of_any_width() {
        let mut rng = Rng::new(0);
        let bins: Vec<Vec<u8>> = (0..BAND).map(|_| (0..4800).map(|_| rng.bits() as u8).collect()).collect();
        let sums: Vec<Sums> = (0..4800).map(|row| Sums([row - 99, 1])).collect();
        let rows: Vec<u32> = (0..4800).filter(|row| row % 9 != 0).collect();
        at_each_level(|| {
            for width in (1..=BAND).step_by(9).chain([3, 8]) {
                let (columns, mut band): (Vec<&[u8]>, _) =
                    (bins[..width].iter().map(|bins| &bins[..]).collect(), Band::default());
                interleave(&columns, 0, band.prepare((0..width).map(|j| j * MOST_CELLS), 4800));
                let mut found = vec![Sums::default(); width * MOST_CELLS];
                let mut expected = found.clone();
                accumulate(&band, &rows, &sums, &mut found, &mut Gathered::default());
                for (bins, cells) in columns.iter().zip(expected.chunks_mut(MOST_CELLS)) {
                    rows.iter().for_each(|&row| cells[usize::from(bins[row as usize])] += sums[row as usize]);
                }
                assert!(found == expected, "{width} columns");
            }
        });
    }
}
