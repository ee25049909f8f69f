//! Alternating least squares for implicit feedback.

use schuss_core::{Abilities, Error, Learner, Params, Reach, Result, Rows, Run, Task};

use super::Factors;
use super::confidences::{by_item, require_confidences};
use super::side::Side;
use super::training::MOST_NUMBERS;

/// Finds a vector for each user and item from clicks, plays or purchases, by alternating least squares.
///
/// A row is a user and a column an item. A positive number is the confidence `c` in a preference
/// `p = 1`; every other pair has `p = 0` and `c = 1`. It minimises `Σ c (p − x·y)² + l2 · (Σ |x|² + Σ |y|²)`
/// over all pairs, fitting the users' vectors `x` and the items' vectors `y` in turn.
///
/// ```
/// use schuss_core::{Learner, Matrix, Rows};
/// use schuss_learn::recommend::ImplicitAls;
///
/// let plays = Matrix::from_rows(&[[9.0, 9.0, 0.0], [9.0, 9.0, 0.0], [9.0, 0.0, 0.0], [0.0, 0.0, 9.0]]);
/// let model = ImplicitAls::new().factors(2).l2(1.0).fit(&Rows::new(plays))?;
/// assert!(model.score(2, 1) > model.score(2, 2));
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "implicit_als")]
pub struct ImplicitAls {
    /// The length of each user's and item's vector.
    #[param(default = 64, min = 1, max = 2048, raises = Variance)]
    factors: usize,
    /// The penalty on the sum of all squared factors.
    #[param(default = 10.0, min = 0, search = Log(0.01, 1000.0), raises = Bias)]
    l2: f64,
    /// How many times the users and then the items are fitted.
    #[param(default = 15, min = 1)]
    iterations: usize,
    /// The most steps of conjugate gradients that a vector takes each time.
    #[param(default = 2, min = 1, max = 10_000)]
    steps: usize,
}

impl Learner for ImplicitAls {
    type Model = Factors;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Unsupervised],
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: false,
            weights_equal_copies: true,
            reach: Reach::RowState,
        }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Factors>, run: &Run) -> Result<Factors> {
        let (by_user, factors) = (rows.x(), self.factors);
        let (user_count, item_count) = (by_user.rows(), by_user.columns());
        if user_count.saturating_add(item_count).saturating_mul(factors.max(16)) > MOST_NUMBERS {
            return Err(Error::data(format!(
                "{user_count} users and {item_count} items with {factors} factors need room for over {MOST_NUMBERS} numbers"
            ))
            .with_help("number the users and items without gaps, or use fewer factors"));
        }
        require_confidences(by_user, run)?;
        let by_item = by_item(by_user, run)?;
        let (mut users, items) = run.join(
            || Side::zeros(user_count, factors, rows.weights().unwrap_or_default()),
            || Side::random(item_count, factors, run),
        );
        let mut items = items?;
        for iteration in 0..self.iterations {
            run.progress("alternating least squares", iteration, self.iterations);
            users.fit(by_user, &mut items, self.l2, self.steps, run)?;
            items.fit(&by_item, &mut users, self.l2, self.steps, run)?;
        }
        drop(by_item);
        Ok(Factors::new(factors, users.finish(run)?, items.finish(run)?, self.l2))
    }
}
