//! A table as a stream of one batch, in Arrow's C data interface. Numbers are lent, not copied.

#![allow(unsafe_code)]

use std::any::Any;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use schuss::table::{Cells, Column, GAP, Kind, Table};
use schuss::{Error, Result};

const NULLABLE: i64 = 2;

/// `ArrowSchema`.
#[repr(C)]
struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut Schema,
    dictionary: *mut Schema,
    release: Option<unsafe extern "C" fn(*mut Schema)>,
    private_data: *mut Owned<Schema>,
}

/// `ArrowArray`.
#[repr(C)]
struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const c_void,
    children: *mut *mut Array,
    dictionary: *mut Array,
    release: Option<unsafe extern "C" fn(*mut Array)>,
    private_data: *mut Owned<Array>,
}

/// `ArrowArrayStream`.
#[repr(C)]
pub struct Stream {
    get_schema: unsafe extern "C" fn(*mut Stream, *mut Schema) -> c_int,
    get_next: unsafe extern "C" fn(*mut Stream, *mut Array) -> c_int,
    get_last_error: extern "C" fn(*mut Stream) -> *const c_char,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut Source,
}

// SAFETY: a stream is the only owner of its `Source`, which is `Send`.
unsafe impl Send for Stream {}

struct Source {
    table: Arc<Table>,
    names: Vec<CString>,
    is_spent: bool,
}

/// Everything that one node points to. A consumer may move a child out and keep it longer than its parent.
struct Owned<Node> {
    children: Vec<Node>,
    addresses: Vec<*mut Node>,
    dictionary: Vec<Node>,
    _memory: Box<dyn Any>,
}

impl<Node> Owned<Node> {
    /// The new owner, and the addresses of its list of children and of its dictionary.
    fn leak(children: Vec<Node>, dictionary: Option<Node>, memory: impl Any) -> (*mut Self, *mut *mut Node, *mut Node) {
        let (addresses, dictionary) = (Vec::new(), Vec::from_iter(dictionary));
        let mut owned = Box::new(Self { children, addresses, dictionary, _memory: Box::new(memory) });
        owned.addresses = owned.children.iter_mut().map(std::ptr::from_mut).collect();
        let dictionary = owned.dictionary.first_mut().map_or(null_mut(), std::ptr::from_mut);
        let children = owned.addresses.as_mut_ptr();
        (Box::into_raw(owned), children, dictionary)
    }
}

/// Gives a struct its `release` callback, and calls that on drop unless a consumer has taken the struct over.
macro_rules! releasable {
    ($($node:ty),*) => {$(
        impl $node {
            unsafe extern "C" fn free(this: *mut Self) {
                // SAFETY: the interface releases a live struct once, and `private_data` came from a `Box`.
                unsafe {
                    drop(Box::from_raw((*this).private_data));
                    (*this).release = None;
                }
            }
        }

        impl Drop for $node {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: a struct that still has its callback is live.
                    unsafe { release(self) }
                }
            }
        }
    )*};
}
releasable!(Schema, Array, Stream);

impl Schema {
    fn new(format: &'static CStr, name: &CStr, children: Vec<Self>, dictionary: Option<Self>) -> Self {
        let (text, n_children) = (name.to_bytes_with_nul().to_vec(), children.len() as i64);
        let (format, name) = (format.as_ptr(), text.as_ptr().cast());
        let (private_data, children, dictionary) = Owned::leak(children, dictionary, text);
        let (metadata, flags) = (null(), NULLABLE);
        Self {
            format,
            name,
            metadata,
            flags,
            n_children,
            children,
            dictionary,
            release: Some(Self::free),
            private_data,
        }
    }

    fn of(column: &Column, name: &CStr) -> Self {
        let plain = |format, name| Self::new(format, name, Vec::new(), None);
        match (column.cells(), column.kind()) {
            (Cells::Numbers(_), _) => plain(c"g", name),
            (Cells::Dates(_), _) => plain(c"tsu:", name),
            (_, Kind::Category) => Self::new(c"i", name, Vec::new(), Some(plain(c"U", c""))),
            _ => plain(c"U", name),
        }
    }
}

/// Some memory, and what keeps it alive.
struct Buffer(*const c_void, Box<dyn Any>);

impl<T: 'static> From<Vec<T>> for Buffer {
    fn from(values: Vec<T>) -> Self {
        Self(values.as_ptr().cast(), Box::new(values))
    }
}

impl Array {
    /// `is_gap` has a flag for each row.
    fn new(
        is_gap: impl ExactSizeIterator<Item = bool>,
        data: Vec<Buffer>,
        children: Vec<Self>,
        dictionary: Option<Self>,
    ) -> Self {
        let (length, mut null_count) = (is_gap.len(), 0);
        let mut validity = vec![u8::MAX; length.div_ceil(8)];
        for (row, _) in is_gap.enumerate().filter(|(_, is_gap)| *is_gap) {
            validity[row / 8] ^= 1 << (row % 8);
            null_count += 1;
        }
        let validity = if null_count == 0 { Buffer(null(), Box::new(())) } else { validity.into() };
        let (addresses, owners): (Vec<_>, Vec<_>) =
            [validity].into_iter().chain(data).map(|Buffer(address, owner)| (address, owner)).unzip();
        let (n_buffers, buffers, n_children) = (addresses.len() as i64, addresses.as_ptr(), children.len() as i64);
        let (private_data, children, dictionary) = Owned::leak(children, dictionary, (addresses, owners));
        Self {
            length: length as i64,
            null_count,
            offset: 0,
            n_buffers,
            n_children,
            buffers,
            children,
            dictionary,
            release: Some(Self::free),
            private_data,
        }
    }

    /// `column` is one of `table`'s.
    fn of(column: &Column, table: &Arc<Table>) -> Self {
        let (values, dictionary) = match column.cells() {
            Cells::Numbers(values) => (Buffer(values.as_ptr().cast(), Box::new(table.clone())), None),
            Cells::Dates(seconds) => (Vec::from_iter(seconds.iter().map(|s| (s * 1e6).round() as i64)).into(), None),
            Cells::Labels { codes, levels } if column.kind() == Kind::Category => {
                let places = codes.iter().map(|&code| if code == GAP { 0 } else { code });
                (Vec::from_iter(places).into(), Some(Self::of_strings(levels.iter().map(Some))))
            }
            Cells::Labels { codes, levels } => {
                return Self::of_strings(codes.iter().map(|&code| levels.get(code as usize)));
            }
        };
        Self::new((0..column.len()).map(|row| column.is_gap(row)), vec![values], Vec::new(), dictionary)
    }

    fn of_strings<'a>(cells: impl ExactSizeIterator<Item = Option<&'a String>> + Clone) -> Self {
        // With some capacity, even no text has an address that is real.
        let (mut offsets, mut bytes) = (vec![0_i64], Vec::<u8>::with_capacity(8));
        for cell in cells.clone() {
            bytes.extend(cell.map_or(&[][..], String::as_bytes));
            offsets.push(bytes.len() as i64);
        }
        Self::new(cells.map(|cell| cell.is_none()), vec![offsets.into(), bytes.into()], Vec::new(), None)
    }
}

impl Stream {
    /// Nothing is converted until the consumer asks for the batch.
    pub fn new(table: Arc<Table>) -> Result<Self> {
        let refusal = |name| Error::data(format!("Arrow cannot hold the column name {name:?}, which has a NUL in it"));
        let names = table.columns().map(|column| CString::new(column.name()).map_err(|_| refusal(column.name())));
        let names = names.collect::<Result<_>>()?;
        Ok(Self {
            get_schema: Self::schema,
            get_next: Self::next,
            get_last_error: Self::last_error,
            release: Some(Self::free),
            private_data: Box::into_raw(Box::new(Source { table, names, is_spent: false })),
        })
    }

    unsafe extern "C" fn schema(this: *mut Self, out: *mut Schema) -> c_int {
        // SAFETY: the interface calls this on a live stream.
        let Source { table, names, .. } = unsafe { &*(*this).private_data };
        let fields = table.columns().zip(names).map(|(column, name)| Schema::of(column, name)).collect();
        // SAFETY: `out` is room for a schema, and holds nothing to drop.
        unsafe { out.write(Schema::new(c"+s", c"", fields, None)) };
        0
    }

    unsafe extern "C" fn next(this: *mut Self, out: *mut Array) -> c_int {
        // SAFETY: the interface calls this on a live stream, from one thread at a time.
        let Source { table, is_spent, .. } = unsafe { &mut *(*this).private_data };
        if std::mem::replace(is_spent, true) {
            // SAFETY: `out` is room for an array. Zeros make a released one, which ends the stream.
            unsafe { out.write_bytes(0, 1) };
        } else {
            let columns = table.columns().map(|column| Array::of(column, table)).collect();
            let batch = Array::new(std::iter::repeat_n(false, table.rows()), Vec::new(), columns, None);
            // SAFETY: `out` is room for an array, and holds nothing to drop.
            unsafe { out.write(batch) };
        }
        0
    }

    extern "C" fn last_error(_: *mut Self) -> *const c_char {
        null()
    }
}
