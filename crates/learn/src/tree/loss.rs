//! The losses that boosting lowers besides squared error and log loss.

use schuss_core::{Choice, Error, Result, Target};

/// What a row's score costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum BoostingLoss {
    /// Half the squared error for numbers, and log loss for classes.
    Auto,
    /// The size of the error, which predicts the median.
    Absolute,
    /// The pinball loss, which predicts the `quantile`.
    Quantile,
    /// Squared for the share `quantile` of the errors that are smallest, and linear beyond.
    Huber,
    /// Half Poisson's deviance, for counts. The score is the prediction's logarithm.
    Poisson,
    /// Half the gamma deviance, for positive amounts. The score is the prediction's logarithm.
    Gamma,
    /// AdaBoost's, for two classes: `exp(∓score / 2)`, so that the score is still the log-odds.
    Exponential,
}

/// A [`BoostingLoss`] with its numbers.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub(super) struct Loss {
    pub kind: BoostingLoss,
    pub quantile: f64,
    /// The error at which Huber's loss turns linear.
    pub knee: f64,
}

impl Loss {
    pub fn new(kind: BoostingLoss, quantile: f64, target: &Target<'_>) -> Result<Self> {
        let y = target.numbers();
        let need = match kind {
            BoostingLoss::Auto => None,
            BoostingLoss::Exponential => (target.classes() != Some(2)).then_some("two classes"),
            _ if target.classes().is_some() => Some("a target of numbers"),
            BoostingLoss::Poisson if y.iter().any(|&y| y < 0.0) || y.iter().all(|&y| y == 0.0) => {
                Some("a target that is never negative, and not all zero")
            }
            BoostingLoss::Gamma if y.iter().any(|&y| y <= 0.0) => Some("a target that is strictly positive"),
            _ => None,
        };
        match need {
            Some(need) => Err(Error::data(format!("the {} loss needs {need}", format!("{kind:?}").to_lowercase()))),
            None => Ok(Self { kind, quantile, knee: f64::INFINITY }),
        }
    }

    /// Whether a score is the logarithm of the prediction.
    pub fn is_logarithmic(self) -> bool {
        matches!(self.kind, BoostingLoss::Poisson | BoostingLoss::Gamma)
    }

    /// If it has no curvature for a Newton step, the quantile of a leaf's errors that stands in for one.
    pub fn leaf_quantile(self) -> Option<f64> {
        match self.kind {
            BoostingLoss::Absolute | BoostingLoss::Huber => Some(0.5),
            BoostingLoss::Quantile => Some(self.quantile),
            _ => None,
        }
    }

    /// The loss of one score, its slope, and its curvature or else 1.
    #[inline]
    pub fn at(self, score: f64, y: f64) -> [f64; 3] {
        let (error, grown) = (score - y, |z: f64| z.clamp(-300.0, 300.0).exp());
        let pinball = |above: f64, below: f64| {
            let slope = if error > 0.0 { above } else { -below };
            [slope * error, if error == 0.0 { 0.0 } else { slope }, 1.0]
        };
        match self.kind {
            BoostingLoss::Absolute => pinball(1.0, 1.0),
            BoostingLoss::Quantile => pinball(1.0 - self.quantile, self.quantile),
            BoostingLoss::Auto | BoostingLoss::Huber => {
                let slope = error.clamp(-self.knee, self.knee);
                [slope * (error - slope / 2.0), slope, 1.0]
            }
            BoostingLoss::Poisson => {
                let mean = grown(score);
                [mean - y + y * (y.max(f64::MIN_POSITIVE).ln() - score), mean - y, mean]
            }
            BoostingLoss::Gamma => {
                let ratio = grown(y.max(f64::MIN_POSITIVE).ln() - score);
                [ratio - 1.0 - ratio.ln(), 1.0 - ratio, ratio]
            }
            BoostingLoss::Exponential => {
                let loss = grown((0.5 - y) * score);
                [loss, (0.5 - y) * loss, loss / 4.0]
            }
        }
    }

    /// The best constant for these numbers with their weights, under a loss that has a leaf quantile.
    pub fn best_constant(self, numbers: &mut [(f64, f64)]) -> f64 {
        let middle = weighted_quantile(numbers, self.leaf_quantile().unwrap_or(0.5));
        if self.kind != BoostingLoss::Huber || self.knee == f64::INFINITY {
            return middle;
        }
        let pull: f64 = numbers.iter().map(|(y, weight)| weight * (y - middle).clamp(-self.knee, self.knee)).sum();
        middle + pull / numbers.iter().map(|pair| pair.1).sum::<f64>().max(f64::MIN_POSITIVE)
    }
}

/// The number with this `share` of the weight below it, or the middle of the stretch of such numbers; 0 of none.
pub(super) fn weighted_quantile(numbers: &mut [(f64, f64)], share: f64) -> f64 {
    numbers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let total: f64 = numbers.iter().map(|pair| pair.1).sum();
    let (mut left, rounding) = (share * total, 1e-12 * total);
    for (at, &(number, weight)) in numbers.iter().enumerate() {
        left -= weight;
        match numbers.get(at + 1) {
            Some(next) if left.abs() <= rounding => return number.midpoint(next.0),
            Some(_) if left > 0.0 => {}
            _ => return number,
        }
    }
    0.0
}
