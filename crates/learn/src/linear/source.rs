//! The rows of logistic regression, which takes the same steps whether they are here or in partitions.

use schuss_core::{Pass, Result, Rows, Run};

use crate::distributed::{Question, Spread, needs_one_machine, one_of_each};

#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Here(&'a Rows<'a>),
    Spread(&'a Spread<'a>),
}

/// A part of a [`Source`].
pub(super) enum Sample<'a> {
    Here(Box<Rows<'static>>),
    Spread(Box<Spread<'a>>),
}

impl<'a, 'r: 'a> From<&'a Rows<'r>> for Source<'a> {
    fn from(rows: &'a Rows<'r>) -> Self {
        Self::Here(rows)
    }
}

impl<'a, 'r: 'a> From<&'a Spread<'r>> for Source<'a> {
    fn from(rows: &'a Spread<'r>) -> Self {
        Self::Spread(rows)
    }
}

impl Sample<'_> {
    pub fn source(&self) -> Source<'_> {
        match self {
            Self::Here(rows) => Source::Here(rows),
            Self::Spread(rows) => Source::Spread(rows),
        }
    }
}

impl<'a> Source<'a> {
    fn either<T>(self, here: impl FnOnce(&'a Rows<'a>) -> T, spread: impl FnOnce(&'a Spread<'a>) -> T) -> T {
        match self {
            Self::Here(rows) => here(rows),
            Self::Spread(rows) => spread(rows),
        }
    }

    pub(super) fn len(self) -> usize {
        self.either(Rows::len, |rows| rows.all.rows)
    }

    pub(super) fn columns(self) -> usize {
        self.either(|rows| rows.x().columns(), Spread::columns)
    }

    pub(super) fn stored(self) -> usize {
        self.either(|rows| rows.x().stored(), |rows| rows.all.stored)
    }

    pub(super) fn is_sparse(self) -> bool {
        self.either(|rows| rows.x().is_sparse(), |rows| rows.all.layout.sparse)
    }

    pub(super) fn classes(self) -> Option<usize> {
        self.either(|rows| rows.target().classes(), |rows| rows.all.layout.classes)
    }

    pub(super) fn total_weight(self) -> f64 {
        self.either(Rows::total_weight, |rows| rows.all.weight)
    }

    pub(super) fn class_weights(self) -> Vec<f64> {
        self.either(Rows::class_weights, |rows| rows.all.class_weights.clone())
    }

    /// The rows, if they are here and are a sample that stands for pages.
    pub(super) fn paged(self) -> Option<&'a Rows<'a>> {
        self.either(|rows| rows.pages().and(Some(rows)), |_| None)
    }

    /// The least weight above zero.
    pub(super) fn lightest(self) -> f64 {
        let weights = |rows: &'a Rows<'a>| (0..rows.len()).map(|row| rows.weight(row)).filter(|&weight| weight > 0.0);
        self.either(|rows| weights(rows).fold(f64::INFINITY, f64::min), |rows| rows.all.lightest)
    }

    pub(super) fn sum<P: Pass + Question<Answer = <P as Pass>::Sum>>(self, pass: &P, run: &Run) -> Result<P::Sum> {
        self.either(|rows| rows.sum(pass, run), |rows| rows.ask(pass))
    }

    pub(super) fn require_finite(self, run: &Run) -> Result<()> {
        self.either(|rows| rows.x().require_finite(run), Spread::require_finite)
    }

    /// Rows that have the same typical values.
    pub(super) fn probes(self) -> Result<&'a Rows<'a>> {
        self.either(Ok, |rows| rows.probes())
    }

    /// One row from each stretch of this length.
    pub(super) fn sampled(self, stretch: usize) -> Result<Sample<'a>> {
        self.either(
            |rows| Ok(Sample::Here(Box::new(rows.take(&one_of_each(rows.len(), stretch))))),
            |rows| Ok(Sample::Spread(Box::new(rows.sampled(stretch)?))),
        )
    }

    /// The rows themselves, for a solver that keeps something for each.
    pub(super) fn here(self, solver: &str) -> Result<&'a Rows<'a>> {
        self.either(Ok, |_| Err(needs_one_machine(solver)))
    }
}
