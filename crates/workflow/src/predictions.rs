//! What a model says about some rows, in the form that scores are computed from.

use schuss_core::{Error, Matrix, Model, Output, Result, Run, Target};
use schuss_kernels::transcendental::{exp, sigmoid};
use serde::{Deserialize, Serialize};

use crate::statistics::greatest;

/// Log loss counts a probability as at least this, so that one row cannot make it infinite.
const LEAST_PROBABILITY: f64 = 1e-15;

/// How the probabilities of two classes become one of them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    /// The class that is looked for: 0 or 1.
    pub positive: usize,
    /// It is predicted when its probability is above this.
    pub above: f64,
}

impl Default for Threshold {
    fn default() -> Self {
        Self { positive: 1, above: 0.5 }
    }
}

/// A number for each row, or a probability for each row and class.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    classes: Option<usize>,
    values: Vec<f64>,
    threshold: Threshold,
}

impl Predictions {
    /// Predicted numbers.
    pub fn numbers(values: Vec<f64>) -> Self {
        Self { classes: None, values, threshold: Threshold::default() }
    }

    /// Probabilities of two or more `classes`, one row after another.
    pub fn probabilities(classes: usize, values: Vec<f64>) -> Result<Self> {
        if classes < 2 || !values.len().is_multiple_of(classes) || !values.iter().all(|p| (0.0..=1.0).contains(p)) {
            return Err(Error::data(format!("each row needs {classes} probabilities between 0 and 1")));
        }
        Ok(Self { classes: Some(classes), values, threshold: Threshold::default() })
    }

    /// What `model` predicts for `x`.
    pub fn of(model: &dyn Model, x: &Matrix<'_>, run: &Run) -> Result<Self> {
        let want = if model.classes().is_some() { Output::Probabilities } else { Output::Prediction };
        Ok(Self {
            classes: model.classes(),
            values: model.apply(want, x, run)?.into_vec(),
            threshold: Threshold::default(),
        })
    }

    /// One row that predicts the target's weighted mean, or its class shares.
    pub fn baseline(target: &Target<'_>, weights: Option<&[f64]>) -> Self {
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let total: f64 = (0..target.len()).map(weight).sum();
        let mut values = vec![0.0; target.classes().unwrap_or(1)];
        match target {
            Target::None => {}
            Target::Numbers(y) => y.iter().enumerate().for_each(|(row, y)| values[0] += weight(row) / total * y),
            Target::Classes { codes, .. } => {
                codes.iter().enumerate().for_each(|(row, &class)| values[class as usize] += weight(row));
                values.iter_mut().for_each(|share| *share /= total);
            }
        }
        Self { classes: target.classes(), values, threshold: Threshold::default() }
    }

    /// The inverse of [`scores`](Self::scores).
    pub fn from_scores(classes: Option<usize>, mut values: Vec<f64>) -> Self {
        match classes {
            None => {}
            Some(2) => {
                values = values.into_iter().flat_map(|z| [-z, z]).collect();
                sigmoid(&mut values);
            }
            Some(classes) => {
                for row in values.chunks_exact_mut(classes) {
                    let largest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                    row.iter_mut().for_each(|score| *score -= largest);
                }
                exp(&mut values);
                for row in values.chunks_exact_mut(classes) {
                    let total: f64 = row.iter().sum();
                    row.iter_mut().for_each(|value| *value /= total);
                }
            }
        }
        Self { classes, values, threshold: Threshold::default() }
    }

    /// The numbers, the second class's log-odds, or every class's log-probability. Models are
    /// blended on this scale, so that a blend's columns have effects that add up.
    pub fn scores(&self) -> Vec<f64> {
        let log = |p: &f64| p.max(1e-300).ln();
        match self.classes {
            None => self.values.clone(),
            Some(2) => self.values.chunks_exact(2).map(|p| log(&p[1]) - log(&p[0])).collect(),
            Some(_) => self.values.iter().map(log).collect(),
        }
    }

    /// The same predictions with another rule for two classes.
    #[must_use]
    pub fn with_threshold(self, threshold: Threshold) -> Self {
        Self { threshold: Threshold { positive: threshold.positive.min(1), ..threshold }, ..self }
    }

    /// The rule for two classes.
    pub fn threshold(&self) -> Threshold {
        self.threshold
    }

    /// The number of classes, if these are probabilities.
    pub fn classes(&self) -> Option<usize> {
        self.classes
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.values.len() / self.width()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    fn width(&self) -> usize {
        self.classes.unwrap_or(1)
    }

    /// Every number or probability, one row after another.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// One row's number or probabilities.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width()..][..self.width()]
    }

    /// One row's predicted class: by the threshold for two, else the likeliest.
    pub fn class(&self, row: usize) -> usize {
        let (p, Threshold { positive, above }) = (self.row(row), self.threshold);
        match p.len() {
            2 if p[positive] > above => positive,
            2 => 1 - positive,
            _ => greatest(p),
        }
    }

    /// Each row's squared error or log loss.
    pub fn row_losses(&self, target: &Target<'_>) -> Vec<f64> {
        match target {
            Target::None => Vec::new(),
            Target::Numbers(y) => y.iter().zip(&self.values).map(|(y, predicted)| (y - predicted).powi(2)).collect(),
            Target::Classes { codes, .. } => codes
                .iter()
                .enumerate()
                .map(|(row, &k)| 0.0 - self.row(row)[k as usize].max(LEAST_PROBABILITY).ln())
                .collect(),
        }
    }

    /// A copy of these rows, in this order.
    #[must_use]
    pub fn take(&self, rows: &[usize]) -> Self {
        Self { values: rows.iter().flat_map(|&row| self.row(row)).copied().collect(), ..*self }
    }

    /// The rows of all `parts` in turn; no numbers if there are no parts.
    pub fn joined<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut parts = parts.into_iter();
        let mut whole = parts.next().cloned().unwrap_or(Self::numbers(Vec::new()));
        parts.for_each(|part| whole.values.extend(&part.values));
        whole
    }
}
