//! Least squares, ridge, lasso and elastic net.

use schuss_core::{Abilities, History, Learner, Params, Reach, Result, Rows, Run, Task};

use super::lasso::SquaredError;
use super::moments::{MOST_GRAM_COLUMNS, has_room_for_products};
use super::{LinearModel, conjugate_gradient, normal_equation, row_space};
use crate::link::Link;

/// Linear regression, with optional L2 (ridge) and L1 (lasso) penalties.
///
/// It minimises `Σ weight · (y − b − x·w)² / 2 + l2 · Σw² / 2 + l1 · Σ|w|`. With `l1` it uses
/// coordinate descent. Without, it solves the normal equation, directly unless the columns are very
/// many, and if several `w` are as good it gives the shortest.
///
/// ```
/// use schuss_core::{Learner, Matrix, Rows};
/// use schuss_learn::linear::LinearRegression;
///
/// let rows = Rows::new(Matrix::from_rows(&[[0.0], [1.0], [2.0]])).with_numbers(vec![1.0, 3.0, 5.0])?;
/// let line = LinearRegression::new().fit(&rows)?;
/// assert!((line.coefficients()[0] - 2.0).abs() < 1e-12 && (line.intercepts()[0] - 1.0).abs() < 1e-12);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "least_squares")]
pub struct LinearRegression {
    /// The penalty on the sum of squared coefficients: the course's λ.
    #[param(default = 0.0, min = 0, search = Log(1e-3, 1e4), raises = Bias)]
    pub(super) l2: f64,
    /// The penalty on the sizes of the coefficients, which sets some of them to zero.
    #[param(default = 0.0, min = 0, raises = Bias)]
    pub(super) l1: f64,
    /// Whether to fit an intercept, which is never penalised.
    #[param(default = true)]
    pub(super) intercept: bool,
    /// With `l1` or very many columns, stop when the gradient has shrunk to this share of its size at zero.
    #[param(default = 1e-10, min = 0)]
    pub(super) tolerance: f64,
    /// With `l1` or very many columns, the most iterations.
    #[param(default = 10_000, min = 1)]
    pub(super) max_iterations: usize,
    /// Whether no coefficient may be negative. It then uses coordinate descent, as with `l1`.
    #[param(default = false)]
    pub(super) positive: bool,
}

impl Learner for LinearRegression {
    type Model = LinearModel;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Regression],
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: true,
            weights_equal_copies: true,
            reach: if self.l1 > 0.0 || self.positive { Reach::RowState } else { Reach::Sums },
        }
    }

    fn is_brief(&self, rows: &Rows<'_>) -> bool {
        rows.len().saturating_mul((rows.x().columns() + 8).saturating_pow(2)) < 1 << 20
    }

    fn takes_pages(&self) -> bool {
        true
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&LinearModel>, run: &Run) -> Result<LinearModel> {
        const ALWAYS_DIRECT: usize = 1024;
        if self.l1 > 0.0 || self.positive {
            return SquaredError::measure(rows, self.intercept, run)?.solve(self, start, run);
        }
        let x = rows.x();
        let tall_and_dense = !x.is_sparse() && x.columns() <= x.rows().min(MOST_GRAM_COLUMNS);
        let (theta, iterations) = if let Some(theta) = row_space::least_squares(self, rows, run)? {
            (theta, 0)
        } else if (x.columns() <= ALWAYS_DIRECT || tall_and_dense) && has_room_for_products(rows) {
            (normal_equation::solve(self, rows, run)?, 0)
        } else {
            // Without a penalty, only a start at zero leads to the shortest solution.
            let start = start.filter(|_| self.l2 > 0.0).and_then(|model| model.as_start(Link::Identity, x.columns()));
            conjugate_gradient::solve(self, rows, start, run)?
        };
        LinearModel::new(Link::Identity, theta, History { iterations, ..History::default() })
    }
}
