//! What a training column looked like, kept to notice when new rows differ.

use foldhash::HashSet;
use schuss_core::summary::{count, figure};
use serde::{Deserialize, Serialize};

use crate::{Cells, Column, ColumnSpec, GAP, Kind, date_text};

/// The values of a column are summed up by the ends of so many equal parts.
const PARTS: usize = 20;

/// How a column was read, and the distribution of its cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Profile {
    /// How it was read.
    pub spec: ColumnSpec,
    /// Its number of rows.
    pub rows: usize,
    /// Its number of gaps.
    pub gaps: usize,
    /// Numbers and dates: rising values from the least to the greatest, each with the number of
    /// cells at or below it. For text, the same of its length.
    pub quantiles: Vec<(f64, usize)>,
    /// Categories: every level with its number of rows, commonest first.
    pub levels: Vec<(String, usize)>,
}

impl Profile {
    /// Sums up a column.
    pub fn of(column: &Column) -> Self {
        let values = Self::sorted_values(column);
        let part_end = |part: usize| values.get(part * values.len().saturating_sub(1) / PARTS);
        let with_rank = |&value: &f64| (value, values.partition_point(|&other| other <= value));
        let mut quantiles: Vec<_> = (0..=PARTS).filter_map(part_end).map(with_rank).collect();
        quantiles.dedup();
        let levels = if column.kind() == Kind::Category { Self::counted_levels(column) } else { Vec::new() };
        Self { spec: column.spec().clone(), rows: column.len(), gaps: column.missing(), quantiles, levels }
    }

    /// Whether its counts and values could be a column's, as those from a file may not.
    pub fn is_consistent(&self) -> bool {
        let counts = self.quantiles.iter().map(|pair| pair.1).chain(self.levels.iter().map(|pair| pair.1));
        self.gaps <= self.rows
            && counts.into_iter().all(|count| count <= self.rows - self.gaps)
            && self.quantiles.is_sorted_by(|a, b| a.0 <= b.0 && a.1 <= b.1)
    }

    /// The numbers, dates or lengths of text in a column, rising.
    pub fn sorted_values(column: &Column) -> Vec<f64> {
        let mut values: Vec<f64> = match column.cells() {
            Cells::Numbers(values) | Cells::Dates(values) => values.iter().copied().filter(|x| !x.is_nan()).collect(),
            Cells::Labels { codes, levels } if column.kind() == Kind::Text => codes
                .iter()
                .filter(|&&code| code != GAP)
                .map(|&code| levels[code as usize].chars().count() as f64)
                .collect(),
            Cells::Labels { .. } => Vec::new(),
        };
        values.sort_unstable_by(f64::total_cmp);
        values
    }

    fn counted_levels(column: &Column) -> Vec<(String, usize)> {
        let Cells::Labels { codes, levels } = column.cells() else { return Vec::new() };
        let mut counts = vec![0; levels.len()];
        codes.iter().filter(|&&code| code != GAP).for_each(|&code| counts[code as usize] += 1);
        let mut seen: Vec<_> =
            levels.iter().zip(counts).filter(|pair| pair.1 > 0).map(|(l, n)| (l.clone(), n)).collect();
        seen.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        seen
    }

    /// The rows of a column of categories whose level this profile lacks.
    pub fn unseen_rows(&self, column: &Column) -> Vec<usize> {
        let (Kind::Category, Cells::Labels { codes, levels }) = (self.spec.kind, column.cells()) else {
            return Vec::new();
        };
        let known: HashSet<&str> = self.levels.iter().map(|(name, _)| name.as_str()).collect();
        let unseen: Vec<bool> = levels.iter().map(|level| !known.contains(level.as_str())).collect();
        (0..codes.len()).filter(|&row| codes[row] != GAP && unseen[codes[row] as usize]).collect()
    }

    /// The rows of a column of numbers that lie outside this profile's range by more than its whole width.
    pub fn remote_rows(&self, column: &Column) -> Vec<usize> {
        let (Cells::Numbers(values), [(least, _), .., (greatest, _)]) = (column.cells(), &self.quantiles[..]) else {
            return Vec::new();
        };
        let (low, high) = (least - (greatest - least), greatest + (greatest - least));
        (0..values.len()).filter(|&row| values[row] < low || values[row] > high).collect()
    }

    /// The warning for so many [remote rows](Self::remote_rows), of which the first has `example` at `place`.
    pub fn remote_warning(&self, rows: usize, example: &str, place: &str) -> String {
        let (name, range, have) = (&self.spec.name, self.describe(), if rows == 1 { "row has" } else { "rows have" });
        format!(
            "{} {have} a value in {name:?} far outside the {range} of training, such as {example} on {place}. \
             Check its unit, and trust the prediction there less.",
            count(rows)
        )
    }

    /// One of the `quantiles` as a person reads it.
    pub fn show(&self, value: f64) -> String {
        Self::show_value(self.spec.kind, value)
    }

    /// A number or date from a column of this kind, as a person reads it.
    pub fn show_value(kind: Kind, value: f64) -> String {
        match kind {
            Kind::Date => date_text(value),
            _ if value.to_string().len() <= 7 => value.to_string(),
            _ => figure(value),
        }
    }

    /// The column's contents in a few words.
    pub fn describe(&self) -> String {
        const SHOWN: usize = 4;
        if let (Some(least), Some(greatest)) = (self.quantiles.first(), self.quantiles.last()) {
            let unit = if self.spec.kind == Kind::Text { " characters" } else { "" };
            let to = if least.0 < greatest.0 { format!(" to {}", self.show(greatest.0)) } else { String::new() };
            return format!("{}{to}{unit}", self.show(least.0));
        }
        let names: Vec<String> = self.levels.iter().take(SHOWN).map(|(name, _)| shorten(name, 24)).collect();
        match self.levels.len() {
            0 => String::new(),
            1..=SHOWN => names.join(", "),
            all => format!("{} and {} more", names[..SHOWN - 1].join(", "), count(all - SHOWN + 1)),
        }
    }
}

/// A text cut to at most `most` characters, the last of which is then an ellipsis.
pub fn shorten(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}
