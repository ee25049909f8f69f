//! Finding image files.

use std::path::{Path, PathBuf};

use schuss_core::{Error, Result};
use walkdir::{DirEntry, WalkDir};

/// Every file in a folder and below it, in order of name. What systems and programs hide there is left out.
fn walk(folder: &Path) -> impl Iterator<Item = Result<PathBuf>> {
    let is_shown = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || ["__MACOSX", "Thumbs.db", "desktop.ini"].contains(&&*name))
    };
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown);
    entries.filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir())).map(move |entry| {
        entry.map(DirEntry::into_path).map_err(|cause| {
            let path = cause.path().unwrap_or(folder).to_owned();
            Error::file(
                "read",
                &path,
                &cause.into_io_error().unwrap_or_else(|| std::io::Error::other("the links form a loop")),
            )
        })
    })
}

fn is_image(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ["png", "jpg", "jpeg"].iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Whether `path` is a folder with a PNG or JPEG file in it or below it.
pub fn is_image_folder(path: &Path) -> bool {
    path.is_dir() && walk(path).flatten().any(|file| is_image(&file))
}

/// These files, and the PNG and JPEG files in these folders.
pub fn image_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let files = paths.iter().map(|path| Ok(if path.is_dir() { listing(path)?.0 } else { vec![path.clone()] }));
    Ok(files.collect::<Result<Vec<_>>>()?.concat())
}

/// A folder's images, and its other files.
pub(super) fn listing(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (images, others): (Vec<_>, _) =
        walk(folder).collect::<Result<Vec<_>>>()?.into_iter().partition(|file| is_image(file));
    if images.is_empty() {
        return Err(Error::data(format!("{} holds no PNG or JPEG file", folder.display())));
    }
    Ok((images, others))
}
