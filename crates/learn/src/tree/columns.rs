//! Reading a matrix column by column, and putting a column in order.

use std::ops::Range;

use schuss_core::{Matrix, Run};
use schuss_kernels::trees::bins::Strided;

/// Some consecutive rows of a matrix: where they lie, or if it is sparse, a dense copy.
pub(super) struct Block<'a> {
    first_column: Strided<'a>,
    column_step: usize,
}

impl<'a> Block<'a> {
    pub fn new(x: &'a Matrix<'_>, rows: Range<usize>, buffer: &'a mut Vec<f64>) -> Self {
        if let Some((values, [step, column_step])) = x.strided() {
            Self { first_column: Strided::Single(&values[rows.start * step..], step), column_step }
        } else if let Some((values, [step, column_step])) = x.strided() {
            Self { first_column: Strided::Double(&values[rows.start * step..], step), column_step }
        } else {
            Self { first_column: Strided::Double(x.dense_block(rows, buffer), x.columns()), column_step: 1 }
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        match self.first_column {
            Strided::Single(values, step) => values[row * step + column * self.column_step].into(),
            Strided::Double(values, step) => values[row * step + column * self.column_step],
        }
    }

    #[inline]
    pub fn column(&self, column: usize) -> Strided<'a> {
        match self.first_column {
            Strided::Single(values, step) => Strided::Single(&values[column * self.column_step..], step),
            Strided::Double(values, step) => Strided::Double(&values[column * self.column_step..], step),
        }
    }
}

/// Calls `each` for every stretch of `rows` with each of so many `parts` of the work on it, such as its
/// columns. A stretch fits in the nearest cache, and the next is fetched meanwhile.
pub(super) fn in_stretches(
    x: &Matrix<'_>,
    rows: Range<usize>,
    parts: usize,
    mut each: impl FnMut(&Block<'_>, Range<usize>, usize),
) {
    const STRETCH: usize = 128;
    let (mut buffer, numbers) = (Vec::new(), STRETCH * x.columns());
    for first in (0..rows.len()).step_by(STRETCH) {
        let stretch = first..rows.len().min(first + STRETCH);
        let block = Block::new(x, rows.start + stretch.start..rows.start + stretch.end, &mut buffer);
        let share = if block.column_step == 1 && x.columns() <= 4 * parts { numbers / parts.max(1) } else { 0 };
        for part in 0..parts {
            block.first_column.expect(numbers + part * share..numbers + (part + 1) * share);
            each(&block, stretch.clone(), part);
        }
    }
}

/// How many columns one task reads together, so that a cache line of a row is fetched for several.
pub(super) fn columns_per_task(x: &Matrix<'_>, run: &Run) -> usize {
    (x.columns() / (4 * run.threads())).clamp(1, 8)
}

/// The values of some columns in some rows, with -0 as 0.
pub(super) fn read_columns(x: &Matrix<'_>, rows: &[u32], columns: Range<usize>) -> Vec<Vec<f64>> {
    let (mut read, mut unused) = (vec![Vec::new(); columns.len()], Vec::new());
    read.iter_mut().for_each(|values| values.reserve_exact(rows.len()));
    let whole = (!x.is_sparse()).then(|| Block::new(x, 0..x.rows(), &mut unused));
    for rows in rows.chunks(128) {
        for (column, values) in columns.clone().zip(&mut read) {
            match whole.as_ref().map(|whole| whole.column(column)) {
                Some(column) => values.extend(rows.iter().map(|&row| column.get(row as usize) + 0.0)),
                None => values.extend(rows.iter().map(|&row| x.get(row as usize, column) + 0.0)),
            }
        }
    }
    read
}

/// Items to be sorted: a key in the high half of each, and a position in the low.
#[derive(Default)]
pub(super) struct Order {
    pub items: Vec<u64>,
    spare: Vec<u64>,
    starts: Vec<u32>,
}

#[inline]
pub(super) fn key_of(item: u64) -> u32 {
    (item >> 32) as u32
}

#[inline]
pub(super) fn position_of(item: u64) -> usize {
    item as u32 as usize
}

impl Order {
    /// Sorts items whose positions rise and whose keys are from `low` to `high`: by counting where that is quicker.
    pub fn sort(&mut self, low: u32, high: u32) {
        const DIGIT_BITS: u32 = 11;
        let bits = (high - low).max(1).ilog2() + 1;
        let passes = bits.div_ceil(DIGIT_BITS.min(self.items.len().max(2).ilog2()));
        if self.items.len() < 32 * passes as usize {
            return self.items.sort_unstable();
        }
        let width = bits.div_ceil(passes);
        self.spare.resize(self.items.len(), 0);
        for shift in (0..bits).step_by(width as usize) {
            let digit = |item: u64| ((key_of(item) - low) >> shift) as usize & ((1 << width) - 1);
            self.starts.clear();
            self.starts.resize(1 << width, 0);
            let (starts, spare) = (&mut self.starts[..], &mut self.spare[..]);
            self.items.iter().for_each(|&item| starts[digit(item)] += 1);
            starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            for &item in &self.items {
                let start = &mut starts[digit(item)];
                spare[*start as usize] = item;
                *start += 1;
            }
            std::mem::swap(&mut self.items, &mut self.spare);
        }
    }

    /// Calls `each` with every different value that is not NaN, rising, and the items of its positions.
    pub fn distinct(&mut self, values: &[f64], mut each: impl FnMut(f64, &[u64])) {
        // The leading bits in which the values differ nearly order them; the rest seldom matter.
        let ordinal = |value: f64| {
            let magnitude = value.abs().to_bits().cast_signed();
            (if value < 0.0 { -magnitude } else { magnitude }).cast_unsigned() ^ (1 << 63)
        };
        let present =
            || values.iter().zip(0_u64..).filter(|(value, _)| !value.is_nan()).map(|(&v, at)| (ordinal(v), at));
        let (least, greatest, any) =
            present().fold((u64::MAX, 0, 0), |(a, b, any), (v, _)| (v.min(a), v.max(b), any | v));
        let Some(range) = greatest.checked_sub(least) else { return };
        let shift = 32_u32.saturating_sub(range.leading_zeros()).max(any.trailing_zeros());
        self.items.clear();
        self.items.extend(present().map(|(ordinal, at)| (ordinal - least) >> shift << 32 | at));
        self.sort(0, (range >> shift) as u32);
        let value = |item: u64| values[position_of(item)];
        for close in self.items.chunk_by_mut(|&a, &b| key_of(a) == key_of(b)) {
            if close.len() == 1 || shift == any.trailing_zeros() {
                each(value(close[0]), close);
                continue;
            }
            close.sort_by(|&a, &b| value(a).total_cmp(&value(b)));
            close.chunk_by(|&a, &b| value(a) == value(b)).for_each(|same| each(value(same[0]), same));
        }
    }
}

#[cfg(test)]
mod tests {
    use schuss_core::Rng;

    use super::*;

    #[test]
    fn distinct_values_rise_however_close_or_far_apart_they_are() {
        let mut rng = Rng::new(0);
        let odd = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0, 5e-324, -5e-324];
        let close: Vec<f64> = (0..3000).map(|_| 1.0 + rng.below(999) as f64 * f64::EPSILON).collect();
        let whole: Vec<f64> = (0..3000).map(|_| rng.below(9) as f64 - 4.0).collect();
        for values in [[&close[..], &odd].concat(), close, whole, odd.to_vec(), vec![f64::NAN], vec![0.0; 3]] {
            let mut found = Vec::new();
            Order::default().distinct(&values, |value, items| {
                assert!(found.last() < Some(&value) && items.iter().all(|&item| values[position_of(item)] == value));
                found.extend(items.iter().map(|_| value));
            });
            assert_eq!(found.len(), values.iter().filter(|value| !value.is_nan()).count());
        }
    }
}
