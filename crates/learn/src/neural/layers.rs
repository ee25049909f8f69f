//! Forward and back propagation, in either precision.

use std::ops::Range;

use schuss_core::{Features, Float, Matrix, Scratch};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::network::{Active, Entry, Kernels, Left, Product, Start};
use schuss_kernels::product::padded;

use super::bands::{Band, add_up};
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
    pub fn all(&self) -> Range<usize> {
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
    /// The rows in padded lines, unless they are held as `entries`.
    input: Aligned<T>,
    entries: Vec<Entry<T>>,
    /// For each layer, a line of outputs for each row.
    pub outputs: Vec<Aligned<T>>,
    /// Likewise, the cost's slope in each unit's weighted sum.
    pub slopes: Vec<Aligned<T>>,
    /// After [`condense`](Layers::condense), the first layer's slopes in groups of rows, if it has rectifiers.
    pub active: Vec<Active<T>>,
    /// Likewise for each layer, the gradient of its biases, and of its weights too if they are few.
    condensed: Vec<Aligned<T>>,
    converted: Vec<T>,
    scratch: Scratch,
}

/// Whether rows are so sparse that they are best used as entries.
pub(super) fn is_thin(x: &Matrix<'_>) -> bool {
    x.is_sparse() && x.stored() * SPARSE_ENOUGH <= x.rows().saturating_mul(x.columns())
}

impl<T: Precision> Tape<T> {
    fn load(&mut self, x: &Matrix<'_>, rows: impl ExactSizeIterator<Item = usize>) {
        self.rows = rows.len();
        self.entries.clear();
        if !is_thin(x) {
            let width = padded::<T>(x.columns());
            self.input.set_len(self.rows * width);
            for (row, line) in rows.zip(self.input.chunks_exact_mut(width)) {
                line[..x.columns()].copy_from_slice(x.dense_block(row..row + 1, &mut self.converted));
            }
            return;
        }
        self.input.set_len(0);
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
        let mut layers = Self { turned: vec![Aligned::default(); spans.len() - 1], spans, weights: Aligned::default() };
        layers.weights = layers.spread(theta);
        layers.refresh();
        layers
    }

    /// Numbers in the order of flat parameters, laid out as the weights are. Any that are lacking are 0.
    pub fn spread(&self, flat: &[f64]) -> Aligned<T> {
        let (mut padded, mut given) = (Aligned::zeros(self.last().all().end), flat.iter());
        for span in &self.spans {
            for line in padded[span.all()].chunks_exact_mut(span.width) {
                line[..span.units].iter_mut().zip(&mut given).for_each(|(out, &value)| *out = T::from_f64(value));
            }
        }
        padded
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
        self.forward_from(0, tape);
    }

    /// Likewise for these of the rows that the bands have summed.
    pub fn forward_from_bands(&self, bands: &[Band<T>], rows: Range<usize>, tape: &mut Tape<T>) {
        let Span { width, activation, .. } = self.spans[0];
        tape.rows = rows.len();
        tape.entries.clear();
        tape.outputs.resize_with(self.spans.len(), Aligned::default);
        tape.outputs[0].set_len(rows.len() * width);
        add_up(bands, rows.start * width..rows.end * width, &mut tape.outputs[0]);
        activation.apply(&mut tape.outputs[0]);
        self.forward_from(1, tape);
    }

    fn forward_from(&self, lowest: usize, tape: &mut Tape<T>) {
        tape.outputs.resize_with(self.spans.len(), Aligned::default);
        for (layer, span) in self.spans.iter().enumerate().skip(lowest) {
            let (biases, right) = self.weights[span.all()].split_at(span.width);
            let (earlier, own) = tape.outputs.split_at_mut(layer);
            own[0].set_len(tape.rows * span.width);
            let (start, inputs, sums) = (Start::Line(biases), earlier.last().unwrap_or(&tape.input), &mut *own[0]);
            if inputs.is_empty() {
                start.write(sums);
                T::add_sparse_product(&tape.entries, 0, right, span.width, sums);
            } else {
                let left = by_rows(inputs, padded::<T>(span.inputs));
                T::multiply(Product { start, left, right, width: span.width, soon: &[] }, sums);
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
                carry_back(span, &own[0], &self.turned[layer - 1], before);
            }
        }
        sort_by_column(&mut tape.entries);
    }

    /// After [`backward`](Self::backward), leaves less for other threads to read: gradients that
    /// are smaller than what they are made of, and the slopes that the first layer's rectifiers have left.
    pub fn condense(&self, tape: &mut Tape<T>) {
        let mut condensed = std::mem::take(&mut tape.condensed);
        condensed.resize_with(self.spans.len(), Aligned::default);
        for ((layer, span), gradient) in self.spans.iter().enumerate().zip(&mut condensed) {
            let is_small = layer > 0 && span.inputs * span.width < tape.rows * (span.inputs + span.width);
            gradient.set_len(if is_small { span.all().len() } else { span.width });
            let (biases, weights) = gradient.split_at_mut(span.width);
            tape.add_lines(span, layer, 0, Start::Zero, biases);
            tape.add_lines(span, layer, 1, Start::Zero, weights);
        }
        tape.condensed = condensed;
        let Span { width, activation: Activation::Relu, .. } = self.spans[0] else { return };
        let rows = tape.rows.div_ceil(tape.rows.div_ceil(Active::<T>::MOST_ROWS).max(1)).max(1);
        let groups = tape.slopes[0].chunks(rows * width);
        tape.active.resize_with(groups.len(), Active::default);
        groups.zip(&mut tape.active).for_each(|(slopes, active)| T::find_active(slopes, width, active));
    }

    /// After [`backward`](Self::backward), sets `slopes` to a padded line of the cost's slope in
    /// each input for each row.
    pub fn input_slopes(&self, tape: &Tape<T>, turned: &mut Aligned<T>, slopes: &mut Aligned<T>) {
        turn(&self.spans[0], &self.weights, turned);
        carry_back(&self.spans[0], &tape.slopes[0], turned, slopes);
    }

    /// After [`backward`](Self::backward), adds the gradient of every weight and bias.
    pub fn add_gradient(&self, tape: &Tape<T>, gradient: &mut [T]) {
        for (layer, span) in self.spans.iter().enumerate() {
            let (biases, weights) = gradient[span.all()].split_at_mut(span.width);
            tape.add_lines(span, layer, 0, Start::Sum, biases);
            tape.add_lines(span, layer, 1, Start::Sum, weights);
        }
    }
}

impl<T: Precision> Tape<T> {
    /// What a layer was given, in padded lines; nothing for sparse rows.
    fn inputs(&self, layer: usize) -> &[T] {
        layer.checked_sub(1).map_or(&self.input, |before| &self.outputs[before])
    }

    /// Adds to `start` the gradient of a layer's lines from `first` on: its biases alone, or some of its weights.
    fn add_lines(&self, span: &Span, layer: usize, first: usize, start: Start<'_, T>, gradient: &mut [T]) {
        let (width, slopes, inputs, one) = (span.width, &*self.slopes[layer], self.inputs(layer), [T::from_f64(1.0)]);
        let left = match first.checked_sub(1) {
            None if self.rows > 0 => Left { values: &one, row_step: 0, column_step: 0 },
            Some(input) if !inputs.is_empty() => {
                Left { values: &inputs[input..], row_step: 1, column_step: padded::<T>(span.inputs) }
            }
            input => {
                start.write(gradient);
                return add_by_column(&self.entries, input.unwrap_or(0), slopes, width, gradient);
            }
        };
        T::multiply(Product { start, left, right: slopes, width, soon: &[] }, gradient);
    }

    /// Sets `gradient` to the sum over the tapes of those lines.
    pub fn sum_lines<'t>(
        tapes: impl Iterator<Item = &'t Self>,
        (span, layer, first): (&Span, usize, usize),
        gradient: &mut [T],
    ) {
        let (mut start, lines) = (Start::Zero, first * span.width..first * span.width + gradient.len());
        for tape in tapes {
            match tape.condensed.get(layer).and_then(|own| own.get(lines.clone())) {
                Some(own) => {
                    start.write(gradient);
                    T::add_to(own, gradient);
                }
                None => tape.add_lines(span, layer, first, start, gradient),
            }
            start = Start::Sum;
        }
        start.write(gradient);
    }
}

/// Exchanges the entries' rows and columns, since a gradient needs them column by column.
pub(super) fn sort_by_column<T>(entries: &mut [Entry<T>]) {
    entries.iter_mut().for_each(|entry| (entry.row, entry.column) = (entry.column, entry.row));
    entries.sort_unstable_by_key(|entry| u64::from(entry.row) << 32 | u64::from(entry.column));
}

/// Adds the gradient of the weights from input `first` on, given entries that are [sorted](sort_by_column).
pub(super) fn add_by_column<T: Precision>(
    entries: &[Entry<T>],
    first: usize,
    slopes: &[T],
    width: usize,
    gradient: &mut [T],
) {
    let place = |input| entries.partition_point(|entry| (entry.row as usize) < input);
    T::add_sparse_product(
        &entries[place(first)..place(first + gradient.len() / width)],
        first,
        slopes,
        width,
        gradient,
    );
}

fn by_rows<T>(values: &[T], row_step: usize) -> Left<'_, T> {
    Left { values, row_step, column_step: 1 }
}

/// Sets `before` to the slopes in a layer's inputs, from those in its weighted sums.
fn carry_back<T: Precision>(span: &Span, slopes: &[T], turned: &[T], before: &mut Aligned<T>) {
    let (left, width) = (by_rows(slopes, span.width), padded::<T>(span.inputs));
    before.set_len(slopes.len() / span.width * width);
    T::multiply(Product { start: Start::Zero, left, right: turned, width, soon: &[] }, before);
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
