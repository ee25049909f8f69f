//! The nearest of a few centres to each dense row.
//!
//! Single precision rules out the centres that cannot be nearest whatever the rounding. If more
//! than one is left, distances in double precision decide.

use fearless_simd::prelude::*;

use crate::distances::{mean_row, squared_distance};
use crate::product::{Strided, add_product, padded};
use crate::simd::vectorised;

/// How many rows are scored at once.
const CHUNK: usize = 48;

/// Centres laid out for the search.
///
/// Rows and centres are moved by the centres' mean and scaled to suit single precision. The
/// nearest centre `c` to `x` is then the one with the lowest score `|c|²/2 − x·c`.
#[derive(Clone, Debug)]
pub struct Nearest {
    centres: Vec<f64>,
    columns: usize,
    /// The centres' mean, repeated so that short rows are moved in one long loop.
    origins: Vec<f64>,
    scale: f64,
    /// `−c`, one padded column after another.
    negated: Vec<f32>,
    /// `|c|²/2`, padded with infinity.
    half_squares: Vec<f32>,
    /// The largest sum of one centre's magnitudes.
    reach: f32,
}

impl Nearest {
    /// Lays out at least one centre of `columns` columns.
    pub fn new(centres: &[f64], columns: usize) -> Self {
        let (origin, width) = (mean_row(centres, columns), padded::<f32>(centres.len() / columns));
        let moved = || centres.iter().zip(origin.iter().cycle()).map(|(value, origin)| value - origin);
        let scale = moved().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs())).recip();
        let scaled: Vec<f64> = moved().map(|value| value * scale).collect();
        let (mut negated, mut half_squares, mut reach) = (vec![0.0; columns * width], vec![f32::INFINITY; width], 1.0);
        for (i, centre) in scaled.chunks_exact(columns).enumerate() {
            centre.iter().enumerate().for_each(|(column, value)| negated[column * width + i] = -value as f32);
            half_squares[i] = centre.iter().map(|value| value * value / 2.0).sum::<f64>() as f32;
            reach = f32::max(reach, centre.iter().map(|value| value.abs()).sum::<f64>() as f32);
        }
        let origins = origin.repeat((1024 / columns).clamp(1, CHUNK));
        Self { centres: centres.to_vec(), columns, origins, scale, negated, half_squares, reach }
    }

    /// The number of the nearest centre to each row, the first if several are as near; or `None`
    /// if some row is too far from every centre for its squared distance to be a number.
    pub fn find(&self, rows: &[f64]) -> Option<Vec<u32>> {
        let (columns, width) = (self.columns, self.half_squares.len());
        let mut found = vec![0; rows.len() / columns];
        let most = CHUNK.min(found.len());
        let (mut scaled, mut scores) = (vec![0.0; most * columns], vec![0.0; most * width]);
        let unscored = self.half_squares.repeat(most);
        for (rows, found) in rows.chunks(CHUNK * columns).zip(found.chunks_mut(CHUNK)) {
            let (scaled, scores) = (&mut scaled[..rows.len()], &mut scores[..found.len() * width]);
            let doubt = self.doubt(vectorised!(_ => self.scale_rows(rows, scaled)));
            scores.copy_from_slice(&unscored[..scores.len()]);
            add_product(Strided::new(scaled, found.len(), columns), &self.negated, width, scores);
            vectorised!(simd => self.choose(simd, rows, scores, doubt, found))?;
        }
        Some(found)
    }

    /// Moves and scales rows as the centres were, and returns the largest magnitude.
    #[inline(always)]
    fn scale_rows(&self, rows: &[f64], scaled: &mut [f32]) -> f32 {
        let mut largest_bits = 0;
        for (rows, scaled) in rows.chunks(self.origins.len()).zip(scaled.chunks_mut(self.origins.len())) {
            for ((out, value), origin) in scaled.iter_mut().zip(rows).zip(&self.origins) {
                *out = ((value - origin) * self.scale) as f32;
                largest_bits = largest_bits.max(out.abs().to_bits());
            }
        }
        f32::from_bits(largest_bits)
    }

    /// A bound on what rounding does to the difference of two scores, or of two exact distances.
    fn doubt(&self, largest: f32) -> f32 {
        let terms = self.columns as f32 + 4.0;
        terms * (f32::EPSILON * self.reach * (largest + 1.0) + f64::EPSILON as f32 * terms * (largest * largest))
    }

    #[inline(always)]
    fn choose<S: Simd>(&self, simd: S, rows: &[f64], scores: &[f32], doubt: f32, found: &mut [u32]) -> Option<()> {
        let lanes = S::f32s::LEN;
        for (i, (scores, found)) in scores.chunks_exact(self.half_squares.len()).zip(found).enumerate() {
            let mut lowest = S::f32s::splat(simd, f32::INFINITY);
            for scores in scores.chunks_exact(lanes) {
                lowest = lowest.min(S::f32s::from_slice(simd, scores));
            }
            let limit = lowest.reduce_min() + doubt;
            let (mut candidates, mut place) = (0, 0);
            for (vector, scores) in scores.chunks_exact(lanes).enumerate() {
                let near = S::f32s::from_slice(simd, scores).simd_le(limit).to_bitmask();
                candidates += near.count_ones();
                // Without a branch, which would be mispredicted on most rows.
                place += u32::from(near != 0) * ((vector * lanes) as u32 + near.trailing_zeros());
            }
            *found = match candidates == 1 && limit.is_finite() {
                true => place,
                false => self.decide(&rows[i * self.columns..][..self.columns], scores, limit)?,
            };
        }
        Some(())
    }

    /// The nearest of the centres whose score is not above `limit`.
    #[inline(never)]
    fn decide(&self, row: &[f64], scores: &[f32], limit: f32) -> Option<u32> {
        let (mut best, mut least) = (None, f64::INFINITY);
        for (i, (centre, &score)) in self.centres.chunks_exact(self.columns).zip(scores).enumerate() {
            let distance = if score > limit { f64::INFINITY } else { squared_distance(row, centre) };
            if distance < least {
                (best, least) = (Some(i as u32), distance);
            }
        }
        best
    }

    /// Adds each row's weighted offset from its centre to that centre's row of `sums`, and returns
    /// the weighted sum of the squared offsets. `found` is what [`find`](Self::find) gave.
    pub fn add_offsets(&self, rows: &[f64], found: &[u32], weights: Option<&[f64]>, sums: &mut [f64]) -> f64 {
        vectorised!(simd => self.add_offsets_with(simd, rows, found, weights, sums))
    }

    #[inline(always)]
    fn add_offsets_with<S: Simd>(
        &self,
        simd: S,
        rows: &[f64],
        found: &[u32],
        weights: Option<&[f64]>,
        sums: &mut [f64],
    ) -> f64 {
        let (columns, lanes) = (self.columns, S::f64s::LEN);
        let (mut squares, mut last_squares) = (S::f64s::splat(simd, 0.0), 0.0);
        for (i, (row, &centre)) in rows.chunks_exact(columns).zip(found).enumerate() {
            let (at, weight) = (centre as usize * columns, weights.map_or(1.0, |weights| weights[i]));
            let (centre, sum) = (&self.centres[at..][..columns], &mut sums[at..][..columns]);
            let mut row_squares = S::f64s::splat(simd, 0.0);
            let vectors = row.chunks_exact(lanes).zip(centre.chunks_exact(lanes));
            for ((row, centre), sum) in vectors.zip(sum.chunks_exact_mut(lanes)) {
                let offset = S::f64s::from_slice(simd, row) - S::f64s::from_slice(simd, centre);
                offset.mul_add(weight, S::f64s::from_slice(simd, sum)).store_slice(sum);
                row_squares = offset.mul_add(offset, row_squares);
            }
            squares = row_squares.mul_add(weight, squares);
            for column in columns - columns % lanes..columns {
                let offset = row[column] - centre[column];
                sum[column] += weight * offset;
                last_squares += weight * offset * offset;
            }
        }
        squares.reduce_sum() + last_squares
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Rng;
    use crate::simd::at_each_level;

    #[test]
    fn the_centre_found_is_the_nearest_at_every_scale() {
        at_each_level(|| {
            for (count, columns) in [(1, 1), (3, 2), (16, 9), (70, 33)] {
                // Two groups `apart`, so that no one origin suits single precision in both.
                for (unit, apart) in [(1.0, 0.0), (1.0, 1e3), (1.0, 1.7e9), (1e-100, 0.0), (1e100, 0.0)] {
                    let mut rng = Rng::new(1);
                    let mut draw = |rows| -> Vec<f64> {
                        (0..rows * columns).map(|at| apart * (at / columns % 2) as f64 + unit * rng.normal()).collect()
                    };
                    let (centres, rows) = (draw(count), draw(130));
                    let (nearest, mut inertia) = (Nearest::new(&centres, columns), 0.0);
                    let found = nearest.find(&rows).unwrap();
                    for (row, &found) in rows.chunks(columns).zip(&found) {
                        let distances: Vec<f64> = centres.chunks(columns).map(|c| squared_distance(row, c)).collect();
                        assert!(distances.iter().all(|&distance| distance >= distances[found as usize]));
                        inertia += distances[found as usize];
                    }
                    let summed = nearest.add_offsets(&rows, &found, None, &mut vec![0.0; centres.len()]);
                    assert!((summed / inertia - 1.0).abs() < 1e-12);
                }
            }
        });
    }

    #[test]
    fn a_tie_goes_to_the_first_and_overflow_is_told() {
        let nearest = Nearest::new(&[5.0, 1.0, 1.0, 3.0], 1);
        assert_eq!(nearest.find(&[0.0, 2.0, 4.0, 3.1]), Some(vec![1, 1, 0, 3]));
        assert_eq!(nearest.find(&[1e200]), None);
    }
}
