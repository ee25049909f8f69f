//! The sums of one step of FastICA, fused: sources, their contrast's slope, and its products with the rows.

use std::f32::consts::{LN_2, LOG2_E};

use fearless_simd::prelude::*;

use crate::aligned::Aligned;
use crate::dense::load;
use crate::product::{has_32_registers, tile};
use crate::simd::{prefetch, vectorised};

/// The rows in a [`Sheet`]: a multiple of every tile's width, and no power of two, at which
/// the lines of a sheet would compete for the same places in the cache.
pub const SHEET_ROWS: usize = 448;
/// How many sources are worked on at a time.
const GROUP: usize = 4;

/// The slope `g` of a contrast function.
#[derive(Clone, Copy, Debug)]
pub enum Slope {
    /// `tanh(a·y)`, for this `a`.
    Tanh(f32),
    /// `y·exp(−y²/2)`.
    Bell,
    /// `y³`.
    Cube,
}

/// Up to [`SHEET_ROWS`] whitened rows: a line for each column, and then one of weights.
#[derive(Clone, Debug)]
pub struct Sheet {
    columns: usize,
    lines: Aligned<f32>,
}

impl Sheet {
    /// Takes the first `columns` numbers of each row of `stride`, and a weight for each row.
    pub fn new(rows: &[f64], stride: usize, columns: usize, weights: impl Iterator<Item = f64>) -> Self {
        assert!(columns <= stride && rows.len() <= SHEET_ROWS * stride);
        let mut lines = Aligned::zeros((columns + 1) * SHEET_ROWS);
        for (at, (row, weight)) in rows.chunks_exact(stride).zip(weights).enumerate().filter(|row| row.1.1 > 0.0) {
            lines.chunks_exact_mut(SHEET_ROWS).zip(&row[..columns]).for_each(|(line, &value)| line[at] = value as f32);
            lines[columns * SHEET_ROWS + at] = weight as f32;
        }
        Self { columns, lines }
    }
}

/// For each row `w` of `unmixing`, adds `Σ weight · (g(w·z)·z − g′(w·z)·w)` over the rows `z` of
/// the `sheets` to that row of `sums`. A sheet is summed in single precision, and the sheets in double.
pub fn add_steps(sheets: &[Sheet], unmixing: &[f32], slope: Slope, sums: &mut [f64]) {
    assert_eq!(unmixing.len(), sums.len());
    let mut slopes = Aligned::zeros(GROUP * SHEET_ROWS);
    vectorised!(simd => for (at, sheet) in sheets.iter().enumerate() {
        let next = sheets.get(at + 1).map_or(&[][..], |next| &next.lines);
        let size = GROUP * sheet.columns;
        for (group, (unmixing, sums)) in unmixing.chunks(size).zip(sums.chunks_mut(size)).enumerate() {
            let ahead = next.get(group * GROUP * SHEET_ROWS..).unwrap_or_default();
            Step { sheet, ahead, unmixing, slope }.add(simd, &mut slopes, sums);
        }
    });
}

/// A few sources on one sheet.
struct Step<'a> {
    sheet: &'a Sheet,
    /// Numbers of the next sheet, to fetch meanwhile.
    ahead: &'a [f32],
    unmixing: &'a [f32],
    slope: Slope,
}

impl Step<'_> {
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, slopes: &mut [f32], sums: &mut [f64]) {
        match self.unmixing.len() / self.sheet.columns {
            1 => self.add_tiles::<S, 1, 4>(simd, slopes, sums),
            2 => self.add_tiles::<S, 2, 4>(simd, slopes, sums),
            3 => self.add_tiles::<S, 3, 2>(simd, slopes, sums),
            _ if has_32_registers::<S>() => self.add_tiles::<S, GROUP, 4>(simd, slopes, sums),
            _ => self.add_tiles::<S, GROUP, 2>(simd, slopes, sums),
        }
    }

    #[inline(always)]
    fn add_tiles<S: Simd, const SOURCES: usize, const WIDE: usize>(
        &self,
        simd: S,
        slopes: &mut [f32],
        sums: &mut [f64],
    ) {
        let (lanes, columns) = (S::f32s::LEN, self.sheet.columns);
        let (lines, weights) = self.sheet.lines.split_at(columns * SHEET_ROWS);
        for at in (0..SHEET_ROWS).step_by(WIDE * lanes) {
            let steps = (columns, 1, SHEET_ROWS);
            let sources = tile::<S, f32, SOURCES, WIDE>(simd, self.unmixing, &lines[at..], columns, steps);
            for (source, vectors) in sources.into_iter().enumerate() {
                let out = &mut slopes[source * SHEET_ROWS + at..][..WIDE * lanes];
                out.chunks_exact_mut(lanes).zip(vectors).for_each(
                    #[inline(always)]
                    |(out, y)| y.store_slice(out),
                );
            }
        }
        for (source, line) in slopes.chunks_exact_mut(SHEET_ROWS).take(SOURCES).enumerate() {
            let ahead = self.ahead.get(source * SHEET_ROWS..).unwrap_or_default();
            let curvature = f64::from(match self.slope {
                Slope::Tanh(a) => bend(
                    simd,
                    line,
                    weights,
                    ahead,
                    #[inline(always)]
                    |y| {
                        let g = -(S::f32s::splat(simd, 2.0) / (power_of_two(simd, y * (2.0 * LOG2_E * a)) + 1.0)) + 1.0;
                        (g, g.mul_add(g * -a, a))
                    },
                ),
                Slope::Bell => bend(
                    simd,
                    line,
                    weights,
                    ahead,
                    #[inline(always)]
                    |y| {
                        let bell = power_of_two(simd, y * y * (-0.5 * LOG2_E));
                        (y * bell, (y * y).mul_add(-bell, bell))
                    },
                ),
                Slope::Cube => bend(
                    simd,
                    line,
                    weights,
                    ahead,
                    #[inline(always)]
                    |y| (y * y * y, y * y * 3.0),
                ),
            });
            let pairs = sums[source * columns..][..columns].iter_mut().zip(&self.unmixing[source * columns..]);
            pairs.for_each(|(sum, &w)| *sum -= curvature * f64::from(w));
        }
        let whole = columns - columns % WIDE;
        for column in (0..whole).step_by(WIDE) {
            add_inner_products::<S, SOURCES, WIDE>(
                simd,
                slopes,
                &lines[column * SHEET_ROWS..],
                &mut sums[column..],
                columns,
            );
        }
        for column in whole..columns {
            add_inner_products::<S, SOURCES, 1>(
                simd,
                slopes,
                &lines[column * SHEET_ROWS..],
                &mut sums[column..],
                columns,
            );
        }
    }
}

/// Replaces each source value by its weighted slope, and returns the weighted sum of the slope's own.
#[inline(always)]
fn bend<S: Simd>(
    simd: S,
    line: &mut [f32],
    weights: &[f32],
    ahead: &[f32],
    slopes: impl Fn(S::f32s) -> (S::f32s, S::f32s),
) -> f32 {
    let (lanes, mut sum) = (S::f32s::LEN, S::f32s::splat(simd, 0.0));
    for (at, (values, weights)) in line.chunks_exact_mut(lanes).zip(weights.chunks_exact(lanes)).enumerate() {
        prefetch(ahead, at * lanes);
        let ((first, second), weights) =
            (slopes(S::f32s::from_slice(simd, values)), S::f32s::from_slice(simd, weights));
        (first * weights).store_slice(values);
        sum = second.mul_add(weights, sum);
    }
    sum.reduce_sum()
}

/// `2^x` to single precision, with `x` held between −40 and 40.
#[inline(always)]
fn power_of_two<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Adding this rounds to a whole number, and leaves that plus the exponent's bias in the low bits.
    const ROUND: f32 = 12_582_912.0 + 127.0;
    // The polynomial of degree 5 through the Chebyshev points of `2^r` for `|r| ≤ 1/2`.
    const FALLING: [f32; 6] = [0.001_339_086_3, 0.009_676_032, 0.055_503_57, 0.240_221_07, LN_2, 1.000_000_1];
    let x = x.max(-40.0).min(40.0);
    let shifted = x + ROUND;
    let r = x - (shifted - ROUND);
    let mut sum = S::f32s::splat(simd, FALLING[0]);
    for term in &FALLING[1..] {
        sum = sum.mul_add(r, *term);
    }
    sum * S::f32s::from_bits(shifted.to_bits() << 23)
}

/// Adds the inner product of each of the first `LEFT` lines of `left` with each of the first
/// `RIGHT` of `right` to `sums`, whose rows lie `stride` apart.
#[inline(always)]
fn add_inner_products<S: Simd, const LEFT: usize, const RIGHT: usize>(
    simd: S,
    left: &[f32],
    right: &[f32],
    sums: &mut [f64],
    stride: usize,
) {
    assert!(left.len() >= LEFT * SHEET_ROWS && right.len() >= RIGHT * SHEET_ROWS);
    let mut products = [[S::f32s::splat(simd, 0.0); RIGHT]; LEFT];
    for at in (0..SHEET_ROWS).step_by(S::f32s::LEN) {
        for (a, products) in products.iter_mut().enumerate() {
            for (b, product) in products.iter_mut().enumerate() {
                // SAFETY: a line is a whole number of vectors, and the assertion covers the last lines.
                let (x, y) = unsafe { (load(simd, left, a * SHEET_ROWS + at), load(simd, right, b * SHEET_ROWS + at)) };
                *product = x.mul_add(y, *product);
            }
        }
    }
    for (a, products) in products.into_iter().enumerate() {
        for (sum, product) in sums[a * stride..][..RIGHT].iter_mut().zip(products) {
            *sum += f64::from(product.reduce_sum());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    fn slopes(slope: Slope, y: f64) -> (f64, f64) {
        match slope {
            Slope::Tanh(a) => ((f64::from(a) * y).tanh(), f64::from(a) / (f64::from(a) * y).cosh().powi(2)),
            Slope::Bell => (y * (-y * y / 2.0).exp(), (1.0 - y * y) * (-y * y / 2.0).exp()),
            Slope::Cube => (y.powi(3), 3.0 * y * y),
        }
    }

    #[test]
    fn the_sums_agree_with_the_formula_at_every_shape() {
        let wave = |count: usize, pace: f64| (0..count).map(|i| (pace * (i * i) as f64).sin()).collect::<Vec<_>>();
        at_each_level(|| {
            for (columns, slope) in (1..10).flat_map(|c| [Slope::Tanh(1.5), Slope::Bell, Slope::Cube].map(|s| (c, s))) {
                let mut rows = wave(500 * columns, 0.7);
                rows[0] = if let Slope::Cube = slope { 3.0 } else { 300.0 };
                let unmixing: Vec<f32> = wave(columns * columns + 1, 1.3)[1..].iter().map(|&w| w as f32).collect();
                let weight = |row: usize| (row % 4) as f64 / 2.0 + f64::from(row == 0);
                let sheet = |(at, rows)| Sheet::new(rows, columns, columns, (at * SHEET_ROWS..).map(weight));
                let sheets: Vec<Sheet> = rows.chunks(SHEET_ROWS * columns).enumerate().map(sheet).collect();
                let mut sums = vec![0.0; unmixing.len()];
                add_steps(&sheets, &unmixing, slope, &mut sums);
                for (at, found) in sums.into_iter().enumerate() {
                    let (w, j) = (&unmixing[at - at % columns..][..columns], at % columns);
                    let terms = rows.chunks(columns).enumerate().map(|(row, z)| {
                        let (first, second) = slopes(slope, z.iter().zip(w).map(|(z, &w)| z * f64::from(w)).sum());
                        weight(row) * (first * z[j] - second * f64::from(w[j]))
                    });
                    let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
                    assert!((found - sum).abs() < 1e-6 * size, "{slope:?} of {columns}: {found} is not {sum}");
                }
            }
        });
    }
}
