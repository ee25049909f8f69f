//! A table with its target set apart.

mod copies;
mod fingerprints;
mod outcome;
mod whole;

use std::sync::Arc;

use schuss_core::summary::{Finding, FindingKind, count};
use schuss_core::{Error, Result, Target, Task};
use schuss_table::{Cells, Column, Table};

pub use self::fingerprints::Fingerprints;
pub use self::outcome::Outcome;
use self::whole::Whole;
use crate::Labelled;
use crate::split::Splitter;
use crate::statistics::{numbered, pick};

/// A table's feature columns, and for each row an answer, a weight and a group.
#[derive(Clone, Debug)]
pub struct Dataset {
    features: Table,
    outcome: Option<Arc<Outcome>>,
    target: Target<'static>,
    weights: Option<Vec<f64>>,
    groups: Option<Vec<u32>>,
    times: Option<Vec<f64>>,
    /// Each row's position in the table that it came from.
    origins: Vec<usize>,
    /// The column of weights with the weight that counts as 1, that of groups, and whether copies were grouped.
    weight_column: Option<(String, f64)>,
    group_column: Option<String>,
    has_copies: bool,
    /// The rows that these stand for, if they are a sample, and how many of those there are for each.
    whole: Option<Whole>,
    thinning: f64,
}

/// Turns a table into a [`Dataset`].
pub trait WithTarget {
    /// The dataset for predicting the column `name`. Rows without a target are left out, and the
    /// column decides the task.
    fn target(&self, name: &str) -> Result<Dataset>;

    /// The dataset for a learner that needs no target.
    fn unlabelled(&self) -> Dataset;
}

impl WithTarget for Table {
    fn target(&self, name: &str) -> Result<Dataset> {
        Ok(Dataset::new(self, name, None)?.0.keeping_copies_together().0)
    }

    fn unlabelled(&self) -> Dataset {
        let features = self.clone().retain(|column| column.kind().is_feature());
        Dataset {
            features,
            outcome: None,
            target: Target::None,
            weights: None,
            groups: None,
            times: None,
            origins: (0..self.rows()).collect(),
            weight_column: None,
            group_column: None,
            has_copies: false,
            whole: None,
            thinning: 1.0,
        }
    }
}

impl Dataset {
    /// The dataset for predicting the column `target`, and what was noticed about that column.
    pub fn new(table: &Table, target: &str, task: Option<Task>) -> Result<(Self, Vec<Finding>)> {
        let (outcome, mut findings) = Outcome::infer(table, target, task)?;
        let (dataset, more) = Self::with_outcome(table, Arc::new(outcome))?;
        findings.extend(more);
        Ok((dataset, findings))
    }

    /// The dataset of other rows for a known outcome, such as a test file's.
    pub fn with_outcome(table: &Table, outcome: Arc<Outcome>) -> Result<(Self, Vec<Finding>)> {
        let (origins, target, findings) = outcome.read(table, true)?;
        let all = table.clone().without(outcome.name())?.unlabelled();
        let features = if origins.len() == table.rows() { all.features } else { all.features.take(&origins) };
        Ok((Self { features, outcome: Some(outcome), target, origins, ..all }, findings))
    }

    /// Takes each row's weight from a column of `table`, which this dataset was made from. That
    /// column is no feature, and rows of weight zero are left out.
    pub fn weighted_by(self, table: &Table, name: &str) -> Result<Self> {
        let column = table.numbers(name)?;
        let Cells::Numbers(all) = column.cells() else { return Ok(self) };
        let weights = pick(all, &self.origins);
        let (source, name) = (table.source(), column.name());
        if let Some(row) = weights.iter().position(|weight| weight.is_nan() || *weight < 0.0) {
            let place = self.features.place(row);
            return Err(Error::data(format!(
                "{source}, {place}: the weight in column {name:?} is missing or negative"
            ))
            .with_help("give every row a weight of 0 or more"));
        }
        let counted: Vec<usize> = (0..weights.len()).filter(|&row| weights[row] > 0.0).collect();
        if counted.is_empty() {
            return Err(Error::data(format!("{source}: every weight in column {name:?} is zero")));
        }
        let data =
            Self { weights: Some(weights), weight_column: Some((name.to_owned(), 1.0)), ..self.without(&[name]) };
        Ok(if counted.len() == data.row_count() {
            data
        } else {
            Self { whole: data.whole.clone(), ..data.subset(&counted) }
        })
    }

    /// The dataset with its weights scaled to a mean of 1, so that their unit sets no penalty.
    #[must_use]
    pub fn with_relative_weights(mut self) -> Self {
        if let Some(weights) = &mut self.weights {
            let mean: f64 = weights.iter().map(|weight| weight / weights.len() as f64).sum();
            weights.iter_mut().for_each(|weight| *weight /= mean);
            self.weight_column.iter_mut().for_each(|(_, unit)| *unit *= mean);
        }
        self
    }

    /// Groups the rows that share a value in a column of `table`, which this dataset was made
    /// from. A row without a value is alone. That column is no feature, since new groups are new values.
    pub fn grouped_by(self, table: &Table, name: &str) -> Result<Self> {
        let column = table.column(name)?;
        let keys = self.origins.iter().map(|&row| if column.is_gap(row) { Err(row) } else { Ok(column.key(row)) });
        let groups = numbered(keys).0;
        Ok(Self { group_column: Some(column.name().to_owned()), ..self.without(&[column.name()]).also_grouped(groups) })
    }

    /// Makes splits keep to the order of a column of dates or numbers in `table`, which this
    /// dataset was made from.
    pub fn ordered_by(self, table: &Table, name: &str) -> Result<Self> {
        let column = table.column(name)?;
        let column = if let Cells::Labels { .. } = column.cells() { &table.numbers(name)? } else { column };
        let (Cells::Numbers(all) | Cells::Dates(all)) = column.cells() else { return Ok(self) };
        Ok(Self { times: Some(pick(all, &self.origins)), ..self })
    }

    /// Groups the copies of each row, and says so if there are any.
    pub fn keeping_copies_together(self) -> (Self, Option<Finding>) {
        let Some(groups) = copies::find(&self) else { return (self, None) };
        let mut seen = vec![false; groups.len()];
        let rows = groups.iter().zip(self.features.lines());
        let lines: Vec<usize> =
            rows.filter(|(group, _)| std::mem::replace(&mut seen[**group as usize], true)).map(|row| *row.1).collect();
        let message = format!(
            "{} of the {} rows {} an earlier row. Copies were kept on one side of every split, so they do not flatter the score, \
             but each copy counts in training. Remove them if they are there by mistake.",
            count(lines.len()),
            count(groups.len()),
            if lines.len() == 1 { "repeats" } else { "repeat" },
        );
        (
            Self { has_copies: true, ..self.also_grouped(groups) },
            Some(Finding::note(FindingKind::Duplicates, message).on_lines(lines)),
        )
    }

    fn also_grouped(self, groups: Vec<u32>) -> Self {
        let groups = match &self.groups {
            Some(earlier) => copies::connect(earlier, &groups),
            None => groups,
        };
        Self { groups: Some(groups), ..self }
    }

    /// The dataset without these feature columns.
    #[must_use]
    pub fn without(self, names: &[impl AsRef<str>]) -> Self {
        let names: foldhash::HashSet<&str> = names.iter().map(AsRef::as_ref).collect();
        Self { features: self.features.retain(|column| !names.contains(column.name())), ..self }
    }

    /// The dataset with other feature columns for the same rows.
    pub(crate) fn with_features(&self, features: Table) -> Self {
        Self { features, ..self.clone() }
    }

    /// Training rows, and `test_share` of the rows for testing. Each gets its share of each class,
    /// and the copies of a row stay together. Of a sample, the training rows stand for all rows but the test rows.
    pub fn split(&self, test_share: f64) -> Result<(Self, Self)> {
        let fold = Splitter::of(self).holdout(test_share).map_err(|error| error.within(self.features.source()))?;
        let (train, test) = (self.subset(&fold.train), self.subset(&fold.validation));
        Ok((self.apart_from(&train, &test, None)?, test))
    }

    /// The columns that a model learns from.
    pub fn features(&self) -> &Table {
        &self.features
    }

    /// What is predicted, unless the dataset is unlabelled.
    pub fn outcome(&self) -> Option<&Arc<Outcome>> {
        self.outcome.as_ref()
    }

    /// Each row's position in the table that the dataset was made from.
    pub fn origins(&self) -> &[usize] {
        &self.origins
    }

    /// The label of a class, as the file has it.
    pub fn class_name(&self, class: usize) -> &str {
        self.outcome.as_ref().and_then(|outcome| outcome.classes().get(class)).map_or("", String::as_str)
    }

    /// The answers as a column.
    pub fn target_column(&self) -> Option<Column> {
        match &self.target {
            Target::None => None,
            Target::Numbers(numbers) => Some(Column::numbers(self.target_name(), numbers.to_vec())),
            Target::Classes { codes, .. } => {
                Some(Column::categories(self.target_name(), codes.iter().map(|&class| self.class_name(class as usize))))
            }
        }
    }

    /// The name of the target column.
    pub fn target_name(&self) -> &str {
        self.outcome.as_ref().map_or("", |outcome| outcome.name())
    }
}

impl Labelled for Dataset {
    fn target(&self) -> &Target<'_> {
        &self.target
    }

    fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    fn groups(&self) -> Option<&[u32]> {
        self.groups.as_deref()
    }

    fn times(&self) -> Option<&[f64]> {
        self.times.as_deref()
    }

    fn row_count(&self) -> usize {
        self.features.rows()
    }

    fn subset(&self, rows: &[usize]) -> Self {
        Self {
            features: self.features.take(rows),
            outcome: self.outcome.clone(),
            target: self.target.take(rows),
            weights: self.weights().map(|weights| pick(weights, rows)),
            groups: self.groups().map(|groups| pick(groups, rows)),
            times: self.times().map(|times| pick(times, rows)),
            origins: pick(&self.origins, rows),
            weight_column: self.weight_column.clone(),
            group_column: self.group_column.clone(),
            whole: None,
            ..*self
        }
    }

    fn feature_names(&self) -> Vec<String> {
        self.features.columns().map(|column| column.name().to_owned()).collect()
    }

    fn with_only(&self, columns: &[usize]) -> Result<Self> {
        let mut positions = 0..;
        Ok(self.with_features(
            self.features.clone().retain(|_| positions.next().is_some_and(|at| columns.binary_search(&at).is_ok())),
        ))
    }

    fn with_column_from(&self, column: usize, sources: &[usize]) -> Result<Self> {
        let moved =
            self.features.columns().nth(column).ok_or_else(|| Error::usage(format!("there is no column {column}")))?;
        Ok(self.with_features(self.features.clone().with_column(moved.take(sources))?))
    }
}
