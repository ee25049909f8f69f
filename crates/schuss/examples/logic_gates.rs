//! Neural networks as logic: one unit computes AND, but XNOR takes a hidden layer.

use std::path::Path;

use schuss::Result;
use schuss::neural::{Activation, Architecture, Head, Network, Solver};
use schuss::plot::{self, Figure};
use schuss::prelude::*;

/// Returns the outputs for 00, 01, 10 and 11 of AND, of XNOR from given weights, and of XNOR as learnt.
pub(crate) fn run(folder: &Path) -> Result<Vec<Vec<f64>>> {
    let inputs = Matrix::from_rows(&[[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]);
    let and_table = Rows::new(inputs.view()).with_classes(vec![0, 0, 0, 1])?;
    let xnor_table = Rows::new(inputs.view()).with_classes(vec![1, 0, 0, 1])?;
    let network = |hidden: &[usize], weights: &[f64]| {
        Network::new(Architecture::new(2, hidden, Activation::Sigmoid, 1)?, Head::Sigmoids, weights.to_vec())
    };

    // g(−30 + 20a + 20b) is near 1 only when both inputs are 1.
    let and = network(&[], &[-30.0, 20.0, 20.0])?;

    // No line parts XNOR's classes. But it is (a AND b) OR (a NOR b), and each of those is one unit.
    // A layer is its units' biases, and then each input's weight in each unit.
    let and_beside_nor = [[-30.0, 10.0], [20.0, -20.0], [20.0, -20.0]];
    let or = [-10.0, 20.0, 20.0];
    let xnor = network(&[2], &[and_beside_nor.as_flattened(), &or].concat())?;

    // Backpropagation finds such weights from the four rows alone.
    let learner = NeuralNetwork::new().hidden(vec![6]).activation(Activation::Tanh).solver(Solver::Lbfgs).l2(1e-3);
    let learnt = learner.fit(&xnor_table)?;

    println!("{:<22}00 01 10 11", "inputs");
    let (mut outputs, mut panels) = (Vec::new(), Vec::new());
    let gates =
        [("AND", and, &and_table), ("XNOR, given weights", xnor, &xnor_table), ("XNOR, learnt", learnt, &xnor_table)];
    for (name, gate, table) in gates {
        let output = gate.predict(&inputs)?;
        println!("{name:<20}{}", output.iter().map(|bit| format!("{bit:>3}")).collect::<String>());
        outputs.push(output);
        panels.push(plot::boundary(&gate, table, &["0", "1"])?.sized(300, 300).titled(name).x_title("a").y_title("b"));
    }
    Figure::row(panels).save(folder.join("logic_gates.png"))?;
    Ok(outputs)
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
