//! Fitting one vector to a row of implicit preferences, by conjugate gradients in single precision.
//!
//! The vector `x` should solve `(I + Σ (c − 1) y yᵀ) x = Σ c p y`, where each sum runs over the
//! row's pairs: `y` is the partner's vector, `c` the confidence and `p` the preference.

use std::ops::Range;

use fearless_simd::f32x4;
use fearless_simd::prelude::*;

use crate::aligned::Aligned;
use crate::product::padded;
use crate::simd::{prefetch, vectorised};
use crate::sparse::SparseRows;

/// The pairs whose partners stay in the nearest cache between their two uses in a pass.
const CHUNK: usize = 32;
/// How many pairs ahead a partner is asked for.
const AHEAD: usize = CHUNK;
/// A residual this much shorter than the vector is rounding.
const SETTLED: f32 = 1e-6;

/// The vectors that stay fixed.
#[derive(Clone, Copy, Debug)]
pub struct Partners<'a> {
    /// One vector after another.
    pub vectors: &'a [f32],
    /// The length of a vector, which must be [`padded`].
    pub width: usize,
    /// A pair's preference is its row's scale times its partner's. No scales are scales of 1.
    pub scales: &'a [f32],
}

impl Partners<'_> {
    /// Takes up to `steps` steps from each of `vectors`, which has one for each row of
    /// `confidences`. A confidence of 0 is no pair, and a row without pairs gets zeros.
    pub fn improve(self, confidences: SparseRows<'_>, scales: &[f32], steps: usize, vectors: &mut [f32]) {
        assert!(self.width == padded::<f32>(self.width) && vectors.len() == confidences.iter().len() * self.width);
        let mut room = Aligned::zeros(3 * self.width);
        vectorised!(simd => {
            let mut pairs = Pairs::new(simd, self, confidences, scales);
            let mut start = 0;
            for (row, vector) in confidences.iter().zip(vectors.chunks_exact_mut(self.width)) {
                match row.values.len() {
                    0 => vector.fill(0.0),
                    count => pairs.solve(start..start + count, steps, vector, &mut room),
                }
                start += row.values.len();
            }
        });
    }
}

/// The pairs of some rows. Each list ends with spare entries, so that the last pairs need no care.
struct Pairs<'a, S: Simd> {
    simd: S,
    fixed: Partners<'a>,
    partners: Vec<u32>,
    /// `c − 1`.
    excesses: Vec<f32>,
    /// `c p`.
    pulls: Vec<f32>,
    /// A chunk's inner products, before the lanes are added up.
    partial: [S::f32s; CHUNK],
    /// What each partner in a chunk is multiplied by.
    factors: [f32; CHUNK],
}

impl<'a, S: Simd> Pairs<'a, S> {
    #[inline(always)]
    fn new(simd: S, fixed: Partners<'a>, confidences: SparseRows<'_>, scales: &[f32]) -> Self {
        let len = confidences.iter().map(|row| row.values.len()).sum::<usize>() + AHEAD;
        let (mut partners, mut pulls) = (Vec::with_capacity(len), Vec::with_capacity(len));
        for row in confidences.iter() {
            partners.extend_from_slice(row.indices);
            pulls.extend(row.values.iter().map(|&confidence| confidence as f32));
        }
        partners.resize(len, 0);
        pulls.resize(len, 0.0);
        let excesses = pulls.iter().map(|&c| if c > 0.0 { c - 1.0 } else { 0.0 }).collect();
        let mut rest = pulls.iter_mut();
        for (row, scale) in confidences.iter().zip(scales) {
            rest.by_ref().take(row.values.len()).for_each(|pull| *pull *= scale);
        }
        if !fixed.scales.is_empty() {
            pulls.iter_mut().zip(&partners).for_each(|(pull, &partner)| *pull *= fixed.scales[partner as usize]);
        }
        Self {
            simd,
            fixed,
            partners,
            excesses,
            pulls,
            partial: [S::f32s::splat(simd, 0.0); CHUNK],
            factors: [0.0; CHUNK],
        }
    }

    #[inline(always)]
    fn solve(&mut self, pairs: Range<usize>, steps: usize, x: &mut [f32], room: &mut [f32]) {
        let simd = self.simd;
        let four = |values: &[f32], at: usize| f32x4::from_slice(simd, &values[at..at + 4]);
        let chunks = pairs.clone().step_by(CHUNK).map(|start| start..pairs.end.min(start + CHUNK));
        let (residual, room) = room.split_at_mut(x.len());
        let (direction, image) = room.split_at_mut(x.len());
        residual.iter_mut().zip(&*x).for_each(|(residual, x)| *residual = -x);
        for chunk in chunks.clone() {
            self.multiply(chunk.clone(), x);
            for (at, pair) in chunk.clone().enumerate().step_by(4) {
                let factors = four(&self.pulls, pair) - four(&self.excesses, pair) * self.four_products(at);
                factors.store_slice(&mut self.factors[at..at + 4]);
            }
            self.add(chunk, residual);
        }
        direction.copy_from_slice(residual);
        let (mut square, least) = (dot(simd, residual, residual), SETTLED * SETTLED * dot(simd, x, x));
        for steps_left in (0..steps).rev() {
            if square <= least + f32::MIN_POSITIVE {
                return;
            }
            let mut curvatures = f32x4::splat(simd, 0.0);
            image.copy_from_slice(direction);
            for chunk in chunks.clone() {
                self.multiply(chunk.clone(), direction);
                for (at, pair) in chunk.clone().enumerate().step_by(4) {
                    let products = self.four_products(at);
                    let factors = four(&self.excesses, pair) * products;
                    factors.store_slice(&mut self.factors[at..at + 4]);
                    curvatures = factors.mul_add(products, curvatures);
                }
                // The last step needs its length alone.
                if steps_left > 0 {
                    self.add(chunk, image);
                }
            }
            let curvature = dot(simd, direction, direction) + curvatures.reduce_sum();
            if curvature <= 0.0 {
                return;
            }
            combine(simd, x, 1.0, direction, square / curvature);
            if steps_left > 0 {
                combine(simd, residual, 1.0, image, -square / curvature);
                let before = std::mem::replace(&mut square, dot(simd, residual, residual));
                combine(simd, direction, square / before, residual, 1.0);
            }
        }
    }

    /// Sets the partial products of a chunk's partners with `vector`, and the next three to zero.
    #[inline(always)]
    fn multiply(&mut self, chunk: Range<usize>, vector: &[f32]) {
        let done = self.multiply_strips::<8>(chunk.clone(), vector, 0);
        let done = self.multiply_strips::<4>(chunk.clone(), vector, done);
        let done = self.multiply_strips::<2>(chunk.clone(), vector, done);
        self.multiply_strips::<1>(chunk.clone(), vector, done);
        for spare in chunk.len()..chunk.len() + 3 {
            if let Some(partial) = self.partial.get_mut(spare) {
                *partial = S::f32s::splat(self.simd, 0.0);
            }
        }
    }

    /// Does the columns from `done` on, `VECTORS` registers at a time, and returns where it stopped.
    #[inline(always)]
    fn multiply_strips<const VECTORS: usize>(&mut self, chunk: Range<usize>, vector: &[f32], mut done: usize) -> usize {
        let (simd, Partners { vectors, width, .. }, span) = (self.simd, self.fixed, VECTORS * S::f32s::LEN);
        while done + span <= width {
            let (own, zero) = (strip::<S, VECTORS>(simd, vector, done), S::f32s::splat(simd, 0.0));
            let partners = self.partners[chunk.clone()].iter().zip(&self.partners[chunk.start + AHEAD..]);
            for (partial, (&partner, &later)) in self.partial.iter_mut().zip(partners) {
                for line in 0..span.div_ceil(32) {
                    prefetch(vectors, later as usize * width + done + 16 * line);
                }
                let other = strip::<S, VECTORS>(simd, vectors, partner as usize * width + done);
                let mut sums = [if done == 0 { zero } else { *partial }, zero];
                for v in 0..VECTORS {
                    sums[v % 2] = other[v].mul_add(own[v], sums[v % 2]);
                }
                *partial = sums[0] + sums[1];
            }
            done += span;
        }
        done
    }

    #[inline(always)]
    fn four_products(&self, at: usize) -> f32x4<S> {
        let mut folded = [f32x4::splat(self.simd, -0.0); 4];
        for (folded, partial) in folded.iter_mut().zip(&self.partial[at..at + 4]) {
            for block in partial.as_slice().chunks_exact(4) {
                *folded += f32x4::from_slice(self.simd, block);
            }
        }
        let (ab, cd) = (folded[0].deinterleave(folded[1]), folded[2].deinterleave(folded[3]));
        let (even, odd) = (ab.0 + ab.1).deinterleave(cd.0 + cd.1);
        even + odd
    }

    /// Adds each of a chunk's partners times its factor to `sum`.
    #[inline(always)]
    fn add(&self, chunk: Range<usize>, sum: &mut [f32]) {
        let done = self.add_strips::<8>(chunk.clone(), sum, 0);
        let done = self.add_strips::<4>(chunk.clone(), sum, done);
        let done = self.add_strips::<2>(chunk.clone(), sum, done);
        self.add_strips::<1>(chunk, sum, done);
    }

    #[inline(always)]
    fn add_strips<const VECTORS: usize>(&self, chunk: Range<usize>, sum: &mut [f32], mut done: usize) -> usize {
        let (simd, Partners { vectors, width, .. }, span) = (self.simd, self.fixed, VECTORS * S::f32s::LEN);
        while done + span <= width {
            let mut totals = strip::<S, VECTORS>(simd, sum, done);
            let partners = self.partners[chunk.clone()].iter().zip(&self.partners[chunk.start + AHEAD..]);
            for (&factor, (&partner, &later)) in self.factors.iter().zip(partners) {
                for line in span.div_ceil(32)..span.div_ceil(16) {
                    prefetch(vectors, later as usize * width + done + 16 * line);
                }
                let other = strip::<S, VECTORS>(simd, vectors, partner as usize * width + done);
                for v in 0..VECTORS {
                    totals[v] = other[v].mul_add(factor, totals[v]);
                }
            }
            for (total, out) in totals.iter().zip(sum[done..done + span].chunks_exact_mut(S::f32s::LEN)) {
                total.store_slice(out);
            }
            done += span;
        }
        done
    }
}

#[inline(always)]
fn strip<S: Simd, const VECTORS: usize>(simd: S, values: &[f32], at: usize) -> [S::f32s; VECTORS] {
    let mut strip = [S::f32s::splat(simd, 0.0); VECTORS];
    for (vector, part) in strip.iter_mut().zip(values[at..at + VECTORS * S::f32s::LEN].chunks_exact(S::f32s::LEN)) {
        *vector = S::f32s::from_slice(simd, part);
    }
    strip
}

#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let mut sum = S::f32s::splat(simd, 0.0);
    for (a, b) in a.chunks_exact(S::f32s::LEN).zip(b.chunks_exact(S::f32s::LEN)) {
        sum = S::f32s::from_slice(simd, a).mul_add(S::f32s::from_slice(simd, b), sum);
    }
    sum.reduce_sum()
}

/// Replaces `a` by `keep · a + take · b`.
#[inline(always)]
fn combine<S: Simd>(simd: S, a: &mut [f32], keep: f32, b: &[f32], take: f32) {
    for (a, b) in a.chunks_exact_mut(S::f32s::LEN).zip(b.chunks_exact(S::f32s::LEN)) {
        S::f32s::from_slice(simd, b).mul_add(take, S::f32s::from_slice(simd, a) * keep).store_slice(a);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    #[test]
    fn enough_steps_solve_each_row() {
        at_each_level(|| {
            let (width, mut rng) = (padded::<f32>(20), Rng::new(1));
            let vectors: Vec<f32> = (0..9 * width).map(|_| rng.normal() as f32 / 10.0).collect();
            let (indices, confidences) = ([0, 1, 2, 4, 5, 7, 8, 3], [3.0, 0.5, 0.0, 9.0, 1.0, 2.0, 4.0, 6.0]);
            let (rows, scales) = (SparseRows::new(&[0, 7, 7, 8], &indices, &confidences), [2.0, 1.0, 0.5]);
            let mut solved = vec![1.0; 3 * width];
            Partners { vectors: &vectors, width, scales: &[] }.improve(rows, &scales, 12, &mut solved);
            for ((row, x), scale) in rows.iter().zip(solved.chunks(width)).zip(scales) {
                let mut residual = x.to_vec();
                for (partner, c) in row.iter().filter(|pair| pair.1 > 0.0) {
                    let (y, c) = (&vectors[partner * width..][..width], c as f32);
                    crate::dense::add_scaled((c - 1.0) * crate::dense::dot(x, y) - c * scale, y, &mut residual);
                }
                assert!(residual.iter().all(|residual| residual.abs() < 1e-4), "{residual:?}");
            }
        });
    }
}
