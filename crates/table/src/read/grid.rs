//! Cells as text: the seam between a file's format and the typing of its columns.

use schuss_core::{Result, Run};
use schuss_kernels::scan::{Form, WINDOW, plain_numbers};

use crate::Note;

/// Where a cell begins and ends in its grid's text.
pub(super) type Span = [u32; 2];

/// Some consecutive rows of cells, all pieces of one string.
pub(super) struct Grid {
    text: String,
    /// Row after row.
    spans: Vec<Span>,
    width: usize,
    /// The line on which each row begins.
    pub lines: Vec<usize>,
}

impl Grid {
    pub fn new(mut text: String, spans: Vec<Span>, width: usize, lines: Vec<usize>) -> Self {
        text.extend(['\n'; WINDOW]);
        Self { text, spans, width, lines }
    }

    #[inline]
    pub fn cell(&self, row: usize, index: usize) -> Cell<'_> {
        Cell { text: &self.text, span: self.spans[row * self.width + index] }
    }

    pub fn column(&self, index: usize) -> impl ExactSizeIterator<Item = Cell<'_>> {
        self.spans.chunks_exact(self.width).map(move |row| Cell { text: &self.text, span: row[index] })
    }

    /// The value and the form of each cell of a column that is a short, plain number.
    pub fn plain_numbers(&self, index: usize) -> (Vec<f64>, Vec<Form>) {
        plain_numbers(self.text.as_bytes(), (0..self.lines.len()).map(|row| self.spans[row * self.width + index]))
    }
}

/// One cell of a [`Grid`].
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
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
#[derive(Clone, Debug)]
pub(super) struct Heading {
    /// What messages call the file.
    pub source: String,
    /// One for each column; empty where the file gives none.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The byte between cells, which hints at the decimal mark.
    pub delimiter: Option<u8>,
    /// Whether quotes were found to be plain text.
    pub plain_quotes: bool,
}

impl Heading {
    /// The names, with `column_1`, `column_2`, ... where the file gives none.
    pub fn full_names(&self) -> Vec<String> {
        let name = |(index, name): (usize, &String)| if name.is_empty() { numbered(index) } else { name.clone() };
        self.names.iter().enumerate().map(name).collect()
    }
}

pub(super) fn numbered(index: usize) -> String {
    format!("column_{}", index + 1)
}

/// A table of untyped cells, read once from top to bottom. Each file format has one.
pub(super) trait Sheet: Send {
    fn heading(&self) -> &Heading;

    /// Applies `work`, in parallel, to each grid of the next few megabytes. Gives nothing at the end.
    fn advance<T: Send>(&mut self, run: &Run, work: impl Fn(Grid) -> T + Sync) -> Result<Vec<T>>;

    /// Roughly how many rows there are in all, judged from those so far; 0 if that cannot be told.
    fn expected_rows(&self) -> usize;

    /// What was noticed since the last call.
    fn take_notes(&mut self) -> Vec<Note>;
}
