//! Learning from tables: preprocessing, copies, explanations and the saved model.

use schuss::prelude::*;
use schuss::table::{Column, Table};
use schuss::{AnyLearner, Output, Rng, Saved, Task};
use schuss_testing::assert_close;

use super::{CITIES, houses, quiet};

fn reloaded(model: &schuss::TableModel) -> schuss::TableModel {
    match Saved::from_archive(&schuss::Archive::from_bytes(&model.to_archive().to_bytes().unwrap()).unwrap()).unwrap() {
        Saved::Table(model) => *model,
        Saved::Matrix(_) => panic!("a table's model came back as a matrix's"),
    }
}

#[test]
fn unlike_learners_use_every_kind_of_column_and_survive_their_file() {
    let (train, test) = houses(600, 1).without("band").unwrap().target("price").unwrap().split(0.2).unwrap();
    let learners = [
        AnyLearner::new(LinearRegression::new().l2(1.0)),
        AnyLearner::new(GradientBoosting::new()),
        AnyLearner::new(Svm::new().c(10.0)),
    ];
    for learner in learners {
        let model = learner.fit(&train).unwrap();
        // Without the advert alone, the error would be over 13.
        assert!(model.evaluate(&test).unwrap().get(Metric::Rmse) < Some(12.0), "{learner}");
        assert_eq!(reloaded(&model).predict(test.features()).unwrap(), model.predict(test.features()).unwrap());
    }
    let cities = houses(90, 2).retain(|column| column.name() == "city");
    let distances = reloaded(&KMeans::new().clusters(3).fit(&cities.unlabelled()).unwrap()).apply(
        Output::Embedding,
        &cities,
        &quiet(),
    );
    let mut first = distances.unwrap().into_vec()[..3].to_vec();
    first.sort_by(f64::total_cmp);
    assert_close(&first, &[0.0, 2.0_f64.sqrt(), 2.0_f64.sqrt()], 1e-7);
}

#[test]
fn least_squares_on_a_table_is_exact_and_gives_an_unseen_category_the_average() {
    let table = |areas: Vec<f64>, cities: Vec<&str>| {
        Table::new("t", vec![Column::numbers("area", areas), Column::categories("city", cities)]).unwrap()
    };
    let prices = (0..30).map(|i| 2.0 * (i * i) as f64 + CITIES[i % 3].1).collect();
    let train = table((0..30).map(|i| f64::from(i * i)).collect(), (0..30).map(|i| CITIES[i % 3].0).collect());
    let model = LinearRegression::new()
        .fit(&train.with_column(Column::numbers("price", prices)).unwrap().target("price").unwrap())
        .unwrap();
    assert_close(
        model.predict(&table(vec![1e5, 0.0], vec!["Köln", "Aarau"])).unwrap().values(),
        &[200_040.0, 10.0 / 3.0],
        1e-12,
    );
}

#[test]
fn target_encoding_does_not_let_a_model_read_its_own_answers() {
    let mut rng = Rng::new(3);
    let names: Vec<String> = (0..1000).map(|_| format!("level {}", rng.below(600))).collect();
    let columns = vec![
        Column::categories("name", names.iter().map(String::as_str)),
        Column::numbers("y", (0..1000).map(|_| rng.normal()).collect()),
    ];
    let model =
        GradientBoosting::new().rounds(30).fit(&Table::new("t", columns).unwrap().target("y").unwrap()).unwrap();
    let costs = &model.members().next().unwrap().2[0].history().unwrap().training;
    assert!(costs[30] > 0.8 * costs[0], "noise was fitted from {} down to {}", costs[0], costs[30]);
}

#[test]
fn copies_stay_together_but_rows_that_are_alike_by_chance_do_not() {
    let repeated = houses(100, 4).take(&(0..300).map(|row| row % 100).collect::<Vec<_>>());
    for target in ["price", "band"] {
        let (train, test) = repeated.target(target).unwrap().split(0.3).unwrap();
        assert!(train.origins().iter().all(|a| test.origins().iter().all(|b| a % 100 != b % 100)));
    }
    let few_values = houses(1000, 5).retain(|column| ["city", "advert", "floors", "band"].contains(&column.name()));
    assert_eq!(few_values.target("band").unwrap().groups(), None);
}

#[test]
fn the_column_decides_the_task() {
    let task = |counts: &[usize]| {
        let y: Vec<f64> = counts.iter().enumerate().flat_map(|(value, &count)| vec![value as f64; count]).collect();
        Table::new("t", vec![Column::numbers("y", y)]).unwrap().target("y").unwrap().outcome().unwrap().task()
    };
    assert_eq!([task(&[90, 5]), task(&[60, 20, 9]), task(&[50; 10])], [Task::Classification; 3]);
    assert_eq!([task(&[5, 40, 300, 400, 150, 20]), task(&[1; 30])], [Task::Regression; 2]);
}

#[test]
fn effects_add_up_to_each_number_or_log_odds() {
    let table = houses(240, 6);
    let two_bands = table
        .column("band")
        .map(|band| (0..240).map(|row| band.text(row).replace("middle", "low")).collect::<Vec<_>>())
        .unwrap();
    let two_bands =
        table.clone().with_column(Column::categories("band", two_bands.iter().map(String::as_str))).unwrap();
    let cases = [
        (table.clone().without("band"), "price"),
        (table.without("price"), "band"),
        (two_bands.without("price"), "band"),
    ];
    for (table, target) in cases {
        let data = table.unwrap().target(target).unwrap();
        let linear = if target == "price" {
            AnyLearner::new(LinearRegression::new().l2(1.0))
        } else {
            AnyLearner::new(LogisticRegression::new())
        };
        let trees = [
            AnyLearner::new(GradientBoosting::new().rounds(20)),
            AnyLearner::new(RandomForest::new().trees(10).smoothing(0.5)),
        ];
        let mut pipelines: Vec<_> = [linear, AnyLearner::new(Svm::new())]
            .into_iter()
            .chain(trees)
            .map(|l| (0.25, schuss::Pipeline::new(l)))
            .collect();
        pipelines[2].1.log_target = target == "price";
        let model = schuss::TableModel::new(schuss::Blend { members: pipelines }.fit(&data, &quiet()).unwrap(), &data);
        let rows = data.features().take(&[0, 1, 2, 3, 4, 5, 6, 7]);
        let (explanation, predictions) = (model.explain(&rows, &quiet()).unwrap(), model.predict(&rows).unwrap());
        for row in 0..8 {
            let class = if model.classes().len() == 2 { model.threshold().positive } else { predictions.class(row) };
            let value = predictions.row(row)[class];
            let expected = if target == "price" { value } else { (value / (1.0 - value)).ln() };
            assert!(
                (explanation.base(row) + explanation.effects(row).iter().sum::<f64>() - expected).abs() < 1e-7,
                "{target}, row {row}"
            );
        }
    }
}

#[test]
fn a_linear_models_effect_is_its_slope_times_the_distance_from_the_mean() {
    let columns = vec![
        Column::numbers("a", vec![0.0, 1.0, 2.0, 5.0]),
        Column::numbers("b", vec![1.0, 0.0, 3.0, 0.0]),
        Column::numbers("y", vec![-1.0, 3.0, 3.0, 15.0]),
    ];
    let table = Table::new("t", columns).unwrap();
    let explanation =
        LinearRegression::new().fit(&table.target("y").unwrap()).unwrap().explain(&table, &quiet()).unwrap();
    assert_close(&[explanation.effects(3), &[explanation.base(3)]].concat(), &[3.0 * 3.0, 1.0, 5.0], 1e-12);
}
