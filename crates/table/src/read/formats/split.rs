//! Splits delimited text into cells. All text here ends with a line end.

use memchr::{memchr, memchr_iter, memchr2, memchr3, memrchr2};
use schuss_kernels::scan::places;

use crate::read::grid::Span;
use crate::read::limits::MAX_COLUMNS;

/// How cells are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dialect {
    /// The byte between cells. A space stands for any run of spaces and tabs.
    pub delimiter: u8,
    /// Whether double quotes enclose cells, rather than being plain text.
    pub quoting: bool,
}

impl Dialect {
    /// The delimiter of a one-column file: a byte that UTF-8 never holds.
    pub const UNDIVIDED: u8 = 0xff;

    /// Whether files of this sort are often written with no thought of quoting.
    pub fn may_be_unquoted(self) -> bool {
        matches!(self.delimiter, b'\t' | Self::UNDIVIDED)
    }

    fn is_aligned(self) -> bool {
        self.delimiter == b' '
    }

    fn second_delimiter(self) -> u8 {
        if self.is_aligned() { b'\t' } else { self.delimiter }
    }

    fn ends_cell(self, byte: u8) -> bool {
        is_line_end(byte) | (byte == self.delimiter) | (byte == self.second_delimiter())
    }

    fn is_padding(self, byte: u8) -> bool {
        byte == b' ' || (byte == b'\t' && self.delimiter != b'\t')
    }
}

fn is_line_end(byte: u8) -> bool {
    (byte == b'\n') | (byte == b'\r')
}

/// The number of line ends, each an LF, a CR LF or a CR.
pub(crate) fn count_lines(bytes: &[u8]) -> usize {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|&at| bytes.get(at + 1) != Some(&b'\n'));
    memchr_iter(b'\n', bytes).count() + lone_returns.count()
}

/// What follows a quote at the start of a cell.
enum Quoted {
    /// The quote at `close` ends the cell, and the delimiter or line end is at `stop`.
    Cell { close: usize, stop: usize, doubled: bool, multiline: bool },
    /// The cell only begins with a quotation, as `"Weird Al" Yankovic` does.
    Literal,
    /// The next quote is beyond a delimiter or a line end, and text follows it.
    Broken,
    /// No quote follows.
    Unclosed,
}

fn quoted(bytes: &[u8], open: usize, dialect: Dialect) -> Quoted {
    let (mut at, mut doubled, mut multiline) = (open + 1, false, false);
    let close = loop {
        let found = if multiline { memchr(b'"', &bytes[at..]) } else { memchr3(b'"', b'\n', b'\r', &bytes[at..]) };
        let Some(found) = found.map(|offset| at + offset) else { return Quoted::Unclosed };
        if bytes[found] != b'"' {
            (at, multiline) = (found + 1, true);
        } else if bytes[found + 1] == b'"' {
            (at, doubled) = (found + 2, true);
        } else {
            break found;
        }
    };
    let mut stop = close + 1;
    while !dialect.ends_cell(bytes[stop]) && dialect.is_padding(bytes[stop]) {
        stop += 1;
    }
    if dialect.ends_cell(bytes[stop]) {
        Quoted::Cell { close, stop, doubled, multiline }
    } else if bytes[open..close].iter().any(|&byte| dialect.ends_cell(byte)) {
        Quoted::Broken
    } else {
        Quoted::Literal
    }
}

/// How much of some lines is whole rows.
pub(crate) struct WholeRows {
    /// Their bytes, without any blank lines at the end.
    pub length: usize,
    /// Whether a quote is still open after the last line.
    pub open_quote: bool,
    /// Whether a cell opens with a quote that does not enclose it.
    pub stray_quotes: bool,
}

/// Finds the last row's end in `bytes`, which begin a row, by looking at quotes alone.
pub(crate) fn whole_rows(bytes: &[u8], dialect: Dialect, is_all: bool) -> WholeRows {
    let (mut at, mut end, mut stray_quotes) = (0, bytes.len(), false);
    let mut multiline_cells = Vec::new();
    while dialect.quoting
        && let Some(open) = memchr(b'"', &bytes[at..]).map(|offset| at + offset)
    {
        at = open + 1;
        let before = bytes[..open].iter().rfind(|&&byte| dialect.ends_cell(byte) || !dialect.is_padding(byte));
        if before.is_some_and(|&byte| !dialect.ends_cell(byte)) {
            continue;
        }
        match quoted(bytes, open, dialect) {
            Quoted::Cell { stop, multiline, .. } => {
                multiline_cells.extend(multiline.then_some(open..stop));
                at = stop;
            }
            Quoted::Literal => stray_quotes = true,
            Quoted::Unclosed if !is_all => {
                let line_start = |at: usize| memrchr2(b'\n', b'\r', &bytes[..at]).map_or(0, |end| end + 1);
                end = line_start(open);
                while let Some(cell) = multiline_cells.pop_if(|cell| end < cell.end) {
                    end = line_start(cell.start);
                }
                break;
            }
            // Splitting stops here with an error, so what follows does not matter.
            Quoted::Broken | Quoted::Unclosed => {
                stray_quotes = true;
                break;
            }
        }
    }
    let length = bytes[..end]
        .iter()
        .rposition(|&byte| !is_line_end(byte))
        .map_or(0, |last| last + 2 + usize::from(bytes[last + 1..].starts_with(b"\r\n")));
    WholeRows { length, open_quote: end < bytes.len(), stray_quotes }
}

/// Why a row cannot be split.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    UnclosedQuote,
    BrokenQuote,
    TooManyCells,
}

/// Of the `stops` from `start` on, those that end a run of cells with neither padding nor quotes.
#[inline]
fn plain_cells<'a>(bytes: &[u8], start: usize, stops: &'a [u32], dialect: Dialect) -> &'a [u32] {
    let is_bare = |stop: &&u32| {
        let around = bytes.get((**stop as usize).wrapping_sub(1)..).and_then(<[u8]>::first_chunk);
        around.is_some_and(|&[before, byte, after]| byte == dialect.delimiter && before > b' ' && after > b'"')
    };
    &stops[..if bytes[start] > b'"' { stops.iter().take_while(is_bare).count() } else { 0 }]
}

/// Splits text row by row.
pub(crate) struct Splitter<'a> {
    text: &'a str,
    /// The places of all delimiters and line ends, and how many of them lie behind.
    stops: Vec<u32>,
    passed: usize,
    pub dialect: Dialect,
    /// Where the next row begins.
    pub at: usize,
    /// The line of the next row or, after a fault, of the faulty cell.
    pub line: usize,
    /// Cells that are not a piece of the text, whose spans count on from its end.
    pub rewritten: String,
    /// Whether a cell opened with a quote that did not enclose it.
    pub stray_quotes: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(text: &'a str, dialect: Dialect, line: usize) -> Self {
        let stops = places(text.as_bytes(), [b'\n', b'\r', dialect.delimiter, dialect.second_delimiter()]);
        Self { text, stops, passed: 0, dialect, at: 0, line, rewritten: String::new(), stray_quotes: false }
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.text.len()
    }

    pub fn cell(&self, [start, end]: Span) -> &str {
        let (start, end, length) = (start as usize, end as usize, self.text.len());
        if start < length { &self.text[start..end] } else { &self.rewritten[start - length..end - length] }
    }

    /// Adds the next row's cells, without padding or quotes, to `spans`. After a fault the row is still next.
    pub fn row(&mut self, spans: &mut Vec<Span>) -> Result<(), Fault> {
        let (bytes, dialect, first) = (self.text.as_bytes(), self.dialect, spans.len());
        let (mut start, mut passed) = (self.at, self.passed);
        let stop = loop {
            while (self.stops[passed] as usize) < start {
                passed += 1;
            }
            let plain = plain_cells(bytes, start, &self.stops[passed..], dialect);
            if let Some(&last) = plain.last() {
                spans.push([start as u32, plain[0]]);
                spans.extend(plain.iter().zip(&plain[1..]).map(|(&before, &stop)| [before + 1, stop]));
                (start, passed) = (last as usize + 1, passed + plain.len());
            }
            let mut enclosed = None;
            // Padding and the quote all come before the digits and letters.
            if bytes[start] <= b'"' {
                while dialect.is_padding(bytes[start]) {
                    start += 1;
                }
                if dialect.is_aligned() && is_line_end(bytes[start]) && spans.len() > first {
                    break start;
                }
                if bytes[start] == b'"' && dialect.quoting {
                    enclosed = self.enclosed(start)?;
                }
            }
            let (span, stop) = enclosed.unwrap_or_else(|| {
                while (self.stops[passed] as usize) < start {
                    passed += 1;
                }
                let stop = self.stops[passed] as usize;
                passed += 1;
                let mut end = stop;
                while end > start && bytes[end - 1] <= b' ' && dialect.is_padding(bytes[end - 1]) {
                    end -= 1;
                }
                ([start as u32, end as u32], stop)
            });
            spans.push(span);
            if spans.len() - first > MAX_COLUMNS {
                return Err(Fault::TooManyCells);
            }
            if is_line_end(bytes[stop]) {
                break stop;
            }
            start = stop + 1;
        };
        self.at = stop + 1 + usize::from(bytes[stop..].starts_with(b"\r\n"));
        self.line += 1;
        self.passed = passed;
        Ok(())
    }

    /// The content and the stop of the cell that opens with a quote at `open`, if the quote encloses it.
    fn enclosed(&mut self, open: usize) -> Result<Option<(Span, usize)>, Fault> {
        let (close, stop, doubled, multiline) = match quoted(self.text.as_bytes(), open, self.dialect) {
            Quoted::Cell { close, stop, doubled, multiline } => (close, stop, doubled, multiline),
            Quoted::Literal => {
                self.stray_quotes = true;
                return Ok(None);
            }
            Quoted::Broken => return Err(Fault::BrokenQuote),
            Quoted::Unclosed => return Err(Fault::UnclosedQuote),
        };
        let inside = &self.text[open + 1..close];
        if multiline {
            self.line += count_lines(inside.as_bytes());
        }
        let content = inside.trim_ascii();
        if !(doubled || multiline) || memchr2(b'"', b'\r', content.as_bytes()).is_none() {
            let start = close - inside.trim_ascii_start().len();
            return Ok(Some(([start as u32, (start + content.len()) as u32], stop)));
        }
        let start = self.text.len() + self.rewritten.len();
        // A line break in a cell reads the same whichever system saved the file.
        self.rewritten.push_str(&content.replace("\"\"", "\"").replace("\r\n", "\n").replace('\r', "\n"));
        let end = self.text.len() + self.rewritten.len();
        self.rewritten.push('\n');
        Ok(Some(([start as u32, end as u32], stop)))
    }
}
