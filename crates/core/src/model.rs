//! What learning produces.

use std::any::Any;
use std::ops::Deref;
use std::sync::Arc;

use crate::{Archive, Error, Matrix, Result, Rows, Run};

/// What to compute for each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// One column: the predicted number, or the number of the class or cluster.
    Prediction,
    /// One column for each class, summing to 1.
    Probabilities,
    /// Raw scores, such as log-odds or margins: one column for two classes, else one for each.
    Scores,
    /// The row in the model's own coordinates, such as its distance to each centre.
    Embedding,
}

/// What a model is for, which decides what applying it to a table gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It predicts a number or a class.
    Predictor,
    /// [`Output::Prediction`] is a row's cluster, and [`Output::Embedding`] its distance to each centre.
    Clustering,
    /// [`Output::Embedding`] is a row's coordinates.
    Embedding,
    /// [`Output::Prediction`] is 1 for an anomaly and else 0, and [`Output::Scores`] is higher for a stranger row.
    Detector,
}

/// How training went, step by step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// The iterations, rounds or epochs that the model is the result of.
    pub iterations: usize,
    /// The cost on the training rows at the start and after each step; may be empty.
    pub training: Vec<f64>,
    /// The same on the validation rows, if there were any.
    pub validation: Vec<f64>,
}

impl History {
    /// Adds this history to a model's archive.
    pub fn save(&self, archive: Archive) -> Archive {
        (archive.with_field("iterations", self.iterations))
            .with_array("training_costs", self.training.clone())
            .with_array("validation_costs", self.validation.clone())
    }

    /// Reads what [`save`](Self::save) added.
    pub fn load(archive: &Archive) -> Result<Self> {
        Ok(Self {
            iterations: archive.field("iterations")?,
            training: archive.array("training_costs")?.to_vec(),
            validation: archive.array("validation_costs")?.to_vec(),
        })
    }
}

/// What one of a model's inputs is, for showing the model to a person.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FeatureName {
    /// Its name.
    pub name: String,
    /// If it holds codes of categories, the label of each code.
    pub levels: Vec<String>,
    /// Whether it had gaps in training, so that it matters where they go.
    pub has_gaps: bool,
}

impl From<&str> for FeatureName {
    fn from(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }
}

/// How the effects of a model's inputs are measured, and to which columns of a table they go.
#[derive(Clone, Copy, Debug)]
pub struct Attribution<'a> {
    /// The mean of each input in training.
    pub means: &'a [f64],
    /// For each input, the two columns that share its effect; often one column twice.
    pub owners: &'a [[usize; 2]],
    /// The number of columns.
    pub columns: usize,
}

impl Attribution<'_> {
    /// Adds the effect of one input to its columns' `effects`.
    #[inline]
    pub fn credit(&self, input: usize, effect: f64, effects: &mut [f64]) {
        self.owners[input].iter().for_each(|&column| effects[column] += effect / 2.0);
    }
}

/// A trained, immutable model over a matrix. Many learners share each type of model.
///
/// A row's result never depends on the rows beside it.
pub trait Model: Any + Send + Sync {
    /// The number of columns that it takes.
    fn inputs(&self) -> usize;

    /// The number of classes, if it is a classifier.
    fn classes(&self) -> Option<usize>;

    /// Computes `want` for each row of `x`, whose width has been checked. Call
    /// [`apply`](Self::apply) instead.
    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>>;

    /// Everything that it knows, as named arrays.
    fn to_archive(&self) -> Archive;

    /// What it is for.
    fn role(&self) -> Role {
        Role::Predictor
    }

    /// How training went, if it was iterative.
    fn history(&self) -> Option<&History> {
        None
    }

    /// For each row and each of its [scores](Output::Scores), every column's Shapley value and then
    /// the base that they add to; `None` if this type of model has no exact way to them.
    fn effects(&self, _x: &Matrix<'_>, _attribution: Attribution<'_>, _run: &Run) -> Option<Result<Matrix<'static>>> {
        None
    }

    /// The very rows that it was trained on, with their embedding as features, for a next learner.
    /// An encoder that has seen their targets gives each row features made without its own.
    fn embed_training_rows<'a>(&self, rows: &Rows<'a>, run: &Run) -> Result<Rows<'a>> {
        rows.with_features(self.apply(Output::Embedding, rows.x(), run)?)
    }

    /// The rows that have this [embedding](Output::Embedding), if the model can undo it.
    fn invert(&self, _embedding: &Matrix<'_>, _run: &Run) -> Result<Matrix<'static>> {
        Err(Error::usage("this model has no inverse"))
    }

    /// Computes `want` for each row of `x`.
    fn apply(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        if x.columns() != self.inputs() {
            let (given, needed) = (x.columns(), self.inputs());
            return Err(Error::data(format!("the input has {given} columns, but the model was trained on {needed}")));
        }
        self.compute(want, x, run)
    }

    /// The predicted number, class or cluster for each row.
    fn predict(&self, x: &Matrix<'_>) -> Result<Vec<f64>> {
        Ok(self.apply(Output::Prediction, x, &Run::new())?.into_vec())
    }

    /// The probability of each class for each row.
    fn probabilities(&self, x: &Matrix<'_>) -> Result<Matrix<'static>> {
        self.apply(Output::Probabilities, x, &Run::new())
    }

    /// The [embedding](Output::Embedding) of each row: what a transformer makes of it.
    fn transform(&self, x: &Matrix<'_>) -> Result<Matrix<'static>> {
        self.apply(Output::Embedding, x, &Run::new())
    }
}

impl Output {
    /// The error for a `model` (such as "a regression model") that cannot give this output.
    pub fn refused_by(self, model: &str) -> Error {
        Error::usage(format!("{model} gives no {}", format!("{self:?}").to_lowercase()))
    }
}

/// Opens the archive of any model type. A model that holds others is given one to open them with.
pub type Loader = fn(&Archive) -> Result<AnyModel>;

/// A model of any type, cheap to clone.
#[derive(Clone)]
pub struct AnyModel(Arc<dyn Model>);

impl AnyModel {
    /// Forgets a model's type.
    pub fn new<M: Model>(model: M) -> Self {
        match (&model as &dyn Any).downcast_ref::<Self>() {
            Some(erased) => erased.clone(),
            None => Self(Arc::new(model)),
        }
    }

    /// The model, if it has type `M`.
    pub fn downcast<M: Model>(&self) -> Option<&M> {
        (self.0.deref() as &dyn Any).downcast_ref()
    }
}

impl Model for AnyModel {
    fn inputs(&self) -> usize {
        self.0.inputs()
    }

    fn classes(&self) -> Option<usize> {
        self.0.classes()
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        self.0.compute(want, x, run)
    }

    fn to_archive(&self) -> Archive {
        self.0.to_archive()
    }

    fn role(&self) -> Role {
        self.0.role()
    }

    fn history(&self) -> Option<&History> {
        self.0.history()
    }

    fn effects(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Option<Result<Matrix<'static>>> {
        self.0.effects(x, attribution, run)
    }

    fn embed_training_rows<'a>(&self, rows: &Rows<'a>, run: &Run) -> Result<Rows<'a>> {
        self.0.embed_training_rows(rows, run)
    }

    fn invert(&self, embedding: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        self.0.invert(embedding, run)
    }
}

impl std::fmt::Debug for AnyModel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AnyModel").field("inputs", &self.inputs()).finish_non_exhaustive()
    }
}
