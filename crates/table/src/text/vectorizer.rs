//! Choosing the terms that become columns.

use schuss_core::{Abilities, Error, Learner, Matrix, ParamType, Params, Result, Rows, Run, Value};

use super::features::TextFeatures;
use super::lexicon::Lexicon;
use super::merge::merge;
use super::tally::{Place, Tally};
use super::tokens::Tokeniser;
use super::weights::TEXT_ABILITIES;
use super::{Norm, TfIdf, Unit, from_matrix};

/// A list of words, as a parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Words(pub Vec<String>);

impl<S: Into<String>> FromIterator<S> for Words {
    fn from_iter<I: IntoIterator<Item = S>>(words: I) -> Self {
        Self(words.into_iter().map(Into::into).collect())
    }
}

impl ParamType for Words {
    fn expected() -> String {
        "a list of words".to_owned()
    }

    fn to_value(&self) -> Value {
        Value::List(self.0.iter().cloned().map(Value::Text).collect())
    }

    fn from_value(value: &Value) -> Option<Self> {
        let Value::List(items) = value else { return value.as_text().map(|word| [word].into_iter().collect()) };
        items.iter().map(Value::as_text).collect()
    }
}

/// Turns texts into sparse rows with a column for each term; by default, the TF-IDF of words.
///
/// Use [`fit_texts`](Self::fit_texts), or fit it as a learner to rows from
/// [`as_matrix`](super::as_matrix), as a `Chain` does. The columns are in the terms' sorted order.
#[derive(Clone, Debug, Params)]
#[params(name = "text")]
pub struct Vectorizer {
    /// What n-grams are made of.
    #[param(default = Unit::Words)]
    unit: Unit,
    /// The fewest units in a term.
    #[param(default = 1, min = 1, max = 100)]
    shortest: usize,
    /// The most units in a term.
    #[param(default = 1, min = 1, max = 100, raises = Variance)]
    longest: usize,
    /// Whether texts are put in lower case first.
    #[param(default = true)]
    lowercase: bool,
    /// Whether English words are cut to their stems. Those of e-mails always are.
    #[param(default = false)]
    stem: bool,
    /// Words that are left out, before stemming and before n-grams are made.
    #[param(default = Words::default())]
    stop_words: Words,
    /// A term must be in at least this many texts.
    #[param(default = 1, raises = Bias)]
    least_texts: usize,
    /// A term must be in at most this share of the texts.
    #[param(default = 1.0, min = 0, max = 1)]
    most_share: f64,
    /// Only this many terms are kept: the most frequent, and of equals the first in order.
    #[param(default = None, min = 1, raises = Variance)]
    most_terms: Option<usize>,
    /// The terms of the columns, in order, in place of those that the texts have.
    #[param(default = None)]
    pub(super) vocabulary: Option<Words>,
    /// The number of columns that terms are hashed to, in place of a vocabulary.
    #[param(default = None, min = 1, max = i32::MAX)]
    pub(super) buckets: Option<usize>,
    /// Whether half of the hashed terms count negatively, so that collisions tend to cancel.
    #[param(default = true)]
    pub(super) signed: bool,
    /// Whether every count is taken as 1.
    #[param(default = false)]
    binary: bool,
    /// Whether a count is replaced by 1 plus its logarithm.
    #[param(default = false)]
    sublinear: bool,
    /// Whether rare terms weigh more, as in [`TfIdf`].
    #[param(default = true)]
    idf: bool,
    /// Whether rarity is counted as if one more text had every term.
    #[param(default = true)]
    smooth_idf: bool,
    /// The length that is made 1 for each row.
    #[param(default = Some(Norm::L2))]
    norm: Option<Norm>,
}

impl Vectorizer {
    /// The most buckets that can have a rarity each.
    const MOST_IDF_BUCKETS: usize = 1 << 26;

    /// Plain counts.
    pub fn counts() -> Self {
        Self::new().idf(false).norm(None)
    }

    /// Counts hashed to so many columns, in rows of length 1. Nothing is learnt, so it may be
    /// fitted to no texts at all.
    pub fn hashing(buckets: usize) -> Self {
        Self::new().buckets(buckets).idf(false)
    }

    /// The course's spam features: 1 for each word that an e-mail has.
    pub fn email() -> Self {
        Self::counts().unit(Unit::Email).binary(true)
    }

    /// Learns the terms of `texts`, and also returns those texts' features.
    pub fn fit_texts(&self, texts: &[impl AsRef<str> + Sync], run: &Run) -> Result<(TextFeatures, Matrix<'static>)> {
        self.check()?;
        run.install(|| self.learn(texts, None, run))
    }

    pub(super) fn tokeniser(&self) -> Result<Tokeniser> {
        if self.shortest > self.longest {
            return Err(Error::usage(format!("shortest is {}, but longest only {}", self.shortest, self.longest)));
        }
        if self.stem && matches!(self.unit, Unit::Characters | Unit::CharactersOfWords) {
            return Err(Error::usage("only words have stems, but the unit is characters"));
        }
        let stem = self.stem && matches!(self.unit, Unit::Words | Unit::Given);
        let (lengths, stop_words) = (self.shortest..=self.longest, Lexicon::of(&self.stop_words.0));
        Ok(Tokeniser { unit: self.unit, lengths, lowercase: self.lowercase, stem, stop_words })
    }

    fn learn(
        &self,
        texts: &[impl AsRef<str> + Sync],
        weights: Option<&[f64]>,
        run: &Run,
    ) -> Result<(TextFeatures, Matrix<'static>)> {
        self.require_consistent(texts.len())?;
        let tokeniser = self.tokeniser()?;
        let tallies = Tally::of(texts, &tokeniser, run)?;
        let (terms, places) = match (&self.vocabulary, self.buckets) {
            (None, None) => self.choose_terms(&tallies, weights, run)?,
            (given, _) => {
                let terms = given.clone().unwrap_or_default().0;
                let places = self.places(&Lexicon::of(&terms), &tallies, run);
                (terms, places)
            }
        };
        let counts = Tally::gather(&tallies, &places, run)?;
        let &Self { binary, sublinear, idf, smooth_idf, norm, .. } = self;
        let weights = TfIdf { binary, sublinear, idf, smooth_idf, norm }.learn(
            &counts,
            self.buckets.unwrap_or(terms.len()),
            weights,
            run,
        );
        let x = weights.weigh(counts, run)?;
        Ok((TextFeatures::new(self.clone().vocabulary(None), tokeniser, terms, weights), x))
    }

    fn is_limited(&self) -> bool {
        self.least_texts > 1 || self.most_share < 1.0 || self.most_terms.is_some()
    }

    fn require_consistent(&self, texts: usize) -> Result<()> {
        let fault = match (&self.vocabulary, self.buckets) {
            (Some(_), Some(_)) => "give a vocabulary or buckets, not both",
            (Some(_), _) | (_, Some(_)) if self.is_limited() => {
                "least_texts, most_share and most_terms apply only to a vocabulary that is learnt"
            }
            (Some(Words(terms)), _) if terms.is_empty() || Lexicon::of(terms).len() < terms.len() => {
                "the vocabulary must have at least one term, and none twice"
            }
            (_, Some(buckets)) if self.idf && buckets > Self::MOST_IDF_BUCKETS => "with idf, the most buckets are 2^26",
            _ if self.idf && texts == 0 => return Err(Error::data("there are no texts to learn from")),
            _ => return Ok(()),
        };
        Err(Error::usage(fault))
    }

    /// For each tally, where its terms go: by their hash if there are buckets, else by `known`.
    pub(super) fn places(&self, known: &Lexicon, tallies: &[Tally], run: &Run) -> Vec<Vec<Place>> {
        let place = |term: &str| match self.buckets {
            Some(buckets) => {
                let hash = murmur3::murmur3_32_of_slice(term.as_bytes(), 0) as i32;
                Some((hash.unsigned_abs() % buckets as u32, if self.signed && hash < 0 { -1 } else { 1 }))
            }
            None => Some((known.find(term)?, 1)),
        };
        run.map(tallies, |tally| tally.lexicon.terms().map(place).collect())
    }

    /// The sorted terms that are within the limits, and where each tally's terms go.
    fn choose_terms(
        &self,
        tallies: &[Tally],
        weights: Option<&[f64]>,
        run: &Run,
    ) -> Result<(Vec<String>, Vec<Vec<Place>>)> {
        let (terms, ranks) = merge(tallies, run);
        let kept = self.within_limits(terms.len(), tallies, &ranks, weights);
        if kept.is_empty() {
            let cause = if terms.is_empty() { "the texts have no terms" } else { "no term is within the limits" };
            return Err(Error::data(format!("empty vocabulary: {cause}"))
                .with_help("check the stop words, and the limits on how many texts have a term"));
        }
        let mut places = vec![None; terms.len()];
        kept.iter().zip(0..).for_each(|(&rank, column)| places[rank] = Some((column, 1)));
        let places = run.map(&ranks, |ranks| ranks.iter().map(|&rank| places[rank]).collect());
        let owned =
            run.map(kept.chunks(4096), |ranks| Vec::from_iter(ranks.iter().map(|&rank| terms[rank].to_owned())));
        Ok((owned.into_iter().flatten().collect(), places))
    }

    /// The ranks of the terms to keep, rising.
    fn within_limits(
        &self,
        terms: usize,
        tallies: &[Tally],
        ranks: &[Vec<usize>],
        weights: Option<&[f64]>,
    ) -> Vec<usize> {
        if !self.is_limited() && weights.is_none() {
            return (0..terms).collect();
        }
        let (mut found, mut total) = (vec![(0.0, 0.0); terms], 0.0);
        let rows = tallies.iter().zip(ranks).flat_map(|(tally, ranks)| tally.texts().map(move |cells| (cells, ranks)));
        for (row, (cells, ranks)) in rows.enumerate() {
            let weight = weights.map_or(1.0, |weights| weights[row]);
            total += weight;
            for &(own, count) in cells {
                let (texts, uses) = &mut found[ranks[own as usize]];
                *texts += weight;
                *uses += weight * if self.binary { 1.0 } else { f64::from(count) };
            }
        }
        let least = if self.least_texts > 1 { self.least_texts as f64 } else { f64::MIN_POSITIVE };
        let mut kept: Vec<usize> =
            (0..terms).filter(|&rank| (least..=self.most_share * total).contains(&found[rank].0)).collect();
        if let Some(most) = self.most_terms.filter(|&most| most < kept.len()) {
            kept.select_nth_unstable_by(most, |&a, &b| found[b].1.total_cmp(&found[a].1).then(a.cmp(&b)));
            kept.truncate(most);
            kept.sort_unstable();
        }
        kept
    }
}

impl Learner for Vectorizer {
    type Model = TextFeatures;

    fn abilities(&self) -> Abilities {
        TEXT_ABILITIES
    }

    fn train(&self, rows: &Rows<'_>, _: Option<&TextFeatures>, run: &Run) -> Result<TextFeatures> {
        Ok(self.learn(&from_matrix(rows.x())?, rows.weights(), run)?.0)
    }
}
