//! Reads files into typed columns: CSV and its kin, workbooks, Parquet, JSON Lines and libsvm.
//!
//! ```
//! use schuss_core::Run;
//! use schuss_table::{Kind, read::ReadOptions};
//!
//! let text = "city;area\nGraz;75,5\nKöln;NA\n";
//! let table = ReadOptions::default().read_bytes("houses.csv", text.as_bytes(), &Run::new())?;
//! let area = table.column("area")?;
//! assert_eq!((area.kind(), area.text(0).as_str(), area.missing()), (Kind::Number, "75.5", 1));
//! # Ok::<(), schuss_core::Error>(())
//! ```

// Without files, only the part that turns cells into columns is used.
#![cfg_attr(not(feature = "read"), allow(dead_code))]

// Files to cells.
#[cfg(feature = "read")]
mod batches;
#[cfg(feature = "read")]
mod entry;
#[cfg(feature = "read")]
mod files;
#[cfg(feature = "read")]
mod formats;
#[cfg(feature = "read")]
mod large;
#[cfg(feature = "read")]
mod live;
#[cfg(feature = "read")]
mod merged_notes;
#[cfg(feature = "read")]
mod part;
#[cfg(feature = "read")]
mod source;
#[cfg(feature = "read")]
mod spill;
#[cfg(feature = "read")]
mod stack;
#[cfg(feature = "read")]
mod text;

// The seam, and what both sides of it use.
mod date;
mod gaps;
mod grid;
pub mod limits;
mod notes;
mod number;
mod strip;

// Cells to columns.
mod convert;
mod fitted;
mod frame;
mod gather;
mod habits;
mod ids;
mod infer;
mod labels;
mod names;
mod survey;
mod totals;
mod whole;

#[cfg(all(test, feature = "read"))]
mod tests;

#[cfg(feature = "read")]
pub use self::batches::Batches;
pub use self::date::DateOrder;
#[cfg(feature = "read")]
pub use self::entry::read_table;
#[cfg(feature = "read")]
pub use self::files::Files;
pub(crate) use self::habits::Habits;
#[cfg(feature = "read")]
pub use self::large::open_table;
pub use self::number::Decimal;
use crate::Kind;

/// What the reader would otherwise find out for itself, or cannot.
///
/// A path of `-` is standard input, and a file's format is told from its content. Column names
/// match in any letter case if that leaves no doubt.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadOptions {
    /// The byte between cells (`--delimiter`). A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// A label such as `windows-1252` (`--encoding`). A byte-order mark overrides it; the default is UTF-8.
    pub encoding: Option<String>,
    /// Whether the table's first line names the columns (`--header`, `--no-header`).
    pub header: Option<bool>,
    /// The name, or the number from 1, of a workbook's sheet (`--sheet`).
    pub sheet: Option<String>,
    /// Further texts that stand for a gap (`--missing`).
    pub missing: Vec<String>,
    /// Columns whose kind is given (`--kind`). A model's specs take the place of this.
    pub kinds: Vec<(String, Kind)>,
    /// Columns to leave out, unparsed (`--drop`). A model's specs take the place of this.
    pub drop: Vec<String>,
    /// The column to be predicted. It is never an id, and a line that holds its name is a header.
    pub target: Option<String>,
    /// The decimal mark, for numbers such as `1,234` (`--decimal`).
    pub decimal: Option<Decimal>,
    /// The order of the parts of dates such as `03/04/2024` (`--date-order`).
    pub date_order: Option<DateOrder>,
    /// Whether batches from a pipe end when it pauses. Its layout may then be told from two lines.
    pub live: bool,
    /// The memory that the table and a job on it may take (`--memory`). The default is a share of the machine's.
    pub memory: Option<schuss_core::Memory>,
}
