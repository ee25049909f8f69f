//! What `schuss reduce` and `schuss separate` report.

use serde::Serialize;

use super::{ColumnUse, Finding};

/// Everything that `schuss reduce` reports.
#[derive(Clone, Debug, Serialize)]
pub struct Reduction {
    /// The table's file.
    pub source: String,
    /// The number of rows.
    pub rows: usize,
    /// How each column was read.
    pub columns: Vec<ColumnUse>,
    /// What is worth knowing.
    pub findings: Vec<Finding>,
    /// The number of features that the columns became.
    pub features: usize,
    /// The number of components that the model keeps.
    pub components: usize,
    /// The share of the features' variance that those hold.
    pub variance_kept: f64,
    /// Each component's share of the variance, and that of a few more that are not kept.
    pub variance_shares: Vec<f64>,
    /// For each of the first components that are kept, its greatest loadings, greatest first.
    pub loadings: Vec<Vec<Loading>>,
    /// How much of each column survives, least first.
    pub columns_kept: Vec<ColumnKept>,
    /// Some rows in the first components.
    #[serde(skip)]
    pub view: View,
}

/// The weight of one feature in a component. The squares of all of them add up to 1.
#[derive(Clone, Debug, Serialize)]
pub struct Loading {
    /// The feature, as a person would name it.
    pub feature: String,
    /// The column that it comes from.
    pub column: String,
    /// Its weight.
    pub loading: f64,
}

/// How well the components rebuild one column.
#[derive(Clone, Debug, Serialize)]
pub struct ColumnKept {
    /// The column.
    pub column: String,
    /// The share of its features' variance that the components hold.
    pub share: f64,
}

/// A sample of the rows in up to three components.
#[derive(Clone, Debug, Default)]
pub struct View {
    /// How many of each point's coordinates are real; the others are 0.
    pub dimensions: usize,
    /// The column that the rows are grouped by, if any.
    pub colour: Option<String>,
    /// Each group's label and points.
    pub groups: Vec<(String, Vec<[f64; 3]>)>,
}

/// Everything that `schuss separate` reports.
#[derive(Clone, Debug, Serialize)]
pub struct Unmixing {
    /// The samples in each second.
    pub rate: u32,
    /// The samples in each channel and each source.
    pub samples: usize,
    /// The channels that were given.
    pub channels: Vec<Channel>,
    /// The sources that were found, loudest first.
    pub sources: Vec<Source>,
    /// The steps that the search took.
    pub iterations: usize,
    /// What is worth knowing.
    pub findings: Vec<Finding>,
}

/// One microphone's signal.
#[derive(Clone, Debug, Serialize)]
pub struct Channel {
    /// Its file, with its number if that holds several.
    pub name: String,
    /// The least and greatest sample in each of some equal stretches.
    #[serde(skip)]
    pub outline: Vec<[f64; 2]>,
}

/// One separated signal.
#[derive(Clone, Debug, Serialize)]
pub struct Source {
    /// The name of its file.
    pub file: String,
    /// Its share of the channels' power.
    pub share: f64,
    /// Its excess kurtosis: 0 for Gaussian noise, above for speech, below for a steady tone.
    pub kurtosis: f64,
    /// Whether Gaussian noise could well have that kurtosis.
    pub gaussian: bool,
    /// The factor by which its file's samples appear in each channel.
    pub mixing: Vec<f64>,
    /// Its share of each channel's power.
    pub channel_shares: Vec<f64>,
    /// The least and greatest sample in each of some equal stretches.
    #[serde(skip)]
    pub outline: Vec<[f64; 2]>,
}
