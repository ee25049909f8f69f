//! Boosted trees and forests.

use schuss_core::{Archive, Result};

use crate::answers::Answers;
use crate::proto::{Attribute, Constant, Type};
use crate::refusal;
use crate::tensor::Tensor;

/// The codes of the array `kinds`, and the position of a gap in a set.
const LEAF: u8 = 0;
const GAP_LEFT: u8 = 2;
const AMONG: u8 = 3;
const GAP_POSITION: usize = 255;
/// The mode `BRANCH_LEQ` of a `TreeEnsemble`.
const AT_MOST: u8 = 0;

pub fn boosted<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    let is_logarithm = archive.has_array("log_base");
    let base: &[f64] = archive.array(if is_logarithm { "log_base" } else { "base" })?;
    let scores = Grove::of(archive)?.leaf_sums(x, base.len()) + x.graph.vector(base);
    Ok(Answers::of_scores(if is_logarithm { scores.apply("Exp") } else { scores }, archive.field("classes")?))
}

pub fn forest<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    let grove = Grove::of(archive)?;
    if archive.field::<Option<usize>>("targets")?.is_some_and(|targets| targets > 1) {
        return Err(refusal("trees of several targets"));
    }
    let trees = grove.roots.len();
    let Some(classes) = archive.field("classes")? else {
        return Ok(Answers::of_scores(grove.leaf_sums(x, 1) / trees as f64, None));
    };
    let shares =
        x.graph.matrix(archive.array("shares")?, classes).gather(0, grove.leaf_sums(x, trees).cast(Type::Whole));
    Ok(Answers::of_probabilities(shares.reduce("ReduceSum", 1, false) / trees as f64, classes))
}

struct Node {
    kind: u8,
    /// A leaf's value, a threshold, or the number of a set.
    value: f64,
    column: usize,
    /// Its left child among the nodes of all trees; a leaf is its own.
    left: usize,
}

struct Grove<'a> {
    nodes: Vec<Node>,
    roots: Vec<usize>,
    sets: &'a [u8],
    /// For each column its categories; none for a column of numbers.
    categories: Vec<&'a [f64]>,
}

impl<'a> Grove<'a> {
    fn of(archive: &'a Archive) -> Result<Self> {
        let (mut kinds, mut values) =
            (archive.array::<u8>("kinds")?.iter(), archive.array::<f64>("values")?.iter().copied());
        let mut splits = archive.array::<u32>("columns")?.iter().zip(archive.array::<u32>("lefts")?);
        let (mut nodes, mut roots, mut sets) = (Vec::new(), Vec::new(), (0_u32..).map(f64::from));
        for &size in archive.array::<u32>("tree_sizes")? {
            let root = nodes.len();
            roots.push(root);
            for &kind in kinds.by_ref().take(size as usize) {
                let value = if kind == AMONG { sets.next() } else { values.next() }.unwrap_or_default();
                let split = (kind != LEAF).then(|| splits.next()).flatten();
                let (column, left) =
                    split.map_or((0, nodes.len()), |(&column, &left)| (column as usize, root + left as usize));
                nodes.push(Node { kind, value, column, left });
            }
        }
        let (counts, mut known): (&[u32], &[f64]) =
            (archive.array("category_counts")?, archive.array("category_values")?);
        let categories = counts.iter().map(|&count| known.split_off(..count as usize).unwrap_or_default()).collect();
        Ok(Self { nodes, roots, sets: archive.array("sets")?, categories })
    }

    /// For each row, so many sums of the values of its leaves. The trees take turns at them.
    fn leaf_sums<'g>(&self, x: Tensor<'g>, sums: usize) -> Tensor<'g> {
        if self.roots.is_empty() {
            x.zeros()
        } else if self.sets.is_empty() {
            self.by_ensemble(x, sums)
        } else {
            self.by_steps(x).shaped(&[self.roots.len() / sums, sums]).reduce("ReduceSum", 1, false)
        }
    }

    fn by_ensemble<'g>(&self, x: Tensor<'g>, sums: usize) -> Tensor<'g> {
        let (leaves, mut forks): (Vec<usize>, Vec<usize>) =
            (0..self.nodes.len()).partition(|&at| self.nodes[at].kind == LEAF);
        // A root must be a fork, so a lone leaf gets one whose branches both lead to it.
        forks.extend(self.roots.iter().filter(|&&root| self.nodes[root].kind == LEAF));
        forks.sort_unstable();
        let place = |list: &[usize], at: usize| list.partition_point(|&other| other < at) as i64;
        let of_forks = |name: &str, of: &dyn Fn(&Node) -> i64| {
            Attribute::wholes(name, forks.iter().map(|&at| of(&self.nodes[at])))
        };
        let values = |list: &[usize]| {
            Constant::numbers(&[list.len()], &Vec::from_iter(list.iter().map(|&at| self.nodes[at].value)))
        };
        let mut attributes = vec![
            Attribute::whole("n_targets", sums as i64),
            Attribute::wholes("tree_roots", self.roots.iter().map(|&root| place(&forks, root))),
            Attribute::wholes(
                "leaf_targetids",
                leaves.iter().map(|&at| (place(&self.roots, at + 1) - 1) % sums as i64),
            ),
            Attribute::tensor("leaf_weights", values(&leaves)),
            Attribute::tensor("nodes_splits", values(&forks)),
            Attribute::tensor("nodes_modes", Constant::bytes(&vec![AT_MOST; forks.len()])),
            of_forks("nodes_featureids", &|node| node.column as i64),
            of_forks("nodes_missing_value_tracks_true", &|node| (node.kind == GAP_LEFT).into()),
        ];
        for (branch, is_right) in [("true", false), ("false", true)] {
            let child = |node: &Node| node.left + usize::from(is_right && node.kind != LEAF);
            let ends = |node: &Node| self.nodes[child(node)].kind == LEAF;
            attributes.push(of_forks(&format!("nodes_{branch}leafs"), &|node| ends(node).into()));
            attributes.push(of_forks(&format!("nodes_{branch}nodeids"), &|node| {
                place(if ends(node) { &leaves } else { &forks }, child(node))
            }));
        }
        x.graph.node("TreeEnsemble", &[x], attributes)
    }

    /// Each row's leaf value in each tree, by moving all of them down a level at a time.
    ///
    /// `TreeEnsemble` has sets too, but onnxruntime opens them by copying a subtree for each member.
    fn by_steps<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        let (graph, mut depths) = (x.graph, vec![0; self.nodes.len()]);
        for (at, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.kind != LEAF) {
            let below = depths[at] + 1;
            depths[node.left..][..2].fill(below);
        }
        // A row offers each column with gaps as NaN, each with gaps as −∞, and each category's position.
        let width = self.categories.len();
        let categorical = Vec::from_iter((0..width).filter(|&column| !self.categories[column].is_empty()));
        let positions = categorical.iter().map(|&column| {
            let known = self.categories[column];
            let positions = Vec::from_iter((0..known.len()).chain([GAP_POSITION]).map(|position| position as f64));
            graph.vector(&positions).gather(0, x.columns([column]).place_among(known))
        });
        let offered = Tensor::beside(&Vec::from_iter(
            [x, x.apply("IsNaN").choose(f64::NEG_INFINITY, x)].into_iter().chain(positions),
        ));
        let wholes = |of: &dyn Fn(&Node) -> usize| graph.wholes(self.nodes.iter().map(|node| of(node) as i64));
        let inputs = wholes(&|node| match node.kind {
            AMONG => 2 * width + categorical.partition_point(|&column| column < node.column),
            kind => usize::from(kind == GAP_LEFT) * width + node.column,
        });
        // A node's step to the right is looked up at its offset, plus a position or else 1 for "at most".
        let (lefts, offsets) = (
            wholes(&|node| node.left),
            wholes(&|node| match node.kind {
                LEAF => 0,
                AMONG => 4 + 256 * node.value as usize,
                _ => 2,
            }),
        );
        let members = self.sets.iter().flat_map(|byte| (0..8).map(move |bit| !byte >> bit & 1));
        let steps = graph.constant(Constant::bytes(&Vec::from_iter([0, 0, 1, 0].into_iter().chain(members))));
        let values = graph.vector(&Vec::from_iter(self.nodes.iter().map(|node| node.value)));
        let mut at = x.zeros().cast(Type::Whole) + graph.wholes(self.roots.iter().map(|&root| root as i64));
        for _ in 0..depths.into_iter().max().unwrap_or(0) {
            let cells =
                graph.node("GatherElements", &[offered, inputs.gather(0, at)], vec![Attribute::whole("axis", 1)]);
            let offset = offsets.gather(0, at);
            let further = offset
                .with("Greater", graph.wholes([2]))
                .choose(cells, cells.count("LessOrEqual", values.gather(0, at)));
            at = lefts.gather(0, at) + steps.gather(0, offset + further.cast(Type::Whole)).cast(Type::Whole);
        }
        values.gather(0, at)
    }
}
