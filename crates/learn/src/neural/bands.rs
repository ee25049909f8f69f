//! Training a first layer that has many inputs.
//!
//! Sharing a batch's rows among threads would send all of its weights from core to core in each
//! step. So it is cut into bands of inputs instead. A band updates its own weights, and while they
//! are in cache gives its share of the next batch's weighted sums.

use std::ops::Range;

use schuss_core::{Features, Float, Matrix, Run, Scratch};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::network::{Active, Entry, Left, Product, Start};
use schuss_kernels::product::padded;

use super::layers::{Precision, Span, Tape, add_by_column, is_thin, sort_by_column};
use super::updater::{Memory, Step, WORTH_SHARING};

/// Inputs are dealt out in runs of so many: whole vectors for every instruction set.
const RUN: usize = 16;
/// The most runs in a block: one unit's gradient for them fits the registers.
const BLOCK_RUNS: usize = 7;
/// With fewer inputs than this, a band's weighted sums are more to pass on than its weights.
const BAND_INPUTS: usize = 192;
/// The most weighted sums in a batch, since each band has room for all of them.
const MOST_SUMS: usize = 1 << 19;
/// The rows whose inputs and sums stay in cache during a block's product.
const ROWS_TOGETHER: usize = 240;

/// What the last batch has to teach.
pub(super) struct Lesson<'a, T> {
    pub tapes: &'a [&'a Tape<T>],
    pub step: Step,
}

/// The rows that come next.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub x: &'a Matrix<'a>,
    pub rows: &'a [usize],
}

/// Some inputs, whose weights and gradient fit in cache together.
#[derive(Default)]
struct Block<T> {
    columns: Range<usize>,
    /// A padded line for each row of the batch, unless the rows are [thin](is_thin).
    inputs: Aligned<T>,
    memory: Memory<T>,
}

/// Consecutive blocks that one thread works on. The first band also has the biases.
#[derive(Default)]
pub(super) struct Band<T> {
    columns: Range<usize>,
    blocks: Vec<Block<T>>,
    biases: Option<Memory<T>>,
    /// Its share of each unit's weighted sum, in a line for each row of the batch.
    sums: Aligned<T>,
    /// Its part of sparse rows, with columns that count from its first.
    entries: Vec<Entry<T>>,
    slopes: Aligned<T>,
    by_unit: Aligned<T>,
    gradient: Aligned<T>,
    soon: Vec<Range<usize>>,
    scratch: Scratch,
}

/// The bands of a first layer, or none if they would not pay. The threads have no say in them, and so none in the bits.
pub(super) fn cut<T: Precision>(span: &Span, batch: usize) -> Vec<Band<T>> {
    if span.inputs < BAND_INPUTS || batch * span.width > MOST_SUMS || batch * span.inputs * span.width < WORTH_SHARING {
        return Vec::new();
    }
    let band = |columns: Range<usize>| {
        let blocks = equal_parts(columns.clone(), columns.len().div_ceil(BLOCK_RUNS * RUN));
        let blocks = blocks.map(|columns| Block { columns, ..Block::default() }).collect();
        Band { blocks, biases: (columns.start == 0).then(Memory::default), columns, ..Band::default() }
    };
    equal_parts(0..span.inputs, 1 << (span.inputs / BAND_INPUTS).clamp(2, 32).ilog2()).map(band).collect()
}

fn equal_parts(columns: Range<usize>, parts: usize) -> impl Iterator<Item = Range<usize>> {
    let runs = columns.len().div_ceil(RUN);
    let border = move |part: usize| columns.end.min(columns.start + (part * runs).div_ceil(parts) * RUN);
    (0..parts).map(move |part| border(part)..border(part + 1))
}

/// Has each band learn the `lesson` and then sum the `next` rows. `weights` are the layer's, biases first.
///
/// The first band of each half ends with that half's sums; [`add_up`] leaves the last addition to those who need it.
pub(super) fn advance<T: Precision>(
    bands: &mut [Band<T>],
    (span, weights): (&Span, &mut [T]),
    lesson: Option<&Lesson<'_, T>>,
    next: Batch<'_>,
    run: &Run,
) {
    if let [band] = bands {
        return band.advance(span, weights, lesson, next);
    }
    let (first, second) = bands.split_at_mut(bands.len() / 2);
    let lines: usize = second.iter().map(|band| band.columns.len()).sum();
    let weights = weights.split_at_mut(weights.len() - lines * span.width);
    let half = |bands: &mut [Band<T>], weights: &mut [T]| {
        advance(bands, (span, weights), lesson, next, run);
        if let ([first, ..], [second, ..]) = bands.split_at_mut(bands.len() / 2) {
            T::add_to(&second.sums, &mut first.sums);
        }
    };
    run.join(|| half(first, weights.0), || half(second, weights.1));
}

/// Sets `sums` to this part of the whole layer's weighted sums.
pub(super) fn add_up<T: Precision>(bands: &[Band<T>], part: Range<usize>, sums: &mut [T]) {
    sums.copy_from_slice(&bands[0].sums[part.clone()]);
    T::add_to(&bands[bands.len() / 2].sums[part], sums);
}

impl<T: Precision> Band<T> {
    fn advance(&mut self, span: &Span, weights: &mut [T], lesson: Option<&Lesson<'_, T>>, next: Batch<'_>) {
        let (width, is_thin, tapes) = (span.width, is_thin(next.x), lesson.map_or(&[][..], |lesson| lesson.tapes));
        let (biases, weights) = weights.split_at_mut(weights.len() - self.columns.len() * width);
        if let (Some(memory), Some(lesson)) = (&mut self.biases, lesson) {
            self.gradient.set_len(width);
            Tape::sum_lines(tapes.iter().copied(), (span, 0, 0), &mut self.gradient);
            lesson.step.without_penalty().take(&self.gradient, memory, biases);
        }
        let mut start = if biases.is_empty() { Start::Zero } else { Start::Line(biases) };
        let active = if is_thin { None } else { mostly_zeros(tapes, width) };
        if active.is_none() {
            self.collect_slopes(tapes, width);
        }
        if next.x.is_sparse() && !is_thin {
            self.load_entries(next);
        }
        self.sums.set_len(next.rows.len() * width);
        for number in 0..self.blocks.len() {
            let columns = &self.blocks[number].columns;
            let weights = &mut weights[(columns.start - self.columns.start) * width..][..columns.len() * width];
            if let Some(lesson) = lesson {
                self.find_gradient(number, width, active.as_deref(), next);
                lesson.step.take(&self.gradient, &mut self.blocks[number].memory, weights);
            }
            if !is_thin {
                self.blocks[number].load(next, &self.entries, self.columns.start);
                self.blocks[number].multiply(std::mem::replace(&mut start, Start::Sum), weights, width, &mut self.sums);
            }
        }
        if is_thin {
            self.load_entries(next);
            start.write(&mut self.sums);
            T::add_sparse_product(&self.entries, 0, weights, width, &mut self.sums);
            sort_by_column(&mut self.entries);
        }
    }

    fn collect_slopes(&mut self, tapes: &[&Tape<T>], width: usize) {
        self.slopes.set_len(tapes.iter().map(|tape| tape.rows * width).sum());
        let mut start = 0;
        for tape in tapes {
            self.slopes[start..][..tape.rows * width].copy_from_slice(&tape.slopes[0]);
            start += tape.rows * width;
        }
    }

    /// Works out one block's gradient, and meanwhile fetches its part of the `next` rows from memory.
    fn find_gradient(&mut self, number: usize, width: usize, active: Option<&[&Active<T>]>, next: Batch<'_>) {
        let Block { columns, inputs, .. } = &self.blocks[number];
        let step = padded::<T>(columns.len());
        self.gradient.set_len(columns.len() * width);
        self.soon.clear();
        self.soon.extend(next.lines::<f32>(columns).into_iter().flatten().map(addresses));
        self.soon.extend(next.lines::<f64>(columns).into_iter().flatten().map(addresses));
        if let Some(active) = active {
            self.by_unit.set_len(width * step);
            T::active_product(active, inputs, step, &self.soon, &mut self.by_unit);
            T::transpose(&self.by_unit, step, &mut self.gradient, width);
        } else if inputs.is_empty() {
            Start::Zero.write(&mut self.gradient);
            add_by_column(&self.entries, columns.start - self.columns.start, &self.slopes, width, &mut self.gradient);
        } else {
            let (left, soon) = (Left { values: inputs, row_step: 1, column_step: step }, &self.soon);
            T::multiply(Product { start: Start::Zero, left, right: &self.slopes, width, soon }, &mut self.gradient);
        }
    }

    fn load_entries(&mut self, Batch { x, rows }: Batch<'_>) {
        self.entries.clear();
        for (place, &row) in (0..).zip(rows) {
            let Features::Sparse(stored) = x.block(row..row + 1, &mut self.scratch) else { continue };
            for stored in stored.iter() {
                let before = |column| stored.indices.partition_point(|&index| (index as usize) < column);
                self.entries.extend((before(self.columns.start)..before(self.columns.end)).map(|at| Entry {
                    row: place,
                    column: stored.indices[at] - self.columns.start as u32,
                    value: T::from_f64(stored.values[at]),
                }));
            }
        }
    }
}

/// The tapes' active slopes, if they are few enough to be worth picking out.
fn mostly_zeros<'t, T: Precision>(tapes: &[&'t Tape<T>], width: usize) -> Option<Vec<&'t Active<T>>> {
    let groups: Vec<_> = tapes.iter().flat_map(|tape| &tape.active).collect();
    let (active, rows): (usize, usize) =
        (groups.iter().map(|group| group.count()).sum(), tapes.iter().map(|tape| tape.rows).sum());
    (!groups.is_empty() && 3 * active < 2 * rows * width).then_some(groups)
}

fn addresses<U>(values: &[U]) -> Range<usize> {
    values.as_ptr_range().start.addr()..values.as_ptr_range().end.addr()
}

impl<'a> Batch<'a> {
    /// These columns of each row, if the rows are dense and of this precision. They must lie one after another.
    fn lines<U: Float>(self, columns: &Range<usize>) -> Option<impl Iterator<Item = &'a [U]>> {
        let (values, [row_step, _]) = self.x.strided::<U>()?;
        Some(self.rows.iter().map(move |row| &values[row * row_step..][columns.clone()]))
    }
}

impl<T: Precision> Block<T> {
    fn multiply(&self, start: Start<'_, T>, weights: &[T], width: usize, sums: &mut [T]) {
        let row_step = padded::<T>(self.columns.len());
        for (values, sums) in self.inputs.chunks(ROWS_TOGETHER * row_step).zip(sums.chunks_mut(ROWS_TOGETHER * width)) {
            let left = Left { values, row_step, column_step: 1 };
            T::multiply(Product { start, left, right: weights, width, soon: &[] }, sums);
        }
    }

    /// Sparse rows are given as `entries`, whose columns count from `first`.
    fn load(&mut self, next: Batch<'_>, entries: &[Entry<T>], first: usize) {
        fn copy<'a, U: Float, T: Float>(lines: impl Iterator<Item = &'a [U]>, step: usize, out: &mut [T]) {
            for (line, out) in lines.zip(out.chunks_exact_mut(step)) {
                out.iter_mut().zip(line).for_each(|(out, value)| *out = T::from_f64(value.to_f64()));
            }
        }
        let step = padded::<T>(self.columns.len());
        self.inputs.set_len(next.rows.len() * step);
        if let Some(lines) = next.lines::<f32>(&self.columns) {
            copy(lines, step, &mut self.inputs);
        } else if let Some(lines) = next.lines::<f64>(&self.columns) {
            copy(lines, step, &mut self.inputs);
        } else {
            Start::Zero.write(&mut self.inputs);
            for entry in entries.iter().filter(|entry| self.columns.contains(&(first + entry.column as usize))) {
                self.inputs[entry.row as usize * step + first + entry.column as usize - self.columns.start] =
                    entry.value;
            }
        }
    }
}
