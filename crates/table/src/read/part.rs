//! One file of a table: where its bytes are, and in which format.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::PathBuf;

use schuss_core::{Error, Result, Run, Spool};

use super::ReadOptions;
use super::files::InputFile;
use super::formats::delimited::{self, Delimited};
use super::formats::layout::Layout;
use super::formats::{Clues, Container, Grids, json, libsvm};
use super::grid::Heading;
use super::notes::changed;
use super::source::{Bytes, Source};
use super::text::Text;
use crate::Note;

pub(super) enum Origin {
    Path(PathBuf),
    Memory(Source),
    /// Text that can be read once.
    Pipe(Option<Box<Text>>),
}

enum Format {
    Delimited(Layout),
    Json(json::Keys),
    Libsvm(libsvm::Indices),
    #[cfg(feature = "excel")]
    Workbook(super::formats::workbook::Worksheet),
    #[cfg(feature = "parquet")]
    Parquet,
}

/// A file that is being read.
pub(super) enum Reader {
    Delimited(Box<Delimited>),
    Typed(Grids),
}

/// A file whose columns are known. It is not held open, since a folder may have thousands.
pub(super) struct Part {
    origin: Origin,
    encoding: Option<String>,
    format: Format,
    pub heading: Heading,
    pub partition: Vec<(String, String)>,
    pub notes: Vec<Note>,
    /// The size in bytes, or 0 if it is not known.
    pub size: u64,
}

impl Origin {
    /// A pipe is taken into memory, or into a temporary file if it is large, unless it holds text and `streams`.
    fn settled(self, name: &str, options: &ReadOptions, streams: bool) -> Result<Self> {
        let unreadable = |cause| Error::file("read", name.as_ref(), &cause);
        let mut pipe: Bytes = match &self {
            Self::Path(path) if path == "-" => Box::new(io::stdin()),
            Self::Path(path) if !path.is_file() => Box::new(File::open(path).map_err(unreadable)?),
            _ => return Ok(self),
        };
        let mut bytes = Container::start_of(&mut pipe).map_err(unreadable)?;
        if streams && Container::of(name, &bytes)? == Container::Text {
            let text = Text::new(name, Box::new(Cursor::new(bytes).chain(pipe)), options.encoding.as_deref())?;
            return Ok(Self::Pipe(Some(if options.live { text.live() } else { text }.into())));
        }
        let mut fill = |bytes: &mut Vec<u8>, most| pipe.by_ref().take(most).read_to_end(bytes).map_err(unreadable);
        let held = options.budget().bytes() / 8;
        if fill(&mut bytes, held as u64)? < held {
            return Ok(Self::Memory(Source::Memory(bytes.into())));
        }
        let (spool, mut end) = (Spool::new()?, 0);
        while !bytes.is_empty() {
            spool.write(end, &bytes)?;
            end += std::mem::take(&mut bytes).len() as u64;
            fill(&mut bytes, 1 << 20)?;
        }
        Ok(Self::Memory(Source::File(spool.into_file().into())))
    }

    fn source(&self) -> Result<Option<Source>> {
        match self {
            Self::Path(path) => Source::at(path).map(Some),
            Self::Memory(source) => Ok(Some(source.clone())),
            Self::Pipe(_) => Ok(None),
        }
    }

    fn text(&mut self, name: &str, encoding: Option<&str>) -> Result<Text> {
        match (self.source()?, self) {
            (Some(source), _) => Text::of(name, &source, encoding),
            (None, Self::Pipe(text)) => text.take().map(|text| *text).ok_or_else(|| changed(name)),
            (None, _) => Err(changed(name)),
        }
    }
}

impl Part {
    pub fn survey(file: InputFile, options: &ReadOptions, clues: &Clues, run: &Run) -> Result<Self> {
        let (InputFile { name, origin, partition }, encoding) = (file, options.encoding.as_deref());
        let mut origin = origin.settled(&name, options, clues.is_exhaustive)?;
        let (source, mut notes) = (origin.source()?, Vec::new());
        let start = source.as_ref().map(|source| Container::start_of(&mut source.after(0))).transpose();
        let start = start.map_err(|cause| Error::file("read", name.as_ref(), &cause))?.unwrap_or_default();
        let (format, heading) = match (Container::of(&name, &start)?, &source) {
            #[cfg(feature = "excel")]
            (Container::Workbook, Some(source)) => {
                let wanted = options.sheet.as_deref();
                let sheet = super::formats::workbook::survey(&name, source, wanted, clues, &mut notes)?;
                let heading = sheet.layout.heading(&name);
                (Format::Workbook(sheet), heading)
            }
            #[cfg(feature = "parquet")]
            (Container::Parquet, Some(source)) => {
                (Format::Parquet, super::formats::parquet::survey(&name, source, &mut notes)?)
            }
            _ => {
                let mut text = origin.text(&name, encoding)?;
                let again = || source.as_ref().map(|source| Text::of(&name, source, encoding));
                let found = Format::of_text(&mut text, again, clues, &mut notes, run)?;
                if let Origin::Pipe(rest) = &mut origin {
                    *rest = Some(text.into());
                }
                found
            }
        };
        let size = source.map_or(0, |source| source.size());
        Ok(Self { origin, encoding: options.encoding.clone(), format, heading, partition, notes, size })
    }

    /// What a column holds if other files have it and this one does not, where the format leaves such columns out.
    pub fn unwritten(&self) -> Option<f64> {
        match self.format {
            Format::Json(_) => Some(f64::NAN),
            Format::Libsvm(_) => Some(0.0),
            _ => None,
        }
    }

    /// `keep_empty_rows` says whether a line of nothing but delimiters is a row of gaps.
    pub fn open(&mut self, keep_empty_rows: bool, block_bytes: usize) -> Result<Reader> {
        let name = &self.heading.source;
        let mut text = || self.origin.text(name, self.encoding.as_deref());
        Ok(match &self.format {
            Format::Delimited(layout) => {
                Reader::Delimited(Delimited::new(text()?, layout.clone(), keep_empty_rows, block_bytes)?.into())
            }
            Format::Json(keys) => Reader::Typed(keys.clone().grids(text()?, block_bytes)),
            Format::Libsvm(indices) => Reader::Typed(indices.clone().grids(text()?, block_bytes)),
            #[cfg(feature = "excel")]
            Format::Workbook(sheet) => Reader::Typed(sheet.clone().grids(name)),
            #[cfg(feature = "parquet")]
            Format::Parquet => {
                let source = self.origin.source()?.ok_or_else(|| changed(name))?;
                Reader::Typed(super::formats::parquet::grids(&self.heading, &source)?)
            }
        })
    }
}

impl Format {
    /// Only the head of `text` is looked at. `again` gives the same text once more, if the input allows that.
    fn of_text(
        text: &mut Text,
        again: impl FnOnce() -> Option<Result<Text>>,
        clues: &Clues,
        notes: &mut Vec<Note>,
        run: &Run,
    ) -> Result<(Self, Heading)> {
        let name = text.name.clone();
        let head = if clues.delimiter.is_none() { text.head()?.0 } else { "" };
        if json::begins(head) {
            let keys = json::survey(&name, head, again().transpose()?, notes, run)?;
            let heading = Heading::named(&name, keys.names());
            Ok((Self::Json(keys), heading))
        } else if libsvm::begins(head) {
            let indices = libsvm::survey(&name, head, again().transpose()?, clues, notes, run)?;
            let heading = indices.heading(&name, clues);
            Ok((Self::Libsvm(indices), heading))
        } else {
            let layout = delimited::survey(text, again, clues)?;
            let heading = layout.heading(&name);
            Ok((Self::Delimited(layout), heading))
        }
    }
}
