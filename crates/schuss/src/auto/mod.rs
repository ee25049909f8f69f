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
mod settings;
mod shape;
mod study;

use schuss_core::summary::Summary;
use schuss_core::{Result, Run};
use schuss_table::{Column, Table, TableFile};
use schuss_workflow::{BlendModel, Dataset, Labelled, Predictor, TableModel, Trainer};

pub(crate) use self::conclusion::Method;
pub use self::options::{AutoFit, Effort, Family};
use self::plan::Plan;
use self::selection::Selection;
pub(crate) use self::study::Study;
#[cfg(feature = "images")]
pub(crate) use self::study::folds;
use crate::sample;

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
        self.fit_file(&table.clone().into(), test, run)
    }

    /// Like [`fit_and_test`](Self::fit_and_test), for a table that need not fit in memory. If it does not, the model
    /// is chosen and diagnosed on a sample, and both the tested and the saved one learn from the rows on disk.
    ///
    /// ```
    /// use schuss::prelude::*;
    ///
    /// # let penguins = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/penguins.csv");
    /// let fitted = AutoFit::new("species").fit_file(&open_table(penguins)?, |_| Ok(None), &Run::new())?;
    /// assert_eq!(fitted.summary.rows, 344);
    /// # Ok::<(), schuss::Error>(())
    /// ```
    pub fn fit_file(
        &self,
        file: &TableFile,
        test: impl FnOnce(&Dataset) -> Result<Option<Table>>,
        run: &Run,
    ) -> Result<Fitted> {
        let on_sample = &sample::run_within_budget(file, run);
        let study = Study::new(self, file, test, on_sample)?;
        let selection = on_sample.install(|| Selection::make(self, &study.development, &study.folds, on_sample))?;
        let (plan, sketch) = (&selection.plan, selection.plan.sketch());
        let method = Method {
            description: plan.describe(),
            validated: selection.validated,
            sketch: &sketch,
            importance: selection.importance,
            remedies: selection.remedies,
            ignored: plan.ignored(),
            has_columns: true,
        };
        let (tested, kept) = train(plan, &study, run)?;
        let (mut summary, threshold) =
            on_sample.install(|| study.conclude(self, tested.as_ref().unwrap_or(&kept), method, on_sample))?;
        summary.rows = study.all.count_all(run)?;
        summary.candidates = selection.candidates;
        summary.details.validation_curve = selection.validation_curve;
        summary.details.cost_history = selection.cost_history;
        let model = TableModel::new(kept, &study.all).counting(&study.all, run)?;
        Ok(Fitted { model: model.with_threshold(threshold).with_test_scores(summary.test.clone()), summary })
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
        let file = table.clone().into();
        let study = Study::new(self, &file, |_| Ok(None), run)?;
        run.install(|| {
            let examined = remedies::examine_foreign(self, method, description, &study, run)?;
            let model: Box<dyn Predictor<Dataset>> = method.trained_on(&study.development, &run.part(1))?;
            Ok(study.conclude(self, &*model, examined, run)?.0)
        })
    }
}

/// The model to test, unless the test rows come from another file, and the model to keep.
fn train(plan: &Plan, study: &Study<'_>, run: &Run) -> Result<(Option<BlendModel>, BlendModel)> {
    /// With more cells, one fit keeps the threads busy, and two at once would only take twice the memory.
    const MOST_CELLS_SIDE_BY_SIDE: usize = 50_000_000;
    let Study { all, development, test, clock, .. } = study;
    run.progress("training", 0, 1);
    let in_turns = all.cache().is_some() || all.row_count() * all.features().columns().len() > MOST_CELLS_SIDE_BY_SIDE;
    // Training from disk takes long, and so shows its progress.
    let training =
        |part| if all.cache().is_some() { run.clone().with_seed(run.part(part).seed()) } else { run.part(part) };
    let tested = || {
        let rows = all.apart_from(development, test, clock.map(Column::name))?;
        plan.fit(&rows, &training(1).without_warnings())
    };
    let (tested, kept) = (|| study.has_held_out_rows().then(tested).transpose(), || plan.fit(all, &training(2)));
    if in_turns {
        return run.install(|| Ok((tested()?, kept()?)));
    }
    let (tested, kept) = run.join(tested, kept);
    Ok((tested?, kept?))
}
