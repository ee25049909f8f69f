//! Workbooks of Excel and LibreOffice. A row's line is its number in the sheet.

mod cells;

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use calamine::{Reader, SheetType, SheetVisible};
use schuss_core::{Error, Result};

use self::cells::{Book, Row, Value};
use super::guard::decode;
use super::header::Line;
use super::layout::Layout;
use super::{Clues, Grids, check_cells};
use crate::Note;
use crate::read::grid::Grid;
use crate::read::limits::MAX_EXPANSION;
use crate::read::names::folded;
use crate::read::notes::{layout_note, listing};
use crate::read::source::{Source, most_unpacked};
use crate::read::strip::{Strip, spell};

const WHAT: &str = "a workbook";
/// The rows from which the layout is told.
const HEAD_ROWS: usize = 200;
/// A sheet with so many times the cells of any other is the table.
const FAR_LARGER: usize = 5;

/// The table on one sheet.
#[derive(Clone)]
pub(crate) struct Worksheet {
    pub layout: Layout,
    rows: Arc<Vec<Row>>,
    /// The sheet's columns that the table has, rising.
    columns: Arc<[u32]>,
}

struct Candidate {
    name: String,
    sheet: Worksheet,
    notes: Vec<Note>,
}

/// Reads the sheet that is `wanted`, or else the one that holds the table.
pub(crate) fn survey(
    name: &str,
    source: &Source,
    wanted: Option<&str>,
    clues: &Clues,
    notes: &mut Vec<Note>,
) -> Result<Worksheet> {
    let mut bytes = Vec::new();
    source.after(0).read_to_end(&mut bytes).map_err(|cause| Error::file("read", name.as_ref(), &cause))?;
    if bytes.starts_with(b"PK") {
        check_archive(name, &bytes)?;
    }
    let open =
        || calamine::open_workbook_auto_from_rs(Cursor::new(&bytes[..])).or(Err("it is damaged, or has a password"));
    let mut book = decode(name, WHAT, open)?;
    let mut candidates = Vec::new();
    for sheet in sheets(name, &book, wanted)? {
        let (rows, mut notes) = decode(name, WHAT, || cells::read(&mut book, &sheet, most_unpacked(source.size())))?;
        if !rows.is_empty() {
            let table = Worksheet::new(name, rows, clues, source.size(), &mut notes)?;
            candidates.push(Candidate { name: sheet, sheet: table, notes });
        }
    }
    let chosen = choose(name, candidates, clues)?;
    notes.extend(chosen.notes);
    Ok(chosen.sheet)
}

/// Refuses a zip archive that is no workbook, or that unpacks out of all proportion.
fn check_archive(name: &str, bytes: &[u8]) -> Result<()> {
    let mut archive = decode(name, WHAT, || zip::ZipArchive::new(Cursor::new(bytes)))?;
    if ["[Content_Types].xml", "content.xml"].iter().all(|part| archive.index_for_name(part).is_none()) {
        return Err(Error::data(format!("{name} is a zip archive, but no workbook")).with_help("unpack it first"));
    }
    let mut room = most_unpacked(bytes.len() as u64);
    for index in 0..archive.len() {
        room -= decode(name, WHAT, || io::copy(&mut archive.by_index(index)?.take(room), &mut io::sink()))?;
        if room == 0 {
            return Err(Error::data(format!("{name} unpacks to over {MAX_EXPANSION} times its size, the limit")));
        }
    }
    Ok(())
}

/// The names of the sheets to look at.
fn sheets(name: &str, book: &Book<'_>, wanted: Option<&str>) -> Result<Vec<String>> {
    let all = book.sheets_metadata();
    let Some(wanted) = wanted else {
        let shown =
            all.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
        return Ok(shown.map(|sheet| sheet.name.clone()).collect());
    };
    let by_number = || all.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    match all.iter().find(|sheet| folded(&sheet.name) == folded(wanted)).or_else(by_number) {
        Some(sheet) => Ok(vec![sheet.name.clone()]),
        None => Err(Error::data(format!("{name} has no sheet {wanted:?}"))
            .suggesting(wanted, all.iter().map(|sheet| sheet.name.as_str()))),
    }
}

/// The sheet with the most of the columns that are asked for, and among equals the one that is far the largest.
fn choose(name: &str, mut candidates: Vec<Candidate>, clues: &Clues) -> Result<Candidate> {
    let merit = |Candidate { sheet, .. }: &Candidate| {
        let named = sheet.layout.header.iter().flatten().filter(|name| clues.names.contains(&folded(name))).count();
        ((named, sheet.columns.len() > 1 && sheet.rows.len() > 1), sheet.rows.len() * sheet.columns.len())
    };
    let names = |all: &[Candidate]| listing(all.iter().map(|sheet| format!("{:?}", sheet.name)), all.len());
    let all_names = names(&candidates);
    candidates.sort_by_key(merit);
    let Some(mut best) = candidates.pop() else { return Err(Error::data(format!("{name}: the sheet is empty"))) };
    let Some((fitness, cells)) = candidates.last().map(merit) else { return Ok(best) };
    if fitness == merit(&best).0 && FAR_LARGER * cells > merit(&best).1 {
        return Err(Error::data(format!("{name} has more than one sheet that could be the table: {all_names}"))
            .with_help(format!("choose one, as in --sheet {:?}", best.name)));
    }
    let (chosen, others) = (&best.name, names(&candidates));
    let message = format!("The sheet {chosen:?} was read, and not {others}. To read another, add --sheet.");
    best.notes.push(layout_note(message));
    Ok(best)
}

impl Worksheet {
    fn new(name: &str, mut rows: Vec<Row>, clues: &Clues, bytes: u64, notes: &mut Vec<Note>) -> Result<Self> {
        let mut columns = used_columns(&rows);
        check_cells(name, rows.len() as u64, columns.len(), bytes)?;
        let mut layout = Layout::of_lines(head(&rows, &columns), clues);
        let mut skipped = layout.skipped();
        // Titles may stand in columns that the table does not use.
        let in_table = used_columns(&rows[skipped.titles.len()..]);
        if let Some(names) = &mut layout.header {
            let mut are_used = columns.iter().map(|column| in_table.binary_search(column).is_ok());
            names.retain(|_| are_used.next() == Some(true));
        }
        (layout.width, layout.used_width, columns) = (in_table.len(), in_table.len(), in_table);
        let above = Vec::from_iter(rows.drain(..layout.body));
        if let Some(header) = above.get(skipped.titles.len()).filter(|_| layout.header.is_some() && columns.len() > 1) {
            skipped.headers.extend(rows.extract_if(.., |row| row.cells == header.cells).map(|row| row.line));
        } else if let [.., last] = &rows[..]
            && columns.len() == 1
        {
            // As in a text of one column, a blank line between rows is a gap.
            let (first, last) = (above.last().map_or(rows[0].line, |row| row.line + 1), last.line);
            check_cells(name, (last - first) as u64, 1, bytes)?;
            let mut written = std::mem::take(&mut rows).into_iter().peekable();
            let row = |line| written.next_if(|row| row.line == line).unwrap_or(Row { line, cells: Vec::new() });
            rows = (first..=last).map(row).collect();
        }
        notes.extend(skipped.into_notes());
        Ok(Self { layout, rows: rows.into(), columns: columns.into() })
    }

    pub fn grids(self, name: &str) -> Grids {
        let (name, grid_rows, mut done) = (name.to_owned(), ((1 << 16) / self.columns.len()).max(16), 0);
        Box::new(move |run| {
            let rows = &self.rows[done..self.rows.len().min(done + 16 * grid_rows)];
            done += rows.len();
            run.try_map(rows.chunks(grid_rows), |rows| self.grid(rows)).map_err(|error| error.within(&name))
        })
    }

    fn grid(&self, rows: &[Row]) -> Result<Grid> {
        let mut strips = Vec::from_iter(self.columns.iter().map(|_| Strip::default()));
        for row in rows {
            for (strip, value) in strips.iter_mut().zip(row.across(&self.columns)) {
                match value {
                    Some(Value::Text(text)) => strip.push_text(text),
                    Some(Value::Number(number)) => strip.push_number(*number),
                    None => strip.push_number(f64::NAN),
                }
            }
        }
        Grid::of_strips(strips, rows.iter().map(|row| row.line).collect())
    }
}

fn used_columns(rows: &[Row]) -> Vec<u32> {
    let used = std::collections::BTreeSet::from_iter(rows.iter().flat_map(|row| &row.cells).map(|cell| cell.0));
    used.into_iter().collect()
}

/// The first rows as lines, whose `bytes` are their places among the rows.
fn head(rows: &[Row], columns: &[u32]) -> Vec<Line> {
    let text = |value: Option<&Value>| match value {
        Some(Value::Text(text)) => text.to_string(),
        Some(Value::Number(number)) => spell(*number),
        None => String::new(),
    };
    let line = |(at, row): (usize, &Row)| Line {
        cells: row.across(columns).map(text).collect(),
        number: row.line,
        bytes: at..at + 1,
        after_blank: at > 0 && rows[at - 1].line + 1 < row.line,
    };
    rows.iter().enumerate().take(HEAD_ROWS).map(line).collect()
}
