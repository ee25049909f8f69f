//! Each format's way from bytes to grids of cells.

pub(super) mod delimited;
#[cfg(any(feature = "excel", feature = "parquet"))]
mod guard;
mod header;
pub(super) mod json;
pub(super) mod layout;
pub(super) mod libsvm;
#[cfg(feature = "parquet")]
pub(super) mod parquet;
pub(super) mod split;
pub(super) mod stretches;
#[cfg(feature = "excel")]
pub(super) mod workbook;

use std::io::{self, Read};

use schuss_core::{Error, Result, Run};

pub(super) use self::layout::Clues;
use self::split::Dialect;
use super::grid::Grid;
use super::limits::{FREE_CELLS, MAX_COLUMNS, MAX_EXPANSION};
use super::text::{Block, Text};

/// Gives the next few megabytes of rows at each call, and nothing at the end.
pub(super) type Grids = Box<dyn FnMut(&Run) -> Result<Vec<Grid>> + Send>;

/// What a file's first bytes say that it is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Container {
    Text,
    Workbook,
    Parquet,
}

impl Container {
    pub fn start_of(bytes: &mut impl Read) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        bytes.take(8).read_to_end(&mut start).map(|_| start)
    }

    pub fn of(name: &str, start: &[u8]) -> Result<Self> {
        let refused = |what: &str, help: &str| Err(Error::data(format!("{name} is {what}")).with_help(help));
        let built = |container, is_built: bool, what, feature: &str| match is_built {
            true => Ok(container),
            false => refused(what, &format!("build schuss with the feature \"{feature}\"")),
        };
        match start {
            // A header may begin with PAR1 too, but not go on with the first field of a page or a footer.
            [b'P', b'A', b'R', b'1', 0x15, ..] => built(Self::Parquet, cfg!(feature = "parquet"), "Parquet", "parquet"),
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                built(Self::Workbook, cfg!(feature = "excel"), "a workbook", "excel")
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..]
            | [0xfd, b'7', b'z', b'X', ..]
            | [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => {
                refused("packed with zstd, xz or bzip2", "unpack it, or pack it with gzip")
            }
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => refused("an Arrow or Feather file", "save it as Parquet"),
            _ => Ok(Self::Text),
        }
    }
}

pub(super) fn check_columns(name: &str, columns: usize) -> Result<()> {
    match columns > MAX_COLUMNS {
        true => Err(Error::data(format!("{name} has over {MAX_COLUMNS} columns, the limit"))),
        false => Ok(()),
    }
}

/// Refuses a file of so many `bytes` that stands for a table out of all proportion.
fn check_cells(name: &str, rows: u64, columns: usize, bytes: u64) -> Result<()> {
    check_columns(name, columns)?;
    match rows.saturating_mul(columns as u64) > FREE_CELLS.max(bytes.saturating_mul(MAX_EXPANSION)) {
        true => Err(Error::data(format!(
            "{name} stands for {rows} rows of {columns} columns: over {MAX_EXPANSION} cells for each byte, the limit"
        ))),
        false => Ok(()),
    }
}

/// The next blocks of whole lines, for a format with a row on each.
fn next_lines(text: &mut Text, block_bytes: usize, run: &Run) -> Result<Vec<Block>> {
    let dialect = Dialect { delimiter: Dialect::UNDIVIDED, quoting: false };
    text.blocks(dialect, block_bytes, delimited::blocks_at_once(block_bytes, run), run)
}

/// The first lines of a text, which are all that can be surveyed of a pipe.
fn head_block(head: &str) -> Block {
    Block { text: head.to_owned(), first_line: 1, stray_quotes: false }
}
