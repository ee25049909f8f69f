//! Replacing a file without ever leaving half of one.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

const PREFIX: &str = ".schuss-";
const SUFFIX: &str = ".tmp";

/// Makes a folder for outputs, and any above it, unless it is there.
pub fn make_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).map_err(|cause| Error::file("make the folder", folder, &cause))
}

/// A new file that waits beside its destination until [`commit`](Self::commit) renames it.
///
/// Dropping it instead removes it and leaves the destination as it was. If the process is killed, the next file that
/// is staged in that folder removes it.
#[derive(Debug)]
pub struct StagedFile {
    staged: NamedTempFile,
    /// As the caller wrote it, for messages.
    path: PathBuf,
    /// With links followed, so that a link keeps pointing at the new content.
    destination: PathBuf,
}

impl StagedFile {
    /// Begins an empty file that is to replace `path`.
    pub fn new(path: &Path) -> Result<Self> {
        let destination = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let older = destination.metadata().ok();
        if older.as_ref().is_some_and(|older| !older.is_file()) {
            return Err(Error::data(format!("cannot write {}: it is not an ordinary file", path.display())));
        }
        let folder = destination.parent().filter(|parent| parent != &Path::new("")).unwrap_or(Path::new("."));
        sweep(folder);
        // Opened here, not by `tempfile`, to get ordinary permissions and an error without the staged name.
        let create = |staged: &Path| {
            let file = File::create_new(staged)?;
            // The lock shows that the file is in use. Where there are no locks, nothing is swept.
            if file.lock().is_ok() && !staged.exists() {
                // It was swept before it was locked. This error asks for another name.
                return Err(std::io::ErrorKind::AlreadyExists.into());
            }
            older.as_ref().map_or(Ok(()), |older| file.set_permissions(older.permissions()))?;
            Ok(file)
        };
        let staged = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).make_in(folder, create);
        let staged = staged.map_err(|cause| Error::file("write", path, &cause))?;
        Ok(Self { staged, path: path.to_owned(), destination })
    }

    /// Stages `bytes` to replace `path`.
    pub fn holding(path: &Path, bytes: &[u8]) -> Result<Self> {
        let mut file = Self::new(path)?;
        file.write_all(bytes).map_err(|cause| Error::file("write", path, &cause))?;
        Ok(file)
    }

    /// Puts the file on disk and then in its destination's place.
    pub fn commit(self) -> Result<()> {
        let Self { staged, path, destination } = self;
        let synced = staged.as_file().sync_all();
        let renamed = synced.and_then(|()| staged.persist(destination).map_err(|failure| failure.error));
        renamed.map(drop).map_err(|cause| Error::file("write", &path, &cause))
    }
}

/// Removes the staged files that no process holds any more.
fn sweep(folder: &Path) {
    let is_staged = |name: &str| name.starts_with(PREFIX) && name.ends_with(SUFFIX);
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_staged)
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            std::fs::remove_file(entry.path()).ok();
        }
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.staged.as_file().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.staged.as_file().flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_file_stays_until_commit_and_nothing_is_left_over() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model");
        std::fs::write(&path, "old").unwrap();
        drop(StagedFile::holding(&path, b"abandoned").unwrap());
        let staged = StagedFile::holding(&path, b"new").unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        staged.commit().unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"new");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn what_a_killed_process_left_is_removed_but_not_what_another_is_writing() {
        let folder = tempfile::tempdir().unwrap();
        let [left, first, second] = [".schuss-a1b2c3.tmp", "first", "second"].map(|name| folder.path().join(name));
        let busy = StagedFile::holding(&first, b"first").unwrap();
        std::fs::write(&left, "half").unwrap();
        StagedFile::holding(&second, b"second").unwrap().commit().unwrap();
        assert!(!left.exists());
        busy.commit().unwrap();
        assert_eq!(std::fs::read(&first).unwrap(), b"first");
    }
}
