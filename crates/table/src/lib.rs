//! Files to typed columns ([`read`]), columns to features ([`recipe`]), and texts to features ([`text`]).

mod cache;
mod column;
mod profile;
pub mod read;
pub mod recipe;
mod table;
pub mod text;

pub use cache::{Cache, Footprint, TableFile};
pub use column::{Cells, Column, ColumnSpec, GAP, Kind, date_text};
pub use profile::{Profile, shorten};
pub use table::{Note, NoteKind, Table};
