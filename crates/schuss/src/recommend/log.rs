//! Reading a log of who rated, clicked or bought what.

use schuss_core::summary::{Finding, FindingKind, count};
use schuss_core::{Error, Result, Run};
use schuss_learn::recommend::Interactions;
#[cfg(feature = "read")]
use schuss_table::read::Files;
use schuss_table::read::{DateOrder, ReadOptions};
use schuss_table::{Cells, Column, Kind, NoteKind, Table, shorten};
use schuss_workflow::diagnose::agreeing;
use serde::{Deserialize, Serialize};

use super::Ids;

/// Which columns of a log hold what. Any others are not read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LogColumns {
    /// The users' ids.
    pub user: String,
    /// The items' ids.
    pub item: String,
    /// Ratings, or likes as 1 and dislikes as 0. Without them, the feedback is implicit.
    pub rating: Option<String>,
    /// For implicit feedback, how many clicks, plays or purchases each row stands for.
    pub count: Option<String>,
    /// Dates, or numbers that rise with time.
    pub time: Option<String>,
}

impl LogColumns {
    /// The columns of implicit feedback.
    pub fn new(user: &str, item: &str) -> Self {
        Self { user: user.to_owned(), item: item.to_owned(), ..Self::default() }
    }

    fn value(&self) -> Option<&String> {
        self.rating.as_ref().or(self.count.as_ref())
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        [&self.user, &self.item].into_iter().chain(self.value()).chain(&self.time)
    }

    fn check(&self, options: &ReadOptions) -> Result<()> {
        if let Some(name) = self.names().find(|name| options.drop.contains(name)) {
            return Err(Error::usage(format!("column {name:?} is needed, so it cannot be dropped")));
        }
        let names: Vec<_> = self.names().collect();
        match (0..names.len()).find(|&at| names[..at].contains(&names[at])) {
            _ if self.rating.is_some() && self.count.is_some() => Err(Error::usage("give ratings or counts, not both")),
            Some(at) => Err(Error::usage(format!("column {:?} is named for two purposes", names[at]))),
            None => Ok(()),
        }
    }
}

/// The rows of a log, in the file's order.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub(super) source: String,
    pub(super) columns: LogColumns,
    /// The users and the items.
    pub(super) ids: [Ids; 2],
    pub(super) pairs: Vec<[u32; 2]>,
    pub(super) values: Vec<f32>,
    /// Empty without a column of times.
    pub(super) times: Vec<f64>,
    pub(super) findings: Vec<Finding>,
    lacks_users: bool,
    time_kind: Option<Kind>,
    /// The lines that had a gap.
    skipped: Vec<usize>,
    /// The order of day and month in the first dates, if they showed one.
    date_order: Option<DateOrder>,
}

impl Log {
    /// The user of a log that has no column for users.
    pub const NEWCOMER: &str = "new";

    /// Streams a file. The columns that `options` drop or give kinds must exist, but make no difference.
    #[cfg(feature = "read")]
    pub fn read(files: impl Into<Files>, columns: &LogColumns, options: &ReadOptions, run: &Run) -> Result<Self> {
        Self::read_file(&files.into(), columns, true, options, run)
    }

    /// Like [`read`](Self::read), but without a column for users, every row is the [`NEWCOMER`](Self::NEWCOMER)'s.
    #[cfg(feature = "read")]
    pub fn read_new(path: &std::path::Path, columns: &LogColumns, options: &ReadOptions, run: &Run) -> Result<Self> {
        // Only a file can be asked first whether it has the column, and so have that read as written.
        let users = [Column::texts(&columns.user, []).spec().clone()];
        let files = Files::from(path);
        let has_users = files.can_be_reread() && options.batches(path, &[], &users, &[], run)?.specs().len() > 0;
        Self::read_file(&files, &LogColumns { time: None, ..columns.clone() }, has_users, options, run)
    }

    #[cfg(feature = "read")]
    fn read_file(
        files: &Files,
        columns: &LogColumns,
        needs_users: bool,
        options: &ReadOptions,
        run: &Run,
    ) -> Result<Self> {
        columns.check(options)?;
        let mut specs: Vec<_> = columns
            .value()
            .into_iter()
            .chain(&columns.time)
            .map(|name| schuss_table::ColumnSpec::numbers(name))
            .collect();
        specs.extend((!needs_users).then(|| Column::texts(&columns.user, []).spec().clone()));
        let unused = options.drop.iter().chain(options.kinds.iter().map(|(name, _)| name));
        let verbatim: Vec<String> = columns.names().skip(usize::from(!needs_users)).chain(unused).cloned().collect();
        let mut batches = options.batches(files, &[], &specs, &verbatim, run)?;
        let mut log = Self { source: batches.source().to_owned(), columns: columns.clone(), ..Self::default() };
        log.lacks_users = !needs_users && batches.specs().all(|spec| spec.name != columns.user);
        for batch in &mut batches {
            let batch = batch?;
            let alone =
                Column::texts("", std::iter::repeat_n(Self::NEWCOMER, if needs_users { 0 } else { batch.rows() }));
            let users = (!needs_users).then(|| batch.column(&columns.user).unwrap_or(&alone));
            let written: Vec<&Column> = users.into_iter().chain(batch.verbatim()).collect();
            let values = columns.value().map(|name| log.checked_values(&batch, name, written[2])).transpose()?;
            let times = match &columns.time {
                Some(name) if bad_row(&batch, name).is_none() => Some(batch.column(name)?.clone()),
                Some(_) => Some(log.parsed_times(&batch, written[columns.names().count() - 1], options, run)?),
                None => None,
            };
            log.date_order = log.date_order.or(times.as_ref().and_then(|times| times.spec().date_order()));
            log.add(batch.lines(), [written[0], written[1]], values.as_ref(), times.as_ref())?;
            let layout = crate::reading_findings(&batch).into_iter().filter(|found| found.kind == FindingKind::Reading);
            log.findings.extend(layout);
        }
        log.findings.extend(batches.last_notes().iter().map(|note| Finding::note(FindingKind::Reading, &note.message)));
        log.finish()
    }

    #[cfg(feature = "read")]
    fn checked_values(&self, batch: &Table, name: &str, written: &Column) -> Result<Column> {
        match bad_row(batch, name) {
            Some(row) => Err(self.bad_cell(batch, written, row, "a number")),
            None => batch.column(name).cloned(),
        }
    }

    /// From a table in memory. Of the `options`, those for gaps, decimal marks and dates apply.
    pub fn from_table(table: &Table, columns: &LogColumns, options: &ReadOptions, run: &Run) -> Result<Self> {
        columns.check(options)?;
        for name in options.drop.iter().chain(options.kinds.iter().map(|(name, _)| name)) {
            table.column(name)?;
        }
        let mut log = Self { source: table.source().to_owned(), columns: columns.clone(), ..Self::default() };
        let ids = [table.column(&columns.user)?, table.column(&columns.item)?];
        (0..2).for_each(|side| log.ids[side].were_numbers = matches!(ids[side].cells(), Cells::Numbers(_)));
        let values = columns.value().map(|name| log.parsed(table, table.column(name)?, Kind::Number, options, run));
        let values = values.transpose()?;
        let times = columns.time.as_ref().map(|name| match table.column(name)? {
            column if !matches!(column.cells(), Cells::Labels { .. }) => Ok(column.clone()),
            column => log.parsed_times(table, column, options, run),
        });
        log.add(table.lines(), ids, values.as_ref(), times.transpose()?.as_ref())?;
        log.finish()
    }

    /// Times that are text, as the kind of the first.
    fn parsed_times(&self, batch: &Table, column: &Column, options: &ReadOptions, run: &Run) -> Result<Column> {
        let number = |row: usize| column.take(&[row]).as_numbers().ok();
        let first = (0..column.len()).map(number).find(|cell| cell.as_ref().is_none_or(|cell| !cell.is_gap(0)));
        self.parsed(batch, column, if first.flatten().is_some() { Kind::Number } else { Kind::Date }, options, run)
    }

    /// One column of `batch` as numbers or dates.
    fn parsed(&self, batch: &Table, column: &Column, kind: Kind, options: &ReadOptions, run: &Run) -> Result<Column> {
        let (name, alone) = (column.name(), batch.clone().retain(|_| false).with_column(column.clone())?);
        let (kinds, drop) = (vec![(name.to_owned(), kind)], Vec::new());
        let date_order = options.date_order.or(self.date_order);
        let read = ReadOptions { kinds, drop, date_order, ..options.clone() }.read_columns(&alone, run)?;
        match bad_row(&read, name) {
            Some(row) => Err(self.bad_cell(batch, column, row, &format!("a {}", kind.name()))),
            None => read.column(name).cloned(),
        }
    }

    fn bad_cell(&self, batch: &Table, column: &Column, row: usize, wanted: &str) -> Error {
        let (source, name, cell, place) =
            (&self.source, column.name(), shorten(&column.text(row), 40), batch.place(row));
        Error::data(format!("{source}: column {name:?} has {cell:?} on {place}, which is not {wanted}"))
            .with_help("correct the cell, or name it as a gap with --missing")
    }

    fn add(
        &mut self,
        lines: &[usize],
        ids: [&Column; 2],
        values: Option<&Column>,
        times: Option<&Column>,
    ) -> Result<()> {
        let [users, items] = [0, 1].map(|side| self.ids[side].add_all(ids[side]));
        let cell = |column: Option<&Column>, row: usize| match column.map(Column::cells) {
            Some(Cells::Numbers(cells) | Cells::Dates(cells)) => cells[row],
            _ => 1.0,
        };
        if let Some(times) = times.filter(|times| times.missing() < times.len())
            && *self.time_kind.get_or_insert(times.kind()) != times.kind()
        {
            let (source, name, line) = (&self.source, times.name(), lines[0]);
            return Err(Error::data(format!(
                "{source}: column {name:?} mixes dates and numbers, from about line {line}"
            )));
        }
        let most = f64::from(Interactions::LARGEST);
        let least = if self.columns.rating.is_some() { -most } else { 0.0 };
        for (row, &line) in lines.iter().enumerate() {
            let (value, time) = (cell(values, row), cell(times, row));
            let (Some(user), Some(item), false) = (users[row], items[row], value.is_nan() || time.is_nan()) else {
                self.skipped.push(line);
                continue;
            };
            if !(least..=most).contains(&value) {
                let (source, name) = (&self.source, values.map_or("", Column::name));
                let fault = format!(
                    "{source}: column {name:?} has {value:?} on line {line}, but it must be from {least} to {most}"
                );
                return Err(Error::data(fault).with_help("correct the cell, or name it as a gap with --missing"));
            }
            self.pairs.push([user, item]);
            self.values.push(value as f32);
            self.times.extend(times.map(|_| time));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Self> {
        let skipped = std::mem::take(&mut self.skipped);
        if self.pairs.is_empty() || self.pairs.len() > u32::MAX as usize {
            let names = schuss_workflow::diagnose::listed(&Vec::from_iter(self.columns.names().map(String::as_str)));
            let fault = if self.pairs.is_empty() { "no row" } else { "over four billion rows" };
            return Err(Error::data(format!("{} has {fault} with a value in each of {names}", self.source)));
        }
        if let Some(first) = skipped.first() {
            let (rows, were) =
                (count(skipped.len()), agreeing(skipped.len(), "row with a gap was", "rows with a gap were"));
            let message = format!("{rows} {were} left out, the first on line {first}.");
            let finding = if 20 * skipped.len() > self.pairs.len() { Finding::problem } else { Finding::note };
            self.findings.push(finding(FindingKind::BadCells, message).on_lines(skipped));
        }
        Ok(self)
    }

    /// Whether it had a column for users.
    pub fn has_users(&self) -> bool {
        !self.lacks_users
    }

    /// What the reader noticed.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Each row's user, item and value.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &str, f32)> {
        let name = |side: usize, pair: &[u32; 2]| self.ids[side].names()[pair[side] as usize].as_str();
        self.pairs.iter().zip(&self.values).map(move |(pair, &value)| (name(0, pair), name(1, pair), value))
    }
}

/// The first row whose cell in this column did not fit.
fn bad_row(batch: &Table, name: &str) -> Option<usize> {
    let note = batch.notes().iter().find(|note| note.kind == NoteKind::BadCells && note.columns == [name])?;
    let line = note.lines.first()?;
    Some(batch.lines().partition_point(|other| other < line))
}
