//! Logistic regression by coordinate descent on its dual problem, which suits wide rows.
//!
//! At the optimum the coefficients are `Σ weight · (y − p) · x / l2`, where `p` is a row's
//! probabilities. So each row holds a guess of its `p`, and in turn moves it, and with it the
//! coefficients, to where the two agree. Wide rows have little in common, so few sweeps settle all.

use schuss_core::{Features, Matrix, Result, Rows, Scratch};
use schuss_kernels::aligned::Aligned;
use schuss_kernels::dense::{add_scaled, dot};
use schuss_kernels::transcendental::exp;

use super::affine::{add_transposed, multiply, stride_for};
use super::log_loss::PenalisedLogLoss;
use super::logistic::Solution;
use crate::link::ABSENT_CLASS;

/// A row first guesses its own class, by this margin in the scores.
const CERTAIN: f64 = 30.0;
/// The pace is judged over so many sweeps, and given up if it would need more than `MOST_SWEEPS`.
const JUDGED_SWEEPS: usize = 6;
const MOST_SWEEPS: f64 = 150.0;

/// Whether the rows are wide enough.
pub(super) fn suits(rows: &Rows<'_>) -> bool {
    rows.x().columns() >= rows.len().max(100) && rows.pages().is_none()
}

pub(super) struct DualDescent {
    pub tolerance: f64,
    pub max_iterations: usize,
}

impl DualDescent {
    /// Stops short if it is slow. A sweep's cost counts each row's loss as it was before its own step.
    pub fn minimize(&self, cost: &PenalisedLogLoss<'_>, rows: &Rows<'_>) -> Result<Solution> {
        let x = rows.x().by_rows(cost.run);
        let plain = cost.start(None);
        let Some(mut descent) = Descent::new(cost, rows, &x, &plain[plain.len() - cost.outputs..])? else {
            return Ok((plain, vec![f64::INFINITY], false));
        };
        let mut order = Vec::from_iter((0..x.rows()).filter(|&row| rows.weight(row) > 0.0));
        let (mut costs, mut gaps) = (vec![descent.first_cost()], Vec::<f64>::new());
        // A fixed seed, since the optimum does not depend on the order.
        let mut rng = schuss_core::Rng::new(0);
        while gaps.len() < self.max_iterations {
            rng.shuffle(&mut order);
            let (reached, gap) = descent.sweep(&order)?;
            if !(reached + gap).is_finite() {
                return Ok((plain, costs, false));
            }
            costs.push(reached);
            gaps.push(gap);
            let wanted = self.tolerance.max(4.0 * f64::EPSILON) * reached;
            if gap <= wanted.min(reached / 2.0) {
                return Ok((descent.theta(), costs, true));
            }
            if let Some(then) = gaps.len().checked_sub(JUDGED_SWEEPS + 1) {
                let pace = (gaps[then] / gap).ln() / JUDGED_SWEEPS as f64;
                if pace * MOST_SWEEPS < (gap / wanted).ln() {
                    break;
                }
            }
            descent.anchor_intercepts();
        }
        Ok((descent.theta(), costs, false))
    }
}

/// Where the descent stands. Vectors over the scores are padded to `stride`.
///
/// The columns are centred without touching them, which takes away most of what rows have in common.
/// An intercept is the coefficient of a constant column, penalised for its distance from an anchor
/// that follows it, and so in the end not at all.
struct Descent<'a> {
    cost: &'a PenalisedLogLoss<'a>,
    rows: &'a Rows<'a>,
    x: &'a Matrix<'a>,
    stride: usize,
    means: Vec<f64>,
    /// The squared length of the means, and the square of the constant column.
    mean_square: f64,
    constant_square: f64,
    /// Each row's product with the means, and its squared distance from them.
    overlaps: Vec<(f64, f64)>,
    /// For each row, the scores that it guesses and their probabilities.
    guesses: Vec<f64>,
    /// The sums over rows of `weight · (y − p) / l2`: times the row, times its overlap, and alone.
    lines: Aligned<f64>,
    along_means: Vec<f64>,
    sums: Vec<f64>,
    anchors: Vec<f64>,
}

impl<'a> Descent<'a> {
    /// `None` if the rows are not finite, or too far from zero to be centred in this way.
    fn new(
        cost: &'a PenalisedLogLoss<'a>,
        rows: &'a Rows<'a>,
        x: &'a Matrix<'a>,
        prior: &[f64],
    ) -> Result<Option<Self>> {
        let (outputs, total, mut scratch) = (cost.outputs, rows.total_weight(), Scratch::new());
        let mut means = vec![0.0; x.columns()];
        for row in (0..x.rows()).filter(|_| cost.intercept) {
            add_transposed(x.block(row..row + 1, &mut scratch), &[rows.weight(row) / total], 1, &mut means);
        }
        let mean_square = dot(&means, &means);
        let overlaps = x.map_blocks(2, cost.run, |range, scratch, out| {
            for (row, out) in range.zip(out.chunks_exact_mut(2)) {
                let line = x.block(row..row + 1, scratch);
                multiply(line, &means, 1, &mut out[..1]);
                let square = match line {
                    Features::Dense(values) => dot(values, values),
                    Features::Sparse(line) => line.iter().map(|line| dot(line.values, line.values)).sum(),
                };
                out[1] = square - 2.0 * out[0] + mean_square;
            }
        })?;
        let overlaps = Vec::from_iter(overlaps.into_vec().chunks_exact(2).map(|pair| (pair[0], pair[1])));
        let spread: f64 = overlaps.iter().enumerate().map(|(row, own)| rows.weight(row) / total * own.1).sum();
        if !spread.is_finite() || mean_square > 1e6 * spread {
            return Ok(None);
        }
        // Large enough for the anchor to follow quickly, and small enough not to slow the rows.
        let rarest = rows.class_weights().into_iter().filter(|&weight| weight > 0.0).fold(total, f64::min);
        let constant_square = spread * (4.0 / x.rows() as f64).max(0.03) + 10.0 * cost.l2 / rarest;
        let mut guesses = Vec::with_capacity(2 * outputs * x.rows());
        for &code in rows.target().codes() {
            let own = |k: usize| code as usize == k + usize::from(outputs == 1);
            let sure = |k: usize| if own(k) { f64::from(outputs == 1) * CERTAIN } else { -CERTAIN };
            guesses.extend((0..outputs).map(|k| if prior[k] == ABSENT_CLASS { ABSENT_CLASS } else { sure(k) }));
            guesses.extend((0..outputs).map(|k| f64::from(own(k))));
        }
        let stride = stride_for(outputs);
        Ok(Some(Self {
            lines: Aligned::zeros(x.columns() * stride),
            along_means: vec![0.0; outputs],
            sums: vec![0.0; outputs],
            anchors: prior.to_vec(),
            constant_square: f64::from(cost.intercept) * constant_square,
            cost,
            rows,
            x,
            stride,
            means,
            mean_square,
            overlaps,
            guesses,
        }))
    }

    /// The cost without coefficients.
    fn first_cost(&self) -> f64 {
        let mut chances = self.anchors.clone();
        let weights = self.cost.rows.class_weights().into_iter().enumerate().filter(|(_, weight)| *weight > 0.0);
        weights.map(|(class, weight)| weight * loss(&self.anchors, class, &mut chances)).sum()
    }

    fn intercept(&self, k: usize) -> f64 {
        self.anchors[k] + (self.constant_square + self.mean_square) * self.sums[k] - self.along_means[k]
    }

    fn anchor_intercepts(&mut self) {
        add_scaled(self.constant_square, &self.sums, &mut self.anchors);
    }

    /// Moves each of these rows' guesses. Returns the cost, and how far it is at most above its minimum.
    fn sweep(&mut self, order: &[usize]) -> Result<(f64, f64)> {
        let (rows, outputs, l2) = (self.rows, self.cost.outputs, self.cost.l2);
        let (mut scratch, mut agreement) = (Scratch::new(), Agreement::new(outputs));
        let (mut padded, mut chances) = (vec![0.0; self.stride], vec![0.0; outputs]);
        let (mut cost, mut gap) = (0.0, 0.0);
        for &row in order {
            self.cost.run.check()?;
            let (line, weight, (overlap, square)) =
                (self.x.block(row..row + 1, &mut scratch), rows.weight(row), self.overlaps[row]);
            padded.fill(0.0);
            multiply(line, &self.lines, self.stride, &mut padded);
            let scores = &mut padded[..outputs];
            scores.iter_mut().enumerate().for_each(|(k, score)| *score += self.intercept(k) - overlap * self.sums[k]);
            let (guess, guessed) = self.guesses[2 * outputs * row..][..2 * outputs].split_at_mut(outputs);
            cost += weight * loss(scores, rows.target().codes()[row] as usize, &mut chances);
            // The duality gap is the divergence of the guessed probabilities from the true ones. This is at least as large.
            gap += weight * (0..outputs).map(|k| (scores[k] - guess[k]) * (chances[k] - guessed[k])).sum::<f64>();

            chances.copy_from_slice(guessed);
            agreement.reach(scores, weight * (square.max(0.0) + self.constant_square) / l2, guess, guessed);
            for k in 0..outputs {
                padded[k] = weight * (chances[k] - guessed[k]) / l2;
                self.sums[k] += padded[k];
                self.along_means[k] += overlap * padded[k];
            }
            add_transposed(line, &padded, self.stride, &mut self.lines);
        }
        let unbalanced = dot(&self.sums, &self.sums);
        let squares =
            dot(&self.lines, &self.lines) - 2.0 * dot(&self.sums, &self.along_means) + self.mean_square * unbalanced;
        Ok((cost + l2 * squares / 2.0, gap / 2.0 + l2 * self.constant_square * unbalanced))
    }

    fn theta(&self) -> Vec<f64> {
        let lines = self.lines.chunks_exact(self.stride).zip(&self.means);
        let centred =
            lines.flat_map(|(line, mean)| line.iter().zip(&self.sums).map(move |(value, sum)| value - mean * sum));
        centred.chain((0..self.cost.outputs).map(|k| self.intercept(k))).collect()
    }
}

/// Sets `chances` to the probabilities of `scores`, and returns the odds against the likeliest class.
/// A lone score is that of the second class, against 0.
fn softmax(scores: &[f64], chances: &mut [f64]) -> f64 {
    if let ([score], [chance]) = (scores, &mut *chances) {
        let small = (-score.abs()).exp();
        *chance = if *score > 0.0 { 1.0 } else { small } / (1.0 + small);
        return small;
    }
    let largest = scores.iter().fold(f64::NEG_INFINITY, |a, &b| if b > a { b } else { a });
    chances.iter_mut().zip(scores).for_each(|(chance, score)| *chance = score - largest);
    exp(chances);
    let total: f64 = chances.iter().sum();
    chances.iter_mut().for_each(|chance| *chance /= total);
    total - 1.0
}

/// The log loss of `scores` for a row of this `class`. It also sets `chances`.
fn loss(scores: &[f64], class: usize, chances: &mut [f64]) -> f64 {
    let lone = scores.len() == 1;
    let largest = scores.iter().fold(if lone { 0.0 } else { f64::NEG_INFINITY }, |a: f64, &b| a.max(b));
    let own = if lone { class as f64 * scores[0] } else { scores[class] };
    largest - own + softmax(scores, chances).ln_1p()
}

/// Room for finding where one row's guess agrees with the scores that it causes.
struct Agreement {
    /// The first probabilities, the disagreement, Newton's step and the guess before it.
    vectors: [Vec<f64>; 4],
}

impl Agreement {
    fn new(outputs: usize) -> Self {
        Self { vectors: [(); 4].map(|()| vec![0.0; outputs]) }
    }

    /// Brings `guess`, whose probabilities are `guessed`, near to `scores` less `stiffness` times their change.
    fn reach(&mut self, scores: &[f64], stiffness: f64, guess: &mut [f64], guessed: &mut [f64]) {
        const MOST_TRIES: usize = 40;
        const ENOUGH: f64 = 0.02;
        let ([first, excess, step, from], outputs) = (&mut self.vectors, 0..scores.len());
        first.copy_from_slice(guessed);
        let disagreement = |guess: &[f64], guessed: &[f64], excess: &mut [f64]| {
            outputs.clone().for_each(|k| excess[k] = guess[k] - scores[k] + stiffness * (guessed[k] - first[k]));
            excess.iter().map(|x| x * x).sum::<f64>()
        };
        let mut least = disagreement(guess, guessed, excess);
        let (wanted, mut share) = ((ENOUGH * least).max(1e-20), 1.0);
        for _ in 0..MOST_TRIES {
            if share == 1.0 {
                // The derivative is 1 + stiffness · (diag(p) − p·pᵀ): a diagonal less a matrix of rank one.
                outputs.clone().for_each(|k| step[k] = 1.0 / (1.0 + stiffness * guessed[k]));
                let rest = if scores.len() == 1 { 1.0 - guessed[0] } else { 0.0 };
                let shared = outputs.clone().map(|k| guessed[k] * step[k] * excess[k]).sum::<f64>()
                    / (rest + outputs.clone().map(|k| guessed[k] * step[k]).sum::<f64>());
                outputs.clone().for_each(|k| step[k] *= excess[k] + stiffness * guessed[k] * shared);
                from.copy_from_slice(guess);
            }
            outputs.clone().for_each(|k| guess[k] = from[k] - share * step[k]);
            softmax(guess, guessed);
            let left = disagreement(guess, guessed, excess);
            if left <= wanted {
                return;
            }
            (least, share) = if left < least { (left, 1.0) } else { (least, share / 2.0) };
        }
    }
}
