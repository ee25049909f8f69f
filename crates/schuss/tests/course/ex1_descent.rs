//! Exercise 1, by gradient descent.

use schuss::linear::LinearCost;
use schuss::optimize::GradientDescent;
use schuss::prelude::*;

use super::{features_and_target, reproduces};

#[test]
fn fifteen_hundred_steps_give_the_profit_of_a_food_truck() -> schuss::Result<()> {
    let Some((x, y)) = features_and_target("ex1data1.csv") else { return Ok(()) };
    let rows = Rows::new(x).with_numbers(y)?;
    let mut cost = LinearCost::squared_error(&rows, 0.0, &Run::new())?;
    reproduces("ex1.cost_at_zero", &[cost.at(&[0.0, 0.0])?]);
    reproduces("ex1.cost_at_test_theta", &[cost.at(&[-1.0, 2.0])?]);
    let line = cost.train(&GradientDescent::exactly(1500, 0.01))?;
    reproduces("ex1.gd_theta", &line.parameters());
    let profits = line.predict(&Matrix::from_rows(&[[3.5], [7.0]]))?;
    reproduces("ex1.gd_profit", &[1e4 * profits[0], 1e4 * profits[1]]);
    Ok(())
}

#[test]
fn descent_prices_a_house_once_the_columns_are_scaled() -> schuss::Result<()> {
    let Some((x, y)) = features_and_target("ex1data2.csv") else { return Ok(()) };
    let raw = Rows::new(x).with_numbers(y)?;
    let error = LinearCost::squared_error(&raw, 0.0, &Run::new())?.train(&GradientDescent::new(0.01)).unwrap_err();
    assert!(error.message().contains("learning rate 0.01"), "{error}");

    let scaling = Scaler::new().sample_variance(true).fit(&raw)?;
    let scaled = raw.with_features(scaling.transform(raw.x())?)?;
    let mut cost = LinearCost::squared_error(&scaled, 0.0, &Run::new())?;
    reproduces("ex1.multi_gd_theta", &cost.train(&GradientDescent::exactly(400, 0.01))?.parameters());
    let house = scaling.transform(&Matrix::from_rows(&[[1650.0, 3.0]]))?;
    reproduces("ex1.multi_gd_price", &cost.train(&GradientDescent::exactly(1500, 0.1))?.predict(&house)?);
    Ok(())
}
