//! Untyped cells: the seam between a file's format and the typing of its columns.

use std::borrow::Cow;
use std::sync::Arc;

use schuss_core::{Error, Result, Run};
use schuss_kernels::scan::{Form, WINDOW, plain_numbers};

use super::limits::MAX_CELL_BYTES;
use super::strip::{Strip, spell};
use crate::Note;
use crate::table::Places;

/// Where a cell begins and ends in its text.
pub(crate) type Span = [u32; 2];

/// Some consecutive rows of cells.
pub(crate) struct Grid {
    /// Delimited text, whose first `width` columns have their `spans` row after row.
    text: String,
    spans: Vec<Span>,
    width: usize,
    /// The columns after those.
    strips: Vec<Strip>,
    /// Which of its own columns each of the table's is, unless they agree.
    order: Option<Arc<[usize]>>,
    /// The line on which each row begins.
    pub lines: Vec<usize>,
}

impl Grid {
    pub fn new(mut text: String, spans: Vec<Span>, width: usize, lines: Vec<usize>) -> Self {
        text.extend(['\n'; WINDOW]);
        Self { text, spans, width, strips: Vec::new(), order: None, lines }
    }

    pub fn of_strips(strips: Vec<Strip>, lines: Vec<usize>) -> Result<Self> {
        if let Some(row) = strips.iter().filter_map(Strip::overlong_row).min() {
            return Err(overlong(lines[row]));
        }
        Ok(Self { strips, ..Self::new(String::new(), Vec::new(), 0, lines) })
    }

    /// Adds columns after its own, and puts all in this `order`.
    pub fn arrange(&mut self, more: impl IntoIterator<Item = Strip>, order: Arc<[usize]>) {
        self.strips.extend(more);
        self.order = Some(order);
    }

    #[inline]
    fn own(&self, index: usize) -> usize {
        self.order.as_ref().map_or(index, |order| order[index])
    }

    /// A column's text, its spans, and the step from each of them to the next.
    #[inline]
    fn texts(&self, index: usize) -> (&str, &[Span], usize) {
        match self.own(index) {
            own if own < self.width => (&self.text, self.spans.get(own..).unwrap_or_default(), self.width),
            own => {
                let (text, spans) = self.strips[own - self.width].texts();
                (text, spans, 1)
            }
        }
    }

    /// A column's values, NaN for a gap, if the file holds them as numbers and not as text.
    pub fn numbers(&self, index: usize) -> Option<&[f64]> {
        self.strips[self.own(index).checked_sub(self.width)?].numbers().map(|values| &values[..self.lines.len()])
    }

    #[inline]
    pub fn cell(&self, row: usize, index: usize) -> Cell<'_> {
        let (text, spans, step) = self.texts(index);
        Cell { text, span: spans[row * step] }
    }

    /// A cell as its owner would write it.
    pub fn written(&self, row: usize, index: usize) -> Cow<'_, str> {
        self.numbers(index).map_or_else(|| self.cell(row, index).text().into(), |values| spell(values[row]).into())
    }

    pub fn column(&self, index: usize) -> impl ExactSizeIterator<Item = Cell<'_>> {
        let (text, spans, step) = self.texts(index);
        (0..self.lines.len()).map(move |row| Cell { text, span: spans[row * step] })
    }

    /// The value and the form of each cell of a column that is a short, plain number.
    pub fn plain_numbers(&self, index: usize) -> (Vec<f64>, Vec<Form>) {
        let (text, spans, step) = self.texts(index);
        plain_numbers(text.as_bytes(), (0..self.lines.len()).map(|row| spans[row * step]))
    }
}

pub(crate) fn overlong(line: usize) -> Error {
    Error::data(format!("line {line} has a cell over {} MiB, the limit", MAX_CELL_BYTES >> 20))
}

/// One cell of a [`Grid`].
#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    text: &'a str,
    span: Span,
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn len(self) -> usize {
        (self.span[1] - self.span[0]) as usize
    }

    #[inline]
    pub fn text(self) -> &'a str {
        let text = &self.text[self.span[0] as usize..self.span[1] as usize];
        let is_bare = |edge: Option<&u8>| edge.is_some_and(u8::is_ascii_graphic);
        if is_bare(text.as_bytes().first()) && is_bare(text.as_bytes().last()) { text } else { text.trim() }
    }
}

/// What typing needs to know about a file besides its cells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Heading {
    /// What messages call the file.
    pub source: String,
    /// One for each column; empty where the file gives none.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The byte between cells, which hints at the decimal mark.
    pub delimiter: Option<u8>,
    /// Whether quotes were found to be plain text.
    pub plain_quotes: bool,
    /// The columns up to the last that is named, or holds anything in the first lines.
    pub used_width: usize,
    /// Whether the column called [`PAIRS`] holds a sparse row in each cell.
    pub has_pairs: bool,
    /// The files that have been begun.
    pub places: Places,
}

/// The name of a column whose cells read like `3:0.5 17:2`.
pub(crate) const PAIRS: &str = "features";

impl Heading {
    pub fn named(source: &str, names: Vec<String>) -> Self {
        Self { source: source.to_owned(), used_width: names.len(), names, has_header: true, ..Self::default() }
    }

    /// The names, with `column_1`, `column_2`, ... where the file gives none.
    pub fn full_names(&self) -> Vec<String> {
        let name = |(index, name): (usize, &String)| if name.is_empty() { numbered(index) } else { name.clone() };
        self.names.iter().enumerate().map(name).collect()
    }
}

pub(super) fn numbered(index: usize) -> String {
    format!("column_{}", index + 1)
}

/// A table of untyped cells, read from top to bottom.
pub(super) trait Sheet: Send {
    fn heading(&self) -> &Heading;

    /// Applies `work`, in parallel, to each grid of the next few megabytes. Gives nothing at the end.
    fn advance<T: Send>(&mut self, run: &Run, work: impl Fn(Grid) -> T + Sync) -> Result<Vec<T>>;

    /// Roughly how many rows there are in all, judged from those so far; 0 if that cannot be told.
    fn expected_rows(&self) -> usize;

    /// Goes back to the first row. From then on, the rows on these `last_lines` of files are left out too.
    fn rewind(&mut self, last_lines: Vec<usize>);

    /// What was noticed since the last call.
    fn take_notes(&mut self) -> Vec<Note>;
}
