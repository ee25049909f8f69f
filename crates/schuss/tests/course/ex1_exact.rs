//! Exercise 1, by the normal equation.

use schuss::prelude::*;

use super::{features_and_target, reproduces};

#[test]
fn the_normal_equation_gives_the_exact_lines_and_the_price_of_a_house() {
    for (file, id) in [("ex1data1.csv", "ex1.exact_theta"), ("ex1data2.csv", "ex1.normal_equation_theta")] {
        let Some((x, y)) = features_and_target(file) else { return };
        let model = LinearRegression::new().fit(&Rows::new(x).with_numbers(y).unwrap()).unwrap();
        reproduces(id, &[model.intercepts(), model.coefficients()].concat());
        if model.inputs() == 2 {
            reproduces("ex1.normal_equation_price", &model.predict(&Matrix::from_rows(&[[1650.0, 3.0]])).unwrap());
        }
    }
}
