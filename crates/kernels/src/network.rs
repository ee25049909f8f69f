//! The arithmetic of neural networks, in either precision.
//!
//! Every right side of a product, and every result, is lines of `width` numbers, which must be
//! [`padded`](crate::product::padded).

mod layers;
mod updates;

pub use layers::{Curve, Entry, Left};
pub use updates::Update;

use crate::Real;

/// `f32` or `f64`, with a network's kernels.
///
/// They are methods so that they are compiled here. A generic function is compiled in its caller's
/// crate, where a development build leaves it many times slower.
pub trait Kernels: Real {
    /// Adds `left · right` to `sum`. A line's result has the same bits wherever the line lies.
    fn add_product(left: Left<'_, Self>, right: &[Self], width: usize, sum: &mut [Self]);

    /// The same, bit for bit, for entries in order. The first line of `sum` is row `first`.
    fn add_sparse_product(left: &[Entry<Self>], first: usize, right: &[Self], width: usize, sum: &mut [Self]);

    /// Sets line `j` of `out`, which has lines of `out_width`, to column `j` of `lines`.
    fn transpose(lines: &[Self], width: usize, out: &mut [Self], out_width: usize);

    /// Replaces each number by the curve's value there.
    fn bend(curve: Curve, values: &mut [Self]);

    /// Turns slopes in the `outputs` of [`bend`](Self::bend) into slopes in its inputs.
    fn unbend(curve: Curve, outputs: &[Self], slopes: &mut [Self]);

    /// Adam's step, given β₂ and ε, on weights, means and mean squares. The caller corrects for
    /// their start at zero.
    fn adam(update: Update, squaring: [f64; 2], gradient: &[Self], state: [&mut [Self]; 3]);

    /// A step with momentum on weights and speeds, which `nesterov` takes from where the momentum leads.
    fn descend(update: Update, nesterov: bool, gradient: &[Self], state: [&mut [Self]; 2]);
}

macro_rules! kernels {
    ($($type:ty),*) => {$(
        impl Kernels for $type {
            fn add_product(left: Left<'_, Self>, right: &[Self], width: usize, sum: &mut [Self]) {
                layers::add_product(left, right, width, sum);
            }

            fn add_sparse_product(left: &[Entry<Self>], first: usize, right: &[Self], width: usize, sum: &mut [Self]) {
                layers::add_sparse_product(left, first, right, width, sum);
            }

            fn transpose(lines: &[Self], width: usize, out: &mut [Self], out_width: usize) {
                layers::transpose(lines, width, out, out_width);
            }

            fn bend(curve: Curve, values: &mut [Self]) {
                layers::bend(curve, values);
            }

            fn unbend(curve: Curve, outputs: &[Self], slopes: &mut [Self]) {
                layers::unbend(curve, outputs, slopes);
            }

            fn adam(update: Update, squaring: [f64; 2], gradient: &[Self], state: [&mut [Self]; 3]) {
                update.adam(squaring, gradient, state);
            }

            fn descend(update: Update, nesterov: bool, gradient: &[Self], state: [&mut [Self]; 2]) {
                update.descend(nesterov, gradient, state);
            }
        }
    )*};
}
kernels!(f32, f64);
