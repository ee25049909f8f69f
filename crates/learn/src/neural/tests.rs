//! Networks against differences, closed forms and invariances.

use schuss_core::optimize::{
    Objective, Optimizer, RowObjective, StochasticDescent, UpdateRule, Updater, check_gradient,
};
use schuss_core::{Learner, Matrix, Model, Order, Output, Rng, Rows, Run, Target};
use schuss_kernels::distances::{Compressed, Features};
use schuss_testing::assert_close;

use super::crew::Crew;
use super::head::Exam;
use super::layers::Layers;
use super::*;

const ACTIVATIONS: [Activation; 4] = [Activation::Relu, Activation::Sigmoid, Activation::Tanh, Activation::Identity];

/// Normal numbers, of which about `share` are not zero.
fn features(rows: usize, columns: usize, share: f64) -> Matrix<'static> {
    let mut rng = Rng::new(rows as u64);
    let values: Vec<f64> =
        (0..rows * columns).map(|_| if rng.uniform() < share { rng.normal() } else { 0.0 }).collect();
    Matrix::new(rows, columns, values).unwrap()
}

fn sparse(x: &Matrix<'_>) -> Matrix<'static> {
    let Compressed { offsets, indices, values } = Compressed::new(Features::Dense(&x.view().into_vec()), x.columns());
    Matrix::sparse(x.columns(), offsets, indices, values).unwrap()
}

/// The sum of the even columns times the sum of the odd ones.
fn saddle(x: &Matrix<'_>) -> Vec<f64> {
    let sum = |row, first| (first..x.columns()).step_by(2).map(|column| x.get(row, column)).sum::<f64>();
    (0..x.rows()).map(|row| sum(row, 0) * sum(row, 1)).collect()
}

fn labelled(x: Matrix<'static>, classes: Option<usize>) -> Rows<'static> {
    let numbers = saddle(&x);
    let codes =
        |count: usize| numbers.iter().map(|y| (y + count as f64 / 2.0).clamp(0.0, count as f64 - 1.0) as u32).collect();
    let target =
        classes.map_or(Target::Numbers(numbers.clone().into()), |count| Target::Classes { codes: codes(count), count });
    Rows::new(x).with_target(target).unwrap()
}

fn quiet() -> Run {
    Run::new().with_sink(|_| {})
}

#[test]
fn every_activation_and_head_passes_the_gradient_check() {
    let heads = [
        (Head::Numbers, 1, None),
        (Head::Sigmoids, 1, Some(2)),
        (Head::Sigmoids, 3, Some(3)),
        (Head::Softmax, 3, Some(3)),
    ];
    let (run, targets) = (Run::new(), [0.0, 0.3, 1.0].repeat(12));
    for (activation, (head, outputs, classes)) in ACTIVATIONS.into_iter().flat_map(|a| heads.map(|head| (a, head))) {
        let weights: Vec<f64> = (0..12).map(|row| f64::from(row % 3)).collect();
        let rows = labelled(features(12, 3, 1.0), classes).with_weights(weights).unwrap();
        let architecture = Architecture::new(3, &[5, 4], activation, outputs).unwrap();
        let theta = architecture.random_parameters(&mut Rng::new(1));
        let one = NetworkCost::new(&architecture, head, &rows, 0.7, &run);
        let several = NetworkCost::of_targets(&architecture, head, &rows, &targets[..12 * outputs], 0.7, &run);
        for mut cost in [one.unwrap(), several.unwrap()] {
            let check = check_gradient(&mut cost, &theta).unwrap();
            assert!(check.passed(), "{activation:?}, {head:?}: {check}");
        }
    }
}

#[test]
fn weights_are_copies_and_batches_average_to_the_whole_cost() {
    let (rows, run) = (labelled(features(900, 40, 0.05), Some(3)), Run::new());
    let copies = rows.take(&(0..900).flat_map(|row| vec![row; row % 3]).collect::<Vec<_>>());
    let weights: Vec<f64> = (0..900).map(|row| f64::from(row % 3)).collect();
    let weighted = rows.with_features(sparse(rows.x())).unwrap().with_weights(weights).unwrap();
    let architecture = Architecture::new(40, &[6], Activation::Tanh, 3).unwrap();
    let theta = architecture.random_parameters(&mut Rng::new(1));
    let cost = |rows| NetworkCost::new(&architecture, Head::Softmax, rows, 2.0, &run).unwrap();

    let (mut whole, mut part, mut mean) = (theta.clone(), theta.clone(), vec![0.0; theta.len()]);
    let (expected, mut found) = (cost(&copies).eval(&theta, &mut whole).unwrap(), 0.0);
    for batch in Rng::new(2).permutation(900).chunks(225) {
        found += cost(&weighted).eval_rows(&theta, batch, &mut part).unwrap() / 4.0;
        mean.iter_mut().zip(&part).for_each(|(mean, part)| *mean += part / 4.0);
    }
    assert_close(&[found], &[expected], 1e-13);
    assert_close(&mean, &whole, 1e-12);
    let descent = StochasticDescent { max_epochs: 2, ..StochasticDescent::new(0.05) };
    assert!(descent.minimize(&mut cost(&weighted), theta.clone(), &quiet()).unwrap().cost() < expected);
}

#[test]
fn a_fused_step_is_the_cost_s_gradient_under_each_rule() {
    // Wide enough for several blocks of lines, and several parts.
    let (rows, run) = (labelled(features(20, 300, 0.05), None), Run::new());
    let architecture = Architecture::new(300, &[130, 7], Activation::Tanh, 1).unwrap();
    let mut cost = NetworkCost::new(&architecture, Head::Numbers, &rows, 2.0, &run).unwrap();
    for rule in
        [UpdateRule::Plain, UpdateRule::Momentum(0.8), UpdateRule::Adam { beta1: 0.8, beta2: 0.9, epsilon: 0.01 }]
    {
        let mut stack = Stack::new(architecture.clone(), &mut Rng::new(1));
        let (mut theta, mut gradient) = (stack.parameters(), stack.parameters());
        let (mut stepper, mut updater) = (Stepper::new(&stack, rule, 0.02).unwrap(), Updater::new(rule).unwrap());
        stepper.penalty = 2.0 / 20.0;
        let mut traces = [Trace::default(), Trace::default()];
        for _ in 0..3 {
            for (half, trace) in traces.iter_mut().enumerate() {
                let part = rows.take(&(10 * half..10 * half + 10).collect::<Vec<_>>());
                let x = if half == 0 { sparse(part.x()) } else { part.x().view() };
                let outputs = stack.forward(&x, trace).unwrap().iter().zip(part.target().numbers());
                stack.backward(&outputs.map(|(h, &y)| (h - y as f32) / 20.0).collect::<Vec<_>>(), trace).unwrap();
            }
            stepper.step(&mut stack, &traces, &run).unwrap();
            cost.eval(&theta, &mut gradient).unwrap();
            updater.step(&mut theta, &gradient, 0.02);
        }
        assert_close(&stack.parameters(), &theta, 1e-5);
    }
}

#[test]
fn bands_take_the_cost_s_gradient_on_rows_of_each_kind() {
    // Four bands of two blocks, and two shards. The last run of inputs is not whole.
    let (run, order) = (Run::new(), Rng::new(1).permutation(200));
    let (thin, thick) = (features(200, 790, 0.02), features(200, 790, 0.1));
    let single = Matrix::new(200, 790, thick.dense_block::<f32>(0..200, &mut Vec::new()).to_vec()).unwrap();
    for (x, activation) in
        [(sparse(&thin), Activation::Relu), (sparse(&thick), Activation::Relu), (single, Activation::Tanh)]
    {
        let (rows, rule) = (labelled(x, Some(3)), UpdateRule::Momentum(0.5));
        let architecture = Architecture::new(790, &[30], activation, 3).unwrap();
        let mut cost = NetworkCost::new(&architecture, Head::Softmax, &rows, 2.0, &run).unwrap();
        let mut theta = architecture.random_parameters(&mut Rng::new(1));
        let (mut layers, mut gradient) = (Layers::<f64>::new(&architecture, &theta), theta.clone());
        let (mut crew, mut updater) = (Crew::new(100, &layers, (rule, false), None, &run), Updater::new(rule).unwrap());
        crew.begin(&mut layers, rows.x(), &order[..101]);
        for (batch, next) in [(&order[..101], &order[101..]), (&order[101..], &[])] {
            crew.study(&layers, &Exam::new(Head::Softmax, &rows), batch, 1.0 / batch.len() as f64);
            crew.step(&mut layers, [0.3, 2.0 / 200.0], rows.x(), next);
            cost.eval_rows(&theta, batch, &mut gradient).unwrap();
            updater.step(&mut theta, &gradient, 0.3);
        }
        assert_close(&layers.flatten(&layers.weights), &theta, 1e-12);
    }
}

#[test]
fn two_chained_stacks_have_the_gradient_of_one() {
    let layers = [5, 3, 2].map(|units| Layer { units, activation: Activation::Sigmoid });
    let shape = |inputs, layers: &[Layer]| Architecture::of_layers(inputs, layers.to_vec()).unwrap();
    let (lower, upper) =
        (Stack::new(shape(4, &layers[..1]), &mut Rng::new(1)), Stack::new(shape(5, &layers[1..]), &mut Rng::new(2)));
    let whole = Stack::with_parameters(shape(4, &layers), &[lower.parameters(), upper.parameters()].concat()).unwrap();
    let (x, slopes, [mut low, mut high, mut all]) =
        (features(3, 4, 1.0), [1.0, -2.0, 0.5, 0.0, 3.0, 1.0], [(); 3].map(|()| Trace::default()));

    let middle = Matrix::new(3, 5, lower.forward(&x, &mut low).unwrap().to_vec()).unwrap();
    assert_eq!(upper.forward(&middle, &mut high).unwrap(), whole.forward(&x, &mut all).unwrap());
    assert!(whole.gradient(&all).is_err() && whole.backward(&slopes, &mut low).is_err());
    whole.backward(&slopes, &mut all).unwrap();
    upper.backward(&slopes, &mut high).unwrap();
    lower.backward(upper.input_slopes(&mut high).unwrap(), &mut low).unwrap();
    assert_eq!([lower.gradient(&low).unwrap(), upper.gradient(&high).unwrap()].concat(), whole.gradient(&all).unwrap());
}

#[test]
fn a_follower_moves_by_its_share() {
    let stack = |theta: [f64; 2]| {
        Stack::with_parameters(Architecture::new(1, &[], Activation::Relu, 1).unwrap(), &theta).unwrap()
    };
    let mut target = stack([0.0, 8.0]);
    target.follow(&stack([4.0, 0.0]), 0.25).unwrap();
    assert_eq!(target.to_network(Head::Numbers).unwrap().predict(&Matrix::from_rows(&[[2.0]])).unwrap(), [13.0]);
}

#[test]
fn each_solver_learns_a_saddle_in_the_target_s_own_units() {
    let (x, new) = (features(600, 2, 1.0), features(200, 2, 1.0));
    let rows = Rows::new(x.view()).with_numbers(saddle(&x).iter().map(|y| 1e9 + 1e4 * y).collect::<Vec<_>>()).unwrap();
    let small = NeuralNetwork::new().hidden(vec![24, 16]).l2(0.01).epochs(80);
    let sgd = small.clone().solver(Solver::Sgd).learning_rate(0.03).schedule(Schedule::Cosine);
    for learner in [small.clone().learning_rate(0.01), sgd, small.solver(Solver::Lbfgs).activation(Activation::Tanh)] {
        let predictions = learner.fit_with(&rows, &quiet()).unwrap().predict(&new).unwrap();
        let error: f64 = predictions.iter().zip(saddle(&new)).map(|(h, y)| ((h - 1e9) / 1e4 - y).powi(2) / 200.0).sum();
        assert!(error < 0.05, "{learner:?}: {error}");
    }
    let constant = Rows::new(x.view()).with_numbers(vec![0.1; 600]).unwrap();
    assert_eq!(NeuralNetwork::new().epochs(2).fit(&constant).unwrap().predict(&new).unwrap(), [0.1; 200]);
}

#[test]
fn early_stopping_keeps_the_epoch_of_least_validation_loss() {
    let noise = |count: usize| {
        Rows::new(features(count, 8, 1.0))
            .with_numbers(features(count + 1, 1, 1.0).into_vec()[1..].iter().map(|y| 50.0 * y).collect::<Vec<_>>())
            .unwrap()
    };
    let (validation, learner) = (noise(90), NeuralNetwork::new().hidden(vec![32]).patience(5));
    let rows = noise(200).with_validation(validation.clone()).unwrap();
    let network = learner.fit(&rows).unwrap();
    let history = network.history().unwrap();
    assert_eq!([history.training.len(), history.validation.len()], [history.iterations + 6; 2]);
    assert!(history.validation[1..].iter().all(|&loss| loss >= history.validation[history.iterations]));
    let errors = network.predict(validation.x()).unwrap().into_iter().zip(validation.target().numbers());
    assert_close(
        &[errors.map(|(h, y)| (h - y).powi(2) / 180.0).sum()],
        &[history.validation[history.iterations]],
        1e-5,
    );
    assert_eq!(
        learner.clone().patience(None).epochs(history.iterations).fit(&rows).unwrap().parameters(),
        network.parameters()
    );
    assert!(learner.fit(&noise(200)).unwrap().history().unwrap().validation.len() < 100);
}

#[test]
fn layout_and_threads_change_no_bit() {
    let rows = labelled(features(450, 300, 0.05), Some(3));
    let learner = NeuralNetwork::new().hidden(vec![130]).batch_size(210).epochs(2);
    let fit = |x, threads| learner.fit_with(&rows.with_features(x).unwrap(), &quiet().with_threads(threads)).unwrap();
    let turned: Vec<f64> = (0..450 * 300).map(|at| rows.x().get(at % 450, at / 450)).collect();
    let expected = fit(rows.x().view(), 1);
    for x in [rows.x().view(), sparse(rows.x()), Matrix::dense(450, 300, Order::ColumnMajor, turned).unwrap()] {
        let network = fit(x.clone(), 3);
        assert!(network.to_archive() == expected.to_archive());
        let opened = Network::from_archive(&network.to_archive()).unwrap();
        assert!(opened.probabilities(&x).unwrap() == expected.probabilities(rows.x()).unwrap());
    }
}

#[test]
fn a_class_without_rows_has_no_chance_and_probabilities_sum_to_one() {
    let codes = |count: usize, step: u32| Target::Classes {
        codes: (0..count as u32).map(|row| row % 2 * step).collect(),
        count: 3,
    };
    let validation = Rows::new(features(10, 2, 1.0)).with_target(codes(10, 1)).unwrap();
    let rows =
        Rows::new(features(100, 2, 1.0)).with_target(codes(100, 2)).unwrap().with_validation(validation).unwrap();
    for (solver, independent) in [(Solver::Adam, false), (Solver::Adam, true), (Solver::Lbfgs, false)] {
        let learner = NeuralNetwork::new().hidden(vec![4]).epochs(3).solver(solver).independent_outputs(independent);
        let network = learner.fit_with(&rows, &quiet()).unwrap();
        let probabilities = network.probabilities(rows.x()).unwrap().into_vec();
        assert!(probabilities.chunks(3).all(|p| p[1] == 0.0 && (p[0] + p[2] - 1.0).abs() < 1e-14));
        assert!(network.history().unwrap().validation.iter().all(|&loss| loss < 5.0));
        assert_eq!(network.apply(Output::Embedding, rows.x(), &quiet()).unwrap().columns(), 4);
    }
}

#[test]
fn divergence_and_bad_input_are_named() {
    let refusal = |learner: NeuralNetwork, rows: &Rows<'_>| learner.fit_with(rows, &quiet()).unwrap_err().to_string();
    let rows = labelled(features(300, 2, 1.0), None);
    let sgd = NeuralNetwork::new().solver(Solver::Sgd).activation(Activation::Tanh);
    assert!(refusal(sgd.clone().learning_rate(10.0), &rows).contains("learning rate 10"));
    assert!(refusal(sgd.learning_rate(1e3).epochs(1).batch_size(300), &rows).contains("learning rate 1000"));
    assert!(refusal(NeuralNetwork::new().hidden(vec![100_000; 2]), &rows).contains("narrower"));
    for (value, cause) in [(f64::NAN, "NaN at row 299"), (1e200, "scale the columns")] {
        let mut values = rows.x().view().into_vec();
        values[599] = value;
        let rows = rows.with_features(Matrix::new(300, 2, values).unwrap()).unwrap();
        assert!(refusal(NeuralNetwork::new().patience(None), &rows).contains(cause));
    }
    let and = Architecture::new(2, &[], Activation::Relu, 1).unwrap();
    assert!(NetworkCost::new(&and, Head::Softmax, &rows, 0.0, &quiet()).is_err());
    let archive = Network::new(and, Head::Sigmoids, vec![0.0; 3]).unwrap().to_archive();
    assert!(Network::from_archive(&archive.with_field("inputs", 3)).is_err());
}
