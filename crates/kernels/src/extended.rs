//! Sums of products with twice the digits of `f64`, for refining ill-conditioned solutions.

use crate::simd::vectorised;

/// A number held as the unrounded sum of two.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extended {
    high: f64,
    low: f64,
}

impl From<f64> for Extended {
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl Extended {
    /// Adds `a · b`, keeping what the product and the sum round away.
    #[inline(always)]
    pub fn add_product(&mut self, a: f64, b: f64) {
        let product = a * b;
        let sum = self.high + product;
        let taken = sum - self.high;
        self.low += a.mul_add(b, -product) + ((self.high - (sum - taken)) + (product - taken));
        self.high = sum;
    }

    /// Adds `factor · other`.
    #[inline(always)]
    pub fn add_scaled(&mut self, factor: f64, other: Self) {
        self.add_product(factor, other.high);
        self.add_product(factor, other.low);
    }

    /// The nearest `f64`.
    pub fn round(self) -> f64 {
        self.high + self.low
    }
}

/// The inner product of two vectors.
pub fn dot(a: &[f64], b: &[f64]) -> Extended {
    vectorised!(_ => {
        let mut sums = [Extended::default(); 4];
        for (a, b) in a.chunks(4).zip(b.chunks(4)) {
            for (sum, (&a, &b)) in sums.iter_mut().zip(a.iter().zip(b)) {
                sum.add_product(a, b);
            }
        }
        let mut total = sums[0];
        for &sum in &sums[1..] {
            total.add_scaled(1.0, sum);
        }
        total
    })
}

/// Adds `factor` times `x` to `sums`.
pub fn add_scaled(factor: f64, x: &[f64], sums: &mut [Extended]) {
    vectorised!(_ => {
        for (sum, &value) in sums.iter_mut().zip(x) {
            sum.add_product(factor, value);
        }
    });
}

#[cfg(test)]
mod tests {
    #[test]
    fn cancellation_that_ruins_f64_is_exact() {
        crate::simd::at_each_level(|| {
            let big = 2.0_f64.powi(40);
            assert_eq!(
                super::dot(&[big + 1.0, 0.0, 0.0, 0.0, 0.0, big], &[big - 1.0, 0.0, 0.0, 0.0, 0.0, -big]).round(),
                -1.0
            );
        });
    }
}
