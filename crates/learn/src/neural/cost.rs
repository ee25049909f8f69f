//! A network's cost and gradient in double precision.

use schuss_core::optimize::{Objective, RowObjective};
use schuss_core::{Error, Matrix, Result, Rows, Run, Task};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::dense::{add_scaled, dot};

use super::head::{Bench, Exam};
use super::layers::Layers;
use super::{Architecture, Head};

/// The rows that go through the layers together.
const BLOCK_ROWS: usize = 96;
/// The most parts that are summed apart, each into a gradient of its own.
const MOST_PARTS: usize = 32;

/// The mean loss of a network, plus `l2 · Σ w² / 2m` over its weights but not its biases, where
/// `m` is the rows' total weight. Any optimiser can minimise it.
///
/// ```
/// use schuss_core::optimize::Lbfgs;
/// use schuss_core::{Matrix, Model, Rng, Rows, Run};
/// use schuss_learn::neural::{Activation, Architecture, Head, Network, NetworkCost};
///
/// let x = Matrix::from_rows(&[[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]);
/// let (xnor, run) = (Rows::new(x).with_classes(vec![1, 0, 0, 1])?, Run::new());
/// let architecture = Architecture::new(2, &[6], Activation::Tanh, 1)?;
/// let mut cost = NetworkCost::new(&architecture, Head::Sigmoids, &xnor, 0.01, &run)?;
/// let minimum = Lbfgs::default().minimize(&mut cost, architecture.random_parameters(&mut Rng::new(0)), &run)?;
/// let network = Network::new(architecture, Head::Sigmoids, minimum.theta)?;
/// assert_eq!(network.predict(xnor.x())?, [1.0, 0.0, 0.0, 1.0]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
pub struct NetworkCost<'a> {
    architecture: Architecture,
    exam: Exam<'a>,
    l2: f64,
    total_weight: f64,
    run: &'a Run,
}

impl<'a> NetworkCost<'a> {
    /// The cost of predicting the rows' target: a number with one output, or a class with an
    /// output for each class. Two classes may share one of [`Head::Sigmoids`].
    pub fn new(architecture: &Architecture, head: Head, rows: &'a Rows<'a>, l2: f64, run: &'a Run) -> Result<Self> {
        let (target, outputs) = (rows.target(), architecture.outputs());
        let suits = match head {
            Head::Numbers | Head::Rates => target.task() == Task::Regression && outputs == 1,
            Head::Softmax => target.classes() == Some(outputs) && outputs > 1,
            Head::Sigmoids => target.classes() == head.classes(outputs),
            Head::Labels => false,
        };
        if !suits {
            let task = target.classes().map_or(target.task().to_string(), |classes| format!("{classes} classes"));
            return Err(Error::usage(format!("{outputs} outputs with the head {head:?} do not suit {task}")));
        }
        Self::checked(architecture, Exam::new(head, rows), l2, run)
    }

    /// The cost of predicting several targets at once, such as several labels of one row.
    /// `targets` has, row after row, the number or probability wanted of each output.
    pub fn of_targets(
        architecture: &Architecture,
        head: Head,
        rows: &'a Rows<'a>,
        targets: &'a [f64],
        l2: f64,
        run: &'a Run,
    ) -> Result<Self> {
        Matrix::new(rows.len(), architecture.outputs(), targets).map_err(|error| error.within("the targets"))?;
        Self::checked(architecture, Exam { codes: &[], numbers: targets, ..Exam::new(head, rows) }, l2, run)
    }

    pub(super) fn checked(architecture: &Architecture, exam: Exam<'a>, l2: f64, run: &'a Run) -> Result<Self> {
        architecture.require_inputs(exam.x.columns())?;
        exam.x.require_finite(run)?;
        exam.require_suited(architecture.outputs())?;
        let total_weight = (0..exam.x.rows()).map(|row| exam.weight(row)).sum();
        if !(total_weight > 0.0 && total_weight < f64::INFINITY) {
            return Err(Error::data("a cost needs rows whose total weight is above zero and finite"));
        }
        if !(0.0..f64::INFINITY).contains(&l2) {
            return Err(Error::usage(format!("l2 must be a finite number, at least 0, but it is {l2}")));
        }
        Ok(Self { architecture: architecture.clone(), exam, l2, total_weight, run })
    }

    /// `factor` times the rows' summed loss, and its padded gradient. The halves depend on the
    /// rows alone, and so the bits do.
    fn sum(&self, layers: &Layers<f64>, rows: &[usize], factor: f64, parts: usize) -> Result<(f64, Aligned<f64>)> {
        if parts > 1 && rows.len() > 4 * BLOCK_ROWS {
            let (first, second) = rows.split_at(rows.len() / 2);
            let half = |rows| self.sum(layers, rows, factor, parts / 2);
            let (first, second) = self.run.join(|| half(first), || half(second));
            let (mut first, second) = (first?, second?);
            add_scaled(1.0, &second.1, &mut first.1);
            return Ok((first.0 + second.0, first.1));
        }
        let (mut loss, mut gradient, mut bench) = (0.0, Aligned::zeros(layers.weights.len()), Bench::default());
        for rows in rows.chunks(BLOCK_ROWS) {
            self.run.check()?;
            loss += factor * self.exam.loss(layers, rows, Some(factor), &mut bench);
            layers.add_gradient(&bench.tape, &mut gradient);
        }
        Ok((loss, gradient))
    }
}

impl Objective for NetworkCost<'_> {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.eval_rows(theta, &(0..self.rows()).collect::<Vec<_>>(), gradient)
    }

    fn as_rows(&mut self) -> Option<&mut dyn RowObjective> {
        Some(self)
    }
}

impl RowObjective for NetworkCost<'_> {
    fn rows(&self) -> usize {
        self.exam.x.rows()
    }

    fn eval_rows(&mut self, theta: &[f64], rows: &[usize], gradient: &mut [f64]) -> Result<f64> {
        self.architecture.require_count(theta)?;
        self.architecture.require_count(gradient)?;
        let layers = Layers::new(&self.architecture, theta);
        let factor = self.rows() as f64 / rows.len() as f64 / self.total_weight;
        let (loss, padded) = self.sum(&layers, rows, factor, MOST_PARTS)?;
        gradient.copy_from_slice(&layers.flatten(&padded));
        Ok(penalised(loss, self.l2 / self.total_weight, &self.architecture, theta, gradient))
    }
}

/// Adds `penalty · Σ w² / 2` over the weights to a `cost` and its `gradient`.
pub(super) fn penalised(mut cost: f64, penalty: f64, shape: &Architecture, theta: &[f64], gradient: &mut [f64]) -> f64 {
    let mut start = 0;
    for (biases, weights) in shape.split(theta) {
        start += biases.len();
        cost += penalty * dot(weights, weights) / 2.0;
        add_scaled(penalty, weights, &mut gradient[start..][..weights.len()]);
        start += weights.len();
    }
    cost
}
