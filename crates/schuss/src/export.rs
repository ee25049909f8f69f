//! Export to ONNX.

use std::path::Path;

use schuss_core::{Archive, Model, Result, Signature, StagedFile};
use schuss_workflow::TableModel;

use crate::Saved;

/// A model that can be written as an ONNX graph.
///
/// ```
/// use schuss::prelude::*;
///
/// let rows = Rows::new(Matrix::from_rows(&[[0.0], [1.0], [2.0]])).with_numbers(vec![1.0, 3.0, 5.0])?;
/// let folder = tempfile::tempdir().unwrap();
/// LinearRegression::new().fit(&rows)?.export(folder.path().join("line.onnx"))?;
/// let refusal = NearestNeighbors::new().neighbors(1).fit(&rows)?.to_onnx().unwrap_err();
/// assert!(refusal.message().contains("neighbors"));
/// # Ok::<(), schuss::Error>(())
/// ```
pub trait Export {
    /// The bytes of an ONNX file. Any part that it cannot express is an error that names the part.
    fn to_onnx(&self) -> Result<Vec<u8>>;

    /// Writes that file, replacing any older one only once the new one is whole.
    fn export(&self, path: impl AsRef<Path>) -> Result<()> {
        StagedFile::holding(path.as_ref(), &self.to_onnx()?)?.commit()
    }
}

impl<M: Model> Export for M {
    fn to_onnx(&self) -> Result<Vec<u8>> {
        schuss_onnx::of_matrix(&self.to_archive(), self, &Signature::default())
    }
}

/// [`Export`] for a table's model, which is no [`Model`].
pub trait ExportTable {
    /// The bytes of an ONNX file. Any part that it cannot express is an error that names the part.
    fn to_onnx(&self) -> Result<Vec<u8>>;

    /// Writes that file, replacing any older one only once the new one is whole.
    fn export(&self, path: impl AsRef<Path>) -> Result<()> {
        StagedFile::holding(path.as_ref(), &self.to_onnx()?)?.commit()
    }
}

impl ExportTable for TableModel {
    fn to_onnx(&self) -> Result<Vec<u8>> {
        schuss_onnx::of_table(&self.to_archive(), &self.specs(), self.role())
    }
}

/// The ONNX file for the content of any model file.
pub fn to_onnx(archive: &Archive) -> Result<Vec<u8>> {
    match Saved::from_archive(archive)? {
        Saved::Table(model) => model.to_onnx(),
        Saved::Matrix(model) => schuss_onnx::of_matrix(archive, &model, &Signature::of(archive, &model)?),
    }
}
