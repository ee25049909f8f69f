//! The chosen blend, ready to train on any number of rows.

use schuss_core::{Learner, Model, Params, Result, Run, Value};
use schuss_workflow::{Blend, BlendModel, Dataset, Labelled, Pipeline, Predictor, Trainer};

use super::Effort;
use super::contest::Contender;
use super::entrant::STEP_COUNTS;

/// However many more rows there are than in validation, a member takes at most this multiple of its steps.
const MOST_GROWTH: f64 = 2.0;
/// A sketch leaves out members lighter than this, and takes steps of this size.
const SKETCHED_WEIGHT: f64 = 0.15;
const SKETCH_RATE: f64 = 0.2;

#[derive(Clone)]
struct Member {
    weight: f64,
    pipeline: Pipeline,
    /// If it stopped early in validation: its mean rounds and rows there.
    stopped: Option<(f64, f64)>,
}

#[derive(Clone)]
pub(super) struct Plan {
    members: Vec<Member>,
}

impl Plan {
    /// The plan of the contenders that have weight, heaviest first.
    pub fn new<'a>(weighted: impl IntoIterator<Item = (f64, &'a Contender)>, effort: Effort) -> Self {
        let member = |(weight, contender): (f64, &Contender)| {
            let (bouts, mut pipeline) = (&contender.bouts, contender.entrant.pipeline.clone());
            let stops_early = contender.entrant.stops_early();
            let rounds: usize = bouts.iter().filter_map(|bout| Some(bout.model.history()?.iterations)).sum();
            let rows: usize = bouts.iter().map(|bout| bout.training_rows).sum();
            let mean = |total: usize| total as f64 / bouts.len() as f64;
            // Copies pay where a model is random and the rows are few, and then they are cheap too.
            let random = stops_early && !pipeline.learner.abilities().weights_equal_copies;
            let copies = [0.0, 4.0, 8.0][effort as usize] * weight * (10_000.0 / mean(rows)).sqrt().min(1.5);
            pipeline.copies = if random { (copies.round() as usize).max(1) } else { 1 };
            Member { weight, pipeline, stopped: stops_early.then(|| (mean(rounds), mean(rows))) }
        };
        let mut members: Vec<Member> = weighted.into_iter().filter(|(weight, _)| *weight > 0.0).map(member).collect();
        members.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Self { members }
    }

    /// A plan that behaves much like this one for a small part of the work.
    pub fn sketch(&self) -> Self {
        let kept =
            self.members.iter().enumerate().filter(|(rank, member)| *rank == 0 || member.weight >= SKETCHED_WEIGHT);
        let mut members: Vec<Member> = kept.map(|(_, member)| member.clone()).collect();
        let total: f64 = members.iter().map(|member| member.weight).sum();
        for Member { weight, pipeline, stopped } in &mut members {
            (*weight, pipeline.copies) = (*weight / total, 1);
            let rate = pipeline.learner.get("learning_rate").and_then(|rate| rate.as_number());
            if let (Some((rounds, _)), Some(rate), Some(_)) = (stopped, rate, pipeline.learner.get("rounds")) {
                let haste = (SKETCH_RATE / rate).min(*rounds / 30.0).max(1.0);
                if pipeline.learner.set("learning_rate", &(rate * haste).into()).is_ok() {
                    *rounds /= haste;
                }
            }
        }
        Self { members }
    }

    /// The blend for so many rows. No rows are held back to decide when to stop.
    pub fn blend(&self, rows: usize) -> Result<Blend> {
        let settle = |Member { weight, pipeline, stopped }: &Member| {
            let mut pipeline = pipeline.clone();
            let steps = STEP_COUNTS.into_iter().find(|(name, _)| pipeline.learner.get(name).is_some());
            if let (Some((rounds, rows_then)), Some((name, power))) = (stopped, steps) {
                let rounds = (rounds * (rows as f64 / rows_then).powf(power).min(MOST_GROWTH)).round().clamp(1.0, 1e6);
                pipeline.learner = pipeline.learner.with(name, rounds)?.with("patience", Value::None)?;
            }
            Ok((*weight, pipeline))
        };
        Ok(Blend { members: self.members.iter().map(settle).collect::<Result<_>>()? })
    }

    pub fn fit(&self, data: &Dataset, run: &Run) -> Result<BlendModel> {
        self.blend(if data.cache().is_some() { data.represented_rows() } else { data.row_count() })?.fit(data, run)
    }

    /// The columns that no member uses.
    pub fn ignored(&self) -> Vec<String> {
        let by_all = |name: &&String| self.members.iter().all(|member| member.pipeline.ignored.contains(name));
        self.members.iter().take(1).flat_map(|member| &member.pipeline.ignored).filter(by_all).cloned().collect()
    }

    pub fn describe(&self) -> String {
        let each: Vec<String> = self
            .members
            .iter()
            .map(|member| format!("{} ({:.0}%)", member.pipeline.name, 100.0 * member.weight))
            .collect();
        match each.split_last() {
            Some((last, others @ [_, ..])) => format!("a blend of {} and {last}", others.join(", ")),
            _ => self.members.iter().map(|member| member.pipeline.name.as_str()).collect(),
        }
    }
}

impl Trainer<Dataset> for Plan {
    fn trained_on(&self, data: &Dataset, run: &Run) -> Result<Box<dyn Predictor<Dataset>>> {
        Ok(Box::new(self.fit(data, run)?))
    }
}
