//! Numbers, such as -200 or 999, that probably stand for a gap.

use std::collections::BTreeMap;

use schuss_core::summary::{Finding, FindingKind, count};
use schuss_table::{Cells, Kind, Table};
use schuss_workflow::diagnose::{agreeing, listed};

/// A finding for each such number. It is a problem if the `target` has it.
pub fn stand_ins(table: &Table, target: Option<&str>) -> Vec<Finding> {
    let mut found = BTreeMap::<String, (Vec<&str>, Vec<bool>)>::new();
    for column in table.columns().filter(|column| column.kind() == Kind::Number) {
        let Cells::Numbers(values) = column.cells() else { continue };
        for value in [1.0, -1.0].into_iter().filter_map(|side| at_the_end(values, side)) {
            let (columns, rows) =
                found.entry(value.to_string()).or_insert_with(|| (Vec::new(), vec![false; values.len()]));
            columns.push(column.name());
            rows.iter_mut().zip(values).for_each(|(has_it, cell)| *has_it |= *cell == value);
        }
    }
    let finding = |(value, (columns, rows)): (String, (Vec<&str>, Vec<bool>))| {
        let rows = Vec::from_iter((0..rows.len()).filter(|&row| rows[row]));
        let message = format!(
            "{value} may stand for a gap in {}: it is far from the other values, in {} {} from {} on. It was read \
             as a number. If it is a gap, add --missing {value}.",
            listed(&columns),
            count(rows.len()),
            agreeing(rows.len(), "row", "rows"),
            table.place(rows[0]),
        );
        let finding =
            if target.is_some_and(|target| columns.contains(&target)) { Finding::problem } else { Finding::note };
        finding(FindingKind::StandIn, message)
            .in_columns(columns)
            .on_lines(rows.iter().map(|&row| table.lines()[row]).collect())
    };
    found.into_iter().map(finding).collect()
}

/// Whether people choose such a number as a marker: nines, a round one below zero, or the end of an integer type.
fn is_customary(value: f64) -> bool {
    let text = value.abs().to_string().replace('.', "");
    let is_nines = value.abs() >= 9.0
        && text.trim_start_matches('9').len() <= usize::from(text.len() > 2 && text.ends_with(['7', '8']));
    let is_round = value <= -1.0 && text.trim_end_matches('0').len() == 1;
    is_nines || is_round || [32767.0, -32768.0, 65535.0, 2147483647.0, -2147483648.0].contains(&value)
}

/// The greatest value, or with a `side` of -1 the least, if it is a stand-in.
fn at_the_end(values: &[f64], side: f64) -> Option<f64> {
    let end = values.iter().map(|value| side * value).reduce(f64::max)?;
    is_customary(side * end).then_some(())?;
    let mut others = Vec::from_iter(values.iter().map(|value| side * value).filter(|&value| value < end));
    others.sort_unstable_by(|a, b| b.total_cmp(a));
    let repeats = values.iter().filter(|&&value| side * value == end).count();
    let tallies = || others.chunk_by(|a, b| a == b).map(<[f64]>::len);
    let (different, nearest) = (tallies().count(), *others.first()?);
    // The far end may have a stand-in of its own.
    let (gap, range) = (end - nearest, nearest - others[others.len() * 19 / 20]);
    let is_spike = repeats >= 3 * tallies().take(3).max()?;
    let is_only_negative = side < 0.0 && end > 0.0 && nearest <= 0.0;
    let is_far = different >= 2 && gap >= 5.0 * range && range > 0.0 && (repeats >= 2 || end >= 99.0);
    let stands_out = different >= 10 && is_spike && (gap >= 0.2 * range || is_only_negative);
    let is_alone = different >= 3 && is_only_negative && end >= 9.0 && repeats >= 2;
    (is_far || stands_out || is_alone).then_some(side * end)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is found among the `usual` values, each `times` over, and the `extra` ones.
    fn found(usual: impl Iterator<Item = i32>, times: usize, extra: &[f64]) -> Vec<f64> {
        let values = [&Vec::from_iter(usual.map(f64::from)).repeat(times), extra, &[f64::NAN]].concat();
        [1.0, -1.0].into_iter().filter_map(|side| at_the_end(&values, side)).collect()
    }

    #[test]
    fn a_marker_apart_from_the_rest_is_found() {
        assert_eq!(found(0..30, 5, &[999.0]), [999.0]);
        assert_eq!(found(1..6, 40, &[99.0; 4]), [99.0]);
        assert_eq!(found(-5..45, 3, &[-200.0; 20]), [-200.0]);
        assert_eq!(found(2..1500, 1, &[-200.0; 2]), [-200.0]);
        assert_eq!(found(1..800, 1, &[-1.0; 50]), [-1.0]);
        assert_eq!(found(18..80, 2, &[99.0; 9]), [99.0]);
        assert_eq!(found(0..50, 9, &[-999.9, 9999.0]), [9999.0, -999.9]);
    }

    #[test]
    fn an_ordinary_end_is_not() {
        assert!(found(0..100, 5, &[]).is_empty());
        assert!(found(-1..2, 50, &[]).is_empty());
        assert!(found(-10..40, 5, &[]).is_empty());
        assert!(found((1..=10).map(|step| 100 * step - 1), 20, &[]).is_empty());
        assert!(found(0..30, 5, &[1234.0; 9]).is_empty());
        assert!(found(0..1, 50, &[99.0; 9]).is_empty());
    }
}
