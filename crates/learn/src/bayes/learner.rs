//! The learner of naive Bayes.

use schuss_core::{Abilities, Choice, Error, Learner, Merge, Model, Params, Reach, Result, Rows, Run, Task};
use serde::{Deserialize, Serialize};

use super::BayesModel;
use super::model::Estimates;
use super::tally::{Moments, Tallies, Tally};
use crate::distributed::Spread;

/// The most pairs of a class and a column.
const MOST_CELLS: usize = 1 << 27;

/// How a column varies within a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    /// A measurement, with a mean and a variance.
    Gaussian,
    /// A count, such as of one word among a document's words.
    Multinomial,
    /// A yes or no: whether the number is above the threshold.
    Bernoulli,
}

/// Naive Bayes, for measurements, counts or flags.
///
/// A class's probability is its prior times the product, over the columns, of each number's
/// likelihood in that class. Before smoothing, the estimates maximise the likelihood of the rows
/// together with their classes. One pass finds them all.
#[derive(Clone, Debug, Params)]
#[params(name = "bayes")]
pub struct NaiveBayes {
    /// How a column varies within a class.
    #[param(default = Distribution::Gaussian)]
    distribution: Distribution,
    /// What is added to every count of a multinomial or Bernoulli column.
    #[param(default = 1.0, min = 0, search = Log(0.01, 10.0), raises = Bias)]
    smoothing: f64,
    /// The share of a Gaussian column's whole variance that is added to its variance in each class.
    #[param(default = 1e-3, min = 0, search = Log(1e-6, 1.0), raises = Bias)]
    variance_smoothing: f64,
    /// A Bernoulli column says yes when its number is above this.
    #[param(default = 0.0)]
    threshold: f64,
    /// Each class's prior probability, in place of its share of the rows.
    #[param(default = None, min = 0)]
    priors: Option<Vec<f64>>,
}

impl Learner for NaiveBayes {
    type Model = BayesModel;

    fn abilities(&self) -> Abilities {
        Abilities {
            tasks: &[Task::Classification],
            sparse: true,
            missing: false,
            categories: false,
            needs_scaling: false,
            weights_equal_copies: true,
            reach: Reach::Sums,
        }
    }

    fn takes_pages(&self) -> bool {
        true
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&BayesModel>, run: &Run) -> Result<BayesModel> {
        self.learn(rows, None, run)
    }
}

impl NaiveBayes {
    /// The model of `rows` together with those that `earlier` learnt from, under the same parameters.
    ///
    /// The rows may lack some of the classes, but their target must count all of them.
    pub fn partial_fit(&self, rows: &Rows<'_>, earlier: Option<&BayesModel>, run: &Run) -> Result<BayesModel> {
        self.check()?;
        let outline = (self.distribution, rows.x().columns(), rows.target().classes());
        if rows.target().classes().is_none_or(|classes| classes < 2) || !rows.categorical().is_empty() {
            return Err(Error::usage("naive Bayes needs a target that counts two classes or more, and no categories"));
        } else if earlier.is_some_and(|model| (model.distribution(), model.inputs(), model.classes()) != outline) {
            return Err(Error::data("the model to go on from has another distribution, or other columns or classes"));
        }
        run.install(|| self.learn(rows, earlier, run))
    }

    fn learn(&self, rows: &Rows<'_>, earlier: Option<&BayesModel>, run: &Run) -> Result<BayesModel> {
        let tally = self.tally(rows.target().classes(), rows.x().columns())?;
        self.estimate(tally.of(rows, run)?, tally.columns, earlier)
    }

    pub(crate) fn train_spread(&self, rows: &Spread<'_>) -> Result<BayesModel> {
        self.estimate(rows.ask(&self.tally(rows.all.layout.classes, rows.columns())?)?, rows.columns(), None)
    }

    fn tally(&self, classes: Option<usize>, columns: usize) -> Result<Tally> {
        let classes = classes.unwrap_or(0);
        if classes.saturating_mul(columns) > MOST_CELLS {
            let size = format!("{classes} classes times {columns} columns");
            return Err(Error::data(format!("{size} is more than the {MOST_CELLS} that naive Bayes takes")));
        }
        Ok(Tally { distribution: self.distribution, threshold: self.threshold, classes, columns })
    }

    fn estimate(&self, tallies: Tallies, columns: usize, earlier: Option<&BayesModel>) -> Result<BayesModel> {
        let Self { distribution, threshold, smoothing, .. } = *self;
        let Tallies { mut class_weights, mut moments, mut counts } = tallies;
        if distribution == Distribution::Bernoulli && threshold < 0.0 {
            counts
                .iter_mut()
                .enumerate()
                .for_each(|(at, count)| *count = (class_weights[at / columns] - *count).max(0.0));
        }
        for (at, own) in moments.iter_mut().enumerate() {
            // What sparse rows leave out is zeros.
            own.merge(Moments::of(0.0, class_weights[at / columns] - own.weight));
        }
        if let Some(earlier) = earlier {
            class_weights.merge(earlier.class_weights.clone());
            counts.merge(earlier.counts().unwrap_or_default().to_vec());
            moments.merge(self.moments_of(earlier));
        }
        let estimates = match distribution {
            Distribution::Gaussian => self.estimate_gaussians(moments, &class_weights)?,
            Distribution::Multinomial => Estimates::Multinomial { counts, smoothing },
            Distribution::Bernoulli => Estimates::Bernoulli { counts, smoothing, threshold },
        };
        BayesModel::new(columns, self.class_priors(&class_weights)?, class_weights, estimates)
    }

    /// The moments that a Gaussian model was made from, with its smoothing taken off again.
    fn moments_of(&self, model: &BayesModel) -> Vec<Moments> {
        let (Some((means, variances)), columns) = (model.means_and_variances(), model.inputs()) else {
            return Vec::new();
        };
        let smoothed = |(at, (&mean, variance)): (usize, (&f64, &f64))| {
            let weight = model.class_weights[at / columns];
            Moments { weight, mean, squares: weight * variance }
        };
        let mut moments: Vec<Moments> = means.iter().zip(variances).enumerate().map(smoothed).collect();
        let (overall, share) =
            (over_all_classes(&moments, columns), self.variance_smoothing / (1.0 + self.variance_smoothing));
        for (own, overall) in moments.iter_mut().zip(overall.iter().cycle()) {
            own.squares = (own.squares - own.weight * share * overall.squares / overall.weight).max(0.0);
        }
        moments
    }

    fn class_priors(&self, class_weights: &[f64]) -> Result<Vec<f64>> {
        let given = self.priors.as_deref().unwrap_or(class_weights);
        let total: f64 = given.iter().sum();
        if given.len() != class_weights.len() || !(total > 0.0 && total.is_finite()) {
            let classes = class_weights.len();
            return Err(Error::usage(format!(
                "priors must be one number for each of the {classes} classes, not all 0"
            )));
        }
        Ok(given.iter().map(|prior| prior / total).collect())
    }

    /// Smoothing is relative to each column's own variance, so its units do not matter.
    fn estimate_gaussians(&self, moments: Vec<Moments>, class_weights: &[f64]) -> Result<Estimates> {
        let columns = moments.len() / class_weights.len();
        let overall = over_all_classes(&moments, columns);
        let (mut means, mut variances) = (Vec::new(), Vec::new());
        for (at, own) in moments.iter().enumerate() {
            let (column, least_share) = (at % columns, self.variance_smoothing.max(f64::EPSILON.powi(2)));
            let added = least_share * overall[column].squares / overall[column].weight;
            if added < f64::MIN_POSITIVE && own.weight > 0.0 && own.mean != overall[column].mean {
                return Err(Error::data(format!(
                    "the numbers in column {column} (counted from 0) are too small to square"
                ))
                .with_help("rescale the column"));
            }
            means.push(own.mean);
            variances.push(added + if own.weight > 0.0 { own.squares / own.weight } else { 0.0 });
        }
        Ok(Estimates::Gaussian { means, variances })
    }
}

fn over_all_classes(moments: &[Moments], columns: usize) -> Vec<Moments> {
    let mut overall = vec![Moments::default(); columns];
    moments.iter().enumerate().for_each(|(at, own)| overall[at % columns].merge(*own));
    overall
}
