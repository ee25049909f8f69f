//! Numbers that begin on a cache line, so that no SIMD load straddles two.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Real;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// A growable slice whose first number lies on a cache line.
#[derive(Clone, Debug, Default)]
pub struct Aligned<T> {
    lines: Vec<CacheLine>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Real> Aligned<T> {
    /// So many zeros.
    pub fn zeros(len: usize) -> Self {
        let mut zeros = Self::default();
        zeros.set_len(len);
        zeros
    }

    /// Changes the length, allocating only beyond the greatest so far. Numbers that come into
    /// view are zeros the first time, and later whatever was left there.
    pub fn set_len(&mut self, len: usize) {
        let lines = (len * size_of::<T>()).div_ceil(size_of::<CacheLine>());
        self.lines.resize(lines.max(self.lines.len()), CacheLine::zeroed());
        self.len = len;
    }

    /// Becomes so many zeros, in the room that it has if that is enough.
    pub fn zeroed(&mut self, len: usize) -> &mut [T] {
        self.set_len(len);
        bytemuck::fill_zeroes(self);
        self
    }
}

impl Serialize for Aligned<f64> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self[..].serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Aligned<f64> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let numbers = Vec::deserialize(deserializer)?;
        let mut aligned = Self::zeros(numbers.len());
        aligned.copy_from_slice(&numbers);
        Ok(aligned)
    }
}

impl<T: Real> Deref for Aligned<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }
}

impl<T: Real> DerefMut for Aligned<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}
