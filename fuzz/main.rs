//! Feeds libFuzzer's inputs to the parser that `PARSER` names. `scripts/fuzz` builds and runs it.

#![no_main]

#[path = "../crates/table/src/read/formats/parquet/arrow_schema.rs"]
mod arrow_schema;
#[path = "../crates/schuss/tests/library/altered/trial.rs"]
mod trial;

use std::sync::LazyLock;

use arrow_schema::ArrowSchema;
use base64::prelude::{BASE64_STANDARD, Engine};
use schuss::audio::Recording;
use schuss::table::read::ReadOptions;
use schuss::table::text::{Vectorizer, email_words};
use schuss::table::{Column, Table};
use schuss::{Archive, Run};

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").expect("PARSER names a parser"));
static RUN: LazyLock<Run> = LazyLock::new(|| Run::new().with_threads(1));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match PARSER.as_str() {
    "arrow-schema" => arrow(bytes),
    "delimited" => table(bytes),
    // The first line settles the format.
    "json" => table(&[b"{\"a\":1}\n", bytes].concat()),
    "libsvm" => table(&["1 1:2\n".repeat(6).as_bytes(), bytes].concat()),
    "model" => model(bytes),
    "text" => text(&String::from_utf8_lossy(bytes)),
    "wav" => sound(bytes),
    other => panic!("there is no parser {other:?}"),
});

fn arrow(bytes: &[u8]) {
    let schema = ArrowSchema::from_base_64(&BASE64_STANDARD.encode(bytes));
    assert!((0..4).filter_map(|field| schema.steps_in_a_second(field)).all(|steps| steps >= 1.0));
}

fn table(bytes: &[u8]) {
    // Workbooks and Parquet have other crates' parsers, whose panics the reader catches but libFuzzer would not.
    if [&b"PK"[..], b"PAR1", b"\xd0\xcf"].iter().any(|start| bytes.starts_with(start)) {
        return;
    }
    let Ok(table) = ReadOptions::default().read_bytes("input", bytes, &RUN) else { return };
    assert!(table.columns().all(|column| column.len() == table.rows()));
    assert!(table.lines().is_sorted());
    // Each column is read again as its neighbour's kind, as a model may ask.
    for (column, other) in table.columns().zip(table.columns().cycle().skip(1)) {
        drop((column.conform(other.spec()), Column::as_labels(column), column.as_numbers()));
    }
    drop(schuss::stand_ins(&table, None));
}

/// The bytes choose a saved model and its alterations, since no other change gets past the checksum.
fn model(bytes: &[u8]) {
    static SAVED: LazyLock<(Vec<Archive>, Table)> =
        LazyLock::new(|| (trial::saved_models().into_values().collect(), trial::rows()));
    let mut choices = bytes.as_chunks().0.iter().map(|&pair| usize::from(u16::from_le_bytes(pair)));
    let mut choose = |count: usize| choices.next().unwrap_or(0) % count;
    let saved = SAVED.0[choose(SAVED.0.len())].clone();
    let altered = (0..=choose(4)).fold(saved, |archive, _| trial::alter(&archive, &mut choose));
    drop(trial::open_and_use(&altered, &SAVED.1));
}

fn text(text: &str) {
    drop((email_words(text, true), email_words(text, false)));
    let lines = Vec::from_iter(text.lines());
    if let Ok((features, learnt)) = Vectorizer::new().fit_texts(&lines, &RUN) {
        assert_eq!(features.transform_texts(&lines, &RUN).unwrap().into_vec(), learnt.into_vec());
    }
}

fn sound(bytes: &[u8]) {
    if let Ok(written) = Recording::from_wav("input", bytes).and_then(|recording| recording.to_wav()) {
        Recording::from_wav("output", &written).unwrap();
    }
}
