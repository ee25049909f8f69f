//! Warnings about the rows that a model is applied to.

use std::collections::BTreeMap;

use schuss::TableModel;
use schuss::diagnose::agreeing;
use schuss::recommend::Strangers;
use schuss::summary::count;
use schuss::table::{Note, Profile, Table, shorten};

use crate::applied::{Applied, pair_columns};

/// What to warn of at the end, once for each column however many batches it came up in.
#[derive(Default)]
pub struct Doubts {
    /// By columns: the reader's first note, and how many more lines later ones named.
    notes: BTreeMap<(String, Vec<String>), (String, usize)>,
    /// By column: the first unseen category with its line, and the number of such rows.
    unseen: BTreeMap<String, (String, String, usize)>,
    /// The same of numbers far outside the range of training, with the column's profile.
    remote: BTreeMap<String, (Profile, String, String, usize)>,
    /// The users and the items that a recommender does not know.
    strangers: [Strangers; 2],
}

impl Doubts {
    pub fn notice(&mut self, model: &Applied, batch: &Table) {
        if let Applied::Recommender(model) = model {
            model.notice(pair_columns(batch), batch.lines(), &mut self.strangers);
        }
        match model {
            Applied::Table(model) => self.notice_table(model, batch),
            _ => self.add_notes(batch.notes()),
        }
    }

    pub fn notice_table(&mut self, model: &TableModel, batch: &Table) {
        let about_features = |note: &&Note| model.outcome().is_none_or(|outcome| note.columns != [outcome.name()]);
        self.add_notes(batch.notes().iter().filter(about_features));
        for (profile, column) in model.columns().iter().zip(batch.columns()) {
            let rows = profile.unseen_rows(column);
            if let Some(&first) = rows.first() {
                let example = || (shorten(&column.text(first), 40), batch.place(first), 0);
                self.unseen.entry(column.name().to_owned()).or_insert_with(example).2 += rows.len();
            }
            // A model without a target is there to measure how far out a row is.
            let rows = model.outcome().map_or(Vec::new(), |_| profile.remote_rows(column));
            if let Some(&first) = rows.first() {
                let example = || (profile.clone(), shorten(&column.text(first), 40), batch.place(first), 0);
                self.remote.entry(column.name().to_owned()).or_insert_with(example).3 += rows.len();
            }
        }
    }

    pub fn add_notes<'a>(&mut self, notes: impl IntoIterator<Item = &'a Note>) {
        for note in notes {
            let entry = self.notes.entry((format!("{:?}", note.kind), note.columns.clone()));
            entry.and_modify(|(_, more)| *more += note.lines.len()).or_insert_with(|| (note.message.clone(), 0));
        }
    }

    pub fn sentences(self, source: &str, treatment: &str) -> impl Iterator<Item = String> {
        let notes = self.notes.into_values().map(move |(message, more)| match more {
            0 => format!("{source}: {message}"),
            _ => format!("{source}: {message} So too on {} later lines.", count(more)),
        });
        let unseen = self.unseen.into_iter().map(move |(column, (example, place, rows))| {
            let have = format!("{} {}", count(rows), agreeing(rows, "row has", "rows have"));
            format!("{source}: {have} a category in {column:?} that training did not, such as {example:?} on {place}. {treatment}")
        });
        let remote = self.remote.into_values().map(move |(profile, example, place, rows)| {
            format!("{source}: {}", profile.remote_warning(rows, &example, &place))
        });
        let strangers = Strangers::sentences(&self.strangers).into_iter().map(move |said| format!("{source}: {said}"));
        notes.chain(unseen).chain(remote).chain(strangers)
    }
}
