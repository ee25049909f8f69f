//! Pictures of data, costs and models, as SVG or PNG.
//!
//! Most functions give a [`Plot`], which takes a title, other names for its axes and further layers.
//!
//! ```
//! use schuss::plot;
//! use schuss::prelude::*;
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # std::env::set_current_dir(&folder).unwrap();
//! let areas = Matrix::from_rows(&[[50.0], [80.0], [120.0], [150.0]]);
//! let houses = Rows::new(areas).with_numbers(vec![140.0, 235.0, 310.0, 420.0])?;
//! let model = LinearRegression::new().fit(&houses)?;
//! plot::fit(&model, &houses)?.titled("House prices").x_title("area").y_title("price").save("houses.png")?;
//! # Ok::<(), schuss::Error>(())
//! ```

mod agents;
mod boundary;
mod fits;
mod landscape;
mod lattice;
mod losses;
mod progress;

use std::any::Any;

pub use agents::{policy, q_table, returns};
pub use boundary::{boundary, margins};
pub use fits::{fit, fits, residuals};
pub use landscape::{Sweep, contours, cost_curve, cost_of, surface};
pub use losses::{log_loss, margin_losses, regression_losses, sigmoid};
pub use progress::{averaged_costs, batch_costs, costs, learning_curve, learning_rates, validation_curve};
pub use schuss_report::ceiling_plot as ceiling;
pub use schuss_report::plot::{Axis, Colour, Figure, Layer, Marker, Plot};

use crate::summary::Outline;
use crate::svm::KernelMachine;
use crate::{AnyModel, Error, Matrix, Model, Output, Result, Run, TableModel};

/// What a plot asks of a model. Every [`Model`] is one.
pub trait Predicts {
    /// Computes `want` for each row of `x`, and gives the rows one after another.
    fn output(&self, want: Output, x: &Matrix<'_>) -> Result<Vec<f64>>;

    /// Its support vectors in the coordinates of its input, if it keeps them.
    fn support(&self) -> Option<Matrix<'_>> {
        None
    }
}

impl<M: Model> Predicts for M {
    fn output(&self, want: Output, x: &Matrix<'_>) -> Result<Vec<f64>> {
        Ok(self.apply(want, x, &Run::new())?.into_vec())
    }

    fn support(&self) -> Option<Matrix<'_>> {
        let model: &dyn Any = self;
        let machine = model.downcast_ref().or_else(|| model.downcast_ref::<AnyModel>()?.downcast::<KernelMachine>());
        Some(machine?.support_vectors().view())
    }
}

/// Each row of `weights` as an image of `[height, width]` pixels, with a caption each or none.
pub fn images(weights: &Matrix<'_>, shape: [usize; 2], captions: &[&str]) -> Result<Figure> {
    Figure::images(weights, shape, captions)
}

/// A decision tree, from [`Forest::outline`](crate::tree::Forest::outline).
pub fn tree(outline: &Outline) -> Result<Figure> {
    Figure::tree(outline)
}

/// A decision tree that was fitted to a table, down to `depth` splits, in the table's own names.
pub fn table_tree(model: &TableModel, depth: usize) -> Result<Figure> {
    tree(&crate::table_outline(model, depth)?)
}

/// An empty plot of the size for a file of its own.
pub fn blank(x: Axis, y: Axis) -> Plot {
    Plot::new(x, y).sized(560, 380)
}

/// `count` evenly spaced numbers from `low` to `high`.
fn spaced([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    (0..count).map(|i| i as f64 / (count - 1) as f64).map(|share| low * (1.0 - share) + high * share).collect()
}

/// The least and greatest of the finite values, moved apart at each end by a `share` of their distance.
fn range(values: impl IntoIterator<Item = f64>, share: f64) -> Result<[f64; 2]> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    let ends = finite.map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    let [low, high] = ends.ok_or_else(|| Error::data("there is no finite value to plot"))?;
    let room = if high > low { share * high - share * low } else { 0.5 * low.abs().max(1.0) };
    Ok([low - room, high + room])
}

fn column(x: &Matrix<'_>, column: usize) -> Vec<f64> {
    (0..x.rows()).map(|row| x.get(row, column)).collect()
}

fn pairs(xs: &[f64], ys: &[f64]) -> Vec<[f64; 2]> {
    xs.iter().zip(ys).map(|(&x, &y)| [x, y]).collect()
}

/// What a model computes for the rows of `x`, which must be `each` numbers a row.
fn asked(model: &dyn Predicts, want: Output, x: &Matrix<'_>, each: usize) -> Result<Vec<f64>> {
    let output = model.output(want, x)?;
    let (given, rows) = (output.len(), x.rows());
    match given == rows * each {
        true => Ok(output),
        false => {
            Err(Error::usage(format!("the model gave {given} numbers for {rows} rows; this plot needs {each} a row")))
        }
    }
}
