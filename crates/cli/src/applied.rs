//! Any model, as `schuss predict` applies it to a table.

use std::path::Path;

use schuss::table::{ColumnSpec, Table};
use schuss::{Archive, Error, Explanation, Matrix, MatrixModel, Model, Outputs, Result, Run, TableModel, catalogue};

pub enum Applied {
    Table(Box<TableModel>),
    Matrix(MatrixModel),
}

impl Applied {
    pub fn read(path: &Path) -> Result<Self> {
        let archive = Archive::read(path)?;
        let opened = match archive.kind() {
            TableModel::KIND => TableModel::from_archive(&archive, catalogue::open).map(Box::new).map(Self::Table),
            _ => MatrixModel::from_archive(&archive).map(Self::Matrix),
        };
        opened.map_err(|error| error.within(path.display()))
    }

    /// How to read the columns that it needs, unless it takes them by position, and its target if it knows one.
    pub fn specs(&self) -> (Vec<ColumnSpec>, Vec<ColumnSpec>) {
        match self {
            Self::Table(model) => {
                (model.specs(), model.outcome().map(|outcome| outcome.spec().clone()).into_iter().collect())
            }
            Self::Matrix(model) => (model.specs(&model.signature.names), Vec::new()),
        }
    }

    /// The model, if it takes its columns by position.
    pub fn nameless(&self) -> Option<&MatrixModel> {
        match self {
            Self::Matrix(model) if model.signature.names.is_empty() => Some(model),
            _ => None,
        }
    }

    pub fn classes(&self) -> &[String] {
        match self {
            Self::Table(model) => model.classes(),
            Self::Matrix(model) => &model.signature.classes,
        }
    }

    /// The names of the columns of output.
    pub fn header(&self, explain: bool, run: &Run) -> Result<Vec<String>> {
        let mut names = Vec::from_iter((!self.classes().is_empty()).then(|| "prediction".to_owned()));
        match self {
            Self::Table(model) => {
                let effects = model.columns().iter().map(|column| format!("effect_{}", column.spec.name));
                names.extend(model.output_names(run)?);
                names.extend(["base".to_owned()].into_iter().chain(effects).filter(|_| explain));
            }
            Self::Matrix(_) if explain => {
                return Err(Error::usage("--explain needs a model that was fitted on a table"));
            }
            Self::Matrix(model) => {
                let no_rows = Matrix::sparse(model.model.inputs(), vec![0], Vec::new(), Vec::<f64>::new())?;
                names.extend(model.outputs(&no_rows, run)?.names);
            }
        }
        Ok(names)
    }

    pub fn outputs(&self, batch: &Table, explain: bool, run: &Run) -> Result<(Outputs, Option<Explanation>)> {
        let model = match self {
            Self::Table(model) => model,
            Self::Matrix(model) => return Ok((of_matrix(model, batch, run)?, None)),
        };
        let (classes, numbers) = match model.classes().len() {
            0 => (None, model.outputs(batch, run)?),
            count => {
                let predictions = model.predict_with(batch, run)?;
                let classes = (0..batch.rows()).map(|row| predictions.class(row)).collect();
                (Some(classes), Matrix::new(batch.rows(), count, predictions.values().to_vec())?)
            }
        };
        Ok((Outputs { classes, numbers, names: Vec::new() }, explain.then(|| model.explain(batch, run)).transpose()?))
    }
}

/// A matrix has no lines, so a refusal is traced to its row by halving.
fn of_matrix(model: &MatrixModel, batch: &Table, run: &Run) -> Result<Outputs> {
    let (x, rows) = (model.matrix(batch)?, Vec::from_iter(0..batch.rows()));
    model.outputs(&x, run).map_err(|error| {
        let row = rows.partition_point(|&last| model.outputs(&x.take(&rows[..=last]), run).is_ok()).min(rows.len() - 1);
        let gaps = Vec::from_iter(
            batch.columns().filter(|column| column.is_gap(row)).map(|column| format!("{:?}", column.name())),
        );
        let place = format!("{}: line {}", batch.source(), batch.lines()[row]);
        match error.message().contains("NaN") && !gaps.is_empty() {
            true => Error::data(format!("{place} has a gap in {}, which this model does not take", gaps.join(", ")))
                .with_help("fill the gap, or fit the model after an imputer"),
            false => error.within(place),
        }
    })
}
