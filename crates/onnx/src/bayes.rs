//! Naive Bayes.

use schuss_core::{Archive, Result};

use crate::answers::Answers;
use crate::models::ABSENT_CLASS;
use crate::tensor::Tensor;

pub fn answers<'g>(archive: &Archive, x: Tensor<'g>) -> Result<Answers<'g>> {
    let (priors, weights): (&[f64], &[f64]) = (archive.array("priors")?, archive.array("class_weights")?);
    let possible = Vec::from_iter((0..priors.len()).filter(|&class| priors[class] > 0.0 && weights[class] > 0.0));
    let (graph, width): (_, usize) = (x.graph, archive.field("inputs")?);
    // A table has a line for each column, with a number for each class that can occur.
    let table = |cell: &dyn Fn(usize, usize) -> f64| {
        graph.matrix_of([width, possible.len()], |column, at| cell(possible[at], column))
    };
    let of_classes = |of: &dyn Fn(usize) -> f64| graph.matrix_of([1, possible.len()], |_, at| of(possible[at]));
    let joint = if archive.has_array("means") {
        let (means, variances): (&[f64], &[f64]) = (archive.array("means")?, archive.array("variances")?);
        let varies =
            |column: usize| possible.iter().all(|class| variances[class * width + column] >= f64::MIN_POSITIVE);
        let sharpness =
            table(&|class, column| if varies(column) { (0.5 / variances[class * width + column]).sqrt() } else { 0.0 });
        let distances = (x.spread(2) - table(&|class, column| means[class * width + column])) * sharpness;
        let costs = distances * distances;
        let base = |class: usize| {
            (0..width)
                .filter(|&column| varies(column))
                .map(|column| -variances[class * width + column].ln() / 2.0)
                .sum()
        };
        of_classes(&base) - (costs - costs.reduce("ReduceMin", 2, true)).reduce("ReduceSum", 1, false)
    } else {
        let (counts, smoothing): (&[f64], f64) =
            (archive.array("counts")?, archive.field::<f64>("smoothing")?.max(1e-100));
        let yes = table(&|class, column| (counts[class * width + column] + smoothing).ln());
        match archive.field::<Option<f64>>("threshold")? {
            None => {
                let total =
                    |class: usize| counts[class * width..][..width].iter().sum::<f64>() + smoothing * width as f64;
                x.times(yes - of_classes(&|class| total(class).ln()))
            }
            Some(threshold) => {
                let no = table(&|class, column| {
                    ((weights[class] - counts[class * width + column]).max(0.0) + smoothing).ln()
                });
                let totals = of_classes(&|class| width as f64 * (weights[class] + 2.0 * smoothing).ln());
                x.count("Greater", threshold).times(yes) + x.count("LessOrEqual", threshold).times(no) - totals
            }
        }
    };
    let scores = (joint - joint.reduce("ReduceMax", 1, true) + of_classes(&|class| priors[class].ln()))
        .with("Max", ABSENT_CLASS);
    let places = (0..priors.len()).map(|class| possible.binary_search(&class).unwrap_or(possible.len()));
    let all = Tensor::beside(&[scores, x.zeros() + ABSENT_CLASS]).columns(places);
    Ok(Answers::of_scores(
        if priors.len() == 2 { all.columns([1]) - all.columns([0]) } else { all },
        Some(priors.len()),
    ))
}
