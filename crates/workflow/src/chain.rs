//! Transformers and a last learner as one learner.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use schuss_core::{
    Abilities, AnyLearner, AnyModel, Archive, Error, History, Learner, Loader, Matrix, Model, Output, ParamSpec,
    Params, Result, Role, Rows, Run, Value,
};

/// Steps in a row: each learns from the [embedding](Output::Embedding) that the one before gives.
///
/// Its parameters are those of its steps. One is called `step.parameter`, or by its own name if no
/// other step has that name; the second step of one kind is `step_2`. Cross-validation and search
/// refit every step in each fold, so nothing leaks from the validation rows.
///
/// ```
/// use schuss_core::{Learner, Matrix, Model, Params, Rows};
/// use schuss_learn::features::{Polynomial, Scaler};
/// use schuss_learn::linear::LinearRegression;
/// use schuss_workflow::Chain;
///
/// let mut chain = Chain::new(Polynomial::new()).then(Scaler::new()).then(LinearRegression::new());
/// chain.set("degree", &3.into())?;
/// let x = Matrix::from_rows(&[[0.0], [1.0], [2.0], [3.0]]);
/// let cubic = chain.fit(&Rows::new(x).with_numbers(vec![0.0, 1.0, 8.0, 27.0])?)?;
/// assert!((cubic.predict(&Matrix::from_rows(&[[5.0]]))?[0] - 125.0).abs() < 1e-9);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Chain {
    /// Never empty.
    steps: Vec<AnyLearner>,
}

impl Chain {
    /// A chain of one step.
    pub fn new(first: impl Learner) -> Self {
        Self { steps: vec![AnyLearner::new(first)] }
    }

    /// Adds a step at the end.
    #[must_use]
    pub fn then(mut self, next: impl Learner) -> Self {
        self.steps.push(AnyLearner::new(next));
        self
    }

    /// The steps, in order.
    pub fn steps(&self) -> &[AnyLearner] {
        &self.steps
    }

    /// Every parameter's step, own declaration, and name with the step's before it.
    fn parameters(&self) -> impl Iterator<Item = (usize, &'static ParamSpec, String)> {
        self.steps.iter().enumerate().flat_map(|(at, step)| {
            let label = match self.steps[..at].iter().filter(|earlier| earlier.name() == step.name()).count() {
                0 => step.name().to_owned(),
                before => format!("{}_{}", step.name(), before + 1),
            };
            step.specs().iter().map(move |spec| (at, spec, format!("{label}.{}", spec.name)))
        })
    }

    /// The step that has the parameter called `name`, and its name there.
    fn owner(&self, name: &str) -> Result<(usize, &'static str)> {
        let found: Vec<_> = self.parameters().filter(|(_, spec, full)| spec.name == name || full == name).collect();
        match &found[..] {
            [(step, spec, _)] => Ok((*step, spec.name)),
            [] => Err(Error::usage(format!("the chain has no parameter {name:?}"))
                .suggesting(name, self.specs().iter().map(|spec| spec.name))),
            several => {
                let names: Vec<_> = several.iter().map(|(_, _, full)| format!("{full:?}")).collect();
                Err(Error::usage(format!("several steps have a parameter {name:?}"))
                    .with_help(format!("choose from {}", names.join(", "))))
            }
        }
    }
}

impl Params for Chain {
    fn name(&self) -> &'static str {
        "chain"
    }

    fn about(&self) -> &'static str {
        "Transformers and then a learner, fitted one after another."
    }

    fn specs(&self) -> &'static [ParamSpec] {
        type Kinds = Vec<(&'static str, usize)>;
        /// Declarations last for ever, so there is one list for each sequence of kinds of step.
        static MADE: Mutex<BTreeMap<Kinds, &[ParamSpec]>> = Mutex::new(BTreeMap::new());
        let kinds = self.steps.iter().map(|step| (step.name(), step.specs().as_ptr().addr())).collect();
        let all: Vec<_> = self.parameters().collect();
        let renamed = |(_, spec, full): &(usize, &ParamSpec, String)| {
            let mut spec = ParamSpec::clone(spec);
            if all.iter().filter(|(_, other, _)| other.name == spec.name).count() > 1 {
                spec.name = full.clone().leak();
            }
            spec
        };
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        made.entry(kinds).or_insert_with(|| all.iter().map(renamed).collect::<Vec<_>>().leak())
    }

    fn get(&self, name: &str) -> Option<Value> {
        let (step, name) = self.owner(name).ok()?;
        self.steps[step].get(name)
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let (step, name) = self.owner(name)?;
        self.steps[step].set(name, value)
    }

    fn spec(&self, name: &str) -> Result<&'static ParamSpec> {
        let (step, name) = self.owner(name)?;
        self.steps[step].spec(name)
    }
}

impl Learner for Chain {
    type Model = ChainModel;

    fn abilities(&self) -> Abilities {
        let (earlier, last) = self.steps.split_at(self.steps.len() - 1);
        earlier.iter().rfold(last[0].abilities(), |next, step| step.abilities_before(next))
    }

    fn abilities_before(&self, next: Abilities) -> Abilities {
        self.steps.iter().rfold(next, |next, step| step.abilities_before(next))
    }

    fn takes_pages(&self) -> bool {
        self.steps.iter().all(Learner::takes_pages)
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&ChainModel>, run: &Run) -> Result<ChainModel> {
        let (mut steps, mut made) = (Vec::new(), None);
        for (at, step) in self.steps.iter().enumerate() {
            let given = made.as_ref().unwrap_or(rows);
            let model = step.fit_from(given, start.and_then(|start| start.steps.get(at)), run)?;
            if at + 1 < self.steps.len() {
                made = Some(hand_on(&model, given, run).map_err(|error| error.within(step.name()))?);
            }
            steps.push(model);
        }
        Ok(ChainModel { steps })
    }
}

/// What the step after `model` learns from, with its validation rows.
fn hand_on<'a>(model: &AnyModel, rows: &Rows<'a>, run: &Run) -> Result<Rows<'a>> {
    let pages = rows.pages().map(|pages| {
        let model = model.clone();
        pages.map(move |page, run| model.embed_training_rows(&page, run))
    });
    let next = model.embed_training_rows(rows, run)?.with_pages(pages);
    let Some(validation) = rows.validation() else { return Ok(next) };
    let x = model.apply(Output::Embedding, validation.x(), run)?;
    let validation = validation.with_features(x)?.with_categorical(next.categorical().to_vec())?;
    next.with_validation(validation)
}

/// The models of a [`Chain`]'s steps.
#[derive(Clone, Debug)]
pub struct ChainModel {
    /// Never empty.
    steps: Vec<AnyModel>,
}

impl ChainModel {
    /// The name of this model type in a model file.
    pub const KIND: &str = "chain";

    /// The `earlier` models and then the `last`, each of which takes the embedding of the one before.
    pub fn of(earlier: impl IntoIterator<Item = AnyModel>, last: impl Model) -> Self {
        Self { steps: earlier.into_iter().chain([AnyModel::new(last)]).collect() }
    }

    /// Each step's model, in order.
    pub fn steps(&self) -> &[AnyModel] {
        &self.steps
    }

    /// The last step's model.
    pub fn last(&self) -> &AnyModel {
        &self.steps[self.steps.len() - 1]
    }

    /// Opens what [`Model::to_archive`] saved, and its steps with `open`.
    pub fn from_archive(archive: &Archive, open: Loader) -> Result<Self> {
        archive.require(!archive.parts().is_empty(), "it has no steps")?;
        Ok(Self { steps: archive.parts().iter().map(open).collect::<Result<_>>()? })
    }
}

impl Model for ChainModel {
    fn inputs(&self) -> usize {
        self.steps[0].inputs()
    }

    fn classes(&self) -> Option<usize> {
        self.last().classes()
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let earlier = &self.steps[..self.steps.len() - 1];
        let features = earlier.iter().try_fold(x.view(), |x, step| step.apply(Output::Embedding, &x, run))?;
        self.last().apply(want, &features, run)
    }

    fn embed_training_rows<'a>(&self, rows: &Rows<'a>, run: &Run) -> Result<Rows<'a>> {
        let first = self.steps[0].embed_training_rows(rows, run)?;
        self.steps[1..].iter().try_fold(first, |rows, step| step.embed_training_rows(&rows, run))
    }

    fn invert(&self, embedding: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let earlier = &self.steps[..self.steps.len() - 1];
        earlier.iter().try_rfold(self.last().invert(embedding, run)?, |x, step| step.invert(&x, run))
    }

    fn to_archive(&self) -> Archive {
        Archive::new(Self::KIND).with_parts(self.steps.iter().map(Model::to_archive))
    }

    fn role(&self) -> Role {
        self.last().role()
    }

    fn history(&self) -> Option<&History> {
        self.last().history()
    }
}
