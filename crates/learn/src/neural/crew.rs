//! Sharing the steps of training among threads.

use std::ops::Range;

use schuss_core::optimize::UpdateRule;
use schuss_core::{Matrix, Result, Run};

use super::bands::{self, Band, Batch};
use super::head::{Bench, Exam};
use super::layers::{Layers, Precision};
use super::updater::{Recollection, Updater, WORTH_SHARING};

/// The fewest rows that are worth a thread of their own.
const SHARD_ROWS: usize = 48;

/// A bench for each shard of a batch's rows, and the [bands] of a wide first layer. The threads
/// have no say in their numbers, and so none in the bits.
pub(super) struct Crew<'a, T> {
    benches: Vec<Bench<T>>,
    bands: Vec<Band<T>>,
    updater: Updater<T>,
    run: &'a Run,
}

impl<'a, T: Precision> Crew<'a, T> {
    /// Given a `recollection`, it goes on from that and keeps all that it remembers in one place, with no bands.
    pub fn new(
        batch: usize,
        layers: &Layers<T>,
        (rule, nesterov): (UpdateRule, bool),
        recollection: Option<&Recollection>,
        run: &'a Run,
    ) -> Self {
        let weights: usize = layers.spans.iter().map(|span| span.inputs * span.units).sum();
        let shards = if batch.saturating_mul(weights) < WORTH_SHARING { 1 } else { batch / (SHARD_ROWS + batch / 64) };
        let bands = if recollection.is_some() { Vec::new() } else { bands::cut(&layers.spans[0], batch) };
        let mut updater = Updater::new(layers, usize::from(!bands.is_empty()), rule, nesterov);
        recollection.inspect(|recollection| updater.recall(recollection, layers));
        Self { benches: vec![Bench::default(); 1 << shards.max(1).ilog2()], bands, updater, run }
    }

    pub fn recollect(&self, layers: &Layers<T>) -> Recollection {
        self.updater.recollect(layers)
    }

    /// Names an epoch's first batch.
    pub fn begin(&mut self, layers: &mut Layers<T>, x: &Matrix<'_>, rows: &[usize]) {
        if !self.bands.is_empty() {
            let span = layers.spans[0];
            bands::advance(
                &mut self.bands,
                (&span, &mut layers.weights[span.all()]),
                None,
                Batch { x, rows },
                self.run,
            );
        }
    }

    /// [`Exam::loss`] of the batch that was named last.
    pub fn study(&mut self, layers: &Layers<T>, exam: &Exam<'_>, rows: &[usize], factor: f64) -> f64 {
        let bands = &self.bands;
        each_shard(&mut self.benches, 0..rows.len(), self.run, &|shard, bench| {
            if bands.is_empty() {
                return exam.loss(layers, &rows[shard], Some(factor), bench);
            }
            layers.forward_from_bands(bands, shard.clone(), &mut bench.tape);
            let loss = exam.judge(layers, &rows[shard], Some(factor), bench);
            layers.condense(&mut bench.tape);
            loss
        })
    }

    /// Steps by what was studied, at a rate and with a penalty, and names the next batch.
    pub fn step(&mut self, layers: &mut Layers<T>, pace: [f64; 2], x: &Matrix<'_>, rows: &[usize]) {
        let tapes = self.benches.iter().map(|bench| &bench.tape);
        if self.bands.is_empty() {
            return self.updater.step(layers, tapes, pace, self.run);
        }
        let (tapes, next): (Vec<_>, _) = (tapes.collect(), Batch { x, rows });
        self.updater.step_with_bands(layers, &tapes, pace, (&mut self.bands, next), self.run);
    }

    pub fn mean_loss(&mut self, layers: &Layers<T>, exam: &Exam<'_>, rows: &[usize]) -> Result<f64> {
        let mut total = 0.0;
        for rows in rows.chunks(2 * SHARD_ROWS * self.benches.len()) {
            self.run.check()?;
            let loss = |shard, bench: &mut _| exam.loss(layers, &rows[shard], None, bench);
            total += each_shard(&mut self.benches, 0..rows.len(), self.run, &loss);
        }
        Ok(total / exam.total_weight(rows))
    }
}

/// The sum of `work` over the benches, each with its share of the rows.
fn each_shard<T: Precision>(
    benches: &mut [Bench<T>],
    rows: Range<usize>,
    run: &Run,
    work: &(impl Fn(Range<usize>, &mut Bench<T>) -> f64 + Sync),
) -> f64 {
    if let [bench] = benches {
        return work(rows, bench);
    }
    let ((first, second), middle) = (benches.split_at_mut(benches.len() / 2), rows.start + rows.len() / 2);
    let sums = run
        .join(|| each_shard(first, rows.start..middle, run, work), || each_shard(second, middle..rows.end, run, work));
    sums.0 + sums.1
}
