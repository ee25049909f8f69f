//! A network's cost over rows in partitions.

use schuss_core::optimize::Objective;
use schuss_core::{Merge, Result};
use serde::{Deserialize, Serialize};

use super::cost::penalised;
use super::head::Exam;
use super::scale::TargetScale;
use super::{Architecture, Head, Layer, NetworkCost};
use crate::distributed::{Handler, Question, Spread, Turn};

pub(crate) const QUESTIONS: &[Handler] = &[Handler::of::<Gauge>(), Handler::of::<Gradient>()];

/// Asks for the scale of the target.
#[derive(Serialize, Deserialize)]
pub(super) struct Gauge {
    pub head: Head,
    pub outputs: usize,
}

impl Merge for TargetScale {
    fn merge(&mut self, later: Self) {
        if self.weight == 0.0 { *self = later } else { self.pool(&later) }
    }
}

impl Question for Gauge {
    const NAME: &'static str = "gauge";
    type Answer = TargetScale;

    fn answer(&self, turn: &mut Turn<'_>) -> Result<TargetScale> {
        turn.sum(|part| {
            let exam = Exam::new(self.head, part.rows);
            part.rows.x().require_finite(turn.run)?;
            exam.require_suited(self.outputs)?;
            TargetScale::of(&exam, self.outputs)
        })
    }
}

/// Asks for the loss and its gradient, as shares of the mean over all rows.
#[derive(Serialize, Deserialize)]
struct Gradient {
    layers: Vec<Layer>,
    theta: Vec<f64>,
    scale: TargetScale,
}

impl Question for Gradient {
    const NAME: &'static str = "network gradient";
    type Answer = (f64, Vec<f64>);

    fn answer(&self, turn: &mut Turn<'_>) -> Result<Self::Answer> {
        turn.sum(|part| {
            let (share, mut gradient) = (part.rows.total_weight() / self.scale.weight, vec![0.0; self.theta.len()]);
            if share == 0.0 {
                return Ok((0.0, gradient));
            }
            let (x, numbers) =
                (&part.rows.x().by_rows(turn.run), &self.scale.standardise(part.rows.target().numbers()));
            let exam = Exam { x, numbers, ..Exam::new(self.scale.head, part.rows) };
            let architecture = Architecture::of_layers(x.columns(), self.layers.clone())?;
            let loss = NetworkCost::checked(&architecture, exam, 0.0, turn.run)?.eval(&self.theta, &mut gradient)?;
            gradient.iter_mut().for_each(|slope| *slope *= share);
            Ok((share * loss, gradient))
        })
    }
}

/// What a [`NetworkCost`] is, for the standardised target.
pub(super) struct SpreadCost<'a> {
    pub rows: &'a Spread<'a>,
    pub architecture: &'a Architecture,
    pub scale: &'a TargetScale,
    pub l2: f64,
}

impl Objective for SpreadCost<'_> {
    fn eval(&mut self, theta: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let (layers, scale) = (self.architecture.layers().to_vec(), self.scale.clone());
        let (loss, slopes) = self.rows.ask(&Gradient { layers, theta: theta.to_vec(), scale })?;
        gradient.copy_from_slice(&slopes);
        Ok(penalised(loss, self.l2 / self.rows.all.weight, self.architecture, theta, gradient))
    }
}
