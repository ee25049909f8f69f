//! The notes on a table that is read in batches.

use foldhash::HashMap;
use schuss_core::summary::count;

use crate::Note;

/// The notes of all batches, one for each cause.
#[derive(Default)]
pub(super) struct MergedNotes {
    /// Each with the number of lines that later batches added.
    notes: Vec<(Note, usize)>,
    positions: HashMap<(Vec<String>, String), usize>,
    listed: usize,
}

impl MergedNotes {
    /// The most lines that all notes together list.
    const MOST_LINES: usize = 1_000_000;

    fn cause(note: &Note) -> (Vec<String>, String) {
        let gist = note.message.split([':', '(']).next().filter(|_| note.columns.is_empty()).unwrap_or_default();
        (
            note.columns.clone(),
            format!("{:?}{}", note.kind, gist.replace(|letter: char| letter.is_ascii_digit() || letter == 's', "")),
        )
    }

    pub fn extend(&mut self, notes: &[Note]) {
        for note in notes {
            let position = *self.positions.entry(Self::cause(note)).or_insert(self.notes.len());
            let Some((first, later)) = self.notes.get_mut(position) else {
                self.notes.push((note.clone(), 0));
                continue;
            };
            first.lines.extend(note.lines.iter().take(Self::MOST_LINES.saturating_sub(self.listed)));
            (*later, self.listed) = (*later + note.lines.len(), self.listed + note.lines.len());
        }
    }

    /// Whether it has a note of the same cause.
    pub fn covers(&self, note: &Note) -> bool {
        self.positions.contains_key(&Self::cause(note))
    }

    /// Each note with about its number of lines, also where they are too many to list.
    pub fn counted(&self) -> impl Iterator<Item = (&Note, usize)> {
        self.notes.iter().map(|(note, later)| (note, note.lines.len().max(*later)))
    }

    pub fn finish(self) -> impl Iterator<Item = Note> {
        self.notes.into_iter().map(|(note, later)| match later {
            0 => note,
            _ => Note { message: format!("{} So too on {} later lines.", note.message, count(later)), ..note },
        })
    }
}
