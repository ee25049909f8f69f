//! What the tests of several crates share.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The path of a file of real test data, which is kept outside the repository in `../shared/data`.
///
/// Without that folder it says that the test is skipped and returns `None`.
///
/// # Panics
/// If the folder is absent and `SCHUSS_REQUIRE_DATA` is set.
pub fn shared_data(file: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data");
    if folder.is_dir() {
        return Some(folder.join(file));
    }
    assert!(std::env::var_os("SCHUSS_REQUIRE_DATA").is_none(), "../shared/data is required, but absent");
    // Written directly, since the test runner hides what a passing test prints with `eprintln!`.
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    writeln!(std::io::stderr(), "skipped {test}: ../shared/data is absent").ok();
    None
}

/// Asserts that two lists of numbers agree within `tolerance` times the largest expected magnitude.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len(), "the lengths differ");
    let scale = expected.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance * scale, "item {i} is {found}, but should be {expected}");
    }
}
