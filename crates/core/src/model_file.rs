//! The bytes of a model file: a safetensors file that ends in a checksum.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::{Archive, Array, Error, Result, StagedFile};

/// The version of the format that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// The most bytes in a model file.
pub const MAX_MODEL_BYTES: u64 = 16 << 30;

/// The only metadata key. With several, the order of the header's bytes would vary.
const HEADER_KEY: &str = "schuss";
/// Tensors lie by falling element size and then by name, so these four bytes end the file.
const CHECKSUM: &str = "~crc32";
/// What follows the header's length in every model file.
const SIGNATURE: &[u8] = br#"{"__metadata__":{"schuss":"#;
const LENGTH_BYTES: usize = 8;

const _: () = assert!(cfg!(target_endian = "little"), "arrays are stored as they lie in memory");

#[derive(Serialize, Deserialize)]
struct Header<M> {
    format: u32,
    model: M,
}

/// An archive without the contents of its arrays, which are tensors named `0/2/name` by their path.
#[derive(Serialize, Deserialize)]
struct Outline {
    kind: String,
    fields: serde_json::Map<String, serde_json::Value>,
    arrays: Vec<String>,
    parts: Vec<Outline>,
}

fn check_size(bytes: u64) -> Result<()> {
    match bytes > MAX_MODEL_BYTES {
        true => Err(Error::data(format!("the model is over {} GiB, the limit for a file", MAX_MODEL_BYTES >> 30))),
        false => Ok(()),
    }
}

impl Archive {
    /// Writes the model file, replacing any older one only once the new one is whole.
    pub fn write(&self, path: &Path) -> Result<()> {
        StagedFile::holding(path, &self.to_bytes()?)?.commit()
    }

    /// Reads a model file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_bytes(&Self::read_bytes(path)?).map_err(|error| error.within(path.display()))
    }

    /// The bytes of a model file. Of any other file, only enough are read to tell that it is none.
    pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
        let unreadable = |cause| Error::file("read", path, &cause);
        let (mut file, mut bytes) = (std::fs::File::open(path).map_err(unreadable)?, Vec::new());
        file.by_ref().take((LENGTH_BYTES + SIGNATURE.len()) as u64).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.ends_with(SIGNATURE) {
            check_size(file.metadata().map_err(unreadable)?.len()).map_err(|error| error.within(path.display()))?;
            file.read_to_end(&mut bytes).map_err(unreadable)?;
        }
        Ok(bytes)
    }

    /// Whether the file at `path` begins as a model file does.
    pub fn is_model_file(path: &Path) -> bool {
        let mut start = [0; LENGTH_BYTES + SIGNATURE.len()];
        path.is_file()
            && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start.ends_with(SIGNATURE)
    }

    /// The bytes of the model file. Equal archives give equal bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.require_savable()?;
        let mut tensors = vec![(CHECKSUM.to_owned(), Dtype::U8, &[0_u8; 4][..])];
        let header = Header { format: FORMAT_VERSION, model: self.outline("", &mut tensors) };
        let encode = || -> Result<Vec<u8>, Box<dyn std::error::Error>> {
            let views = tensors.into_iter().map(|(name, dtype, bytes)| {
                TensorView::new(dtype, vec![bytes.len() * 8 / dtype.bitsize()], bytes).map(|view| (name, view))
            });
            let metadata = HashMap::from([(HEADER_KEY.to_owned(), serde_json::to_string(&header)?)]);
            Ok(safetensors::serialize(views.collect::<Result<Vec<_>, _>>()?, Some(metadata))?)
        };
        let mut bytes = encode().map_err(|cause| Error::data(format!("cannot save the model: {cause}")))?;
        check_size(bytes.len() as u64)?;
        let end = bytes.len() - 4;
        let checksum = crc32fast::hash(&bytes[..end]);
        bytes[end..].copy_from_slice(&checksum.to_le_bytes());
        Ok(bytes)
    }

    /// Reads the bytes of a model file, if they are whole, unaltered and of a known version.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::data(format!("the model file is damaged: {cause}"))
                .with_help("restore it from a copy, or train the model again")
        };
        if !bytes.get(LENGTH_BYTES..).is_some_and(|rest| rest.starts_with(SIGNATURE)) {
            return Err(Error::data("this is not a schuss model file, or its beginning is damaged")
                .with_help("give the .schuss file that `schuss fit` or `save` wrote"));
        }
        let (content, checksum) = bytes.split_at(bytes.len() - 4);
        if crc32fast::hash(content).to_le_bytes() != checksum {
            return Err(damaged(&"its checksum does not match, so it was cut short or altered"));
        }
        let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(|cause| damaged(&cause))?;
        let header = metadata.metadata().as_ref().and_then(|keys| keys.get(HEADER_KEY)).map_or("", String::as_str);
        let Header::<serde::de::IgnoredAny> { format, .. } = serde_json::from_str(header).map_err(|c| damaged(&c))?;
        if format != FORMAT_VERSION {
            return Err(Error::data(format!(
                "the model file has format version {format}, but this schuss reads version {FORMAT_VERSION}"
            ))
            .with_help("upgrade schuss"));
        }
        let Header::<Outline> { model, .. } = serde_json::from_str(header).map_err(|cause| damaged(&cause))?;
        let tensors = SafeTensors::deserialize(bytes).map_err(|cause| damaged(&cause))?;
        Self::fill(model, "", &tensors)
    }

    fn outline<'a>(&'a self, prefix: &str, tensors: &mut Vec<(String, Dtype, &'a [u8])>) -> Outline {
        for (name, array) in &self.arrays {
            let (dtype, bytes) = match array {
                Array::F64(values) => (Dtype::F64, bytemuck::cast_slice(values)),
                Array::F32(values) => (Dtype::F32, bytemuck::cast_slice(values)),
                Array::U32(values) => (Dtype::U32, bytemuck::cast_slice(values)),
                Array::U8(values) => (Dtype::U8, &values[..]),
            };
            tensors.push((format!("{prefix}{name}"), dtype, bytes));
        }
        let parts = self.parts.iter().enumerate();
        Outline {
            kind: self.kind.clone(),
            fields: self.fields.clone(),
            arrays: self.arrays.keys().cloned().collect(),
            parts: parts.map(|(i, part)| part.outline(&format!("{prefix}{i}/"), tensors)).collect(),
        }
    }

    fn fill(outline: Outline, prefix: &str, tensors: &SafeTensors<'_>) -> Result<Self> {
        let mut archive = Self { fields: outline.fields, ..Self::new(&outline.kind) };
        for name in outline.arrays {
            let tensor = tensors.tensor(&format!("{prefix}{name}"));
            let array = match tensor.map(|tensor| (tensor.dtype(), tensor.data())) {
                Ok((Dtype::F64, bytes)) => Array::F64(bytemuck::pod_collect_to_vec(bytes)),
                Ok((Dtype::F32, bytes)) => Array::F32(bytemuck::pod_collect_to_vec(bytes)),
                Ok((Dtype::U32, bytes)) => Array::U32(bytemuck::pod_collect_to_vec(bytes)),
                Ok((Dtype::U8, bytes)) => Array::U8(bytes.to_vec()),
                _ => return Err(archive.inconsistent(&format!("array {name:?} is absent or of an unknown type"))),
            };
            let is_new = archive.arrays.insert(name, array).is_none();
            archive.require(is_new, "an array is listed twice")?;
        }
        for (i, part) in outline.parts.into_iter().enumerate() {
            archive.parts.push(Self::fill(part, &format!("{prefix}{i}/"), tensors)?);
        }
        Ok(archive)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Archive {
        let part = Archive::new("inner").with_array("w", vec![0.1_f32]).with_array("zflags", vec![1_u8, 2, 3]);
        (Archive::new("outer").with_field("names", ["é", "\"q\""]).with_field("rate", 0.1 + 0.2))
            .with_array("w", vec![f64::MIN_POSITIVE, -0.0, f64::INFINITY])
            .with_array("none", Vec::<u8>::new())
            .with_parts([part.clone(), part])
    }

    #[test]
    fn an_archive_survives_its_bytes() {
        let bytes = sample().to_bytes().unwrap();
        let loaded = Archive::from_bytes(&bytes).unwrap();
        assert_eq!(loaded, sample());
        assert_eq!(loaded.to_bytes().unwrap(), bytes);
    }

    #[test]
    fn every_cut_and_every_flipped_bit_is_refused() {
        let bytes = sample().to_bytes().unwrap();
        for at in 0..bytes.len() {
            assert!(Archive::from_bytes(&bytes[..at]).is_err(), "cut at {at}");
            for bit in 0..8 {
                let mut altered = bytes.clone();
                altered[at] ^= 1 << bit;
                assert!(Archive::from_bytes(&altered).is_err(), "bit {bit} of byte {at}");
            }
        }
    }

    #[test]
    fn a_newer_format_is_named() {
        let mut bytes = sample().to_bytes().unwrap();
        let at = bytes.windows(9).position(|window| window == br#"format\":"#).unwrap() + 9;
        bytes[at] = b'9';
        let end = bytes.len() - 4;
        let checksum = crc32fast::hash(&bytes[..end]).to_le_bytes();
        bytes[end..].copy_from_slice(&checksum);
        assert!(Archive::from_bytes(&bytes).unwrap_err().message().contains("format version 9"));
    }
}
