//! Exercise 7: k-means from given centres.

use schuss::cluster::Centroids;
use schuss::prelude::*;

use crate::{matrix, reproduces};

#[test]
fn kmeans_takes_the_published_steps() {
    let Some(x) = matrix("ex7data2.csv") else { return };
    let rows = Rows::new(x);
    let start = Centroids::new(Matrix::from_rows(&[[3.0, 3.0], [6.0, 2.0], [8.0, 5.0]])).unwrap();
    let first: Vec<f64> = start.predict(rows.x()).unwrap()[..3].iter().map(|cluster| cluster + 1.0).collect();
    reproduces("ex7.first_assignments", &first);

    let after = |steps| {
        let learner = KMeans::new().clusters(3).tolerance(0.0).max_iterations(steps);
        learner.fit_from(&rows, Some(&start), &Run::new()).unwrap()
    };
    reproduces("ex7.centroids_after_1", after(1).centres());
    reproduces("ex7.centroids_after_10", after(10).centres());
    reproduces("ex7.distortion", &[after(10).inertia().unwrap() / 300.0]);
}
