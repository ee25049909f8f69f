//! The detector for tables as they come.

use std::sync::Arc;

use schuss_core::{Abilities, Choice, Learner, Matrix, Params, Result, Rows, Run};

use super::consensus::{Consensus, Measures};
use super::detector::SCORED_ROWS;
use super::encoded::Encoded;
use super::encoding::Encoding;
use super::reshaping::Reshaped;
use super::sampling::sample;
use super::threshold::Ranked;
use super::{Covariance, DETECTOR, Detector, FENCE, Gaussian, IsolationForest, NeighborDistance, Reconstruction};
use crate::features::refuse_infinity;

/// With more features than this, Gaussians leave out their correlations.
const MOST_CORRELATED: usize = 600;
/// The rows for each feature that it takes to learn their correlations.
const ROWS_PER_CORRELATED: usize = 4;
/// The share of rows that a Gaussian does not learn from, in case they are anomalies.
const TRIM: f64 = 0.1;
/// The combination compares a row with the nearest twentieth of so many, so that only a larger group hides itself.
const CROWD: usize = 1000;

/// What an [`AnomalyDetector`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Method {
    /// The mean of an isolation forest, the distance to a wide circle of neighbours and a multivariate Gaussian.
    Combined,
    /// A Gaussian for each feature.
    Gaussian,
    /// One Gaussian of all features, with their correlations.
    Multivariate,
    /// A Gaussian for each feature, once it is bent to be more Gaussian.
    ReshapedGaussian,
    /// One Gaussian of all features, once they are bent to be more Gaussian.
    ReshapedMultivariate,
    /// What the principal components fail to reconstruct.
    Pca,
    /// An isolation forest.
    Forest,
    /// The distance to the ten nearest rows.
    Neighbors,
}

impl Method {
    /// Every method, the default first.
    pub const ALL: [Self; 8] = [
        Self::Combined,
        Self::Gaussian,
        Self::Multivariate,
        Self::ReshapedGaussian,
        Self::ReshapedMultivariate,
        Self::Pca,
        Self::Forest,
        Self::Neighbors,
    ];

    /// Its name in options and JSON.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// What it is, in a sentence.
    pub fn description(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Combined => ("combined", "an isolation forest, neighbour distance and a Gaussian, averaged"),
            Self::Gaussian => ("gaussian", "a Gaussian for each column"),
            Self::Multivariate => ("multivariate", "one Gaussian of all columns"),
            Self::ReshapedGaussian => ("reshaped_gaussian", "a Gaussian for each column, made more Gaussian first"),
            Self::ReshapedMultivariate => ("reshaped_multivariate", "one Gaussian of columns made more Gaussian first"),
            Self::Pca => ("pca", "what the principal components fail to rebuild"),
            Self::Forest => ("forest", "an isolation forest"),
            Self::Neighbors => ("neighbors", "the distance to the nearest rows"),
        }
    }
}

/// Finds strange rows among numbers in any units, categories and gaps.
///
/// An extreme number, a rare category, a gap where there seldom is one and an unusual combination
/// all raise a row's score. It is about 0 for the median row and 1 at the 90th percentile,
/// whatever the method. The model's size and its time for a row do not grow with the rows.
#[derive(Clone, Debug, Params)]
#[params(name = "anomalies")]
pub struct AnomalyDetector {
    /// What is measured.
    #[param(default = Method::Combined)]
    method: Method,
    /// The share of the training rows that are anomalies; with none, those that score above 2.5.
    #[param(default = None, min = 0, max = 0.5)]
    share: Option<f64>,
}

impl Learner for AnomalyDetector {
    type Model = Detector;

    fn abilities(&self) -> Abilities {
        Abilities { sparse: false, missing: true, categories: true, ..DETECTOR }
    }

    fn takes_pages(&self) -> bool {
        true
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&Detector>, run: &Run) -> Result<Detector> {
        refuse_infinity(rows.x(), run)?;
        let (pages, rows) = (rows.pages(), &rows.held());
        let (encoding, x) = (Encoding::fit(rows, run)?, sample(rows, SCORED_ROWS, run.rng(0)));
        let correlated = if encoding.width() <= MOST_CORRELATED { Covariance::Full } else { Covariance::Diagonal };
        let (unfilled, noise) = (Rows::new(encoding.apply(&x, None)?), encoding.noise(x.rows()));
        let filler = Gaussian::new().covariance(correlated).trim(TRIM).density(&unfilled, &noise, run)?;
        let features = encoding.apply(&x, Some(&filler))?;
        // The combination does not bet on correlations that so few rows cannot show.
        let too_few = self.method == Method::Combined && x.rows() < ROWS_PER_CORRELATED * encoding.width();
        let shape = if too_few { Covariance::Diagonal } else { correlated };
        let pages = pages.map(|pages| {
            let (encoding, filler) = (encoding.clone(), filler.clone());
            pages.map(move |page, _| page.with_features(encoding.apply(page.x(), Some(&filler))?))
        });
        let learn = |x: Matrix<'_>| {
            // A part of the sample is learnt from only to score the rest of it.
            let pages = pages.clone().filter(|_| x.rows() == features.rows());
            self.measures(&Rows::new(x).with_pages(pages), encoding.numbers(), &noise, shape, run)
        };
        let (consensus, scores) = Consensus::fit(learn, &features, run)?;
        let scores = Ranked::new(scores);
        let threshold = self.share.map_or(FENCE, |share| scores.quantile(1.0 - share));
        let measure = Encoded { encoding, filler, measure: Arc::new(consensus) };
        Ok(Detector::new(Arc::new(measure), threshold, scores.quantile(0.5)))
    }
}

impl AnomalyDetector {
    /// The method's measures of encoded rows, whose first features are `numbers`. Gaussians add this
    /// `noise`, and one of all features has the covariance `shape`.
    fn measures(
        &self,
        rows: &Rows<'_>,
        numbers: usize,
        noise: &[f64],
        shape: Covariance,
        run: &Run,
    ) -> Result<Measures> {
        let gaussian = |shape, rows: &Rows<'_>| Gaussian::new().covariance(shape).trim(TRIM).density(rows, noise, run);
        let reshaped = |shape| Reshaped::fit(rows, numbers.max(1), |bent| gaussian(shape, bent), run);
        let held = &rows.held();
        let forest = || IsolationForest::new().trees(200).grow(held, &run.part(0));
        let crowd = |neighbors, kept| NeighborDistance::new().neighbors(neighbors).kept_rows(kept).gather(held, run);
        Ok(match self.method {
            Method::Combined => {
                let circle = (rows.len().min(CROWD) / 20).max(3);
                vec![Arc::new(forest()?), Arc::new(crowd(circle, CROWD)?), Arc::new(gaussian(shape, rows)?)]
            }
            Method::Gaussian => vec![Arc::new(gaussian(Covariance::Diagonal, rows)?)],
            Method::Multivariate => vec![Arc::new(gaussian(shape, rows)?)],
            Method::ReshapedGaussian => vec![Arc::new(reshaped(Covariance::Diagonal)?)],
            Method::ReshapedMultivariate => vec![Arc::new(reshaped(shape)?)],
            Method::Pca => vec![Arc::new(Reconstruction::new().project(held, run)?)],
            Method::Forest => vec![Arc::new(forest()?)],
            Method::Neighbors => vec![Arc::new(crowd(10, 5 * CROWD)?)],
        })
    }
}
