//! Classical machine learning: fast, right, and with measured advice.
//!
//! ```
//! use schuss::prelude::*;
//!
//! fn main() -> schuss::Result<()> {
//! #   let folder = tempfile::tempdir().unwrap();
//! #   std::env::set_current_dir(&folder).unwrap();
//! #   let rows: String = (0..50).map(|i| format!("{},{}\n", 60 + i * 7 % 90, 100_000 + 2000 * (i * 7 % 90) + i)).collect();
//! #   std::fs::write("houses.csv", format!("area,price\n{rows}")).unwrap();
//!     let (train, test) = read_table("houses.csv")?.target("price")?.split(0.2)?;
//!     let model = LinearRegression::new().l2(1.0).fit(&train)?;
//!     println!("{}", model.evaluate(&test)?);
//!     model.save("houses.schuss")
//! }
//! ```
//!
//! A table gets its learner's usual preprocessing, which is fitted on the training rows and saved
//! with the model. A [`Matrix`] is used as it is. [`auto::AutoFit`] is all of `schuss fit`.

#[cfg(feature = "report")]
pub mod audio;
#[cfg(feature = "report")]
pub mod auto;
pub mod catalogue;
#[cfg(feature = "report")]
pub mod discover;
mod evaluate;
#[cfg(feature = "onnx")]
mod export;
#[cfg(feature = "images")]
pub mod images;
mod matrix_model;
#[cfg(feature = "images")]
pub mod ocr;
pub mod online;
mod outline;
#[cfg(feature = "report")]
pub mod plot;
mod reading;
pub mod recommend;
#[cfg(feature = "report")]
mod sample;
mod saved;
mod stand_ins;

pub use evaluate::evaluate;
#[cfg(feature = "onnx")]
pub use export::{Export, ExportTable, to_onnx};
pub use matrix_model::{MatrixModel, Outputs};
pub use outline::table_outline;
pub use reading::{column_uses, reading_findings};
pub use saved::{Saved, load};
pub use schuss_core::*;
pub use schuss_learn::{
    anomaly, bayes, cluster, decompose, distributed, features, linear, multiclass, neighbors, neural, svm, tree,
};
#[cfg(feature = "report")]
pub use schuss_report as report;
pub use schuss_rl as rl;
pub use schuss_table as table;
#[cfg(feature = "read")]
pub use schuss_table::read::{open_table, read_table};
pub use schuss_table::text;
pub use schuss_vision as vision;
pub use schuss_workflow::*;
pub use stand_ins::stand_ins;

/// What most programs need.
pub mod prelude {
    pub use crate::anomaly::{AnomalyDetector, Gaussian, IsolationForest};
    #[cfg(feature = "report")]
    pub use crate::auto::AutoFit;
    pub use crate::bayes::NaiveBayes;
    pub use crate::cluster::{KMeans, MiniBatchKMeans};
    pub use crate::decompose::{FastIca, Pca, TruncatedSvd};
    pub use crate::features::{Imputer, OneHot, Polynomial, Power, Scaler, TargetEncoder};
    pub use crate::linear::{LinearRegression, LogisticRegression, Sgd};
    pub use crate::multiclass::OneVsAll;
    pub use crate::neighbors::NearestNeighbors;
    pub use crate::neural::NeuralNetwork;
    pub use crate::recommend::ImplicitAls;
    pub use crate::rl::{AgentLearner, Dqn, QLearning};
    pub use crate::summary::Metric;
    pub use crate::svm::{LinearSvm, Svm};
    pub use crate::text::{TfIdf, Vectorizer};
    pub use crate::tree::{DecisionTree, GradientBoosting, RandomForest};
    pub use crate::{Chain, Labelled, Learner, Matrix, Model, Params, Rows, Run, WithTarget};
    #[cfg(feature = "onnx")]
    pub use crate::{Export, ExportTable};
    #[cfg(feature = "read")]
    pub use crate::{open_table, read_table};
}
