//! Regularisation: polynomial terms let a boundary bend, and the penalty λ says how far.

use std::path::Path;

use schuss::plot::{self, Figure};
use schuss::prelude::*;
use schuss::validation::score;
use schuss::{Predictions, Result, Rng};

/// Microchips pass if two measurements are both near zero, though there is some luck in it.
fn chips(count: usize, rng: &mut Rng) -> Result<Rows<'static>> {
    let tests: Vec<_> = (0..count).map(|_| [2.0 * rng.uniform() - 1.0, 2.0 * rng.uniform() - 1.0]).collect();
    let passes = |&[a, b]: &[f64; 2]| u32::from((a + 0.3 * b).hypot(b) + 0.13 * rng.normal() < 0.75);
    Rows::new(Matrix::from_rows(&tests)).with_classes(Vec::from_iter(tests.iter().map(passes)))
}

/// Returns the accuracy on training rows and on new ones, for a small, a fitting and a large λ.
pub(crate) fn run(folder: &Path) -> Result<Vec<[f64; 2]>> {
    let (mut rng, names) = (Rng::new(4), ["fails", "passes"]);
    let (train, test) = (chips(120, &mut rng)?, chips(2000, &mut rng)?);

    let (mut accuracies, mut panels) = (Vec::new(), Vec::new());
    for (lambda, verdict) in [(1e-6, "overfits"), (0.3, "about right"), (150.0, "underfits")] {
        let learner = Chain::new(Polynomial::new().degree(6)).then(LogisticRegression::new().l2(lambda));
        let model = learner.fit(&train)?;
        let accuracy = |rows: &Rows| score(rows, &Predictions::of(&model, rows.x(), &Run::new())?, Metric::Accuracy);
        let (seen, new) = (accuracy(&train)?, accuracy(&test)?);
        println!("λ = {lambda:<8}  accuracy {seen:.3} on training rows, {new:.3} on new ones: {verdict}");
        accuracies.push([seen, new]);
        panels.push(plot::boundary(&model, &train, &names)?.sized(380, 360).titled(format!("λ = {lambda}: {verdict}")));
    }
    Figure::row(panels).save(folder.join("boundaries.png"))?;

    // An SVM's C works as 1 / λ: the larger it is, the narrower the margin and the fewer rows hold it up.
    let mut panels = Vec::new();
    for c in [1.0, 100.0] {
        let machine = Svm::new().c(c).fit(&train)?;
        println!("An SVM with C = {c} has {} support vectors.", machine.support_vectors().rows());
        panels
            .push(plot::margins(&machine, &train, &names)?.sized(520, 460).titled(format!("Gaussian kernel, C = {c}")));
    }
    Figure::row(panels).save(folder.join("boundaries_margins.png"))?;
    Ok(accuracies)
}

fn main() -> Result<()> {
    run(Path::new(&std::env::args_os().nth(1).unwrap_or_default())).map(drop)
}
