//! Growing one tree from ranks, until its leaves are pure or a limit stops it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;
use std::ops::Range;

use schuss_core::{Error, Result, Rng, Rows, Run};
use schuss_kernels::trees::keys::{self, MOST_COLUMNS};

use super::answers::Answers;
use super::binning::between;
use super::divide::{Divider, Division};
use super::grove::{GAP_POSITION, Node, Rule, contains};
use super::grow::share_of;
use super::harvest::{Measure, Tree};
use super::impurity::{Criterion, Sample, Targets};
use super::ranks::Ranks;
use super::trends::{self, Bounds};

/// The limits and the randomness of a tree.
#[derive(Clone, Copy)]
pub(super) struct Habit<'h> {
    pub depth: Option<usize>,
    pub leaves: Option<usize>,
    pub leaf_rows: usize,
    pub leaf_share: f64,
    pub split_rows: usize,
    pub least_gain: f64,
    pub split_column_share: f64,
    pub random_thresholds: bool,
    pub smoothing: f64,
    /// Whether a large node's search is [coarse](Divider).
    pub coarse: bool,
    pub leaf_cost: f64,
    /// Each column's trend, unless none has one.
    pub trends: &'h [f64],
    /// Whether each node's measures are kept.
    pub measured: bool,
}

/// A node that can be split. Its children's rows are already apart, at `middle`.
struct Bud {
    node: usize,
    rows: Range<usize>,
    middle: usize,
    depth: usize,
    column: usize,
    division: Division,
    gain: f64,
    bounds: [Bounds; 2],
}

struct Planter<'a> {
    habit: Habit<'a>,
    answers: &'a Answers<'a>,
    ranks: &'a Ranks,
    rng: Rng,
    /// The rows of each node lie together: in the first list at even depths, and else in the second.
    samples: [Vec<Sample>; 2],
    column_order: Vec<usize>,
    keys: [Vec<i32>; MOST_COLUMNS],
    divider: Divider,
    /// The imagined rows of each class that join a leaf, as shares of the tree's weight.
    smoothing: Vec<f64>,
    line: Vec<f64>,
    /// What a sample's weight of 1 was.
    weight_unit: f64,
    tree: Tree,
}

impl Habit<'_> {
    /// This habit with its trends checked against the rows.
    pub fn suited_to(self, rows: &Rows<'_>, answers: &Answers<'_>) -> Result<Self> {
        let trends = trends::checked(self.trends, rows)?;
        if !trends.is_empty() && (answers.width > 1 || answers.criterion == Criterion::AbsoluteError) {
            return Err(Error::usage(
                "monotonic trends cannot be kept with several targets, or under the absolute error",
            ));
        }
        Ok(Self { trends, ..self })
    }

    /// Grows a tree from the rows whose `weight` is above zero.
    pub fn plant(
        &self,
        ranks: &Ranks,
        answers: &Answers<'_>,
        weight: impl Fn(usize) -> f64,
        rng: Rng,
        run: &Run,
    ) -> Result<Tree> {
        let (classes, mut samples, mut count, mut total) =
            (answers.classes, vec![Sample::default(); answers.rows()], 0, 0.0);
        for row in 0..samples.len() {
            let (weight, answer) = (weight(row), answers.of(row));
            samples[count] = Sample { place: (row * ranks.row_step) as u32, weight, answer };
            (count, total) = (count + usize::from(weight > 0.0), total + weight);
        }
        samples.truncate(count);
        // Dividing by a power of two rounds nothing, so sums of whole weights stay exact.
        let scale = total.log2().floor().exp2();
        samples.iter_mut().for_each(|sample| sample.weight = (sample.weight / scale).max(f64::MIN_POSITIVE));
        let mut smoothing = vec![0.0; classes];
        for sample in samples.iter().filter(|_| classes > 0 && self.smoothing > 0.0) {
            smoothing[sample.answer as usize] += sample.weight / total * self.smoothing;
        }
        let total = total / scale;
        let targets = Targets::new(answers, self.leaf_rows, self.leaf_share * total);
        let least_gain = if self.least_gain > 0.0 { self.least_gain / answers.impurity_unit() * total } else { 0.0 };
        let planter = Planter {
            habit: Habit { least_gain, measured: self.measured || self.leaf_cost > 0.0, ..*self },
            answers,
            ranks,
            rng,
            samples: [samples, vec![Sample::default(); count]],
            column_order: (0..ranks.columns.len()).collect(),
            keys: Default::default(),
            divider: Divider::new(targets, self.coarse),
            smoothing,
            line: Vec::new(),
            weight_unit: scale,
            tree: Tree { gains: vec![0.0; ranks.columns.len()], ..Tree::default() },
        };
        let mut tree = planter.grow(run)?;
        if self.leaf_cost > 0.0 {
            tree.prune(self.leaf_cost);
        }
        if !self.measured {
            tree.measures = Vec::new();
        }
        Ok(tree)
    }
}

impl Planter<'_> {
    fn grow(mut self, run: &Run) -> Result<Tree> {
        let (mut buds, mut unplaced) = (Buds::new(self.habit.leaves.is_some()), Vec::new());
        self.add_node(0..self.samples[0].len(), 0, Bounds::NONE, &mut buds);
        while let Some(Bud { node, rows, middle, depth, column, division, gain, bounds }) = buds.pop() {
            run.check()?;
            if self.habit.leaves.is_some_and(|most| self.tree.nodes.len().div_ceil(2) >= most) {
                self.tree.nodes[node].rule = Rule::Leaf(self.answer(rows, depth));
                continue;
            }
            self.tree.gains[column] += gain;
            let (column, left) = (column as u32, self.tree.nodes.len() as u32);
            self.tree.nodes[node].rule = match division {
                Division::UpTo { around, threshold, gap_left } => {
                    unplaced.extend(threshold.is_none().then_some((node, around)));
                    Rule::AtMost { column, left, threshold: threshold.unwrap_or(0.0), gap_left }
                }
                Division::Among(set) => Rule::Among { column, left, set: Box::new(set) },
            };
            self.add_node(rows.start..middle, depth + 1, bounds[0], &mut buds);
            self.add_node(middle..rows.end, depth + 1, bounds[1], &mut buds);
        }
        // The values are seldom in cache, and in one loop the waits for them overlap.
        for (node, [below, above]) in unplaced {
            if let Rule::AtMost { column, threshold, .. } = &mut self.tree.nodes[node].rule {
                let values = &self.ranks.columns[*column as usize].values;
                *threshold = between(values[below as usize], values[above as usize]);
            }
        }
        self.tree.nodes.shrink_to_fit();
        Ok(self.tree)
    }

    fn add_node(&mut self, rows: Range<usize>, depth: usize, bounds: Bounds, buds: &mut Buds) {
        if self.habit.measured {
            let (weight, impurity) = self.answers.weight_and_impurity(&self.samples[depth % 2][rows.clone()]);
            let (weight, impurity) = (weight * self.weight_unit, impurity * self.answers.impurity_unit());
            let answer = self.answer(rows.clone(), depth);
            self.tree.measures.push(Measure { weight, impurity, answer });
        }
        let value = match self.examine(rows.clone(), depth, bounds) {
            Some(bud) => {
                buds.push(bud);
                0.0
            }
            None => self.answer(rows.clone(), depth),
        };
        self.tree.nodes.push(Node { rule: Rule::Leaf(value), rows: rows.len() as u32 });
    }

    /// A leaf's number, or the number of its line of class shares or numbers.
    fn answer(&mut self, rows: Range<usize>, depth: usize) -> f64 {
        let samples = &self.samples[depth % 2][rows];
        let number = |place: usize| self.answers.centre(samples, place) * self.answers.unit;
        if self.answers.width > 1 {
            return self.tree.lines.number(&Vec::from_iter((0..self.answers.width).map(number))).into();
        } else if self.smoothing.is_empty() {
            return number(0);
        }
        self.line.clone_from(&self.smoothing);
        samples.iter().for_each(|sample| self.line[sample.answer as u32 as usize] += sample.weight);
        let total: f64 = self.line.iter().sum();
        self.line.iter_mut().for_each(|share| *share /= total);
        self.tree.lines.number(&self.line).into()
    }

    /// The next node's best split, unless it is pure or a limit forbids one.
    fn examine(&mut self, rows: Range<usize>, depth: usize, bounds: Bounds) -> Option<Bud> {
        let ([even, odd], habit, columns) = (&mut self.samples, &self.habit, &self.ranks.columns);
        let (own, next) = if depth.is_multiple_of(2) { (even, odd) } else { (odd, even) };
        let (samples, divider) = (&own[rows.clone()], &mut self.divider);
        let too_small = samples.len() < habit.split_rows || samples.len() / 2 < habit.leaf_rows;
        if too_small || habit.depth == Some(depth) || self.answers.are_equal(samples) {
            return None;
        }
        divider.targets.load(samples);

        // A column in which the rows do not differ is not counted as tried.
        let (width, mut drawn) = (columns.len(), 0);
        let mut wanted = share_of(width, habit.split_column_share);
        let shuffled = wanted < width;
        while drawn < width && (wanted > 0 || !divider.has_found()) {
            let batch = drawn..width.min(drawn + wanted.clamp(1, MOST_COLUMNS));
            for next in batch.clone().filter(|_| shuffled) {
                self.column_order.swap(next, next + self.rng.below(width - next));
            }
            drawn = batch.end;
            let places: [usize; MOST_COLUMNS] =
                std::array::from_fn(|j| self.column_order[(batch.start + j).min(width - 1)] * self.ranks.column_step);
            keys::read(self.ranks.keys(), &divider.targets.places, &places[..batch.len()], &mut self.keys);
            for (&index, keys) in self.column_order[batch].iter().zip(&mut self.keys) {
                divider.targets.order = habit.trends.get(index).map(|&trend| (trend, bounds));
                let differs =
                    divider.consider(index, &columns[index], keys, habit.random_thresholds.then_some(&mut self.rng));
                wanted = wanted.saturating_sub(differs.into());
            }
        }
        let (column, division, gain) = divider.conclude()?;
        let (keys, next, targets) = (&divider.keys[..], &mut next[rows.clone()], &divider.targets);
        if (gain + targets.noise) * targets.unit < habit.least_gain && habit.least_gain > 0.0 {
            return None;
        }
        let middle = match &division {
            &Division::UpTo { around: [last, _], gap_left, .. } => {
                // Adding one turns a gap's key from the greatest into the least.
                let shift = i32::from(gap_left);
                separate(samples, keys, next, |key| key.wrapping_add(shift) <= last + shift)
            }
            Division::Among(set) => separate(samples, keys, next, |key| contains(set, GAP_POSITION.min(key as usize))),
        };
        let (node, gain) = (self.tree.nodes.len(), gain.max(0.0) * targets.unit + 0.0);
        let means = || [&next[..middle], &next[middle..]].map(|side| self.answers.centre(side, 0));
        let bounds = habit.trends.get(column).map_or([bounds; 2], |&trend| bounds.divide(trend, means()));
        Some(Bud { node, middle: rows.start + middle, rows, depth, column, division, gain, bounds })
    }
}

/// Copies the samples that go left to the front of `out` and the others to its back, and counts the former.
fn separate(samples: &[Sample], keys: &[i32], out: &mut [Sample], goes_left: impl Fn(i32) -> bool) -> usize {
    let (mut left, last) = (0, out.len() - 1);
    for (seen, (&sample, &key)) in samples.iter().zip(keys).enumerate() {
        let goes_left = goes_left(key);
        out[select_unpredictable(goes_left, left, last - seen + left)] = sample;
        left += usize::from(goes_left);
    }
    left
}

/// The buds that wait. With a limit on leaves the best comes first, and otherwise the newest,
/// whose rows are still in cache.
struct Buds {
    waiting: Vec<Option<Bud>>,
    by_gain: Option<BinaryHeap<(u64, Reverse<usize>)>>,
}

impl Buds {
    fn new(best_first: bool) -> Self {
        Self { waiting: Vec::new(), by_gain: best_first.then(BinaryHeap::new) }
    }

    fn push(&mut self, bud: Bud) {
        if let Some(by_gain) = &mut self.by_gain {
            by_gain.push((bud.gain.to_bits(), Reverse(self.waiting.len())));
        }
        self.waiting.push(Some(bud));
    }

    fn pop(&mut self) -> Option<Bud> {
        match &mut self.by_gain {
            Some(by_gain) => self.waiting[by_gain.pop()?.1.0].take(),
            None => self.waiting.pop()?,
        }
    }
}
