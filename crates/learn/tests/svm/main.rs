//! Support vector machines against optimality conditions and invariances.

mod linear;
mod special_kernels;

use std::sync::{Arc, Mutex};

use schuss_core::{Archive, Array, ErrorKind, Event, Learner, Matrix, Model, Output, Rng, Rows, Run, Target};
use schuss_kernels::distances::{Compressed, Features};
use schuss_learn::svm::{Kernel, KernelFunction, KernelMachine, Svm};
use schuss_testing::assert_close;

const KERNELS: [Kernel; 3] = [Kernel::Gaussian, Kernel::Linear, Kernel::Polynomial];

/// Row `i` has class `i % classes` and lies 1.5 along that axis. With no classes, it has a number.
fn sample(rows: usize, classes: usize, seed: u64) -> Rows<'static> {
    let mut rng = Rng::new(seed);
    let cell = |at: usize| match at % 5 == 4 && rng.below(2) == 0 {
        true => 0.0,
        false => (rng.normal() * 1024.0).round() / 1024.0 + 1.5 * f64::from(at % 5 == at / 5 % classes.max(1)),
    };
    let values: Vec<f64> = (0..rows * 5).map(cell).collect();
    let target = match classes {
        0 => Target::Numbers(values.chunks(5).map(|x| x[0].sin() + x[1] + 0.3 * rng.normal()).collect()),
        count => Target::Classes { codes: (0..rows).map(|row| (row % count) as u32).collect(), count },
    };
    Rows::new(Matrix::new(rows, 5, values).unwrap()).with_target(target).unwrap()
}

fn remade(rows: &Rows<'_>, sparse: bool, change: impl Fn(usize, f64) -> f64) -> Rows<'static> {
    let columns = rows.x().columns();
    let values: Vec<f64> = (0..).zip(rows.x().view().into_vec()).map(|(at, x)| change(at % columns, x)).collect();
    let Compressed { offsets, indices, values: stored } = Compressed::new(Features::Dense(&values), columns);
    let x = if sparse {
        Matrix::sparse(columns, offsets, indices, stored)
    } else {
        Matrix::new(rows.len(), columns, values)
    };
    Rows::new(x.unwrap()).with_target(rows.target().take(&(0..rows.len()).collect::<Vec<_>>())).unwrap()
}

fn output(model: &impl Model, want: Output, rows: &Rows<'_>) -> Vec<f64> {
    model.apply(want, rows.x(), &Run::new()).unwrap().into_vec()
}

/// The decision values, and the probabilities if there are any.
fn everything(model: &KernelMachine, rows: &Rows<'_>) -> Vec<f64> {
    let probabilities = model.classes().map(|_| output(model, Output::Probabilities, rows));
    [output(model, Output::Embedding, rows), probabilities.unwrap_or_default()].concat()
}

/// The numbers, or ±1 for two classes.
fn targets(rows: &Rows<'_>) -> Vec<f64> {
    match rows.target() {
        Target::Classes { codes, .. } => codes.iter().map(|&code| 2.0 * f64::from(code) - 1.0).collect(),
        Target::Numbers(numbers) => numbers.to_vec(),
        Target::None => unreachable!(),
    }
}

fn errors(model: &KernelMachine, rows: &Rows<'_>) -> f64 {
    output(model, Output::Scores, rows).iter().zip(targets(rows)).filter(|&(f, y)| f * y <= 0.0).count() as f64
}

fn accuracy(model: &KernelMachine, rows: &Rows<'_>) -> f64 {
    100.0 - 100.0 * errors(model, rows) / rows.len() as f64
}

/// Only at the optimum does the primal objective fall to the dual one.
#[test]
fn the_duality_gap_closes() {
    for (kernel, classes) in KERNELS.into_iter().flat_map(|kernel| [(kernel, 2), (kernel, 0)]) {
        let (rows, c, epsilon) = (sample(900, classes, 1), 2.0, if classes == 0 { 0.2 } else { 0.0 });
        let learner = Svm::new().kernel(kernel).c(c).gamma(0.2).coef0(1.0).epsilon(epsilon).scale_target(false);
        let model = learner.tolerance(1e-7).probabilities(false).fit(&rows).unwrap();
        let (x, y, b) = (rows.x().view().into_vec(), targets(&rows), model.intercepts()[0]);
        let likeness = |i: usize, j: usize| {
            let columns = (0..5).map(|k| (x[i * 5 + k], x[j * 5 + k]));
            match kernel {
                Kernel::Gaussian => (-0.2 * columns.map(|(a, b)| (a - b).powi(2)).sum::<f64>()).exp(),
                Kernel::Linear => columns.map(|(a, b)| a * b).sum(),
                _ => (0.2 * columns.map(|(a, b)| a * b).sum::<f64>() + 1.0).powi(3),
            }
        };
        let support = || model.support_indices().iter().map(|&s| s as usize).zip(model.dual_coefficients());
        assert!(support().all(|(s, a)| a.abs() <= c && (classes == 0 || a * y[s] > 0.0)));
        assert!(model.dual_coefficients().iter().sum::<f64>().abs() < 1e-9);
        let f: Vec<f64> = (0..900).map(|i| support().map(|(s, a)| a * likeness(i, s)).sum::<f64>() + b).collect();
        assert_close(&output(&model, Output::Scores, &rows), &f, 1e-8);

        let half_norm: f64 = support().map(|(s, a)| a * (f[s] - b) / 2.0).sum();
        let loss = |(f, y): (&f64, &f64)| if classes == 0 { (y - f).abs() - epsilon } else { 1.0 - y * f }.max(0.0);
        let dual = support().map(|(s, a)| a * y[s] - epsilon * a.abs()).sum::<f64>() - half_norm;
        assert_close(&[half_norm + c * f.iter().zip(&y).map(loss).sum::<f64>()], &[dual], 1e-7);
    }
}

/// The widest gap between two slopes of the dual that should be in order, for two classes.
fn violation(model: &KernelMachine, rows: &Rows<'_>, c: f64) -> f64 {
    let mut coefficients = vec![0.0; rows.len()];
    model.support_indices().iter().zip(model.dual_coefficients()).for_each(|(&s, &a)| coefficients[s as usize] = a);
    let (mut top, mut bottom) = (f64::MIN, f64::MAX);
    for ((f, y), a) in output(model, Output::Scores, rows).into_iter().zip(targets(rows)).zip(coefficients) {
        top = if a < (c * y).max(0.0) { top.max(y - f) } else { top };
        bottom = if a > (c * y).min(0.0) { bottom.min(y - f) } else { bottom };
    }
    top - bottom
}

#[test]
fn a_solution_from_single_precision_is_within_the_tolerance_in_double() {
    // Two far groups round badly from any origin.
    let near = sample(640, 2, 12);
    let apart = remade(&near, false, |column, x| if column == 3 { x + 50.0 * x.signum() } else { x });
    for (rows, kernel, c) in
        [(&near, Kernel::Gaussian, 1.0), (&apart, Kernel::Gaussian, 20.0), (&apart, Kernel::Linear, 0.1)]
    {
        let model = Svm::new().kernel(kernel).gamma(0.5).c(c).probabilities(false).fit(rows).unwrap();
        let found = violation(&model, rows, c);
        assert!(found <= 1e-3, "{kernel:?}, c = {c}: {found}");
    }
}

#[test]
fn costly_rows_give_the_same_bits_whether_kept_or_not() {
    let mut rng = Rng::new(13);
    let x = Matrix::new(620, 200, (0..620 * 200).map(|_| rng.normal()).collect::<Vec<_>>()).unwrap();
    let rows = Rows::new(x).with_classes((0..620).map(|row| row % 2).collect::<Vec<u32>>()).unwrap();
    let fit = |cache| Svm::new().probabilities(false).cache_megabytes(cache).fit(&rows).unwrap();
    let model = fit(0.0);
    assert!(violation(&model, &rows, 1.0) <= 1e-3);
    assert!([0.5, 200.0].iter().all(|&cache| fit(cache).to_archive() == model.to_archive()));
}

#[test]
fn long_rows_reach_the_optimum_and_gamma_of_sparse_ones() {
    let mut rng = Rng::new(14);
    let x = Matrix::new(130, 520, (0..130 * 520).map(|_| rng.normal() as f32).collect::<Vec<_>>()).unwrap();
    let single = Rows::new(x).with_classes((0..130).map(|row| row % 2).collect::<Vec<u32>>()).unwrap();
    let [double, sparse] = [false, true].map(|sparse| remade(&single, sparse, |_, x| x));
    for (kernel, rows) in KERNELS.into_iter().zip([&single, &double, &single]) {
        let learner = Svm::new().kernel(kernel).tolerance(1e-9).probabilities(false);
        let scores = |rows| output(&learner.fit(rows).unwrap(), Output::Scores, &double);
        assert_close(&scores(rows), &scores(&sparse), 1e-7);
        assert!(violation(&learner.tolerance(1e-3).fit(rows).unwrap(), rows, 1.0) <= 1e-3);
    }
}

#[test]
fn weights_equal_copies_and_sparse_equals_dense() {
    for (kernel, classes) in KERNELS.into_iter().flat_map(|kernel| [0, 2, 3].map(|classes| (kernel, classes))) {
        let (rows, learner) = (sample(120, classes, 2), Svm::new().kernel(kernel).tolerance(1e-9));
        let mut copies: Vec<usize> = (0..120).flat_map(|row| vec![row; row % 5 % 4]).collect();
        Rng::new(3).shuffle(&mut copies);
        let expected = learner.fit(&rows.take(&copies)).unwrap();
        for sparse in [false, true] {
            let weights: Vec<f64> = (0..120).map(|row| f64::from(row % 5 % 4)).collect();
            let weighted = remade(&rows, sparse, |_, x| x).with_weights(weights).unwrap();
            let model = learner.fit(&weighted).unwrap();
            assert_close(&everything(&model, &rows), &everything(&expected, &weighted), 1e-5);
        }
    }
}

#[test]
fn a_column_far_from_the_origin_changes_nothing() {
    let near = sample(150, 2, 4);
    for (kernel, sparse) in [Kernel::Gaussian, Kernel::Linear].into_iter().flat_map(|k| [(k, false), (k, true)]) {
        let far = remade(&near, sparse, |column, x| if column == 0 { x + 1.7e9 } else { x });
        let learner = Svm::new().kernel(kernel).tolerance(1e-8);
        let scores = |rows| output(&learner.clone().gamma(0.2).fit(rows).unwrap(), Output::Scores, rows);
        assert_close(&scores(&far), &scores(&near), 1e-6);
        assert!(accuracy(&learner.fit(&far).unwrap(), &far) > 80.0);
    }
}

#[test]
fn gamma_follows_the_variance_and_regression_the_unit() {
    let two = Rows::new(Matrix::from_rows(&[[0.0, 2.0], [4.0, 6.0]])).with_classes(vec![0, 1]).unwrap();
    assert_eq!(Svm::new().fit(&two).unwrap().kernel(), KernelFunction::Gaussian { gamma: 0.1 });

    let (rows, learner) = (sample(100, 0, 5), Svm::new().tolerance(1e-9));
    let plain = learner.fit(&rows).unwrap().predict(rows.x()).unwrap();
    for unit in [1e-9, 1e6] {
        let convert = |numbers: &[f64]| numbers.iter().map(|y| unit * (y + 50.0)).collect::<Vec<_>>();
        let model = learner.fit(&rows.clone().with_numbers(convert(&targets(&rows))).unwrap()).unwrap();
        assert_close(&model.predict(rows.x()).unwrap(), &convert(&plain), 1e-8);
    }
}

#[test]
fn each_pair_of_present_classes_has_its_own_machine() {
    let (rows, codes) = (sample(150, 3, 6), [0, 2, 3]);
    let with_gaps = Target::Classes { codes: (0..150).map(|row| codes[row % 3]).collect(), count: 5 };
    let learner = Svm::new().gamma(0.2);
    let model = learner.fit(&rows.clone().with_target(with_gaps).unwrap()).unwrap();
    let decisions = output(&model, Output::Embedding, &rows);
    for (machine, (a, b)) in [(0, 1), (0, 2), (1, 2)].into_iter().enumerate() {
        let members: Vec<usize> = (0..150).filter(|row| row % 3 == a || row % 3 == b).collect();
        let alone = learner.fit(&rows.take(&members)).unwrap();
        let shared: Vec<f64> = decisions.iter().copied().skip(machine).step_by(3).collect();
        assert_close(&shared, &output(&alone, Output::Embedding, &rows), 1e-12);
    }
    let predicted = model.predict(rows.x()).unwrap();
    assert!((0..150).filter(|&row| predicted[row] == f64::from(codes[row % 3])).count() > 110);
    assert!(output(&model, Output::Probabilities, &rows).chunks(5).all(|p| p[1] == 0.0 && p[4] == 0.0));
}

#[test]
fn probabilities_are_near_the_truth_and_agree_with_the_prediction() {
    for classes in [2, 4] {
        let test = sample(2000, classes, 8);
        let truth = |row: usize| {
            let odds = |class| (1.5 * test.x().get(row, class)).exp();
            odds(row % classes) / (0..classes).map(odds).sum::<f64>()
        };
        let least_loss = (0..2000).map(|row| -truth(row).ln()).sum::<f64>() / 2000.0;
        // The second fits its training rows almost perfectly, so only held-out rows can calibrate it.
        for (learner, most_loss) in
            [(Svm::new(), 1.2 * least_loss), (Svm::new().c(100.0).gamma(1.0), (classes as f64).ln())]
        {
            let model = learner.fit(&sample(600, classes, 7)).unwrap();
            let (predicted, mut loss, mut overconfidence) = (model.predict(test.x()).unwrap(), 0.0, 0.0);
            for (row, p) in output(&model, Output::Probabilities, &test).chunks(classes).enumerate() {
                let winner = predicted[row] as usize;
                assert!((0..classes).all(|class| class == winner || p[class] < p[winner]));
                assert_close(&[p.iter().sum()], &[1.0], 1e-14);
                overconfidence += (p[winner] - f64::from(winner == row % classes)) / 2000.0;
                loss -= p[row % classes].ln() / 2000.0;
            }
            assert!(loss < most_loss, "{loss} against {most_loss}");
            assert!(overconfidence < 0.05, "{overconfidence}");
        }
    }
}

#[test]
fn unscaled_columns_end_with_one_warning() {
    let mut rng = Rng::new(9);
    let x = Matrix::new(40, 2, (0..80).map(|_| 1e5 * rng.normal()).collect::<Vec<_>>()).unwrap();
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let heard = warnings.clone();
    let run = Run::new().with_sink(move |event| {
        if let Event::Warning(warning) = event {
            heard.lock().unwrap().push(warning.message.clone());
        }
    });
    let learner = Svm::new().kernel(Kernel::Linear).probabilities(false);
    learner.fit_with(&sample(40, 2, 9), &run).unwrap();
    learner.fit_with(&Rows::new(x).with_classes([0, 1].repeat(20)).unwrap(), &run).unwrap();
    assert!(matches!(&warnings.lock().unwrap()[..], [only] if only.contains("scale the columns")));
}

#[test]
fn constant_input_gets_the_constant_answer() {
    for kernel in KERNELS {
        let (x, learner) = (Matrix::from_rows(&[[0.1, 0.1]; 7]), Svm::new().kernel(kernel));
        let model = learner.fit(&Rows::new(x.view()).with_classes(vec![0, 1, 1, 0, 1, 1, 1]).unwrap()).unwrap();
        assert_eq!(model.predict(&x).unwrap(), [1.0; 7]);
        assert!((model.probabilities(&x).unwrap().get(0, 1) - 5.0 / 7.0).abs() < 0.05);
        let rows = sample(7, 0, 1).with_numbers(vec![0.3; 7]).unwrap();
        let model = KernelMachine::from_archive(&learner.fit(&rows).unwrap().to_archive()).unwrap();
        assert_eq!(model.predict(rows.x()).unwrap(), [0.3; 7]);
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let rows = sample(30, 2, 1);
    for kernel in KERNELS {
        let refusal = |rows: &Rows<'_>| Svm::new().kernel(kernel).fit(rows).unwrap_err().to_string();
        assert!(refusal(&rows.take(&[])).contains("nothing to learn"));
        assert!(refusal(&rows.take(&[0, 2])).contains("only one class"));
        assert!(refusal(&remade(&rows, false, |_, _| f64::NAN)).contains("NaN"));
        assert!(refusal(&remade(&rows, false, |_, x| x * 1e200)).contains("too large"));
        assert!(refusal(&rows.take(&[0, 1].repeat(Svm::MAX_ROWS / 2 + 1))).contains("use boosting"));
    }
    let uncalibrated = Svm::new().probabilities(false).fit(&rows).unwrap();
    assert!(uncalibrated.probabilities(rows.x()).unwrap_err().to_string().contains("probabilities=true"));
    let run = Run::new();
    run.cancel();
    assert_eq!(Svm::new().fit_with(&sample(30, 0, 1), &run).unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn threads_cache_saving_and_neighbours_change_no_bit() {
    for (kernel, classes, sparse) in
        [(Kernel::Gaussian, 2, false), (Kernel::Linear, 3, true), (Kernel::Gaussian, 0, true)]
    {
        let rows = remade(&sample(1100, classes, 10), sparse, |_, x| x);
        let fit = |threads, cache| {
            Svm::new().kernel(kernel).cache_megabytes(cache).fit_with(&rows, &Run::new().with_threads(threads)).unwrap()
        };
        let model = fit(1, 0.0);
        assert!(model.to_archive() == fit(3, 0.5).to_archive() && model.to_archive() == fit(2, 200.0).to_archive());
        let bytes = model.to_archive().to_bytes().unwrap();
        let loaded = KernelMachine::from_archive(&Archive::from_bytes(&bytes).unwrap()).unwrap();
        assert_eq!(everything(&loaded, &rows), everything(&model, &rows));
        let all = model.apply(Output::Scores, rows.x(), &Run::new()).unwrap();
        assert_eq!(output(&loaded, Output::Scores, &rows.take(&[777])), all.take(&[777]).into_vec());
    }
}

#[test]
fn an_inconsistent_archive_is_refused() {
    for sparse in [false, true] {
        let rows = remade(&sample(30, 3, 1), sparse, |_, x| x);
        let archive = Svm::new().kernel(Kernel::Linear).fit(&rows).unwrap().to_archive();
        let mut broken = vec![
            archive.clone().with_field("classes", 2),
            archive.clone().with_field("classes", usize::MAX),
            archive.clone().with_field("classes", ()),
            archive.clone().with_field("inputs", 4),
            archive.clone().with_field("sparse", !sparse),
            archive.clone().with_field("kernel", KernelFunction::Gaussian { gamma: -1.0 }),
            archive.clone().with_array("present_classes", vec![0_u32, 1, 1]),
        ];
        for (name, array) in archive.arrays().iter().filter(|(name, _)| !name.ends_with("_costs")) {
            match array {
                Array::U32(values) => broken.push(archive.clone().with_array(name, values[1..].to_vec())),
                Array::F64(values) => broken.extend(
                    [values[1..].to_vec(), vec![f64::NAN; values.len()]]
                        .map(|bad| archive.clone().with_array(name, bad)),
                ),
                _ => unreachable!(),
            }
        }
        for archive in broken {
            assert!(KernelMachine::from_archive(&archive).unwrap_err().message().contains("inconsistent"));
        }
    }
}

#[test]
fn an_iteration_limit_stops_each_machine_and_is_told() {
    for (classes, machines) in [(0, 1), (2, 1), (3, 3)] {
        let rows = sample(300, classes, 1);
        let fit = |svm: Svm| {
            let warnings = Arc::new(Mutex::new(Vec::new()));
            let sink = warnings.clone();
            let run = Run::new().with_sink(move |event| {
                if let Event::Warning(warning) = event {
                    sink.lock().unwrap().push(warning.message.clone());
                }
            });
            (svm.fit_with(&rows, &run).unwrap(), warnings.lock().unwrap().concat())
        };
        let (limited, warning) = fit(Svm::new().max_iterations(7));
        assert_eq!(limited.history().unwrap().iterations, 7 * machines);
        assert!(warning.contains("raise max_iterations"));
        let (roomy, warning) = fit(Svm::new().max_iterations(100_000));
        assert_eq!((roomy.to_archive(), warning.as_str()), (fit(Svm::new()).0.to_archive(), ""));
    }
}
