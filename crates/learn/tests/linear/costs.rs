//! The public costs under every optimiser.

use schuss_core::optimize::*;
use schuss_learn::linear::LinearCost;

use super::*;

fn cost<'a>(rows: &'a Rows<'a>) -> LinearCost<'a> {
    let new = if rows.target().classes().is_some() { LinearCost::log_loss } else { LinearCost::squared_error };
    new(rows, 3.0, &Run::new()).unwrap()
}

#[test]
fn gradients_hessians_and_batches_agree_with_the_cost() {
    for classes in [None, Some(2), Some(3)] {
        for x in [dense(60, 5), sparse(60, 5, 2, &mut Rng::new(0))] {
            let rows = labelled(x, classes);
            let mut cost = cost(&rows);
            let (size, theta) = (cost.parameters(), normal(cost.parameters(), 1, 2));
            let check = check_gradient(&mut cost, &theta).unwrap();
            assert!(check.passed(), "{check}");

            let (mut mean, mut part, mut total) = (vec![0.0; size], vec![0.0; size], 0.0);
            for batch in Vec::from_iter(0..60).chunks(20) {
                total += cost.eval_rows(&theta, batch, &mut part).unwrap() / 3.0;
                mean.iter_mut().zip(&part).for_each(|(mean, part)| *mean += part / 3.0);
            }
            assert_close(&mean, &check.analytic, 1e-12);
            assert_close(&[total], &[cost.at(&theta).unwrap()], 1e-12);

            let mut hessian = vec![0.0; size * size];
            assert_eq!(cost.hessian(&theta, &mut hessian).unwrap(), classes != Some(3));
            for (at, line) in hessian.chunks(size).enumerate().filter(|_| classes != Some(3)) {
                let mut moved = theta.clone();
                moved[at] += 1e-6;
                cost.eval(&moved, &mut part).unwrap();
                assert_close(line, &Vec::from_iter(part.iter().zip(&mean).map(|(a, b)| (a - b) / 1e-6)), 1e-4);
            }
            assert!(cost.at(&theta[1..]).unwrap_err().message().contains("parameters"));
        }
    }
}

#[test]
fn every_optimiser_reaches_the_learners_model() {
    let adam =
        StochasticDescent { rule: UpdateRule::ADAM, schedule: Schedule::Adaptive, ..StochasticDescent::new(0.1) };
    let optimizers: [(&dyn Optimizer, f64); 6] = [
        (&GradientDescent::new(0.5), 1e-4),
        (&adam, 0.03),
        (&ConjugateGradient::default(), 1e-5),
        (&Bfgs::default(), 1e-5),
        (&Lbfgs::default(), 1e-5),
        (&Newton::default(), 1e-6),
    ];
    for classes in [None, Some(2), Some(3)] {
        let rows = labelled(dense(200, 5), classes);
        let exact = match classes {
            None => LinearRegression::new().l2(3.0).fit(&rows).unwrap(),
            Some(_) => LogisticRegression::new().l2(3.0).tolerance(0.0).fit(&rows).unwrap(),
        };
        for (optimizer, within) in optimizers {
            assert_close(cost(&rows).train(optimizer).unwrap().coefficients(), exact.coefficients(), within);
        }
        let rebuilt = LinearModel::from_parameters(classes, &exact.parameters()).unwrap();
        assert_eq!(rebuilt.predict(rows.x()).unwrap(), exact.predict(rows.x()).unwrap());
    }
    assert!(LinearModel::from_parameters(Some(3), &[0.0; 7]).is_err());
    assert!(LinearModel::from_parameters(None, &[0.0, f64::NAN]).is_err());
}
