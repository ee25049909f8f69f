//! Content-based filtering by regression.

use schuss_core::{Error, Params, Result, Run};
use schuss_kernels::dense::dot;

use super::equations::{Prior, working};
use super::newcomers::{Regression, describe_newcomers, describe_offsets};
use super::sweep::Sweep;
use super::taste::Loss;
use super::{Taste, TasteLearner, Training, Vectors};

/// A bias is drawn to its prior as if by so many ratings.
const BIAS_L2: f32 = 5.0;
const ROUNDS: usize = 5;

/// A ridge or logistic regression for each user on the items' features.
///
/// Each item also has an offset, which is drawn towards what its features predict.
#[derive(Clone, Debug, Params)]
#[params(name = "user_regressions")]
pub struct UserRegressions {
    /// The penalty on each user's squared weights.
    #[param(default = 30.0, min = 0, search = Log(0.1, 1000.0), raises = Bias)]
    l2: f64,
}

impl TasteLearner for UserRegressions {
    fn fit(&self, data: Training<'_>, run: &Run) -> Result<Taste> {
        let features = data.item_features.ok_or_else(|| Error::usage("a regression needs the items' features"))?;
        let (pairs, width) = (data.pairs, features.width() + 1);
        self.check()?;
        data.check(width)?;
        let loss = data.explicit_loss("a regression for each user")?;
        let sweep = Sweep { level: data.level(), first: 1.0, logistic: loss == Loss::Log };
        let prior = Prior::ridge(BIAS_L2.into(), width - 1, self.l2);
        let mut users = Vectors::zeros(pairs.users() + 1, width);
        let mut items = Vectors::zeros(pairs.items() + 1, width);
        (0..pairs.items()).for_each(|item| items.row_mut(item)[1..].copy_from_slice(features.row(item)));
        for _ in 0..ROUNDS {
            let (mut weights, mut wanted) = (vec![0.0; pairs.items()], Vectors::zeros(pairs.items(), 1));
            pairs.iter().for_each(|(user, item, value)| {
                let (x, y) = (users.row(user), items.row(item));
                let (weight, residual) =
                    working(sweep.logistic, sweep.level + x[0] + y[0] + dot(&x[1..], &y[1..]), value);
                weights[item] += weight;
                wanted.values[item] += weight * (y[0] + residual);
            });
            wanted.values.iter_mut().zip(&weights).for_each(|(sum, weight)| *sum /= weight.max(1e-9));
            let trust: Vec<f32> = weights.iter().map(|weight| weight / (weight + BIAS_L2)).collect();
            let line = Regression::fit(features, &wanted, &trust)?;
            for (item, trust) in trust.iter().enumerate() {
                let expected = line.at(features.row(item))[0];
                items.row_mut(item)[0] = expected + trust * (wanted.values[item] - expected);
            }
            sweep.fit(pairs, &mut users, &items, &prior, run)?;
        }
        let mut taste = Taste::from_biased([users, items], (sweep.level, 1.0), loss, prior.penalties)?;
        describe_offsets(&mut taste.offsets, features, &pairs.item_counts())?;
        describe_newcomers(taste, Training { item_features: None, ..data })
    }
}
