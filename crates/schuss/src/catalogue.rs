//! Every learner and every model type, by name.

use schuss_core::{AnyLearner, AnyModel, Archive, Error, Params, Result};
use schuss_learn::cluster::{Centroids, KMeans};
use schuss_learn::features::{self, Polynomial, Scaler};
use schuss_learn::linear::{LinearModel, LinearRegression, LogisticRegression};
use schuss_learn::svm::{KernelMachine, Svm};
use schuss_learn::tree::{DecisionTree, Forest, GradientBoosting, RandomForest, Trees};
use schuss_workflow::ChainModel;

/// Every learner, with its parameters at their defaults.
pub fn learners() -> Vec<AnyLearner> {
    vec![
        AnyLearner::new(LinearRegression::new()),
        AnyLearner::new(LogisticRegression::new()),
        AnyLearner::new(DecisionTree::new()),
        AnyLearner::new(RandomForest::new()),
        AnyLearner::new(GradientBoosting::new()),
        AnyLearner::new(Svm::new()),
        AnyLearner::new(KMeans::new()),
        AnyLearner::new(Scaler::new()),
        AnyLearner::new(Polynomial::new()),
    ]
}

/// The learner called `name`, with its parameters at their defaults.
pub fn learner(name: &str) -> Result<AnyLearner> {
    learners().into_iter().find(|learner| learner.name() == name).ok_or_else(|| {
        Error::usage(format!("there is no learner {name:?}")).suggesting(name, learners().iter().map(Params::name))
    })
}

/// Opens the archive of a model over a matrix, whatever its type.
pub fn open(archive: &Archive) -> Result<AnyModel> {
    match archive.kind() {
        LinearModel::KIND => LinearModel::from_archive(archive).map(AnyModel::new),
        Forest::KIND => Forest::from_archive(archive).map(AnyModel::new),
        Trees::KIND => Trees::from_archive(archive).map(AnyModel::new),
        KernelMachine::KIND => KernelMachine::from_archive(archive).map(AnyModel::new),
        Centroids::KIND => Centroids::from_archive(archive).map(AnyModel::new),
        features::Scaling::KIND => features::Scaling::from_archive(archive).map(AnyModel::new),
        features::Terms::KIND => features::Terms::from_archive(archive).map(AnyModel::new),
        ChainModel::KIND => ChainModel::from_archive(archive, open).map(AnyModel::new),
        other => Err(Error::data(format!("this schuss has no model type {other:?}")).with_help("upgrade schuss")),
    }
}
