//! New rows are read as a model's training rows were.

use schuss_core::{Result, Run};
use schuss_table::read::{DateOrder, ReadOptions};
use schuss_table::{Column, ColumnSpec, Kind, NoteKind, Table};

/// The specs of a training file's features and of its target, the first column, after a model file.
struct Model {
    features: Vec<ColumnSpec>,
    target: Vec<ColumnSpec>,
}

fn read(text: &str) -> Table {
    ReadOptions::default().read_bytes("train.csv", text.as_bytes(), &Run::new()).unwrap()
}

impl Model {
    fn of(table: &Table, as_classes: bool) -> Self {
        let mut specs: Vec<_> = table.columns().map(|column| column.spec().clone()).collect();
        if as_classes {
            specs[0] = table.columns().next().unwrap().as_labels().spec().clone();
        }
        let mut target: Vec<ColumnSpec> = serde_json::from_str(&serde_json::to_string(&specs).unwrap()).unwrap();
        assert_eq!(target, specs);
        Self { features: target.split_off(1), target }
    }

    fn new(text: &str) -> Self {
        Self::of(&read(text), false)
    }

    fn batches(&self, options: &ReadOptions, text: &str, verbatim: &[String]) -> Result<Vec<Table>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        options.batches(&file, &self.features, &self.target, verbatim, &Run::new())?.collect()
    }

    fn table(&self, text: &str) -> Table {
        self.batches(&ReadOptions::default(), text, &[]).unwrap().remove(0)
    }

    fn rows(&self, text: &str) -> Vec<String> {
        rows(&self.table(text))
    }

    fn error(&self, text: &str) -> String {
        self.batches(&ReadOptions::default(), text, &[]).unwrap_err().to_string()
    }
}

fn rows(table: &Table) -> Vec<String> {
    (0..table.rows()).map(|row| table.columns().map(|column| column.text(row)).collect::<Vec<_>>().join("|")).collect()
}

const HOUSES: &str = "y,area,zip\n1,75.5,02134\n2,80,10001\n4,120.25,02134\n";

#[test]
fn columns_match_by_name_and_take_the_models_kinds() {
    let model = Model::new(HOUSES);
    let table = model.table("ZIP;note;note;Area\n10001;03/04/2024;;7\n");
    let columns: Vec<_> = table.columns().map(|column| (column.name(), column.kind())).collect();
    assert_eq!(columns, [("area", Kind::Number), ("zip", Kind::Category)]);
    assert_eq!(model.rows("zip,y,area\n2134,9,007\n"), ["7|02134|9"]);
    assert!(model.error("y,zip\n1,10001\n").contains("no column \"area\""));
    assert!(model.error("area,zip,area\n1,2,3\n").contains("twice"));
    assert!(model.error("75.5,10001\n80,10001\n").contains("header"));
    assert!(model.batches(&ReadOptions::default(), "area,zip\n", &[]).unwrap().is_empty());
}

#[test]
fn a_cell_that_does_not_fit_is_a_gap_with_a_note() {
    let table = Model::new(HOUSES).table("area,zip\n5,10001\nlarge,10001\nNA,10001\n");
    let note = &table.notes()[0];
    assert_eq!(rows(&table), ["5|10001", "|10001", "|10001"]);
    assert_eq!((note.kind, &note.lines[..], &note.columns[0][..]), (NoteKind::BadCells, &[3][..], "area"));
}

#[test]
fn kept_columns_stay_as_written() {
    let kept = ["AREA".to_owned(), "key".to_owned()];
    let batches =
        Model::new(HOUSES).batches(&ReadOptions::default(), "key,area,zip\n007,1.50,10001\nNA,,10001\n", &kept);
    let table = batches.unwrap()[0].take(&[1, 0]);
    let kept: Vec<_> = table.verbatim().map(|column| [column.name().into(), column.text(0), column.text(1)]).collect();
    assert_eq!(kept, [["area", "", "1.50"], ["key", "NA", "007"]]);
}

#[test]
fn a_row_of_gaps_is_a_row_but_a_blank_line_is_not() {
    assert_eq!(Model::new(HOUSES).rows("area,zip\n,\n\n5,10001\n,\n\n"), ["|", "5|10001", "|"]);
    assert_eq!(Model::new(HOUSES).rows("y,area,zip\n1,,\n,,\n2,5,10001\n,,\n"), ["||1", "5|10001|2"]);
    assert_eq!(Model::new("y,x\n1,2.5\n2,3\n").rows("x\n\n1\n\n2\n\"\"\n\n\n"), ["", "1", "", "2", ""]);
}

#[test]
fn the_decimal_mark_may_differ_from_the_training_file() {
    let (points, commas) = ("y,a,b\n1,1.5,250000.5\n2,2.125,1000\n", "y;a;b\n1;1,5;250.000,5\n2;2,125;1.000\n");
    for model in [Model::new(points), Model::new(commas)] {
        for text in ["a,b\n2.125,\"125,000\"\n", "a;b\n2,125;125.000\n", "a\tb\n2.125\t125000\n", "a;b\n2.125;125000\n"]
        {
            assert_eq!(model.rows(text), ["2.125|125000"], "{text}");
        }
    }
    let open = Model::new("y,a\n1,0.5\n2,9000\n").table("a;b\n1,234;0\n");
    assert!(open.notes()[0].message.contains("--decimal"));
}

#[test]
fn dates_keep_their_training_order() {
    let model = Model::new("y,day,at\n1,25/03/2024,18:00\n2,01/04/2024,06:30\n");
    let table = model.table("day,at\n03/04/2024,7:15\n2024-05-06,8\n04/25/2024,\n");
    assert_eq!(rows(&table), ["2024-04-03|7.25", "2024-05-06|8", "|"]);
    assert!(table.notes()[0].message.contains("--date-order"));
    let (iso, open) = (Model::new("y,day\n1,2024-03-25\n2,2024-04-01\n"), "day\n2024-03-25\n03/04/2024\n");
    assert!(iso.error(open).contains("line 3"));
    assert!(iso.error("day\n25/03/2024\n03/04/2024\n03/25/2024\n").contains("line 3"));
    assert_eq!(rows(&iso.table("day\n03/04/2024\n03/25/2024\n")), ["2024-03-04", "2024-03-25"]);
    let told = ReadOptions { date_order: Some(DateOrder::Dmy), ..Default::default() };
    assert_eq!(rows(&iso.batches(&told, open, &[]).unwrap()[0]), ["2024-03-25", "2024-04-03"]);
}

#[test]
fn labels_and_gaps_mean_what_they_did_in_training() {
    let options = ReadOptions { missing: vec!["-1".into()], ..Default::default() };
    let text = "y,land,colour,n\n1.0,DE,red,-1\n0.0,NA,NA,2\n1.0,FR,blue,3\n";
    let model = Model::of(&options.read_bytes("train.csv", text.as_bytes(), &Run::new()).unwrap(), true);
    assert_eq!(model.rows("y,land,colour,n\n1,NA,NA,-1.0\n0,DE,RED,5\n"), ["NA|||1.0", "DE|red|5|0.0"]);
}

#[test]
fn a_model_from_a_file_with_no_header_reads_another_by_position() {
    let model = Model::new("a,1.5,x\nb,2.5,y\na,0.5,x\n");
    assert_eq!(model.rows("b,7,y\n"), ["7|y|b"]);
    assert_eq!(model.rows("7,y\n"), ["7|y"]);
    assert!(model.error("1,b,7,y\n").contains("4 columns"));
    assert_eq!(model.rows("b,7,y,\n"), ["7|y|b"]);
    let mut spare = Model::new("a,1.5,x,\nb,2.5,y,\na,0.5,x,\n");
    spare.features.pop();
    assert_eq!(["b,7,y\n", "b,7,y,\n", "7,y,\n"].map(|text| spare.rows(text).remove(0)), ["7|y|b", "7|y|b", "7|y"]);
    let messages =
        (0..20).map(|n| format!("{}\t\"Hi\" there, number {n}\n", ["ham", "spam"][n % 2])).collect::<String>();
    assert_eq!(Model::new(&messages).rows("Hi, you\n\"Call, me\n"), ["Hi, you", "\"Call, me"]);
}

#[test]
fn a_table_in_memory_conforms_to_the_specs() {
    let model = Model::new("y,area,zip,day\n1,75.5,02134,25/03/2024\n2,80,10001,01/04/2024\n");
    let one_row = read("Day,zip,area\n03/04/2024,10001,\n").conform(&model.features).unwrap();
    assert_eq!(rows(&one_row), ["|10001|2024-04-03"]);
    assert!(one_row.columns().zip(&model.features).all(|(column, spec)| column.spec() == spec));
    let stray = Table::new("frame", vec![Column::categories("area", ["5", "large"])]).unwrap();
    assert_eq!(stray.conform(&model.features[..1]).unwrap().notes()[0].lines, [3]);
    assert_eq!(Column::numbers("zip", vec![2134.0]).conform(&model.features[1]).unwrap().text(0), "02134");
    assert!(Column::dates("area", vec![0.0]).conform(&model.features[0]).is_err());
}
