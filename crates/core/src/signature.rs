//! What the columns and classes of a matrix's model stand for.

use serde::{Deserialize, Serialize};

use crate::{Archive, Model, Result};

/// The names that a model over a matrix was fitted with. A model file holds it in the field `signature`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Signature {
    /// Each column's name; none if columns go by position.
    pub names: Vec<String>,
    /// For each column of labels, its number and its labels. The model takes a label's position there,
    /// -1 for another label, and NaN for a gap.
    pub levels: Vec<(usize, Vec<String>)>,
    /// Whether the model takes one text for each row, in place of columns.
    pub text: bool,
    /// Each class's label; none if classes go by number.
    pub classes: Vec<String>,
    /// Whether those labels are whole numbers.
    pub whole_classes: bool,
}

impl Signature {
    /// The name of the field.
    pub const FIELD: &str = "signature";

    /// The signature that an archive holds for its `model`, or else the default.
    pub fn of(archive: &Archive, model: &dyn Model) -> Result<Self> {
        let own = archive.field::<Option<Self>>(Self::FIELD)?.unwrap_or_default();
        let width = own.width(model);
        let fits = [0, width].contains(&own.names.len())
            && own.levels.iter().all(|(column, _)| *column < width)
            && [0, model.classes().unwrap_or(0)].contains(&own.classes.len());
        archive.require(fits, "its names do not match its columns and classes")?;
        Ok(own)
    }

    /// The number of columns that a table must supply to the model.
    pub fn width(&self, model: &dyn Model) -> usize {
        if self.text { 1 } else { model.inputs() }
    }

    /// The labels of a column, unless it holds numbers.
    pub fn levels_of(&self, column: usize) -> Option<&[String]> {
        self.levels.iter().find(|(own, _)| *own == column).map(|(_, levels)| &levels[..])
    }
}
