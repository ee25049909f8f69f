//! Exercise 7, second half: principal components.

use schuss::prelude::*;

use super::{matrix, reproduces};

#[test]
fn the_first_component_projects_and_recovers_the_first_row() {
    let Some(raw) = matrix("ex7data1.csv") else { return };
    // The course divides by m − 1 to standardise and by m for the covariance; schuss does the reverse.
    let ratio = 1.0 - 1.0 / raw.rows() as f64;
    let scaled = Scaler::new().fit(&Rows::new(raw.view())).unwrap().transform(&raw).unwrap().into_vec();
    let x = Matrix::new(raw.rows(), 2, scaled.iter().map(|value| value * ratio.sqrt()).collect::<Vec<_>>()).unwrap();

    let both = Pca::new().components(2).fit(&Rows::new(x.view())).unwrap();
    reproduces("ex7.eigenvalues", &both.variances().iter().map(|variance| variance * ratio).collect::<Vec<_>>());
    // The published component has the opposite sign, which is equally right.
    let (model, row) = (both.truncated(1), x.take(&[0]));
    reproduces("ex7.top_eigenvector", &model.component(0).iter().map(|loading| -loading).collect::<Vec<_>>());
    reproduces("ex7.projection", &[-model.transform(&row).unwrap().get(0, 0)]);
    reproduces("ex7.recovery", &model.reconstruct(&row, &Run::new()).unwrap().into_vec());
}
