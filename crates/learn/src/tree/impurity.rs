//! How mixed the targets of a node's rows are, and how much a split lowers that.

use std::sync::Arc;

use schuss_core::Choice;
use schuss_kernels::trees::keys::Cell;

use super::answers::Answers;
use super::trends::Bounds;

/// The impurity that a split lowers. For numbers, the first two are both the squared error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Criterion {
    /// The chance that two rows differ in class.
    Gini,
    /// The information that is missing about a row's class; a split's gain is its information gain.
    Entropy,
    /// Half Poisson's deviance, for counts.
    Poisson,
    /// The distance of numbers from their median, which a leaf then predicts.
    AbsoluteError,
}

/// One row that a tree learns from.
#[derive(Clone, Copy, Default)]
pub(super) struct Sample {
    /// Where its keys begin.
    pub place: u32,
    /// Its share of the tree's weight.
    pub weight: f64,
    /// Its number, or the code of its class.
    pub answer: f64,
}

/// The targets of one node, as splits are scored on them.
///
/// Numbers need only sums of weights and amounts. So do two classes, whose Gini impurity is twice
/// the variance of an indicator. Otherwise each class that is present has a slot for its weight,
/// and each of several numbers one for its sum.
pub(super) struct Targets {
    pub criterion: Criterion,
    least_rows: f64,
    least_weight: f64,
    /// Where each row's keys begin.
    pub places: Vec<u32>,
    /// Each row's weight, and that times its answer's distance from the first row's.
    pub entries: Vec<[f64; 2]>,
    pub total: Cell,
    /// Each row's slot, and the weight in each slot. Both are empty if there is no need for slots.
    pub slots: Vec<u32>,
    pub slot_weights: Vec<f64>,
    /// Gains closer than this are equal, so that rounding breaks no tie.
    pub noise: f64,
    /// Turns a gain into the fall in the whole tree's mean impurity.
    pub unit: f64,
    mean: f64,
    least_product: f64,
    /// For each class its slot, while slots are given out.
    slot_of_class: Vec<Option<u32>>,
    present: Vec<usize>,
    /// With several numbers, those of all rows, and what each of the node's rows adds to each slot.
    several: (Arc<[f64]>, usize),
    amounts: Vec<f64>,
    origin: f64,
    /// If any column has a trend, that of the column being tried, and the node's bounds.
    pub order: Option<(f64, Bounds)>,
}

impl Targets {
    /// For a tree with these limits on a leaf.
    pub fn new(answers: &Answers<'_>, least_rows: usize, least_weight: f64) -> Self {
        let (places, entries, total, slots, slot_weights, noise, unit, mean, least_product, present) =
            Default::default();
        Self {
            criterion: answers.criterion,
            least_rows: least_rows as f64,
            least_weight,
            places,
            entries,
            total,
            slots,
            slot_weights,
            noise,
            unit,
            mean,
            least_product,
            slot_of_class: vec![None; answers.classes],
            present,
            several: (answers.several.clone(), answers.width),
            amounts: Vec::new(),
            origin: 0.0,
            order: None,
        }
    }

    pub fn are_classes(&self) -> bool {
        !self.slot_of_class.is_empty()
    }

    /// Turns to the node of these rows.
    pub fn load(&mut self, samples: &[Sample]) {
        let (origin, mut total, mut squares) = (samples[0].answer, Cell::default(), 0.0);
        self.places.resize(samples.len(), 0);
        self.entries.resize(samples.len(), [0.0; 2]);
        for ((sample, place), entry) in samples.iter().zip(&mut self.places).zip(&mut self.entries) {
            let distance = sample.answer - origin;
            let own = [sample.weight, sample.weight * distance];
            (*place, *entry, squares) = (sample.place, own, squares + own[1] * distance);
            total += Cell::of(own);
        }
        (self.total, self.mean, self.origin) = (total, total.amount / total.weight, origin);
        self.least_product = (1e-15 * total.weight * total.weight).max(f64::MIN_POSITIVE);
        (self.noise, self.unit) = (1e-12 * squares / total.weight, total.weight);
        self.slot_weights.clear();
        match (self.slot_of_class.len(), self.criterion) {
            _ if self.several.1 > 1 => self.load_several(samples),
            (0, Criterion::Gini) => {}
            (0, _) => self.noise = 1e-12 * (squares / total.weight).sqrt().max(self.mean + origin),
            (2, Criterion::Gini) => self.unit *= 2.0,
            _ => self.give_slots(samples),
        }
    }

    fn load_several(&mut self, samples: &[Sample]) {
        let ((all, width), mut squares) = (&self.several, 0.0);
        let line = |sample: &Sample| &all[sample.answer as usize * width..][..*width];
        let centring = f64::from(self.criterion == Criterion::Gini);
        self.amounts.clear();
        self.slot_weights.resize(*width, 0.0);
        for sample in samples {
            for ((y, first), sum) in line(sample).iter().zip(line(&samples[0])).zip(&mut self.slot_weights) {
                let distance = y - centring * first;
                self.amounts.push(sample.weight * distance);
                (*sum, squares) = (*sum + sample.weight * distance, squares + sample.weight * distance * distance);
            }
        }
        self.noise = 1e-12 * squares / self.total.weight;
    }

    /// Adds what one row has in each slot.
    #[inline]
    pub fn add_to_slots(&self, row: usize, slots: &mut [f64]) {
        match self.amounts.get(row * self.several.1..).filter(|amounts| !amounts.is_empty()) {
            Some(amounts) => slots.iter_mut().zip(amounts).for_each(|(sum, amount)| *sum += amount),
            None => slots[self.slots[row] as usize] += self.entries[row][0],
        }
    }

    fn give_slots(&mut self, samples: &[Sample]) {
        self.slots.clear();
        self.present.clear();
        for sample in samples {
            let class = sample.answer as u32 as usize;
            let slot = *self.slot_of_class[class].get_or_insert_with(|| {
                self.present.push(class);
                self.slot_weights.push(0.0);
                self.present.len() as u32 - 1
            });
            self.slot_weights[slot as usize] += sample.weight;
            self.slots.push(slot);
        }
        self.present.iter().for_each(|&class| self.slot_of_class[class] = None);
        if let (&[first, second], Criterion::Gini) = (&self.present[..], self.criterion) {
            self.unit *= 2.0 / (first.abs_diff(second) as f64).powi(2);
            self.slot_weights.clear();
        } else {
            self.noise = 1e-12;
        }
    }

    /// The gain of a split with these sums on its left, if it is allowed and above `bar`.
    /// `left_slots` is empty if there are no slots.
    #[inline(always)]
    pub fn gain_above(&self, left: Cell, left_slots: &[f64], bar: f64) -> Option<f64> {
        let right_weight = self.total.weight - left.weight;
        let product = left.weight * right_weight;
        let product = if product > self.least_product { product } else { self.least_product };
        // The gain is a quotient, and a product is quicker to test.
        let (above, below) = match self.criterion {
            Criterion::Poisson => (self.deviance_removed(left)?, self.total.weight),
            _ if left_slots.is_empty() => ((left.amount - left.weight * self.mean).powi(2), product),
            Criterion::Gini | Criterion::AbsoluteError => {
                let share = left.weight / self.total.weight;
                (
                    left_slots.iter().zip(&self.slot_weights).map(|(left, all)| (left - share * all).powi(2)).sum(),
                    product,
                )
            }
            Criterion::Entropy => (self.information(left.weight, left_slots), self.total.weight),
        };
        (above > bar * below && self.allows(left)).then(|| above / below)
    }

    /// Whether the limits on leaves, and any trend, allow a split with these sums on its left.
    #[inline(always)]
    pub fn allows(&self, left: Cell) -> bool {
        left.rows.min(self.total.rows - left.rows) >= self.least_rows
            && (self.least_weight == 0.0 || left.weight.min(self.total.weight - left.weight) >= self.least_weight)
            && self.order.is_none_or(|(trend, bounds)| {
                let [left, right] = self.means(left);
                trend * (right - left) >= 0.0 && left.min(right) >= bounds.low && left.max(right) <= bounds.high
            })
    }

    #[inline(never)]
    fn means(&self, left: Cell) -> [f64; 2] {
        let right = (self.total.amount - left.amount) / (self.total.weight - left.weight);
        [self.origin + left.amount / left.weight, self.origin + right]
    }

    /// `None` if a side has nothing but zeros, which would rule out any other count there.
    #[inline(never)]
    fn deviance_removed(&self, left: Cell) -> Option<f64> {
        let ([a, b], mean) = (self.means(left), self.origin + self.mean);
        let of_side = |weight: f64, own: f64| weight * own * (own / mean).ln();
        (a.min(b) > 1e-12 * mean).then(|| of_side(left.weight, a) + of_side(self.total.weight - left.weight, b))
    }

    /// The information that a side gives about the class, times the node's weight.
    fn information(&self, left_weight: f64, left_slots: &[f64]) -> f64 {
        let term = |part: f64, side: f64, all: f64| match part > 0.0 && side > 0.0 {
            true => part * (part / side * (self.total.weight / all)).log2(),
            false => 0.0,
        };
        let both = |(&left, &all): (&f64, &f64)| {
            term(left, left_weight, all) + term(all - left, self.total.weight - left_weight, all)
        };
        left_slots.iter().zip(&self.slot_weights).map(both).sum()
    }
}
