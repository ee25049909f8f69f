//! What every learning algorithm is.

use std::any::Any;

use serde::{Deserialize, Serialize};

use crate::{AnyModel, Error, Model, ParamSpec, Params, Result, Rows, Run, Value};

/// What is to be learnt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// A number for each row.
    Regression,
    /// A class for each row.
    Classification,
    /// Structure in the rows themselves.
    Unsupervised,
}

impl Task {
    /// Its name in options and messages.
    pub fn name(self) -> &'static str {
        match self {
            Self::Regression => "regression",
            Self::Classification => "classification",
            Self::Unsupervised => "unsupervised learning",
        }
    }
}

impl std::fmt::Display for Task {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// What a learner needs to hold while it trains.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// Only the sums of passes.
    Sums,
    /// A few numbers for each row.
    RowState,
    /// Every row at once, and time that grows faster than their number.
    AllRows,
}

/// What a learner claims. This picks a table's preprocessing and the checks it must pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abilities {
    /// The tasks that it does.
    pub tasks: &'static [Task],
    /// It works on sparse rows without making them dense.
    pub sparse: bool,
    /// It takes NaN as a gap.
    pub missing: bool,
    /// It takes categorical columns as they are.
    pub categories: bool,
    /// Its result depends on the columns' units, so a table's columns are scaled first.
    pub needs_scaling: bool,
    /// A weight of `k` gives the same model as `k` copies of the row, within rounding.
    pub weights_equal_copies: bool,
    /// What it holds while it trains.
    pub reach: Reach,
}

impl Abilities {
    /// What a step with these abilities and the `next` can do together, if the step hands on gaps
    /// and sparse rows as it gets them, and no categories.
    #[must_use]
    pub fn then(self, next: Self) -> Self {
        Self {
            tasks: next.tasks,
            sparse: self.sparse && next.sparse,
            missing: self.missing && next.missing,
            categories: self.categories,
            needs_scaling: self.needs_scaling || next.needs_scaling,
            weights_equal_copies: self.weights_equal_copies && next.weights_equal_copies,
            reach: self.reach.max(next.reach).max(Reach::RowState),
        }
    }

    /// Fails unless the `learner` of this name, with these abilities, can learn from the rows.
    pub fn admit(&self, learner: &str, rows: &Rows<'_>) -> Result<()> {
        let task = rows.target().task();
        if !self.tasks.contains(&task) && !self.tasks.contains(&Task::Unsupervised) {
            let does: Vec<_> = self.tasks.iter().map(Task::to_string).collect();
            return Err(Error::usage(format!("{learner} does {}, but this is {task}", does.join(" and "))));
        }
        if rows.is_empty() || rows.x().columns() == 0 {
            let (height, width) = (rows.len(), rows.x().columns());
            return Err(Error::data(format!("there is nothing to learn from {height} rows of {width} columns")));
        }
        match rows.total_weight() {
            0.0 => return Err(Error::data("every row has a weight of zero")),
            f64::INFINITY => return Err(Error::data("the weights are too large to add up")),
            _ => {}
        }
        if !self.categories && !rows.categorical().is_empty() {
            return Err(Error::usage(format!("{learner} takes no categorical columns"))
                .with_help("give each category a column of its own, or fit on a table, which does that"));
        }
        let present = rows.class_weights().iter().filter(|&&weight| weight > 0.0).count();
        if self.tasks.contains(&task) && task == Task::Classification && present < 2 {
            return Err(Error::data("the rows hold only one class, and a classifier needs at least two"));
        }
        Ok(())
    }
}

/// An algorithm with its parameters. Fitting leaves it unchanged and returns a [`Model`].
pub trait Learner: Params + Clone + Send + Sync + 'static {
    /// The type of model that it makes.
    type Model: Model;

    /// What it can do, with its current parameters.
    fn abilities(&self) -> Abilities;

    /// What it can do as a transformer, together with a `next` step that learns from its output.
    fn abilities_before(&self, next: Abilities) -> Abilities {
        self.abilities().then(next)
    }

    /// Whether learning from these rows ends sooner than other threads would wake.
    fn is_brief(&self, _rows: &Rows<'_>) -> bool {
        false
    }

    /// Whether it learns from every row of [pages](Rows::pages), and not only from the sample that stands for them.
    fn takes_pages(&self) -> bool {
        false
    }

    /// The algorithm itself. Call [`fit`](Self::fit) instead, which first checks the parameters and
    /// that the rows suit the abilities; only the features' finiteness is left to check here.
    ///
    /// `start` is a model of the same rows from which an iterative solver may begin.
    fn train(&self, rows: &Rows<'_>, start: Option<&Self::Model>, run: &Run) -> Result<Self::Model>;

    /// Learns from [`Rows`] or from a table's rows, on every core with seed 0.
    fn fit<D: Examples>(&self, data: &D) -> Result<D::Fitted<Self>> {
        self.fit_with(data, &Run::new())
    }

    /// Learns with the given threads, seed and sink.
    fn fit_with<D: Examples>(&self, data: &D, run: &Run) -> Result<D::Fitted<Self>> {
        data.teach(self, run)
    }

    /// Learns from rows, beginning at `start` where that saves time, as along a path of penalties.
    fn fit_from(&self, rows: &Rows<'_>, start: Option<&Self::Model>, run: &Run) -> Result<Self::Model> {
        self.check()?;
        self.abilities().admit(self.name(), rows)?;
        match rows.pages() {
            Some(pages) if !self.takes_pages() => return Err(pages.shortage.refusal(self.name())),
            Some(_) if rows.validation().is_some() => return Err(Error::usage("pages take no validation rows")),
            _ => run.check()?,
        }
        match self.is_brief(rows) && rows.pages().is_none() {
            true => self.train(rows, start, &run.clone().with_threads(1)),
            false => run.install(|| self.train(rows, start, run)),
        }
    }
}

/// Data that a learner can be fitted to.
pub trait Examples {
    /// What fitting gives: for a matrix the learner's model, for a table that with its preprocessing.
    type Fitted<L: Learner>;

    /// Fits `learner` to this data.
    fn teach<L: Learner>(&self, learner: &L, run: &Run) -> Result<Self::Fitted<L>>;
}

impl Examples for Rows<'_> {
    type Fitted<L: Learner> = L::Model;

    fn teach<L: Learner>(&self, learner: &L, run: &Run) -> Result<L::Model> {
        learner.fit_from(self, None, run)
    }
}

trait Erased: Params + Send + Sync {
    fn boxed(&self) -> Box<dyn Erased>;
    fn claims(&self) -> Abilities;
    fn claims_before(&self, next: Abilities) -> Abilities;
    fn ends_soon(&self, rows: &Rows<'_>) -> bool;
    fn reads_pages(&self) -> bool;
    fn train_any(&self, rows: &Rows<'_>, start: Option<&AnyModel>, run: &Run) -> Result<AnyModel>;
}

impl<L: Learner> Erased for L {
    fn boxed(&self) -> Box<dyn Erased> {
        Box::new(self.clone())
    }

    fn claims(&self) -> Abilities {
        self.abilities()
    }

    fn claims_before(&self, next: Abilities) -> Abilities {
        self.abilities_before(next)
    }

    fn ends_soon(&self, rows: &Rows<'_>) -> bool {
        self.is_brief(rows)
    }

    fn reads_pages(&self) -> bool {
        self.takes_pages()
    }

    fn train_any(&self, rows: &Rows<'_>, start: Option<&AnyModel>, run: &Run) -> Result<AnyModel> {
        self.train(rows, start.and_then(AnyModel::downcast), run).map(AnyModel::new)
    }
}

/// A learner of any type, as the catalogue, the command line and Python hold one.
pub struct AnyLearner(Box<dyn Erased>);

impl AnyLearner {
    /// Forgets a learner's type.
    pub fn new<L: Learner>(learner: L) -> Self {
        match (&learner as &dyn Any).downcast_ref::<Self>() {
            Some(erased) => erased.clone(),
            None => Self(Box::new(learner)),
        }
    }

    /// This learner with one parameter changed.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Result<Self> {
        self.set(name, &value.into())?;
        Ok(self)
    }
}

impl Clone for AnyLearner {
    fn clone(&self) -> Self {
        Self(self.0.boxed())
    }
}

/// Prints the name and the parameters that are not at their defaults: `logistic l2=0.1`.
impl std::fmt::Display for AnyLearner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())?;
        let mut changed = self.values().into_iter().filter(|(spec, value)| *value != spec.default);
        changed.try_for_each(|(spec, value)| write!(f, " {}={value}", spec.name))
    }
}

impl std::fmt::Debug for AnyLearner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Params for AnyLearner {
    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn about(&self) -> &'static str {
        self.0.about()
    }

    fn specs(&self) -> &'static [ParamSpec] {
        self.0.specs()
    }

    fn get(&self, name: &str) -> Option<Value> {
        self.0.get(name)
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        self.0.set(name, value)
    }

    fn spec(&self, name: &str) -> Result<&'static ParamSpec> {
        self.0.spec(name)
    }
}

impl Learner for AnyLearner {
    type Model = AnyModel;

    fn abilities(&self) -> Abilities {
        self.0.claims()
    }

    fn abilities_before(&self, next: Abilities) -> Abilities {
        self.0.claims_before(next)
    }

    fn is_brief(&self, rows: &Rows<'_>) -> bool {
        self.0.ends_soon(rows)
    }

    fn takes_pages(&self) -> bool {
        self.0.reads_pages()
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&AnyModel>, run: &Run) -> Result<AnyModel> {
        self.0.train_any(rows, start, run)
    }
}
