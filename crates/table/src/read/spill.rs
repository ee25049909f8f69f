//! Parses a table into a cache, and settles its columns' kinds once every row has been seen.
//!
//! The first rows say how each column is stored. What they take for constant or empty is kept as written, since a
//! sorted file shows little of such a column at first.

use std::sync::Arc;

use foldhash::HashMap;
use schuss_core::summary::count;
use schuss_core::{Result, Run, Shortage};

use super::batches::{Batches, Wanted};
use super::grid::Sheet;
use super::labels::Labels;
use super::merged_notes::MergedNotes;
use super::names::{Hint, folded, hint};
use super::stack::Stack;
use super::{ReadOptions, totals};
use crate::cache::{Store, Tally, gather};
use crate::{Cache, Cells, Column, ColumnSpec, Footprint, Kind, Note, NoteKind, Table, TableFile};

/// The sample has every value of a target with up to so many, and of another column with up to so many.
const CLASSES: usize = 1001;
const LEVELS: usize = 64;

pub(super) struct Spilled {
    /// The columns as the first rows showed them, with no rows.
    head: Table,
    /// Whether each is stored as it was written, to be typed by the sample.
    is_raw: Vec<bool>,
    store: Store,
    tallies: Vec<Tally>,
    notes: MergedNotes,
}

impl Spilled {
    pub fn read(mut stack: Stack, head: Table, footprint: Footprint, options: &ReadOptions, run: &Run) -> Result<Self> {
        let page_rows = ((options.budget().bytes() / 512).min(1 << 20) / footprint.cells).max(64);
        let bad_share = |notes: &mut dyn Iterator<Item = (&Note, usize)>, rows: usize| -> HashMap<String, f64> {
            let bad = notes.filter(|(note, _)| note.kind == NoteKind::BadCells && note.columns.len() == 1);
            bad.map(|(note, lines)| (note.columns[0].clone(), lines as f64 / rows as f64)).collect()
        };
        let at_first = bad_share(&mut head.notes().iter().map(|note| (note, note.lines.len())), head.rows());
        let mut is_raw =
            Vec::from_iter(head.columns().map(|column| matches!(column.kind(), Kind::Constant | Kind::Empty)));
        let head = gather(&[(&{ head }, &[])]);
        let mut totals = None::<Note>;
        loop {
            let specs =
                Vec::from_iter(head.columns().zip(&is_raw).map(|(column, &is_raw)| stored_spec(column, is_raw)));
            stack.restart();
            stack.rewind(totals.iter().flat_map(|note| note.lines.clone()).collect());
            let mut batches =
                Batches::new(stack, &Wanted { specs: &[], optional: &specs, verbatim: &[] }, options, run)?;
            let mut spilled = Self::store(&mut batches, &head, &is_raw, page_rows, options, run)?;
            // A column that began with numbers and went on with something else is read once more, as written.
            let in_all = bad_share(&mut spilled.notes.counted(), spilled.rows());
            for (column, is_raw) in head.columns().zip(&mut is_raw) {
                let [before, after] =
                    [&at_first, &in_all].map(|shares| shares.get(column.name()).map_or(0.0, |&share| share));
                *is_raw |= after > 0.01 + 2.0 * before && !is_given(column, options);
            }
            // So is a table whose last row proves to be its totals.
            let last = spilled.store.take(&[spilled.rows() - 1], run)?;
            if totals.is_none()
                && let Some(note) = totals::find_last(&last, &spilled.tallies)
            {
                totals = Some(note);
            } else if is_raw == spilled.is_raw {
                spilled.notes.extend(totals.as_slice());
                return Ok(spilled);
            }
            stack = batches.into_stack();
        }
    }

    fn store(
        batches: &mut Batches,
        head: &Table,
        is_raw: &[bool],
        page_rows: usize,
        options: &ReadOptions,
        run: &Run,
    ) -> Result<Self> {
        let is_counted =
            |(column, &is_raw): (&Column, &bool)| is_raw || !matches!(column.kind(), Kind::Number | Kind::Date);
        let room =
            options.budget().bytes() / 12 / head.columns().zip(is_raw).filter(|&pair| is_counted(pair)).count().max(1);
        let tally = |pair @ (column, &is_raw): (&Column, &bool)| {
            let least = if is_target(column, options) { 4 * CLASSES * Tally::ENTRY_BYTES } else { 0 };
            Tally::new(least.max(if is_counted(pair) { room } else { 0 }), is_raw || column.kind() == Kind::Category)
        };
        let mut tallies = Vec::from_iter(head.columns().zip(is_raw).map(tally));
        let mut next = batches.next().transpose()?;
        let mut store = Store::new(next.as_ref().ok_or_else(|| super::notes::changed(head.source()))?, page_rows)?;
        let (mut notes, mut waiting) = (MergedNotes::default(), store.shell.clone());
        let mut keep = |batch: Option<Table>| {
            let is_last = batch.is_none();
            let batch = batch.unwrap_or_else(|| gather(&[(&waiting, &[])]));
            notes.extend(if is_last { &[] } else { batch.notes() });
            // Positions count the rows that wait, and then the batch's.
            let (before, all) = (waiting.rows(), waiting.rows() + batch.rows());
            let cut = |first: usize| {
                let [own, later] =
                    [first.min(before)..before, first.max(before) - before..all.min(first + page_rows) - before];
                gather(&[(&waiting, &Vec::from_iter(own)), (&batch, &Vec::from_iter(later))])
            };
            let whole = if is_last { all } else { all - all % page_rows };
            let (pages, rest) = (run.map((0..whole).step_by(page_rows), cut), cut(whole));
            let add = |(position, tally): (usize, &mut Tally)| {
                pages.iter().for_each(|page| tally.add(&page.columns[position]))
            };
            run.map(tallies.iter_mut().enumerate(), add);
            (store.shell.places, waiting) = (batch.places.clone(), rest);
            store.push(&pages, run).map(|()| store.rows)
        };
        while next.is_some() {
            let (kept, read) = run.join(|| keep(next.take()), || batches.next().transpose());
            run.progress(&format!("reading ({} rows)", count(kept? / 100_000 * 100_000)), 0, 1);
            next = read?;
        }
        keep(None)?;
        notes.extend(&batches.take_notes());
        Ok(Self { head: head.clone(), is_raw: is_raw.to_vec(), store, tallies, notes })
    }

    pub fn rows(&self) -> usize {
        self.store.rows
    }

    /// Draws a sample of about so many rows.
    pub fn into_file(
        mut self,
        wanted: usize,
        shortage: Shortage,
        options: &ReadOptions,
        run: &Run,
    ) -> Result<TableFile> {
        run.progress("drawing a sample", 0, 1);
        let mut sampled = run.rng(u64::MAX - 1).sample(self.rows(), wanted);
        let mut sample = self.store.take(&sampled, run)?;
        let witnesses = self.witnesses(&sample, options, run);
        if !witnesses.is_empty() {
            sampled.extend(witnesses);
            sampled.sort_unstable();
            sampled.dedup();
            drop(sample);
            sample = self.store.take(&sampled, run)?;
        }
        let shell = self.settle(&sample, options, run)?;
        let positions = shell.columns().map(|column| column.name().to_owned()).zip(0..).collect();
        let Self { head, store, tallies, mut notes, .. } = self;
        let is_new = |note: &&Note| note.kind == NoteKind::Layout && !note.columns.is_empty() && !notes.covers(note);
        notes.extend(&Vec::from_iter(head.notes().iter().filter(is_new).cloned()));
        let is_id = |name: &String| shell.column(name).is_ok_and(|column| column.kind() == Kind::Id);
        let notes = notes.finish().filter(|note| !note.columns.iter().any(is_id)).collect();
        let cache = Cache { store, shell, positions, tallies, sampled, shortage };
        Ok(TableFile {
            held: Table { notes, sampled_from: Some(shortage.rows), ..cache.settled(sample)? },
            cache: Some(cache.into()),
        })
    }

    /// Rows with the classes and categories that the `sample` lacks, but too few to make it unlike the table.
    fn witnesses(&self, sample: &Table, options: &ReadOptions, run: &Run) -> Vec<usize> {
        let each = run.map(sample.columns().zip(&self.tallies), |(column, tally)| match is_target(column, options) {
            true => (tally.witnesses(column, CLASSES), Vec::new()),
            false => (Vec::new(), tally.witnesses(column, LEVELS)),
        });
        let others = each.iter().flat_map(|pair| &pair.1).take(LEVELS.max(sample.rows() / 100));
        each.iter().flat_map(|pair| &pair.0).chain(others).copied().collect()
    }

    /// The columns with their final kinds, and no rows.
    fn settle(&mut self, sample: &Table, options: &ReadOptions, run: &Run) -> Result<Table> {
        let mut shell = self.head.clone();
        for (position, column) in shell.columns.iter_mut().enumerate() {
            let (tally, column) = (&mut self.tallies[position], Arc::make_mut(column));
            if self.is_raw[position] {
                let alone = Table { columns: vec![sample.columns[position].clone()], ..sample.clone() };
                let target = options.target.clone().filter(|_| is_target(column, options));
                let kinds = options.kinds.iter().filter(|(name, _)| alone.column(name).is_ok()).cloned().collect();
                let typed =
                    ReadOptions { target, kinds, drop: Vec::new(), ..options.clone() }.read_columns(&alone, run)?;
                self.notes.extend(&Vec::from_iter(typed.notes().iter().map(of_sample)));
                let (headerless, delimiter) = (column.spec.habits.headerless, column.spec.habits.delimiter);
                *column = typed.columns[0].take(&[]);
                (column.spec.habits.headerless, column.spec.habits.delimiter) = (headerless, delimiter);
            }
            let repeats = tally.is_complete && 2 * tally.distinct() <= tally.rows - tally.gaps;
            if repeats && !is_given(column, options) && matches!(column.kind(), Kind::Id | Kind::Text) {
                // Among a few rows, the values of a large category hardly repeat.
                let (levels, counts) = tally.levels().into_iter().unzip();
                match column.cells {
                    Cells::Labels { .. } if (Labels { codes: Vec::new(), levels, counts }).is_text() => {}
                    Cells::Numbers(_) if hint(column.name()) != Hint::Key => column.spec.kind = Kind::Number,
                    _ => *column = column.as_labels(),
                }
                tally.keeps_counting = column.kind() == Kind::Category;
            }
            if column.kind() == Kind::Category && tally.counts(column) {
                column.spec.habits.remember_levels(&tally.levels().into_iter().map(|pair| pair.0).collect());
            }
        }
        Ok(shell)
    }
}

fn stored_spec(column: &Column, is_raw: bool) -> ColumnSpec {
    let mut spec = column.spec.clone();
    spec.kind = match column.cells {
        _ if is_raw => Kind::Text,
        Cells::Numbers(_) => Kind::Number,
        Cells::Dates(_) => Kind::Date,
        Cells::Labels { .. } if spec.kind == Kind::Category => Kind::Category,
        Cells::Labels { .. } => Kind::Text,
    };
    spec
}

fn of_sample(note: &Note) -> Note {
    Note { message: format!("{} That counts the sample's rows.", note.message), ..note.clone() }
}

fn is_target(column: &Column, options: &ReadOptions) -> bool {
    options.target.iter().any(|name| folded(name) == folded(column.name()))
}

fn is_given(column: &Column, options: &ReadOptions) -> bool {
    options.kinds.iter().any(|(name, _)| folded(name) == folded(column.name()))
}
