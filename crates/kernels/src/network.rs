//! The arithmetic of neural networks, in either precision.
//!
//! Every right side of a product, and every result, is lines of `width` numbers, which must be
//! [`padded`](crate::product::padded).

mod active;
mod errand;
mod layers;
mod products;
mod sparse;
mod updates;

use std::ops::Range;

pub use active::Active;
pub use layers::Curve;
pub use products::{Left, Product, Start};
pub use sparse::Entry;
pub use updates::Update;

use crate::Real;

/// `f32` or `f64`, with a network's kernels.
///
/// They are methods so that they are compiled here. A generic function is compiled in its caller's
/// crate, where a development build leaves it many times slower.
pub trait Kernels: Real {
    /// Fills `out` with a product. A line's result has the same bits wherever the line lies.
    fn multiply(product: Product<'_, Self>, out: &mut [Self]);

    /// Adds to `sum` a product whose left side is entries in order. The first line of `sum` is row `first`.
    fn add_sparse_product(left: &[Entry<Self>], first: usize, right: &[Self], width: usize, sum: &mut [Self]);

    /// Makes `active` hold these lines of slopes, one for each of its rows.
    fn find_active(lines: &[Self], width: usize, active: &mut Active<Self>);

    /// Fills `out` with a line for each unit: the sum over the rows of all `groups` of its slope
    /// times the row's line of `inputs`. Meanwhile it fetches the addresses that are wanted `soon`.
    fn active_product(groups: &[&Active<Self>], inputs: &[Self], width: usize, soon: &[Range<usize>], out: &mut [Self]);

    /// Adds `values` to `sum`.
    fn add_to(values: &[Self], sum: &mut [Self]);

    /// Sets each line of `out`, which has lines of `out_width`, to that column of `lines`. Both widths are padded.
    fn transpose(lines: &[Self], width: usize, out: &mut [Self], out_width: usize);

    /// Replaces each number by the curve's value there.
    fn bend(curve: Curve, values: &mut [Self]);

    /// Turns slopes in the `outputs` of [`bend`](Self::bend) into slopes in its inputs. Both are padded.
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
            fn multiply(product: Product<'_, Self>, out: &mut [Self]) {
                product.write(out);
            }

            fn add_sparse_product(left: &[Entry<Self>], first: usize, right: &[Self], width: usize, sum: &mut [Self]) {
                sparse::add_sparse_product(left, first, right, width, sum);
            }

            fn find_active(lines: &[Self], width: usize, active: &mut Active<Self>) {
                active.find(lines, width);
            }

            fn active_product(
                groups: &[&Active<Self>],
                inputs: &[Self],
                width: usize,
                soon: &[Range<usize>],
                out: &mut [Self],
            ) {
                active::product(groups, inputs, width, soon, out);
            }

            fn add_to(values: &[Self], sum: &mut [Self]) {
                crate::dense::add_scaled(1.0, values, sum);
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
