//! The main job: choose, train, test and diagnose a model for a table.
//!
//! 1. Test rows are set aside: the latest if the rows drift in time, else at random.
//! 2. Candidates are cross-validated on the other rows, remedies are tried, and a blend is chosen.
//! 3. That blend is trained, scored once on the test rows, and diagnosed.
//! 4. It is trained again on every row.

mod conclusion;
mod contest;
mod entrant;
mod entrants;
mod options;
mod plan;
mod remedies;
mod selection;
mod shape;
mod study;

use schuss_core::summary::Summary;
use schuss_core::{Result, Run};
use schuss_table::Table;
use schuss_workflow::{Dataset, Predictor, TableModel, Trainer};

use self::conclusion::Method;
pub use self::options::{AutoFit, Effort, Family};
use self::selection::Selection;
use self::study::Study;

/// A model that has learnt from every row, and what is known about it.
#[derive(Clone, Debug)]
pub struct Fitted {
    /// The model.
    pub model: TableModel,
    /// Its scores and diagnosis.
    pub summary: Summary,
}

impl AutoFit {
    /// Chooses, tests and diagnoses a model of `table`, and trains it on every row.
    ///
    /// ```
    /// use schuss::prelude::*;
    ///
    /// # let penguins = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/penguins.csv");
    /// let fitted = AutoFit::new("species").fit(&read_table(penguins)?, &Run::new())?;
    /// assert!(fitted.summary.test.get(Metric::Accuracy) > Some(0.9));
    /// # Ok::<(), schuss::Error>(())
    /// ```
    pub fn fit(&self, table: &Table, run: &Run) -> Result<Fitted> {
        self.fit_and_test(table, |_| Ok(None), run)
    }

    /// Like [`fit`](Self::fit), but scores on the table that `test` gives, if it gives one. `test`
    /// gets the training rows, so that it can read its own as they were read.
    pub fn fit_and_test(
        &self,
        table: &Table,
        test: impl FnOnce(&Dataset) -> Result<Option<Table>>,
        run: &Run,
    ) -> Result<Fitted> {
        let study = Study::new(self, table, test, run)?;
        run.install(|| {
            let selection = Selection::make(self, &study.development, &study.folds, run)?;
            let (plan, sketch) = (&selection.plan, selection.plan.sketch());
            let method = Method {
                description: plan.describe(),
                validated: selection.validated,
                sketch: &sketch,
                importance: selection.importance,
                remedies: selection.remedies,
                ignored: plan.ignored(),
            };
            run.progress("training", 0, 1);
            let quiet = study::silenced(run);
            let (tested, kept) = run.join(
                || study.has_held_out_rows().then(|| plan.fit(&study.development, &quiet.part(1))).transpose(),
                || plan.fit(&study.all, &run.part(2)),
            );
            let (tested, kept) = (tested?, kept?);
            let (mut summary, threshold) = study.conclude(self, tested.as_ref().unwrap_or(&kept), method, run)?;
            summary.candidates = selection.candidates;
            summary.details.validation_curve = selection.validation_curve;
            summary.details.cost_history = selection.cost_history;
            let model =
                TableModel::new(kept, &study.all).with_threshold(threshold).with_test_scores(summary.test.clone());
            Ok(Fitted { model, summary })
        })
    }

    /// Tests and diagnoses a method of the caller's, such as another library's, which reports call
    /// `description`. It is compared with what [`Effort::Quick`] would choose.
    pub fn diagnose(
        &self,
        method: &dyn Trainer<Dataset>,
        description: &str,
        table: &Table,
        run: &Run,
    ) -> Result<Summary> {
        let study = Study::new(self, table, |_| Ok(None), run)?;
        run.install(|| {
            let examined = remedies::examine_foreign(self, method, description, &study, run)?;
            let model: Box<dyn Predictor<Dataset>> = method.trained_on(&study.development, &run.part(1))?;
            Ok(study.conclude(self, &*model, examined, run)?.0)
        })
    }
}
