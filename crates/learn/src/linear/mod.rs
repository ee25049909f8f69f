//! Models whose scores are weighted sums of the columns.

mod affine;
mod conjugate_gradient;
mod curvature;
mod log_loss;
mod logistic;
mod model;
mod moments;
mod normal_equation;
mod regression;
mod triangle;

pub use logistic::LogisticRegression;
pub use model::LinearModel;
pub use regression::LinearRegression;
