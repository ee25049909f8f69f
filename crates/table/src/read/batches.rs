//! Streams a file as a model's specs say.

use std::sync::Arc;

use foldhash::HashSet;
use schuss_core::{Error, Result, Run};

use super::ReadOptions;
use super::fitted::Fitter;
use super::formats::{Clues, libsvm};
use super::gather::check_rows;
use super::grid::{Grid, Heading, Sheet, numbered};
use super::habits::Headerless;
use super::labels::Interner;
use super::limits::MAX_COLUMNS;
use super::names::{Names, folded};
use super::notes::plural;
use super::stack::Stack;
use super::whole::no_rows;
use crate::{Column, ColumnSpec, Kind, Note, Table};

/// The columns that a caller asks for.
pub(super) struct Wanted<'a> {
    pub specs: &'a [ColumnSpec],
    pub optional: &'a [ColumnSpec],
    pub verbatim: &'a [String],
}

impl Wanted<'_> {
    fn all_specs(&self) -> impl Iterator<Item = &ColumnSpec> {
        self.specs.iter().chain(self.optional)
    }

    fn needed(&self) -> impl Iterator<Item = &ColumnSpec> {
        self.specs.iter().filter(|spec| spec.kind.is_feature())
    }

    /// The column that a model of a libsvm file predicts, whatever it was called in training.
    fn label(&self) -> Option<&ColumnSpec> {
        self.needed().any(|spec| libsvm::is_feature(&spec.name)).then_some(())?;
        self.all_specs().find(|spec| !libsvm::is_feature(&spec.name))
    }

    /// Whether every file must have the column of this name.
    pub fn requires(&self) -> impl Fn(&str) -> bool {
        let names = self.needed().map(|spec| &spec.name).chain(self.verbatim);
        let names: HashSet<_> = names.map(|name| folded(name)).collect();
        move |name| names.contains(&folded(name))
    }

    fn headerless(&self) -> Option<Headerless> {
        self.all_specs().find_map(|spec| spec.habits.headerless)
    }

    pub fn clues(&self, options: &ReadOptions) -> Result<Clues> {
        let lone_text = match self.needed().collect::<Vec<_>>()[..] {
            [only] if only.kind == Kind::Text => only.habits.delimiter,
            _ => None,
        };
        Ok(Clues {
            headerless: self.headerless().is_some(),
            plain_quotes: self.all_specs().any(|spec| spec.habits.plain_quotes),
            lone_text,
            target: self.label().map(|spec| spec.name.clone()),
            is_exhaustive: true,
            ..options.clues(self.all_specs().map(|spec| &spec.name).chain(self.verbatim))?
        })
    }

    /// The file's column names. With no header, the columns of the training file are found by position.
    fn names(&self, heading: &Heading) -> Result<Vec<String>> {
        let Some(trained) = self.headerless().filter(|_| !heading.has_header) else { return Ok(heading.full_names()) };
        let among = |specs: &[ColumnSpec]| specs.iter().map(|spec| spec.name.clone()).collect::<HashSet<_>>();
        let (optional, specs) = (among(self.optional), among(self.specs));
        let all: Vec<_> = (0..trained.width.min(MAX_COLUMNS)).map(numbered).collect();
        let without_target: Vec<_> = all.iter().filter(|name| !optional.contains(*name)).cloned().collect();
        let only_specs: Vec<_> = all.iter().filter(|name| specs.contains(*name)).cloned().collect();
        let (choices, width, used_width) = ([all, without_target, only_specs], heading.names.len(), heading.used_width);
        // Either file may end its lines with spare delimiters.
        let lengths = [width.saturating_sub(trained.spare), width, used_width].into_iter();
        let mut fitting = lengths
            .filter(|&length| length >= used_width.min(width))
            .flat_map(|length| choices.iter().find(|names| names.len() == length));
        fitting.next().cloned().ok_or_else(|| {
            let (source, width, trained) = (&heading.source, plural(width, "column"), trained.width);
            Error::data(format!("{source} has {width} and no header, but the model's training file had {trained}"))
                .with_help("give the same columns in the same order, with or without the target")
        })
    }
}

/// The tables of [`ReadOptions::batches`], in the file's order. None is empty, and an error is the last item.
pub struct Batches {
    sheet: Stack,
    /// Each spec that the file has a column for, with that column's index.
    fitted: Vec<(ColumnSpec, usize)>,
    verbatim: Vec<(String, usize)>,
    options: ReadOptions,
    run: Run,
    has_failed: bool,
}

impl Batches {
    pub(super) fn new(mut sheet: Stack, wanted: &Wanted<'_>, options: &ReadOptions, run: &Run) -> Result<Self> {
        let heading = sheet.heading();
        let all_names = wanted.names(heading)?;
        let names = Names::new(&heading.source, &all_names);
        let (mut fitted, mut taken) = (Vec::new(), HashSet::default());
        let exact: HashSet<_> = wanted.all_specs().map(|spec| &spec.name).collect();
        for (position, spec) in wanted.all_specs().enumerate().filter(|(_, spec)| taken.insert(&spec.name)) {
            // Where a model has both `a` and `A`, neither stands in for the other.
            let is_ours = |&index: &usize| all_names[index] == spec.name || !exact.contains(&all_names[index]);
            match names.find(&spec.name)?.filter(is_ours) {
                Some(index) => fitted.push((spec.clone(), index)),
                None if position < wanted.specs.len() && spec.kind.is_feature() => {
                    return Err(absent(heading, &all_names, wanted, spec));
                }
                None => {}
            }
        }
        let kept = |name: &String| names.require(name).map(|index| (all_names[index].clone(), index));
        let verbatim = wanted.verbatim.iter().map(kept).collect::<Result<_>>()?;
        // Where a file holds more than the features, a line with all of it empty is no record of anything.
        sheet.keep_empty_rows |= all_names.len() <= wanted.needed().count();
        Ok(Self { sheet, fitted, verbatim, options: options.clone(), run: run.clone(), has_failed: false })
    }

    /// What messages call the file.
    pub fn source(&self) -> &str {
        &self.sheet.heading().source
    }

    /// The specs of each table's columns, which shows which optional ones the file holds.
    pub fn specs(&self) -> impl ExactSizeIterator<Item = &ColumnSpec> {
        self.fitted.iter().map(|(spec, _)| spec)
    }

    /// The names of each table's [verbatim](Table::verbatim) columns, as the file has them.
    pub fn verbatim_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.verbatim.iter().map(|(name, _)| name.as_str())
    }

    /// After the last table, the notes on any lines that were skipped below it.
    pub fn last_notes(mut self) -> Vec<Note> {
        self.take_notes()
    }

    pub(super) fn take_notes(&mut self) -> Vec<Note> {
        self.sheet.take_notes()
    }

    pub(super) fn into_stack(self) -> Stack {
        self.sheet
    }

    /// Like [`next_with`](Self::next_with), but there must be rows.
    pub fn first_with(&mut self, rows: usize) -> Result<Table> {
        self.next_with(rows)?.ok_or_else(|| no_rows(self.source()))
    }

    /// The next table, with at least so many `rows` unless the file ends.
    pub fn next_with(&mut self, rows: usize) -> Result<Option<Table>> {
        let Self { sheet, run, .. } = self;
        let mut grids = Vec::new();
        while grids.iter().all(|grid: &Grid| grid.lines.is_empty()) {
            grids = sheet.advance(run, |grid| grid)?;
            if grids.is_empty() {
                return Ok(None);
            }
        }
        let Heading { source, places, .. } = sheet.heading().clone();
        let fitter = |spec| Fitter::new(spec, &self.options, sheet.delimiter(), &places);
        let mut fitters: Vec<_> = self.fitted.iter().map(|(spec, index)| (fitter(spec), *index)).collect();
        let mut kept: Vec<_> = self.verbatim.iter().map(|(name, index)| (Interner::default(), name, *index)).collect();
        let mut lines = Vec::new();
        while !grids.is_empty() {
            grids.iter().for_each(|grid| lines.extend(&grid.lines));
            check_rows(&source, lines.len())?;
            run.map(&mut fitters, |(fitter, index)| grids.iter().for_each(|grid| fitter.push_column(grid, *index)));
            run.map(&mut kept, |(labels, _, index)| {
                for grid in &grids {
                    (0..grid.lines.len()).for_each(|row| labels.push(&grid.written(row, *index)));
                }
            });
            grids = if lines.len() < rows { sheet.advance(run, |grid| grid)? } else { Vec::new() };
        }
        let (mut columns, mut notes) = (Vec::new(), sheet.take_notes());
        for (column, more_notes) in run.try_map(fitters, |(fitter, _)| fitter.finish(&source, &lines))? {
            columns.push(Arc::new(column));
            notes.extend(more_notes);
        }
        // The order that a batch's dates have shown holds for later ones.
        for ((spec, _), column) in self.fitted.iter_mut().zip(&columns) {
            spec.habits.date_order = column.spec.habits.date_order;
        }
        let as_written = |(labels, name, _): (Interner, &String, _)| {
            Arc::new(Column::from_parts(ColumnSpec::new(name, Kind::Text), labels.finish().into_cells()))
        };
        let verbatim = kept.into_iter().map(as_written).collect();
        Ok(Some(Table {
            source: source.into(),
            columns,
            lines: lines.into(),
            places: sheet.heading().places.clone(),
            notes: notes.into(),
            verbatim,
            sampled_from: None,
        }))
    }
}

fn absent(heading: &Heading, names: &[String], wanted: &Wanted<'_>, spec: &ColumnSpec) -> Error {
    let error = Error::data(format!("{} has no column {:?}, which the model needs", heading.source, spec.name));
    let is_spare = |name: &&String| wanted.all_specs().all(|spec| spec.name != **name);
    match (heading.has_header, wanted.headerless()) {
        (false, None) => error.with_help("add a header line that names the columns"),
        (true, Some(_)) => error.with_help("the model learnt from a file with no header; remove the header line"),
        _ => match schuss_core::closest(&spec.name, names.iter().filter(is_spare).map(String::as_str)) {
            Some(near) => error.with_help(format!("if {near:?} is that column, rename it")),
            None => error.with_help("add the column; where its value is unknown, leave the cell empty"),
        },
    }
}

impl Iterator for Batches {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Result<Table>> {
        let next = if self.has_failed { None } else { self.next_with(0).transpose() };
        self.has_failed |= matches!(next, Some(Err(_)));
        next
    }
}

impl std::fmt::Debug for Batches {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Batches").field("source", &self.source()).finish_non_exhaustive()
    }
}
