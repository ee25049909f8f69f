//! One step of Adam or of descent with momentum, over weights that fill whole SIMD vectors.

use fearless_simd::prelude::*;

use crate::Real;
use crate::product::padded;
use crate::simd::vectorised;

// Whatever decays for ever, as an unused weight does, is set to 0 below these sizes. It would
// otherwise become subnormal, which many processors multiply a hundred times more slowly.
const NEGLIGIBLE_WEIGHT: f64 = 1e-20;
const NEGLIGIBLE_MEAN: f64 = 1e-30;

/// The numbers that decide a step.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// The learning rate.
    pub rate: f64,
    /// This times a weight is added to its gradient.
    pub penalty: f64,
    /// The share of the past gradients that is kept.
    pub momentum: f64,
}

impl Update {
    pub(super) fn adam<T: Real>(self, [square_decay, epsilon]: [f64; 2], gradient: &[T], state: [&mut [T]; 3]) {
        assert!(gradient.len() == padded::<T>(gradient.len()) && state.iter().all(|s| s.len() == gradient.len()));
        vectorised!(simd => self.adam_with(simd, square_decay, epsilon, gradient, state));
    }

    #[inline(always)]
    fn adam_with<S: Simd, T: Real>(
        self,
        simd: S,
        square_decay: f64,
        epsilon: f64,
        gradient: &[T],
        [weights, means, squares]: [&mut [T]; 3],
    ) {
        let (lanes, number) = (T::Native::<S>::LEN, T::from_f64);
        let past = means.chunks_exact_mut(lanes).zip(squares.chunks_exact_mut(lanes));
        for ((weights, gradient), (means, squares)) in
            weights.chunks_exact_mut(lanes).zip(gradient.chunks_exact(lanes)).zip(past)
        {
            let weight = T::Native::<S>::from_slice(simd, weights);
            let slope = weight.mul_add(number(self.penalty), T::Native::<S>::from_slice(simd, gradient));
            let mean = T::Native::<S>::from_slice(simd, means) * number(self.momentum);
            let mean = slope.mul_add(number(1.0 - self.momentum), mean);
            let square = T::Native::<S>::from_slice(simd, squares) * number(square_decay);
            let square = (slope * number(1.0 - square_decay)).mul_add(slope, square);
            // Infinity times 0 is NaN: an overflow spoils the weight instead of freezing it.
            let step = square.mul_add(T::default(), mean * number(self.rate) / (square.sqrt() + number(epsilon)));
            store_above::<S, T>(simd, weight - step, NEGLIGIBLE_WEIGHT, weights);
            store_above::<S, T>(simd, mean, NEGLIGIBLE_MEAN, means);
            store_above::<S, T>(simd, square, NEGLIGIBLE_MEAN, squares);
        }
    }

    pub(super) fn descend<T: Real>(self, nesterov: bool, gradient: &[T], state: [&mut [T]; 2]) {
        assert!(gradient.len() == padded::<T>(gradient.len()) && state.iter().all(|s| s.len() == gradient.len()));
        vectorised!(simd => self.descend_with(simd, nesterov, gradient, state));
    }

    #[inline(always)]
    fn descend_with<S: Simd, T: Real>(self, simd: S, nesterov: bool, gradient: &[T], [weights, speeds]: [&mut [T]; 2]) {
        let (lanes, number) = (T::Native::<S>::LEN, T::from_f64);
        for ((weights, gradient), speeds) in
            weights.chunks_exact_mut(lanes).zip(gradient.chunks_exact(lanes)).zip(speeds.chunks_exact_mut(lanes))
        {
            let weight = T::Native::<S>::from_slice(simd, weights);
            let push = (weight * number(self.penalty) + T::Native::<S>::from_slice(simd, gradient)) * number(self.rate);
            let speed = T::Native::<S>::from_slice(simd, speeds) * number(self.momentum) + push;
            let step = if nesterov { speed * number(self.momentum) + push } else { speed };
            store_above::<S, T>(simd, weight - step, NEGLIGIBLE_WEIGHT, weights);
            store_above::<S, T>(simd, speed, NEGLIGIBLE_MEAN, speeds);
        }
    }
}

#[inline(always)]
fn store_above<S: Simd, T: Real>(simd: S, values: T::Native<S>, least: f64, out: &mut [T]) {
    let negligible = values.abs().simd_lt(T::Native::<S>::splat(simd, T::from_f64(least)));
    negligible.select(T::Native::<S>::splat(simd, T::default()), values).store_slice(out);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::at_each_level;

    #[test]
    fn one_step_of_each_rule_is_the_formula() {
        at_each_level(|| {
            let update = Update { rate: 0.5, penalty: 0.25, momentum: 0.75 };
            let [mut weights, mut means, mut squares] = [[4.0_f32; 16], [2.0; 16], [14.0; 16]];
            update.adam([0.5, 1.0], &[1.0; 16], [&mut weights, &mut means, &mut squares]);
            assert_eq!([weights, means, squares], [[3.75; 16], [2.0; 16], [9.0; 16]]);
            update.adam([0.5, 1.0], &[1e30; 16], [&mut weights, &mut means, &mut squares]);
            assert!(weights[0].is_nan());
            for (nesterov, expected) in [(false, 1.5), (true, 1.125)] {
                let [mut weights, mut speeds] = [[4.0; 16], [2.0; 16]];
                update.descend(nesterov, &[1.0; 16], [&mut weights, &mut speeds]);
                assert_eq!([weights, speeds], [[expected; 16], [2.5; 16]]);
            }
        });
    }
}
