//! Models whose scores are weighted sums of the columns.

mod affine;
mod columns;
mod conjugate_gradient;
mod coordinate;
mod cost;
mod curvature;
pub(crate) mod digest;
mod discriminant;
mod dual;
mod folds;
mod hessian;
mod lasso;
mod leave_one_out;
mod log_loss;
mod logistic;
mod model;
pub(crate) mod moments;
mod normal_equation;
mod path;
mod penalty;
mod proximal_newton;
mod regression;
mod row_space;
mod sgd;
mod source;
mod span;
pub(crate) mod sparse_margin;
mod survey;
mod triangle;

pub use cost::LinearCost;
pub use discriminant::Discriminant;
pub use leave_one_out::leave_one_out;
pub use logistic::LogisticRegression;
pub use model::LinearModel;
pub(crate) use model::too_large;
pub use path::{FoldPath, PenaltyPath, ValidatedPath};
pub use penalty::Penalty;
pub use regression::LinearRegression;
use schuss_core::{Error, Result, Rows, Task};
pub use sgd::{Sgd, SgdLoss, SgdModel, SgdSchedule};

use crate::distributed::Handler;

pub(crate) const QUESTIONS: &[Handler] = &[
    Handler::of::<digest::Condense>(),
    Handler::of::<log_loss::LogLoss>(),
    Handler::of::<survey::Surveying<'_>>(),
    Handler::of::<survey::Products<'_>>(),
    Handler::of::<span::Mixtures>(),
];

/// What a learner's `fit` checks of the rows, for the ways in that do not pass through it.
fn require_learnable(rows: &Rows<'_>) -> Result<()> {
    let (height, width, weight) = (rows.len(), rows.x().columns(), rows.total_weight());
    if height == 0 || width == 0 {
        Err(Error::data(format!("there is nothing to learn from {height} rows of {width} columns")))
    } else if weight == 0.0 || weight == f64::INFINITY {
        Err(Error::data(format!("the weights must have a finite sum above zero, but it is {weight}")))
    } else if !rows.categorical().is_empty() {
        Err(Error::usage("a linear model takes no categorical columns")
            .with_help("give each category a column of its own"))
    } else {
        Ok(())
    }
}

fn require_supervised(rows: &Rows<'_>) -> Result<()> {
    match rows.target().task() {
        Task::Unsupervised => Err(Error::usage("a path of penalties needs rows with a target")),
        _ => require_learnable(rows),
    }
}
