//! k-means against closed forms and invariances.

use schuss_core::{Archive, ErrorKind, Learner, Matrix, Model, Order, Output, Rng, Rows, Run};
use schuss_kernels::distances::{Compressed, Features};
use schuss_learn::cluster::{Centroids, Distance, Init, KMeans, MiniBatchKMeans, silhouettes};
use schuss_testing::assert_close;

const COLUMNS: usize = 9;

/// Row `i` lies `spread` along axis `i % 4`, with noise in two thirds of its columns.
fn blobs(rows: usize, spread: f64) -> Vec<f64> {
    let mut rng = Rng::new(1);
    let cell = |at: usize| {
        let noise = if rng.below(3) == 0 { 0.0 } else { (rng.normal() * 1024.0).round() / 1024.0 };
        noise + if at % COLUMNS == at / COLUMNS % 4 { spread } else { 0.0 }
    };
    (0..rows * COLUMNS).map(cell).collect()
}

fn dense(values: &[f64]) -> Matrix<'static> {
    Matrix::new(values.len() / COLUMNS, COLUMNS, values.to_vec()).unwrap()
}

fn sparse(values: &[f64]) -> Matrix<'static> {
    let rows = Compressed::new(Features::Dense(values), COLUMNS);
    Matrix::sparse(COLUMNS, rows.offsets, rows.indices, rows.values).unwrap()
}

fn fit(clusters: usize, x: &Matrix<'_>) -> Centroids {
    KMeans::new().clusters(clusters).restarts(3).fit(&Rows::new(x.view())).unwrap()
}

#[test]
fn each_start_ends_at_the_means_of_the_nearest_rows() {
    let values = blobs(500, 2.0);
    for init in [Init::PlusPlus, Init::RandomRows] {
        let model = KMeans::new().clusters(5).init(init).tolerance(0.0).fit(&Rows::new(dense(&values))).unwrap();
        let labels = model.predict(&dense(&values)).unwrap();
        let distances = model.apply(Output::Embedding, &dense(&values), &Run::new()).unwrap();
        let (mut sums, mut counts, mut inertia) = (vec![0.0; 5 * COLUMNS], [0.0; 5], 0.0);
        for (i, row) in values.chunks(COLUMNS).enumerate() {
            let label = labels[i] as usize;
            assert!((0..5).all(|other| distances.get(i, other) >= distances.get(i, label)));
            row.iter().zip(&mut sums[label * COLUMNS..]).for_each(|(value, sum)| *sum += value);
            counts[label] += 1.0;
            inertia += distances.get(i, label).powi(2);
        }
        let means: Vec<f64> = sums.iter().enumerate().map(|(at, sum)| sum / counts[at / COLUMNS]).collect();
        assert_close(model.centres(), &means, 1e-12);
        assert_close(&[model.inertia().unwrap()], &[inertia], 1e-12);
        let history = model.history().unwrap();
        assert!(history.iterations < 100 && history.training.is_sorted_by(|a, b| a >= b));
    }
}

#[test]
fn the_layout_changes_nothing() {
    let values = blobs(600, 3.0);
    let by_column: Vec<f64> = (0..values.len()).map(|at| values[at % 600 * COLUMNS + at / 600]).collect();
    let expected = fit(4, &dense(&values));
    for x in [
        sparse(&values),
        Matrix::new(600, COLUMNS, values.iter().map(|&value| value as f32).collect::<Vec<_>>()).unwrap(),
        Matrix::dense(600, COLUMNS, Order::ColumnMajor, by_column).unwrap(),
    ] {
        let model = fit(4, &x);
        assert_close(model.centres(), expected.centres(), 1e-12);
        assert_close(&[model.inertia().unwrap()], &[expected.inertia().unwrap()], 1e-12);
        assert_eq!(expected.predict(&x).unwrap(), expected.predict(&dense(&values)).unwrap());
    }
}

#[test]
fn weights_equal_adjacent_copies() {
    let (values, learner) = (blobs(200, 3.0), KMeans::new().clusters(4));
    let copies: Vec<usize> = (0..200).flat_map(|row| vec![row; row % 3]).collect();
    let weights: Vec<f64> = (0..200).map(|row| f64::from(row % 3)).collect();
    for x in [dense(&values), sparse(&values)] {
        let repeated = learner.fit(&Rows::new(x.take(&copies))).unwrap();
        let weighted = learner.fit(&Rows::new(x).with_weights(&weights[..]).unwrap()).unwrap();
        assert_close(weighted.centres(), repeated.centres(), 1e-12);
        assert_close(&[weighted.inertia().unwrap()], &[repeated.inertia().unwrap()], 1e-12);
    }
}

#[test]
fn groups_are_found_far_from_the_origin_and_from_each_other() {
    let near = blobs(400, 20.0);
    let inertia = fit(4, &dense(&near)).inertia().unwrap();
    for shifted_groups in [4, 2] {
        let shift = |at: usize| if at / COLUMNS % 4 < shifted_groups { 1.7e9 } else { 0.0 };
        let far: Vec<f64> = near.iter().enumerate().map(|(at, value)| value + shift(at)).collect();
        for x in [dense(&far), sparse(&far)] {
            let model = fit(4, &x);
            assert_close(&[model.inertia().unwrap()], &[inertia], 1e-9);
            let labels = model.predict(&x).unwrap();
            assert_eq!(labels, labels[..4].repeat(100));
        }
    }
}

#[test]
fn an_empty_cluster_takes_the_farthest_row() {
    let rows = Rows::new(Matrix::from_rows(&[[0.0], [1.0], [2.0], [10.0], [30.0]]));
    let start = Centroids::new(Matrix::from_rows(&[[1.0], [1.0], [900.0]])).unwrap();
    let model = KMeans::new().clusters(3).fit_from(&rows, Some(&start), &Run::new()).unwrap();
    assert_close(model.centres(), &[10.0, 30.0, 1.0], 1e-14);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let refusal = |rows: &[[f64; 1]]| KMeans::new().clusters(3).fit(&Rows::new(Matrix::from_rows(rows))).unwrap_err();
    assert!(refusal(&[]).message().contains("nothing to learn"));
    assert!(refusal(&[[0.0], [-0.0], [0.1], [0.1]]).message().contains("fewer distinct rows (2) than clusters (3)"));
    assert!(refusal(&[[0.0], [1.0], [f64::NAN]]).message().contains("NaN at row 2"));
    assert!(refusal(&[[0.0], [1e200], [-1e300]]).message().contains("too large"));
    assert!(refusal(&[[0.0], [1e-200], [2e-200]]).message().contains("measurably apart"));

    let (rows, run) = (Rows::new(dense(&blobs(20, 3.0))), Run::new());
    let model = fit(2, rows.x());
    assert!(KMeans::new().fit_from(&rows, Some(&model), &run).unwrap_err().message().contains("the start has 2"));
    assert!(model.predict(&dense(&[1e300; COLUMNS])).unwrap_err().message().contains("too large"));
    assert!(Centroids::new(Matrix::from_rows(&[[f64::INFINITY]])).is_err());
    run.cancel();
    assert_eq!(KMeans::new().fit_with(&rows, &run).unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn threads_saving_and_neighbours_change_no_bit() {
    let rows = Rows::new(dense(&blobs(16_000, 3.0)));
    let on = |threads| KMeans::new().clusters(4).restarts(2).fit_with(&rows, &Run::new().with_threads(threads));
    let model = on(1).unwrap();
    assert_eq!(model.to_archive(), on(3).unwrap().to_archive());
    let bytes = model.to_archive().to_bytes().unwrap();
    let loaded = Centroids::from_archive(&Archive::from_bytes(&bytes).unwrap()).unwrap();
    for want in [Output::Prediction, Output::Embedding] {
        let all = model.apply(want, rows.x(), &Run::new()).unwrap();
        assert_eq!(loaded.apply(want, rows.x(), &Run::new()).unwrap(), all);
        assert_eq!(loaded.apply(want, &rows.x().take(&[777]), &Run::new()).unwrap(), all.take(&[777]));
    }
}

#[test]
fn an_inconsistent_archive_is_refused() {
    let archive = || fit(2, &dense(&blobs(20, 3.0))).to_archive();
    for broken in [
        archive().with_field("clusters", 3),
        archive().with_field("inputs", usize::MAX),
        archive().with_field("clusters", 0).with_array("centres", Vec::<f64>::new()),
        archive().with_array("centres", vec![f64::NAN; 2 * COLUMNS]),
    ] {
        assert!(Centroids::from_archive(&broken).unwrap_err().message().contains("inconsistent"));
    }
}

#[test]
fn on_request_too_few_distinct_rows_each_get_a_centre() {
    let x = Matrix::from_rows(&[[3.0], [7.0], [3.0], [9.0], [7.0]]);
    let rows = Rows::new(x.view()).with_weights(vec![1.0, 2.0, 1.0, 0.0, 1.0]).unwrap();
    let lenient = KMeans::new().repeat_centres(true);
    let model = lenient.clone().clusters(3).fit(&rows).unwrap();
    assert_eq!((model.centres(), model.inertia()), (&[3.0, 7.0, 3.0][..], Some(0.0)));
    assert_eq!(model.predict(&x).unwrap(), [0.0, 1.0, 0.0, 1.0, 1.0]);
    assert!(lenient.clusters(6).fit(&rows).unwrap_err().message().contains("fewer distinct rows (2)"));
}

#[test]
fn bounds_skip_no_row_that_plain_steps_would_move() {
    // Sparse rows are all searched at every step, in double precision.
    let (values, run) = (blobs(3000, 1.0), Run::new());
    let start = Centroids::new(dense(&values[..23 * COLUMNS])).unwrap();
    let weights: Vec<f64> = (0..3000).map(|row| f64::from(row % 5) / 3.0).collect();
    let [bounded, plain] = [dense(&values), sparse(&values)].map(|x| {
        let rows = Rows::new(x).with_weights(&weights[..]).unwrap();
        KMeans::new().clusters(23).tolerance(0.0).fit_from(&rows, Some(&start), &run).unwrap()
    });
    assert!(plain.history().unwrap().iterations > 20);
    assert_close(&bounded.history().unwrap().training, &plain.history().unwrap().training, 1e-11);
    assert_close(bounded.centres(), plain.centres(), 1e-11);
}

#[test]
fn the_cosine_sees_only_directions() {
    let x = Matrix::from_rows(&[[3.0, 4.0], [4e200, 3e200], [-1e-200, 0.0], [-7.0, 0.0], [0.0, 0.0]]);
    let model = KMeans::new().clusters(2).distance(Distance::Cosine).fit(&Rows::new(x.view())).unwrap();
    let (half, labels) = (0.5_f64.sqrt(), model.predict(&x).unwrap());
    let centre = |row: usize| &model.centres()[2 * labels[row] as usize..][..2];
    assert_close(
        &[centre(0), centre(1), centre(2), centre(3)].concat(),
        &[half, half, half, half, -1.0, 0.0, -1.0, 0.0],
        1e-14,
    );
    assert_close(&[model.inertia().unwrap()], &[2.0 * (1.0 - 1.4 * half)], 1e-12);
    assert_eq!(model.transform(&x.take(&[4])).unwrap().into_vec(), [1.0, 1.0]);
    let refusal = KMeans::new().clusters(4).distance(Distance::Cosine).fit(&Rows::new(x)).unwrap_err();
    assert!(refusal.message().contains("fewer distinct directions (3)"));
}

#[test]
fn manhattan_centres_are_weighted_medians() {
    let learner = KMeans::new().clusters(1).distance(Distance::Manhattan);
    let x = Matrix::from_rows(&[[0.0, 5.0], [1.0, 7.0], [2.0, 6.0], [1000.0, 8.0]]);
    let model = learner.fit(&Rows::new(x.view())).unwrap();
    assert_eq!((model.centres(), model.inertia()), (&[1.5, 6.5][..], Some(1005.0)));
    let weighted = learner.fit(&Rows::new(x).with_weights(vec![2.0, 1.0, 0.5, 0.0]).unwrap()).unwrap();
    assert_eq!(weighted.centres(), [0.0, 5.0]);
}

#[test]
fn every_distance_finds_the_groups_in_dense_and_sparse_rows() {
    let values = blobs(400, 20.0);
    for distance in [Distance::Euclidean, Distance::Cosine, Distance::Manhattan] {
        let [on_dense, on_sparse] = [dense(&values), sparse(&values)].map(|x| {
            let model = KMeans::new().clusters(4).distance(distance).fit(&Rows::new(x.view())).unwrap();
            let loaded = Centroids::from_archive(&model.to_archive()).unwrap();
            assert_eq!(loaded.transform(&x).unwrap(), model.transform(&x).unwrap());
            let labels: Vec<u32> = model.predict(&x).unwrap().iter().map(|&label| label as u32).collect();
            assert_eq!(labels, labels[..4].repeat(100));
            let scores = silhouettes(&x, &[&labels], distance, &Run::new()).unwrap().remove(0);
            assert!(scores.iter().all(|&score| score > 0.5));
            [model.centres(), &scores].concat()
        });
        assert_close(&on_dense, &on_sparse, 1e-9);
    }
}

#[test]
fn mini_batches_come_close_to_full_steps() {
    let values = blobs(8000, 6.0);
    let best = fit(4, &dense(&values)).inertia().unwrap();
    let far: Vec<f64> = values.iter().map(|value| value + 1.7e9).collect();
    for x in [dense(&values), sparse(&values), dense(&far)] {
        let inertia = MiniBatchKMeans::new().clusters(4).batch_size(256).fit(&Rows::new(x)).unwrap().inertia().unwrap();
        assert!(inertia >= best * (1.0 - 1e-6) && inertia < 1.01 * best, "{inertia} against {best}");
    }
    let manhattan = MiniBatchKMeans::new().distance(Distance::Manhattan).fit(&Rows::new(dense(&values)));
    assert!(manhattan.unwrap_err().message().contains("medians"));
}

#[test]
fn a_stream_keeps_the_mean_of_all_its_batches_through_saving() {
    let (learner, run) = (MiniBatchKMeans::new().clusters(2).streaming(true), Run::new());
    let mut model = Centroids::new(Matrix::from_rows(&[[0.0], [100.0]])).unwrap();
    for batch in [&[[1.0], [2.0], [90.0]][..], &[[9.0]], &[[110.0], [130.0]]] {
        let next = learner.fit_from(&Rows::new(Matrix::from_rows(batch)), Some(&model), &run).unwrap();
        model = Centroids::from_archive(&next.to_archive()).unwrap();
    }
    assert_close(model.centres(), &[4.0, 110.0], 1e-14);
}
