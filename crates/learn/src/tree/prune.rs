//! Minimal cost-complexity pruning.

use super::grove::{Node, Rule};
use super::harvest::Tree;

impl Tree {
    /// Cuts back to the subtree whose mean impurity, plus `leaf_cost` for each leaf, is least. It needs measures.
    pub(super) fn prune(&mut self, leaf_cost: f64) {
        let cost = |node: usize| self.measures[node].weight / self.measures[0].weight * self.measures[node].impurity;
        let gain = |node: usize, left: usize| cost(node) - cost(left) - cost(left + 1);
        let mut profits = vec![0.0; self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate().rev() {
            if let Some((_, left)) = node.split() {
                let profit = gain(at, left) - leaf_cost + profits[left] + profits[left + 1];
                // At a cost that is just where the pruning path turns, rounding must not keep the branch.
                profits[at] = if profit > 1e-12 * cost(at) { profit } else { 0.0 };
            }
        }
        let (mut kept, mut nodes, mut gains) = (vec![0], Vec::new(), vec![0.0; self.gains.len()]);
        while let Some(&at) = kept.get(nodes.len()) {
            let mut rule = self.nodes[at].rule.clone();
            match &mut rule {
                Rule::AtMost { column, left, .. } | Rule::Among { column, left, .. } if profits[at] > 0.0 => {
                    gains[*column as usize] += gain(at, *left as usize).max(0.0);
                    kept.extend([*left as usize, *left as usize + 1]);
                    *left = kept.len() as u32 - 2;
                }
                _ => rule = Rule::Leaf(self.measures[at].answer),
            }
            nodes.push(Node { rule, rows: self.nodes[at].rows });
        }
        (self.nodes, self.gains, self.measures) = (nodes, gains, kept.iter().map(|&at| self.measures[at]).collect());
    }
}
