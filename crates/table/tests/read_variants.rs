//! However a table was saved, it reads as its clean twin does, or the reader says what is wrong.

use std::io::Write;

use schuss_core::{Result, Rng, Run};
use schuss_table::read::{DateOrder, Decimal, ReadOptions, limits};
use schuss_table::{Kind, NoteKind, Table};

fn read_with(options: &ReadOptions, content: impl AsRef<[u8]>) -> Result<Table> {
    options.read_bytes("data.csv", content.as_ref(), &Run::new())
}

fn read(content: impl AsRef<[u8]>) -> Table {
    read_with(&ReadOptions::default(), content).unwrap()
}

#[track_caller]
fn assert_refused(options: &ReadOptions, content: impl AsRef<[u8]>, parts: &[&str]) {
    let message = read_with(options, content).map(|table| table.rows()).unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

fn names(table: &Table) -> Vec<&str> {
    table.columns().map(|column| column.name()).collect()
}

fn cells(table: &Table) -> Vec<(Kind, Vec<String>)> {
    table.columns().map(|column| (column.kind(), (0..table.rows()).map(|row| column.text(row)).collect())).collect()
}

fn houses(count: usize) -> Vec<(f64, f64, &'static str)> {
    let mut rng = Rng::new(0);
    let mut house = |row| {
        let (cents, area) = (10_000_000 + rng.below(30_000_000), 60 + rng.below(180));
        (cents as f64 / 100.0, area as f64 / 2.0, ["Graz", "Köln", "New York"][row % 3])
    };
    (0..count).map(&mut house).collect()
}

fn saved(count: usize, header: &str, row: impl Fn(f64, f64, &str) -> String) -> String {
    houses(count).into_iter().fold(header.to_owned(), |text, (y, area, city)| text + &row(y, area, city) + "\n")
}

fn clean(count: usize) -> String {
    saved(count, "y,area,city\n", |y, area, city| format!("{y:.2},{area:.1},{city}"))
}

fn grouped(value: f64, separator: &str, mark: &str) -> String {
    let text = format!("{value:.2}");
    format!("{}{separator}{}", &text[..3], text[3..].replace('.', mark))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn ordinary_variants_read_as_the_clean_file() {
    for count in [6, 200] {
        let text = clean(count);
        let (header, rows) = text.split_once('\n').unwrap();
        let with = |row: &dyn Fn(f64, f64, &str) -> String| saved(count, "y,area,city\n", row);
        let european = text.replace(',', ";").replace('.', ",");
        let texts = [
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
            text.replace('\n', "\r"),
            text.trim_end().to_owned(),
            text.replace(',', "\t"),
            text.replace(',', "|"),
            text.replace(',', " , "),
            text.replace(',', "\t").replace('.', ","),
            text.replace('\n', ",,\n"),
            format!("{header},\n{rows}"),
            format!("{header}\n{}", rows.replace('\n', ",\n")),
            format!(",,{}", text.trim_end().replace('\n', "\n,,")),
            format!("House prices,,\nExported 3 March,,\n,,\n{text}"),
            format!("House prices\nExported March 3, 2024\n\n{text}"),
            format!("Source:,Land registry,\nYear:,2024,\n\n{text}"),
            format!("# prices; all in euros\n# second draft\n{text}"),
            format!("\n\n{header}\n\n{rows},,\n \n\n"),
            format!("sep=;\n{european}"),
            format!("Preise, Stand März\n{european}"),
            european.clone(),
            saved(count, "\"y\", \"area\", \"city\"\n", |y, area, city| format!("\"{y}\", \" {area}\" , \"{city}\"")),
            saved(count, "        y   area  city\n", |y, area, city| format!("{y:10.2} {area:6.1}  \"{city}\" ")),
            saved(count, "y;area;city\n", |y, area, city| format!("{} €;{area};{city}", grouped(y, ".", ","))),
            saved(count, "y;area;city\n", |y, area, city| format!("{};{area};{city}", grouped(y, "\u{202f}", ","))),
            with(&|y, area, city| format!("\"${}\",{area}%,{city}", grouped(y, ",", "."))),
            with(&|y, area, city| format!("CHF {},+{area:e},\u{a0}{city}", grouped(y, "'", "."))),
        ];
        let utf16 = format!("\u{feff}{}", text.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
        let (front, back) = text.as_bytes().split_at(50);
        let binary = [utf16, gzip(text.as_bytes()), [gzip(front), gzip(back)].concat()];
        let expected = read(&text);
        assert_eq!(cells(&expected)[0].1[0], houses(1)[0].0.to_string());
        assert_eq!(
            expected.columns().map(|c| c.kind()).collect::<Vec<_>>(),
            [Kind::Number, Kind::Number, Kind::Category]
        );
        for variant in texts.map(String::into_bytes).into_iter().chain(binary) {
            let (table, shown) = (read(&variant), String::from_utf8_lossy(&variant[..90]));
            assert_eq!((names(&table), cells(&table)), (names(&expected), cells(&expected)), "{shown}");
        }
    }
}

#[test]
fn a_header_is_found_only_where_there_is_one() {
    let headed = [
        ("name,city\nAda,Graz\nBob,Graz\n", "name city"),
        ("0,1,2\n0.5,7,1\n0.25,3,0\n0.75,4,1\n", "0 1 2"),
        ("land,2019,2020,2021\nAT,5,3,8\nDE,2,9,4\nCH,7,1,1\n", "land 2019 2020 2021"),
        (",value\n0,1.5\n1,2.5\n2,0.5\n", "column_1 value"),
        ("a b\n1 2.5 7\n2 1.5 3\n3 0.5 4\n", "column_1 a b"),
        ("price\n1,5\n2,25\n3,75\n", "price"),
        ("when\n2024-03-01 10:00\n2024-03-02 11:30\n", "when"),
        ("address\n12 Main St\n7 High St\n9 Low Rd\n", "address"),
        ("a,tags\nx,p|q\ny,q|r\nz,r|s\n", "a tags"),
        ("size,weight\nm,kg\n1.5,2\n2.5,3\n3.5,7\n4.5,1\n5.5,9\n", "size weight"),
    ];
    for (text, expected) in headed {
        assert_eq!(names(&read(text)).join(" "), expected, "{text}");
    }
    let headless = [
        "1,2.5,a\n4,0.5,b\n2,7,a\n",
        "1,5;2,5\n3,5;0,25\n7,5;1\n",
        "ham\tSee you, then\nspam\tWin now\nham\tOk\nham\tLater\n",
        "?,2.5,a\n4,0.5,b\n2,7,a\n",
        "5,,\n4,0.5,b\n2,7,a\n",
        "1  2.5\n4  0.5\n",
    ];
    for text in headless {
        let table = read(text);
        assert_eq!((names(&table)[1], table.rows()), ("column_2", text.lines().count()), "{text}");
    }
    let numbered = "7,3\n1,2\n5,4\n";
    assert_eq!(
        names(&read_with(&ReadOptions { target: Some("3".into()), ..Default::default() }, numbered).unwrap()),
        ["7", "3"]
    );
    assert_eq!(read_with(&ReadOptions { header: Some(true), ..Default::default() }, numbered).unwrap().rows(), 2);
    assert_eq!(read_with(&ReadOptions { header: Some(false), ..Default::default() }, "a,b\nc,d\n").unwrap().rows(), 2);
}

#[test]
fn quotes_enclose_only_whole_cells_and_lines_count_as_in_an_editor() {
    let table = read("n,part\r\n1,5\" pipe\r\n\r\n2,\"a,\r\n\"\"b\"\"\"\r\n3,\"Weird Al\" hat\r\nn,part\r\n4,6\" pipe");
    assert_eq!(cells(&table)[1].1, ["5\" pipe", "a,\n\"b\"", "\"Weird Al\" hat", "6\" pipe"]);
    assert_eq!(table.lines(), [2, 4, 6, 8]);
    assert_eq!(table.notes()[0].lines, [7]);
}

#[test]
fn quotes_are_plain_text_in_a_tab_separated_file_where_any_fails_to_parse() {
    let start = format!("label\ttext\nham\t\"open\nham\tshut\"\n{}", "spam\tWin\n".repeat(30_000));
    assert_eq!(read(&start).rows(), 30_001);
    let table = read(start + "ham\t\"Hi\" she said\n");
    assert_eq!((table.rows(), cells(&table)[1].1[0].as_str()), (30_003, "\"open"));
}

#[test]
fn a_broken_row_is_located() {
    for at in [2, 137, 9000] {
        for row in
            ["250000.00,75,5,Graz", "250000.00,75.5", "1,2,3,", "250000.00,75.5,\"Graz", "1,\"2,Graz\n1,\"2\",Graz"]
        {
            let text = clean(10_000);
            let mut lines: Vec<_> = text.lines().collect();
            lines[at - 1] = row;
            assert_refused(&ReadOptions::default(), lines.join("\n"), &["data.csv", &format!("line {at} ")]);
        }
    }
    // Decimal commas with no quotes must not pass for row names and shift the columns.
    assert_refused(&ReadOptions::default(), clean(50).replace('.', ",").replace("area", "area,floor"), &["line 2 "]);
}

#[test]
fn an_encoding_is_never_guessed() {
    let legacy = b"n,city\n1,Graz\n2,K\xf6ln\n";
    assert_refused(&ReadOptions::default(), legacy, &["data.csv", "line 3", "--encoding windows-1252"]);
    let options = |label: &str| ReadOptions { encoding: Some(label.into()), ..Default::default() };
    assert_eq!(cells(&read_with(&options("windows-1252"), legacy).unwrap())[1].1[1], "Köln");
    assert_refused(&options("klingon"), legacy, &["klingon"]);
    assert_refused(&ReadOptions::default(), b"a\0,\0b\0\n\0", &["utf-16le"]);
    assert_refused(&ReadOptions::default(), b"\xff\xfea\0\n\0\x00\xd8a\0", &["line 2", "UTF-16LE"]);
}

#[test]
fn files_with_nothing_to_read_and_wrong_options_are_refused() {
    let default = ReadOptions::default;
    assert_refused(&default(), "", &["data.csv", "empty"]);
    assert_refused(&default(), " \n,,\n", &["data.csv", "empty"]);
    assert_refused(&default(), "y,area\n", &["data.csv", "no rows"]);
    assert_refused(&default(), &gzip(clean(200).as_bytes())[..300], &["data.csv", "gzip"]);
    assert_refused(&default(), "area,y,area\n1,2,3\n", &["data.csv", "\"area\"", "twice"]);
    assert_refused(
        &ReadOptions { drop: vec!["aera".into(), "x".into()], ..default() },
        clean(9),
        &["\"aera\"", "\"area\"?"],
    );
    assert_refused(&ReadOptions { target: Some("cty".into()), ..default() }, clean(9), &["data.csv", "\"city\"?"]);
    assert_refused(
        &ReadOptions { kinds: vec![("city".into(), Kind::Number)], ..default() },
        clean(9),
        &["\"Graz\" on line 2"],
    );
    assert_refused(&ReadOptions { delimiter: Some(b'"'), ..default() }, clean(9), &["--delimiter"]);
    let dropped = read_with(&ReadOptions { drop: vec!["AREA".into()], ..default() }, "area,y,area\n1,2,3\n").unwrap();
    assert_eq!(names(&dropped), ["y"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let default = ReadOptions::default();
    assert_refused(&default, "1,".repeat(limits::MAX_COLUMNS + 1), &["line 1", "100000 columns"]);
    let long = |bytes| format!("{}1,2,{}\n", clean(300), "x".repeat(bytes));
    assert_refused(&default, long(limits::MAX_CELL_BYTES + 1), &["line 302", "16 MiB"]);
    assert_refused(&default, long(limits::MAX_ROW_BYTES), &["line 302", "64 MiB"]);
    let row = gzip(format!("1,{}\n", "x".repeat(1 << 20)).as_bytes());
    let bomb = [gzip(b"n,text\n"), row.repeat(300)].concat();
    assert_refused(&ReadOptions { drop: vec!["text".into()], ..default }, bomb, &["data.csv", "250 times"]);
}

#[test]
fn a_mark_in_doubt_is_settled_by_the_column_then_the_file_then_told() {
    let first = |table: &Table| cells(table)[0].1[0].clone();
    for (text, expected) in [
        ("a;b\n1,234;1\n0,5;2\n", "1.234"),
        ("a;b\n1.234;1,5\n17;2\n", "1234"),
        ("a;b\n1.234;1.5\n17;2\n", "1.234"),
        ("a;b\n1.234;1\n1.234.567;2\n", "1234"),
        ("a\tb\n1,234\t1.5\n17\t2\n", "1234"),
        ("a,b\n\"1,234\",1\n17,2\n", "1234"),
        ("a,b\n1.234,1\n17,2\n", "1.234"),
    ] {
        let table = read(text);
        assert_eq!((first(&table).as_str(), table.notes()), (expected, &[][..]), "{text}");
    }
    let open = "a\tb\n1,234\t1\n5,678\t2\n";
    assert!(read(open).notes()[0].message.contains("--decimal comma"));
    let settled = read_with(&ReadOptions { decimal: Some(Decimal::Comma), ..Default::default() }, open).unwrap();
    assert_eq!((first(&settled).as_str(), settled.notes()), ("1.234", &[][..]));
}

#[test]
fn day_and_month_are_never_guessed() {
    let open = "day,n\n03/04/2024,1\n05/04/2024,2\n";
    assert_refused(&ReadOptions::default(), open, &["data.csv", "\"day\"", "line 2", "--date-order"]);
    assert_refused(
        &ReadOptions::default(),
        "day,n\n13/04/2024,1\n04/13/2024,2\n",
        &["line 2", "line 3", "--date-order"],
    );
    let told = read_with(&ReadOptions { date_order: Some(DateOrder::Mdy), ..Default::default() }, open).unwrap();
    assert_eq!(cells(&told)[0].1[0], "2024-03-04");
    assert_eq!(cells(&read(format!("{open}25/04/2024,3\n")))[0].1[0], "2024-04-03");
    assert_eq!(cells(&read("from,to\n03/04/2024,03/25/2024\n05/04/2024,06/01/2024\n"))[0].1[0], "2024-03-04");
    let year_first = (1..=28).fold("day\n".to_owned(), |text, day| text + &format!("24-03-{day:02}\n"));
    assert_eq!(cells(&read(year_first))[0].1[0], "2024-03-01");
}

#[test]
fn a_late_word_among_numbers_is_a_gap_with_a_note() {
    let depth = |row: usize| if row == 40_099 { "see note".to_owned() } else { (row as f64 % 97.0 / 2.0).to_string() };
    let table =
        read((0..40_200).fold("y,depth\n".to_owned(), |text, row| text + &format!("{},{}\n", row % 3, depth(row))));
    let (column, note) = (table.column("depth").unwrap(), &table.notes()[0]);
    assert_eq!((column.kind(), column.missing(), column.text(40_100)), (Kind::Number, 1, depth(40_100)));
    assert_eq!((note.kind, &note.lines[..]), (NoteKind::BadCells, &[40_101][..]));
    assert!(note.message.contains("\"see note\" on line 40101"), "{}", note.message);
}
