//! The gradient of a layer of rectifiers, which passes over the slopes that they have made zero.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::errand::Errand;
use super::layers::transpose;
use crate::Real;
use crate::aligned::Aligned;
use crate::dense::load;
use crate::product::padded;
use crate::simd::vectorised;

/// The slopes of a few rows, unit by unit, with a mark on those that are not zero.
#[derive(Clone, Debug, Default)]
pub struct Active<T> {
    rows: usize,
    /// A padded line of rows for each unit.
    slopes: Aligned<T>,
    /// For each unit, a bit for each row. None is set from bit `rows` on.
    marks: Vec<u64>,
    count: usize,
}

impl<T: Real> Active<T> {
    /// The most rows that it holds.
    pub const MOST_ROWS: usize = u64::BITS as usize;

    /// How many slopes are not zero.
    pub fn count(&self) -> usize {
        self.count
    }

    pub(super) fn find(&mut self, lines: &[T], width: usize) {
        let rows = lines.len() / width;
        assert!((1..=Self::MOST_ROWS).contains(&rows));
        self.marks.clear();
        self.marks.resize(width, 0);
        self.rows = rows;
        self.slopes.set_len(width * padded::<T>(rows));
        transpose(lines, width, &mut self.slopes, padded::<T>(rows));
        self.count = vectorised!(_ => {
            for (row, line) in lines.chunks_exact(width).enumerate() {
                for (marks, &slope) in self.marks.iter_mut().zip(line) {
                    *marks |= u64::from(slope != T::default()) << row;
                }
            }
            self.marks.iter().map(|marks| marks.count_ones() as usize).sum()
        });
    }

    /// Does the columns from `column` on that fit `VECTORS` registers.
    #[inline(always)]
    fn add_strip<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        (inputs, width, column): (&[T], usize, usize),
        is_first: bool,
        errand: &mut Errand<'_>,
        out: &mut [T],
    ) -> usize {
        let (lanes, span) = (T::Native::<S>::LEN, VECTORS * T::Native::<S>::LEN);
        let inputs = &inputs[column..(self.rows - 1) * width + column + span];
        let units = self.slopes.chunks_exact(self.rows.next_multiple_of(lanes)).zip(&self.marks);
        for ((slopes, &(mut marks)), out) in units.zip(out.chunks_exact_mut(width)) {
            errand.advance();
            let (out, mut sums) = (&mut out[column..][..span], [T::Native::<S>::splat(simd, T::default()); VECTORS]);
            if !is_first {
                for (v, sum) in sums.iter_mut().enumerate() {
                    *sum = T::Native::<S>::from_slice(simd, &out[v * lanes..][..lanes]);
                }
            }
            while marks != 0 {
                let row = marks.trailing_zeros() as usize;
                marks &= marks - 1;
                let slope = T::Native::<S>::splat(simd, slopes[row]);
                for (v, sum) in sums.iter_mut().enumerate() {
                    // SAFETY: only rows below `self.rows` are marked, and `inputs` ends with the last one's last vector.
                    *sum = slope.mul_add(unsafe { load(simd, inputs, row * width + v * lanes) }, *sum);
                }
            }
            for (v, sum) in sums.iter().enumerate() {
                sum.store_slice(&mut out[v * lanes..][..lanes]);
            }
        }
        span
    }
}

pub(super) fn product<T: Real>(
    groups: &[&Active<T>],
    inputs: &[T],
    width: usize,
    soon: &[Range<usize>],
    out: &mut [T],
) {
    #[inline(always)]
    fn write<S: Simd, T: Real>(
        simd: S,
        groups: &[&Active<T>],
        (mut inputs, width): (&[T], usize),
        errand: &mut Errand<'_>,
        out: &mut [T],
    ) {
        for (number, group) in groups.iter().enumerate() {
            let mut column = 0;
            while column < width {
                // A multiply-add must wait for the one before in its register, so narrow strips are slow.
                macro_rules! widest {
                    ($($vectors:literal)*) => {
                        match (width - column) / T::Native::<S>::LEN {
                            $($vectors.. => group.add_strip::<S, $vectors>(simd, (inputs, width, column), number == 0, errand, out),)*
                            0 => unreachable!("the width is padded"),
                        }
                    };
                }
                column += widest!(14 12 10 8 7 6 5 4 2 1);
            }
            inputs = &inputs[group.rows * width..];
        }
    }
    assert!(width == padded::<T>(width) && groups.iter().all(|group| group.marks.len() * width == out.len()));
    let mut errand = Errand::new(soon, groups.len() * out.len() / width);
    vectorised!(simd => write(simd, groups, (inputs, width), &mut errand, out));
}
