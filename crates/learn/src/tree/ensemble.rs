//! The model that boosting makes.

use std::sync::OnceLock;

use schuss_core::{Archive, Attribution, History, Matrix, Model, Output, Result, Run};

use super::grove::Grove;
use super::predict::Routes;
use super::shapley::Worth;
use super::walk::Walker;
use crate::link::Link;

/// Scores that are a base value plus one leaf of each tree.
///
/// With several scores, the trees take turns: tree `i` adds to score `i % scores`.
#[derive(Clone, Debug)]
pub struct Trees {
    pub(super) link: Link,
    pub(super) base: Vec<f64>,
    pub(super) grove: Grove,
    history: History,
    /// The forms for few rows and for many, made when first needed.
    pub(super) walker: OnceLock<Walker>,
    pub(super) routes: OnceLock<Option<Routes>>,
}

impl Trees {
    /// The name of this model type in a model file.
    pub const KIND: &str = "trees";

    pub(super) fn new(link: Link, base: Vec<f64>, grove: Grove, history: History) -> Self {
        Self { link, base, grove, history, walker: OnceLock::new(), routes: OnceLock::new() }
    }

    /// The number of trees.
    pub fn tree_count(&self) -> usize {
        self.grove.trees.len()
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let link = Link::for_classes(archive.field("classes")?);
        let base = archive.finite("base", link.scores())?.to_vec();
        Ok(Self::new(link, base, Grove::load(archive)?, History::load(archive)?))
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
        self.answer(want, x, run)
    }

    fn to_archive(&self) -> Archive {
        let archive =
            Archive::new(Self::KIND).with_field("classes", self.classes()).with_array("base", self.base.clone());
        self.history.save(self.grove.save(archive))
    }

    fn history(&self) -> Option<&History> {
        Some(&self.history)
    }

    fn effects(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Option<Result<Matrix<'static>>> {
        let effects = self.grove.shapley_values(x, &self.base, self, attribution, run);
        Some(effects.and_then(|effects| Matrix::new(x.rows(), self.base.len() * (attribution.columns + 1), effects)))
    }
}
