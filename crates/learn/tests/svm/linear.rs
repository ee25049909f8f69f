//! The linear solver against the kernel solver, optimality conditions and invariances.

use schuss_core::{Event, Learner, Matrix, Model, Output, Rng, Rows, Run, Target};
use schuss_learn::svm::{Kernel, LinearMachine, LinearSvm, Loss, Svm};
use schuss_testing::assert_close;

use super::{output, remade, sample, targets};

/// Fits, and fails on any warning.
fn converged(learner: &LinearSvm, rows: &Rows<'_>) -> LinearMachine {
    let run = Run::new().with_sink(|event| assert!(!matches!(event, Event::Warning(_)), "{event:?}"));
    learner.fit_with(rows, &run).unwrap()
}

/// Rows like texts: each has ten of 2,000 columns, of length 1, and the earlier columns mean class 1.
fn wide(count: usize) -> Rows<'static> {
    let mut rng = Rng::new(1);
    let indices: Vec<u32> = (0..count).flat_map(|_| rng.sample(2000, 10)).map(|column| column as u32).collect();
    let classes: Vec<u32> = indices.chunks(10).map(|row| u32::from(row.iter().sum::<u32>() < 9500)).collect();
    let offsets: Vec<usize> = (0..=count).map(|row| 10 * row).collect();
    let x = Matrix::sparse(2000, offsets, indices, vec![0.1_f64.sqrt(); 10 * count]).unwrap();
    Rows::new(x).with_classes(classes).unwrap()
}

#[test]
fn the_hinge_gives_the_kernel_solvers_plane() {
    for (rows, c) in [(sample(400, 2, 1), 0.05), (sample(400, 2, 2), 20.0), (sample(400, 0, 3), 1.0), (wide(600), 1.0)]
    {
        let kernel = Svm::new().kernel(Kernel::Linear).c(c).tolerance(1e-9).probabilities(false).fit(&rows).unwrap();
        let expected = output(&kernel, Output::Scores, &rows);
        for (tolerance, error) in [(1e-4, 2e-3), (1e-10, 1e-7)] {
            let model = converged(&LinearSvm::new().loss(Loss::Hinge).c(c).tolerance(tolerance), &rows);
            assert_close(&output(&model, Output::Scores, &rows), &expected, error);
        }
    }
}

#[test]
fn the_squared_hinge_has_no_slope_left() {
    let unscaled = remade(&sample(300, 2, 4), false, |column, x| x * [1e3, 1e-2, 1.0, 50.0, 1.0][column]);
    for (rows, intercept) in
        [(unscaled, true), (sample(300, 0, 5), true), (sample(300, 0, 5), false), (wide(500), true)]
    {
        let model =
            converged(&LinearSvm::new().c(2.0).intercept(intercept).scale_target(false).tolerance(1e-11), &rows);
        let shortfall = |(f, y): (&f64, f64)| match rows.target() {
            Target::Numbers(_) => ((y - f).abs() - 0.1).max(0.0).copysign(y - f),
            _ => y * (1.0 - y * f).max(0.0),
        };
        let pulls: Vec<f64> = output(&model, Output::Scores, &rows).iter().zip(targets(&rows)).map(shortfall).collect();
        let weight = |column| pulls.iter().enumerate().map(|(row, pull)| 4.0 * pull * rows.x().get(row, column)).sum();
        assert_close(model.coefficients(), &(0..rows.x().columns()).map(weight).collect::<Vec<_>>(), 1e-6);
        assert!(if intercept { pulls.iter().sum::<f64>().abs() < 1e-7 } else { model.intercepts() == [0.0] });
    }
}

#[test]
fn a_tiny_cost_leaves_the_median() {
    let rows = remade(&sample(201, 0, 1), false, |_, x| 30.0 * x);
    let mut sorted = targets(&rows);
    sorted.sort_by(f64::total_cmp);
    for c in [1e-9, 1e-14] {
        let model = converged(&LinearSvm::new().loss(Loss::Hinge).epsilon(0.0).c(c), &rows);
        assert!(model.predict(rows.x()).unwrap().iter().all(|y| (y - sorted[100]).abs() < 1e-3));
    }
}

#[test]
fn wide_sparse_rows_need_few_passes() {
    let model = converged(&LinearSvm::new(), &wide(1000));
    assert!(model.history().unwrap().iterations < 40, "{:?}", model.history());
}

#[test]
fn a_column_far_from_the_origin_changes_nothing() {
    let near = sample(150, 3, 4);
    for (loss, sparse) in [Loss::Hinge, Loss::SquaredHinge].into_iter().flat_map(|l| [(l, false), (l, true)]) {
        let far = remade(&near, sparse, |column, x| if column == 0 { x + 1.7e9 } else { x });
        let scores =
            |rows| output(&converged(&LinearSvm::new().loss(loss).tolerance(1e-8), rows), Output::Scores, rows);
        assert_close(&scores(&far), &scores(&near), 1e-5);
    }
}

#[test]
fn probabilities_are_near_the_truth_and_agree_with_the_prediction() {
    for classes in [2, 4] {
        let (model, test) = (converged(&LinearSvm::new(), &sample(600, classes, 7)), sample(2000, classes, 8));
        let (predicted, mut error) = (model.predict(test.x()).unwrap(), 0.0);
        for (row, p) in output(&model, Output::Probabilities, &test).chunks(classes).enumerate() {
            let winner = predicted[row] as usize;
            assert!((0..classes).all(|class| class == winner || p[class] < p[winner]));
            let odds = |class| (1.5 * test.x().get(row, class)).exp();
            error += (p[winner] - odds(winner) / (0..classes).map(odds).sum::<f64>()).abs() / 2000.0;
        }
        assert!(error < 0.05, "{error}");
    }
}

#[test]
fn each_class_is_set_against_the_rest_and_one_without_rows_is_never_predicted() {
    let (rows, learner) = (sample(150, 3, 6), LinearSvm::new().tolerance(1e-9));
    let with_gaps = Target::Classes { codes: (0..150).map(|row| [0, 2, 3][row % 3]).collect(), count: 5 };
    let model = converged(&learner, &rows.clone().with_target(with_gaps).unwrap());
    let alone = rows.clone().with_classes((0..150).map(|row| u32::from(row % 3 == 1)).collect::<Vec<_>>()).unwrap();
    let shared: Vec<f64> = output(&model, Output::Scores, &rows).into_iter().skip(2).step_by(5).collect();
    assert_close(&shared, &output(&converged(&learner, &alone), Output::Scores, &rows), 1e-12);
    assert!(output(&model, Output::Probabilities, &rows).chunks(5).all(|p| p[1] == 0.0 && p[4] == 0.0));
}

#[test]
fn bad_input_is_refused_and_a_limit_is_told() {
    let rows = sample(60, 2, 1);
    assert!(LinearSvm::new().fit(&remade(&rows, false, |_, x| x * 1e200)).unwrap_err().message().contains("too large"));
    let uncalibrated = converged(&LinearSvm::new().probabilities(false), &rows);
    assert!(uncalibrated.probabilities(rows.x()).unwrap_err().to_string().contains("probabilities=true"));
    let (sender, warnings) = std::sync::mpsc::channel();
    let run = Run::new().with_sink(move |event| sender.send(format!("{event:?}")).unwrap());
    LinearSvm::new().max_iterations(1).fit_with(&rows, &run).unwrap();
    assert!(warnings.try_recv().unwrap().contains("raise max_iterations"));
}
