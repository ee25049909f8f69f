//! What the jobs share when a table does not fit in memory.

use schuss_core::summary::{Finding, FindingKind, count};
use schuss_core::{Run, Shortage};
use schuss_table::TableFile;

/// The note on what was `done` on a sample, with the sentence on what the `rest` of the rows gave.
pub(crate) fn finding(file: &TableFile, done: &str, rest: &str) -> Option<Finding> {
    let Shortage { rows, allowed, needed } = file.cache()?.shortage();
    let (sampled, rows) = (count(file.held().rows()), count(rows));
    let message = format!(
        "{done} on a random sample of {sampled} of the {rows} rows. {rest}, read from disk. Holding \
         them would take about {needed}, and the budget is {allowed}; --memory changes that."
    );
    Some(Finding::note(FindingKind::Sample, message))
}

/// The run for the work on a sample, which takes memory for each thread.
pub(crate) fn run_within_budget(file: &TableFile, run: &Run) -> Run {
    const THREAD_BYTES: usize = 256 << 20;
    let most = file.cache().map_or(usize::MAX, |cache| (cache.shortage().allowed.bytes() / THREAD_BYTES).max(2));
    run.clone().with_threads(run.threads().min(most))
}
