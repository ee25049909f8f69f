//! L1 penalties against their optimality conditions, and paths against single fits.

use schuss_learn::linear::{LinearCost, Penalty, PenaltyPath, leave_one_out};

use super::*;

fn fit(rows: &Rows<'_>, Penalty { l1, l2 }: Penalty, intercept: bool) -> LinearModel {
    let model = match rows.target().classes() {
        None => LinearRegression::new().l1(l1).l2(l2).intercept(intercept).fit_with(rows, &strict()),
        Some(_) => LogisticRegression::new().l1(l1).l2(l2).intercept(intercept).fit_with(rows, &strict()),
    };
    model.unwrap()
}

/// At the optimum, a coefficient's slope balances the L1 penalty, or is too weak to lift it off zero.
#[track_caller]
fn assert_optimal(rows: &Rows<'_>, model: &LinearModel, Penalty { l1, l2 }: Penalty, intercept: bool) {
    let new = if rows.target().classes().is_some() { LinearCost::log_loss } else { LinearCost::squared_error };
    let (theta, outputs) = (model.parameters(), model.intercepts().len());
    let mut slopes = theta.clone();
    schuss_core::optimize::Objective::eval(&mut new(rows, l2, &Run::new()).unwrap(), &theta, &mut slopes).unwrap();
    for (at, (value, slope)) in theta.iter().zip(slopes).enumerate() {
        let slope = slope * rows.total_weight() / l1;
        let excess = match (at < outputs, *value == 0.0) {
            (true, _) => {
                if intercept {
                    slope.abs()
                } else {
                    value.abs()
                }
            }
            (false, true) => slope.abs() - 1.0,
            (false, false) => (slope + value.signum()).abs(),
        };
        assert!(excess < 1e-4, "parameter {at} is {value}, and its slope is off by {excess} of the penalty {l1}");
    }
}

#[test]
fn every_shape_of_data_reaches_the_optimum() {
    let powers = normal(80, 1, 3).into_iter().flat_map(|x| (1..=9).map(move |power| (1.5 + x / 3.0).powi(power)));
    let repeated =
        normal(50, 3, 4).as_chunks::<3>().0.iter().flat_map(|&[a, b, c]| [a, b, c, a, 7.0, 0.0]).collect::<Vec<_>>();
    let shapes = [
        dense(100, 8),
        dense(25, 60),
        dense(30, 200),
        sparse(150, 400, 12, &mut Rng::new(0)),
        Matrix::new(80, 9, powers.collect::<Vec<_>>()).unwrap(),
        Matrix::new(50, 6, repeated).unwrap(),
    ];
    for (x, classes) in shapes.iter().flat_map(|x| [None, Some(2), Some(3)].map(|classes| (x, classes))) {
        println!("{} rows, {} columns, {classes:?} classes", x.rows(), x.columns());
        let rows = labelled(x.clone(), classes);
        for (share, l2, intercept) in [(0.3, 0.0, true), (0.003, 0.0, true), (0.03, 2.0, true), (0.03, 0.0, false)] {
            let penalty = Penalty { l1: share * Penalty::largest_l1(&rows, intercept, &Run::new()).unwrap(), l2 };
            assert_optimal(&rows, &fit(&rows, penalty, intercept), penalty, intercept);
        }
    }
}

#[test]
fn the_largest_penalty_is_where_the_first_coefficient_leaves_zero() {
    for (classes, intercept) in [(None, true), (None, false), (Some(2), true), (Some(2), false), (Some(4), true)] {
        let rows = labelled(dense(100, 8), classes);
        let largest = Penalty::largest_l1(&rows, intercept, &Run::new()).unwrap();
        let used = |share: f64| {
            let model = fit(&rows, Penalty { l1: share * largest, l2: 0.0 }, intercept);
            model.coefficients().iter().filter(|&&value| value != 0.0).count()
        };
        assert_eq!((used(1.001), used(0.999)), (0, 1));
    }
}

#[test]
fn sparse_is_dense_and_a_far_offset_changes_only_the_intercept() {
    let penalty = Penalty { l1: 1.0, l2: 0.5 };
    for (columns, classes) in [(20, None), (300, None), (20, Some(2)), (300, Some(2)), (20, Some(3))] {
        let rows = labelled(sparse(100, columns, columns / 5, &mut Rng::new(1)), classes);
        let expected = fit(&rows, penalty, true);
        assert_close(&fit(&made_dense(&rows), penalty, true).parameters(), &expected.parameters(), 1e-6);
        let moved = Vec::from_iter(rows.x().clone().into_vec().into_iter().map(|value| value + 1e5));
        let moved = rows.with_features(Matrix::new(100, columns, moved).unwrap()).unwrap();
        assert_close(fit(&moved, penalty, true).coefficients(), expected.coefficients(), 1e-4);
    }
}

#[test]
fn a_class_without_rows_gets_no_probability_and_nan_is_named() {
    let rows = labelled(dense(100, 8), Some(3));
    let codes = rows.target().codes().to_vec().into();
    let wider = rows.clone().with_target(schuss_core::Target::Classes { codes, count: 4 }).unwrap();
    let [three, four] =
        [&rows, &wider].map(|rows| fit(rows, Penalty::mixed(1.0, 0.5), true).probabilities(rows.x()).unwrap());
    assert_close(&[four.get(0, 0), four.get(0, 3)], &[three.get(0, 0), 0.0], 1e-6);
    for columns in [4, 200] {
        let mut x = normal(10, columns, 0);
        x[columns + 2] = f64::NAN;
        let error = LinearRegression::new().l1(1.0).fit(&regression(x, normal(10, 1, 1))).unwrap_err();
        assert!(error.message().contains("NaN at row 1, column 2"), "{error}");
    }
}

#[test]
fn cross_validation_scores_the_models_that_single_fits_give() {
    let halves: [Vec<usize>; 2] = [(0..30).collect(), (30..60).collect()];
    let folds = [(&halves[0], &halves[1]), (&halves[1], &halves[0])];
    for classes in [None, Some(3)] {
        let (rows, run) = (labelled(dense(60, 20), classes), strict());
        for path in [PenaltyPath::elastic_net(&rows, 0.8, 8, &run).unwrap(), PenaltyPath::ridge([1e3, 3.0, 1e-3])] {
            let found = path.cross_validate(&rows, folds, &run).unwrap();
            let single = |rows: &Rows<'_>, at: usize| {
                let (Penalty { l1, l2 }, by) =
                    (path.penalties[at], if path.per_row { rows.total_weight() } else { 1.0 });
                fit(rows, Penalty { l1: by * l1, l2: by * l2 }, true)
            };
            let held = rows.take(&halves[1]);
            for (at, loss) in found.folds[0].losses.iter().enumerate() {
                let theta = single(&rows.take(&halves[0]), at).parameters();
                let expected = match classes {
                    None => 2.0 * LinearCost::squared_error(&held, 0.0, &run).unwrap().at(&theta).unwrap(),
                    Some(_) => LinearCost::log_loss(&held, 0.0, &run).unwrap().at(&theta).unwrap(),
                };
                assert_close(&[*loss], &[expected], 1e-4);
            }
            assert!(0 < found.best && found.best < path.penalties.len() - 1, "{:?}", found.losses);
            assert_close(found.model.coefficients(), single(&rows, found.best).coefficients(), 1e-4);
        }
    }
}

#[test]
fn leaving_one_out_equals_refitting_without_that_row() {
    for (columns, intercept) in [(4, true), (30, true), (4, false)] {
        let rows = labelled(dense(12, columns), None);
        let refitted = (0..12).map(|row| {
            let others = rows.take(&Vec::from_iter((0..12).filter(|&other| other != row)));
            let model = fit(&others, Penalty { l1: 0.0, l2: 0.7 }, intercept);
            rows.target().numbers()[row] - model.predict(rows.x()).unwrap()[row]
        });
        assert_close(
            &leave_one_out(&rows, &[0.7], intercept, &Run::new()).unwrap()[0],
            &Vec::from_iter(refitted),
            1e-9,
        );
    }
}
