//! Training by mini-batches.

use std::f64::consts::PI;

use schuss_core::{Error, History, Result, Rng, Run, WarningKind};

use super::head::{Bench, Exam};
use super::layers::{Layers, Precision};
use super::updater::{Updater, WORTH_SHARING};
use super::{NeuralNetwork, Schedule};

/// The loss before the first step is estimated from at most so many rows.
const FIRST_LOOK: usize = 1024;
/// The fewest rows that are worth a thread of their own.
const SHARD_ROWS: usize = 48;
/// Training has diverged if it ends with so many times the loss that it began with.
const BLOWN_UP: f64 = 100.0;
/// The adaptive schedule ends below this rate.
const LEAST_RATE: f64 = 1e-6;

/// Some rows of an exam.
pub(super) struct Sitting<'a> {
    pub exam: Exam<'a>,
    pub rows: Vec<usize>,
}

impl NeuralNetwork {
    /// Trains `layers` epoch by epoch, and returns the flat parameters to keep.
    pub(super) fn descend<T: Precision>(
        &self,
        mut layers: Layers<T>,
        Sitting { exam, mut rows }: Sitting<'_>,
        validation: &Sitting<'_>,
        rng: &mut Rng,
        run: &Run,
    ) -> Result<(Vec<f64>, History)> {
        // Batches are as equal as can be, since a last one of a few rows would be a wild step.
        let (weight, steps) = (exam.total_weight(&rows), rows.len().div_ceil(self.batch_size));
        let mut crew = Crew::new(rows.len() / steps, &layers, run);
        let mut updater = Updater::new(&layers, self.rule(), self.nesterov);
        let validated = !validation.rows.is_empty();

        let mut history = History::default();
        let sample: Vec<usize> = rows.iter().copied().step_by(rows.len().div_ceil(FIRST_LOOK)).collect();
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
            if self.shuffle {
                rng.shuffle(&mut rows);
            }
            let (mut loss, mut left) = (0.0, &rows[..]);
            for step in 0..steps {
                run.check()?;
                let batch;
                (batch, left) = left.split_at(left.len() / (steps - step));
                let factor = rows.len() as f64 / batch.len() as f64 / weight;
                loss += crew.loss(&layers, &exam, batch, Some(factor)) / weight;
                if !loss.is_finite() {
                    return Err(self.diverged(epoch));
                }
                if self.schedule == Schedule::Cosine {
                    let done = ((epoch - 1) as f64 + step as f64 / steps as f64) / self.epochs as f64;
                    rate = self.learning_rate * (1.0 + (PI * done).cos()) / 2.0;
                }
                updater.step(&mut layers, crew.benches.iter().map(|bench| &bench.tape), rate, self.l2 / weight, run);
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

/// The least loss so far, and how many epochs ago the loss last fell by enough.
struct Watch {
    least: f64,
    waited: usize,
}

impl Watch {
    fn new() -> Self {
        Self { least: f64::INFINITY, waited: 0 }
    }

    /// Returns whether this loss is the least.
    fn record(&mut self, loss: f64, tolerance: f64) -> bool {
        self.waited = if loss < self.least - tolerance { 0 } else { self.waited + 1 };
        let is_least = loss < self.least;
        self.least = self.least.min(loss);
        is_least
    }
}

/// A bench for each shard of a batch. The threads have no say in their number, and so none in the bits.
struct Crew<'a, T> {
    benches: Vec<Bench<T>>,
    run: &'a Run,
}

impl<'a, T: Precision> Crew<'a, T> {
    fn new(batch: usize, layers: &Layers<T>, run: &'a Run) -> Self {
        let weights: usize = layers.spans.iter().map(|span| span.inputs * span.units).sum();
        let shards = if batch.saturating_mul(weights) < WORTH_SHARING { 1 } else { batch / (SHARD_ROWS + batch / 64) };
        Self { benches: vec![Bench::default(); 1 << shards.max(1).ilog2()], run }
    }

    /// [`Exam::loss`], with the rows shared among the benches.
    fn loss(&mut self, layers: &Layers<T>, exam: &Exam<'_>, rows: &[usize], factor: Option<f64>) -> f64 {
        fn halves<T: Precision>(
            benches: &mut [Bench<T>],
            rows: &[usize],
            run: &Run,
            work: &(impl Fn(&[usize], &mut Bench<T>) -> f64 + Sync),
        ) -> f64 {
            if let [bench] = benches {
                return work(rows, bench);
            }
            let (benches, rows) = (benches.split_at_mut(benches.len() / 2), rows.split_at(rows.len() / 2));
            let sums = run.join(|| halves(benches.0, rows.0, run, work), || halves(benches.1, rows.1, run, work));
            sums.0 + sums.1
        }
        halves(&mut self.benches, rows, self.run, &|rows, bench| exam.loss(layers, rows, factor, bench))
    }

    fn mean_loss(&mut self, layers: &Layers<T>, exam: &Exam<'_>, rows: &[usize]) -> Result<f64> {
        let mut total = 0.0;
        for rows in rows.chunks(2 * SHARD_ROWS * self.benches.len()) {
            self.run.check()?;
            total += self.loss(layers, exam, rows, None);
        }
        Ok(total / exam.total_weight(rows))
    }
}
