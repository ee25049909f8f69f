//! Exercise 8, second half: collaborative filtering of films.

use schuss::optimize::{ConjugateGradient, Objective, check_gradient};
use schuss::prelude::*;
use schuss::recommend::{Centre, CollaborativeCost, Feedback, Interactions, MatrixFactorization, Ranker, Training};

use super::{matrix, reproduces};

/// The ratings of the first films by the first users, and the given parameters' first features.
fn corner(films: usize, users: usize, features: usize) -> Option<(Interactions, Vec<f64>)> {
    let rows = matrix("ex8_ratings.csv.gz")?.into_vec();
    let inside = rows.chunks(3).filter(|row| row[0] <= films as f64 && row[1] <= users as f64);
    let triples = inside.map(|row| (row[1] as u32 - 1, row[0] as u32 - 1, row[2] as f32));
    let mut theta = Vec::new();
    for (file, count) in [("ex8_params_movies.csv", films), ("ex8_params_users.csv", users)] {
        matrix(file)?.into_vec().chunks(10).take(count).for_each(|row| theta.extend(&row[..features]));
    }
    Some((Interactions::from_triples(users, films, triples).unwrap(), theta))
}

#[test]
fn the_cost_and_its_gradient_are_the_published_ones() {
    let Some((ratings, theta)) = corner(5, 4, 3) else { return };
    let mut gradient = vec![0.0; theta.len()];
    for (id, l2) in [("ex8.cofi_cost", 0.0), ("ex8.cofi_cost_regularised", 1.5)] {
        reproduces(id, &[CollaborativeCost::new(&ratings, 3, l2).eval(&theta, &mut gradient).unwrap()]);
    }
    reproduces("ex8.cofi_gradient_movies", &gradient[..15]);
    reproduces("ex8.cofi_gradient_users", &gradient[15..]);
    assert!(check_gradient(&mut CollaborativeCost::new(&ratings, 3, 1.5).logistic(true), &theta).unwrap().passed());
}

#[test]
fn with_mean_normalisation_a_stranger_gets_each_films_mean() {
    let Some((ratings, theta)) = corner(1682, 943, 10) else { return };
    let cost = CollaborativeCost::new(&ratings, 10, 0.0).eval(&theta, &mut theta.clone()).unwrap();
    reproduces("ex8.cofi_cost_full", &[cost]);

    let learner = MatrixFactorization::new().factors(10).l2(10.0).centre(Centre::ItemMeans);
    let optimizer = ConjugateGradient { max_iterations: 30, ..ConjugateGradient::default() };
    let taste = learner.fit_by(&optimizer, Training::new(&ratings, Feedback::Ratings), &Run::new()).unwrap();
    let model = Ranker::new(taste, ratings.clone(), Feedback::Ratings).unwrap();
    reproduces("ex8.toy_story_mean", &[model.predict(&model.person(None), Some(0)).into()]);
    // The films' means alone miss by 1.00.
    assert!(model.errors(&ratings).scores.rmse.unwrap() < 0.8);
}
