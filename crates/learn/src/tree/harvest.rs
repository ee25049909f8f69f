//! Gathering grown trees into a forest.

use std::collections::HashMap;
use std::sync::OnceLock;

use schuss_core::Run;

use super::Forest;
use super::grove::{Grove, Node, Rule};
use super::ranks::Ranks;

/// One tree, whose leaves number its own lines of class shares.
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    pub lines: Lines,
    /// The impurity that each column's splits removed.
    pub gains: Vec<f64>,
}

/// Different lines of class shares, one after another.
#[derive(Default)]
pub(super) struct Lines {
    shares: Vec<f64>,
    /// The number of a line, by a digest of it.
    known: HashMap<u64, u32>,
}

impl Lines {
    /// The number of this line, which is added if it is new.
    pub fn number(&mut self, line: &[f64]) -> u32 {
        let mix =
            |digest: u64, share: &f64| (digest ^ share.to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
        let next = (self.shares.len() / line.len()) as u32;
        let number = *self.known.entry(line.iter().fold(1, mix)).or_insert(next);
        if self.shares[number as usize * line.len()..].starts_with(line) {
            return number;
        }
        self.shares.extend(line);
        next
    }
}

impl Forest {
    /// The forest of these trees. Leaves with the same class shares get one line.
    pub(super) fn of(trees: Vec<Tree>, ranks: Ranks, classes: Option<usize>, run: &Run) -> Self {
        let (mut importances, mut lines, mut grown) = (vec![0.0; ranks.columns.len()], Lines::default(), Vec::new());
        for Tree { nodes, lines: own, gains } in trees {
            let total = gains.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            importances.iter_mut().zip(gains).for_each(|(importance, gain)| *importance += gain / total);
            let numbers: Vec<u32> = own.shares.chunks(classes.unwrap_or(1)).map(|line| lines.number(line)).collect();
            grown.push((nodes, numbers));
        }
        let trees = run.map(grown, |(mut nodes, numbers)| {
            for node in nodes.iter_mut().filter(|_| classes.is_some()) {
                if let Rule::Leaf(leaf) = &mut node.rule {
                    *leaf = numbers[*leaf as usize].into();
                }
            }
            nodes
        });
        let total = importances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        importances.iter_mut().for_each(|importance| *importance /= total);
        let categories =
            ranks.columns.into_iter().map(|column| if column.categorical { column.values } else { Vec::new() });
        let grove = Grove { trees, categories: categories.collect() };
        Self { grove, classes, shares: lines.shares, importances, out_of_bag: None, walker: OnceLock::new() }
    }
}
