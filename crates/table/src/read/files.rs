//! The ways to read a file.

use std::path::Path;

use schuss_core::{Error, Result, Run};

use super::batches::{self, Batches};
use super::delimited::{BLOCK_BYTES, Delimited};
use super::layout::{self, Clues};
use super::source::{self, Bytes, Source, Text};
use super::{ReadOptions, names, whole};
use crate::{ColumnSpec, Table};

/// Reads the table at `path` with the default [`ReadOptions`], on every core.
pub fn read_table(path: impl AsRef<Path>) -> Result<Table> {
    ReadOptions::default().read(path, &Run::new())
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

    pub(super) fn read_source(&self, name: &str, source: &Source<'_>, block_bytes: usize, run: &Run) -> Result<Table> {
        let named = self.target.iter().chain(&self.drop).chain(self.kinds.iter().map(|(name, _)| name));
        let text = || Text::of(name, source, self.encoding.as_deref());
        let mut sheet = Delimited::open(text()?, || Some(text()), &self.clues(named)?, block_bytes)?;
        sheet.size = source.size();
        let layout = sheet.layout.clone();
        run.install(|| whole::read(sheet, || Delimited::with_layout(text()?, layout.clone(), block_bytes), self, run))
    }

    pub(super) fn text<'a>(&self, name: &str, bytes: Bytes<'a>) -> Result<Text<'a>> {
        Text::new(name, bytes, self.encoding.as_deref())
    }

    pub(super) fn clues<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<Clues> {
        if let Some(byte) = self.delimiter.filter(|&byte| !layout::can_delimit(byte)) {
            return Err(Error::usage(format!("\"{}\" cannot separate cells", byte.escape_ascii()))
                .with_help("give --delimiter a tab, a space or a punctuation mark other than the quote"));
        }
        let names = names.into_iter().map(|name| names::folded(name)).filter(|name| !name.is_empty()).collect();
        Ok(Clues { delimiter: self.delimiter, header: self.header, names, ..Clues::default() })
    }
}
