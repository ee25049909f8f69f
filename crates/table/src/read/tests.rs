//! Where a file is cut into blocks, and how many threads read them, changes nothing.

use std::io::Cursor;

use schuss_core::{Result, Rng, Run};

use super::delimited::{BLOCK_BYTES, Delimited};
use super::source::Source;
use super::*;
use crate::{ColumnSpec, Table};

fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.below(options.len())]
}

/// A random file, and the line and the free text of each of its rows.
fn random_file(rng: &mut Rng) -> (String, Vec<(usize, String)>) {
    let (delimiter, end) = (pick(rng, &[",", ";", "\t", "|"]), pick(rng, &["\n", "\r\n", "\r"]));
    let mut text = ["amount", "late", "rare", "day", "note"].join(delimiter) + end;
    let (mut rows, count) = (Vec::new(), 30 + rng.below(200));
    for row in 0..count {
        text += &end.repeat(usize::from(rng.below(10) == 0));
        let pieces = (0..rng.below(5)).map(|_| pick(rng, &["é", "\"", "\n", "x y", "語", delimiter]));
        let note = format!("a{}z", pieces.collect::<String>());
        let needs_quotes = note.contains('\n') || note.contains(delimiter) || rng.below(3) == 0;
        let cells = [
            pick(rng, &["", "NA", "1.50", "-7", " 2.25 ", "\"1,234\"", "1e-3"]).to_owned(),
            if row + 3 == count { "oops".to_owned() } else { rng.below(1000).to_string() },
            if rng.below(20) == 0 { pick(rng, &["Red", "red", "NA", "5"]) } else { "" }.to_owned(),
            format!("{}/03/2024", 28 - row % 28),
            if needs_quotes { format!("\"{}\"", note.replace('"', "\"\"").replace('\n', end)) } else { note.clone() },
        ];
        rows.push((1 + text.matches(end).count(), note));
        text += &(cells.join(delimiter) + end);
    }
    (text, rows)
}

fn whole(text: &str, block_bytes: usize, threads: usize) -> Result<Table> {
    let (source, run) = (Source::Memory(text.as_bytes().into()), Run::new().with_threads(threads));
    ReadOptions::default().read_source("data.csv", &source, block_bytes, &run)
}

fn batches(text: &str, specs: &[ColumnSpec], block_bytes: usize) -> Result<Vec<Table>> {
    let (options, wanted) = (ReadOptions::default(), batches::Wanted { specs, optional: &[], verbatim: &[] });
    let text = options.text("data.csv", Box::new(Cursor::new(text.to_owned())))?;
    let sheet = Delimited::open(text, || None, &wanted.clues(&options)?, block_bytes)?;
    Batches::new(sheet, &wanted, &options, &Run::new())?.collect()
}

fn rows(table: &Table) -> impl Iterator<Item = (usize, Vec<String>)> {
    (0..table.rows()).map(|row| (table.lines()[row], table.columns().map(|column| column.text(row)).collect()))
}

#[test]
fn any_blocks_on_any_threads_give_the_rows_that_were_written() {
    for seed in 0..60 {
        let mut rng = Rng::new(seed);
        let (text, written) = random_file(&mut rng);
        let serial = whole(&text, BLOCK_BYTES, 1).unwrap();
        assert!(rows(&serial).map(|(line, mut cells)| (line, cells.remove(4))).eq(written), "seed {seed}");
        let specs: Vec<_> = serial.columns().map(|column| column.spec().clone()).collect();
        for block_bytes in [1, 2 + rng.below(60), 60 + rng.below(900)] {
            // Printed, since NaN is not equal to itself.
            assert_eq!(format!("{:?}", whole(&text, block_bytes, 2).unwrap()), format!("{serial:?}"), "seed {seed}");
            let features = serial.clone().retain(|column| column.kind().is_feature());
            let batches = batches(&text, &specs, block_bytes).unwrap();
            let batches: Vec<_> = batches.into_iter().map(|t| t.retain(|column| column.kind().is_feature())).collect();
            assert!(batches.iter().flat_map(rows).eq(rows(&features)), "seed {seed}");
        }
    }
}

#[test]
fn any_jumble_gives_the_same_table_or_error_in_any_blocks() {
    const PIECES: [&str; 28] = [
        ",", ",", ";", "\t", " ", "\n", "\n", "\n", "\r", "\r\n", "\"", "\"", "1", "23", "0", "456", ".", "-", "/",
        ":", "e", "NA", "é", "May", "$", "(", ")", "sep=",
    ];
    let mut tables = 0;
    for seed in 0..4000 {
        let mut rng = Rng::new(seed);
        let alphabet: Vec<_> = (0..2 + rng.below(8)).map(|_| pick(&mut rng, &PIECES)).collect();
        let text: String = (0..rng.below(80)).map(|_| pick(&mut rng, &alphabet)).collect();
        let serial = whole(&text, BLOCK_BYTES, 1);
        assert_eq!(format!("{:?}", whole(&text, 1 + rng.below(20), 1)), format!("{serial:?}"), "{text:?}");
        tables += usize::from(serial.is_ok());
    }
    assert!((1000..3900).contains(&tables), "{tables} of the jumbles are tables");
}
