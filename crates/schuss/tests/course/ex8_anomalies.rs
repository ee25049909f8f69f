//! Exercise 8, first half: a Gaussian for each feature, and a threshold chosen by F1.

use schuss::anomaly::{Covariance, Detector, best_threshold, select_epsilon};
use schuss::prelude::*;

use super::{features_and_target, matrix, reproduces};

/// Checks one set's ε, F1 and number of outliers, and the F1 of the best of all thresholds.
fn detector(set: &str, best_f1: f64) -> Option<Detector> {
    let (training, (validation, y)) =
        (matrix(&format!("ex8{set}_train.csv"))?, features_and_target(&format!("ex8{set}_val.csv"))?);
    let anomalous: Vec<bool> = y.iter().map(|&y| y == 1.0).collect();
    let detector = Gaussian::new().covariance(Covariance::Diagonal).fit(&Rows::new(training.view())).unwrap();
    let scores = detector.scores(&validation).unwrap();

    let densities: Vec<f64> = scores.iter().map(|score| (-score).exp()).collect();
    let epsilon = select_epsilon(&densities, &anomalous, 1000).unwrap();
    reproduces(&format!("ex8.{set}_epsilon"), &[epsilon.threshold]);
    reproduces(&format!("ex8.{set}_f1"), &[epsilon.f1]);
    let detector = detector.with_threshold(-epsilon.threshold.ln());
    reproduces(&format!("ex8.{set}_outliers"), &[detector.predict(&training).unwrap().iter().sum()]);
    assert_eq!(best_threshold(&scores, &anomalous, None).unwrap().f1, best_f1);
    Some(detector)
}

#[test]
fn latency_and_throughput_show_the_failing_servers() {
    let Some(detector) = detector("data1", 0.875) else { return };
    let density = detector.density().unwrap();
    let variances = [0, 1].map(|column| density.covariance(column, column));
    reproduces("ex8.data1_mean_variance", &[density.means(), &variances].concat());
}

#[test]
fn so_do_eleven_features_and_a_finer_search_does_better() {
    detector("data2", 0.75);
}
