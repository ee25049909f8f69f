//! The ways to read a table.

use schuss_core::summary::count;
use schuss_core::{Error, Result, Run};

use super::batches::{Batches, Wanted};
use super::files::Input;
use super::formats::Clues;
use super::formats::delimited::BLOCK_BYTES;
use super::formats::layout::can_delimit;
use super::grid::{Heading, Sheet};
use super::names::folded;
use super::stack::Stack;
use super::{Files, ReadOptions, whole};
use crate::{ColumnSpec, Table};

/// Reads a file, a folder or several [`Files`] with the default [`ReadOptions`], on every core.
pub fn read_table(files: impl Into<Files>) -> Result<Table> {
    ReadOptions::default().read(files, &Run::new())
}

impl ReadOptions {
    /// Reads a whole table, and finds each column's kind from all of its cells.
    pub fn read(&self, files: impl Into<Files>, run: &Run) -> Result<Table> {
        self.read_input(files.into().input()?, BLOCK_BYTES, run)
    }

    /// Like [`read`](Self::read), for a file's content. Messages call it `source`.
    pub fn read_bytes(&self, source: &str, bytes: &[u8], run: &Run) -> Result<Table> {
        self.read_input(Input::in_memory(source, bytes.to_vec()), BLOCK_BYTES, run)
    }

    /// Streams a table in parts of a few megabytes, read as a model's training rows were.
    ///
    /// Each part has the columns of `specs`, then those of `optional` that the file holds, all under
    /// the specs' names. Specs of a kind that is no feature are optional too. The columns named in
    /// `verbatim` are in [`Table::verbatim`].
    pub fn batches(
        &self,
        files: impl Into<Files>,
        specs: &[ColumnSpec],
        optional: &[ColumnSpec],
        verbatim: &[String],
        run: &Run,
    ) -> Result<Batches> {
        self.stream_input(files.into().input()?, &Wanted { specs, optional, verbatim }, BLOCK_BYTES, run)
    }

    pub(super) fn read_input(&self, input: Input, block_bytes: usize, run: &Run) -> Result<Table> {
        let mut sheet = self.stack(input, block_bytes, run)?;
        let Some(memory) = self.memory else { return run.install(|| whole::read(sheet, self, run)) };
        let Heading { source, names, .. } = sheet.heading().clone();
        let rows = memory.bytes() / 8 / (names.len() + 1);
        self.read_within(&mut sheet, rows, run)?.ok_or_else(|| {
            Error::data(format!(
                "{source} is read whole, and has more than the {} rows that {memory} hold",
                count(rows)
            ))
            .with_help("allow more with --memory")
        })
    }

    pub(super) fn stack(&self, input: Input, block_bytes: usize, run: &Run) -> Result<Stack> {
        let named = self.target.iter().chain(&self.drop).chain(self.kinds.iter().map(|(name, _)| name));
        let clues = Clues { target: self.target.clone(), ..self.clues(named)? };
        let is_kept = |name: &str| self.drop.iter().all(|dropped| folded(dropped) != folded(name));
        Stack::new(input, self, &clues, is_kept, block_bytes, run)
    }

    pub(super) fn stream_input(
        &self,
        input: Input,
        wanted: &Wanted<'_>,
        block_bytes: usize,
        run: &Run,
    ) -> Result<Batches> {
        let sheet = Stack::new(input, self, &wanted.clues(self)?, wanted.requires(), block_bytes, run)?;
        Batches::new(sheet, wanted, self, run)
    }

    pub(super) fn clues<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<Clues> {
        if let Some(byte) = self.delimiter.filter(|&byte| !can_delimit(byte)) {
            return Err(Error::usage(format!("\"{}\" cannot separate cells", byte.escape_ascii()))
                .with_help("give --delimiter a tab, a space or a punctuation mark other than the quote"));
        }
        let names = names.into_iter().map(|name| folded(name)).filter(|name| !name.is_empty()).collect();
        Ok(Clues { delimiter: self.delimiter, header: self.header, names, ..Clues::default() })
    }
}
