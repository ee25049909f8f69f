//! What naive Bayes learns.

use schuss_core::{Archive, Error, Matrix, Model, Output, Result, Run};

use super::counts::{Evidence, require_counts};
use super::gaussian::Gaussians;
use super::{Distribution, NaiveBayes};
use crate::linear::too_large;
use crate::link::{ABSENT_CLASS, Link};

/// What is known of the columns. Each table has a line of them for each class.
#[derive(Clone, Debug)]
pub(super) enum Estimates {
    Gaussian { means: Vec<f64>, variances: Vec<f64> },
    Multinomial { counts: Vec<f64>, smoothing: f64 },
    Bernoulli { counts: Vec<f64>, smoothing: f64, threshold: f64 },
}

#[derive(Clone, Debug)]
enum Scorer {
    Gaussians(Gaussians),
    Evidence(Evidence),
}

/// Each class's prior, and the distribution of each column within it.
///
/// A class that had no rows has probability 0.
#[derive(Clone, Debug)]
pub struct BayesModel {
    columns: usize,
    priors: Vec<f64>,
    pub(super) class_weights: Vec<f64>,
    estimates: Estimates,
    /// The classes with both rows and a prior.
    possible: Vec<usize>,
    scorer: Scorer,
}

impl BayesModel {
    /// The name of this model type in a model file.
    pub const KIND: &str = "bayes";

    pub(super) fn new(columns: usize, priors: Vec<f64>, class_weights: Vec<f64>, estimates: Estimates) -> Result<Self> {
        let possible: Vec<usize> = (0..priors.len()).filter(|&k| priors[k] > 0.0 && class_weights[k] > 0.0).collect();
        if possible.is_empty() {
            return Err(Error::usage("priors must give some class that has rows a chance"));
        }
        let (Estimates::Gaussian { variances: sums, .. }
        | Estimates::Multinomial { counts: sums, .. }
        | Estimates::Bernoulli { counts: sums, .. }) = &estimates;
        if !sums.iter().all(|sum| sum.is_finite()) {
            return Err(too_large());
        }
        let scorer = match &estimates {
            Estimates::Gaussian { means, variances } => {
                Scorer::Gaussians(Gaussians::new(means, variances, columns, &possible))
            }
            Estimates::Multinomial { counts, smoothing } => {
                Scorer::Evidence(Evidence::multinomial(counts, columns, &possible, *smoothing))
            }
            Estimates::Bernoulli { counts, smoothing, threshold } => {
                Scorer::Evidence(Evidence::bernoulli(counts, &class_weights, &possible, *smoothing, *threshold))
            }
        };
        Ok(Self { columns, priors, class_weights, estimates, possible, scorer })
    }

    /// How its columns vary within a class.
    pub fn distribution(&self) -> Distribution {
        match self.estimates {
            Estimates::Gaussian { .. } => Distribution::Gaussian,
            Estimates::Multinomial { .. } => Distribution::Multinomial,
            Estimates::Bernoulli { .. } => Distribution::Bernoulli,
        }
    }

    /// Each class's prior probability.
    pub fn priors(&self) -> &[f64] {
        &self.priors
    }

    /// If it is Gaussian, the means and the smoothed variances: a line of columns for each class.
    pub fn means_and_variances(&self) -> Option<(&[f64], &[f64])> {
        if let Estimates::Gaussian { means, variances } = &self.estimates { Some((means, variances)) } else { None }
    }

    /// Unless it is Gaussian, the counts before smoothing: a line of columns for each class.
    pub fn counts(&self) -> Option<&[f64]> {
        match &self.estimates {
            Estimates::Gaussian { .. } => None,
            Estimates::Multinomial { counts, .. } | Estimates::Bernoulli { counts, .. } => Some(counts),
        }
    }

    /// The same with one more column, the last, in which every row so far had 0.
    pub fn widened(&self) -> Result<Self> {
        let wider = |table: &mut Vec<f64>| {
            *table = table.chunks_exact(self.columns).flat_map(|line| line.iter().copied().chain([0.0])).collect();
        };
        let mut estimates = self.estimates.clone();
        match &mut estimates {
            Estimates::Gaussian { means, variances } => [means, variances].into_iter().for_each(wider),
            Estimates::Multinomial { counts, .. } | Estimates::Bernoulli { counts, .. } => wider(counts),
        }
        Self::new(self.columns + 1, self.priors.clone(), self.class_weights.clone(), estimates)
    }

    /// A learner with the parameters that this model shows, and the others at their defaults.
    pub fn learner(&self) -> NaiveBayes {
        let learner = NaiveBayes::new().distribution(self.distribution());
        match self.estimates {
            Estimates::Gaussian { .. } => learner,
            Estimates::Multinomial { smoothing, .. } => learner.smoothing(smoothing),
            Estimates::Bernoulli { smoothing, threshold, .. } => learner.smoothing(smoothing).threshold(threshold),
        }
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (columns, classes): (usize, usize) = (archive.field("inputs")?, archive.field("classes")?);
        archive.require(columns > 0 && classes > 1, "it needs an input and two classes")?;
        let amounts = |name: &str, len: usize| {
            let amounts = archive.finite(name, len)?;
            archive.require(
                amounts.iter().all(|&amount| amount >= 0.0),
                &format!("array {name:?} has a negative number"),
            )?;
            Ok::<_, Error>(amounts.to_vec())
        };
        let cells = columns.saturating_mul(classes);
        let estimates = match archive.field("distribution")? {
            Distribution::Gaussian => Estimates::Gaussian {
                means: archive.finite("means", cells)?.to_vec(),
                variances: amounts("variances", cells)?,
            },
            Distribution::Multinomial => {
                Estimates::Multinomial { counts: amounts("counts", cells)?, smoothing: archive.field("smoothing")? }
            }
            Distribution::Bernoulli => Estimates::Bernoulli {
                counts: amounts("counts", cells)?,
                smoothing: archive.field("smoothing")?,
                threshold: archive.field("threshold")?,
            },
        };
        Self::new(columns, amounts("priors", classes)?, amounts("class_weights", classes)?, estimates)
            .map_err(|error| archive.inconsistent(error.message()))
    }
}

impl Model for BayesModel {
    fn inputs(&self) -> usize {
        self.columns
    }

    fn classes(&self) -> Option<usize> {
        Some(self.priors.len())
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        x.require_finite(run)?;
        if self.distribution() == Distribution::Multinomial {
            require_counts(x, run)?;
        }
        let link = Link::for_classes(self.classes());
        let log_priors: Vec<f64> = self.possible.iter().map(|&class| self.priors[class].ln()).collect();
        let scores = x.map_blocks(link.scores(), run, |rows, scratch, out| {
            let (mut joint, mut all) =
                (vec![0.0; rows.len() * log_priors.len()], vec![ABSENT_CLASS; self.priors.len()]);
            match &self.scorer {
                Scorer::Gaussians(gaussians) => gaussians.score(x.block(rows, scratch), &mut joint),
                Scorer::Evidence(evidence) => evidence.score(x.block(rows, scratch), &mut joint),
            }
            for (joint, out) in joint.chunks_exact_mut(log_priors.len()).zip(out.chunks_exact_mut(link.scores())) {
                // With the likeliest at 0, no class that can occur is beaten by one that cannot.
                let likeliest = joint.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                for ((&class, joint), log_prior) in self.possible.iter().zip(joint).zip(&log_priors) {
                    all[class] = (*joint - likeliest + log_prior).clamp(ABSENT_CLASS, f64::INFINITY);
                }
                if link == Link::Logit { out[0] = all[1] - all[0] } else { out.copy_from_slice(&all) }
            }
        })?;
        scores.require_finite(run).map_err(|_| too_large())?;
        link.finish(want, scores)
    }

    fn to_archive(&self) -> Archive {
        let archive = Archive::new(Self::KIND)
            .with_field("inputs", self.columns)
            .with_field("classes", self.priors.len())
            .with_field("distribution", self.distribution())
            .with_array("priors", self.priors.clone())
            .with_array("class_weights", self.class_weights.clone());
        match self.estimates.clone() {
            Estimates::Gaussian { means, variances } => {
                archive.with_array("means", means).with_array("variances", variances)
            }
            Estimates::Multinomial { counts, smoothing } => {
                archive.with_array("counts", counts).with_field("smoothing", smoothing)
            }
            Estimates::Bernoulli { counts, smoothing, threshold } => archive
                .with_array("counts", counts)
                .with_field("smoothing", smoothing)
                .with_field("threshold", threshold),
        }
    }
}
