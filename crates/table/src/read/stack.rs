//! Files of any format, one under another, as one [`Sheet`].

use std::sync::Arc;

use foldhash::HashMap;
use schuss_core::{Error, Result, Run};

use super::ReadOptions;
use super::files::Input;
use super::formats::{Clues, check_columns};
use super::grid::{Grid, Heading, Sheet};
use super::names::folded;
use super::notes::{layout_note, listing, plural};
use super::part::{Part, Reader};
use super::strip::Strip;
use crate::Note;

/// Which of a part's columns each of the table's is; nothing if they agree.
type Order = Option<Arc<[usize]>>;

pub(super) struct Stack {
    parts: Vec<Part>,
    /// One for each part.
    orders: Vec<Order>,
    heading: Heading,
    /// Whether a line of nothing but delimiters is a row of gaps, rather than blank.
    pub keep_empty_rows: bool,
    block_bytes: usize,
    progress: Progress,
    /// Lines, each the last of its file, that hold no row.
    left_out: Vec<usize>,
    notes: Vec<Note>,
    /// What was noticed before any row.
    first_notes: Vec<Note>,
}

#[derive(Default)]
struct Progress {
    part: usize,
    reader: Option<Reader>,
    /// The lines of earlier parts, and of all so far.
    lines_before: usize,
    lines: usize,
    /// The rows so far, and the bytes that they took.
    rows: usize,
    bytes: u64,
}

impl Stack {
    /// Every file must have the columns that are `required`.
    pub fn new(
        input: Input,
        options: &ReadOptions,
        clues: &Clues,
        required: impl Fn(&str) -> bool,
        block_bytes: usize,
        run: &Run,
    ) -> Result<Self> {
        let (mut parts, mut clues) = (Vec::<Part>::new(), clues.clone());
        for file in input.files {
            run.check()?;
            let part = Part::survey(file, options, &clues, run)?;
            if parts.is_empty() {
                // A later file has a header if it shows these names. It may lack one, as after `split`.
                clues.names.extend(part.heading.names.iter().map(|name| folded(name)).filter(|name| !name.is_empty()));
                clues.headerless = true;
            }
            parts.push(part);
        }
        let (names, orders) = match &parts[..] {
            [only] if only.partition.is_empty() => (only.heading.names.clone(), vec![None]),
            _ => align(&parts, required)?,
        };
        check_columns(&input.name, names.len())?;
        let heading = Heading { source: input.name, names, ..parts[0].heading.clone() };
        let (progress, notes) = (Progress::default(), input.notes);
        Ok(Self {
            parts,
            orders,
            heading,
            keep_empty_rows: false,
            block_bytes,
            progress,
            left_out: Vec::new(),
            first_notes: notes.clone(),
            notes,
        })
    }

    /// Goes back to the first row, as if nothing had been read or noticed.
    pub fn restart(&mut self) {
        (self.progress, self.notes) = (Progress::default(), self.first_notes.clone());
        self.left_out.clear();
    }

    /// That of the file being read.
    pub fn delimiter(&self) -> Option<u8> {
        self.parts.get(self.progress.part)?.heading.delimiter
    }

    /// Keeps what was noticed in the current file, in the whole table's terms.
    fn keep(&mut self, notes: Vec<Note>) {
        for mut note in notes {
            if self.parts.len() > 1 {
                note.message = format!("In {}: {}", self.parts[self.progress.part].heading.source, note.message);
                note.lines.iter_mut().for_each(|line| *line += self.progress.lines_before);
            }
            self.notes.push(note);
        }
    }

    fn keep_skipped(&mut self) {
        if let Some(Reader::Delimited(reader)) = &mut self.progress.reader {
            let skipped = std::mem::take(&mut reader.skipped);
            self.keep(skipped.into_notes());
        }
    }

    fn begin_part(&mut self) -> Result<Reader> {
        let (at, is_one_of_several) = (self.progress.part, self.parts.len() > 1);
        let part = &mut self.parts[at];
        if is_one_of_several && self.heading.places.0.len() == at {
            Arc::make_mut(&mut self.heading.places.0).push((self.progress.lines_before, part.heading.source.clone()));
        }
        let (reader, notes) = (part.open(self.keep_empty_rows, self.block_bytes)?, part.notes.clone());
        self.keep(notes);
        Ok(reader)
    }

    fn end_part(&mut self) {
        self.keep_skipped();
        let Progress { part, lines, bytes, .. } = self.progress;
        let bytes = bytes + self.parts[part].size;
        self.progress = Progress { part: part + 1, reader: None, lines_before: lines, bytes, ..self.progress };
        if part > 0 && part + 1 == self.parts.len() {
            let starts = self.heading.places.0[1..].iter().map(|(before, file)| format!("{file} at {}", before + 1));
            self.notes.push(layout_note(format!(
                "{} files were read as one table. Where no file is named, lines count on through them: {}.",
                part + 1,
                listing(starts, part)
            )));
        }
    }
}

/// The names of all the parts' columns, and where each part has them. A part's own columns are followed by those of
/// its partition, and then by one that stands for all that it lacks.
fn align(parts: &[Part], required: impl Fn(&str) -> bool) -> Result<(Vec<String>, Vec<Order>)> {
    let (mut names, mut owners, mut places) = (Vec::<String>::new(), Vec::new(), Vec::new());
    let mut by_name = HashMap::<String, Vec<usize>>::default();
    let first = &parts[0].heading;
    for part in parts {
        let Heading { source, has_header, .. } = &part.heading;
        if !(*has_header && first.has_header) && part.heading.names.len() != first.names.len() {
            let (width, other) = (plural(part.heading.names.len(), "column"), first.names.len());
            return Err(Error::data(format!("{source} has {width}, but {} has {other}", first.source))
                .with_help("give every file a header, or the same columns in the same order"));
        }
        let own = if *has_header && first.has_header { &part.heading.names } else { &first.names };
        let implied = part.partition.iter().map(|(name, _)| name);
        let mut place = HashMap::default();
        for (index, name) in own.iter().chain(implied).enumerate() {
            // A file that holds its partition's column needs no other.
            if index >= own.len() && own.contains(name) {
                continue;
            }
            let alike = by_name.entry(folded(name)).or_default();
            let free = || alike.iter().copied().filter(|column| !place.contains_key(column));
            let found = free().find(|&column| names[column] == *name).or_else(|| free().next());
            let column = found.unwrap_or_else(|| {
                alike.push(names.len());
                names.push(name.clone());
                owners.push(source);
                names.len() - 1
            });
            place.insert(column, index);
        }
        places.push(place);
    }
    let order = |(part, place): (&Part, HashMap<usize, usize>)| {
        let lacks = |column: &usize| !place.contains_key(column) && !names[*column].is_empty();
        let mut lacking = (0..names.len()).filter(|column| lacks(column) && required(&names[*column]));
        if let Some(column) = lacking.next().filter(|_| part.unwritten().is_none()) {
            let (source, name, owner) = (&part.heading.source, &names[column], owners[column]);
            return Err(Error::data(format!("{source} has no column {name:?}, which {owner} has"))
                .with_help("give the files the same columns, or leave the column out with --drop"));
        }
        let width = part.heading.names.len();
        let order = (0..names.len()).map(|column| place.get(&column).copied().unwrap_or(width + part.partition.len()));
        Ok((names.len() != width || !order.clone().eq(0..width)).then(|| order.collect()))
    };
    let orders = parts.iter().zip(places).map(order).collect::<Result<_>>()?;
    Ok((names, orders))
}

impl Sheet for Stack {
    fn heading(&self) -> &Heading {
        &self.heading
    }

    fn advance<T: Send>(&mut self, run: &Run, work: impl Fn(Grid) -> T + Sync) -> Result<Vec<T>> {
        while self.progress.part < self.parts.len() {
            let mut reader = self.progress.reader.take().map_or_else(|| self.begin_part(), Ok)?;
            let (part, order) = (&self.parts[self.progress.part], &self.orders[self.progress.part]);
            let (partition, unwritten, before) = (&part.partition, part.unwritten(), self.progress.lines_before);
            let left_out = &self.left_out;
            let placed = |mut grid: Grid| {
                let rows = grid.lines.len();
                if let Some(order) = order {
                    let mut lacking = Strip::default();
                    lacking.fill(rows, unwritten.unwrap_or(f64::NAN));
                    let implied = partition.iter().map(|(_, value)| Strip::repeating(value, rows));
                    grid.arrange(implied.chain([lacking]), order.clone());
                }
                grid.lines.iter_mut().for_each(|line| *line += before);
                let last = grid.lines.last().copied();
                grid.lines.pop_if(|line| left_out.contains(line));
                (rows, last, work(grid))
            };
            let done = match &mut reader {
                Reader::Delimited(reader) => reader.advance(run, placed)?,
                Reader::Typed(next) => run.map(next(run)?, placed),
            };
            self.progress.reader = Some(reader);
            if done.is_empty() {
                self.end_part();
                continue;
            }
            self.progress.rows += done.iter().map(|(rows, ..)| rows).sum::<usize>();
            self.progress.lines = done.iter().rev().find_map(|(_, last, _)| *last).unwrap_or(self.progress.lines);
            return Ok(done.into_iter().map(|(.., result)| result).collect());
        }
        Ok(Vec::new())
    }

    fn expected_rows(&self) -> usize {
        let Some(Reader::Delimited(reader)) = &self.progress.reader else { return 0 };
        let size: u64 = self.parts.iter().map(|part| part.size).sum();
        let read = self.progress.bytes + reader.bytes_read as u64;
        (size as f64 / read.max(1) as f64 * self.progress.rows as f64) as usize
    }

    fn rewind(&mut self, last_lines: Vec<usize>) {
        self.left_out.extend(last_lines);
        self.progress = Progress::default();
    }

    fn take_notes(&mut self) -> Vec<Note> {
        self.keep_skipped();
        std::mem::take(&mut self.notes)
    }
}
