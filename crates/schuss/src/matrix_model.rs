//! Applying a matrix's model to a table.

use std::collections::HashMap;

use schuss_core::{AnyModel, Archive, Error, ErrorKind, Matrix, Model, Order, Output, Result, Role, Run, Signature};
use schuss_table::{Cells, ColumnSpec, Table, text};

use crate::catalogue;

/// A model that was fitted on a matrix, in Rust or as a Python estimator, with the names that it was given.
#[derive(Clone, Debug)]
pub struct MatrixModel {
    /// The model.
    pub model: AnyModel,
    /// What its columns and classes stand for.
    pub signature: Signature,
}

/// What a model says of some rows.
#[derive(Clone, Debug)]
pub struct Outputs {
    /// Each row's class, if there are classes.
    pub classes: Option<Vec<usize>>,
    /// Each row's number or probabilities, cluster and distance, anomaly flag and score, or new columns.
    pub numbers: Matrix<'static>,
    /// The name of each column of those.
    pub names: Vec<String>,
}

impl MatrixModel {
    /// Opens a model file's content.
    pub fn from_archive(archive: &Archive) -> Result<Self> {
        let model = catalogue::open(archive)?;
        let mut signature = Signature::of(archive, &model)?;
        if signature.classes.is_empty() {
            signature.classes = (0..model.classes().unwrap_or(0)).map(|class| class.to_string()).collect();
        }
        Ok(Self { model, signature })
    }

    /// How to read its columns, if they have these names.
    pub fn specs(&self, names: &[impl AsRef<str>]) -> Vec<ColumnSpec> {
        let spec = |(column, name): (usize, &str)| match self.signature.levels_of(column) {
            _ if self.signature.text => ColumnSpec::labels(name, &[]),
            Some(levels) => ColumnSpec::labels(name, levels),
            None => ColumnSpec::numbers(name),
        };
        names.iter().map(AsRef::as_ref).enumerate().map(spec).collect()
    }

    /// The columns that the model takes. They are found by name or, if it has no names, are all of the table's in order.
    pub fn conform(&self, table: &Table) -> Result<Table> {
        let (given, width) =
            (Vec::from_iter(table.columns().map(|column| column.name())), self.signature.width(&self.model));
        let specs =
            if self.signature.names.is_empty() { self.specs(&given) } else { self.specs(&self.signature.names) };
        if specs.len() != width {
            let cause = format!("the model knows no names, and takes {width} in their order");
            return Err(Error::data(format!("{} has {} columns, but {cause}", table.source(), given.len()))
                .with_help("leave the others out with --drop"));
        }
        table.conform(&specs)
    }

    /// Those columns as a matrix.
    pub fn matrix(&self, table: &Table) -> Result<Matrix<'static>> {
        let (table, mut values) = (self.conform(table)?, Vec::new());
        for (place, column) in table.columns().enumerate() {
            match column.cells() {
                _ if self.signature.text => {
                    return text::as_matrix(&Vec::from_iter((0..table.rows()).map(|row| column.text(row))));
                }
                Cells::Numbers(numbers) | Cells::Dates(numbers) => values.extend(numbers),
                Cells::Labels { codes, levels } => {
                    let listed = self.signature.levels_of(place).unwrap_or_default();
                    // The reader leaves out the spaces around a label.
                    let known: HashMap<&str, u32> = listed.iter().map(|label| label.trim()).zip(0..).collect();
                    if known.len() < listed.len() {
                        let cause = "labels that differ only in the spaces around them, which a table does not keep";
                        return Err(Error::data(format!("the model's column {:?} has {cause}", column.name())));
                    }
                    let own = Vec::from_iter(
                        levels.iter().map(|label| known.get(label.trim()).map_or(-1.0, |&at| at.into())),
                    );
                    values.extend(codes.iter().map(|&code| own.get(code as usize).copied().unwrap_or(f64::NAN)));
                }
            }
        }
        Matrix::dense(table.rows(), self.model.inputs(), Order::ColumnMajor, values)
    }

    /// What `schuss predict` gives for these rows.
    pub fn outputs(&self, x: &Matrix<'_>, run: &Run) -> Result<Outputs> {
        let apply = |want| self.model.apply(want, x, run);
        let offered = |want| {
            apply(want).map(Some).or_else(|error| if error.kind() == ErrorKind::Usage { Ok(None) } else { Err(error) })
        };
        let plain = |names: &[&str], numbers| Outputs {
            classes: None,
            numbers,
            names: names.iter().map(|&name| name.into()).collect(),
        };
        let role = self.model.role();
        let Some(predictions) = offered(Output::Prediction)?.map(Matrix::into_vec) else {
            // A network of several targets has an embedding too, which is not what it was fitted for.
            if role == Role::Predictor && offered(Output::Scores)?.is_some() {
                return Err(Error::data("a model of several targets can be applied only from Rust or Python"));
            }
            let (numbers, stem) = (apply(Output::Embedding)?, if role == Role::Embedding { "pc" } else { "feature_" });
            let names = (1..=numbers.columns()).map(|number| format!("{stem}{number}")).collect();
            return Ok(Outputs { classes: None, numbers, names });
        };
        let beside = |measures: Matrix<'_>| {
            let pair = |(row, &own): (usize, &f64)| {
                [own, measures.get(row, if role == Role::Clustering { own as usize } else { 0 })]
            };
            Matrix::new(x.rows(), 2, Vec::from_iter(predictions.iter().enumerate().flat_map(pair)))
        };
        Ok(match role {
            Role::Clustering => plain(&["prediction", "distance"], beside(apply(Output::Embedding)?)?),
            Role::Detector => plain(&["prediction", "score"], beside(apply(Output::Scores)?)?),
            _ if self.model.classes().is_none() => plain(&["prediction"], Matrix::new(x.rows(), 1, predictions)?),
            _ => {
                let numbers =
                    offered(Output::Probabilities)?.map_or_else(|| Matrix::new(x.rows(), 0, Vec::<f64>::new()), Ok)?;
                let names =
                    self.signature.classes.iter().take(numbers.columns()).map(|class| format!("p_{class}")).collect();
                Outputs { classes: Some(predictions.into_iter().map(|class| class as usize).collect()), numbers, names }
            }
        })
    }
}
