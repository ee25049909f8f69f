//! The model that a support vector machine learns.

use std::ops::Range;
use std::sync::OnceLock;

use schuss_core::{Archive, History, Matrix, Model, Output, Result, Run};
use schuss_kernels::dense::dot;
use schuss_kernels::distances::{Features, Measure, Points};

use super::calibration::{couple, favour};
use super::kernel::{KernelFunction, lay_out, overflow};
use super::own::{self, OwnKernel};
use super::spectrum::Runs;
use crate::link::likeliest;

/// Sums of kernels around support rows: `f(x) = Σₛ aₛ K(x, s) + b`.
///
/// Regression has one such machine. Classification has one for each pair of the classes that had
/// rows, in the order (0, 1), (0, 2), ..., (1, 2), ...; a positive value is a vote for the later one.
///
/// | output | regression | two classes | more classes |
/// |---|---|---|---|
/// | `Prediction` | `f(x)` | the class voted for | the class with the highest score |
/// | `Scores` | `f(x)` | `f(x)` | votes, plus under ⅓ for the margins; −1 for a class without rows |
/// | `Probabilities` | none | if calibrated; highest for the predicted class | the same |
/// | `Embedding` | `f(x)` | `f(x)` | `f(x)` of each machine |
#[derive(Clone, Debug)]
pub struct KernelMachine {
    pub(super) kernel: KernelFunction,
    pub(super) classes: Option<usize>,
    pub(super) present: Vec<u32>,
    /// Whether a tied vote is predicted as the first class, whatever the margins.
    pub(super) ties_to_first: bool,
    pub(super) support: Matrix<'static>,
    pub(super) support_indices: Vec<u32>,
    pub(super) support_counts: Vec<u32>,
    pub(super) coefficients: Vec<f64>,
    pub(super) intercepts: Vec<f64>,
    pub(super) planes: Option<Matrix<'static>>,
    pub(super) sigmoids: Vec<[f64; 2]>,
    pub(super) history: History,
    pub(super) own: Option<OwnKernel>,
    /// For the spectrum kernel, the runs that the support rows have, found at the first prediction.
    pub(super) runs: OnceLock<Runs>,
    /// The planes if there are any, else the support rows, laid out at the first prediction.
    pub(super) points: OnceLock<Points>,
}

/// Each pair of the numbers below `count`, in the order of the machines.
pub(super) fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |a| (a + 1..count).map(move |b| (a, b)))
}

impl KernelMachine {
    /// The name of this type in a model file.
    pub const KIND: &str = "kernel_machine";

    /// The kernel, with the gamma that was used.
    pub fn kernel(&self) -> KernelFunction {
        self.kernel
    }

    /// The classes that had rows, rising; empty for regression.
    pub fn present_classes(&self) -> &[u32] {
        &self.present
    }

    /// The support rows, class by class. With a precomputed kernel they are all zero.
    pub fn support_vectors(&self) -> &Matrix<'static> {
        &self.support
    }

    /// The number of each support row among the training rows.
    pub fn support_indices(&self) -> &[u32] {
        &self.support_indices
    }

    /// How many support rows each present class has; for regression, the one total.
    pub fn support_counts(&self) -> &[u32] {
        &self.support_counts
    }

    /// The coefficients `aₛ`, as rows with one number for each support row.
    ///
    /// Regression and two classes have one such row. With more classes, row `r` holds each support
    /// row's coefficient in the machine against the `r`-th of the other present classes.
    pub fn dual_coefficients(&self) -> &[f64] {
        &self.coefficients
    }

    /// The intercept `b` of each machine.
    pub fn intercepts(&self) -> &[f64] {
        &self.intercepts
    }

    /// With the linear kernel, a row `w` for each machine such that `f(x) = w·x + b`.
    pub fn planes(&self) -> Option<&Matrix<'static>> {
        self.planes.as_ref()
    }

    /// The slope and offset that turn each machine's value into log-odds; empty unless calibrated.
    pub fn sigmoids(&self) -> &[[f64; 2]] {
        &self.sigmoids
    }

    /// Calls `finish` with each row's decision values and its `outputs` results.
    fn map_decisions(
        &self,
        x: &Matrix<'_>,
        outputs: usize,
        run: &Run,
        finish: impl Fn(&[f64], &mut [f64]) + Sync,
    ) -> Result<Matrix<'static>> {
        const ROWS_PER_TILE: usize = 24;
        x.require_finite(run)?;
        let count = self.planes.as_ref().unwrap_or(&self.support).rows();
        let groups = self.groups();
        let mut results = vec![0.0; x.rows() * outputs];
        run.try_map(results.chunks_mut(ROWS_PER_TILE * outputs).enumerate(), |(tile, results)| {
            let rows = tile * ROWS_PER_TILE..tile * ROWS_PER_TILE + results.len() / outputs;
            let (mut measures, mut decisions) = (self.measure(x, rows), self.intercepts.clone());
            for (row, out) in results.chunks_exact_mut(outputs).enumerate() {
                self.decide(&mut measures[row * count..][..count], &groups, &mut decisions);
                if !decisions.iter().all(|decision| decision.is_finite()) {
                    return Err(overflow());
                }
                finish(&decisions, out);
            }
            Ok(())
        })?;
        Matrix::new(x.rows(), outputs, results)
    }

    /// For each of some `rows` of `x` in turn, its measure against each plane or else support row.
    fn measure(&self, x: &Matrix<'_>, rows: Range<usize>) -> Vec<f64> {
        let (mut measures, mut scratch) = (Vec::new(), Vec::new());
        if let Some(kernel) = &self.own {
            return own::measure(kernel, x, rows, self.support.dense_block(0..self.support.rows(), &mut scratch));
        }
        match self.kernel {
            KernelFunction::Precomputed => {
                measures.extend(rows.flat_map(|row| self.support_indices.iter().map(move |&s| x.get(row, s as usize))));
            }
            KernelFunction::Spectrum { run_length } => {
                let runs = self.runs.get_or_init(|| Runs::of(&self.support, run_length.into()));
                let points = self.points.get_or_init(|| runs.lay_out(&self.support));
                let spectra = runs.counts(&x.take(&rows.collect::<Vec<_>>()));
                points.measure(Features::Sparse(spectra.view()), &mut measures);
            }
            _ => {
                let points = self.points.get_or_init(|| match &self.planes {
                    Some(planes) => lay_out(planes, Measure::Product),
                    None => lay_out(&self.support, self.kernel.measure()),
                });
                points.measure(x.block(rows, &mut scratch), &mut measures);
            }
        }
        measures
    }

    /// Where the support rows of each present class lie.
    fn groups(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let next = |&count: &u32| {
            end += count as usize;
            end - count as usize..end
        };
        self.support_counts.iter().map(next).collect()
    }

    /// Fills `decisions` from one row's measures against the points.
    fn decide(&self, measures: &mut [f64], groups: &[Range<usize>], decisions: &mut [f64]) {
        if self.planes.is_some() {
            decisions.copy_from_slice(measures);
        } else {
            self.kernel.apply(measures);
            let sum = |group: usize, row: usize| {
                dot(&self.coefficients[row * measures.len()..][groups[group].clone()], &measures[groups[group].clone()])
            };
            match self.classes {
                None => decisions[0] = sum(0, 0),
                Some(_) => {
                    pairs(groups.len()).zip(&mut *decisions).for_each(|((a, b), f)| *f = sum(a, b - 1) + sum(b, a))
                }
            }
        }
        decisions.iter_mut().zip(&self.intercepts).for_each(|(decision, intercept)| *decision += intercept);
    }

    /// The score of each present class, and the place of the first with the highest.
    fn vote(&self, decisions: &[f64]) -> (Vec<f64>, usize) {
        let (mut scores, mut margins) = (vec![0.0; self.present.len()], vec![0.0; self.present.len()]);
        for ((a, b), &decision) in pairs(scores.len()).zip(decisions) {
            scores[if decision > 0.0 { b } else { a }] += 1.0;
            margins[a] -= decision;
            margins[b] += decision;
        }
        scores.iter_mut().zip(margins).for_each(|(score, margin)| *score += margin / (3.0 * (margin.abs() + 1.0)));
        let winner = likeliest(&scores);
        (scores, winner)
    }

    fn probabilities_of(&self, decisions: &[f64]) -> Vec<f64> {
        let (mut probabilities, winner) = self.vote(decisions);
        let log_odds =
            decisions.iter().zip(&self.sigmoids).map(|(decision, [slope, offset])| slope * decision + offset);
        couple(pairs(self.present.len()).zip(log_odds), &mut probabilities);
        favour(winner, &mut probabilities);
        probabilities
    }

    /// Spreads a value for each present class over all classes.
    fn spread(&self, values: &[f64], absent: f64, out: &mut [f64]) {
        out.fill(absent);
        self.present.iter().zip(values).for_each(|(&class, &value)| out[class as usize] = value);
    }
}

impl Model for KernelMachine {
    fn inputs(&self) -> usize {
        self.support.columns()
    }

    fn classes(&self) -> Option<usize> {
        self.classes
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        match (want, self.classes) {
            (Output::Embedding, _) | (Output::Prediction, None) | (Output::Scores, None | Some(2)) => {
                self.map_decisions(x, self.intercepts.len(), run, |decisions, out| out.copy_from_slice(decisions))
            }
            (Output::Prediction, Some(_)) => self.map_decisions(x, 1, run, |decisions, out| {
                let (scores, winner) = self.vote(decisions);
                let first = scores.iter().position(|score| score.round() == scores[winner].round());
                out[0] = self.present[first.filter(|_| self.ties_to_first).unwrap_or(winner)].into();
            }),
            (Output::Scores, Some(classes)) => {
                self.map_decisions(x, classes, run, |decisions, out| self.spread(&self.vote(decisions).0, -1.0, out))
            }
            (Output::Probabilities, Some(_)) if self.sigmoids.is_empty() => {
                Err(want.refused_by("this support vector machine").with_help("train it with probabilities=true"))
            }
            (Output::Probabilities, Some(classes)) => self.map_decisions(x, classes, run, |decisions, out| {
                self.spread(&self.probabilities_of(decisions), 0.0, out)
            }),
            (_, None) => Err(want.refused_by("a regression model")),
            _ => Err(want.refused_by("a support vector machine")),
        }
    }

    fn to_archive(&self) -> Archive {
        self.archive()
    }

    fn history(&self) -> Option<&History> {
        Some(&self.history)
    }
}
