//! The model that every tree learner makes, and its saved form.

use std::sync::OnceLock;

use schuss_core::{Archive, Attribution, History, Matrix, Model, Output, Result, Run};
use schuss_kernels::routing::{BinSet, GAP_BIN};

use super::predict::Compiled;
use crate::link::Link;

/// What a node does. A split's right child is the node after its `left` one.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Rule {
    Leaf(f64),
    AtMost {
        column: u32,
        left: u32,
        threshold: f64,
        gap_left: bool,
    },
    /// Sends a row left if its category's position in the column's list is in `set`. Gaps and
    /// unknown categories have position 255.
    Among {
        column: u32,
        left: u32,
        set: Box<BinSet>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Node {
    pub rule: Rule,
    /// How many training rows reached it.
    pub rows: u32,
}

impl Node {
    /// The column that it tests and its left child, unless it is a leaf.
    pub fn split(&self) -> Option<(usize, usize)> {
        match self.rule {
            Rule::Leaf(_) => None,
            Rule::AtMost { column, left, .. } | Rule::Among { column, left, .. } => {
                Some((column as usize, left as usize))
            }
        }
    }
}

/// Scores that are a base value plus one leaf of each tree.
///
/// With several scores, the trees take turns: tree `i` adds to score `i % scores`.
#[derive(Clone, Debug)]
pub struct Trees {
    pub(super) link: Link,
    pub(super) base: Vec<f64>,
    /// Each tree's nodes: the root first, and children after their parents.
    pub(super) trees: Vec<Vec<Node>>,
    /// For each column its categories, rising; none for a column of numbers.
    pub(super) categories: Vec<Vec<f64>>,
    history: History,
    compiled: OnceLock<Option<Compiled>>,
}

/// The codes of the array `kinds`.
const LEAF: u8 = 0;
const GAP_RIGHT: u8 = 1;
const GAP_LEFT: u8 = 2;
const AMONG: u8 = 3;

impl Trees {
    /// The name of this model type in a model file.
    pub const KIND: &str = "trees";

    pub(super) fn new(
        link: Link,
        base: Vec<f64>,
        trees: Vec<Vec<Node>>,
        categories: Vec<Vec<f64>>,
        history: History,
    ) -> Self {
        Self { link, base, trees, categories, history, compiled: OnceLock::new() }
    }

    /// The number of trees.
    pub fn tree_count(&self) -> usize {
        self.trees.len()
    }

    /// The form for many rows at once, if the trees are small enough to have one.
    pub(super) fn compiled(&self) -> Option<&Compiled> {
        self.compiled.get_or_init(|| Compiled::new(self)).as_ref()
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let link = Link::for_classes(archive.field("classes")?);
        let short = || archive.inconsistent("an array is too short for the trees");
        let mut category_values: &[f64] = archive.array("category_values")?;
        let counts = archive.array::<u32>("category_counts")?.iter();
        let categories = counts.map(|&count| category_values.split_off(..count as usize).map(<[f64]>::to_vec));
        let categories: Vec<Vec<f64>> = categories.collect::<Option<_>>().ok_or_else(short)?;
        let sound = |values: &Vec<f64>| values.len() <= GAP_BIN.into() && values.is_sorted_by(|a, b| a < b);
        archive.require(categories.iter().all(sound), "a column's categories are too many or out of order")?;

        let (mut kinds, mut rows) = (archive.array::<u8>("kinds")?.iter(), archive.array::<u32>("rows")?.iter());
        let (mut columns, mut lefts) = (archive.array::<u32>("columns")?.iter(), archive.array::<u32>("lefts")?.iter());
        let (mut values, mut sets) =
            (archive.array::<f64>("values")?.iter(), archive.array::<u8>("sets")?.as_chunks().0.iter());
        let mut next_node = || {
            let rule = match *kinds.next()? {
                LEAF => Rule::Leaf(*values.next()?),
                AMONG => Rule::Among { column: *columns.next()?, left: *lefts.next()?, set: Box::new(*sets.next()?) },
                kind => Rule::AtMost {
                    column: *columns.next()?,
                    left: *lefts.next()?,
                    threshold: *values.next()?,
                    gap_left: kind == GAP_LEFT,
                },
            };
            Some(Node { rule, rows: *rows.next()? })
        };
        let sizes = archive.array::<u32>("tree_sizes")?.iter();
        let trees = sizes.map(|&size| (0..size).map(|_| next_node()).collect::<Option<Vec<_>>>());
        let trees: Vec<Vec<Node>> = trees.collect::<Option<_>>().ok_or_else(short)?;
        archive.require(trees.iter().all(|nodes| is_tree(nodes, &categories)), "some nodes do not form a tree")?;
        let base = archive.finite("base", link.scores())?.to_vec();
        Ok(Self::new(link, base, trees, categories, History::load(archive)?))
    }
}

/// Whether every node but the first is the child of exactly one earlier node, and every rule can be followed.
fn is_tree(nodes: &[Node], categories: &[Vec<f64>]) -> bool {
    let mut parents = vec![0; nodes.len()];
    for (i, node) in nodes.iter().enumerate() {
        let sound = match node.rule {
            Rule::Leaf(value) => value.is_finite(),
            Rule::AtMost { column, threshold, .. } => {
                !threshold.is_nan() && categories.get(column as usize).is_some_and(Vec::is_empty)
            }
            Rule::Among { column, .. } => categories.get(column as usize).is_some_and(|known| !known.is_empty()),
        };
        match node.split() {
            _ if !sound || node.rows == 0 => return false,
            Some((_, left)) if left <= i || left + 1 >= nodes.len() => return false,
            Some((_, left)) => parents[left..left + 2].iter_mut().for_each(|count| *count += 1),
            None => {}
        }
    }
    !nodes.is_empty() && parents[1..].iter().all(|&count| count == 1)
}

impl Model for Trees {
    fn inputs(&self) -> usize {
        self.categories.len()
    }

    fn classes(&self) -> Option<usize> {
        self.link.classes()
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        self.link.finish(want, self.scores(x, run)?)
    }

    fn to_archive(&self) -> Archive {
        let (mut kinds, mut values, mut sets) = (Vec::new(), Vec::new(), Vec::<u8>::new());
        let nodes = || self.trees.iter().flatten();
        for node in nodes() {
            let (kind, value) = match &node.rule {
                Rule::Leaf(value) => (LEAF, Some(*value)),
                Rule::AtMost { threshold, gap_left, .. } => {
                    (if *gap_left { GAP_LEFT } else { GAP_RIGHT }, Some(*threshold))
                }
                Rule::Among { set, .. } => {
                    sets.extend(**set);
                    (AMONG, None)
                }
            };
            kinds.push(kind);
            values.extend(value);
        }
        let (columns, lefts): (Vec<u32>, Vec<u32>) =
            nodes().filter_map(Node::split).map(|(c, l)| (c as u32, l as u32)).unzip();
        let archive = Archive::new(Self::KIND)
            .with_field("classes", self.classes())
            .with_array("base", self.base.clone())
            .with_array("category_counts", self.categories.iter().map(|known| known.len() as u32).collect())
            .with_array("category_values", self.categories.concat())
            .with_array("tree_sizes", self.trees.iter().map(|nodes| nodes.len() as u32).collect())
            .with_array("kinds", kinds)
            .with_array("rows", nodes().map(|node| node.rows).collect())
            .with_array("columns", columns)
            .with_array("lefts", lefts)
            .with_array("values", values)
            .with_array("sets", sets);
        self.history.save(archive)
    }

    fn history(&self) -> Option<&History> {
        Some(&self.history)
    }

    fn effects(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Option<Result<Matrix<'static>>> {
        Some(self.shapley_values(x, attribution, run))
    }
}
