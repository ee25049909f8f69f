//! Columns of strings, each different one stored once.

use std::cmp::Reverse;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::notes::{excerpt, listing};
use super::number::{self, Style};
use crate::{Cells, GAP, Note, NoteKind};

/// Gives each different string a code, in order of appearance. The empty string is a gap.
#[derive(Default)]
pub(super) struct Interner {
    known: HashMap<Box<str>, u32>,
    codes: Vec<u32>,
}

impl Interner {
    pub fn push(&mut self, label: &str) {
        let next = self.known.len() as u32;
        let code = if label.is_empty() { Some(GAP) } else { self.known.get(label).copied() };
        if code.is_none() {
            self.known.insert(label.into(), next);
        }
        self.codes.push(code.unwrap_or(next));
    }

    pub fn finish(self) -> Labels {
        let mut levels = vec![String::new(); self.known.len()];
        self.known.into_iter().for_each(|(label, code)| levels[code as usize] = label.into());
        Labels::new(self.codes, levels)
    }
}

pub(super) struct Labels {
    pub codes: Vec<u32>,
    pub levels: Vec<String>,
    /// The rows of each level.
    pub counts: Vec<usize>,
}

impl Labels {
    pub fn new(codes: Vec<u32>, levels: Vec<String>) -> Self {
        let mut counts = vec![0; levels.len()];
        codes.iter().filter(|&&code| code != GAP).for_each(|&code| counts[code as usize] += 1);
        Self { codes, levels, counts }
    }

    /// Each level with its number of rows.
    pub fn counted(&self) -> impl Iterator<Item = (&str, usize)> {
        self.levels.iter().map(String::as_str).zip(self.counts.iter().copied())
    }

    /// The rows that are not gaps.
    pub fn filled(&self) -> usize {
        self.counts.iter().sum()
    }

    pub fn into_cells(self) -> Cells {
        Cells::Labels { codes: self.codes, levels: self.levels.into() }
    }

    /// Turns the levels that `is_gap` accepts into gaps.
    pub fn without(self, is_gap: impl Fn(&str) -> bool) -> Self {
        match self.levels.iter().any(|level| is_gap(level)) {
            true => self.renamed(|_, level| if is_gap(level) { "" } else { level }),
            false => self,
        }
    }

    /// Replaces each level; the empty string makes it a gap.
    fn renamed<'a>(&'a self, rename: impl Fn(usize, &'a str) -> &'a str) -> Self {
        let mut interner = Interner::default();
        self.levels.iter().enumerate().for_each(|(code, level)| interner.push(rename(code, level)));
        let Self { codes: new_codes, levels, .. } = interner.finish();
        Self::new(self.codes.iter().map(|&code| new_codes.get(code as usize).map_or(GAP, |&new| new)).collect(), levels)
    }

    /// Gives words that differ only by letter case their commonest spelling.
    pub fn merge_cases(self, column: &str, lines: &[usize]) -> (Self, Option<Note>) {
        let mut groups: HashMap<String, Vec<usize>> = HashMap::default();
        for (code, level) in self.levels.iter().enumerate().filter(|(_, level)| is_word(level)) {
            groups.entry(composed(level).to_lowercase()).or_default().push(code);
        }
        let has_long_word = groups.keys().any(|word| word.chars().count() > 2);
        let mut spellings = vec![None; self.levels.len()];
        for (word, group) in groups.iter().filter(|(_, group)| group.len() > 1) {
            // In `AA`, `Aa`, `aa` or in `AaBb`, `aaBb` the case is the meaning.
            let irregular = group.iter().filter(|&&code| !has_regular_case(&self.levels[code])).count();
            if irregular <= 1 && (has_long_word || word == "no") {
                let commonest = group.iter().copied().max_by_key(|&code| (self.counts[code], Reverse(code)));
                for &code in group.iter().filter(|&&code| Some(code) != commonest) {
                    spellings[code] = commonest.map(|code| self.levels[code].as_str());
                }
            }
        }
        let respelled = self.respelled(&spellings, column, lines, "labels that differ only by letter case were merged");
        respelled.map_or((self, None), |(labels, note)| (labels, Some(note)))
    }

    /// Gives each level the spelling that it has among `known` labels, where that leaves no doubt.
    pub fn match_to(self, known: &[String], column: &str, lines: &[usize]) -> (Self, Option<Note>) {
        let exact: foldhash::HashSet<_> = known.iter().collect();
        if known.is_empty() || self.levels.iter().all(|level| exact.contains(level)) {
            return (self, None);
        }
        let mut by_key = HashMap::default();
        for label in known {
            by_key.entry(loose_key(label)).and_modify(|only| *only = None).or_insert(Some(label.as_str()));
        }
        let spelling = |level: &String| if exact.contains(level) { None } else { *by_key.get(&loose_key(level))? };
        let spellings: Vec<_> = self.levels.iter().map(spelling).collect();
        let respelled = self.respelled(&spellings, column, lines, "labels were matched to the model's spelling");
        respelled.map_or((self, None), |(labels, note)| (labels, Some(note)))
    }

    fn respelled(&self, spellings: &[Option<&str>], column: &str, lines: &[usize], what: &str) -> Option<(Self, Note)> {
        let count = Some(spellings.iter().flatten().count()).filter(|&count| count > 0)?;
        let changes = self.levels.iter().zip(spellings);
        let changes = changes.filter_map(|(old, new)| Some(format!("{} as {}", excerpt(old), excerpt((*new)?))));
        let message = format!("In column {column:?}, {what}: {}.", listing(changes, count));
        let is_changed = |code: u32| spellings.get(code as usize).is_some_and(Option::is_some);
        let lines =
            self.codes.iter().zip(lines).filter(|(code, _)| is_changed(**code)).map(|(_, &line)| line).collect();
        let note = Note { kind: NoteKind::MergedLabels, columns: vec![column.to_owned()], lines, message };
        Some((self.renamed(|code, level| spellings[code].unwrap_or(level)), note))
    }

    /// Whether the levels are free text: prose, or too seldom repeated to learn from one by one.
    pub fn is_text(&self) -> bool {
        let (distinct, sample) = (self.levels.len(), &self.levels[..self.levels.len().min(1000)]);
        let words: usize = sample.iter().map(|level| level.split_whitespace().count()).sum();
        let bytes: usize = sample.iter().map(String::len).sum();
        let is_mostly_unique = distinct * 2 > self.filled();
        // Not every script puts spaces between words.
        let is_prose = words >= 5 * sample.len() || bytes >= 50 * sample.len();
        match is_mostly_unique {
            true => distinct >= 50 || (distinct >= 10 && words >= 2 * sample.len()) || (distinct >= 3 && is_prose),
            false => distinct >= 50 && is_prose,
        }
    }
}

/// Whether a label's letter case is unlikely to matter: it is no single letter and no code like `a7X`.
fn is_word(label: &str) -> bool {
    let tokens = || label.split(|letter: char| !letter.is_alphanumeric());
    let is_mixed = |token: &str| token.contains(char::is_alphabetic) && token.contains(char::is_numeric);
    tokens().any(|token| token.chars().filter(|letter| letter.is_alphabetic()).count() > 1) && !tokens().any(is_mixed)
}

/// Whether each word is in capitals, or has none after its first letter.
fn has_regular_case(label: &str) -> bool {
    let is_regular = |word: &str| !word.contains(char::is_lowercase) || !word.chars().skip(1).any(char::is_uppercase);
    label.split(|letter: char| !letter.is_alphabetic()).all(is_regular)
}

/// What two spellings of one label share: a number's value, or a word in lower case with no full stop.
fn loose_key(label: &str) -> String {
    let label = &composed(label);
    match number::parse(label) {
        Some(number) if !number.style.has(Style::LONG) => (number.value + 0.0).to_string(),
        _ if is_word(label) => label.trim_end_matches('.').to_lowercase(),
        _ => label.trim_end_matches('.').to_owned(),
    }
}

/// macOS often writes `ö` as an `o` and a mark.
fn composed(label: &str) -> String {
    if label.is_ascii() { label.to_owned() } else { label.nfc().collect() }
}
