//! Exercise 5: learning curves and the choice of a penalty.

use schuss::Result;
use schuss::linear::LinearCost;
use schuss::optimize::Objective;
use schuss::prelude::*;

use super::{features_and_target, reproduces};

fn dam(part: &str) -> Option<Rows<'static>> {
    let (x, y) = features_and_target(&format!("ex5data1_{part}.csv"))?;
    Some(Rows::new(x).with_numbers(y).unwrap())
}

/// Half the mean squared error, without the penalty.
fn error(model: &impl Model, rows: &Rows<'_>) -> f64 {
    let predicted = model.predict(rows.x()).unwrap();
    predicted.iter().zip(rows.target().numbers()).map(|(h, y)| (h - y).powi(2)).sum::<f64>() / (2 * rows.len()) as f64
}

#[test]
fn a_straight_line_has_its_cost_and_learning_curves() -> Result<()> {
    let (Some(train), Some(validation)) = (dam("train"), dam("val")) else { return Ok(()) };
    let mut gradient = [0.0; 2];
    reproduces("ex5.cost", &[LinearCost::squared_error(&train, 1.0, &Run::new())?.eval(&[1.0; 2], &mut gradient)?]);
    reproduces("ex5.gradient", &gradient);

    let errors = |count| {
        let first = train.take(&Vec::from_iter(0..count));
        let line = LinearRegression::new().fit(&first).unwrap();
        (error(&line, &first), error(&line, &validation))
    };
    let (own, held_out): (Vec<_>, Vec<_>) = (2..=12).map(errors).unzip();
    reproduces("ex5.learning_curve_train", &own);
    reproduces("ex5.learning_curve_val", &held_out);
    Ok(())
}

#[test]
fn validation_chooses_the_penalty_of_a_polynomial() -> Result<()> {
    let (Some(train), Some(validation), Some(test)) = (dam("train"), dam("val"), dam("test")) else { return Ok(()) };
    let features = Chain::new(Polynomial::new().degree(8)).then(Scaler::new().sample_variance(true));
    let penalties = [0.0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0];
    let models = penalties.map(|l2| features.clone().then(LinearRegression::new().l2(l2)).fit(&train).unwrap());
    let errors = models.each_ref().map(|model| error(model, &validation));
    reproduces("ex5.validation_errors", &errors);
    let best = (0..10).min_by(|&a, &b| errors[a].total_cmp(&errors[b])).unwrap();
    reproduces("ex5.best_lambda", &[penalties[best]]);
    reproduces("ex5.test_error", &[error(&models[best], &test)]);
    Ok(())
}
