//! Learning from partitions gives what one machine does, whenever the sites are replaced.

use std::sync::atomic::{AtomicUsize, Ordering};

use schuss_core::{AnyLearner, AnyModel, Learner, Matrix, Model, Output, Result, Rng, Rows, Run};
use schuss_learn::cluster::KMeans;
use schuss_learn::distributed::{Cluster, InProcess, Site, fit, merge};
use schuss_learn::linear::{LinearRegression, LogisticRegression, Sgd};
use schuss_learn::tree::GradientBoosting;

/// Rows whose first column is a category, with so many classes or else a number.
fn table(height: usize, width: usize, classes: Option<usize>) -> Rows<'static> {
    let mut rng = Rng::new(1);
    let cell = |at: usize| if at.is_multiple_of(width) { rng.below(7) as f64 } else { rng.normal() };
    let x = Vec::from_iter((0..height * width).map(cell));
    let y = Vec::from_iter(x.chunks(width).map(|row| row[0] % 3.0 + row[1] * row[width - 1] + row[2] + rng.normal()));
    let rows = Rows::new(Matrix::new(height, width, x).unwrap());
    match classes {
        Some(count) => rows.with_classes(Vec::from_iter(y.iter().map(|&y| (y as u32).min(count as u32 - 1)))),
        None => rows.with_numbers(y),
    }
    .unwrap()
}

/// Five partitions on three sites, which are replaced before every so many questions.
struct Unsteady(InProcess<'static>, usize, AtomicUsize);

impl Unsteady {
    fn new(rows: &Rows<'_>, every: usize) -> Self {
        let ends = [0, 1, 1, rows.len() / 3, rows.len() - 40, rows.len()];
        let partitions = ends.windows(2).map(|ends| rows.take(&Vec::from_iter(ends[0]..ends[1])));
        Self(InProcess::new(partitions.collect(), 3), every, AtomicUsize::new(1))
    }
}

impl Cluster for Unsteady {
    fn ask(&self, question: Vec<u8>) -> Result<Vec<u8>> {
        if self.2.fetch_add(1, Ordering::Relaxed).is_multiple_of(self.1) {
            self.0.forget();
        }
        self.0.ask(question)
    }
}

fn assert_alike(learner: impl Learner, rows: &Rows<'_>, want: Output, every: usize) {
    let (learner, run) = (AnyLearner::new(learner), Run::new().with_seed(7));
    let outputs = |model: AnyModel| model.apply(want, rows.x(), &run).unwrap().into_vec();
    let there = outputs(fit(&learner, &Unsteady::new(rows, every), None, &run).unwrap());
    let here = outputs(learner.fit_with(rows, &run).unwrap());
    let gap = there.iter().zip(&here).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!(gap < 1e-6, "{learner}: {gap}");
}

#[test]
fn boosting_grows_the_same_trees() {
    let few = GradientBoosting::new().rounds(4);
    for (classes, every) in [(None, 3), (Some(2), 7), (Some(3), 5)] {
        let rows = table(1500, 70, classes).with_categorical(vec![0]).unwrap();
        let weighted = rows.clone().with_weights(Vec::from_iter((0..1500).map(|row| f64::from(row % 4)))).unwrap();
        assert_alike(few.clone().patience(2).split_column_share(0.4), &rows, Output::Scores, every);
        assert_alike(few.clone().depth(4).leaves(9).random_thresholds(true), &weighted, Output::Scores, every);
    }
    // The bins come from a sample of so many rows.
    assert_alike(few.leaves(5).patience(1), &table(130_000, 3, Some(2)), Output::Scores, 1000);
}

#[test]
fn linear_models_and_clusters_are_the_same_at_any_tolerance() {
    for classes in [2, 4] {
        let rough = LogisticRegression::new().tolerance(1e-3);
        assert_alike(rough, &table(20_000, 8, Some(classes)), Output::Probabilities, 2);
    }
    assert_alike(LinearRegression::new().l2(0.5), &table(60, 90, None), Output::Prediction, 2);
    assert_alike(KMeans::new().clusters(9).restarts(2), &table(900, 3, None), Output::Embedding, 5);
}

#[test]
fn what_needs_all_rows_and_what_is_no_question_are_refused() {
    let rows = table(100, 3, None);
    let error = fit(&AnyLearner::new(Sgd::new()), &Unsteady::new(&rows, 9), None, &Run::new()).unwrap_err();
    assert!(error.message().starts_with("sgd needs all rows on one machine"));
    let old = b"\x050.0.1\x05count\x00";
    let error = Site::default().answer(old, &vec![(0, 0, rows)], &Run::new()).unwrap_err();
    assert!(error.message().contains("from schuss 0.0.1") && merge(&[200], &[]).is_err());
}
