//! Products of blocks that fit in cache, from one register-tiled loop.

use fearless_simd::prelude::*;

use crate::Real;
use crate::dense::load;
use crate::simd::vectorised;

/// A matrix whose element `(i, k)` is `values[i * row_step + k * column_step]`.
#[derive(Clone, Copy, Debug)]
pub struct Strided<'a, T> {
    values: &'a [T],
    rows: usize,
    columns: usize,
    row_step: usize,
    column_step: usize,
}

impl<'a, T> Strided<'a, T> {
    /// A matrix given one row after another.
    pub fn new(values: &'a [T], rows: usize, columns: usize) -> Self {
        assert_eq!(Some(values.len()), rows.checked_mul(columns));
        Self { values, rows, columns, row_step: columns, column_step: 1 }
    }

    /// The same numbers with rows and columns exchanged.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, row_step: self.column_step, column_step: self.row_step, ..self }
    }
}

/// `width` rounded up to whole SIMD vectors, as the right side of [`add_product`] must be.
pub fn padded<T: Real>(width: usize) -> usize {
    fn lanes<S: Simd, T: Real>(_: S) -> usize {
        T::Native::<S>::LEN
    }
    width.next_multiple_of(vectorised!(simd => lanes::<_, T>(simd)))
}

/// Adds `left · right` to `sum`. Both `right` and `sum` are rows of `width` numbers, which must
/// be [`padded`]. A row's result has the same bits wherever the row lies in `left`.
pub fn add_product<T: Real>(left: Strided<'_, T>, right: &[T], width: usize, sum: &mut [T]) {
    assert!(width == padded::<T>(width) && right.len() == left.columns * width && sum.len() == left.rows * width);
    vectorised!(simd => {
        let mut column = 0;
        while column < width {
            column += add_strip(simd, left, right, width, column, sum);
        }
    });
}

/// Does up to three vectors' worth of the columns from `column` on, and returns how many it did.
#[inline(always)]
fn add_strip<S: Simd, T: Real>(
    simd: S,
    left: Strided<'_, T>,
    right: &[T],
    width: usize,
    column: usize,
    sum: &mut [T],
) -> usize {
    let lanes = T::Native::<S>::LEN;
    if left.rows == 0 || left.columns == 0 {
        return width;
    }
    let (right, sum) = (&right[column..], &mut sum[column..]);
    let vectors = match (width - column) / lanes {
        left @ ..=3 => left,
        5.. if has_32_registers::<S>() => 3,
        _ => 2,
    };
    match vectors {
        1 => add_tiles::<S, T, 8, 1>(simd, left, right, width, sum),
        2 => add_tiles::<S, T, 6, 2>(simd, left, right, width, sum),
        _ if has_32_registers::<S>() => add_tiles::<S, T, 8, 3>(simd, left, right, width, sum),
        // Four rows would need all sixteen registers, and the compiler then keeps a sum in memory.
        _ => add_tiles::<S, T, 3, 3>(simd, left, right, width, sum),
    }
    vectors * lanes
}

#[inline(always)]
pub(crate) fn has_32_registers<S: Simd>() -> bool {
    S::u8s::LEN == 64 || cfg!(target_arch = "aarch64")
}

#[inline(always)]
fn add_tiles<S: Simd, T: Real, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    left: Strided<'_, T>,
    right: &[T],
    width: usize,
    sum: &mut [T],
) {
    let whole = left.rows - left.rows % ROWS;
    let steps = (left.row_step, left.column_step, width);
    for row in (0..whole).step_by(ROWS) {
        let tile = tile::<S, T, ROWS, VECTORS>(simd, &left.values[row * left.row_step..], right, left.columns, steps);
        add_tile::<S, T, ROWS, VECTORS>(simd, tile, &mut sum[row * width..], width);
    }
    for row in whole..left.rows {
        let tile = tile::<S, T, 1, VECTORS>(simd, &left.values[row * left.row_step..], right, left.columns, steps);
        add_tile::<S, T, 1, VECTORS>(simd, tile, &mut sum[row * width..], width);
    }
}

/// The first `ROWS` rows of `left` times the first `VECTORS` vectors of each of the `depth` rows
/// of `right`, kept in registers. The steps lead to the next row of `left`, its next column, and
/// the next row of `right`.
#[inline(always)]
pub(crate) fn tile<S: Simd, T: Real, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    left: &[T],
    right: &[T],
    depth: usize,
    (row_step, column_step, right_step): (usize, usize, usize),
) -> [[T::Native<S>; VECTORS]; ROWS] {
    let lanes = T::Native::<S>::LEN;
    assert!(depth > 0 && (ROWS - 1) * row_step + (depth - 1) * column_step < left.len());
    assert!((depth - 1) * right_step + VECTORS * lanes <= right.len());
    let zero = T::Native::<S>::splat(simd, T::default());
    let mut sums = [[zero; VECTORS]; ROWS];
    for k in 0..depth {
        let mut factors = [zero; VECTORS];
        for (v, factor) in factors.iter_mut().enumerate() {
            // SAFETY: the second assertion covers the last vector of the last row.
            *factor = unsafe { load(simd, right, k * right_step + v * lanes) };
        }
        for (row, sums) in sums.iter_mut().enumerate() {
            // SAFETY: the first assertion covers the last column of the last row.
            let value = T::Native::<S>::splat(simd, unsafe { *left.get_unchecked(row * row_step + k * column_step) });
            for (sum, factor) in sums.iter_mut().zip(factors) {
                *sum = value.mul_add(factor, *sum);
            }
        }
    }
    sums
}

#[inline(always)]
fn add_tile<S: Simd, T: Real, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    tile: [[T::Native<S>; VECTORS]; ROWS],
    sum: &mut [T],
    width: usize,
) {
    let lanes = T::Native::<S>::LEN;
    let sum = &mut sum[..(ROWS - 1) * width + VECTORS * lanes];
    for (row, vectors) in tile.iter().enumerate() {
        for (v, &vector) in vectors.iter().enumerate() {
            let out = &mut sum[row * width + v * lanes..][..lanes];
            (T::Native::<S>::from_slice(simd, out) + vector).store_slice(out);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    fn check<T: Real>(height: usize, depth: usize, columns: usize) {
        let width = padded::<T>(columns);
        let numbers = |count, step| (0..count).map(|i| T::from_f64((i * step % 13) as f64 - 6.0)).collect::<Vec<_>>();
        let (left, right) = (numbers(height * depth, 5), numbers(depth * width, 7));
        for (view, i_step, k_step) in [
            (Strided::new(&left, height, depth), depth, 1),
            (Strided::new(&left, depth, height).transposed(), 1, height),
        ] {
            let mut sum = vec![T::from_f64(1.0); height * width];
            add_product(view, &right, width, &mut sum);
            for (at, found) in sum.iter().enumerate() {
                let (i, j) = (at / width, at % width);
                let terms = (0..depth).map(|k| (left[i * i_step + k * k_step] * right[k * width + j]).to_f64());
                assert_eq!(found.to_f64(), 1.0 + terms.sum::<f64>());
            }
        }
    }

    #[test]
    fn whole_numbers_give_exact_products_at_every_shape() {
        at_each_level(|| {
            for (height, depth) in [(0, 3), (3, 0), (1, 1), (7, 5), (19, 9)] {
                for columns in [1, 5, 10, 16, 33, 70] {
                    check::<f32>(height, depth, columns);
                    check::<f64>(height, depth, columns);
                }
            }
        });
    }
}
