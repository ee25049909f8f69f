//! The solvers that only some shapes reach, against optimality conditions and single fits.

use schuss_core::Order;
use schuss_core::optimize::Objective;
use schuss_learn::linear::{LinearCost, PenaltyPath, Sgd};

use super::*;

fn by_columns(x: &Matrix<'_>) -> Matrix<'static> {
    let values = Vec::from_iter((0..x.stored()).map(|at| x.get(at % x.rows(), at / x.rows())));
    Matrix::dense(x.rows(), x.columns(), Order::ColumnMajor, values).unwrap()
}

fn in_single_precision(x: Matrix<'_>) -> Matrix<'static> {
    Matrix::new(x.rows(), x.columns(), Vec::from_iter(x.into_vec().into_iter().map(|value| value as f32))).unwrap()
}

fn cost<'a>(rows: &'a Rows<'a>, l2: f64) -> LinearCost<'a> {
    let new = if rows.target().classes().is_some() { LinearCost::log_loss } else { LinearCost::squared_error };
    new(rows, l2, &Run::new()).unwrap()
}

/// Fits, and requires the same bits on other threads and a gradient that has all but vanished.
#[track_caller]
fn assert_solved(rows: &Rows<'_>, l2: f64, intercept: bool) {
    let fit = |threads| {
        let run = strict().with_threads(threads);
        let model = match rows.target().classes() {
            None => LinearRegression::new().l2(l2).intercept(intercept).fit_with(rows, &run),
            Some(_) => LogisticRegression::new().l2(l2).intercept(intercept).tolerance(1e-13).fit_with(rows, &run),
        };
        model.unwrap()
    };
    let model = fit(1);
    assert_eq!(fit(3), model);
    let steepness = |theta: &[f64]| {
        let mut slopes = theta.to_vec();
        cost(rows, l2).eval(theta, &mut slopes).unwrap();
        let fixed = if intercept { 0 } else { model.intercepts().len() };
        slopes[fixed..].iter().map(|slope| slope * slope).sum::<f64>().sqrt()
    };
    let theta = model.parameters();
    let left = steepness(&theta) / steepness(&vec![0.0; theta.len()]);
    assert!(left < 1e-5, "{} x {}, {:?}: {left}", rows.len(), rows.x().columns(), rows.target().classes());
    assert!(intercept || model.intercepts().iter().all(|&value| value == 0.0));
}

#[test]
fn wide_rows_reach_the_optimum_in_every_layout() {
    let offset = Vec::from_iter(normal(30, 200, 2).into_iter().map(|value| value + 5.0));
    let shapes = [
        dense(30, 200),
        by_columns(&dense(30, 203)),
        in_single_precision(dense(130, 400)),
        dense(90, 130),
        Matrix::new(30, 200, offset).unwrap(),
        dense(15, 200).take(&Vec::from_iter((0..30).map(|row| row / 2))),
        sparse(120, 500, 20, &mut Rng::new(3)),
    ];
    for (x, classes) in shapes.iter().flat_map(|x| [None, Some(2), Some(4)].map(|classes| (x, classes))) {
        for (l2, intercept) in [(1.0, true), (1e-3, true), (50.0, false)] {
            assert_solved(&labelled(x.clone(), classes), l2, intercept);
        }
    }
}

#[test]
fn wide_rows_without_a_penalty_get_the_shortest_exact_fit() {
    // Coefficients that mix the centred rows are the shortest to give their scores.
    let x = dense(20, 150);
    let shortest = Vec::from_iter((0..150).map(|column| x.get(0, column) - x.get(1, column)));
    let y = (0..20).map(|row| 3.0 + (0..150).map(|column| x.get(row, column) * shortest[column]).sum::<f64>());
    let model = LinearRegression::new().fit(&Rows::new(x.view()).with_numbers(Vec::from_iter(y)).unwrap()).unwrap();
    assert_close(&model.parameters(), &[vec![3.0], shortest].concat(), 1e-9);
}

#[test]
fn tall_rows_reach_the_optimum_from_a_sampled_curvature() {
    let twin = |row: &[f64]| [row, &[row[0] + 1e-4 * row[19]]].concat();
    let nearly_dependent = Vec::from_iter(normal(13_000, 20, 4).chunks(20).flat_map(twin));
    for x in [by_columns(&dense(13_000, 20)), Matrix::new(13_000, 21, nearly_dependent).unwrap()] {
        for classes in [2, 4] {
            assert_solved(&labelled(x.clone(), Some(classes)), 1e-2, true);
        }
    }
}

#[test]
fn a_loose_tolerance_holds_with_a_far_row_and_in_single_precision() {
    let with_far_row = |height, width| {
        let mut values = Vec::from_iter(normal(height, width, 5).into_iter().map(|value| value + 1e3));
        values[3 * width..4 * width].iter_mut().for_each(|value| *value *= 300.0);
        labelled(dense(height, width), Some(2)).with_features(Matrix::new(height, width, values).unwrap()).unwrap()
    };
    for rows in [with_far_row(170, 50), with_far_row(13_000, 3), labelled(dense(130, 400), Some(3))] {
        let reached = |tolerance| {
            let model = LogisticRegression::new().l2(0.1).tolerance(tolerance).fit_with(&rows, &strict()).unwrap();
            cost(&rows, 0.1).at(&model.parameters()).unwrap()
        };
        let excess = reached(1e-6) / reached(1e-13) - 1.0;
        assert!(excess < 3e-6, "{} rows: {excess}", rows.len());
    }
}

#[test]
fn folds_fitted_together_equal_folds_fitted_alone() {
    // The first rows are in no fold's validation.
    let fold = |k: usize| (0..900).partition::<Vec<usize>, _>(|&row| row < 50 || row % 3 != k);
    for (classes, per_row) in [(2, false), (3, true)] {
        let (rows, run) = (labelled(dense(900, 6), Some(classes)), strict());
        let path = PenaltyPath { per_row, ..PenaltyPath::ridge([100.0, 1.0, 1e-3, 0.0]) };
        for (k, found) in path.fit_folds(&rows, (0..3).map(fold), &run).unwrap().into_iter().enumerate() {
            let (alone, held) = (path.fit(&rows.take(&fold(k).0), &run).unwrap(), rows.take(&fold(k).1));
            assert_eq!(found.models.len(), alone.len());
            for ((model, loss), alone) in found.models.iter().zip(found.losses).zip(alone) {
                assert_close(model.coefficients(), alone.coefficients(), 1e-4);
                assert_close(&[loss], &[cost(&held, 0.0).at(&model.parameters()).unwrap()], 1e-12);
            }
        }
    }
}

#[test]
fn a_long_descent_has_the_same_bits_on_any_threads_and_in_either_order() {
    let (rows, sgd) = (labelled(dense(50_000, 3), Some(2)), Sgd::new().max_epochs(2).tolerance(None));
    let alone = sgd.fit_with(&rows, &Run::new().with_threads(1)).unwrap();
    assert_eq!(sgd.fit_with(&rows, &Run::new().with_threads(2)).unwrap(), alone);
    assert_eq!(sgd.fit(&rows.with_features(by_columns(rows.x())).unwrap()).unwrap(), alone);
}

#[test]
fn every_solver_names_a_number_that_is_not_finite() {
    for (height, width) in [(20, 150), (100, 120), (50_000, 3)] {
        let mut values = normal(height, width, 1);
        values[11 * width + 2] = f64::NAN;
        let spoilt = |classes| {
            let x = Matrix::new(height, width, values.clone()).unwrap();
            labelled(dense(height, width), classes).with_features(x).unwrap()
        };
        let errors = [
            LinearRegression::new().l2(1.0).fit(&spoilt(None)).unwrap_err(),
            LogisticRegression::new().fit(&spoilt(Some(2))).unwrap_err(),
            Sgd::new().rate(0.1).fit(&spoilt(Some(2))).unwrap_err(),
        ];
        errors.iter().for_each(|error| assert!(error.to_string().contains("NaN at row 11, column 2"), "{error}"));
    }
}
