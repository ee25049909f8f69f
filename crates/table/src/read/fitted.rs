//! Reads cells as a model's spec says, each by itself.

use schuss_core::Result;

use super::ReadOptions;
use super::date::{self, Date, DateOrder};
use super::gaps::Missing;
use super::grid::Grid;
use super::infer::ambiguous_date;
use super::labels::Interner;
use super::notes::{Culprits, excerpt};
use super::number::{self, Decimal, Number};
use crate::table::Places;
use crate::{Cells, Column, ColumnSpec, Kind, Note, NoteKind};

/// Builds one column of a known kind.
pub(super) struct Fitter<'a> {
    spec: &'a ColumnSpec,
    delimiter: Option<u8>,
    decimal: Option<Decimal>,
    date_order: Option<DateOrder>,
    missing: Missing,
    values: Vec<f64>,
    labels: Interner,
    unfit: Culprits<'a>,
    guessed: Culprits<'a>,
    places: &'a Places,
    /// The first date that reads two ways.
    doubt: Option<String>,
    /// All such dates, with their rows.
    waiting: Vec<(usize, Date)>,
    /// Whether some date must have the day first, and whether some the month.
    shown: [bool; 2],
}

impl<'a> Fitter<'a> {
    /// `delimiter` is that of the file being read.
    pub fn new(spec: &'a ColumnSpec, options: &ReadOptions, delimiter: Option<u8>, places: &'a Places) -> Self {
        Self {
            spec,
            delimiter,
            decimal: options.decimal,
            date_order: options.date_order.or(spec.habits.date_order),
            missing: Missing::new(spec.habits.missing.iter().chain(&options.missing)),
            values: Vec::new(),
            labels: Interner::default(),
            unfit: Culprits::new(places),
            guessed: Culprits::new(places),
            places,
            doubt: None,
            waiting: Vec::new(),
            shown: [false; 2],
        }
    }

    pub fn push_column(&mut self, grid: &Grid, index: usize) {
        if self.spec.kind != Kind::Number {
            return grid.column(index).zip(&grid.lines).for_each(|(cell, &line)| self.push(cell.text(), line));
        }
        if let Some(values) = grid.numbers(index) {
            return self.values.extend(values);
        }
        let (values, styles, _) = number::parse_column(grid, index);
        for (row, (value, style)) in values.into_iter().zip(styles).enumerate() {
            match value.is_nan() || style.doubted().is_some() {
                true => self.push(grid.cell(row, index).text(), grid.lines[row]),
                false => self.values.push(value),
            }
        }
    }

    pub fn push(&mut self, cell: &str, line: usize) {
        let value = match self.spec.kind {
            Kind::Number | Kind::Date if self.missing.is_gap_among_values(cell) => Some(f64::NAN),
            Kind::Number => match number::parse(cell) {
                Some(number) => Some(self.settle(number, cell, line)),
                None => date::hours(cell).filter(|_| self.spec.habits.clock),
            },
            Kind::Date => date::parse(cell).and_then(|date| self.seconds(date, cell, line)),
            _ => return self.labels.push(cell),
        };
        if value.is_none() {
            self.unfit.add(line, cell);
        }
        self.values.push(value.unwrap_or(f64::NAN));
    }

    fn settle(&mut self, number: Number, cell: &str, line: usize) -> f64 {
        let (value, is_guess) = match (self.decimal, number.style.doubted()) {
            (_, None) => (number.value, false),
            (Some(mark), _) => (number.with(mark), false),
            (None, Some(mark)) => self.spec.habits.settle(number, mark, self.delimiter),
        };
        if is_guess {
            self.guessed.add(line, &format!("{cell} as {value}"));
        }
        value
    }

    /// Without an order, a date that reads two ways waits for the others to show one.
    fn seconds(&mut self, date: Date, cell: &str, line: usize) -> Option<f64> {
        if self.date_order.is_none() {
            let orders = [DateOrder::Dmy, DateOrder::Mdy];
            match orders.map(|order| date.seconds(Some(order)).is_some()) {
                [true, true] | [false, false] => {}
                fits => (0..2).for_each(|order| self.shown[order] |= fits[order]),
            }
            if date.seconds(None).is_none() {
                let place =
                    || format!("{} on {} could have the day or the month first", excerpt(cell), self.places.of(line));
                self.doubt.get_or_insert_with(place);
                self.waiting.push((self.values.len(), date));
                return Some(f64::NAN);
            }
        }
        date.seconds(self.date_order)
    }

    /// `lines` has the line of each cell.
    pub fn finish(mut self, source: &str, lines: &[usize]) -> Result<(Column, Vec<Note>)> {
        let ColumnSpec { name, kind, habits } = self.spec;
        let shown = match (self.shown, &self.doubt) {
            ([true, false], _) => Some(DateOrder::Dmy),
            ([false, true], _) => Some(DateOrder::Mdy),
            (_, Some(doubt)) => return Err(ambiguous_date(source, name, doubt)),
            _ => None,
        };
        self.waiting.iter().for_each(|&(row, date)| self.values[row] = date.seconds(shown).unwrap_or(f64::NAN));
        let mut spec = self.spec.clone();
        spec.habits.date_order = shown.or(spec.habits.date_order);
        let (cells, notes) = match kind {
            Kind::Number => {
                self.missing.clear(&mut self.values);
                let advice = "To settle it, add --decimal point or --decimal comma.";
                let guessed = self.guessed.note(NoteKind::Layout, name, "could be a fraction or thousands", advice);
                let wanted = if habits.clock { "a time of day" } else { "a number" };
                (Cells::Numbers(self.values), [self.unfit.unfit(name, wanted, ""), guessed])
            }
            Kind::Date => {
                let advice =
                    self.date_order.map(|order| format!("If the order is not {}, add --date-order.", order.name()));
                (Cells::Dates(self.values), [self.unfit.unfit(name, "a date", &advice.unwrap_or_default()), None])
            }
            _ => {
                let labels =
                    self.labels.finish().without(|level| self.missing.is_gap_among_labels(level, &habits.literal));
                let (labels, note) = labels.match_to(&habits.levels, name, lines);
                (labels.into_cells(), [note, None])
            }
        };
        Ok((Column::from_parts(spec, cells), notes.into_iter().flatten().collect()))
    }
}
