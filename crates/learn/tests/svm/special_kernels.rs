//! The spectrum kernel, precomputed kernels and a user's own.

use schuss_core::{Archive, Learner, Matrix, Model, Output, Params, Rng, Rows};
use schuss_learn::svm::{Kernel, KernelMachine, Svm};
use schuss_testing::assert_close;

use super::{everything, output, sample};

fn gaussian(a: &[f64], b: &[f64]) -> f64 {
    (-0.2 * a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>()).exp()
}

/// `rows` with their kernel against each of the `training` rows as features.
fn precomputed<'a>(rows: &Rows<'a>, training: &Rows<'_>, kernel: fn(&[f64], &[f64]) -> f64) -> Rows<'a> {
    let (own, others, width) = (rows.x().view().into_vec(), training.x().view().into_vec(), rows.x().columns());
    let values: Vec<f64> = own.chunks(width).flat_map(|a| others.chunks(width).map(|b| kernel(a, b))).collect();
    rows.with_features(Matrix::new(rows.len(), training.len(), values).unwrap()).unwrap()
}

fn reloaded(model: &KernelMachine) -> KernelMachine {
    KernelMachine::from_archive(&Archive::from_bytes(&model.to_archive().to_bytes().unwrap()).unwrap()).unwrap()
}

#[test]
fn a_supplied_gaussian_is_the_built_in_one() {
    for (count, classes) in [(900, 0), (150, 3)] {
        let (rows, test, svm) = (sample(count, classes, 1), sample(40, classes, 2), Svm::new().tolerance(1e-9));
        let expected = svm.clone().gamma(0.2).fit(&rows).unwrap();
        let own = svm.clone().with_kernel("bell", gaussian).fit(&rows).unwrap();
        assert_close(&everything(&own, &test), &everything(&expected, &test), 1e-6);

        let given = reloaded(&svm.kernel(Kernel::Precomputed).fit(&precomputed(&rows, &rows, gaussian)).unwrap());
        let found = output(&given, Output::Embedding, &precomputed(&test, &rows, gaussian));
        assert_close(&found, &output(&expected, Output::Embedding, &test), 1e-6);
    }
}

#[test]
fn saving_an_own_kernel_is_refused_by_name_also_inside_another_model() {
    let mut learner = Svm::new().with_kernel("bell", gaussian);
    assert!(learner.set("c", &2.0.into()).is_ok() && learner.set("gamma", &2.0.into()).is_err());
    let archive = learner.fit(&sample(30, 2, 1)).unwrap().to_archive();
    assert!(KernelMachine::from_archive(&archive).unwrap_err().message().contains("the kernel \"bell\""));
    let nested = Archive::new("outer").with_parts([Archive::new("inner").with_parts([archive])]);
    assert!(nested.to_bytes().unwrap_err().message().contains("the kernel \"bell\""));
}

#[test]
fn what_is_no_kernel_is_refused() {
    let rows = sample(30, 2, 1);
    assert!(Svm::new().kernel(Kernel::Precomputed).fit(&rows).unwrap_err().message().contains("square"));
    for wrong in [|a: &[f64], b: &[f64]| a[0] - b[1], |_: &[f64], _: &[f64]| f64::NAN] {
        let refusal = Svm::new().with_kernel("wrong", wrong).fit(&rows).unwrap_err();
        assert!(refusal.message().contains("finite and symmetric"));
    }
}

/// Sequences of up to 30 of four symbols, padded with zeros. Those of class 1 hold a motif.
fn sequences(count: usize, seed: u64) -> Rows<'static> {
    let mut rng = Rng::new(seed);
    let sequence = |row: usize| {
        let mut symbols: Vec<f64> = (0..20 + rng.below(11)).map(|_| 1.0 + rng.below(4) as f64).collect();
        if row % 2 == 1 {
            symbols[rng.below(12)..][..8].copy_from_slice(&[1.0, 1.0, 2.0, 4.0, 3.0, 3.0, 1.0, 4.0]);
        }
        symbols.resize(30, 0.0);
        symbols
    };
    let x = Matrix::new(count, 30, (0..count).flat_map(sequence).collect::<Vec<_>>()).unwrap();
    Rows::new(x).with_classes([0, 1].repeat(count / 2)).unwrap()
}

#[test]
fn the_spectrum_kernel_counts_shared_runs_and_finds_a_motif() {
    fn shared(a: &[f64], b: &[f64]) -> f64 {
        a.windows(5)
            .filter(|run| run[4] != 0.0)
            .map(|run| b.windows(5).filter(|other| *other == run).count() as f64)
            .sum()
    }
    let cosine = |a: &[f64], b: &[f64]| shared(a, b) / (shared(a, a) * shared(b, b)).sqrt();
    let (rows, test, svm) = (sequences(100, 1), sequences(60, 2), Svm::new().tolerance(1e-9).probabilities(false));
    let model = svm.clone().kernel(Kernel::Spectrum).run_length(5).fit(&rows).unwrap();
    let expected = svm.kernel(Kernel::Precomputed).fit(&precomputed(&rows, &rows, cosine)).unwrap();
    let scores = output(&model, Output::Scores, &test);
    assert_close(&scores, &output(&expected, Output::Scores, &precomputed(&test, &rows, cosine)), 1e-6);
    assert_eq!(output(&reloaded(&model), Output::Scores, &test), scores);
    assert!(super::accuracy(&model, &test) > 90.0);

    let short =
        Rows::new(Matrix::from_rows(&[[1.0, 2.0], [2.0, 0.0], [0.0, 0.0]])).with_classes(vec![0, 1, 0]).unwrap();
    let model = Svm::new().kernel(Kernel::Spectrum).c(10.0).fit(&short).unwrap();
    assert_eq!(model.predict(short.x()).unwrap(), [0.0, 1.0, 0.0]);
}
