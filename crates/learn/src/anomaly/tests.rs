//! The detectors against closed forms and invariances, and on rows with planted anomalies.

use std::f64::consts::TAU;

use schuss_core::{Attribution, Learner, Matrix, Model, Rng, Rows, Run};
use schuss_testing::assert_close;

use super::*;

fn matrix(values: &[f64], columns: usize) -> Matrix<'static> {
    Matrix::new(values.len() / columns, columns, values.to_vec()).unwrap()
}

fn fit(learner: &impl Learner<Model = Detector>, values: &[f64], columns: usize) -> Detector {
    learner.fit(&Rows::new(matrix(values, columns))).unwrap()
}

fn noise(count: usize, seed: u64) -> Vec<f64> {
    let mut rng = Rng::new(seed);
    (0..count).map(|_| rng.normal()).collect()
}

/// Rows of three columns, of which the second follows the first. Sums with large offsets are exact.
fn related(rows: usize) -> Vec<f64> {
    let cells = noise(3 * rows, 1).chunks(3).flat_map(|z| [z[0], z[0] + 0.1 * z[1], z[2]]).collect::<Vec<_>>();
    cells.into_iter().map(|cell| (cell * 1024.0).round() / 1024.0).collect()
}

/// Each column's effect on the score of one row, and then the base.
fn effects(detector: &Detector, row: &[f64]) -> Vec<f64> {
    let owners: Vec<_> = (0..row.len()).map(|column| [column; 2]).collect();
    let attribution = Attribution { means: &[], owners: &owners, columns: row.len() };
    detector.effects(&matrix(row, row.len()), attribution, &Run::new()).unwrap().unwrap().into_vec()
}

#[test]
fn a_gaussians_score_is_minus_the_logarithm_of_its_density() {
    // The covariance is [[2.5, 1.5], [1.5, 2.5]], with variances of 4 and 1 along the diagonals.
    let (rows, x) = ([2.0, 2.0, -2.0, -2.0, 1.0, -1.0, -1.0, 1.0], matrix(&[0.0, 0.0, 3.0, 3.0, 3.0, -3.0], 2));
    let full = fit(&Gaussian::new(), &rows, 2);
    assert_close(&full.scores(&x).unwrap(), &[0.0, 2.25, 9.0].map(|half| half + (2.0 * TAU).ln()), 1e-12);
    assert_close(&[full.density().unwrap().covariance(0, 1)], &[1.5], 1e-12);
    let diagonal = fit(&Gaussian::new().covariance(Covariance::Diagonal), &rows, 2);
    assert_close(&diagonal.scores(&x).unwrap(), &[0.0, 3.6, 3.6].map(|half| half + (2.5 * TAU).ln()), 1e-12);
}

#[test]
fn offsets_and_units_change_no_distance() {
    let rows = related(200);
    let moved: Vec<f64> =
        rows.chunks(3).flat_map(|row| [row[0] + 1.7e9, row[1] * 2_f64.powi(-80), row[2] - 1e12]).collect();
    let alike = |learner: &dyn Fn(&[f64]) -> Detector, tolerance| {
        let distances = |rows: &[f64]| learner(rows).transform(&matrix(rows, 3)).unwrap().into_vec();
        let gaps: Vec<f64> = distances(&moved).iter().zip(distances(&rows)).map(|(a, b)| 1.0 + a - b).collect();
        assert_close(&gaps, &[1.0; 200], tolerance);
    };
    // A mean near 1e12 is itself rounded by 1e-4.
    for gaussian in [Gaussian::new(), Gaussian::new().covariance(Covariance::Diagonal), Gaussian::new().reshape(true)] {
        alike(&|rows| fit(&gaussian, rows, 3), 1e-3);
    }
    for method in Method::ALL {
        alike(&|rows| fit(&AnomalyDetector::new().method(method), rows, 3), 1e-6);
    }
}

#[test]
fn a_singular_covariance_measures_within_its_subspace_and_flags_rows_that_leave_it() {
    let free = noise(400, 2);
    let rows: Vec<f64> = free.chunks(2).flat_map(|z| [z[0], z[1], z[0] - 2.0 * z[1], 0.1]).collect();
    let (singular, plain) = (fit(&Gaussian::new(), &rows, 4), fit(&Gaussian::new(), &free, 2));
    let distances = |detector: &Detector, x| detector.transform(&x).unwrap().into_vec();
    assert_close(&distances(&singular, matrix(&rows, 4)), &distances(&plain, matrix(&free, 2)), 1e-6);
    let new = matrix(&[1.0, 0.5, 0.0, 0.1, 1.0, 0.5, 0.01, 0.1, 1.0, 0.5, 0.0, 0.2], 4);
    assert_eq!(singular.predict(&new).unwrap(), [0.0, 1.0, 1.0]);
}

#[test]
fn columns_that_are_extreme_together_share_the_blame() {
    let effects = effects(&fit(&Gaussian::new(), &related(2000), 3), &[5.0, 5.0, 1.0]);
    assert!(effects[..2].iter().all(|effect| (8.0..20.0).contains(&(effect / effects[2]))), "{effects:?}");
}

#[test]
fn trimming_keeps_a_group_of_anomalies_from_hiding_itself() {
    let mut rows = noise(300, 3);
    rows[..24].iter_mut().for_each(|value| *value += 20.0);
    let deviation = |gaussian| fit(&gaussian, &rows, 1).density().unwrap().deviations()[0];
    assert!(deviation(Gaussian::new()) > 5.0 && deviation(Gaussian::new().trim(0.1)) < 1.1);
}

#[test]
fn reshaping_shows_the_short_tail_of_a_skewed_column() {
    let rows: Vec<f64> = noise(1000, 4).iter().map(|z| (0.6 * z).exp()).collect();
    // The first is five deviations out on the logarithm's scale, and the second under two.
    let scores = |gaussian| fit(&gaussian, &rows, 1).scores(&matrix(&[0.05, 3.0], 1)).unwrap();
    let (plain, reshaped) = (scores(Gaussian::new()), scores(Gaussian::new().reshape(true)));
    assert!(plain[0] < plain[1] && reshaped[0] > reshaped[1], "{plain:?} and {reshaped:?}");
}

#[test]
fn reconstruction_and_neighbours_give_distances() {
    let line = fit(&Reconstruction::new(), &[0.0, 0.0, 3.0, 4.0, 6.0, 8.0], 2);
    assert_close(&line.scores(&matrix(&[30.0, 40.0, 4.0, -3.0], 2)).unwrap(), &[0.0, 5.0], 1e-12);
    let crowd = fit(&NeighborDistance::new().neighbors(2), &[0.0, 1.0, 3.0, 10.0], 1);
    assert_eq!(crowd.scores(&matrix(&[1.0, 2.0, 10.0], 1)).unwrap(), [1.5, 1.0, 8.0]);
}

#[test]
fn an_isolation_forest_counts_the_cuts_that_part_a_row_from_the_rest() {
    // The first cut parts 4 from the others three times in four, and 0 once. The middle row always takes two.
    let forest = fit(&IsolationForest::new().trees(4000), &[0.0, 1.0, 4.0], 1);
    let usual = 2.0 * (2_f64.ln() + 0.577_215_665) - 4.0 / 3.0;
    let expected = [1.75, 2.0, 1.25].map(|cuts| (-cuts / usual).exp2());
    assert_close(&forest.scores(&matrix(&[0.0, 1.0, 4.0], 1)).unwrap(), &expected, 0.01);
}

#[test]
fn a_share_flags_that_many_training_rows() {
    let rows = related(200);
    let detectors = [
        fit(&Gaussian::new().share(0.05), &rows, 3),
        fit(&IsolationForest::new().share(0.05), &rows, 3),
        fit(&NeighborDistance::new().share(0.05), &rows, 3),
        fit(&Reconstruction::new().share(0.05), &rows, 3),
        fit(&AnomalyDetector::new().share(0.05), &rows, 3),
    ];
    for detector in detectors {
        assert_eq!(detector.predict(&matrix(&rows, 3)).unwrap().iter().sum::<f64>(), 10.0);
    }
}

#[test]
fn extremes_broken_relations_new_levels_and_gaps_are_flagged_and_blamed() {
    let rows: Vec<f64> =
        related(600).chunks(3).zip(0..).flat_map(|(z, row)| [z[0], z[1], z[2], f64::from(row % 2)]).collect();
    let detector = fit(&AnomalyDetector::new(), &rows, 4);
    assert_eq!(detector.predict(&matrix(&[1.0, 1.0, -1.0, 1.0], 4)).unwrap(), [0.0]);
    let cases: [([f64; 4], &[usize]); 4] = [
        ([0.0, 0.0, 9.0, 1.0], &[2]),
        ([2.0, -2.0, 0.0, 1.0], &[0, 1]),
        ([0.0, 0.0, 0.0, 7.0], &[3]),
        ([0.0, f64::NAN, 0.0, 1.0], &[1]),
    ];
    for (row, guilty) in cases {
        let (score, effects) = (detector.scores(&matrix(&row, 4)).unwrap()[0], effects(&detector, &row));
        assert!(score > FENCE && guilty.iter().map(|&column| effects[column]).sum::<f64>() > 0.75 * score, "{row:?}");
        assert_close(&[effects.iter().sum()], &[score], 1e-12);
    }
    assert!((detector.expected(&[2.0, -2.0, 0.0, 1.0])[1].unwrap() - 2.0).abs() < 0.15);
}

#[test]
fn few_rows_of_clean_data_are_flagged_be_it_narrow_or_wide() {
    for (rows, columns) in [(1000, 1), (500, 4), (200, 40), (40, 100)] {
        let (own, new) = (noise(rows * columns, 5), noise(300 * columns, 6));
        for method in [Method::Combined, Method::Multivariate, Method::Pca] {
            let detector = fit(&AnomalyDetector::new().method(method), &own, columns);
            for x in [matrix(&own, columns), matrix(&new, columns)] {
                let share = detector.predict(&x).unwrap().iter().sum::<f64>() / x.rows() as f64;
                assert!(share <= 0.025, "{method:?} flags {share} after {rows} rows of {columns}");
            }
        }
    }
}

#[test]
fn the_best_threshold_respects_ties_and_weights() {
    let (scores, anomalous) = ([9.0, 7.0, 5.0, 5.0, 1.0], [true, false, true, false, false]);
    assert_eq!(best_threshold(&scores, &anomalous, None).unwrap(), Cut { threshold: 8.0, f1: 2.0 / 3.0 });
    let light = best_threshold(&scores, &anomalous, Some(&[1.0, 0.5, 1.0, 0.5, 0.5])).unwrap();
    assert_eq!(light, Cut { threshold: 3.0, f1: 0.8 });
    assert!(best_threshold(&scores, &[false; 5], None).unwrap_err().message().contains("no row is labelled"));
    assert!(best_threshold(&[f64::NAN], &[true], None).is_err() && best_threshold(&scores, &[true], None).is_err());
}
