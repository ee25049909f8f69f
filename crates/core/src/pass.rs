//! Training as sums over blocks of rows.

use std::ops::Range;

use schuss_kernels::aligned::Aligned;
use schuss_kernels::dense::add_scaled;
use schuss_kernels::extended::Extended;
use schuss_kernels::gram::Gram;
use serde::Serialize;

use crate::{Features, Result, Rows, Run, Scratch, Target};

/// Some consecutive rows, small enough to stay in cache while a pass works on them.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The features.
    pub x: Features<'a>,
    /// The target if it is numbers, else empty.
    pub numbers: &'a [f64],
    /// The target if it is classes, else empty.
    pub classes: &'a [u32],
    /// The weights, unless all are 1.
    pub weights: Option<&'a [f64]>,
}

impl Block<'_> {
    /// The weight of one row of the block.
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The features, dense and one row after another; sparse ones are spread out in `scratch`.
    pub fn dense<'s>(&'s self, scratch: &'s mut Scratch) -> &'s [f64] {
        match self.x {
            Features::Dense(values) => values,
            Features::Sparse(rows) => {
                scratch.clear();
                scratch.resize(self.rows * self.columns, 0.0);
                rows.iter().zip(scratch.chunks_exact_mut(self.columns)).for_each(|(row, out)| row.add_to(1.0, out));
                scratch
            }
        }
    }
}

/// A sum that can be made in parts.
pub trait Merge: Send {
    /// Adds the sum of the rows that follow this one's.
    fn merge(&mut self, later: Self);
}

impl Merge for f64 {
    fn merge(&mut self, later: Self) {
        *self += later;
    }
}

impl Merge for Extended {
    fn merge(&mut self, later: Self) {
        self.add_scaled(1.0, later);
    }
}

impl Merge for Aligned<f64> {
    fn merge(&mut self, later: Self) {
        add_scaled(1.0, &later, self);
    }
}

impl Merge for Gram {
    fn merge(&mut self, later: Self) {
        self.add(&later);
    }
}

impl<T: Merge> Merge for Vec<T> {
    fn merge(&mut self, later: Self) {
        self.iter_mut().zip(later).for_each(|(sum, part)| sum.merge(part));
    }
}

impl<A: Merge, B: Merge> Merge for (A, B) {
    fn merge(&mut self, later: Self) {
        self.0.merge(later.0);
        self.1.merge(later.1);
    }
}

/// One sweep over the rows that maps each block to a sum, such as a loss and its gradient.
///
/// It is plain data, not a closure, so that it can be sent to wherever the rows are.
pub trait Pass: Serialize + Sync {
    /// What is added up.
    type Sum: Merge;

    /// The sum of no rows.
    fn zero(&self) -> Self::Sum;

    /// Roughly how many numbers a sum holds. Large sums are made in fewer parts.
    fn sum_size(&self) -> usize;

    /// The fewest rows that make a block worth its fixed costs.
    fn least_block_rows(&self) -> usize {
        1
    }

    /// Adds one block. `scratch` is room that lasts from block to block.
    fn add(&self, block: &Block<'_>, sum: &mut Self::Sum, scratch: &mut Scratch);
}

impl Run {
    /// Has `add` add each of so many pages to a sum, in parallel, on a run of one thread that it is given.
    ///
    /// Few sums exist at once, and they are merged in an order that depends on the count alone.
    pub fn sweep<T: Merge>(
        &self,
        pages: usize,
        zero: impl Fn() -> T + Sync,
        add: impl Fn(usize, &mut T, &Self) -> Result<()> + Sync,
    ) -> Result<T> {
        const PARTS: usize = 64;
        fn halve<T: Merge>(
            pages: Range<usize>,
            most: usize,
            part: &(impl Fn(Range<usize>) -> Result<T> + Sync),
            run: &Run,
        ) -> Result<T> {
            if pages.len() <= most {
                return part(pages);
            }
            let (first, middle, end) = (pages.start, pages.start.midpoint(pages.end), pages.end);
            let halves = run.join(|| halve(first..middle, most, part, run), || halve(middle..end, most, part, run));
            let mut sum = halves.0?;
            sum.merge(halves.1?);
            Ok(sum)
        }
        let single = self.clone().with_threads(1);
        let part = |mut pages: Range<usize>| {
            let mut sum = zero();
            pages.try_for_each(|page| single.check().and_then(|()| add(page, &mut sum, &single))).map(|()| sum)
        };
        halve(0..pages, pages.div_ceil(PARTS), &part, self)
    }
}

impl Rows<'_> {
    /// Runs a pass over every row in parallel.
    ///
    /// The rows are halved until a part is small, and the halves' sums are merged in order. The
    /// cuts depend on the data alone, so the result has the same bits on any number of threads.
    pub fn sum<P: Pass>(&self, pass: &P, run: &Run) -> Result<P::Sum> {
        const LEAST_PART_VALUES: usize = 1 << 16;
        const MOST_PARTS: usize = 256;
        if let Some(pages) = self.pages() {
            return pages.sweep(run, || pass.zero(), |page, sum, run| page.add_range(pass, 0..page.len(), sum, run));
        }
        let least_values = LEAST_PART_VALUES.max(8 * pass.sum_size());
        let parts = (self.x().stored() / least_values).clamp(1, MOST_PARTS);
        self.sum_range(pass, 0..self.len(), 1 << parts.ilog2(), run)
    }

    fn sum_range<P: Pass>(&self, pass: &P, rows: Range<usize>, parts: usize, run: &Run) -> Result<P::Sum> {
        if parts > 1 && rows.len() > 1 {
            let middle = rows.start.midpoint(rows.end);
            let (first, second) = run.join(
                || self.sum_range(pass, rows.start..middle, parts / 2, run),
                || self.sum_range(pass, middle..rows.end, parts / 2, run),
            );
            let mut sum = first?;
            sum.merge(second?);
            return Ok(sum);
        }
        let mut sum = pass.zero();
        self.add_range(pass, rows, &mut sum, run).map(|()| sum)
    }

    fn add_range<P: Pass>(&self, pass: &P, rows: Range<usize>, sum: &mut P::Sum, run: &Run) -> Result<()> {
        let step = self.x().block_rows().max(pass.least_block_rows());
        let (mut converted, mut scratch) = (Scratch::new(), Scratch::new());
        for start in rows.clone().step_by(step) {
            run.check()?;
            pass.add(&self.block(start..rows.end.min(start + step), &mut converted), sum, &mut scratch);
        }
        Ok(())
    }

    /// Some consecutive rows as a [`Block`].
    pub fn block<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        let (numbers, classes): (&[f64], &[u32]) = match self.target() {
            Target::None => (&[], &[]),
            Target::Numbers(numbers) => (&numbers[rows.clone()], &[]),
            Target::Classes { codes, .. } => (&[], &codes[rows.clone()]),
        };
        let weights = self.weights().map(|weights| &weights[rows.clone()]);
        Block {
            rows: rows.len(),
            columns: self.x().columns(),
            numbers,
            classes,
            weights,
            x: self.x().block(rows, scratch),
        }
    }
}
