//! A sheet's cells as it shows them, but with every digit.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{Data, ExcelDateTime, Reader, Sheets, Xlsx};
use foldhash::HashSet;

use crate::read::notes::{layout_note, line_list, plural};
use crate::read::strip::LONG;
use crate::{Note, NoteKind};

pub(super) type Book<'a> = Sheets<Cursor<&'a [u8]>>;
type Decoded<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, PartialEq)]
pub(super) enum Value {
    Number(f64),
    Text(Box<str>),
}

/// A row that holds something.
pub(super) struct Row {
    pub line: usize,
    /// Its cells with their columns, which rise.
    pub cells: Vec<(u32, Value)>,
}

impl Row {
    /// Its cell in each of these `columns`, which rise and include its own.
    pub fn across<'a>(&'a self, columns: &'a [u32]) -> impl Iterator<Item = Option<&'a Value>> {
        let mut cells = self.cells.iter().peekable();
        columns.iter().map(move |column| cells.next_if(|cell| cell.0 == *column).map(|cell| &cell.1))
    }
}

/// Cells as they are found, and the bytes that more may take.
struct Found {
    rows: BTreeMap<u32, Vec<(u32, Value)>>,
    room: u64,
}

impl Found {
    fn add(&mut self, (row, column): (u32, u32), value: Option<Value>) -> Decoded<()> {
        let Some(value) = value else { return Ok(()) };
        // A text is stored once in the file, however many cells show it.
        let bytes = size_of::<Value>() + if let Value::Text(text) = &value { text.len() } else { 0 };
        self.room = self.room.checked_sub(bytes as u64).ok_or("its cells unpack to more than the limit")?;
        self.rows.entry(row).or_default().push((column, value));
        Ok(())
    }
}

/// The rows of a sheet, whose cells may take up to `room` bytes.
pub(super) fn read(book: &mut Book<'_>, sheet: &str, room: u64) -> Decoded<(Vec<Row>, Vec<Note>)> {
    let (mut found, mut notes) = (Found { rows: BTreeMap::new(), room }, Vec::new());
    if let Sheets::Xlsx(book) = book {
        notes.extend(read_with_formats(book, sheet, &mut found)?);
    } else {
        let range = book.worksheet_range(sheet)?;
        let (top, left) = range.start().unwrap_or_default();
        for (row, column, data) in range.used_cells() {
            found.add((top + row as u32, left + column as u32), shown(data.clone(), Look::Plain))?;
        }
    }
    let row = |(row, mut cells): (u32, Vec<(u32, Value)>)| {
        cells.sort_by_key(|cell| cell.0);
        cells.dedup_by_key(|cell| cell.0);
        Row { line: row as usize + 1, cells }
    };
    Ok((found.rows.into_iter().map(row).collect(), notes))
}

fn read_with_formats(book: &mut Xlsx<Cursor<&[u8]>>, sheet: &str, found: &mut Found) -> Decoded<Option<Note>> {
    let (mut reader, mut empty) = (book.worksheet_cells_reader(sheet)?, HashSet::default());
    let formats = reader.styles().iter().map(|style| style.number_format.as_ref());
    let looks =
        Vec::from_iter(formats.map(|format| format.map_or(Look::Plain, |format| Look::of(&format.format_code))));
    while let Some((cell, style)) = reader.next_cell_with_style_id()? {
        let data = Data::from(cell.get_value().clone());
        empty.extend((data == Data::Empty).then(|| cell.get_position()));
        found.add(cell.get_position(), shown(data, looks.get(style).copied().unwrap_or(Look::Plain)))?;
    }
    drop(reader);

    // A cell that is merged down the rows belongs to each of them.
    for merged in book.merge_cells_by_sheet_name(sheet)?.into_iter().filter(|merged| merged.start.0 < merged.end.0) {
        let (top, column) = merged.start;
        let value = found.rows.get(&top).into_iter().flatten().find(|cell| cell.0 == column).map(|cell| cell.1.clone());
        for row in Vec::from_iter(found.rows.range(top + 1..=merged.end.0).map(|(row, _)| *row)) {
            found.add((row, column), value.clone())?;
        }
    }

    let (mut reader, mut lines) = (book.worksheet_cells_reader(sheet)?, Vec::new());
    while !empty.is_empty()
        && let Some(formula) = reader.next_formula()?
    {
        let is_unsaved = empty.remove(&formula.get_position()) && !formula.get_value().is_empty();
        lines.extend(is_unsaved.then(|| formula.get_position().0 as usize + 1));
    }
    let formulas = plural(lines.len(), "formula");
    lines.dedup();
    let message = format!(
        "Gaps were read for {formulas} with no saved result ({}). Open the workbook in a spreadsheet and save it.",
        line_list(&lines)
    );
    Ok((!lines.is_empty()).then(|| Note { kind: NoteKind::BadCells, lines, ..layout_note(message) }))
}

/// What a number's format does to its meaning.
#[derive(Clone, Copy)]
enum Look {
    Plain,
    Percent,
    /// Led by zeros up to so many digits, as a postal code is.
    Padded(usize),
}

impl Look {
    fn of(format: &str) -> Self {
        let mut unquoted = format.split('"').step_by(2);
        match format {
            _ if unquoted.any(|part| part.replace("\\%", "").contains('%')) => Self::Percent,
            _ if (2..20).contains(&format.len()) && format.bytes().all(|mark| mark == b'0') => {
                Self::Padded(format.len())
            }
            _ => Self::Plain,
        }
    }
}

fn shown(data: Data, look: Look) -> Option<Value> {
    let text = match (data, look) {
        (Data::Empty, _) => return None,
        (Data::Int(number), _) => return shown(Data::Float(number as f64), look),
        // Moving the point gives 7 for 0.07, where multiplying gives 7.000000000000001.
        (Data::Float(share), Look::Percent) => {
            return Some(Value::Number(format!("{share}e2").parse().unwrap_or(share)));
        }
        (Data::Float(code), Look::Padded(digits)) if code >= 0.0 && code.fract() == 0.0 => format!("{code:0digits$}"),
        (Data::Float(key), _) if (LONG..1e21).contains(&key) && key.fract() == 0.0 => key.to_string(),
        (Data::Float(number), _) => return Some(Value::Number(number)),
        (Data::Bool(flag), _) => flag.to_string().to_uppercase(),
        (Data::DateTime(span), _) if span.is_duration() => return Some(Value::Number(24.0 * span.as_f64())),
        (Data::DateTime(moment), _) => moment_text(moment),
        (Data::DurationIso(text), _) => match text.parse::<jiff::SignedDuration>() {
            Ok(span) => return Some(Value::Number(span.as_secs_f64() / 3600.0)),
            Err(_) => text,
        },
        (Data::String(text) | Data::DateTimeIso(text), _) => text,
        (Data::Error(error), _) => error.to_string(),
    };
    Some(text.trim()).filter(|text| !text.is_empty()).map(|text| Value::Text(text.into()))
}

fn moment_text(moment: ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
    let fraction = if milli > 0 { format!(".{milli:03}") } else { String::new() };
    let (date, time) = (format!("{year}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}{fraction}"));
    match time.as_str() {
        _ if moment.as_f64() < 1.0 => time,
        "00:00:00" => date,
        _ => format!("{date} {time}"),
    }
}
