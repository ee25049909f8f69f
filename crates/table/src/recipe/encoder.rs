//! The fitted ways in which a column becomes features.

use schuss_core::{Archive, FeatureName, Model, Result, Run};

use super::levels::Levels;
use super::means::Means;
use super::pairs::Pairs;
use super::part::Part;
use super::piece::Piece;
use super::scaling::Scaling;
use super::terms::Terms;
use super::{Meaning, topics};
use crate::Column;
use crate::text::TextFeatures;

#[derive(Clone, Debug)]
pub(super) enum Encoder {
    /// The number as it is, gaps too.
    Number,
    Scaling(Scaling),
    /// The level's position; NaN for an unknown level.
    Code(Levels),
    /// A feature for every level that training saw; an unknown level gets their average.
    OneHot(Levels),
    /// A feature for each of the commonest levels.
    Commonest(Levels),
    LevelMeans(Levels, Means),
    TfIdf(Terms),
    TermMeans(Terms, Means),
    Topics(Box<TextFeatures>),
    Pairs(Pairs),
    PairMeans(Pairs, Means),
}

impl Encoder {
    pub fn width(&self) -> usize {
        match self {
            Self::Number | Self::Code(_) => 1,
            Self::Scaling(scaling) => scaling.width(),
            Self::OneHot(levels) | Self::Commonest(levels) => levels.len(),
            Self::LevelMeans(_, means) | Self::TermMeans(_, means) | Self::PairMeans(_, means) => means.outputs,
            Self::Pairs(pairs) => pairs.indices.len(),
            Self::TfIdf(terms) => terms.len(),
            Self::Topics(words) => words.terms().len(),
        }
    }

    /// What each of its features is, given the name of what it encodes.
    pub fn names(&self, source: &str) -> Vec<FeatureName> {
        let numbered =
            |what: &str| (1..=self.width()).map(|i| format!("{source} ({what} {i})").as_str().into()).collect();
        match self {
            Self::Number => vec![source.into()],
            Self::Code(levels) => vec![FeatureName { levels: levels.labels(), ..source.into() }],
            Self::Scaling(scaling) if scaling.meanings().any(|meaning| meaning == Meaning::Other) => numbered("scaled"),
            Self::Scaling(_) | Self::OneHot(_) | Self::Commonest(_) | Self::Topics(_) | Self::Pairs(_) => {
                self.meanings().iter().map(|meaning| meaning.name(source).as_str().into()).collect()
            }
            Self::LevelMeans(..) | Self::TermMeans(..) | Self::PairMeans(..) => numbered("target encoding"),
            Self::TfIdf(_) => numbered("term"),
        }
    }

    pub fn meanings(&self) -> Vec<Meaning> {
        match self {
            Self::Number => vec![Meaning::Amount],
            Self::Scaling(scaling) => scaling.meanings().collect(),
            Self::OneHot(levels) | Self::Commonest(levels) => levels.labels().into_iter().map(Meaning::Level).collect(),
            Self::Topics(words) => words.terms().iter().cloned().map(Meaning::Word).collect(),
            Self::Pairs(pairs) => pairs.indices.iter().map(|index| Meaning::Word(index.to_string())).collect(),
            _ => vec![Meaning::Other; self.width()],
        }
    }

    pub fn gives_codes(&self) -> bool {
        matches!(self, Self::Code(_))
    }

    /// `None` if the column's cells are of another type than in training.
    pub fn encode(&self, part: Part, column: &Column, run: &Run) -> Option<Piece> {
        Some(match self {
            Self::Number => Piece::Dense(1, part.of(column)?.into_owned()),
            Self::Scaling(scaling) => scaling.encode(&part.of(column)?),
            Self::Code(levels) => Piece::Dense(
                1,
                levels.positions(column)?.into_iter().map(|at| at.map_or(f64::NAN, f64::from)).collect(),
            ),
            Self::OneHot(levels) => Piece::Sparse(levels.one_hot(column, true)?),
            Self::Commonest(levels) => Piece::Sparse(levels.one_hot(column, false)?),
            Self::LevelMeans(levels, means) => means.encode(&levels.one_hot(column, false)?),
            Self::TfIdf(terms) => Piece::Sparse(terms.encode(column, run)?),
            Self::TermMeans(terms, means) => means.encode(&terms.encode(column, run)?),
            Self::Topics(words) => Piece::Sparse(topics::encode(words, column, run)?),
            Self::Pairs(pairs) => Piece::Sparse(pairs.encode(column, run)?),
            Self::PairMeans(pairs, means) => means.encode(&pairs.encode_sizes(column, run)?),
        })
    }

    pub fn to_archive(&self) -> Archive {
        match self {
            Self::Number => Archive::new("number"),
            Self::Scaling(scaling) => scaling.to_archive(),
            Self::Code(levels) => levels.save(Archive::new("code")),
            Self::OneHot(levels) => levels.save(Archive::new("one_hot")),
            Self::Commonest(levels) => levels.save(Archive::new("commonest")),
            Self::LevelMeans(levels, means) => means.save(levels.save(Archive::new("level_means"))),
            Self::TfIdf(terms) => terms.save(Archive::new("tf_idf")),
            Self::TermMeans(terms, means) => means.save(terms.save(Archive::new("term_means"))),
            Self::Topics(words) => words.to_archive(),
            Self::Pairs(pairs) => pairs.save(Archive::new("pairs")),
            Self::PairMeans(pairs, means) => means.save(pairs.save(Archive::new("pair_means"))),
        }
    }

    pub fn from_archive(archive: &Archive) -> Result<Self> {
        Ok(match archive.kind() {
            "number" => Self::Number,
            Scaling::KIND => Self::Scaling(Scaling::from_archive(archive)?),
            "code" => Self::Code(Levels::load(archive)?),
            "one_hot" => Self::OneHot(Levels::load(archive)?),
            "commonest" => Self::Commonest(Levels::load(archive)?),
            "level_means" => {
                let levels = Levels::load(archive)?;
                let means = Means::load(archive, levels.len())?;
                Self::LevelMeans(levels, means)
            }
            "tf_idf" => Self::TfIdf(Terms::load(archive)?),
            "term_means" => {
                let terms = Terms::load(archive)?;
                let means = Means::load(archive, terms.len())?;
                Self::TermMeans(terms, means)
            }
            "pairs" => Self::Pairs(Pairs::load(archive)?),
            "pair_means" => {
                let pairs = Pairs::load(archive)?;
                let means = Means::load(archive, 2 * pairs.indices.len())?;
                Self::PairMeans(pairs, means)
            }
            TextFeatures::KIND => {
                let words = TextFeatures::from_archive(archive)?;
                archive.require(!words.terms().is_empty(), "it has no words")?;
                Self::Topics(Box::new(words))
            }
            _ => return Err(archive.inconsistent("there is no such step of preprocessing")),
        })
    }
}
