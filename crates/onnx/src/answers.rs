//! What a model's graph computes.

use crate::tensor::Tensor;

/// The outputs that a model has, each with a row for each input row. A class is a column of its number.
#[derive(Clone, Copy, Default)]
pub struct Answers<'g> {
    pub prediction: Option<Tensor<'g>>,
    pub probabilities: Option<Tensor<'g>>,
    pub scores: Option<Tensor<'g>>,
    pub embedding: Option<Tensor<'g>>,
}

impl<'g> Answers<'g> {
    pub fn features(features: Tensor<'g>) -> Self {
        Self { embedding: Some(features), ..Self::default() }
    }

    /// From a number, the log-odds of the second of two `classes`, or each class's log-probability up to a constant.
    pub fn of_scores(scores: Tensor<'g>, classes: Option<usize>) -> Self {
        let (prediction, probabilities) = match classes {
            None => (scores, None),
            Some(2) => (scores.count("Greater", 0.0), Some(Tensor::beside(&[-scores, scores]).sigmoid())),
            Some(_) => (scores.place_of_greatest(), Some(scores.softmax())),
        };
        Self { prediction: Some(prediction), probabilities, scores: Some(scores), embedding: None }
    }

    pub fn of_probabilities(probabilities: Tensor<'g>, classes: usize) -> Self {
        let (prediction, scores) = (Some(probabilities.place_of_greatest()), Some(scores_of(probabilities, classes)));
        Self { prediction, probabilities: Some(probabilities), scores, embedding: None }
    }
}

/// The scores that give these probabilities.
pub fn scores_of(probabilities: Tensor<'_>, classes: usize) -> Tensor<'_> {
    let logarithms = probabilities.with("Max", 1e-300).apply("Log");
    if classes == 2 { logarithms.columns([1]) - logarithms.columns([0]) } else { logarithms }
}
