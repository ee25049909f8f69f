//! Training a network on rows that are not in memory.

use std::f64::consts::PI;

use schuss_core::{Error, History, Pages, Result, Rows, Run};

use super::epochs::{LEAST_RATE, Watch};
use super::{Network, NeuralNetwork, Schedule};

impl NeuralNetwork {
    /// An epoch takes the lots of pages in a random order, and goes through each as online learning does.
    /// No rows are set aside: patience watches each batch's loss before the step that learns from it.
    pub(super) fn learn_in_lots(&self, sample: &Rows<'_>, pages: &Pages, run: &Run) -> Result<Network> {
        let (lots, mut rng) = (pages.lots(sample), run.rng(0));
        let (mut network, mut history) = (None::<Network>, History::default());
        let (mut rate, mut watch) = (self.learning_rate, Watch::new());
        for epoch in 0..self.epochs {
            let mut loss = 0.0;
            let order = if self.shuffle { rng.permutation(lots) } else { (0..lots).collect() };
            for (step, lot) in (epoch * lots..).zip(order) {
                run.progress("training the network", step, self.epochs * lots);
                let Some(rows) = pages.lot(lot, lots, run)? else { continue };
                let share = rows.total_weight() / pages.totals.weight;
                let learner = self.clone().l2(self.l2 * share).learning_rate(rate);
                let learner = match self.schedule {
                    Schedule::Cosine => {
                        let done = (step as f64 + 0.5) / (self.epochs * lots) as f64;
                        learner.schedule(Schedule::Constant).learning_rate(rate * (1.0 + (PI * done).cos()) / 2.0)
                    }
                    _ => learner,
                };
                let mut next = learner.partial_fit(&rows, network.as_ref(), &run.part(step as u64))?;
                let losses = std::mem::take(&mut next.history).training;
                history.training.extend(network.is_none().then_some(losses[0]));
                (loss, network) = (loss + share * losses[losses.len() - 1], Some(next));
            }
            history.training.push(loss);
            history.iterations += 1;
            let unit =
                network.iter().flat_map(|network| &network.progress).map(|own| own.scale.loss_unit()).sum::<f64>();
            watch.record(loss / unit, self.tolerance);
            if self.patience.is_some_and(|patience| watch.waited >= patience) {
                if self.schedule != Schedule::Adaptive || rate <= LEAST_RATE {
                    break;
                }
                (rate, watch.waited) = (rate / 5.0, 0);
            }
        }
        let mut network = network.ok_or_else(|| Error::data("every row has a weight of zero"))?;
        (network.history, network.progress) = (history, None);
        Ok(network)
    }
}
