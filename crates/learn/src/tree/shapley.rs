//! Exact Shapley values of trees, in one walk over each.
//!
//! Leaving an input out means following both sides of its splits, in the shares of the training
//! rows. If the splits on input `j` above a leaf let the share `z` of those rows through, and this
//! row through or not (`o` = 1 or 0), then the leaf adds to input `i`
//!
//! `value · (oᵢ − zᵢ) · ∫₀¹ ∏_{j ≠ i} (zⱼ + t·(oⱼ − zⱼ)) dt`.
//!
//! That is a polynomial in `t`, so a few Gauss points give it exactly, and the products can be
//! shared along the tree.

use schuss_core::{Attribution, Error, Matrix, Result, Run};

use super::grove::{Grove, Node, depth, from_leaves};

/// The walk recurses, and its Gauss rule is exact up to this depth.
const MOST_DEPTH: usize = 128;

/// How leaves add to a model's outputs.
pub(super) trait Worth: Sync {
    /// Whether a tree adds to an output at all.
    fn counts(&self, tree: usize, output: usize) -> bool;
    /// What a leaf with this value then adds.
    fn of(&self, leaf: f64, output: usize) -> f64;
}

impl Grove {
    /// For each row and output, the columns' effects and then the base, which begins at `bases`.
    pub(super) fn shapley_values(
        &self,
        x: &Matrix<'_>,
        bases: &[f64],
        worth: &impl Worth,
        attribution: Attribution<'_>,
        run: &Run,
    ) -> Result<Vec<f64>> {
        match self.trees.iter().map(|nodes| depth(nodes)).max().unwrap_or(0) {
            MOST_DEPTH.. => Err(Error::data(format!("only trees less than {MOST_DEPTH} splits deep can be explained"))),
            deepest => match deepest.min(self.categories.len()) {
                ..=8 => self.shapley_with::<4>(x, bases, worth, attribution, run),
                9..=16 => self.shapley_with::<8>(x, bases, worth, attribution, run),
                17..=32 => self.shapley_with::<16>(x, bases, worth, attribution, run),
                _ => self.shapley_with::<{ MOST_DEPTH / 2 }>(x, bases, worth, attribution, run),
            },
        }
    }

    /// `POINTS` Gauss points are exact for paths through up to twice as many inputs.
    fn shapley_with<const POINTS: usize>(
        &self,
        x: &Matrix<'_>,
        bases: &[f64],
        worth: &impl Worth,
        attribution: Attribution<'_>,
        run: &Run,
    ) -> Result<Vec<f64>> {
        const TASK_ROWS: usize = 16;
        let (outputs, line, mut bases) = (bases.len(), attribution.columns + 1, bases.to_vec());
        let all = self
            .trees
            .iter()
            .enumerate()
            .flat_map(|(tree, nodes)| (0..outputs).map(move |output| (tree, &nodes[..], output)));
        let terms: Vec<(usize, &[Node], usize)> = all.filter(|&(tree, _, output)| worth.counts(tree, output)).collect();
        for &(_, nodes, output) in &terms {
            let mean = |left, a: f64, b: f64| a * share_of(nodes, left, left) + b * share_of(nodes, left, left + 1);
            bases[output] += from_leaves(nodes, |leaf| worth.of(leaf, output), mean);
        }
        let (points, weights) = gauss_legendre::<POINTS>();
        let mut effects = vec![0.0; x.rows() * outputs * line];
        run.try_map(effects.chunks_mut(TASK_ROWS * outputs * line).enumerate(), |(task, out)| {
            let (first, mut buffer) = (task * TASK_ROWS, Vec::new());
            let rows: &[f64] = x.dense_block(first..first + out.len() / (outputs * line), &mut buffer);
            out.chunks_exact_mut(line).zip(bases.iter().cycle()).for_each(|(effects, base)| effects[line - 1] = *base);
            let mut gates = vec![Gate::OPEN; x.columns()];
            for &(_, nodes, output) in &terms {
                for (row, out) in rows.chunks_exact(x.columns()).zip(out.chunks_exact_mut(outputs * line)) {
                    let (effects, worth) = (&mut out[output * line..][..line], &|leaf| worth.of(leaf, output));
                    Walk { grove: self, nodes, worth, row, points: &points, gates: &mut gates, attribution, effects }
                        .visit(0, weights);
                }
            }
            Ok(())
        })?;
        Ok(effects)
    }
}

/// What the splits on one input above a node let through.
#[derive(Clone, Copy)]
struct Gate<const POINTS: usize> {
    share: f64,
    passes: bool,
    /// One over the input's factor `z + t·(o − z)`, at each point.
    inverse: [f64; POINTS],
}

impl<const POINTS: usize> Gate<POINTS> {
    const OPEN: Self = Self { share: 1.0, passes: true, inverse: [1.0; POINTS] };

    fn lead(&self) -> f64 {
        f64::from(self.passes) - self.share
    }
}

struct Walk<'a, const POINTS: usize> {
    grove: &'a Grove,
    worth: &'a dyn Fn(f64) -> f64,
    nodes: &'a [Node],
    row: &'a [f64],
    points: &'a [f64; POINTS],
    gates: &'a mut [Gate<POINTS>],
    attribution: Attribution<'a>,
    effects: &'a mut [f64],
}

impl<const POINTS: usize> Walk<'_, POINTS> {
    /// Given the product of all factors above a node, returns the sum over its leaves of their
    /// values times their products.
    fn visit(&mut self, at: usize, product: [f64; POINTS]) -> [f64; POINTS] {
        let node = &self.nodes[at];
        let Some((input, left)) = node.split() else {
            let value = node.leaf().map_or(0.0, self.worth);
            return product.map(|factor| factor * value);
        };
        let (taken, above) = (self.grove.next_node(node, self.row), self.gates[input]);
        let (mut total, mut effect) = ([0.0; POINTS], 0.0);
        for child in [left, left + 1] {
            let mut gate = Gate {
                share: above.share * share_of(self.nodes, left, child),
                passes: above.passes && child == taken,
                ..above
            };
            let factor = self.points.map(|t| gate.share + t * gate.lead());
            gate.inverse = factor.map(f64::recip);
            self.gates[input] = gate;
            let below = self.visit(child, std::array::from_fn(|q| product[q] * above.inverse[q] * factor[q]));
            // These leaves were credited at the split above on the same input, as if it were the last.
            effect += (0..POINTS)
                .map(|q| below[q] * (gate.lead() * gate.inverse[q] - above.lead() * above.inverse[q]))
                .sum::<f64>();
            total = std::array::from_fn(|q| total[q] + below[q]);
        }
        self.gates[input] = above;
        self.attribution.credit(input, effect, self.effects);
        total
    }
}

/// The share of its parent's training rows that went to `child`.
fn share_of(nodes: &[Node], left: usize, child: usize) -> f64 {
    f64::from(nodes[child].rows) / (f64::from(nodes[left].rows) + f64::from(nodes[left + 1].rows))
}

/// The points and weights of Gauss's rule on the interval from 0 to 1.
fn gauss_legendre<const POINTS: usize>() -> ([f64; POINTS], [f64; POINTS]) {
    let n = POINTS as f64;
    let legendre = |x: f64| {
        let step = |(before, last): (f64, f64), k: f64| (last, ((2.0 * k - 1.0) * x * last - (k - 1.0) * before) / k);
        let (before, value) = (2..=POINTS).map(|k| k as f64).fold((1.0, x), step);
        (value, n * (x * value - before) / (x * x - 1.0))
    };
    let newton = |x: f64, _| x - legendre(x).0 / legendre(x).1;
    let roots: [f64; POINTS] =
        std::array::from_fn(|i| (0..6).fold((std::f64::consts::PI * (i as f64 + 0.75) / (n + 0.5)).cos(), newton));
    (roots.map(|x| (1.0 - x) / 2.0), roots.map(|x| 1.0 / ((1.0 - x * x) * legendre(x).1.powi(2))))
}
