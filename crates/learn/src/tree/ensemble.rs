//! The model that boosting makes.

use std::ops::Range;
use std::sync::OnceLock;

use schuss_core::{Archive, Attribution, History, Matrix, Model, Output, Result, Run};

use super::grove::Grove;
use super::predict::Routes;
use super::shapley::Worth;
use super::walk::Walker;
use crate::link::Link;
use crate::matrices::require_inputs;

/// Scores that are a base value plus one leaf of each tree.
///
/// With several scores, the trees take turns: tree `i` adds to score `i % scores`.
#[derive(Clone, Debug)]
pub struct Trees {
    pub(super) link: Link,
    pub(super) base: Vec<f64>,
    pub(super) grove: Grove,
    /// Whether the sum is the logarithm of the predicted number.
    pub(super) logarithmic: bool,
    /// What each column's splits gained, if that is known.
    pub(super) gains: Vec<f64>,
    pub(super) history: History,
    /// The forms for few rows and for many, made when first needed.
    pub(super) walker: OnceLock<Walker>,
    pub(super) routes: OnceLock<Option<Routes>>,
}

impl Trees {
    /// The name of this model type in a model file.
    pub const KIND: &str = "trees";

    pub(super) fn new(link: Link, base: Vec<f64>, grove: Grove, history: History) -> Self {
        Self {
            link,
            base,
            grove,
            logarithmic: false,
            gains: Vec::new(),
            history,
            walker: OnceLock::new(),
            routes: OnceLock::new(),
        }
    }

    /// The number of trees.
    pub fn tree_count(&self) -> usize {
        self.grove.trees.len()
    }

    /// The model of only these `rounds`, as far as it has them. The base value belongs to round 0.
    #[must_use]
    pub fn of_rounds(&self, rounds: Range<usize>) -> Self {
        let (scores, trees) = (self.base.len(), self.grove.trees.iter());
        let trees = Vec::from_iter(
            trees.take(rounds.end.saturating_mul(scores)).skip(rounds.start.saturating_mul(scores)).cloned(),
        );
        let base = if rounds.start == 0 { self.base.clone() } else { vec![0.0; scores] };
        let history = History {
            iterations: trees.len() / scores,
            ..if rounds.start == 0 { self.history.clone() } else { History::default() }
        };
        let model = Self::new(self.link, base, Grove { trees, categories: self.grove.categories.clone() }, history);
        Self { logarithmic: self.logarithmic, ..model }
    }

    /// For each row, the sums of the base and the leaves.
    pub fn raw_scores(&self, x: &Matrix<'_>, run: &Run) -> Result<Vec<f64>> {
        require_inputs(self, x)?;
        Ok(self.answer(Output::Scores, x, run)?.into_vec())
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let link = Link::for_classes(archive.field("classes")?);
        let logarithmic = link == Link::Identity && archive.has_array("log_base");
        let base = archive.finite(if logarithmic { "log_base" } else { "base" }, link.scores())?.to_vec();
        let gains = archive.array("gains").unwrap_or_default().to_vec();
        Ok(Self { logarithmic, gains, ..Self::new(link, base, Grove::load(archive)?, History::load(archive)?) })
    }
}

impl Worth for Trees {
    fn counts(&self, tree: usize, output: usize) -> bool {
        tree % self.base.len() == output
    }

    fn of(&self, leaf: f64, _: usize) -> f64 {
        leaf
    }
}

impl Model for Trees {
    fn inputs(&self) -> usize {
        self.grove.categories.len()
    }

    fn classes(&self) -> Option<usize> {
        self.link.classes()
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let answer = self.answer(want, x, run)?;
        match self.logarithmic {
            true => Matrix::new(x.rows(), 1, Vec::from_iter(answer.into_vec().into_iter().map(f64::exp))),
            false => Ok(answer),
        }
    }

    fn to_archive(&self) -> Archive {
        let archive = (Archive::new(Self::KIND).with_field("classes", self.classes()))
            .with_array(if self.logarithmic { "log_base" } else { "base" }, self.base.clone())
            .with_array("gains", self.gains.clone());
        self.history.save(self.grove.save(archive))
    }

    fn history(&self) -> Option<&History> {
        Some(&self.history)
    }

    fn effects(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Option<Result<Matrix<'static>>> {
        let line = attribution.columns + 1;
        Some(self.grove.shapley_values(x, &self.base, self, attribution, run).and_then(|mut lines| {
            // The exact effects on a logarithm share the change in the number.
            for (base, effects) in
                lines.chunks_exact_mut(line).filter(|_| self.logarithmic).filter_map(<[f64]>::split_last_mut)
            {
                let change: f64 = effects.iter().sum();
                *base = base.exp();
                let slope = *base * if change == 0.0 { 1.0 } else { change.exp_m1() / change };
                effects.iter_mut().for_each(|effect| *effect *= slope);
            }
            Matrix::new(x.rows(), self.base.len() * line, lines)
        }))
    }
}
