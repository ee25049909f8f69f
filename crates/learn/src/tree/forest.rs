//! The model that a decision tree or a forest makes.

use std::sync::OnceLock;

use schuss_core::{Archive, Attribution, Error, Matrix, Model, Output, Result, Run};

use super::grove::{Grove, Node};
use super::shapley::Worth;
use super::walk::{Walked, Walker};
use crate::link::likeliest;
use crate::matrices::require_inputs;

/// The mean, over one tree or many, of a leaf's number or of its class shares.
#[derive(Clone, Debug)]
pub struct Forest {
    pub(super) grove: Grove,
    pub(super) classes: Option<usize>,
    /// How many numbers it predicts for a row, unless it is a classifier.
    pub(super) targets: usize,
    /// Lines of class shares, or of several targets. If there are any, a leaf holds the number of its line.
    pub(super) shares: Vec<f64>,
    pub(super) importances: Vec<f64>,
    /// If it was measured, the importances of each tree and, for a lone tree, each node's weight, impurity and answer.
    pub(super) tree_importances: Vec<f64>,
    pub(super) measures: Vec<f64>,
    pub(super) out_of_bag: Option<OutOfBag>,
    /// Made when first needed.
    pub(super) walker: OnceLock<Walker>,
}

/// How a forest does on each training row, by the trees that did not draw that row.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OutOfBag {
    /// R² or accuracy, over the rows that some tree left out.
    pub score: f64,
    /// Each training row's number or class probabilities; NaN if every tree drew it.
    pub predictions: Vec<f64>,
}

impl Forest {
    /// The name of this model type in a model file.
    pub const KIND: &str = "forest";

    /// The number of trees.
    pub fn tree_count(&self) -> usize {
        self.grove.trees.len()
    }

    /// Each column's share of the impurity that splits removed. It favours columns of many values;
    /// permutation importance does not.
    pub fn importances(&self) -> &[f64] {
        &self.importances
    }

    /// The out-of-bag results, if they were asked for.
    pub fn out_of_bag(&self) -> Option<&OutOfBag> {
        self.out_of_bag.as_ref()
    }

    pub(super) fn nodes_of(&self, tree: usize) -> Result<&[Node]> {
        let missing =
            || Error::usage(format!("there is no tree {tree}: they are numbered from 0 to {}", self.tree_count() - 1));
        self.grove.trees.get(tree).map(Vec::as_slice).ok_or_else(missing)
    }

    pub(super) fn outputs(&self) -> usize {
        self.classes.unwrap_or(self.targets)
    }

    pub(super) fn shares_of(&self, leaf: f64) -> &[f64] {
        &self.shares[leaf as usize * self.outputs()..][..self.outputs()]
    }

    /// For each row, the mean over the trees that it `uses`; NaN if it uses none.
    pub(super) fn mean(
        &self,
        x: &Matrix<'_>,
        uses: impl Fn(usize, usize) -> bool + Sync,
        run: &Run,
    ) -> Result<Matrix<'static>> {
        let (walker, outputs) = (self.walker.get_or_init(|| Walker::new(&self.grove)), self.outputs());
        x.map_blocks(outputs, run, |rows, scratch, out| {
            let (first, mut counts) = (rows.start, vec![0.0; rows.len()]);
            let mut add = |row: usize, tree, leaf| {
                if !uses(first + row, tree) {
                    return;
                }
                let sums = &mut out[row * outputs..][..outputs];
                match outputs {
                    1 => sums[0] += leaf,
                    _ => sums.iter_mut().zip(self.shares_of(leaf)).for_each(|(sum, share)| *sum += share),
                }
                counts[row] += 1.0;
            };
            walker.leaves(&self.grove, x, rows, scratch, |walked, leaves| match walked {
                Walked::Row(row) => leaves.enumerate().for_each(|(tree, leaf)| add(row, tree, leaf)),
                Walked::Tree(tree) => leaves.enumerate().for_each(|(row, leaf)| add(row, tree, leaf)),
            });
            out.chunks_exact_mut(self.outputs())
                .zip(counts)
                .for_each(|(sums, count)| sums.iter_mut().for_each(|sum| *sum /= count));
        })
    }

    /// For each row, the number of the node that it ends at in each tree.
    pub fn leaves(&self, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        require_inputs(self, x)?;
        x.map_blocks(self.tree_count(), run, |rows, scratch, out| {
            for (row, out) in
                x.dense_block(rows, scratch).chunks_exact(x.columns()).zip(out.chunks_exact_mut(self.tree_count()))
            {
                for (nodes, out) in self.grove.trees.iter().zip(out) {
                    let next = |&at: &usize| Some(self.grove.next_node(&nodes[at], row)).filter(|&next| next > 0);
                    *out = std::iter::successors(Some(0), next).last().unwrap_or(0) as f64;
                }
            }
        })
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (grove, classes): (_, Option<usize>) = (Grove::load(archive)?, archive.field("classes")?);
        let shares = archive.array::<f64>("shares")?.to_vec();
        let targets = archive.field::<Option<usize>>("targets")?.unwrap_or(1);
        let (outputs, range) = classes.map_or((targets, f64::MIN..=f64::MAX), |classes| (classes, 0.0..=1.0));
        let lines = shares.len().checked_div(outputs).unwrap_or(0) as f64;
        let has_line = |leaf: f64| outputs == 1 || (0.0..lines).contains(&leaf);
        let sound = classes != Some(1) && shares.iter().all(|share| range.contains(share));
        archive.require(sound && !grove.trees.is_empty(), "there are no trees, or a class's share is out of range")?;
        archive
            .require(grove.trees.iter().flatten().filter_map(Node::leaf).all(has_line), "a leaf has no class shares")?;
        let out_of_bag = match archive.array::<f64>("out_of_bag_score")? {
            [score, ..] => {
                Some(OutOfBag { score: *score, predictions: archive.array("out_of_bag_predictions")?.to_vec() })
            }
            [] => None,
        };
        let importances = archive.finite("importances", grove.categories.len())?.to_vec();
        let [tree_importances, measures] =
            ["tree_importances", "measures"].map(|name| archive.array(name).unwrap_or_default().to_vec());
        archive
            .require([0, 3 * grove.trees[0].len()].contains(&measures.len()), "the measures do not match the nodes")?;
        Ok(Self {
            grove,
            classes,
            targets,
            shares,
            importances,
            tree_importances,
            measures,
            out_of_bag,
            walker: OnceLock::new(),
        })
    }
}

/// A probability as a score. Zero has no logarithm, so it counts as a number just above.
fn logarithm(probability: f64) -> f64 {
    probability.max(1e-300).ln()
}

impl Worth for Forest {
    fn counts(&self, _: usize, _: usize) -> bool {
        true
    }

    fn of(&self, leaf: f64, output: usize) -> f64 {
        self.classes.map_or(leaf, |_| self.shares_of(leaf)[output]) / self.tree_count() as f64
    }
}

impl Model for Forest {
    fn inputs(&self) -> usize {
        self.grove.categories.len()
    }

    fn classes(&self) -> Option<usize> {
        self.classes
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let means = self.mean(x, |_, _| true, run)?;
        let each_row = |means: Matrix<'_>, classes, of: fn(&[f64]) -> f64| {
            Matrix::new(x.rows(), 1, means.into_vec().chunks_exact(classes).map(of).collect::<Vec<_>>())
        };
        match (want, self.classes) {
            (Output::Prediction, None) if self.targets > 1 => {
                Err(want.refused_by("a model of several targets").with_help("ask for its scores"))
            }
            (Output::Prediction | Output::Scores, None) | (Output::Probabilities, Some(_)) => Ok(means),
            (Output::Prediction, Some(classes)) => each_row(means, classes, |shares| likeliest(shares) as f64),
            (Output::Scores, Some(2)) => each_row(means, 2, |p| logarithm(p[1]) - logarithm(p[0])),
            (Output::Scores, Some(classes)) => {
                Matrix::new(x.rows(), classes, means.into_vec().into_iter().map(logarithm).collect::<Vec<_>>())
            }
            (_, None) => Err(want.refused_by("a regression model")),
            _ => Err(want.refused_by("a classifier")),
        }
    }

    fn to_archive(&self) -> Archive {
        let archive = Archive::new(Self::KIND)
            .with_field("classes", self.classes)
            .with_field("targets", self.targets)
            .with_array("shares", self.shares.clone())
            .with_array("tree_importances", self.tree_importances.clone())
            .with_array("measures", self.measures.clone())
            .with_array("importances", self.importances.clone())
            .with_array("out_of_bag_score", self.out_of_bag.iter().map(|bag| bag.score).collect())
            .with_array(
                "out_of_bag_predictions",
                self.out_of_bag.as_ref().map_or(Vec::new(), |bag| bag.predictions.clone()),
            );
        self.grove.save(archive)
    }

    /// For classes, the exact effects on each probability share the change in its logarithm.
    fn effects(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Option<Result<Matrix<'static>>> {
        let line = attribution.columns + 1;
        let explain = || {
            let mut lines = self.grove.shapley_values(x, &vec![0.0; self.outputs()], self, attribution, run)?;
            let Some(classes) = self.classes else { return Matrix::new(x.rows(), line, lines) };
            for (line, probability) in lines.chunks_exact_mut(line).zip(self.mean(x, |_, _| true, run)?.into_vec()) {
                let (effects, base) = line.split_at_mut(attribution.columns);
                let (change, in_logarithm) = (effects.iter().sum::<f64>(), logarithm(probability) - logarithm(base[0]));
                let slope = if change.abs() > 1e-12 { in_logarithm / change } else { 1.0 / base[0].max(1e-12) };
                effects.iter_mut().for_each(|effect| *effect *= slope);
                base[0] = logarithm(base[0]);
            }
            if classes == 2 {
                lines =
                    lines.chunks_exact(2 * line).flat_map(|both| (0..line).map(|j| both[line + j] - both[j])).collect();
            }
            Matrix::new(x.rows(), if classes == 2 { line } else { classes * line }, lines)
        };
        (self.targets == 1).then(explain)
    }
}
