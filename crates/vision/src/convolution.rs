//! One small layer of weights, slid over a grid.
//!
//! The windows of a few places are copied into lines that stay in cache, so each step is a matrix product.

use std::ops::Range;

use schuss_kernels::aligned::Aligned;
use schuss_kernels::network::{Curve, Kernels, Left, Product, Start};
use serde::{Deserialize, Serialize};

use crate::Maps;

/// Channels come in multiples of the widest SIMD vector, so a network has one shape on every processor.
pub(crate) const CHANNEL_STEP: usize = 16;
const PLACES_AT_ONCE: usize = 96;

/// A convolution with a bias. Pairs of numbers are rows, then columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Convolution {
    pub(crate) channels: usize,
    size: [usize; 2],
    stride: [usize; 2],
    dilation: [usize; 2],
    padded: bool,
    pub(crate) rectified: bool,
    pub(crate) residual: bool,
}

impl Convolution {
    /// A window of `size` at every place, with zeros beyond the edges and ReLU after it.
    /// `channels` is rounded up to a multiple of 16.
    pub fn new(channels: usize, size: [usize; 2]) -> Self {
        let channels = channels.next_multiple_of(CHANNEL_STEP);
        Self { channels, size, stride: [1, 1], dilation: [1, 1], padded: true, rectified: true, residual: false }
    }

    /// Moves the window so far at each step.
    #[must_use]
    pub fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// Spreads the window's places so far apart.
    #[must_use]
    pub fn dilation(self, dilation: [usize; 2]) -> Self {
        Self { dilation, ..self }
    }

    /// Keeps the window inside the grid. One as large as the grid is a fully connected layer.
    #[must_use]
    pub fn unpadded(self) -> Self {
        Self { padded: false, ..self }
    }

    /// Leaves out ReLU, as the last layer does.
    #[must_use]
    pub fn linear(self) -> Self {
        Self { rectified: false, ..self }
    }

    /// Adds the input, before ReLU. The layer must keep its input's shape.
    #[must_use]
    pub fn residual(self) -> Self {
        Self { residual: true, ..self }
    }

    /// Whether it can follow a layer of `inputs` channels.
    pub(crate) fn suits(&self, inputs: usize) -> bool {
        let keeps_shape = self.padded && self.stride == [1, 1] && self.size.iter().all(|side| side % 2 == 1);
        [self.size, self.stride, self.dilation].as_flattened().iter().all(|number| (1..=256).contains(number))
            && (1..=1 << 16).contains(&self.channels)
            && self.channels.is_multiple_of(CHANNEL_STEP)
            && (!self.residual || keeps_shape && inputs == self.channels)
    }

    /// The numbers in one window.
    pub(crate) fn depth(&self, inputs: usize) -> usize {
        self.size[0] * self.size[1] * inputs
    }

    fn padding(&self, axis: usize) -> usize {
        if self.padded { (self.size[axis] - 1) * self.dilation[axis] / 2 } else { 0 }
    }

    pub(crate) fn output_shape(&self, input: [usize; 2]) -> [usize; 2] {
        [0, 1].map(|axis| {
            let span = (self.size[axis] - 1) * self.dilation[axis] + 1;
            (input[axis] + 2 * self.padding(axis)).checked_sub(span).map_or(0, |room| room / self.stride[axis] + 1)
        })
    }

    /// Goes through the windows of some output `places` in stretches. `visit` gets a stretch's range among the
    /// windows, and where it starts in the input, unless it lies beyond the edge.
    fn each_stretch<T>(
        &self,
        input: &Maps<T>,
        places: Range<usize>,
        mut visit: impl FnMut(Range<usize>, Option<usize>),
    ) {
        let (channels, across) = (input.channels, self.output_shape([input.height, input.width])[1]);
        let (mut at, whole) = (0, self.size[1] * channels);
        for place in places {
            // Places before the edge wrap round to large numbers, like those after it.
            let top = (place / across * self.stride[0]).wrapping_sub(self.padding(0));
            let left = (place % across * self.stride[1]).wrapping_sub(self.padding(1));
            let unbroken = self.dilation[1] == 1 && left < input.width && left + self.size[1] <= input.width;
            for row in (0..self.size[0]).map(|step| top.wrapping_add(step * self.dilation[0])) {
                let start = |column| {
                    (row < input.height && column < input.width).then(|| (row * input.width + column) * channels)
                };
                if unbroken {
                    visit(at..at + whole, start(left));
                } else {
                    for step in 0..self.size[1] {
                        let from = at + step * channels;
                        visit(from..from + channels, start(left.wrapping_add(step * self.dilation[1])));
                    }
                }
                at += whole;
            }
        }
    }

    fn copy_windows<T: Kernels>(&self, input: &Maps<T>, places: Range<usize>, windows: &mut Aligned<T>) {
        windows.set_len(places.len() * self.depth(input.channels));
        let (windows, values) = (&mut windows[..], input.values());
        self.each_stretch(input, places, |stretch, start| match start {
            // A fixed length spares the first layer a call of `memcpy` for every four pixels.
            Some(start) if stretch.len() == 4 => windows[stretch.start..][..4].copy_from_slice(&values[start..][..4]),
            Some(start) => windows[stretch.clone()].copy_from_slice(&values[start..][..stretch.len()]),
            None => windows[stretch].fill(T::default()),
        });
    }

    /// `weights` has a line of `channels` for each number in a window, and then the line of biases.
    pub(crate) fn forward<T: Kernels>(
        &self,
        weights: &[T],
        input: &Maps<T>,
        output: &mut Maps<T>,
        windows: &mut Aligned<T>,
    ) {
        let (depth, width) = (self.depth(input.channels), self.channels);
        let (weights, biases) = weights.split_at(depth * width);
        output.reshape(self.output_shape(input.shape()), width);
        for (block, output) in output.values.chunks_mut(PLACES_AT_ONCE * width).enumerate() {
            let first = block * PLACES_AT_ONCE;
            self.copy_windows(input, first..first + output.len() / width, windows);
            multiply(Start::Line(biases), by_rows(windows, depth), weights, width, output);
            if self.residual {
                T::add_to(&input.values[first * width..][..output.len()], output);
            }
            if self.rectified {
                T::bend(Curve::Rectifier, output);
            }
        }
    }

    /// Adds to `gradient`, given the cost's `slopes` in the sums before ReLU.
    pub(crate) fn add_gradient<T: Kernels>(
        &self,
        input: &Maps<T>,
        slopes: &[T],
        gradient: &mut [T],
        windows: &mut Aligned<T>,
    ) {
        let (depth, width) = (self.depth(input.channels), self.channels);
        let (weights, biases) = gradient.split_at_mut(depth * width);
        let ones = [T::from_f64(1.0); PLACES_AT_ONCE];
        for (block, slopes) in slopes.chunks(PLACES_AT_ONCE * width).enumerate() {
            let first = block * PLACES_AT_ONCE;
            self.copy_windows(input, first..first + slopes.len() / width, windows);
            multiply(Start::Sum, by_columns(windows, depth), slopes, width, weights);
            multiply(Start::Sum, by_rows(&ones, 0), slopes, width, biases);
        }
    }

    /// Adds the slopes in the input to `earlier`. `turned` is the weights' transpose.
    pub(crate) fn pass_back<T: Kernels>(
        &self,
        turned: &[T],
        input: &Maps<T>,
        slopes: &[T],
        earlier: &mut [T],
        windows: &mut Aligned<T>,
    ) {
        let (depth, width) = (self.depth(input.channels), self.channels);
        if self.residual {
            T::add_to(slopes, earlier);
        }
        for (block, slopes) in slopes.chunks(PLACES_AT_ONCE * width).enumerate() {
            let (first, count) = (block * PLACES_AT_ONCE, slopes.len() / width);
            windows.set_len(count * depth);
            multiply(Start::Zero, by_rows(slopes, width), turned, depth, windows);
            let windows = &windows[..];
            self.each_stretch(input, first..first + count, |stretch, start| {
                if let Some(start) = start {
                    T::add_to(&windows[stretch.clone()], &mut earlier[start..][..stretch.len()]);
                }
            });
        }
    }
}

pub(crate) fn multiply<T: Kernels>(start: Start<'_, T>, left: Left<'_, T>, right: &[T], width: usize, out: &mut [T]) {
    T::multiply(Product { start, left, right, width, soon: &[] }, out);
}

/// The matrix whose rows are these lines of `width`.
pub(crate) fn by_rows<T>(values: &[T], width: usize) -> Left<'_, T> {
    Left { values, row_step: width, column_step: 1 }
}

/// The matrix whose columns are these lines of `width`.
pub(crate) fn by_columns<T>(values: &[T], width: usize) -> Left<'_, T> {
    Left { values, row_step: 1, column_step: width }
}
