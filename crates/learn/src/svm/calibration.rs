//! From decision values to probabilities.

use schuss_core::{Matrix, Result, Run};
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::transcendental::exp;

use super::cache::KernelRows;
use super::solver::{Problem, Solution, Solver};
use crate::matrices::each_compressed_row;

pub(super) const FOLDS: usize = 5;

/// Deals the rows of each class evenly into folds. A row's numbers decide its fold, not its place,
/// so copies stay together, just as the parts of a row's weight do.
pub(super) fn deal_folds(x: &Matrix<'_>, class_of: impl Fn(usize) -> usize, run: &Run) -> Vec<usize> {
    let (salt, mut keys) = (run.rng(0).bits(), Vec::new());
    each_compressed_row(x, |row, columns, values| {
        let hash = columns.iter().zip(values).fold(salt, |hash, (&column, value)| {
            let mixed = u128::from(hash.wrapping_add(column.into()) ^ value.to_bits()) * 0x9E37_79B9_7F4A_7C15;
            (mixed >> 64) as u64 ^ mixed as u64
        });
        keys.push((hash, class_of(row), row));
    });
    keys.sort_unstable();
    let classes = keys.iter().map(|key| key.1 + 1).max().unwrap_or(0);
    let (mut folds, mut dealt) = (vec![0; keys.len()], vec![0; classes]);
    for copies in keys.chunk_by(|a, b| a.0 == b.0) {
        let dealt = &mut dealt[copies[0].1];
        copies.iter().for_each(|&(_, _, row)| folds[row] = *dealt % FOLDS);
        *dealt += 1;
    }
    folds
}

/// Each row's decision value from a machine that has not seen it. Where holding a fold out would
/// leave one class, its rows keep their values from the `whole` solution.
pub(super) fn held_out_decisions<K: KernelRows>(
    x: &Matrix<'_>,
    problem: &Problem,
    whole: &Solution,
    solver: &mut Solver<'_, K>,
    run: &Run,
) -> Result<Vec<f64>> {
    let folds = deal_folds(x, |row| usize::from(problem.targets[row] > 0.0), run);
    let mut decisions = whole.decisions.clone();
    for fold in 0..FOLDS {
        let held: Vec<usize> = (0..folds.len()).filter(|&row| folds[row] == fold).collect();
        let mut rest = problem.clone();
        held.iter().for_each(|&row| rest.bounds[row] = (0.0, 0.0));
        if !whole.converged {
            rest.budget /= FOLDS;
        }
        let has_both =
            rest.bounds.iter().any(|bounds| bounds.0 < 0.0) && rest.bounds.iter().any(|bounds| bounds.1 > 0.0);
        if has_both && !held.is_empty() {
            let solution = solver.solve(&rest, run)?;
            held.iter().for_each(|&row| decisions[row] = solution.decisions[row]);
        }
    }
    Ok(decisions)
}

/// Platt's sigmoid: the slope and offset that turn a decision value into log-odds.
///
/// It is a logistic regression by Newton's method, on labels softened by one imagined row of each
/// class so that a perfect separation still has an optimum. The slope is never negative.
pub(super) fn fit_sigmoid(decisions: &[f64], targets: &[f64], weights: &[f64]) -> [f64; 2] {
    let weigh = |value: &dyn Fn(usize) -> f64| weights.iter().enumerate().map(|(i, w)| w * value(i)).sum::<f64>();
    let [negatives, positives] = [-1.0, 1.0].map(|sign| weigh(&|i| f64::from(targets[i] == sign)));
    let label = |i: usize| if targets[i] > 0.0 { 1.0 - 1.0 / (positives + 2.0) } else { 1.0 / (negatives + 2.0) };
    let prior = (weigh(&label) / weigh(&|i| 1.0 - label(i))).ln();

    let total = negatives + positives;
    let mean = weigh(&|i| decisions[i]) / total;
    let deviation = (weigh(&|i| (decisions[i] - mean).powi(2)) / total).sqrt();
    let standard = |i: usize| (decisions[i] - mean) / deviation;
    let loss = |[slope, offset]: [f64; 2]| {
        weigh(&|i| {
            let z = slope * standard(i) + offset;
            z.max(0.0) + (-z.abs()).exp().ln_1p() - label(i) * z
        })
    };
    let mut best = [0.0, prior];
    let mut least = loss(best);
    for _ in 0..100 {
        let (mut gradient, mut hessian) = ([0.0; 2], [0.0; 3]);
        for (i, weight) in weights.iter().enumerate() {
            let (x, share) = (standard(i), weight / total);
            let p = 1.0 / (1.0 + (-best[0] * x - best[1]).exp());
            let (error, bend) = (share * (p - label(i)), share * p * (1.0 - p));
            gradient = [gradient[0] + error * x, gradient[1] + error];
            hessian = [hessian[0] + bend * x * x, hessian[1] + bend * x, hessian[2] + bend];
        }
        let determinant = hessian[0] * hessian[2] - hessian[1] * hessian[1];
        let step = [
            (hessian[2] * gradient[0] - hessian[1] * gradient[1]) / determinant,
            (hessian[0] * gradient[1] - hessian[1] * gradient[0]) / determinant,
        ];
        if step[0].abs() + step[1].abs() < 1e-7 {
            break;
        }
        let trials = (0..30).map(|halvings| [0, 1].map(|k| best[k] - step[k] * 0.5_f64.powi(halvings)));
        let Some(better) = trials.map(|trial| (trial, loss(trial))).find(|&(_, loss)| loss < least) else { break };
        (best, least) = better;
    }
    let slope = best[0] / deviation;
    if slope > 0.0 && slope.is_finite() { [slope, best[1] - slope * mean] } else { [0.0, prior] }
}

/// The factor under which the softmax of the classes' margins is likeliest, with labels softened as
/// in [`fit_sigmoid`]. A class without rows has no `margins`; `totals` is each class's weight.
pub(super) fn fit_sharpness(margins: &[Option<&[f64]>], codes: &[u32], weights: &[f64], totals: &[f64]) -> f64 {
    let present: Vec<&[f64]> = margins.iter().flatten().copied().collect();
    // Each row's margins less its highest, and the margin that its softened label expects.
    let (mut gaps, mut expected) = (Vec::new(), Vec::new());
    for (row, &code) in codes.iter().enumerate() {
        let highest = present.iter().fold(f64::NEG_INFINITY, |highest, class| highest.max(class[row]));
        let own = margins[code as usize].map_or(highest, |class| class[row]) - highest;
        gaps.extend(present.iter().map(|class| class[row] - highest));
        let others = (gaps[row * present.len()..].iter().sum::<f64>() - own) / (present.len() - 1) as f64;
        expected.push(own + (others - own) / (totals[code as usize] + 2.0));
    }
    let mut odds = gaps.clone();
    let mut too_sharp = |factor: f64| {
        odds.iter_mut().zip(&gaps).for_each(|(odds, gap)| *odds = factor * gap);
        exp(&mut odds);
        let rows = odds.chunks_exact(present.len()).zip(gaps.chunks_exact(present.len()));
        let believed = rows.map(|(odds, gaps)| dot(odds, gaps) / odds.iter().sum::<f64>());
        believed.zip(&expected).zip(weights).map(|((believed, expected), w)| w * (believed - expected)).sum::<f64>()
            >= 0.0
    };
    let (mut low, mut high) = (1e-6_f64, 1e9_f64);
    for _ in 0..40 {
        let middle = (low * high).sqrt();
        *if too_sharp(middle) { &mut high } else { &mut low } = middle;
    }
    high
}

/// Fills `probabilities` from the log-odds of class `b` against class `a`, for each pair `(a, b)`.
///
/// This is the coupling of Wu, Lin and Weng. With `r_a` the chance of `a` within a pair, it minimises
/// `Σ (r_b p_a − r_a p_b)² = pᵀQp` over `p` that add up to 1, so `p` is a multiple of `(Q + 11ᵀ)⁻¹1`.
pub(super) fn couple(log_odds: impl Iterator<Item = ((usize, usize), f64)>, probabilities: &mut [f64]) {
    let count = probabilities.len();
    let mut upper = vec![1.0; count * count];
    for ((a, b), log_odds) in log_odds {
        let odds = log_odds.clamp(-600.0, 600.0).exp();
        let (chance_a, chance_b) = (1.0 / (1.0 + odds), odds / (1.0 + odds));
        upper[a * count + a] += chance_b * chance_b;
        upper[b * count + b] += chance_a * chance_a;
        upper[a * count + b] -= chance_a * chance_b;
    }
    // The matrix is positive definite, so elimination needs only its upper half and no pivoting.
    probabilities.fill(1.0);
    for pivot in 0..count {
        let (above, below) = upper.split_at_mut((pivot + 1) * count);
        let pivot_row = &above[pivot * count..];
        for (row, values) in (pivot + 1..).zip(below.chunks_exact_mut(count)) {
            let factor = pivot_row[row] / pivot_row[pivot];
            add_scaled(-factor, &pivot_row[row..], &mut values[row..]);
            probabilities[row] -= factor * probabilities[pivot];
        }
    }
    for (row, values) in upper.chunks_exact(count).enumerate().rev() {
        let known = dot(&values[row + 1..], &probabilities[row + 1..]);
        probabilities[row] = ((probabilities[row] - known) / values[row]).max(f64::EPSILON);
    }
    let total: f64 = probabilities.iter().sum();
    probabilities.iter_mut().for_each(|p| *p /= total);
}

/// Makes the least change that leaves `winner` the most probable class: it is levelled with the
/// classes above it, and then given a sliver more.
pub(super) fn favour(winner: usize, probabilities: &mut [f64]) {
    let own = probabilities[winner];
    let mut rivals: Vec<usize> = (0..probabilities.len()).filter(|&k| k != winner && probabilities[k] >= own).collect();
    if rivals.is_empty() {
        return;
    }
    rivals.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
    let (mut level, mut levelled) = (own, 0);
    while rivals.get(levelled).is_some_and(|&rival| probabilities[rival] >= level) {
        level += (probabilities[rivals[levelled]] - level) / (levelled + 2) as f64;
        levelled += 1;
    }
    // The sliver grows with the first estimate, so that levelled rows keep their ranking.
    let sliver = 1e-6 * level * (1.0 + own);
    rivals[..levelled].iter().for_each(|&rival| probabilities[rival] = level - sliver / levelled as f64);
    probabilities[winner] = level + sliver;
}

#[cfg(test)]
mod tests {
    use schuss_testing::assert_close;

    use super::*;

    #[test]
    fn two_decision_values_get_the_odds_of_their_softened_labels() {
        let [slope, offset] = fit_sigmoid(&[-1.0, 3.0], &[-1.0, 1.0], &[8.0, 3.0]);
        assert_close(&[offset - slope, offset + 3.0 * slope], &[-(9.0_f64.ln()), 4.0_f64.ln()], 1e-6);
        assert_eq!(fit_sigmoid(&[1.0, -1.0], &[-1.0, 1.0], &[5.0, 5.0])[0], 0.0);
    }

    #[test]
    fn consistent_odds_give_back_their_probabilities() {
        let (truth, mut found) = ([0.5_f64, 0.2, 0.3], [0.0; 3]);
        couple([(0, 1), (0, 2), (1, 2)].into_iter().map(|(a, b)| ((a, b), (truth[b] / truth[a]).ln())), &mut found);
        assert_close(&found, &truth, 1e-14);
        favour(1, &mut found);
        assert_close(&found, &[0.35, 0.35, 0.3], 1e-5);
        assert!(found[1] > found[0]);
    }
}
