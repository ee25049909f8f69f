//! A model that takes tables as they come, and its file.

use std::path::Path;
use std::sync::Arc;

use schuss_core::summary::Scores;
use schuss_core::{AnyModel, Archive, Error, FeatureName, Loader, Matrix, Model, Output, Result, Run};
use schuss_table::{ColumnSpec, Profile, Table};

use super::BlendModel;
use super::member::Member;
use super::stream::Stream;
use crate::metrics::{Judged, usual};
use crate::{Dataset, Fingerprints, Labelled, Outcome, Predictions, Predictor, Threshold};

/// Enough to tell, within a few percent, how much of a like-sized table the model has seen.
const KEPT_FINGERPRINTS: usize = 2048;

/// A trained model with its preprocessing. It finds its columns in a table by name.
#[derive(Clone, Debug)]
pub struct TableModel {
    pub(super) blend: BlendModel,
    outcome: Option<Arc<Outcome>>,
    pub(super) columns: Vec<Profile>,
    target: Option<Profile>,
    /// The training mean or class shares.
    baseline: Vec<f64>,
    fingerprints: Fingerprints,
    threshold: Threshold,
    test: Scores,
    /// Where online learning stands, once it has begun.
    pub(super) stream: Option<Stream>,
}

impl TableModel {
    /// The name of this model type in a model file.
    pub const KIND: &str = "table";

    /// The model that `blend` is, having learnt from `data`.
    pub fn new(blend: BlendModel, data: &Dataset) -> Self {
        let outcome = data.outcome().cloned();
        Self {
            blend,
            columns: data.features().columns().map(|column| data.profile(column)).collect(),
            target: data.target_column().as_ref().map(|column| data.profile(column)),
            baseline: Predictions::baseline(data.target(), data.weights()).values().to_vec(),
            threshold: Threshold { positive: outcome.as_ref().map_or(1, |outcome| outcome.positive()), above: 0.5 },
            fingerprints: Fingerprints::of(data.features(), KEPT_FINGERPRINTS),
            test: Scores::default(),
            stream: None,
            outcome,
        }
    }

    /// The model that knows all the rows that `data` stands for, and not only its sample, when it meets them again.
    pub fn counting(self, data: &Dataset, run: &Run) -> Result<Self> {
        match data.cache() {
            Some(_) => Ok(Self { fingerprints: data.all_fingerprints(KEPT_FINGERPRINTS, run)?, ..self }),
            None => Ok(self),
        }
    }

    /// The model that predicts the class that is looked for when its probability is `above` this.
    #[must_use]
    pub fn with_threshold(self, above: f64) -> Self {
        Self { threshold: Threshold { above, ..self.threshold }, ..self }
    }

    /// The model with a record of how its method scored on test rows.
    #[must_use]
    pub fn with_test_scores(self, test: Scores) -> Self {
        Self { test, ..self }
    }

    /// What it predicts, unless it is unsupervised.
    pub fn outcome(&self) -> Option<&Arc<Outcome>> {
        self.outcome.as_ref()
    }

    /// The labels of its classes, in the order of their probabilities.
    pub fn classes(&self) -> &[String] {
        self.outcome.as_ref().map_or(&[], |outcome| outcome.classes())
    }

    /// The columns that it needs, as they were in training.
    pub fn columns(&self) -> &[Profile] {
        &self.columns
    }

    /// The target as it was in training.
    pub fn target_profile(&self) -> Option<Profile> {
        self.target.clone()
    }

    /// How to read the columns that it needs.
    pub fn specs(&self) -> Vec<ColumnSpec> {
        self.columns.iter().map(|column| column.spec.clone()).collect()
    }

    /// The same, and then how to read its target if it has one.
    pub fn labelled_specs(&self) -> Vec<ColumnSpec> {
        self.specs().into_iter().chain(self.outcome().map(|outcome| outcome.spec().clone())).collect()
    }

    /// A sample of its training rows, as hashes.
    pub fn fingerprints(&self) -> &Fingerprints {
        &self.fingerprints
    }

    /// Its rule for two classes.
    pub fn threshold(&self) -> Threshold {
        self.threshold
    }

    /// How its method scored on test rows; empty if that was not recorded.
    pub fn test_scores(&self) -> &Scores {
        &self.test
    }

    /// Each member's name, weight, and models over its features.
    pub fn members(&self) -> impl Iterator<Item = (&str, f64, &[AnyModel])> {
        self.blend.members.iter().map(|(weight, member)| (member.name.as_str(), *weight, &member.models[..]))
    }

    /// What each feature of one of the [`members`](Self::members) is.
    pub fn feature_names(&self, member: usize) -> Vec<FeatureName> {
        let mut names = self.blend.members.get(member).map_or(Vec::new(), |(_, member)| member.recipe.feature_names());
        for feature in names.iter_mut().filter(|feature| feature.levels.is_empty()) {
            feature.has_gaps = self.columns.iter().any(|column| column.gaps > 0 && column.spec.name == feature.name);
        }
        names
    }

    /// The number, or the probabilities and class, for each row of a table.
    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        self.predict_with(table, &Run::new())
    }

    /// Like [`predict`](Self::predict), with the given threads.
    pub fn predict_with(&self, table: &Table, run: &Run) -> Result<Predictions> {
        Ok(self.blend.predict(&table.conform(&self.specs())?, run)?.with_threshold(self.threshold))
    }

    /// Another output of a model that is no blend, such as the distances to a clustering's centres.
    pub fn apply(&self, want: Output, table: &Table, run: &Run) -> Result<Matrix<'static>> {
        match &self.blend.members[..] {
            [(_, member)] if self.outcome.is_none() || !self.classes().is_empty() => {
                member.models[0].apply(want, &member.recipe.apply(&table.conform(&self.specs())?, run)?, run)
            }
            _ => Err(want.refused_by("this model")),
        }
    }

    /// For so many rows, the predictions of always saying the training mean or class shares.
    pub fn baseline(&self, rows: usize) -> Result<Predictions> {
        let values = self.baseline.repeat(rows);
        let constant = match self.classes().len() {
            0 => Predictions::numbers(values),
            classes => Predictions::probabilities(classes, values)?,
        };
        Ok(constant.with_threshold(Threshold { above: 0.5, ..self.threshold }))
    }

    /// The usual scores on rows whose answers are known.
    pub fn evaluate(&self, data: &Dataset) -> Result<Scores> {
        let predictions = self.predictions(data, &Run::new())?;
        Ok(Judged::on(data, &predictions)?.scores(usual(data.target().task())))
    }

    /// Writes the model file, replacing any older one only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.to_archive().write(path.as_ref())
    }

    /// Everything that it knows.
    pub fn to_archive(&self) -> Archive {
        Archive::new(Self::KIND)
            .with_field("outcome", &self.outcome)
            .with_field("columns", &self.columns)
            .with_field("target", &self.target)
            .with_field("threshold", self.threshold)
            .with_field("test", &self.test)
            .with_array("fingerprints", self.fingerprints.hashes.clone())
            .with_array("repeating_share", vec![self.fingerprints.repeating])
            .with_array("baseline", self.baseline.clone())
            .with_array("weights", self.blend.members.iter().map(|(weight, _)| *weight).collect())
            .with_parts(self.blend.members.iter().map(|(_, member)| member.to_archive()))
            .with_parts(self.stream.iter().map(Stream::to_archive))
    }

    /// Opens what [`to_archive`](Self::to_archive) saved; `open` opens the models inside.
    pub fn from_archive(archive: &Archive, open: Loader) -> Result<Self> {
        let outcome: Option<Arc<Outcome>> = archive.field("outcome")?;
        let classes = outcome.as_ref().map(|outcome| outcome.classes().len()).filter(|&classes| classes > 0);
        let (columns, threshold): (Vec<Profile>, Threshold) = (archive.field("columns")?, archive.field("threshold")?);
        let target: Option<Profile> = archive.field("target")?;
        let (streams, members): (Vec<_>, Vec<_>) = archive.parts().iter().partition(|part| part.kind() == Stream::KIND);
        let members: Vec<Member> =
            members.iter().map(|part| Member::from_archive(part, open)).collect::<Result<_>>()?;
        let names: foldhash::HashSet<&str> = columns.iter().map(|column| column.spec.name.as_str()).collect();
        archive.require(names.len() == columns.len(), "a column is listed twice")?;
        let fits = |member: &Member| {
            member.models.iter().all(|model| model.classes() == classes)
                && member.recipe.origins().flatten().all(|name| names.contains(name))
        };
        archive.require(
            !members.is_empty() && members.iter().all(fits),
            "the members do not fit the columns and classes",
        )?;
        archive.require(
            threshold.positive < 2 && columns.iter().chain(&target).all(Profile::is_consistent),
            "a count or a class is out of range",
        )?;
        let weights = archive.finite("weights", members.len())?.iter().copied();
        let baseline = archive.finite("baseline", classes.unwrap_or(1))?.to_vec();
        let (hashes, repeating) = (archive.array("fingerprints")?.to_vec(), archive.finite("repeating_share", 1)?[0]);
        let fingerprints = Fingerprints { hashes, repeating };
        let stream = streams.first().map(|part| Stream::from_archive(part, &members, outcome.as_deref(), open));
        let (stream, test) = (stream.transpose()?, archive.field("test")?);
        let blend = BlendModel { members: weights.zip(members).collect() };
        Ok(Self { blend, outcome, columns, target, baseline, fingerprints, threshold, test, stream })
    }
}

impl Predictor<Dataset> for TableModel {
    fn predictions(&self, data: &Dataset, run: &Run) -> Result<Predictions> {
        if data.outcome().map_or(&[][..], |outcome| outcome.classes()) != self.classes() {
            return Err(Error::data(format!(
                "{} does not have the classes that the model was trained on",
                data.features().source()
            ))
            .with_help("read its target with `Dataset::with_outcome` and the model's outcome"));
        }
        self.predict_with(data.features(), run)
    }
}
