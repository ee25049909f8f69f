//! Transformers: learners whose model turns a matrix into other features.
//!
//! Fit one to [`Rows`](schuss_core::Rows), with or without a target, and call
//! [`transform`](schuss_core::Model::transform) on its model. A `Chain` puts transformers before a
//! learner, so that cross-validation refits them in each fold.

mod imputer;
mod levels;
mod one_hot;
mod output;
mod polynomial;
mod power;
mod recoding;
mod sample;
mod scaler;
mod statistics;
mod target;

pub use imputer::{FillWith, Fills, Imputer};
pub use levels::Levels;
pub use one_hot::{Indicators, OneHot};
pub use output::MOST_OUTPUT_NUMBERS;
pub(crate) use output::refuse_infinity;
pub use polynomial::{Polynomial, Terms};
pub use power::{Family, Power, PowerCurves};
pub use recoding::Recoding;
pub use scaler::{ScaleBy, Scaler, Scaling};
use schuss_core::{Abilities, Error, Matrix, Reach, Result, Task};
pub use statistics::Statistics;
pub use target::{TargetEncoder, TargetMeans};

use crate::distributed::Handler;

pub(crate) const QUESTIONS: &[Handler] = &[Handler::of::<statistics::Describe>()];

/// What most transformers can do.
const TRANSFORMER: Abilities = Abilities {
    tasks: &[Task::Unsupervised],
    sparse: true,
    missing: true,
    categories: false,
    needs_scaling: false,
    weights_equal_copies: true,
    reach: Reach::Sums,
};

/// Fails unless a matrix that is to be inverted has the `columns` that the transformer makes.
fn require_width(embedding: &Matrix<'_>, columns: usize) -> Result<()> {
    match embedding.columns() {
        given if given == columns => Ok(()),
        given => Err(Error::data(format!("the input has {given} columns, but the transformer makes {columns}"))),
    }
}

/// Whether saved numbers of columns rise and stay below `count`.
fn rise_below(columns: &[u32], count: usize) -> bool {
    columns.is_sorted_by(|a, b| a < b) && columns.last().is_none_or(|&last| (last as usize) < count)
}
