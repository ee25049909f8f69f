//! Reads a whole sheet into a table.

use std::sync::Arc;

use schuss_core::{Error, Result, Run};

use super::gaps::Missing;
use super::gather::{Gathered, gather};
use super::grid::{Heading, PAIRS, Sheet, numbered};
use super::habits::{Headerless, MOST_LEVELS};
use super::infer::{Brief, Draft, Typist};
use super::names::Names;
use super::notes::changed;
use super::{ReadOptions, ids, totals};
use crate::{Column, Kind, Note, Table};

/// The most spellings kept for a column of numbers that is not the target.
const FEW_SPELLINGS: usize = 100;

/// The most kept for all such columns together, lest a wide table keep one for every cell.
const ALL_SPELLINGS: usize = 200_000;

pub(super) fn read(mut sheet: impl Sheet, options: &ReadOptions, run: &Run) -> Result<Table> {
    let mut layout_notes = None;
    let table = read_rows(&mut sheet, &mut layout_notes, options, run)?;
    let Some(totals) = totals::find(&table) else { return Ok(table) };
    // Such a row had a say in the columns' kinds.
    drop(table);
    sheet.rewind(totals.lines.clone());
    layout_notes.get_or_insert_default().push(totals);
    read_rows(&mut sheet, &mut layout_notes, options, run)
}

/// Reads the sheet once, and again for any columns whose first reading proves wrong. The sheet's notes are kept
/// in `layout_notes`, unless there are some already.
fn read_rows(
    sheet: &mut impl Sheet,
    layout_notes: &mut Option<Vec<Note>>,
    options: &ReadOptions,
    run: &Run,
) -> Result<Table> {
    let missing = Missing::new(&options.missing);
    let briefs = briefs(sheet.heading(), options)?;
    let first_reading = |brief: &Option<Brief>| match brief {
        None => Gathered::Skipped,
        Some(brief) if brief.kind.is_none_or(|kind| kind == Kind::Number) => Gathered::numbers(None, brief.spellings),
        Some(_) => Gathered::labels(),
    };
    let mut columns: Vec<_> = briefs.iter().map(first_reading).collect();
    let lines = gather(sheet, &mut columns, &missing, run)?;
    let (heading, mut notes) =
        (sheet.heading().clone(), layout_notes.get_or_insert_with(|| sheet.take_notes()).clone());
    let source = heading.source.as_str();
    if lines.is_empty() {
        return Err(no_rows(source));
    }
    let mut reread = |mut columns: Vec<Gathered>| {
        sheet.rewind(Vec::new());
        if columns.iter().any(|column| !matches!(column, Gathered::Skipped))
            && (gather(sheet, &mut columns, &missing, run)? != lines
                || columns.iter().any(|column| matches!(column, Gathered::Mixed)))
        {
            return Err(changed(source));
        }
        Ok(columns)
    };

    let as_labels = |column: &Gathered| if column.needs_text() { Gathered::labels() } else { Gathered::Skipped };
    let second = reread(columns.iter().map(as_labels).collect())?;
    let drafts = run.map(columns.into_iter().zip(second).zip(&briefs), |((first, second), brief)| {
        let column = if first.needs_text() { second } else { first };
        Draft::new(column, brief.as_ref()?, &missing)
    });

    let typist = Typist::new(&heading, options, &missing, &lines, drafts.iter().flatten());
    let with_mark = |(draft, brief): (&Option<Draft>, &Option<Brief>)| match (
        draft.as_ref().and_then(|d| typist.other_mark(d)),
        brief,
    ) {
        (Some(mark), Some(brief)) => Gathered::numbers(Some(mark), brief.spellings),
        _ => Gathered::Skipped,
    };
    let third = reread(drafts.iter().zip(&briefs).map(with_mark).collect())?;
    let drafts = drafts.into_iter().zip(third).zip(briefs).filter_map(|((draft, third), brief)| {
        let brief = brief?;
        Some((Draft::new(third, &brief, &missing).or(draft)?, brief))
    });
    let typed = run.try_map(drafts, |(draft, brief)| Ok((typist.finish(draft, &brief)?, brief)))?;

    let (mut columns, mut briefs) = (Vec::new(), Vec::new());
    for ((column, more_notes), brief) in typed {
        // With no header, an empty column keeps its place among the numbered ones.
        if !(brief.is_unnamed && column.kind() == Kind::Empty && !brief.is_target) {
            columns.push(column);
            briefs.push(brief);
            notes.extend(more_notes);
        }
    }
    if !heading.has_header {
        let is_spare =
            |(column, index): &(&Column, usize)| column.kind() == Kind::Empty && column.name() == numbered(*index);
        let spare = columns.iter().rev().zip((0..heading.names.len()).rev()).take_while(is_spare).count();
        let headerless = Some(Headerless { width: heading.names.len() - spare, spare });
        columns.iter_mut().for_each(|column| column.spec.habits.headerless = headerless);
    }
    ids::mark(&mut columns, &briefs, run);
    let ids: foldhash::HashSet<_> =
        columns.iter().filter(|column| column.kind() == Kind::Id).map(Column::name).collect();
    notes.retain(|note| !note.columns.iter().any(|name| ids.contains(name.as_str())));
    let columns = columns.into_iter().map(Arc::new).collect();
    let (source, places) = (source.into(), heading.places.clone());
    Ok(Table {
        source,
        columns,
        lines: lines.into(),
        places,
        notes: notes.into(),
        verbatim: Vec::new(),
        sampled_from: None,
    })
}

pub(super) fn no_rows(source: &str) -> Error {
    Error::data(format!("{source} has no rows under its header"))
        .with_help("if it is text and its one line is a row, add --no-header")
}

/// What the options say about each column; `None` for one that is dropped.
pub(super) fn briefs(heading: &Heading, options: &ReadOptions) -> Result<Vec<Option<Brief>>> {
    let all_names = heading.full_names();
    let names = Names::new(&heading.source, &all_names);
    let spellings = FEW_SPELLINGS.min(ALL_SPELLINGS / all_names.len().max(1));
    let brief = |(name, written): (&String, &String)| {
        let is_unnamed = heading.has_header && written.is_empty();
        let kind = (heading.has_pairs && name == PAIRS).then_some(Kind::Text);
        Some(Brief { name: name.clone(), kind, is_target: false, is_unnamed, spellings })
    };
    let mut briefs: Vec<_> = all_names.iter().zip(&heading.names).map(brief).collect();
    for name in &options.drop {
        let dropped = Some(names.all(name)).filter(|all| !all.is_empty()).ok_or_else(|| names.absent(name))?;
        dropped.into_iter().for_each(|index| briefs[index] = None);
    }
    for brief in briefs.iter().flatten() {
        names.find(&brief.name)?;
    }
    for (name, kind) in &options.kinds {
        if matches!(kind, Kind::Constant | Kind::Empty) {
            return Err(Error::usage(format!("column {name:?} cannot be given the kind {}", kind.name()))
                .with_help("choose number, category, text, date or id, or leave the column out with --drop"));
        }
        briefs[names.require(name)?].iter_mut().for_each(|brief| brief.kind = Some(*kind));
    }
    if let Some(name) = &options.target {
        let dropped = || Error::usage(format!("column {name:?} is the target, so it cannot be dropped"));
        let target = briefs[names.require(name)?].as_mut().ok_or_else(dropped)?;
        (target.is_target, target.spellings) = (true, MOST_LEVELS);
    }
    match briefs.iter().all(Option::is_none) {
        true => Err(Error::usage(format!("--drop leaves {} with no columns", heading.source))),
        false => Ok(briefs),
    }
}
