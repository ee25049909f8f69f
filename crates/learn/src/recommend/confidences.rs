//! A users × items matrix of confidences.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use schuss_core::{Error, Features, Matrix, Result, Run};
use schuss_kernels::distances::Compressed;
use schuss_kernels::sparse::{SparseRow, SparseRows};

/// Beside a larger confidence, single precision loses the pairs of confidence 1.
const MOST: f64 = 1e9;

/// Gives `work` some rows of `x` as sparse ones.
pub(super) fn with_pairs<T>(x: &Matrix<'_>, rows: Range<usize>, work: impl FnOnce(SparseRows<'_>) -> T) -> T {
    match x.block(rows, &mut Vec::new()) {
        Features::Sparse(rows) => work(rows),
        Features::Dense(rows) => work(Compressed::new(Features::Dense(rows), x.columns()).view()),
    }
}

fn for_each_user(x: &Matrix<'_>, users: Range<usize>, mut visit: impl FnMut(usize, SparseRow<'_>)) {
    for first in users.clone().step_by(x.block_rows()) {
        let block = first..users.end.min(first + x.block_rows());
        with_pairs(x, block.clone(), |rows| block.zip(rows.iter()).for_each(|(user, row)| visit(user, row)));
    }
}

/// Fails at the first confidence that is negative, too large or no number.
pub(super) fn require_confidences(x: &Matrix<'_>, run: &Run) -> Result<()> {
    let step = 16 * x.block_rows();
    run.try_map((0..x.rows()).step_by(step), |first| {
        let mut fault = None;
        for_each_user(x, first..x.rows().min(first + step), |user, row| {
            fault = fault.or_else(|| Some((user, row.iter().find(|(_, value)| !(0.0..=MOST).contains(value))?)));
        });
        let Some((user, (item, value))) = fault else { return Ok(()) };
        Err(Error::data(format!(
            "the confidence at row {user}, column {item} (counted from 0) is {value:?}, but it must be from 0 to {MOST:e}"
        ))
        .with_help("give each pair that was seen a positive number, such as 1 + 10 · ln(1 + count), and leave out the rest"))
    })?;
    Ok(())
}

/// The items × users matrix, sparse and in single precision.
pub(super) fn by_item(x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
    // Each part counts every item. The result is the same for any number of parts.
    let step = x.rows().div_ceil((x.stored() / x.columns().max(1 << 14)).clamp(1, run.threads()));
    let parts = (0..x.rows()).step_by(step).map(|first| first..x.rows().min(first + step));
    let mut places = run.map(parts.clone(), |part| {
        let mut counts = vec![0; x.columns()];
        for_each_user(x, part, |_, row| row.indices.iter().for_each(|&item| counts[item as usize] += 1));
        counts
    });
    let (mut offsets, mut total) = (vec![0], 0);
    for item in 0..x.columns() {
        places.iter_mut().for_each(|places| total += std::mem::replace(&mut places[item], total));
        offsets.push(total);
    }
    // The parts write to different places of the same lists.
    let list = || (0..total).map(|_| AtomicU32::new(0)).collect::<Vec<_>>();
    let (users, confidences) = run.join(list, list);
    run.map(parts.zip(places), |(part, mut places)| {
        for_each_user(x, part, |user, row| {
            for (item, confidence) in row.iter() {
                users[places[item]].store(user as u32, Ordering::Relaxed);
                confidences[places[item]].store((confidence as f32).to_bits(), Ordering::Relaxed);
                places[item] += 1;
            }
        });
    });
    let confidences: Vec<f32> = confidences.into_iter().map(|bits| f32::from_bits(bits.into_inner())).collect();
    Matrix::sparse(x.rows(), offsets, users.into_iter().map(AtomicU32::into_inner).collect::<Vec<_>>(), confidences)
}
