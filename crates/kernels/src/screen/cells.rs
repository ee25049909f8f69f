//! Rows as cells of 32 bits, and their products.

use fearless_simd::prelude::*;

use super::ROUNDER;
use crate::product::tile;
use crate::simd::vectorised;

/// How many rows are multiplied at once.
pub const GROUP: usize = 6;
/// The length of a row of words. Each of its numbers fits 16 bits, and each product of two rows 32.
const LENGTH: f64 = 32766.0;

/// What a cell holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cells {
    /// Two whole numbers, which are twice as quick to multiply.
    Words,
    /// One number in single precision.
    Singles,
}

impl Cells {
    /// The cells of a row.
    pub fn depth(self, columns: usize) -> usize {
        if self == Self::Words { columns.div_ceil(2) } else { columns }
    }

    /// A product is off by less than 1 less this, times the lengths of its rows.
    pub fn trusted(self, columns: usize) -> f64 {
        // Rounding to words moves each number by half a step at most.
        let moved = if self == Self::Words { (columns as f64).sqrt() / 2.0 / LENGTH } else { 0.0 };
        let sums = if self == Self::Words { 8 } else { columns + 8 };
        1.0 - moved * (2.0 + moved) - sums as f64 * f64::from(f32::EPSILON)
    }

    /// Fills `cells` with a row of this squared length, and returns what a 1 in them stands for.
    pub fn fill(self, row: &[f64], square: f64, cells: &mut [f32]) -> f32 {
        if self == Self::Singles {
            vectorised!(_ => cells.iter_mut().zip(row).for_each(|(cell, &value)| *cell = value as f32));
            return 1.0;
        }
        let factor = (LENGTH / square.sqrt()).clamp(1e-30, 1e30);
        cells[cells.len() - 1] = 0.0;
        let words: &mut [i16] = bytemuck::cast_slice_mut(cells);
        vectorised!(_ => words.iter_mut().zip(row).for_each(|(word, value)| *word = (value * factor + ROUNDER).to_bits() as i16));
        factor.recip() as f32
    }

    /// The products of [`GROUP`] `rows` with a `strip` of two vectors of rows, which lies column by
    /// column. The `units` are those of either.
    #[inline(always)]
    pub fn products<S: Simd>(self, simd: S, rows: &[f32], strip: &[f32], units: [&[f32]; 2]) -> [[S::f32s; 2]; GROUP] {
        let (lanes, depth) = (S::f32s::LEN, rows.len() / GROUP);
        if self == Self::Singles {
            return tile::<S, f32, GROUP, 2>(simd, rows, strip, depth, (depth, 1, 2 * lanes));
        }
        let (rows, strip): (&[i32], &[i32]) = (bytemuck::cast_slice(rows), bytemuck::cast_slice(strip));
        assert!(strip.len() == depth * 2 * lanes);
        let mut sums = [[S::i32s::splat(simd, 0); 2]; GROUP];
        for (column, line) in strip.chunks_exact(2 * lanes).enumerate() {
            let (left, right) = (S::i32s::from_slice(simd, &line[..lanes]), S::i32s::from_slice(simd, &line[lanes..]));
            for (row, sums) in sums.iter_mut().enumerate() {
                // SAFETY: `rows` holds `GROUP` rows of `depth` cells, and the strip has `depth` columns.
                let cell = S::i32s::splat(simd, unsafe { *rows.get_unchecked(row * depth + column) });
                sums[0] += word_products(simd, left, cell);
                sums[1] += word_products(simd, right, cell);
            }
        }
        let mut products = [[S::f32s::splat(simd, 0.0); 2]; GROUP];
        for side in 0..2 {
            let across = S::f32s::from_slice(simd, &units[1][side * lanes..][..lanes]);
            for row in 0..GROUP {
                products[row][side] = S::f32s::float_from(sums[row][side]) * across * units[0][row];
            }
        }
        products
    }
}

/// In each lane, the products of its two signed halves with those of the other's, added up.
#[inline(always)]
fn word_products<S: Simd>(_simd: S, a: S::i32s, b: S::i32s) -> S::i32s {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_mm256_madd_epi16, _mm512_madd_epi16};
        use std::mem::transmute_copy as recast;
        let (level, size) = (_simd.level(), size_of::<S::i32s>());
        if size == 64 && level.as_avx512().is_some() {
            // SAFETY: the token proves the instruction set, and both types are 64 bytes of whole numbers.
            return unsafe { recast(&_mm512_madd_epi16(recast(&a), recast(&b))) };
        }
        if size == 32 && level.as_avx2().is_some() {
            // SAFETY: the token proves the instruction set, and both types are 32 bytes of whole numbers.
            return unsafe { recast(&_mm256_madd_epi16(recast(&a), recast(&b))) };
        }
    }
    (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16)
}
