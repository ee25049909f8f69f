//! Following rows from the roots of trees of any size to their leaves.
//!
//! One walk alone would wait for each node and guess each turn wrongly half the time. So many walks
//! advance in turn, a level at a time, and a turn is arithmetic rather than a branch.

use std::hint::select_unpredictable;

use crate::trees::bins::BinSet;

/// The input that leaves test. It must be NaN, which leads to the right, and a leaf is its own right child.
pub const NOTHING: u32 = 0;

/// A node. All do the same: compare an input with a threshold.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The greatest value on the left, a leaf's value, or the bits of the number of a set.
    pub threshold: f64,
    /// Which of a row's inputs it tests.
    pub input: u32,
    /// Its left child, which the right one follows.
    pub left: u32,
}

impl Step {
    /// The leaf that is step number `own`.
    pub fn leaf(value: f64, own: u32) -> Self {
        Self { threshold: value, input: NOTHING, left: own.wrapping_sub(1) }
    }
}

/// Some trees. A row's inputs are [`NOTHING`], then numbers, and then the bits of positions in sets.
#[derive(Clone, Debug)]
pub struct Paths {
    steps: Vec<Step>,
    roots: Vec<u32>,
    sets: Vec<BinSet>,
    numbers: u32,
    width: usize,
    usual_depth: usize,
}

/// Room for the step that each walk is at, and for a list of those that are not over.
#[derive(Default)]
pub struct Walks(Vec<u32>);

/// The values of the leaves that some walks ended at.
pub struct Leaves<'a> {
    steps: &'a [Step],
    ends: std::slice::Iter<'a, u32>,
}

impl Iterator for Leaves<'_> {
    type Item = f64;

    #[inline]
    fn next(&mut self) -> Option<f64> {
        self.ends.next().map(|&end| self.steps[end as usize].threshold)
    }
}

impl Paths {
    /// Takes the counts of both kinds of inputs, and a depth before which few walks are over.
    ///
    /// # Panics
    /// If a step leads out of the steps or backwards, or names an input that there is not.
    pub fn new(
        steps: Vec<Step>,
        roots: Vec<u32>,
        sets: Vec<BinSet>,
        [numbers, positions]: [usize; 2],
        usual_depth: usize,
    ) -> Self {
        let width = 1 + numbers + positions;
        let sound = |(own, step): (usize, &Step)| match step.input {
            NOTHING => step.left.wrapping_add(1) as usize == own,
            input => (input as usize) < width && (own + 1..steps.len() - 1).contains(&(step.left as usize)),
        };
        assert!(u32::try_from(steps.len()).is_ok() && steps.iter().enumerate().all(sound));
        assert!(roots.iter().all(|&root| (root as usize) < steps.len()));
        Self { steps, roots, sets, numbers: numbers as u32, width, usual_depth }
    }

    /// Walks one row through each tree.
    pub fn of_row<'a>(&'a self, inputs: &[f64], Walks(room): &'a mut Walks) -> Leaves<'a> {
        room.resize(2 * self.roots.len(), 0);
        let (walks, unfinished) = room.split_at_mut(self.roots.len());
        walks.copy_from_slice(&self.roots);
        self.finish(walks, inputs, 0, unfinished);
        Leaves { steps: &self.steps, ends: walks.iter() }
    }

    /// Walks each row through one tree.
    pub fn of_tree<'a>(&'a self, tree: usize, inputs: &[f64], Walks(room): &'a mut Walks) -> Leaves<'a> {
        let rows = inputs.len() / self.width;
        room.resize(2 * rows, 0);
        let (walks, unfinished) = room.split_at_mut(rows);
        walks.fill(self.roots[tree]);
        self.finish(walks, inputs, self.width, unfinished);
        Leaves { steps: &self.steps, ends: walks.iter() }
    }

    /// Moves each walk from its root to its leaf. The inputs of each begin `apart` after those of the last.
    #[inline(always)]
    fn finish(&self, walks: &mut [u32], inputs: &[f64], apart: usize, unfinished: &mut [u32]) {
        let above = |value: f64, step: Step| !value.le(&step.threshold);
        if self.width == 1 + self.numbers as usize {
            return self.finish_by(above, walks, inputs, apart, unfinished);
        }
        let goes_right = |value: f64, step: Step| {
            let (among, position) = (step.input > self.numbers, usize::from(value.to_bits() as u8));
            let set = &self.sets[select_unpredictable(among, step.threshold.to_bits() as usize, 0)];
            select_unpredictable(among, set[position / 8] >> (position % 8) & 1 == 0, above(value, step))
        };
        self.finish_by(goes_right, walks, inputs, apart, unfinished);
    }

    #[inline(always)]
    fn finish_by(
        &self,
        goes_right: impl Fn(f64, Step) -> bool,
        walks: &mut [u32],
        inputs: &[f64],
        apart: usize,
        unfinished: &mut [u32],
    ) {
        let rows = if apart == 0 { 1 } else { walks.len() };
        assert!((0..rows).all(|row| inputs[row * apart..][..self.width][NOTHING as usize].is_nan()));
        // SAFETY: walks begin at roots, which `new` checked, as it did both children of each fork.
        // The assertion makes a leaf lead to itself.
        let step = |at: u32| unsafe { *self.steps.get_unchecked(at as usize) };
        let next = |walk: usize, step: Step| {
            // SAFETY: `new` checked that the input is below the width, and the assertion covers each walk's row.
            let value = unsafe { *inputs.get_unchecked(walk * apart + step.input as usize) };
            step.left.wrapping_add(u32::from(goes_right(value, step)))
        };
        for _ in 0..self.usual_depth {
            walks.iter_mut().enumerate().for_each(|(walk, at)| *at = next(walk, step(*at)));
        }
        let mut left = 0;
        for (walk, &at) in walks.iter().enumerate() {
            unfinished[left] = walk as u32;
            left += usize::from(step(at).input != NOTHING);
        }
        while left > 0 {
            for i in 0..std::mem::take(&mut left) {
                let walk = unfinished[i] as usize;
                let here = step(walks[walk]);
                (walks[walk], unfinished[left]) = (next(walk, here), walk as u32);
                left += usize::from(here.input != NOTHING);
            }
        }
    }
}
