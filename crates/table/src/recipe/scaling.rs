//! Numbers for learners that need them scaled and without gaps.

use schuss_core::{Archive, Result};

use super::piece::Piece;
use super::{Answers, Meaning, Numbers};

/// Tamed values stay within this many spreads of the centre.
const TAMED_LIMIT: f64 = 3.0;
/// A column with at most this many values gets a ramp between each pair of neighbours.
const STEPPED_VALUES: usize = 31;
/// Other columns get this many ramps of about equal rows.
const RAMPS: usize = 8;
/// The rise of one ramp, which sets how much a penalty favours a straight line over a curve.
const RAMP_HEIGHT: f64 = 0.7;

/// Makes the scaled value, then its ramps, then a flag for a gap if training had gaps.
#[derive(Clone, Debug)]
pub(super) struct Scaling {
    centre: f64,
    spread: f64,
    /// What a gap is taken to be: the median.
    fill: f64,
    tamed: bool,
    flagged: bool,
    /// Where each ramp begins and the next ends; empty for none.
    knots: Vec<f64>,
}

impl Scaling {
    pub const KIND: &str = "scaling";

    /// `None` if the training values never differ.
    pub fn fit(values: &[f64], answers: Answers<'_>, numbers: Numbers) -> Option<Self> {
        let counted =
            || values.iter().enumerate().map(|(row, &x)| (x, answers.weight(row))).filter(|pair| pair.1 > 0.0);
        let mut sorted: Vec<(f64, f64)> = counted().filter(|(value, _)| !value.is_nan()).collect();
        let flagged = sorted.len() < counted().count();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (least, greatest) = (sorted.first()?.0, sorted.last()?.0);
        if least == greatest && !flagged {
            return None;
        }
        let total: f64 = sorted.iter().map(|(_, weight)| weight).sum();
        let quantile = |share: f64| {
            let mut left = share * total;
            let reached = sorted.iter().find(|(_, weight)| {
                left -= weight;
                left <= 0.0
            });
            reached.map_or(greatest, |pair| pair.0)
        };
        // Moments of values shrunk to about ±1, so that no square overflows.
        let (median, reach) = (quantile(0.5), (greatest / 2.0 - least / 2.0).max(f64::MIN_POSITIVE));
        let moment = |around: f64, power| {
            sorted.iter().map(|(x, weight)| weight * (x / reach - around / reach).powi(power)).sum::<f64>() / total
        };
        let mean = if least == greatest { median } else { median + reach * moment(median, 1) };
        let deviation = if least == greatest { 1.0 } else { reach * moment(mean, 2).sqrt() };

        let mut distinct: Vec<f64> =
            sorted.chunk_by(|a, b| a.0 == b.0).take(STEPPED_VALUES + 1).map(|same| same[0].0).collect();
        let (centre, spread) = match (numbers, quantile(0.75) - quantile(0.25)) {
            (Numbers::Standardised, _) => (mean, deviation),
            (Numbers::Balanced, _) if distinct.len() == 2 => (median, std::f64::consts::SQRT_2 * reach),
            (Numbers::Balanced, _) => {
                let (low, high) = (quantile(0.01), quantile(0.99));
                let inner: Vec<f64> = sorted.iter().map(|(x, _)| x.clamp(low, high) / reach - median / reach).collect();
                let average = |of: &dyn Fn(f64) -> f64| {
                    inner.iter().zip(&sorted).map(|(&x, (_, weight))| weight * of(x)).sum::<f64>() / total
                };
                let shift = average(&|x| x);
                let spread = reach * average(&|x| (x - shift).powi(2)).sqrt();
                if spread > 0.0 { (median + reach * shift, spread) } else { (mean, deviation) }
            }
            // A flag is treated as a category's column is, so that a rare one is shrunk more.
            _ if distinct.len() == 2 => (median, 2.0 * reach),
            (_, 0.0) => (median, 2.0 * deviation),
            (_, between_quartiles) => (median, between_quartiles),
        };
        if distinct.len() > STEPPED_VALUES {
            // Ends just inside the extremes, and ramps also where most rows share one value.
            let ends = [0.005, 0.03, 0.97, 0.995].map(quantile);
            distinct = (1..RAMPS).map(|k| quantile(k as f64 / RAMPS as f64)).chain(ends).collect();
            distinct.sort_by(f64::total_cmp);
            distinct.dedup();
        }
        let knots = if numbers == Numbers::Curved && distinct.len() > 2 { distinct } else { Vec::new() };
        let spread = spread.clamp(f64::MIN_POSITIVE, f64::MAX);
        Some(Self { centre, spread, fill: median, tamed: numbers != Numbers::Standardised, flagged, knots })
    }

    /// Takes the mean and the standard deviation of more rows than it was fitted to, if it standardises.
    pub fn standardise_by(&mut self, [mean, deviation]: [f64; 2]) {
        if !self.tamed {
            (self.centre, self.spread) = (mean, deviation);
        }
    }

    pub fn width(&self) -> usize {
        1 + self.knots.len().saturating_sub(1) + usize::from(self.flagged)
    }

    pub fn meanings(&self) -> impl Iterator<Item = Meaning> {
        let ramps = std::iter::repeat_n(Meaning::Other, self.knots.len().saturating_sub(1));
        [Meaning::Amount].into_iter().chain(ramps).chain(self.flagged.then_some(Meaning::Gap))
    }

    pub fn encode(&self, values: &[f64]) -> Piece {
        let mut features = Vec::with_capacity(values.len() * self.width());
        for &given in values {
            let value = if given.is_nan() { self.fill } else { given };
            let scaled = ((value - self.centre) / self.spread).clamp(-1e100, 1e100);
            features.push(if self.tamed { scaled / (1.0 + (scaled / TAMED_LIMIT).powi(2)).sqrt() } else { scaled });
            let ramp = |ends: &[f64]| (value.clamp(ends[0], ends[1]) - ends[0]) / (ends[1] - ends[0]).min(f64::MAX);
            features.extend(self.knots.windows(2).map(|ends| RAMP_HEIGHT * ramp(ends).min(1.0)));
            features.extend(self.flagged.then_some(f64::from(given.is_nan())));
        }
        Piece::Dense(self.width(), features)
    }

    pub fn to_archive(&self) -> Archive {
        (Archive::new(Self::KIND).with_field("tamed", self.tamed).with_field("flagged", self.flagged))
            .with_array("centre_spread_fill", vec![self.centre, self.spread, self.fill])
            .with_array("knots", self.knots.clone())
    }

    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (numbers, knots) = (archive.finite("centre_spread_fill", 3)?, archive.array::<f64>("knots")?.to_vec());
        archive.require(numbers[1] > 0.0 && knots.is_sorted_by(|a, b| a < b), "a spread or a ramp has no width")?;
        let (tamed, flagged) = (archive.field("tamed")?, archive.field("flagged")?);
        Ok(Self { centre: numbers[0], spread: numbers[1], fill: numbers[2], tamed, flagged, knots })
    }
}
