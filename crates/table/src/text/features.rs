//! A fitted vectorizer.

use std::sync::OnceLock;

use schuss_core::{Archive, Matrix, Model, Output, Result, Run};

use super::lexicon::Lexicon;
use super::tally::Tally;
use super::tokens::Tokeniser;
use super::weights::{load_settings, save_settings};
use super::{MOST_CHARACTERS, TermWeights, Vectorizer, from_matrix};

/// Turns texts into the columns that a [`Vectorizer`] chose. Other terms are left out.
///
/// As a [`Model`], it takes rows from [`as_matrix`](super::as_matrix).
#[derive(Clone, Debug)]
pub struct TextFeatures {
    settings: Vectorizer,
    tokeniser: Tokeniser,
    terms: Vec<String>,
    /// The terms again, ready for looking up. It is made at the first use.
    lexicon: OnceLock<Lexicon>,
    weights: TermWeights,
}

impl TextFeatures {
    /// The name of this model type in a model file.
    pub const KIND: &str = "text_features";

    pub(super) fn new(settings: Vectorizer, tokeniser: Tokeniser, terms: Vec<String>, weights: TermWeights) -> Self {
        Self { settings, tokeniser, terms, lexicon: OnceLock::new(), weights }
    }

    /// The term of each column; empty if terms are hashed.
    pub fn terms(&self) -> &[String] {
        &self.terms
    }

    /// The column of a term of the vocabulary.
    pub fn column(&self, term: &str) -> Option<usize> {
        self.lexicon().find(term).map(|column| column as usize)
    }

    /// Each column's inverse document frequency; empty if that is not used.
    pub fn rarities(&self) -> &[f64] {
        self.weights.rarities()
    }

    /// A sparse row for each text.
    pub fn transform_texts(&self, texts: &[impl AsRef<str> + Sync], run: &Run) -> Result<Matrix<'static>> {
        let tallies = Tally::of(texts, &self.tokeniser, run)?;
        let places = self.settings.places(self.lexicon(), &tallies, run);
        self.weights.weigh(Tally::gather(&tallies, &places, run)?, run)
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (settings, weights): (Vectorizer, _) = (load_settings(archive)?, TermWeights::from_archive(archive)?);
        let tokeniser = settings.tokeniser().map_err(|error| archive.inconsistent(error.message()))?;
        let mut bytes: &[u8] = archive.array("terms")?;
        let term = |&length: &u32| String::from_utf8(bytes.split_off(..length as usize)?.to_vec()).ok();
        let terms: Option<Vec<String>> = archive.array("term_lengths")?.iter().map(term).collect();
        let terms = terms.ok_or_else(|| archive.inconsistent("the terms are cut short, or are not UTF-8"))?;
        let model = Self::new(settings, tokeniser, terms, weights);
        let counted = model.settings.buckets.unwrap_or(model.terms.len()) == model.weights.inputs();
        archive
            .require(counted && model.lexicon().len() == model.terms.len(), "the terms are miscounted or repeated")?;
        Ok(model)
    }

    fn lexicon(&self) -> &Lexicon {
        self.lexicon.get_or_init(|| Lexicon::of(&self.terms))
    }
}

impl Model for TextFeatures {
    fn inputs(&self) -> usize {
        MOST_CHARACTERS
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        if want != Output::Embedding {
            return Err(want.refused_by("a transformer"));
        }
        self.transform_texts(&from_matrix(x)?, run)
    }

    fn to_archive(&self) -> Archive {
        (self.weights.save(save_settings(&self.settings, Archive::new(Self::KIND))))
            .with_array("terms", self.terms.concat().into_bytes())
            .with_array("term_lengths", self.terms.iter().map(|term| term.len() as u32).collect())
    }
}
