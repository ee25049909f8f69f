//! The points that stand for a table's rows, so that near points are alike rows.

use std::collections::HashSet;

use schuss_core::summary::{Finding, FindingKind, count};
use schuss_core::{AnyModel, Error, Learner, Matrix, Model, Output, Result, Rows, Run};
use schuss_kernels::dense::dot;
use schuss_learn::cluster::{Centroids, Distance, KMeans};
use schuss_learn::decompose::{Projection, TruncatedSvd};
use schuss_learn::features::{ScaleBy, Scaler, Scaling};
use schuss_table::recipe::{Meaning, Numbers};
use schuss_table::{Cells, Column, Kind, Table};
use schuss_workflow::diagnose::{agreeing, listed};
use schuss_workflow::{ChainModel, Dataset, Pipeline, Prepared, TableModel};

use super::ClusterBy;

/// Rows are documents if they have so many words for each other column.
const WORDS_PER_COLUMN: f64 = 4.0;
/// Documents are placed along one direction for so many of them, within these limits.
const DOCUMENTS_PER_DIRECTION: usize = 10;
const DIRECTIONS: std::ops::RangeInclusive<usize> = 12..=100;

pub(super) struct Space {
    /// The columns that rows are compared by.
    pub data: Dataset,
    pub prepared: Prepared,
    pub documents: Option<Documents>,
    /// Each row's place. A document with no known word has weight 0.
    pub rows: Rows<'static>,
}

/// The way from documents' TF-IDF to their places.
pub(super) struct Documents {
    /// With several text columns, what gives each a say by its number of words.
    balance: Option<Scaling>,
    /// The balanced TF-IDF of each row.
    pub words: Matrix<'static>,
    latent: Projection,
    centring: Scaling,
}

impl Documents {
    fn place(prepared: &Prepared, texts: &[&Column], run: &Run) -> Result<(Self, Rows<'static>)> {
        // Each column's TF-IDF has length 1, so a word of a title would outweigh a paragraph.
        let mut spreads = Vec::new();
        for column in prepared.recipe().meanings().chunk_by(|a, b| a.0 == b.0) {
            let words = texts.iter().find(|text| text.name() == column[0].0).map_or(1.0, |text| mean_words(text));
            spreads.extend(vec![words.max(1.0).sqrt().recip(); column.len()]);
        }
        let is_even = spreads.iter().all(|&spread| spread == spreads[0]);
        let spreads = Rows::new(Matrix::new(1, spreads.len(), spreads)?);
        let balance = (!is_even).then(|| Scaler::new().method(ScaleBy::Max).fit_with(&spreads, run)).transpose()?;
        let words = match &balance {
            Some(balance) => balance.apply(Output::Embedding, prepared.rows().x(), run)?,
            None => prepared.rows().x().clone(),
        };
        let (latent, centring, rows) = latent_places(&words, run)?;
        Ok((Self { balance, words, latent, centring }, rows))
    }
}

impl Space {
    pub fn new(all: &Dataset, by: Option<ClusterBy>, run: &Run) -> Result<Self> {
        let (table, source) = (all.features(), all.features().source());
        let (texts, others): (Vec<&Column>, Vec<&Column>) =
            table.columns().partition(|column| column.kind() == Kind::Text);
        let is_wordy = texts.iter().map(|text| mean_words(text)).sum::<f64>() >= WORDS_PER_COLUMN * others.len() as f64;
        let prepare = |left_out: &[&Column]| {
            let data = all.clone().without(&left_out.iter().map(|column| column.name()).collect::<Vec<_>>());
            let pipeline = Pipeline { numbers: Numbers::Balanced, ..Pipeline::new(KMeans::new()) };
            let prepared = pipeline.prepare(&data, None, run)?;
            Ok::<_, Error>((!prepared.recipe().meanings().is_empty()).then_some((data, prepared)))
        };
        if by.map_or(is_wordy, |by| by == ClusterBy::Text) {
            if let Some((data, prepared)) = prepare(&others)? {
                let (documents, rows) = Documents::place(&prepared, &texts, run)?;
                return Ok(Self { data, prepared, documents: Some(documents), rows });
            }
            if texts.is_empty() {
                return Err(Error::data(format!("{source} has no text column to cluster by"))
                    .with_help("say which column is text with --kind COL=text"));
            }
            if by.is_some() || others.is_empty() {
                return Err(Error::data(format!("{source}: the texts share no telling word, so none is like another"))
                    .with_help("a word counts if it is in several texts, but not in most"));
            }
        }
        let (data, prepared) = prepare(&texts)?.ok_or_else(|| {
            Error::data(format!("{source} has no column of numbers, categories or dates that varies"))
                .with_help("to cluster its texts, use --by text")
        })?;
        Ok(Self { data, rows: prepared.rows().clone().with_pages(None), prepared, documents: None })
    }

    /// The places, standing for those of all rows, if these are a sample.
    pub fn paged(&self, run: &Run) -> Result<Option<Rows<'_>>> {
        let Some(pages) = self.prepared.rows().pages() else { return Ok(None) };
        let Some(Documents { balance, latent, centring, .. }) = &self.documents else {
            return Ok(Some(self.rows.held().with_pages(Some(pages.clone()))));
        };
        let (balance, latent, centring) = (balance.clone(), latent.clone(), centring.clone());
        let place = move |page: Rows<'static>, run: &Run| {
            let balanced =
                balance.as_ref().map(|balance| balance.apply(Output::Embedding, page.x(), run)).transpose()?;
            let rows = with_words(latent.apply(Output::Embedding, balanced.as_ref().unwrap_or(page.x()), run)?)?;
            rows.with_features(centring.apply(Output::Embedding, rows.x(), run)?)
        };
        Ok(Some(self.rows.held().with_pages(Some(pages.map(place).spooled(run)?.recounted(run)?))))
    }

    pub fn is_text(&self) -> bool {
        self.documents.is_some()
    }

    pub fn distance(&self) -> Distance {
        if self.is_text() { Distance::Cosine } else { Distance::Euclidean }
    }

    pub fn learner(&self, clusters: usize) -> KMeans {
        KMeans::new().clusters(clusters).distance(self.distance())
    }

    /// Each feature's column, and what it says of it.
    pub fn meanings(&self) -> Vec<(&str, Meaning)> {
        self.prepared.recipe().meanings()
    }

    /// The first rows with weight that differ from each other, up to `most` of them.
    pub fn distinct(&self, candidates: impl Iterator<Item = usize>, most: usize) -> Vec<usize> {
        let (mut seen, mut buffer) = (HashSet::new(), Vec::<f64>::new());
        let is_new = |&row: &usize| {
            let cells = self.rows.x().dense_block(row..row + 1, &mut buffer).iter();
            self.rows.weight(row) > 0.0 && seen.insert(cells.map(|cell| (cell + 0.0).to_bits()).collect::<Vec<_>>())
        };
        candidates.filter(is_new).take(most).collect()
    }

    /// Refuses rows that are too much alike for the `asked` number of clusters, or for two.
    pub fn require_distinct(&self, asked: Option<usize>, table: &Table) -> Result<()> {
        let (needed, source) = (asked.unwrap_or(0).max(2), table.source());
        let among = if self.is_text() { "by their words" } else { "in the columns that are compared" };
        match self.distinct(0..self.rows.len(), needed).len() {
            found if found == needed => Ok(()),
            ..=1 => Err(Error::data(format!("{source}: the rows are all alike {among}, so there is nothing to group"))),
            found => Err(Error::data(format!(
                "{source} has only {found} distinct rows {among}, which is too few for {needed} clusters"
            ))
            .with_help(format!("ask for {found} or fewer, or leave the number to be chosen"))),
        }
    }

    pub fn method(&self) -> String {
        match &self.documents {
            Some(Documents { latent, .. }) => format!(
                "k-means by the cosine, on the {} main directions of the TF-IDF of {} words",
                latent.dimensions(),
                count(latent.inputs()),
            ),
            None => "k-means, with each column scaled to a like spread and extreme numbers drawn in".to_owned(),
        }
    }

    /// What was left out of the comparison, which could have used any of `all` these columns.
    pub fn findings(&self, all: &Table) -> Vec<Finding> {
        let unused = all.columns().map(Column::name).filter(|name| self.data.features().column(name).is_err());
        let (unused, mut findings): (Vec<&str>, _) = (unused.collect(), Vec::new());
        if !unused.is_empty() {
            let (names, plays) = (listed(&unused), agreeing(unused.len(), "plays", "play"));
            let message = match self.is_text() {
                true => format!(
                    "The rows are compared by their words, so {names} {plays} no part but to describe the clusters. \
                     To compare the other columns instead, use --by columns."
                ),
                false => format!("{names} {plays} no part. To compare the rows by their words instead, use --by text."),
            };
            findings.push(Finding::note(FindingKind::Reading, message).in_columns(unused));
        }
        let wordless: Vec<usize> =
            (0..self.rows.len()).filter(|&row| self.rows.weight(row) == 0.0).map(|row| all.lines()[row]).collect();
        if !wordless.is_empty() {
            let message = format!(
                "{} {} no word that others share. Such a row is far from every centre, and its cluster means nothing.",
                count(wordless.len()),
                agreeing(wordless.len(), "row has", "rows have"),
            );
            findings.push(Finding::note(FindingKind::Inconclusive, message).on_lines(wordless));
        }
        findings
    }

    pub fn into_model(self, centroids: Centroids, run: &Run) -> Result<TableModel> {
        match self.documents {
            Some(Documents { balance, latent, centring, .. }) => {
                let steps =
                    balance.map(AnyModel::new).into_iter().chain([AnyModel::new(latent), AnyModel::new(centring)]);
                self.prepared.into_model("kmeans", ChainModel::of(steps, centroids), &self.data, run)
            }
            None => self.prepared.into_model("kmeans", centroids, &self.data, run),
        }
    }
}

/// Latent semantic analysis: documents along the main directions of their `words`, at length 1.
///
/// They are seen from the mean document, so that the words that all share draw none together.
pub(super) fn latent_places(words: &Matrix<'_>, run: &Run) -> Result<(Projection, Scaling, Rows<'static>)> {
    let directions = (words.rows() / DOCUMENTS_PER_DIRECTION).clamp(*DIRECTIONS.start(), *DIRECTIONS.end());
    let latent = TruncatedSvd::new().components(directions).unit_rows(true).fit_with(&Rows::new(words.view()), run)?;
    let rows = with_words(latent.apply(Output::Embedding, words, run)?)?;
    let (height, width) = (rows.len(), rows.x().columns());
    let centring = Scaler::new().divide(false).fit_with(&rows, run)?;
    let mut values = centring.apply(Output::Embedding, rows.x(), run)?.into_vec();
    for row in values.chunks_exact_mut(width) {
        let length = dot(row, row).sqrt().max(f64::MIN_POSITIVE);
        row.iter_mut().for_each(|value| *value /= length);
    }
    Ok((latent, centring, rows.with_features(Matrix::new(height, width, values)?)?))
}

/// The documents at these places, with no weight for those that have no known word.
fn with_words(places: Matrix<'static>) -> Result<Rows<'static>> {
    let has_words = |row| f64::from((0..places.columns()).any(|column| places.get(row, column) != 0.0));
    let weights: Vec<f64> = (0..places.rows()).map(has_words).collect();
    Rows::new(places).with_weights(weights)
}

fn mean_words(column: &Column) -> f64 {
    const SAMPLE: usize = 2000;
    let Cells::Labels { codes, levels } = column.cells() else { return 0.0 };
    let sample = codes.iter().step_by(codes.len().div_ceil(SAMPLE));
    let words =
        sample.clone().filter_map(|&code| levels.get(code as usize)).map(|text| text.split_whitespace().count());
    words.sum::<usize>() as f64 / sample.len() as f64
}
