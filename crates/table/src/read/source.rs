//! Where bytes come from, and unpacking them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use schuss_core::{Error, Result};

use super::limits::{FREE_UNPACKED_BYTES, MAX_EXPANSION};

pub(super) type Bytes = Box<dyn Read + Send>;

/// Bytes that can be read more than once, and from any place. Clones share them.
#[derive(Clone)]
pub(crate) enum Source {
    File(Arc<File>),
    Memory(Arc<Vec<u8>>),
}

impl Source {
    pub fn at(path: &Path) -> Result<Self> {
        File::open(path).map(|file| Self::File(file.into())).map_err(|cause| Error::file("read", path, &cause))
    }

    /// The size in bytes, or 0 if it cannot be told.
    pub fn size(&self) -> u64 {
        match self {
            Self::File(file) => file.metadata().map_or(0, |about| about.len()),
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// The bytes from `offset` on.
    pub fn after(&self, offset: u64) -> Remainder {
        Remainder { source: self.clone(), offset }
    }
}

pub(crate) struct Remainder {
    source: Source,
    offset: u64,
}

impl Read for Remainder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match &self.source {
            #[cfg(unix)]
            Source::File(file) => std::os::unix::fs::FileExt::read_at(&**file, buffer, self.offset)?,
            #[cfg(windows)]
            Source::File(file) => std::os::windows::fs::FileExt::seek_read(&**file, buffer, self.offset)?,
            Source::Memory(bytes) => bytes.get(self.offset as usize..).unwrap_or_default().read(buffer)?,
        };
        self.offset += count as u64;
        Ok(count)
    }
}

/// The most bytes that so many may unpack to.
pub(super) fn most_unpacked(packed: u64) -> u64 {
    FREE_UNPACKED_BYTES.max(packed.saturating_mul(MAX_EXPANSION))
}

/// Unpacks gzip, and fails once the output is out of all proportion to the input.
pub(super) struct Unpacker<R> {
    decoder: MultiGzDecoder<io::Take<R>>,
    unpacked: u64,
}

impl<R: Read> Unpacker<R> {
    pub fn new(packed: R) -> Self {
        Self { decoder: MultiGzDecoder::new(packed.take(u64::MAX)), unpacked: 0 }
    }
}

impl<R: Read> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |cause: io::Error| io::Error::new(cause.kind(), format!("damaged gzip data ({cause})"));
        let count = self.decoder.read(buffer).map_err(damaged)?;
        self.unpacked += count as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.unpacked > most_unpacked(packed) {
            let cause = format!("it unpacks to over {MAX_EXPANSION} times its size, the limit; unpack it first");
            return Err(io::Error::other(cause));
        }
        Ok(count)
    }
}
