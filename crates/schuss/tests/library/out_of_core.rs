//! Learners from pages, against the same learners in memory.

use std::fmt::Write;

use schuss::cluster::Distance;
use schuss::neural::Schedule;
use schuss::prelude::*;
use schuss::table::read::ReadOptions;
use schuss::tree::BoostingLoss;
use schuss::{AnyLearner, Memory, Output, Pages, Rng, Shortage, Totals, catalogue};

use crate::quiet;

const ROWS: usize = 6000;

/// Rows in order of their first column, whose last fifth follows another rule. The last column is a category's code.
fn sorted_rows(classes: Option<u32>) -> Rows<'static> {
    let mut rng = Rng::new(0);
    let row = |i: usize| [4.0 * i as f64 / ROWS as f64 - 2.0, rng.normal(), rng.normal(), rng.below(3) as f64];
    let x = Vec::from_iter((0..ROWS).map(row));
    let y = x.iter().map(|x| x[0] + x[1] * if x[0] > 1.2 { -2.0 } else { 1.0 } + x[3] / 2.0 + rng.normal() / 2.0);
    let (y, rows) = (Vec::from_iter(y), Rows::new(Matrix::from_rows(&x)));
    let rows = rows.with_weights(Vec::from_iter((0..ROWS).map(|row| (row % 4) as f64))).unwrap();
    match classes {
        Some(count) => rows.with_classes(Vec::from_iter(y.iter().map(|y| ((y + 1.0) as u32).min(count - 1)))),
        None => rows.with_numbers(Vec::from_iter(y.iter().map(|y| y + 20.0))),
    }
    .unwrap()
}

/// A sample of one row in 37, which stands for all `rows` on pages of which one is empty.
fn paged(rows: &Rows<'static>) -> Rows<'static> {
    let (all, shortage) = (rows.clone(), Shortage { rows: ROWS, allowed: Memory::LEAST, needed: Memory::LEAST });
    let read =
        move |page: usize, _: &Run| Ok((page > 0).then(|| all.take(&Vec::from_iter(250 * (page - 1)..250 * page))));
    let pages = Pages::new(1 + ROWS / 250, read, Totals::of(rows), shortage);
    rows.take(&Vec::from_iter((0..ROWS).step_by(37))).with_pages(Some(pages.spooled(&quiet()).unwrap()))
}

/// How far the outputs from pages are from those in memory, as a share of the latter's variance.
fn disagreement(learner: impl Learner, rows: &Rows<'static>, want: Output) -> f64 {
    let [whole, from_pages] = [rows, &paged(rows)]
        .map(|given| learner.fit_with(given, &quiet()).unwrap().apply(want, rows.x(), &quiet()).unwrap().into_vec());
    let mean = whole.iter().sum::<f64>() / whole.len() as f64;
    let apart: f64 = whole.iter().zip(&from_pages).map(|(a, b)| (a - b).powi(2)).sum();
    apart / whole.iter().map(|a| (a - mean).powi(2)).sum::<f64>()
}

#[test]
fn sums_from_pages_give_the_same_model() {
    let [numbers, two, three] = [None, Some(2), Some(3)].map(sorted_rows);
    for (learner, rows, want) in [
        (AnyLearner::new(LinearRegression::new().l2(5.0)), &numbers, Output::Prediction),
        (AnyLearner::new(LinearRegression::new().l1(500.0)), &numbers, Output::Prediction),
        (AnyLearner::new(LogisticRegression::new().l1(50.0)), &two, Output::Probabilities),
        (AnyLearner::new(LogisticRegression::new()), &three, Output::Probabilities),
        (AnyLearner::new(OneVsAll::new(NaiveBayes::new())), &three, Output::Probabilities),
        (AnyLearner::new(Pca::new().components(Some(2))), &numbers, Output::Embedding),
        (AnyLearner::new(Gaussian::new()), &numbers, Output::Scores),
    ] {
        let apart = disagreement(learner.clone(), rows, want);
        assert!(apart < 1e-8, "{learner}: {apart}");
    }
}

#[test]
fn other_learners_from_pages_come_close() {
    let [numbers, three] = [None, Some(3)].map(sorted_rows);
    let trees = || GradientBoosting::new().rounds(30).leaves(8);
    let network = NeuralNetwork::new().hidden(vec![16]).epochs(30).learning_rate(0.02).schedule(Schedule::Cosine);
    for (learner, rows) in [
        (AnyLearner::new(trees()), &numbers.clone().with_categorical(vec![3]).unwrap()),
        (AnyLearner::new(trees().loss(BoostingLoss::Poisson)), &numbers),
        (AnyLearner::new(trees().trends(vec![1.0, 0.0, 0.0, 0.0])), &numbers),
        (AnyLearner::new(trees().patience(5)), &three),
        (AnyLearner::new(network), &numbers),
    ] {
        let want = if rows.target().classes().is_some() { Output::Probabilities } else { Output::Prediction };
        let apart = disagreement(learner.clone(), rows, want);
        assert!(apart < 0.03, "{learner}: {apart}");
    }
    for distance in [Distance::Euclidean, Distance::Cosine] {
        let learner = KMeans::new().clusters(3).distance(distance);
        let [whole, from_pages] =
            [&numbers, &paged(&numbers)].map(|rows| learner.fit(rows).unwrap().inertia().unwrap());
        assert!((from_pages / whole - 1.0).abs() < 0.05, "{whole} {from_pages}");
    }
}

#[test]
fn no_learner_quietly_makes_do_with_the_sample() {
    let refusing = Vec::from_iter(catalogue::learners().into_iter().filter(|learner| !learner.takes_pages()));
    assert!(refusing.len() > 5);
    for learner in refusing {
        let classes = Some(2).filter(|_| !learner.abilities().tasks.contains(&schuss::Task::Regression));
        let refusal = learner.fit(&paged(&sorted_rows(classes))).map(drop).unwrap_err();
        assert!(refusal.message().contains("needs all 6,000 rows in memory"), "{learner}: {refusal}");
    }
}

#[test]
fn a_file_beyond_the_budget_is_split_and_learnt_like_a_table() -> schuss::Result<()> {
    let (folder, mut rng, mut text) = (tempfile::tempdir().unwrap(), Rng::new(1), "x,y\n".to_owned());
    for _ in 0..100_000 {
        let x = rng.normal();
        writeln!(text, "{x},{}", 3.0 * x + rng.normal()).unwrap();
    }
    let path = folder.path().join("large.csv");
    std::fs::write(&path, text).unwrap();
    let file = ReadOptions { memory: Some(Memory::LEAST), ..ReadOptions::default() }.open(&path, &quiet())?;
    assert!(file.rows() == 100_000 && file.held().rows() < 50_000);

    let (train, test) = file.target("y")?.split(0.2)?;
    assert_eq!(train.count_all(&quiet())? + test.row_count(), 100_000);
    let whole = read_table(&path)?.target("y")?;
    let [a, b] = [&file.target("y")?, &whole].map(|data| LinearRegression::new().fit(data)?.predict(test.features()));
    assert!(a?.values().iter().zip(b?.values()).all(|(a, b)| (a - b).abs() < 1e-9));
    Ok(())
}
