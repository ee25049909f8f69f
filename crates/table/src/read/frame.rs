//! Gives columns that were made in memory the kinds that they would have in a file.

use std::sync::Arc;

use schuss_core::{Error, Result, Run};

use super::gaps::Missing;
use super::gather::Gathered;
use super::grid::Heading;
use super::habits::Habits;
use super::infer::{Brief, Draft, Typist};
use super::labels::Interner;
use super::number::Style;
use super::{ReadOptions, ids, whole};
use crate::{Cells, Column, Kind, Note, Table};

impl ReadOptions {
    /// Finds the kind of each column of a table that was made in memory, such as a data frame.
    ///
    /// [Texts](Column::texts) are read as a file's cells are, so they may prove to be dates, numbers
    /// or categories. [Categories](Column::categories) stay so, and numbers keep every bit.
    ///
    /// ```
    /// use schuss_core::Run;
    /// use schuss_table::{Column, Kind, Table, read::ReadOptions};
    ///
    /// let columns = vec![Column::texts("sold", ["2024-03-01", "NA"]), Column::numbers("floors", vec![2.0, 2.0])];
    /// let table = ReadOptions::default().read_columns(&Table::new("houses", columns)?, &Run::new())?;
    /// assert!(table.columns().map(Column::kind).eq([Kind::Date, Kind::Constant]));
    /// # Ok::<(), schuss_core::Error>(())
    /// ```
    pub fn read_columns(&self, table: &Table, run: &Run) -> Result<Table> {
        let source = table.source();
        if table.rows() == 0 {
            return Err(Error::data(format!("{source} has no rows")));
        }
        let names = table.columns().map(|column| column.name().to_owned()).collect();
        let heading = Heading { places: table.places.clone(), ..Heading::named(source, names) };
        let missing = Missing::new(&self.missing);
        let kept = table.columns().zip(whole::briefs(&heading, self)?);
        let drafts =
            run.try_map(kept.filter_map(|(column, brief)| Some((column, brief?))), |(column, mut brief)| {
                brief.kind = brief.kind.or((column.kind() == Kind::Category).then_some(Kind::Category));
                let draft = Draft::new(gathered(column, &brief), &brief, &missing);
                Ok(draft.map(|draft| (column.kind(), draft, brief)))
            })?;

        let typist = Typist::new(&heading, self, &missing, table.lines(), drafts.iter().flatten().map(|each| &each.1));
        let typed = run.try_map(drafts.into_iter().flatten(), |(given, draft, brief)| {
            let (column, notes) = typist.finish(draft, &brief)?;
            Ok((if given == Kind::Date { as_dates(column) } else { column }, brief, notes))
        })?;
        let (mut columns, briefs, notes): (Vec<Column>, Vec<Brief>, Vec<Vec<Note>>) = typed.into_iter().collect();
        ids::mark(&mut columns, &briefs, run);
        let notes = notes.into_iter().zip(&columns).filter(|(_, column)| column.kind() != Kind::Id);
        let notes = notes.flat_map(|(notes, _)| notes).collect();
        Ok(Table { columns: columns.into_iter().map(Arc::new).collect(), notes, ..table.clone() })
    }
}

/// The column as the reader would have gathered it. Dates pass for numbers, since they need no parsing.
fn gathered(column: &Column, brief: &Brief) -> Gathered {
    let mut labels = Interner::default();
    match column.cells() {
        Cells::Numbers(values) | Cells::Dates(values) if brief.kind.is_none_or(|kind| kind == column.kind()) => {
            let mut gathered = Gathered::numbers(None, 0);
            if let Gathered::Numbers(numbers) = &mut gathered {
                numbers.values.clone_from(values);
                numbers.style = match column.kind() {
                    Kind::Date => Style::default(),
                    _ => Style::of_values(values),
                };
            }
            return gathered;
        }
        Cells::Labels { codes, levels } => {
            codes.iter().for_each(|&code| labels.push(levels.get(code as usize).map_or("", |level| level.trim())));
        }
        _ => (0..column.len()).for_each(|row| labels.push(&column.text(row))),
    }
    Gathered::Labels(labels)
}

/// Turns dates that passed for numbers back into dates.
fn as_dates(mut column: Column) -> Column {
    if let Cells::Numbers(seconds) = column.cells {
        column.cells = Cells::Dates(seconds);
        column.spec.habits = Habits { missing: column.spec.habits.missing, ..Habits::default() };
        if column.spec.kind == Kind::Number {
            column.spec.kind = Kind::Date;
        }
    }
    column
}
