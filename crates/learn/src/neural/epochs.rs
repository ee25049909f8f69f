//! Training by mini-batches.

use std::f64::consts::PI;

use schuss_core::{Error, History, Result, Rng, Run, WarningKind};

use super::crew::Crew;
use super::head::Exam;
use super::layers::{Layers, Precision};
use super::practice::Progress;
use super::{NeuralNetwork, Schedule};

/// The loss before the first step is estimated from at most so many rows.
const FIRST_LOOK: usize = 1024;
const GLANCE: usize = 16;
/// Training has diverged if it ends with so many times the loss that it began with.
const BLOWN_UP: f64 = 100.0;
/// The adaptive schedule ends below this rate.
pub(super) const LEAST_RATE: f64 = 1e-6;

/// Some rows of an exam.
pub(super) struct Sitting<'a> {
    pub exam: Exam<'a>,
    pub rows: Vec<usize>,
}

impl NeuralNetwork {
    /// Trains `layers` epoch by epoch, and returns the flat parameters to keep. `online` is
    /// where a stream's learning stands, and is brought up to date.
    pub(super) fn descend<T: Precision>(
        &self,
        mut layers: Layers<T>,
        [Sitting { exam, mut rows }, validation]: [Sitting<'_>; 2],
        online: Option<&mut Progress>,
        rng: &mut Rng,
        run: &Run,
    ) -> Result<(Vec<f64>, History)> {
        let (weight, steps) = (exam.total_weight(&rows), rows.len().div_ceil(self.batch_size));
        let recollection = online.as_ref().map(|progress| &progress.recollection);
        let mut crew = Crew::new(rows.len() / steps, &layers, (self.rule(), self.nesterov), recollection, run);
        let rows_before = online.as_ref().map_or(0.0, |progress| progress.rows);
        let validated = !validation.rows.is_empty();

        let mut history = History::default();
        // A stream's few rows are not worth two more passes.
        let look = if online.is_some() { GLANCE } else { FIRST_LOOK };
        let sample: Vec<usize> = rows.iter().copied().step_by(rows.len().div_ceil(look)).collect();
        history.training.push(crew.mean_loss(&layers, &exam, &sample)?);
        if !history.training[0].is_finite() {
            return Err(Error::data(
                "the numbers are too large for a network, whose loss is not finite from the start",
            )
            .with_help("scale the columns"));
        }
        if validated {
            history.validation.push(crew.mean_loss(&layers, &validation.exam, &validation.rows)?);
        }

        let (mut rate, mut watch, mut best) = (self.learning_rate, Watch::new(), None);
        let mut stopped = false;
        for epoch in 1..=self.epochs {
            run.progress("training the network", epoch - 1, self.epochs);
            if self.schedule == Schedule::Inverse {
                let gone = rows_before + ((epoch - 1) * rows.len()) as f64;
                rate = self.learning_rate / (gone + 1.0).powf(self.schedule_power);
            }
            if self.shuffle {
                rng.shuffle(&mut rows);
            }
            let (mut loss, mut batches) = (0.0, equal_batches(&rows, steps));
            let mut batch = batches.next().unwrap_or_default();
            crew.begin(&mut layers, exam.x, batch);
            for step in 0..steps {
                run.check()?;
                let factor = rows.len() as f64 / batch.len() as f64 / weight;
                loss += crew.study(&layers, &exam, batch, factor) / weight;
                if !loss.is_finite() {
                    return Err(self.diverged(epoch));
                }
                if self.schedule == Schedule::Cosine {
                    let done = ((epoch - 1) as f64 + step as f64 / steps as f64) / self.epochs as f64;
                    rate = self.learning_rate * (1.0 + (PI * done).cos()) / 2.0;
                }
                batch = batches.next().unwrap_or_default();
                crew.step(&mut layers, [rate, self.l2 / weight], exam.x, batch);
            }
            history.training.push(loss);
            if validated {
                loss = crew.mean_loss(&layers, &validation.exam, &validation.rows)?;
                history.validation.push(loss);
            }

            let Some(patience) = self.patience else { continue };
            if watch.record(loss, self.tolerance) && validated {
                best = Some((epoch, layers.weights.clone()));
            }
            if watch.waited >= patience {
                stopped = self.schedule != Schedule::Adaptive || rate <= LEAST_RATE;
                if stopped {
                    break;
                }
                (rate, watch.waited) = (rate / 5.0, 0);
            }
        }

        // An epoch's loss is taken before each step, so it does not show what the last step did.
        let (last, limit) = (history.training.len() - 1, BLOWN_UP * history.training[0].max(1.0));
        if let Some((_, weights)) = &mut best {
            std::mem::swap(&mut layers.weights, weights);
        }
        let theta = layers.flatten(&layers.weights);
        if !(crew.mean_loss(&layers, &exam, &sample)? < limit && theta.iter().all(|value| value.is_finite())) {
            return Err(self.diverged(last));
        }
        if self.patience.is_some() && !stopped && !validated {
            let cause = format!("the network did not converge in {last} epochs");
            run.warn(WarningKind::Convergence, format!("{cause}: allow more, or scale the columns"));
        }
        if let Some(progress) = online {
            (progress.rows, progress.recollection) = (rows_before + rows.len() as f64, crew.recollect(&layers));
        }
        history.iterations = best.map_or(last, |(epoch, _)| epoch);
        Ok((theta, history))
    }

    fn diverged(&self, epoch: usize) -> Error {
        let rate = self.learning_rate;
        Error::data(format!(
            "the network diverged by epoch {epoch}: the learning rate {rate} is too high for these rows"
        ))
        .with_help("lower the learning rate, or scale the columns")
    }
}

/// Batches that are as equal as can be, since a last one of a few rows would be a wild step.
fn equal_batches(mut rows: &[usize], steps: usize) -> impl Iterator<Item = &[usize]> {
    (1..=steps).rev().filter_map(move |left| rows.split_off(..rows.len() / left))
}

/// The least loss so far, and how many epochs ago the loss last fell by enough.
pub(super) struct Watch {
    least: f64,
    pub waited: usize,
}

impl Watch {
    pub fn new() -> Self {
        Self { least: f64::INFINITY, waited: 0 }
    }

    /// Returns whether this loss is the least.
    pub fn record(&mut self, loss: f64, tolerance: f64) -> bool {
        self.waited = if loss < self.least - tolerance { 0 } else { self.waited + 1 };
        let is_least = loss < self.least;
        self.least = self.least.min(loss);
        is_least
    }
}
