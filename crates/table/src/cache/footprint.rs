//! How much memory a job takes for the rows that it holds.

use schuss_core::Memory;

use crate::{Cells, Column, ColumnSpec, Kind};

/// Models are compared on at most about so many rows, but several at once and with the most features.
const TRIAL_ROWS: usize = 75_000;
/// Up to so many columns of numbers are tried with a feature for each stretch of their range.
const MOST_CURVED: usize = 200;

/// An estimate of the most that any job takes: the table, its splits, its features and the learners' state.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    /// The bytes of a row in a table.
    pub(crate) cells: usize,
    per_row: usize,
    per_trial_row: usize,
}

impl Footprint {
    /// For rows like those of these columns.
    pub fn of<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Self {
        Self::sum(columns.into_iter().map(|column| match column.cells() {
            Cells::Labels { levels, .. } => {
                let length = levels.iter().map(String::len).sum::<usize>() / levels.len().max(1);
                (column.kind(), levels.len(), length, 4 + (length + 32) * levels.len() / column.len().max(1))
            }
            _ => (column.kind(), 0, 0, 8),
        }))
    }

    /// The same with each row's scores and probabilities, if the `target` may hold classes.
    #[must_use]
    pub fn predicting(self, target: &Column) -> Self {
        /// Up to so many different numbers may be the codes of classes.
        const MOST_CODES: usize = 50;
        let values = (0..target.len()).map(|row| target.key(row)).collect::<foldhash::HashSet<_>>().len();
        let classes = if target.kind() == Kind::Category || values <= MOST_CODES { values } else { 0 };
        Self { per_row: self.per_row + 32 * classes, per_trial_row: self.per_trial_row + 48 * classes, ..self }
    }

    /// For rows that are still to be read, whose texts are taken to be a few sentences.
    pub fn expected<'a>(specs: impl IntoIterator<Item = &'a ColumnSpec>) -> Self {
        Self::sum(specs.into_iter().map(|spec| match spec.kind {
            Kind::Text => (Kind::Text, 0, 200, 232),
            kind => (kind, spec.habits.level_count().unwrap_or(usize::MAX), 0, 8),
        }))
    }

    /// From each column's kind, number of levels, their mean length, and its bytes for a row.
    fn sum(columns: impl Iterator<Item = (Kind, usize, usize, usize)>) -> Self {
        let (mut cells, mut features, mut numbers) = (8, 0, 0);
        for (kind, levels, length, bytes) in columns {
            (cells, numbers) = (cells + bytes, numbers + usize::from(kind == Kind::Number));
            features += match kind {
                Kind::Number => 8,
                Kind::Date => 400,
                Kind::Category => 8 + 5 * levels.min(64),
                // A short text has a term for each run of a few characters, and a long one for each word.
                Kind::Text => 200 + 48 * length.min(500) + 4 * length,
                _ => 0,
            };
        }
        let curved = if numbers <= MOST_CURVED { 160 * numbers } else { 0 };
        Self { cells, per_row: 160 + 4 * cells + 3 * features, per_trial_row: 200 + 2 * cells + 4 * features + curved }
    }

    /// The budget that holds so many rows.
    pub fn memory(self, rows: usize) -> Memory {
        Memory::new(rows.saturating_mul(self.per_row).saturating_add(rows.min(TRIAL_ROWS) * self.per_trial_row))
    }

    /// The most rows that a budget holds. No job makes do with fewer than a hundred.
    pub fn rows(self, memory: Memory) -> usize {
        let beyond_trials = memory.bytes().saturating_sub(TRIAL_ROWS * self.per_trial_row) / self.per_row;
        (memory.bytes() / (self.per_row + self.per_trial_row)).max(beyond_trials).max(100)
    }

    /// The most rows that a model is applied to at once.
    pub fn applied_rows(self, memory: Memory) -> usize {
        (memory.bytes() / (self.per_row + self.per_trial_row / 2)).max(100)
    }
}
