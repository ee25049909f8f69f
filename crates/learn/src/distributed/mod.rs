//! Learning from rows that lie in partitions on other machines.
//!
//! The learner runs in one place and asks questions, such as for the loss at some parameters. Each
//! [`Site`] answers for the partitions that it holds, and the answers are [merged](merge). Questions
//! and answers are bytes, which a [`Cluster`] carries. A site remembers only what it can work out
//! again, so a cluster may replace its sites at any time, if it replaces all of them.
//!
//! ```
//! use schuss_core::{AnyLearner, Matrix, Model, Rows, Run};
//! use schuss_learn::distributed::{InProcess, fit};
//! use schuss_learn::linear::LinearRegression;
//!
//! let point = |x: f64| Rows::new(Matrix::from_rows(&[[x]])).with_numbers(vec![2.0 * x + 1.0]);
//! let cluster = InProcess::new(vec![point(0.0)?, point(1.0)?, point(2.0)?], 2);
//! let line = fit(&AnyLearner::new(LinearRegression::new()), &cluster, None, &Run::new())?;
//! assert!((line.predict(&Matrix::from_rows(&[[10.0]]))?[0] - 21.0).abs() < 1e-9);
//! # Ok::<(), schuss_core::Error>(())
//! ```

mod in_process;
mod site;
mod spread;

use schuss_core::{AnyLearner, AnyModel, Error, Learner, Params, Result, Run, Task};

pub use self::in_process::InProcess;
pub(crate) use self::site::{Gathered, Handler, Question, Turn, passes};
pub use self::site::{Partition, Partitions, Site, merge};
pub(crate) use self::spread::{Spread, one_of_each};
use crate::anomaly::Gaussian;
use crate::bayes::NaiveBayes;
use crate::cluster::KMeans;
use crate::features::Scaler;
use crate::linear::{LogisticRegression, digest};
use crate::neural::NeuralNetwork;
use crate::tree::GradientBoosting;

/// What carries a question to every site.
pub trait Cluster: Sync {
    /// The [merged](merge) answers of all sites. A question that fails for a lost site is asked again.
    fn ask(&self, question: Vec<u8>) -> Result<Vec<u8>>;
}

/// The model that `learner` would fit to all partitions' rows, one partition after another.
pub fn fit(learner: &AnyLearner, cluster: &dyn Cluster, start: Option<&AnyModel>, run: &Run) -> Result<AnyModel> {
    learner.check()?;
    let rows = &Spread::of(cluster, run)?;
    rows.require_learnable(learner)?;
    match learner.name() {
        "least_squares" | "pca" | "truncated_svd" => {
            let with_target = learner.abilities().tasks.contains(&Task::Regression);
            learner.fit_from(&digest::stand_ins(rows, with_target)?, start, run)
        }
        "logistic" => {
            let start = start.and_then(AnyModel::downcast);
            typed::<LogisticRegression>(learner)?.solve(rows.into(), start, run).map(AnyModel::new)
        }
        "bayes" => typed::<NaiveBayes>(learner)?.train_spread(rows).map(AnyModel::new),
        "scale" => typed::<Scaler>(learner)?.train_spread(rows).map(AnyModel::new),
        "gaussian" => typed::<Gaussian>(learner)?.train_spread(rows, run).map(AnyModel::new),
        "kmeans" => {
            typed::<KMeans>(learner)?.train_spread(rows, start.and_then(AnyModel::downcast), run).map(AnyModel::new)
        }
        "network" => typed::<NeuralNetwork>(learner)?.train_spread(rows, run).map(AnyModel::new),
        "boosting" => typed::<GradientBoosting>(learner)?.train_spread(rows, run).map(AnyModel::new),
        name => Err(needs_one_machine(name)),
    }
}

fn typed<L: Params + Default>(learner: &AnyLearner) -> Result<L> {
    let mut typed = L::default();
    learner.values().iter().try_for_each(|(spec, value)| typed.set(spec.name, value))?;
    Ok(typed)
}

/// The refusal of something that cannot be learnt from sums.
pub(crate) fn needs_one_machine(what: &str) -> Error {
    Error::usage(format!("{what} needs all rows on one machine, so it cannot learn from partitions"))
}
