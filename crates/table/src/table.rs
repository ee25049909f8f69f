//! Named columns of one length.

use std::sync::Arc;

use schuss_core::{Error, Result};

use crate::Column;

/// Something about a file that did not stop it being read, but that its owner should know.
#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    /// What it is about.
    pub kind: NoteKind,
    /// The columns concerned.
    pub columns: Vec<String>,
    /// Every line concerned, from 1 as an editor counts.
    pub lines: Vec<usize>,
    /// The cause and what was done, in a sentence.
    pub message: String,
}

/// What a [`Note`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NoteKind {
    /// Cells that do not fit their column were read as gaps.
    BadCells,
    /// Labels that differ only by letter case were merged.
    MergedLabels,
    /// Lines were skipped, or something else about the layout was decided.
    Layout,
}

/// Where the lines of a table of several files are: for each file, the lines before it and its name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Places(pub Arc<Vec<(usize, String)>>);

impl Places {
    pub fn of(&self, line: usize) -> String {
        match self.0[..self.0.partition_point(|(before, _)| *before < line)].last() {
            Some((before, file)) => format!("line {} of {file}", line - before),
            None => format!("line {line}"),
        }
    }
}

/// Typed columns of one length, with the line of its file that each row came from.
///
/// Clones share their columns, so dropping or replacing one column copies no other.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub(crate) source: Arc<str>,
    pub(crate) columns: Vec<Arc<Column>>,
    pub(crate) lines: Arc<[usize]>,
    pub(crate) places: Places,
    pub(crate) notes: Arc<[Note]>,
    pub(crate) verbatim: Vec<Arc<Column>>,
}

impl Table {
    /// A table made in memory. Messages call it `source`, and count its rows from line 2, as
    /// under a header.
    pub fn new(source: &str, columns: Vec<Column>) -> Result<Self> {
        let rows = columns.first().map_or(0, Column::len);
        let mut names = foldhash::HashSet::default();
        for column in &columns {
            let (name, length) = (column.name(), column.len());
            if length != rows {
                return Err(Error::data(format!(
                    "{source}: column {name:?} has {length} rows, but the first has {rows}"
                )));
            }
            if !names.insert(name) {
                return Err(Error::data(format!("{source}: the column name {name:?} is used twice")));
            }
        }
        let columns = columns.into_iter().map(Arc::new).collect();
        let lines = (2..rows + 2).collect();
        let (places, notes, verbatim) = Default::default();
        Ok(Self { source: source.into(), columns, lines, places, notes, verbatim })
    }

    /// What messages call this table: usually its file's path.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The columns, in the file's order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = &Column> + Clone {
        self.columns.iter().map(Arc::as_ref)
    }

    /// In a [batch](crate::read::ReadOptions::batches), the columns that were asked for as written.
    ///
    /// [`Column::text`] gives each cell, with only its padding and enclosing quotes removed.
    pub fn verbatim(&self) -> impl ExactSizeIterator<Item = &Column> + Clone {
        self.verbatim.iter().map(Arc::as_ref)
    }

    /// For each row, the line of the file on which it begins. With several files, lines count on through them.
    pub fn lines(&self) -> &[usize] {
        &self.lines
    }

    /// Where a row is, for a message: `line 12` or, with several files, `line 12 of march.csv`.
    pub fn place(&self, row: usize) -> String {
        self.places.of(self.lines[row])
    }

    /// What the reader noticed.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The column called `name`, in any letter case if that leaves no doubt.
    pub fn column(&self, name: &str) -> Result<&Column> {
        Ok(&self.columns[self.position(name)?])
    }

    fn position(&self, name: &str) -> Result<usize> {
        if let Some(exact) = self.columns().position(|column| column.name() == name) {
            return Ok(exact);
        }
        let folded = name.trim().to_lowercase();
        let mut alike = self.columns().enumerate().filter(|(_, column)| column.name().to_lowercase() == folded);
        match (alike.next(), alike.next()) {
            (Some((only, _)), None) => Ok(only),
            _ => Err(Error::data(format!("{} has no column {name:?}", self.source))
                .suggesting(name, self.columns().map(Column::name))),
        }
    }

    /// The table without one column.
    pub fn without(mut self, name: &str) -> Result<Self> {
        self.columns.remove(self.position(name)?);
        Ok(self)
    }

    /// The table with only the columns that `keep` accepts.
    #[must_use]
    pub fn retain(mut self, mut keep: impl FnMut(&Column) -> bool) -> Self {
        self.columns.retain(|column| keep(column));
        self
    }

    /// The table with `column` in place of the one of its name, or else at the end.
    pub fn with_column(mut self, column: Column) -> Result<Self> {
        if column.len() != self.rows() {
            let (name, length, rows) = (column.name(), column.len(), self.rows());
            return Err(Error::data(format!("column {name:?} has {length} rows, but {} has {rows}", self.source)));
        }
        match self.columns.iter_mut().find(|old| old.name() == column.name()) {
            Some(old) => *old = Arc::new(column),
            None => self.columns.push(Arc::new(column)),
        }
        Ok(self)
    }

    /// A copy of these rows, in this order.
    #[must_use]
    pub fn take(&self, rows: &[usize]) -> Self {
        Self {
            columns: self.columns().map(|column| Arc::new(column.take(rows))).collect(),
            lines: rows.iter().map(|&row| self.lines[row]).collect(),
            verbatim: self.verbatim().map(|column| Arc::new(column.take(rows))).collect(),
            ..self.clone()
        }
    }
}
