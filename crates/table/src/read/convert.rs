//! Changes the kind of a column that is already in memory.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use schuss_core::{Error, Result};

use super::ReadOptions;
use super::fitted::Fitter;
use super::gaps::{self, Missing};
use super::notes::excerpt;
use super::number::{self, Decimal, Style};
use crate::table::Places;
use crate::{Cells, Column, ColumnSpec, GAP, Kind, Note, Table};

impl Column {
    /// This column with the name and kind of `spec`, as if it had been read with it.
    ///
    /// Cells that do not fit become gaps; [`Table::conform`] also reports them.
    pub fn conform(&self, spec: &ColumnSpec) -> Result<Cow<'_, Self>> {
        Ok(self.conformed(spec, "the table", None, &Places::default())?.0)
    }

    fn conformed(
        &self,
        spec: &ColumnSpec,
        source: &str,
        lines: Option<&[usize]>,
        places: &Places,
    ) -> Result<(Cow<'_, Self>, Vec<Note>)> {
        if self.spec == *spec {
            return Ok((Cow::Borrowed(self), Vec::new()));
        }
        match (&self.cells, spec.kind) {
            (Cells::Numbers(_), Kind::Number) | (Cells::Dates(_), Kind::Date) => {
                let (is_ready, mut column) =
                    (self.kind() == spec.kind && self.name() == spec.name, Cow::Borrowed(self));
                if !is_ready || !spec.habits.missing.is_empty() {
                    column.to_mut().spec = spec.clone();
                    if let Cells::Numbers(values) = &mut column.to_mut().cells {
                        Missing::new(&spec.habits.missing).clear(values);
                    }
                }
                return Ok((column, Vec::new()));
            }
            (Cells::Dates(_), Kind::Number) if self.missing() < self.len() => {
                return Err(self.dates_are_no_numbers(source));
            }
            _ => {}
        }
        let lines = lines.map_or_else(|| Cow::Owned((2..self.len() + 2).collect()), Cow::Borrowed);
        let (codes, levels) = self.labels();
        let mut fitter = Fitter::new(spec, &ReadOptions::default(), self.spec.habits.delimiter, places);
        for (&code, &line) in codes.iter().zip(lines.iter()) {
            fitter.push(levels.get(code as usize).map_or("", |level| level.trim()), line);
        }
        let (column, notes) = fitter.finish(source, &lines)?;
        Ok((Cow::Owned(column), notes))
    }

    fn dates_are_no_numbers(&self, source: &str) -> Error {
        Error::data(format!("{source}: column {:?} holds dates, but numbers are needed", self.name()))
    }

    /// This column as categories, with labels as they were written: `1.0`, `+1` and `01` stay so.
    ///
    /// Equal numbers are one label. Spellings are known for up to 100 different values (fewer in a
    /// table of over 2,000 columns), or 10,000 in the [target](ReadOptions::target); beyond that,
    /// numbers have their shortest form.
    #[must_use]
    pub fn as_labels(&self) -> Self {
        let (codes, levels) = self.labels();
        let mut spec = ColumnSpec { kind: Kind::Category, ..self.spec.clone() };
        spec.habits.remember_levels(&levels);
        Self::from_parts(spec, Cells::Labels { codes: codes.into_owned(), levels })
    }

    fn labels(&self) -> (Cow<'_, [u32]>, Arc<[String]>) {
        if let Cells::Labels { codes, levels } = &self.cells {
            return (Cow::Borrowed(codes), levels.clone());
        }
        let spellings: HashMap<_, _> =
            self.spellings.iter().map(|(value, text)| ((value + 0.0).to_bits(), text)).collect();
        let (mut known, mut levels) = (HashMap::default(), Vec::new());
        let mut code = |row| {
            *known.entry(self.key(row)).or_insert_with_key(|key| {
                levels.push(spellings.get(key).map_or_else(|| self.text(row), |&text| text.clone()));
                levels.len() as u32 - 1
            })
        };
        let codes = (0..self.len()).map(|row| if self.is_gap(row) { GAP } else { code(row) }).collect();
        (Cow::Owned(codes), levels.into())
    }

    /// This column as numbers, or an error that names the first cell that is neither a number nor a gap.
    ///
    /// [`Table::numbers`] names its line too.
    pub fn as_numbers(&self) -> Result<Self> {
        self.numbers_at("the table", |row| format!("in row {}", row + 1))
    }

    fn numbers_at(&self, source: &str, place: impl Fn(usize) -> String) -> Result<Self> {
        let mut spec = ColumnSpec { kind: Kind::Number, ..self.spec.clone() };
        let (codes, levels) = match &self.cells {
            Cells::Numbers(_) => return Ok(Self { spec, ..self.clone() }),
            Cells::Dates(_) => return Err(self.dates_are_no_numbers(source)),
            Cells::Labels { codes, levels } => (codes, levels),
        };
        let numbers: Vec<_> = levels.iter().map(|level| number::parse(level.trim())).collect();
        let style = numbers.iter().flatten().fold(Style::default(), |style, number| style | number.style);
        let mark = style.proven().unwrap_or(Decimal::Point);
        let value = |(row, &code): (usize, &u32)| match numbers.get(code as usize) {
            Some(Some(number)) => Ok(number.with(mark)),
            Some(None) if !gaps::among_values(levels[code as usize].trim()) => {
                let (name, cell, place) = (self.name(), excerpt(&levels[code as usize]), place(row));
                Err(Error::data(format!("{source}: column {name:?} has {cell} {place}, which is not a number"))
                    .with_help("correct the cell, or name it as a gap with --missing"))
            }
            _ => Ok(f64::NAN),
        };
        let mut values: Vec<_> = codes.iter().enumerate().map(value).collect::<Result<_>>()?;
        Missing::new(&spec.habits.missing).clear(&mut values);
        spec.habits.describe_numbers(&values, style, mark);
        spec.habits.levels = Arc::default();
        Ok(Self::from_parts(spec, Cells::Numbers(values)))
    }
}

impl Table {
    /// The column called `name` [as numbers](Column::as_numbers). An error names the file and the line.
    pub fn numbers(&self, name: &str) -> Result<Column> {
        self.column(name)?.numbers_at(self.source(), |row| format!("on {}", self.place(row)))
    }

    /// The columns that `specs` name, in that order, each [conformed](Column::conform) to its spec.
    ///
    /// The result's notes are this table's, and then those on cells that did not fit.
    pub fn conform(&self, specs: &[ColumnSpec]) -> Result<Self> {
        let (mut columns, mut notes) = (Vec::new(), self.notes.to_vec());
        let by_name: HashMap<_, _> = self.columns.iter().map(|column| (column.name(), column)).collect();
        for spec in specs {
            let column = match by_name.get(spec.name.as_str()) {
                Some(&column) => column,
                None => by_name[self.column(&spec.name)?.name()],
            };
            let (conformed, more_notes) = column.conformed(spec, self.source(), Some(&self.lines), &self.places)?;
            columns.push(match conformed {
                Cow::Borrowed(_) => column.clone(),
                Cow::Owned(column) => Arc::new(column),
            });
            notes.extend(more_notes);
        }
        Ok(Self { columns, notes: notes.into(), ..self.clone() })
    }
}
