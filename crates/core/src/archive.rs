//! A model as named arrays, apart from its Rust type.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// The field that counts the attachments.
const ATTACHMENTS: &str = "further_models";

/// A flat array of numbers.
#[derive(Clone, Debug, PartialEq)]
pub enum Array {
    /// Double-precision numbers.
    F64(Vec<f64>),
    /// Single-precision numbers.
    F32(Vec<f32>),
    /// Indices and counts.
    U32(Vec<u32>),
    /// Flags and bit sets.
    U8(Vec<u8>),
}

/// A type of number that an [`Array`] holds.
pub trait Element: Sized {
    /// Wraps numbers of this type.
    fn wrap(values: Vec<Self>) -> Array;
    /// The numbers, if they have this type.
    fn peek(array: &Array) -> Option<&[Self]>;
}

macro_rules! elements {
    ($($type:ty => $variant:ident),*) => {$(
        impl Element for $type {
            fn wrap(values: Vec<Self>) -> Array {
                Array::$variant(values)
            }

            fn peek(array: &Array) -> Option<&[Self]> {
                if let Array::$variant(values) = array { Some(values) } else { None }
            }
        }
    )*};
}
elements!(f64 => F64, f32 => F32, u32 => U32, u8 => U8);

/// What a model saves: its type's name, small JSON fields, arrays, and the archives of its parts.
///
/// Learnt numbers belong in arrays, which keep every bit. A loader must check whatever it relies
/// on, with [`require`](Self::require), since a file may be well formed and still inconsistent.
#[derive(Clone, Debug, PartialEq)]
pub struct Archive {
    pub(crate) kind: String,
    pub(crate) fields: serde_json::Map<String, serde_json::Value>,
    pub(crate) arrays: BTreeMap<String, Array>,
    pub(crate) parts: Vec<Archive>,
    pub(crate) refusal: Option<String>,
}

impl Archive {
    /// An empty archive for a model of the type called `kind`.
    pub fn new(kind: &str) -> Self {
        let (fields, arrays, parts) = Default::default();
        Self { kind: kind.to_owned(), fields, arrays, parts, refusal: None }
    }

    /// Marks the model as holding `code` (such as `the kernel "mine"`), which no file can. Writing
    /// this archive, or any that has it as a part, is then an error that names the code.
    #[must_use]
    pub fn with_refusal(mut self, code: impl Into<String>) -> Self {
        self.refusal = Some(code.into());
        self
    }

    /// Fails if this archive or any of its parts has a [refusal](Self::with_refusal).
    pub fn require_savable(&self) -> Result<()> {
        match &self.refusal {
            Some(code) => {
                Err(Error::usage(format!("cannot save the model: {code} is code, and a model file holds none"))
                    .with_help("use a built-in one, or train the model again where it is needed"))
            }
            None => self.parts.iter().try_for_each(Self::require_savable),
        }
    }

    /// Adds a field.
    ///
    /// # Panics
    /// If `value` has no JSON form, such as a map whose keys are not text.
    #[must_use]
    pub fn with_field(mut self, name: &str, value: impl Serialize) -> Self {
        self.fields.insert(name.to_owned(), serde_json::to_value(value).expect("a field has a JSON form"));
        self
    }

    /// Adds an array.
    #[must_use]
    pub fn with_array<T: Element>(mut self, name: &str, values: Vec<T>) -> Self {
        self.arrays.insert(name.to_owned(), T::wrap(values));
        self
    }

    /// Adds parts after those that it has.
    #[must_use]
    pub fn with_parts(mut self, parts: impl IntoIterator<Item = Archive>) -> Self {
        self.parts.extend(parts);
        self
    }

    /// The name of the model's type.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// One field.
    pub fn field<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self.fields.get(name).unwrap_or(&serde_json::Value::Null);
        T::deserialize(value).map_err(|cause| self.inconsistent(&format!("field {name:?}: {cause}")))
    }

    /// Every field.
    pub fn fields(&self) -> &serde_json::Map<String, serde_json::Value> {
        &self.fields
    }

    /// One array.
    pub fn array<T: Element>(&self, name: &str) -> Result<&[T]> {
        let found = self.arrays.get(name).and_then(T::peek);
        found.ok_or_else(|| self.inconsistent(&format!("array {name:?} is absent or of the wrong type")))
    }

    /// Whether it has an array of this name.
    pub fn has_array(&self, name: &str) -> bool {
        self.arrays.contains_key(name)
    }

    /// One array, which must hold exactly `len` finite numbers.
    pub fn finite(&self, name: &str, len: usize) -> Result<&[f64]> {
        let values: &[f64] = self.array(name)?;
        let sound = values.len() == len && values.iter().all(|value| value.is_finite());
        self.require(sound, &format!("array {name:?} should hold {len} finite numbers"))?;
        Ok(values)
    }

    /// Every array, by name.
    pub fn arrays(&self) -> &BTreeMap<String, Array> {
        &self.arrays
    }

    /// The parts, in the order they were added.
    pub fn parts(&self) -> &[Archive] {
        let attached = self.fields.get(ATTACHMENTS).and_then(serde_json::Value::as_u64).unwrap_or(0);
        &self.parts[..self.parts.len().saturating_sub(attached as usize)]
    }

    /// Adds, last of all, parts that are no parts of the model: those of a Python estimator that holds it.
    #[must_use]
    pub fn with_attachments(self, attachments: Vec<Archive>) -> Self {
        self.with_field(ATTACHMENTS, attachments.len()).with_parts(attachments)
    }

    /// The parts that were [attached](Self::with_attachments).
    pub fn attachments(&self) -> &[Archive] {
        &self.parts[self.parts().len()..]
    }

    /// Fails with `fault` unless `holds`.
    pub fn require(&self, holds: bool, fault: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.inconsistent(fault)) }
    }

    /// The error for an archive that makes no model.
    pub fn inconsistent(&self, fault: &str) -> Error {
        Error::data(format!("the model is inconsistent in its {:?} part: {fault}", self.kind))
            .with_help("restore the file from a copy, or train the model again")
    }
}
