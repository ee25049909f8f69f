//! The model that every linear learner makes.

use schuss_core::{Archive, Attribution, Error, Features, History, Matrix, Model, Output, Result, Run};

use super::affine::Affine;
use crate::link::Link;

/// Scores that are an intercept plus a weighted sum of the columns.
///
/// Regression and two classes have one score; more classes have one each.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearModel {
    link: Link,
    /// For each column its coefficient in each score, and then the intercepts.
    theta: Vec<f64>,
    history: History,
}

impl LinearModel {
    /// The name of this model type in a model file.
    pub const KIND: &str = "linear";

    pub(crate) fn new(link: Link, theta: Vec<f64>, history: History) -> Result<Self> {
        if theta.iter().all(|value| value.is_finite()) { Ok(Self { link, theta, history }) } else { Err(too_large()) }
    }

    /// The model with these parameters, for regression or else for so many `classes`.
    ///
    /// The intercept comes first, as in [`LinearCost`](super::LinearCost). Three classes or more have
    /// an intercept each, and then for each column a coefficient each.
    pub fn from_parameters(classes: Option<usize>, theta: &[f64]) -> Result<Self> {
        let link = Link::for_classes(classes);
        let (scores, given) = (link.scores(), theta.len());
        if link.classes() != classes {
            return Err(Error::usage("a classifier needs at least two classes"));
        }
        if given <= scores || !given.is_multiple_of(scores) {
            return Err(Error::usage(format!(
                "a linear model needs {scores} parameters for the intercepts and for each column, but {given} are given"
            )));
        }
        if let Some(at) = theta.iter().position(|value| !value.is_finite()) {
            return Err(Error::data(format!("parameter {at} (counted from 0) is {}, but must be finite", theta[at])));
        }
        Self::new(link, [&theta[scores..], &theta[..scores]].concat(), History::default())
    }

    /// The intercepts and then the coefficients, as [`from_parameters`](Self::from_parameters) takes them.
    pub fn parameters(&self) -> Vec<f64> {
        [self.intercepts(), self.coefficients()].concat()
    }

    /// For each column in turn, its coefficient in each score.
    pub fn coefficients(&self) -> &[f64] {
        &self.theta[..self.theta.len() - self.link.scores()]
    }

    /// The intercept of each score.
    pub fn intercepts(&self) -> &[f64] {
        &self.theta[self.theta.len() - self.link.scores()..]
    }

    /// The parameters, if they can start a solver that has this link and so many columns.
    pub(super) fn as_start(&self, link: Link, columns: usize) -> Option<Vec<f64>> {
        (self.link == link && self.inputs() == columns).then(|| self.theta.clone())
    }

    /// Adds what [`from_archive`](Self::from_archive) reads.
    pub(crate) fn save(&self, archive: Archive) -> Archive {
        let archive = archive
            .with_field("inputs", self.inputs())
            .with_field("classes", self.classes())
            .with_array("coefficients", self.coefficients().to_vec())
            .with_array("intercepts", self.intercepts().to_vec());
        self.history.save(archive)
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let link = Link::for_classes(archive.field("classes")?);
        let columns: usize = archive.field("inputs")?;
        let coefficients = archive.finite("coefficients", columns.saturating_mul(link.scores()))?;
        let intercepts = archive.finite("intercepts", link.scores())?;
        Self::new(link, [coefficients, intercepts].concat(), History::load(archive)?)
    }
}

/// The error for arithmetic that overflowed on finite input.
pub(crate) fn too_large() -> Error {
    Error::data("the numbers are too large to multiply without reaching infinity").with_help("rescale the columns")
}

impl Model for LinearModel {
    fn inputs(&self) -> usize {
        self.theta.len() / self.link.scores() - 1
    }

    fn classes(&self) -> Option<usize> {
        self.link.classes()
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let affine = Affine::new(&self.theta, self.link.scores());
        let scores = x.map_blocks(affine.outputs, run, |rows, scratch, out| {
            let mut padded = Vec::new();
            affine.scores(x.block(rows.clone(), scratch), rows.len(), &mut padded);
            affine.unpad(&padded, out);
        })?;
        // NaN and infinity carry through to the scores, so clean input needs no sweep of its own.
        if scores.require_finite(run).is_err() {
            x.require_finite(run)?;
            return Err(too_large());
        }
        self.link.finish(want, scores)
    }

    fn to_archive(&self) -> Archive {
        self.save(Archive::new(Self::KIND))
    }

    fn history(&self) -> Option<&History> {
        Some(&self.history)
    }

    /// An input's effect is its coefficient times its distance from its mean.
    fn effects(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Option<Result<Matrix<'static>>> {
        let (outputs, line) = (self.link.scores(), attribution.columns + 1);
        let credit = |input: usize, value: f64, out: &mut [f64]| {
            let coefficients = &self.theta[input * outputs..][..outputs];
            out.chunks_exact_mut(line)
                .zip(coefficients)
                .for_each(|(effects, w)| attribution.credit(input, w * value, effects));
        };
        let mut at_zero = vec![0.0; outputs * line];
        attribution.means.iter().enumerate().for_each(|(input, mean)| credit(input, -mean, &mut at_zero));
        for (effects, intercept) in at_zero.chunks_exact_mut(line).zip(self.intercepts()) {
            effects[line - 1] = intercept - effects.iter().sum::<f64>();
        }
        Some(x.map_blocks(outputs * line, run, |rows, scratch, out| {
            out.chunks_exact_mut(outputs * line).for_each(|out| out.copy_from_slice(&at_zero));
            let lines = out.chunks_exact_mut(outputs * line);
            match x.block(rows, scratch) {
                Features::Dense(values) => lines.zip(values.chunks_exact(x.columns())).for_each(|(out, row)| {
                    row.iter().enumerate().for_each(|(input, &value)| credit(input, value, out));
                }),
                Features::Sparse(values) => lines.zip(values.iter()).for_each(|(out, row)| {
                    row.iter().for_each(|(input, value)| credit(input, value, out));
                }),
            }
        }))
    }
}
