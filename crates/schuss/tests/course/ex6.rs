//! Exercise 6: support vector machines, and the spam filter.

use schuss::prelude::*;
use schuss::search::{grid, search};
use schuss::split::Fold;
use schuss::svm::{Kernel, Loss};
use schuss::text::{Words, email_words};
use schuss::{Output, Value};
use schuss_testing::shared_data;

use super::{answer, features_and_target, reproduces};

fn rows(file: &str) -> Option<Rows<'static>> {
    let (x, y) = features_and_target(file)?;
    Some(Rows::new(x).with_classes(y.iter().map(|&class| class as u32).collect::<Vec<_>>()).unwrap())
}

/// Each row's decision value, positive on its own side.
fn margins(model: &impl Model, rows: &Rows<'_>) -> Vec<f64> {
    let scores = model.apply(Output::Scores, rows.x(), &Run::new()).unwrap().into_vec();
    scores.iter().zip(rows.target().codes()).map(|(score, &class)| if class == 1 { *score } else { -score }).collect()
}

fn errors(model: &impl Model, rows: &Rows<'_>) -> f64 {
    margins(model, rows).iter().filter(|&&margin| margin <= 0.0).count() as f64
}

fn accuracy(model: &impl Model, rows: &Rows<'_>) -> f64 {
    100.0 - 100.0 * errors(model, rows) / rows.len() as f64
}

fn gaussian(sigma: f64) -> Svm {
    Svm::new().gamma(0.5 / (sigma * sigma)).probabilities(false)
}

fn linear(c: f64) -> LinearSvm {
    LinearSvm::new().loss(Loss::Hinge).c(c).probabilities(false)
}

fn vocabulary() -> Option<Vec<String>> {
    let file = std::fs::read_to_string(shared_data("course/ex6_vocab.csv")?).unwrap();
    Some(file.lines().skip(1).map(|line| line.split_once(',').unwrap().1.to_owned()).collect())
}

fn email(name: &str) -> String {
    std::fs::read_to_string(shared_data(&format!("course/ex6_{name}.txt")).unwrap()).unwrap()
}

#[test]
fn both_solvers_find_the_linear_boundary() {
    let Some(rows) = rows("ex6data1.csv") else { return };
    let [soft, hard] = [1.0, 100.0].map(|c| Svm::new().kernel(Kernel::Linear).c(c).fit(&rows).unwrap());
    reproduces("ex6.linear_training_errors", &[errors(&soft, &rows), errors(&hard, &rows)]);
    reproduces("ex6.linear_boundary", &[soft.intercepts(), &soft.planes().unwrap().view().into_vec()].concat());

    let [soft, hard] = [1.0, 100.0].map(|c| linear(c).fit(&rows).unwrap());
    reproduces("ex6.linear_training_errors", &[errors(&soft, &rows), errors(&hard, &rows)]);
    reproduces("ex6.linear_boundary", &[soft.intercepts(), soft.coefficients()].concat());
}

#[test]
fn the_gaussian_kernel_follows_the_curved_boundary() {
    let Some(rows) = rows("ex6data2.csv") else { return };
    reproduces("ex6.gaussian_train_accuracy", &[accuracy(&gaussian(0.1).fit(&rows).unwrap(), &rows)]);

    // Two rows with a hard margin each get the coefficient 1 / (1 − K).
    let two = Rows::new(Matrix::from_rows(&[[1.0, 2.0, 1.0], [0.0, 4.0, -1.0]])).with_classes(vec![0, 1]).unwrap();
    reproduces("ex6.gaussian_kernel", &[1.0 - 1.0 / gaussian(2.0).c(9.0).fit(&two).unwrap().dual_coefficients()[1]]);
}

#[test]
fn a_grid_search_chooses_c_and_sigma() {
    let (Some(train), Some(validation)) = (rows("ex6data3_train.csv"), rows("ex6data3_val.csv")) else { return };
    let count = train.len() + validation.len();
    let x = Matrix::new(count, 2, [train.x().view().into_vec(), validation.x().view().into_vec()].concat()).unwrap();
    let both = Rows::new(x).with_classes([train.target().codes(), validation.target().codes()].concat()).unwrap();
    let fold = Fold { train: (0..train.len()).collect(), validation: (train.len()..count).collect() };

    let steps = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0];
    let gammas = steps.map(|sigma: f64| Value::from(0.5 / (sigma * sigma)));
    let settings = grid(&[("c", steps.map(Value::from).to_vec()), ("gamma", gammas.to_vec())]);
    let found = search(&Svm::new(), settings, &both, &[fold], Metric::Accuracy, &Run::new()).unwrap();
    let sigma = steps[gammas.iter().position(|gamma| found.best.get("gamma").as_ref() == Some(gamma)).unwrap()];
    reproduces("ex6.best_c_sigma", &[found.best.get("c").unwrap().as_number().unwrap(), sigma]);
    reproduces("ex6.best_validation_accuracy", &[100.0 * found.score]);
}

#[test]
fn an_email_becomes_the_published_words() {
    let Some(vocabulary) = vocabulary() else { return };
    let text = email("emailSample1");
    let (features, x) = Vectorizer::email().vocabulary(Words(vocabulary)).fit_texts(&[&text], &Run::new()).unwrap();
    let columns = email_words(&text, false).into_iter().filter_map(|word| features.column(&word));
    reproduces("ex6.email_word_indices", &columns.map(|column| column as f64 + 1.0).collect::<Vec<_>>());
    reproduces("ex6.email_nonzero_features", &[x.into_vec().iter().sum()]);
}

#[test]
fn both_solvers_find_the_spam_filter() {
    let (Some(train), Some(test)) = (rows("ex6_spam_train.csv.gz"), rows("ex6_spam_test.csv.gz")) else { return };
    let presence = TfIdf::new().idf(false).norm(None).fit(&train).unwrap();
    let train = train.with_features(presence.transform(train.x()).unwrap()).unwrap();
    assert!(train.x().is_sparse());

    let model = Svm::new().kernel(Kernel::Linear).c(0.1).probabilities(false).fit(&train).unwrap();
    is_the_spam_filter(&model, &model.planes().unwrap().view().into_vec(), &train, &test);
    let model = linear(0.1).fit(&train).unwrap();
    is_the_spam_filter(&model, model.coefficients(), &train, &test);
}

fn is_the_spam_filter(model: &impl Model, weights: &[f64], train: &Rows<'_>, test: &Rows<'_>) {
    reproduces("ex6.spam_train_accuracy", &[accuracy(model, train)]);
    reproduces("ex6.spam_test_accuracy", &[accuracy(model, test)]);
    let hinge: f64 = margins(model, train).iter().map(|margin| (1.0 - margin).max(0.0)).sum();
    reproduces("ex6.spam_objective", &[weights.iter().map(|w| w * w / 2.0).sum::<f64>() + 0.1 * hinge]);

    let (vocabulary, top) = (vocabulary().unwrap(), answer("ex6.spam_top_words"));
    let mut words: Vec<_> = vocabulary.iter().zip(weights).collect();
    words.sort_by(|a, b| b.1.total_cmp(a.1));
    for (rank, (word, _)) in words[..15].iter().enumerate() {
        assert!(top["recomputed"].as_array().unwrap().iter().any(|other| other == *word), "{word}");
        assert!(rank >= 7 || top["published"][rank] == **word, "{word}");
    }

    let samples = ["emailSample1", "emailSample2", "spamSample1", "spamSample2"].map(email);
    let (_, x) = Vectorizer::email().vocabulary(Words(vocabulary)).fit_texts(&samples, &Run::new()).unwrap();
    assert_eq!(model.predict(&x).unwrap(), [0.0, 0.0, 1.0, 1.0]);
}
