//! Users' and items' ids, which are any text.

use schuss_core::summary::count;
use schuss_core::{Archive, Result};
use schuss_table::{Cells, Column, shorten};
use schuss_workflow::diagnose::agreeing;

/// Ids as they were written, numbered in the order in which they first came.
#[derive(Clone, Debug, Default)]
pub struct Ids {
    names: Vec<String>,
    numbers: foldhash::HashMap<String, u32>,
    pub(super) were_numbers: bool,
}

/// What `find` gives for each cell's text, which it is asked once for each label; `None` for an empty cell.
fn each_cell(column: &Column, mut find: impl FnMut(&str) -> Option<u32>) -> Vec<Option<u32>> {
    let Cells::Labels { codes, levels } = column.cells() else {
        return (0..column.len()).map(|row| if column.is_gap(row) { None } else { find(&column.text(row)) }).collect();
    };
    let mut found = vec![None; levels.len()];
    let mut cell = |code: usize| {
        let level = levels.get(code).filter(|level| !level.is_empty())?;
        *found[code].get_or_insert_with(|| find(level))
    };
    codes.iter().map(|&code| cell(code as usize)).collect()
}

impl Ids {
    /// Every id, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of an id.
    pub fn find(&self, id: &str) -> Option<usize> {
        self.numbers.get(id).map(|&number| number as usize)
    }

    /// The number of each cell's id.
    pub fn find_all(&self, column: &Column) -> Vec<Option<u32>> {
        each_cell(column, |id| self.numbers.get(id).copied())
    }

    /// Whether the ids came as a column of numbers in memory, rather than as text.
    pub fn were_numbers(&self) -> bool {
        self.were_numbers
    }

    pub(super) fn add(&mut self, id: &str) -> u32 {
        self.numbers.get(id).copied().unwrap_or_else(|| {
            self.numbers.insert(id.to_owned(), self.names.len() as u32);
            self.names.push(id.to_owned());
            self.names.len() as u32 - 1
        })
    }

    pub(super) fn add_all(&mut self, column: &Column) -> Vec<Option<u32>> {
        each_cell(column, |id| Some(self.add(id)))
    }

    pub(super) fn to_archive(&self) -> Archive {
        save_texts(&self.names).with_field("were_numbers", self.were_numbers)
    }

    pub(super) fn from_archive(archive: &Archive) -> Result<Self> {
        let (mut ids, names) =
            (Self { were_numbers: archive.field("were_numbers")?, ..Self::default() }, load_texts(archive)?);
        names.iter().for_each(|name| _ = ids.add(name));
        archive.require(ids.names.len() == names.len(), "an id is repeated").map(|()| ids)
    }
}

/// Texts go into arrays, since there may be millions.
pub(super) fn save_texts(texts: &[String]) -> Archive {
    let lengths: Vec<u32> = texts.iter().map(|text| text.len() as u32).collect();
    Archive::new("texts").with_array("lengths", lengths).with_array("bytes", texts.concat().into_bytes())
}

pub(super) fn load_texts(archive: &Archive) -> Result<Vec<String>> {
    let mut rest: &[u8] = archive.array("bytes")?;
    let next = |&length: &u32| String::from_utf8(rest.split_off(..length as usize)?.to_vec()).ok();
    let texts: Option<_> = archive.array("lengths")?.iter().map(next).collect();
    texts.ok_or_else(|| archive.inconsistent("its texts are cut short or not UTF-8"))
}

/// The rows that name a user, or an item, with no pair in training.
#[derive(Clone, Debug, Default)]
pub struct Strangers {
    rows: usize,
    /// The first such id, and its line.
    first: Option<(String, usize)>,
}

impl Strangers {
    pub(super) fn add(&mut self, id: impl FnOnce() -> String, line: usize) {
        self.rows += 1;
        self.first.get_or_insert_with(|| (shorten(&id(), 40), line));
    }

    /// What to say of the users and of the items, if there is anything.
    pub fn sentences(both: &[Self; 2]) -> Vec<String> {
        let sentence = |(Self { rows, first }, noun): (&Self, &str)| {
            let ((id, line), have) = (first.as_ref()?, agreeing(*rows, "row has", "rows have"));
            Some(format!(
                "{} {have} an unknown {noun}, such as {id:?} on line {line}. The prediction comes from \
                 the {noun}'s features if training had them, and else from means.",
                count(*rows)
            ))
        };
        both.iter().zip(["user", "item"]).filter_map(sentence).collect()
    }
}
