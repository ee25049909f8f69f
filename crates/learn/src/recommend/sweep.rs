//! Half a round of alternating least squares on ratings or likes.

use schuss_core::{Result, Run};
use schuss_kernels::dense::dot;

use super::equations::{Equations, Prior, working};
use super::vectors::BLOCK;
use super::{Interactions, Vectors};

/// What stays the same while one side's vectors are fitted to the other's. Each vector begins with its bias.
#[derive(Clone, Copy)]
pub(super) struct Sweep {
    pub level: f32,
    /// 1 if biases are learnt, and 0 if they are held.
    pub first: f32,
    pub logistic: bool,
}

impl Sweep {
    /// Makes each of `own` the best for its row of `pairs`; for likes, takes a step towards that.
    pub fn fit(self, pairs: &Interactions, own: &mut Vectors, fixed: &Vectors, prior: &Prior, run: &Run) -> Result<()> {
        let width = own.width();
        run.try_map(own.values.chunks_mut(BLOCK * width).enumerate(), |(block, vectors)| {
            let mut equations = Equations::new(width);
            for (row, vector) in (block * BLOCK..).zip(vectors.chunks_mut(width)) {
                let held = (1.0 - self.first) * vector[0];
                equations.clear();
                for (partner, value) in pairs.row(row) {
                    let partner = fixed.row(partner);
                    let now =
                        if self.logistic { self.first * vector[0] + dot(&vector[1..], &partner[1..]) } else { 0.0 };
                    let (weight, residual) = working(self.logistic, self.level + held + partner[0] + now, value);
                    equations.add(self.first, &partner[1..], now + residual, weight);
                }
                vector.iter_mut().zip(equations.solve(prior)?.0).for_each(|(out, value)| *out = value as f32);
                vector[0] += held;
            }
            Ok(())
        })?;
        Ok(())
    }
}
