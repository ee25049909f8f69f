//! Runs the Rust snippets of the manual. `tests/test_manual.py` runs the others.
#![cfg(test)]

use std::fs;

use schuss::vision::{Image, Plane};

type Page = (&'static str, fn() -> schuss::Result<()>);

// A snippet may end by making a value.
#[allow(unused_variables, unused_imports)]
const PAGES: &[Page] = include!(concat!(env!("OUT_DIR"), "/pages.rs"));

#[test]
fn every_snippet_runs() {
    let folder = tempfile::tempdir().unwrap();
    std::env::set_current_dir(&folder).unwrap();
    fs::create_dir("examples").unwrap();
    fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/penguins.csv"), "examples/penguins.csv").unwrap();
    let clicks: String =
        (0..120).map(|row| format!("{},{}\n", row * 7 % 24, u8::from(row * 7 % 24 + row % 5 > 14))).collect();
    fs::write("clicks.csv", format!("hour,clicked\n{clicks}")).unwrap();
    fs::write("photo.jpg", Image::from(&Plane::filled(64, 48, 0.5)).to_png().unwrap()).unwrap();

    assert!(PAGES.len() > 10);
    for (page, run) in PAGES {
        run().unwrap_or_else(|error| panic!("{page}: {error}"));
    }
}
