//! A CSV or TSV file as grids.

use schuss_core::{Error, Result, Run};

use super::layout::{Clues, Layout};
use super::split::{Fault, Splitter};
use crate::read::grid::{Grid, Span, overlong};
use crate::read::limits::{MAX_CELL_BYTES, MAX_COLUMNS};
use crate::read::notes::{Skipped, changed, plural};
use crate::read::text::{Block, Text};

/// The text that one thread splits and parses at a time, which should stay in its cache.
pub(crate) const BLOCK_BYTES: usize = 128 << 10;

const BLOCKS_AT_ONCE: usize = 32;

/// Fewer blocks are taken at once where they would hold more than this.
const BYTES_AT_ONCE: usize = 16 << 20;

pub(crate) struct Delimited {
    text: Text,
    layout: Layout,
    /// Whether a line of nothing but delimiters is a row of gaps, rather than blank.
    keep_empty_rows: bool,
    /// The bytes that have been split.
    pub bytes_read: usize,
    block_bytes: usize,
    /// Blocks that were read while the ones before them were parsed.
    ahead: Option<Result<Vec<Block>>>,
    pub skipped: Skipped,
}

/// How many blocks of this size to take at once.
pub(super) fn blocks_at_once(block_bytes: usize, run: &Run) -> usize {
    BLOCKS_AT_ONCE.max(4 * run.threads()).min(BYTES_AT_ONCE / block_bytes)
}

/// Finds the layout of `text`. `again` gives the same text once more, if the input allows that.
pub(crate) fn survey(text: &mut Text, again: impl FnOnce() -> Option<Result<Text>>, clues: &Clues) -> Result<Layout> {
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
    Ok(layout)
}

impl Delimited {
    pub fn new(mut text: Text, layout: Layout, keep_empty_rows: bool, block_bytes: usize) -> Result<Self> {
        if !text.head()?.0.is_char_boundary(layout.body) {
            return Err(changed(&text.name));
        }
        text.skip(layout.body);
        // Wide tables get larger blocks, so that each column of a block still has several cells.
        let block_bytes = block_bytes * (layout.width / 500).clamp(1, 64);
        let skipped = layout.skipped();
        let keep_empty_rows = keep_empty_rows || layout.width == 1;
        Ok(Self { text, layout, keep_empty_rows, bytes_read: 0, block_bytes, ahead: None, skipped })
    }

    /// Applies `work`, in parallel, to each grid of the next few megabytes. Gives nothing at the end.
    pub fn advance<T: Send>(&mut self, run: &Run, work: impl Fn(Grid) -> T + Sync) -> Result<Vec<T>> {
        let Self { text, layout, keep_empty_rows, block_bytes, .. } = self;
        let (name, count) = (text.name.clone(), blocks_at_once(*block_bytes, run));
        // Reading ahead in a live pipe would hold these rows back until more come.
        let reads_ahead = !text.is_live;
        let mut read = || text.blocks(layout.dialect, *block_bytes, count, run);
        let blocks = self.ahead.take().unwrap_or_else(&mut read)?;
        self.bytes_read += blocks.iter().map(|block| block.text.len()).sum::<usize>();
        let parse = |block| {
            let parts = split(block, layout, *keep_empty_rows).map_err(|error| error.within(&name));
            parts.map(|(grid, skipped)| (work(grid), skipped))
        };
        let (ahead, done) = run.join(|| reads_ahead.then(read), || run.try_map(blocks, parse));
        self.ahead = ahead;
        let mut results = Vec::new();
        for (result, skipped) in done? {
            results.push(result);
            self.skipped.empty_rows.extend(skipped.empty_rows);
            self.skipped.headers.extend(skipped.headers);
        }
        Ok(results)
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
            return Err(overlong(line));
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

pub(crate) fn fault_error(fault: Fault, line: usize) -> Error {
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
