//! How much a model relies on each column.

use schuss_core::summary::Importance;
use schuss_core::{Result, Run};

use crate::metrics::Judged;
use crate::validation::in_parallel;
use crate::{Labelled, Predictions, Predictor};

/// The rise in loss when each column in turn (or each of `columns`) is shuffled among the rows,
/// `repeats` times over; the largest first. Use rows that the model has not learnt from.
///
/// Columns that say the same thing cover for each other, so each of them can look unimportant.
pub fn permutation_importance<D: Labelled>(
    model: &dyn Predictor<D>,
    data: &D,
    columns: Option<&[usize]>,
    repeats: usize,
    run: &Run,
) -> Result<Vec<Importance>> {
    let (rows, repeats) = (data.row_count(), repeats.max(1));
    let own_row: Vec<usize> = (0..rows * repeats).map(|i| i % rows).collect();
    let (intact, repeated) = (model.predictions(data, run)?.take(&own_row), data.subset(&own_row));
    let wanted = data
        .feature_names()
        .into_iter()
        .enumerate()
        .filter(|(index, _)| columns.is_none_or(|only| only.contains(index)));
    let mut importance = in_parallel(wanted, run, |(index, column), run| {
        let mut rng = run.rng(0);
        let sources: Vec<usize> = (0..repeats).flat_map(|_| rng.permutation(rows)).collect();
        let shuffled: Predictions = model.predictions(&repeated.with_column_from(index, &sources)?, run)?;
        let rise = Judged::on(&repeated, &shuffled)?.gain_of(&intact);
        // Repeats of a row are not independent. Groups allow for that; without them, assume the worst.
        let dependence = if data.groups().is_some() { 1.0 } else { (repeats as f64).sqrt() };
        Ok(Importance { column, rise: rise.mean, error: rise.error * dependence })
    })?;
    importance.sort_by(|a, b| b.rise.total_cmp(&a.rise));
    Ok(importance)
}
