//! The best few of the points offered.

use std::collections::BinaryHeap;

/// The nearest points offered so far. Of two that are as near, the earlier counts as nearer.
#[derive(Clone, Debug)]
pub struct Shortlist {
    wanted: usize,
    /// The distance beyond which no point can enter.
    limit: f64,
    /// The bits of a distance and then its point. Numbers that are not negative are in the order of their bits.
    heap: BinaryHeap<u128>,
}

impl Shortlist {
    /// Room is made in advance for no more points than this.
    pub(super) const USUAL: usize = 128;

    /// An empty list that keeps `wanted` points.
    pub fn new(wanted: usize) -> Self {
        Self { wanted, limit: f64::INFINITY, heap: BinaryHeap::with_capacity(wanted.min(Self::USUAL)) }
    }

    /// An empty list that keeps every point within this distance.
    pub fn within(limit: f64) -> Self {
        Self { wanted: u32::MAX as usize, limit, heap: BinaryHeap::new() }
    }

    /// How many points it keeps.
    pub fn wanted(&self) -> usize {
        self.wanted
    }

    /// The distance beyond which no point can enter.
    #[inline]
    pub fn limit(&self) -> f64 {
        self.limit
    }

    /// Keeps the point if it is among the nearest.
    #[inline]
    pub fn offer(&mut self, point: usize, distance: f64) {
        if distance > self.limit {
            return;
        }
        let offered = u128::from(distance.to_bits()) << 64 | point as u128;
        if self.heap.len() < self.wanted {
            self.heap.push(offered);
        } else if let Some(mut last) = self.heap.peek_mut().filter(|last| offered < **last) {
            *last = offered;
        }
        if let Some(&last) = self.heap.peek().filter(|_| self.heap.len() == self.wanted) {
            self.limit = unpacked(last).1;
        }
    }

    /// Each point with its distance, the nearest first.
    pub fn into_sorted(self) -> impl Iterator<Item = (usize, f64)> {
        self.heap.into_sorted_vec().into_iter().map(unpacked)
    }
}

#[inline]
fn unpacked(entry: u128) -> (usize, f64) {
    (entry as usize, f64::from_bits((entry >> 64) as u64))
}
