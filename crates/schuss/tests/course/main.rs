//! The published answers of the course's exercises, through the public API.

mod ex1_descent;
mod ex1_exact;
mod ex2_logistic;
mod ex4_networks;
mod ex5_bias_variance;
mod ex6;
mod ex7_kmeans;
mod ex7_pca;
mod ex8_anomalies;
mod ex8_recommender;

use schuss::prelude::*;
use schuss::table::Cells;
use schuss_testing::shared_data;

/// One of the course's files as a matrix; `None` if the data is absent.
fn matrix(file: &str) -> Option<Matrix<'static>> {
    let table = read_table(shared_data(&format!("course/{file}"))?).unwrap();
    let numbers = |column: &schuss::table::Column| match column.as_numbers().unwrap().cells() {
        Cells::Numbers(values) => values.clone(),
        _ => unreachable!("the column was made numbers"),
    };
    let values: Vec<f64> = table.columns().flat_map(numbers).collect();
    Some(Matrix::dense(table.rows(), table.columns().len(), schuss::Order::ColumnMajor, values).unwrap())
}

/// A file's other columns, and its last.
fn features_and_target(file: &str) -> Option<(Matrix<'static>, Vec<f64>)> {
    let all = matrix(file)?;
    let (rows, width, values) = (all.rows(), all.columns(), all.into_vec());
    let x: Vec<f64> = values.chunks(width).flat_map(|row| &row[..width - 1]).copied().collect();
    Some((Matrix::new(rows, width - 1, x).unwrap(), values.chunks(width).map(|row| row[width - 1]).collect()))
}

/// The entry of `answers.json` called `id`.
fn answer(id: &str) -> serde_json::Value {
    let file = std::fs::read(shared_data("course/answers.json").unwrap()).unwrap();
    let all: serde_json::Value = serde_json::from_slice(&file).unwrap();
    all["answers"].as_array().unwrap().iter().find(|entry| entry["id"] == id).expect(id).clone()
}

/// Asserts that `found` is the entry's published value, or else its recomputed one, within its tolerance.
#[track_caller]
fn reproduces(id: &str, found: &[f64]) {
    fn flat(value: &serde_json::Value) -> Vec<f64> {
        value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |items| items.iter().flat_map(flat).collect())
    }
    let entry = answer(id);
    let published = !entry["published"].is_null() && entry["reproduced"] != false;
    let (expected, tolerance) =
        (flat(&entry[if published { "published" } else { "recomputed" }]), flat(&entry["tolerance"])[0]);
    let close = found.len() == expected.len() && found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close, "{id}: {found:?} is not {expected:?} within {tolerance}");
}
