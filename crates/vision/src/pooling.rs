//! Layers that shrink a grid, each channel by itself.

use std::ops::Range;

use schuss_kernels::network::Kernels;

use crate::Maps;

/// The size of a window, cut short at the edges; `None` is the whole grid.
pub(crate) type Window = Option<usize>;

pub(crate) fn output_shape(window: Window, input: [usize; 2]) -> [usize; 2] {
    input.map(|side| window.map_or(side.min(1), |window| side.div_ceil(window)))
}

/// Calls `visit` with the range of each place of the input, that of its output, and the share that it has in it.
fn each_place<T: Kernels>(window: Window, input: &Maps<T>, mut visit: impl FnMut(Range<usize>, Range<usize>, f64)) {
    let (side, across) = (window.unwrap_or(input.height.max(input.width)), output_shape(window, input.shape())[1]);
    let range = |place: usize| place * input.channels..(place + 1) * input.channels;
    let covered = |at: usize, length: usize| side.min(length - at / side * side);
    for row in 0..input.height {
        for column in 0..input.width {
            let share = 1.0 / (covered(row, input.height) * covered(column, input.width)) as f64;
            visit(range(row * input.width + column), range(row / side * across + column / side), share);
        }
    }
}

pub(crate) fn largest<T: Kernels>(window: Window, input: &Maps<T>, output: &mut Maps<T>) {
    output.reshape(output_shape(window, input.shape()), input.channels);
    output.values.fill(T::from_f64(f64::NEG_INFINITY));
    each_place(window, input, |from, to, _| {
        for (largest, &value) in output.values[to].iter_mut().zip(&input.values[from]) {
            *largest = if value.to_f64() > largest.to_f64() { value } else { *largest };
        }
    });
}

/// Hands each of the `slopes` to the first place that holds its window's largest value, and leaves zeros.
pub(crate) fn pass_to_largest<T: Kernels>(
    window: Window,
    input: &Maps<T>,
    output: &Maps<T>,
    slopes: &mut [T],
    earlier: &mut [T],
) {
    each_place(window, input, |from, to, _| {
        let pairs = input.values[from.clone()].iter().zip(&output.values[to.clone()]);
        for ((earlier, slope), (value, largest)) in earlier[from].iter_mut().zip(&mut slopes[to]).zip(pairs) {
            *earlier = if value.to_f64() == largest.to_f64() { *slope } else { T::default() };
            *slope -= *earlier;
        }
    });
}

pub(crate) fn mean<T: Kernels>(window: Window, input: &Maps<T>, output: &mut Maps<T>) {
    output.reshape(output_shape(window, input.shape()), input.channels);
    output.values.fill(T::default());
    each_place(window, input, |from, to, share| add_share(share, &input.values[from], &mut output.values[to]));
}

pub(crate) fn pass_to_all<T: Kernels>(window: Window, input: &Maps<T>, slopes: &[T], earlier: &mut [T]) {
    each_place(window, input, |from, to, share| add_share(share, &slopes[to], &mut earlier[from]));
}

fn add_share<T: Kernels>(share: f64, values: &[T], sums: &mut [T]) {
    sums.iter_mut().zip(values).for_each(|(sum, &value)| *sum += value * T::from_f64(share));
}
