//! The losses of stochastic descent.
//!
//! Each is a function of a row's *miss*: minus its margin, or its error.

use schuss_core::Choice;

/// What a row's score costs. Classes count as −1 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum SgdLoss {
    /// Squared for numbers, log for classes.
    Auto,
    /// Half the squared error.
    Squared,
    /// The log loss, which alone gives probabilities.
    Log,
    /// The hinge loss of a support vector machine.
    Hinge,
    /// Its square.
    SquaredHinge,
    /// That square down to a margin of −1, and linear beyond.
    ModifiedHuber,
    /// How far a row is on the wrong side.
    Perceptron,
    /// Half the squared error up to `epsilon`, and linear beyond.
    Huber,
    /// How far the error's size exceeds `epsilon`.
    Insensitive,
    /// The square of that.
    SquaredInsensitive,
}

impl SgdLoss {
    #[inline]
    pub(super) fn is_of_margins(self) -> bool {
        matches!(self, Self::Log | Self::Hinge | Self::SquaredHinge | Self::ModifiedHuber | Self::Perceptron)
    }

    /// If its slope has no bound, so that too long a step could diverge, its curvature; else 0.
    #[inline]
    pub(super) fn steepening(self) -> f64 {
        match self {
            Self::Auto | Self::Squared => 1.0,
            Self::SquaredHinge | Self::SquaredInsensitive => 2.0,
            _ => 0.0,
        }
    }

    #[inline]
    pub(super) fn cost(self, miss: f64, epsilon: f64) -> f64 {
        let (short, excess) = ((1.0 + miss).max(0.0), (miss.abs() - epsilon).max(0.0));
        match self {
            Self::Auto | Self::Squared => miss * miss / 2.0,
            Self::Log => miss.max(0.0) + (-miss.abs()).exp().ln_1p(),
            Self::Hinge => short,
            Self::ModifiedHuber if miss > 1.0 => 4.0 * miss,
            Self::SquaredHinge | Self::ModifiedHuber => short * short,
            Self::Perceptron => miss.max(0.0),
            Self::Huber if epsilon > 0.0 => (miss * miss - excess * excess) / 2.0,
            Self::Huber | Self::Insensitive => excess,
            Self::SquaredInsensitive => excess * excess,
        }
    }

    /// A row's miss, and the loss's slope in its score.
    #[inline]
    pub(super) fn miss_and_slope(self, score: f64, target: f64, epsilon: f64) -> (f64, f64) {
        let (margin, error) = (score * target, score - target);
        match self {
            Self::Auto | Self::Squared => (error, error),
            Self::Log => (-margin, -target / (1.0 + margin.exp())),
            Self::Hinge => (-margin, if margin > 1.0 { 0.0 } else { -target }),
            Self::SquaredHinge => (-margin, -2.0 * target * (1.0 - margin).max(0.0)),
            Self::ModifiedHuber => (-margin, -2.0 * target * (1.0 - margin).clamp(0.0, 2.0)),
            Self::Perceptron => (-margin, if margin > 0.0 { 0.0 } else { -target }),
            Self::Huber => (error, error.clamp(-epsilon, epsilon)),
            Self::Insensitive => (error, if error.abs() > epsilon { error.signum() } else { 0.0 }),
            Self::SquaredInsensitive => (error, 2.0 * (error - error.clamp(-epsilon, epsilon))),
        }
    }
}
