//! Recommenders: from a log of who rated, clicked or bought what to ranked suggestions.
//!
//! [`Recommend`] is all of `schuss recommend`. [`Recommender::fit`] trains one given learner instead.
//!
//! ```
//! use schuss::Run;
//! use schuss::recommend::{Dataset, Log, LogColumns, MatrixFactorization, Recommender};
//! use schuss::table::{Column, Table};
//!
//! let users = Column::texts("user", ["ann", "ann", "ann", "bo", "bo", "bo", "cy"]);
//! let films = Column::texts("film", ["Up", "Cars", "Heat", "Up", "Cars", "Heat", "Up"]);
//! let stars = Column::numbers("stars", vec![5.0, 5.0, 1.0, 1.0, 1.0, 5.0, 5.0]);
//! let columns = LogColumns { rating: Some("stars".into()), ..LogColumns::new("user", "film") };
//! let (table, run) = (Table::new("ratings", vec![users, films, stars])?, Run::new());
//! let data = Dataset::new(Log::from_table(&table, &columns, &Default::default(), &run)?, None, None, &run)?;
//! let model = Recommender::fit(&MatrixFactorization::new().factors(1).l2(0.1), data, &run)?;
//! assert_eq!(model.suggest("cy", 1)?[0].0, "Cars");
//! # Ok::<(), schuss::Error>(())
//! ```

mod dataset;
mod details;
mod ids;
#[cfg(feature = "report")]
mod job;
mod log;
mod model;

pub use dataset::Dataset;
pub use details::Details;
pub use ids::{Ids, Strangers};
#[cfg(feature = "report")]
pub use job::{Family, Recommend, Recommended};
pub use log::{Log, LogColumns};
pub use model::Recommender;
pub use schuss_core::summary::Feedback;
pub use schuss_learn::recommend::*;
