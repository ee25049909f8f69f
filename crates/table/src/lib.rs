//! Files to typed columns ([`read`]), and columns to features ([`recipe`]).

mod column;
pub mod read;
pub mod recipe;
mod table;

pub use column::{Cells, Column, ColumnSpec, GAP, Kind, date_text};
pub use table::{Note, NoteKind, Table};
