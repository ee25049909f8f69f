//! A spam filter: e-mails become the stems that they hold, and a linear SVM weighs those.

use std::path::Path;

use schuss::curves::validation_curve;
use schuss::prelude::*;
use schuss::split::Splitter;
use schuss::text::email_words;
use schuss::validation::score;
use schuss::{Predictions, Result, Rng, plot};

const ANY: &str = "the to you and for this with our your now today please have will we are is on new time get more";
const WORK: &str = "meeting meetings agenda report draft reviewed thanks lunch budget minutes project notes attached";
const SPAM: &str = "winner prize free offer offers discount discounted guaranteed click cheap urgent bonus unsubscribe";

/// Mostly everyday words, with some of its own kind and a few of the other. Every fourth one is spam.
fn emails(count: usize, rng: &mut Rng) -> (Vec<String>, Vec<u32>) {
    let pick = |words: &'static str, rng: &mut Rng| words.split(' ').nth(rng.below(words.split(' ').count()));
    let email = |is_spam: bool| {
        let (own, other) = if is_spam { (SPAM, WORK) } else { (WORK, SPAM) };
        let word = |_| match rng.below(100) {
            0..4 if is_spam => format!("${}", 10 * rng.below(500)),
            4..7 if is_spam => format!("http://deal{}.example/", rng.below(1000)),
            0..20 => pick(own, rng).unwrap_or_default().to_owned(),
            20..23 => pick(other, rng).unwrap_or_default().to_owned(),
            _ => pick(ANY, rng).unwrap_or_default().to_owned(),
        };
        ((0..25).map(word).collect::<Vec<_>>().join(" "), u32::from(is_spam))
    };
    (0..count).map(|i| i % 4 == 0).map(email).unzip()
}

/// Returns the F1 on new e-mails, and the five stems that most suggest spam.
pub(crate) fn run(folder: &Path) -> Result<(f64, Vec<String>)> {
    let (mut rng, run) = (Rng::new(7), Run::new());
    let ((train_texts, train_labels), (test_texts, test_labels)) = (emails(400, &mut rng), emails(1000, &mut rng));

    // No two spams share a sum or a link, but all sums become one word, and so do all links.
    let sample = "Discounted offers! Win $250 at http://deal7.example/";
    println!("{sample}\n  is read as: {}", email_words(sample, false).join(" "));
    let (features, x) = Vectorizer::email().fit_texts(&train_texts, &run)?;
    let train = Rows::new(x).with_classes(train_labels)?;
    let test = Rows::new(features.transform_texts(&test_texts, &run)?).with_classes(test_labels)?;

    // Cross-validation chooses C, and only then are the test rows looked at.
    let (folds, choices) = (Splitter::of(&train).folds(5)?, [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0]);
    let curve = validation_curve(|c| Ok(LinearSvm::new().c(c)), &choices, &train, &folds, Metric::F1, &run)?;
    let points = Vec::from_iter(curve.iter().map(|measured| measured.point));
    let c = points.iter().fold(points[0], |a, &b| if b.validation > a.validation { b } else { a }).at;
    plot::validation_curve(points, "C", Metric::F1)?.titled("Choosing C").save(folder.join("spam.png"))?;
    let filter = LinearSvm::new().c(c).fit(&train)?;
    let f1 = score(&test, &Predictions::of(&filter, test.x(), &run)?, Metric::F1)?;
    println!("With C = {c}, the F1 for spam on new e-mails is {f1:.3}.");

    let mut weighed = Vec::from_iter(filter.coefficients().iter().zip(features.terms()));
    weighed.sort_by(|a, b| b.0.total_cmp(a.0));
    let telling = Vec::from_iter(weighed.iter().take(5).map(|(_, stem)| stem.to_string()));
    println!("The strongest signs of spam: {}", telling.join(", "));
    Ok((f1, telling))
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
