//! What `schuss recommend` found out.

use serde::{Deserialize, Serialize};

use super::{ColumnUse, Finding, SplitKind};

/// What the number beside a user and an item means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feedback {
    /// A rating on any scale.
    Ratings,
    /// 1 for a like and 0 for a dislike.
    Likes,
    /// How often the user clicked, played or bought the item. Absent pairs count as weak dislikes.
    Implicit,
}

/// Everything that `schuss recommend` reports.
#[derive(Clone, Debug, Serialize)]
pub struct RecommenderSummary {
    /// The log's file.
    pub source: String,
    /// What the log holds.
    pub feedback: Feedback,
    /// The different pairs of a user and an item.
    pub rows: usize,
    /// The users, with those who have no pair yet.
    pub users: usize,
    /// The items, with those that have no pair yet.
    pub items: usize,
    /// The model in words.
    pub model: String,
    /// How suggestions are found, in words.
    pub retrieval: String,
    /// The test, unless the log is too short for one.
    #[serde(flatten)]
    pub tested: Option<RecommenderTest>,
    /// Each model that was tried.
    pub candidates: Vec<RecommenderTrial>,
    /// The validation score after learning from ever more pairs.
    pub learning_curve: Vec<RecommenderPoint>,
    /// Some users' suggestions.
    pub examples: Vec<UserExample>,
    /// Some items' neighbours.
    pub neighbours: Vec<ItemExample>,
    /// How the columns of the users' table were read.
    pub user_columns: Vec<ColumnUse>,
    /// How the columns of the items' table were read.
    pub item_columns: Vec<ColumnUse>,
    /// What is wrong or worth knowing.
    pub findings: Vec<Finding>,
}

/// Scores on pairs that no choice has seen.
#[derive(Clone, Debug, Serialize)]
pub struct RecommenderTest {
    /// Which pairs were set aside.
    pub split: PairSplit,
    /// The length of the lists that were scored.
    pub k: usize,
    /// The least value of a pair that makes its item a hit.
    pub liked_from: f64,
    /// The model's scores.
    pub test: RecommenderScores,
    /// The 95% interval of each of those scores that is a mean.
    pub test_interval: RecommenderScores<[f64; 2]>,
    /// Those of a bias for each user and item; absent for implicit feedback.
    pub bias_baseline: Option<RecommenderScores>,
    /// Those of suggesting the items with the most pairs to everyone.
    pub popularity_baseline: RecommenderScores,
    /// The validation loss on items known only by their features.
    pub new_items: Option<NewItems>,
}

/// Which pairs were set aside for the test.
#[derive(Clone, Debug, Serialize)]
pub struct PairSplit {
    /// At random, or the latest.
    pub kind: SplitKind,
    /// The column of times.
    pub column: Option<String>,
    /// How many pairs.
    pub test_rows: usize,
    /// How many of them have a user or an item that training did not.
    pub unknown_rows: usize,
    /// How many users' lists were scored.
    pub ranked_users: usize,
}

/// How good predictions and suggestions are. A score that does not apply is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct RecommenderScores<T = f64> {
    /// The root mean squared error of predicted ratings.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rmse: Option<T>,
    /// Their mean absolute error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mae: Option<T>,
    /// The log loss of predicted likes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<T>,
    /// The share of a user's list that is hits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<T>,
    /// The share of a user's possible hits that the list holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recall: Option<T>,
    /// Hits, each over `log₂(1 + rank)`, as a share of the best possible.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ndcg: Option<T>,
    /// The share of all items that is in some list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<T>,
}

impl RecommenderScores {
    /// What models are chosen by: the RMSE, the log loss, or else 1 − NDCG.
    pub fn loss(&self) -> f64 {
        self.rmse.or(self.log_loss).unwrap_or(1.0 - self.ndcg.unwrap_or(0.0))
    }
}

/// How well items are predicted whose every pair was hidden.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct NewItems {
    /// The model's loss.
    pub loss: f64,
    /// That of each user's bias alone.
    pub baseline: f64,
}

/// One model that was tried.
#[derive(Clone, Debug, Serialize)]
pub struct RecommenderTrial {
    /// The model in words.
    pub name: String,
    /// Its [loss](RecommenderScores::loss) on the validation pairs.
    pub validation_loss: f64,
}

/// One point of the learning curve.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RecommenderPoint {
    /// The pairs that were learnt from.
    pub rows: usize,
    /// The model's [loss](RecommenderScores::loss) on the validation pairs.
    pub validation_loss: f64,
    /// The same for biases alone, or for popularity with implicit feedback.
    pub baseline_loss: f64,
}

/// An item with a number.
#[derive(Clone, Debug, Serialize)]
pub struct ScoredItem {
    /// Its id.
    pub item: String,
    /// Its title, if it has one.
    pub title: Option<String>,
    /// A rating, a prediction or a similarity.
    pub score: f64,
}

/// What one user has, and is offered.
#[derive(Clone, Debug, Serialize)]
pub struct UserExample {
    /// The user's id.
    pub user: String,
    /// How many items the user has.
    pub rows: usize,
    /// The user's favourites.
    pub favourites: Vec<ScoredItem>,
    /// The best suggestions.
    pub suggestions: Vec<ScoredItem>,
}

/// An item and those most like it.
#[derive(Clone, Debug, Serialize)]
pub struct ItemExample {
    /// The item, with its number of pairs.
    pub of: ScoredItem,
    /// The most similar items.
    pub similar: Vec<ScoredItem>,
}
