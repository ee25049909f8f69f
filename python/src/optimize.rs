//! The optimisers, on a cost that is Python code. They hold the GIL, since most of their time is that code's.

use numpy::{PyReadonlyArray1, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use schuss::optimize::{
    self, Bfgs, ConjugateGradient, GradientDescent, Lbfgs, Newton, Objective, Optimizer, RowObjective, Schedule,
    StochasticDescent, UpdateRule,
};
use schuss::{Result, Run};

use crate::errors::Calls;

/// The package's `Cost`.
#[derive(FromPyObject)]
pub struct HeldCost<'py> {
    evaluate: Bound<'py, PyAny>,
    hessian: Option<Bound<'py, PyAny>>,
    rows: Option<usize>,
}

/// A cost as an optimiser takes it.
struct Foreign<'a, 'py> {
    cost: HeldCost<'py>,
    calls: &'a Calls,
}

impl<'py> Foreign<'_, 'py> {
    fn call<T>(&self, call: impl FnOnce(&HeldCost<'py>, Python<'py>) -> PyResult<T>) -> Result<T> {
        self.calls.make(|| call(&self.cost, self.cost.evaluate.py()))
    }

    fn evaluate(&mut self, theta: &[f64], rows: Option<&[usize]>, gradient: &mut [f64]) -> Result<f64> {
        self.call(|cost, py| {
            let answer = cost.evaluate.call1((theta.to_pyarray(py), rows.map(|rows| rows.to_pyarray(py))))?;
            let (value, slopes): (f64, PyReadonlyArray1<'_, f64>) = answer.extract()?;
            copy(&slopes, gradient).map(|()| value)
        })
    }
}

fn copy(array: &PyReadonlyArray1<'_, f64>, out: &mut [f64]) -> PyResult<()> {
    let values = array.as_slice()?;
    if values.len() != out.len() {
        return Err(PyValueError::new_err(format!("{} numbers came back in place of {}", values.len(), out.len())));
    }
    out.copy_from_slice(values);
    Ok(())
}

impl Objective for Foreign<'_, '_> {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        self.evaluate(theta, None, gradient)
    }

    fn hessian(&mut self, theta: &[f64], hessian: &mut [f64]) -> Result<bool> {
        self.call(|cost, py| match &cost.hessian {
            Some(function) => copy(&function.call1((theta.to_pyarray(py),))?.extract()?, hessian).map(|()| true),
            None => Ok(false),
        })
    }

    fn as_rows(&mut self) -> Option<&mut dyn RowObjective> {
        if self.cost.rows.is_some() { Some(self) } else { None }
    }
}

impl RowObjective for Foreign<'_, '_> {
    fn rows(&self) -> usize {
        self.cost.rows.unwrap_or_default()
    }

    fn eval_rows(&mut self, theta: &[f64], rows: &[usize], gradient: &mut [f64]) -> Result<f64> {
        self.evaluate(theta, Some(rows), gradient)
    }
}

/// The package's `Settings`. What is `None` keeps the optimiser's default.
#[derive(FromPyObject)]
pub struct Settings {
    method: String,
    tol: Option<f64>,
    max_iter: Option<usize>,
    learning_rate: Option<f64>,
    decay: Option<(f64, f64)>,
    adaptive: bool,
    momentum: Option<f64>,
    batch_size: Option<usize>,
    shuffle: bool,
    record_path: bool,
    seed: u64,
}

impl Settings {
    fn optimizer(&self, on_rows: bool) -> Box<dyn Optimizer> {
        macro_rules! limited {
            ($usual:expr, $steps:ident) => {{
                let mut optimizer = $usual;
                optimizer.tolerance = self.tol.unwrap_or(optimizer.tolerance);
                optimizer.$steps = self.max_iter.unwrap_or(optimizer.$steps);
                Box::new(optimizer)
            }};
        }
        let rule = match (self.method.as_str(), self.momentum) {
            ("adam", _) => UpdateRule::ADAM,
            (_, momentum) => momentum.map_or(UpdateRule::Plain, UpdateRule::Momentum),
        };
        let schedule = match (self.decay, self.adaptive) {
            (Some((delay, power)), _) => Schedule::Decaying { delay, power },
            (None, true) => Schedule::Adaptive,
            (None, false) => Schedule::Constant,
        };
        let Self { shuffle, record_path, .. } = *self;
        let usual = self.learning_rate.map_or_else(StochasticDescent::default, StochasticDescent::new);
        let batch_size = self.batch_size.unwrap_or(usual.batch_size);
        match self.method.as_str() {
            "cg" => limited!(ConjugateGradient::default(), max_iterations),
            "bfgs" => limited!(Bfgs::default(), max_iterations),
            "lbfgs" => limited!(Lbfgs::default(), max_iterations),
            "newton" => limited!(Newton::default(), max_iterations),
            _ if on_rows => {
                limited!(StochasticDescent { rule, schedule, batch_size, shuffle, record_path, ..usual }, max_epochs)
            }
            _ => limited!(
                GradientDescent { rule, schedule, record_path, ..GradientDescent::new(usual.rate) },
                max_iterations
            ),
        }
    }
}

/// The parameters, the costs, the path, and whether it converged.
type Reached = (Vec<f64>, Vec<f64>, Vec<Vec<f64>>, bool);

/// Minimises a cost from `start`.
#[pyfunction]
pub fn minimize(cost: HeldCost<'_>, start: PyReadonlyArray1<'_, f64>, settings: Settings) -> PyResult<Reached> {
    let (optimizer, start) = (settings.optimizer(cost.rows.is_some()), start.as_slice()?.to_vec());
    let found = Calls::during(|calls| {
        optimizer.minimize(&mut Foreign { cost, calls }, start, &Run::new().with_seed(settings.seed))
    })?;
    Ok((found.theta, found.costs, found.path, found.converged))
}

/// Whether it passed, the worst parameter, its error, both gradients, and the verdict in words.
type Checked = (bool, usize, f64, Vec<f64>, Vec<f64>, String);

/// Compares a cost's gradient with differences.
#[pyfunction]
pub fn check_gradient(cost: HeldCost<'_>, theta: PyReadonlyArray1<'_, f64>) -> PyResult<Checked> {
    let theta = theta.as_slice()?.to_vec();
    let check = Calls::during(|calls| optimize::check_gradient(&mut Foreign { cost, calls }, &theta))?;
    let verdict = check.to_string();
    Ok((check.passed(), check.worst, check.error, check.analytic, check.numeric, verdict))
}
