//! Numbers replaced by look-up.

use schuss_core::{Archive, Error, Matrix, Model, Output, Result, Run};

use super::Levels;
use super::output::{map_cells, require_embedding};

/// The codes of the array `strangers`.
const REPLACED: u8 = 0;
const KEPT: u8 = 1;

/// Replaces each listed value of some columns by its code, and leaves the other columns as they are.
///
/// A value that is not listed becomes its column's default, or stays, or is an error.
#[derive(Clone, Debug)]
pub struct Recoding {
    levels: Levels,
    codes: Vec<f64>,
    strangers: Vec<u8>,
    defaults: Vec<f64>,
}

impl Recoding {
    /// The name of this model type in a model file.
    pub const KIND: &str = "recoding";

    /// Opens what [`Model::to_archive`] saved.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let (levels, codes) = (Levels::load(archive)?, archive.array("codes")?.to_vec());
        let (strangers, defaults) = (archive.array("strangers")?.to_vec(), archive.array("defaults")?.to_vec());
        let counted = codes.len() == levels.count() && [strangers.len(), defaults.len()] == [levels.columns().len(); 2];
        archive.require(counted, "the codes do not match the levels")?;
        Ok(Self { levels, codes, strangers, defaults })
    }

    /// `None` for a value that is refused.
    fn code(&self, column: usize, value: f64) -> Option<f64> {
        let Ok(slot) = self.levels.columns().binary_search(&(column as u32)) else { return Some(value) };
        match (self.levels.find(slot, value), self.strangers[slot]) {
            (Some(level), _) => Some(self.codes[level]),
            (None, REPLACED) => Some(self.defaults[slot]),
            (None, KEPT) => Some(value),
            (None, _) => None,
        }
    }
}

impl Model for Recoding {
    fn inputs(&self) -> usize {
        self.levels.inputs()
    }

    fn classes(&self) -> Option<usize> {
        None
    }

    fn compute(&self, want: Output, x: &Matrix<'_>, run: &Run) -> Result<Matrix<'static>> {
        require_embedding(want)?;
        let refused = std::sync::atomic::AtomicBool::new(false);
        let recoded = map_cells(x, self.codes.is_empty(), run, |column, value| {
            self.code(column, value).unwrap_or_else(|| {
                refused.store(true, std::sync::atomic::Ordering::Relaxed);
                value
            })
        });
        match refused.into_inner() {
            true => {
                Err(Error::data("a row has a category that training did not, and the model's encoder refuses those")
                    .with_help("fit the encoder so that it takes unknown categories"))
            }
            false => recoded,
        }
    }

    fn to_archive(&self) -> Archive {
        (self.levels.save(Archive::new(Self::KIND)))
            .with_array("codes", self.codes.clone())
            .with_array("strangers", self.strangers.clone())
            .with_array("defaults", self.defaults.clone())
    }
}
