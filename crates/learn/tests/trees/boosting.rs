//! Gradient boosting against closed forms and invariances.

use schuss_core::{Learner, Matrix, Model, Order, Output, Rng, Rows, Run};
use schuss_learn::tree::{GradientBoosting, Trees};
use schuss_testing::assert_close;

use super::{column, mixed, mixed_rows};

fn one_full_step() -> GradientBoosting {
    GradientBoosting::new().rounds(1).learning_rate(1.0).leaf_rows(1)
}

#[test]
fn timestamps_a_second_apart_are_split_under_a_huge_target_offset() {
    let y: Vec<f64> = (0..60).map(|i| 1e9 + f64::from(i >= 30)).collect();
    let rows = Rows::new(column((0..60).map(|i| 1.7e9 + f64::from(i)).collect())).with_numbers(y.clone()).unwrap();
    assert_eq!(one_full_step().leaves(2).fit(&rows).unwrap().predict(rows.x()).unwrap(), y);
}

#[test]
fn each_round_removes_the_learning_rates_share_of_the_error() {
    let rows = Rows::new(column(vec![0.0, 1.0])).with_numbers(vec![-1.0, 1.0]).unwrap();
    let model = GradientBoosting::new().rounds(10).leaf_rows(1).fit(&rows).unwrap();
    let reached = 1.0 - 0.9_f64.powi(10);
    assert_close(&model.predict(rows.x()).unwrap(), &[-reached, reached], 1e-12);
    assert_close(&model.history().unwrap().training[10..], &[0.9_f64.powi(20) / 2.0], 1e-12);
}

#[test]
fn a_leaf_of_log_loss_takes_the_penalised_newton_step() {
    // From even odds, each leaf has gradient ∓(3 − 1)/2 and curvature 4/4.
    let rows =
        Rows::new(column(vec![0., 0., 0., 0., 1., 1., 1., 1.])).with_classes(vec![0, 0, 0, 1, 0, 1, 1, 1]).unwrap();
    let model = one_full_step().l2(1.0).fit(&rows).unwrap();
    assert_close(
        &model.apply(Output::Scores, &column(vec![0.0, 1.0]), &Run::new()).unwrap().into_vec(),
        &[-0.5, 0.5],
        1e-12,
    );
}

#[test]
fn a_gap_is_not_zero_and_can_carry_the_whole_signal() {
    let x = column([-1.0, 0.0, f64::NAN, 1.0].repeat(50));
    let rows = Rows::new(x).with_classes([0, 0, 1, 0].repeat(50)).unwrap();
    let model = GradientBoosting::new().fit(&rows).unwrap();
    assert_eq!(model.predict(&column(vec![f64::NAN, 0.0, 1e9, f64::INFINITY])).unwrap(), [1.0, 0.0, 0.0, 0.0]);
}

#[test]
fn one_split_separates_any_subset_of_categories_and_the_unseen_follow_the_majority() {
    let x: Vec<f64> = (0..300).map(|i| f64::from(i % 10) * 7.0).collect();
    let y: Vec<f64> = x.iter().map(|x| f64::from([7.0, 28.0, 63.0].contains(x))).collect();
    let rows = Rows::new(column(x)).with_numbers(y.clone()).unwrap().with_categorical(vec![0]).unwrap();
    let model = one_full_step().leaves(2).fit(&rows).unwrap();
    assert_close(&model.predict(rows.x()).unwrap(), &y, 1e-12);
    assert_close(&model.predict(&column(vec![8.0, f64::NAN, 7.0])).unwrap(), &[0.0, 0.0, 1.0], 1e-12);
}

#[test]
fn many_classes_converge_to_their_shares_and_an_absent_one_to_zero() {
    let rows = Rows::new(column([0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0].to_vec()))
        .with_classes(vec![0, 0, 1, 3, 0, 1, 3, 3])
        .unwrap();
    let model = GradientBoosting::new().rounds(200).leaf_rows(1).fit(&rows).unwrap();
    let shares = [0.5, 0.25, 0.0, 0.25, 0.25, 0.25, 0.0, 0.5];
    assert_close(&model.probabilities(&column(vec![0.0, 1.0])).unwrap().into_vec(), &shares, 1e-4);
}

#[test]
fn rows_in_a_batch_alone_and_after_loading_get_the_same_bits() {
    let model = GradientBoosting::new().rounds(20).row_share(0.7).fit(&mixed_rows(3000, 1)).unwrap();
    let loaded = Trees::from_archive(&model.to_archive()).unwrap();
    let (x, _) = mixed(300, 2);
    let alone: Vec<f64> = (0..300).map(|row| model.predict(&x.take(&[row])).unwrap()[0]).collect();
    assert_eq!(model.predict(&x).unwrap(), alone);
    assert_eq!(loaded.predict(&x).unwrap(), alone);
}

#[test]
fn early_stopping_keeps_the_round_with_the_least_validation_loss() {
    let (x, y) = mixed(500, 4);
    let rows = mixed_rows(600, 3).with_validation(Rows::new(x.view()).with_numbers(y.clone()).unwrap()).unwrap();
    let model = GradientBoosting::new().rounds(5000).patience(10).row_share(0.8).column_share(0.7).fit(&rows).unwrap();
    let history = model.history().unwrap();
    assert_eq!((model.tree_count(), history.validation.len()), (history.iterations, history.iterations + 11));
    let loss = model.predict(&x).unwrap().iter().zip(y).map(|(p, y)| (p - y).powi(2) / 1000.0).sum::<f64>();
    assert_close(&[loss], &[history.validation.iter().copied().fold(f64::INFINITY, f64::min)], 1e-9);
}

#[test]
fn large_sampled_trees_are_the_same_on_any_number_of_threads() {
    let rows = mixed_rows(100_000, 5);
    for learner in
        [GradientBoosting::new().depth(4), GradientBoosting::new().random_thresholds(true).split_column_share(0.7)]
    {
        let learner = learner.rounds(3).row_share(0.9).patience(5);
        let [one, three] = [1, 3].map(|threads| learner.fit_with(&rows, &Run::new().with_threads(threads)).unwrap());
        assert_eq!(one.to_archive(), three.to_archive());
    }
}

#[test]
fn nodes_that_loop_or_point_outside_are_refused() {
    let archive = GradientBoosting::new().rounds(2).fit(&mixed_rows(200, 6)).unwrap().to_archive();
    for (name, value) in [("lefts", 0), ("lefts", 9999), ("columns", 3), ("tree_sizes", 9999), ("category_counts", 300)]
    {
        let mut values: Vec<u32> = archive.array(name).unwrap().to_vec();
        values[0] = value;
        assert!(Trees::from_archive(&archive.clone().with_array(name, values)).is_err(), "{name}");
    }
}

#[test]
fn trees_of_any_size_predict_the_scores_that_training_reached() {
    let rows = mixed_rows(1500, 7);
    for leaves in [2, 256, 400] {
        let model = GradientBoosting::new().rounds(3).leaves(leaves).leaf_rows(1).fit(&rows).unwrap();
        let errors = model.predict(rows.x()).unwrap().into_iter().zip(rows.target().numbers()).map(|(p, y)| p - y);
        assert_close(&[errors.map(|e| e * e / 3000.0).sum()], &model.history().unwrap().training[3..], 1e-9);
    }
}

#[test]
fn many_columns_and_classes_give_one_model_in_any_layout_on_any_threads() {
    // The first, a middle and the last column tell the four classes apart, and the others are noise.
    let (height, width, mut rng) = (300, 150, Rng::new(8));
    let cells: Vec<f32> = (0..height * width).map(|_| rng.below(40) as f32 / 7.0).collect();
    let class = |row: &[f32]| [0, 70, 149].map(|column| u32::from(row[column] > 2.8)).iter().sum();
    let classes: Vec<u32> = cells.chunks(width).map(class).collect();
    let by_columns: Vec<f64> = (0..cells.len()).map(|at| cells[at % height * width + at / height].into()).collect();
    let layouts = [Matrix::new(height, width, cells), Matrix::dense(height, width, Order::ColumnMajor, by_columns)];
    let layouts = layouts.map(|x| Rows::new(x.unwrap()).with_classes(classes.clone()).unwrap());
    for share in [1.0, 0.9] {
        let learner = GradientBoosting::new().rounds(6).learning_rate(0.5).leaf_rows(5).column_share(share);
        let fit =
            |layout: usize, threads| learner.fit_with(&layouts[layout], &Run::new().with_threads(threads)).unwrap();
        let model = fit(0, 1);
        assert!([fit(1, 2), fit(0, 3)].iter().all(|other| other.to_archive() == model.to_archive()));
        for rows in &layouts {
            assert!(model.predict(rows.x()).unwrap().into_iter().eq(classes.iter().map(|&class| f64::from(class))));
        }
    }
}
