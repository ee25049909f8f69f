//! Splits that lower the absolute error, for which sums are not enough.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use schuss_kernels::trees::keys::{Cell, GAP_KEY};

use super::impurity::Targets;
use super::tally::Cut;

/// The best cut after one of the `keys`, or after the `only` one, if it gains more than `bar`.
pub(super) fn best_cut(targets: &Targets, keys: &[i32], gap_left: bool, only: Option<i32>, bar: f64) -> Option<Cut> {
    let mut order: Vec<usize> = (0..targets.entries.len()).collect();
    // Adding one turns a gap's key from the greatest into the least.
    order.sort_unstable_by_key(|&row| (keys[row].wrapping_add(gap_left.into()), row));
    let entries = || order.iter().map(|&row| targets.entries[row]);
    let (lefts, rights) = (deviations(entries()), deviations(entries().rev()));
    let (mut left, mut best): (_, Option<Cut>) = (Cell::default(), None);
    for (at, pair) in order.windows(2).enumerate() {
        left += Cell::of(targets.entries[pair[0]]);
        let (last, gain) = (keys[pair[0]], lefts[order.len() - 1] - lefts[at] - rights[order.len() - 2 - at]);
        let gain = gain / targets.total.weight;
        let is_cut = last != keys[pair[1]] && last != GAP_KEY && only.is_none_or(|only| only == last);
        if is_cut && gain > best.map_or(bar, |best| best.gain + targets.noise) && targets.allows(left) {
            best = Some(Cut { gain, last: last as usize, left_weight: left.weight });
        }
    }
    best
}

/// After each entry of a weight and that times a number, the weighted distance of those so far from their median.
fn deviations(entries: impl Iterator<Item = [f64; 2]>) -> Vec<f64> {
    // An item is a whole number that sorts as its number does, and then its place.
    let (mut lower, mut upper) = (BinaryHeap::new(), BinaryHeap::new());
    let (mut seen, mut excess): (Vec<[f64; 2]>, _) = (Vec::new(), [0.0; 2]);
    let add = |sums: &mut [f64; 2], times: f64, entry: [f64; 2]| *sums = [0, 1].map(|k| sums[k] + times * entry[k]);
    let after = |entry: [f64; 2]| {
        let bits = (entry[1] / entry[0]).to_bits() as i64;
        lower.push((bits ^ ((bits >> 63) as u64 >> 1) as i64, seen.len()));
        seen.push(entry);
        // `excess` is the sums of the lower items less those of the upper. The greatest lower one is the median.
        add(&mut excess, 1.0, entry);
        let mut is_first = true;
        while let Some(&item) = lower.peek().filter(|item| is_first || excess[0] >= 2.0 * seen[item.1][0]) {
            lower.pop();
            upper.push(Reverse(item));
            add(&mut excess, -2.0, seen[item.1]);
            is_first = false;
        }
        while let Some(Reverse(item)) = (excess[0] < 0.0 || lower.is_empty()).then(|| upper.pop()).flatten() {
            lower.push(item);
            add(&mut excess, 2.0, seen[item.1]);
        }
        let [weight, amount] = lower.peek().map_or(entry, |item| seen[item.1]);
        amount / weight * excess[0] - excess[1]
    };
    entries.map(after).collect()
}

#[cfg(test)]
mod tests {
    use schuss_core::Rng;

    #[test]
    fn each_deviation_is_the_least_around_any_number() {
        let mut rng = Rng::new(0);
        let pairs: Vec<(f64, f64)> = (0..80).map(|_| (rng.normal().exp(), rng.below(15) as f64 - 7.0)).collect();
        for (count, found) in (1..).zip(super::deviations(pairs.iter().map(|&(weight, y)| [weight, weight * y]))) {
            let around =
                |centre: f64| pairs[..count].iter().map(|(weight, y)| weight * (y - centre).abs()).sum::<f64>();
            assert!((found - pairs.iter().map(|pair| around(pair.1)).fold(f64::MAX, f64::min)).abs() < 1e-10);
        }
    }
}
