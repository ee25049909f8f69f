//! All of `schuss recommend`: choose, test and train.

mod examples;
mod plan;
mod search;

use std::sync::Arc;

use schuss_core::summary::{
    Feedback, Finding, FindingKind, PairSplit, RecommenderSummary, RecommenderTest, SplitKind, count, figure, percent,
};
use schuss_core::{Error, Result, Run};
use schuss_learn::recommend::{Hits, Interactions, MatrixFactorization, Ranker, Taste, TasteLearner, Training};

use self::plan::{Base, Plan};
use self::search::Search;
use super::{Dataset, Recommender};

/// With fewer pairs, nothing is set aside.
const FEWEST_PAIRS: usize = 50;
/// The test and the validation pairs are each a tenth of the log, but no more than this.
const MOST_HELD_OUT: usize = 200_000;
/// The share by which a model must undercut the loss of means and biases to have found any taste.
const LEAST_GAIN: f64 = 0.003;

/// Which kind of recommender to train.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Family {
    /// Collaborative filtering.
    #[default]
    Factors,
    /// Networks of the users' and the items' features and ids.
    Towers,
}

impl Family {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Factors, Self::Towers];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        if self == Self::Factors { "factors" } else { "towers" }
    }
}

/// Chooses a recommender on validation pairs, tests it on others, and then trains it on all.
#[derive(Clone, Copy, Debug)]
pub struct Recommend {
    /// The kind of model.
    pub model: Family,
    /// The length of the lists that are scored.
    pub k: usize,
}

impl Default for Recommend {
    fn default() -> Self {
        Self { model: Family::default(), k: 10 }
    }
}

/// A recommender, and what was found out on the way.
#[derive(Clone, Debug)]
pub struct Recommended {
    /// The model, trained on every pair.
    pub model: Recommender,
    /// What the command reports.
    pub summary: RecommenderSummary,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Train,
    Validation,
    Test,
}

impl Recommend {
    /// Does the whole job.
    pub fn fit(&self, data: Dataset, run: &Run) -> Result<Recommended> {
        if self.k == 0 {
            return Err(Error::usage("k must be at least 1"));
        }
        let values = data.pairs.values();
        if let Some(name) = data.columns.rating.as_ref().filter(|_| values.iter().all(|&value| value == values[0])) {
            let fault =
                format!("{}: every rating in {name:?} is {}, so they say nothing of taste", data.source, values[0]);
            return Err(Error::data(fault).with_help("leave out --rating, to learn from who has what"));
        }
        run.install(|| self.fit_here(data, run))
    }

    fn fit_here(&self, mut data: Dataset, run: &Run) -> Result<Recommended> {
        let (mut findings, rows) = (std::mem::take(&mut data.findings), data.pairs.len());
        let (mut tested, mut candidates, mut learning_curve) = Default::default();
        let plan = if rows < FEWEST_PAIRS {
            let message =
                format!("Choosing and testing a model takes at least {FEWEST_PAIRS} pairs, so this one is a guess.");
            findings.push(Finding::problem(FindingKind::Inconclusive, message));
            Plan::from(match (self.model, data.feedback) {
                (Family::Towers, _) => Base::Towers { l2: 1.0 },
                (_, Feedback::Implicit) => Base::Implicit { factors: 2, l2: 1.0, confidence: 5.0 },
                (_, Feedback::Likes) => Base::Als { factors: 2, l2: 0.3 },
                (_, Feedback::Ratings) => Base::Als { factors: 2, l2: 1.0 },
            })
        } else {
            let (parts, hits) =
                (split(&std::mem::take(&mut data.times), rows, run), Hits::usual(&data.pairs, data.feedback, self.k));
            let part = |wanted: &[Part]| data.pairs.filter(|place, _| wanted.contains(&parts[place]));
            let (train, validation) = (Arc::new(part(&[Part::Train])), part(&[Part::Validation]));
            let mut search = Search { data: &data, train, validation, hits, run, trials: Vec::new(), new_items: None };
            let plan = search.choose(self.model)?;
            learning_curve = search.learning_curve(&plan)?;
            let new_items = search.new_items;
            candidates = { search }.trials;
            let (seen, held_out) = (Arc::new(part(&[Part::Train, Part::Validation])), part(&[Part::Test]));
            let test = test(&plan, &data, &seen, &held_out, hits, run)?;
            findings.extend(doubts(&test, constant_loss(&held_out, data.feedback)));
            tested = Some(RecommenderTest { new_items, ..test });
            plan
        };
        run.progress("training on every pair", 0, 1);
        let ranker = plan.fit(&data, &data.pairs, true, &run.part(1))?;
        let [user_columns, item_columns] = data.described.each_mut().map(|side| std::mem::take(&mut side.columns));
        let (source, feedback, model) =
            (data.source.clone(), data.feedback, Recommender::new(ranker, data, plan.name())?);
        let summary = RecommenderSummary {
            source,
            feedback,
            rows,
            users: model.users().names().len(),
            items: model.items().names().len(),
            model: plan.name(),
            retrieval: plan.retrieval().to_owned(),
            tested,
            candidates,
            learning_curve,
            examples: examples::of_users(&model, run)?,
            neighbours: examples::of_items(&model)?,
            user_columns,
            item_columns,
            findings,
        };
        Ok(Recommended { model, summary })
    }
}

/// The latest pairs are for the test and those before them for validation. Without times, and among equal ones, chance decides.
fn split(times: &[f64], rows: usize, run: &Run) -> Vec<Part> {
    let (mut order, held_out) = (Vec::from_iter(0..rows as u32), (rows / 10).min(MOST_HELD_OUT));
    run.rng(0).shuffle(&mut order);
    let mut places = Vec::from_iter(0..rows as u32);
    let time = |place: u32| times.get(place as usize).copied().unwrap_or(0.0);
    let later =
        |&a: &u32, &b: &u32| time(b).total_cmp(&time(a)).then_with(|| order[a as usize].cmp(&order[b as usize]));
    places.select_nth_unstable_by(2 * held_out, later).0.sort_unstable_by(later);
    let mut parts = vec![Part::Train; rows];
    for (rank, &place) in places[..2 * held_out].iter().enumerate() {
        parts[place as usize] = if rank < held_out { Part::Test } else { Part::Validation };
    }
    parts
}

fn popularity(pairs: &Arc<Interactions>) -> Result<Ranker> {
    Ranker::new(Taste::popularity(pairs)?, pairs.once_each(), Feedback::Implicit)
}

fn biases(data: &Dataset, pairs: &Arc<Interactions>, run: &Run) -> Result<Ranker> {
    let taste = MatrixFactorization::new().factors(0).iterations(5).fit(Training::new(pairs, data.feedback), run)?;
    Ranker::new(taste, pairs.clone(), data.feedback)
}

fn test(
    plan: &Plan,
    data: &Dataset,
    train: &Arc<Interactions>,
    held_out: &Interactions,
    hits: Hits,
    run: &Run,
) -> Result<RecommenderTest> {
    run.progress("testing", 0, 1);
    let quiet = run.part(1);
    let measured = plan.fit(data, train, true, &quiet)?.evaluate(held_out, hits, run)?;
    let scores = |baseline: Result<Ranker>| Ok(baseline?.evaluate(held_out, hits, run)?.scores);
    let counts = train.item_counts();
    let unknown_rows =
        held_out.iter().filter(|&(user, item, _)| train.row(user).len() == 0 || counts[item] == 0).count();
    let (column, ranked_users) = (data.columns.time.clone(), measured.ranked_users);
    let kind = if column.is_some() { SplitKind::Time } else { SplitKind::Random };
    Ok(RecommenderTest {
        split: PairSplit { kind, column, test_rows: held_out.len(), unknown_rows, ranked_users },
        k: hits.k,
        liked_from: hits.liked_from.into(),
        test: measured.scores,
        test_interval: measured.intervals,
        bias_baseline: (data.feedback != Feedback::Implicit)
            .then(|| scores(biases(data, train, &quiet)))
            .transpose()?,
        popularity_baseline: scores(popularity(train))?,
        new_items: None,
    })
}

/// The loss of always predicting the mean of these ratings or likes.
fn constant_loss(pairs: &Interactions, feedback: Feedback) -> f64 {
    let (mean, spread) = pairs.mean_and_spread();
    let entropy = [mean, 1.0 - mean].map(|share| -share * share.max(1e-9).ln());
    f64::from(if feedback == Feedback::Likes { entropy[0] + entropy[1] } else { spread })
}

fn doubts(tested: &RecommenderTest, constant_loss: f64) -> Vec<Finding> {
    let (RecommenderTest { split, test, popularity_baseline: popular, .. }, mut findings) = (tested, Vec::new());
    let unknown = split.unknown_rows as f64 / split.test_rows as f64;
    if unknown > 0.2 {
        let message = format!(
            "{} of the {} test pairs have a user or an item that training did not. Features help with \
             newcomers (--users, --items), and so do a user's first ratings or clicks (suggest --ratings).",
            percent(unknown),
            count(split.test_rows),
        );
        findings.push(Finding::note(FindingKind::Drift, message));
    }
    // Chance alone gains about 1 / n.
    let least_gain = LEAST_GAIN + 4.0 / split.test_rows as f64;
    let (is_better, name) = match tested.bias_baseline {
        Some(biases) => (test.loss() < (1.0 - least_gain) * biases.loss().min(constant_loss), "means and biases"),
        None => (tested.test_interval.ndcg.map(|ends| ends[0]) > popular.ndcg, "suggesting popular items"),
    };
    if !is_better {
        let message = format!(
            "The model is not clearly better than {name}. More pairs for each user and item may help, or their features."
        );
        findings.push(match tested.bias_baseline.is_none() && test.ndcg > popular.ndcg {
            true => Finding::note(FindingKind::Inconclusive, message),
            false => Finding::problem(FindingKind::NoSignal, message),
        });
    } else if let Some((own, popular)) = test.ndcg.zip(popular.ndcg).filter(|(own, popular)| own < popular) {
        let message = format!(
            "Popular items are better guesses of what users go on to choose and like: NDCG {} against {}. If the \
             choice matters more than the rating, leave out --rating.",
            figure(popular),
            figure(own),
        );
        findings.push(Finding::note(FindingKind::Inconclusive, message));
    }
    findings
}
