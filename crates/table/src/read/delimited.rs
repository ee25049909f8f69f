//! A CSV or TSV file as a [`Sheet`].

use schuss_core::{Error, Result, Run};

use super::grid::{Grid, Heading, Sheet, Span};
use super::layout::{Clues, Layout};
use super::limits::{MAX_CELL_BYTES, MAX_COLUMNS};
use super::notes::{line_list, plural};
use super::source::{Block, Text};
use super::split::{Dialect, Fault, Splitter};
use crate::{Note, NoteKind};

/// The text that one thread splits and parses at a time, which should stay in its cache.
pub(super) const BLOCK_BYTES: usize = 128 << 10;

const BLOCKS_AT_ONCE: usize = 32;

/// Fewer blocks are taken at once where they would hold more than this.
const BYTES_AT_ONCE: usize = 16 << 20;

pub(super) struct Delimited<'a> {
    text: Text<'a>,
    heading: Heading,
    pub layout: Layout,
    /// Whether a line of nothing but delimiters is a row of gaps, rather than blank.
    pub keep_empty_rows: bool,
    /// The size of the input, or 0 if it is not known.
    pub size: u64,
    /// The bytes and the rows that have been split.
    progress: (usize, usize),
    block_bytes: usize,
    /// Blocks that were read while the ones before them were parsed.
    ahead: Option<Result<Vec<Block>>>,
    skipped: Skipped,
}

/// Lines that hold no row.
#[derive(Default)]
struct Skipped {
    titles: Vec<usize>,
    empty_rows: Vec<usize>,
    headers: Vec<usize>,
}

impl<'a> Delimited<'a> {
    /// Finds the layout of `text`. `again` gives the same text once more, if the input allows that.
    pub fn open<'b>(
        mut text: Text<'a>,
        again: impl FnOnce() -> Option<Result<Text<'b>>>,
        clues: &Clues,
        block_bytes: usize,
    ) -> Result<Self> {
        let name = text.name.clone();
        let (head, is_all) = text.head()?;
        let mut layout = Layout::find(head, is_all, clues).map_err(|error| error.within(&name))?;
        if layout.dialect.quoting
            && layout.dialect.may_be_unquoted()
            && !is_all
            && let Some(mut whole) = again().transpose()?
        {
            whole.head()?;
            whole.skip(layout.body);
            layout.dialect.quoting = whole.quotes_parse(layout.dialect);
        }
        Self::with_layout(text, layout, block_bytes)
    }

    pub fn with_layout(mut text: Text<'a>, layout: Layout, block_bytes: usize) -> Result<Self> {
        if !text.head()?.0.is_char_boundary(layout.body) {
            return Err(Error::data(format!("{} changed while it was being read", text.name)));
        }
        text.skip(layout.body);
        let Dialect { delimiter, quoting } = layout.dialect;
        let heading = Heading {
            source: text.name.clone(),
            names: layout.header.clone().unwrap_or_else(|| vec![String::new(); layout.width]),
            has_header: layout.header.is_some(),
            delimiter: Some(delimiter).filter(|&byte| byte != Dialect::UNDIVIDED),
            plain_quotes: !quoting,
        };
        // Wide tables get larger blocks, so that each column of a block still has several cells.
        let block_bytes = block_bytes * (layout.width / 500).clamp(1, 64);
        let skipped = Skipped { titles: layout.titles.clone(), ..Skipped::default() };
        let keep_empty_rows = layout.width == 1;
        Ok(Self {
            text,
            heading,
            layout,
            keep_empty_rows,
            size: 0,
            progress: (0, 0),
            block_bytes,
            ahead: None,
            skipped,
        })
    }
}

fn split(block: Block, layout: &Layout, keep_empty_rows: bool) -> Result<(Grid, Skipped)> {
    let Block { mut text, first_line, .. } = block;
    let mut splitter = Splitter::new(&text, layout.dialect, first_line);
    let (mut spans, mut lines, mut skipped) = (Vec::with_capacity(text.len() / 6), Vec::new(), Skipped::default());
    let length = |&[start, end]: &Span| (end - start) as usize;
    while !splitter.is_done() {
        let (first, line, start) = (spans.len(), splitter.line, splitter.at);
        splitter.row(&mut spans).map_err(|fault| fault_error(fault, splitter.line))?;
        let row = &spans[first..];
        let is_header = |names: &Vec<String>| {
            names.len() > 1 && row.len() == names.len() && row.iter().zip(names).all(|(&c, n)| splitter.cell(c) == n)
        };
        if row.iter().all(|cell| length(cell) == 0) && !(keep_empty_rows && row.len() == layout.width) {
            skipped.empty_rows.extend((row.len() > 1).then_some(line));
        } else if layout.header.as_ref().is_some_and(is_header) {
            skipped.headers.push(line);
        } else if row.len() != layout.width {
            return Err(ragged(line, row.len(), layout));
        } else if splitter.at - start > MAX_CELL_BYTES && row.iter().any(|cell| length(cell) > MAX_CELL_BYTES) {
            return Err(Error::data(format!("line {line} has a cell over {} MiB, the limit", MAX_CELL_BYTES >> 20)));
        } else {
            lines.push(line);
            continue;
        }
        spans.truncate(first);
    }
    let rewritten = splitter.rewritten;
    text.push_str(&rewritten);
    Ok((Grid::new(text, spans, layout.width, lines), skipped))
}

pub(super) fn fault_error(fault: Fault, line: usize) -> Error {
    let cause = match fault {
        Fault::UnclosedQuote => "opens a quote that is never closed",
        Fault::BrokenQuote => "opens a quote that is not closed at the end of a cell",
        Fault::TooManyCells => return Error::data(format!("line {line} has over {MAX_COLUMNS} columns, the limit")),
    };
    Error::data(format!("line {line} {cause}")).with_help("close the quote, and write a quote inside quotes as \"\"")
}

fn ragged(line: usize, cells: usize, layout: &Layout) -> Error {
    let (found, width) = (plural(cells, "cell"), plural(layout.width, "column"));
    let separator = match layout.dialect.delimiter {
        b'\t' => "tabs".to_owned(),
        b' ' => "spaces".to_owned(),
        byte => format!("\"{}\"", byte.escape_ascii()),
    };
    let mend = if cells > layout.width { "quote any cell that holds the separator" } else { "add the lost cells" };
    Error::data(format!("line {line} has {found}, but the table has {width} separated by {separator}"))
        .with_help(format!("{mend}, or remove the line; if the separator is wrong, give --delimiter"))
}

impl Sheet for Delimited<'_> {
    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn advance<T: Send>(&mut self, run: &Run, work: impl Fn(Grid) -> T + Sync) -> Result<Vec<T>> {
        let Self { text, layout, keep_empty_rows, block_bytes, .. } = self;
        let count = BLOCKS_AT_ONCE.max(4 * run.threads()).min(BYTES_AT_ONCE / *block_bytes);
        let mut read = || text.blocks(layout.dialect, *block_bytes, count, run);
        let blocks = self.ahead.take().unwrap_or_else(&mut read)?;
        self.progress.0 += blocks.iter().map(|block| block.text.len()).sum::<usize>();
        let parse = |block| {
            let parts = split(block, layout, *keep_empty_rows).map_err(|error| error.within(&self.heading.source));
            parts.map(|(grid, skipped)| (grid.lines.len(), work(grid), skipped))
        };
        let (ahead, done) = run.join(read, || run.try_map(blocks, parse));
        self.ahead = Some(ahead);
        let mut results = Vec::new();
        for (rows, result, skipped) in done? {
            self.progress.1 += rows;
            results.push(result);
            self.skipped.empty_rows.extend(skipped.empty_rows);
            self.skipped.headers.extend(skipped.headers);
        }
        Ok(results)
    }

    fn expected_rows(&self) -> usize {
        let (bytes, rows) = self.progress;
        (self.size as f64 / bytes.max(1) as f64 * rows as f64) as usize
    }

    fn take_notes(&mut self) -> Vec<Note> {
        let Skipped { titles, empty_rows, headers } = std::mem::take(&mut self.skipped);
        let reasons =
            [(titles, "above the table"), (empty_rows, "with every cell empty"), (headers, "repeating the header")];
        let note = |(lines, reason): (Vec<usize>, &str)| {
            let message = format!("Skipped {} {reason} ({}).", plural(lines.len(), "line"), line_list(&lines));
            Note { kind: NoteKind::Layout, columns: Vec::new(), lines, message }
        };
        reasons.into_iter().filter(|(lines, _)| !lines.is_empty()).map(note).collect()
    }
}
