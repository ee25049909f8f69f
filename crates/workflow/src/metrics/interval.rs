//! 95% intervals for any score, by leaving out each part of the rows in turn (the jackknife).

use schuss_core::summary::{Intervals, Metric, Scores};
use schuss_core::{Run, Target};

use super::Judged;
use crate::statistics::{Z_95, movement, t_95, units};

/// The range that a score lives in decides the scale on which its error is about symmetric.
#[derive(Clone, Copy, PartialEq)]
enum Range {
    /// From 0 up, with a long tail: the logarithm.
    Error,
    /// From 1 down: the logarithm of what is left.
    Explained,
    /// From 0 to 1: Wilson's interval.
    Share,
}

impl Range {
    fn of(metric: Metric) -> Self {
        match metric {
            Metric::Rmse | Metric::Mse | Metric::Mae | Metric::LogLoss => Self::Error,
            Metric::R2 => Self::Explained,
            _ => Self::Share,
        }
    }

    /// The quantity whose error is measured: the score, or for R² what is left of 1.
    fn quantity(self, score: f64) -> f64 {
        if self == Self::Explained { 1.0 - score } else { score }
    }
}

/// What other rows have shown of how much a score varies.
#[derive(Clone, Copy, Debug, Default)]
pub struct Experience<'a> {
    /// Predictions for more rows of the same kind. Large errors are rare, so a few test rows that
    /// happen to have none would make an error look surer than it is.
    pub more_rows: Option<Judged<'a>>,
    /// The scores in consecutive stretches of time, if the rows drift. An interval is widened by
    /// how much its score moves from one to the next.
    pub periods: &'a [Scores],
}

impl Judged<'_> {
    /// The 95% interval of each score that is defined: where it would lie on endless new rows.
    pub fn intervals(&self, metrics: &[Metric], experience: Experience<'_>, run: &Run) -> Intervals {
        let (without_each, units) = self.leaving_out_parts(metrics, run);
        let errors: Vec<Metric> = metrics.iter().copied().filter(|&metric| Range::of(metric) != Range::Share).collect();
        let more = experience.more_rows.map(|more| more.leaving_out_parts(&errors, run));
        let interval = |metric: Metric, score: f64| {
            let range = Range::of(metric);
            let values = |all: &[Scores]| {
                all.iter().filter_map(|scores| Some(range.quantity(scores.get(metric)?))).collect::<Vec<_>>()
            };
            let (own, moved) = (Spread::of(&values(&without_each)), values(experience.periods));
            if range == Range::Share {
                return wilson(
                    score,
                    (t_95(own.parts - 1.0) * own.error).hypot(movement(&moved)),
                    self.observations(metric, units),
                );
            }
            let margin = match more.as_ref().map(|(scores, their_units)| (Spread::of(&values(scores)), *their_units)) {
                Some((theirs, their_units)) if their_units > units && theirs.error.is_finite() => {
                    let theirs = t_95(theirs.freedom) * theirs.error * (their_units as f64 / units as f64).sqrt();
                    theirs.max(t_95(own.parts - 1.0) * own.error)
                }
                _ => t_95(own.freedom) * own.error,
            };
            let quantity = range.quantity(score);
            let logarithms: Vec<f64> = moved.iter().filter(|&&value| value > 0.0).map(|value| value.ln()).collect();
            let factor = (margin / quantity.max(f64::MIN_POSITIVE)).asinh().hypot(movement(&logarithms)).min(3.0).exp();
            let (low, high) = (quantity / factor, (quantity * factor).max(self.least_high_end(metric, units)));
            if range == Range::Explained { [1.0 - high, 1.0 - low] } else { [low, high] }
        };
        self.scores(metrics).0.into_iter().map(|(metric, score)| (metric, interval(metric, score))).collect()
    }

    /// The scores without each part of the rows in turn, and the number of independent rows or groups.
    fn leaving_out_parts(&self, metrics: &[Metric], run: &Run) -> (Vec<Scores>, usize) {
        let rows = self.target.len();
        let (units, count) = units(rows, self.groups);
        let parts = (400_000 / (rows * self.target.classes().unwrap_or(1)).max(1)).clamp(30, 200).min(count);
        let without = |part: usize| {
            let weights: Vec<f64> =
                (0..rows).map(|row| if units[row] % parts == part { 0.0 } else { self.weight(row) }).collect();
            Judged { weights: Some(&weights), ..*self }.scores(metrics)
        };
        (run.map(0..parts, without), count)
    }

    /// How many independent rows a share rests on, at most.
    fn observations(&self, metric: Metric, units: usize) -> f64 {
        if matches!(metric, Metric::Accuracy | Metric::ErrorRate) {
            return units as f64;
        }
        let mut counts = vec![0_usize; self.target.classes().unwrap_or(0)];
        self.target.codes().iter().for_each(|&class| counts[class as usize] += 1);
        counts.retain(|&count| count > 0);
        (counts.len() * counts.iter().min().unwrap_or(&1)).min(units) as f64
    }

    /// Rows without a surprise do not show that there are none: new rows may well hold two for
    /// as many again, each costing about the logarithm of that rarity.
    fn least_high_end(&self, metric: Metric, units: usize) -> f64 {
        match (metric, self.target) {
            (Metric::LogLoss, Target::Classes { .. }) => self.loss() + 2.0 * (units as f64).ln() / units as f64,
            _ => 0.0,
        }
    }
}

/// The standard error of a score, from its values without each part.
struct Spread {
    error: f64,
    parts: f64,
    /// An error that rests on a few of the parts is itself unsure, and has few degrees of freedom.
    freedom: f64,
}

impl Spread {
    fn of(values: &[f64]) -> Self {
        let parts = values.len() as f64;
        let mean = values.iter().sum::<f64>() / parts;
        let largest = values.iter().map(|value| (value - mean).abs()).fold(f64::MIN_POSITIVE, f64::max);
        let power_sum = |power| values.iter().map(|value| ((value - mean) / largest).powi(power)).sum::<f64>();
        let error = if parts < 2.0 { f64::INFINITY } else { largest * (power_sum(2) * (parts - 1.0) / parts).sqrt() };
        Self { error, parts, freedom: (3.0 * power_sum(2).powi(2) / power_sum(4)).min(parts - 1.0) }
    }
}

/// Wilson's interval for as many rows as would give a share this `margin`; for `observations`
/// rows if the share never varied.
fn wilson(share: f64, margin: f64, observations: f64) -> [f64; 2] {
    let share = share.clamp(0.0, 1.0);
    let variance = share * (1.0 - share);
    let rows = if variance > 0.0 && margin > 1e-12 { variance * (Z_95 / margin).powi(2) } else { observations };
    let pull = Z_95 * Z_95 / rows.max(1e-6);
    let (centre, half) = (share + pull / 2.0, (pull * variance + pull * pull / 4.0).sqrt());
    [((centre - half) / (1.0 + pull)).clamp(0.0, share), ((centre + half) / (1.0 + pull)).clamp(share, 1.0)]
}
