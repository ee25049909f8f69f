//! Plots of estimators and costs that live in Python.

use std::path::PathBuf;

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArrayMethods, PyReadonlyArray1, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use schuss::optimize::Objective;
use schuss::plot::{self, Predicts, Sweep};
use schuss::summary::{CurvePoint, Metric};
use schuss::{Error, Matrix, Output, Result};

use crate::errors::{Calls, exception};
use crate::input::{HeldMatrix, HeldRows};
use crate::model::Model;

fn cost_at(calls: &Calls, cost: &Bound<'_, PyAny>, theta: &[f64]) -> Result<f64> {
    calls.make(|| cost.call1((theta.to_pyarray(cost.py()),))?.extract())
}

/// A Python function: an estimator's takes a method's name and rows, and an objective's parameters.
struct Function<'a, 'py> {
    function: &'a Bound<'py, PyAny>,
    /// The caller's own rows, which Python already has and is given as `None`.
    own: Option<&'a Matrix<'a>>,
    support: Option<Matrix<'a>>,
    calls: &'a Calls,
}

impl<'a, 'py> Function<'a, 'py> {
    fn new(function: &'a Bound<'py, PyAny>, calls: &'a Calls) -> Self {
        Self { function, own: None, support: None, calls }
    }
}

impl Predicts for Function<'_, '_> {
    fn output(&self, want: Output, x: &Matrix<'_>) -> Result<Vec<f64>> {
        let method = match want {
            Output::Probabilities => "predict_proba",
            Output::Scores => "decision_function",
            _ => "predict",
        };
        let is_own = self.own.is_some_and(|own| std::ptr::addr_eq(own, x));
        let x = (!is_own).then(|| Array2::from_shape_fn((x.rows(), x.columns()), |(row, column)| x.get(row, column)));
        let x = x.map(|x| x.into_pyarray(self.function.py()));
        self.calls.make(|| Ok(self.function.call1((method, x))?.extract::<PyReadonlyArray1<'_, f64>>()?.to_vec()?))
    }

    fn support(&self) -> Option<Matrix<'_>> {
        self.support.as_ref().map(Matrix::view)
    }
}

impl Objective for Function<'_, '_> {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let call = || self.function.call1((theta.to_pyarray(self.function.py()),))?.extract();
        let (cost, slopes): (f64, Vec<f64>) = self.calls.make(call)?;
        if slopes.len() != theta.len() {
            return Err(Error::usage(format!(
                "the gradient has {} numbers for {} parameters",
                slopes.len(),
                theta.len()
            )));
        }
        gradient.copy_from_slice(&slopes);
        Ok(cost)
    }
}

/// A parameter's name, and its least and greatest value.
type Span = (String, f64, f64);

fn sweep((name, low, high): &Span) -> Sweep<'_> {
    (name, *low..=*high)
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

fn curve(points: Vec<[f64; 3]>) -> impl Iterator<Item = CurvePoint> {
    points.into_iter().map(|[at, training, validation]| CurvePoint { at, training, validation })
}

/// A plot against two axes. Its methods return a changed copy.
#[pyclass(module = "schuss.plot", frozen)]
pub struct Plot(pub plot::Plot);

#[pymethods]
impl Plot {
    /// With a title above it.
    fn titled(&self, title: &str) -> Self {
        Self(self.0.clone().titled(title))
    }

    /// With another name for the horizontal axis.
    fn x_title(&self, title: &str) -> Self {
        Self(self.0.clone().x_title(title))
    }

    /// With another name for the vertical axis.
    fn y_title(&self, title: &str) -> Self {
        Self(self.0.clone().y_title(title))
    }

    /// At another size in pixels.
    fn sized(&self, width: u16, height: u16) -> Self {
        Self(self.0.clone().sized(width.into(), height.into()))
    }

    /// Write a file whose name ends in .svg or .png.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.figure().save(py, path)
    }

    /// The text of its SVG file.
    fn to_svg(&self) -> String {
        self.figure().to_svg()
    }

    /// The bytes of its PNG file.
    fn to_png<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        self.figure().to_png(py)
    }

    fn _repr_svg_(&self) -> String {
        self.to_svg()
    }

    #[staticmethod]
    fn _fit(model: &Bound<'_, PyAny>, rows: HeldRows<'_>, residuals: bool) -> PyResult<Self> {
        let draw = if residuals { plot::residuals } else { plot::fit };
        let rows = rows.view().map_err(exception)?;
        Calls::during(|calls| draw(&Function { own: Some(rows.x()), ..Function::new(model, calls) }, &rows)).map(Self)
    }

    #[staticmethod]
    fn _fits(models: Vec<(String, Bound<'_, PyAny>)>, rows: HeldRows<'_>) -> PyResult<Self> {
        Calls::during(|calls| {
            let models: Vec<_> = models.iter().map(|(name, model)| (name, Function::new(model, calls))).collect();
            let models: Vec<_> = models.iter().map(|(name, model)| (name.as_str(), model as &dyn Predicts)).collect();
            plot::fits(&models, &rows.view()?).map(Self)
        })
    }

    #[staticmethod]
    fn _boundary(model: &Bound<'_, PyAny>, rows: HeldRows<'_>, names: Vec<String>) -> PyResult<Self> {
        Calls::during(|calls| plot::boundary(&Function::new(model, calls), &rows.view()?, &borrowed(&names))).map(Self)
    }

    #[staticmethod]
    fn _margins(
        model: &Bound<'_, PyAny>,
        rows: HeldRows<'_>,
        names: Vec<String>,
        support: Option<HeldMatrix<'_>>,
    ) -> PyResult<Self> {
        Calls::during(|calls| {
            let support = support.as_ref().map(HeldMatrix::view).transpose()?;
            let model = Function { support, ..Function::new(model, calls) };
            plot::margins(&model, &rows.view()?, &borrowed(&names)).map(Self)
        })
    }

    #[staticmethod]
    fn _cost_curve(cost: &Bound<'_, PyAny>, span: Span) -> PyResult<Self> {
        Calls::during(|calls| plot::cost_curve(|at| calls.make(|| cost.call1((at,))?.extract()), sweep(&span)))
            .map(Self)
    }

    #[staticmethod]
    fn _contours(cost: &Bound<'_, PyAny>, spans: [Span; 2], path: Vec<Vec<f64>>) -> PyResult<Self> {
        Calls::during(|calls| plot::contours(|at| cost_at(calls, cost, at), spans.each_ref().map(sweep), &path))
            .map(Self)
    }

    #[staticmethod]
    fn _costs(histories: Vec<(String, Vec<f64>)>) -> PyResult<Self> {
        let histories: Vec<_> = histories.iter().map(|(name, costs)| (name.as_str(), &costs[..])).collect();
        plot::costs(&histories).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn _learning_rates(objective: &Bound<'_, PyAny>, start: Vec<f64>, rates: Vec<f64>, steps: usize) -> PyResult<Self> {
        Calls::during(|calls| plot::learning_rates(&mut Function::new(objective, calls), &start, &rates, steps))
            .map(Self)
    }

    #[staticmethod]
    fn _averaged_costs(costs: Vec<f64>, windows: Vec<usize>) -> PyResult<Self> {
        plot::averaged_costs(&costs, &windows).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn _learning_curve(points: Vec<[f64; 3]>) -> PyResult<Self> {
        plot::learning_curve(curve(points), Metric::R2).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn _validation_curve(points: Vec<[f64; 3]>, parameter: &str, lower_is_better: bool) -> PyResult<Self> {
        // The package names the axis, so only the metric's direction counts.
        let metric = if lower_is_better { Metric::Rmse } else { Metric::R2 };
        plot::validation_curve(curve(points), parameter, metric).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn _functions() -> [Self; 4] {
        [plot::sigmoid(), plot::log_loss(), plot::margin_losses(), plot::regression_losses()].map(Self)
    }
}

impl Plot {
    fn figure(&self) -> Figure {
        Figure(self.0.clone().into())
    }
}

/// A finished drawing: a surface, some images, a tree, or several plots together.
#[pyclass(module = "schuss.plot", frozen)]
pub struct Figure(pub plot::Figure);

#[pymethods]
impl Figure {
    /// A copy with a title above it.
    fn titled(&self, title: &str) -> Self {
        Self(self.0.clone().titled(title))
    }

    /// Write a file whose name ends in .svg or .png.
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(exception)
    }

    /// The text of its SVG file.
    fn to_svg(&self) -> String {
        self.0.to_svg()
    }

    /// The bytes of its PNG file.
    fn to_png<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| self.0.to_png()).map_err(exception)?))
    }

    fn _repr_svg_(&self) -> String {
        self.to_svg()
    }

    #[staticmethod]
    fn _grid(parts: Vec<Bound<'_, PyAny>>, columns: usize) -> PyResult<Self> {
        let figure = |part: &Bound<'_, PyAny>| match part.cast::<Plot>() {
            Ok(plot) => Ok(plot.get().figure().0),
            Err(_) => Ok(part.cast::<Self>()?.get().0.clone()),
        };
        Ok(Self(plot::Figure::grid(columns, parts.iter().map(figure).collect::<PyResult<Vec<_>>>()?)))
    }

    #[staticmethod]
    fn _surface(cost: &Bound<'_, PyAny>, spans: [Span; 2], path: Vec<Vec<f64>>) -> PyResult<Self> {
        Calls::during(|calls| plot::surface(|at| cost_at(calls, cost, at), spans.each_ref().map(sweep), &path))
            .map(Self)
    }

    #[staticmethod]
    fn _images(weights: HeldMatrix<'_>, shape: [usize; 2], captions: Vec<String>) -> PyResult<Self> {
        weights
            .view()
            .and_then(|weights| plot::images(&weights, shape, &borrowed(&captions)))
            .map(Self)
            .map_err(exception)
    }

    #[staticmethod]
    fn _tree(model: &Model, depth: usize, features: Vec<String>, classes: Vec<String>) -> PyResult<Self> {
        plot::tree(&model.tree(depth, &features, &classes)?).map(Self).map_err(exception)
    }
}
