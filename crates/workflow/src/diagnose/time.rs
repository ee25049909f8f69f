//! Rows that drift in time: seeing it, and measuring how the error moves.

use schuss_core::summary::{Finding, FindingKind, Metric, Period, Scores, figure};
use schuss_core::{Result, Run};
use schuss_table::{Cells, Column, Kind, Table};

use super::{Probes, is_learnable};
use crate::metrics::Judged;
use crate::split::{Fold, Splitter};
use crate::statistics::{pick, thinned};
use crate::validation::in_parallel;
use crate::{Dataset, Labelled, Predictions};

const LEAST_ROWS: usize = 80;
const MOST_ROWS: usize = 20_000;
/// Not knowing the period must cost this share of the loss, and this many standard errors.
const LEAST_COST: f64 = 0.05;
const LEAST_Z: f64 = 3.0;

/// The column along which the rows of `data` drift, if any, with the evidence. `table` is the
/// table that `data` was made from.
///
/// Two models predict the same late rows from equally many others: one only from earlier rows,
/// one from rows of all times. Where rows drift, the second looks better than it would be.
pub fn drift_in_time(data: &Dataset, table: &Table, probes: Probes<'_>, run: &Run) -> Result<Option<Finding>> {
    let data = data.subset(&run.rng(0).sample(data.row_count(), MOST_ROWS));
    let mut clocks: Vec<(bool, &Column)> =
        data.features().columns().filter(|c| tells_time(c)).map(|c| (!is_in_order(c), c)).collect();
    clocks.sort_by_key(|(shuffled, _)| *shuffled);
    for (_, clock) in clocks.into_iter().take(2).filter(|_| data.row_count() >= LEAST_ROWS) {
        let Some([earlier, mixed, late]) = arrange(&data, &data.clone().ordered_by(table, clock.name())?, run) else {
            continue;
        };
        let tasks =
            [probes.straight, probes.flexible].into_iter().flat_map(|probe| [(probe, &earlier), (probe, &mixed)]);
        let predicted =
            in_parallel(tasks, run, |(probe, train), run| probe.trained_on(train, run)?.predictions(&late, run))?;
        for pair in predicted.chunks_exact(2) {
            let (forward, random) = (Judged::on(&late, &pair[0])?, Judged::on(&late, &pair[1])?);
            let cost = forward.gain_of(&pair[1]);
            if cost.z() > LEAST_Z && cost.mean > LEAST_COST * random.loss() {
                let message = format!(
                    "The rows drift along \"{}\": on late rows, a quick model's {} is {} when it has seen other rows of their period, \
                     as in a random split, but {} when it has seen only earlier ones. So the latest rows are the test, validation \
                     keeps to the order of time, and the intervals allow for how the error moves between periods.",
                    clock.name(),
                    Metric::loss(data.target().task()).label(),
                    figure(random.loss()),
                    figure(forward.loss()),
                );
                return Ok(Some(Finding::note(FindingKind::TimeOrder, message).in_columns([clock.name()])));
            }
        }
    }
    Ok(None)
}

/// Earlier rows, equally many of all times, and late rows that are in neither.
fn arrange(data: &Dataset, ordered: &Dataset, run: &Run) -> Option<[Dataset; 3]> {
    let Fold { train: earlier, validation: later } = Splitter::of(ordered).holdout(0.3).ok()?;
    let halves = Splitter::of(&data.subset(&later)).seed(run.seed()).holdout(0.5).ok()?;
    let [shown, late] = [halves.train, halves.validation].map(|half| pick(&later, &half));
    let mixed = [thinned(&earlier, earlier.len().saturating_sub(shown.len()), run.rng(1)), shown].concat();
    let parts = [earlier, mixed, late].map(|rows| data.subset(&rows));
    parts[..2].iter().all(|part| is_learnable(part.target())).then_some(parts)
}

/// Whether a column may say when a row happened. New rows do not have later dates of birth.
fn tells_time(column: &Column) -> bool {
    let name = column.name().to_lowercase();
    let named = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let clock_words = ["time", "date", "year", "month", "week", "day", "period", "quarter", "epoch"];
    let could = match column.kind() {
        Kind::Date => true,
        Kind::Number => (named(&clock_words) || name == "t" || name == "ts") && is_in_order(column),
        _ => false,
    };
    could && 10 * column.missing() <= column.len() && !named(&["birth", "born", "dob", "built", "founded"])
}

/// Whether the file is sorted by this column, either way.
fn is_in_order(column: &Column) -> bool {
    let (Cells::Numbers(values) | Cells::Dates(values)) = column.cells() else { return false };
    let present = || values.iter().filter(|value| !value.is_nan());
    present().is_sorted() || present().rev().is_sorted()
}

/// Scores in consecutive stretches of time: each validation fold, then each half of the test rows.
#[derive(Clone, Debug, Default)]
pub struct Periods {
    /// The scores, for widening intervals.
    pub scores: Vec<Scores>,
    /// The losses, for a plot.
    pub losses: Vec<Period>,
}

impl Periods {
    /// Adds the rows of `data` as one stretch, or if they are `test` rows as two. `clock` is the column
    /// of times in the table that `data` was made from.
    pub fn add(
        &mut self,
        data: &Dataset,
        predictions: &Predictions,
        clock: &Column,
        metrics: &[Metric],
        test: bool,
    ) -> Result<()> {
        let Some(times) = data.times() else { return Ok(()) };
        let halves = test.then(|| Splitter::of(data).parts(&[0.5, 0.5]).ok()).flatten();
        for rows in halves.unwrap_or_else(|| vec![(0..data.row_count()).collect()]) {
            let first = rows.iter().copied().min_by(|&a, &b| times[a].total_cmp(&times[b])).unwrap_or(0);
            let (part, predicted) = (data.subset(&rows), predictions.take(&rows));
            let judged = Judged::on(&part, &predicted)?;
            self.scores.push(judged.scores(metrics));
            self.losses.push(Period {
                from: clock.text(data.origins()[first]),
                rows: rows.len(),
                loss: judged.loss(),
                test,
            });
        }
        Ok(())
    }
}
