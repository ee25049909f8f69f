//! All of `schuss reduce`: the principal components of a table, and what they mean.

use std::collections::BTreeMap;

use schuss_core::summary::{ColumnKept, Finding, FindingKind, Loading, Reduction, count, percent};
use schuss_core::{Error, Features, Learner, Matrix, Model, Output, Params, Result, Rows, Run};
use schuss_learn::decompose::{Pca, Projection};
use schuss_table::recipe::{Meaning, Recipe};
use schuss_table::{Table, TableFile};
use schuss_workflow::Pipeline;

use super::view::view;
use super::{Discovery, Unlabelled};
use crate::sample;

const USUAL_VARIANCE: f64 = 0.99;
/// Documents vary in nearly as many directions as there are documents. Unless told, so many are
/// kept, if they hold less than the second share: else the text is a small part of the table.
const MOST_TOPICS: usize = 100;
const MOSTLY_TEXT: f64 = 0.9;
/// The variance curve goes at least this far, and all the way if that is no farther than the second.
const CURVE: [usize; 2] = [20, 200];
const DESCRIBED_COMPONENTS: usize = 20;
const LOADINGS: usize = 20;

/// Reduces a table to a few numbers for each row.
///
/// Numbers are standardised, categories one-hot and text TF-IDF, and then PCA is fitted.
///
/// ```
/// use schuss::discover::Reduce;
///
/// let table = schuss::read_table("../../examples/penguins.csv")?;
/// let found = Reduce::new().components(2).colour("species").fit(&table)?;
/// assert!(found.summary.variance_kept > 0.5);
/// # Ok::<(), schuss::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reduce {
    /// The number of components.
    pub components: Option<usize>,
    /// The share of the variance that the fewest components must keep; 0.99 if neither is given.
    pub variance: Option<f64>,
    /// A column that is left out of the fit, and colours the views.
    pub colour: Option<String>,
}

impl Reduce {
    /// Keeps 99% of the variance.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps this many components.
    #[must_use]
    pub fn components(self, components: usize) -> Self {
        Self { components: Some(components), ..self }
    }

    /// Keeps this share of the variance.
    #[must_use]
    pub fn variance(self, share: f64) -> Self {
        Self { variance: Some(share), ..self }
    }

    /// Colours the views by this column, which is left out of the fit.
    #[must_use]
    pub fn colour(self, column: impl Into<String>) -> Self {
        Self { colour: Some(column.into()), ..self }
    }

    /// Does the job on every core with seed 0.
    pub fn fit(&self, table: &Table) -> Result<Discovery<Reduction>> {
        self.fit_with(table, &Run::new())
    }

    /// Does the job with the given threads, seed and sink.
    pub fn fit_with(&self, table: &Table, run: &Run) -> Result<Discovery<Reduction>> {
        self.fit_file(&table.clone().into(), run)
    }

    /// The same for a table that need not fit in memory.
    pub fn fit_file(&self, file: &TableFile, run: &Run) -> Result<Discovery<Reduction>> {
        let table = file.held();
        if self.components.is_some() && self.variance.is_some() {
            return Err(Error::usage("give either a number of components or a share of the variance, not both"));
        }
        let asked = Pca::new().components(self.components).variance(self.variance.unwrap_or(USUAL_VARIANCE));
        asked.check()?;
        let Unlabelled { data, columns, mut findings } = Unlabelled::of_file(file, self.colour.as_deref().as_slice())?;
        findings.splice(..0, sample::finding(file, "The views were drawn", "The components are those of all of them"));
        let prepared = Pipeline::new(asked.clone()).prepare(&data, None, run)?;
        let (rows, recipe) = (prepared.rows(), prepared.recipe());
        let (explored, kept) = self.explore(asked, rows, recipe, run).map_err(|error| error.within(table.source()))?;
        let model = explored.truncated(kept);
        let variance_kept = model.variance_shares().iter().sum::<f64>().min(1.0);

        let varying = explored.variances().iter().filter(|&&variance| variance > 0.0).count();
        let coordinates = explored.truncated(varying.min(3)).apply(Output::Embedding, rows.x(), run)?;
        findings.extend(self.shortfall(kept, varying, variance_kept));
        let squares = |k: usize| explored.variances()[k] * (file.rows() - 1) as f64;
        findings
            .extend((0..coordinates.columns().min(kept)).filter_map(|k| outlier(&coordinates, k, squares(k), table)));
        let colour = self.colour.as_deref().map(|name| table.column(name)).transpose()?;
        let features = feature_names(recipe);
        let summary = Reduction {
            source: table.source().to_owned(),
            rows: file.rows(),
            columns,
            findings,
            features: features.len(),
            components: kept,
            variance_kept,
            variance_shares: explored.variance_shares(),
            loadings: (0..kept.min(varying).min(DESCRIBED_COMPONENTS))
                .map(|k| loadings(&model, k, &features))
                .collect(),
            columns_kept: columns_kept(&model, rows, &features, run)?,
            view: view(&coordinates, colour, run),
        };
        Ok(Discovery { model: prepared.into_model("pca", model, &data, run)?, summary })
    }

    /// A projection with enough components for the curve and the views, and how many of them to keep.
    fn explore(&self, asked: Pca, rows: &Rows<'_>, recipe: &Recipe, run: &Run) -> Result<(Projection, usize)> {
        let (height, width) = (rows.len(), rows.x().columns());
        let most = height.min(width);
        if self.components.is_some_and(|components| components > most) {
            let cause = format!("{} rows of {} features have at most {most} components", count(height), count(width));
            return Err(Error::data(cause).with_help(format!("ask for {most} or fewer")));
        }
        let has_words = recipe.meanings().iter().any(|(_, meaning)| matches!(meaning, Meaning::Word(_)));
        let first = |components: usize| Pca::new().components(components.min(most)).fit_with(rows, run);
        if has_words && self.components.is_none() && self.variance.is_none() && most > MOST_TOPICS {
            let topics = first(MOST_TOPICS)?;
            if topics.total_variance() > 0.0 && topics.variance_shares().iter().sum::<f64>() < MOSTLY_TEXT {
                return Ok((topics, MOST_TOPICS));
            }
        }
        let explored = match self.components {
            _ if most <= CURVE[1] => first(most)?,
            Some(components) => first(components.max(CURVE[0]))?,
            None => match asked.fit_with(rows, run)? {
                few if few.dimensions() < CURVE[0] => first(CURVE[0])?,
                enough => enough,
            },
        };
        if explored.total_variance() == 0.0 {
            return Err(Error::data("every feature is constant, so the rows are all alike")
                .with_help("a column of text gives features only if some words occur in several rows"));
        }
        let by_share = explored.components_for(self.variance.unwrap_or(USUAL_VARIANCE));
        Ok((explored, self.components.unwrap_or(by_share)))
    }

    fn shortfall(&self, kept: usize, varying: usize, share: f64) -> Option<Finding> {
        let message = if varying < kept {
            format!(
                "The rows vary in only {varying} of the {kept} directions that were asked for. The others are 0 for every row of this table."
            )
        } else if self.components.is_none() && self.variance.is_none() && share < USUAL_VARIANCE {
            format!(
                "Text varies in nearly as many directions as there are documents, so the first {kept} components are kept. \
                 They hold {} of the variance. To keep more, give --components or --variance.",
                percent(share)
            )
        } else {
            return None;
        };
        Some(Finding::note(FindingKind::Components, message))
    }
}

/// Each feature's name and column. Where all features are one column's words, the word is the name.
fn feature_names(recipe: &Recipe) -> Vec<(String, &str)> {
    let meanings = recipe.meanings();
    let one_column = meanings.iter().all(|(column, _)| *column == meanings[0].0);
    let named = meanings.iter().map(|(column, meaning)| match meaning {
        Meaning::Word(word) if one_column => (word.clone(), *column),
        _ => (meaning.name(column), *column),
    });
    named.collect()
}

fn loadings(model: &Projection, component: usize, features: &[(String, &str)]) -> Vec<Loading> {
    let mut all: Vec<_> = model.component(component).iter().zip(features).collect();
    all.sort_by(|a, b| (b.0.abs() as f32).total_cmp(&(a.0.abs() as f32)));
    let named = |(&loading, (feature, column)): (&f64, &(String, &str))| Loading {
        feature: feature.clone(),
        column: (*column).to_owned(),
        loading,
    };
    all.into_iter().take(LOADINGS).map(named).collect()
}

fn add_squares(x: &Matrix<'_>, squares: &mut [f64]) {
    let (mut add, mut scratch) = (|(feature, value): (usize, f64)| squares[feature] += value * value, Vec::new());
    for start in (0..x.rows()).step_by(x.block_rows()) {
        match x.block(start..x.rows().min(start + x.block_rows()), &mut scratch) {
            Features::Dense(values) => (0..x.columns()).cycle().zip(values.iter().copied()).for_each(&mut add),
            Features::Sparse(block) => block.iter().flat_map(|row| row.iter()).for_each(&mut add),
        }
    }
}

fn columns_kept(model: &Projection, all: &Rows<'_>, features: &[(String, &str)], run: &Run) -> Result<Vec<ColumnKept>> {
    // Features are standardised or between 0 and 1, so their plain sums of squares keep enough digits.
    let (x, rows, mut squares) = (all.x(), all.total_weight(), vec![0.0; all.x().columns()]);
    match all.pages() {
        Some(pages) => {
            let add = |page: &Rows<'_>, squares: &mut Vec<f64>, _: &Run| {
                add_squares(page.x(), squares);
                Ok(())
            };
            squares = pages.sweep(run, || vec![0.0; x.columns()], add)?;
        }
        None => add_squares(x, &mut squares),
    }
    let mut held = vec![0.0; x.columns()];
    for (k, variance) in model.variances().iter().enumerate() {
        held.iter_mut().zip(model.component(k)).for_each(|(held, loading)| *held += variance * loading * loading);
    }
    let mut sums = BTreeMap::<&str, [f64; 2]>::new();
    for (at, (_, column)) in features.iter().enumerate() {
        let [kept, whole] = sums.entry(column).or_default();
        *kept += held[at];
        *whole += (squares[at] - rows * model.mean()[at].powi(2)) / (rows - 1.0);
    }
    let share = |(column, [kept, whole]): (&str, [f64; 2])| {
        let share = if kept < (1.0 - 1e-9) * whole { kept / whole } else { 1.0 };
        ColumnKept { column: column.to_owned(), share }
    };
    let mut columns: Vec<_> = sums.into_iter().map(share).collect();
    columns.sort_by(|a, b| a.share.total_cmp(&b.share));
    Ok(columns)
}

/// A component that is mostly one row describes that row, and not the table.
fn outlier(coordinates: &Matrix<'_>, component: usize, squares: f64, table: &Table) -> Option<Finding> {
    const LEAST_ROWS: usize = 30;
    let square = |row: usize| coordinates.get(row, component).powi(2);
    let row = (0..table.rows()).max_by(|&a, &b| square(a).total_cmp(&square(b)))?;
    let share = square(row) / squares;
    (table.rows() >= LEAST_ROWS && share > 0.5).then(|| {
        let line = table.lines().get(row).copied();
        let message = format!(
            "One row{} gives {} of the variance of pc{}, which therefore describes that row more than the table. Check it for a mistake.",
            line.map_or(String::new(), |line| format!(", on line {line},")),
            percent(share),
            component + 1
        );
        Finding::note(FindingKind::Components, message).on_lines(line.into_iter().collect())
    })
}
