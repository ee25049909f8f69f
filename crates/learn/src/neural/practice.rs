//! Ways to train a network beyond one target from a random start.

use schuss_core::{Archive, Error, Params, Result, Rows, Run};

use super::scale::TargetScale;
use super::updater::Recollection;
use super::{Network, NeuralNetwork, Solver};

/// Several targets for each row, row after row.
#[derive(Clone, Copy, Debug)]
pub enum Several<'a> {
    /// Numbers to predict.
    Numbers(&'a [f64]),
    /// For each label, 1 if the row has it and else 0.
    Labels(&'a [f64]),
}

/// How [`NeuralNetwork::fit_as`] trains.
#[derive(Clone, Copy, Debug, Default)]
pub struct Practice<'a> {
    /// What is learnt in place of the rows' own target.
    pub several: Option<Several<'a>>,
    /// The network to go on from, which must have the same layers.
    pub start: Option<&'a Network>,
    /// Whether the rows are the next of a stream. They get one epoch, they may lack some classes,
    /// and the model keeps the optimiser's state for those that follow.
    pub online: bool,
}

/// Where online learning stands.
#[derive(Clone, Debug)]
pub(super) struct Progress {
    pub rows: f64,
    pub scale: TargetScale,
    pub recollection: Recollection,
}

impl Progress {
    pub fn save(&self, archive: Archive) -> Archive {
        let Self { rows, scale, recollection: Recollection { steps, means, squares } } = self;
        archive.with_array(
            "online",
            [&[*rows, scale.weight, *steps], &scale.deviations[..], squares, &scale.means, means].concat(),
        )
    }

    pub fn load(archive: &Archive, network: &Network) -> Result<Option<Self>> {
        if !archive.has_array("online") {
            return Ok(None);
        }
        let (outputs, parameters) = (network.architecture().outputs(), network.architecture().parameter_count());
        let (counts, rest) = archive.finite("online", 3 + 2 * (outputs + parameters))?.split_at(3);
        let (sizes, means) = rest.split_at(outputs + parameters);
        archive.require(counts.iter().chain(sizes).all(|&size| size >= 0.0), "its optimiser's state is negative")?;
        let [(deviations, squares), (target_means, means)] = [sizes, means].map(|both| both.split_at(outputs));
        let (head, deviations) = (network.head(), deviations.to_vec());
        Ok(Some(Self {
            rows: counts[0],
            scale: TargetScale { head, weight: counts[1], means: target_means.to_vec(), deviations },
            recollection: Recollection { steps: counts[2], means: means.to_vec(), squares: squares.to_vec() },
        }))
    }
}

impl NeuralNetwork {
    /// Learns from rows in the given way.
    pub fn fit_as(&self, practice: Practice<'_>, rows: &Rows<'_>, run: &Run) -> Result<Network> {
        self.check()?;
        if !(rows.total_weight() > 0.0 && rows.total_weight().is_finite() && rows.categorical().is_empty()) {
            return Err(Error::data("a network needs rows of numbers whose total weight is above zero and finite"));
        }
        let targets = match practice.several {
            Some(Several::Numbers(values) | Several::Labels(values)) => values.len(),
            None => rows.target().numbers().len() + rows.target().codes().len(),
        };
        if targets == 0 || !targets.is_multiple_of(rows.len()) {
            return Err(Error::data(format!("{} rows cannot share {targets} targets equally", rows.len())));
        }
        if practice.several.is_some() && rows.validation().is_some() {
            return Err(Error::usage("with several targets, validation rows are set aside and cannot be given"));
        }
        if practice.online && self.solver == Solver::Lbfgs {
            return Err(Error::usage("L-BFGS needs all rows at once, so it cannot learn online"));
        }
        let learner = if practice.online { &self.clone().epochs(1).patience(None) } else { self };
        run.install(|| learner.learn(practice, rows, run))
    }

    /// One epoch on the next rows of a stream, from just where the `earlier` model stopped.
    pub fn partial_fit(&self, rows: &Rows<'_>, earlier: Option<&Network>, run: &Run) -> Result<Network> {
        self.fit_as(Practice { several: None, start: earlier, online: true }, rows, run)
    }
}
