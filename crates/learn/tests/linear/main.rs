//! Linear and logistic regression against closed forms, optimality conditions and published values.

mod costs;
mod one_vs_all;
mod penalties;
mod sgd;
mod solvers;

use std::sync::{Arc, Mutex};

use schuss_core::{Event, Learner, Matrix, Model, Rng, Rows, Run};
use schuss_learn::linear::{LinearModel, LinearRegression, LogisticRegression};
use schuss_testing::{assert_close, shared_data};

fn normal(rows: usize, columns: usize, seed: u64) -> Vec<f64> {
    let mut rng = Rng::new(seed);
    (0..rows * columns).map(|_| rng.normal()).collect()
}

fn regression(x: Vec<f64>, y: Vec<f64>) -> Rows<'static> {
    Rows::new(Matrix::new(y.len(), x.len() / y.len(), x).unwrap()).with_numbers(y).unwrap()
}

/// Noisy rows whose target follows their first columns: a number, or one of `classes`. Weights run from 0 to 2.
fn labelled(x: Matrix<'static>, classes: Option<usize>) -> Rows<'static> {
    let mut rng = Rng::new(9);
    let mut signal = |row: usize, k: usize| 2.0 * x.get(row, k) - x.get(row, k + 1) + rng.normal();
    let signals: Vec<Vec<f64>> =
        (0..x.rows()).map(|row| (0..classes.unwrap_or(1)).map(|k| signal(row, k)).collect()).collect();
    let best = |own: &Vec<f64>| (0..own.len()).max_by(|&a, &b| own[a].total_cmp(&own[b])).unwrap() as u32;
    let rows = match classes {
        None => Rows::new(x).with_numbers(signals.iter().map(|own| 5.0 + own[0]).collect::<Vec<_>>()),
        Some(_) => Rows::new(x).with_classes(signals.iter().map(best).collect::<Vec<_>>()),
    };
    rows.unwrap().with_weights((0..signals.len()).map(|row| (row % 5) as f64 / 2.0).collect::<Vec<_>>()).unwrap()
}

fn dense(rows: usize, columns: usize) -> Matrix<'static> {
    Matrix::new(rows, columns, normal(rows, columns, 1)).unwrap()
}

fn made_dense(rows: &Rows<'static>) -> Rows<'static> {
    rows.with_features(Matrix::new(rows.len(), rows.x().columns(), rows.x().clone().into_vec()).unwrap()).unwrap()
}

/// A run in which any warning fails the test.
fn strict() -> Run {
    Run::new().with_sink(|event| assert!(!matches!(event, Event::Warning(_)), "{event:?}"))
}

fn read_numbers(file: &str) -> Option<Vec<Vec<f64>>> {
    let text = std::fs::read_to_string(shared_data(file)?).unwrap();
    Some(text.lines().skip(1).map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect())
}

/// The largest slope of the penalised cost, each relative to the sizes of the terms that make it.
fn largest_relative_slope(model: &LinearModel, rows: &Rows<'_>, errors: &[f64], l2: f64) -> f64 {
    let (x, outputs) = (rows.x(), model.intercepts().len());
    let slope = |at: usize| {
        let (column, k) = (at / outputs, at % outputs);
        let cell = |row| if column < x.columns() { x.get(row, column) } else { 1.0 };
        let terms = (0..rows.len()).map(|row| rows.weight(row) * cell(row) * errors[row * outputs + k]);
        let terms: Vec<f64> = terms.chain(model.coefficients().get(at).map(|w| l2 * w)).collect();
        terms.iter().sum::<f64>().abs() / terms.iter().map(|term| term.abs()).sum::<f64>().max(1e-9)
    };
    (0..(x.columns() + 1) * outputs).map(slope).fold(0.0, f64::max)
}

fn sparse(rows: usize, columns: usize, per_row: usize, rng: &mut Rng) -> Matrix<'static> {
    let indices: Vec<u32> = (0..rows).flat_map(|_| rng.sample(columns, per_row)).map(|j| j as u32).collect();
    let values: Vec<f64> = indices.iter().map(|_| 1.0 + rng.normal()).collect();
    Matrix::sparse(columns, (0..=rows).map(|row| row * per_row).collect::<Vec<_>>(), indices, values).unwrap()
}

#[test]
fn least_squares_gets_seven_digits_on_every_nist_set() {
    let Some(path) = shared_data("nist/certified.json") else { return };
    let certified: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let sets = certified["sets"].as_object().unwrap();
    assert_eq!(sets.len(), 11);
    for (name, set) in sets {
        let lines = read_numbers(&format!("nist/{name}.csv")).unwrap();
        let degree = set["polynomial_degree"].as_i64().unwrap_or(1) as i32;
        let powers = |x: f64| (1..=degree).map(move |power| x.powf(power.into()));
        let x = lines.iter().flat_map(|line| line[1..].iter().flat_map(|&x| powers(x))).collect();
        let intercept = set["intercept"].as_bool().unwrap();
        let rows = regression(x, lines.iter().map(|line| line[0]).collect());
        let found = LinearModel::parameters(&LinearRegression::new().intercept(intercept).fit(&rows).unwrap());
        for (found, exact) in found[usize::from(!intercept)..].iter().zip(set["coefficients"].as_array().unwrap()) {
            assert!((found / exact.as_f64().unwrap() - 1.0).abs() < 1e-7, "{name}: {found} is not {exact}");
        }
    }
}

#[test]
fn a_column_in_tiny_units_is_kept_beside_dependent_ones_which_share_equally() {
    let z = normal(200, 2, 1);
    let x = z.chunks(2).flat_map(|z| [10.0 * z[0], 10.0 * z[0] + 273.15, 1e-12 * z[1], 0.1]).collect();
    let model = LinearRegression::new().fit(&regression(x, z.chunks(2).map(|z| 20.0 * z[0] + 3.0 * z[1]).collect()));
    let w = model.unwrap().coefficients().to_vec();
    assert_close(&[w[0], w[1], w[2] * 1e-12, w[3]], &[1.0, 1.0, 3.0, 0.0], 1e-9);
}

#[test]
fn single_precision_rounding_is_not_taken_for_information() {
    let (z, noise) = (normal(200, 1, 2), normal(200, 1, 3));
    let x: Vec<f32> = z.iter().flat_map(|z| [(10.0 * z) as f32, (10.0 * z + 273.15) as f32]).collect();
    let y: Vec<f64> = z.iter().zip(noise).map(|(z, noise)| 20.0 * z + noise).collect();
    let model = LinearRegression::new().fit(&Rows::new(Matrix::new(200, 2, x).unwrap()).with_numbers(y).unwrap());
    assert_close(model.unwrap().coefficients(), &[1.0, 1.0], 0.02);
}

#[test]
fn with_more_columns_than_rows_the_shortest_exact_fit_is_found() {
    // One equation, x·w = y, is solved most briefly by w = x·y / |x|².
    for columns in [3, 1500] {
        let x: Vec<f64> = (1..=columns).map(f64::from).collect();
        let square: f64 = x.iter().map(|x| x * x).sum();
        let model = LinearRegression::new().intercept(false).fit(&regression(x.clone(), vec![square])).unwrap();
        assert_close(model.coefficients(), &x, 1e-10);
    }
}

#[test]
fn a_large_problem_keeps_double_precision_in_any_units() {
    let (count, columns) = (4000, 100);
    let (z, exact) = (normal(count, columns, 9), normal(columns, 1, 10));
    let y: Vec<f64> =
        z.chunks(columns).map(|row| 7.0 + row.iter().zip(&exact).map(|(z, w)| z * w).sum::<f64>()).collect();
    for unit in [1.0, 1e-30, 1e-60, 1e30] {
        let x = z.chunks(columns).flat_map(|row| [row[0] * unit].into_iter().chain(row[1..].iter().copied())).collect();
        let mut found = LinearModel::parameters(&LinearRegression::new().fit(&regression(x, y.clone())).unwrap());
        found[1] *= unit;
        assert_close(&found, &[&[7.0], &exact[..]].concat(), 1e-12);
    }
}

#[test]
fn ridge_has_zero_gradient_whichever_solver_runs() {
    let mut rng = Rng::new(4);
    let tall = Matrix::new(300, 30, normal(300, 30, 5)).unwrap();
    for x in [tall, sparse(300, 40, 5, &mut rng), sparse(100, 1300, 30, &mut rng)] {
        let y = normal(x.rows(), 1, 6);
        let weights: Vec<f64> = y.iter().map(|_| rng.below(4) as f64).collect();
        let rows = Rows::new(x).with_numbers(y.clone()).unwrap().with_weights(weights).unwrap();
        let model = LinearRegression::new().l2(2.5).fit(&rows).unwrap();
        let errors: Vec<f64> = model.predict(rows.x()).unwrap().iter().zip(y).map(|(p, y)| p - y).collect();
        assert!(largest_relative_slope(&model, &rows, &errors, 2.5) < 1e-5);
    }
}

#[test]
fn logistic_regression_has_zero_gradient_whatever_the_units_classes_and_size() {
    let mut rng = Rng::new(7);
    let awkward = |rows| {
        let values =
            normal(rows, 3, 8).chunks(3).flat_map(|z| [z[0], 1.7e9 + 1e6 * z[1], 1e-3 * z[2], 5.0]).collect::<Vec<_>>();
        Matrix::new(rows, 4, values).unwrap()
    };
    for x in [awkward(300), awkward(20_000), sparse(300, 40, 5, &mut rng), sparse(200, 900, 30, &mut rng)] {
        for classes in [2, 5] {
            let class = |row| ((x.get(row, 0) + rng.normal() + 3.0).abs() as u32) % classes;
            let y: Vec<u32> = (0..x.rows()).map(class).collect();
            let rows = Rows::new(x.view()).with_classes(y.clone()).unwrap();
            let model = LogisticRegression::new().l2(0.5).tolerance(1e-14).fit(&rows).unwrap();
            let p = model.probabilities(&x).unwrap();
            let scored = || (classes - model.intercepts().len() as u32)..classes;
            let error = |row: usize, k: u32| p.get(row, k as usize) - f64::from(y[row] == k);
            let errors: Vec<f64> = (0..x.rows()).flat_map(|row| scored().map(move |k| error(row, k))).collect();
            let slope = largest_relative_slope(&model, &rows, &errors, 0.5);
            assert!(slope < 1e-4, "{} x {}, {classes} classes: {slope}", x.rows(), x.columns());
        }
    }
}

#[test]
fn the_courses_admissions_example_has_its_published_optimum() {
    let Some(lines) = read_numbers("course/ex2data1.csv") else { return };
    let x = Matrix::new(100, 2, lines.iter().flat_map(|line| [line[0], line[1]]).collect::<Vec<_>>()).unwrap();
    let rows = Rows::new(x).with_classes(lines.iter().map(|line| line[2] as u32).collect::<Vec<_>>()).unwrap();
    assert_close(
        &LinearModel::parameters(&LogisticRegression::new().l2(0.0).fit(&rows).unwrap()),
        &[-25.161, 0.206, 0.201],
        2e-5,
    );
}

#[test]
fn separable_classes_have_a_closed_form_with_a_penalty_and_a_warning_without() {
    let rows = Rows::new(Matrix::from_rows(&[[-1.0], [1.0]])).with_classes(vec![0, 1]).unwrap();
    let w = LogisticRegression::new().l2(1e-4).fit(&rows).unwrap().coefficients()[0];
    assert_close(&[w], &[2e4 / (1.0 + w.exp())], 1e-6);

    let warnings = Arc::new(Mutex::new(String::new()));
    let sink = warnings.clone();
    let run = Run::new().with_sink(move |event| {
        if let Event::Warning(warning) = event {
            sink.lock().unwrap().push_str(&warning.message);
        }
    });
    let model = LogisticRegression::new().l2(0.0).fit_with(&rows, &run).unwrap();
    assert_eq!(model.predict(rows.x()).unwrap(), [0.0, 1.0]);
    assert!(warnings.lock().unwrap().contains("separable"));
}

#[test]
fn a_class_without_rows_gets_no_probability() {
    let rows = Rows::new(Matrix::from_rows(&[[0.0], [0.0], [0.0], [0.0]])).with_classes(vec![0, 2, 2, 2]).unwrap();
    let model = LogisticRegression::new().fit(&rows).unwrap();
    assert_close(&model.probabilities(&Matrix::from_rows(&[[0.0]])).unwrap().into_vec(), &[0.25, 0.0, 0.75], 1e-9);
}
