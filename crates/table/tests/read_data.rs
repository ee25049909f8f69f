//! Real files, read as they are. Their shapes and quirks are those that the data's README gives.

use schuss_core::Run;
use schuss_table::read::{ReadOptions, read_table};
use schuss_table::{Kind, Table};
use schuss_testing::shared_data;

/// A file, its rows and columns, and its ids, texts and dates.
const FILES: &[(&str, usize, usize, &str)] = &[
    ("tables/titanic.csv", 891, 12, "PassengerId=id Name=text Ticket=text Cabin=text"),
    ("tables/AmesHousing.tsv", 2930, 82, "Order=id PID=id"),
    ("tables/california_housing.csv", 20640, 10, ""),
    ("tables/adult.data", 32561, 15, ""),
    ("tables/adult.test", 16281, 15, ""),
    ("tables/Telco-Customer-Churn.csv", 7043, 21, "customerID=id"),
    ("tables/bank-additional-full.csv", 41188, 21, ""),
    ("tables/bank.csv", 4521, 17, ""),
    ("tables/winequality-red.csv", 1599, 12, ""),
    ("tables/winequality-white.csv", 4898, 12, ""),
    ("tables/bike_hour.csv", 17379, 17, "instant=id dteday=date"),
    ("tables/bike_day.csv", 731, 16, "instant=id dteday=date"),
    ("tables/AirQualityUCI.csv", 9357, 15, "Date=date"),
    // Its first column counts from 1 again and again, as the steps of a time series would.
    ("tables/oil-spill.csv", 937, 50, ""),
    ("text/SMSSpamCollection.tsv", 5574, 2, "column_2=text"),
    ("text/bbc_news.csv.gz", 2225, 4, "id=id title=text text=text"),
    ("text/ag_news_test.csv", 7600, 3, "column_2=text column_3=text"),
    ("course/ex1data2.csv", 47, 3, ""),
    ("course/ex3data1.csv.gz", 5000, 401, ""),
    ("course/ex6_vocab.csv", 1899, 2, "index=id word=text"),
    ("course/ex8_ratings.csv.gz", 100_000, 3, ""),
    ("anomaly/cardio.csv", 1831, 22, ""),
    ("anomaly/satellite.csv", 6435, 37, ""),
    ("nist/Longley.csv", 16, 7, ""),
    ("nist/NoInt2.csv", 3, 2, ""),
    ("nist/Wampler3.csv", 21, 2, ""),
    ("ratings/u.data", 100_000, 4, ""),
];

fn table(file: &str) -> Option<Table> {
    Some(read_table(shared_data(file)?).unwrap())
}

#[test]
fn files_have_their_published_shapes_and_read_the_same_by_their_own_specs() {
    for &(file, rows, columns, kinds) in FILES {
        let Some(table) = table(file) else { return };
        let unusual = table.columns().filter(|column| matches!(column.kind(), Kind::Id | Kind::Text | Kind::Date));
        let unusual: Vec<_> = unusual.map(|column| format!("{}={}", column.name(), column.kind().name())).collect();
        assert_eq!((table.rows(), table.columns().len(), unusual.join(" ").as_str()), (rows, columns, kinds), "{file}");

        let table = table.retain(|column| column.kind().is_feature());
        let specs: Vec<_> = table.columns().map(|column| column.spec().clone()).collect();
        let again = ReadOptions::default().sample_as(shared_data(file).unwrap(), &specs, &[], &Run::new()).unwrap();
        assert_eq!(again.lines(), table.lines(), "{file}");
        for (first, second) in table.columns().zip(again.columns()) {
            assert!((0..rows).all(|row| first.key(row) == second.key(row)), "{file}: {}", first.name());
        }
    }
}

#[test]
fn every_plain_file_has_a_row_for_each_line_under_its_header() {
    for folder in ["course", "anomaly", "nist"] {
        let Some(folder) = shared_data(folder) else { return };
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "csv")) {
            let (table, text) = (read_table(&path).unwrap(), std::fs::read_to_string(&path).unwrap());
            let names: Vec<_> = table.columns().map(|column| column.name()).collect();
            assert_eq!((table.rows() + 1, Some(&*names.join(","))), (text.lines().count(), text.lines().next()));
            assert!(table.columns().all(|column| column.kind() != Kind::Id || column.name() == "index"), "{path:?}");
        }
    }
}

#[test]
fn awkward_cells_are_read_rightly() {
    for (file, name, kind, gaps, first) in [
        ("tables/titanic.csv", "Age", Kind::Number, 177, "22"),
        ("tables/AmesHousing.tsv", "PID", Kind::Id, 0, "0526301100"),
        ("tables/AmesHousing.tsv", "MS SubClass", Kind::Category, 0, "020"),
        ("tables/AmesHousing.tsv", "Mas Vnr Type", Kind::Category, 23, "Stone"),
        ("tables/california_housing.csv", "total_bedrooms", Kind::Number, 207, "129"),
        ("tables/adult.data", "column_2", Kind::Category, 1836, "State-gov"),
        ("tables/Telco-Customer-Churn.csv", "TotalCharges", Kind::Number, 11, "29.85"),
        ("tables/AirQualityUCI.csv", "Date", Kind::Date, 0, "2004-03-10"),
        ("tables/AirQualityUCI.csv", "Time", Kind::Number, 0, "18"),
        ("tables/AirQualityUCI.csv", "AH", Kind::Number, 0, "0.7578"),
    ] {
        let Some(table) = table(file) else { return };
        let column = table.column(name).unwrap();
        assert_eq!((column.kind(), column.missing(), column.text(0).as_str()), (kind, gaps, first), "{name}");
    }
    let options = ReadOptions { missing: vec!["-200".into()], ..Default::default() };
    let air = options.read(shared_data("tables/AirQualityUCI.csv").unwrap(), &Run::new()).unwrap();
    assert_eq!(air.column("CO(GT)").unwrap().missing(), 1683);
}

#[test]
fn test_labels_with_a_full_stop_are_matched_to_the_training_labels() {
    let Some(train) = table("tables/adult.data") else { return };
    let specs: Vec<_> = train.columns().map(|column| column.spec().clone()).collect();
    let path = shared_data("tables/adult.test").unwrap();
    let test = ReadOptions::default().sample_as(path, &specs[..14], &specs[14..], &Run::new()).unwrap();
    assert_eq!((test.rows(), test.column("column_15").unwrap().text(0).as_str()), (16281, "<=50K"));
    assert!(test.notes().iter().any(|note| note.message.contains("\"<=50K.\" as \"<=50K\"")));
}
