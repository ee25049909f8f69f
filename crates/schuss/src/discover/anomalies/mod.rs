//! All of `schuss anomalies`: the strangest rows of a table, and why they are strange.

mod labelled;
mod reasons;
mod supervised;

use schuss_core::summary::{
    Anomalies, AnomalyDetails, Cause, Finding, FindingKind, ScoredRow, StrangeRow, ThresholdRule, count,
};
use schuss_core::{Error, Learner, Matrix, Model, Output, Result, Run};
use schuss_learn::anomaly::{AnomalyDetector, Detector, Method};
use schuss_table::recipe::Recipe;
use schuss_table::{Column, Kind, Table, shorten};
use schuss_workflow::{Labelled, Pipeline};

use self::labelled::Labels;
use self::reasons::Witness;
use super::{Discovery, Unlabelled};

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
/// let summary = FindAnomalies::default().fit(&table, &schuss::Run::new())?.summary;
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
    /// Learns what is usual in `table`, and scores its rows.
    pub fn fit(&self, table: &Table, run: &Run) -> Result<Discovery<Anomalies>> {
        self.check()?;
        let Unlabelled { data, columns, mut findings } = Unlabelled::of(table, self.labels.as_deref().as_slice())?;
        let labels = self.labels.as_ref().map(|name| Labels::read(table, name, &mut findings, run)).transpose()?;
        let usual = labels.as_ref().map_or_else(|| data.clone(), |labels| data.subset(&labels.training));
        findings.extend(too_few_rows(table, usual.row_count())?);
        findings.extend(unwatched(table));

        run.progress("learning what is usual", 0, 1);
        let prepared = Pipeline::new(AnomalyDetector::new()).prepare(&usual, None, run)?;
        let x = prepared.recipe().apply(data.features(), run)?;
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
        let scores = detector.apply(Output::Scores, &x, run)?.into_vec();
        let mut order: Vec<usize> = (0..scores.len()).collect();
        order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let (detector, threshold_rule) = match self.share {
            Some(share) => {
                let wanted = ((share * order.len() as f64).round() as usize).max(1);
                let threshold = scores[order[wanted - 1]].midpoint(scores[order[wanted]]);
                (detector.with_threshold(threshold), ThresholdRule::Share)
            }
            None => (detector, if test.is_some() { ThresholdRule::Labels } else { ThresholdRule::Fence }),
        };
        let anomalies = order.partition_point(|&row| scores[row] > detector.threshold());
        let scored = Scored { table, recipe: prepared.recipe(), x: &x, detector: &detector, scores, order, anomalies };

        let witness = Witness::new(usual.features(), prepared.rows().x(), &scored, self.top, run)?;
        let (causes, ids) = (witness.causes(), table.columns().find(|column| column.kind() == Kind::Id));
        let summary = Anomalies {
            source: table.source().to_owned(),
            rows: table.rows(),
            columns,
            method: method.name(),
            model: method.description(),
            threshold: detector.threshold(),
            threshold_rule,
            anomalies,
            lines: scored.order[..anomalies].iter().map(|&row| table.lines()[row]).collect(),
            id_column: ids.map(|column| column.name().to_owned()),
            strangest: self.strangest(&scored, &witness, ids)?,
            details: scored.details(&causes, run)?,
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
    fn details(&self, causes: &[Cause], run: &Run) -> Result<AnomalyDetails> {
        const RANKS: i32 = 150;
        let rows = self.order.len() as f64;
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
            ranks: ranks.into_iter().map(|rank| [rank, self.scores[self.order[rank as usize - 1]]]).collect(),
            sample,
            view: view.map(|view| view.map(|feature| parts[feature].0.to_owned())),
        })
    }
}
