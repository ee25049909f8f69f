//! Reads a table of any size: whole if that fits in memory, and otherwise into a cache with a sample.

use std::sync::Arc;

use schuss_core::summary::count;
use schuss_core::{Error, Memory, Result, Rng, Run, Shortage};

use super::formats::delimited::BLOCK_BYTES;
use super::grid::{Grid, Heading, Sheet};
use super::merged_notes::MergedNotes;
use super::spill::Spilled;
use super::stack::Stack;
use super::{Files, ReadOptions, totals, whole};
use crate::cache::gather;
use crate::{ColumnSpec, Footprint, Note, NoteKind, Table, TableFile};

/// The first rows, which show the columns' kinds, end after so many grids or cells.
const HEAD_GRIDS: usize = 32;
const HEAD_CELLS: usize = 500_000;
/// A larger sample would change no choice.
const MOST_SAMPLED: usize = 625_000;

/// Opens a file, a folder or several [`Files`] with the default [`ReadOptions`], on every core.
pub fn open_table(files: impl Into<Files>) -> Result<TableFile> {
    ReadOptions::default().open(files, &Run::new())
}

impl ReadOptions {
    /// The budget: the one that is given, or else a share of the machine's memory.
    pub fn budget(&self) -> Memory {
        self.memory.unwrap_or_default()
    }

    /// Reads a table whole if a job on it then fits in the [budget](Self::budget). Otherwise it is parsed into a
    /// temporary file, and only a sample is held.
    pub fn open(&self, files: impl Into<Files>, run: &Run) -> Result<TableFile> {
        let (mut stack, allowed) = (self.stack(files.into().input()?, BLOCK_BYTES, run)?, self.budget());
        // On one thread, so that where the head ends does not depend on their number.
        let mut start = Start { most_grids: HEAD_GRIDS, most_cells: HEAD_CELLS, ..Start::new(&mut stack) };
        let head = whole::read(&mut start, self, &run.clone().with_threads(1));
        let (is_all, expected, width) = (!start.is_cut, start.expected, start.stack.heading().names.len());
        if is_all && head.is_err() {
            return head.map(TableFile::from);
        }
        // What the head leaves open, such as the order of a date's parts, later rows may settle.
        let numbers = vec![ColumnSpec::numbers(""); width];
        let footprint = head.as_ref().map_or(Footprint::expected(&numbers), |head| Footprint::of(head.columns()));
        let target = self.target.as_ref().and_then(|name| head.as_ref().ok()?.column(name).ok());
        let footprint = target.into_iter().fold(footprint, Footprint::predicting);
        let room = footprint.rows(allowed);
        if is_all && head.as_ref().is_ok_and(|head| head.rows() <= room) {
            return head.map(TableFile::from);
        }
        if !is_all && expected <= room + room / 4 {
            stack.restart();
            if let Some(table) = self.read_within(&mut stack, room, run)? {
                return Ok(table.into());
            }
        }
        let spilled = run.install(|| Spilled::read(stack, head?, footprint, self, run))?;
        let rows = spilled.rows();
        let shortage = Shortage { rows, allowed, needed: footprint.memory(rows) };
        // Up to half of a sample are test rows, which take little memory.
        spilled.into_file((room + room / 2).min(MOST_SAMPLED), shortage, self, run)
    }

    /// The whole table, unless it has more than so many `rows`.
    pub(super) fn read_within(&self, stack: &mut Stack, rows: usize, run: &Run) -> Result<Option<Table>> {
        let mut start = Start { most_rows: rows, ..Start::new(stack) };
        let table = run.install(|| whole::read(&mut start, self, run));
        if start.is_cut { Ok(None) } else { table.map(Some) }
    }

    /// Like [`batches`](Self::batches), but gives one table, which must have rows, without any row of totals. Of more
    /// rows than the [budget](Self::budget) can score, it gives a random sample, with a note.
    pub fn sample_as(
        &self,
        files: impl Into<Files>,
        specs: &[ColumnSpec],
        optional: &[ColumnSpec],
        run: &Run,
    ) -> Result<Table> {
        let mut batches = self.batches(files, specs, optional, &[], run)?;
        let (room, allowed) = (Footprint::expected(batches.specs()).applied_rows(self.budget()), self.budget());
        let mut table = batches.first_with(room + 1)?;
        let (mut rows, mut bar, mut notes) = (table.rows(), u64::MAX, MergedNotes::default());
        if rows <= room {
            return Ok(totals::left_out(table));
        }
        notes.extend(table.notes());
        // A row's lot depends on its line alone, so the sample is the same wherever the batches end.
        let kept = |table: &Table, bar: u64| {
            Vec::from_iter(
                (0..table.rows()).filter(|&row| Rng::stream(run.seed(), table.lines()[row] as u64).bits() <= bar),
            )
        };
        loop {
            while table.rows() > room {
                bar -= bar / 4;
                table = gather(&[(&table, &kept(&table, bar))]);
            }
            let Some(more) = batches.next_with(room / 2)? else { break };
            notes.extend(more.notes());
            rows += more.rows();
            table = gather(&[(&table, &Vec::from_iter(0..table.rows())), (&more, &kept(&more, bar))]);
        }
        notes.extend(&batches.last_notes());
        let message = format!(
            "A random sample of {} of the {} rows was used, since all do not fit in the budget of {allowed}; --memory \
             changes that.",
            count(table.rows()),
            count(rows)
        );
        let note = Note { kind: NoteKind::Sample, columns: Vec::new(), lines: Vec::new(), message };
        Ok(Table { notes: Arc::from_iter([note].into_iter().chain(notes.finish())), sampled_from: Some(rows), ..table })
    }
}

/// The first rows of a stack: it ends after so many grids or cells, and fails after so many rows.
struct Start<'a> {
    stack: &'a mut Stack,
    most_grids: usize,
    most_cells: usize,
    most_rows: usize,
    grids: usize,
    rows: usize,
    /// Whether there are more rows than it gave, and then about how many in all, or 0.
    is_cut: bool,
    expected: usize,
}

impl<'a> Start<'a> {
    fn new(stack: &'a mut Stack) -> Self {
        let [most_grids, most_cells, most_rows] = [usize::MAX; 3];
        Self { stack, most_grids, most_cells, most_rows, grids: 0, rows: 0, is_cut: false, expected: 0 }
    }
}

impl Sheet for &mut Start<'_> {
    fn heading(&self) -> &Heading {
        self.stack.heading()
    }

    fn advance<T: Send>(&mut self, run: &Run, work: impl Fn(Grid) -> T + Sync) -> Result<Vec<T>> {
        if self.grids >= self.most_grids || self.rows * self.stack.heading().names.len() >= self.most_cells {
            (self.is_cut, self.expected) = (true, self.stack.expected_rows());
            return Ok(Vec::new());
        }
        let (rows, done): (Vec<usize>, Vec<T>) =
            self.stack.advance(run, |grid| (grid.lines.len(), work(grid)))?.into_iter().unzip();
        (self.grids, self.rows) = (self.grids + rows.len(), self.rows + rows.iter().sum::<usize>());
        self.is_cut |= self.rows > self.most_rows;
        if self.rows > self.most_rows { Err(Error::data("the rows are too many")) } else { Ok(done) }
    }

    fn expected_rows(&self) -> usize {
        if self.most_grids < usize::MAX { 0 } else { self.stack.expected_rows().min(self.most_rows) }
    }

    fn rewind(&mut self, last_lines: Vec<usize>) {
        self.stack.rewind(last_lines);
        (self.grids, self.rows) = (0, 0);
    }

    fn take_notes(&mut self) -> Vec<Note> {
        self.stack.take_notes()
    }
}
