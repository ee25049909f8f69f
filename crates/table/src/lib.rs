//! Files to typed columns ([`read`]), and columns to features ([`recipe`]).

mod column;
mod profile;
pub mod read;
pub mod recipe;
mod table;

pub use column::{Cells, Column, ColumnSpec, GAP, Kind, date_text};
pub use profile::{Profile, shorten};
pub use table::{Note, NoteKind, Table};
