//! A table's model goes on learning from new rows. Its preprocessing stays, but for new categories.

use std::collections::{BTreeMap, HashSet};

use schuss_core::{AnyModel, Error, Model, Output, Result, Rows, Run, Target, Value};
use schuss_table::Table;

use super::TableModel;
use super::member::{Member, average, weighted};
use super::stream::{Lane, Stream};
use crate::Predictions;

/// A stream can bring new categories for ever, so only so many of a column's get a feature.
const MOST_NEW_CATEGORIES: usize = 64;

/// The parameters of a learner that are not at their defaults.
pub type Settings = BTreeMap<String, Value>;

/// The algorithms that [`TableModel::updated`] needs.
pub trait Tutor: Sync {
    /// The model after one step on these `rows`, which follow so many `earlier` ones.
    fn step(
        &self,
        model: &AnyModel,
        settings: &Settings,
        rows: &Rows<'_>,
        earlier: usize,
        run: &Run,
    ) -> Result<AnyModel>;

    /// The model with one more input, which has no effect yet; `None` if it cannot take one.
    fn widened(&self, model: &AnyModel) -> Option<Result<AnyModel>>;
}

/// What a model made of some new rows.
#[derive(Clone, Debug)]
pub struct Lesson {
    /// The rows that it learnt from, rising. The others have no value for the target, or an unknown label.
    pub rows: Vec<usize>,
    /// For each of those, its loss just before: the squared error, log loss or squared distance to its centre.
    pub losses: Vec<f64>,
    /// The column and the label of each category that was given a feature.
    pub new_categories: Vec<(String, String)>,
}

impl TableModel {
    /// How many rows it has learnt from since its fit.
    pub fn updated_rows(&self) -> usize {
        self.stream.as_ref().map_or(0, |stream| stream.rows)
    }

    /// The model that learns with this setting from now on.
    #[must_use]
    pub fn with_setting(mut self, name: &str, value: &Value) -> Self {
        for (_, member) in &mut self.blend.members {
            member.settings.insert(name.to_owned(), value.clone());
        }
        self
    }

    /// The model after learning from the rows of `table`, in their order. Two tables one after the
    /// other give the same model as one that holds the rows of both.
    pub fn updated(&self, table: &Table, tutor: &dyn Tutor, run: &Run) -> Result<(Self, Lesson)> {
        let (rows, target) = match self.outcome() {
            Some(outcome) => {
                let (rows, target, _) = outcome.read(&table.conform(&[outcome.spec().clone()])?, false)?;
                (rows, target)
            }
            None => ((0..table.rows()).collect(), Target::None),
        };
        let (features, mut next) = (table.conform(&self.specs())?, self.clone());
        let features = if rows.len() < table.rows() { features.take(&rows) } else { features };
        let members = || self.blend.members.iter().map(|(_, member)| member);
        let mut stream = next.stream.take().unwrap_or_else(|| Stream::new(members()));
        let new_categories = next.admit_categories(&features, &mut stream, tutor);

        let earlier = self.columns.first().map_or(0, |profile| profile.rows).saturating_add(stream.rows);
        let course = Course { features: &features, target: &target, earlier, batch_rows: stream.batch_rows, tutor };
        let each = next.blend.members.iter_mut().zip(&mut stream.lanes);
        let foreseen = run.try_map(each, |((weight, member), lane)| Ok((*weight, course.teach(member, lane, run)?)))?;
        let losses = match target {
            _ if rows.is_empty() => Vec::new(),
            Target::None => weighted(foreseen).values().to_vec(),
            _ => weighted(foreseen).row_losses(&target),
        };
        stream.rows += rows.len();
        next.stream = Some(stream);
        Ok((next, Lesson { rows, losses, new_categories }))
    }

    /// Gives new categories a feature each, in the order in which they first come.
    fn admit_categories(&mut self, features: &Table, stream: &mut Stream, tutor: &dyn Tutor) -> Vec<(String, String)> {
        let mut newcomers = Vec::new();
        for (place, (profile, column)) in self.columns.iter().zip(features.columns()).enumerate() {
            let room = MOST_NEW_CATEGORIES.saturating_sub(stream.admitted.get(column.name()).map_or(0, |count| *count));
            let (rows, mut seen) = (profile.unseen_rows(column).into_iter(), HashSet::new());
            let firsts = rows.filter(|&row| seen.insert(column.key(row))).take(room);
            newcomers.extend(firsts.map(|row| (row, place, column.text(row))));
        }
        newcomers.sort();
        if newcomers.is_empty() || self.members().any(|(_, _, models)| tutor.widened(&models[0]).is_none()) {
            return Vec::new();
        }
        let mut admitted = Vec::new();
        for (_, place, label) in newcomers {
            let (profile, mut is_used) = (&mut self.columns[place], false);
            for (_, member) in &mut self.blend.members {
                is_used |= member.recipe.admit(&profile.spec.name, &label);
                member.feature_means.resize(member.recipe.width(), 0.0);
            }
            if is_used {
                profile.levels.push((label.clone(), 0));
                *stream.admitted.entry(profile.spec.name.clone()).or_default() += 1;
                admitted.push((profile.spec.name.clone(), label));
            }
        }
        admitted
    }
}

/// The rows of one update.
struct Course<'a> {
    features: &'a Table,
    target: &'a Target<'a>,
    /// How many rows the model has learnt from before.
    earlier: usize,
    batch_rows: usize,
    tutor: &'a dyn Tutor,
}

impl Course<'_> {
    /// Teaches a member, and returns what it said of each row before it learnt from that.
    fn teach(&self, member: &mut Member, lane: &mut Lane, run: &Run) -> Result<Predictions> {
        let (x, target) = (member.recipe.apply(self.features, run)?, member.response.apply(self.target));
        // A batch is done before another thread would wake.
        let (run, mut foreseen, mut first) = (&run.clone().with_threads(1), Vec::new(), 0);
        while first < x.rows() {
            run.check()?;
            let before = lane.waiting();
            let end = x.rows().min(first + self.batch_rows - before);
            // A new feature is added only with its first row, so that no earlier step depends on it.
            for _ in lane.settled[0].inputs()..lane.push(&x, &target, first..end) {
                let widened =
                    |model| self.tutor.widened(model).ok_or_else(|| Error::data("the model's parts differ"))?;
                lane.settled = lane.settled.iter().map(widened).collect::<Result<_>>()?;
            }
            foreseen.push(foresee(member, &lane.settled, &lane.rows(before)?, run)?);
            let (batch, earlier) = (lane.rows(0)?, (self.earlier.saturating_add(first)).saturating_sub(before));
            let step = |model| self.tutor.step(model, &member.settings, &batch, earlier, run);
            member.models = lane.settled.iter().map(step).collect::<Result<_>>()?;
            if batch.len() == self.batch_rows {
                *lane = Lane::new(member.models.clone());
            }
            first = end;
        }
        Ok(Predictions::joined(&foreseen))
    }
}

/// The models' predictions or, without a target, each row's squared distance to the nearest centre.
fn foresee(member: &Member, models: &[AnyModel], rows: &Rows<'_>, run: &Run) -> Result<Predictions> {
    if *rows.target() != Target::None {
        return Ok(member.response.undo(average(models, rows.x(), run)?));
    }
    let distances = models[0].apply(Output::Embedding, rows.x(), run)?;
    let nearest = |row: &[f64]| row.iter().copied().fold(f64::INFINITY, f64::min).powi(2);
    let centres = distances.columns();
    Ok(Predictions::numbers(distances.into_vec().chunks(centres).map(nearest).collect()))
}
