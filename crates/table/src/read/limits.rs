//! The sizes past which a file is refused.

/// The most columns in a table.
pub const MAX_COLUMNS: usize = 100_000;

/// The most bytes of text in one cell.
pub const MAX_CELL_BYTES: usize = 16 << 20;

/// The most bytes of text in one row.
pub const MAX_ROW_BYTES: usize = 64 << 20;

/// The most rows in a table that is read whole.
pub const MAX_ROWS: usize = 2_000_000_000;

/// How many times its own size a packed file may unpack to, once past [`FREE_UNPACKED_BYTES`].
pub const MAX_EXPANSION: u64 = 250;

/// The bytes that any packed file may unpack to.
pub const FREE_UNPACKED_BYTES: u64 = 256 << 20;

/// The cells, gaps and zeros included, that any file may stand for. A larger table may have [`MAX_EXPANSION`] for
/// each byte of its file.
pub const FREE_CELLS: u64 = 1 << 26;

/// How deep JSON objects may lie within each other.
pub const MAX_NESTING: usize = 32;

/// The most files that are read as one table.
pub const MAX_FILES: usize = 100_000;
