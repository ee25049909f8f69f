//! Splits, scores, curves and search, against closed forms.

use schuss::curves::{learning_curve, validation_curve};
use schuss::importance::permutation_importance;
use schuss::metrics::{Experience, Judged, RankingCurve};
use schuss::prelude::*;
use schuss::search::{forward_selection, random_settings, search};
use schuss::split::Splitter;
use schuss::summary::Scores;
use schuss::{Predictions, Rng, Target, Threshold};
use schuss_testing::assert_close;

use super::{houses, quiet};

fn binary(probabilities: &[f64]) -> Predictions {
    Predictions::probabilities(2, probabilities.iter().flat_map(|p| [1.0 - p, *p]).collect()).unwrap()
}

fn scores(target: &Target<'_>, weights: Option<&[f64]>, predictions: &Predictions) -> Vec<f64> {
    Judged::new(target, weights, predictions).unwrap().scores(&Metric::ALL).0.into_values().collect()
}

#[test]
fn scores_of_numbers_have_their_closed_forms() {
    let (y, predicted) = (Target::Numbers(vec![1.0, 2.0, 6.0].into()), Predictions::numbers(vec![1.0, 3.0, 4.0]));
    assert_close(&scores(&y, None, &predicted), &[(5.0_f64 / 3.0).sqrt(), 5.0 / 3.0, 1.0, 1.0 - 5.0 / 14.0], 1e-15);
    let constant = Target::Numbers(vec![0.1; 3].into());
    assert_eq!(Judged::new(&constant, None, &predicted).unwrap().score(Metric::R2), None);
}

#[test]
fn scores_of_classes_have_their_closed_forms_with_ties() {
    let (y, p) = (Target::Classes { codes: vec![0, 0, 0, 1, 1].into(), count: 2 }, binary(&[0.1, 0.6, 0.7, 0.6, 0.9]));
    let log_loss = -[0.9_f64, 0.4, 0.3, 0.6, 0.9].map(f64::ln).iter().sum::<f64>() / 5.0;
    // Accuracy, error rate, balanced accuracy, log loss, F1, precision, recall, and the two areas.
    assert_close(&scores(&y, None, &p), &[0.6, 0.4, 2.0 / 3.0, log_loss, 2.0 / 3.0, 0.5, 1.0, 4.5 / 6.0, 0.75], 1e-15);
    let strict = p.with_threshold(Threshold { positive: 1, above: 0.8 });
    assert_eq!(Judged::new(&y, None, &strict).unwrap().confusion().lines(), [[3.0, 0.0], [1.0, 1.0]]);
}

#[test]
fn in_every_score_a_weight_counts_as_copies() {
    let mut rng = Rng::new(1);
    let (weights, copies): (Vec<f64>, Vec<usize>) =
        ((0..60).map(|row| f64::from(row % 4)).collect(), (0..60).flat_map(|row| vec![row; row % 4]).collect());
    let numbers = Target::Numbers((0..60).map(|_| rng.normal()).collect());
    let classes = Target::Classes { codes: (0..60).map(|_| rng.below(3) as u32).collect(), count: 3 };
    for target in [numbers, classes] {
        let raw = (0..60 * target.classes().unwrap_or(1)).map(|_| rng.normal()).collect();
        let predictions = Predictions::from_scores(target.classes(), raw);
        assert_close(
            &scores(&target, Some(&weights), &predictions),
            &scores(&target.take(&copies), None, &predictions.take(&copies)),
            1e-12,
        );
    }
}

#[test]
fn the_best_threshold_lies_between_separated_classes() {
    let curve = RankingCurve::new([(0.05, false, 1.0), (0.1, false, 9.0), (0.2, true, 1.0), (0.4, true, 1.0)]);
    assert_close(&[curve.best_threshold(Metric::F1).unwrap()], &[0.15], 1e-15);
    assert_eq!(curve.best_threshold(Metric::Recall), None);
}

#[test]
fn intervals_hold_the_truth_about_as_often_as_they_say() {
    let (mut rng, mut held) = (Rng::new(2), [0; 2]);
    for _ in 0..200 {
        let (y, zero) = (Target::Numbers((0..50).map(|_| rng.normal()).collect()), Predictions::numbers(vec![0.0; 50]));
        let (classes, sure) = (
            Target::Classes { codes: (0..50).map(|_| u32::from(rng.uniform() < 0.9)).collect(), count: 2 },
            binary(&[0.9; 50]),
        );
        for (held, (target, predictions, metric, truth)) in
            held.iter_mut().zip([(y, zero, Metric::Rmse, 1.0), (classes, sure, Metric::Accuracy, 0.9)])
        {
            let [low, high] =
                Judged::new(&target, None, &predictions).unwrap().intervals(&[metric], Experience::default(), &quiet())
                    [&metric];
            *held += usize::from((low..=high).contains(&truth));
        }
    }
    assert!(held.iter().all(|held| (182..=198).contains(held)), "{held:?} of 200");
}

#[test]
fn an_error_that_moves_between_periods_widens_the_interval() {
    let (y, predicted) = (Target::Numbers(vec![1.0; 100].into()), Predictions::numbers(vec![0.0; 100]));
    let periods = [1.0, 2.0, 1.0, 2.0, 1.0, 2.0].map(|rmse| Scores([(Metric::Rmse, rmse)].into()));
    let experience = Experience { periods: &periods, ..Experience::default() };
    let [low, high] =
        Judged::new(&y, None, &predicted).unwrap().intervals(&[Metric::Rmse], experience, &quiet())[&Metric::Rmse];
    assert_close(&[low.ln(), high.ln()], &[-2.571 * 2.0_f64.ln(), 2.571 * 2.0_f64.ln()], 0.01);
}

#[test]
fn folds_cover_every_row_once_and_keep_class_shares_and_groups() {
    let classes: Vec<u32> = (0..200).map(|row| u32::from(row % 20 == 0)).collect();
    let groups: Vec<u32> = (0..200).map(|row| row / 4).collect();
    for seed in 0..5 {
        let stratified = Splitter::new(200).stratified(&classes).seed(seed).folds(5).unwrap();
        assert!(stratified.iter().all(
            |fold| fold.validation.len() == 40 && fold.validation.iter().map(|&row| classes[row]).sum::<u32>() == 2
        ));
        let grouped = Splitter::new(200).grouped(&groups).seed(seed).folds(5).unwrap();
        assert!(
            grouped
                .iter()
                .all(|fold| fold.train.iter().all(|&a| fold.validation.iter().all(|&b| groups[a] != groups[b])))
        );
        let mut all = schuss::validation::validation_rows(&grouped);
        all.sort_unstable();
        assert!(all.into_iter().eq(0..200));
    }
    assert!(Splitter::new(3).folds(5).unwrap_err().message().contains("at least"));
}

#[test]
fn folds_in_time_only_look_back() {
    let mut rng = Rng::new(3);
    let times: Vec<f64> = (0..300).map(|_| rng.below(40) as f64).collect();
    let folds = Splitter::new(300).in_time_order(&times).folds(4).unwrap();
    assert_eq!((folds.len(), folds[3].train.len() + folds[3].validation.len()), (4, 300));
    assert!(folds.iter().all(|fold| fold.train.iter().all(|&a| fold.validation.iter().all(|&b| times[a] < times[b]))));
}

/// Rows whose target is `3·x0 + x2` plus standard noise, among `columns` standard normal columns.
fn planted(count: usize, columns: usize) -> Rows<'static> {
    let mut rng = Rng::new(4);
    let x: Vec<f64> = (0..count * columns).map(|_| rng.normal()).collect();
    let y: Vec<f64> = x.chunks(columns).map(|row| 3.0 * row[0] + row[2] + rng.normal()).collect();
    Rows::new(Matrix::new(count, columns, x).unwrap()).with_numbers(y).unwrap()
}

#[test]
fn the_learning_curve_of_least_squares_follows_its_theory() {
    let rows = planted(1000, 39);
    let curve = learning_curve(
        &LinearRegression::new(),
        &rows,
        &Splitter::of(&rows).folds(5).unwrap(),
        &[0.125, 1.0],
        Metric::Mse,
        &quiet(),
    );
    for measured in curve.unwrap() {
        let (n, point) = (measured.point.at, measured.point);
        assert_close(&[point.training, point.validation], &[1.0 - 40.0 / n, 1.0 + 40.0 / (n - 41.0)], 0.12);
    }
}

#[test]
fn a_penalty_always_raises_the_training_error_and_first_lowers_the_validation_error() {
    let rows = planted(80, 40);
    let folds = Splitter::of(&rows).folds(4).unwrap();
    let curve = validation_curve(
        |l2| Ok(LinearRegression::new().l2(l2)),
        &[1e-6, 3.0, 1e4],
        &rows,
        &folds,
        Metric::Rmse,
        &quiet(),
    )
    .unwrap();
    assert!(curve.is_sorted_by_key(|measured| measured.point.training));
    assert!(curve[1].point.validation < curve[0].point.validation.min(curve[2].point.validation));
}

#[test]
fn shuffling_a_column_costs_twice_its_variance_and_selection_finds_the_two_that_matter() {
    let rows = planted(3000, 4);
    let importance =
        permutation_importance(&LinearRegression::new().fit(&rows).unwrap(), &rows, None, 2, &quiet()).unwrap();
    assert_eq!([&importance[0].column, &importance[1].column], ["0", "2"]);
    let rises: Vec<f64> = importance.iter().map(|each| each.rise).collect();
    assert_close(&rises, &[19.0_f64.sqrt() - 1.0, 3.0_f64.sqrt() - 1.0, 0.0, 0.0], 0.04);
    let chosen = forward_selection(
        &LinearRegression::new(),
        &rows,
        &Splitter::of(&rows).folds(3).unwrap(),
        Metric::R2,
        2,
        &quiet(),
    )
    .unwrap();
    assert_eq!([chosen[0].0, chosen[1].0], [0, 2]);
}

#[test]
fn a_random_search_on_a_table_draws_from_the_declared_range_and_keeps_the_best() {
    let (data, learner) = (houses(200, 1).without("band").unwrap().target("price").unwrap(), LinearRegression::new());
    let (settings, folds) = (random_settings(&learner, 12, &quiet()), Splitter::of(&data).folds(3).unwrap());
    let found = search(&learner, settings, &data, &folds, Metric::Rmse, &quiet()).unwrap();
    let penalty = |setting: &schuss::search::Setting| setting.iter().find(|(name, _)| name == "l2").unwrap().1.clone();
    assert!(
        found
            .trials
            .iter()
            .all(|(setting, score)| (1e-3..1e4).contains(&penalty(setting).as_number().unwrap())
                && *score >= found.score)
    );
    assert!(
        found
            .trials
            .iter()
            .any(|(setting, score)| *score == found.score && Some(penalty(setting)) == found.best.get("l2"))
    );
}
