//! The exponential and the logistic loss, a vector at a time.

use fearless_simd::prelude::*;

use crate::simd::vectorised;

/// Replaces each number by its exponential, within two units in the last place.
///
/// Results below the least normal number become 0. A result does not depend on its position.
pub fn exp(values: &mut [f64]) {
    vectorised!(simd => map_lanes(simd, values, #[inline(always)] |x| exp_lanes(simd, x)));
}

/// Replaces each log-odds by its probability.
pub fn sigmoid(values: &mut [f64]) {
    vectorised!(simd => map_lanes(simd, values, #[inline(always)] |z| sigmoid_lanes(simd, z)));
}

/// Replaces each `z` by `ln(1 + e^z)`, without overflow and with full relative precision.
pub fn softplus(values: &mut [f64]) {
    vectorised!(simd => map_lanes(simd, values, #[inline(always)] |z| softplus_from(simd, z, exp_lanes(simd, -z.abs()))));
}

/// Replaces each log-odds by its probability, and puts its [`softplus`] in `losses`.
pub fn sigmoid_and_softplus(values: &mut [f64], losses: &mut [f64]) {
    #[inline(always)]
    fn whole_vectors<S: Simd>(simd: S, values: &mut [f64], losses: &mut [f64]) -> usize {
        let lanes = S::f64s::LEN;
        // Two short chains of dependent steps overlap better than one long one.
        for (value, loss) in values.chunks_exact(lanes).zip(losses.chunks_exact_mut(lanes)) {
            exp_lanes(simd, -S::f64s::from_slice(simd, value).abs()).store_slice(loss);
        }
        for (value, loss) in values.chunks_exact_mut(lanes).zip(losses.chunks_exact_mut(lanes)) {
            let (z, small) = (S::f64s::from_slice(simd, value), S::f64s::from_slice(simd, loss));
            softplus_from(simd, z, small).store_slice(loss);
            sigmoid_from(simd, z, small).store_slice(value);
        }
        values.len() - values.len() % lanes
    }
    assert_eq!(values.len(), losses.len());
    let done = vectorised!(simd => whole_vectors(simd, values, losses));
    losses[done..].copy_from_slice(&values[done..]);
    sigmoid(&mut values[done..]);
    softplus(&mut losses[done..]);
}

/// Applies `f` in place. The last few numbers are padded to a vector, so they round as the rest do.
#[inline(always)]
fn map_lanes<S: Simd>(simd: S, values: &mut [f64], f: impl Fn(S::f64s) -> S::f64s) {
    let mut chunks = values.chunks_exact_mut(S::f64s::LEN);
    for chunk in &mut chunks {
        f(S::f64s::from_slice(simd, chunk)).store_slice(chunk);
    }
    let rest = chunks.into_remainder();
    if !rest.is_empty() {
        let mut padded = S::f64s::splat(simd, 0.0);
        padded.as_mut_slice()[..rest.len()].copy_from_slice(rest);
        rest.copy_from_slice(&f(padded).as_slice()[..rest.len()]);
    }
}

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(simd: S, x: S::f64s, rising: [f64; N]) -> S::f64s {
    // Even and odd powers apart: two short chains of dependent steps instead of one long one.
    let square = x * x;
    let (mut even, mut odd) = (S::f64s::splat(simd, rising[N - 2]), S::f64s::splat(simd, rising[N - 1]));
    for pair in (0..N / 2 - 1).rev() {
        even = even.mul_add(square, rising[2 * pair]);
        odd = odd.mul_add(square, rising[2 * pair + 1]);
    }
    odd.mul_add(x, even)
}

/// `e^x = 2^n · e^r` with `|r| ≤ ln(2) / 2`, and `e^r` from its Taylor series.
#[inline(always)]
pub(crate) fn exp_lanes<S: Simd>(simd: S, x: S::f64s) -> S::f64s {
    // Adding this rounds to a whole number and leaves it in the low bits.
    const ROUND: f64 = 6_755_399_441_055_744.0;
    // The first part has few bits, so its product with `n` is exact.
    const LN_2_HIGH: f64 = 0.693_145_751_953_125;
    const LN_2_LOW: f64 = 1.428_606_820_309_417_3e-6;
    const SERIES_FROM_SQUARE: [f64; 12] = {
        let (mut terms, mut k) = ([0.5; 12], 1);
        while k < 12 {
            terms[k] = terms[k - 1] / (k + 2) as f64;
            k += 1;
        }
        terms
    };
    let shifted = x.mul_add(std::f64::consts::LOG2_E, ROUND);
    let n = shifted - ROUND;
    let r = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x));
    let series = polynomial(simd, r, SERIES_FROM_SQUARE).mul_add(r * r, r) + 1.0;
    // Half the power and twice the series, since 2^1024 is no number but some of its multiples are.
    let result = (series + series) * S::f64s::from_bits((shifted.to_bits() + 1022) << 52);
    let result = x.simd_lt(-708.0).select(S::f64s::splat(simd, 0.0), result);
    x.simd_gt(709.79).select(S::f64s::splat(simd, f64::INFINITY), result)
}

#[inline(always)]
pub(crate) fn sigmoid_lanes<S: Simd>(simd: S, z: S::f64s) -> S::f64s {
    sigmoid_from(simd, z, exp_lanes(simd, -z.abs()))
}

/// `small` is `e^−|z|`, here and in [`softplus_from`].
#[inline(always)]
fn sigmoid_from<S: Simd>(simd: S, z: S::f64s, small: S::f64s) -> S::f64s {
    z.simd_ge(0.0).select(S::f64s::splat(simd, 1.0), small) / (small + 1.0)
}

#[inline(always)]
fn softplus_from<S: Simd>(simd: S, z: S::f64s, small: S::f64s) -> S::f64s {
    // ln(1 + e) = 2·artanh(s) with s = e / (2 + e), which is at most a third.
    const ARTANH: [f64; 16] = {
        let (mut terms, mut k) = ([0.0; 16], 0);
        while k < 16 {
            terms[k] = 2.0 / (2 * k + 1) as f64;
            k += 1;
        }
        terms
    };
    let s = small / (small + 2.0);
    polynomial(simd, s * s, ARTANH).mul_add(s, z.max(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    fn assert_close(kernel: fn(&mut [f64]), exact: fn(f64) -> f64) {
        at_each_level(|| {
            let inputs: Vec<f64> = (-7000..=7090).flat_map(|i| [f64::from(i) * 0.1001, f64::from(i) * 1e-3]).collect();
            let mut outputs = inputs.clone();
            kernel(&mut outputs);
            for (&x, found) in inputs.iter().zip(outputs) {
                assert!((found / exact(x) - 1.0).abs() < 1e-15, "at {x}: {found} is not {}", exact(x));
            }
        });
    }

    #[test]
    fn kernels_agree_with_the_standard_library() {
        assert_close(exp, f64::exp);
        assert_close(sigmoid, |z| 1.0 / (1.0 + (-z).exp()));
        assert_close(softplus, |z| z.max(0.0) + (-z.abs()).exp().ln_1p());
        assert_close(|z| sigmoid_and_softplus(z, &mut z.to_vec()), |z| 1.0 / (1.0 + (-z).exp()));
        assert_close(|z| sigmoid_and_softplus(&mut z.to_vec(), z), |z| z.max(0.0) + (-z.abs()).exp().ln_1p());
    }

    #[test]
    fn extremes_saturate_and_nan_stays() {
        at_each_level(|| {
            let mut values = [f64::NEG_INFINITY, -1e300, 1e300, f64::INFINITY, f64::NAN];
            let mut probabilities = values;
            exp(&mut values);
            sigmoid(&mut probabilities);
            assert_eq!(values[..4], [0.0, 0.0, f64::INFINITY, f64::INFINITY]);
            assert_eq!(probabilities[..4], [0.0, 0.0, 1.0, 1.0]);
            assert!(values[4].is_nan() && probabilities[4].is_nan());
        });
    }
}
