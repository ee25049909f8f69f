//! The learning curve, and where it is heading.

use schuss_core::summary::{CurvePoint, Forecast};
use schuss_core::{Result, Run};

use super::{Case, HeldOut, is_learnable};
use crate::Labelled;
use crate::curves::learning_curve;
use crate::metrics::Judged;
use crate::split::Splitter;
use crate::statistics::{Estimate, Z_95, movement};
use crate::validation::validation_rows;

/// A point of the curve needs this many rows, and the curve three points.
const LEAST_ROWS: f64 = 10.0;
/// Each doubling of the rows is expected to gain this share of what the one before did: the error
/// above its floor falls about as one over the square root of the rows.
const DECAY: f64 = std::f64::consts::FRAC_1_SQRT_2;
/// Real curves decay faster or slower than that; this is the resulting doubt in a gain.
const DOUBT: f64 = 0.35;
/// How many standard errors too low a loss is for having been chosen on its own rows.
const FLATTERY: f64 = 0.4;

pub(super) struct Growth {
    pub curve: Vec<CurvePoint>,
    pub forecast: [Forecast; 2],
    /// The fall in loss from a quarter of a fold's rows to all of them, as a share of the loss.
    pub recent_fall: Estimate,
    /// The expected fall in loss from doubling the table.
    pub doubling_gain: Estimate,
}

impl Growth {
    /// `None` if the rows are too few.
    pub fn measure(case: &Case<'_>, held_out: &HeldOut, run: &Run) -> Result<Option<Self>> {
        let (data, folds) = (case.development, case.trials());
        let possible = |share: f64| {
            folds.iter().zip(0..).all(|(fold, seed)| {
                let train = data.subset(&fold.train);
                let Ok(part) = Splitter::of(&train).seed(run.seed() ^ seed).holdout(share) else { return false };
                is_learnable(&train.target().take(&part.validation)) && part.validation.len() as f64 >= LEAST_ROWS
            })
        };
        let mut shares: Vec<f64> =
            [0.5, 0.25, 0.125, 0.0625].into_iter().take_while(|&share| possible(share)).collect();
        shares.reverse();
        shares.push(1.0);
        if shares.len() < 3 {
            return Ok(None);
        }
        let curve = learning_curve(case.sketch, data, folds, &shares, case.loss_metric(), run)?;
        let [.., quarter, _, whole] = &curve[..] else { return Ok(None) };
        let validation = data.subset(&validation_rows(folds));
        let fall = Judged::on(&validation, &quarter.predictions)?.gain_of(&whole.predictions);
        let recent_fall = fall.times(1.0 / whole.point.validation.max(f64::MIN_POSITIVE));

        // In logarithms of the loss, so that no forecast falls below zero.
        let doublings = |rows: f64| (rows / whole.point.at).log2();
        let reached = |rows: f64| 1.0 - DECAY.powf(doublings(rows));
        let headroom = recent_fall.mean.max(0.0).ln_1p() / -reached(quarter.point.at);
        let headroom_error = recent_fall.error / (1.0 + recent_fall.mean.max(0.0)) / -reached(quarter.point.at);
        let gain = |from: f64, to: f64| {
            let step = reached(to) - reached(from);
            Estimate { mean: headroom * step, error: (headroom_error * step).hypot(DOUBT * headroom * step) }
        };
        let (now, rows) = (held_out.pooled(|_, judged| judged.loss_estimate())?, case.rows() as f64);
        let drift =
            movement(&case.periods.iter().map(|period| period.loss.max(f64::MIN_POSITIVE).ln()).collect::<Vec<_>>());
        let ahead = |multiple: usize| {
            let gain = gain(whole.point.at, multiple as f64 * rows);
            // The loss so far is a sample, as that of the new rows will be, and the choices made on
            // validation rows have flattered it a little.
            let luck = (now.error / now.mean.max(f64::MIN_POSITIVE)).min(1.0);
            let margin = (Z_95 * luck.hypot(luck).hypot(gain.error).min(1.0)).hypot(drift.min(3.0));
            let [low, high] = [-margin, margin].map(|shift| now.mean * (shift + FLATTERY * luck - gain.mean).exp());
            Forecast { rows: multiple * case.rows(), low, high }
        };
        let doubling = gain(rows, 2.0 * rows);
        let loss = now.mean * (-gain(whole.point.at, rows).mean).exp();
        let doubling_gain =
            Estimate { mean: loss * -(-doubling.mean).exp_m1(), error: loss * doubling.error * (-doubling.mean).exp() };
        let (forecast, curve) = ([ahead(2), ahead(4)], curve.iter().map(|measured| measured.point).collect());
        Ok(now.mean.is_finite().then_some(Self { curve, forecast, recent_fall, doubling_gain }))
    }
}
