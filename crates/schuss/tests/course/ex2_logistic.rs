//! Exercises 2 and 3: logistic regression, its penalty, and one-vs-all.

use schuss::Result;
use schuss::linear::{LinearCost, LinearModel};
use schuss::optimize::{Bfgs, ConjugateGradient, Lbfgs, Newton, Objective, Optimizer};
use schuss::prelude::*;

use super::{answer, features_and_target, reproduces};

/// A file's rows, with classes counted from its `first` label.
fn classified(file: &str, first: u32) -> Option<Rows<'static>> {
    let (x, y) = features_and_target(file)?;
    Some(Rows::new(x).with_classes(Vec::from_iter(y.iter().map(|&label| label as u32 - first))).unwrap())
}

fn without_zeros(x: &Matrix<'_>) -> Matrix<'static> {
    let (mut offsets, mut cells) = (vec![0], Vec::new());
    for row in x.clone().into_vec().chunks(x.columns()) {
        cells.extend((0_u32..).zip(row.iter().copied()).filter(|(_, value)| *value != 0.0));
        offsets.push(cells.len());
    }
    let (indices, values): (Vec<_>, Vec<_>) = cells.into_iter().unzip();
    Matrix::sparse(x.columns(), offsets, indices, values).unwrap()
}

fn percent_right(predicted: &[f64], rows: &Rows<'_>) -> f64 {
    let right = predicted.iter().zip(rows.target().codes()).filter(|(found, code)| **found == f64::from(**code));
    100.0 * right.count() as f64 / rows.len() as f64
}

/// Compares the cost at `theta`, and the first five slopes, with two entries.
#[track_caller]
fn cost_and_gradient(rows: &Rows<'_>, l2: f64, theta: &[f64], [cost, gradient]: [&str; 2]) -> Result<()> {
    let mut slopes = theta.to_vec();
    reproduces(cost, &[LinearCost::log_loss(rows, l2, &Run::new())?.eval(theta, &mut slopes)?]);
    reproduces(gradient, &slopes[..theta.len().min(5)]);
    Ok(())
}

#[test]
fn the_learner_and_four_optimisers_agree_on_admissions() -> Result<()> {
    let Some(rows) = classified("ex2data1.csv", 0) else { return Ok(()) };
    cost_and_gradient(&rows, 0.0, &[0.0; 3], ["ex2.cost_at_zero", "ex2.gradient_at_zero"])?;
    cost_and_gradient(&rows, 0.0, &[-24.0, 0.2, 0.2], ["ex2.cost_at_test_theta", "ex2.gradient_at_test_theta"])?;
    let mut cost = LinearCost::log_loss(&rows, 0.0, &Run::new())?;
    let optimizers: [&dyn Optimizer; 4] =
        [&ConjugateGradient::default(), &Bfgs::default(), &Lbfgs::default(), &Newton::default()];
    let trained = optimizers.map(|optimizer| cost.train(optimizer));
    for model in trained.into_iter().chain([LogisticRegression::new().l2(0.0).fit(&rows)]) {
        let model = model?;
        reproduces("ex2.optimal_theta", &model.parameters());
        reproduces("ex2.optimal_cost", &[cost.at(&model.parameters())?]);
        reproduces("ex2.admission_probability", &[model.probabilities(&Matrix::from_rows(&[[45.0, 85.0]]))?.get(0, 1)]);
        reproduces("ex2.train_accuracy", &[percent_right(&model.predict(rows.x())?, &rows)]);
    }
    Ok(())
}

#[test]
fn a_penalised_sextic_sorts_the_microchips() -> Result<()> {
    let Some(raw) = classified("ex2data2.csv", 0) else { return Ok(()) };
    let rows = raw.with_features(Polynomial::new().degree(6).fit(&raw)?.transform(raw.x())?)?;
    cost_and_gradient(&rows, 1.0, &[0.0; 28], ["ex2.reg_cost_at_zero", "ex2.reg_gradient_at_zero"])?;
    cost_and_gradient(&rows, 10.0, &[1.0; 28], ["ex2.reg_cost_at_ones", "ex2.reg_gradient_at_ones"])?;
    let model = LogisticRegression::new().l2(1.0).fit(&rows)?;
    reproduces("ex2.reg_optimal_cost", &[LinearCost::log_loss(&rows, 1.0, &Run::new())?.at(&model.parameters())?]);
    reproduces("ex2.reg_train_accuracy", &[percent_right(&model.predict(rows.x())?, &rows)]);
    Ok(())
}

#[test]
fn five_rows_have_their_published_cost_and_gradient() -> Result<()> {
    if schuss_testing::shared_data("course/answers.json").is_none() {
        return Ok(());
    }
    let x = Matrix::from_rows(&[1.0, 2.0, 3.0, 4.0, 5.0].map(|i| [i / 10.0, (i + 5.0) / 10.0, (i + 10.0) / 10.0]));
    let rows = Rows::new(x).with_classes(vec![1, 0, 1, 0, 1])?;
    cost_and_gradient(&rows, 3.0, &[-2.0, -1.0, 1.0, 2.0], ["ex3.logistic_cost", "ex3.logistic_gradient"])
}

#[test]
fn one_vs_all_reads_the_digits() -> Result<()> {
    let Some(rows) = classified("ex3data1.csv.gz", 1) else { return Ok(()) };
    let rows = rows.with_features(without_zeros(rows.x()))?;
    let model = OneVsAll::new(LogisticRegression::new().l2(0.1)).fit(&rows)?;
    reproduces("ex3.one_vs_all_accuracy_converged", &[percent_right(&model.predict(rows.x())?, &rows)]);

    let (mut costs, mut hasty) = (Vec::new(), Vec::new());
    for digit in 0..10 {
        let codes = Vec::from_iter(rows.target().codes().iter().map(|&code| u32::from(code == digit)));
        let binary = Rows::new(rows.x().view()).with_classes(codes)?;
        let mut cost = LinearCost::log_loss(&binary, 0.1, &Run::new())?;
        let member: &LinearModel = model.member(digit as usize).unwrap().downcast().unwrap();
        costs.push(cost.at(&member.parameters())?);
        hasty.push(cost.train(&ConjugateGradient { max_iterations: 50, ..Default::default() })?.parameters());
    }
    reproduces("ex3.one_vs_all_costs_converged", &costs);

    let together = Vec::from_iter((0..401).flat_map(|at| hasty.iter().map(move |theta| theta[at])));
    let found = percent_right(&LinearModel::from_parameters(Some(10), &together)?.predict(rows.x())?, &rows);
    assert!(found >= answer("ex3.one_vs_all_accuracy_50_iterations")["published"].as_f64().unwrap(), "{found}");
    Ok(())
}
