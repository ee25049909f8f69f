//! Finds a last row that is no record, but the sums of the rows above it.

use std::ops::Range;

use super::notes::{layout_note, listing};
use crate::cache::Tally;
use crate::{Cells, Column, Kind, Note, Table};

/// A note on such rows, each the last of its file, if there are any.
pub(super) fn find(table: &Table) -> Option<Note> {
    let starts = table.places.0.iter().map(|(before, _)| table.lines.partition_point(|line| line <= before));
    let borders = Vec::from_iter([0].into_iter().chain(starts).chain([table.rows()]));
    let rows = borders.windows(2).filter(|file| file[1] > file[0] && sums_up(table, file[0]..file[1] - 1));
    let rows = Vec::from_iter(rows.map(|file| file[1] - 1));
    (!rows.is_empty()).then(|| note(table, &rows))
}

/// The table without such rows, and with the note.
pub(super) fn left_out(table: Table) -> Table {
    let Some(totals) = find(&table) else { return table };
    let rows = Vec::from_iter((0..table.rows()).filter(|&row| !totals.lines.contains(&table.lines[row])));
    let is_kept = |note: &&Note| note.lines.is_empty() || !note.lines.iter().all(|line| totals.lines.contains(line));
    Table { notes: table.notes.iter().filter(is_kept).chain([&totals]).cloned().collect(), ..table.take(&rows) }
}

/// The same for the `last` row of a table that is not in memory, given the tally of each column with that row in it.
pub(super) fn find_last(last: &Table, tallies: &[Tally]) -> Option<Note> {
    let sum = |at: usize, own: f64| Some(tallies[at].sum() - own);
    is_totals(last, 0, |at| tallies[at].gaps == 1, sum).then(|| note(last, &[0]))
}

fn note(table: &Table, rows: &[usize]) -> Note {
    let places = listing(rows.iter().map(|&row| table.place(row)), rows.len());
    let lines = Vec::from_iter(rows.iter().map(|&row| table.lines[row]));
    Note { lines, ..layout_note(format!("Skipped the totals on {places}.")) }
}

fn sums_up(table: &Table, above: Range<usize>) -> bool {
    let sum = |at: usize, _| {
        let Cells::Numbers(values) = table.columns[at].cells() else { return None };
        let terms = || values[above.clone()].iter().filter(|value| value.abs() > 0.0);
        terms().nth(2).map(|_| terms().sum())
    };
    is_totals(table, above.end, |at| above.clone().all(|row| !table.columns[at].is_gap(row)), sum)
}

/// Whether the `last` row has the `sum` of a column above it, and says "total" or has a gap where the column `is_full`.
fn is_totals(
    table: &Table,
    last: usize,
    is_full: impl Fn(usize) -> bool,
    sum: impl Fn(usize, f64) -> Option<f64>,
) -> bool {
    let is_marked = |(at, column): (usize, &Column)| match column.is_gap(last) {
        true => is_full(at),
        false => {
            column.text(last).to_lowercase().split(|mark: char| !mark.is_alphabetic()).any(|word| WORDS.contains(&word))
        }
    };
    let is_sum = |&(at, column): &(usize, &Column)| {
        let Cells::Numbers(values) = column.cells() else { return false };
        // The total may be of more digits than are shown.
        sum(at, values[last]).is_some_and(|sum| (sum - values[last]).abs() < 1e-4 * values[last].abs())
    };
    let numbers =
        || table.columns().enumerate().filter(|(_, column)| column.kind() == Kind::Number && !column.is_gap(last));
    // Among many columns, one may have the sum by chance.
    table.columns().enumerate().any(is_marked) && 10 * numbers().filter(is_sum).count() > numbers().count()
}

const WORDS: [&str; 9] = ["total", "totals", "sum", "summe", "gesamt", "totale", "totaal", "suma", "合計"];
