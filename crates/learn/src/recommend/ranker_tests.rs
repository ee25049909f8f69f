//! Rankers and their learners against plain arithmetic.

use schuss_core::summary::Feedback;
use schuss_core::{Archive, Rng, Run};
use schuss_kernels::factor::Cholesky;

use super::*;

/// Two tastes, of which a user mostly has, and rates highly, the items of one.
fn pairs(users: u32, items: u32, feedback: Feedback) -> Interactions {
    let (mut rng, mut triples) = (Rng::new(1), Vec::new());
    for (user, item) in (1..users).flat_map(|user| (1..items).map(move |item| (user, item))) {
        let suits = user % 2 == item % 2;
        if rng.uniform() < if suits { 6.0 } else { 2.0 } / f64::from(item + 20) {
            let value = match feedback {
                Feedback::Ratings => 2.0 + 2.0 * f64::from(suits) + rng.normal(),
                Feedback::Likes => f64::from(suits != (rng.uniform() < 0.1)),
                Feedback::Implicit => 1.0 + rng.below(3) as f64,
            };
            triples.push((user, item, value as f32));
        }
    }
    Interactions::from_triples(users as usize, items as usize, triples).unwrap()
}

fn ranker(learner: &dyn TasteLearner, pairs: &Interactions, feedback: Feedback, run: &Run) -> Ranker {
    Ranker::new(learner.fit(Training::new(pairs, feedback), run).unwrap(), pairs.clone(), feedback).unwrap()
}

fn each_kind(run: &Run) -> Vec<Ranker> {
    let [ratings, likes, clicks] =
        [Feedback::Ratings, Feedback::Likes, Feedback::Implicit].map(|kind| pairs(250, 1000, kind));
    let links = Ease::new().l2(20.0).items(50).links(20).fit(&clicks, run).unwrap();
    vec![
        ranker(&BayesianFactors::new().factors(3).samples(6), &ratings, Feedback::Ratings, run),
        ranker(&MatrixFactorization::new().factors(3).l2(1.0), &likes, Feedback::Likes, run),
        ranker(&ImplicitFactors::new().factors(5), &clicks, Feedback::Implicit, run).with_links(links, 0.5).unwrap(),
        ranker(&TwoTower::new().factors(4).epochs(2), &clicks, Feedback::Implicit, run),
    ]
}

fn lists(model: &Ranker, wanted: usize, run: &Run) -> Vec<Vec<(usize, f32)>> {
    model.suggest(&Vec::from_iter((0..=250).map(|user| model.person(Some(user)))), wanted, run).unwrap()
}

#[test]
fn suggestions_are_the_best_predictions_among_what_a_user_lacks() {
    let run = Run::new();
    for model in each_kind(&run) {
        for wanted in [7, 2000] {
            for (user, list) in lists(&model, wanted, &run).iter().enumerate().step_by(10) {
                let (person, has) = (model.person(Some(user)), model.pairs().of(user).0);
                let lacks = (0..1000).filter(|&item| !has.contains(&(item as u32)));
                let mut best: Vec<f32> = lacks.map(|item| model.predict(&person, Some(item))).collect();
                best.sort_by(|a, b| b.total_cmp(a));
                assert_eq!(list.len(), wanted.min(best.len()));
                for (&(item, score), best) in list.iter().zip(best) {
                    assert!(!has.contains(&(item as u32)) && (score - best).abs() < 1e-5);
                    assert_eq!(score, model.predict(&person, Some(item)));
                }
            }
        }
    }
}

#[test]
fn neither_threads_nor_saving_change_a_list() {
    let (one, three) = (Run::new().with_threads(1), Run::new().with_threads(3));
    for (model, other) in each_kind(&one).iter().zip(each_kind(&three)) {
        let archive = Archive::from_bytes(&other.to_archive().to_bytes().unwrap()).unwrap();
        assert_eq!(lists(model, 5, &one), lists(&Ranker::from_archive(&archive, 1000).unwrap(), 5, &three));
        assert!(Ranker::from_archive(&archive, 999).is_err() && Ranker::from_archive(&archive, 1001).is_err());
    }
}

#[test]
fn folding_in_a_user_of_training_finds_the_trained_vector() {
    let explicit = MatrixFactorization::new().factors(2).l2(2.0).iterations(300);
    let implicit = ImplicitFactors::new().factors(2).iterations(300);
    let cases: [(&dyn TasteLearner, _); 3] =
        [(&explicit, Feedback::Ratings), (&explicit, Feedback::Likes), (&implicit, Feedback::Implicit)];
    for (learner, feedback) in cases {
        let (pairs, run) = (pairs(60, 80, feedback), Run::new());
        let taste = learner.fit(Training::new(&pairs, feedback), &run).unwrap();
        for user in 0..60 {
            let folded = taste.fold_in(&Vec::from_iter(pairs.row(user)), &run).unwrap();
            assert!(folded.iter().zip(taste.users().row(user)).all(|(a, b)| (a - b).abs() < 0.01), "{feedback:?}");
        }
    }
}

#[test]
fn ease_is_a_ridge_regression_for_each_item_on_the_others() {
    let (pairs, size, target) = (pairs(300, 130, Feedback::Implicit), 130, 110);
    let (mut gram, mut weights) = (vec![0.0; size * size], vec![0.0; size]);
    for user in 0..pairs.users() {
        let has = Vec::from_iter(pairs.row(user).map(|pair| pair.0));
        for &item in has.iter().filter(|&&item| item != target) {
            weights[item] += f64::from(has.contains(&target));
            has.iter().filter(|&&other| other != target).for_each(|other| gram[item * size + other] += 1.0);
        }
    }
    gram.iter_mut().step_by(size + 1).for_each(|diagonal| *diagonal += 5.0);
    Cholesky::new(gram, size).unwrap().solve(&mut weights);
    let links = Ease::new().l2(5.0).fit(&pairs, &Run::new()).unwrap();
    let found: Vec<f64> = (0..size as u32).map(|item| links.score(&[item], target).unwrap().into()).collect();
    schuss_testing::assert_close(&found, &weights, 1e-4);
}

#[test]
fn lists_are_scored_as_by_hand() {
    let train = Interactions::from_triples(
        3,
        5,
        [(0, 0, 1.0), (1, 0, 1.0), (1, 1, 1.0), (2, 0, 1.0), (2, 1, 1.0), (2, 2, 1.0)],
    );
    let (train, held_out) = (train.unwrap(), Interactions::from_triples(3, 5, [(0, 2, 1.0), (0, 4, 1.0), (1, 2, 1.0)]));
    let model = Ranker::new(Taste::popularity(&train).unwrap(), train, Feedback::Implicit).unwrap();
    // The two users are offered items 1, 2 and 2, 3.
    let hits = Hits { k: 2, liked_from: 1.0, most_users: 9 };
    let scores = model.evaluate(&held_out.unwrap(), hits, &Run::new()).unwrap().scores;
    let second = 1.0 / 3.0_f64.log2();
    let found = [scores.precision, scores.recall, scores.ndcg, scores.coverage].map(Option::unwrap);
    schuss_testing::assert_close(&found, &[0.5, 0.75, (second / (1.0 + second) + 1.0) / 2.0, 0.6], 1e-12);
}

#[test]
fn a_retriever_narrows_the_candidates_but_lists_stay_full() {
    let (pairs, run) = (pairs(250, 1000, Feedback::Ratings), Run::new());
    let plain = ranker(&MatrixFactorization::new().factors(2).l2(2.0), &pairs, Feedback::Ratings, &run);
    let retriever = ImplicitFactors::new().factors(2).fit(Training::new(&pairs, Feedback::Ratings), &run).unwrap();
    let staged = Ranker::from_archive(&plain.clone().with_retriever(retriever).unwrap().to_archive(), 1000).unwrap();
    let popularity = |model: &Ranker| -> u32 {
        lists(model, 10, &run).concat().iter().map(|pair| model.item_counts()[pair.0]).sum()
    };
    assert!(popularity(&staged) > 2 * popularity(&plain));
    for wanted in [10, 600, 2000] {
        for (user, list) in lists(&staged, wanted, &run).iter().enumerate() {
            let has = pairs.of(user).0;
            assert_eq!(list.len(), wanted.min(1000 - has.len()));
            assert!(list.is_sorted_by(|a, b| a.1 >= b.1) && list.iter().all(|pair| !has.contains(&(pair.0 as u32))));
        }
    }
}
