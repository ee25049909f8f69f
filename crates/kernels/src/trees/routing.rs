//! Sending many rows through a small tree at once, a bit for each row.
//!
//! Every test of the tree is made for every row. That is more tests than a walk makes, but one
//! instruction makes up to 512 of them, and no branch depends on the data.
//!
//! Leaves are numbered from the left, and `onward[k]` is the set of rows that end in leaf `k` or a
//! later one. A fork over the leaves from `first` to `last`, whose right side begins at `cut`, gives
//! `onward[cut] = onward[last + 1] ∪ (onward[first] ∩ goes right)`. From one leaf to the next, one
//! bit of the number's Gray code changes, so those sets also spell each row's leaf.

use bytemuck::{Pod, Zeroable};
use fearless_simd::Bytes as _;
use fearless_simd::prelude::*;
use fearless_simd::{i8x64, u8x64, u32x16};

use crate::simd::{prefetch, vectorised};
use crate::trees::bins::{Test, Threshold, outside};
use crate::trees::with_constant;

/// The rows that lie together in each column.
pub const BATCH: usize = 512;
/// The most leaves of a tree, since a byte numbers them.
pub const MOST_LEAVES: usize = 256;

/// One column's bins, or the codes of the leaves that are reached, for a batch of rows.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Bytes(pub [u8; BATCH]);

impl Bytes {
    /// The bytes of several batches in a row.
    #[inline]
    pub fn joined(batches: &[Self]) -> &[u8] {
        bytemuck::cast_slice(batches)
    }

    /// The same, to be changed.
    pub fn joined_mut(batches: &mut [Self]) -> &mut [u8] {
        bytemuck::cast_slice_mut(batches)
    }
}

/// A node of a tree.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub enum Branch {
    /// Its value.
    Leaf(f64),
    /// A split, whose right child is the node after its `left` one.
    Fork {
        /// The column that it tests.
        column: u32,
        /// The test.
        test: Test,
        /// Its left child.
        left: usize,
    },
}

/// A column's sets of rows in the table of a [`Batch`]. From `HIGH` come those whose bin's high four
/// bits are at least 0, 1, … 16, from `LOW` those whose low bits are above 0, 1, … 15, and then the gaps.
const HIGH: usize = 0;
const EMPTY: usize = 16;
const LOW: usize = 17;
const GAPS: usize = 33;
const SETS: usize = 34;

/// A fork.
#[derive(Clone, Copy, Debug)]
struct Step {
    /// The sets of the table that make up a threshold's right side.
    high: u32,
    low: u32,
    gaps: u32,
    /// If so, the test is no threshold.
    among: bool,
    first: u8,
    cut: u8,
    last: u8,
}

/// A tree, as one step for each fork, parents first.
#[derive(Clone, Debug)]
pub struct Route {
    steps: Vec<Step>,
    /// Each step's column and test.
    tests: Vec<(usize, Test)>,
    /// One more than the greatest of those columns.
    width: usize,
    /// The leaves' values, by the Gray codes of their numbers. The length is a power of two.
    values: Vec<f64>,
}

impl Route {
    /// The route of a tree whose children come after their parents, unless it has over [`MOST_LEAVES`] leaves.
    pub fn new(nodes: &[Branch]) -> Option<Self> {
        if nodes.len() >= 2 * MOST_LEAVES {
            return None;
        }
        // Each node's number of leaves, and its first.
        let (mut counts, mut firsts) = ([1_u16; 2 * MOST_LEAVES], [0_u16; 2 * MOST_LEAVES]);
        for (node, branch) in nodes.iter().enumerate().rev() {
            if let Branch::Fork { left, .. } = *branch {
                counts[node] = counts[left] + counts[left + 1];
            }
        }
        let (mut steps, mut tests) = (Vec::with_capacity(nodes.len() / 2), Vec::with_capacity(nodes.len() / 2));
        let (mut values, mut width) = (vec![0.0; nodes.len().div_ceil(2).next_power_of_two()], 0);
        for (node, branch) in nodes.iter().enumerate() {
            let first = firsts[node];
            match *branch {
                Branch::Leaf(value) => values[usize::from(first ^ (first >> 1))] = value,
                Branch::Fork { column, test, left } => {
                    let (column, cut) = (column as usize, first + counts[left]);
                    (firsts[left], firsts[left + 1], width) = (first, cut, width.max(column + 1));
                    steps.push(Step::new(column, test, [first, cut, first + counts[node] - 1])?);
                    tests.push((column, test));
                }
            }
        }
        Some(Self { steps, tests, width, values })
    }

    /// Sets the code of each row's leaf.
    #[inline(always)]
    fn follow<S: Simd>(&self, simd: S, batch: &Batch<'_>, onward: &mut [Set<S>; MOST_LEAVES + 8], codes: &mut Bytes) {
        let (none, leaves) = (Set::splat(simd, 0), self.steps.len() + 1);
        onward[leaves..][..8].fill(none);
        let tabled = self.width * SETS <= batch.table.len();
        for (step, (column, test)) in self.steps.iter().zip(&self.tests) {
            let right = if tabled && !step.among {
                // SAFETY: a step names sets of its own column and of the first, and the table has those.
                let [at_least, above, low, gaps] = unsafe {
                    let (high, table) = (step.high as usize, batch.table);
                    [high, high + 1, step.low as usize, step.gaps as usize].map(|set| table.get_unchecked(set))
                };
                load(simd, above) | (load(simd, at_least) & load(simd, low)) | load(simd, gaps)
            } else {
                // The next batch of a table in training is seldom in cache.
                let next = (column * batch.apart + 1) * BATCH;
                (0..BATCH / 64).for_each(|line| prefetch(Bytes::joined(batch.bins), next + 64 * line));
                sent_right(simd, test, &batch.bins[column * batch.apart])
            };
            onward[usize::from(step.cut)] =
                onward[usize::from(step.last) + 1] | (onward[usize::from(step.first)] & right);
        }
        // Entering leaf `k` flips the bit of the code that is the lowest one of `k`.
        let (mut bits, [mut ones, mut twos, mut fours]) = ([none; 8], [none; 3]);
        for (eight, first) in onward[..leaves.next_multiple_of(8)].as_chunks::<8>().0.iter().zip((0_u32..).step_by(8)) {
            ones ^= eight[1] ^ eight[3] ^ eight[5] ^ eight[7];
            (twos, fours) = (twos ^ eight[2] ^ eight[6], fours ^ eight[4]);
            bits[first.trailing_zeros() as usize % 8] ^= eight[0];
        }
        (bits[0], bits[1], bits[2]) = (ones, twos, fours);
        for (vector, codes) in transpose(bits).into_iter().zip(codes.0.as_chunks_mut().0) {
            (vector & (self.values.len() - 1) as u8).store_array(codes);
        }
    }
}

impl Step {
    fn new(column: usize, test: Test, [first, cut, last]: [u16; 3]) -> Option<Self> {
        let (bin, gap_left, among) = match test {
            Test::AtMost { last, gap_left } => (usize::from(last), gap_left, false),
            Test::Among(_) => (0, true, true),
        };
        let set = |set: usize| u32::try_from(column * SETS + set).ok();
        let gaps = if gap_left { EMPTY as u32 } else { set(GAPS)? };
        let (high, low) = (set(HIGH + bin / 16)?, set(LOW + bin % 16)?);
        Some(Self { high, low, gaps, among, first: first as u8, cut: cut as u8, last: last as u8 })
    }
}

/// Some rows of a batch. Bit `j` of byte `i` stands for row `64·j + i`.
type Set<S> = u8x64<S>;

#[inline(always)]
fn load<S: Simd>(simd: S, bytes: &[u8; 64]) -> u8x64<S> {
    u8x64::load_array_ref(simd, bytes)
}

/// The rows that go through a tree together.
struct Batch<'a> {
    /// Column `j` is `bins[j * apart]`.
    bins: &'a [Bytes],
    apart: usize,
    /// The [`SETS`] of each column, or none if too few forks would use them.
    table: &'a [[u8; 64]],
}

/// The set of the rows that a test sends right, from their bins.
#[inline(always)]
fn sent_right<S: Simd>(simd: S, test: &Test, bins: &Bytes) -> Set<S> {
    let (mut set, vectors) = (i8x64::splat(simd, 0), bins.0.as_chunks().0.iter().rev());
    match *test {
        Test::AtMost { last, gap_left } => {
            let threshold = Threshold::new(last, gap_left);
            for bins in vectors {
                set = set + set - threshold.sends_right(load(simd, bins)).to_vector();
            }
        }
        Test::Among(ref left) => {
            for bins in vectors {
                set = set + set - outside(left, load(simd, bins)).to_vector();
            }
        }
    }
    set.bitcast()
}

/// Writes a column's sets.
#[inline(always)]
fn tabulate<S: Simd>(simd: S, bins: &Bytes, sets: &mut [[u8; 64]; SETS]) {
    let none = Set::splat(simd, 0);
    let (mut vectors, mut some) = ([none; 8], none);
    for (vector, bins) in vectors.iter_mut().zip(bins.0.as_chunks().0) {
        *vector = load(simd, bins);
    }
    let bits = transpose(vectors);
    for (bits, start) in [(&bits[4..], HIGH + 1), (&bits[..4], LOW)] {
        // The rows whose pair of bits is at least 0, 1, 2, 3 and 4.
        let lower = [!none, bits[1] | bits[0], bits[1], bits[1] & bits[0], none];
        let upper = [!none, bits[3] | bits[2], bits[3], bits[3] & bits[2], none];
        for (upper, sets) in upper.windows(2).zip(sets[start..].as_chunks_mut::<4>().0) {
            for (&lower, set) in lower[1..].iter().zip(sets) {
                (upper[1] | (upper[0] & lower)).store_array(set);
            }
        }
        some |= upper[1] | lower[1];
    }
    sets[HIGH] = [u8::MAX; 64];
    (!some).store_array(&mut sets[GAPS]);
}

/// In each byte's place, swaps bit `i` of vector `j` with bit `j` of vector `i`.
#[inline(always)]
fn transpose<S: Simd>(mut vectors: [u8x64<S>; 8]) -> [u8x64<S>; 8] {
    swap_bits::<S, 1>(&mut vectors, 0x5555_5555);
    swap_bits::<S, 2>(&mut vectors, 0x3333_3333);
    swap_bits::<S, 4>(&mut vectors, 0x0f0f_0f0f);
    vectors
}

#[inline(always)]
fn swap_bits<S: Simd, const APART: usize>(vectors: &mut [u8x64<S>; 8], mask: u32) {
    for pair in 0..4 {
        let first = pair / APART * 2 * APART + pair % APART;
        let (a, b): (u32x16<S>, u32x16<S>) = (vectors[first].bitcast(), vectors[first + APART].bitcast());
        let differing = ((a >> APART as u32) ^ b) & mask;
        vectors[first] = (a ^ (differing << APART as u32)).bitcast();
        vectors[first + APART] = (b ^ differing).bitcast();
    }
}

/// Adds to the sum of each row the value of its leaf in each tree, in order.
/// Batch `i` of column `j` is `bins[i + j * apart]`.
pub fn add_trees(routes: &[Route], bins: &[Bytes], apart: usize, sums: &mut [f64], room: &mut Vec<Bytes>) {
    // A sum stays in a register for so many trees.
    const TOGETHER: usize = 8;
    // A column's sets cost about as much as making so many tests without them.
    const TESTS_PER_TABLE: usize = 6;
    let width = routes.iter().map(|route| route.width).max().unwrap_or(0);
    let tests: usize = routes.iter().map(|route| route.steps.len()).sum();
    let sets = if tests > TESTS_PER_TABLE * width { width * SETS } else { 0 };
    room.resize(room.len().max(sets.div_ceil(8)), Bytes::zeroed());
    let table = &mut Bytes::joined_mut(room).as_chunks_mut().0[..sets];
    vectorised!(simd => {
        let (mut onward, mut codes) = ([Set::splat(simd, u8::MAX); MOST_LEAVES + 8], [Bytes::zeroed(); TOGETHER]);
        for (batch, sums) in sums.chunks_mut(BATCH).enumerate() {
            let bins = &bins[batch..];
            for (column, sets) in table.as_chunks_mut().0.iter_mut().enumerate() {
                tabulate(simd, &bins[column * apart], sets);
            }
            for group in routes.chunks(TOGETHER) {
                for (route, codes) in group.iter().zip(&mut codes) {
                    route.follow(simd, &Batch { bins, apart, table }, &mut onward, codes);
                }
                // SAFETY: `follow` has just kept each route's codes below the number of its values.
                unsafe { with_constant!(group.len(), add_values(group, &codes, sums)) };
            }
        }
    });
}

/// # Safety
/// Each of a route's codes must be a position among its values.
#[inline(never)]
unsafe fn add_values<const TREES: usize>(routes: &[Route], codes: &[Bytes; 8], sums: &mut [f64]) {
    let values: [&[f64]; TREES] = std::array::from_fn(|tree| &routes[tree].values[..]);
    // SAFETY: the caller vouches for the code.
    let value = |tree: usize, row: usize| unsafe { *values[tree].get_unchecked(usize::from(codes[tree].0[row])) };
    let (fours, rest) = sums.as_chunks_mut::<4>();
    for (four, sums) in (0..BATCH / 4).zip(&mut *fours) {
        *sums = (0..TREES).fold(*sums, |sums, tree| std::array::from_fn(|i| sums[i] + value(tree, 4 * four + i)));
    }
    for (row, sum) in (4 * fours.len()..).zip(rest) {
        *sum = (0..TREES).fold(*sum, |sum, tree| sum + value(tree, row));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    fn walk(nodes: &[Branch], bins: &[Bytes], row: usize, node: usize) -> f64 {
        match nodes[node] {
            Branch::Leaf(value) => value,
            Branch::Fork { column, test, left } => {
                let bin = bins[column as usize].0[row];
                let goes_left = match test {
                    Test::AtMost { gap_left, .. } if bin == 0 => gap_left,
                    Test::AtMost { last, .. } => bin <= last,
                    Test::Among(set) => set[usize::from(bin.wrapping_sub(1) / 8)] >> (bin.wrapping_sub(1) % 8) & 1 == 1,
                };
                walk(nodes, bins, row, left + usize::from(!goes_left))
            }
        }
    }

    #[test]
    fn every_row_reaches_the_leaf_that_a_walk_would_in_trees_of_any_shape() {
        at_each_level(|| {
            let mut rng = Rng::new(0);
            let bins = [1, 7, 101].map(|factor| Bytes(std::array::from_fn(|row| (row * factor + row / 256) as u8)));
            // Splitting one of the newest leaves makes a lopsided tree, and the oldest a full one.
            for (forks, newest) in [(0, 1), (1, 1), (7, 3), (8, 0), (40, 9), (255, 2), (255, 300), (255, 0)] {
                let (mut nodes, mut open) = (vec![Branch::Leaf(0.5)], vec![0]);
                for _ in 0..forks {
                    let test = match rng.below(3) {
                        0 => Test::Among(std::array::from_fn(|_| rng.bits() as u8)),
                        side => Test::AtMost { last: 1 + rng.below(255) as u8, gap_left: side == 1 },
                    };
                    let pick = if newest == 0 { 0 } else { open.len() - 1 - rng.below(newest.min(open.len())) };
                    nodes[open.remove(pick)] = Branch::Fork { column: rng.below(3) as u32, test, left: nodes.len() };
                    open.extend([nodes.len(), nodes.len() + 1]);
                    nodes.extend([Branch::Leaf(rng.uniform()), Branch::Leaf(rng.uniform())]);
                }
                // One small tree is routed without the table.
                for copies in [1, 19] {
                    let mut sums = [1.0; BATCH - 1];
                    add_trees(&vec![Route::new(&nodes).unwrap(); copies], &bins, 1, &mut sums, &mut Vec::new());
                    let walked = |row| (0..copies).fold(1.0, |sum, _| sum + walk(&nodes, &bins, row, 0));
                    assert_eq!(sums, std::array::from_fn(walked));
                }
            }
        });
    }
}
