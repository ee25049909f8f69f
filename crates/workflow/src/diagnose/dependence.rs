//! Partial dependence: how the mean prediction follows one column.

use schuss_core::summary::Dependence;
use schuss_core::{Result, Run};
use schuss_table::{Cells, Column, Kind, Profile, shorten};

use super::Case;
use crate::statistics::{Estimate, quantile};
use crate::validation::in_parallel;
use crate::{Dataset, Labelled};

const COLUMNS: usize = 4;
const ROWS: usize = 128;
const VALUES: usize = 16;
const LEVELS: usize = 8;
const SECONDS_PER_YEAR: f64 = 365.2425 * 86_400.0;

pub(super) fn measure(case: &Case<'_>, run: &Run) -> Result<Vec<Dependence>> {
    let columns = case
        .importance
        .iter()
        .filter(|each| each.rise > 0.0)
        .filter_map(|each| case.development.features().column(&each.column).ok());
    let sample = case.development.subset(&run.rng(0).sample(case.development.row_count(), ROWS));
    let curves =
        in_parallel(columns.filter(|column| column.kind() != Kind::Text).take(COLUMNS), run, |column, run| {
            follow(case, &sample, column, run)
        })?;
    Ok(curves.into_iter().flatten().collect())
}

/// Rows of `column` that hold the values to try: its commonest levels, or evenly spread quantiles.
fn rows_to_try(column: &Column) -> Vec<usize> {
    match column.cells() {
        Cells::Labels { codes, levels } => {
            let first_row = |name: &str| {
                codes.iter().position(|&code| levels.get(code as usize).is_some_and(|level| level == name))
            };
            Profile::of(column).levels.iter().take(LEVELS).filter_map(|(name, _)| first_row(name)).collect()
        }
        Cells::Numbers(values) | Cells::Dates(values) => {
            let present = Profile::sorted_values(column);
            let mut chosen = present.clone();
            chosen.dedup();
            if chosen.len() > 2 * VALUES {
                chosen =
                    (0..VALUES).map(|k| quantile(&present, 0.02 + 0.96 * k as f64 / (VALUES - 1) as f64)).collect();
                chosen.dedup();
            }
            chosen.iter().filter_map(|wanted| values.iter().position(|value| value == wanted)).collect()
        }
    }
}

fn follow(case: &Case<'_>, sample: &Dataset, column: &Column, run: &Run) -> Result<Option<Dependence>> {
    let (tried, rows) = (rows_to_try(column), sample.row_count());
    if tried.len() < 2 {
        return Ok(None);
    }
    let repeated = sample.subset(&(0..rows * tried.len()).map(|i| i % rows).collect::<Vec<_>>());
    let forced = column.take(&(0..rows * tried.len()).map(|i| tried[i / rows]).collect::<Vec<_>>());
    let predictions =
        case.model.predictions(&repeated.with_features(repeated.features().clone().with_column(forced)?), run)?;
    let curve = |output: usize| {
        let mean = |k: usize| {
            Estimate::of(
                &(0..rows).map(|i| predictions.row(k * rows + i)[output]).collect::<Vec<_>>(),
                sample.weights(),
                None,
            )
            .mean
        };
        (output, (0..tried.len()).map(mean).collect::<Vec<f64>>())
    };
    // Of many classes, the one that this column moves most.
    let swing =
        |curve: &[f64]| curve.iter().copied().fold(f64::MIN, f64::max) - curve.iter().copied().fold(f64::MAX, f64::min);
    let (output, means) = match predictions.classes() {
        None => curve(0),
        Some(2) => curve(case.tested.threshold().positive),
        Some(classes) => (0..classes).map(curve).max_by(|a, b| swing(&a.1).total_cmp(&swing(&b.1))).unwrap_or_default(),
    };
    let positions = match column.cells() {
        Cells::Numbers(values) => tried.iter().map(|&row| values[row]).collect(),
        Cells::Dates(seconds) => tried.iter().map(|&row| 1970.0 + seconds[row] / SECONDS_PER_YEAR).collect(),
        Cells::Labels { .. } => Vec::new(),
    };
    let label = |&row: &usize| match column.cells() {
        Cells::Numbers(values) => Profile::show_value(Kind::Number, values[row]),
        _ => shorten(&column.text(row), 40),
    };
    Ok(Some(Dependence {
        column: column.name().to_owned(),
        class: predictions.classes().map(|_| sample.class_name(output).to_owned()),
        labels: tried.iter().map(label).collect(),
        positions,
        predictions: means,
    }))
}
