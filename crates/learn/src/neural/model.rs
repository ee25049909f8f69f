//! A trained network.

use schuss_core::{Archive, Error, History, Matrix, Model, Output, Result, Run};
use schuss_kernels::softmax::softmax;
use schuss_kernels::transcendental::{exp, sigmoid};

use super::layers::{Layers, Tape, unpad};
use super::practice::Progress;
use super::{Architecture, Head, NeuralNetwork};
use crate::linear::too_large;
use crate::link::{Link, log_sigmoid};

/// Layers of weighted sums and activations, computed in double precision.
///
/// Its [embedding](Output::Embedding) of a row is the output of its last hidden layer.
///
/// ```
/// use schuss_core::{Matrix, Model};
/// use schuss_learn::neural::{Activation, Architecture, Head, Network};
///
/// let and = Network::new(Architecture::new(2, &[], Activation::Sigmoid, 1)?, Head::Sigmoids, vec![-30.0, 20.0, 20.0])?;
/// assert_eq!(and.predict(&Matrix::from_rows(&[[0.0, 1.0], [1.0, 1.0]]))?, [0.0, 1.0]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Network {
    architecture: Architecture,
    head: Head,
    layers: Layers<f64>,
    pub(super) history: History,
    /// Where online learning stands, if that made it.
    pub(super) progress: Option<Progress>,
}

impl Network {
    /// The name of this model type in a model file.
    pub const KIND: &str = "network";

    /// A network with the given flat parameters, in the order that [`Architecture`] describes.
    pub fn new(architecture: Architecture, head: Head, theta: Vec<f64>) -> Result<Self> {
        architecture.require_parameters(&theta)?;
        if head == Head::Softmax && architecture.outputs() < 2 {
            return Err(Error::usage("a softmax needs at least two outputs"));
        }
        Ok(Self {
            layers: Layers::new(&architecture, &theta),
            architecture,
            head,
            history: History::default(),
            progress: None,
        })
    }

    /// Its layers.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// What its outputs mean.
    pub fn head(&self) -> Head {
        self.head
    }

    /// Its flat parameters.
    pub fn parameters(&self) -> Vec<f64> {
        self.layers.flatten(&self.layers.weights)
    }

    /// Every output for each row, as a number or a probability. Unlike [`Model::probabilities`],
    /// those of [`Head::Sigmoids`] are left independent and do not sum to 1.
    pub fn outputs(&self, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let units = self.architecture.outputs();
        let mut outputs = self.activations(self.architecture.layers().len() - 1, x, run)?.into_vec();
        match self.head {
            Head::Numbers => {}
            Head::Softmax => drop(softmax(&mut outputs, units, units)),
            Head::Sigmoids | Head::Labels => sigmoid(&mut outputs),
            Head::Rates => exp(&mut outputs),
        }
        Matrix::new(x.rows(), units, outputs)
    }

    /// The outputs of one layer, counted from 0, for each row.
    pub fn activations(&self, layer: usize, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let Some(span) = self.layers.spans.get(layer) else {
            return Err(Error::usage(format!("the network has no layer {layer} (counted from 0)")));
        };
        self.architecture.require_inputs(x.columns())?;
        x.require_finite(run)?;
        let outputs = x.map_blocks(span.units, run, |rows, scratch, out| {
            const TOGETHER: usize = 96;
            let mut tape = Tape::default();
            for (first, out) in rows.clone().step_by(TOGETHER).zip(out.chunks_mut(TOGETHER * span.units)) {
                self.layers.forward(x, first..rows.end.min(first + TOGETHER), &mut tape);
                unpad(&tape.outputs[layer], span.units, scratch);
                out.copy_from_slice(scratch);
            }
        })?;
        outputs.require_finite(run).map_err(|_| too_large())?;
        Ok(outputs)
    }

    /// The same with one more input, the last, whose weights are 0.
    pub fn widened(&self) -> Result<Self> {
        let (layers, inputs) = (self.architecture.layers(), self.inputs());
        let (end, zeros) = ((inputs + 1) * layers[0].units, vec![0.0; layers[0].units]);
        let wider = |flat: &[f64]| [&flat[..end], &zeros, &flat[end..]].concat();
        let mut progress = self.progress.clone();
        if let Some(Progress { recollection: own, .. }) = &mut progress {
            (own.means, own.squares) = (wider(&own.means), wider(&own.squares));
        }
        let network =
            Self::new(Architecture::of_layers(inputs + 1, layers.to_vec())?, self.head, wider(&self.parameters()))?;
        Ok(Self { history: self.history.clone(), progress, ..network })
    }

    /// How many steps it has taken online.
    pub fn online_steps(&self) -> f64 {
        self.progress.as_ref().map_or(0.0, |progress| progress.recollection.steps)
    }

    /// The same with another record of its costs, since a stream's would grow without end.
    #[must_use]
    pub fn with_history(self, history: History) -> Self {
        Self { history, ..self }
    }

    /// A learner of networks like this one, with the other parameters at their defaults.
    pub fn learner(&self) -> NeuralNetwork {
        let layers = self.architecture.layers();
        (NeuralNetwork::new().hidden(Vec::from_iter(layers[..layers.len() - 1].iter().map(|layer| layer.units))))
            .activation(layers[0].activation)
            .poisson(self.head == Head::Rates)
            .independent_outputs(self.head == Head::Sigmoids)
    }

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let inconsistent = |error: Error| archive.inconsistent(error.message());
        let architecture =
            Architecture::of_layers(archive.field("inputs")?, archive.field("layers")?).map_err(inconsistent)?;
        let theta = archive.finite("parameters", architecture.parameter_count())?.to_vec();
        let network = Self::new(architecture, archive.field("head")?, theta).map_err(inconsistent)?;
        Ok(Self { history: History::load(archive)?, progress: Progress::load(archive, &network)?, ..network })
    }
}

impl Model for Network {
    fn inputs(&self) -> usize {
        self.architecture.inputs()
    }

    fn classes(&self) -> Option<usize> {
        self.head.classes(self.architecture.outputs())
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        let (last, units) = (self.architecture.layers().len() - 1, self.architecture.outputs());
        match want {
            Output::Embedding if last == 0 => return Err(want.refused_by("a network without hidden layers")),
            Output::Embedding => return self.activations(last - 1, x, run),
            Output::Probabilities if self.head == Head::Labels => return self.outputs(x, run),
            Output::Prediction if self.head == Head::Labels || (self.classes().is_none() && units > 1) => {
                return Err(Error::usage(format!("a network of {units} targets gives no single prediction"))
                    .with_help("ask for its outputs"));
            }
            Output::Prediction | Output::Scores if self.head == Head::Rates => return self.outputs(x, run),
            _ => {}
        }
        let mut scores = self.activations(last, x, run)?.into_vec();
        if self.head == Head::Sigmoids && units > 1 {
            log_sigmoid(&mut scores);
        }
        let link = Link::for_classes(self.classes());
        if link == Link::Logit && units == 2 {
            scores = scores.chunks_exact(2).map(|pair| pair[1] - pair[0]).collect();
        }
        link.finish(want, Matrix::new(x.rows(), if link == Link::Logit { 1 } else { units }, scores)?)
    }

    fn to_archive(&self) -> Archive {
        let archive = Archive::new(Self::KIND)
            .with_field("inputs", self.inputs())
            .with_field("layers", self.architecture.layers())
            .with_field("head", self.head)
            .with_array("parameters", self.parameters());
        self.history.save(self.progress.iter().fold(archive, |archive, progress| progress.save(archive)))
    }

    fn history(&self) -> Option<&History> {
        Some(&self.history)
    }
}
