//! Finds a last row that is no record, but the sums of the rows above it.

use std::ops::Range;

use super::notes::{layout_note, listing};
use crate::{Cells, Column, Kind, Note, Table};

/// A note on such rows, each the last of its file, if there are any.
pub(super) fn find(table: &Table) -> Option<Note> {
    let starts = table.places.0.iter().map(|(before, _)| table.lines.partition_point(|line| line <= before));
    let borders = Vec::from_iter([0].into_iter().chain(starts).chain([table.rows()]));
    let rows = borders.windows(2).filter(|file| file[1] > file[0] && sums_up(table, file[0]..file[1] - 1));
    let rows = Vec::from_iter(rows.map(|file| file[1] - 1));
    let places = listing(rows.iter().map(|&row| table.place(row)), rows.len());
    let lines = Vec::from_iter(rows.iter().map(|&row| table.lines[row]));
    (!rows.is_empty()).then(|| Note { lines, ..layout_note(format!("Skipped the totals on {places}.")) })
}

/// Whether the row after these has the sum of a column, and says "total" or has a gap where none of them has.
fn sums_up(table: &Table, above: Range<usize>) -> bool {
    let last = above.end;
    let is_marked = |column: &Column| match column.is_gap(last) {
        true => above.clone().all(|row| !column.is_gap(row)),
        false => {
            column.text(last).to_lowercase().split(|mark: char| !mark.is_alphabetic()).any(|word| WORDS.contains(&word))
        }
    };
    let is_sum = |column: &Column| {
        let Cells::Numbers(values) = column.cells() else { return false };
        let terms = || values[above.clone()].iter().filter(|value| value.abs() > 0.0);
        // The total may be of more digits than are shown.
        terms().nth(2).is_some() && (terms().sum::<f64>() - values[last]).abs() < 1e-4 * values[last].abs()
    };
    let numbers = || table.columns().filter(|column| column.kind() == Kind::Number && !column.is_gap(last));
    // Among many columns, one may have the sum by chance.
    table.columns().any(is_marked) && 10 * numbers().filter(|column| is_sum(column)).count() > numbers().count()
}

const WORDS: [&str; 9] = ["total", "totals", "sum", "summe", "gesamt", "totale", "totaal", "suma", "合計"];
