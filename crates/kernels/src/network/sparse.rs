//! Products that pass over the zeros of their left side.

use fearless_simd::prelude::*;

use crate::Real;
use crate::product::padded;
use crate::simd::vectorised;

/// One number of a sparse left side.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry<T> {
    /// The line of the result that it adds to.
    pub row: u32,
    /// The line of the right side that it multiplies.
    pub column: u32,
    /// The number.
    pub value: T,
}

pub(super) fn add_sparse_product<T: Real>(left: &[Entry<T>], first: usize, right: &[T], width: usize, sum: &mut [T]) {
    assert_eq!(width, padded::<T>(width));
    vectorised!(simd => {
        for entries in left.chunk_by(|a, b| a.row == b.row) {
            let terms = entries.iter().map(|entry| (entry.column as usize * width, entry.value));
            add_lines(simd, terms, right, &mut sum[(entries[0].row as usize - first) * width..][..width]);
        }
    });
}

/// Adds to `sum` the line of `right` that begins at each term's place, times the term's factor.
#[inline(always)]
fn add_lines<S: Simd, T: Real>(simd: S, terms: impl Iterator<Item = (usize, T)> + Clone, right: &[T], sum: &mut [T]) {
    let done = add_strips::<S, T, 8>(simd, terms.clone(), right, sum, 0);
    let done = add_strips::<S, T, 4>(simd, terms.clone(), right, sum, done);
    let done = add_strips::<S, T, 2>(simd, terms.clone(), right, sum, done);
    add_strips::<S, T, 1>(simd, terms, right, sum, done);
}

/// Does the columns from `done` on, `VECTORS` registers at a time, and returns where it stopped.
#[inline(always)]
fn add_strips<S: Simd, T: Real, const VECTORS: usize>(
    simd: S,
    terms: impl Iterator<Item = (usize, T)> + Clone,
    right: &[T],
    sum: &mut [T],
    mut done: usize,
) -> usize {
    let (lanes, span) = (T::Native::<S>::LEN, VECTORS * T::Native::<S>::LEN);
    while let Some(sum) = sum.get_mut(done..done + span) {
        let (right, mut totals) = (&right[done..], [T::Native::<S>::splat(simd, T::default()); VECTORS]);
        for (v, total) in totals.iter_mut().enumerate() {
            *total = T::Native::<S>::from_slice(simd, &sum[v * lanes..][..lanes]);
        }
        for (place, factor) in terms.clone() {
            let (line, factor) = (&right[place..][..span], T::Native::<S>::splat(simd, factor));
            for (v, total) in totals.iter_mut().enumerate() {
                *total = factor.mul_add(T::Native::<S>::from_slice(simd, &line[v * lanes..][..lanes]), *total);
            }
        }
        for (v, total) in totals.iter().enumerate() {
            total.store_slice(&mut sum[v * lanes..][..lanes]);
        }
        done += span;
    }
    done
}
