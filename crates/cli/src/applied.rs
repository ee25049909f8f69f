//! Any model, as `schuss predict` applies it to a table.

use std::path::Path;

use schuss::images::ImageModel;
use schuss::recommend::Recommender;
use schuss::table::{Column, ColumnSpec, Table};
use schuss::{Archive, Error, Explanation, Matrix, MatrixModel, Model, Outputs, Result, Run, TableModel, catalogue};

/// What a model file holds.
pub enum Opened {
    Applied(Applied),
    Images(Box<ImageModel>),
}

impl Opened {
    pub fn read(path: &Path) -> Result<Self> {
        Self::new(&Archive::read(path)?).map_err(|error| error.within(path.display()))
    }

    pub fn new(archive: &Archive) -> Result<Self> {
        match archive.kind() {
            ImageModel::KIND => ImageModel::from_archive(archive).map(Box::new).map(Self::Images),
            _ => Applied::open(archive).map(Self::Applied),
        }
    }
}

pub enum Applied {
    Table(Box<TableModel>),
    Matrix(MatrixModel),
    Recommender(Box<Recommender>),
}

impl Applied {
    fn open(archive: &Archive) -> Result<Self> {
        match archive.kind() {
            TableModel::KIND => TableModel::from_archive(archive, catalogue::open).map(Box::new).map(Self::Table),
            Recommender::KIND => Recommender::from_archive(archive).map(Box::new).map(Self::Recommender),
            _ => MatrixModel::from_archive(archive).map(Self::Matrix),
        }
    }

    /// How to read the columns that it needs, unless it takes them by position, and its target if it knows one.
    pub fn specs(&self) -> (Vec<ColumnSpec>, Vec<ColumnSpec>) {
        match self {
            Self::Table(model) => {
                (model.specs(), model.outcome().map(|outcome| outcome.spec().clone()).into_iter().collect())
            }
            Self::Matrix(model) => (model.specs(&model.signature.names), Vec::new()),
            Self::Recommender(_) => Default::default(),
        }
    }

    /// The model, if it takes its columns by position.
    pub fn nameless(&self) -> Option<&MatrixModel> {
        match self {
            Self::Matrix(model) if model.signature.names.is_empty() => Some(model),
            _ => None,
        }
    }

    /// The columns that it needs as they were written.
    pub fn id_columns(&self) -> Vec<String> {
        let Self::Recommender(model) = self else { return Vec::new() };
        vec![model.columns().user.clone(), model.columns().item.clone()]
    }

    pub fn classes(&self) -> &[String] {
        match self {
            Self::Table(model) => model.classes(),
            Self::Matrix(model) => &model.signature.classes,
            Self::Recommender(_) => &[],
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
            Self::Recommender(_) if explain => return Err(Error::usage("--explain does not apply to a recommender")),
            Self::Recommender(_) => names.push("prediction".to_owned()),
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
            Self::Recommender(model) => return Ok((of_pairs(model, batch, run)?, None)),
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

/// The user's and the item's column, which are read after any that are kept.
pub fn pair_columns(batch: &Table) -> [&Column; 2] {
    let all: Vec<_> = batch.verbatim().collect();
    [all[all.len() - 2], all[all.len() - 1]]
}

fn of_pairs(model: &Recommender, batch: &Table, run: &Run) -> Result<Outputs> {
    let [users, items] = pair_columns(batch);
    let numbers = Matrix::new(batch.rows(), 1, model.predict_columns(users, items, run)?)?;
    Ok(Outputs { classes: None, numbers, names: Vec::new() })
}

/// A matrix has no lines, so a refusal is traced to its row by halving.
fn of_matrix(model: &MatrixModel, batch: &Table, run: &Run) -> Result<Outputs> {
    let (x, rows) = (model.matrix(batch)?, Vec::from_iter(0..batch.rows()));
    model.outputs(&x, run).map_err(|error| {
        let row = rows.partition_point(|&last| model.outputs(&x.take(&rows[..=last]), run).is_ok()).min(rows.len() - 1);
        let gaps = Vec::from_iter(
            batch.columns().filter(|column| column.is_gap(row)).map(|column| format!("{:?}", column.name())),
        );
        let place = format!("{}: {}", batch.source(), batch.place(row));
        match error.message().contains("NaN") && !gaps.is_empty() {
            true => Error::data(format!("{place} has a gap in {}, which this model does not take", gaps.join(", ")))
                .with_help("fill the gap, or fit the model after an imputer"),
            false => error.within(place),
        }
    })
}
