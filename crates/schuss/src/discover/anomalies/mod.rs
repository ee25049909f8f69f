//! All of `schuss anomalies`: the strangest rows of a table, and why they are strange.

mod everywhere;
mod labelled;
mod reasons;
mod supervised;

use schuss_core::summary::{
    Anomalies, AnomalyDetails, Cause, Finding, FindingKind, ScoredRow, StrangeRow, ThresholdRule, count,
};
use schuss_core::{Error, Learner, Matrix, Model, Output, Result, Run};
use schuss_learn::anomaly::{AnomalyDetector, Detector, Method};
use schuss_table::recipe::Recipe;
use schuss_table::{Column, Kind, Table, TableFile, shorten};
use schuss_workflow::{Labelled, Pipeline};

use self::everywhere::Strangest;
use self::labelled::Labels;
use self::reasons::Witness;
use super::{Discovery, Unlabelled};
use crate::sample;

/// Fewer rows show nothing of what is usual.
const LEAST_ROWS: usize = 5;
/// With fewer rows than this, chance decides much of what looks strange.
const FEW_ROWS: usize = 30;
/// The most rows that are listed with their reasons, or that show which columns matter.
const MOST_EXPLAINED: usize = 1000;
/// The most anomalies and the most other rows in a plot.
const PLOTTED: [usize; 2] = [300, 1200];

/// Finds the strangest rows of a table, says why, and gives a model that scores new rows.
///
/// ```
/// use schuss::discover::FindAnomalies;
/// use schuss::table::{Column, Table};
///
/// let metres = (0..60).map(|row| if row == 40 { 172.0 } else { 1.5 + f64::from(row * 7 % 40) / 100.0 });
/// let table = Table::new("people", vec![Column::numbers("height", metres.collect())])?;
/// let summary = FindAnomalies::new().fit(&table)?.summary;
/// assert_eq!(summary.lines, [42]);
/// assert!(summary.strangest[0].reasons[0].message.starts_with("height is 172 (usually 1.5"));
/// # Ok::<(), schuss::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FindAnomalies {
    /// A column that marks known anomalies. It chooses the method and the threshold.
    pub labels: Option<String>,
    /// The method; with none, the labels choose or else [`Method::Combined`] is used.
    pub method: Option<Method>,
    /// The share of the rows to call anomalies; with none, those far beyond the rest.
    pub share: Option<f64>,
    /// How many of the strangest rows to list with their reasons, up to 1,000.
    pub top: usize,
}

impl Default for FindAnomalies {
    fn default() -> Self {
        Self { labels: None, method: None, share: None, top: 10 }
    }
}

impl FindAnomalies {
    /// Chooses everything itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Does the job on every core with seed 0.
    pub fn fit(&self, table: &Table) -> Result<Discovery<Anomalies>> {
        self.fit_with(table, &Run::new())
    }

    /// Does the job with the given threads, seed and sink.
    pub fn fit_with(&self, table: &Table, run: &Run) -> Result<Discovery<Anomalies>> {
        self.fit_file(&table.clone().into(), run)
    }

    /// The same for a table that need not fit in memory.
    pub fn fit_file(&self, file: &TableFile, run: &Run) -> Result<Discovery<Anomalies>> {
        self.check()?;
        let table = file.held();
        let Unlabelled { data, columns, mut findings } = Unlabelled::of_file(file, self.labels.as_deref().as_slice())?;
        let labels = self.labels.as_ref().map(|name| Labels::read(table, name, &mut findings, run)).transpose()?;
        let usual = labels.as_ref().map_or_else(|| data.clone(), |labels| labels.usual(&data, file));
        findings.extend(too_few_rows(table, usual.row_count())?);
        findings.extend(unwatched(table));

        run.progress("learning what is usual", 0, 1);
        let prepared = Pipeline::new(AnomalyDetector::new()).prepare(&usual, None, run)?;
        let mut x = prepared.recipe().apply(data.features(), run)?;
        let (method, detector, test) = match &labels {
            Some(labels) => {
                let methods = self.method.map_or(Method::ALL.to_vec(), |method| vec![method]);
                let (method, detector, test) = labels.choose(&methods, prepared.rows(), &x, run)?;
                findings.extend(labelled::no_signal(&test));
                (method, detector, Some(test))
            }
            None => {
                let method = self.method.unwrap_or(Method::Combined);
                (method, AnomalyDetector::new().method(method).fit_with(prepared.rows(), run)?, None)
            }
        };

        run.progress("scoring the rows", 0, 1);
        let (mut scores, mut order) = ranked(&detector, &x, run)?;
        let falling = Vec::from_iter(order.iter().map(|&row| scores[row]));
        let wanted = |rows: usize| self.share.map(|share| ((share * rows as f64).round() as usize).max(1));
        let (mut detector, threshold_rule) = match wanted(falling.len()) {
            Some(wanted) => {
                (detector.with_threshold(falling[wanted - 1].midpoint(falling[wanted])), ThresholdRule::Share)
            }
            None => (detector, if test.is_some() { ThresholdRule::Labels } else { ThresholdRule::Fence }),
        };
        let (mut shown, mut everywhere) = (table.clone(), None);
        if let Some(cache) = file.cache() {
            let mut all = Strangest::find(cache, (&data.feature_names(), prepared.recipe(), &detector), &falling, run)?;
            if let Some(threshold) = wanted(file.rows()).and_then(|wanted| all.cut_after(wanted)) {
                detector = detector.with_threshold(threshold);
            }
            shown = all.with_sample(cache, run)?;
            x = prepared.recipe().apply(&shown, run)?;
            (scores, order) = ranked(&detector, &x, run)?;
            findings.splice(..0, sample_findings(file, method, &all));
            everywhere = Some(all);
        }
        let anomalies = order.partition_point(|&row| scores[row] > detector.threshold());
        let scored =
            Scored { table: &shown, recipe: prepared.recipe(), x: &x, detector: &detector, scores, order, anomalies };
        let (anomalies, lines) = match &everywhere {
            Some(all) => (all.anomalies, all.rows.iter().take(all.anomalies).map(|row| row.2).collect()),
            None => (anomalies, scored.order[..anomalies].iter().map(|&row| table.lines()[row]).collect()),
        };
        let score_of_rank = |rank: usize| match everywhere.as_ref().and_then(|all| all.rows.get(rank - 1)) {
            Some(row) => row.0,
            None => falling[(rank - 1) * falling.len() / file.rows()],
        };

        let witness = Witness::new(usual.features(), prepared.rows().x(), &scored, self.top, run)?;
        let (causes, ids) = (witness.causes(), shown.columns().find(|column| column.kind() == Kind::Id));
        let summary = Anomalies {
            source: table.source().to_owned(),
            rows: file.rows(),
            columns,
            method: method.name(),
            model: method.description(),
            threshold: detector.threshold(),
            threshold_rule,
            anomalies,
            lines,
            id_column: ids.map(|column| column.name().to_owned()),
            strangest: self.strangest(&scored, &witness, ids)?,
            details: scored.details(&causes, file.rows(), score_of_rank, run)?,
            causes,
            labelled: test,
            findings,
        };
        Ok(Discovery { model: prepared.into_model(method.name(), detector, &usual, run)?, summary })
    }

    fn check(&self) -> Result<()> {
        match self.share {
            Some(_) if self.labels.is_some() => {
                Err(Error::usage("labels and a share would both set the threshold").with_help("give only one of them"))
            }
            Some(share) if !(share > 0.0 && share <= 0.5) => {
                Err(Error::usage(format!("the share of anomalies must be above 0 and at most 0.5, but it is {share}"))
                    .with_help("for one row in a hundred, give 0.01"))
            }
            _ if self.top > MOST_EXPLAINED => {
                Err(Error::usage(format!("at most {} rows can be listed with reasons", count(MOST_EXPLAINED)))
                    .with_help("`schuss predict --explain` explains every row"))
            }
            _ => Ok(()),
        }
    }

    fn strangest(&self, scored: &Scored<'_>, witness: &Witness<'_>, ids: Option<&Column>) -> Result<Vec<StrangeRow>> {
        let labels = self.labels.as_ref().map(|name| scored.table.column(name)).transpose()?;
        let describe = |(rank, &row): (usize, &usize)| {
            let [id, label] = [ids, labels].map(|column| column.filter(|column| !column.is_gap(row)));
            Ok(StrangeRow {
                line: scored.table.lines()[row],
                id: id.map(|column| shorten(&column.text(row), 80)),
                score: scored.scores[row],
                anomaly: rank < scored.anomalies,
                label: label.map(|column| shorten(&column.text(row), 80)),
                reasons: witness.reasons(rank)?,
            })
        };
        scored.order.iter().take(self.top).enumerate().map(describe).collect()
    }
}

/// Each row's score, and the rows with the strangest first.
fn ranked(detector: &Detector, x: &Matrix<'_>, run: &Run) -> Result<(Vec<f64>, Vec<usize>)> {
    let scores = detector.apply(Output::Scores, x, run)?.into_vec();
    let mut order: Vec<usize> = (0..scores.len()).collect();
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    Ok((scores, order))
}

fn sample_findings(file: &TableFile, method: Method, all: &Strangest) -> Vec<Finding> {
    let (done, rest) = match method {
        Method::Pca | Method::Forest | Method::Neighbors => ("The detector was trained", "It scored all of them"),
        _ => ("The detector was set up", "Its Gaussian learnt from all of them, and it scored them all"),
    };
    let message = format!(
        "Only the {} strangest rows have their lines listed. `schuss predict` flags all.",
        count(all.rows.len())
    );
    let cut_short = (all.anomalies > all.rows.len()).then(|| Finding::note(FindingKind::Sample, message));
    sample::finding(file, done, rest).into_iter().chain(cut_short).collect()
}

/// An error if `rows` are too few to learn from, and a note if they are hardly enough.
fn too_few_rows(table: &Table, rows: usize) -> Result<Option<Finding>> {
    if rows < LEAST_ROWS {
        return Err(Error::data(format!(
            "{}: it takes at least {LEAST_ROWS} ordinary rows to learn what is usual, and there are {rows}",
            table.source()
        )));
    }
    let message = format!("Only {rows} rows show what is usual, so chance decides much of what looks strange.");
    Ok((rows < FEW_ROWS).then(|| Finding::note(FindingKind::Inconclusive, message)))
}

/// A note on the constant columns, which are often a file's own stamp and so must not make every new row strange.
fn unwatched(table: &Table) -> Option<Finding> {
    let names: Vec<&str> = table.columns().filter(|column| column.kind() == Kind::Constant).map(Column::name).collect();
    let (first, others) = names.split_first()?;
    let subject = match others.len() {
        0 => format!("{first:?} is"),
        more => format!("{first:?} and {} more are", count(more)),
    };
    let message = format!(
        "{subject} constant, so the model will not notice a new row that differs there. If it should, give the kind with --kind."
    );
    Some(Finding::note(FindingKind::Reading, message).in_columns(names))
}

/// Every row of a table, with its features and its score.
struct Scored<'a> {
    table: &'a Table,
    recipe: &'a Recipe,
    x: &'a Matrix<'a>,
    detector: &'a Detector,
    scores: Vec<f64>,
    /// The rows, the strangest first.
    order: Vec<usize>,
    /// How many of them are above the threshold.
    anomalies: usize,
}

impl Scored<'_> {
    /// `score_of_rank` counts from 1 among `all` rows.
    fn details(
        &self,
        causes: &[Cause],
        all: usize,
        score_of_rank: impl Fn(usize) -> f64,
        run: &Run,
    ) -> Result<AnomalyDetails> {
        const RANKS: i32 = 150;
        let rows = all as f64;
        let mut ranks: Vec<f64> =
            (0..=RANKS).map(|step| rows.powf(f64::from(step) / f64::from(RANKS)).round()).collect();
        ranks.dedup();

        let parts = self.recipe.parts();
        let mut numbers = Vec::new();
        for Cause { column, .. } in causes {
            let is_number = self.table.column(column)?.kind() == Kind::Number;
            numbers.extend(parts.iter().position(|part| is_number && part.0 == column));
        }
        let view = numbers.first_chunk::<2>();
        let (anomalies, others) = self.order.split_at(self.anomalies);
        let mut sample = Vec::new();
        for (rows, most) in [anomalies, others].into_iter().zip(PLOTTED) {
            // The strangest of each kind are always among them.
            let (first, rest) = rows.split_at(rows.len().min(20));
            let drawn = run.rng(0).sample(rest.len(), most - first.len());
            sample.extend(first.iter().chain(drawn.iter().map(|&at| &rest[at])).map(|&row| ScoredRow {
                line: self.table.lines()[row],
                score: self.scores[row],
                place: view.map(|view| view.map(|at| self.x.get(row, at))).filter(|[x, y]| !x.is_nan() && !y.is_nan()),
            }));
        }
        Ok(AnomalyDetails {
            ranks: ranks.into_iter().map(|rank| [rank, score_of_rank(rank as usize)]).collect(),
            sample,
            view: view.map(|view| view.map(|feature| parts[feature].0.to_owned())),
        })
    }
}
