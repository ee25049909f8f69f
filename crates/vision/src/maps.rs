//! What passes between the layers of a convolutional network.

use schuss_kernels::Real;
use schuss_kernels::aligned::Aligned;

use crate::Plane;

/// A grid with the same number of channels at each place, stored row by row and place by place.
#[derive(Clone, Debug, Default)]
pub struct Maps<T = f32> {
    pub(crate) height: usize,
    pub(crate) width: usize,
    pub(crate) channels: usize,
    pub(crate) values: Aligned<T>,
}

impl<T: Real> Maps<T> {
    /// Maps that hold a copy of `values`.
    ///
    /// # Panics
    /// If there are not `height · width · channels` of them.
    pub fn new(height: usize, width: usize, channels: usize, values: &[T]) -> Self {
        let mut maps = Self::default();
        maps.reshape([height, width], channels);
        maps.values.copy_from_slice(values);
        maps
    }

    /// Takes another shape, with values that mean nothing until they are written.
    pub(crate) fn reshape(&mut self, [height, width]: [usize; 2], channels: usize) {
        (self.height, self.width, self.channels) = (height, width, channels);
        self.values.set_len(height * width * channels);
    }

    /// The height and the width.
    pub fn shape(&self) -> [usize; 2] {
        [self.height, self.width]
    }

    /// The number of channels.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// Every value.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The channels at one place.
    pub fn at(&self, row: usize, column: usize) -> &[T] {
        &self.values[(row * self.width + column) * self.channels..][..self.channels]
    }
}

impl From<&Plane> for Maps {
    fn from(plane: &Plane) -> Self {
        Self::new(plane.height(), plane.width(), 1, plane.values())
    }
}

/// Fills `probabilities` with the softmax of `scores`.
pub fn softmax(scores: &[f32], probabilities: &mut [f32]) {
    let largest = scores.iter().copied().fold(f32::MIN, f32::max);
    // The floor keeps products of probabilities clear of subnormal numbers, which are slow.
    probabilities.iter_mut().zip(scores).for_each(|(p, score)| *p = (score - largest).max(-30.0).exp());
    let share = probabilities.iter().sum::<f32>().recip();
    probabilities.iter_mut().for_each(|p| *p *= share);
}
