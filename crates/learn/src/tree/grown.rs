//! A boosted tree in terms of bins, as it is when it has just grown.

use schuss_kernels::trees::bins::{Test, partition};
use schuss_kernels::trees::routing::{BATCH, Branch, Route, add_trees};

use super::binning::Binned;
use super::grove::{Node, Rule};

pub(super) struct Grown {
    branches: Vec<Branch>,
    route: Option<Route>,
}

impl Grown {
    pub fn new(branches: Vec<Branch>) -> Self {
        Self { route: Route::new(&branches), branches }
    }

    /// The tree whose leaves' values are their numbers among the nodes.
    pub fn numbered(branches: &[Branch]) -> Self {
        let numbered = |(node, branch): (usize, &Branch)| match branch {
            Branch::Leaf(_) => Branch::Leaf(node as f64),
            fork => *fork,
        };
        Self::new(branches.iter().enumerate().map(numbered).collect())
    }

    /// Adds to the score of each row, from the `first` of a batch on, the value of its leaf.
    pub fn add_leaves(&self, binned: &Binned, first: usize, scores: &mut [f64]) {
        if let Some(route) = &self.route {
            let (routes, bins) = (std::slice::from_ref(route), &binned.bytes[first / BATCH..]);
            return add_trees(routes, bins, binned.batches, scores, &mut Vec::new());
        }
        let (mut rows, mut spare): (Vec<u32>, _) = ((0..scores.len() as u32).collect(), Vec::new());
        let mut waiting = vec![(0, &mut rows[..])];
        while let Some((node, rows)) = waiting.pop() {
            match &self.branches[node] {
                Branch::Fork { column, test, left } if !rows.is_empty() => {
                    let middle = partition(rows, &binned.column(*column as usize)[first..], test, &mut spare);
                    waiting.extend((*left..).zip(<[_; 2]>::from(rows.split_at_mut(middle))));
                }
                Branch::Leaf(value) => rows.iter().for_each(|&row| scores[row as usize] += value),
                Branch::Fork { .. } => {}
            }
        }
    }

    /// The tree in terms of the columns' own values and the target's `unit`, given each node's count of rows.
    pub fn nodes(&self, counts: impl Iterator<Item = i64>, binned: &Binned, unit: f64) -> Vec<Node> {
        let rule = |branch: &Branch| match *branch {
            Branch::Leaf(value) => Rule::Leaf(value * unit),
            Branch::Fork { column, test: Test::AtMost { last, gap_left }, left } => {
                let edge = binned.columns[column as usize].bounds.get(usize::from(last) - 1);
                Rule::AtMost { column, left: left as u32, threshold: edge.copied().unwrap_or(f64::INFINITY), gap_left }
            }
            Branch::Fork { column, test: Test::Among(set), left } => {
                Rule::Among { column, left: left as u32, set: Box::new(set) }
            }
        };
        let node = |(branch, count)| Node { rule: rule(branch), rows: u32::try_from(count).unwrap_or(u32::MAX) };
        self.branches.iter().zip(counts).map(node).collect()
    }
}
