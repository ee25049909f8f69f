//! Learning from a table: preprocessing, a learner, and blends of those.

mod blend;
mod explain;
mod member;
mod outputs;
mod paged;
mod response;
mod stream;
mod table_model;
mod update;

use schuss_core::{AnyLearner, AnyModel, Error, Examples, Learner, Matrix, Model, Params, Result, Rows, Run, Target};
use schuss_table::recipe::{Answers, Derived, Numbers, Recipe, Style};

pub use self::blend::{Blend, BlendModel, blend_weights};
pub use self::explain::Explanation;
use self::member::Member;
use self::response::Response;
pub use self::table_model::TableModel;
pub use self::update::{Lesson, Settings, Tutor};
use crate::{Dataset, Labelled, Predictions, Predictor, Trainer};

/// A learner with the preprocessing that its abilities call for.
#[derive(Clone, Debug)]
pub struct Pipeline {
    /// What reports call it.
    pub name: String,
    /// The learner.
    pub learner: AnyLearner,
    /// The treatment of numbers, if the learner needs scaling.
    pub numbers: Numbers,
    /// Whether the learner predicts the logarithm of a target that is never negative.
    pub log_target: bool,
    /// Feature columns that it does not use.
    pub ignored: Vec<String>,
    /// Columns that it makes from pairs of others.
    pub derived: Vec<Derived>,
    /// How many models to train with different seeds and average.
    pub copies: usize,
}

impl Pipeline {
    /// The learner with its usual preprocessing.
    pub fn new(learner: impl Learner) -> Self {
        let name = learner.name().to_owned();
        Self {
            name,
            learner: AnyLearner::new(learner),
            numbers: Numbers::default(),
            log_target: false,
            ignored: Vec::new(),
            derived: Vec::new(),
            copies: 1,
        }
    }

    /// Fits the preprocessing to `train`. The learner may watch `validation` to decide when to stop.
    pub fn prepare(&self, train: &Dataset, validation: Option<&Dataset>, run: &Run) -> Result<Prepared> {
        let abilities = self.learner.abilities();
        let response = Response::fit(train, self.log_target, abilities.needs_scaling)?;
        let target = response.apply(train.target());
        let answers = Answers { target: &target, weights: train.weights(), groups: train.groups() };
        let used = train.clone().without(&self.ignored);
        let (recipe, x) =
            Recipe::fit(used.features(), &self.derived, answers, Style { abilities, numbers: self.numbers }, run)?;
        let rows_of = |data: &Dataset, x: Matrix<'static>, target: Target<'static>| {
            let rows = Rows::new(x).with_target(target)?.with_categorical(recipe.categorical())?;
            let rows =
                data.weights().into_iter().try_fold(rows, |rows, weights| rows.with_weights(weights.to_vec()))?;
            data.groups().into_iter().try_fold(rows, |rows, groups| rows.with_groups(groups.to_vec()))
        };
        let mut rows = rows_of(train, x, target)?;
        if let Some(data) = validation {
            rows = rows.with_validation(rows_of(
                data,
                recipe.apply(data.features(), run)?,
                response.apply(data.target()),
            )?)?;
        }
        let prepared = Prepared { recipe, response, rows };
        match used.cache() {
            Some(cache) => prepared.paged(&used, cache, run),
            None => Ok(prepared),
        }
    }

    fn fit(&self, data: &Dataset, run: &Run) -> Result<Member> {
        let prepared = self.prepare(data, None, run)?;
        let train = |copy: usize| match copy {
            0 => self.learner.fit_from(&prepared.rows, None, run),
            _ => self.learner.fit_from(&prepared.rows, None, &run.part(copy as u64)),
        };
        let models = in_turns_if_paged(data, run).try_map(0..self.copies.max(1), train)?;
        let changed = self.learner.values().into_iter().filter(|(spec, value)| *value != spec.default);
        let settings = changed.map(|(spec, value)| (spec.name.to_owned(), value)).collect();
        Ok(Member { settings, ..Member::new(&self.name, prepared, models, run)? })
    }
}

/// A run for several fits to `data`. Those from pages take turns, since each has the whole budget.
fn in_turns_if_paged(data: &Dataset, run: &Run) -> Run {
    if data.cache().is_some() { run.clone().with_threads(1) } else { run.clone() }
}

/// Rows that have been through a pipeline's preprocessing, ready for any number of learners.
#[derive(Clone, Debug)]
pub struct Prepared {
    recipe: Recipe,
    response: Response,
    rows: Rows<'static>,
}

impl Prepared {
    /// The rows, with their validation rows.
    pub fn rows(&self) -> &Rows<'static> {
        &self.rows
    }

    /// The preprocessing that made them.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The model of tables that is this preprocessing of `data` and then `model`, under this name.
    pub fn into_model(self, name: &str, model: impl Model, data: &Dataset, run: &Run) -> Result<TableModel> {
        let member = Member::new(name, self, vec![AnyModel::new(model)], run)?;
        Ok(TableModel::new(BlendModel { members: vec![(1.0, member)] }, data))
    }

    /// What a model trained on these rows predicts for `some` of them, and for the validation rows.
    pub fn predict(&self, model: &AnyModel, some: &[usize], run: &Run) -> Result<(Predictions, Predictions)> {
        let validation = self.rows.validation().ok_or_else(|| Error::usage("there are no validation rows"))?;
        let seen = self.rows.take(some);
        let fitted = Predictions::of(model, seen.x(), run)?;
        let response = self.response.calibrated(&seen, || Ok(fitted.clone()))?;
        Ok((response.undo(fitted), response.undo(Predictions::of(model, validation.x(), run)?)))
    }

    /// What a unit of the learner's target is in the table's, unless that is not a constant.
    pub fn target_unit(&self) -> Option<f64> {
        self.response.unit()
    }
}

impl Trainer<Dataset> for Pipeline {
    fn trained_on(&self, data: &Dataset, run: &Run) -> Result<Box<dyn Predictor<Dataset>>> {
        Blend::from(self.clone()).trained_on(data, run)
    }
}

impl<L: Learner> Trainer<Dataset> for L {
    fn trained_on(&self, data: &Dataset, run: &Run) -> Result<Box<dyn Predictor<Dataset>>> {
        Pipeline::new(self.clone()).trained_on(data, run)
    }
}

impl Examples for Dataset {
    type Fitted<L: Learner> = TableModel;

    fn teach<L: Learner>(&self, learner: &L, run: &Run) -> Result<TableModel> {
        if self.features().columns().len() == 0 {
            return Err(Error::data(format!("{} has no column to learn from", self.features().source())));
        }
        TableModel::new(Blend::from(Pipeline::new(learner.clone())).fit(self, run)?, self).counting(self, run)
    }
}
