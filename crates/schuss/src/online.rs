//! `schuss update`: a table's model goes on learning from new rows.

use std::collections::{BTreeMap, VecDeque};

use schuss_core::{AnyModel, Error, Model, Params, Result, Rows, Run, Task, Value};
use schuss_learn::bayes::BayesModel;
use schuss_learn::cluster::{Centroids, MiniBatchKMeans};
use schuss_learn::linear::{Sgd, SgdModel};
use schuss_learn::neural::{Network, NeuralNetwork, Schedule, Solver};
use schuss_table::Table;
use schuss_workflow::{ChainModel, Settings, TableModel, Tutor};
use serde::Serialize;

/// A model that learns from one table after another, and scores each row just before it does.
///
/// ```
/// use schuss::online::Updater;
/// use schuss::prelude::*;
/// use schuss::table::{Column, Table};
///
/// let line = |slope: f64| {
///     let x = Vec::from_iter((0..2000).map(|row| f64::from(row % 11)));
///     Table::new("line", vec![Column::numbers("y", x.iter().map(|x| slope * x + 0.5).collect()), Column::numbers("x", x)])
/// };
/// let mut updater = Updater::new(Sgd::new().fit(&line(2.0)?.target("y")?)?, 100)?;
/// updater.learn(&line(3.0)?, &Run::new())?;
/// assert!(updater.summary().window_loss < updater.summary().loss);
/// assert!((updater.model().predict(&line(3.0)?)?.values()[10] - 30.5).abs() < 0.1);
/// # Ok::<(), schuss::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Updater {
    model: TableModel,
    summary: UpdateSummary,
    /// The losses of the latest rows, and the sum of all.
    latest: VecDeque<f64>,
    total: f64,
}

/// How an [`Updater`] has fared.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct UpdateSummary {
    /// The rows that it has learnt from.
    pub rows: usize,
    /// The rows that were left out: with a gap in the target, or a label that the model lacks.
    pub skipped: usize,
    /// What the losses are: `rmse`, `log_loss`, or for clusters the root mean square `distance` to the centre.
    pub metric: &'static str,
    /// The loss over all rows, each scored just before the model learnt from it.
    pub loss: f64,
    /// How many of the latest rows make the window.
    pub window: usize,
    /// The loss over the window.
    pub window_loss: f64,
    /// The window's loss after one window of rows, and after two, four, eight and so on.
    pub history: Vec<WindowLoss>,
    /// For each column, the categories that were given a feature.
    pub new_categories: BTreeMap<String, Vec<String>>,
}

/// The loss over the window at one time.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct WindowLoss {
    /// The rows learnt from by then.
    pub rows: usize,
    /// The loss.
    pub loss: f64,
}

impl Updater {
    /// Fails unless every part of the model can learn online. Losses are averaged over the last `window` rows.
    pub fn new(model: TableModel, window: usize) -> Result<Self> {
        if let Some((name, ..)) = model.members().find(|(_, _, models)| !models.iter().all(|own| dials(own).is_some()))
        {
            let what = if model.members().count() > 1 { "is a blend with" } else { "is" };
            return Err(Error::data(format!("the model {what} {name:?}, which cannot be updated")).with_help(
                "fit one that can, with --model sgd, --model network or --model bayes; those of `schuss cluster` can too",
            ));
        }
        let metric = match model.outcome().map(|outcome| outcome.task()) {
            Some(Task::Regression) => "rmse",
            Some(_) => "log_loss",
            None => "distance",
        };
        let summary = UpdateSummary { metric, window: window.max(1), ..UpdateSummary::default() };
        Ok(Self { model, summary, latest: VecDeque::new(), total: 0.0 })
    }

    /// Changes a parameter of the learner, for this update and later ones.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        for (learner, names) in self.model.members().filter_map(|(_, _, models)| dials(&models[0])) {
            if !names.contains(&name) {
                let choice = if names.is_empty() { "no parameter".to_owned() } else { names.join(", ") };
                return Err(Error::usage(format!("an update cannot set {name:?}"))
                    .with_help(format!("for this model it can set {choice}")));
            }
            crate::catalogue::learner(learner)?.set(name, value)?;
        }
        self.model = self.model.clone().with_setting(name, value);
        Ok(())
    }

    /// Learns from the rows of `table`, and returns those that were left out. After an error it is as it was.
    pub fn learn(&mut self, table: &Table, run: &Run) -> Result<Vec<usize>> {
        let (model, lesson) = self.model.updated(table, &Algorithms, run)?;
        self.model = model;
        for loss in lesson.losses {
            (self.summary.rows, self.total) = (self.summary.rows + 1, self.total + loss);
            if self.latest.len() == self.summary.window {
                self.latest.pop_front();
            }
            self.latest.push_back(loss);
            let UpdateSummary { rows, window, .. } = self.summary;
            if rows.is_multiple_of(window) && (rows / window).is_power_of_two() {
                self.summary.history.push(WindowLoss { rows, loss: self.window_loss() });
            }
        }
        (self.summary.loss, self.summary.window_loss) = (self.mean(self.total, self.summary.rows), self.window_loss());
        for (column, label) in lesson.new_categories {
            self.summary.new_categories.entry(column).or_default().push(label);
        }
        self.summary.skipped += table.rows() - lesson.rows.len();
        Ok((0..table.rows()).filter(|row| lesson.rows.binary_search(row).is_err()).collect())
    }

    fn window_loss(&self) -> f64 {
        self.mean(self.latest.iter().sum(), self.latest.len())
    }

    fn mean(&self, total: f64, rows: usize) -> f64 {
        let mean = total / rows.max(1) as f64;
        if self.model.classes().is_empty() { mean.sqrt() } else { mean }
    }

    /// The model, having learnt from every row so far. Its file holds all that a later update needs.
    pub fn model(&self) -> &TableModel {
        &self.model
    }

    /// The rows and the losses so far.
    pub fn summary(&self) -> &UpdateSummary {
        &self.summary
    }
}

/// If the model can be updated, its learner's name and the parameters that may change meanwhile.
fn dials(model: &AnyModel) -> Option<(&'static str, &'static [&'static str])> {
    let model = model.downcast::<ChainModel>().map_or(model, ChainModel::last);
    let sgd = model.downcast::<SgdModel>().map(|_| ("sgd", &["rate", "schedule", "power", "decay", "l1", "l2"][..]));
    sgd.or(model.downcast::<Network>().map(|_| ("network", &["learning_rate", "momentum", "l2"][..])))
        .or(model.downcast::<BayesModel>().map(|_| ("bayes", &[][..])))
        .or(model.downcast::<Centroids>().map(|_| ("mini_batch_kmeans", &[][..])))
}

/// The learner with those of the `settings` that are its own. In a chain, they may bear its name.
fn configured<L: Params>(mut learner: L, settings: &Settings) -> Result<L> {
    for spec in learner.specs() {
        let value = settings.get(spec.name).or_else(|| settings.get(&format!("{}.{}", learner.name(), spec.name)));
        value.map_or(Ok(()), |value| learner.set(spec.name, value))?;
    }
    Ok(learner)
}

/// The learner for a `batch` of so many rows, which follow so many `earlier` ones.
fn tuned_for_a_stream(learner: NeuralNetwork, model: &Network, batch: usize, earlier: usize) -> NeuralNetwork {
    /// Until it knows the gradients' sizes, Adam moves every weight by the whole rate, which would undo a fit.
    const WARMING_STEPS: f64 = 64.0;
    let number = |name: &str| learner.get(name).and_then(|value| value.as_number()).unwrap_or(0.0);
    let rate = number("learning_rate") * ((model.online_steps() + 1.0) / WARMING_STEPS).min(1.0);
    // The penalty is on the summed loss of all rows, so a batch bears its share.
    let l2 = number("l2") * batch as f64 / earlier.saturating_add(batch) as f64;
    let solver = if learner.get("solver") == Some(Solver::Sgd.into()) { Solver::Sgd } else { Solver::Adam };
    learner.solver(solver).schedule(Schedule::Constant).shuffle(false).learning_rate(rate).l2(l2)
}

struct Algorithms;

impl Tutor for Algorithms {
    fn step(
        &self,
        model: &AnyModel,
        settings: &Settings,
        rows: &Rows<'_>,
        earlier: usize,
        run: &Run,
    ) -> Result<AnyModel> {
        if let Some(model) = model.downcast::<SgdModel>() {
            let learner = configured(Sgd::new(), settings)?.shuffle(false).window(usize::MAX >> 1);
            learner.partial_fit(rows, Some(model), run).map(AnyModel::new)
        } else if let Some(model) = model.downcast::<Network>() {
            let learner = tuned_for_a_stream(configured(model.learner(), settings)?, model, rows.len(), earlier);
            let history = model.history().cloned().unwrap_or_default();
            Ok(AnyModel::new(learner.partial_fit(rows, Some(model), run)?.with_history(history)))
        } else if let Some(model) = model.downcast::<BayesModel>() {
            configured(model.learner(), settings)?.partial_fit(rows, Some(model), run).map(AnyModel::new)
        } else if let Some(model) = model.downcast::<Centroids>() {
            // No centre is drawn anew, so a cluster's number keeps its meaning.
            let learner = MiniBatchKMeans::new().clusters(model.clusters()).distance(model.distance()).least_share(0.0);
            learner.partial_fit(rows, Some(model), run).map(AnyModel::new)
        } else if let Some(chain) = model.downcast::<ChainModel>() {
            let fixed = &chain.steps()[..chain.steps().len() - 1];
            let embed = |x, step: &AnyModel| step.apply(schuss_core::Output::Embedding, &x, run);
            let rows = rows.with_features(fixed.iter().try_fold(rows.x().view(), embed)?)?;
            let last = self.step(chain.last(), settings, &rows, earlier, run)?;
            Ok(AnyModel::new(ChainModel::of(fixed.to_vec(), last)))
        } else {
            Err(Error::data("this kind of model cannot be updated"))
        }
    }

    fn widened(&self, model: &AnyModel) -> Option<Result<AnyModel>> {
        (model.downcast::<SgdModel>().map(|model| model.widened().map(AnyModel::new)))
            .or_else(|| model.downcast::<Network>().map(|model| model.widened().map(AnyModel::new)))
            .or_else(|| model.downcast::<BayesModel>().map(|model| model.widened().map(AnyModel::new)))
            .or_else(|| model.downcast::<Centroids>().map(|model| Ok(AnyModel::new(model.widened()))))
    }
}
