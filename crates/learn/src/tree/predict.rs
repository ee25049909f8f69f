//! The scores of trees: by walking for few rows or large trees, else by routing batches of bytes.
//! Both add the same leaves in the same order, so they agree to the bit.

use schuss_core::{Matrix, Result, Run};
use schuss_kernels::routing::{BATCH, BinSet, Bytes, Fork, GAP_BIN, Router, Test};

use super::Trees;
use super::binning::Bins;
use super::grove::{Grove, Node, Rule};

/// Fewer rows than this are quicker to walk than to pad into a batch.
const LEAST_BATCH_ROWS: usize = 16;

impl Trees {
    pub(super) fn scores(&self, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let (outputs, width) = (self.base.len(), x.columns());
        let Some(compiled) = (x.rows() >= LEAST_BATCH_ROWS).then(|| self.compiled()).flatten() else {
            return x.map_blocks(outputs, run, |rows, scratch, out| {
                for (row, scores) in x.dense_block(rows, scratch).chunks_exact(width).zip(out.chunks_exact_mut(outputs))
                {
                    scores.copy_from_slice(&self.base);
                    for (nodes, score) in self.grove.trees.iter().zip((0..outputs).cycle()) {
                        scores[score] += self.grove.walk(nodes, row);
                    }
                }
            });
        };
        let task_rows = BATCH * (2000 / (self.grove.trees.len() + 1)).clamp(1, 16);
        let mut scores = vec![0.0; x.rows() * outputs];
        run.try_map(scores.chunks_mut(task_rows * outputs).enumerate(), |(task, out)| {
            let (mut router, mut buffer) = (Router::default(), Vec::new());
            for (batch, out) in out.chunks_mut(BATCH * outputs).enumerate() {
                let first = task * task_rows + batch * BATCH;
                let rows = x.dense_block(first..first + out.len() / outputs, &mut buffer);
                compiled.score_batch(rows, width, &self.base, &mut router, out);
            }
            Ok(())
        })?;
        Matrix::new(x.rows(), outputs, scores)
    }
}

/// The trees with each threshold replaced by its rank among its column's thresholds.
#[derive(Clone, Debug)]
pub(super) struct Compiled {
    /// The columns that are tested, and how their values become bytes.
    columns: Vec<(usize, Bins)>,
    /// Each tree's forks and leaf values.
    trees: Vec<(Vec<Fork>, Vec<f64>)>,
    sets: Vec<BinSet>,
}

impl Compiled {
    /// `None` if a tree's leaves or a column's thresholds are too many to number with a byte.
    pub fn new(model: &Grove) -> Option<Self> {
        let mut tested: Vec<Option<Vec<f64>>> = vec![None; model.categories.len()];
        for node in model.trees.iter().flatten() {
            let Some((column, _)) = node.split() else { continue };
            let edges = tested[column].get_or_insert_default();
            if let Rule::AtMost { threshold: threshold @ ..f64::INFINITY, .. } = node.rule {
                let rank = edges.partition_point(|&edge| edge < threshold);
                if edges.get(rank) != Some(&threshold) {
                    edges.insert(rank, threshold);
                    (edges.len() < GAP_BIN.into()).then_some(())?;
                }
            }
        }
        let bins = |(column, edges): (usize, Option<Vec<f64>>)| match (edges?, &model.categories[column][..]) {
            (edges, []) => Some((column, Bins::Ranges(edges))),
            (_, known) => Some((column, Bins::Categories(known.to_vec()))),
        };
        let columns = tested.into_iter().enumerate().filter_map(bins).collect();
        let mut compiled = Self { columns, trees: Vec::new(), sets: Vec::new() };
        model.trees.iter().try_for_each(|nodes| compiled.add_tree(nodes))?;
        Some(compiled)
    }

    fn add_tree(&mut self, nodes: &[Node]) -> Option<()> {
        let (mut forks, mut leaves, mut slots) = (Vec::new(), Vec::new(), vec![0_u16; nodes.len()]);
        for (i, node) in nodes.iter().enumerate().rev() {
            let Some((column, left)) = node.split() else {
                slots[i] = u8::try_from(leaves.len()).ok()?.into();
                leaves.extend(node.leaf());
                continue;
            };
            let column = self.columns.partition_point(|(earlier, _)| *earlier < column);
            let test = match (&node.rule, &self.columns[column].1) {
                (&Rule::AtMost { threshold, gap_left, .. }, Bins::Ranges(edges)) => {
                    Test::AtMost { last: edges.partition_point(|&edge| edge < threshold) as u8, gap_left }
                }
                (Rule::Among { set, .. }, _) => {
                    self.sets.push(**set);
                    Test::Among(self.sets.len() as u32 - 1)
                }
                _ => return None,
            };
            slots[i] = 256 + forks.len() as u16;
            forks.push(Fork { column: column as u32, children: [slots[left], slots[left + 1]], test });
        }
        self.trees.push((forks, leaves));
        Some(())
    }

    fn score_batch(&self, rows: &[f64], width: usize, base: &[f64], router: &mut Router, out: &mut [f64]) {
        let binned = self.columns.iter().map(|(column, bins)| {
            let (mut values, mut bytes) = ([0.0; BATCH], Bytes([0; BATCH]));
            values.iter_mut().zip(rows.chunks_exact(width)).for_each(|(value, row)| *value = row[*column]);
            bins.find(&values, &mut bytes.0);
            bytes
        });
        let batch: Vec<Bytes> = binned.collect();
        for (score, &start) in base.iter().enumerate() {
            let mut sums = [start; BATCH];
            for (forks, leaves) in self.trees.iter().skip(score).step_by(base.len()) {
                router.add_tree(forks, &self.sets, leaves, &batch, &mut sums);
            }
            out.iter_mut().skip(score).step_by(base.len()).zip(sums).for_each(|(out, sum)| *out = sum);
        }
    }
}
