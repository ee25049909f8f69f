//! Many classes from any learner of two.

mod model;

use schuss_core::{Abilities, AnyLearner, Error, Learner, ParamSpec, Params, Result, Rows, Run, Target, Task, Value};

pub use self::model::OneVsAllModel;

/// One binary classifier for each class against all the others. Its parameters are the binary learner's.
///
/// ```
/// use schuss_core::{Learner, Matrix, Model, Rows};
/// use schuss_learn::{linear::LogisticRegression, multiclass::OneVsAll};
///
/// let x = Matrix::from_rows(&[[0.0, 0.0], [4.0, 0.0], [0.0, 4.0]]);
/// let model = OneVsAll::new(LogisticRegression::new()).fit(&Rows::new(x.view()).with_classes(vec![0, 1, 2])?)?;
/// assert_eq!(model.predict(&x)?, [0.0, 1.0, 2.0]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OneVsAll {
    binary: AnyLearner,
}

impl OneVsAll {
    /// One-vs-all over `binary`.
    pub fn new(binary: impl Learner) -> Self {
        Self { binary: AnyLearner::new(binary) }
    }
}

impl Params for OneVsAll {
    fn name(&self) -> &'static str {
        "one_vs_all"
    }

    fn about(&self) -> &'static str {
        "One binary classifier for each class against all the others."
    }

    fn specs(&self) -> &'static [ParamSpec] {
        self.binary.specs()
    }

    fn get(&self, name: &str) -> Option<Value> {
        self.binary.get(name)
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        self.binary.set(name, value)
    }

    fn spec(&self, name: &str) -> Result<&'static ParamSpec> {
        self.binary.spec(name)
    }
}

impl Learner for OneVsAll {
    type Model = OneVsAllModel;

    fn abilities(&self) -> Abilities {
        Abilities { tasks: &[Task::Classification], ..self.binary.abilities() }
    }

    fn takes_pages(&self) -> bool {
        self.binary.takes_pages()
    }

    fn train(&self, rows: &Rows<'_>, start: Option<&OneVsAllModel>, run: &Run) -> Result<OneVsAllModel> {
        if !self.binary.abilities().tasks.contains(&Task::Classification) {
            return Err(Error::usage(format!("one_vs_all needs a classifier, and {} is none", self.binary.name())));
        }
        let weights = rows.class_weights();
        // Of two classes, the second's classifier says all there is to say.
        let classes = usize::from(weights.len() == 2)..weights.len();
        // Learners from pages take turns, since each has the whole budget.
        let turns = if rows.pages().is_some() { &run.clone().with_threads(1) } else { run };
        let members = turns.try_map(classes.filter(|&class| weights[class] > 0.0), |class| {
            let mut own = match rows.pages() {
                Some(_) => rows.changed(move |page, _| against_the_rest(page, class), run)?,
                None => against_the_rest(rows.held(), class)?,
            };
            if let Some(validation) = rows.validation() {
                own = own.with_validation(against_the_rest(validation.held(), class)?)?;
            }
            let start = start.and_then(|model| model.member(class));
            Ok((class, self.binary.fit_from(&own, start, &run.part(class as u64))?))
        })?;
        Ok(OneVsAllModel::new(weights.len(), members))
    }
}

fn against_the_rest(rows: Rows<'_>, class: usize) -> Result<Rows<'_>> {
    let codes = rows.target().codes().iter().map(|&code| u32::from(code as usize == class)).collect();
    rows.with_target(Target::Classes { codes, count: 2 })
}
