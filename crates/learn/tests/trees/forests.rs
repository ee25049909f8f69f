//! Decision trees and forests.

use schuss_core::summary::Outline;
use schuss_core::{FeatureName, Learner, Matrix, Model, Rng, Rows};
use schuss_learn::tree::{Criterion, DecisionTree, Forest, RandomForest};
use schuss_testing::assert_close;

use super::{column, mixed, mixed_rows};

/// The course's ten animals: ear shape, face shape and whiskers, and whether each is a cat.
fn cats() -> Rows<'static> {
    let x = [
        [1., 1., 1.],
        [0., 0., 1.],
        [0., 1., 0.],
        [1., 0., 1.],
        [1., 1., 1.],
        [1., 1., 0.],
        [0., 0., 0.],
        [1., 1., 0.],
        [0., 1., 0.],
        [0., 1., 0.],
    ];
    Rows::new(Matrix::from_rows(&x)).with_classes(vec![1, 1, 0, 0, 1, 1, 0, 1, 0, 0]).unwrap()
}

fn leaves_and_depth(tree: &Forest) -> (usize, usize) {
    fn below(node: &Outline) -> (usize, usize) {
        let children = node.branches.iter().map(|(_, child)| below(child));
        children.reduce(|a, b| (a.0 + b.0, a.1.max(b.1))).map_or((1, 0), |(leaves, depth)| (leaves, depth + 1))
    }
    below(&tree.outline(0, 64, &[], &[]).unwrap())
}

#[test]
fn entropy_asks_about_ears_first_and_gains_what_the_formula_says() {
    let gain = 1.0 + 0.8 * 0.8_f64.log2() + 0.2 * 0.2_f64.log2();
    let stump = |least_gain| {
        DecisionTree::new().criterion(Criterion::Entropy).depth(1).least_gain(least_gain).fit(&cats()).unwrap()
    };
    assert_eq!(stump(gain - 1e-9).importances(), [1.0, 0.0, 0.0]);
    assert_eq!(leaves_and_depth(&stump(gain + 1e-9)), (1, 0));
}

#[test]
fn a_tree_prints_its_questions_and_answers() {
    let tree = DecisionTree::new().fit(&cats().with_categorical(vec![0]).unwrap()).unwrap();
    let ears = FeatureName { levels: vec!["floppy".into(), "pointy".into()], ..FeatureName::from("ears") };
    let outline =
        tree.outline(0, 9, &[ears, "round".into(), "whiskers".into()], &["dog".into(), "cat".into()]).unwrap();
    let expected = "all rows  [10]
├─ ears is pointy  [5]
│  ├─ round ≤ 0.5: dog (100%)  [1]
│  └─ round > 0.5: cat (100%)  [4]
└─ ears is floppy  [5]
   ├─ whiskers ≤ 0.5: dog (100%)  [4]
   └─ whiskers > 0.5: cat (100%)  [1]
";
    assert_eq!(outline.to_string(), expected);
}

#[test]
fn a_full_tree_fits_every_row_exactly_with_gaps_categories_and_any_offset() {
    let (x, y) = mixed(3000, 1);
    let y: Vec<f64> = y.iter().map(|y| y + 1e9).collect();
    let rows = Rows::new(x).with_numbers(y.clone()).unwrap().with_categorical(vec![2]).unwrap();
    for tree in [DecisionTree::new(), DecisionTree::new().random_thresholds(true).split_column_share(0.3)] {
        assert_eq!(tree.fit(&rows).unwrap().predict(rows.x()).unwrap(), y);
    }
}

#[test]
fn exclusive_or_is_learnt_though_no_first_split_gains() {
    let rows =
        Rows::new(Matrix::from_rows(&[[0., 0.], [0., 1.], [1., 0.], [1., 1.]])).with_classes(vec![0, 1, 1, 0]).unwrap();
    assert_eq!(DecisionTree::new().fit(&rows).unwrap().predict(rows.x()).unwrap(), [0.0, 1.0, 1.0, 0.0]);
}

#[test]
fn a_stump_takes_the_cut_that_trying_every_one_finds() {
    let (x, y) = mixed(400, 2);
    let values: Vec<f64> = (0..400).map(|row| x.get(row, 1)).collect();
    let error = |left: &dyn Fn(f64) -> bool| {
        let side = |wanted: bool| {
            let own: Vec<f64> =
                values.iter().zip(&y).filter(|(x, _)| left(**x) == wanted).map(|pair| *pair.1).collect();
            own.iter().map(|y| (y - own.iter().sum::<f64>() / own.len() as f64).powi(2)).sum::<f64>()
        };
        side(true) + side(false)
    };
    let cuts = values.iter().flat_map(|&cut| [error(&|x| x <= cut), error(&|x| x <= cut || x.is_nan())]);
    let rows = Rows::new(column(values.clone())).with_numbers(y.clone()).unwrap();
    let predicted = DecisionTree::new().depth(1).fit(&rows).unwrap().predict(rows.x()).unwrap();
    assert_close(
        &[predicted.iter().zip(&y).map(|(p, y)| (p - y).powi(2)).sum()],
        &[cuts.fold(f64::MAX, f64::min)],
        1e-12,
    );
}

#[test]
fn limits_on_leaves_and_rows_hold() {
    let rows = mixed_rows(500, 3);
    assert_eq!(leaves_and_depth(&DecisionTree::new().leaves(7).fit(&rows).unwrap()).0, 7);
    assert_eq!(leaves_and_depth(&DecisionTree::new().depth(3).fit(&rows).unwrap()).1, 3);
    let mut predicted = DecisionTree::new().leaf_rows(40).fit(&rows).unwrap().predict(rows.x()).unwrap();
    predicted.sort_by(f64::total_cmp);
    assert!(predicted.chunk_by(f64::eq).all(|leaf| leaf.len() >= 40));
}

#[test]
fn the_out_of_bag_score_is_that_of_new_rows_even_when_rows_have_copies() {
    let once = mixed_rows(1500, 4);
    let copies: Vec<usize> = (0..4500).map(|row| row % 1500).collect();
    let rows = once.take(&copies).with_groups(copies.iter().map(|&row| row as u32).collect::<Vec<_>>()).unwrap();
    let forest = RandomForest::new().trees(60).out_of_bag(true).fit(&rows).unwrap();
    let (x, y) = mixed(4000, 5);
    let mean = y.iter().sum::<f64>() / 4000.0;
    let squares = |predicted: &[f64]| predicted.iter().zip(&y).map(|(p, y)| (p - y).powi(2)).sum::<f64>();
    let explained = 1.0 - squares(&forest.predict(&x).unwrap()) / squares(&[mean; 4000]);
    assert!(explained > 0.5 && (forest.out_of_bag().unwrap().score - explained).abs() < 0.07, "{explained}");
}

#[test]
fn a_stump_has_the_least_gini_impurity_with_ties_gaps_and_weights_at_every_size() {
    let mut rng = Rng::new(9);
    for (count, values) in [(6, 99), (30, 4), (100, 999), (100, 20), (400, 9999), (400, 50)] {
        for (classes, gaps) in [(2, 0.0), (2, 0.2), (4, 0.0), (4, 0.2)] {
            let mut cell = |_| if rng.uniform() < gaps { f64::NAN } else { rng.below(values) as f64 };
            let x: Vec<f64> = (0..count).map(&mut cell).collect();
            let codes: Vec<u32> =
                (0..count).map(|row| if row < 4 { row % classes } else { rng.below(classes) } as u32).collect();
            let weights: Vec<f64> = (0..count).map(|_| 0.5 + rng.uniform()).collect();
            let impurity = |member: &dyn Fn(f64) -> bool| {
                let mut sums = [0.0; 4];
                (0..count).filter(|&row| member(x[row])).for_each(|row| sums[codes[row] as usize] += weights[row]);
                let total = sums.iter().sum::<f64>().max(1e-300);
                total - sums.iter().map(|sum| sum * sum / total).sum::<f64>()
            };
            let cuts = x.iter().flat_map(|&threshold| [(threshold, false), (threshold, true)]);
            let of_cut = |(threshold, gap_left): (f64, bool)| {
                let left = |value: f64| value <= threshold || (gap_left && value.is_nan());
                impurity(&left) + impurity(&|value| !left(value))
            };
            let least = cuts.map(of_cut).fold(f64::INFINITY, f64::min);

            let rows = Rows::new(column(x.clone())).with_classes(codes.clone()).unwrap();
            let stump = DecisionTree::new().depth(1).fit(&rows.with_weights(weights.clone()).unwrap()).unwrap();
            let shares = stump.probabilities(&column(x.clone())).unwrap().into_vec();
            let found = (0..count).map(|row| weights[row] * (1.0 - shares[row * classes + codes[row] as usize]));
            assert_close(&[found.sum()], &[least], 1e-10);
        }
    }
}

#[test]
fn a_forest_finds_a_step_between_the_edges_of_its_bins() {
    // With ten draws for each row, the rows beside the step are in both trees.
    let x: Vec<f64> = (0..3000).map(f64::from).collect();
    for step in [1.0, 1237.0, 2999.0] {
        let y: Vec<f64> = x.iter().map(|&x| f64::from(x >= step)).collect();
        let rows = Rows::new(column(x.clone())).with_numbers(y.clone()).unwrap();
        let forest = RandomForest::new().trees(2).row_share(10.0).depth(1).fit(&rows).unwrap();
        assert_eq!(forest.predict(rows.x()).unwrap(), y);
    }
}

#[test]
fn balanced_draws_are_smoothed_by_rows_and_not_by_whole_classes() {
    // Balanced, each pure leaf holds 50 rows, and the two imagined ones are one of each class.
    let x = column((0..100).map(|row| f64::from(row < 20)).collect());
    let rows = Rows::new(x).with_classes(Vec::from_iter((0..100).map(|row| u32::from(row < 20)))).unwrap();
    let forest = RandomForest::new().trees(1).bootstrap(false).balance_draws(true).smoothing(2.0).fit(&rows).unwrap();
    let shares = forest.probabilities(&column(vec![0.0, 1.0])).unwrap().into_vec();
    assert_close(&shares, &[51.0, 1.0, 1.0, 51.0].map(|rows| rows / 52.0), 1e-12);
}
