//! The origin and the scale that suit single precision, and reading rows in them.

use fearless_simd::prelude::*;

use super::{Found, MOST_LANES, nearest_exactly};
use crate::Real;
use crate::dense::load;
use crate::distances::{mean_row, squared_distance};
use crate::simd::prefetch;

/// Rows and centres are moved to a central centre, and scaled so that the farthest is about 1 away.
#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub columns: usize,
    /// The origin, padded to whole pairs of vectors.
    origin: Vec<f64>,
    /// The origin in single precision, and the scaled remainder that this leaves.
    split_origin: [Vec<f32>; 2],
    /// A power of two.
    pub scale: f64,
    /// How far the farthest centre is, before scaling.
    pub reach: f64,
}

/// A vector's worth of rows, each of which can be read up to `width`.
pub(super) struct Lanes<'a, T> {
    rows: &'a [T],
    starts: [usize; MOST_LANES],
    width: usize,
}

impl Frame {
    pub fn new(centres: &[f64], columns: usize) -> Self {
        // Not the mean itself, which one stray centre would take far from all the others.
        let mean = mean_row(centres, columns);
        let central =
            &centres[nearest_exactly(&mean, centres).map_or(0, |found| found.0 as usize) * columns..][..columns];
        let reach = centres.chunks_exact(columns).map(|c| squared_distance(c, central)).fold(0.0, f64::max).sqrt();
        let scale = if reach > 0.0 { 2_f64.powi(-(reach.log2().min(1000.0) as i32)) } else { 1.0 };
        let mut origin = central.to_vec();
        origin.resize(columns.next_multiple_of(2 * MOST_LANES), 0.0);
        let rounded: Vec<f32> = origin.iter().map(|&value| value as f32).collect();
        let rest = origin.iter().zip(&rounded).map(|(value, &rounded)| ((f64::from(rounded) - value) * scale) as f32);
        Self { columns, split_origin: [rounded.clone(), rest.collect()], origin, scale, reach }
    }

    /// Whether the centres are far enough apart, and near enough, for their squared distances to be exact.
    pub fn is_sound(&self) -> bool {
        (1e-140..1e140).contains(&self.reach)
    }

    /// Whether rows in single precision can be scaled in it.
    pub fn takes_single(&self) -> bool {
        (self.scale as f32).is_normal()
    }

    /// A centre in this frame.
    pub fn place(&self, centre: &[f64]) -> impl Iterator<Item = f64> {
        centre.iter().zip(&self.origin).map(|(value, origin)| (value - origin) * self.scale)
    }

    /// The rows of `group`, the last of them repeated if they are too few, to be read `step` columns at a time.
    #[inline(always)]
    pub fn lanes<'a, S: Simd, T: Real>(
        &self,
        rows: &'a [T],
        group: &[u32],
        step: usize,
        spare: &'a mut Vec<T>,
    ) -> Lanes<'a, T> {
        let (lanes, width, mut starts) = (S::f32s::LEN, self.columns.next_multiple_of(step), [0; MOST_LANES]);
        let mut whole = [0; MOST_LANES];
        let group = group.get(..lanes).unwrap_or_else(|| {
            whole = std::array::from_fn(|lane| group[lane.min(group.len() - 1)]);
            &whole[..lanes]
        });
        let mut last = 0;
        for lane in 0..lanes {
            (starts[lane], last) = (group[lane] as usize * self.columns, last.max(group[lane]));
        }
        // Rows are read in whole vectors, which would take the very last ones past the end.
        if (last as usize).saturating_mul(self.columns).saturating_add(width) <= rows.len() {
            return Lanes { rows, starts, width };
        }
        *spare = padded_rows(rows, group, self.columns, width);
        Lanes { rows: spare, starts: std::array::from_fn(|lane| lane * width), width }
    }

    /// A vector of each row in this frame, from `column` on. Past the last column it holds anything.
    #[inline(always)]
    pub fn read<S: Simd, T: Real>(&self, simd: S, from: &Lanes<'_, T>, column: usize) -> [S::f32s; MOST_LANES] {
        let (lanes, mut vectors) = (S::f32s::LEN, [S::f32s::splat(simd, 0.0); MOST_LANES]);
        assert!(column + lanes <= from.width);
        if size_of::<T>() == size_of::<f32>() {
            let (rows, scale) = (bytemuck::cast_slice::<T, f32>(from.rows), self.scale as f32);
            let origin = S::f32s::from_slice(simd, &self.split_origin[0][column..][..lanes]);
            let rest = S::f32s::from_slice(simd, &self.split_origin[1][column..][..lanes]);
            for (vector, &start) in vectors[..lanes].iter_mut().zip(&from.starts) {
                // SAFETY: `rows` holds `width` numbers from each start on, and `column + lanes <= width`.
                *vector = (unsafe { load(simd, rows, start + column) } - origin).mul_add(scale, rest);
            }
        } else {
            let (rows, origin) = (bytemuck::cast_slice::<T, f64>(from.rows), &self.origin[column..][..lanes]);
            let low_origin = S::f64s::from_slice(simd, &origin[..lanes / 2]);
            let high_origin = S::f64s::from_slice(simd, &origin[lanes / 2..]);
            for (vector, &start) in vectors[..lanes].iter_mut().zip(&from.starts) {
                let at = start + column;
                // SAFETY: as above; two vectors in double precision have `lanes` numbers.
                let (low, high) = unsafe { (load(simd, rows, at), load(simd, rows, at + lanes / 2)) };
                *vector = ((low - low_origin) * self.scale).narrow((high - high_origin) * self.scale);
            }
        }
        vectors
    }

    /// Asks for the starts of some rows that will be read soon.
    #[inline(always)]
    pub fn fetch<T>(&self, rows: &[T], soon: &[u32]) {
        for &row in soon {
            (0..3).for_each(|line| prefetch(rows, row as usize * self.columns + line * 64 / size_of::<T>()));
        }
    }
}

impl Found {
    /// Records a vector's worth of rows from `at` on, whose `margins` are in this `unit`.
    #[inline(always)]
    pub(super) fn record<S: Simd>(&mut self, at: usize, centres: S::i32s, margins: S::f32s, unit: f64) {
        let (lanes, (low, high)) = (S::f32s::LEN, margins.widen());
        centres.store_slice(bytemuck::cast_slice_mut(&mut self.centres[at..][..lanes]));
        (low * unit).store_slice(&mut self.margins[at..][..lanes / 2]);
        (high * unit).store_slice(&mut self.margins[at + lanes / 2..][..lanes / 2]);
    }
}

/// A copy of the rows of `group`, each padded to `width`.
#[cold]
fn padded_rows<T: Real>(rows: &[T], group: &[u32], columns: usize, width: usize) -> Vec<T> {
    let mut copy = vec![T::default(); group.len() * width];
    for (out, &row) in copy.chunks_exact_mut(width).zip(group) {
        out[..columns].copy_from_slice(&rows[row as usize * columns..][..columns]);
    }
    copy
}

/// The square that the first vectors make, with rows and columns exchanged by perfect shuffles.
#[inline(always)]
pub(super) fn transposed<S: Simd>(square: [S::f32s; MOST_LANES]) -> [S::f32s; MOST_LANES] {
    #[inline(always)]
    fn shuffled<S: Simd>(before: [S::f32s; MOST_LANES]) -> [S::f32s; MOST_LANES] {
        let (half, mut after) = (S::f32s::LEN / 2, before);
        for i in 0..half {
            (after[2 * i], after[2 * i + 1]) = before[i].interleave(before[i + half]);
        }
        after
    }
    let twice = shuffled::<S>(shuffled::<S>(square));
    match S::f32s::LEN {
        4 => twice,
        8 => shuffled::<S>(twice),
        _ => shuffled::<S>(shuffled::<S>(twice)),
    }
}
