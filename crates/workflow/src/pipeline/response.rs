//! The scale on which a learner sees a numeric target, and the way back.

use schuss_core::{Archive, Error, Result, Rows, Target};

use crate::statistics::{Estimate, quantile, sorted};
use crate::{Dataset, Labelled, Predictions};

/// A model of the logarithm predicts at most this multiple of the largest training target: an
/// input far out of range would otherwise be blown up exponentially.
const GROWTH_LIMIT: f64 = 3.0;

/// The learner predicts `(y − centre) / spread`, where `y` may first become `ln(y + shift)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Response {
    centre: f64,
    spread: f64,
    logarithm: Option<Logarithm>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Logarithm {
    shift: f64,
    ceiling: f64,
    /// The exponential of a mean logarithm is below the mean; this makes up for it.
    factor: f64,
}

impl Response {
    pub fn fit(data: &Dataset, logarithm: bool, standardise: bool) -> Result<Self> {
        let (mut response, numbers) = (Self { centre: 0.0, spread: 1.0, logarithm: None }, data.target().numbers());
        if numbers.is_empty() {
            return Ok(response);
        }
        if logarithm {
            let positive = sorted(numbers.iter().copied().filter(|&y| y > 0.0));
            if numbers.iter().any(|&y| y < 0.0) {
                return Err(Error::data("a target with negative values has no logarithm"));
            }
            // A shift keeps the smallest values, whose ratios matter little, from ruling the fit.
            let (shift, largest) =
                positive.last().map_or((1.0, 0.0), |&largest| (quantile(&positive, 0.5) / 4.0, largest));
            response.logarithm = Some(Logarithm { shift, ceiling: (GROWTH_LIMIT * largest + shift).ln(), factor: 1.0 });
        }
        if standardise {
            let seen = response.apply(data.target());
            let centre = Estimate::of(seen.numbers(), data.weights(), None).mean;
            let squares: Vec<f64> = seen.numbers().iter().map(|y| (y - centre).powi(2)).collect();
            let spread = Estimate::of(&squares, data.weights(), None).mean.sqrt();
            response = Self { centre, spread: if spread > 0.0 { spread } else { 1.0 }, ..response };
        }
        Ok(response)
    }

    pub fn apply(&self, target: &Target<'_>) -> Target<'static> {
        let seen = |y: f64| (self.logarithm.map_or(y, |log| (y.max(0.0) + log.shift).ln()) - self.centre) / self.spread;
        match target {
            Target::None => Target::None,
            Target::Numbers(numbers) => Target::Numbers(numbers.iter().map(|&y| seen(y)).collect()),
            Target::Classes { codes, count } => Target::Classes { codes: codes.to_vec().into(), count: *count },
        }
    }

    /// The response with which the `fitted` predictions for the training rows have the right mean.
    pub fn calibrated(&self, rows: &Rows<'_>, fitted: impl FnOnce() -> Result<Predictions>) -> Result<Self> {
        let Some(log) = self.logarithm else { return Ok(*self) };
        let total = |values: &[f64]| -> f64 {
            values
                .iter()
                .enumerate()
                .map(|(row, z)| rows.weight(row) * (self.centre + self.spread * z).min(log.ceiling).exp())
                .sum()
        };
        let factor = total(rows.target().numbers()) / total(fitted()?.values());
        Ok(Self { logarithm: Some(Logarithm { factor, ..log }), ..*self })
    }

    pub fn undo_one(&self, predicted: f64) -> f64 {
        let value = self.centre + self.spread * predicted;
        self.logarithm.map_or(value, |log| (log.factor * value.min(log.ceiling).exp() - log.shift).max(0.0))
    }

    pub fn undo(&self, predictions: Predictions) -> Predictions {
        match predictions.classes() {
            None => Predictions::numbers(predictions.values().iter().map(|&value| self.undo_one(value)).collect()),
            Some(_) => predictions,
        }
    }

    pub fn unit(&self) -> Option<f64> {
        self.logarithm.is_none().then_some(self.spread)
    }

    pub fn save(&self, archive: Archive) -> Archive {
        let logarithm = self.logarithm.iter().flat_map(|log| [log.shift, log.ceiling, log.factor]).collect();
        archive
            .with_array("target_centre_spread", vec![self.centre, self.spread])
            .with_array("log_shift_ceiling_factor", logarithm)
    }

    pub fn load(archive: &Archive) -> Result<Self> {
        let scale = archive.finite("target_centre_spread", 2)?;
        let logarithm = match archive.array::<f64>("log_shift_ceiling_factor")? {
            [] => None,
            _ => Some(archive.finite("log_shift_ceiling_factor", 3)?).map(|n| Logarithm {
                shift: n[0],
                ceiling: n[1],
                factor: n[2],
            }),
        };
        Ok(Self { centre: scale[0], spread: scale[1], logarithm })
    }
}
