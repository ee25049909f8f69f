//! Weighted averages of pipelines, and choosing their weights.

use schuss_core::{Result, Run};
use schuss_table::Table;

use super::member::{Member, weighted};
use super::{Pipeline, in_turns_if_paged};
use crate::metrics::Judged;
use crate::{Dataset, Labelled, Predictions, Predictor, Trainer};

const GREEDY_STEPS: usize = 25;

/// Pipelines with weights that add up to 1. Their numbers or log-odds are averaged.
#[derive(Clone, Debug)]
pub struct Blend {
    /// Each pipeline with its weight; at least one.
    pub members: Vec<(f64, Pipeline)>,
}

impl From<Pipeline> for Blend {
    fn from(pipeline: Pipeline) -> Self {
        Self { members: vec![(1.0, pipeline)] }
    }
}

impl Blend {
    /// Trains every member on all of `data`.
    pub fn fit(&self, data: &Dataset, run: &Run) -> Result<BlendModel> {
        if self.members.is_empty() {
            return Err(schuss_core::Error::usage("a blend needs at least one member"));
        }
        let fit = |((weight, pipeline), index): (&(f64, Pipeline), u64)| {
            let run = if self.members.len() == 1 { run.clone() } else { run.part(index) };
            Ok((*weight, pipeline.fit(data, &run)?))
        };
        Ok(BlendModel { members: in_turns_if_paged(data, run).try_map(self.members.iter().zip(0..), fit)? })
    }

    /// The blend of predictions that were made already, each with its weight.
    ///
    /// # Panics
    /// Unless some weight is above zero.
    pub fn combine<'a>(parts: impl IntoIterator<Item = (f64, &'a Predictions)>) -> Predictions {
        weighted(
            parts
                .into_iter()
                .filter(|(weight, _)| *weight > 0.0)
                .map(|(weight, part)| (weight, part.clone()))
                .collect(),
        )
    }
}

impl Trainer<Dataset> for Blend {
    fn trained_on(&self, data: &Dataset, run: &Run) -> Result<Box<dyn Predictor<Dataset>>> {
        Ok(Box::new(self.fit(data, run)?))
    }
}

/// A fitted [`Blend`], for columns of exactly the training kinds. [`TableModel`](super::TableModel) takes any table.
#[derive(Clone, Debug)]
pub struct BlendModel {
    pub(super) members: Vec<(f64, Member)>,
}

impl BlendModel {
    pub(super) fn predict(&self, table: &Table, run: &Run) -> Result<Predictions> {
        let each = self.members.iter().map(|(weight, member)| Ok((*weight, member.predict(table, run)?)));
        Ok(weighted(each.collect::<Result<_>>()?))
    }
}

impl Predictor<Dataset> for BlendModel {
    fn predictions(&self, data: &Dataset, run: &Run) -> Result<Predictions> {
        self.predict(data.features(), run)
    }
}

/// Weights for `candidates`' predictions of the same validation rows.
///
/// Each step adds the candidate that most lowers the loss of the average so far, and a candidate
/// can be added again. Such coarse weights overfit less than exact ones, and most stay zero.
pub fn blend_weights(candidates: &[&Predictions], data: &impl Labelled, run: &Run) -> Result<Vec<f64>> {
    let Some(first) = candidates.first().filter(|_| candidates.len() > 1) else {
        return Ok(vec![1.0; candidates.len()]);
    };
    let scores: Vec<Vec<f64>> = run.map(candidates, |candidate| candidate.scores());
    let (mut sum, mut counts) = (vec![0.0; scores[0].len()], vec![0.0; scores.len()]);
    let mut best = (f64::INFINITY, Vec::new());
    for step in 1..=GREEDY_STEPS {
        let losses = run.try_map(&scores, |added| {
            let mean = sum.iter().zip(added).map(|(sum, added)| (sum + added) / step as f64).collect();
            Ok(Judged::on(data, &Predictions::from_scores(first.classes(), mean))?.loss())
        })?;
        let chosen =
            (0..losses.len()).fold(0, |chosen, next| if losses[next] < losses[chosen] { next } else { chosen });
        sum.iter_mut().zip(&scores[chosen]).for_each(|(sum, added)| *sum += added);
        counts[chosen] += 1.0;
        if step == 1 || losses[chosen] < best.0 * (1.0 - 1e-5) {
            best = (losses[chosen], counts.iter().map(|count| count / step as f64).collect());
        }
    }
    Ok(best.1)
}
