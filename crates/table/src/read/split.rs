//! Splits delimited text into cells. All text here ends with a line end.

use memchr::{memchr, memchr_iter, memchr2, memchr3, memrchr2};

use super::grid::Span;
use super::limits::MAX_COLUMNS;

/// How cells are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Dialect {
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
pub(super) fn count_lines(bytes: &[u8]) -> usize {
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
pub(super) struct WholeRows {
    /// Their bytes, without any blank lines at the end.
    pub length: usize,
    /// Whether a quote is still open after the last line.
    pub open_quote: bool,
    /// Whether a cell opens with a quote that does not enclose it.
    pub stray_quotes: bool,
}

/// Finds the last row's end in `bytes`, which begin a row, by looking at quotes alone.
pub(super) fn whole_rows(bytes: &[u8], dialect: Dialect, is_all: bool) -> WholeRows {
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
pub(super) enum Fault {
    UnclosedQuote,
    BrokenQuote,
    TooManyCells,
}

/// Yields the places of delimiters and line ends, which it finds 64 bytes at a time.
#[derive(Clone, Copy)]
struct Stops {
    /// The end of the 64 bytes that `mask` stands for.
    scanned: usize,
    mask: u64,
}

impl Stops {
    #[inline]
    fn next(&mut self, bytes: &[u8], dialect: Dialect, from: usize) -> usize {
        loop {
            while self.mask == 0 {
                let start = self.scanned.max(from);
                *self = Self { scanned: start + 64, mask: Self::mask(&bytes[start..], dialect) };
            }
            let stop = self.scanned + self.mask.trailing_zeros() as usize - 64;
            self.mask &= self.mask - 1;
            if stop >= from {
                return stop;
            }
        }
    }

    #[inline(never)]
    fn mask(bytes: &[u8], dialect: Dialect) -> u64 {
        let Some(chunk) = bytes.first_chunk::<64>() else {
            return bytes.iter().rfold(0, |mask, &byte| mask << 1 | u64::from(dialect.ends_cell(byte)));
        };
        // The compiler turns this loop into vector comparisons; each product gathers eight flags into a byte.
        let mut flags = [0; 64];
        flags.iter_mut().zip(chunk).for_each(|(flag, &byte)| *flag = u8::from(dialect.ends_cell(byte)));
        let gather = |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        flags.as_chunks().0.iter().rfold(0, |mask, flags| mask << 8 | gather(flags))
    }
}

/// Splits text row by row.
pub(super) struct Splitter<'a> {
    text: &'a str,
    stops: Stops,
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
        let stops = Stops { scanned: 0, mask: 0 };
        Self { text, stops, dialect, at: 0, line, rewritten: String::new(), stray_quotes: false }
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
        let (mut start, mut stops) = (self.at, self.stops);
        let stop = loop {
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
                let stop = stops.next(bytes, dialect, start);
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
        self.stops = stops;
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
