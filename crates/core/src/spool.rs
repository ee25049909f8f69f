//! A temporary file that nothing can leave behind.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use bytemuck::Pod;

use crate::{Error, Result};

/// Room on disk that many threads write and read at once.
///
/// The file has no name, so the system frees it when it is dropped or the process ends, even by a kill.
#[derive(Debug)]
pub struct Spool {
    file: File,
    folder: PathBuf,
    end: AtomicU64,
}

impl Spool {
    /// An empty one in the folder that `TMPDIR` names, or else in the system's.
    pub fn new() -> Result<Self> {
        let mounts = std::fs::read_to_string("/proc/mounts").unwrap_or_default();
        let is_in_memory = std::env::var_os("TMPDIR").is_none() && mounts.contains(" /tmp tmpfs ");
        let on_disk =
            is_in_memory.then(|| PathBuf::from("/var/tmp")).filter(|folder| tempfile::tempfile_in(folder).is_ok());
        let folder = on_disk.unwrap_or_else(std::env::temp_dir);
        match tempfile::tempfile_in(&folder) {
            Ok(file) => Ok(Self { file, folder, end: AtomicU64::new(0) }),
            Err(cause) => Err(advised(Error::file("make a temporary cache in", &folder, &cause))),
        }
    }

    /// Writes the `parts` one after another, and returns where they begin.
    pub fn append(&self, parts: &[&[u8]]) -> Result<u64> {
        let bytes = parts.concat();
        let start = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.write(start, &bytes).map(|()| start)
    }

    /// Replaces what is at `start`.
    pub fn write<T: Pod>(&self, start: u64, values: &[T]) -> Result<()> {
        write_at(&self.file, bytemuck::cast_slice(values), start)
            .map_err(|cause| advised(Error::file("write the temporary cache in", &self.folder, &cause)))
    }

    /// Fills `values` from `start` on, and moves `start` past them.
    pub fn read<T: Pod>(&self, start: &mut u64, values: &mut [T]) -> Result<()> {
        let at = std::mem::replace(start, *start + size_of_val(values) as u64);
        read_at(&self.file, bytemuck::cast_slice_mut(values), at)
            .map_err(|cause| Error::file("read the temporary cache in", &self.folder, &cause))
    }

    /// The same for so many new values.
    pub fn take<T: Pod>(&self, start: &mut u64, count: usize) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(count);
        self.read(start, &mut values).map(|()| values)
    }

    /// The file, for a reader of its own.
    pub fn into_file(self) -> File {
        self.file
    }
}

fn advised(error: Error) -> Error {
    error.with_help("a table that does not fit in memory waits there: make room, or name another folder in TMPDIR")
}

#[cfg(unix)]
fn write_at(file: &File, bytes: &[u8], start: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::write_all_at(file, bytes, start)
}

#[cfg(unix)]
fn read_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, start)
}

/// Other systems share one position in the file among the threads.
#[cfg(not(unix))]
fn at(mut file: &File, start: u64, work: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _turn = TURN.lock();
    io::Seek::seek(&mut file, io::SeekFrom::Start(start)).and_then(|_| work(file))
}

#[cfg(not(unix))]
fn write_at(file: &File, bytes: &[u8], start: u64) -> io::Result<()> {
    at(file, start, |mut file| io::Write::write_all(&mut file, bytes))
}

#[cfg(not(unix))]
fn read_at(file: &File, bytes: &mut [u8], start: u64) -> io::Result<()> {
    at(file, start, |mut file| io::Read::read_exact(&mut file, bytes))
}
