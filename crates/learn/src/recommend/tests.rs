use schuss_core::{Archive, Learner, Matrix, Model, Rng, Rows};
use schuss_testing::assert_close;

use super::{Factors, ImplicitAls};

const USERS: usize = 230;
const ITEMS: usize = 30;

/// User 3 and item 5 have no pairs, and some confidences are below 1.
fn confidences() -> Vec<f64> {
    let mut rng = Rng::new(1);
    let cell = |at: usize| {
        let (user, item) = (at / ITEMS, at % ITEMS);
        let is_seen = user != 3 && item != 5 && rng.below(if user % 3 == item % 3 { 2 } else { 12 }) == 0;
        f64::from(is_seen) * (1 + rng.below(20)) as f64 / 2.0
    };
    (0..USERS * ITEMS).map(cell).collect()
}

fn fit(learner: ImplicitAls) -> Factors {
    learner.fit(&Rows::new(Matrix::new(USERS, ITEMS, confidences()).unwrap())).unwrap()
}

/// Half the cost's slope in each user's and each item's factors, summed over every pair.
fn slopes(users: &[f64], items: &[f64], factors: usize, l2: f64) -> [Vec<f64>; 2] {
    let mut slopes = [users, items].map(|side| side.iter().map(|value| l2 * value).collect::<Vec<_>>());
    for (at, c) in confidences().into_iter().enumerate() {
        let (user, item) = (at / ITEMS * factors, at % ITEMS * factors);
        let score: f64 = (0..factors).map(|k| users[user + k] * items[item + k]).sum();
        let error = if c > 0.0 { c * (score - 1.0) } else { score };
        for k in 0..factors {
            slopes[0][user + k] += error * items[item + k];
            slopes[1][item + k] += error * users[user + k];
        }
    }
    slopes
}

fn wide(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}

#[test]
fn training_ends_where_the_cost_has_no_slope() {
    let model = fit(ImplicitAls::new().factors(3).l2(5.0).iterations(300));
    let (users, items) = (wide(model.user_factors()), wide(model.item_factors()));
    assert!(largest(&users) > 0.1 && largest(&slopes(&users, &items, 3, 5.0).concat()) < 2e-3);
    assert_eq!([&users[9..12], &items[15..18]], [[0.0; 3]; 2]);
}

#[test]
fn enough_steps_make_the_last_half_exact_and_an_embedding_always_is() {
    let model = fit(ImplicitAls::new().factors(21).l2(2.0).iterations(2).steps(40));
    let items = wide(model.item_factors());
    assert!(largest(&slopes(&wide(model.user_factors()), &items, 21, 2.0)[1]) < 2e-3);
    let folded = model.transform(&Matrix::new(USERS, ITEMS, confidences()).unwrap()).unwrap().into_vec();
    assert!(largest(&slopes(&folded, &items, 21, 2.0)[0]) < 1e-10);
}

#[test]
fn without_a_penalty_more_factors_than_items_fit_every_pair() {
    let model = fit(ImplicitAls::new().factors(40).l2(0.0).iterations(30));
    for (at, c) in confidences().into_iter().enumerate() {
        assert!((model.score(at / ITEMS, at % ITEMS) - f64::from(c > 0.0)).abs() < 1e-2);
    }
}

#[test]
fn a_stored_zero_is_no_pair_and_no_pairs_give_zeros() {
    let offsets: Vec<usize> = (0..=USERS).map(|user| user * ITEMS).collect();
    let indices: Vec<u32> = (0..USERS * ITEMS).map(|at| (at % ITEMS) as u32).collect();
    let (learner, x) = (ImplicitAls::new().factors(4), Matrix::sparse(ITEMS, offsets, indices, confidences()).unwrap());
    let stored = learner.fit(&Rows::new(x)).unwrap();
    assert_close(&wide(stored.item_factors()), &wide(fit(learner.clone()).item_factors()), 1e-3);
    let empty = learner.l2(0.0).fit(&Rows::new(Matrix::from_rows(&[[0.0; 3]; 2]))).unwrap();
    assert_eq!([empty.user_factors(), empty.item_factors()].concat(), [0.0; 20]);
}

#[test]
fn bad_confidences_sizes_and_archives_are_refused() {
    let refusal = |x: Matrix<'_>| ImplicitAls::new().fit(&Rows::new(x)).unwrap_err().to_string();
    for bad in [-1.0, f64::NAN, f64::INFINITY, 1e30] {
        assert!(refusal(Matrix::from_rows(&[[1.0, 0.0, 1.0], [0.0, 1.0, bad]])).contains("row 1, column 2"));
    }
    assert!(refusal(Matrix::sparse(1 << 31, vec![0, 1], vec![7], vec![1.0]).unwrap()).contains("fewer factors"));
    let archive = fit(ImplicitAls::new().factors(2).iterations(1)).to_archive();
    let broken: [Archive; 4] = [
        archive.clone().with_field("factors", 0),
        archive.clone().with_field("users", usize::MAX),
        archive.clone().with_field("l2", -1.0),
        archive.with_array("item_factors", vec![f32::NAN; 2 * ITEMS]),
    ];
    assert!(broken.iter().all(|archive| Factors::from_archive(archive).is_err()));
}
