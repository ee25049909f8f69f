//! Isolation forest: a row is strange if a few random cuts part it from all others.

use std::sync::Arc;

use schuss_core::{Abilities, Archive, Error, Learner, Matrix, Params, Result, Rng, Rows, Run};

use super::measure::Measure;
use super::sampling::Urn;
use super::{DETECTOR, Detector};
use crate::features::refuse_infinity;

/// Trees of random cuts, each through a small sample of the rows (Liu, Ting and Zhou, 2008).
///
/// A row's score is `2^(−h/c)`, where `h` is the mean number of cuts that isolate it and `c` that
/// number for an average row. It is near 1 for an anomaly, and about 0.5 or less for other rows.
/// Far outside the training rows it is no higher than at their edge.
#[derive(Clone, Debug, Params)]
#[params(name = "isolation_forest")]
pub struct IsolationForest {
    /// The number of trees.
    #[param(default = 100, min = 1, max = 100_000)]
    trees: usize,
    /// How many rows each tree is grown from, if there are so many.
    #[param(default = 256, min = 1)]
    rows_per_tree: usize,
    /// How many of the columns each tree may cut; with none, all.
    #[param(default = None, min = 1)]
    columns_per_tree: Option<usize>,
    /// Whether a tree's rows are drawn with replacement.
    #[param(default = false)]
    bootstrap: bool,
    /// The share of the training rows that are anomalies; with none, those far beyond the rest.
    #[param(default = None, min = 0, max = 0.5)]
    share: Option<f64>,
}

impl IsolationForest {
    pub(super) fn grow(&self, rows: &Rows<'_>, run: &Run) -> Result<Cuts> {
        let (x, urn) = (rows.x(), Urn::new(rows));
        let size = self.rows_per_tree.min(urn.tickets);
        if size.saturating_mul(2 * self.trees) > u32::MAX as usize {
            return Err(Error::usage(format!("{} trees of {size} rows each are too many to hold", self.trees))
                .with_help("use fewer rows for each tree: a few hundred are enough"));
        }
        let trees = run.try_map(0..self.trees, |tree| {
            let mut rng = run.rng(tree as u64);
            let drawn =
                if self.bootstrap { urn.draw_with_replacement(size, &mut rng) } else { urn.draw(size, &mut rng) };
            let columns = rng.sample(x.columns(), self.columns_per_tree.unwrap_or(x.columns()));
            let mut grower = Grower { x: x.take(&drawn), columns, rng, nodes: vec![Node::default()], sizes: vec![0] };
            grower.grow(0, &mut (0..size).map(|row| (row, 0.0)).collect::<Vec<_>>(), depth_for(size));
            Ok((grower.nodes, grower.sizes))
        })?;
        let (mut roots, mut nodes, mut sizes) = (Vec::new(), Vec::new(), Vec::new());
        for tree in trees {
            let root = nodes.len() as u32;
            roots.push(root);
            nodes.extend(tree.0.into_iter().map(|node| Node { left: root + node.left, ..node }));
            sizes.extend(tree.1);
        }
        Ok(Cuts::new(x.columns(), roots, nodes, sizes))
    }
}

impl Learner for IsolationForest {
    type Model = Detector;

    fn abilities(&self) -> Abilities {
        Abilities { missing: true, ..DETECTOR }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Detector>, run: &Run) -> Result<Detector> {
        refuse_infinity(rows.x(), run)?;
        Detector::calibrated(Arc::new(self.grow(rows, run)?), rows, self.share, run)
    }
}

/// Rows that are not isolated within this many cuts are ordinary, and need not be told apart.
fn depth_for(rows: usize) -> u32 {
    rows.max(2).next_power_of_two().ilog2()
}

/// The mean number of random cuts that isolate one of so many rows.
fn mean_cuts(rows: u32) -> f64 {
    const EULER: f64 = 0.577_215_664_901_532_9;
    let rows = f64::from(rows);
    if rows <= 2.0 { (rows - 1.0).max(0.0) } else { 2.0 * ((rows - 1.0).ln() + EULER) - 2.0 * (rows - 1.0) / rows }
}

/// A cut, whose right side follows its `left` one. A leaf sends every row left, to itself.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    threshold: f64,
    /// Twice the column, and 1 more if gaps go right.
    question: u32,
    left: u32,
}

impl Node {
    fn column(self) -> usize {
        self.question as usize / 2
    }

    #[inline]
    fn goes_right(self, value: f64) -> bool {
        (value > self.threshold) | (value.is_nan() & (self.question % 2 == 1))
    }

    #[inline]
    fn next(self, row: &[f64]) -> usize {
        self.left as usize + usize::from(self.goes_right(row[self.column()]))
    }
}

struct Grower {
    x: Matrix<'static>,
    columns: Vec<usize>,
    rng: Rng,
    nodes: Vec<Node>,
    sizes: Vec<u32>,
}

impl Grower {
    /// Makes `node` of these rows, each of which has room for its value in the column that is cut.
    fn grow(&mut self, node: usize, rows: &mut [(usize, f64)], depth: u32) {
        self.sizes[node] = rows.len() as u32;
        self.nodes[node] = Node { threshold: f64::MAX, question: 0, left: node as u32 };
        let Some(cut) = (depth > 0 && rows.len() > 1).then(|| self.cut(rows)).flatten() else { return };
        let mut left = 0;
        for row in 0..rows.len() {
            let goes_left = !cut.goes_right(rows[row].1);
            rows.swap(left, row);
            left += usize::from(goes_left);
        }
        self.nodes[node] = cut;
        self.nodes.extend([Node::default(); 2]);
        self.sizes.extend([0; 2]);
        let (left, right) = rows.split_at_mut(left);
        self.grow(cut.left as usize, left, depth - 1);
        self.grow(cut.left as usize + 1, right, depth - 1);
    }

    /// A cut anywhere within a random column in which the rows differ.
    fn cut(&mut self, rows: &mut [(usize, f64)]) -> Option<Node> {
        for tried in 0..self.columns.len() {
            let chosen = tried + self.rng.below(self.columns.len() - tried);
            self.columns.swap(tried, chosen);
            let column = self.columns[tried];
            rows.iter_mut().for_each(|(row, value)| *value = self.x.get(*row, column));
            let (low, high) = rows.iter().fold((f64::MAX, f64::MIN), |(low, high), &(_, v)| (low.min(v), high.max(v)));
            if low < high {
                let place = self.rng.uniform();
                let threshold = (low * (1.0 - place) + high * place).clamp(low, high.next_down());
                let question = (2 * column + self.rng.below(2)) as u32;
                return Some(Node { threshold, question, left: self.nodes.len() as u32 });
            }
        }
        None
    }
}

/// The trees of an isolation forest.
#[derive(Clone, Debug)]
pub(super) struct Cuts {
    inputs: usize,
    roots: Vec<u32>,
    nodes: Vec<Node>,
    /// How many of its tree's rows reached each node.
    sizes: Vec<u32>,
    /// The cuts down to each node, and those that would isolate one of its rows.
    lengths: Vec<f64>,
}

impl Cuts {
    pub const NAME: &str = "isolation_forest";

    fn new(inputs: usize, roots: Vec<u32>, nodes: Vec<Node>, sizes: Vec<u32>) -> Self {
        let mut lengths = vec![0.0; nodes.len()];
        for (at, node) in nodes.iter().enumerate() {
            let (depth, left) = (lengths[at], node.left as usize);
            if left > at {
                lengths[left..left + 2].fill(depth + 1.0);
            }
            lengths[at] += mean_cuts(sizes[at]);
        }
        Self { inputs, roots, nodes, sizes, lengths }
    }

    pub fn load(archive: &Archive) -> Result<Self> {
        let (inputs, roots, lefts): (usize, &[u32], &[u32]) =
            (archive.field("inputs")?, archive.array("roots")?, archive.array("lefts")?);
        let (questions, sizes): (&[u32], &[u32]) = (archive.array("questions")?, archive.array("sizes")?);
        let (count, thresholds) = (lefts.len(), archive.finite("thresholds", lefts.len())?);
        archive.require(questions.len() == count && sizes.len() == count, "each node needs a question and a size")?;
        let nodes: Vec<Node> =
            (0..count).map(|at| Node { threshold: thresholds[at], question: questions[at], left: lefts[at] }).collect();
        let sound = |(at, node): (usize, &Node)| {
            let is_leaf = node.left as usize == at && node.threshold == f64::MAX && node.question == 0;
            node.column() < inputs && (is_leaf || (at + 1..count - 1).contains(&(node.left as usize)))
        };
        let rooted = !roots.is_empty() && roots.iter().all(|&root| (root as usize) < count);
        archive.require(rooted && nodes.iter().enumerate().all(sound), "a tree leads outside itself")?;
        Ok(Self::new(inputs, roots.to_vec(), nodes, sizes.to_vec()))
    }

    fn rows_per_tree(&self) -> u32 {
        self.sizes[self.roots[0] as usize]
    }
}

impl Measure for Cuts {
    fn inputs(&self) -> usize {
        self.inputs
    }

    fn takes_gaps(&self) -> bool {
        true
    }

    fn distances(&self, x: &Matrix<'_>, _: &Run) -> Result<Vec<f64>> {
        let mut scratch = Vec::new();
        let rows = x.dense_block(0..x.rows(), &mut scratch).chunks_exact(self.inputs);
        let (mut places, mut totals) = (vec![0; x.rows()], vec![0.0; x.rows()]);
        for &root in &self.roots {
            places.fill(root as usize);
            // All rows take a step together, so that none waits for its last.
            for _ in 0..depth_for(self.rows_per_tree() as usize) {
                places.iter_mut().zip(rows.clone()).for_each(|(place, row)| *place = self.nodes[*place].next(row));
            }
            totals.iter_mut().zip(&places).for_each(|(total, &leaf)| *total += self.lengths[leaf]);
        }
        let usual = self.roots.len() as f64 * mean_cuts(self.rows_per_tree());
        Ok(totals.into_iter().map(|total| if usual > 0.0 { (-total / usual).exp2() } else { 0.5 }).collect())
    }

    /// How much each column's cuts shorten the row's paths, on balance.
    fn blame(&self, x: &Matrix<'_>, _: &Run) -> Result<Vec<f64>> {
        let (mut blame, mut scratch) = (vec![0.0; x.rows() * self.inputs], Vec::new());
        let rows = x.dense_block(0..x.rows(), &mut scratch).chunks_exact(self.inputs);
        for (row, blame) in rows.zip(blame.chunks_exact_mut(self.inputs)) {
            for mut place in self.roots.iter().map(|&root| root as usize) {
                while self.nodes[place].left as usize != place {
                    let (column, next) = (self.nodes[place].column(), self.nodes[place].next(row));
                    blame[column] += self.lengths[place] - self.lengths[next];
                    place = next;
                }
            }
        }
        Ok(blame.into_iter().map(|saved: f64| saved.max(0.0)).collect())
    }

    fn save(&self, archive: Archive) -> Archive {
        (archive.with_field("measure", Self::NAME).with_field("inputs", self.inputs))
            .with_array("roots", self.roots.clone())
            .with_array("thresholds", self.nodes.iter().map(|node| node.threshold).collect())
            .with_array("questions", self.nodes.iter().map(|node| node.question).collect())
            .with_array("lefts", self.nodes.iter().map(|node| node.left).collect())
            .with_array("sizes", self.sizes.clone())
    }
}
