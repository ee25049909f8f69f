//! The trees' Shapley values against their definition.

use schuss_core::{Attribution, Learner, Matrix, Model, Rng, Rows, Run};
use schuss_learn::tree::{DecisionTree, GradientBoosting};
use schuss_testing::assert_close;

/// On a full grid the columns are independent, so following both sides of a split is averaging over a column.
#[test]
fn effects_are_the_mean_gain_over_every_order_of_the_columns() {
    let grid: Vec<[f64; 3]> = (0..27).map(|i| [i % 3, i / 3 % 3, i / 9].map(f64::from)).collect();
    let mut rng = Rng::new(1);
    let rows = Rows::new(Matrix::from_rows(&grid))
        .with_numbers(grid.iter().map(|_| rng.normal()).collect::<Vec<_>>())
        .unwrap();
    let tree = DecisionTree::new().fit(&rows).unwrap();
    let boosted = GradientBoosting::new().rounds(5).leaves(6).leaf_rows(1).fit(&rows).unwrap();
    for model in [&tree as &dyn Model, &boosted] {
        let predicted = model.predict(rows.x()).unwrap();
        let attribution = Attribution { means: &[1.0; 3], owners: &[[0, 0], [1, 1], [2, 2]], columns: 3 };
        let found = model.effects(rows.x(), attribution, &Run::new()).unwrap().unwrap().into_vec();
        for (row, found) in grid.iter().zip(found.chunks(4)) {
            let knowing = |known: &[usize]| {
                let alike = grid.iter().zip(&predicted).filter(|(other, _)| known.iter().all(|&j| other[j] == row[j]));
                alike.clone().map(|pair| pair.1).sum::<f64>() / alike.count() as f64
            };
            let mut expected = [0.0, 0.0, 0.0, knowing(&[])];
            for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
                (0..3).for_each(|k| expected[order[k]] += (knowing(&order[..=k]) - knowing(&order[..k])) / 6.0);
            }
            assert_close(found, &expected, 1e-10);
        }
    }
}
