//! Which columns, and which pairs of them, have to do with the target.

use schuss_core::summary::Importance;
use schuss_core::{Result, Run, Target};
use schuss_table::recipe::{Derived, Operation};
use schuss_table::{Cells, Column, Kind};

use crate::importance::permutation_importance;
use crate::split::Fold;
use crate::statistics::{numbered, quantile, sorted, thinned};
use crate::{Dataset, Labelled, Predictions, Trainer};

/// Bins are placed and judged on at most this many rows.
const MOST_ROWS: usize = 20_000;

/// For each row a bin: one of `ranges` ranges of about equal rows, or its label; gaps are a bin too.
pub(super) fn bins_of(column: &Column, ranges: usize) -> (Vec<u32>, usize) {
    let (Cells::Numbers(values) | Cells::Dates(values)) = column.cells() else {
        return numbered((0..column.len()).map(|row| column.key(row)));
    };
    let edges = edges_of(values, ranges);
    let bin = |&value: &f64| if value.is_nan() { edges.len() + 1 } else { edges.partition_point(|&edge| edge < value) };
    (values.iter().map(|value| bin(value) as u32).collect(), edges.len() + 2)
}

/// The largest value of each range but the last.
pub(super) fn edges_of(values: &[f64], ranges: usize) -> Vec<f64> {
    let present = sorted(values.iter().step_by(values.len() / 4096 + 1).copied().filter(|value| !value.is_nan()));
    let mut edges: Vec<f64> =
        (1..ranges).filter(|_| !present.is_empty()).map(|k| quantile(&present, k as f64 / ranges as f64)).collect();
    edges.dedup();
    edges
}

/// The share of the variance of `values` that the bins' means explain, less what chance would.
fn explained(values: &[f64], (bins, count): &(Vec<u32>, usize)) -> f64 {
    let (rows, mean) = (values.len() as f64, values.iter().sum::<f64>() / values.len() as f64);
    let mut sums = vec![(0.0, 0.0); *count];
    for (value, &bin) in values.iter().zip(bins) {
        sums[bin as usize] = (sums[bin as usize].0 + value - mean, sums[bin as usize].1 + 1.0);
    }
    sums.retain(|(_, size)| *size > 0.0);
    let total: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let within = total - sums.iter().map(|(sum, size)| sum * sum / size).sum::<f64>();
    let share = 1.0 - (within / (rows - sums.len() as f64)) / (total / (rows - 1.0));
    if share.is_finite() && 2 * sums.len() <= values.len() { share } else { 0.0 }
}

/// The numbers, or for each of the first few classes whether a row has it; less `predictions` if given.
fn responses(target: &Target<'_>, predictions: Option<&Predictions>) -> Vec<Vec<f64>> {
    let predicted = |row: usize, output: usize| predictions.map_or(0.0, |predictions| predictions.row(row)[output]);
    let Some(classes) = target.classes() else {
        return vec![target.numbers().iter().enumerate().map(|(row, y)| y - predicted(row, 0)).collect()];
    };
    let has = |class: usize| {
        target
            .codes()
            .iter()
            .enumerate()
            .map(|(row, &own)| f64::from(own as usize == class) - predicted(row, class))
            .collect()
    };
    (0..if classes == 2 { 1 } else { classes.min(12) }).map(has).collect()
}

/// Every feature column's position, those that explain most of the target by themselves first.
pub(super) fn by_solo_strength(data: &Dataset, run: &Run) -> Vec<usize> {
    let data = data.subset(&run.rng(0).sample(data.row_count(), MOST_ROWS));
    let (responses, ranges) = (responses(data.target(), None), (data.row_count() / 10).clamp(2, 32));
    let strengths = run.map(data.features().columns(), |column| {
        let bins = bins_of(column, ranges);
        responses.iter().map(|values| explained(values, &bins)).sum::<f64>()
    });
    let mut order: Vec<usize> = (0..strengths.len()).collect();
    order.sort_by(|&a, &b| strengths[b].total_cmp(&strengths[a]));
    order
}

/// The columns' importance to a model trained on one fold, measured on that fold's validation rows.
///
/// The work grows with the square of the columns, so of very many only those that are strongest
/// by themselves are shuffled.
pub fn important_columns(
    trainer: &dyn Trainer<Dataset>,
    data: &Dataset,
    fold: &Fold,
    run: &Run,
) -> Result<Vec<Importance>> {
    const MOST_COLUMNS: usize = 100;
    const CELLS_PREDICTED: usize = 4_000_000;
    let train = data.subset(&fold.train);
    let model = trainer.trained_on(&train, run)?;
    let width = data.features().columns().len();
    let mut columns: Vec<usize> =
        if width > MOST_COLUMNS { by_solo_strength(&train, run) } else { (0..width).collect() };
    columns.truncate(MOST_COLUMNS);
    let budget = (CELLS_PREDICTED / (width * columns.len()).max(1)).clamp(200, 3000);
    let rows = thinned(&fold.validation, budget, run.rng(0));
    permutation_importance(&*model, &data.subset(&rows), Some(&columns), (budget / rows.len()).min(5), run)
}

/// Sums, differences, products and ratios of important columns that explain some of what
/// `predictions` get wrong on `data`; the most promising first.
pub fn promising_pairs(
    data: &Dataset,
    predictions: &Predictions,
    importance: &[Importance],
    run: &Run,
) -> Result<Vec<Derived>> {
    const COLUMNS_PAIRED: usize = 8;
    const MOST_PAIRS: usize = 6;
    let rows = run.rng(0).sample(data.row_count(), MOST_ROWS);
    let (data, errors) = (data.subset(&rows), responses(&data.target().take(&rows), Some(&predictions.take(&rows))));
    let table = data.features();
    let varied = |name: &&String| {
        table.column(name).is_ok_and(|c| c.kind() == Kind::Number && numbered(bins_of(c, 16).0.iter()).1 > 4)
    };
    let names: Vec<&String> = importance.iter().map(|each| &each.column).filter(varied).take(COLUMNS_PAIRED).collect();
    let pairs =
        names.iter().enumerate().flat_map(|(i, &a)| names[i + 1..].iter().map(move |&b| [a.clone(), b.clone()]));
    let ranges = (rows.len() / 100).clamp(3, 64);
    let best_of_each = run.try_map(pairs, |columns| {
        let mut best: Option<(f64, Derived)> = None;
        for operation in Operation::ALL {
            let derived = Derived { columns: columns.clone(), operation };
            let bins = bins_of(&derived.column(table)?, ranges);
            let share = errors.iter().map(|values| explained(values, &bins)).sum::<f64>() / errors.len() as f64;
            if table.column(&derived.name()).is_err() && best.as_ref().is_none_or(|(most, _)| share > *most) {
                best = Some((share, derived));
            }
        }
        Ok(best)
    })?;
    // Two standard deviations of what chance explains.
    let chance = 2.0 * (2.0 * ranges as f64).sqrt() / rows.len() as f64;
    let mut found: Vec<(f64, Derived)> =
        best_of_each.into_iter().flatten().filter(|(share, _)| *share > chance).collect();
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(found.into_iter().take(MOST_PAIRS).map(|(_, derived)| derived).collect())
}
