//! Finds the columns that only name or number their rows.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use schuss_core::Run;

use super::infer::Brief;
use super::names::{Hint, hint};
use crate::{Cells, Column, Kind};

/// With fewer different values than this, only a name or a count from 0 or 1 shows an id.
const ENOUGH: usize = 20;

/// Changes the kind of each id column, and makes categories of numbers named like `store_id` that repeat.
pub(super) fn mark(columns: &mut [Column], briefs: &[Brief], run: &Run) {
    let first = briefs.iter().position(|brief| !brief.is_target);
    // Rows that differ only in an id are still copies, so one id can uncover another.
    for _ in 0..2 {
        let is_feature = |&index: &usize| columns[index].kind().is_feature() && !briefs[index].is_target;
        let features: Vec<_> = (0..columns.len()).filter(is_feature).collect();
        let open = features.iter().copied().filter(|&index| briefs[index].kind.is_none());
        // With no target named, one of the other columns is likely to be it.
        let is_alone = features.len() <= if briefs.iter().any(|brief| brief.is_target) { 1 } else { 2 };
        let rows = Rows::new(columns);
        let verdicts = run.map(open, |index| {
            let is_first = index == 0 || (Some(index) == first && features.len() > 2);
            let hint = match briefs[index].name.as_str() {
                _ if briefs[index].is_unnamed && index == 0 => Hint::Key,
                // R's name for row numbers that it has read back.
                "X" if index == 0 => Hint::Nothing,
                name => hint(name),
            };
            let suspect = Suspect { column: &columns[index], rows: &rows, hint, is_first, is_alone };
            (index, suspect.verdict(briefs[index].is_unnamed))
        });
        let has_id = verdicts.iter().any(|(_, kind)| *kind == Some(Kind::Id));
        for (index, kind) in verdicts {
            match kind {
                Some(Kind::Category) => columns[index] = columns[index].as_labels(),
                Some(kind) => {
                    (columns[index].spec.kind, columns[index].spec.habits.levels) = (kind, Default::default())
                }
                None => {}
            }
        }
        if !has_id {
            break;
        }
    }
}

/// Tells whether two rows are copies, their ids aside.
struct Rows<'a> {
    columns: Vec<&'a Column>,
    /// For each row a hash of its cells beyond the first few, made only if those ever fail to tell.
    hashes: OnceLock<Vec<u64>>,
}

impl<'a> Rows<'a> {
    fn new(columns: &'a [Column]) -> Self {
        Self { columns: columns.iter().filter(|column| column.kind() != Kind::Id).collect(), hashes: OnceLock::new() }
    }

    fn are_copies(&self, a: usize, b: usize) -> bool {
        let (near, far) = self.columns.split_at(self.columns.len().min(32));
        let hash_rows = || {
            let (hasher, mut hashes) = (FixedState::default(), vec![0; near[0].len()]);
            for column in far {
                hashes.iter_mut().enumerate().for_each(|(row, hash)| *hash = hasher.hash_one((*hash, column.key(row))));
            }
            hashes
        };
        near.iter().all(|column| column.key(a) == column.key(b)) && {
            let hashes = self.hashes.get_or_init(hash_rows);
            hashes[a] == hashes[b]
        }
    }
}

struct Suspect<'a> {
    column: &'a Column,
    rows: &'a Rows<'a>,
    hint: Hint,
    is_first: bool,
    /// Without it there would be nothing to learn from.
    is_alone: bool,
}

impl Suspect<'_> {
    fn verdict(&self, is_unnamed: bool) -> Option<Kind> {
        let is_number = match self.column.cells() {
            Cells::Numbers(_) if self.column.spec.habits.whole && !self.column.spec.habits.clock => true,
            Cells::Labels { .. } => false,
            _ => return None,
        };
        if self.hint == Hint::Key {
            let (distinct, filled) =
                (self.filled().map(|row| self.column.key(row)).collect::<HashSet<_>>().len(), self.filled().count());
            let is_index = is_unnamed && is_number && distinct >= ENOUGH;
            return match (distinct * 2 > filled && distinct > 1) || is_index || self.unique_count() >= Some(ENOUGH) {
                true => Some(Kind::Id),
                false => (is_number && !is_unnamed).then_some(Kind::Category),
            };
        }
        let is_id = match self.column.cells() {
            _ if self.is_alone && self.hint != Hint::PerhapsKey => false,
            Cells::Labels { levels, .. } => self.are_tokens(levels),
            Cells::Numbers(values) | Cells::Dates(values) => self.are_serial_numbers(values),
        };
        is_id.then_some(Kind::Id)
    }

    fn filled(&self) -> impl Iterator<Item = usize> {
        (0..self.column.len()).filter(|&row| !self.column.is_gap(row))
    }

    /// The number of different values, if few cells are gaps and a value repeats only with its whole row.
    fn unique_count(&self) -> Option<usize> {
        let mut first_rows = HashMap::default();

        for row in self.filled() {
            let first = *first_rows.entry(self.column.key(row)).or_insert(row);
            if first != row && !self.rows.are_copies(first, row) {
                return None;
            }
        }
        let (distinct, rows) = (first_rows.len(), self.column.len());
        // In a narrow table, rows repeat merely because one column decides the rest.
        let most_copies = if self.rows.columns.len() > 3 { 10 } else { 2 };
        (distinct * most_copies >= rows && self.column.missing() * 10 <= rows).then_some(distinct)
    }

    fn are_tokens(&self, levels: &[String]) -> bool {
        let sample = &levels[..levels.len().min(1000)];
        let mostly =
            |test: &dyn Fn(&str) -> bool| sample.iter().filter(|level| test(level)).count() * 10 >= sample.len() * 9;
        let is_token =
            |level: &str| level.is_ascii() && level.len() <= 128 && !level.contains(' ') && !level.contains("://");
        let is_made_up =
            |level: &str| level.contains(|c: char| c.is_ascii_digit() || c == '@') || level.len() == sample[0].len();
        levels.len() >= if self.hint == Hint::PerhapsKey { 5 } else { ENOUGH }
            && mostly(&is_token)
            && (self.hint == Hint::PerhapsKey || mostly(&is_made_up))
            && (levels.len() * 20 >= self.column.len() * 19 || self.unique_count().is_some())
    }

    fn are_serial_numbers(&self, values: &[f64]) -> bool {
        if matches!(self.hint, Hint::Quantity | Hint::Date) {
            return false;
        }
        let Some(distinct) = self.unique_count() else { return false };
        let known = || values.iter().copied().filter(|value| !value.is_nan());
        let (low, high) = (known().fold(f64::INFINITY, f64::min), known().fold(0.0, f64::max));
        let step = known().fold(0, |step, value| greatest_common_divisor(step, (value - low) as u64));
        let are_years = low >= 1700.0 && high <= 2100.0;
        if low < 0.0 || step != 1 || (are_years && self.hint != Hint::PerhapsKey) {
            return false;
        }
        let (count, is_rising) = (distinct as f64, known().is_sorted());
        let density = count / (high - low + 1.0);
        if distinct < ENOUGH {
            let counts_rows = low <= 1.0 && density == 1.0 && is_rising && self.is_first && distinct >= 8;
            return counts_rows || (self.hint == Hint::PerhapsKey && density >= 0.5 && distinct >= 3);
        }
        // Measurements spread over this range would have repeated about so many times.
        let expected_repeats = count * density / 2.0;
        let are_timestamps = [1e9, 1e12].iter().any(|unit| low >= 0.6 * unit && high <= 2.2 * unit);
        let are_long_keys = low >= 1e7 && low.log10().floor() == high.log10().floor() && !are_timestamps;
        density >= 0.5
            || (expected_repeats >= 8.0 && density >= 0.05 && (self.is_first || is_rising))
            || (self.hint == Hint::PerhapsKey && (self.is_first || is_rising || low >= 1e4))
            || (are_long_keys && (low >= 1e8 || self.is_first))
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if a == 1 || b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
