//! The model that the linear solver learns.

use schuss_core::{Archive, Attribution, History, Matrix, Model, Output, Result, Run};

use crate::linear::LinearModel;
use crate::link::Link;
use crate::svm::calibration::favour;

/// A plane for each class against the rest; for two classes and for numbers, just one.
///
/// Its scores are the margins `w·x + b`, and the class with the highest is predicted. That class
/// also has the highest probability.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearMachine {
    pub(super) planes: LinearModel,
    /// The slope and offset that turn a margin into log-odds, if calibrated.
    pub(super) sigmoid: Option<[f64; 2]>,
}

impl LinearMachine {
    /// The name of this type in a model file.
    pub const KIND: &str = "linear_machine";

    /// For each column in turn, its coefficient in each margin.
    pub fn coefficients(&self) -> &[f64] {
        self.planes.coefficients()
    }

    /// The intercept of each margin.
    pub fn intercepts(&self) -> &[f64] {
        self.planes.intercepts()
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let planes = LinearModel::from_archive(archive)?;
        let calibrated = planes.classes().is_some() && !archive.array::<f64>("sigmoid")?.is_empty();
        let sigmoid = archive.finite("sigmoid", if calibrated { 2 } else { 0 })?.first_chunk().copied();
        archive.require(sigmoid.is_none_or(|[slope, _]| slope >= 0.0), "the sigmoid falls")?;
        Ok(Self { planes, sigmoid })
    }
}

impl Model for LinearMachine {
    fn inputs(&self) -> usize {
        self.planes.inputs()
    }

    fn classes(&self) -> Option<usize> {
        self.planes.classes()
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let (Output::Probabilities, Some(classes)) = (want, self.classes()) else {
            return self.planes.compute(want, x, run);
        };
        let refusal = || want.refused_by("this support vector machine").with_help("train it with probabilities=true");
        let ([slope, offset], link) = (self.sigmoid.ok_or_else(refusal)?, Link::for_classes(Some(classes)));
        let margins = self.planes.compute(Output::Scores, x, run)?;
        let winners = link.finish(Output::Prediction, margins.clone())?.into_vec();
        let log_odds: Vec<f64> = margins.into_vec().iter().map(|z| (slope * z + offset).clamp(-1e300, 1e300)).collect();
        let mut probabilities = link.finish(want, Matrix::new(x.rows(), link.scores(), log_odds)?)?.into_vec();
        probabilities.chunks_exact_mut(classes).zip(winners).for_each(|(row, winner)| favour(winner as usize, row));
        Matrix::new(x.rows(), classes, probabilities)
    }

    fn to_archive(&self) -> Archive {
        self.planes
            .save(Archive::new(Self::KIND))
            .with_array("sigmoid", self.sigmoid.as_slice().as_flattened().to_vec())
    }

    fn history(&self) -> Option<&History> {
        self.planes.history()
    }

    fn effects(&self, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Option<Result<Matrix<'static>>> {
        // A classifier's effects are to add up to log-odds, which these margins are not.
        self.classes().is_none().then(|| self.planes.effects(x, attribution, run)).flatten()
    }
}
