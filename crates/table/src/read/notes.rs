//! The wording that notes and errors share.

use schuss_core::Error;

use crate::table::Places;
use crate::{Note, NoteKind};

/// How many examples a message gives.
pub(super) const SHOWN: usize = 3;

pub(crate) fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of `count` items, and how many more there are.
pub(crate) fn listing(items: impl IntoIterator<Item = String>, count: usize) -> String {
    let shown = items.into_iter().take(SHOWN).collect::<Vec<_>>().join(", ");
    if count > SHOWN { format!("{shown} and {} more", count - SHOWN) } else { shown }
}

pub(crate) fn line_list(lines: &[usize]) -> String {
    let noun = if lines.len() == 1 { "line" } else { "lines" };
    format!("{noun} {}", listing(lines.iter().map(usize::to_string), lines.len()))
}

/// A cell in quotes, cut short and with control characters escaped.
pub(crate) fn excerpt(cell: &str) -> String {
    let end = cell.char_indices().nth(40).map_or(cell.len(), |(at, _)| at);
    format!("{:?}{}", &cell[..end], if end < cell.len() { "..." } else { "" })
}

pub(crate) fn changed(source: &str) -> Error {
    Error::data(format!("{source} changed while it was being read"))
}

pub(crate) fn layout_note(message: String) -> Note {
    Note { kind: NoteKind::Layout, columns: Vec::new(), lines: Vec::new(), message }
}

/// Lines that hold no row.
#[derive(Clone, Default)]
pub(crate) struct Skipped {
    pub titles: Vec<usize>,
    pub units: Vec<usize>,
    pub empty_rows: Vec<usize>,
    pub headers: Vec<usize>,
}

impl Skipped {
    pub fn into_notes(self) -> Vec<Note> {
        let Self { titles, units, empty_rows, headers } = self;
        let reasons = [
            (titles, "above the table"),
            (units, "of units"),
            (empty_rows, "with every cell empty"),
            (headers, "repeating the header"),
        ];
        let note = |(lines, reason): (Vec<usize>, &str)| {
            let message = format!("Skipped {} {reason} ({}).", plural(lines.len(), "line"), line_list(&lines));
            Note { lines, ..layout_note(message) }
        };
        reasons.into_iter().filter(|(lines, _)| !lines.is_empty()).map(note).collect()
    }
}

/// Cells of one column that a note will be about.
pub(super) struct Culprits<'a> {
    places: &'a Places,
    lines: Vec<usize>,
    examples: Vec<String>,
}

impl<'a> Culprits<'a> {
    pub fn new(places: &'a Places) -> Self {
        Self { places, lines: Vec::new(), examples: Vec::new() }
    }

    pub fn add(&mut self, line: usize, cell: &str) {
        self.lines.push(line);
        if self.examples.len() < SHOWN {
            self.examples.push(format!("{} on {}", excerpt(cell), self.places.of(line)));
        }
    }

    /// The note, if there are any such cells, that they do not hold `wanted` and became gaps.
    pub fn unfit(self, column: &str, wanted: &str, advice: &str) -> Option<Note> {
        let outcome = if self.lines.len() == 1 { "is not" } else { "are not" };
        let gaps = if self.lines.len() == 1 { "was read as a gap" } else { "were read as gaps" };
        self.note(NoteKind::BadCells, column, &format!("{outcome} {wanted} and {gaps}"), advice)
    }

    pub fn note(self, kind: NoteKind, column: &str, predicate: &str, advice: &str) -> Option<Note> {
        let count = Some(self.lines.len()).filter(|&count| count > 0)?;
        let (cells, examples) = (plural(count, "cell"), listing(self.examples, count));
        let message = format!("In column {column:?}, {cells} {predicate}: {examples}. {advice}");
        Some(Note { kind, columns: vec![column.to_owned()], lines: self.lines, message: message.trim_end().to_owned() })
    }
}
