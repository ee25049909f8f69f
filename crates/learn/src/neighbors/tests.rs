//! Nearest neighbours against a full sort, and votes counted by hand.

use schuss_core::{Learner, Matrix, Model, Rng, Rows, Run, Target};
use schuss_kernels::distances::{Compressed, Features};
use schuss_testing::assert_close;

use super::*;

fn layouts(values: &[f64], columns: usize) -> [Matrix<'static>; 2] {
    let Compressed { offsets, indices, values: stored } = Compressed::new(Features::Dense(values), columns);
    [Matrix::new(values.len() / columns, columns, values.to_vec()), Matrix::sparse(columns, offsets, indices, stored)]
        .map(Result::unwrap)
}

fn column(values: &[f64]) -> Matrix<'static> {
    Matrix::new(values.len(), 1, values.to_vec()).unwrap()
}

fn plain(distance: Distance, a: &[f64], b: &[f64]) -> f64 {
    let sum = |term: fn(f64, f64) -> f64| a.iter().zip(b).map(|(&a, &b)| term(a, b)).sum::<f64>();
    match distance {
        Distance::Euclidean => sum(|a, b| (a - b) * (a - b)).sqrt(),
        Distance::Manhattan => sum(|a, b| (a - b).abs()),
        Distance::Chebyshev => a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max),
        Distance::Minkowski => unreachable!("its power is not given"),
        Distance::Cosine => 1.0 - sum(|a, b| a * b) / (sum(|a, _| a * a) * sum(|_, b| b * b)).sqrt().max(1e-300),
    }
}

#[test]
fn the_search_is_a_stable_sort_in_every_layout_near_and_far_from_the_origin() {
    let cases = [
        (Distance::Euclidean, 0.0),
        (Distance::Euclidean, 1.7e9),
        (Distance::Manhattan, 1.7e9),
        (Distance::Chebyshev, 1.7e9),
        (Distance::Cosine, 0.0),
    ];
    for (distance, origin) in cases {
        // Small whole numbers make many exact ties, and some rows of zeros.
        let mut rng = Rng::new(1);
        let values: Vec<f64> =
            (0..1300 * 10).map(|_| if rng.below(4) == 0 { origin + rng.below(4) as f64 } else { 0.0 }).collect();
        let (points, queries) = values.split_at(1100 * 10);
        let mut all = Vec::new();
        for x in layouts(points, 10) {
            let model = NearestNeighbors::new().distance(distance).fit(&Rows::new(x)).unwrap();
            let opened = Neighborhood::from_archive(&model.to_archive()).unwrap();
            let [dense, sparse] = layouts(queries, 10);
            all.push(model.search(&dense, 7, &Run::new().with_threads(1)).unwrap());
            all.push(opened.search(&sparse, 7, &Run::new().with_threads(3)).unwrap());
        }
        assert!(all.iter().all(|found| *found == all[0]));
        for (i, query) in queries.chunks(10).enumerate() {
            let mut sorted: Vec<_> = points.chunks(10).map(|point| plain(distance, query, point)).enumerate().collect();
            sorted.sort_by(|a, b| a.1.total_cmp(&b.1));
            for (at, &(row, apart)) in (7 * i..).zip(&sorted[..7]) {
                assert!((all[0].distances[at] - apart).abs() <= 1e-14 * apart.max(1.0));
                // Equal angles need not round alike.
                assert!(all[0].rows[at] == row || distance == Distance::Cosine);
            }
        }
    }
}

#[test]
fn many_rows_in_either_precision_have_the_neighbours_that_a_sparse_search_finds() {
    for (distance, origin) in [(Distance::Euclidean, 1e6), (Distance::Cosine, 0.0)] {
        let mut rng = Rng::new(2);
        let values: Vec<f64> = (0..4400 * 7).map(|_| origin + (rng.below(2) * rng.below(30)) as f64).collect();
        let (points, queries) = values.split_at(4200 * 7);
        let [dense, sparse] = layouts(points, 7);
        let single = Matrix::new(4200, 7, points.iter().map(|&value| value as f32).collect::<Vec<_>>()).unwrap();
        let [expected, found @ ..] = [sparse, dense, single].map(|x| {
            let model = NearestNeighbors::new().distance(distance).fit(&Rows::new(x)).unwrap();
            model.search(&Matrix::new(200, 7, queries).unwrap(), 8, &Run::new()).unwrap()
        });
        assert!(found.iter().all(|found| *found == expected), "{distance:?}");
    }
}

#[test]
fn votes_are_uniform_or_by_distance_and_may_be_smoothed() {
    let (x, three) = (column(&[0.0, 1.0, 4.0, 50.0]), NearestNeighbors::new().neighbors(3));
    let numbers = Rows::new(x.view()).with_numbers(vec![3.0, 6.0, 9.0, 100.0]).unwrap();
    let predict = |learner: NearestNeighbors| learner.fit(&numbers).unwrap().predict(&column(&[2.0, 1.0])).unwrap();
    assert_close(&predict(three.clone()), &[6.0, 6.0], 1e-15);
    assert_close(&predict(three.clone().vote(Vote::Distance).neighbors(2)), &[5.0, 6.0], 1e-15);
    assert_close(&predict(three.clone().neighbors(9)), &[29.5, 29.5], 1e-15);

    let classes =
        Rows::new(x.view()).with_target(Target::Classes { codes: vec![1, 0, 1, 3].into(), count: 4 }).unwrap();
    let smoothed = three.clone().smoothing(1.0).fit(&classes).unwrap().probabilities(&column(&[2.0])).unwrap();
    assert_close(&smoothed.into_vec(), &[1.25 / 4.0, 2.5 / 4.0, 0.0, 0.25 / 4.0], 1e-15);
    assert_eq!(three.neighbors(2).fit(&classes).unwrap().predict(&column(&[0.0, 40.0])).unwrap(), [0.0, 1.0]);
}

#[test]
fn weights_count_as_copies_as_shares_or_as_votes_alone() {
    let mut rng = Rng::new(1);
    let mut draw = |count| (0..count).map(|_| rng.normal()).collect::<Vec<_>>();
    let (rows, new) = (Rows::new(column(&draw(90))).with_numbers(draw(90)).unwrap(), column(&draw(40)));
    let weighted = |weight: fn(u32) -> f64| rows.clone().with_weights((0..90).map(weight).collect::<Vec<_>>()).unwrap();
    let copies = rows.take(&(0..90).flat_map(|row| vec![row; row % 4]).collect::<Vec<_>>());
    for learner in [NearestNeighbors::new(), NearestNeighbors::new().vote(Vote::Distance)] {
        let predict = |learner: &NearestNeighbors, rows: &Rows<'_>| learner.fit(rows).unwrap().predict(&new).unwrap();
        assert_close(&predict(&learner, &weighted(|row| f64::from(row % 4))), &predict(&learner, &copies), 1e-14);
        assert_close(&predict(&learner, &weighted(|_| 1e-3)), &predict(&learner, &rows), 1e-12);
        let votes_alone = learner.clone().weights_count_as_rows(false);
        assert_close(&predict(&votes_alone, &weighted(|_| 1e3)), &predict(&learner, &rows), 1e-14);
    }
    let light = Rows::new(column(&[0.0, 1.0, 2.0, 3.0])).with_numbers(vec![4.0, 8.0, 0.0, 0.0]).unwrap();
    let model =
        NearestNeighbors::new().neighbors(1).fit(&light.with_weights(vec![0.25, 2.0, 0.0, 1.0]).unwrap()).unwrap();
    assert_eq!(model.predict(&column(&[0.0])).unwrap(), [7.0]);
    assert_eq!(model.search(&column(&[2.2]), 2, &Run::new()).unwrap().rows, [3, 1]);
}

#[test]
fn what_cannot_be_measured_is_named() {
    let fit = |values: &[f64]| NearestNeighbors::new().fit(&Rows::new(column(values)));
    assert!(fit(&[0.0, 1e-200]).unwrap_err().message().contains("too small"));
    let model = fit(&[0.0, 1.0, 1e200]).unwrap();
    let search = |value, count| model.search(&column(&[value]), count, &Run::new());
    assert_eq!(search(0.9, 2).unwrap().rows, [1, 0]);
    for (value, count, cause) in [(0.0, 3, "too far apart"), (0.0, 4, "from 1 to 3"), (f64::NAN, 1, "NaN")] {
        assert!(search(value, count).unwrap_err().message().contains(cause), "{cause}");
    }
    assert!(model.predict(&column(&[0.0])).is_err());
    assert!(Neighborhood::from_archive(&model.to_archive().with_field("task", "regression")).is_err());
}
