//! One suite for every learner. Its abilities choose its checks, so a false claim fails.

use schuss::prelude::*;
use schuss::{AnyLearner, AnyModel, Archive, Array, Order, Output, Rng, Target, Task, catalogue};

use super::quiet;

const COLUMNS: usize = 4;

/// Learners whose default draws or shuffles rows, and so cannot treat a weight as copies.
const SAMPLING_ROWS: &[&str] = &[
    "kmeans",
    "mini_batch_kmeans",
    "forest",
    "network",
    "sgd",
    "target_encoding",
    "anomalies",
    "isolation_forest",
    "neighbor_distance",
];

/// A learner on one of its tasks.
struct Case {
    learner: AnyLearner,
    task: Task,
    classes: u32,
}

fn cases() -> Vec<Case> {
    let of = |learner: AnyLearner| {
        let tasks = learner.abilities().tasks.iter().flat_map(|&task| match task {
            Task::Classification => vec![(task, 2), (task, 3)],
            // Without a target, neighbours are only an index to search, which has no output.
            Task::Unsupervised if learner.name() == "neighbors" => vec![],
            _ => vec![(task, 0)],
        });
        tasks.map(|(task, classes)| Case { learner: learner.clone(), task, classes }).collect::<Vec<_>>()
    };
    catalogue::learners().into_iter().flat_map(of).collect()
}

/// Small whole numbers, half of them zero, which every precision and layout holds exactly.
fn values(count: usize) -> Vec<f64> {
    let mut rng = Rng::new(1);
    (0..count * COLUMNS).map(|_| (rng.below(2) * (1 + rng.below(9))) as f64 / 4.0).collect()
}

fn dense(count: usize) -> Matrix<'static> {
    Matrix::new(count, COLUMNS, values(count)).unwrap()
}

impl Case {
    /// Rows with features `x`, and a target that follows [`values`] with some noise.
    fn rows<'a>(&self, x: Matrix<'a>) -> Rows<'a> {
        let mut rng = Rng::new(2);
        let y: Vec<f64> = values(x.rows()).chunks(COLUMNS).map(|row| row[0] - row[1] + 0.3 * rng.normal()).collect();
        let class = |y: &f64| u32::from(*y > -0.3) + u32::from(self.classes > 2 && *y > 0.5);
        let target = match self.task {
            Task::Classification => {
                Target::Classes { codes: y.iter().map(class).collect(), count: self.classes as usize }
            }
            _ => Target::Numbers(y.into()),
        };
        Rows::new(x).with_target(target).unwrap()
    }

    fn fit(&self, rows: &Rows<'_>) -> AnyModel {
        self.learner.fit_with(rows, &quiet()).unwrap_or_else(|error| panic!("{self}: {error}"))
    }

    /// The finest output that the task has.
    fn output(&self, model: &AnyModel, x: &Matrix<'_>) -> schuss::Result<Vec<f64>> {
        let want = match self.task {
            Task::Classification => Output::Scores,
            Task::Regression => Output::Prediction,
            Task::Unsupervised => Output::Embedding,
        };
        Ok(model.apply(want, x, &quiet())?.into_vec())
    }

    /// Iterative solvers stop within their tolerance, and so do not agree to the last digits.
    #[track_caller]
    fn assert_alike(&self, a: &AnyModel, b: &AnyModel, x: &Matrix<'_>) {
        let (a, b) = (self.output(a, &dense(x.rows())).unwrap(), self.output(b, x).unwrap());
        let scale = a.iter().fold(1.0, |scale: f64, value| scale.max(value.abs()));
        let gap = a.iter().zip(&b).fold(0.0, |gap: f64, (a, b)| gap.max((a - b).abs()));
        assert!(a.len() == b.len() && gap <= 1e-4 * scale, "{self}: they differ by {gap}");
    }

    fn solved_tightly(mut self) -> Self {
        if self.learner.get("tolerance").and_then(|value| value.as_number()).is_some_and(|value| value > 1e-10) {
            self.learner.set("tolerance", &1e-10.into()).unwrap();
        }
        self
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} for {} of {} classes", self.learner, self.task, self.classes)
    }
}

#[test]
fn every_parameter_is_documented_and_takes_its_own_default() {
    for mut learner in catalogue::learners() {
        assert_eq!(catalogue::learner(learner.name()).unwrap().about(), learner.about());
        for spec in learner.specs() {
            assert!(spec.doc.ends_with('.'), "{learner}: {}", spec.name);
            learner.set(spec.name, &spec.default).unwrap();
        }
    }
}

#[test]
fn a_supervised_model_beats_the_baseline_and_its_classes_agree_with_its_probabilities() {
    for case in cases().into_iter().filter(|case| case.task != Task::Unsupervised) {
        let rows = case.rows(dense(400));
        let predictions = schuss::Predictions::of(&case.fit(&rows), rows.x(), &quiet()).unwrap();
        let baseline = schuss::Predictions::baseline(rows.target(), None).take(&[0; 400]);
        let error = |predictions| {
            let metric = if case.task == Task::Regression { Metric::Rmse } else { Metric::ErrorRate };
            schuss::validation::score(&rows, predictions, metric).unwrap()
        };
        assert!(error(&predictions) < 0.7 * error(&baseline), "{case}");
        if case.task == Task::Classification {
            for (row, class) in case.fit(&rows).predict(rows.x()).unwrap().into_iter().enumerate() {
                let p = predictions.row(row);
                assert!(
                    (p.iter().sum::<f64>() - 1.0).abs() < 1e-6 && p.iter().all(|&other| other <= p[class as usize]),
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn a_loaded_model_gives_the_same_bits_for_a_row_wherever_it_stands() {
    for case in cases() {
        let (x, model) = (dense(150), case.fit(&case.rows(dense(150))));
        let loaded = catalogue::open(&Archive::from_bytes(&model.to_archive().to_bytes().unwrap()).unwrap()).unwrap();
        let alone: Vec<f64> = (0..150).flat_map(|row| case.output(&loaded, &x.take(&[row])).unwrap()).collect();
        assert!(case.output(&model, &x).unwrap() == alone && case.output(&loaded, &x).unwrap() == alone, "{case}");
        assert!(case.output(&model, &x.take(&[])).unwrap().is_empty(), "{case}");
    }
}

#[test]
fn a_model_with_a_shortened_array_is_refused_or_works() {
    for case in cases() {
        let archive = case.fit(&case.rows(dense(60))).to_archive();
        for (name, array) in archive.arrays() {
            let archive = archive.clone();
            let altered = match array {
                Array::F64(values) => archive.with_array(name, values[values.len() / 2..].to_vec()),
                Array::F32(values) => archive.with_array(name, values[values.len() / 2..].to_vec()),
                Array::U32(values) => archive.with_array(name, values[values.len() / 2..].to_vec()),
                Array::U8(values) => archive.with_array(name, values[values.len() / 2..].to_vec()),
            };
            let result = catalogue::open(&altered).and_then(|model| case.output(&model, &dense(60)));
            assert!(
                result.is_err() || result.is_ok_and(|output| output.iter().all(|value| value.is_finite())),
                "{case}: {name}"
            );
        }
    }
}

#[test]
fn any_number_of_threads_gives_the_same_file() {
    for case in cases().into_iter().filter(|case| case.classes != 2) {
        let rows =
            case.rows(dense(if case.learner.abilities().reach == schuss::Reach::AllRows { 700 } else { 34_000 }));
        let mut learner = case.learner.clone();
        for name in
            ["rounds", "epochs", "restarts", "kept_rows"].into_iter().filter(|name| case.learner.get(name).is_some())
        {
            learner.set(name, &2_usize.into()).unwrap();
        }
        let file =
            |threads| learner.fit_with(&rows, &quiet().with_threads(threads)).unwrap().to_archive().to_bytes().unwrap();
        assert!(file(1) == file(3), "{case}");
    }
}

#[test]
fn precision_order_and_sparsity_do_not_change_the_model() {
    let (count, all) = (120, values(120));
    let single = Matrix::new(count, COLUMNS, all.iter().map(|&value| value as f32).collect::<Vec<_>>()).unwrap();
    let by_column: Vec<f64> = (0..all.len()).map(|at| all[at % count * COLUMNS + at / count]).collect();
    let stored: (Vec<u32>, Vec<f64>) =
        all.iter().enumerate().filter(|pair| *pair.1 != 0.0).map(|(at, v)| ((at % COLUMNS) as u32, *v)).unzip();
    let offsets: Vec<usize> =
        (0..=count).map(|row| all[..row * COLUMNS].iter().filter(|&&value| value != 0.0).count()).collect();
    let layouts = [
        single,
        Matrix::dense(count, COLUMNS, Order::ColumnMajor, by_column).unwrap(),
        Matrix::sparse(COLUMNS, offsets, stored.0, stored.1).unwrap(),
    ];
    for case in cases().into_iter().map(Case::solved_tightly) {
        let plain = case.fit(&case.rows(dense(count)));
        for x in layouts.iter().filter(|x| !x.is_sparse() || case.learner.abilities().sparse) {
            case.assert_alike(&plain, &case.fit(&case.rows(x.view())), x);
        }
    }
}

#[test]
fn a_weight_counts_as_that_many_copies() {
    let copies: Vec<usize> = (0..120).flat_map(|row| std::iter::repeat_n(row, row % 4)).collect();
    for case in cases().into_iter().map(Case::solved_tightly) {
        let declared = case.learner.abilities().weights_equal_copies;
        assert!(declared || SAMPLING_ROWS.contains(&case.learner.name()), "{case} must treat weights as copies");
        if declared {
            let rows = case.rows(dense(120));
            let weighted =
                rows.clone().with_weights((0..120).map(|row| f64::from(row % 4)).collect::<Vec<_>>()).unwrap();
            case.assert_alike(&case.fit(&rows.take(&copies)), &case.fit(&weighted), &dense(120));
        }
    }
}

#[test]
fn empty_constant_and_non_finite_input_gets_an_error_or_a_right_answer() {
    for case in cases() {
        let fit = |x: Matrix<'_>| case.learner.fit_with(&case.rows(x), &quiet());
        assert!(fit(dense(0)).is_err(), "{case}");
        let constant = Matrix::new(60, COLUMNS, vec![0.1; 60 * COLUMNS]).unwrap();
        if let Ok(model) = fit(constant.view()) {
            let output = case.output(&model, &constant).unwrap();
            assert!(
                output.iter().all(|value| value.is_finite())
                    && output[..output.len() / 2] == output[output.len() / 2..],
                "{case}"
            );
        }
        for bad in [f64::NAN, f64::INFINITY] {
            let mut spoilt = values(60);
            spoilt[17 * COLUMNS + 1] = bad;
            let x = Matrix::new(60, COLUMNS, spoilt).unwrap();
            let takes_gaps = case.learner.abilities().missing;
            for result in
                [fit(x.view()).and_then(|model| case.output(&model, &x)), case.output(&fit(dense(60)).unwrap(), &x)]
            {
                match result {
                    Err(error) => {
                        assert!(error.message().contains("row 17") && !(takes_gaps && bad.is_nan()), "{case}: {error}")
                    }
                    // A transformer that takes gaps may leave them as gaps.
                    Ok(output) => assert!(
                        takes_gaps && (case.task == Task::Unsupervised || output.iter().all(|v| v.is_finite())),
                        "{case}"
                    ),
                }
            }
        }
    }
}

#[test]
fn a_cancelled_run_stops() {
    let run = quiet();
    run.cancel();
    for case in cases() {
        let error = case.learner.fit_with(&case.rows(dense(60)), &run).expect_err(&case.to_string());
        assert_eq!(error.kind(), schuss::ErrorKind::Cancelled, "{case}");
    }
}
