//! Rows from numbers that lie one column after another.

use crate::Real;
use crate::simd::prefetch;

/// Fills `rows`, which are `width` long, from columns that begin `stride` numbers apart.
pub fn gather_rows<A: Real, B: Real>(columns: &[A], stride: usize, rows: &mut [B], width: usize) {
    let mut first = 0;
    while first < width {
        let (columns, place) = (&columns[first * stride..], (first, width));
        // Eight columns at a time fill a cache line of each row at once.
        first += match width - first {
            8.. => gather::<A, B, 8>(columns, stride, rows, place),
            2.. => gather::<A, B, 2>(columns, stride, rows, place),
            _ => gather::<A, B, 1>(columns, stride, rows, place),
        };
    }
}

/// Puts the first `N` columns into each row from `first` on, and returns `N`. The next `N` are
/// fetched meanwhile, since the processor cannot foresee so many short runs.
#[inline(always)]
fn gather<A: Real, B: Real, const N: usize>(
    columns: &[A],
    stride: usize,
    rows: &mut [B],
    (first, width): (usize, usize),
) -> usize {
    let (height, mut sources) = (rows.len() / width, [columns; N]);
    for (lane, source) in sources.iter_mut().enumerate() {
        *source = &columns[lane * stride..][..height];
    }
    for (row, out) in (0..height).zip(rows.chunks_exact_mut(width)) {
        if row % (64 / size_of::<A>()) == 0 {
            (N..2 * N).for_each(|lane| prefetch(columns, lane * stride + row));
        }
        for (out, source) in out[first..first + N].iter_mut().zip(&sources) {
            *out = B::from_f64(source[row].to_f64());
        }
    }
    N
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_reaches_its_place() {
        for width in 1..20 {
            let columns: Vec<f32> = (0..25 * width).map(|at| at as f32).collect();
            let mut rows = vec![0.0_f64; 20 * width];
            gather_rows(&columns[5..], 25, &mut rows, width);
            assert!(rows.iter().enumerate().all(|(at, &value)| value == (at % width * 25 + 5 + at / width) as f64));
        }
    }
}
