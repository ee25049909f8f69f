//! Making a transformer's output, dense or sparse, row by row.

use schuss_core::{Error, Matrix, Output, Result, Run};
use schuss_kernels::sparse::SparseRow;

use crate::matrices::{each_row, find, tasks};

/// The most numbers that a transformer gives at once (8 GiB of them).
pub const MOST_OUTPUT_NUMBERS: usize = 1 << 30;

/// Fails unless `want` is what transformers give.
pub(super) fn require_embedding(want: Output) -> Result<()> {
    if want == Output::Embedding { Ok(()) } else { Err(want.refused_by("a transformer")) }
}

/// Fails if an output of so many numbers is past the limit.
pub(super) fn require_room(numbers: usize) -> Result<()> {
    if numbers <= MOST_OUTPUT_NUMBERS {
        return Ok(());
    }
    Err(Error::data(format!("the output would hold {numbers} numbers, and the limit is {MOST_OUTPUT_NUMBERS}"))
        .with_help("make fewer columns, keep them sparse, or transform the rows in batches"))
}

/// Fails at the first infinity. NaN is a gap, and passes.
pub(crate) fn refuse_infinity(x: &Matrix<'_>, run: &Run) -> Result<()> {
    let Some((row, column)) = find(x, run, |_, value| value.is_infinite())? else { return Ok(()) };
    Err(Error::data(format!("the input holds infinity at row {row}, column {column} (counted from 0)"))
        .with_help("replace it by a finite number, or by NaN for a gap"))
}

/// `result`, unless it holds an infinity that was in `x` or that arithmetic on `x` reached.
pub(super) fn without_overflow(x: &Matrix<'_>, result: Matrix<'static>, run: &Run) -> Result<Matrix<'static>> {
    let Some((row, _)) = find(&result, run, |_, value| value.is_infinite())? else { return Ok(result) };
    refuse_infinity(x, run)?;
    Err(too_large(row))
}

pub(super) fn too_large(row: usize) -> Error {
    Error::data(format!("row {row} (counted from 0) is too large to transform without reaching infinity"))
        .with_help("rescale the columns first")
}

/// Applies `change(column, value)` to every cell. With `keeps_zeros`, sparse input stays sparse.
pub(super) fn map_cells(
    x: &Matrix<'_>,
    keeps_zeros: bool,
    run: &Run,
    change: impl Fn(usize, f64) -> f64 + Sync,
) -> Result<Matrix<'static>> {
    let width = x.columns();
    if x.is_sparse() && keeps_zeros {
        return map_rows(x, width, true, run, |_, row, out| {
            out.extend(row.iter().map(|(column, value)| (column, change(column, value))));
        });
    }
    if x.is_sparse() {
        require_room(x.rows().saturating_mul(width))?;
    }
    x.map_blocks(width, run, |rows, scratch, out| {
        for (row, out) in x.dense_block(rows, scratch).chunks_exact(width).zip(out.chunks_exact_mut(width)) {
            out.iter_mut().zip(row).enumerate().for_each(|(column, (out, &value))| *out = change(column, value));
        }
    })
}

/// Makes `width` columns. `make` gets a row's number and values, and adds its output's cells in
/// the order of their columns; the cells that it leaves out are 0.
pub(super) fn map_rows(
    x: &Matrix<'_>,
    width: usize,
    sparse: bool,
    run: &Run,
    make: impl Fn(usize, SparseRow<'_>, &mut Vec<(usize, f64)>) + Sync,
) -> Result<Matrix<'static>> {
    if !sparse {
        require_room(x.rows().saturating_mul(width))?;
        return x.map_blocks(width, run, |rows, _, out| {
            let (first, mut cells) = (rows.start, Vec::new());
            each_row(x, rows, |number, row| {
                make(number, row, &mut cells);
                cells.drain(..).for_each(|(column, value)| out[(number - first) * width + column] = value);
            });
        });
    }
    let parts = run.try_map(tasks(x), |rows| {
        let (mut ends, mut stored, mut cells) = (Vec::new(), (Vec::new(), Vec::new()), Vec::new());
        each_row(x, rows, |number, row| {
            make(number, row, &mut cells);
            stored.extend(cells.drain(..).filter(|cell| cell.1 != 0.0).map(|(column, value)| (column as u32, value)));
            ends.push(stored.0.len());
        });
        Ok((ends, stored))
    })?;
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::<u32>::new(), Vec::<f64>::new());
    for (ends, stored) in parts {
        offsets.extend(ends.iter().map(|end| indices.len() + end));
        indices.extend(stored.0);
        values.extend(stored.1);
    }
    Matrix::sparse(width, offsets, indices, values)
}
