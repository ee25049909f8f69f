//! A model file that is well formed but inconsistent is refused, or else works without a crash.

mod trial;

use std::panic::{AssertUnwindSafe, catch_unwind};

use schuss::Rng;

use self::trial::{alter, open_and_use, rows, saved_models};

#[test]
fn an_altered_model_is_refused_or_usable() {
    let (rows, mut refused, mut tried, mut crashed) = (rows(), 0, 0, Vec::new());
    for (name, archive) in saved_models().into_iter().filter(|(_, archive)| archive.kind() != "python_only") {
        open_and_use(&archive, &rows).unwrap_or_else(|error| panic!("{name}: {error}"));
        for seed in 0..100 {
            let mut rng = Rng::new(seed);
            let altered = alter(&archive, &mut |count| rng.below(count));
            match catch_unwind(AssertUnwindSafe(|| open_and_use(&altered, &rows))) {
                Ok(opened) => (refused, tried) = (refused + usize::from(opened.is_err()), tried + 1),
                Err(_) => crashed.push(format!("{name} with seed {seed}")),
            }
        }
    }
    assert!(crashed.is_empty(), "{crashed:?}");
    assert!((tried / 10..tried * 9 / 10).contains(&refused), "{refused} of {tried} were refused");
}
