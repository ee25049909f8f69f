//! The scores of boosted trees: by walking for few rows or large trees, else by routing batches of bytes.
//! Both add the same leaves in the same order, so they agree to the bit.

use std::ops::Range;

use schuss_core::{Matrix, Output, Result, Run};
use schuss_kernels::trees::bins::{MOST_BINS, Test};
use schuss_kernels::trees::routing::{BATCH, Branch, Bytes, Route, add_trees};

use super::Trees;
use super::binning::Bins;
use super::columns::in_stretches;
use super::grove::{Grove, Node, Rule};
use super::walk::{Walked, Walker};

/// Fewer rows than this are quicker to walk than to pad into a batch.
const LEAST_BATCH_ROWS: usize = 24;

impl Trees {
    pub(super) fn answer(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let routes = (x.rows() >= LEAST_BATCH_ROWS)
            .then(|| self.routes.get_or_init(|| Routes::new(&self.grove, self.base.len())));
        let answer = |rows: Range<usize>| {
            let scores = match routes {
                Some(Some(routes)) => routes.scores(&self.base, x, rows.clone()),
                _ => self.walked_scores(x, rows.clone()),
            };
            self.link.finish(want, Matrix::new(rows.len(), self.base.len(), scores)?)
        };
        let task_rows = BATCH * (1000 / (self.grove.trees.len() + 1)).clamp(1, 8);
        if x.rows() <= task_rows {
            return answer(0..x.rows());
        }
        let width = answer(0..0)?.columns();
        let mut all = vec![0.0; x.rows() * width];
        run.try_map(all.chunks_mut(task_rows * width).zip((0..).step_by(task_rows)), |(out, first)| {
            out.copy_from_slice(&answer(first..first + out.len() / width)?.into_vec());
            Ok(())
        })?;
        Matrix::new(x.rows(), width, all)
    }

    fn walked_scores(&self, x: &Matrix<'_>, rows: Range<usize>) -> Vec<f64> {
        let (walker, outputs) = (self.walker.get_or_init(|| Walker::new(&self.grove)), self.base.len());
        let mut scores = self.base.repeat(rows.len());
        walker.leaves(&self.grove, x, rows, &mut Vec::new(), |walked, leaves| match walked {
            Walked::Row(row) if outputs == 1 => scores[row] = leaves.fold(scores[row], |sum, leaf| sum + leaf),
            Walked::Row(row) => {
                (0..outputs).cycle().zip(leaves).for_each(|(k, leaf)| scores[row * outputs + k] += leaf)
            }
            Walked::Tree(tree) => {
                scores[tree % outputs..].iter_mut().step_by(outputs).zip(leaves).for_each(|(sum, leaf)| *sum += leaf);
            }
        });
        scores
    }
}

/// The trees with each threshold replaced by its rank among its column's thresholds.
#[derive(Clone, Debug)]
pub(super) struct Routes {
    /// The columns that are tested, and how their values become bytes.
    columns: Vec<(usize, Bins)>,
    /// The trees of each score.
    trees: Vec<Vec<Route>>,
}

impl Routes {
    /// `None` if a tree's leaves or a column's thresholds are too many to number with a byte.
    fn new(grove: &Grove, outputs: usize) -> Option<Self> {
        let mut tested: Vec<Option<Vec<f64>>> = vec![None; grove.categories.len()];
        for node in grove.trees.iter().flatten() {
            let Some((column, _)) = node.split() else { continue };
            let edges = tested[column].get_or_insert_default();
            if let Rule::AtMost { threshold: threshold @ ..f64::INFINITY, .. } = node.rule {
                let rank = edges.partition_point(|&edge| edge < threshold);
                if edges.get(rank) != Some(&threshold) {
                    edges.insert(rank, threshold);
                    (edges.len() < MOST_BINS).then_some(())?;
                }
            }
        }
        let bins = |(column, edges): (usize, Option<Vec<f64>>)| match (edges?, &grove.categories[column][..]) {
            (edges, []) => Some((column, Bins::ranges(edges))),
            (_, known) => Some((column, Bins::categories(known.to_vec()))),
        };
        let columns: Vec<_> = tested.into_iter().enumerate().filter_map(bins).collect();
        let place = |column: u32| columns.partition_point(|(earlier, _)| *earlier < column as usize);
        let branch = |node: &Node| match node.rule {
            Rule::Leaf(value) => Branch::Leaf(value),
            Rule::AtMost { column, left, threshold, gap_left } => {
                let column = place(column);
                let last = columns[column].1.bounds.partition_point(|&edge| edge < threshold) as u8 + 1;
                Branch::Fork { column: column as u32, test: Test::AtMost { last, gap_left }, left: left as usize }
            }
            Rule::Among { column, left, ref set } => {
                Branch::Fork { column: place(column) as u32, test: Test::Among(**set), left: left as usize }
            }
        };
        let mut trees = vec![Vec::new(); outputs];
        for (tree, nodes) in grove.trees.iter().enumerate() {
            trees[tree % outputs].push(Route::new(&nodes.iter().map(branch).collect::<Vec<_>>())?);
        }
        Some(Self { columns, trees })
    }

    fn scores(&self, base: &[f64], x: &Matrix<'_>, rows: Range<usize>) -> Vec<f64> {
        let (mut scores, outputs) = (vec![0.0; rows.len() * base.len()], base.len());
        let (mut bytes, mut room) = (vec![Bytes([0; BATCH]); self.columns.len()], Vec::new());
        for (out, first) in scores.chunks_mut(BATCH * outputs).zip(rows.step_by(BATCH)) {
            let count = out.len() / outputs;
            in_stretches(x, first..first + count, bytes.len(), |block, stretch, place| {
                let (column, bins) = &self.columns[place];
                bins.find(block.column(*column), &mut bytes[place].0[stretch]);
            });
            for (score, &start) in base.iter().enumerate() {
                let mut sums = [start; BATCH];
                add_trees(&self.trees[score], &bytes, 1, &mut sums[..count], &mut room);
                out.iter_mut().skip(score).step_by(outputs).zip(sums).for_each(|(out, sum)| *out = sum);
            }
        }
        scores
    }
}
