//! A way to train a recommender, which can be repeated on other pairs.

use std::sync::Arc;

use schuss_core::summary::percent;
use schuss_core::{Result, Run};
use schuss_learn::recommend::{
    BayesianFactors, Ease, ImplicitFactors, Interactions, MatrixFactorization, Ranker, Taste, TasteLearner, TwoTower,
    UserRegressions,
};

use crate::recommend::Dataset;

/// A learner of vectors with the settings that a search varies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    Als { factors: usize, l2: f64 },
    Gibbs { factors: usize },
    Implicit { factors: usize, l2: f64, confidence: f64 },
    Towers { l2: f64 },
    Regressions { l2: f64 },
}

impl Base {
    pub fn name(self) -> String {
        match self {
            Self::Als { factors, l2 } => format!("{factors} factors by ALS (l2 {l2})"),
            Self::Gibbs { factors } => format!("{factors} factors by Gibbs sampling"),
            Self::Implicit { factors, l2, confidence } => {
                format!("{factors} implicit factors (l2 {l2}, confidence {confidence})")
            }
            Self::Towers { l2 } => format!("two towers (l2 {l2})"),
            Self::Regressions { l2 } => format!("a regression for each user (l2 {l2})"),
        }
    }

    /// Larger logs get fewer passes. The final models get more samples than those that are only compared.
    pub fn fit(self, data: &Dataset, pairs: &Interactions, is_final: bool, run: &Run) -> Result<Taste> {
        let passes = |work: usize, least: usize, most: usize| (work / data.pairs.len()).clamp(least, most);
        let (training, iterations) = (data.training(pairs), passes(40_000_000, 8, 15));
        // A penalty on factors has the ratings' unit.
        let unit = if data.feedback == super::Feedback::Ratings { data.pairs.mean_and_spread().1.into() } else { 1.0 };
        let als = MatrixFactorization::new().iterations(iterations);
        match self {
            Self::Als { factors, l2 } => als.factors(factors).l2(l2 * unit).fit(training, run),
            Self::Gibbs { factors } => {
                let samples = if is_final { passes(200_000_000, 30, 240) } else { passes(50_000_000, 15, 90) };
                BayesianFactors::new().factors(factors).samples(samples).fit(training, run)
            }
            Self::Implicit { factors, l2, confidence } => ImplicitFactors::new()
                .factors(factors)
                .l2(l2)
                .confidence(confidence)
                .iterations(iterations)
                .fit(training, run),
            Self::Towers { l2 } => TwoTower::new().l2(l2).epochs(passes(10_000_000, 2, 20)).fit(training, run),
            Self::Regressions { l2 } => UserRegressions::new().l2(l2).fit(training, run),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub base: Base,
    /// A regression on features, with its shares for items that have pairs and for new ones.
    pub content: Option<(Base, [f32; 2])>,
    /// The penalty and the share of EASE.
    pub links: Option<(f64, f32)>,
    pub retriever: Option<Base>,
}

impl From<Base> for Plan {
    fn from(base: Base) -> Self {
        Self { base, content: None, links: None, retriever: None }
    }
}

impl Plan {
    pub fn name(&self) -> String {
        let (base, share) = (self.base.name(), |share: f32| percent(share.into()));
        match (self.content, self.links) {
            (Some((content, [known, new])), _) => {
                format!("{base}, with {} at {}, or {} for new items", content.name(), share(known), share(new))
            }
            (_, Some((l2, 1.0))) => format!("EASE (l2 {l2})"),
            (_, Some((l2, own))) => format!("{base}, with EASE (l2 {l2}) at {}", share(own)),
            _ => base,
        }
    }

    pub fn retrieval(&self) -> &'static str {
        match (self.retriever, self.links) {
            (Some(_), _) => {
                "The candidates are the items that like-minded users chose, the most popular, and any new ones. They \
                 are ranked by their predictions."
            }
            (_, Some(_)) => {
                "The candidates are the best items by their vectors, and the popular ones. The whole model ranks them."
            }
            _ => "Every item is a candidate, and is ranked by its prediction.",
        }
    }

    pub fn fit(&self, data: &Dataset, pairs: &Arc<Interactions>, is_final: bool, run: &Run) -> Result<Ranker> {
        let mut taste = self.base.fit(data, pairs, is_final, run)?;
        if let Some((content, shares)) = self.content {
            taste = taste.blend(&content.fit(data, pairs, is_final, run)?, shares, pairs)?;
        }
        let mut ranker = Ranker::new(taste, pairs.clone(), data.feedback)?;
        if let Some((l2, share)) = self.links {
            ranker = ranker.with_links(Ease::new().l2(l2).fit(pairs, run)?, share)?;
        }
        match self.retriever {
            Some(retriever) => ranker.with_retriever(retriever.fit(data, pairs, is_final, run)?),
            None => Ok(ranker),
        }
    }
}
