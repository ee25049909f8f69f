//! The model that boosting makes.

use std::sync::OnceLock;

use schuss_core::{Archive, Attribution, History, Matrix, Model, Output, Result, Run};

use super::grove::Grove;
use super::predict::Compiled;
use super::shapley::Worth;
use crate::link::Link;

/// Scores that are a base value plus one leaf of each tree.
///
/// With several scores, the trees take turns: tree `i` adds to score `i % scores`.
#[derive(Clone, Debug)]
pub struct Trees {
    link: Link,
    pub(super) base: Vec<f64>,
    pub(super) grove: Grove,
    history: History,
    compiled: OnceLock<Option<Compiled>>,
}

impl Trees {
    /// The name of this model type in a model file.
    pub const KIND: &str = "trees";

    pub(super) fn new(link: Link, base: Vec<f64>, grove: Grove, history: History) -> Self {
        Self { link, base, grove, history, compiled: OnceLock::new() }
    }

    /// The number of trees.
    pub fn tree_count(&self) -> usize {
        self.grove.trees.len()
    }

    /// The form for many rows at once, if the trees are small enough to have one.
    pub(super) fn compiled(&self) -> Option<&Compiled> {
        self.compiled.get_or_init(|| Compiled::new(&self.grove)).as_ref()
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
        self.link.finish(want, self.scores(x, run)?)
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
