//! Runs every example and checks what it teaches, and tests the plots that the examples draw.

// Each example brings its own `main`.
#![expect(dead_code)]

#[path = "../../examples/bias_variance.rs"]
mod bias_variance;
#[path = "../../examples/boundaries.rs"]
mod boundaries;
#[path = "../../examples/cart_pole.rs"]
mod cart_pole;
#[path = "../../examples/checkers/main.rs"]
mod checkers;
#[path = "../../examples/cocktail_party.rs"]
mod cocktail_party;
#[path = "../../examples/communities.rs"]
mod communities;
#[path = "../../examples/digits.rs"]
mod digits;
#[path = "../../examples/faces.rs"]
mod faces;
#[path = "../../examples/house_prices.rs"]
mod house_prices;
#[path = "../../examples/learning_rates.rs"]
mod learning_rates;
#[path = "../../examples/logic_gates.rs"]
mod logic_gates;
#[path = "../../examples/palette.rs"]
mod palette;
#[path = "../../examples/penguins.rs"]
mod penguins;
#[path = "../../examples/rover.rs"]
mod rover;
#[path = "../../examples/servers.rs"]
mod servers;
#[path = "../../examples/spam.rs"]
mod spam;
#[path = "../../examples/t_shirts.rs"]
mod t_shirts;
#[path = "../../examples/tumours.rs"]
mod tumours;

mod agents;
mod plots;

use std::path::Path;

/// What an example finds, once it has written so many pictures.
fn finding<T>(example: fn(&Path) -> schuss::Result<T>, pictures: usize) -> T {
    let folder = tempfile::tempdir().unwrap();
    let found = example(folder.path()).unwrap();
    let files: Vec<_> =
        folder.path().read_dir().unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    assert!(files.len() == pictures && files.iter().all(|bytes| bytes.starts_with(b"\x89PNG")));
    found
}

#[test]
fn descent_and_the_normal_equation_find_the_true_prices() {
    let house_prices::Lines { descent, exact } = finding(house_prices::run, 2);
    assert!((descent[0] - exact[0]).abs() < 0.01 && (descent[1] - exact[1]).abs() < 0.01);
    assert!((exact[0] - 80.0).abs() < 25.0 && (exact[1] - 200.0).abs() < 15.0);
}

#[test]
fn descent_finishes_only_on_scaled_features() {
    let learning_rates::Costs { raw, scaled, least, divergence } = finding(learning_rates::run, 2);
    assert!(scaled < 1.0001 * least && raw > 3.0 * least);
    assert!(divergence.contains("learning rate"), "{divergence}");
}

#[test]
fn a_thresholded_line_makes_more_mistakes_than_logistic_regression() {
    let tumours::Mistakes { line, logistic } = finding(tumours::run, 2);
    assert!(logistic <= 10 && line > 2 * logistic);
}

#[test]
fn a_middling_penalty_is_best_on_new_rows_and_the_least_on_training_rows() {
    let [small, middling, large] = finding(boundaries::run, 2)[..] else { panic!("three penalties") };
    assert!(small[0] > middling[0] && middling[1] > small[1] + 0.02 && middling[1] > large[1] + 0.05);
}

#[test]
fn networks_compute_and_and_xnor() {
    let xnor = [1.0, 0.0, 0.0, 1.0];
    assert_eq!(finding(logic_gates::run, 1), [[0.0, 0.0, 0.0, 1.0], xnor, xnor]);
}

#[test]
fn a_network_reads_digits_better_than_one_vs_all() {
    let [one_vs_all, network] = finding(digits::run, 3);
    assert!(one_vs_all > 0.8 && network > 0.94 && network > one_vs_all + 0.02);
}

#[test]
fn validation_finds_the_cubic_and_rows_help_only_the_rich_model() {
    let bias_variance::Curves { degree, lambda, simple, rich } = finding(bias_variance::run, 2);
    assert!((3.0..=5.0).contains(&degree.at) && (1e-5..10.0).contains(&lambda.at));
    assert!(simple[7].validation > 0.9 * simple[0].validation && simple[7].training > 0.6);
    assert!(rich[7].validation < 0.8 * rich[0].validation && rich[7].validation < 0.34);
}

#[test]
fn sums_of_money_and_links_give_spam_away() {
    let (f1, telling) = finding(spam::run, 1);
    assert!(f1 > 0.9 && ["dollarnumb", "httpaddr"].iter().all(|&stem| telling.iter().any(|own| own == stem)));
}

#[test]
fn a_small_tree_tells_penguins_apart() {
    assert!(finding(penguins::run, 1) > 0.93);
}

#[test]
fn a_few_components_describe_faces_and_leave_out_noise() {
    let (kept, [noisy, denoised]) = finding(faces::run, 3);
    assert!((4..20).contains(&kept) && denoised < noisy / 3.0, "{kept} components, from {noisy} to {denoised}");
}

#[test]
fn ica_separates_sounds_that_pca_leaves_mixed() {
    let [principal, independent] = finding(cocktail_party::run, 2);
    assert!(principal < 0.9 && independent > 0.999, "{principal} and {independent}");
}

#[test]
fn only_a_multivariate_gaussian_sees_servers_that_are_stuck() {
    let [each_feature, multivariate] = finding(servers::run, 1);
    assert!((0.5..0.7).contains(&each_feature) && multivariate > 0.9, "{each_feature} and {multivariate}");
}

#[test]
fn each_further_size_helps_less() {
    let [one, three, five] = finding(t_shirts::run, 1);
    assert!(five < three && one - three > 2.0 * (three - five), "{one}, {three} and {five}");
}

#[test]
fn friendships_give_the_clubs_away() {
    assert!(finding(communities::run, 1) > 0.95);
}

#[test]
fn sixteen_colours_keep_a_picture_in_a_sixth_of_its_bits() {
    let [few, many] = finding(palette::run, 1)[..] else { panic!("two palettes") };
    assert!(many[0] > 5.5 && few[0] > 11.0 && many[1] < 10.0 && few[1] > 2.0 * many[1], "{few:?} and {many:?}");
}
