//! Growing one exact tree until its leaves are pure or a limit stops it.

use std::collections::BinaryHeap;

use schuss_core::{Result, Rng, Run, Target};

use super::divide::{Divider, Division};
use super::grove::{Grove, Node, Rule};
use super::impurity::{Criterion, Entry};
use super::ranks::RankedColumn;
use super::{Forest, grow::share_of};

/// The limits and the randomness of an exact tree.
#[derive(Clone, Copy)]
pub(super) struct Habit {
    pub criterion: Criterion,
    pub depth: Option<usize>,
    pub leaves: Option<usize>,
    pub leaf_rows: usize,
    pub leaf_share: f64,
    pub split_rows: usize,
    pub least_gain: f64,
    pub split_column_share: f64,
    pub random_thresholds: bool,
    pub smoothing: f64,
}

/// One tree, whose leaves number its own lines of class shares.
pub(super) struct Tree {
    nodes: Vec<Node>,
    shares: Vec<f64>,
    /// The impurity that each column's splits removed.
    gains: Vec<f64>,
}

/// A node that can be split.
struct Bud {
    node: usize,
    rows: std::ops::Range<usize>,
    depth: usize,
    column: usize,
    division: Division,
    gain: f64,
}

struct Planter<'a> {
    habit: Habit,
    columns: &'a [RankedColumn],
    target: &'a Target<'a>,
    weights: &'a [f64],
    rng: Rng,
    /// The rows of each node lie together.
    rows: Vec<u32>,
    column_order: Vec<usize>,
    divider: Divider,
    /// The whole tree's weight and class shares.
    total_weight: f64,
    prior: Vec<f64>,
    /// Numbers are divided by this, so that no square overflows.
    unit: f64,
}

impl Habit {
    /// Grows a tree from the rows whose weight is above zero.
    pub fn plant(
        &self,
        columns: &[RankedColumn],
        target: &Target<'_>,
        weights: &[f64],
        rng: Rng,
        run: &Run,
    ) -> Result<Tree> {
        let rows: Vec<u32> = (0..weights.len() as u32).filter(|&row| weights[row as usize] > 0.0).collect();
        let (total_weight, mut prior) = (weights.iter().sum::<f64>(), vec![0.0; target.classes().unwrap_or(0)]);
        target.codes().iter().zip(weights).for_each(|(&class, weight)| prior[class as usize] += weight / total_weight);
        let largest = target.numbers().iter().fold(0.0, |largest: f64, y| largest.max(y.abs()));
        let unit = if largest > 0.0 { largest.log2().floor().exp2() } else { 1.0 };
        let divider = Divider::new(
            if prior.is_empty() { Criterion::Gini } else { self.criterion },
            self.leaf_rows,
            self.leaf_share,
        );
        let column_order = (0..columns.len()).collect();
        Planter { habit: *self, columns, target, weights, rng, rows, column_order, divider, total_weight, prior, unit }
            .grow(run)
    }
}

impl Planter<'_> {
    fn grow(mut self, run: &Run) -> Result<Tree> {
        let mut tree = Tree { nodes: Vec::new(), shares: Vec::new(), gains: vec![0.0; self.columns.len()] };
        let (mut spans, mut buds, mut queue) = (Vec::new(), Vec::new(), BinaryHeap::new());
        let mut new = vec![(0..self.rows.len(), 0)];
        loop {
            for (rows, depth) in new.drain(..) {
                let bud = self.examine(tree.nodes.len(), rows.clone(), depth);
                // Without a limit on leaves the order is free, and depth first stays in cache.
                let priority =
                    |bud: &Bud| if self.habit.leaves.is_some() { bud.gain.to_bits() } else { bud.node as u64 };
                queue.extend(bud.as_ref().map(|bud| (priority(bud), std::cmp::Reverse(bud.node))));
                tree.nodes.push(Node { rule: Rule::Leaf(0.0), rows: rows.len() as u32 });
                spans.push(rows);
                buds.push(bud);
            }
            let room = self.habit.leaves.is_none_or(|most| tree.nodes.len().div_ceil(2) < most);
            let Some(bud) = queue.pop().filter(|_| room).and_then(|(_, node)| buds[node.0].take()) else { break };
            run.check()?;
            tree.nodes[bud.node].rule = bud.division.rule(bud.column, tree.nodes.len());
            tree.gains[bud.column] += bud.gain;
            let column = &self.columns[bud.column];
            let (left, right): (Vec<u32>, Vec<u32>) = self.rows[bud.rows.clone()]
                .iter()
                .partition(|&&row| bud.division.sends_left(column.ranks[row as usize], column.gap()));
            let middle = bud.rows.start + left.len();
            self.rows[bud.rows.start..middle].copy_from_slice(&left);
            self.rows[middle..bud.rows.end].copy_from_slice(&right);
            new.extend([(bud.rows.start..middle, bud.depth + 1), (middle..bud.rows.end, bud.depth + 1)]);
        }
        for (node, rows) in tree.nodes.iter_mut().zip(spans).filter(|(node, _)| node.leaf().is_some()) {
            node.rule = Rule::Leaf(self.answer(&self.rows[rows], &mut tree.shares));
        }
        Ok(tree)
    }

    /// The weighted mean in the tree's unit, measured from the first row so that equal numbers give it exactly.
    fn mean(&self, rows: &[u32]) -> f64 {
        let y = |row: u32| self.target.numbers()[row as usize] / self.unit;
        let add = |(sum, total), &row: &u32| {
            (sum + self.weights[row as usize] * (y(row) - y(rows[0])), total + self.weights[row as usize])
        };
        let (sum, total): (f64, f64) = rows.iter().fold((0.0, 0.0), add);
        y(rows[0]) + sum / total
    }

    /// A leaf's number, or the number of the line of class shares that is added for it.
    fn answer(&self, rows: &[u32], shares: &mut Vec<f64>) -> f64 {
        if self.prior.is_empty() {
            return self.mean(rows) * self.unit;
        }
        let first = shares.len();
        shares.extend(self.prior.iter().map(|prior| prior * self.habit.smoothing));
        let line = &mut shares[first..];
        rows.iter().for_each(|&row| line[self.target.codes()[row as usize] as usize] += self.weights[row as usize]);
        let total: f64 = line.iter().sum();
        line.iter_mut().for_each(|share| *share /= total);
        (first / self.prior.len()) as f64
    }

    /// The node's best split, unless it is pure or a limit forbids one.
    fn examine(&mut self, node: usize, span: std::ops::Range<usize>, depth: usize) -> Option<Bud> {
        let (habit, rows) = (self.habit, &self.rows[span.clone()]);
        let (codes, numbers) = (self.target.codes(), self.target.numbers());
        let same = |a: usize, b: usize| codes.get(a) == codes.get(b) && numbers.get(a) == numbers.get(b);
        let too_small = rows.len() < habit.split_rows || rows.len() / 2 < habit.leaf_rows;
        if too_small || habit.depth == Some(depth) || rows.iter().all(|&row| same(row as usize, rows[0] as usize)) {
            return None;
        }
        let mean = if codes.is_empty() { self.mean(rows) } else { 0.0 };
        let divider = &mut self.divider;
        divider.entries.clear();
        divider.entries.extend(rows.iter().map(|&row| {
            let (row, weight) = (row as usize, self.weights[row as usize] / self.total_weight);
            match codes.get(row) {
                Some(&slot) => Entry { slot, weight, amount: weight },
                None => Entry { slot: 0, weight, amount: weight * (numbers[row] / self.unit - mean) },
            }
        }));
        divider.total.clear(self.prior.len().max(1));
        divider.entries.iter().for_each(|&entry| divider.total.add(entry));
        divider.noise =
            1e-12 * divider.entries.iter().map(|entry| entry.amount * (entry.amount / entry.weight)).sum::<f64>();

        // A split that gains nothing is still made, since the next may, as with exclusive or.
        let (width, mut best): (usize, Option<(f64, usize, Division)>) = (self.columns.len(), None);
        let mut wanted = share_of(width, habit.split_column_share);
        let shuffled = wanted < width;
        for next in 0..width {
            if shuffled {
                self.column_order.swap(next, next + self.rng.below(width - next));
            }
            let index = self.column_order[next];
            if !divider.load(&self.columns[index], rows) {
                continue;
            }
            let bar = best.as_ref().map_or(f64::NEG_INFINITY, |best| best.0 + divider.noise);
            let found = divider.best(&self.columns[index], habit.random_thresholds.then_some(&mut self.rng), bar);
            best = found.map(|(purity, division)| (purity, index, division)).or(best);
            wanted = wanted.saturating_sub(1);
            if wanted == 0 && best.is_some() {
                break;
            }
        }
        let (purity, column, division) = best?;
        let gain = (purity - divider.own_purity()).max(0.0) + 0.0;
        (gain + divider.noise >= habit.least_gain / self.unit / self.unit).then_some(Bud {
            node,
            rows: span,
            depth,
            column,
            division,
            gain,
        })
    }
}

impl Forest {
    /// The forest of these trees. Leaves with the same class shares get one line.
    pub(super) fn of(trees: Vec<Tree>, columns: Vec<RankedColumn>, classes: Option<usize>) -> Self {
        let (mut importances, mut shares) = (vec![0.0; columns.len()], Vec::new());
        let (mut known, mut grown) = (std::collections::HashMap::new(), Vec::new());
        for Tree { mut nodes, shares: own, gains } in trees {
            let total = gains.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            importances.iter_mut().zip(gains).for_each(|(importance, gain)| *importance += gain / total);
            for node in &mut nodes {
                if let (Rule::Leaf(leaf), Some(classes)) = (&mut node.rule, classes) {
                    let line = &own[*leaf as usize * classes..][..classes];
                    *leaf = *known.entry(line.iter().map(|share| share.to_bits()).collect::<Vec<_>>()).or_insert_with(
                        || {
                            shares.extend(line);
                            (shares.len() / classes - 1) as f64
                        },
                    );
                }
            }
            grown.push(nodes);
        }
        let total = importances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        importances.iter_mut().for_each(|importance| *importance /= total);
        let categories =
            columns.into_iter().map(|column| if column.categorical { column.values } else { Vec::new() }).collect();
        Self { grove: Grove { trees: grown, categories }, classes, shares, importances, out_of_bag: None }
    }
}
