//! Forward and back propagation, in either precision.

use std::ops::Range;

use schuss_core::{Features, Float, Matrix, Scratch};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::network::{Entry, Kernels, Left};
use schuss_kernels::product::padded;

use super::{Activation, Architecture};

/// Sparse rows with more than one number in so many columns are quicker to use as dense ones.
const SPARSE_ENOUGH: usize = 12;

/// `f32` or `f64`.
pub(super) trait Precision: Float + Kernels {}

impl<T: Float + Kernels> Precision for T {}

/// Where one layer lies among the weights: a line of biases, and a line for each input.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub inputs: usize,
    pub units: usize,
    /// The length of a line, which is `units` and then zeros up to a whole SIMD vector.
    pub width: usize,
    pub start: usize,
    activation: Activation,
}

impl Span {
    fn all(&self) -> Range<usize> {
        self.start..self.start + (self.inputs + 1) * self.width
    }
}

/// A network's weights, laid out for the kernels.
#[derive(Clone, Debug)]
pub(super) struct Layers<T> {
    pub spans: Vec<Span>,
    pub weights: Aligned<T>,
    /// For each layer after the first, its weights with a line for each unit.
    turned: Vec<Aligned<T>>,
}

/// What the layers did to some rows. Its room is kept from batch to batch.
#[derive(Clone, Debug, Default)]
pub(super) struct Tape<T> {
    pub rows: usize,
    /// The rows, unless they are held as `entries`.
    input: Vec<T>,
    entries: Vec<Entry<T>>,
    /// For each layer, a line of outputs for each row.
    pub outputs: Vec<Aligned<T>>,
    /// Likewise, the cost's slope in each unit's weighted sum.
    pub slopes: Vec<Aligned<T>>,
    converted: Vec<T>,
    scratch: Scratch,
}

impl<T: Precision> Tape<T> {
    fn load(&mut self, x: &Matrix<'_>, rows: impl ExactSizeIterator<Item = usize>) {
        self.rows = rows.len();
        self.input.clear();
        self.entries.clear();
        if !x.is_sparse() || x.stored() * SPARSE_ENOUGH > x.rows().saturating_mul(x.columns()) {
            return rows.for_each(|row| self.input.extend_from_slice(x.dense_block(row..row + 1, &mut self.converted)));
        }
        for (place, row) in rows.enumerate() {
            let Features::Sparse(stored) = x.block(row..row + 1, &mut self.scratch) else { continue };
            let entry = |(column, value)| Entry { row: place as u32, column: column as u32, value: T::from_f64(value) };
            stored.iter().for_each(|stored| self.entries.extend(stored.iter().map(entry)));
        }
    }
}

impl<T: Precision> Layers<T> {
    pub fn new(architecture: &Architecture, theta: &[f64]) -> Self {
        let (mut spans, mut start) = (Vec::new(), 0);
        for (inputs, layer) in architecture.with_inputs() {
            let (units, activation) = (layer.units, layer.activation);
            spans.push(Span { inputs, units, width: padded::<T>(units), start, activation });
            start = spans[spans.len() - 1].all().end;
        }
        let mut layers =
            Self { turned: vec![Aligned::default(); spans.len() - 1], spans, weights: Aligned::zeros(start) };
        let mut given = theta.iter();
        for span in &layers.spans {
            for line in layers.weights[span.all()].chunks_exact_mut(span.width) {
                line[..span.units].iter_mut().zip(&mut given).for_each(|(out, &value)| *out = T::from_f64(value));
            }
        }
        layers.refresh();
        layers
    }

    /// Numbers that are laid out as the weights are, in the order of flat parameters.
    pub fn flatten(&self, padded: &[T]) -> Vec<f64> {
        let mut flat = Vec::new();
        for span in &self.spans {
            for line in padded[span.all()].chunks_exact(span.width) {
                flat.extend(line[..span.units].iter().map(|value| value.to_f64()));
            }
        }
        flat
    }

    /// Must follow every change of the weights.
    pub fn refresh(&mut self) {
        for (span, turned) in self.spans[1..].iter().zip(&mut self.turned) {
            turn(span, &self.weights, turned);
        }
    }

    pub fn last(&self) -> Span {
        self.spans[self.spans.len() - 1]
    }

    /// Runs these rows of `x` through every layer.
    pub fn forward(&self, x: &Matrix<'_>, rows: impl ExactSizeIterator<Item = usize>, tape: &mut Tape<T>) {
        tape.load(x, rows);
        tape.outputs.resize_with(self.spans.len(), Aligned::default);
        for (layer, span) in self.spans.iter().enumerate() {
            let (biases, weights) = self.weights[span.all()].split_at(span.width);
            let (earlier, own) = tape.outputs.split_at_mut(layer);
            own[0].set_len(tape.rows * span.width);
            let sums = &mut *own[0];
            sums.chunks_exact_mut(span.width).for_each(|line| line.copy_from_slice(biases));
            match earlier.last() {
                Some(before) => T::add_product(by_rows(before, self.spans[layer - 1].width), weights, span.width, sums),
                None if tape.input.is_empty() => T::add_sparse_product(&tape.entries, 0, weights, span.width, sums),
                None => T::add_product(by_rows(&tape.input, span.inputs), weights, span.width, sums),
            }
            span.activation.apply(sums);
        }
    }

    /// The last layer's outputs, and zeros to be replaced by the cost's slope in each of them.
    pub fn ends<'t>(&self, tape: &'t mut Tape<T>) -> (&'t [T], &'t mut [T]) {
        let last = self.spans.len() - 1;
        tape.slopes.resize_with(last + 1, Aligned::default);
        (&tape.outputs[last], tape.slopes[last].zeroed(tape.rows * self.last().width))
    }

    /// Carries the slopes that were set through [`ends`](Self::ends) back to the first layer.
    pub fn backward(&self, tape: &mut Tape<T>) {
        for (layer, span) in self.spans.iter().enumerate().rev() {
            let (earlier, own) = tape.slopes.split_at_mut(layer);
            span.activation.chain(&tape.outputs[layer], &mut own[0]);
            if let Some(before) = earlier.last_mut() {
                let width = self.spans[layer - 1].width;
                let before = before.zeroed(tape.rows * width);
                T::add_product(by_rows(&own[0], span.width), &self.turned[layer - 1], width, before);
            }
        }
        // The gradient needs sparse rows column by column.
        tape.entries.iter_mut().for_each(|entry| (entry.row, entry.column) = (entry.column, entry.row));
        tape.entries.sort_unstable_by_key(|entry| u64::from(entry.row) << 32 | u64::from(entry.column));
    }

    /// After [`backward`](Self::backward), sets `slopes` to a padded line of the cost's slope in
    /// each input for each row.
    pub fn input_slopes(&self, tape: &Tape<T>, turned: &mut Aligned<T>, slopes: &mut Aligned<T>) {
        let (first, width) = (&self.spans[0], padded::<T>(self.spans[0].inputs));
        turn(first, &self.weights, turned);
        T::add_product(by_rows(&tape.slopes[0], first.width), turned, width, slopes.zeroed(tape.rows * width));
    }

    /// After [`backward`](Self::backward), adds the gradient of every weight and bias.
    pub fn add_gradient(&self, tape: &Tape<T>, gradient: &mut [T]) {
        for (layer, span) in self.spans.iter().enumerate() {
            let (biases, weights) = gradient[span.all()].split_at_mut(span.width);
            add_lines(&self.spans, tape, layer, 0, biases);
            add_lines(&self.spans, tape, layer, 1, weights);
        }
    }
}

/// Adds the gradient of a layer's lines from `first` on: its biases alone, or some of its weights.
pub(super) fn add_lines<T: Precision>(spans: &[Span], tape: &Tape<T>, layer: usize, first: usize, gradient: &mut [T]) {
    if tape.rows == 0 {
        return;
    }
    let (width, slopes) = (spans[layer].width, &*tape.slopes[layer]);
    let Some(input) = first.checked_sub(1) else {
        return T::add_product(
            Left { values: &[T::from_f64(1.0)], row_step: 0, column_step: 0 },
            slopes,
            width,
            gradient,
        );
    };
    let (inputs, column_step) = match layer {
        0 if tape.input.is_empty() => {
            let place = |input| tape.entries.partition_point(|entry| (entry.row as usize) < input);
            let entries = &tape.entries[place(input)..place(input + gradient.len() / width)];
            return T::add_sparse_product(entries, input, slopes, width, gradient);
        }
        0 => (&tape.input[..], spans[0].inputs),
        _ => (&tape.outputs[layer - 1][..], spans[layer - 1].width),
    };
    T::add_product(Left { values: &inputs[input..], row_step: 1, column_step }, slopes, width, gradient);
}

fn by_rows<T>(values: &[T], row_step: usize) -> Left<'_, T> {
    Left { values, row_step, column_step: 1 }
}

fn turn<T: Precision>(span: &Span, weights: &[T], turned: &mut Aligned<T>) {
    let width = padded::<T>(span.inputs);
    turned.set_len(span.units * width);
    T::transpose(&weights[span.all()][span.width..], span.width, turned, width);
}

/// Replaces `out` by the first `units` numbers of each line.
pub(super) fn unpad<T: Float, U: Float>(lines: &[T], units: usize, out: &mut Vec<U>) {
    out.clear();
    for line in lines.chunks_exact(padded::<T>(units)) {
        out.extend(line[..units].iter().map(|value| U::from_f64(value.to_f64())));
    }
}
