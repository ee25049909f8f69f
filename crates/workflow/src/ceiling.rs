//! Ceiling analysis: which stage of a pipeline deserves the next week's work.
//!
//! The truth is put in the place of one stage after another. What the end-to-end score gains at each step is the most
//! that work on that stage could bring.
//!
//! ```
//! use schuss_core::Run;
//! use schuss_workflow::ceiling::Stages;
//!
//! // Each case is a price as written, its digits, and its value.
//! type Case = (&'static str, &'static str, u32);
//! let cases: [Case; 4] = [("$12", "12", 12), ("$7", "7", 7), ("EUR 30", "30", 30), ("$1,200", "1,200", 1200)];
//! let ceiling = Stages::first("find", |case: &Case| Ok(case.0.trim_start_matches('$')), |case| Ok(case.1))
//!     .then("parse", |_, digits| Ok(digits.parse().unwrap_or(0)), |case| Ok(case.2))
//!     .ceiling(&cases, "accuracy", &Run::new(), |values| {
//!         Ok(values.iter().zip(&cases).filter(|(value, case)| **value == case.2).count() as f64 / 4.0)
//!     })?;
//! assert_eq!((ceiling.score, ceiling.stages[0].gain, ceiling.stages[1].gain), (0.5, 0.25, 0.25));
//! # Ok::<(), schuss_core::Error>(())
//! ```

use schuss_core::summary::Ceiling;
use schuss_core::{Error, Result, Run};

/// A case's output when so many of the first stages give the truth.
type Flow<'a, C, T> = Box<dyn Fn(&C, usize) -> Result<T> + Sync + 'a>;

/// A pipeline from cases `C` to outputs `T`, in which the truth can stand in for each stage.
pub struct Stages<'a, C, T> {
    names: Vec<String>,
    flow: Flow<'a, C, T>,
}

impl<'a, C: Sync + 'a, T: 'a> Stages<'a, C, T> {
    /// A pipeline of one stage, given what it makes of a case and what it should make.
    pub fn first(
        name: &str,
        stage: impl Fn(&C) -> Result<T> + Sync + 'a,
        truth: impl Fn(&C) -> Result<T> + Sync + 'a,
    ) -> Self {
        Stages { names: Vec::new(), flow: Box::new(|_, _| Ok(())) }.then(name, move |case, ()| stage(case), truth)
    }

    /// Adds a stage, which gets the case and the output of the one before.
    pub fn then<U>(
        self,
        name: &str,
        stage: impl Fn(&C, T) -> Result<U> + Sync + 'a,
        truth: impl Fn(&C) -> Result<U> + Sync + 'a,
    ) -> Stages<'a, C, U> {
        let Self { mut names, flow } = self;
        names.push(name.to_owned());
        let place = names.len();
        let flow =
            move |case: &C, perfect| if perfect >= place { truth(case) } else { stage(case, flow(case, perfect)?) };
        Stages { names, flow: Box::new(flow) }
    }

    /// Runs the cases through the pipeline once for each stage and once more. `score` gets their outputs in order.
    pub fn ceiling(&self, cases: &[C], metric: &str, run: &Run, score: impl Fn(&[T]) -> Result<f64>) -> Result<Ceiling>
    where
        T: Send,
    {
        if cases.is_empty() {
            return Err(Error::data("a ceiling analysis needs at least one case"));
        }
        let scored = |perfect: usize| {
            run.progress("measuring ceilings", perfect, self.names.len() + 1);
            let score = score(&run.try_map(cases, |case| (self.flow)(case, perfect))?)?;
            if score.is_finite() { Ok(score) } else { Err(Error::data(format!("the {metric} is {score}"))) }
        };
        let scores: Vec<f64> = (0..=self.names.len()).map(scored).collect::<Result<_>>()?;
        Ok(Ceiling::new(metric, scores[0], self.names.iter().cloned().zip(scores[1..].iter().copied())))
    }
}
