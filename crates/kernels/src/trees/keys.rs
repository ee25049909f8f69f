//! Binning the rows of a tree's node by their keys, which are their ranks in one column.
//!
//! Keys and bins are in slices that are a multiple of [`PADDING`] long, padded with [`GAP_KEY`].

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x4, i32x8};

use crate::simd::{prefetch, vectorised};
use crate::trees::with_constant;

/// The key of a gap. Other keys are from 0 and below 2³⁰.
pub const GAP_KEY: i32 = i32::MAX;
/// See the module.
pub const PADDING: usize = 8;

/// The most columns that [`read`] takes.
pub const MOST_COLUMNS: usize = 8;

/// Sets each of `keys` to those of one column in some rows, with padding. The key of a cell is in
/// `table`, at the sum of its row's and its column's places.
pub fn read(table: &[i32], rows: &[u32], columns: &[usize], keys: &mut [Vec<i32>; MOST_COLUMNS]) {
    for keys in &mut keys[..columns.len()] {
        keys.resize(rows.len().next_multiple_of(PADDING), 0);
        keys.last_chunk_mut().into_iter().for_each(|last| *last = [GAP_KEY; PADDING]);
    }
    with_constant!(columns.len(), read_columns(table, rows, columns, keys));
}

fn read_columns<const COLUMNS: usize>(table: &[i32], rows: &[u32], columns: &[usize], keys: &mut [Vec<i32>]) {
    // In a node too large to be still in cache, a row is asked for so many rows before it is needed.
    const AHEAD: usize = 24;
    const CACHED_ROWS: usize = 256;
    let (first, last) = (*columns.iter().min().unwrap_or(&0), *columns.iter().max().unwrap_or(&0));
    let sources: [&[i32]; COLUMNS] = std::array::from_fn(|j| &table[columns[j]..][..table.len() - last]);
    let mut keys = keys.iter_mut();
    let mut keys: [&mut [i32]; COLUMNS] =
        std::array::from_fn(|_| &mut keys.next().map_or(&mut [][..], |keys| keys)[..rows.len()]);
    let mut copy =
        |i: usize| keys.iter_mut().zip(sources).for_each(|(keys, source)| keys[i] = source[rows[i] as usize]);
    let early = if rows.len() > CACHED_ROWS { rows.len() - AHEAD } else { 0 };
    for i in 0..early {
        prefetch(table, rows[i + AHEAD] as usize + first);
        prefetch(table, rows[i + AHEAD] as usize + last);
        copy(i);
    }
    (early..rows.len()).for_each(copy);
}

/// The least and the greatest key that is no gap, and the number of gaps, the padding's included.
pub fn extent(keys: &[i32]) -> (i32, i32, usize) {
    vectorised!(simd => {
        let [mut low, mut beyond, mut gaps] = [i32x8::splat(simd, GAP_KEY), i32x8::splat(simd, 0), i32x8::splat(simd, 0)];
        for keys in keys.as_chunks().0 {
            let keys = i32x8::load_array_ref(simd, keys);
            // Adding one turns a gap's key from the greatest into the least.
            (low, beyond, gaps) = (low.min(keys), beyond.max(keys + 1), gaps + (keys >> 30));
        }
        (low.reduce_min(), beyond.reduce_max() - 1, gaps.reduce_sum() as usize)
    })
}

/// The greatest key up to `last`, and the least one above it.
pub fn bracket(keys: &[i32], last: i32) -> (i32, i32) {
    vectorised!(simd => {
        let (least, greatest) = (i32x8::splat(simd, 0), i32x8::splat(simd, GAP_KEY));
        let (mut below, mut above) = (least, greatest);
        for keys in keys.as_chunks().0 {
            let keys = i32x8::load_array_ref(simd, keys);
            let beyond = keys.simd_gt(last);
            (below, above) = (below.max(beyond.select(least, keys)), above.min(beyond.select(keys, greatest)));
        }
        (below.reduce_max(), above.reduce_min())
    })
}

/// Gives each `2^shift` keys from `low` a bin, and gaps the `gap_bin`, which follows those.
pub fn bin_evenly(keys: &[i32], low: i32, shift: u32, gap_bin: i32, bins: &mut [i32]) {
    vectorised!(simd => {
        for (keys, bins) in keys.as_chunks().0.iter().zip(bins.as_chunks_mut().0) {
            ((i32x8::load_array_ref(simd, keys) - low) >> shift).min(gap_bin).store_array(bins);
        }
    });
}

/// Gives the keys up to `last` bin 0, the others bin 1, and gaps bin 2.
pub fn bin_by_side(keys: &[i32], last: i32, bins: &mut [i32]) {
    vectorised!(simd => {
        for (keys, bins) in keys.as_chunks().0.iter().zip(bins.as_chunks_mut().0) {
            let keys = i32x8::load_array_ref(simd, keys);
            ((keys >> 30) - keys.simd_gt(last).to_vector()).store_array(bins);
        }
    });
}

/// Gives each key its last place in rising order, and gaps the bin after the `present` keys that
/// are none. It compares every pair, which for a few keys is quicker than sorting, as it never branches.
pub fn bin_by_place(keys: &[i32], present: i32, bins: &mut [i32]) {
    vectorised!(simd => {
        let (blocks, last) = (keys.as_chunks::<PADDING>().0, keys.len() as i32 - 1);
        for (own, bins) in blocks.iter().zip(bins.as_chunks_mut().0) {
            let (own, mut places) = (i32x8::load_array_ref(simd, own), i32x8::splat(simd, last));
            for others in blocks {
                for &other in others {
                    places += own.simd_lt(other).to_vector();
                }
            }
            places.min(present).store_array(bins);
        }
    });
}

/// Adds each key from `low` to `high` to `found`, in the high half of a word with its position.
pub fn select(keys: &[i32], low: i32, high: i32, found: &mut Vec<u64>) {
    vectorised!(simd => {
        for (block, keys) in keys.chunks(64).enumerate() {
            let mut inside = 0;
            for (i, keys) in keys.as_chunks().0.iter().enumerate() {
                let keys = i32x8::load_array_ref(simd, keys);
                inside |= (keys.simd_ge(low) & keys.simd_le(high)).to_bitmask() << (PADDING * i);
            }
            while inside != 0 {
                let at = inside.trailing_zeros() as usize;
                found.push((keys[at] as u64) << 32 | (64 * block + at) as u64);
                inside &= inside - 1;
            }
        }
    });
}

/// The sums over the rows of one bin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Cell {
    /// Their weight.
    pub weight: f64,
    /// Their amount.
    pub amount: f64,
    /// Their number.
    pub rows: f64,
    padding: f64,
}

impl Cell {
    /// One row's weight and amount.
    #[inline]
    pub fn of([weight, amount]: [f64; 2]) -> Self {
        Self { weight, amount, rows: 1.0, padding: 0.0 }
    }
}

impl std::ops::AddAssign for Cell {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        (self.weight, self.amount, self.rows) =
            (self.weight + other.weight, self.amount + other.amount, self.rows + other.rows);
    }
}

/// Makes the first `count` cells the sums of the weights and amounts in each bin.
pub fn tally(bins: &[i32], entries: &[[f64; 2]], count: usize, cells: &mut Vec<Cell>) {
    let apart = if entries.len() >= 16 * count { count } else { 0 };
    cells.resize(cells.len().max(count + (COPIES - 1) * apart), Cell::default());
    let cells = bytemuck::cast_slice_mut(&mut cells[..count + (COPIES - 1) * apart]);
    vectorised!(simd => tally_in(simd, bins, entries, apart, cells));
}

/// Adding to a cell must wait for the last addition to it, so many rows take turns among copies.
const COPIES: usize = 4;

#[inline(always)]
fn tally_in<S: Simd>(simd: S, bins: &[i32], entries: &[[f64; 2]], apart: usize, cells: &mut [[f64; 4]]) {
    cells.fill([0.0; 4]);
    let ((blocks, rest), one) = (entries.as_chunks::<COPIES>(), f64x2::load_array(simd, [1.0, 0.0]));
    for (bins, entries) in bins.as_chunks::<COPIES>().0.iter().zip(blocks) {
        for copy in 0..COPIES {
            let cell = &mut cells[bins[copy] as u32 as usize + copy * apart];
            (f64x4::load_array(simd, *cell) + f64x2::load_array(simd, entries[copy]).combine(one)).store_array(cell);
        }
    }
    for (&bin, &entry) in bins[COPIES * blocks.len()..].iter().zip(rest) {
        let cell = &mut cells[bin as usize];
        (f64x4::load_array(simd, *cell) + f64x2::load_array(simd, entry).combine(one)).store_array(cell);
    }
    for bin in 0..apart {
        let mut sum = f64x4::load_array(simd, cells[bin]);
        for copy in 1..COPIES {
            sum += f64x4::load_array(simd, cells[bin + copy * apart]);
        }
        sum.store_array(&mut cells[bin]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    const GAP: i32 = GAP_KEY;
    const KEYS: [i32; 16] = [40, 7, GAP, 40, 9, 23, 7, 100, 8, GAP, 24, GAP, GAP, GAP, GAP, GAP];

    #[test]
    fn keys_are_measured_and_binned_in_each_way() {
        at_each_level(|| {
            assert_eq!((extent(&KEYS), bracket(&KEYS, 30), bracket(&KEYS, 100)), ((7, 100, 7), (24, 40), (100, GAP)));
            let (mut bins, mut found) = ([0; 16], Vec::new());
            bin_evenly(&KEYS, 7, 4, 6, &mut bins);
            assert_eq!(bins[..11], [2, 0, 6, 2, 0, 1, 0, 5, 0, 6, 1]);
            bin_by_side(&KEYS, 23, &mut bins);
            assert_eq!(bins[..11], [1, 0, 2, 1, 0, 0, 0, 1, 0, 2, 1]);
            bin_by_place(&KEYS, 9, &mut bins);
            assert_eq!(bins[..11], [7, 1, 9, 7, 3, 4, 1, 8, 2, 9, 5]);
            select(&KEYS, 9, 24, &mut found);
            assert_eq!(found, [9 << 32 | 4, 23 << 32 | 5, 24 << 32 | 10]);
        });
    }

    #[test]
    fn a_tally_of_few_rows_or_many_has_the_sums_of_each_bin() {
        at_each_level(|| {
            let mut cells = Vec::new();
            for per_bin in [101, 1, 3] {
                let (bins, entries): (Vec<i32>, Vec<_>) =
                    (0..3 * per_bin).map(|i| (i % 3, [0.5, f64::from(i)])).unzip();
                tally(&bins, &entries, 3, &mut cells);
                let rows = f64::from(per_bin);
                assert_eq!(
                    [cells[2].weight, cells[2].amount, cells[2].rows],
                    [rows / 2.0, rows * (3.0 * rows + 1.0) / 2.0, rows]
                );
            }
        });
    }
}
