//! Cross-validating and tuning entrants on shared folds.

use schuss_core::summary::{CostHistory, CurvePoint};
use schuss_core::{AnyModel, Learner, Model, Params, Result, Run, Task};
use schuss_workflow::metrics::Judged;
use schuss_workflow::split::Fold;
use schuss_workflow::validation::{in_parallel, validation_rows};
use schuss_workflow::{Dataset, Labelled, Predictions, Prepared};

use super::Effort;
use super::entrant::Entrant;

/// The factor between neighbouring values of a knob that is climbed.
const STEP: f64 = 4.0;
/// A step must lower the loss by this share for another to be worth trying.
const WORTHWHILE_STEP: f64 = 3e-4;

/// What one fold made of an entrant.
#[derive(Clone)]
pub(super) struct Bout {
    pub predictions: Predictions,
    pub model: AnyModel,
    pub training_loss: f64,
    pub training_rows: usize,
    /// What a unit of the learner's target is in the table's, if that is a constant.
    target_unit: Option<f64>,
}

/// An entrant with its bouts on the last few folds, or on all.
#[derive(Clone)]
pub(super) struct Contender {
    pub entrant: Entrant,
    pub bouts: Vec<Bout>,
}

impl Contender {
    /// The predictions for the validation rows of the last `folds` folds.
    pub fn predictions(&self, folds: usize) -> Predictions {
        Predictions::joined(self.bouts[self.bouts.len() - folds..].iter().map(|bout| &bout.predictions))
    }

    /// The cost by iteration on the last fold, if the learner recorded it.
    pub fn cost_history(&self, task: Task) -> Option<CostHistory> {
        let bout = self.bouts.last()?;
        let history = bout.model.history().filter(|history| history.training.len() > 2 && self.entrant.knob != "c")?;
        let cost = match (task, bout.target_unit) {
            (Task::Classification, _) if history.validation.is_empty() => "penalised log loss",
            (Task::Classification, _) => "log loss",
            (_, Some(_)) => "RMSE",
            (_, None) => "RMSE of the logarithm",
        };
        let shown = |cost: f64| {
            if task == Task::Regression { (2.0 * cost).sqrt() * bout.target_unit.unwrap_or(1.0) } else { cost }
        };
        let thinned = |costs: &[f64]| {
            let every = costs.len().div_ceil(198).max(1);
            let kept = costs
                .iter()
                .enumerate()
                .filter(|(i, _)| i % every == 0 || *i == history.iterations || i + 1 == costs.len());
            kept.map(|(iteration, &cost)| [iteration as f64, shown(cost)]).collect()
        };
        let (training, validation) = (thinned(&history.training), thinned(&history.validation));
        Some(CostHistory {
            model: self.entrant.pipeline.name.clone(),
            cost: cost.to_owned(),
            kept: history.iterations,
            training,
            validation,
        })
    }
}

/// The rows and folds that all entrants share.
pub(super) struct Contest<'a> {
    pub data: &'a Dataset,
    pub folds: &'a [Fold],
    pub run: Run,
}

impl Contest<'_> {
    /// How many folds, from the last, an experiment uses.
    pub fn trial_folds(&self, effort: Effort) -> usize {
        effort.trial_folds(self.data.row_count()).min(self.folds.len())
    }

    /// The validation rows of the last `folds` folds.
    pub fn validation(&self, folds: usize) -> Dataset {
        self.data.subset(&validation_rows(&self.folds[self.folds.len() - folds..]))
    }

    /// The losses on the last `folds` folds, at the entrant's value of its knob.
    pub fn point(&self, contender: &Contender, folds: usize) -> Result<CurvePoint> {
        let validation = Judged::on(&self.validation(folds), &contender.predictions(folds))?.loss();
        let training =
            contender.bouts.iter().rev().take(folds).map(|bout| bout.training_loss).sum::<f64>() / folds as f64;
        Ok(CurvePoint { at: contender.entrant.knob_value().unwrap_or(f64::NAN), training, validation })
    }

    /// Has each contender fight the last `folds` folds, but for those that it has fought already.
    pub fn advance(&self, contenders: &mut [Contender], folds: usize, done: &(impl Fn() + Sync)) -> Result<()> {
        let missing = |contender: &Contender| self.folds.len() - folds..self.folds.len() - contender.bouts.len();
        let tasks =
            contenders.iter().flat_map(|contender| missing(contender).map(move |fold| (&contender.entrant, fold)));
        let bouts = in_parallel(tasks, &self.run, |(entrant, fold), run| {
            // A fold's seed is its own, so that variants of an entrant differ by design and not by luck.
            let run = &self.run.part(fold as u64).with_threads(run.threads());
            let bout = self.fight(entrant, fold, &self.prepare(entrant, fold, run)?, None, run);
            done();
            bout
        })?;
        let mut bouts = bouts.into_iter();
        for contender in contenders {
            contender.bouts.splice(..0, bouts.by_ref().take(missing(contender).len()));
        }
        Ok(())
    }

    /// Turns the entrant's knob up or down for as long as the loss falls, on the last `folds` folds,
    /// and then at least `margin` steps to each side. Returns every value tried, rising, and the
    /// position of the best.
    pub fn climb(&self, entrant: &Entrant, folds: usize, margin: usize) -> Result<(Vec<Contender>, usize)> {
        let first = self.folds.len() - folds;
        let prepared = in_parallel(first..self.folds.len(), &self.run, |fold, run| self.prepare(entrant, fold, run))?;
        let validation = self.validation(folds);
        let rung = |entrant: Entrant, near: Option<&Contender>| -> Result<(Contender, f64)> {
            let bouts = in_parallel(prepared.iter().enumerate(), &self.run, |(i, prepared), run| {
                self.fight(&entrant, first + i, prepared, near.map(|near| &near.bouts[i].model), run)
            })?;
            let contender = Contender { entrant, bouts };
            let loss = Judged::on(&validation, &contender.predictions(folds))?.loss();
            Ok((contender, loss))
        };
        let (mut ladder, mut best) = (vec![rung(entrant.clone(), None)?], 0);
        for upward in [true, false] {
            loop {
                let end = if upward { ladder.len() - 1 } else { 0 };
                let value = ladder[end].0.entrant.knob_value().unwrap_or(0.0) * if upward { STEP } else { 1.0 / STEP };
                let Some(next) = entrant.turned_to(value).filter(|_| end.abs_diff(best) < margin) else { break };
                let next = rung(next, Some(&ladder[end].0))?;
                let better = next.1 < ladder[best].1 * (1.0 - WORTHWHILE_STEP);
                let at = if upward { ladder.len() } else { 0 };
                ladder.insert(at, next);
                best = if better { at } else { best + usize::from(!upward) };
            }
        }
        Ok((ladder.into_iter().map(|(contender, _)| contender).collect(), best))
    }

    fn prepare(&self, entrant: &Entrant, fold: usize, run: &Run) -> Result<Prepared> {
        let Fold { train, validation } = &self.folds[fold];
        entrant.pipeline.prepare(&self.data.subset(train), Some(&self.data.subset(validation)), run)
    }

    fn fight(
        &self,
        entrant: &Entrant,
        fold: usize,
        prepared: &Prepared,
        start: Option<&AnyModel>,
        run: &Run,
    ) -> Result<Bout> {
        const SCORED_ROWS: usize = 2000;
        let model = entrant.pipeline.learner.fit_from(prepared.rows(), start, run)?;
        let train = &self.folds[fold].train;
        let scored = run.rng(0).sample(train.len(), SCORED_ROWS);
        let (on_training, predictions) = prepared.predict(&model, &scored, run)?;
        let scored: Vec<usize> = scored.into_iter().map(|i| train[i]).collect();
        let weights: Vec<f64> = scored.iter().map(|&row| self.data.weight_of(row)).collect();
        let training_loss = Judged::new(&self.data.target().take(&scored), Some(&weights), &on_training)?.loss();
        Ok(Bout { predictions, model, training_loss, training_rows: train.len(), target_unit: prepared.target_unit() })
    }
}

impl From<Entrant> for Contender {
    fn from(entrant: Entrant) -> Self {
        Self { entrant, bouts: Vec::new() }
    }
}

/// The parameters that shape the model and differ from the learner's defaults, as `--set` takes them.
pub(super) fn settings_of(learner: &impl Params) -> Vec<String> {
    let shaping = |name: &str| !["tolerance", "max_iterations", "weights_count_as_rows", "patience"].contains(&name);
    let changed = learner.values().into_iter().filter(|(spec, value)| *value != spec.default && shaping(spec.name));
    changed.map(|(spec, value)| format!("{}={value}", spec.name)).collect()
}
