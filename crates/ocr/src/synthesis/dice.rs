//! Random choices, in the precision of pictures.

use schuss_core::Rng;

pub(crate) trait Dice {
    fn chance(&mut self, probability: f32) -> bool;
    fn between(&mut self, low: f32, high: f32) -> f32;
    /// A number whose logarithm is uniform.
    fn ratio(&mut self, low: f32, high: f32) -> f32;
    /// A bell-shaped number about 0 with this standard deviation, and none beyond 3.5 of them.
    fn about(&mut self, deviation: f32) -> f32;
    /// A whole number from `low` to `high`, both included.
    fn count(&mut self, low: usize, high: usize) -> usize;
    fn pick<'a, T>(&mut self, options: &'a [T]) -> &'a T;
    /// One of these ASCII characters.
    fn letter(&mut self, options: &str) -> char;
}

impl Dice for Rng {
    fn chance(&mut self, probability: f32) -> bool {
        self.uniform() < probability.into()
    }

    fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.uniform() as f32
    }

    fn ratio(&mut self, low: f32, high: f32) -> f32 {
        self.between(low.ln(), high.ln()).exp()
    }

    #[inline]
    fn about(&mut self, deviation: f32) -> f32 {
        let bits = self.bits();
        let sum: i32 = [0, 16, 32, 48].iter().map(|shift| i32::from((bits >> shift) as u16)).sum();
        (sum - 131_070) as f32 * (deviation / 37_837.0)
    }

    fn count(&mut self, low: usize, high: usize) -> usize {
        low + self.below(high + 1 - low)
    }

    fn pick<'a, T>(&mut self, options: &'a [T]) -> &'a T {
        &options[self.below(options.len())]
    }

    fn letter(&mut self, options: &str) -> char {
        (*self.pick(options.as_bytes())).into()
    }
}
