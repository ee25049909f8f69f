//! The sparse format of libsvm and SVMlight: a label, and then `index:value` for each number that is not zero.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashSet;
use schuss_core::{Error, Result, Run};

use super::delimited::BLOCK_BYTES;
use super::{Clues, Grids, head_block, next_lines};
use crate::Note;
use crate::column::parse_pair;
use crate::read::grid::{Grid, Heading, PAIRS};
use crate::read::limits::MAX_COLUMNS;
use crate::read::notes::{excerpt, layout_note};
use crate::read::strip::Strip;
use crate::read::text::{Block, Text};
use crate::read::{date, number};

/// Up to so many indices get a column each, however seldom they occur.
const FEW_INDICES: usize = 1000;
/// More get a column each if a row has at least this share of them.
const DENSE_SHARE: f64 = 0.1;
const PREFIX: &str = "feature_";
const QUERY: &str = "qid";

struct Row<'a> {
    line: usize,
    label: &'a str,
    query: &'a str,
    pairs: &'a str,
}

/// The lines that hold more than a comment.
fn rows(text: &str, first_line: usize) -> impl Iterator<Item = Row<'_>> {
    let lines = text.split_terminator('\n').flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'));
    lines.zip(first_line..).filter_map(|(text, line)| {
        let mut pairs = Some(text.split('#').next()?.trim()).filter(|rest| !rest.is_empty())?;
        let mut take = |is_wanted: fn(&str) -> bool| {
            let (word, rest) = pairs.split_once([' ', '\t']).unwrap_or((pairs, ""));
            if !is_wanted(word) {
                return "";
            }
            pairs = rest.trim_start();
            word
        };
        let (label, query) = (take(|word| !word.contains(':')), take(|word| word.starts_with("qid:")));
        Some(Row { line, label, query: query.trim_start_matches("qid:"), pairs })
    })
}

impl Row<'_> {
    /// Its indices and values, sorted.
    fn entries(&self) -> Result<Vec<(u32, f64)>> {
        let line = self.line;
        let entry = |word| {
            parse_pair(word).ok_or_else(|| {
                Error::data(format!("line {line} has {}, which is not index:number", excerpt(word)))
                    .with_help("correct it; if the file is not in libsvm's format, give --delimiter")
            })
        };
        let mut entries = self.pairs.split_ascii_whitespace().map(entry).collect::<Result<Vec<_>>>()?;
        entries.sort_by_key(|entry| entry.0);
        match entries.windows(2).find(|two| two[0].0 == two[1].0) {
            Some(two) => Err(Error::data(format!("line {line} has the index {} twice", two[0].0))),
            None => Ok(entries),
        }
    }
}

/// Whether most of a text's first lines are in this format, and are not just times of day.
pub(crate) fn begins(head: &str) -> bool {
    let first = || rows(head, 1).take(100);
    let is_label = |label: &str| label.is_empty() || label.split(',').all(|part| number::parse(part).is_some());
    let fits = |row: &Row<'_>| is_label(row.label) && row.entries().is_ok();
    let is_telling = |row: Row<'_>| row.pairs.split_ascii_whitespace().any(|word| date::hours(word).is_none());
    2 * first().filter(fits).count() > first().count() && first().filter(fits).any(is_telling)
}

/// Whether a column has a name that this format gives to features.
pub(crate) fn is_feature(name: &str) -> bool {
    name == PAIRS || name == QUERY || index_of(name).is_some()
}

fn index_of(name: &str) -> Option<u32> {
    name.strip_prefix(PREFIX)?.parse().ok()
}

/// A file's columns.
#[derive(Clone)]
pub(crate) struct Indices {
    has_labels: bool,
    has_queries: bool,
    /// The indices that get a column each, rising. Without them, one column holds each row's pairs.
    columns: Option<Arc<[u32]>>,
}

/// Finds the indices of the `whole` text or, failing that, of its `head`. Those that the clues name are added.
pub(crate) fn survey(
    name: &str,
    head: &str,
    whole: Option<Text>,
    clues: &Clues,
    notes: &mut Vec<Note>,
    run: &Run,
) -> Result<Indices> {
    let has_labels = rows(head, 1).any(|row| !row.label.is_empty());
    let has_queries = rows(head, 1).any(|row| !row.query.is_empty());
    let mut indices = BTreeSet::from_iter(clues.names.iter().filter_map(|name| index_of(name)));
    if clues.names.contains(PAIRS) {
        return Ok(Indices { has_labels, has_queries, columns: None });
    }
    // A model, or the first of several files, settles that each index has a column.
    let are_all_named = !indices.is_empty() && clues.is_exhaustive;
    let (is_settled, mut cells, mut count) = (are_all_named || (!indices.is_empty() && clues.headerless), 0, 0);
    let (mut blocks, mut whole) = (Vec::from_iter(whole.is_none().then(|| head_block(head))), whole);
    while !are_all_named && indices.len() <= MAX_COLUMNS {
        blocks.extend(whole.as_mut().map_or(Ok(Vec::new()), |text| next_lines(text, BLOCK_BYTES, run))?);
        if blocks.is_empty() {
            break;
        }
        for (used, more_cells, more_rows) in run.try_map(blocks.drain(..), tally).map_err(|error| error.within(name))? {
            indices.extend(used);
            (cells, count) = (cells + more_cells, count + more_rows);
        }
    }
    let is_dense = indices.len() <= MAX_COLUMNS && cells as f64 >= DENSE_SHARE * count as f64 * indices.len() as f64;
    if is_settled || is_dense || indices.len() <= FEW_INDICES {
        return Ok(Indices { has_labels, has_queries, columns: Some(indices.into_iter().collect()) });
    }
    let message = format!("The rows are wide and sparse, so the one column {PAIRS:?} holds all their numbers.");
    notes.push(Note { columns: vec![PAIRS.to_owned()], ..layout_note(message) });
    Ok(Indices { has_labels, has_queries, columns: None })
}

/// A block's indices, and its numbers of entries and of rows.
fn tally(block: Block) -> Result<(HashSet<u32>, usize, usize)> {
    let (mut used, mut cells, mut count) = (HashSet::default(), 0, 0);
    for row in rows(&block.text, block.first_line) {
        let entries = row.entries()?;
        (cells, count) = (cells + entries.len(), count + 1);
        used.extend(entries.into_iter().map(|entry| entry.0));
    }
    Ok((used, cells, count))
}

impl Indices {
    pub fn heading(&self, source: &str, clues: &Clues) -> Heading {
        let label = clues.target.as_deref().filter(|name| !is_feature(name)).unwrap_or("label");
        let leading = [(self.has_labels, label), (self.has_queries, QUERY), (self.columns.is_none(), PAIRS)];
        let names = leading.into_iter().filter(|(has, _)| *has).map(|(_, name)| name.to_owned());
        let features = self.columns.iter().flat_map(|indices| indices.iter().map(|index| format!("{PREFIX}{index}")));
        Heading { has_pairs: self.columns.is_none(), ..Heading::named(source, names.chain(features).collect()) }
    }

    pub fn grids(self, mut text: Text, block_bytes: usize) -> Grids {
        Box::new(move |run| {
            let blocks = next_lines(&mut text, block_bytes, run)?;
            run.try_map(blocks, |block| self.grid(&block)).map_err(|error| error.within(&text.name))
        })
    }

    fn grid(&self, block: &Block) -> Result<Grid> {
        let (indices, mut lines) = (self.columns.as_deref().unwrap_or_default(), Vec::new());
        let [mut labels, mut queries, mut pairs] = <[Strip; 3]>::default();
        let mut features = Vec::from_iter(indices.iter().map(|_| Strip::default()));
        for row in rows(&block.text, block.first_line) {
            for (index, value) in row.entries()? {
                if let Ok(column) = indices.binary_search(&index) {
                    features[column].fill(lines.len(), 0.0);
                    features[column].push_number(value);
                }
            }
            if self.columns.is_none() {
                // A row of zeros is no gap.
                pairs.push_text(if row.pairs.is_empty() { "0:0" } else { row.pairs });
            }
            labels.push_text(row.label);
            queries.push_text(row.query);
            lines.push(row.line);
        }
        features.iter_mut().for_each(|strip| strip.fill(lines.len(), 0.0));
        let leading = [(self.has_labels, labels), (self.has_queries, queries), (self.columns.is_none(), pairs)];
        let strips = leading.into_iter().filter(|(has, _)| *has).map(|(_, strip)| strip);
        Grid::of_strips(strips.chain(features).collect(), lines)
    }
}
