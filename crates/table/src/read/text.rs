//! Decodes bytes, and hands the text out in blocks of whole rows.

use std::io::{self, Cursor, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use schuss_core::{Error, Result, Run};

use super::formats::split::{Dialect, count_lines, whole_rows};
use super::formats::stretches;
use super::limits::MAX_ROW_BYTES;
use super::live::Live;
use super::source::{Bytes, Source, Unpacker};

/// Whole rows of text, the last with its line end.
pub(crate) struct Block {
    pub text: String,
    pub first_line: usize,
    /// Whether some cell opens with a quote that does not enclose it.
    pub stray_quotes: bool,
}

/// The text of a file, handed out from the front.
pub(crate) struct Text {
    pub name: String,
    bytes: Bytes,
    decoder: Decoder,
    buffer: Vec<u8>,
    pending: String,
    /// The line on which `pending` begins.
    line: usize,
    ended: bool,
    /// Whether it is [live](Self::live), and whether what is pending should then be handed out now.
    pub is_live: bool,
    paused: bool,
    /// Where `pending` begins in the input, if that holds the text byte for byte.
    offset: Option<u64>,
    /// The input again, while reading it in many places at once succeeds.
    source: Option<Source>,
}

impl Text {
    const BUFFER_BYTES: usize = 64 << 10;

    pub fn new(name: &str, mut bytes: Bytes, encoding: Option<&str>) -> Result<Self> {
        let encoding = encoding.map_or(Ok(UTF_8), |label| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Error::usage(format!("there is no encoding {label:?}"))
                    .with_help("use a label such as utf-8, utf-16le, windows-1252 or shift_jis")
            })
        })?;
        let mut magic = Vec::new();
        bytes.by_ref().take(3).read_to_end(&mut magic).map_err(|cause| Error::file("read", name.as_ref(), &cause))?;
        let packed = magic.starts_with(&[0x1f, 0x8b]);
        let (marked, mark) = Encoding::for_bom(&magic).unwrap_or((encoding, 0));
        let offset = (marked == UTF_8 && !packed).then_some(mark as u64);
        let whole = Cursor::new(magic).chain(bytes);
        let bytes: Bytes = if packed { Box::new(Unpacker::new(whole)) } else { Box::new(whole) };
        let (decoder, buffer) = (encoding.new_decoder(), vec![0; Self::BUFFER_BYTES]);
        let (name, pending) = (name.to_owned(), String::new());
        Ok(Self {
            name,
            bytes,
            decoder,
            buffer,
            pending,
            line: 1,
            ended: false,
            is_live: false,
            paused: false,
            offset,
            source: None,
        })
    }

    /// The text of a source, which several threads can read.
    pub fn of(name: &str, source: &Source, encoding: Option<&str>) -> Result<Self> {
        Ok(Self { source: Some(source.clone()), ..Self::new(name, Box::new(source.after(0)), encoding)? })
    }

    /// The same text, which hands out whatever rows it has when its pipe pauses.
    pub fn live(self) -> Self {
        Self { bytes: Box::new(Live::new(self.bytes)), is_live: true, ..self }
    }

    /// Decodes until `size` bytes are pending, or the input pauses or ends.
    fn fill(&mut self, size: usize) -> Result<()> {
        while self.pending.len() < size && !self.ended && !self.paused {
            let wanted = (size - self.pending.len()).min(Self::BUFFER_BYTES);
            let count = match self.bytes.read(&mut self.buffer[..wanted]) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock && self.is_live => {
                    self.paused = true;
                    break;
                }
                read => read.map_err(|cause| Error::file("read", self.name.as_ref(), &cause))?,
            };
            self.ended = count == 0;
            let (mut bytes, before, mut result) =
                (&self.buffer[..count], self.pending.len(), DecoderResult::OutputFull);
            while result == DecoderResult::OutputFull {
                self.pending.reserve(bytes.len() + 16);
                let used;
                (result, used) =
                    self.decoder.decode_to_string_without_replacement(bytes, &mut self.pending, self.ended);
                bytes = &bytes[used..];
            }
            if let Some(nul) = memchr::memchr(0, &self.pending.as_bytes()[before..]) {
                return Err(Error::data(format!("{} has a zero byte, so it is not text", self.place(before + nul)))
                    .with_help("save the table as CSV; for UTF-16 with no byte-order mark, add --encoding utf-16le"));
            }
            if result != DecoderResult::InputEmpty {
                let (place, encoding) = (self.place(self.pending.len()), self.decoder.encoding().name());
                return Err(Error::data(format!("{place} is not valid {encoding}")).with_help(
                    "name the file's encoding, such as --encoding windows-1252 for a Western European file from Excel",
                ));
            }
            if self.ended && !self.pending.ends_with('\n') {
                self.pending.push('\n');
            }
        }
        Ok(())
    }

    fn place(&self, offset: usize) -> String {
        format!("{}: line {}", self.name, self.line + count_lines(&self.pending.as_bytes()[..offset]))
    }

    /// The whole lines among the next `size` bytes, and whether the input ends with them.
    fn lines_within(&mut self, size: usize) -> Result<(&str, bool)> {
        // One byte more shows whether a CR is half of a CR LF.
        self.fill(size + 1)?;
        let bytes = self.pending.as_bytes();
        if bytes.len() <= size && self.ended {
            return Ok((&self.pending, true));
        }
        let size = size.min(bytes.len() - usize::from(bytes.ends_with(b"\r")));
        let end = memchr::memrchr2(b'\n', b'\r', &bytes[..size]);
        let end = end.map_or(0, |at| at + 1 + usize::from(bytes[at..].starts_with(b"\r\n")));
        Ok((&self.pending[..end], false))
    }

    /// Enough of the first lines to tell the layout from, and whether they are all there is.
    pub fn head(&mut self) -> Result<(&str, bool)> {
        let mut size = Self::BUFFER_BYTES;
        loop {
            let (head, is_all) = self.lines_within(size)?;
            let (lines, wanted) = (count_lines(head.as_bytes()), if size < 2 << 20 { 200 } else { 4 });
            let is_dry = self.paused && self.pending.len() <= size;
            if is_all || lines >= if is_dry { 2 } else { wanted } || (size >= MAX_ROW_BYTES && lines > 0) {
                return self.lines_within(size);
            }
            size = if is_dry { size } else { self.widen(size, false)? };
            self.paused &= !is_dry;
        }
    }

    fn widen(&self, size: usize, in_quotes: bool) -> Result<usize> {
        if size < MAX_ROW_BYTES {
            return Ok((2 * size).min(MAX_ROW_BYTES));
        }
        let cause = if in_quotes { "has a quote that is not closed within" } else { "begins a row longer than" };
        Err(Error::data(format!("{} {cause} {} MiB, the limit for a row", self.place(0), MAX_ROW_BYTES >> 20)))
    }

    /// Passes over the first `count` bytes of the [head](Self::head).
    pub fn skip(&mut self, count: usize) {
        self.pass(count, count_lines(&self.pending.as_bytes()[..count]));
        self.pending.drain(..count);
    }

    fn pass(&mut self, bytes: usize, lines: usize) {
        self.offset = self.offset.map(|offset| offset + bytes as u64);
        self.line += lines;
    }

    /// The next rows in up to `count` blocks of about `size` bytes; none at the end of the input.
    pub fn blocks(&mut self, dialect: Dialect, size: usize, count: usize, run: &Run) -> Result<Vec<Block>> {
        let (mut blocks, mut bytes) = (self.blocks_side_by_side(dialect, size, count, run), 0);
        while blocks.is_empty() {
            while bytes < count * size - size / 2
                && let Some(block) = self.block(dialect, size)?
            {
                bytes += block.text.len();
                blocks.push(block);
            }
            if !std::mem::take(&mut self.paused) {
                break;
            }
        }
        Ok(blocks)
    }

    fn blocks_side_by_side(&mut self, dialect: Dialect, size: usize, count: usize, run: &Run) -> Vec<Block> {
        let (Some(source), Some(start)) = (self.source.clone(), self.offset) else { return Vec::new() };
        let (mut blocks, count) = (Vec::new(), count.min((source.size().saturating_sub(start) / size as u64) as usize));
        if count < 2 {
            return blocks;
        }
        for stretch in stretches::read(&source, start, dialect, size, count, run) {
            let first_line = self.line;
            self.pass(stretch.text.len(), stretch.lines);
            blocks.push(Block { text: stretch.text, first_line, stray_quotes: false });
        }
        if 2 * blocks.len() < count {
            self.source = None;
        }
        self.bytes = Box::new(source.after(self.offset.unwrap_or(start)));
        self.decoder = UTF_8.new_decoder_without_bom_handling();
        self.pending.clear();
        self.ended = false;
        blocks
    }

    /// The next rows, about `size` bytes of them. Blank lines at the end of the input are left out.
    fn block(&mut self, dialect: Dialect, size: usize) -> Result<Option<Block>> {
        let mut window = size;
        let rows = loop {
            let (lines, is_all) = self.lines_within(window)?;
            let rows = whole_rows(lines.as_bytes(), dialect, is_all);
            match (rows.length, is_all) {
                (0, true) => return Ok(None),
                (0, false) if self.paused && self.pending.len() <= window => return Ok(None),
                (0, false) => window = self.widen(window, rows.open_quote)?,
                _ => break rows,
            }
        };
        // With a little room to spare, the next block is not moved when its grid adds to it.
        let mut rest = String::with_capacity(size + 256);
        rest.push_str(&self.pending[rows.length..]);
        let mut text = std::mem::replace(&mut self.pending, rest);
        text.truncate(rows.length);
        let first_line = self.line;
        self.pass(text.len(), count_lines(text.as_bytes()));
        Ok(Some(Block { text, first_line, stray_quotes: rows.stray_quotes }))
    }

    /// Whether every cell from here on that opens with a quote is enclosed by it.
    pub fn quotes_parse(mut self, dialect: Dialect) -> bool {
        loop {
            match self.block(dialect, 4 * Self::BUFFER_BYTES) {
                Ok(None) => return true,
                Ok(Some(block)) if !block.stray_quotes => {}
                Ok(Some(_)) => return false,
                // A quote may have run past the limit for a row. Any other fault is met again when the rows are read.
                Err(_) => return self.pending.len() < MAX_ROW_BYTES,
            }
        }
    }
}
