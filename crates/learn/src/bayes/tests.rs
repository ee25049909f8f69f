//! Naive Bayes against closed forms and invariances.

use schuss_core::{Learner, Matrix, Model, Rng, Rows, Run, Target};
use schuss_kernels::distances::{Compressed, Features};
use schuss_testing::assert_close;

use super::*;

fn with(distribution: Distribution) -> NaiveBayes {
    NaiveBayes::new().distribution(distribution)
}

fn chances<const N: usize>(learner: NaiveBayes, x: &[[f64; N]], classes: &[u32], new: [f64; N]) -> Vec<f64> {
    let model = learner.fit(&Rows::new(Matrix::from_rows(x)).with_classes(classes).unwrap()).unwrap();
    model.probabilities(&Matrix::from_rows(&[new])).unwrap().into_vec()
}

fn odds(first: f64, second: f64) -> [f64; 2] {
    [first / (first + second), second / (first + second)]
}

#[test]
fn counts_and_flags_give_bayes_rule() {
    let (x, classes) = ([[2.0, 0.0], [3.0, 1.0], [0.0, 4.0]], [0, 0, 1]);
    let found = chances(with(Distribution::Multinomial), &x, &classes, [1.0, 2.0]);
    assert_close(&found, &odds(2.0 * 0.75 * 0.25 * 0.25, 25.0 / 216.0), 1e-14);
    let found = chances(with(Distribution::Bernoulli).priors(vec![1.0, 3.0]), &x, &classes, [0.0, 7.0]);
    assert_close(&found, &odds(0.25 * 0.5, 3.0 * 4.0 / 9.0), 1e-14);
    let lowered = x.map(|row| row.map(|value| value - 2.0));
    let learner = with(Distribution::Bernoulli).priors(vec![1.0, 3.0]).threshold(-2.0);
    assert_close(&chances(learner, &lowered, &classes, [-2.0, 0.0]), &found, 1e-14);
    assert_close(
        &chances(with(Distribution::Multinomial).smoothing(0.0), &x, &classes, [1.0, 0.0]),
        &[1.0, 0.0],
        1e-50,
    );
}

#[test]
fn gaussians_give_bayes_rule_in_any_units_and_far_from_the_rows() {
    let density = |x: f64, mean: f64, deviation: f64| (-((x - mean) / deviation).powi(2) / 2.0).exp() / deviation;
    let expected = odds(density(2.0, 1.0, 1.0), density(2.0, 5.0, 2.0));
    for (origin, unit) in [(0.0, 1.0), (1.7e9, 1.0), (0.0, 1e-100), (0.0, 1e100)] {
        // The second column is alike in both classes, and the third is constant.
        let row = |x: f64, alike: f64| [origin + unit * x, alike, 0.1];
        let x = [row(0.0, 0.0), row(2.0, 1.0), row(3.0, 0.0), row(7.0, 1.0)];
        let new = [origin + unit * 2.0, 1e12, 5.0];
        assert_close(&chances(NaiveBayes::new().variance_smoothing(0.0), &x, &[0, 0, 1, 1], new), &expected, 1e-12);
    }
    let lone = chances(NaiveBayes::new().variance_smoothing(0.0), &[[0.0], [1.0], [9.0]], &[0, 0, 1], [9.0]);
    assert_close(&lone, &[0.0, 1.0], 1e-12);
}

#[test]
fn sparse_weighted_rows_are_dense_copies_and_a_class_may_be_absent() {
    let (mut rng, count) = (Rng::new(1), 30_000);
    let codes: Vec<u32> = (0..count).map(|_| [0, 1, 3][rng.below(3)]).collect();
    for distribution in [Distribution::Gaussian, Distribution::Multinomial, Distribution::Bernoulli] {
        let origin = if distribution == Distribution::Gaussian { 1e6 } else { 0.0 };
        let cell = |at: usize| match at % 6 {
            0 => origin + rng.uniform(),
            column => f64::from(rng.below(8) <= codes[at / 6] as usize) * rng.below(column + 1) as f64,
        };
        let values: Vec<f64> = (0..count * 6).map(cell).collect();
        let Compressed { offsets, indices, values: stored } = Compressed::new(Features::Dense(&values), 6);
        let target = Target::Classes { codes: codes[..].into(), count: 4 };
        let dense = Rows::new(Matrix::new(count, 6, values).unwrap()).with_target(target).unwrap();
        let sparse = dense.with_features(Matrix::sparse(6, offsets, indices, stored).unwrap()).unwrap();
        let weighted = sparse.with_weights((0..count).map(|row| (row % 3) as f64).collect::<Vec<_>>()).unwrap();
        let copies = dense.take(&(0..count).flat_map(|row| vec![row; row % 3]).collect::<Vec<_>>());

        let fit = |rows, threads| with(distribution).fit_with(rows, &Run::new().with_threads(threads)).unwrap();
        assert!(fit(&copies, 1).to_archive() == fit(&copies, 3).to_archive());
        let opened = BayesModel::from_archive(&fit(&weighted, 2).to_archive()).unwrap();
        let found = opened.probabilities(weighted.x()).unwrap().into_vec();
        assert_close(&found, &fit(&copies, 2).probabilities(dense.x()).unwrap().into_vec(), 1e-7);
        assert!(found.chunks(4).all(|row| row[2] == 0.0));
    }
}

#[test]
fn what_cannot_be_modelled_is_named() {
    let fit = |learner: NaiveBayes, last| {
        learner.fit(&Rows::new(Matrix::from_rows(&[[0.0], [last]])).with_classes(vec![0, 1]).unwrap())
    };
    for (learner, last, cause) in [
        (with(Distribution::Multinomial), -1.0, "negative at row 1, column 0"),
        (with(Distribution::Bernoulli), f64::NAN, "NaN at row 1"),
        (NaiveBayes::new(), 1e200, "too large"),
        (NaiveBayes::new(), 1e-200, "too small"),
        (NaiveBayes::new().priors(vec![1.0]), 1.0, "each of the 2 classes"),
    ] {
        assert!(fit(learner, last).unwrap_err().message().contains(cause), "{cause}");
    }
    let model = fit(NaiveBayes::new(), 1.0).unwrap();
    assert!(model.predict(&Matrix::from_rows(&[[1e200]])).unwrap_err().message().contains("too large"));
    assert!(BayesModel::from_archive(&model.to_archive().with_array("variances", vec![1.0, -1.0])).is_err());
}
