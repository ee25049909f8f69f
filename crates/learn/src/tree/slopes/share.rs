//! The state of some of the rows, in terms that hold for all of them.

use serde::{Deserialize, Serialize};

use super::{Link, Loss, PADDING, RowState};

/// What [`RowState::new`] would find from all rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub classes: Option<usize>,
    pub(in crate::tree) loss: Loss,
    pub origin: f64,
    pub unit: f64,
    pub start: Vec<f64>,
    pub total_weights: [f64; 2],
    /// The most rows that one counts as.
    pub most_count: f64,
}

/// What sets the scale of a round's histograms.
#[derive(Clone, Serialize, Deserialize)]
pub struct Extent {
    pub count: u64,
    pub magnitudes: Vec<(f64, f64)>,
}

impl RowState {
    /// For rows with these answers, and these weights in training and in validation.
    pub fn of_share(mut answers: Vec<f64>, weights: [Vec<f64>; 2], terms: &Terms) -> Self {
        let (&Terms { loss, origin, unit, total_weights, .. }, link) = (terms, Link::for_classes(terms.classes));
        answers.iter_mut().for_each(|answer| *answer = (*answer / unit - origin / unit).clamp(-1e100, 1e100));
        answers.resize(answers.len().next_multiple_of(PADDING), 0.0);
        let [training_weights, validation_weights] = weights.map(|mut own| {
            own.resize(answers.len(), 0.0);
            own
        });
        let counts = Vec::from_iter(training_weights.iter().map(|own| own.round().clamp(1.0, terms.most_count) as u32));
        let counted = counts.iter().zip(&training_weights).filter(|(_, weight)| **weight > 0.0);
        let scores = Vec::from_iter(terms.start.iter().map(|&score| vec![score; answers.len()]));
        Self {
            total_count: counted.map(|(&count, _)| u64::from(count)).sum(),
            base: terms.start.iter().map(|score| origin + score * unit).collect(),
            slopes: scores.clone(),
            magnitudes: Vec::new(),
            link,
            loss,
            answers,
            training_weights,
            validation_weights,
            total_weights,
            counts,
            scores,
            unit,
            origin,
        }
    }

    /// That of its own rows after [`advance`](Self::advance), until it adopts another.
    pub fn extent(&self) -> Extent {
        Extent { count: self.total_count, magnitudes: self.magnitudes.clone() }
    }

    pub fn adopt(&mut self, extent: &Extent) {
        (self.total_count, self.magnitudes) = (extent.count, extent.magnitudes.clone());
    }
}
