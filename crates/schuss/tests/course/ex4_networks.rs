//! The network of exercise 3, and exercise 4.

use schuss::Rng;
use schuss::neural::{Activation, Architecture, Head, Network, NetworkCost};
use schuss::optimize::{ConjugateGradient, Objective, Optimizer};
use schuss::prelude::*;

use super::{answer, features_and_target, matrix, reproduces};

fn architecture() -> Architecture {
    Architecture::new(400, &[25], Activation::Sigmoid, 10).unwrap()
}

/// The digits, whose labels count from 1.
fn digits() -> Option<Rows<'static>> {
    let (x, labels) = features_and_target("ex3data1.csv.gz")?;
    Some(Rows::new(x).with_classes(labels.iter().map(|&label| label as u32 - 1).collect::<Vec<_>>()).unwrap())
}

/// The given weights, unrolled column by column as the course does.
fn given_weights() -> Vec<f64> {
    let unrolled = |file| {
        let theta = matrix(file).unwrap();
        (0..theta.stored()).map(|at| theta.get(at % theta.rows(), at / theta.rows())).collect::<Vec<_>>()
    };
    ["ex3weights_theta1.csv", "ex3weights_theta2.csv"].map(unrolled).concat()
}

fn accuracy(theta: Vec<f64>, digits: &Rows<'_>) -> f64 {
    let predictions = Network::new(architecture(), Head::Sigmoids, theta).unwrap().predict(digits.x()).unwrap();
    let right = predictions.iter().zip(digits.target().codes()).filter(|(found, code)| **found == f64::from(**code));
    100.0 * right.count() as f64 / digits.len() as f64
}

#[test]
fn the_given_weights_have_the_published_accuracy_costs_and_gradients() {
    let Some(digits) = digits() else { return };
    let (theta, run) = (given_weights(), Run::new());
    reproduces("ex3.network_accuracy", &[accuracy(theta.clone(), &digits)]);

    let mut gradient = vec![0.0; theta.len()];
    for (l2, id) in [(0.0, "0"), (0.0, "0_full_precision"), (3.0, "3"), (1.0, "1")] {
        let mut cost = NetworkCost::new(&architecture(), Head::Sigmoids, &digits, l2, &run).unwrap();
        reproduces(&format!("ex4.cost_lambda_{id}"), &[cost.eval(&theta, &mut gradient).unwrap()]);
    }
    let layers = architecture().split(&gradient);
    let norm = |(biases, weights): &(&[f64], &[f64])| biases.iter().chain(*weights).map(|g| g * g).sum::<f64>().sqrt();
    reproduces("ex4.gradient_norms", &layers.iter().map(norm).collect::<Vec<_>>());
    reproduces("ex4.output_bias_gradient", layers[1].0);
    reproduces("ex4.sigmoid_gradient", &[-1.0, -0.5, 0.0, 0.5, 1.0].map(|z| Activation::Sigmoid.slope(z)));
}

#[test]
fn fifty_conjugate_gradient_steps_train_it_as_well_as_published() {
    let Some(digits) = digits() else { return };
    let (run, optimizer) = (Run::new(), ConjugateGradient { max_iterations: 50, ..ConjugateGradient::default() });
    let mut cost = NetworkCost::new(&architecture(), Head::Sigmoids, &digits, 1.0, &run).unwrap();
    let mut trained = |seed| {
        let mut rng = Rng::new(seed);
        let start = (0..architecture().parameter_count()).map(|_| 0.24 * rng.uniform() - 0.12).collect();
        accuracy(optimizer.minimize(&mut cost, start, &run).unwrap().theta, &digits)
    };
    let (mean, entry) = ((trained(0) + trained(1) + trained(2)) / 3.0, answer("ex4.trained_accuracy"));
    let least = entry["recomputed"].as_f64().unwrap() - entry["tolerance"].as_f64().unwrap();
    assert!(mean >= least, "{mean} is below {least}");
}
