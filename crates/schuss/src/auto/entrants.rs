//! The candidates for a table, before anything is measured.

use schuss_core::{AnyLearner, Error, Params, Result, Task, Value};
use schuss_learn::linear::{LinearRegression, LogisticRegression};
use schuss_learn::svm::Svm;
use schuss_learn::tree::GradientBoosting;
use schuss_table::Kind;
use schuss_table::recipe::Numbers;
use schuss_workflow::diagnose::Probes;
use schuss_workflow::{Dataset, Labelled, Pipeline};

use super::{AutoFit, Effort, Family};

/// The parameters that count a learner's steps, each with the power of the rows by which its best value grows.
pub(super) const STEP_COUNTS: [(&str, f64); 2] = [("rounds", 0.5), ("epochs", 0.0)];

/// A pipeline, and how cross-validation tunes it.
#[derive(Clone, Debug)]
pub(super) struct Entrant {
    pub pipeline: Pipeline,
    /// The parameter that matters most for bias and variance.
    pub knob: &'static str,
    /// Whether to turn the knob for as long as the loss falls.
    pub climbs: bool,
}

impl Entrant {
    fn new(name: &str, learner: impl schuss_core::Learner, knob: &'static str, climbs: bool) -> Self {
        Self { pipeline: Pipeline { name: name.to_owned(), ..Pipeline::new(learner) }, knob, climbs }
    }

    /// The same with a changed pipeline, and `suffix` added to its name.
    pub fn varied(&self, suffix: &str, change: impl FnOnce(&mut Pipeline)) -> Self {
        let mut varied = self.clone();
        varied.pipeline.name += suffix;
        change(&mut varied.pipeline);
        varied
    }

    /// Whether it watches the validation rows to decide how long to train.
    pub fn stops_early(&self) -> bool {
        self.pipeline.learner.get("patience").is_some_and(|patience| patience != Value::None)
    }

    pub fn knob_value(&self) -> Option<f64> {
        self.pipeline.learner.get(self.knob)?.as_number()
    }

    /// The same with the knob at about `value`; `None` outside its range.
    pub fn turned_to(&self, value: f64) -> Option<Self> {
        let whole = self.pipeline.learner.spec(self.knob).ok()?.whole;
        let value = if whole { value.round() } else { format!("{value:.1e}").parse().ok()? };
        let learner =
            self.pipeline.learner.clone().with(self.knob, value).ok().filter(|_| (1e-5..=1e7).contains(&value))?;
        Some(self.varied("", |pipeline| pipeline.learner = learner))
    }
}

/// What the choice of candidates depends on.
struct Shape {
    task: Task,
    rows: usize,
    /// About how many features trees get.
    features: usize,
    outputs: usize,
    has_numbers: bool,
    only_text: bool,
    /// Whether the target is never negative and has a long upper tail, as when effects multiply.
    long_tailed: bool,
}

impl Shape {
    fn of(data: &Dataset) -> Self {
        let kinds: Vec<Kind> = data.features().columns().map(|column| column.kind()).collect();
        let width = |kind: &Kind| match kind {
            Kind::Text => 30,
            Kind::Date => 4,
            _ => 1,
        };
        let numbers = data.target().numbers();
        let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
        let moment = |power| numbers.iter().map(|y| (y / mean - 1.0).powi(power)).sum::<f64>() / numbers.len() as f64;
        Self {
            task: data.target().task(),
            rows: data.row_count(),
            features: kinds.iter().map(width).sum(),
            outputs: data.target().classes().filter(|&classes| classes > 2).unwrap_or(1),
            has_numbers: kinds.iter().any(|kind| matches!(kind, Kind::Number | Kind::Date)),
            only_text: kinds.iter().all(|&kind| kind == Kind::Text),
            long_tailed: numbers.iter().all(|&y| y >= 0.0) && moment(3) > 0.7 * moment(2).powf(1.5),
        }
    }

    /// How many times the work of an ordinary table's round of boosting this one's is, if more.
    fn heaviness(&self) -> f64 {
        (self.outputs as f64 * self.features as f64 * (self.rows + 2000) as f64 / 1e6).max(1.0)
    }
}

fn linear(name: &str, numbers: Numbers, shape: &Shape) -> Entrant {
    let l2 = if shape.only_text { 0.1 } else { 4.0 };
    let learner = match shape.task {
        Task::Classification => AnyLearner::new(LogisticRegression::new().l2(l2).tolerance(1e-4).max_iterations(300)),
        _ => AnyLearner::new(LinearRegression::new().l2(l2).tolerance(1e-5).max_iterations(1000)),
    };
    Entrant::new(name, learner, "l2", true).varied("", |pipeline| pipeline.numbers = numbers)
}

/// A booster whose `rate` suits an ordinary table at normal effort; a heavy table takes larger steps.
fn booster(name: &str, learner: GradientBoosting, rate: f64, columns: f64, shape: &Shape, effort: Effort) -> Entrant {
    let pace = [2.5, 1.0, 0.5][effort as usize] * shape.heaviness().powf(0.25).min(3.0);
    let rate = ((rate * pace).min(0.3) * 200.0).round() / 200.0;
    let wide = (50.0 / shape.features as f64).sqrt().clamp(0.25, 1.0);
    // Among few columns, leaving one out of a tree hides too many interactions.
    let column_share = if shape.features <= 4 { 1.0 } else { (columns * wide * 20.0).round() / 20.0 };
    let learner = learner
        .learning_rate(rate)
        .rounds((1200.0 / pace.min(2.5)) as usize)
        .patience((50.0 / pace).round().max(10.0) as usize)
        .column_share(column_share)
        .bins(if shape.features > 100 { 63 } else { 255 })
        .weights_count_as_rows(false);
    Entrant::new(name, learner, "leaves", false)
}

fn boosting(shape: &Shape, effort: Effort) -> Entrant {
    let leaves = ((shape.rows as f64).sqrt() / 2.0).clamp(4.0, 50.0) as usize;
    let learner =
        GradientBoosting::new().leaves(leaves).leaf_rows((shape.rows / 30).clamp(1, 20)).row_share(0.75).l2(1.0);
    booster("boosting", learner, 0.05, 0.7, shape, effort)
}

fn smooth_boosting(shape: &Shape, effort: Effort) -> Entrant {
    let learner =
        GradientBoosting::new().random_thresholds(true).leaves(16).leaf_rows((shape.rows / 50).clamp(1, 10)).l2(1.0);
    booster("smooth boosting", learner, 0.08, 0.6, shape, effort)
}

fn svm(shape: &Shape) -> Entrant {
    Entrant::new("svm", Svm::new(), "c", shape.rows <= 20_000).varied("", |pipeline| pipeline.numbers = Numbers::Tamed)
}

/// The candidates that the options allow.
pub(super) fn for_table(options: &AutoFit, data: &Dataset) -> Result<Vec<Entrant>> {
    let (shape, effort) = (&Shape::of(data), options.effort);
    let straight = linear("linear", Numbers::Standardised, shape);
    let mut entrants = match options.model {
        Family::Linear if shape.has_numbers => vec![straight, linear("robust linear", Numbers::Tamed, shape)],
        Family::Linear => vec![straight],
        Family::Boosting => vec![boosting(shape, effort)],
        Family::Svm => vec![svm(shape)],
        _ => automatic(straight, shape, effort),
    };
    for (name, value) in &options.settings {
        fix(&mut entrants, name, value)?;
    }
    Ok(entrants)
}

fn automatic(straight: Entrant, shape: &Shape, effort: Effort) -> Vec<Entrant> {
    let mut entrants = vec![straight];
    if shape.has_numbers && shape.features <= 200 && effort > Effort::Quick {
        entrants.push(linear("additive", Numbers::Curved, shape));
    }
    entrants.push(boosting(shape, effort));
    if effort > Effort::Quick && !shape.only_text {
        entrants.push(smooth_boosting(shape, effort));
    }
    if shape.long_tailed && effort > Effort::Quick {
        let suited = [entrants.iter().rfind(|entrant| entrant.climbs), entrants.iter().find(|entrant| !entrant.climbs)];
        let on_logarithms =
            suited.map(|entrant| Some(entrant?.varied(" of the logarithm", |pipeline| pipeline.log_target = true)));
        entrants.extend(on_logarithms.into_iter().flatten());
    }
    if effort == Effort::Thorough && shape.rows <= 10_000 && shape.outputs <= 30 {
        entrants.push(svm(shape));
    }
    entrants
}

/// Sets a parameter in every entrant that has it, and stops it from being tuned.
fn fix(entrants: &mut [Entrant], name: &str, value: &Value) -> Result<()> {
    let specs = entrants.iter().flat_map(|entrant| entrant.pipeline.learner.specs());
    let names: std::collections::BTreeSet<&str> = specs.map(|spec| spec.name).collect();
    if !names.contains(name) {
        return Err(Error::usage(format!("this model has no parameter {name:?}")).suggesting(name, names));
    }
    for Entrant { pipeline, knob, climbs } in
        entrants.iter_mut().filter(|entrant| entrant.pipeline.learner.get(name).is_some())
    {
        pipeline.learner.set(name, value)?;
        *climbs &= *knob != name;
        if STEP_COUNTS.iter().any(|(steps, _)| *steps == name) && pipeline.learner.get("patience").is_some() {
            pipeline.learner.set("patience", &Value::None)?;
        }
    }
    Ok(())
}

/// The quick fixed models that the diagnosis asks its questions with.
pub(super) struct Probing {
    straight: Pipeline,
    flexible: Pipeline,
}

impl Probing {
    pub fn new(data: &Dataset) -> Result<Self> {
        let shape = Shape::of(data);
        let mut straight = linear("linear", Numbers::Standardised, &shape).pipeline;
        straight.learner.set("l2", &if shape.task == Task::Classification { 0.05 } else { 1e-3 }.into())?;
        let trees = GradientBoosting::new()
            .learning_rate(0.25)
            .rounds(40)
            .leaves(16)
            .l2(1.0)
            .leaf_rows((shape.rows / 50).clamp(2, 10));
        Ok(Self { straight, flexible: Pipeline::new(trees.weights_count_as_rows(false)) })
    }

    pub fn probes(&self) -> Probes<'_> {
        Probes { straight: &self.straight, flexible: &self.flexible }
    }
}
