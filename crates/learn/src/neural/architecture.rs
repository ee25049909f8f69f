//! The shape of a network, and the order of its parameters.

use schuss_core::{Choice, Error, Result, Rng};
use schuss_kernels::network::{Curve, Kernels};
use schuss_kernels::product::padded;
use serde::{Deserialize, Serialize};

/// The most numbers that a network's weights may take in memory.
const MOST_PARAMETERS: usize = 1 << 28;

/// What a unit does to its weighted sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// `max(z, 0)`.
    Relu,
    /// `1 / (1 + e^−z)`.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// Nothing.
    Identity,
}

impl Activation {
    /// Its value at `z`.
    pub fn value(self, z: f64) -> f64 {
        let mut value = [z];
        self.apply(&mut value);
        value[0]
    }

    /// Its derivative at `z`.
    pub fn slope(self, z: f64) -> f64 {
        let mut slopes = vec![1.0; padded::<f64>(1)];
        self.chain(&vec![self.value(z); slopes.len()], &mut slopes);
        slopes[0]
    }

    pub(super) fn apply<T: Kernels>(self, sums: &mut [T]) {
        if let Some(curve) = self.curve() {
            T::bend(curve, sums);
        }
    }

    /// Turns slopes in the units' `outputs` into slopes in their sums.
    pub(super) fn chain<T: Kernels>(self, outputs: &[T], slopes: &mut [T]) {
        if let Some(curve) = self.curve() {
            T::unbend(curve, outputs, slopes);
        }
    }

    fn curve(self) -> Option<Curve> {
        match self {
            Self::Relu => Some(Curve::Rectifier),
            Self::Sigmoid => Some(Curve::Sigmoid),
            Self::Tanh => Some(Curve::Tanh),
            Self::Identity => None,
        }
    }
}

/// Units that each see every output of the layer before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layer {
    /// How many there are.
    pub units: usize,
    /// What each does to its weighted sum.
    pub activation: Activation,
}

/// A number of inputs and the layers that follow them.
///
/// Flat parameters hold one layer after another. A layer is its units' biases and then, for each
/// input in turn, that input's weight in each unit. This is the course's `[Theta1(:); Theta2(:)]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Architecture {
    inputs: usize,
    layers: Vec<Layer>,
}

impl Architecture {
    /// Hidden layers of these widths and this activation, and then `outputs` plain weighted sums.
    pub fn new(inputs: usize, hidden: &[usize], activation: Activation, outputs: usize) -> Result<Self> {
        let hidden = hidden.iter().map(|&units| Layer { units, activation });
        Self::of_layers(inputs, hidden.chain([Layer { units: outputs, activation: Activation::Identity }]).collect())
    }

    /// Any layers.
    pub fn of_layers(inputs: usize, layers: Vec<Layer>) -> Result<Self> {
        if inputs == 0 || layers.is_empty() || layers.iter().any(|layer| layer.units == 0) {
            return Err(Error::usage("a network needs an input and a layer, and each layer needs a unit"));
        }
        let architecture = Self { inputs, layers };
        // A narrow layer takes as much room as one that fills a SIMD vector.
        let room = |(inputs, layer): (usize, Layer)| (inputs as f64 + 1.0) * layer.units.max(16) as f64;
        if architecture.with_inputs().map(room).sum::<f64>() > MOST_PARAMETERS as f64 {
            return Err(Error::usage(format!("the network would need room for over {MOST_PARAMETERS} weights"))
                .with_help("use fewer columns or narrower layers"));
        }
        Ok(architecture)
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The layers, the output layer last.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The number of units in the last layer.
    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].units
    }

    /// The number of weights and biases.
    pub fn parameter_count(&self) -> usize {
        self.with_inputs().map(|(inputs, layer)| (inputs + 1) * layer.units).sum()
    }

    /// Parameters to start from: uniform, with He's variance before a ReLU and else Glorot's.
    pub fn random_parameters(&self, rng: &mut Rng) -> Vec<f64> {
        let mut theta = Vec::with_capacity(self.parameter_count());
        for (inputs, Layer { units, activation }) in self.with_inputs() {
            let fan = if activation == Activation::Relu { inputs } else { inputs + units };
            // Without biases, every unit would bend at the origin.
            let bias_reach = if activation == Activation::Identity { 0.0 } else { (inputs as f64).sqrt().recip() };
            for (count, reach) in [(units, bias_reach), (inputs * units, (6.0 / fan as f64).sqrt())] {
                theta.extend((0..count).map(|_| reach * (2.0 * rng.uniform() - 1.0)));
            }
        }
        theta
    }

    /// Each layer's biases and weights within flat parameters, or within their gradient.
    ///
    /// # Panics
    /// If `theta` is shorter than [`parameter_count`](Self::parameter_count).
    pub fn split<'a>(&self, mut theta: &'a [f64]) -> Vec<(&'a [f64], &'a [f64])> {
        let take = |(inputs, layer): (usize, Layer)| {
            let (own, later) = theta.split_at((inputs + 1) * layer.units);
            theta = later;
            own.split_at(layer.units)
        };
        self.with_inputs().map(take).collect()
    }

    /// The biases and the weights of the output layer.
    pub(super) fn last_layer<'a>(&self, theta: &'a mut [f64]) -> (&'a mut [f64], &'a mut [f64]) {
        let size = self.with_inputs().last().map_or(0, |(inputs, layer)| (inputs + 1) * layer.units);
        theta[self.parameter_count() - size..].split_at_mut(self.outputs())
    }

    /// Each layer, after its number of inputs.
    pub(super) fn with_inputs(&self) -> impl Iterator<Item = (usize, Layer)> {
        let inputs = [self.inputs].into_iter().chain(self.layers.iter().map(|layer| layer.units));
        inputs.zip(self.layers.iter().copied())
    }

    pub(super) fn require_count(&self, theta: &[f64]) -> Result<()> {
        match (theta.len(), self.parameter_count()) {
            (given, needed) if given == needed => Ok(()),
            (given, needed) => Err(Error::usage(format!("the network has {needed} parameters, but {given} are given"))),
        }
    }

    pub(super) fn require_parameters(&self, theta: &[f64]) -> Result<()> {
        self.require_count(theta)?;
        match theta.iter().position(|value| !value.is_finite()) {
            Some(at) => Err(Error::data(format!("parameter {at} (counted from 0) of the network is not finite"))),
            None => Ok(()),
        }
    }

    pub(super) fn require_inputs(&self, columns: usize) -> Result<()> {
        if columns == self.inputs {
            return Ok(());
        }
        Err(Error::data(format!("the input has {columns} columns, but the network takes {}", self.inputs)))
    }
}
