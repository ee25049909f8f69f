//! Histograms of gradients over binned columns, and the best cut of one.
//!
//! Sums are integers, so they are exact: the same in any order, and free to subtract.

use std::ops::{Add, AddAssign, Sub};

use fearless_simd::i64x2;
use fearless_simd::prelude::*;

use crate::simd::{prefetch, vectorised};

/// The most bins of a column. A histogram needs this many spare at its end.
pub const MAX_BINS: usize = 256;
/// How many columns' bins lie together for each row, and are summed in one sweep.
pub const GROUP: usize = 8;
/// A row's bins are asked for so many rows before they are needed.
const AHEAD: usize = 24;
/// No sum of scaled gradients or curvatures exceeds two to this power.
const SUM_BITS: u32 = 50;
/// Adding this to a number below 2^51 leaves its rounded value in the low bits, and the reverse.
const ROUND: f64 = 6_755_399_441_055_744.0;

/// The gradient, curvature and count of some rows. The last two share a word, as a [`Scale`] says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(align(16))]
pub struct Sums([i64; 2]);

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
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    gradient_unit: f64,
    curvature_unit: f64,
    count_bits: u32,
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

    /// Sets each row's sums from `row`, which gives its gradient, curvature and count.
    #[inline(always)]
    pub fn fill(&self, sums: &mut [Sums], row: impl Fn(usize) -> (f64, f64, u32)) {
        let whole = |value: f64| ((value + ROUND).to_bits() as i64).wrapping_sub(ROUND.to_bits() as i64);
        let (per_gradient, per_curvature) = (1.0 / self.gradient_unit, 1.0 / self.curvature_unit);
        for (i, out) in sums.iter_mut().enumerate() {
            let (gradient, curvature, count) = row(i);
            let curvature = whole(curvature * per_curvature) << self.count_bits;
            *out = Sums([whole(gradient * per_gradient), curvature | i64::from(count)]);
        }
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

/// The bins of up to [`GROUP`] columns, row by row, and where each column's histogram begins.
#[derive(Clone, Debug, Default)]
pub struct ColumnGroup {
    bins: Vec<u64>,
    starts: Vec<usize>,
}

impl ColumnGroup {
    /// Interleaves the bins of one to [`GROUP`] columns, each given with its histogram's start.
    pub fn fill(&mut self, columns: &[(&[u8], usize)]) {
        let rows = columns[0].0.len();
        self.starts = columns.iter().map(|column| column.1).collect();
        self.bins.resize(rows, 0);
        let sources: [&[u8]; GROUP] = std::array::from_fn(|j| &columns[j.min(columns.len() - 1)].0[..rows]);
        let out = &mut self.bins[..rows];
        vectorised!(_ => {
            for row in 0..rows {
                let four = |first: usize| (0..4).fold(0, |word, j| word | u32::from(sources[first + j][row]) << (8 * j));
                out[row] = u64::from(four(0)) | u64::from(four(4)) << 32;
            }
        });
    }
}

/// Adds `sums[row]` to its bin of every column, for each of `rows`.
pub fn accumulate(
    groups: &[ColumnGroup],
    rows: &[u32],
    sums: &[Sums],
    histogram: &mut [Sums],
    gathered: &mut Vec<Sums>,
) {
    // Long enough to repay loading a group's histograms into the nearest cache.
    const STRETCH: usize = 4096;
    vectorised!(simd => {
        for rows in rows.chunks(STRETCH) {
            let last = rows.iter().fold(0, |last, &row| last.max(row)) as usize;
            assert!(last < sums.len() && groups.iter().all(|group| last < group.bins.len()));
            gathered.clear();
            gathered.extend(rows.iter().map(|&row| sums[row as usize]));
            for group in groups {
                // SAFETY: every row is at most `last`, which was just checked against each group.
                unsafe {
                    match group.starts.len() {
                        1 => accumulate_group::<_, 1>(simd, group, rows, gathered, histogram),
                        2 => accumulate_group::<_, 2>(simd, group, rows, gathered, histogram),
                        3 => accumulate_group::<_, 3>(simd, group, rows, gathered, histogram),
                        4 => accumulate_group::<_, 4>(simd, group, rows, gathered, histogram),
                        5 => accumulate_group::<_, 5>(simd, group, rows, gathered, histogram),
                        6 => accumulate_group::<_, 6>(simd, group, rows, gathered, histogram),
                        7 => accumulate_group::<_, 7>(simd, group, rows, gathered, histogram),
                        _ => accumulate_group::<_, GROUP>(simd, group, rows, gathered, histogram),
                    }
                }
            }
        }
    });
}

/// # Safety
/// Every one of `rows` must be a row of `group`.
#[inline(always)]
unsafe fn accumulate_group<S: Simd, const COLUMNS: usize>(
    simd: S,
    group: &ColumnGroup,
    rows: &[u32],
    gathered: &[Sums],
    histogram: &mut [Sums],
) {
    assert!(group.starts[..COLUMNS].iter().all(|start| start + MAX_BINS <= histogram.len()));
    let base = histogram.as_mut_ptr();
    let columns: [*mut Sums; COLUMNS] = std::array::from_fn(|j| base.wrapping_add(group.starts[j]));
    for (i, (&row, sums)) in rows.iter().zip(gathered).enumerate() {
        prefetch(&group.bins, rows[(i + AHEAD).min(rows.len() - 1)] as usize);
        let sums = i64x2::load_array(simd, sums.0);
        // SAFETY: the caller vouches for `row`. A bin is a byte, so it is below `MAX_BINS`, and the
        // assertion leaves that much room after each column's start.
        unsafe {
            let bins = group.bins.get_unchecked(row as usize);
            for (column, &bin) in columns.iter().zip(bytemuck::bytes_of(bins)) {
                let cell = &mut (*column.add(bin.into())).0;
                (i64x2::load_array(simd, *cell) + sums).store_array(cell);
            }
        }
    }
}

/// Subtracts `part` from `whole`.
pub fn subtract(whole: &mut [Sums], part: &[Sums]) {
    vectorised!(_ => whole.iter_mut().zip(part).for_each(|(whole, &part)| *whole = *whole - part));
}

/// What a cut must respect, and how it is scored.
#[derive(Clone, Copy, Debug)]
pub struct CutRule {
    /// The scale of the sums.
    pub scale: Scale,
    /// The penalty on a leaf's squared value.
    pub l2: f64,
    /// The fewest rows on each side.
    pub least_count: i64,
    /// The least curvature on each side.
    pub least_curvature: f64,
}

impl CutRule {
    /// Twice the fall in loss if these rows share their best value.
    #[inline(always)]
    pub fn worth(&self, sums: Sums) -> f64 {
        self.scale.gradient(sums).powi(2) / (self.scale.curvature(sums) + self.l2)
    }

    /// The worth of two sides together, or 0 if either is too small.
    #[inline(always)]
    pub fn worth_of_cut(&self, left: Sums, right: Sums) -> f64 {
        let scale = &self.scale;
        let (left_curvature, right_curvature) = (scale.curvature(left), scale.curvature(right));
        let allowed = (scale.count(left) >= self.least_count)
            & (scale.count(right) >= self.least_count)
            & (left_curvature >= self.least_curvature)
            & (right_curvature >= self.least_curvature);
        let (a, b) = (left_curvature + self.l2, right_curvature + self.l2);
        let worth = (scale.gradient(left).powi(2) * b + scale.gradient(right).powi(2) * a) / (a * b);
        if allowed { worth } else { 0.0 }
    }
}

/// Room for [`Cutter::best`].
pub struct Cutter {
    /// Running sums, their two words apart so that vectors of each can be loaded.
    running: [[i64; MAX_BINS]; 2],
    worths: [f64; MAX_BINS],
}

impl Default for Cutter {
    fn default() -> Self {
        Self { running: [[0; MAX_BINS]; 2], worths: [0.0; MAX_BINS] }
    }
}

impl Cutter {
    /// The best cut that puts `start` and the first few `bins` on the left and the rest of `total`
    /// on the right, if it is worth more than `bar`: its worth, last bin on the left, and left sums.
    pub fn best(
        &mut self,
        bins: &[Sums],
        start: Sums,
        total: Sums,
        rule: &CutRule,
        bar: f64,
    ) -> Option<(f64, usize, Sums)> {
        const FEW: usize = 6;
        const LANES: usize = 8;
        let (mut left, rule) = (start, *rule);
        if bins.len() <= FEW {
            let mut best = None;
            for (bin, &sums) in bins.iter().enumerate() {
                left += sums;
                let worth = rule.worth_of_cut(left, total - left);
                if worth > best.map_or(bar, |(worth, _, _)| worth) {
                    best = Some((worth, bin, left));
                }
            }
            return best;
        }
        let Self { running: [gradients, rest], worths } = self;
        let padded = bins.len().next_multiple_of(LANES).min(MAX_BINS);
        vectorised!(simd => {
            for ((&sums, gradient), rest) in bins.iter().zip(&mut *gradients).zip(&mut *rest) {
                left += sums;
                [*gradient, *rest] = left.0;
            }
            for bin in 0..padded {
                let left = Sums([gradients[bin], rest[bin]]);
                let worth = rule.worth_of_cut(left, total - left);
                worths[bin] = if bin < bins.len() { worth } else { 0.0 };
            }
            let worth = largest(simd, &worths[..padded]);
            let bin = (worth > bar).then(|| worths.iter().position(|&found| found == worth))??;
            Some((worth, bin, Sums([gradients[bin], rest[bin]])))
        })
    }
}

#[inline(always)]
fn largest<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let mut largest = S::f64s::splat(simd, 0.0);
    for vector in values.chunks_exact(S::f64s::LEN) {
        largest = largest.max(S::f64s::from_slice(simd, vector));
    }
    largest.reduce_max()
}

/// Moves the rows whose bin `goes_left` to the front, keeping each side's order, and counts them.
pub fn partition(rows: &mut [u32], bins: &[u8], goes_left: &[bool; MAX_BINS], spare: &mut [u32]) -> usize {
    let spare = &mut spare[..rows.len()];
    let mut left = 0;
    for i in 0..rows.len() {
        let row = rows[i];
        // Writing to both sides and advancing one avoids a branch that no processor can predict.
        // SAFETY: `left <= i`, so both positions are at most `i`, which is inside both slices.
        unsafe { (*rows.get_unchecked_mut(left), *spare.get_unchecked_mut(i - left)) = (row, row) };
        left += usize::from(goes_left[usize::from(bins[row as usize])]);
    }
    let right = rows.len() - left;
    rows[left..].copy_from_slice(&spare[..right]);
    left
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn a_step_in_the_gradient_is_cut_where_it_lies() {
        at_each_level(|| {
            for columns in 1..=GROUP {
                // Forty bins of five rows; the gradient is -1 up to bin 12 and 2 after it.
                let bins: Vec<u8> = (0..200).map(|row| row % 40).collect();
                let scale = Scale::new(335.0, 200.0, 200);
                let mut sums = vec![Sums::default(); 200];
                scale.fill(&mut sums, |row| (if bins[row] <= 12 { -1.0 } else { 2.0 }, 1.0, 1));
                let mut group = ColumnGroup::default();
                group.fill(&(0..columns).map(|j| (&bins[..], 40 * j)).collect::<Vec<_>>());
                let mut histogram = vec![Sums::default(); 40 * columns + MAX_BINS];
                accumulate(&[group], &(0..200).collect::<Vec<_>>(), &sums, &mut histogram, &mut Vec::new());

                let (last, total) = (&histogram[40 * (columns - 1)..][..40], sums.iter().copied().sum());
                let rule = CutRule { scale, l2: 0.0, least_count: 1, least_curvature: 0.5 };
                let (worth, bin, left) = Cutter::default().best(last, Sums::default(), total, &rule, 0.0).unwrap();
                assert_eq!((worth, bin, scale.count(left), scale.gradient(left)), (65.0 + 4.0 * 135.0, 12, 65, -65.0));
                let strict = CutRule { least_count: 70, ..rule };
                assert_eq!(Cutter::default().best(last, Sums::default(), total, &strict, 0.0).unwrap().1, 13);
            }
        });
    }
}
