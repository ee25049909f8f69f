//! Checking, visiting and shifting the rows of a matrix, whether it is dense or sparse.

use std::ops::Range;

use schuss_core::{Block, Error, Features, Matrix, Model, Result, Run};
use schuss_kernels::distances::Compressed;
use schuss_kernels::sparse::{SparseRow, SparseRows};
use serde::Serialize;

/// What [`Model::apply`] checks, for the ways in that do not pass through it.
pub(crate) fn require_inputs(model: &impl Model, x: &Matrix<'_>) -> Result<()> {
    match (x.columns(), model.inputs()) {
        (given, needed) if given == needed => Ok(()),
        (given, needed) => {
            Err(Error::data(format!("the input has {given} columns, but the model was trained on {needed}")))
        }
    }
}

/// Calls `visit` with the number and the stored values of each of `rows`; a dense row stores all.
pub(crate) fn each_row(x: &Matrix<'_>, rows: Range<usize>, mut visit: impl FnMut(usize, SparseRow<'_>)) {
    let mut scratch = Vec::new();
    match x.block(rows.clone(), &mut scratch) {
        Features::Sparse(stored) => rows.zip(stored.iter()).for_each(|(number, row)| visit(number, row)),
        Features::Dense(values) => {
            let indices: Vec<u32> = (0..x.columns() as u32).collect();
            rows.zip(values.chunks_exact(x.columns().max(1)))
                .for_each(|(number, values)| visit(number, SparseRow { indices: &indices, values }));
        }
    }
}

/// Calls `visit` with each row's number and its non-zero numbers, whatever the layout.
pub(crate) fn each_compressed_row(x: &Matrix<'_>, mut visit: impl FnMut(usize, &[u32], &[f64])) {
    let (mut scratch, step) = (Vec::new(), x.block_rows());
    for start in (0..x.rows()).step_by(step) {
        let block = Compressed::new(x.block(start..x.rows().min(start + step), &mut scratch), x.columns());
        block.view().iter().enumerate().for_each(|(i, row)| visit(start + i, row.indices, row.values));
    }
}

/// The ranges of rows that make one task each.
pub(crate) fn tasks(x: &Matrix<'_>) -> impl Iterator<Item = Range<usize>> {
    let (rows, step) = (x.rows(), 4 * x.block_rows());
    (0..rows).step_by(step).map(move |start| start..rows.min(start + step))
}

/// The row and column of the first stored value for which `wrong(column, value)` holds.
pub(crate) fn find(
    x: &Matrix<'_>,
    run: &Run,
    wrong: impl Fn(usize, f64) -> bool + Sync,
) -> Result<Option<(usize, usize)>> {
    let firsts = run.try_map(tasks(x), |rows| {
        let mut first = None;
        each_row(x, rows, |number, row| {
            first = first.or_else(|| row.iter().find(|&(column, value)| wrong(column, value)).map(|at| (number, at.0)));
        });
        Ok(first)
    })?;
    Ok(firsts.into_iter().flatten().next())
}

/// Takes a number off each column of sparse rows. They stay sparse if only columns that are mostly filled move.
#[derive(Serialize)]
pub(crate) struct SparseShift {
    /// The columns that move, and what is added to each.
    moves: Vec<(usize, f64)>,
}

impl SparseShift {
    pub fn new(shift: &[f64]) -> Self {
        Self { moves: shift.iter().map(|by| -by).enumerate().filter(|&(_, by)| by != 0.0).collect() }
    }

    pub fn apply(&self, rows: SparseRows<'_>) -> Compressed {
        let (mut shifted, mut cells) = (Compressed::default(), Vec::new());
        for row in rows.iter() {
            cells.clear();
            cells.extend(row.iter().chain(self.moves.iter().copied()));
            cells.sort_by_key(|cell| cell.0);
            let columns = cells.chunk_by(|a, b| a.0 == b.0);
            shifted.push(columns.map(|same| (same[0].0, same.iter().map(|cell| cell.1).sum())));
        }
        shifted
    }

    /// Calls `work` with the block, shifted if it is sparse. The kernels shift dense rows as they read them.
    pub fn with_block(&self, block: &Block<'_>, work: impl FnOnce(&Block<'_>)) {
        match block.x {
            Features::Sparse(rows) if !self.moves.is_empty() => {
                work(&Block { x: Features::Sparse(self.apply(rows).view()), ..*block });
            }
            _ => work(block),
        }
    }
}
