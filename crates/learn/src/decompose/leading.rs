//! A few leading eigenvectors of a whole symmetric matrix that has no negative eigenvalues.
//!
//! Random vectors are multiplied by Chebyshev polynomials of the matrix, which stay small over the
//! unwanted eigenvalues and rise steeply above them. Unlike a full decomposition, that is parallel.

use schuss_core::{Result, Rng, Run};

use super::basis::Basis;
use super::subspace::Eigen;

/// Below this size, or with fewer positions than this for each vector, a full decomposition is as fast.
const LEAST_SIZE: usize = 200;
const LEAST_SIZE_PER_VECTOR: usize = 8;
/// An eigenvalue below this share of the greatest may need sharpening, which takes all the others.
const LEAST_SHARE: f64 = 1e-3;
/// The most by which one polynomial raises the first eigenvector over the last.
const MOST_GROWTH: f64 = 1e10;

/// At least `wanted` eigenpairs, each with a residual within `tolerance` of its eigenvalue or at
/// the level of rounding. `None` as soon as a full decomposition looks cheaper.
pub(super) fn leading(
    (size, wanted): (usize, usize),
    cell: impl Fn(usize, usize) -> f64,
    tolerance: f64,
    run: &Run,
) -> Result<Option<Eigen>> {
    let count = (wanted + wanted / 2 + 8).next_multiple_of(8);
    if size < LEAST_SIZE.max(LEAST_SIZE_PER_VECTOR * count) {
        return Ok(None);
    }
    let scale = (0..size).map(|j| cell(j, j)).fold(f64::MIN_POSITIVE, f64::max);
    let matrix = Basis::from_fn(size, size, |a, b| cell(a, b) / scale);
    let mut basis = Basis::random(size, count, &mut Rng::new(0));
    let (budget, mut spent) = (5 * size / count, 0);
    while spent < budget {
        basis = basis.orthonormalised(run)?;
        let product = matrix.combine(&basis, run)?;
        let within = basis.cross(&product, run)?;
        let Eigen { values, vectors: turn } = Eigen::of(count, |a, b| within.get(a, b).midpoint(within.get(b, a)))?;
        let (vectors, product) = (basis.combine(&turn, run)?, product.combine(&turn, run)?);
        let (first, last, cut) = (values[0], values[wanted - 1], values[count - 1]);
        if last <= LEAST_SHARE * first || cut <= LEAST_SHARE * last {
            break;
        }
        let excess = |k: usize| {
            let squares = (0..size).map(|at| (product.get(at, k) - values[k] * vectors.get(at, k)).powi(2));
            squares.sum::<f64>().sqrt() / (tolerance * values[k] + 32.0 * f64::EPSILON * first)
        };
        let excess = (0..wanted).map(excess).fold(0.0, f64::max);
        if excess <= 1.0 {
            return Ok(Some(Eigen { values: values.iter().map(|value| value * scale).collect(), vectors }));
        }
        let rate = |value: f64| (2.0 * value / cut - 1.0).acosh();
        let needed = (4.0 * excess).ln() / rate(last);
        // Random vectors tell nothing yet of the eigenvalues.
        let degree = match spent {
            0 => 2,
            _ if needed > (budget - spent) as f64 => break,
            _ => needed.min(MOST_GROWTH.ln() / rate(first)).ceil() as usize,
        };
        basis = filtered(&matrix, (vectors, product), cut, degree, run)?;
        spent += degree + 2;
    }
    Ok(None)
}

/// `T(2·matrix/cut − 1)` times the vectors, for Chebyshev's polynomial `T` of this degree.
fn filtered(matrix: &Basis, (vectors, product): (Basis, Basis), cut: f64, degree: usize, run: &Run) -> Result<Basis> {
    let (mut before, mut now, stretch) = (vectors, product, 2.0 / cut);
    now.values.iter_mut().zip(&before.values).for_each(|(now, before)| *now = stretch * *now - before);
    for _ in 1..degree {
        let mut next = matrix.combine(&now, run)?;
        for (next, (now, before)) in next.values.iter_mut().zip(now.values.iter().zip(&before.values)) {
            *next = 2.0 * (stretch * *next - now) - before;
        }
        before = std::mem::replace(&mut now, next);
    }
    Ok(now)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The leading eight pairs of `H·diag(spectrum)·H`, where `H` reflects in the plane across the vector of ones.
    fn of_reflected(spectrum: impl Fn(usize) -> f64) -> Option<Eigen> {
        const SIZE: usize = 200;
        let values: Vec<f64> = (0..SIZE).map(spectrum).collect();
        let mean = values.iter().sum::<f64>() / SIZE as f64;
        let cell = |a: usize, b: usize| {
            f64::from(a == b) * values[a] + (4.0 * mean - 2.0 * (values[a] + values[b])) / SIZE as f64
        };
        leading((SIZE, 8), cell, 1e-13, &Run::new()).unwrap()
    }

    #[test]
    fn known_pairs_are_found_with_their_repeats_unless_the_spectrum_is_flat_or_steep() {
        let falling = |k: usize| 1e200 / (1 + if (2..7).contains(&k) { 2 } else { k }) as f64;
        let Eigen { values, vectors } = of_reflected(falling).unwrap();
        assert!((0..8).all(|k| (values[k] / falling(k) - 1.0).abs() < 1e-12), "{values:?}");
        assert!((0..200).all(|at| (vectors.get(at, 7).abs() - if at == 7 { 0.99 } else { 0.01 }).abs() < 1e-11));
        assert!(of_reflected(|k| 1.0 - 1e-4 * k as f64).is_none());
        assert!(of_reflected(|k| 0.1_f64.powi(k as i32)).is_none());
    }
}
