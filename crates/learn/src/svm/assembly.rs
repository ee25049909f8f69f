//! From the solver's solutions to one model.

use schuss_core::{History, Matrix, Result, Rows};
use schuss_kernels::distances::Compressed;

use super::kernel::overflow;
use super::machine::pairs;
use super::solver::Solution;
use super::{KernelFunction, KernelMachine};
use crate::matrices::each_compressed_row;

/// What the model keeps of one solution.
pub(super) struct Trained {
    /// Each support row's number among all the training rows, and its coefficient.
    support: Vec<(usize, f64)>,
    /// With the linear kernel, the columns whose weight is not zero, and their weights.
    plane: Vec<(usize, f64)>,
    pub intercept: f64,
    pub sigmoid: Option<[f64; 2]>,
    steps: usize,
    pub converged: bool,
}

impl Trained {
    /// The solution is for the rows of `x` numbered `members`.
    pub fn new(x: &Matrix<'_>, members: &[usize], kernel: KernelFunction, solution: &Solution) -> Self {
        let &Solution { ref coefficients, mut intercept, steps, converged, .. } = solution;
        let support = members.iter().copied().zip(coefficients.iter().copied()).filter(|&(_, a)| a != 0.0).collect();
        let mut plane = Vec::new();
        if kernel == KernelFunction::Linear {
            // The solver's intercept belongs to its own form of this kernel. The plane's is the one
            // that gives a row the same decision value.
            let anchor = coefficients.iter().position(|&a| a != 0.0).unwrap_or(0);
            let origin = x.take(&[members[anchor]]).into_vec();
            plane = plane_weights(&x.take(members), coefficients, &origin);
            intercept = solution.decisions[anchor] - plane.iter().map(|&(column, w)| w * origin[column]).sum::<f64>();
        }
        Self { support, plane, intercept, sigmoid: None, steps, converged }
    }
}

/// `Σ aᵢ (xᵢ − origin)`. As `Σ aᵢ = 0` this is `Σ aᵢ xᵢ`, without its rounding far from zero.
fn plane_weights(x: &Matrix<'_>, coefficients: &[f64], origin: &[f64]) -> Vec<(usize, f64)> {
    let (mut sums, mut stored) = (vec![0.0; x.columns()], vec![0.0; x.columns()]);
    each_compressed_row(x, |row, columns, values| {
        for (column, value) in columns.iter().map(|&column| column as usize).zip(values) {
            sums[column] += coefficients[row] * (value - origin[column]);
            stored[column] += coefficients[row];
        }
    });
    let total: f64 = coefficients.iter().sum();
    let weights = (0..x.columns()).map(|column| (column, sums[column] - (total - stored[column]) * origin[column]));
    weights.filter(|&(_, weight)| weight != 0.0).collect()
}

/// Joins the machines, which share their support rows. `groups` holds the rows of each `present` class.
pub(super) fn assemble(
    rows: &Rows<'_>,
    present: Vec<u32>,
    groups: &[Vec<usize>],
    kernel: KernelFunction,
    machines: &[Trained],
) -> Result<KernelMachine> {
    if !machines.iter().all(|machine| machine.intercept.is_finite()) {
        return Err(overflow());
    }
    let mut is_support = vec![false; rows.len()];
    machines.iter().flat_map(|machine| &machine.support).for_each(|&(row, _)| is_support[row] = true);
    let (mut support, mut support_counts, mut places) = (Vec::new(), vec![0; groups.len()], vec![(0, 0); rows.len()]);
    for (group, members) in groups.iter().enumerate() {
        for &row in members.iter().filter(|&&row| is_support[row]) {
            places[row] = (group, support.len());
            support.push(row);
            support_counts[group] += 1;
        }
    }

    // Regression has the layout of two classes, the second without rows.
    let sides = groups.len().max(2);
    let mut coefficients = vec![0.0; (sides - 1) * support.len()];
    for ((a, b), machine) in pairs(sides).zip(machines) {
        for &(row, coefficient) in &machine.support {
            let (group, place) = places[row];
            coefficients[if group == a { b - 1 } else { a } * support.len() + place] = coefficient;
        }
    }

    Ok(KernelMachine {
        kernel,
        classes: rows.target().classes(),
        present,
        ties_to_first: false,
        support: match kernel {
            // Such rows are known by their numbers alone.
            KernelFunction::Precomputed => {
                Matrix::sparse(rows.len(), vec![0; support.len() + 1], vec![], Vec::<f64>::new())?
            }
            KernelFunction::Own => Matrix::new(support.len(), rows.x().columns(), rows.x().take(&support).into_vec())?,
            _ => rows.x().take(&support),
        },
        support_indices: support.iter().map(|&row| row as u32).collect(),
        support_counts,
        coefficients,
        intercepts: machines.iter().map(|machine| machine.intercept).collect(),
        planes: (kernel == KernelFunction::Linear).then(|| planes(machines, rows.x())).transpose()?,
        sigmoids: machines.iter().filter_map(|machine| machine.sigmoid).collect(),
        history: History { iterations: machines.iter().map(|machine| machine.steps).sum(), ..History::default() },
        own: None,
        points: Default::default(),
        runs: Default::default(),
    })
}

/// The machines' planes, dense or sparse as `x` is.
fn planes(machines: &[Trained], x: &Matrix<'_>) -> Result<Matrix<'static>> {
    let mut rows = Compressed::default();
    machines.iter().for_each(|machine| rows.push(machine.plane.iter().copied()));
    let planes = Matrix::sparse(x.columns(), rows.offsets, rows.indices, rows.values)?;
    if x.is_sparse() { Ok(planes) } else { Matrix::new(machines.len(), x.columns(), planes.into_vec()) }
}
