//! Where a file is cut into blocks, and how many threads read them, changes nothing.

use schuss_core::{Result, Rng, Run};

use super::files::Input;
use super::formats::delimited::BLOCK_BYTES;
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
    let input = Input::in_memory("data.csv", text.into());
    ReadOptions::default().read_input(input, block_bytes, &Run::new().with_threads(threads))
}

fn batches(text: &str, specs: &[ColumnSpec], block_bytes: usize) -> Result<Vec<Table>> {
    let (input, wanted) =
        (Input::in_memory("data.csv", text.into()), batches::Wanted { specs, optional: &[], verbatim: &[] });
    ReadOptions::default().stream_input(input, &wanted, block_bytes, &Run::new())?.collect()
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

#[test]
fn json_and_libsvm_give_the_numbers_that_were_written_in_any_blocks() {
    for seed in 0..40 {
        let mut rng = Rng::new(seed);
        let (is_json, end) = (seed % 2 == 0, pick(&mut rng, &["\n", "\r\n", "\r", "\n\n"]));
        let (mut text, mut written) = (String::new(), Vec::new());
        for row in 0..20 + rng.below(100) {
            let cells = [(); 3].map(|()| (row == 0 || rng.below(3) > 0).then(|| rng.below(9000) as f64 / 1000.0));
            let given = cells.iter().enumerate().filter_map(|(column, cell)| Some((column, (*cell)?)));
            let pairs =
                given.map(|(key, value)| if is_json { format!("\"{key}\":{value}") } else { format!("{key}:{value}") });
            let pairs = Vec::from_iter(pairs);
            let line = 1 + row * if end == "\n\n" { 2 } else { 1 };
            text +=
                &(if is_json { format!("{{{}}}", pairs.join(",")) } else { format!("1 {}", pairs.join(" ")) } + end);
            let absent = if is_json { "" } else { "0" };
            let cells = cells.map(|cell| cell.map_or(absent.to_owned(), |value| value.to_string()));
            written.push((line, Vec::from_iter((!is_json).then(|| "1".to_owned()).into_iter().chain(cells))));
        }
        for block_bytes in [1, 2 + rng.below(60), 60 + rng.below(900), BLOCK_BYTES] {
            let table = whole(&text, block_bytes, 2).unwrap();
            assert_eq!(Vec::from_iter(rows(&table)), written, "seed {seed}");
            let specs: Vec<_> = table.columns().map(|column| column.spec().clone()).collect();
            assert!(batches(&text, &specs, block_bytes).unwrap().iter().flat_map(rows).eq(rows(&table)), "seed {seed}");
        }
    }
}
