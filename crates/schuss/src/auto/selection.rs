//! Choosing a blend by cross-validation.

use std::sync::atomic::{AtomicUsize, Ordering};

use schuss_core::summary::{Candidate, CostHistory, Importance, ValidationCurve};
use schuss_core::{Result, Run};
use schuss_workflow::diagnose::{Remedy, important_columns};
use schuss_workflow::split::Fold;
use schuss_workflow::{Blend, Dataset, Labelled, Predictions, Predictor, TableModel, Trainer, blend_weights};

use super::conclusion::choose_threshold;
use super::contest::{Contender, Contest, settings_of};
use super::plan::Plan;
use super::study::{folds, silenced};
use super::{AutoFit, Effort, Family, entrants, remedies};

/// The contenders that have fought every fold, with their weights.
pub(super) struct Standing {
    pub contenders: Vec<Contender>,
    pub weights: Vec<f64>,
}

impl Standing {
    /// Cross-validates every entrant that the options allow.
    pub fn open(options: &AutoFit, contest: &Contest<'_>, run: &Run) -> Result<Self> {
        let entrants = entrants::for_table(options, contest.data)?;
        let (all, trial) = (contest.folds.len(), contest.trial_folds(options.effort));
        let (done, total) = (AtomicUsize::new(0), entrants.len() * all);
        let step = |by: usize| run.progress("comparing models", by + done.fetch_add(by, Ordering::Relaxed), total);
        step(0);
        let mut contenders = contest.run.try_map(entrants, |entrant| {
            if !entrant.climbs {
                return Ok(Contender::from(entrant));
            }
            let (mut ladder, best) = contest.climb(&entrant, trial, 1)?;
            step(trial);
            Ok(ladder.swap_remove(best))
        })?;
        contest.advance(&mut contenders, all, &|| step(1))?;
        Self::weighed(contenders, options.model, contest)
    }

    /// Blends the contenders, or picks the best if one kind of model was asked for.
    pub fn weighed(contenders: Vec<Contender>, family: Family, contest: &Contest<'_>) -> Result<Self> {
        let all = contest.folds.len();
        let weights = if family == Family::Auto {
            let predictions: Vec<Predictions> = contenders.iter().map(|contender| contender.predictions(all)).collect();
            blend_weights(&predictions.iter().collect::<Vec<_>>(), &contest.validation(all), &contest.run)?
        } else {
            let losses = contenders
                .iter()
                .map(|contender| Ok(contest.point(contender, all)?.validation))
                .collect::<Result<Vec<_>>>()?;
            // The first is the plainest, and stays unless another is clearly better.
            let best =
                (0..losses.len()).fold(0, |best, next| if losses[next] < 0.99 * losses[best] { next } else { best });
            (0..losses.len()).map(|i| f64::from(i == best)).collect()
        };
        Ok(Self { contenders, weights })
    }

    pub fn weighted(&self) -> impl Iterator<Item = (f64, &Contender)> {
        self.weights.iter().copied().zip(&self.contenders)
    }

    /// The contender of most weight; of equals, the first.
    pub fn lead(&self) -> &Contender {
        &self.contenders
            [(0..self.weights.len()).fold(0, |lead, i| if self.weights[i] > self.weights[lead] { i } else { lead })]
    }

    /// The blend's predictions for the validation rows of the last `folds` folds.
    pub fn predictions(&self, folds: usize) -> Predictions {
        let parts: Vec<(f64, Predictions)> =
            self.weighted().map(|(weight, contender)| (weight, contender.predictions(folds))).collect();
        Blend::combine(parts.iter().map(|(weight, predictions)| (*weight, predictions)))
    }
}

/// The chosen plan, and what was learnt in choosing it.
pub(super) struct Selection {
    pub plan: Plan,
    pub validated: Predictions,
    pub candidates: Vec<Candidate>,
    pub importance: Vec<Importance>,
    pub remedies: Vec<Remedy>,
    pub validation_curve: Option<ValidationCurve>,
    pub cost_history: Option<CostHistory>,
}

impl Selection {
    pub fn make(options: &AutoFit, data: &Dataset, folds: &[Fold], run: &Run) -> Result<Self> {
        let contest = Contest { data, folds, run: silenced(run) };
        let standing = Standing::open(options, &contest, run)?;
        run.progress("trying remedies", 0, 1);
        let sketch = Plan::new(standing.weighted(), options.effort).sketch();
        // The first fold, since remedies that rest on this are judged on the last.
        let importance = important_columns(&sketch, data, &folds[0], &contest.run)?;
        let remedies::Tried { standing, remedies, validation_curve } =
            remedies::try_all(options, standing, &importance, &contest)?;

        let plan = Plan::new(standing.weighted(), options.effort);
        let candidate = |(weight, contender): (f64, &Contender)| {
            let settled = Plan::new([(1.0, contender)], options.effort).blend(data.represented_rows())?;
            let (tried, pipeline) = (&contender.entrant.pipeline, &settled.members[0].1);
            let validation_loss = contest.point(contender, folds.len())?.validation;
            Ok(Candidate {
                name: tried.name.clone(),
                validation_loss,
                weight,
                settings: settings_of(&pipeline.learner).join(" "),
            })
        };
        let mut candidates: Vec<Candidate> = standing.weighted().map(candidate).collect::<Result<_>>()?;
        candidates.sort_by(|a, b| a.validation_loss.total_cmp(&b.validation_loss));
        let histories =
            standing.weighted().filter_map(|(weight, c)| Some((weight, c.cost_history(data.target().task())?)));
        let cost_history =
            histories.filter(|(weight, _)| *weight > 0.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|pair| pair.1);
        Ok(Self {
            plan,
            validated: standing.predictions(folds.len()),
            candidates,
            importance,
            remedies,
            validation_curve,
            cost_history,
        })
    }
}

/// Chooses a model and its threshold as these options would with quick effort, each time that it is trained.
pub(super) struct Fresh<'a>(pub &'a AutoFit);

impl Trainer<Dataset> for Fresh<'_> {
    fn trained_on(&self, data: &Dataset, run: &Run) -> Result<Box<dyn Predictor<Dataset>>> {
        let options = AutoFit { model: self.0.model, effort: Effort::Quick, ..AutoFit::default() };
        let contest = Contest { data, folds: &folds(data, options.effort, run)?, run: run.clone() };
        let (standing, all) = (Standing::open(&options, &contest, run)?, contest.folds.len());
        let (threshold, _) = choose_threshold(self.0.metric, &contest.validation(all), &standing.predictions(all))?;
        let blend = Plan::new(standing.weighted(), options.effort).fit(data, run)?;
        Ok(Box::new(TableModel::new(blend, data).with_threshold(threshold.above)))
    }
}
