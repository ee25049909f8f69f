//! Sending many rows through a small tree at once, a byte for each row.
//!
//! Every test of the tree is made for every row. That is more tests than a walk makes, but one
//! instruction makes up to 64 of them and no branch depends on the data.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

use crate::simd::vectorised;

/// The rows that are routed together.
pub const BATCH: usize = 128;
/// The bin of a gap.
pub const GAP_BIN: u8 = u8::MAX;

/// A bit for each bin.
pub type BinSet = [u8; 32];

/// One column's bins, or one node's leaf numbers, for a batch of rows.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub struct Bytes(pub [u8; BATCH]);

/// Which rows a [`Fork`] sends left.
#[derive(Clone, Copy, Debug)]
pub enum Test {
    /// Those whose bin is at most `last`, and gaps if `gap_left`.
    AtMost {
        /// The last bin on the left; below [`GAP_BIN`].
        last: u8,
        /// Whether gaps go left.
        gap_left: bool,
    },
    /// Those whose bin is in the set with this index.
    Among(u32),
}

/// An inner node. Slots below 256 are leaves by number, and slot `256 + i` is fork `i` of the tree.
#[derive(Clone, Copy, Debug)]
pub struct Fork {
    /// Which of the batch's columns it tests.
    pub column: u32,
    /// The slots of its children, which are leaves or earlier forks.
    pub children: [u16; 2],
    /// Its test.
    pub test: Test,
}

/// Room for the leaf that each row would reach from each slot.
pub struct Router(Vec<Bytes>);

impl Default for Router {
    fn default() -> Self {
        Self((0..512).map(|slot| Bytes([slot as u8; BATCH])).collect())
    }
}

impl Router {
    /// Adds to each row's sum the value of its leaf. The last of at most 255 `forks` is the root.
    pub fn add_tree(
        &mut self,
        forks: &[Fork],
        sets: &[BinSet],
        leaves: &[f64],
        batch: &[Bytes],
        sums: &mut [f64; BATCH],
    ) {
        let slots = &mut self.0[..512];
        vectorised!(simd => {
            for (i, fork) in forks.iter().enumerate() {
                let bins = &batch[fork.column as usize].0;
                for at in (0..BATCH).step_by(64) {
                    let load = |bytes: &[u8; BATCH]| u8x64::from_slice(simd, &bytes[at..at + 64]);
                    let [left, right] = fork.children.map(usize::from);
                    let (left, right) = (load(&slots[left % 512].0), load(&slots[right % 512].0));
                    let reached = match fork.test {
                        // Adding one turns the gap's bin from the largest into the smallest.
                        Test::AtMost { last, gap_left } => {
                            (load(bins) + u8::from(gap_left)).simd_le(last + u8::from(gap_left)).select(left, right)
                        }
                        Test::Among(set) => bits_of(simd, &sets[set as usize], load(bins)).simd_eq(0).select(right, left),
                    };
                    reached.store_slice(&mut slots[256 + i].0[at..at + 64]);
                }
            }
            let root = if forks.is_empty() { 0 } else { 255 + forks.len() };
            for (sum, &leaf) in sums.iter_mut().zip(&slots[root].0) {
                *sum += leaves[usize::from(leaf)];
            }
        });
    }
}

/// For each bin a byte that is not zero exactly when the bin is in `set`.
#[inline(always)]
fn bits_of<S: Simd>(simd: S, set: &BinSet, bins: u8x64<S>) -> u8x64<S> {
    let table = |bytes: &[u8]| u8x64::block_splat(u8x16::from_slice(simd, bytes));
    let index = (bins >> 3) & 15;
    let (low, high) =
        (table(&set[..16]).swizzle_dyn_within_blocks(index), table(&set[16..]).swizzle_dyn_within_blocks(index));
    let bit = table(&[1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0]).swizzle_dyn_within_blocks(bins & 7);
    bins.simd_le(127).select(low, high) & bit
}

/// Sets each bin to the number of `edges` below its value, or to [`GAP_BIN`] for NaN.
/// There are fewer than 255 edges, and they rise.
pub fn find_bins(edges: &[f64], values: &[f64], bins: &mut [u8]) {
    const TOGETHER: usize = 8;
    let mut padded = [f64::INFINITY; 256];
    // Adding zero turns -0 into 0.
    padded.iter_mut().zip(edges).for_each(|(padded, edge)| *padded = edge + 0.0);
    let first_step = (edges.len() + 1).next_power_of_two() / 2;
    // Several binary searches in step, since each alone would wait on every load.
    let search = |values: &[f64; TOGETHER]| -> [u8; TOGETHER] {
        let (mut found, mut step) = ([0_usize; TOGETHER], first_step);
        while step > 0 {
            for (found, value) in found.iter_mut().zip(values) {
                // The sign of the difference, because a comparison would become a branch. Equal
                // numbers give +0, and equal infinities NaN, whose sign is cleared by `min`.
                let below = (padded[(*found + step - 1) % 256] - value).min(1.0).to_bits() as i64 >> 63;
                *found += step & below as usize;
            }
            step /= 2;
        }
        std::array::from_fn(|i| if values[i].is_nan() { GAP_BIN } else { found[i] as u8 })
    };
    let ((groups, rest), (group_bins, rest_bins)) = (values.as_chunks(), bins[..values.len()].as_chunks_mut());
    groups.iter().zip(group_bins).for_each(|(values, bins)| *bins = search(values));
    if !rest.is_empty() {
        rest_bins.copy_from_slice(&search(&std::array::from_fn(|i| rest[i % rest.len()]))[..rest.len()]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn every_bin_reaches_the_leaf_that_a_walk_would() {
        let mut set = BinSet::default();
        (0..256).step_by(3).for_each(|bin| set[bin / 8] |= 1 << (bin % 8));
        let forks = [
            Fork { column: 0, children: [0, 1], test: Test::Among(0) },
            Fork { column: 0, children: [2, 3], test: Test::AtMost { last: 200, gap_left: false } },
            Fork { column: 0, children: [256, 257], test: Test::AtMost { last: 150, gap_left: true } },
        ];
        let walk = |bin: usize| {
            if bin <= 150 || bin == 255 { usize::from(!bin.is_multiple_of(3)) } else { 2 + usize::from(bin > 200) }
        };
        at_each_level(|| {
            for first in [0, BATCH] {
                let (batch, mut sums) = ([Bytes(std::array::from_fn(|i| (first + i) as u8))], [0.0; BATCH]);
                Router::default().add_tree(&forks, &[set], &[0.0, 1.0, 2.0, 3.0], &batch, &mut sums);
                assert_eq!(sums, std::array::from_fn(|i| walk(first + i) as f64));
            }
        });
    }

    #[test]
    fn a_bin_counts_the_edges_below_the_value() {
        for count in [0, 1, 2, 7, 8, 254] {
            let edges: Vec<f64> = (0..count).map(f64::from).collect();
            let values: Vec<f64> = (-2..600).map(|i| f64::from(i) / 2.0).chain([f64::INFINITY, f64::NAN]).collect();
            let mut bins = vec![0; values.len()];
            find_bins(&edges, &values, &mut bins);
            for (value, bin) in values.into_iter().zip(bins) {
                let expected = if value.is_nan() { 255 } else { edges.iter().filter(|&&edge| edge < value).count() };
                assert_eq!(usize::from(bin), expected);
            }
        }
    }
}
