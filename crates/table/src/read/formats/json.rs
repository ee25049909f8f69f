//! JSON Lines, or a JSON list of objects: each object is a row, and each key a column.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use schuss_core::{Error, Result, Run};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::delimited::BLOCK_BYTES;
use super::split::count_lines;
use super::{Grids, check_cells, head_block, next_lines};
use crate::Note;
use crate::read::grid::Grid;
use crate::read::limits::MAX_NESTING;
use crate::read::notes::{excerpt, layout_note, listing};
use crate::read::strip::{LONG, Strip};
use crate::read::text::{Block, Text};

/// Whether a text begins as an object or a list of objects does.
pub(crate) fn begins(head: &str) -> bool {
    let mut marks = after_comments(head).bytes().filter(|byte| !byte.is_ascii_whitespace());
    matches!([(); 2].map(|()| marks.next()), [Some(b'{'), Some(b'"' | b'}')] | [Some(b'['), Some(b'{')])
}

/// A text without its leading blank lines, comments and Markdown fences.
fn after_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        if !["//", "#", "```"].iter().any(|mark| text.starts_with(mark)) {
            return text;
        }
        text = text.split_once(['\n', '\r']).map_or("", |(_, rest)| rest);
    }
}

/// A file's columns.
#[derive(Clone)]
pub(crate) struct Keys {
    columns: Arc<HashMap<String, usize>>,
    /// Whether objects run over several lines, so that the text cannot be cut at any line end.
    is_one_document: bool,
}

/// Finds the keys of the `whole` text or, failing that, of its `head`.
pub(crate) fn survey(name: &str, head: &str, whole: Option<Text>, notes: &mut Vec<Note>, run: &Run) -> Result<Keys> {
    let mut lines = after_comments(head).split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let is_one_document = !lines.next().is_some_and(|line| line.starts_with('{') && line.ends_with('}'));
    let (mut columns, mut lists, mut rows, mut bytes) = (HashMap::default(), Vec::new(), 0, 0);
    let mut take = |blocks: Vec<Block>| {
        bytes += blocks.iter().map(|block| block.text.len() as u64).sum::<u64>();
        for (count, keys) in each_group(name, blocks, run, keys_of)? {
            rows += count;
            for (key, is_list) in keys {
                lists.extend(is_list.then(|| key.clone()));
                let next = columns.len();
                columns.entry(key).or_insert(next);
            }
        }
        lists.sort_unstable();
        lists.dedup();
        check_cells(name, rows, columns.len(), bytes)
    };
    match whole {
        Some(mut text) => {
            while let Some(blocks) = Some(next(&mut text, is_one_document, BLOCK_BYTES, run)?).filter(|b| !b.is_empty())
            {
                take(blocks)?;
            }
        }
        None => take(vec![head_block(if is_one_document { whole_objects(head) } else { head })])?,
    }
    if columns.is_empty() {
        return Err(Error::data(format!("{name} has no columns: its objects are empty")));
    }
    if !lists.is_empty() {
        let names = listing(lists.iter().map(|key| format!("{key:?}")), lists.len());
        notes.push(Note { columns: lists, ..layout_note(format!("The lists in {names} were read as text.")) });
    }
    Ok(Keys { columns: columns.into(), is_one_document })
}

/// The beginning of a document, up to the end of its last whole row.
fn whole_objects(head: &str) -> &str {
    let rows = after_comments(head).trim_start_matches('[');
    let mut rest = rows;
    loop {
        let after_comma = rest.trim_start().trim_start_matches(',');
        let mut values = serde_json::Deserializer::from_str(after_comma).into_iter::<&RawValue>();
        let Some(Ok(_)) = values.next() else { return &rows[..rows.len() - rest.len()] };
        rest = &after_comma[values.byte_offset()..];
    }
}

impl Keys {
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::from_iter(self.columns.iter());
        names.sort_unstable_by_key(|(_, index)| **index);
        names.into_iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn grids(self, mut text: Text, block_bytes: usize) -> Grids {
        Box::new(move |run| {
            loop {
                let blocks = next(&mut text, self.is_one_document, block_bytes, run)?;
                let has_ended = blocks.is_empty();
                let grids = each_group(&text.name, blocks, run, |rows| self.grid(rows))?;
                if has_ended || !grids.is_empty() {
                    return Ok(grids);
                }
            }
        })
    }

    fn grid(&self, rows: &[Row<'_>]) -> Result<Grid> {
        let mut strips = Vec::from_iter((0..self.columns.len()).map(|_| Strip::default()));
        for (row, &(line, ref object)) in rows.iter().enumerate() {
            each_cell(object, line, "", 0, &mut |key, value| {
                let Some(strip) = self.columns.get(key).map(|&column| &mut strips[column]) else { return Ok(()) };
                if strip.len() > row {
                    return Err(Error::data(format!("line {line} has the key {key:?} twice")).with_help("rename one"));
                }
                strip.fill(row, f64::NAN);
                push(strip, value).map_err(|cause| invalid(line, &cause))
            })?;
        }
        strips.iter_mut().for_each(|strip| strip.fill(rows.len(), f64::NAN));
        Grid::of_strips(strips, rows.iter().map(|(line, _)| *line).collect())
    }
}

fn push(strip: &mut Strip, value: &str) -> serde_json::Result<()> {
    let is_exact = |number: &f64| number.abs() < LONG || value.contains(['.', 'e', 'E']);
    match fast_float2::parse(value).ok().filter(is_exact) {
        Some(number) => strip.push_number(number),
        None if value == "null" => strip.push_number(f64::NAN),
        None if value.starts_with('"') => strip.push_text(&serde_json::from_str::<Str<'_>>(value)?.0),
        None => strip.push_text(value),
    }
    Ok(())
}

fn next(text: &mut Text, is_one_document: bool, block_bytes: usize, run: &Run) -> Result<Vec<Block>> {
    let mut blocks = next_lines(text, block_bytes, run)?;
    if is_one_document && let Some(mut all) = (!blocks.is_empty()).then(|| blocks.remove(0)) {
        loop {
            blocks.iter().for_each(|block| all.text += &block.text);
            blocks = next_lines(text, block_bytes, run)?;
            if blocks.is_empty() {
                return Ok(vec![all]);
            }
        }
    }
    Ok(blocks)
}

/// An object's line and its fields.
type Row<'a> = (usize, Fields<'a>);

/// Applies `work` to the rows of `blocks`, a few thousand at a time.
fn each_group<T: Send>(
    name: &str,
    blocks: Vec<Block>,
    run: &Run,
    work: impl Fn(&[Row<'_>]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let done = run.try_map(blocks, |block| {
        let text = in_strict_json(&block.text);
        if text.trim_start().starts_with('[') && block.first_line == 1 && !text.trim_end().ends_with(']') {
            return Err(Error::data("the list is not closed, so the file may be cut short"));
        }
        run.try_map(rows(&text, block.first_line)?.chunks(4096), &work)
    });
    Ok(done.map_err(|error| error.within(name))?.into_iter().flatten().collect())
}

/// The objects of a text, which stand alone or in lists.
fn rows(text: &str, first_line: usize) -> Result<Vec<Row<'_>>> {
    let (mut rows, mut rest, mut counted, mut line) = (Vec::new(), text, 0, first_line);
    loop {
        rest = rest.trim_start_matches(|mark: char| mark.is_ascii_whitespace() || "[],".contains(mark));
        if after_comments(rest).len() < rest.len() {
            rest = after_comments(rest);
            continue;
        }
        let start = text.len() - rest.len();
        line += count_lines(&text.as_bytes()[std::mem::replace(&mut counted, start)..start]);
        if !rest.is_empty() && !rest.starts_with('{') {
            let other = excerpt(rest.split([',', ']', '\n', '\r']).next().unwrap_or_default());
            return Err(Error::data(format!("line {line} has {other}, which is not an object"))
                .with_help(r#"write each row like {"name": value, ...}"#));
        }
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        let Some(object) = values.next() else { return Ok(rows) };
        rows.push((line, object.map_err(|cause| invalid(line, &cause))?));
        rest = &rest[values.byte_offset()..];
    }
}

fn invalid(line: usize, cause: &serde_json::Error) -> Error {
    let cause = cause.to_string();
    let cause = cause.split(" at line").next().unwrap_or_default();
    Error::data(format!("the row that begins on line {line} is not valid JSON: {cause}"))
        .with_help("correct or remove it; if the file is not JSON, give --delimiter")
}

/// Python writes `NaN` and `Infinity`, which JSON lacks.
fn in_strict_json(text: &str) -> Cow<'_, str> {
    const WORDS: [(&str, &str); 3] = [("NaN", "null"), ("Infinity", "1e999"), ("-Infinity", "-1e999")];
    if !WORDS.iter().any(|(word, _)| memchr::memmem::find(text.as_bytes(), word.as_bytes()).is_some()) {
        return text.into();
    }
    let (mut strict, mut copied, mut in_string, mut is_escaped) = (String::new(), 0, false, false);
    for (at, byte) in text.bytes().enumerate() {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        let mut words = WORDS.iter().filter(|(word, _)| text.as_bytes()[at..].starts_with(word.as_bytes()));
        if let Some((word, value)) = (!in_string && at >= copied).then(|| words.next()).flatten() {
            strict.extend([&text[copied..at], value]);
            copied = at + word.len();
        }
    }
    (strict + &text[copied..]).into()
}

/// The number of rows, and their keys in order of appearance, each with whether it holds a list.
fn keys_of(rows: &[Row<'_>]) -> Result<(u64, Vec<(String, bool)>)> {
    let (mut seen, mut keys) = (<[HashSet<String>; 2]>::default(), Vec::new());
    for &(line, ref object) in rows {
        each_cell(object, line, "", 0, &mut |key, value| {
            let is_list = value.starts_with('[');
            if !seen[usize::from(is_list)].contains(key) {
                seen[usize::from(is_list)].insert(key.to_owned());
                keys.push((key.to_owned(), is_list));
            }
            Ok(())
        })?;
    }
    Ok((rows.len() as u64, keys))
}

/// Visits each key and its value. The keys of inner objects are joined to the outer with a dot.
fn each_cell(
    object: &Fields<'_>,
    line: usize,
    prefix: &str,
    depth: usize,
    visit: &mut impl FnMut(&str, &str) -> Result<()>,
) -> Result<()> {
    if depth > MAX_NESTING || prefix.len() > 1000 {
        return Err(Error::data(format!(
            "line {line} has objects over {MAX_NESTING} deep or 1000 letters of keys, the limit"
        )));
    }
    for (key, value) in &object.0 {
        let key: Cow<'_, str> =
            if depth == 0 { key.0.trim().into() } else { format!("{prefix}.{}", key.0.trim()).into() };
        match value.get() {
            inner if inner.starts_with('{') => {
                let inner = serde_json::from_str(inner).map_err(|cause| invalid(line, &cause))?;
                each_cell(&inner, line, &key, depth + 1, visit)?;
            }
            value => visit(&key, value)?,
        }
    }
    Ok(())
}

/// A string that is copied only if it has escapes.
#[derive(serde::Deserialize)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's keys, repeats included, with their values unparsed.
#[derive(Default)]
struct Fields<'a>(Vec<(Str<'a>, &'a RawValue)>);

impl<'a> Deserialize<'a> for Fields<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for Fields<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}
