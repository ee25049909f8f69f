//! One candidate, before anything is measured.

use schuss_core::{Learner, Params, Raises, SearchRange, Value};
use schuss_table::recipe::Numbers;
use schuss_workflow::Pipeline;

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
    pub fn new(name: &str, learner: impl Learner, knob: &'static str, climbs: bool) -> Self {
        Self { pipeline: Pipeline { name: name.to_owned(), ..Pipeline::new(learner) }, knob, climbs }
    }

    /// The same with another treatment of numbers.
    pub fn with_numbers(self, numbers: Numbers) -> Self {
        Self { pipeline: Pipeline { numbers, ..self.pipeline }, ..self }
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

    /// The values worth trying for the knob: its declared search range, and beyond it on the simple side.
    pub fn knob_range(&self) -> Option<(f64, f64)> {
        let spec = self.pipeline.learner.spec(self.knob).ok()?;
        let (SearchRange::Linear(low, high) | SearchRange::Log(low, high)) = spec.search?;
        Some(if spec.raises == Some(Raises::Variance) { (low / 100.0, high) } else { (low, high * 100.0) })
    }

    /// The same with the knob at about `value`; `None` outside its range.
    pub fn turned_to(&self, value: f64) -> Option<Self> {
        let (whole, (low, high)) = (self.pipeline.learner.spec(self.knob).ok()?.whole, self.knob_range()?);
        let value = if whole { value.round() } else { format!("{value:.1e}").parse().ok()? };
        let learner =
            self.pipeline.learner.clone().with(self.knob, value).ok().filter(|_| (low..=high).contains(&value))?;
        Some(self.varied("", |pipeline| pipeline.learner = learner))
    }
}
