//! Opening a model file, whatever it holds.

use std::path::Path;

use schuss_core::{AnyModel, Archive, Error, Result};
use schuss_workflow::TableModel;

use crate::catalogue;

/// What a model file holds.
#[derive(Clone, Debug)]
pub enum Saved {
    /// A model that was fitted on a table, with its preprocessing.
    Table(Box<TableModel>),
    /// A model that was fitted on a matrix.
    Matrix(AnyModel),
}

/// Opens the file of a model that was fitted on a table. [`Saved::read`] opens any model file.
pub fn load(path: impl AsRef<Path>) -> Result<TableModel> {
    match Saved::read(path.as_ref())? {
        Saved::Table(model) => Ok(*model),
        Saved::Matrix(_) => Err(Error::data(format!(
            "{} was fitted on a matrix, so it knows neither a target nor its training table",
            path.as_ref().display()
        ))
        .with_help("apply it with `schuss predict`, or from Rust or Python")),
    }
}

impl Saved {
    /// Opens a model file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_archive(&Archive::read(path)?).map_err(|error| error.within(path.display()))
    }

    /// Opens a model file's content.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        match archive.kind() {
            TableModel::KIND => TableModel::from_archive(archive, catalogue::open).map(Box::new).map(Self::Table),
            _ => catalogue::open(archive).map(Self::Matrix),
        }
    }
}
