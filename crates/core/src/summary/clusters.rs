//! What `schuss cluster` found.

use serde::Serialize;

use super::{ColumnUse, Finding};

/// Everything that `schuss cluster` reports.
#[derive(Clone, Debug, Serialize)]
pub struct ClusterSummary {
    /// The table's file.
    pub source: String,
    /// The number of rows.
    pub rows: usize,
    /// How each column was read.
    pub columns: Vec<ColumnUse>,
    /// Whether the rows were compared by their words, and not by their other columns.
    pub documents: bool,
    /// How they were compared, in words.
    pub method: String,
    /// Each cluster, the largest first. Its place is the number that `predict` gives.
    pub clusters: Vec<Cluster>,
    /// How many clusters the rows suggest, and how sure that is.
    pub choice: ClusterChoice,
    /// The columns that differ most between the clusters, the most first.
    pub profiles: Vec<ClusterProfile>,
    /// Some rows on a plane.
    pub map: ClusterMap,
    /// What the user should know.
    pub findings: Vec<Finding>,
}

/// One cluster.
#[derive(Clone, Debug, Serialize)]
pub struct Cluster {
    /// Its number of rows.
    pub rows: usize,
    /// A few words for it.
    pub name: String,
    /// What sets it apart, in a sentence.
    pub description: String,
    /// The columns that set it apart, the most first.
    pub traits: Vec<ClusterTrait>,
    /// The words that set its documents apart, the most first.
    pub terms: Vec<String>,
    /// The rows nearest to its centre.
    pub typical: Vec<TypicalRow>,
    /// The mean silhouette of its rows in a sample, if that has any.
    pub silhouette: Option<f64>,
}

/// One way in which a cluster differs from the other rows.
#[derive(Clone, Debug, Serialize)]
pub struct ClusterTrait {
    /// The column.
    pub column: String,
    /// Such as "high income" or "plan: monthly".
    pub label: String,
    /// The figures, in the column's own units, such as "median 82,000 against 41,000".
    pub evidence: String,
    /// How well this alone tells the cluster from the other rows, from 0 to 1.
    pub strength: f64,
}

/// A row near a cluster's centre.
#[derive(Clone, Debug, Serialize)]
pub struct TypicalRow {
    /// Its line in the file.
    pub line: usize,
    /// The start of its text, or its name and its most telling cells.
    pub excerpt: String,
}

/// Whether the rows fall into groups, and whether their number is plain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// There are gaps between all the suggested clusters, and no other number fits nearly as well.
    Clear,
    /// There are real groups, but some overlap or another number fits too.
    Likely,
    /// Nothing tells the rows from a single cloud.
    NoGroups,
    /// There are too few rows to tell.
    Unknown,
}

/// The search for the number of clusters.
#[derive(Clone, Debug, Serialize)]
pub struct ClusterChoice {
    /// Whether the user set the number, which may then differ from the suggested one.
    pub given: bool,
    /// The number that fits best.
    pub suggested: usize,
    /// Other numbers that fit nearly as well.
    pub alternatives: Vec<usize>,
    /// How sure that is.
    pub verdict: Verdict,
    /// The verdict and its reasons, in a few whole sentences.
    pub message: String,
    /// The rows that the search used.
    pub rows: usize,
    /// Each number that was tried, from 2 up.
    pub trials: Vec<ClusterTrial>,
}

/// How well one number of clusters fits.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ClusterTrial {
    /// The number of clusters.
    pub clusters: usize,
    /// The inertia, as a share of that of one cluster.
    pub inertia: f64,
    /// How many times further the inertia's logarithm fell with the last cluster than with either of the next two.
    pub elbow: f64,
    /// The mean silhouette.
    pub silhouette: f64,
    /// The same for rows that are like these but have no groups.
    pub chance_silhouette: f64,
    /// The groups that are left when clusters with no gap between them are joined.
    pub separate: usize,
}

/// One column in each cluster.
#[derive(Clone, Debug, Serialize)]
pub struct ClusterProfile {
    /// The column's name.
    pub column: String,
    /// Its median, or its commonest value with that one's share, in all the rows.
    pub overall: String,
    /// The same in each cluster.
    pub values: Vec<String>,
    /// For each cluster, from −1 if its values are all below the other rows' to 1 if all above. For a
    /// category, how much commoner its commonest value is than in the other rows.
    pub contrasts: Vec<f64>,
}

/// A sample of the rows along their first two principal components.
#[derive(Clone, Debug, Serialize)]
pub struct ClusterMap {
    /// The share of the variance that lies along each axis.
    pub shares: [f64; 2],
    /// The places of each cluster's rows.
    pub points: Vec<Vec<[f64; 2]>>,
    /// The place of each cluster's centre.
    pub centres: Vec<[f64; 2]>,
}
