//! Following rows from the roots of trees to their leaves.

use std::ops::Range;

use schuss_core::Matrix;
use schuss_kernels::trees::walk::{Leaves, NOTHING, Paths, Step, Walks};

use super::columns::Block;
use super::grove::{Grove, Rule, position_among};

/// From this many rows on, the walks that advance together are those of one tree rather than of one row.
const MANY_ROWS: usize = 32;

/// What some leaves were reached by.
pub(super) enum Walked {
    /// This one of the rows, in each tree.
    Row(usize),
    /// Each of the rows, in this tree.
    Tree(usize),
}

/// Trees in the form for walking.
#[derive(Clone, Debug)]
pub(super) struct Walker {
    paths: Paths,
    /// After [`NOTHING`], the inputs are these columns, each with what a gap in it becomes…
    numbers: Vec<(usize, f64)>,
    /// …and then the bits of the position of the category in each of these.
    categories: Vec<usize>,
}

impl Walker {
    pub fn new(grove: &Grove) -> Self {
        // For each column, its inputs with gaps on the right and on the left.
        let mut inputs = vec![[NOTHING; 2]; grove.categories.len()];
        let (mut numbers, mut categories, mut passages) = (Vec::new(), Vec::new(), 0);
        for node in grove.trees.iter().flatten() {
            if let Rule::AtMost { column, gap_left, .. } = node.rule
                && let input @ &mut NOTHING = &mut inputs[column as usize][usize::from(gap_left)]
            {
                numbers.push((column as usize, if gap_left { f64::NEG_INFINITY } else { f64::NAN }));
                *input = numbers.len() as u32;
            }
            passages += u64::from(node.rows);
        }
        let mut steps = Vec::with_capacity(grove.trees.iter().map(Vec::len).sum());
        let (mut roots, mut sets) = (Vec::new(), Vec::new());
        for nodes in &grove.trees {
            let root = steps.len() as u32;
            roots.push(root);
            steps.extend(nodes.iter().zip(root..).map(|(node, own)| match node.rule {
                Rule::Leaf(value) => Step::leaf(value, own),
                Rule::AtMost { column, left, threshold, gap_left } => {
                    Step { threshold, input: inputs[column as usize][usize::from(gap_left)], left: root + left }
                }
                Rule::Among { column, left, ref set } => {
                    let input = &mut inputs[column as usize][0];
                    if *input == NOTHING {
                        categories.push(column as usize);
                        *input = (numbers.len() + categories.len()) as u32;
                    }
                    sets.push(**set);
                    Step { threshold: f64::from_bits(sets.len() as u64 - 1), input: *input, left: root + left }
                }
            }));
        }
        let rows: u64 = grove.trees.iter().map(|nodes| u64::from(nodes[0].rows)).sum();
        let usual_depth = ((passages - rows + rows / 2) / rows.max(1)).min(64) as usize;
        let paths = Paths::new(steps, roots, sets, [numbers.len(), categories.len()], usual_depth);
        Self { paths, numbers, categories }
    }

    /// Calls `each` with the values of the leaves that the rows reach. A row's trees come in order.
    pub fn leaves(
        &self,
        grove: &Grove,
        x: &Matrix<'_>,
        rows: Range<usize>,
        buffer: &mut Vec<f64>,
        mut each: impl FnMut(Walked, Leaves<'_>),
    ) {
        let (count, width) = (rows.len(), 1 + self.numbers.len() + self.categories.len());
        if count == 0 {
            return;
        }
        let (block, mut inputs) = (Block::new(x, rows, buffer), vec![f64::NAN; count * width]);
        for (row, inputs) in inputs.chunks_exact_mut(width).enumerate() {
            let (numbers, categories) = inputs[1..].split_at_mut(self.numbers.len());
            for (input, &(column, gap)) in numbers.iter_mut().zip(&self.numbers) {
                let value = block.get(row, column);
                *input = if value.is_nan() { gap } else { value };
            }
            for (input, &column) in categories.iter_mut().zip(&self.categories) {
                *input = f64::from_bits(position_among(&grove.categories[column], block.get(row, column)) as u64);
            }
        }
        let mut walks = Walks::default();
        if count < MANY_ROWS {
            for (row, inputs) in inputs.chunks_exact(width).enumerate() {
                each(Walked::Row(row), self.paths.of_row(inputs, &mut walks));
            }
        } else {
            (0..grove.trees.len())
                .for_each(|tree| each(Walked::Tree(tree), self.paths.of_tree(tree, &inputs, &mut walks)));
        }
    }
}
