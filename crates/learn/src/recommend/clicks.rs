//! A taste from counts of clicks, plays or purchases.

use schuss_core::summary::Feedback;
use schuss_core::{Learner, Matrix, Params, Result, Rows, Run};

use super::newcomers::describe_newcomers;
use super::taste::{Loss, confidence};
use super::{ImplicitAls, Taste, TasteLearner, Training, Vectors};

/// [`ImplicitAls`] on counts of clicks, plays or purchases.
///
/// A count `n` has the confidence `confidence · log₂(1 + n)`. Of ratings or likes, each pair counts once.
#[derive(Clone, Debug, Params)]
#[params(name = "implicit_factors")]
pub struct ImplicitFactors {
    /// The length of each user's and item's vector.
    #[param(default = 32, min = 1, max = 2048, raises = Variance)]
    factors: usize,
    /// The penalty on the sum of all squared factors.
    #[param(default = 10.0, min = 0, search = Log(0.01, 1000.0), raises = Bias)]
    l2: f64,
    /// How much more a pair that was seen once weighs than one that was not.
    #[param(default = 2.0, above = 0, max = 1e6)]
    confidence: f64,
    /// How many times the users and then the items are fitted.
    #[param(default = 15, min = 1)]
    iterations: usize,
}

impl TasteLearner for ImplicitFactors {
    fn fit(&self, data: Training<'_>, run: &Run) -> Result<Taste> {
        self.check()?;
        data.check(self.factors)?;
        let (pairs, scale) = (data.pairs, self.confidence as f32);
        let weigh = |&value| scale * if data.feedback == Feedback::Implicit { confidence(value) } else { 1.0 };
        let confidences: Vec<f32> = pairs.values().iter().map(weigh).collect();
        let x = Matrix::sparse(pairs.items(), &pairs.starts[..], &pairs.items[..], confidences)?;
        let learner = ImplicitAls::new().factors(self.factors).l2(self.l2).iterations(self.iterations);
        let model = learner.train(&Rows::new(x), None, run)?;
        let side = |known: &[f32]| Vectors::new(self.factors, [known, &vec![0.0; self.factors]].concat());
        let (users, items) = (side(model.user_factors())?, side(model.item_factors())?);
        let offsets = vec![0.0; items.rows()];
        describe_newcomers(
            Taste::new(users, items, offsets, Loss::Confident(scale), vec![self.l2; self.factors])?,
            data,
        )
    }
}
