//! Bringing columns to a common scale.

use schuss_core::{
    Abilities, Archive, Choice, Error, Learner, Matrix, Model, Output, Params, Reach, Result, Rows, Run,
};

use super::output::{map_cells, require_embedding, without_overflow};
use super::sample::Sample;
use super::statistics::Describe;
use super::{Statistics, TRANSFORMER};
use crate::distributed::{Spread, needs_one_machine};

/// What a [`Scaler`] subtracts from a column, and what it then divides by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum ScaleBy {
    /// The mean, and the standard deviation.
    ZScore,
    /// Nothing, and the greatest distance from 0.
    Max,
    /// The minimum, and the range.
    Range,
    /// The mean, and the range.
    Mean,
    /// The median, and the distance between two quantiles.
    Robust,
}

/// Shifts and divides each column, so that all have about the same size.
///
/// Gaps are left out of the statistics and stay gaps. A column with no spread is not divided.
///
/// ```
/// use schuss_core::{Learner, Matrix, Model, Rows};
/// use schuss_learn::features::{ScaleBy, Scaler};
///
/// let x = Matrix::from_rows(&[[10.0], [20.0], [50.0]]);
/// let scaling = Scaler::new().method(ScaleBy::Range).fit(&Rows::new(x.view()))?;
/// assert_eq!(scaling.transform(&x)?.into_vec(), [0.0, 0.25, 1.0]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug, Params)]
#[params(name = "scale")]
pub struct Scaler {
    /// Which centre to subtract and which spread to divide by.
    #[param(default = ScaleBy::ZScore)]
    method: ScaleBy,
    /// Whether to subtract the centre. Without that, sparse input stays sparse.
    #[param(default = true)]
    centre: bool,
    /// Whether to divide by the spread.
    #[param(default = true)]
    divide: bool,
    /// For z-scores, whether the variance is over one row fewer than there are, as in the course.
    #[param(default = false)]
    sample_variance: bool,
    /// For robust scaling, the quantile at which the spread begins.
    #[param(default = 0.25, min = 0, max = 1)]
    low_quantile: f64,
    /// For robust scaling, the quantile at which the spread ends.
    #[param(default = 0.75, min = 0, max = 1)]
    high_quantile: f64,
}

impl Scaler {
    pub(crate) fn train_spread(&self, rows: &Spread<'_>) -> Result<Scaling> {
        if self.method == ScaleBy::Robust {
            return Err(needs_one_machine("robust scaling"));
        }
        let statistics = rows.ask(&Describe)?;
        self.scaling(self.measure(&statistics), statistics)
    }

    /// Each column's median, and the distance between its two quantiles.
    fn measure_robustly(&self, rows: &Rows<'_>, run: &Run) -> Result<Vec<(f64, f64)>> {
        Sample::map(rows, 0..rows.x().columns(), run, |_, sample| {
            let [low, median, high] =
                [self.low_quantile, 0.5, self.high_quantile].map(|share| sample.quantile(share).unwrap_or(0.0));
            let middle = Statistics { minimum: low, maximum: high, ..Statistics::default() };
            Ok((median, if middle.is_constant() { 0.0 } else { high - low }))
        })
    }

    /// Each column's centre and spread.
    fn measure(&self, statistics: &[Statistics]) -> Vec<(f64, f64)> {
        let measure = |column: &Statistics| match self.method {
            ScaleBy::Max => (0.0, column.size()),
            _ if column.is_constant() => (column.mean, 0.0),
            ScaleBy::Range => (column.minimum, column.maximum - column.minimum),
            ScaleBy::Mean => (column.mean, column.maximum - column.minimum),
            _ if self.sample_variance => (column.mean, column.deviation / (1.0 - 1.0 / column.weight).sqrt()),
            _ => (column.mean, column.deviation),
        };
        statistics.iter().map(measure).collect()
    }

    fn scaling(&self, measures: Vec<(f64, f64)>, statistics: Vec<Statistics>) -> Result<Scaling> {
        let too_light = |column: &Statistics| column.weight <= 1.0 && !column.is_constant();
        if self.method == ScaleBy::ZScore && self.sample_variance && statistics.iter().any(too_light) {
            return Err(Error::data("sample_variance counts a weight of 1 as one row, so the weights must total more"));
        }
        let chosen = |(centre, spread): (f64, f64)| {
            (if self.centre { centre } else { 0.0 }, if self.divide && spread > 0.0 { spread } else { 1.0 })
        };
        let (centres, spreads): (Vec<f64>, Vec<f64>) = measures.into_iter().map(chosen).unzip();
        if let Some(column) = spreads.iter().position(|spread| !spread.is_finite()) {
            return Err(Error::data(format!("the range of column {column} (counted from 0) is too large to hold")));
        }
        Ok(Scaling { centres, spreads, statistics })
    }
}

impl Learner for Scaler {
    type Model = Scaling;

    fn abilities(&self) -> Abilities {
        let reach = if self.method == ScaleBy::Robust { Reach::RowState } else { Reach::Sums };
        Abilities { sparse: !self.centre || self.method == ScaleBy::Max, reach, ..TRANSFORMER }
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Scaling>, run: &Run) -> Result<Scaling> {
        if self.low_quantile > self.high_quantile {
            return Err(Error::usage("low_quantile must not be above high_quantile"));
        }
        let statistics = Statistics::of(rows, run)?;
        let robust = self.method == ScaleBy::Robust;
        self.scaling(if robust { self.measure_robustly(rows, run)? } else { self.measure(&statistics) }, statistics)
    }
}

/// Gives `(x − centre) / spread` for each column.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    centres: Vec<f64>,
    spreads: Vec<f64>,
    statistics: Vec<Statistics>,
}

impl Scaling {
    /// The name of this model type in a model file.
    pub const KIND: &str = "column_scaling";

    /// What is subtracted from each column.
    pub fn centres(&self) -> &[f64] {
        &self.centres
    }

    /// What each column is then divided by.
    pub fn spreads(&self) -> &[f64] {
        &self.spreads
    }

    /// What each column held in training.
    pub fn statistics(&self) -> &[Statistics] {
        &self.statistics
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let columns: usize = archive.field("inputs")?;
        let (centres, spreads) = (archive.finite("centres", columns)?, archive.finite("spreads", columns)?);
        archive.require(columns > 0 && spreads.iter().all(|&spread| spread > 0.0), "a spread is not positive")?;
        Ok(Self {
            centres: centres.to_vec(),
            spreads: spreads.to_vec(),
            statistics: Statistics::load(archive, columns)?,
        })
    }

    fn map(&self, x: &Matrix<'_>, run: &Run, change: impl Fn(f64, f64, f64) -> f64 + Sync) -> Result<Matrix<'static>> {
        let keeps_zeros = self.centres.iter().all(|&centre| centre == 0.0);
        let cell = |column: usize, value| change(value, self.centres[column], self.spreads[column]);
        without_overflow(x, map_cells(x, keeps_zeros, run, cell)?, run)
    }
}

impl Model for Scaling {
    fn inputs(&self) -> usize {
        self.centres.len()
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        require_embedding(want)?;
        self.map(x, run, |value, centre, spread| (value - centre) / spread)
    }

    fn invert(&self, embedding: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        super::require_width(embedding, self.inputs())?;
        self.map(embedding, run, |value, centre, spread| value * spread + centre)
    }

    fn to_archive(&self) -> Archive {
        let archive = (Archive::new(Self::KIND).with_field("inputs", self.inputs()))
            .with_array("centres", self.centres.clone())
            .with_array("spreads", self.spreads.clone());
        Statistics::save(&self.statistics, archive)
    }
}
