//! One fitted pipeline.

use schuss_core::{AnyModel, Archive, Features, Loader, Matrix, Model, Result, Rows, Run};
use schuss_kernels::dense::{add_rows, add_scaled};
use schuss_table::Table;
use schuss_table::recipe::Recipe;

use super::response::Response;
use super::{Prepared, Settings};
use crate::Predictions;

/// A recipe and the models that take its features, whose scores are averaged.
#[derive(Clone, Debug)]
pub(super) struct Member {
    pub name: String,
    pub recipe: Recipe,
    pub response: Response,
    pub models: Vec<AnyModel>,
    /// The mean of each feature in training, which explanations are measured from.
    pub feature_means: Vec<f64>,
    pub settings: Settings,
}

impl Member {
    pub fn new(name: &str, prepared: Prepared, models: Vec<AnyModel>, run: &Run) -> Result<Self> {
        let Prepared { recipe, response, rows } = prepared;
        let rows = rows.with_pages(None);
        let response = response.calibrated(&rows, || average(&models, rows.x(), run))?;
        let (name, feature_means) = (name.to_owned(), feature_means(&rows));
        Ok(Self { name, recipe, response, models, feature_means, settings: Settings::new() })
    }

    pub fn predict(&self, table: &Table, run: &Run) -> Result<Predictions> {
        Ok(self.response.undo(average(&self.models, &self.recipe.apply(table, run)?, run)?))
    }

    pub fn to_archive(&self) -> Archive {
        let archive = Archive::new("member")
            .with_field("name", &self.name)
            .with_field("settings", &self.settings)
            .with_array("feature_means", self.feature_means.clone());
        self.response
            .save(archive)
            .with_parts([self.recipe.to_archive()])
            .with_parts(self.models.iter().map(Model::to_archive))
    }

    pub fn from_archive(archive: &Archive, open: Loader) -> Result<Self> {
        let [recipe, _, ..] = archive.parts() else {
            return Err(archive.inconsistent("a recipe or a model is absent"));
        };
        let recipe = Recipe::from_archive(recipe)?;
        let models: Vec<AnyModel> = archive.parts()[1..].iter().map(open).collect::<Result<_>>()?;
        archive.require(
            models.iter().all(|model| model.inputs() == recipe.width()),
            "a model does not take its recipe's features",
        )?;
        let feature_means = archive.finite("feature_means", recipe.width())?.to_vec();
        let (name, settings) = (archive.field("name")?, archive.field::<Option<_>>("settings")?.unwrap_or_default());
        Ok(Self { name, response: Response::load(archive)?, recipe, models, feature_means, settings })
    }
}

/// The predictions whose scores are the mean of the models'.
pub(super) fn average(models: &[AnyModel], x: &Matrix<'_>, run: &Run) -> Result<Predictions> {
    let each = models.iter().map(|model| Ok((1.0 / models.len() as f64, Predictions::of(model, x, run)?)));
    Ok(weighted(each.collect::<Result<_>>()?))
}

/// The predictions whose scores are the weighted sum of the parts'. There is at least one part.
pub(super) fn weighted(mut parts: Vec<(f64, Predictions)>) -> Predictions {
    if parts.len() == 1 {
        return parts.swap_remove(0).1;
    }
    let mut sum = Vec::new();
    for (weight, part) in &parts {
        let scores = part.scores();
        sum.resize(scores.len(), 0.0);
        // Not fused or vectorised by position, so that a row's bits do not depend on its place.
        sum.iter_mut().zip(scores).for_each(|(sum, score)| *sum += weight * score);
    }
    Predictions::from_scores(parts[0].1.classes(), sum)
}

/// A feature with gaps gets 0: only models that take gaps have those, and they need no means.
fn feature_means(rows: &Rows<'_>) -> Vec<f64> {
    let (x, total) = (rows.x(), rows.total_weight());
    let (mut sums, mut means) = (vec![0.0; x.columns()], vec![0.0; x.columns()]);
    let weights: Vec<f64> = (0..x.rows()).map(|row| rows.weight(row)).collect();
    match x.block(0..x.rows(), &mut Vec::new()) {
        Features::Dense(values) => add_rows(values, &weights, &mut sums),
        Features::Sparse(values) => values.iter().zip(weights).for_each(|(row, weight)| row.add_to(weight, &mut sums)),
    }
    add_scaled(1.0 / total, &sums, &mut means);
    means.into_iter().map(|mean| if mean.is_finite() { mean } else { 0.0 }).collect()
}
