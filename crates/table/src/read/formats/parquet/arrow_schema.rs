//! The Arrow schema that pandas, Polars and others put in a Parquet file. Only it tells a duration from an integer.

use base64::prelude::{BASE64_STANDARD, Engine};

/// The bytes before a message: a marker and a length.
const PREFIX: usize = 8;
/// The slots of `Message.header`, `Schema.fields`, `Field.type` and `Duration.unit`.
const HEADER: usize = 2;
const FIELDS: usize = 1;
const TYPE: usize = 3;
const UNIT: usize = 0;
/// The tag of `Duration` in the union `Type`.
const DURATION: u8 = 18;

/// A message in the FlatBuffers format. Whatever is damaged counts as absent.
pub(super) struct ArrowSchema(Vec<u8>);

impl ArrowSchema {
    pub fn from_base_64(text: &str) -> Self {
        Self(BASE64_STANDARD.decode(text).unwrap_or_default())
    }

    /// How many of its steps make a second, if the outermost field of this number holds durations.
    pub fn steps_in_a_second(&self, field: usize) -> Option<f64> {
        let schema = self.follow(self.slot(self.follow(PREFIX)?, HEADER)?)?;
        let fields = self.follow(self.slot(schema, FIELDS)?)?;
        self.number::<4>(fields).filter(|&count| field < count)?;
        let field = self.follow(fields + 4 + 4 * field)?;
        // A union's tag has the slot before its value.
        self.0.get(self.slot(field, TYPE - 1)?).filter(|&&tag| tag == DURATION)?;
        let duration = self.follow(self.slot(field, TYPE)?)?;
        let unit = self.slot(duration, UNIT).map_or(Some(1), |at| self.number::<2>(at))?;
        [1.0, 1e3, 1e6, 1e9].get(unit).copied()
    }

    fn number<const BYTES: usize>(&self, at: usize) -> Option<usize> {
        let bytes = self.0.get(at..)?.first_chunk::<BYTES>()?;
        Some(bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// Where the offset at this place leads.
    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(self.number::<4>(at)?)
    }

    /// Where a table has the value of a slot, unless that is the default.
    fn slot(&self, table: usize, slot: usize) -> Option<usize> {
        let layout = table.checked_add_signed((self.number::<4>(table)? as i32 as isize).checked_neg()?)?;
        self.number::<2>(layout).filter(|&size| 4 + 2 * slot < size)?;
        self.number::<2>(layout + 4 + 2 * slot).filter(|&offset| offset > 0).map(|offset| table + offset)
    }
}
