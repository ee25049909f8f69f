//! `schuss cluster`: segments in a table, or topics in documents.

mod chance;
mod choice;
mod gaps;
mod portraits;
mod space;
mod topics;
mod traits;

use schuss_core::summary::{ClusterMap, ClusterSummary, Finding, FindingKind, Verdict, count};
use schuss_core::{Error, Learner, Matrix, Model, Output, Pages, Result, Rows, Run};
use schuss_learn::cluster::Centroids;
use schuss_learn::decompose::Pca;
use schuss_table::{Table, TableFile};

use self::choice::Search;
use self::space::Space;
use super::{Discovery, Unlabelled};
use crate::sample;

/// What rows are compared by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterBy {
    /// Their numbers, categories and dates.
    Columns,
    /// The words of their texts.
    Text,
}

impl ClusterBy {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Columns, Self::Text];

    /// Its name in options.
    pub fn name(self) -> &'static str {
        if self == Self::Text { "text" } else { "columns" }
    }
}

/// Groups a table's rows by k-means, says how many groups they suggest, and describes each.
///
/// ```
/// use schuss::discover::FindClusters;
/// use schuss::table::{Column, Table};
///
/// let ages = (0..80).map(|row| f64::from(20 + row % 2 * 40) + f64::from(row) / 16.0).collect();
/// let table = Table::new("guests", vec![Column::numbers("age", ages)])?;
/// let found = FindClusters::new().fit(&table)?;
/// assert_eq!(found.summary.clusters.len(), 2);
/// # Ok::<(), schuss::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct FindClusters {
    /// The number of clusters; without it, the one that fits best.
    pub clusters: Option<usize>,
    /// What rows are compared by; without it, their text if that is most of the table.
    pub by: Option<ClusterBy>,
}

impl FindClusters {
    /// The most clusters that can be asked for.
    pub const MOST_CLUSTERS: usize = 1000;

    /// Chooses everything itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes so many clusters.
    #[must_use]
    pub fn clusters(self, clusters: usize) -> Self {
        Self { clusters: Some(clusters), ..self }
    }

    /// Compares rows by these columns.
    #[must_use]
    pub fn by(self, by: ClusterBy) -> Self {
        Self { by: Some(by), ..self }
    }

    /// Does the job on every core with seed 0.
    pub fn fit(&self, table: &Table) -> Result<Discovery<ClusterSummary>> {
        self.fit_with(table, &Run::new())
    }

    /// Does the job with the given threads, seed and sink.
    pub fn fit_with(&self, table: &Table, run: &Run) -> Result<Discovery<ClusterSummary>> {
        self.fit_file(&table.clone().into(), run)
    }

    /// The same for a table that need not fit in memory.
    pub fn fit_file(&self, file: &TableFile, run: &Run) -> Result<Discovery<ClusterSummary>> {
        let (table, on_sample) = (file.held(), &sample::run_within_budget(file, run));
        if let Some(asked) = self.clusters.filter(|asked| !(1..=Self::MOST_CLUSTERS).contains(asked)) {
            let most = count(Self::MOST_CLUSTERS);
            return Err(Error::usage(format!("the number of clusters must be from 1 to {most}, not {asked}")));
        }
        let Unlabelled { data, mut columns, mut findings } = Unlabelled::of_file(file, &[])?;
        let rest = "Their centres and sizes are those of all of them";
        findings.splice(..0, sample::finding(file, "The clusters were chosen and described", rest));
        run.progress("preparing rows", 0, 1);
        let space = Space::new(&data, self.by, run)?;
        space.require_distinct(self.clusters, table)?;

        let search = Search::new(&space, on_sample)?;
        let choice = search.choice(self.clusters);
        let wanted = self.clusters.unwrap_or(choice.suggested);
        run.progress("clustering all rows", 0, 1);
        let (mut centroids, all) =
            (best_centroids(&space, wanted, search.centroids(wanted), on_sample)?, space.paged(run)?);
        if let Some(all) = &all {
            centroids = space.learner(wanted).fit_from(all, Some(&centroids), run)?;
        }
        let centroids = centroids.largest_first();

        let members = Members::of(&space, &centroids, run)?;
        let shown = space.rows.x().take(search.judged());
        let shown_clusters: Vec<u32> = search.judged().iter().map(|&row| members.clusters[row]).collect();
        let silhouettes =
            schuss_learn::cluster::silhouettes(&shown, &[&shown_clusters], space.distance(), run)?.remove(0);
        let (mut clusters, profiles) = portraits::describe(table, data.features(), &space, &members, run);
        for (number, cluster) in (0..).zip(&mut clusters) {
            let own = || silhouettes.iter().zip(&shown_clusters).filter(|pair| *pair.1 == number).map(|pair| pair.0);
            cluster.silhouette = (own().count() > 0).then(|| own().sum::<f64>() / own().count() as f64);
        }
        if let Some(pages) = all.as_ref().and_then(Rows::pages) {
            clusters
                .iter_mut()
                .zip(sizes(pages, &centroids, run)?)
                .for_each(|(cluster, size)| cluster.rows = size as usize);
        }

        columns.iter_mut().for_each(|column| column.used = space.data.features().column(&column.name).is_ok());
        findings.extend(space.findings(data.features()));
        if choice.verdict == Verdict::NoGroups {
            findings.insert(0, Finding::problem(FindingKind::NoGroups, &choice.message));
        }
        findings.sort_by_key(|finding| finding.severity);
        let summary = ClusterSummary {
            source: table.source().to_owned(),
            rows: file.rows(),
            columns,
            documents: space.is_text(),
            method: space.method(),
            map: map(shown, &shown_clusters, &centroids, run)?,
            clusters,
            choice,
            profiles,
            findings,
        };
        Ok(Discovery { model: space.into_model(centroids, run)?, summary })
    }
}

/// The best of going on from the search's centres and of as many new starts as the rows allow.
fn best_centroids(space: &Space, clusters: usize, start: Option<&Centroids>, run: &Run) -> Result<Centroids> {
    const WORK: usize = 200_000_000;
    const MOST_RESTARTS: usize = 24;
    let restarts = (WORK / space.rows.x().stored().max(1) / clusters).clamp(1, MOST_RESTARTS);
    let learner = space.learner(clusters).restarts(restarts).max_iterations(1000);
    let fresh = learner.fit_with(&space.rows, run)?;
    let continued = start.map(|start| learner.fit_from(&space.rows, Some(start), run)).transpose()?;
    Ok(continued.filter(|continued| continued.inertia() < fresh.inertia()).unwrap_or(fresh))
}

/// The number of rows on the pages that are nearest to each centre.
fn sizes(pages: &Pages, centroids: &Centroids, run: &Run) -> Result<Vec<f64>> {
    let add = |page: &Rows<'_>, sizes: &mut Vec<f64>, run: &Run| {
        let clusters = centroids.apply(Output::Prediction, page.x(), run)?.into_vec();
        clusters.into_iter().for_each(|cluster| sizes[cluster as usize] += 1.0);
        Ok(())
    };
    pages.sweep(run, || vec![0.0; centroids.clusters()], add)
}

/// Where each row belongs.
struct Members {
    count: usize,
    clusters: Vec<u32>,
    distances: Vec<f64>,
}

impl Members {
    fn of(space: &Space, centroids: &Centroids, run: &Run) -> Result<Self> {
        const BATCH: usize = 4096;
        let x = space.rows.x();
        let clusters = centroids.apply(Output::Prediction, x, run)?.into_vec();
        let all: Vec<usize> = (0..x.rows()).collect();
        let distances = run.try_map(all.chunks(BATCH), |rows| {
            let to_each = centroids.apply(Output::Embedding, &x.take(rows), run)?;
            Ok(rows.iter().enumerate().map(|(i, &row)| to_each.get(i, clusters[row] as usize)).collect::<Vec<_>>())
        })?;
        let clusters = clusters.into_iter().map(|cluster| cluster as u32).collect();
        Ok(Self { count: centroids.clusters(), clusters, distances: distances.concat() })
    }

    fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.count];
        self.clusters.iter().for_each(|&cluster| sizes[cluster as usize] += 1);
        sizes
    }
}

fn map(shown: Matrix<'_>, clusters: &[u32], centroids: &Centroids, run: &Run) -> Result<ClusterMap> {
    let rows = Rows::new(shown);
    let plane = Pca::new().components(Some(rows.x().columns().min(2))).fit_with(&rows, run)?;
    let pair = |values: &[f64]| [0, 1].map(|axis| values.get(axis).map_or(0.0, |value| (value * 1e4).round() / 1e4));
    let places = |x: &Matrix<'_>| -> Result<Vec<[f64; 2]>> {
        Ok(plane.apply(Output::Embedding, x, run)?.into_vec().chunks(plane.dimensions()).map(pair).collect())
    };
    let mut points: Vec<Vec<[f64; 2]>> = vec![Vec::new(); centroids.clusters()];
    places(rows.x())?.into_iter().zip(clusters).for_each(|(place, &cluster)| points[cluster as usize].push(place));
    let mut centres = places(&Matrix::new(centroids.clusters(), centroids.inputs(), centroids.centres())?)?;
    // A centre for the cosine has length 1, which would put it far outside its rows.
    for (centre, own) in centres.iter_mut().zip(&points).filter(|(_, own)| !own.is_empty()) {
        *centre = pair(&[0, 1].map(|axis| own.iter().map(|place| place[axis]).sum::<f64>() / own.len() as f64));
    }
    Ok(ClusterMap { shares: pair(&plane.variance_shares()), points, centres })
}
