//! The sums of a node's rows by bin, and the best cut of bins or rows that are in some order.

use schuss_kernels::trees::keys::{self, Cell};

use super::columns::{key_of, position_of};
use super::impurity::Targets;

#[derive(Default)]
pub(super) struct Tally {
    pub cells: Vec<Cell>,
    /// For each bin in turn, the weight in each slot.
    slots: Vec<f64>,
    width: usize,
}

impl Tally {
    /// Sums the rows into `count` bins.
    pub fn fill(&mut self, targets: &Targets, bins: &[i32], count: usize) {
        keys::tally(bins, &targets.entries, count, &mut self.cells);
        self.width = targets.slot_weights.len();
        if self.width > 0 {
            self.slots.clear();
            self.slots.resize(count * self.width, 0.0);
            let (slots, width) = (&mut self.slots[..], self.width);
            if targets.slots.is_empty() {
                let rows = bins.iter().take(targets.entries.len()).enumerate();
                rows.for_each(|(row, &bin)| targets.add_to_slots(row, &mut slots[bin as usize * width..][..width]));
            }
            for ((&bin, &slot), [weight, _]) in bins.iter().zip(&targets.slots).zip(&targets.entries) {
                slots[bin as usize * width + slot as usize] += weight;
            }
        }
    }

    #[inline]
    pub fn slots_of(&self, bin: usize) -> &[f64] {
        &self.slots[bin * self.width..][..self.width]
    }
}

/// The best cut of a sweep.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub gain: f64,
    /// The last bin or key on the left.
    pub last: usize,
    pub left_weight: f64,
}

/// The left side of a cut, as it takes in more and more rows.
#[derive(Default)]
pub(super) struct Sweep {
    sums: Cell,
    slots: Vec<f64>,
}

impl Sweep {
    /// Begins with these bins on the left.
    #[inline]
    pub fn start(&mut self, targets: &Targets, tally: &Tally, bins: impl Iterator<Item = usize>) -> &mut Self {
        let mut sums = Cell::default();
        self.slots.clear();
        self.slots.resize(targets.slot_weights.len(), 0.0);
        for bin in bins {
            sums += tally.cells[bin];
            if !self.slots.is_empty() {
                self.slots.iter_mut().zip(tally.slots_of(bin)).for_each(|(left, more)| *left += more);
            }
        }
        self.sums = sums;
        self
    }

    /// The first best cut after any of these bins, if it gains more than `bar`.
    #[inline]
    pub fn over_bins(
        &mut self,
        targets: &Targets,
        tally: &Tally,
        bins: impl Iterator<Item = usize>,
        bar: f64,
    ) -> Option<Cut> {
        let (mut best, mut left) = (Best { bar, cut: None }, self.sums);
        // The same loop twice, so that the usual one has no slots in it.
        if self.slots.is_empty() {
            for bin in bins {
                left += tally.cells[bin];
                if let Some(gain) = targets.gain_above(left, &[], best.bar)
                    && tally.cells[bin].rows > 0.0
                {
                    best.take(targets, gain, bin, left);
                }
            }
            return best.cut;
        }
        for bin in bins.filter(|&bin| tally.cells[bin].rows > 0.0) {
            left += tally.cells[bin];
            self.slots.iter_mut().zip(tally.slots_of(bin)).for_each(|(left, more)| *left += more);
            if let Some(gain) = targets.gain_above(left, &self.slots, best.bar) {
                best.take(targets, gain, bin, left);
            }
        }
        best.cut
    }

    /// The first best cut after any key of these sorted items, if it gains more than `bar`.
    pub fn over_rows(&mut self, targets: &Targets, items: &[u64], bar: f64) -> Option<Cut> {
        let (mut best, mut left) = (Best { bar, cut: None }, self.sums);
        for (i, &item) in items.iter().enumerate() {
            left += Cell::of(targets.entries[position_of(item)]);
            if !self.slots.is_empty() {
                targets.add_to_slots(position_of(item), &mut self.slots);
            }
            if items.get(i + 1).is_none_or(|&next| key_of(next) != key_of(item))
                && let Some(gain) = targets.gain_above(left, &self.slots, best.bar)
            {
                best.take(targets, gain, key_of(item) as usize, left);
            }
        }
        best.cut
    }
}

struct Best {
    bar: f64,
    cut: Option<Cut>,
}

impl Best {
    #[inline(always)]
    fn take(&mut self, targets: &Targets, gain: f64, last: usize, left: Cell) {
        *self = Self { bar: gain + targets.noise, cut: Some(Cut { gain, last, left_weight: left.weight }) };
    }
}
