//! From raw scores to predictions, for linear models and trees alike.

use schuss_core::{Matrix, Output, Result, Target};
use schuss_kernels::softmax::softmax;
use schuss_kernels::transcendental::{sigmoid, softplus};

/// The score of a class that training never saw: its probability is exactly 0.
pub(crate) const ABSENT_CLASS: f64 = -1e30;

/// What a model's raw scores mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// The one score is the prediction.
    Identity,
    /// The one score is the log-odds of the second of two classes.
    Logit,
    /// Each of so many classes has a score: its log-probability, up to a constant.
    Softmax(usize),
}

impl Link {
    pub fn of(target: &Target<'_>) -> Self {
        Self::for_classes(target.classes())
    }

    pub fn for_classes(classes: Option<usize>) -> Self {
        match classes {
            None => Self::Identity,
            Some(..=2) => Self::Logit,
            Some(classes) => Self::Softmax(classes),
        }
    }

    pub fn classes(self) -> Option<usize> {
        match self {
            Self::Identity => None,
            Self::Logit => Some(2),
            Self::Softmax(classes) => Some(classes),
        }
    }

    /// The number of scores for each row.
    pub fn scores(self) -> usize {
        if let Self::Softmax(classes) = self { classes } else { 1 }
    }

    /// The scores that give each class its share of these weights.
    pub fn prior(self, class_weights: &[f64]) -> Vec<f64> {
        if self == Self::Logit {
            return vec![class_weights[1].ln() - class_weights[0].ln()];
        }
        let present = || class_weights.iter().filter(|&&weight| weight > 0.0);
        let middle = present().map(|weight| weight.ln()).sum::<f64>() / present().count() as f64;
        class_weights.iter().map(|weight| (weight.ln() - middle).max(ABSENT_CLASS)).collect()
    }

    /// Turns the scores of some rows into what is wanted.
    pub fn finish(self, want: Output, scores: Matrix<'static>) -> Result<Matrix<'static>> {
        let rows = scores.rows();
        match (want, self) {
            (Output::Scores, _) | (Output::Prediction, Self::Identity) => Ok(scores),
            (Output::Prediction, Self::Logit) => {
                Matrix::new(rows, 1, scores.into_vec().into_iter().map(|z| f64::from(z > 0.0)).collect::<Vec<_>>())
            }
            (Output::Prediction, Self::Softmax(classes)) => {
                let best = |row: &[f64]| likeliest(row) as f64;
                Matrix::new(rows, 1, scores.into_vec().chunks(classes).map(best).collect::<Vec<_>>())
            }
            (Output::Probabilities, Self::Logit) => {
                // Not 1 − p for the first class, which would round a small probability to 0.
                let mut both: Vec<f64> = scores.into_vec().into_iter().flat_map(|z| [-z, z]).collect();
                sigmoid(&mut both);
                Matrix::new(rows, 2, both)
            }
            (Output::Probabilities, Self::Softmax(classes)) => {
                let mut values = scores.into_vec();
                softmax(&mut values, classes, classes);
                Matrix::new(rows, classes, values)
            }
            (_, Self::Identity) => Err(want.refused_by("a regression model")),
            _ => Err(want.refused_by("a classifier")),
        }
    }
}

/// The position of the highest score or share; of equals, the first.
#[inline]
pub(crate) fn likeliest(scores: &[f64]) -> usize {
    (0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best })
}

/// Replaces log-odds by the logarithms of their probabilities. The softmax of those is the
/// probabilities divided by their sum, also when all are tiny.
pub(crate) fn log_sigmoid(scores: &mut [f64]) {
    scores.iter_mut().for_each(|score| *score = -*score);
    softplus(scores);
    scores.iter_mut().for_each(|score| *score = -*score);
}
