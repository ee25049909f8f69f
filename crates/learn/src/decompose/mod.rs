//! Describing rows by a few directions.

mod axes;
mod basis;
mod ica;
mod leading;
mod pca;
mod projection;
mod scatter;
mod subspace;
mod truncated_svd;
mod white;

pub use axes::Solver;
pub use ica::{Contrast, Extraction, FastIca};
pub use pca::Pca;
pub use projection::Projection;
use schuss_core::{Abilities, Error, Reach, Task};
pub use truncated_svd::TruncatedSvd;

/// What a learner of principal axes can do.
const ABILITIES: Abilities = Abilities {
    tasks: &[Task::Unsupervised],
    sparse: true,
    missing: false,
    categories: false,
    needs_scaling: true,
    weights_equal_copies: true,
    reach: Reach::Sums,
};

/// A projection hands on dense rows without gaps, whatever it was given.
fn abilities_before(own: Abilities, next: Abilities) -> Abilities {
    Abilities { sparse: own.sparse, ..own.then(next) }
}

fn overflow() -> Error {
    Error::data("the numbers are too large: their products are not finite").with_help("scale the columns")
}
