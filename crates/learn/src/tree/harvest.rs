//! Gathering grown trees into a forest.

use std::collections::HashMap;
use std::sync::OnceLock;

use schuss_core::{Error, Result, Run};

use super::Forest;
use super::grove::{Grove, Node, Rule};

/// One tree, whose leaves number its own lines of class shares or numbers.
#[derive(Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    pub lines: Lines,
    /// The impurity that each column's splits removed.
    pub gains: Vec<f64>,
    /// One for each node, or none.
    pub measures: Vec<Measure>,
}

/// What a node's training rows are like.
#[derive(Clone, Copy, Debug)]
pub(super) struct Measure {
    pub weight: f64,
    pub impurity: f64,
    /// What it would hold as a leaf.
    pub answer: f64,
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
    /// A forest that has no trees yet.
    pub(super) fn bare(categories: Vec<Vec<f64>>, classes: Option<usize>, targets: usize) -> Self {
        let (shares, importances, tree_importances, measures) = Default::default();
        let (grove, walker) = (Grove { trees: Vec::new(), categories }, OnceLock::new());
        Self { grove, classes, targets, shares, importances, tree_importances, measures, out_of_bag: None, walker }
    }

    /// This bare forest with these trees. Leaves with the same class shares get one line.
    pub(super) fn with(mut self, trees: Vec<Tree>, measured: bool, run: &Run) -> Self {
        let (mut importances, mut lines, mut grown) =
            (vec![0.0; self.grove.categories.len()], Lines::default(), Vec::new());
        let has_lines = self.outputs() > 1;
        for Tree { nodes, lines: own, mut gains, mut measures } in trees {
            let total = gains.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            gains.iter_mut().for_each(|gain| *gain /= total);
            importances.iter_mut().zip(&gains).for_each(|(importance, gain)| *importance += gain);
            let numbers: Vec<u32> = own.shares.chunks(self.outputs()).map(|line| lines.number(line)).collect();
            measures.iter_mut().filter(|_| has_lines).for_each(|own| own.answer = numbers[own.answer as usize].into());
            self.measures.extend(measures.iter().flat_map(|own| [own.weight, own.impurity, own.answer]));
            self.tree_importances.extend(gains.iter().filter(|_| measured));
            grown.push((nodes, numbers));
        }
        self.grove.trees = run.map(grown, |(mut nodes, numbers)| {
            renumber(&mut nodes, has_lines, |line| numbers[line as usize]);
            nodes
        });
        let total = importances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        importances.iter_mut().for_each(|importance| *importance /= total);
        Self { shares: lines.shares, importances, ..self }
    }

    /// A copy of one tree, as it was grown.
    pub(super) fn uproot(&self, tree: usize) -> Result<Tree> {
        let (mut nodes, mut lines, width) =
            (self.nodes_of(tree)?.to_vec(), Lines::default(), self.grove.categories.len());
        let unmeasured = || {
            Error::usage("the forest has not kept its trees' own importances")
                .with_help("train it again, with measured=true")
        };
        let gains = self.tree_importances.chunks_exact(width).nth(tree).ok_or_else(unmeasured)?.to_vec();
        renumber(&mut nodes, self.outputs() > 1, |line| lines.number(self.shares_of(line)));
        Ok(Tree { nodes, lines, gains, measures: Vec::new() })
    }

    /// One tree as a model of its own, if the forest was `measured`.
    pub fn tree(&self, tree: usize) -> Result<Self> {
        let bare = Self::bare(self.grove.categories.clone(), self.classes, self.targets);
        Ok(bare.with(vec![self.uproot(tree)?], true, &Run::new()))
    }
}

fn renumber(nodes: &mut [Node], has_lines: bool, mut number: impl FnMut(f64) -> u32) {
    for node in nodes.iter_mut().filter(|_| has_lines) {
        if let Rule::Leaf(leaf) = &mut node.rule {
            *leaf = number(*leaf).into();
        }
    }
}
