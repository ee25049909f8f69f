//! Every learner and every model type, by name.

use schuss_core::{AnyLearner, AnyModel, Archive, Error, Params, Result};
use schuss_learn::anomaly::{AnomalyDetector, Detector, Gaussian, IsolationForest, NeighborDistance, Reconstruction};
use schuss_learn::bayes::{BayesModel, NaiveBayes};
use schuss_learn::cluster::{Centroids, KMeans, MiniBatchKMeans};
use schuss_learn::decompose::{FastIca, Pca, Projection, TruncatedSvd};
use schuss_learn::features::{self, Imputer, OneHot, Polynomial, Power, Scaler, TargetEncoder};
use schuss_learn::linear::{Discriminant, LinearModel, LinearRegression, LogisticRegression, Sgd, SgdModel};
use schuss_learn::multiclass::{OneVsAll, OneVsAllModel};
use schuss_learn::neighbors::{NearestNeighbors, Neighborhood};
use schuss_learn::neural::{Network, NeuralNetwork};
use schuss_learn::recommend::{Factors, ImplicitAls};
use schuss_learn::svm::{KernelMachine, LinearMachine, LinearSvm, Svm};
use schuss_learn::tree::{DecisionTree, Forest, GradientBoosting, RandomForest, Trees};
use schuss_rl::Agent;
use schuss_table::text::{TermWeights, TextFeatures, TfIdf};
use schuss_vision::ConvModel;
use schuss_workflow::{ChainModel, Committee, SideBySide};

/// The type of a model file whose estimator has no equal in Rust. Its field `holds` says why.
pub const PYTHON_ONLY: &str = "python_only";

/// Every learner, with its parameters at their defaults.
pub fn learners() -> Vec<AnyLearner> {
    vec![
        AnyLearner::new(LinearRegression::new()),
        AnyLearner::new(LogisticRegression::new()),
        AnyLearner::new(Discriminant::new()),
        AnyLearner::new(Sgd::new()),
        AnyLearner::new(OneVsAll::new(LogisticRegression::new())),
        AnyLearner::new(DecisionTree::new()),
        AnyLearner::new(RandomForest::new()),
        AnyLearner::new(GradientBoosting::new()),
        AnyLearner::new(Svm::new()),
        AnyLearner::new(LinearSvm::new()),
        AnyLearner::new(NeuralNetwork::new()),
        AnyLearner::new(NaiveBayes::new()),
        AnyLearner::new(NearestNeighbors::new()),
        AnyLearner::new(KMeans::new()),
        AnyLearner::new(MiniBatchKMeans::new()),
        AnyLearner::new(Pca::new()),
        AnyLearner::new(TruncatedSvd::new()),
        AnyLearner::new(FastIca::new()),
        AnyLearner::new(AnomalyDetector::new()),
        AnyLearner::new(Gaussian::new()),
        AnyLearner::new(IsolationForest::new()),
        AnyLearner::new(NeighborDistance::new()),
        AnyLearner::new(Reconstruction::new()),
        AnyLearner::new(ImplicitAls::new()),
        AnyLearner::new(Scaler::new()),
        AnyLearner::new(Polynomial::new()),
        AnyLearner::new(Power::new()),
        AnyLearner::new(Imputer::new()),
        AnyLearner::new(OneHot::new()),
        AnyLearner::new(TargetEncoder::new()),
        AnyLearner::new(TfIdf::new()),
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
        SgdModel::KIND => SgdModel::from_archive(archive).map(AnyModel::new),
        OneVsAllModel::KIND => OneVsAllModel::from_archive(archive, open).map(AnyModel::new),
        Forest::KIND => Forest::from_archive(archive).map(AnyModel::new),
        Trees::KIND => Trees::from_archive(archive).map(AnyModel::new),
        LinearMachine::KIND => LinearMachine::from_archive(archive).map(AnyModel::new),
        KernelMachine::KIND => KernelMachine::from_archive(archive).map(AnyModel::new),
        Network::KIND => Network::from_archive(archive).map(AnyModel::new),
        BayesModel::KIND => BayesModel::from_archive(archive).map(AnyModel::new),
        Neighborhood::KIND => Neighborhood::from_archive(archive).map(AnyModel::new),
        Centroids::KIND => Centroids::from_archive(archive).map(AnyModel::new),
        Projection::KIND => Projection::from_archive(archive).map(AnyModel::new),
        Detector::KIND => Detector::from_archive(archive).map(AnyModel::new),
        Factors::KIND => Factors::from_archive(archive).map(AnyModel::new),
        features::Scaling::KIND => features::Scaling::from_archive(archive).map(AnyModel::new),
        features::Terms::KIND => features::Terms::from_archive(archive).map(AnyModel::new),
        features::PowerCurves::KIND => features::PowerCurves::from_archive(archive).map(AnyModel::new),
        features::Fills::KIND => features::Fills::from_archive(archive).map(AnyModel::new),
        features::Indicators::KIND => features::Indicators::from_archive(archive).map(AnyModel::new),
        features::TargetMeans::KIND => features::TargetMeans::from_archive(archive).map(AnyModel::new),
        TermWeights::KIND => TermWeights::from_archive(archive).map(AnyModel::new),
        TextFeatures::KIND => TextFeatures::from_archive(archive).map(AnyModel::new),
        ChainModel::KIND => ChainModel::from_archive(archive, open).map(AnyModel::new),
        SideBySide::KIND => SideBySide::from_archive(archive, open).map(AnyModel::new),
        Committee::KIND => Committee::from_archive(archive, open).map(AnyModel::new),
        features::Recoding::KIND => features::Recoding::from_archive(archive).map(AnyModel::new),
        ConvModel::KIND => ConvModel::from_archive(archive).map(AnyModel::new),
        "image_model" => Err(Error::data("the model is a classifier of images, to which this does not apply")
            .with_help("use `schuss predict` or `schuss evaluate`, or in Rust `ImageModel::load`")),
        "text_reader" => Err(Error::data("the model is a reader of text, to which this does not apply")
            .with_help("use `schuss ocr read --model`, or in Rust `Reader::load`")),
        Agent::KIND => Agent::from_archive(archive).map(AnyModel::new),
        crate::recommend::Recommender::KIND => {
            Err(Error::data("the model is a recommender, to which this does not apply")
                .with_help("use `schuss suggest` or `schuss predict`, or in Rust `Recommender::load`"))
        }
        PYTHON_ONLY => Err(Error::data(format!(
            "the model holds {}, which only Python can run",
            archive.field::<String>("holds")?
        ))
        .with_help("open it with schuss.load")),
        other => Err(Error::data(format!("this schuss has no model type {other:?}")).with_help("upgrade schuss")),
    }
}
