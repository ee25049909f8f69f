//! Each column's contribution to each prediction.

use foldhash::HashMap;
use schuss_core::{AnyModel, Attribution, Error, Matrix, Model, Output, Result, Role, Run};
use schuss_kernels::dense::add_scaled;
use schuss_table::Table;

use super::TableModel;
use super::member::Member;
use crate::Predictions;
use crate::statistics::greatest;

/// Models without exact effects are asked along so many orders of the columns, and their reverses.
const SAMPLED_ORDERS: usize = 8;

/// A base and the columns' effects, which add up to each row's predicted number, log-odds or anomaly score.
///
/// With two classes the log-odds are those of the class that is looked for; with more, of the
/// row's predicted class against all others.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    columns: usize,
    /// For each row, the effects and then the base.
    lines: Vec<f64>,
}

impl Explanation {
    /// What the model predicts for one row before it knows any column.
    pub fn base(&self, row: usize) -> f64 {
        self.lines[row * (self.columns + 1) + self.columns]
    }

    /// For one row, the effect of each of the model's [columns](TableModel::columns).
    pub fn effects(&self, row: usize) -> &[f64] {
        &self.lines[row * (self.columns + 1)..][..self.columns]
    }
}

impl TableModel {
    /// The Shapley value of each column for each row: exact for linear models and trees, and
    /// sampled for others.
    pub fn explain(&self, table: &Table, run: &Run) -> Result<Explanation> {
        if matches!(self.role(), Role::Clustering | Role::Embedding) {
            return Err(Error::usage("only a model that predicts a column or finds anomalies can be explained"));
        }
        let (table, columns) = (table.conform(&self.specs())?, self.columns().len());
        let positions: HashMap<&str, usize> =
            self.columns().iter().map(|column| column.spec.name.as_str()).zip(0..).collect();
        let (classes, line) = (self.classes().len(), columns + 1);
        let mut lines = vec![0.0; table.rows() * line * if classes > 2 { classes } else { 1 }];
        for (weight, member) in &self.blend.members {
            let effects = member.effects(&table, &positions, run)?;
            lines.iter_mut().zip(effects).for_each(|(sum, effect)| *sum += weight * effect);
        }
        if classes > 2 {
            lines = lines.chunks_exact(classes * line).flat_map(|row| against_the_rest(row, line)).collect();
        } else if classes == 2 && self.threshold().positive == 0 {
            lines.iter_mut().for_each(|effect| *effect = 0.0 - *effect);
        }
        Ok(Explanation { columns, lines })
    }
}

impl Member {
    /// For each row and score, the columns' effects and then the base.
    fn effects(&self, table: &Table, positions: &HashMap<&str, usize>, run: &Run) -> Result<Vec<f64>> {
        let mut owners: Vec<[usize; 2]> =
            self.recipe.origins().map(|names| names.map(|name| positions[name])).collect();
        owners.resize(self.recipe.width(), [0, 0]);
        let attribution = Attribution { means: &self.feature_means, owners: &owners, columns: positions.len() };
        let (x, mut lines) = (self.recipe.apply(table, run)?, Vec::new());
        for model in &self.models {
            let effects = model.effects(&x, attribution, run).map(|exact| exact.map(Matrix::into_vec));
            let effects = effects.unwrap_or_else(|| sampled(model, &x, attribution, run))?;
            lines.resize(effects.len(), 0.0);
            lines.iter_mut().zip(effects).for_each(|(sum, effect)| *sum += effect / self.models.len() as f64);
        }
        if self.models[0].classes().is_none() {
            // The way back to the target's scale may bend, so the effects share the whole change in proportion.
            for line in lines.chunks_exact_mut(attribution.columns + 1) {
                let (effects, base) = line.split_at_mut(attribution.columns);
                let change = Some(effects.iter().sum::<f64>()).filter(|change| change.abs() > 1e-9).unwrap_or(1e-9);
                let secant = (self.response.undo_one(base[0] + change) - self.response.undo_one(base[0])) / change;
                effects.iter_mut().for_each(|effect| *effect *= self.response.unit().unwrap_or(secant));
                base[0] = self.response.undo_one(base[0]);
            }
        }
        Ok(lines)
    }
}

/// Moves from the mean row to each row one column at a time, and credits each with the change that it makes.
fn sampled(model: &AnyModel, x: &Matrix<'_>, attribution: Attribution<'_>, run: &Run) -> Result<Vec<f64>> {
    let Attribution { means, owners, columns } = attribution;
    // The same orders for every row and every call, so that a row's effects are its own.
    let mut rng = schuss_core::Rng::new(0);
    let forward = (0..SAMPLED_ORDERS).map(|_| rng.permutation(columns));
    let orders: Vec<Vec<usize>> = forward.flat_map(|order| [order.iter().rev().copied().collect(), order]).collect();
    let mut inputs_of = vec![Vec::new(); columns];
    owners.iter().enumerate().for_each(|(input, owners)| inputs_of[owners[0]].push(input));
    let rows = run.try_map(0..x.rows(), |row| {
        let (row, mut lines) = (x.take(&[row]).into_vec(), Vec::new());
        for order in &orders {
            let (mut current, mut path) = (means.to_vec(), means.to_vec());
            for &column in order {
                inputs_of[column].iter().for_each(|&input| current[input] = row[input]);
                path.extend(&current);
            }
            let path = Matrix::new(columns + 1, means.len(), path)?;
            let scores = match model.role() {
                Role::Detector => model.apply(Output::Scores, &path, run)?.into_vec(),
                _ => Predictions::of(model, &path, run)?.scores(),
            };
            let outputs = scores.len() / (columns + 1);
            lines.resize(scores.len(), 0.0);
            for (output, line) in lines.chunks_exact_mut(columns + 1).enumerate() {
                for (step, &column) in order.iter().enumerate() {
                    line[column] +=
                        (scores[(step + 1) * outputs + output] - scores[step * outputs + output]) / orders.len() as f64;
                }
                line[columns] = scores[output];
            }
        }
        Ok(lines)
    })?;
    Ok(rows.concat())
}

/// Turns one row's effects on every class's score into effects on the log-odds of its likeliest class.
fn against_the_rest(row: &[f64], line: usize) -> Vec<f64> {
    let classes: Vec<&[f64]> = row.chunks_exact(line).collect();
    let (bases, scores): (Vec<f64>, Vec<f64>) =
        classes.iter().map(|effects| (effects[line - 1], effects.iter().sum::<f64>())).unzip();
    let own = greatest(&scores);
    // The rivals' logarithm of a sum of exponentials, and each one's share of that sum.
    let rivals = |scores: &[f64]| {
        let others =
            || scores.iter().enumerate().map(|(class, &score)| if class == own { f64::NEG_INFINITY } else { score });
        let largest = others().fold(f64::MIN, f64::max);
        let log_sum = largest + others().map(|score| (score - largest).exp()).sum::<f64>().ln();
        (log_sum, others().map(|score| (score - log_sum).exp()).collect::<Vec<_>>())
    };
    // That logarithm changes by no more than the rivals' scores do, weighted by their shares at the
    // end, and no less than weighted by those at the start. So one mix of the two is exact.
    let ((log_before, shares_before), (log_after, shares_after)) = (rivals(&bases), rivals(&scores));
    let change =
        |shares: &[f64]| (0..shares.len()).map(|class| shares[class] * (scores[class] - bases[class])).sum::<f64>();
    let (least, most) = (change(&shares_before), change(&shares_after));
    let mix = if most - least > 1e-12 { (log_after - log_before - least) / (most - least) } else { 0.5 };
    let mut result = classes[own].to_vec();
    for (class, effects) in classes.iter().enumerate() {
        add_scaled(-(1.0 - mix) * shares_before[class] - mix * shares_after[class], effects, &mut result);
    }
    result[line - 1] = bases[own] - log_before;
    result
}
