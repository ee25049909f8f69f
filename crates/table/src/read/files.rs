//! Which files make up a table.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use schuss_core::{Error, Result};
use walkdir::{DirEntry, WalkDir};

use super::limits::MAX_FILES;
use super::notes::{layout_note, listing, plural};
use super::part::Origin;
use super::source::Source;
use crate::Note;

/// How the names of a folder's tables end, before any `.gz`.
const ENDINGS: [&str; 22] = [
    "csv", "tsv", "tab", "psv", "txt", "dat", "data", "json", "jsonl", "ndjson", "xlsx", "xlsm", "xlsb", "xls", "ods",
    "parquet", "parq", "pq", "libsvm", "svm", "svmlight", "",
];

/// One or more files and folders whose rows make one table. Any path converts to it, and paths collect into it.
#[derive(Clone, Debug, PartialEq)]
pub struct Files(Vec<PathBuf>);

impl<P: AsRef<Path>> From<P> for Files {
    fn from(path: P) -> Self {
        Self::from_iter([path])
    }
}

impl From<&Files> for Files {
    fn from(files: &Files) -> Self {
        files.clone()
    }
}

impl<P: AsRef<Path>> FromIterator<P> for Files {
    fn from_iter<I: IntoIterator<Item = P>>(paths: I) -> Self {
        Self(paths.into_iter().map(|path| path.as_ref().to_owned()).collect())
    }
}

/// A table's files, with folders opened.
pub(super) struct Input {
    /// What messages call the table.
    pub name: String,
    pub files: Vec<InputFile>,
    pub notes: Vec<Note>,
}

pub(super) struct InputFile {
    pub name: String,
    pub origin: Origin,
    /// The columns, with their one value, that folders like `year=2024` stand for.
    pub partition: Vec<(String, String)>,
}

impl Input {
    pub fn in_memory(name: &str, bytes: Vec<u8>) -> Self {
        let origin = Origin::Memory(Source::Memory(bytes.into()));
        let file = InputFile { name: name.to_owned(), origin, partition: Vec::new() };
        Self { name: name.to_owned(), files: vec![file], notes: Vec::new() }
    }
}

impl Files {
    /// Every file that is read, in order.
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        let each =
            self.0.iter().map(|path| if path.is_dir() { Ok(tables_in(path)?.0) } else { Ok(vec![path.clone()]) });
        Ok(each.collect::<Result<Vec<_>>>()?.concat())
    }

    /// Whether they can be read again, as a pipe cannot.
    pub fn can_be_reread(&self) -> bool {
        self.0.iter().all(|path| path != "-" && (path.is_file() || path.is_dir()))
    }

    pub(super) fn input(&self) -> Result<Input> {
        let name = match &self.0[..] {
            [] => return Err(Error::usage("a table needs at least one file")),
            [only] => name_of(only),
            [first, others @ ..] => format!("{} with {}", name_of(first), plural(others.len(), "more file")),
        };
        let (mut files, mut notes) = (Vec::new(), Vec::new());
        for given in &self.0 {
            let (tables, others) = if given.is_dir() { tables_in(given)? } else { (vec![given.clone()], Vec::new()) };
            if !others.is_empty() {
                let names = listing(others.iter().map(|path| name_of(path)), others.len());
                notes.push(layout_note(format!("Left out, as empty or not named like a table: {names}.")));
            }
            files.extend(tables.into_iter().map(|path| {
                let folders = path.strip_prefix(given).ok().and_then(Path::parent).into_iter().flatten();
                let partition = folders.filter_map(partition).collect();
                InputFile { name: name_of(&path), partition, origin: Origin::Path(path) }
            }));
        }
        Ok(Input { name, files, notes })
    }
}

fn name_of(path: &Path) -> String {
    if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
}

fn partition(folder: &OsStr) -> Option<(String, String)> {
    let (name, value) = folder.to_str()?.split_once('=')?;
    let value = if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value };
    Some([name, value].map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned()).into())
}

/// The tables in a folder and below it, and the other files that its owner may have meant.
fn tables_in(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    // Excel's locks begin with `~$`, and the marks of Spark and Dask with `_`.
    let is_hidden = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() > 0 && (name.starts_with(['.', '_']) || name.starts_with("~$"))
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_key(|entry| numbers_padded(entry.file_name()));
    let (mut tables, mut others) = (Vec::new(), Vec::new());
    for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry)) {
        let entry = entry.map_err(|cause| Error::data(format!("cannot read {}: {cause}", folder.display())))?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let ending = name.trim_end_matches(".gz").rsplit_once('.').map_or("", |(_, ending)| ending);
        if !entry.file_type().is_file() || ["schuss", "html"].contains(&ending) {
            continue;
        }
        let is_prose = ["readme", "licen", "changelog"].iter().any(|start| name.starts_with(start));
        let is_table = ENDINGS.contains(&ending) && !is_prose && entry.metadata().is_ok_and(|about| about.len() > 0);
        if is_table { &mut tables } else { &mut others }.push(entry.into_path());
        if tables.len() + others.len() > MAX_FILES {
            return Err(Error::data(format!("{} holds over {MAX_FILES} files, the limit", folder.display())));
        }
    }
    if tables.is_empty() {
        return Err(Error::data(format!("the folder {} holds no table", folder.display())).with_help(
            "name the files themselves if they do not end in .csv, .tsv, .xlsx, .parquet, .jsonl or the like",
        ));
    }
    Ok((tables, others))
}

/// A key by which `part-2` comes before `part-10`.
fn numbers_padded(name: &OsStr) -> Vec<u8> {
    let runs = name.as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let zeros = |run: &[u8]| if run[0].is_ascii_digit() { 20_usize.saturating_sub(run.len()) } else { 0 };
    let padded = runs.flat_map(|run| std::iter::repeat_n(b'0', zeros(run)).chain(run.iter().copied()));
    padded.chain([0]).chain(name.as_encoded_bytes().iter().copied()).collect()
}
