//! The nodes of some trees: following them, saving them, and checking what was saved.

use schuss_core::{Archive, Result};
use schuss_kernels::trees::bins::{BinSet, MOST_BINS};

/// The position of a gap, and of an unknown category, among a column's categories.
pub(super) const GAP_POSITION: usize = MOST_BINS;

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
    /// unknown categories have [`GAP_POSITION`].
    Among {
        column: u32,
        left: u32,
        set: Box<BinSet>,
    },
}

#[inline]
pub(super) fn contains(set: &BinSet, position: usize) -> bool {
    set[position / 8] >> (position % 8) & 1 == 1
}

pub(super) fn set_of(positions: impl Iterator<Item = usize>) -> BinSet {
    let mut set = BinSet::default();
    positions.for_each(|position| set[position / 8] |= 1 << (position % 8));
    set
}

/// A value's position among the `known` categories.
#[inline]
pub(super) fn position_among(known: &[f64], value: f64) -> usize {
    let position = known.partition_point(|&category| category < value);
    if known.get(position) == Some(&value) { position } else { GAP_POSITION }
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

    pub fn leaf(&self) -> Option<f64> {
        if let Rule::Leaf(value) = self.rule { Some(value) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Grove {
    /// Each tree's nodes: the root first, and children after their parents.
    pub trees: Vec<Vec<Node>>,
    /// For each column its categories, rising; none for a column of numbers.
    pub categories: Vec<Vec<f64>>,
}

/// The codes of the array `kinds`.
const LEAF: u8 = 0;
const GAP_RIGHT: u8 = 1;
const GAP_LEFT: u8 = 2;
const AMONG: u8 = 3;

impl Grove {
    /// The child that a row goes to; 0 from a leaf.
    #[inline]
    pub fn next_node(&self, node: &Node, row: &[f64]) -> usize {
        let (left, goes_left) = match &node.rule {
            Rule::Leaf(_) => return 0,
            &Rule::AtMost { column, left, threshold, gap_left } => {
                let value = row[column as usize];
                (left, (value <= threshold) | (gap_left & value.is_nan()))
            }
            Rule::Among { column, left, set } => {
                (*left, contains(set, position_among(&self.categories[*column as usize], row[*column as usize])))
            }
        };
        left as usize + usize::from(!goes_left)
    }

    pub fn save(&self, archive: Archive) -> Archive {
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
        archive
            .with_array("category_counts", self.categories.iter().map(|known| known.len() as u32).collect())
            .with_array("category_values", self.categories.concat())
            .with_array("tree_sizes", self.trees.iter().map(|nodes| nodes.len() as u32).collect())
            .with_array("kinds", kinds)
            .with_array("rows", nodes().map(|node| node.rows).collect())
            .with_array("columns", columns)
            .with_array("lefts", lefts)
            .with_array("values", values)
            .with_array("sets", sets)
    }

    pub fn load(archive: &Archive) -> Result<Self> {
        let short = || archive.inconsistent("an array is too short for the trees");
        let mut category_values: &[f64] = archive.array("category_values")?;
        let counts = archive.array::<u32>("category_counts")?.iter();
        let categories = counts.map(|&count| category_values.split_off(..count as usize).map(<[f64]>::to_vec));
        let categories: Vec<Vec<f64>> = categories.collect::<Option<_>>().ok_or_else(short)?;
        let sound = |values: &Vec<f64>| values.len() <= MOST_BINS && values.is_sorted_by(|a, b| a < b);
        archive.require(
            !categories.is_empty() && categories.iter().all(sound),
            "the columns' categories are too many or out of order",
        )?;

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
        Ok(Self { trees, categories })
    }
}

/// Folds a tree from its leaves up, without recursion. `fork` gets the left child's position and both children's results.
pub(super) fn from_leaves<T: Copy + Default>(
    nodes: &[Node],
    leaf: impl Fn(f64) -> T,
    fork: impl Fn(usize, T, T) -> T,
) -> T {
    let mut results = vec![T::default(); nodes.len()];
    for (i, node) in nodes.iter().enumerate().rev() {
        results[i] = match node.split() {
            Some((_, left)) => fork(left, results[left], results[left + 1]),
            None => node.leaf().map(&leaf).unwrap_or_default(),
        };
    }
    results[0]
}

pub(super) fn depth(nodes: &[Node]) -> usize {
    from_leaves(nodes, |_| 0, |_, left: usize, right| 1 + left.max(right))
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
