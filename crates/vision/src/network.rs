//! A stack of convolutions and pools, with its gradient.

use half::f16;
use schuss_core::{Archive, Error, Result, Rng};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::network::{Curve, Kernels};
use serde::{Deserialize, Serialize};

use crate::{Convolution, Maps, pooling};

/// One step of a [`ConvNet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    /// A window of weights, slid over the grid.
    Convolution(Convolution),
    /// The largest value in each square of this side, or with `None` in the whole grid.
    MaxPool(Option<usize>),
    /// The mean of each square of this side, or with `None` of the whole grid.
    MeanPool(Option<usize>),
}

impl From<Convolution> for Layer {
    fn from(convolution: Convolution) -> Self {
        Self::Convolution(convolution)
    }
}

/// A convolutional network. It takes a grid of any size, so one pass does the work of all sliding windows.
///
/// ```
/// use schuss_core::Rng;
/// use schuss_vision::{ConvNet, Convolution, Layer, Maps, Trace};
///
/// let layers = vec![Convolution::new(16, [3, 3]).into(), Layer::MaxPool(Some(2))];
/// let network = ConvNet::new(1, layers, &mut Rng::new(0))?;
/// let picture = Maps::new(8, 6, 1, &[0.5_f32; 48]);
/// assert_eq!(network.forward(&picture, &mut Trace::default()).shape(), [4, 3]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ConvNet<T = f32> {
    channels: usize,
    layers: Vec<Layer>,
    pub(crate) weights: Vec<Weights<T>>,
}

/// A layer's lines of `width` weights, of which the last is its biases. A pool has none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Weights<T> {
    pub(crate) lines: Aligned<T>,
    pub(crate) width: usize,
    /// Their transpose without the biases, if slopes go back through this layer.
    turned: Aligned<T>,
}

impl<T: Kernels> Weights<T> {
    /// Brings the transpose up to date.
    pub(crate) fn turn(&mut self) {
        let len = self.turned.len();
        if len > 0 {
            T::transpose(&self.lines[..len], self.width, &mut self.turned, len / self.width);
        }
    }
}

/// The outputs of every layer, kept between passes so that none allocates.
#[derive(Debug, Default)]
pub struct Trace<T = f32> {
    outputs: Vec<Maps<T>>,
    windows: Aligned<T>,
}

/// For each layer, the numbers in its window and its channels; `None` unless the layers fit together.
fn sizes(mut channels: usize, layers: &[Layer]) -> Option<Vec<[usize; 2]>> {
    if !(1..=1 << 16).contains(&channels) || !matches!(layers.first(), Some(Layer::Convolution(_))) {
        return None;
    }
    let size = |layer: &Layer| match layer {
        Layer::Convolution(convolution) => convolution.suits(channels).then(|| {
            let inputs = std::mem::replace(&mut channels, convolution.channels);
            [convolution.depth(inputs), convolution.channels]
        }),
        Layer::MaxPool(window) | Layer::MeanPool(window) => (*window != Some(0)).then_some([0, 0]),
    };
    layers.iter().map(size).collect()
}

impl<T: Kernels> ConvNet<T> {
    /// A network over grids of `channels`, with random weights scaled by each window's size.
    pub fn new(channels: usize, layers: Vec<Layer>, rng: &mut Rng) -> Result<Self> {
        let sizes = sizes(channels, &layers).ok_or_else(|| {
            Error::usage("the layers do not fit together")
                .with_help("begin with a convolution, use sizes from 1 to 256, and let a residual layer keep its shape")
        })?;
        let mut network = Self::blank(channels, layers, &sizes);
        for ((layer, weights), [depth, width]) in network.layers.iter().zip(&mut network.weights).zip(sizes) {
            let Layer::Convolution(convolution) = layer else { continue };
            // A residual layer starts near the identity, and the last one near no opinion.
            let variance = if convolution.rectified && !convolution.residual { 2.0 } else { 0.3 } / depth as f64;
            weights.lines[..depth * width].fill_with(|| T::from_f64(rng.normal() * variance.sqrt()));
            weights.turn();
        }
        Ok(network)
    }

    fn blank(channels: usize, layers: Vec<Layer>, sizes: &[[usize; 2]]) -> Self {
        let weights = sizes.iter().enumerate().map(|(number, &[depth, width])| Weights {
            lines: Aligned::zeros((depth + 1) * width),
            width,
            turned: Aligned::zeros(if number == 0 { 0 } else { depth * width }),
        });
        Self { channels, layers, weights: weights.collect() }
    }

    /// The channels that it takes.
    pub fn input_channels(&self) -> usize {
        self.channels
    }

    /// The channels that it gives.
    pub fn output_channels(&self) -> usize {
        self.weights.iter().rev().map(|weights| weights.width).find(|&width| width > 0).unwrap_or(self.channels)
    }

    /// Its layers.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The height and width of its output for an input of this height and width.
    pub fn output_shape(&self, input: [usize; 2]) -> [usize; 2] {
        self.layers.iter().fold(input, |shape, layer| match layer {
            Layer::Convolution(convolution) => convolution.output_shape(shape),
            Layer::MaxPool(window) | Layer::MeanPool(window) => pooling::output_shape(*window, shape),
        })
    }

    /// Every weight and bias, layer by layer.
    pub fn parameters(&self) -> Vec<T> {
        self.weights.iter().flat_map(|weights| weights.lines.iter().copied()).collect()
    }

    /// Replaces the [`parameters`](Self::parameters).
    ///
    /// # Panics
    /// If there are too few.
    pub fn set_parameters(&mut self, mut parameters: &[T]) {
        for weights in &mut self.weights {
            let own = parameters.split_off(..weights.lines.len()).expect("a number for every weight");
            weights.lines.copy_from_slice(own);
            weights.turn();
        }
    }

    /// The last layer's output.
    ///
    /// # Panics
    /// If `input` has the wrong number of channels.
    pub fn forward<'t>(&self, input: &Maps<T>, trace: &'t mut Trace<T>) -> &'t Maps<T> {
        assert_eq!(input.channels, self.channels, "the input's channels");
        trace.outputs.resize_with(self.layers.len(), Maps::default);
        for (number, (layer, weights)) in self.layers.iter().zip(&self.weights).enumerate() {
            let (before, after) = trace.outputs.split_at_mut(number);
            let (input, output) = (before.last().unwrap_or(input), &mut after[0]);
            match layer {
                Layer::Convolution(convolution) => {
                    convolution.forward(&weights.lines, input, output, &mut trace.windows)
                }
                Layer::MaxPool(window) => pooling::largest(*window, input, output),
                Layer::MeanPool(window) => pooling::mean(*window, input, output),
            }
        }
        &trace.outputs[self.layers.len() - 1]
    }
}

impl ConvNet {
    /// The name of this type in a model file.
    pub const KIND: &str = "convolutions";

    /// Rounds the weights to half precision, in which a file holds them.
    pub(crate) fn round(&mut self) {
        let rounded: Vec<f32> = self.parameters().into_iter().map(|weight| f16::from_f32(weight).to_f32()).collect();
        self.set_parameters(&rounded);
    }

    /// Its layers, and its weights in half precision. Training leaves them so rounded, and then nothing is lost.
    pub fn to_archive(&self) -> Archive {
        let bytes = self.parameters().into_iter().flat_map(|weight| f16::from_f32(weight).to_le_bytes());
        (Archive::new(Self::KIND).with_field("channels", self.channels).with_field("layers", &self.layers))
            .with_array("weights", bytes.collect::<Vec<u8>>())
    }

    /// Opens what [`to_archive`](Self::to_archive) made.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (channels, layers): (_, Vec<Layer>) = (archive.field("channels")?, archive.field("layers")?);
        let sizes = sizes(channels, &layers).ok_or_else(|| archive.inconsistent("the layers do not fit together"))?;
        let needed = sizes.iter().fold(0_usize, |sum, [depth, width]| sum.saturating_add((depth + 1) * width * 2));
        let bytes: &[u8] = archive.array("weights")?;
        let weights: Vec<f32> = bytes.as_chunks().0.iter().map(|&pair| f16::from_le_bytes(pair).to_f32()).collect();
        let sound = bytes.len() == needed && weights.iter().all(|weight| weight.is_finite());
        archive.require(sound, "each layer should have its number of finite weights")?;
        let mut network = Self::blank(channels, layers, &sizes);
        network.set_parameters(&weights);
        Ok(network)
    }
}

/// The gradient of a network's cost, summed over examples by backpropagation.
#[derive(Debug)]
pub struct Backprop<T = f32> {
    pub(crate) sums: Vec<Aligned<T>>,
    trace: Trace<T>,
    slopes: Aligned<T>,
    earlier: Aligned<T>,
}

impl<T: Kernels> Backprop<T> {
    /// A gradient of zeros for `network`.
    pub fn new(network: &ConvNet<T>) -> Self {
        let sums = network.weights.iter().map(|weights| Aligned::zeros(weights.lines.len())).collect();
        Self { sums, trace: Trace::default(), slopes: Aligned::default(), earlier: Aligned::default() }
    }

    /// Adds one example. `cost` gets the network's output, and zeros to replace by its slope in each number of it.
    pub fn add<R>(&mut self, network: &ConvNet<T>, input: &Maps<T>, cost: impl FnOnce(&Maps<T>, &mut [T]) -> R) -> R {
        let output = network.forward(input, &mut self.trace);
        let result = cost(output, self.slopes.zeroed(output.values.len()));
        let Trace { outputs, windows } = &mut self.trace;
        for (number, layer) in network.layers.iter().enumerate().rev() {
            let (input, output) = (outputs[..number].last().unwrap_or(input), &outputs[number]);
            let (slopes, earlier) = (&mut self.slopes[..], self.earlier.zeroed(input.values.len()));
            match layer {
                Layer::Convolution(convolution) => {
                    if convolution.rectified {
                        T::unbend(Curve::Rectifier, &output.values, slopes);
                    }
                    convolution.add_gradient(input, slopes, &mut self.sums[number], windows);
                    if number > 0 {
                        convolution.pass_back(&network.weights[number].turned, input, slopes, earlier, windows);
                    }
                }
                Layer::MaxPool(window) => pooling::pass_to_largest(*window, input, output, slopes, earlier),
                Layer::MeanPool(window) => pooling::pass_to_all(*window, input, slopes, earlier),
            }
            std::mem::swap(&mut self.slopes, &mut self.earlier);
        }
        result
    }

    /// The sum so far, in the order of [`ConvNet::parameters`].
    pub fn gradient(&self) -> Vec<T> {
        self.sums.iter().flat_map(|sum| sum.iter().copied()).collect()
    }
}
