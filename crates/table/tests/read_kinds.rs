//! A column's kind, and the value of each of its cells.

use schuss_core::{Rng, Run};
use schuss_table::read::ReadOptions;
use schuss_table::{Cells, Column, Kind, NoteKind, Table};

/// A table whose last column has these cells, after a target and two features.
fn table_with(options: ReadOptions, name: &str, cells: impl IntoIterator<Item = impl ToString>) -> Table {
    let mut rng = Rng::new(1);
    let row = |cell: String| format!("{},{},{},\"{cell}\"\n", rng.normal(), rng.normal(), rng.normal());
    let rows: String = cells.into_iter().map(|cell| cell.to_string()).map(row).collect();
    let options = ReadOptions { target: options.target.or(Some("y".into())), ..options };
    options.read_bytes("data.csv", format!("y,a,b,{name}\n{rows}").as_bytes(), &Run::new()).unwrap()
}

fn column(name: &str, cells: impl IntoIterator<Item = impl ToString>) -> Column {
    table_with(ReadOptions::default(), name, cells).columns().last().unwrap().clone()
}

fn texts(column: &Column) -> Vec<String> {
    (0..column.len()).map(|row| column.text(row)).collect()
}

/// The kind and the cells of a column of these cells, which are joined by `|`.
fn read(cells: &str) -> (Kind, String) {
    let column = column("c", cells.split('|'));
    (column.kind(), texts(&column).join("|"))
}

#[test]
fn numbers_have_the_bits_that_the_standard_library_gives() {
    let mut rng = Rng::new(2);
    let mut number = |index: usize| {
        let value = rng.normal() * 10f64.powi(rng.below(20) as i32 - 8);
        match index % 4 {
            0 => value.to_string(),
            1 => format!("{value:e}"),
            _ => format!("{value:.*}", rng.below(12)),
        }
    };
    let written: Vec<_> = (0..40_000).map(&mut number).collect();
    let expected: Vec<_> = written.iter().map(|text| text.parse::<f64>().unwrap().to_bits()).collect();
    for cells in [written.clone(), written.iter().map(|text| text.replace('.', ",")).collect()] {
        let Cells::Numbers(values) = column("c", cells).cells().clone() else { panic!("not numbers") };
        assert!(values.iter().map(|value| value.to_bits()).eq(expected.iter().copied()));
    }
}

#[test]
fn numbers_may_carry_signs_and_separators() {
    let written = "$1,234.50|-$2|($3.25)|€ 4|5 %|−6|+7|.5|8.|1,23,456.5|1 234 567|1E3";
    assert_eq!(read(written), (Kind::Number, "1234.5|-2|-3.25|4|5|-6|7|0.5|8|123456.5|1234567|1000".into()));
    for words in ["1,2,3|4,5,6", "1.2.3|1.2.4", "10.0.0.1|10.0.0.2", "1-2|3-4", "e5|e6", "USD100|USD200", "12 34|56 78"]
    {
        assert_eq!(read(words), (Kind::Category, words.into()));
    }
}

#[test]
fn gap_markers_depend_on_their_company() {
    assert_eq!(read("1|NA|N/A|n/a|NaN|null|#N/A|?|-|None|.| |2.5"), (Kind::Number, "1||||||||||||2.5".into()));
    assert_eq!(read("red|NA|?|None|blue|Na|"), (Kind::Category, "red|||None|blue|Na|".into()));
    assert_eq!(read("DE|NA|FR||N/A").1, "DE|NA|FR||");
    assert_eq!(read("+|-|+").1, "+|-|+");
    assert_eq!(read("Good|NA|NA|NA|NA|NA||Poor").1, "Good|NA|NA|NA|NA|NA||Poor");
    let options = ReadOptions { missing: vec!["-200".into(), "void".into()], ..Default::default() };
    assert_eq!(
        texts(table_with(options, "c", ["-200.0", "void", "3", "-200"]).column("c").unwrap()),
        ["", "", "3", ""]
    );
    let infinite = table_with(ReadOptions::default(), "c", ["1", "inf", "-inf", "2"]);
    assert_eq!((infinite.column("c").unwrap().kind(), &infinite.notes()[0].lines[..]), (Kind::Number, &[3, 4][..]));
}

#[test]
fn one_value_is_constant_unless_there_are_gaps() {
    let kinds = ["5|5.0", "a|a", "5|", "a|NA", "|NA", "None|None"].map(|cells| read(cells).0);
    assert_eq!(kinds, [Kind::Constant, Kind::Constant, Kind::Number, Kind::Category, Kind::Empty, Kind::Constant]);
}

#[test]
fn codes_and_counts_with_a_last_class_are_categories() {
    assert_eq!(read("02134|10001|94110|02134"), (Kind::Category, "02134|10001|94110|02134".into()));
    let children = table_with(ReadOptions::default(), "c", "0 0 0 1 1 2 2 0 1 3+".split(' ').cycle().take(100));
    assert_eq!((children.column("c").unwrap().kind(), children.notes()[0].lines.len()), (Kind::Category, 10));
    let ages = (0..100).map(|row| if row % 4 == 0 { "unknown".into() } else { (row % 60).to_string() });
    assert_eq!(column("c", ages).kind(), Kind::Number);
    assert_eq!(column("store_id", (0..100).map(|row| row % 7)).kind(), Kind::Category);
}

#[test]
fn words_merge_across_letter_case_but_letters_and_codes_do_not() {
    let table = table_with(ReadOptions::default(), "c", ["Yes", "yes", "no", "YES ", "yes", "NO", "no"]);
    assert_eq!(texts(table.column("c").unwrap()), ["yes", "yes", "no", "yes", "yes", "no", "no"]);
    assert_eq!((table.notes()[0].kind, &table.notes()[0].lines[..]), (NoteKind::MergedLabels, &[2, 5, 7][..]));
    for distinct in ["A|a|B", "AA|Aa|aa", "AaBb|aaBb|aabb", "abc1|ABC1"] {
        assert_eq!(read(distinct).1, distinct);
    }
}

#[test]
fn dates_are_read_in_their_usual_spellings() {
    let spellings = "2024-03-25|2024/3/25|25.03.2024|25/03/24|3/25/2024|25-Mar-2024|25 March 2024|Mar 25, 2024|\
        Monday, March 25th, 2024|25MAR2024|2024-03-25T00:00:00Z|2024-03-25 01:00:00+01:00|3/25/2024 12:00 AM";
    for spelling in spellings.split('|') {
        assert_eq!(read(&format!("{spelling}|1999-12-31")), (Kind::Date, "2024-03-25|1999-12-31".into()), "{spelling}");
    }
    assert_eq!(read("2024-03|Apr 2024|2024-03-25 6:30 pm").1, "2024-03-01|2024-04-01|2024-03-25 18:30:00");
    assert_eq!(texts(&column("order_date", [20240325, 19991231])), ["2024-03-25", "1999-12-31"]);
    assert_eq!(column("c", ["1970-01-02 00:00:01.5", "1970-01-01"]).cells(), &Cells::Dates(vec![86_401.5, 0.0]));
    assert_eq!(read("18:00:00|6:30 am|00:15|18.45.00"), (Kind::Number, "18|6.5|0.25|18.75".into()));
    assert_eq!(read("2023-02-30|2023-13-01|may|mon").0, Kind::Category);
}

#[test]
fn row_numbers_keys_and_tokens_are_ids() {
    let mut rng = Rng::new(3);
    let thinned: Vec<_> = rng.permutation(300).into_iter().take(210).collect();
    let keys: Vec<_> = (0..200).map(|_| 10u64.pow(18) + rng.bits() % 10u64.pow(18)).collect();
    let ids = [
        column("c", 1..=100),
        column("c", &thinned),
        column("c", &keys),
        column("c", keys.iter().map(|key| key / 10u64.pow(8))),
        column("c", keys.iter().map(|key| format!("{key:x}"))),
        column("c", (0..50).map(|row| format!("{:06}", row * 37))),
        column("userID", [907, 15, 33_012]),
        column("invoice_no", thinned.iter().map(|row| 50_000 + row * 41 % 9001)),
    ];
    assert_eq!(ids.each_ref().map(Column::kind), [Kind::Id; 8]);
    assert_eq!(ids[2].text(7), keys[7].to_string());

    let rows = (0..60).map(|row| format!("{},T{row}-x,{},{}\n", row + 500, row % 7, row % 2)).collect::<String>();
    let repeated = format!("serial,token,a,y\n{}", rows.repeat(4));
    let table = ReadOptions::default().read_bytes("data.csv", repeated.as_bytes(), &Run::new()).unwrap();
    assert_eq!(table.columns().map(Column::kind).collect::<Vec<_>>(), [Kind::Id, Kind::Id, Kind::Number, Kind::Number]);
}

#[test]
fn distinct_measurements_and_targets_are_not_ids() {
    let mut rng = Rng::new(4);
    let mut spread = |count, low, range| rng.sample(range, count).into_iter().map(|n| n + low).collect::<Vec<_>>();
    let mut areas = spread(47, 800, 3600);
    Rng::new(5).shuffle(&mut areas);
    let measurements = [
        column("c", areas),
        column("c", spread(500, 20_000, 900_000)),
        column("c", spread(300, 0, 50_000).into_iter().map(|n| 1_700_000_000 + n * 61)),
        column("c", (0..200).map(|step| step * 5)),
        column("c", 1950..2020),
        column("x", 1..=100),
        column("age", 18..=80),
        column("heat_index", (0..100).map(|row| 70 + row % 30)),
        table_with(ReadOptions { target: Some("id".into()), ..Default::default() }, "id", 1..=100)
            .column("id")
            .unwrap()
            .clone(),
    ];
    assert_eq!(measurements.each_ref().map(Column::kind), [Kind::Number; 9]);
    let alone = (1..=100).fold("lot,y\n".to_owned(), |text, lot| text + &format!("{lot},{}\n", lot % 9));
    let options = ReadOptions { target: Some("y".into()), ..Default::default() };
    assert_eq!(
        options.read_bytes("data.csv", alone.as_bytes(), &Run::new()).unwrap().column("lot").unwrap().kind(),
        Kind::Number
    );
}

#[test]
fn a_given_kind_wins() {
    let given = |kind, cells: [&str; 3]| {
        let table = table_with(ReadOptions { kinds: vec![("C".into(), kind)], ..Default::default() }, "c", cells);
        assert_eq!(table.column("c").unwrap().kind(), kind);
        texts(table.column("c").unwrap())
    };
    assert_eq!(given(Kind::Category, ["1.0", "2", "NA"]), ["1.0", "2", ""]);
    assert_eq!(given(Kind::Number, ["007", "x", "y"]), ["7", "", ""]);
    assert_eq!(given(Kind::Date, ["20240301", "", "20240302"]), ["2024-03-01", "", "2024-03-02"]);
    assert_eq!(given(Kind::Id, ["1", "1", "2"]), ["1", "1", "2"]);
}

#[test]
fn labels_stay_as_written_and_numbers_name_the_cell_that_is_none() {
    for written in [["1.0", "0.0", "1.0"], ["+1", "-1", ""], ["01", "02", "10"], ["1,5", "2,0", "3"], ["1.0"; 3]] {
        let labels = column("c", written).as_labels();
        assert_eq!((labels.kind(), texts(&labels)), (Kind::Category, written.map(String::from).to_vec()));
    }
    let many = (0..6000).map(|row| format!("{}.0", row % 3000));
    let table = table_with(ReadOptions { target: Some("c".into()), ..Default::default() }, "c", many.clone());
    assert!(texts(&table.take(&[5999, 3]).column("c").unwrap().as_labels()) == ["2999.0", "3.0"]);

    assert_eq!(texts(&column("c", ["01", "02", ""]).as_numbers().unwrap()), ["1", "2", ""]);
    let table = table_with(ReadOptions::default(), "c", ["1", "tall", "short"]);
    assert!(table.numbers("c").unwrap_err().message().starts_with("data.csv: column \"c\" has \"tall\" on line 3"));
}
