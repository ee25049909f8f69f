//! Transformers against closed forms, and chains of them.

use schuss::features::{Family, FillWith, ScaleBy, Terms};
use schuss::prelude::*;
use schuss::search::{grid, search};
use schuss::split::Splitter;
use schuss::validation::cross_validate;
use schuss::{AnyLearner, AnyModel, Archive, Array, Rng, Value, WithTarget, catalogue};
use schuss_testing::assert_close;

use super::{houses, quiet};

const GAP: f64 = f64::NAN;

fn column(values: &[f64]) -> Rows<'static> {
    Rows::new(Matrix::new(values.len(), 1, values.to_vec()).unwrap())
}

fn fit_transform(learner: &impl Learner, rows: &Rows<'_>) -> Vec<f64> {
    learner.fit(rows).unwrap().transform(rows.x()).unwrap().into_vec()
}

fn sparse(x: &Matrix<'_>) -> Matrix<'static> {
    let (mut offsets, mut stored) = (vec![0], (Vec::new(), Vec::new()));
    for row in 0..x.rows() {
        stored.extend((0..x.columns()).map(|at| (at as u32, x.get(row, at))).filter(|cell| cell.1 != 0.0));
        offsets.push(stored.0.len());
    }
    Matrix::sparse(x.columns(), offsets, stored.0, stored.1).unwrap()
}

/// Gaps compare as a number that no test expects.
fn shown(x: Matrix<'_>) -> Vec<f64> {
    x.into_vec().into_iter().map(|value| if value.is_nan() { -77.0 } else { value }).collect()
}

/// Four columns of few different values, with many zeros and some gaps, and a target.
fn patchy(count: usize) -> Rows<'static> {
    let mut rng = Rng::new(1);
    let values: Vec<f64> = (0..4 * count).map(|_| [0.0, 0.0, 0.0, 1.0, 2.5, -4.0, 9.0, GAP][rng.below(8)]).collect();
    let numbers: Vec<f64> = (0..count).map(|_| rng.normal()).collect();
    Rows::new(Matrix::new(count, 4, values).unwrap()).with_numbers(numbers).unwrap()
}

/// Each transformer that takes gaps, with settings that are not its defaults.
fn variants() -> Vec<AnyLearner> {
    let scalers = [ScaleBy::ZScore, ScaleBy::Max, ScaleBy::Range, ScaleBy::Mean, ScaleBy::Robust]
        .into_iter()
        .flat_map(|method| [true, false].map(|centre| AnyLearner::new(Scaler::new().method(method).centre(centre))));
    let imputers = [FillWith::Mean, FillWith::Median, FillWith::MostFrequent, FillWith::Constant]
        .map(|method| AnyLearner::new(Imputer::new().method(method).value(3.0).flags(true)));
    let others = [
        AnyLearner::new(Power::new().standardise(false)),
        AnyLearner::new(OneHot::new().columns(vec![3, 1]).drop_first(true)),
        AnyLearner::new(TargetEncoder::new().columns(vec![0, 2])),
        AnyLearner::new(Chain::new(Imputer::new()).then(Polynomial::new().degree(3).least_degree(2).constant(true))),
        AnyLearner::new(Chain::new(Imputer::new()).then(Polynomial::new().degree(9).interactions_only(true))),
    ];
    scalers.chain(imputers).chain(others).collect()
}

#[test]
fn each_scaling_is_its_formula_and_gaps_stay() {
    let rows = column(&[-2.0, 0.0, GAP, 4.0, 6.0]);
    for (scaler, centre, spread) in [
        (Scaler::new(), 2.0, 10.0_f64.sqrt()),
        (Scaler::new().sample_variance(true), 2.0, (40.0_f64 / 3.0).sqrt()),
        (Scaler::new().method(ScaleBy::Max), 0.0, 6.0),
        (Scaler::new().method(ScaleBy::Range), -2.0, 8.0),
        (Scaler::new().method(ScaleBy::Mean), 2.0, 8.0),
        (Scaler::new().method(ScaleBy::Robust), 2.0, 5.0),
    ] {
        let model = scaler.fit(&rows).unwrap();
        assert_close(&[model.centres()[0], model.spreads()[0]], &[centre, spread], 1e-15);
        let scaled = model.transform(rows.x()).unwrap();
        assert_close(&[scaled.get(4, 0)], &[(6.0 - centre) / spread], 1e-15);
        assert_close(&shown(model.invert(&scaled, &quiet()).unwrap()), &shown(rows.x().view()), 1e-15);
    }
}

#[test]
fn scaling_is_right_at_any_offset_and_size_and_leaves_a_constant_undivided() {
    let signs = [-1.0, 1.0].repeat(500);
    for (offset, unit) in [(1e9, 1.0), (1e15, 8.0), (0.0, 1e-300), (0.0, 1e308)] {
        let values: Vec<f64> = signs.iter().map(|sign| offset + unit * sign).collect();
        assert_close(&fit_transform(&Scaler::new(), &column(&values)), &signs, 1e-12);
    }
    for values in [vec![0.1; 1000], [0.3, 0.1 + 0.2].repeat(9), vec![GAP; 3]] {
        assert_eq!(Scaler::new().fit(&column(&values)).unwrap().spreads(), [1.0]);
    }
    let shares = column(&[1.0, 2.0, 3.0, 90.0]).with_weights(vec![0.25; 4]).unwrap();
    assert_eq!(Scaler::new().method(ScaleBy::Robust).fit(&shares).unwrap().centres(), [2.5]);
}

#[test]
fn weights_equal_copies_and_sparse_equals_dense_with_gaps() {
    let rows = patchy(90);
    let copies = rows.take(&(0..90).flat_map(|row| vec![row; row % 4]).collect::<Vec<_>>());
    let weighted = rows.clone().with_weights((0..90).map(|row| f64::from(row % 4)).collect::<Vec<_>>()).unwrap();
    for learner in variants() {
        let expected = shown(learner.fit(&copies).unwrap().transform(rows.x()).unwrap());
        for x in [rows.x().view(), sparse(rows.x())] {
            let made = learner.fit(&weighted.with_features(x.view()).unwrap()).unwrap().transform(&x).unwrap();
            assert!(made.is_sparse() || !(x.is_sparse() && learner.abilities().sparse), "{learner}");
            assert_close(&shown(made), &expected, 1e-11);
        }
    }
}

#[test]
fn a_saved_transformer_gives_the_same_and_a_cut_array_is_refused() {
    let rows = patchy(40);
    for learner in variants() {
        let model = learner.fit(&rows).unwrap();
        let archive = Archive::from_bytes(&model.to_archive().to_bytes().unwrap()).unwrap();
        let made = |model: &AnyModel| shown(model.transform(rows.x()).unwrap());
        assert_eq!(made(&catalogue::open(&archive).unwrap()), made(&model));
        for (name, array) in archive.arrays() {
            let Array::F64(values) = array else { continue };
            assert!(catalogue::open(&archive.clone().with_array(name, values[1..].to_vec())).is_err(), "{name}");
        }
        let infinite = Matrix::from_rows(&[[0.0, 0.0, f64::INFINITY, 0.0]]);
        assert!(model.transform(&infinite).unwrap_err().message().contains("infinity at row 0, column 2"));
    }
}

#[test]
fn polynomial_terms_come_in_the_courses_order_and_have_a_limit() {
    let rows = Rows::new(Matrix::from_rows(&[[2.0, 3.0]]));
    let course = (0..=6).flat_map(|degree| (0..=degree).map(move |j| 2.0_f64.powi(degree - j) * 3.0_f64.powi(j)));
    assert_eq!(fit_transform(&Polynomial::new().degree(6).constant(true), &rows), course.collect::<Vec<_>>());

    let primes = Rows::new(Matrix::from_rows(&[[2.0, 3.0, 5.0]]));
    let terms = Polynomial::new().degree(5).least_degree(2).interactions_only(true).fit(&primes).unwrap();
    assert_eq!(terms.transform(primes.x()).unwrap().into_vec(), [6.0, 10.0, 15.0, 30.0]);
    assert_eq!(terms.factors(), [vec![0, 1], vec![0, 2], vec![1, 2], vec![0, 1, 2]]);

    let wide = Rows::new(Matrix::new(1, 1000, vec![1.0; 1000]).unwrap());
    assert!(Polynomial::new().degree(100).fit(&wide).unwrap_err().message().contains(&Terms::MOST.to_string()));
    let squares = Polynomial::new().fit(&wide).unwrap();
    assert!(squares.transform(&wide.x().take(&[0; 3000])).unwrap_err().message().contains("the limit"));
    assert!(terms.transform(&Matrix::from_rows(&[[1e200; 3]])).unwrap_err().message().contains("too large"));
}

#[test]
fn a_power_transform_finds_the_power_that_bent_a_gaussian() {
    let mut rng = Rng::new(2);
    let normal: Vec<f64> = (0..20_000).map(|_| rng.normal()).collect();
    let unbent =
        |z: &f64| if *z >= 0.0 { (0.5 * z + 1.0).powi(2) - 1.0 } else { 1.0 - (1.0 - 1.5 * z).powf(1.0 / 1.5) };
    for (method, values, power) in [
        (Family::YeoJohnson, normal.iter().map(unbent).collect::<Vec<_>>(), 0.5),
        (Family::BoxCox, normal.iter().map(|z| 1e-30 * z.exp()).collect(), 0.0),
        (Family::Log, normal.iter().map(|z| z.exp()).collect(), 0.0),
    ] {
        let rows = column(&values);
        let model = Power::new().method(method).fit(&rows).unwrap();
        assert!((model.powers()[0] - power).abs() < 0.03, "{:?}", model.powers());
        let made = model.transform(rows.x()).unwrap();
        assert_close(&model.invert(&made, &quiet()).unwrap().into_vec(), &values, 1e-12);
        assert_close(&made.into_vec(), &normal, 0.05);
    }
    let plain = Power::new().method(Family::Log).shift(1.0).standardise(false);
    assert_close(&fit_transform(&plain, &column(&[0.0, 9.0])), &[0.0, 10.0_f64.ln()], 1e-15);
    assert!(plain.fit(&column(&[1.0, -1.0])).unwrap_err().message().contains("row 1, column 0"));
}

#[test]
fn years_keep_their_order_and_their_inverse_under_a_large_power() {
    for (sign, skew, standardise) in [(1.0, 1.0, true), (1.0, -1.0, true), (-1.0, 1.0, true), (1.0, 1.0, false)] {
        let years = [0.0, 1.0, 2.0, 3.0, 5.0, 8.0, 30.0].map(|late| sign * (1990.0 + skew * late));
        let model = Power::new().standardise(standardise).fit(&column(&years)).unwrap();
        let made = model.transform(column(&years).x()).unwrap();
        assert_close(&model.invert(&made, &quiet()).unwrap().into_vec(), &years, 1e-7);
        assert!(made.into_vec().is_sorted_by(|a, b| sign * skew * (b - a) > 0.0));
        // Beyond zero, the curve goes on rising from where it was.
        let across = model.transform(&Matrix::from_rows(&[[-0.5], [0.0], [0.5]]));
        assert!(across.map_or_else(|error| error.message().contains("too large"), |x| x.into_vec().is_sorted()));
    }
}

#[test]
fn gaps_get_the_typical_value_and_a_category_the_commonest() {
    let rows = column(&[1.0, 1.0, GAP, 3.0, 11.0]);
    for (method, fill) in
        [(FillWith::Mean, 4.0), (FillWith::Median, 2.0), (FillWith::MostFrequent, 1.0), (FillWith::Constant, -5.0)]
    {
        assert_eq!(fit_transform(&Imputer::new().method(method).value(-5.0), &rows), [1.0, 1.0, fill, 3.0, 11.0]);
    }
    let chain = Chain::new(Imputer::new()).then(OneHot::new().drop_first(true));
    let indicators = [[0.0, 0.0], [0.0, 0.0], [0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
    assert_eq!(fit_transform(&chain, &rows.with_categorical(vec![0]).unwrap()), indicators.as_flattened());
}

#[test]
fn a_new_category_is_zeros_or_the_overall_mean() {
    let rows = column(&[5.0, 5.0, 7.0, GAP]).with_numbers(vec![1.0, 3.0, 8.0, 0.0]).unwrap();
    let (rows, new) = (rows.with_categorical(vec![0]).unwrap(), column(&[5.0, 6.0, GAP]));
    let indicators = OneHot::new().fit(&rows).unwrap().transform(new.x()).unwrap().into_vec();
    assert_eq!(indicators, [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    let means = TargetEncoder::new().smoothing(2.0).fit(&rows).unwrap().transform(new.x()).unwrap().into_vec();
    assert_close(&means, &[(4.0 + 6.0) / 4.0, 3.0, 6.0 / 3.0], 1e-15);
}

#[test]
fn target_encoding_tells_the_next_step_nothing_of_a_rows_own_target_or_group() {
    let mut rng = Rng::new(3);
    let noise: Vec<f64> = (0..500).flat_map(|_| [rng.normal(); 2]).collect();
    let pairs: Vec<u32> = (0..1000).map(|row| row / 2).collect();
    let ids = column(&pairs.iter().map(|&pair| pair.into()).collect::<Vec<_>>()).with_numbers(&noise[..]).unwrap();
    let rows = ids.with_categorical(vec![0]).unwrap().with_groups(pairs).unwrap();
    let encoder = TargetEncoder::new().smoothing(0.0);
    assert_close(&fit_transform(&encoder, &rows), &noise, 1e-15);

    let model = Chain::new(encoder).then(LinearRegression::new().l2(10.0)).fit(&rows).unwrap();
    let spread = model.predict(rows.x()).unwrap().iter().map(|y| y * y).sum::<f64>() / 1000.0;
    assert!(spread < 0.05, "the ids explain {spread} of pure noise");
}

#[test]
fn a_search_over_a_chain_finds_the_degree() {
    let mut rng = Rng::new(4);
    let x: Vec<f64> = (0..60).map(|_| rng.normal()).collect();
    let rows =
        column(&x).with_numbers(x.iter().map(|x| x.powi(3) - x + 0.1 * rng.normal()).collect::<Vec<_>>()).unwrap();
    let chain = Chain::new(Polynomial::new()).then(Scaler::new()).then(LinearRegression::new());
    let settings =
        grid(&[("degree", [1, 2, 3, 12].map(Value::Integer).to_vec()), ("l2", vec![1e3.into(), 0.0.into()])]);
    let folds = Splitter::of(&rows).folds(5).unwrap();
    let found = search(&AnyLearner::new(chain), settings, &rows, &folds, Metric::Rmse, &quiet()).unwrap();
    assert_eq!(found.best.to_string(), "chain degree=3");
}

#[test]
fn a_chain_refits_its_steps_in_each_fold() {
    let rows = column(&[0.0, 2.0, GAP, 100.0]).with_numbers(vec![0.0, 2.0, 0.0, 0.0]).unwrap();
    let fold = schuss::split::Fold { train: vec![0, 1], validation: vec![2] };
    let chain = Chain::new(Imputer::new()).then(LinearRegression::new());
    let validated = cross_validate(&chain, &rows, &[fold], &quiet()).unwrap();
    assert_close(&[validated.score(&rows, Metric::Rmse).unwrap()], &[1.0], 1e-12);
}

#[test]
fn a_chains_shared_names_need_their_step_and_its_abilities_follow_the_steps() {
    let mut chain = Chain::new(Imputer::new()).then(Scaler::new()).then(Scaler::new()).then(LinearRegression::new());
    let help = chain.set("method", &"max".into()).unwrap_err().help().unwrap().to_owned();
    assert_eq!(help, r#"choose from "impute.method", "scale.method", "scale_2.method""#);
    chain.set("scale_2.method", &"max".into()).unwrap();
    chain.set("least_squares.l2", &2.0.into()).unwrap();
    assert_eq!(AnyLearner::new(chain.clone()).to_string(), "chain scale_2.method=max l2=2");
    assert!(chain.abilities().missing && !chain.abilities().categories);
    assert!(!Chain::new(Scaler::new()).then(LinearRegression::new()).abilities().missing);
}

#[test]
fn a_chain_learns_from_a_table_and_is_saved_with_it() {
    let (train, test) = houses(400, 1).target("price").unwrap().split(0.2).unwrap();
    let chain = Chain::new(Imputer::new()).then(TargetEncoder::new()).then(Scaler::new()).then(LinearRegression::new());
    let (model, folder) = (chain.fit(&train).unwrap(), tempfile::tempdir().unwrap());
    model.save(folder.path().join("chain.schuss")).unwrap();
    let scores = schuss::load(folder.path().join("chain.schuss")).unwrap().evaluate(&test).unwrap().to_string();
    assert_eq!(scores, model.evaluate(&test).unwrap().to_string());
    let folds = Splitter::of(&train).folds(3).unwrap();
    assert!(cross_validate(&chain, &train, &folds, &quiet()).unwrap().score(&train, Metric::R2).unwrap() > 0.9);
}
