//! The costs of linear and logistic regression, for any optimiser.

use schuss_core::optimize::{Objective, Optimizer, RowObjective};
use schuss_core::{Block, Error, History, Pass, Result, Rows, Run, Scratch, Task};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::dense::{add_scaled, dot};
use serde::Serialize;

use super::affine::Affine;
use super::log_loss::LogLoss;
use super::{LinearModel, normal_equation, survey};
use crate::link::Link;

/// The mean loss of a linear model over `m` rows, plus `l2 / 2m` times its squared coefficients.
///
/// The intercept is the first parameter and is not penalised. With three classes or more, the
/// parameters are each class's intercept, and then each column's coefficient for each class.
/// With weights, `m` is their sum.
///
/// ```
/// use schuss_core::optimize::{GradientDescent, Objective};
/// use schuss_core::{Matrix, Rows, Run};
/// use schuss_learn::linear::LinearCost;
///
/// let rows = Rows::new(Matrix::from_rows(&[[0.0], [1.0], [2.0]])).with_numbers(vec![1.0, 3.0, 5.0])?;
/// let mut cost = LinearCost::squared_error(&rows, 0.0, &Run::new())?;
/// assert_eq!(cost.eval(&[1.0, 2.0], &mut [0.0; 2])?, 0.0);
/// let line = cost.train(&GradientDescent::new(0.3))?;
/// assert!((line.coefficients()[0] - 2.0).abs() < 1e-6);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone)]
pub struct LinearCost<'a> {
    rows: &'a Rows<'a>,
    link: Link,
    l2: f64,
    weight: f64,
    run: Run,
}

impl<'a> LinearCost<'a> {
    /// The cost whose loss is half the squared error.
    pub fn squared_error(rows: &'a Rows<'a>, l2: f64, run: &Run) -> Result<Self> {
        Self::new(rows, l2, run, Task::Regression)
    }

    /// The cost whose loss is the log loss: of the sigmoid for two classes, of the softmax for more.
    pub fn log_loss(rows: &'a Rows<'a>, l2: f64, run: &Run) -> Result<Self> {
        Self::new(rows, l2, run, Task::Classification)
    }

    fn new(rows: &'a Rows<'a>, l2: f64, run: &Run, task: Task) -> Result<Self> {
        if rows.target().task() != task {
            return Err(Error::usage(format!("this cost is for {task}, but the rows pose {}", rows.target().task())));
        }
        super::Penalty { l1: 0.0, l2 }.check()?;
        super::require_learnable(rows)?;
        rows.x().require_finite(run)?;
        Ok(Self { rows, link: Link::of(rows.target()), l2, weight: rows.total_weight(), run: run.clone() })
    }

    /// The number of parameters.
    pub fn parameters(&self) -> usize {
        (self.rows.x().columns() + 1) * self.link.scores()
    }

    /// The cost alone.
    pub fn at(&mut self, theta: &[f64]) -> Result<f64> {
        self.eval(theta, &mut vec![0.0; theta.len()])
    }

    /// The model that `optimizer` reaches from zeros, with its history of costs.
    pub fn train(&mut self, optimizer: &dyn Optimizer) -> Result<LinearModel> {
        let (zeros, run) = (vec![0.0; self.parameters()], self.run.clone());
        let minimum = optimizer.minimize(self, zeros, &run)?;
        let history = History { iterations: minimum.iterations(), training: minimum.costs, validation: Vec::new() };
        LinearModel::new(self.link, self.intercepts_last(&minimum.theta)?, history)
    }

    fn intercepts_last(&self, theta: &[f64]) -> Result<Vec<f64>> {
        if theta.len() != self.parameters() {
            let (needed, given) = (self.parameters(), theta.len());
            return Err(Error::usage(format!("the cost has {needed} parameters, but {given} are given"))
                .with_help("the intercept comes first, and needs no column of ones"));
        }
        let (intercepts, coefficients) = theta.split_at(self.link.scores());
        Ok([coefficients, intercepts].concat())
    }

    /// `share` times the summed loss of `rows`, plus the penalty.
    fn scaled(&self, rows: &Rows<'_>, share: f64, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let outputs = self.link.scores();
        let affine = Affine::new(&self.intercepts_last(theta)?, outputs);
        let (loss, sums) = match self.link {
            Link::Identity => rows.sum(&SquaredLoss { affine: &affine }, &self.run)?,
            _ => rows.sum(&LogLoss { affine: affine.clone() }, &self.run)?,
        };
        affine.unpad(&sums, gradient);
        gradient.rotate_right(outputs);
        gradient.iter_mut().for_each(|slope| *slope *= share);
        let (coefficients, l2) = (&theta[outputs..], self.l2 / self.weight);
        add_scaled(l2, coefficients, &mut gradient[outputs..]);
        Ok(share * loss + l2 * dot(coefficients, coefficients) / 2.0)
    }
}

impl Objective for LinearCost<'_> {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.scaled(self.rows, 1.0 / self.weight, theta, gradient)
    }

    fn hessian(&mut self, theta: &[f64], hessian: &mut [f64]) -> Result<bool> {
        let (size, theta) = (self.rows.x().columns(), self.intercepts_last(theta)?);
        let gram = match self.link {
            Link::Identity => normal_equation::products(self.rows, &vec![0.0; size], 0.0, &self.run)?,
            Link::Logit => survey::products(self.rows.into(), &theta, &vec![0.0; size], &self.run)?,
            Link::Softmax(_) => return Ok(false),
        };
        let column = |parameter: usize| parameter.checked_sub(1).unwrap_or(size + 1);
        for (at, cell) in hessian.iter_mut().enumerate() {
            let (a, b) = (at / (size + 1), at % (size + 1));
            *cell = (gram.get(column(a), column(b)) + self.l2 * f64::from(a == b && a > 0)) / self.weight;
        }
        Ok(true)
    }

    fn as_rows(&mut self) -> Option<&mut dyn RowObjective> {
        Some(self)
    }
}

impl RowObjective for LinearCost<'_> {
    fn rows(&self) -> usize {
        self.rows.len()
    }

    fn eval_rows(&mut self, theta: &[f64], rows: &[usize], gradient: &mut [f64]) -> Result<f64> {
        let share = self.rows.len() as f64 / (rows.len() as f64 * self.weight);
        self.scaled(&self.rows.take(rows), share, theta, gradient)
    }
}

/// The pass that sums half the squared error and its gradient.
#[derive(Serialize)]
struct SquaredLoss<'a> {
    affine: &'a Affine,
}

impl Pass for SquaredLoss<'_> {
    type Sum = (f64, Aligned<f64>);

    fn zero(&self) -> Self::Sum {
        (0.0, Aligned::zeros(self.affine.len()))
    }

    fn sum_size(&self) -> usize {
        self.affine.len()
    }

    fn add(&self, block: &Block<'_>, (loss, gradient): &mut Self::Sum, scores: &mut Scratch) {
        self.affine.scores(block.x, block.rows, scores);
        for (row, score) in scores.iter_mut().enumerate() {
            let error = *score - block.numbers[row];
            *score = block.weight(row) * error;
            *loss += *score * error / 2.0;
        }
        self.affine.add_gradient(block.x, scores, gradient);
    }
}
