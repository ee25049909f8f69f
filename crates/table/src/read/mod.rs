//! Reads CSV and TSV files into typed columns.
//!
//! ```
//! use schuss_core::Run;
//! use schuss_table::{Kind, read::ReadOptions};
//!
//! let text = "city;area\nGraz;75,5\nKöln;NA\n";
//! let table = ReadOptions::default().read_bytes("houses.csv", text.as_bytes(), &Run::new())?;
//! let area = table.column("area")?;
//! assert_eq!((area.kind(), area.text(0).as_str(), area.missing()), (Kind::Number, "75.5", 1));
//! # Ok::<(), schuss_core::Error>(())
//! ```

// Text to cells.
mod delimited;
mod header;
mod layout;
mod source;
mod split;

// The seam, and what both sides of it use.
mod date;
mod gaps;
mod grid;
pub mod limits;
mod notes;
mod number;

// Cells to columns.
mod batches;
mod convert;
mod fitted;
mod frame;
mod gather;
mod habits;
mod ids;
mod infer;
mod labels;
mod names;
mod survey;
mod whole;

#[cfg(test)]
mod tests;

use std::path::Path;

use schuss_core::{Error, Result, Run};

pub use self::batches::Batches;
pub use self::date::DateOrder;
use self::delimited::{BLOCK_BYTES, Delimited};
pub(crate) use self::habits::Habits;
use self::layout::Clues;
pub use self::number::Decimal;
use self::source::{Bytes, Source, Text};
use crate::{ColumnSpec, Kind, Table};

/// Reads the table at `path` with the default [`ReadOptions`], on every core.
pub fn read_table(path: impl AsRef<Path>) -> Result<Table> {
    ReadOptions::default().read(path, &Run::new())
}

/// What the reader would otherwise find out for itself, or cannot.
///
/// A path of `-` is standard input, and gzip is unpacked whatever the file is called. Column names
/// match in any letter case if that leaves no doubt.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// The byte between cells (`--delimiter`). A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// A label such as `windows-1252` (`--encoding`). A byte-order mark overrides it; the default is UTF-8.
    pub encoding: Option<String>,
    /// Whether the table's first line names the columns (`--header`, `--no-header`).
    pub header: Option<bool>,
    /// Further texts that stand for a gap (`--missing`).
    pub missing: Vec<String>,
    /// Columns whose kind is given (`--kind`). A model's specs take the place of this.
    pub kinds: Vec<(String, Kind)>,
    /// Columns to leave out, unparsed (`--drop`). A model's specs take the place of this.
    pub drop: Vec<String>,
    /// The column to be predicted. It is never an id, and a line that holds its name is a header.
    pub target: Option<String>,
    /// The decimal mark, for numbers such as `1,234` (`--decimal`).
    pub decimal: Option<Decimal>,
    /// The order of the parts of dates such as `03/04/2024` (`--date-order`).
    pub date_order: Option<DateOrder>,
}

impl ReadOptions {
    /// Reads a whole file, and finds each column's kind from all of its cells.
    pub fn read(&self, path: impl AsRef<Path>, run: &Run) -> Result<Table> {
        let path = path.as_ref();
        self.read_source(&source::name_of(path), &Source::at(path)?, BLOCK_BYTES, run)
    }

    /// Like [`read`](Self::read), for a file's content. Messages call it `source`.
    pub fn read_bytes(&self, source: &str, bytes: &[u8], run: &Run) -> Result<Table> {
        self.read_source(source, &Source::Memory(bytes.into()), BLOCK_BYTES, run)
    }

    /// Streams a file in tables of a few megabytes, read as a model's training rows were.
    ///
    /// Each table has the columns of `specs`, then those of `optional` that the file holds, all under
    /// the specs' names. Specs of a kind that is no feature are optional too. The columns named in
    /// `verbatim` are in [`Table::verbatim`].
    pub fn batches(
        &self,
        path: impl AsRef<Path>,
        specs: &[ColumnSpec],
        optional: &[ColumnSpec],
        verbatim: &[String],
        run: &Run,
    ) -> Result<Batches> {
        let (path, wanted) = (path.as_ref(), batches::Wanted { specs, optional, verbatim });
        let name = source::name_of(path);
        let again = || source::is_regular_file(path).then(|| self.text(&name, source::open(path)?));
        let sheet = Delimited::open(self.text(&name, source::open(path)?)?, again, &wanted.clues(self)?, BLOCK_BYTES)?;
        Batches::new(sheet, &wanted, self, run)
    }

    /// Like [`batches`](Self::batches), but gives one table, which must have rows.
    pub fn read_as(
        &self,
        path: impl AsRef<Path>,
        specs: &[ColumnSpec],
        optional: &[ColumnSpec],
        run: &Run,
    ) -> Result<Table> {
        self.batches(path, specs, optional, &[], run)?.into_table()
    }

    fn read_source(&self, name: &str, source: &Source<'_>, block_bytes: usize, run: &Run) -> Result<Table> {
        let named = self.target.iter().chain(&self.drop).chain(self.kinds.iter().map(|(name, _)| name));
        let text = || self.text(name, source.open()?);
        let mut sheet = Delimited::open(text()?, || Some(text()), &self.clues(named)?, block_bytes)?;
        sheet.size = source.size();
        let layout = sheet.layout.clone();
        run.install(|| whole::read(sheet, || Delimited::with_layout(text()?, layout.clone(), block_bytes), self, run))
    }

    fn text<'a>(&self, name: &str, bytes: Bytes<'a>) -> Result<Text<'a>> {
        Text::new(name, bytes, self.encoding.as_deref())
    }

    fn clues<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<Clues> {
        if let Some(byte) = self.delimiter.filter(|&byte| !layout::can_delimit(byte)) {
            return Err(Error::usage(format!("\"{}\" cannot separate cells", byte.escape_ascii()))
                .with_help("give --delimiter a tab, a space or a punctuation mark other than the quote"));
        }
        let names = names.into_iter().map(|name| names::folded(name)).filter(|name| !name.is_empty()).collect();
        Ok(Clues { delimiter: self.delimiter, header: self.header, names, ..Clues::default() })
    }
}
