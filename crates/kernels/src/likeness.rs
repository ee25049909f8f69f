//! Rows of a kernel matrix in single precision, each from one product.
//!
//! Two more columns beside the rows' own make their inner product `−‖x − z‖²/2` or `x·z + c`.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::Real;
use crate::aligned::Aligned;
use crate::product::{has_32_registers, padded, tile};
use crate::simd::{prefetch, vectorised};

/// The most points in a [`Panel`]: a multiple of every tile's width.
pub const PANEL: usize = 192;
/// The most columns of a strip that stay in cache while every row passes.
const MOST_COLUMNS: usize = 256;

/// What becomes of an inner product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    /// Two to its power.
    Exponential,
    /// Its power, at least the first.
    Power(u8),
}

/// Some points in strips as wide as a tile, each strip one column after another.
#[derive(Clone, Debug)]
pub struct Panel {
    strips: Aligned<f32>,
    count: usize,
    depth: usize,
}

impl Finish {
    /// `values` are whole strips.
    #[inline(always)]
    fn apply<S: Simd>(self, simd: S, values: &mut [f32]) {
        let vectors = values.chunks_exact_mut(S::f32s::LEN);
        match self {
            Self::Exponential => {
                for part in vectors {
                    power_of_two(simd, S::f32s::from_slice(simd, part)).store_slice(part);
                }
            }
            Self::Power(degree) => {
                for part in vectors {
                    let base = S::f32s::from_slice(simd, part);
                    let mut power = base;
                    for _ in 1..degree {
                        power *= base;
                    }
                    power.store_slice(part);
                }
            }
        }
    }
}

#[inline(always)]
fn strip_vectors<S: Simd>(_: S) -> usize {
    if has_32_registers::<S>() { 3 } else { 2 }
}

impl Panel {
    /// Lays out points of `depth` numbers, at least two, with the last two exchanged.
    pub fn new<'a>(points: impl ExactSizeIterator<Item = &'a [f32]>, depth: usize) -> Self {
        let (count, width) = (points.len(), padded::<f32>(1) * vectorised!(simd => strip_vectors(simd)));
        let mut strips = Aligned::zeros(count.next_multiple_of(width) * depth);
        let points: Vec<_> = points.collect();
        for (points, strip) in points.chunks(width).zip(strips.chunks_exact_mut(width * depth)) {
            for (block, first) in strip.chunks_mut(MOST_COLUMNS * width).zip((0..).step_by(MOST_COLUMNS)) {
                for (place, point) in points.iter().enumerate() {
                    block
                        .chunks_exact_mut(width)
                        .zip(&point[first..])
                        .for_each(|(column, &value)| column[place] = value);
                }
            }
            let (before, last) = strip[(depth - 2) * width..].split_at_mut(width);
            before.swap_with_slice(last);
        }
        Self { strips, count, depth }
    }

    /// Fills `out` with the finished product of each of `rows` with each point, row after row.
    /// A row's bits do not depend on the other rows.
    pub fn fill(&self, rows: &[f32], finish: Finish, out: &mut Vec<f32>) {
        let (height, width) = (rows.len() / self.depth, self.strips.len() / self.depth);
        out.resize(height * width, 0.0);
        vectorised!(simd => {
            match strip_vectors(simd) {
                3 => self.multiply::<_, 8, 3>(simd, rows, out),
                _ => self.multiply::<_, 6, 2>(simd, rows, out),
            }
            finish.apply(simd, out);
        });
        if width > self.count {
            (1..height).for_each(|row| out.copy_within(row * width..row * width + self.count, row * self.count));
            out.truncate(height * self.count);
        }
    }

    #[inline(always)]
    fn multiply<S: Simd, const ROWS: usize, const VECTORS: usize>(&self, simd: S, rows: &[f32], out: &mut [f32]) {
        let (span, height) = (VECTORS * S::f32s::LEN, rows.len() / self.depth);
        let width = self.strips.len() / self.depth;
        let most = self.depth.div_ceil(self.depth.div_ceil(MOST_COLUMNS));
        for first in (0..self.depth).step_by(most) {
            let columns = first..self.depth.min(first + most);
            for (number, strip) in self.strips.chunks_exact(span * self.depth).enumerate() {
                let mut row = 0;
                while row < height {
                    let sides = (&rows[row * self.depth..], strip);
                    let out = &mut out[row * width + number * span..];
                    row += match height - row {
                        left if left >= ROWS => self.fill_tile::<S, ROWS, VECTORS>(simd, sides, &columns, width, out),
                        2.. => self.fill_tile::<S, 2, VECTORS>(simd, sides, &columns, width, out),
                        _ => self.fill_tile::<S, 1, VECTORS>(simd, sides, &columns, width, out),
                    };
                }
            }
        }
    }

    /// Adds the products in these `columns` to those in the earlier ones, and returns the number of rows done.
    #[inline(always)]
    fn fill_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &self,
        simd: S,
        (rows, strip): (&[f32], &[f32]),
        columns: &Range<usize>,
        width: usize,
        out: &mut [f32],
    ) -> usize {
        let (lanes, span) = (S::f32s::LEN, VECTORS * S::f32s::LEN);
        let (rows, strip) = (&rows[columns.start..], &strip[columns.start * span..]);
        let tile = tile::<S, f32, ROWS, VECTORS>(simd, rows, strip, columns.len(), (self.depth, 1, span));
        for (row, vectors) in tile.iter().enumerate() {
            for (&vector, out) in vectors.iter().zip(out[row * width..][..span].chunks_exact_mut(lanes)) {
                let sum = if columns.start == 0 { vector } else { vector + S::f32s::from_slice(simd, out) };
                sum.store_slice(out);
            }
        }
        ROWS
    }
}

/// `2^x` to seven digits for `x` below 127, but at least `2^−64`: far less would make products
/// subnormal, and so slow.
#[inline(always)]
fn power_of_two<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Adding this rounds to a whole number and leaves it in the low bits.
    const ROUND: f32 = 12_582_912.0;
    // The polynomial of least relative error between −½ and ½, highest power first.
    #[expect(clippy::approx_constant, reason = "the best coefficient is near ln 2, but is not ln 2")]
    const SERIES: [f32; 6] = [1.326_472_7e-3, 9.671_513e-3, 5.550_733_6e-2, 0.240_222_42, 0.693_147, 1.0];
    let x = x.max(-64.0);
    let shifted = x + ROUND;
    let (rest, mut series) = (x - (shifted - ROUND), S::f32s::splat(simd, SERIES[0]));
    for &term in &SERIES[1..] {
        series = series.mul_add(rest, term);
    }
    S::f32s::from_bits(series.to_bits() + (shifted.to_bits() << 23))
}

/// `f32` or `f64`. Its kernel is a method so that it is compiled here, and fast in a development build.
pub trait Lines: Real {
    /// Adds to `sum` some lines as long as it, each times its factor. They are first added up in their own precision.
    fn add_lines(lines: &[(&[Self], Self)], sum: &mut [f64]);
}

impl Lines for f32 {
    fn add_lines(lines: &[(&[Self], Self)], sum: &mut [f64]) {
        add_lines(lines, sum);
    }
}

impl Lines for f64 {
    fn add_lines(lines: &[(&[Self], Self)], sum: &mut [f64]) {
        add_lines(lines, sum);
    }
}

fn add_lines<T: Real>(lines: &[(&[T], T)], sum: &mut [f64]) {
    #[inline(always)]
    fn add<S: Simd, T: Real>(simd: S, lines: &[(&[T], T)], sum: &mut [f64]) {
        const VECTORS: usize = 6;
        let (lanes, span) = (T::Native::<S>::LEN, VECTORS * T::Native::<S>::LEN);
        let whole = sum.len() - sum.len() % span;
        for at in (0..whole).step_by(span) {
            let mut totals = [T::Native::<S>::splat(simd, T::default()); VECTORS];
            for &(line, factor) in lines {
                let (part, factor) = (&line[at..at + span], T::Native::<S>::splat(simd, factor));
                for (v, total) in totals.iter_mut().enumerate() {
                    *total = T::Native::<S>::from_slice(simd, &part[v * lanes..][..lanes]).mul_add(factor, *total);
                }
                for byte in (0..span * size_of::<T>()).step_by(64) {
                    prefetch(line, at + span + byte / size_of::<T>());
                }
            }
            for (total, sum) in totals.iter().zip(sum[at..at + span].chunks_exact_mut(lanes)) {
                sum.iter_mut().zip(total.as_slice()).for_each(|(sum, total)| *sum += total.to_f64());
            }
        }
        for &(line, factor) in lines {
            sum[whole..].iter_mut().zip(&line[whole..]).for_each(|(sum, &value)| *sum += (factor * value).to_f64());
        }
    }
    vectorised!(simd => add(simd, lines, sum));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    #[test]
    fn long_rows_of_whole_numbers_give_exact_products() {
        at_each_level(|| {
            let (depth, mut values) = (2 * MOST_COLUMNS + 5, Vec::new());
            let points: Vec<f32> = (0..9 * depth).map(|at| (at * 7 % 11) as f32 - 5.0).collect();
            Panel::new(points.chunks(depth), depth).fill(&points, Finish::Power(1), &mut values);
            for (at, found) in values.into_iter().enumerate() {
                let (x, mut z) = (&points[at / 9 * depth..][..depth], points[at % 9 * depth..][..depth].to_vec());
                z.swap(depth - 2, depth - 1);
                assert_eq!(found, crate::dense::dot(x, &z));
            }
        });
    }

    #[test]
    fn values_and_their_sums_agree_with_double_precision() {
        at_each_level(|| {
            let mut rng = Rng::new(1);
            let points: Vec<f32> = (0..107 * 4).map(|_| 3.0 * rng.uniform() as f32 - 1.5).collect();
            let (panel, mut values, mut alone) = (Panel::new(points.chunks(4), 4), Vec::new(), Vec::new());
            for finish in [Finish::Exponential, Finish::Power(1), Finish::Power(3)] {
                panel.fill(&points[..11 * 4], finish, &mut values);
                panel.fill(&points[..4], finish, &mut alone);
                assert_eq!(alone, values[..107]);
                let mut sum = vec![1.0; 107];
                f32::add_lines(&values.chunks(107).map(|line| (line, 0.5)).collect::<Vec<_>>(), &mut sum);
                for (z, found) in points.chunks(4).zip(sum) {
                    let terms = points.chunks(4).take(11).map(|x| {
                        let product: f64 =
                            [0, 1, 3, 2].iter().zip(x).map(|(&k, &x)| f64::from(x) * f64::from(z[k])).sum();
                        if let Finish::Power(n) = finish { product.powi(n.into()) } else { product.exp2() }
                    });
                    let size = 1.0 + terms.clone().map(f64::abs).sum::<f64>();
                    assert!((found - 1.0 - terms.sum::<f64>() / 2.0).abs() < 3e-7 * size);
                }
            }
        });
    }
}
