//! A table that describes users or items.

use schuss_core::summary::{ColumnUse, Finding};
use schuss_core::{Error, Learner, Model, Output, Result, Rows, Run, Target};
use schuss_learn::decompose::Pca;
use schuss_learn::recommend::Vectors;
use schuss_table::read::ReadOptions;
use schuss_table::recipe::{Answers, Numbers, Recipe, Style};
use schuss_table::{Cells, Column, Kind, Table, shorten};
use schuss_workflow::WithTarget;

use super::Ids;

/// More features than this are reduced to so many principal components.
const MOST_FEATURES: usize = 62;

/// A table with a row for each user or item. Its first column is the id, and the others are features or a title.
#[derive(Clone, Debug)]
pub struct Details {
    table: Table,
    /// The first column as it was written.
    ids: Column,
    title: Option<String>,
    /// How it was read.
    options: ReadOptions,
}

/// Details in the order of some [`Ids`].
#[derive(Clone, Debug, Default)]
pub(super) struct Described {
    pub features: Option<Vectors>,
    /// Empty if there are none.
    pub titles: Vec<String>,
    #[cfg_attr(not(feature = "report"), allow(dead_code))]
    pub columns: Vec<ColumnUse>,
    pub findings: Vec<Finding>,
}

impl Details {
    /// Reads a file. Those columns to drop or to give a kind that it has are applied. Its delimiter, header and sheet
    /// are found out, whatever `options` say of the log's.
    #[cfg(feature = "read")]
    pub fn read(path: impl AsRef<std::path::Path>, options: &ReadOptions, run: &Run) -> Result<Self> {
        let path = path.as_ref();
        let (drop, kinds) = Default::default();
        let plain = ReadOptions { delimiter: None, header: None, sheet: None, drop, kinds, ..options.clone() };
        let table = plain.read(path, run)?;
        if !schuss_table::read::Files::from(path).can_be_reread() {
            return Self::from_table(&table, options, run);
        }
        let first = [Self::first(&table)?.name().to_owned()];
        let mut ids = Vec::new();
        for batch in plain.batches(path, &[], &[], &first, run)? {
            batch?.verbatim().for_each(|column| ids.extend((0..column.len()).map(|row| column.text(row))));
        }
        let own = Self::own_options(&table, &plain, options);
        let table = if own == plain { table } else { own.read(path, run)? };
        if ids.len() != table.rows() {
            return Err(Error::data(format!("{} changed while it was being read", table.source())));
        }
        Ok(Self { table, ids: Column::texts(&first[0], ids.iter().map(String::as_str)), title: None, options: own })
    }

    /// From a table in memory, whose kinds are found out. `options` are used as in [`read`](Self::read).
    pub fn from_table(table: &Table, options: &ReadOptions, run: &Run) -> Result<Self> {
        let (drop, kinds) = Default::default();
        let own = Self::own_options(table, &ReadOptions { drop, kinds, ..options.clone() }, options);
        Ok(Self { table: own.read_columns(table, run)?, ids: Self::first(table)?.clone(), title: None, options: own })
    }

    fn first(table: &Table) -> Result<&Column> {
        table.columns().next().ok_or_else(|| Error::data(format!("{} has no columns", table.source())))
    }

    fn own_options(table: &Table, plain: &ReadOptions, all: &ReadOptions) -> ReadOptions {
        let drop = all.drop.iter().filter(|name| table.column(name).is_ok()).cloned().collect();
        let kinds = all.kinds.iter().filter(|(name, _)| table.column(name).is_ok()).cloned().collect();
        ReadOptions { drop, kinds, ..plain.clone() }
    }

    /// The `options` without the columns that this table had, so that the rest must be the log's.
    pub fn unused(&self, mut options: ReadOptions) -> ReadOptions {
        options.drop.retain(|name| !self.options.drop.contains(name));
        options.kinds.retain(|kind| !self.options.kinds.contains(kind));
        options
    }

    /// Names the column of titles, which is no feature. Otherwise it is one called `title` or `name`, if any.
    pub fn with_title(self, column: &str) -> Result<Self> {
        Ok(Self { title: Some(self.table.column(column)?.name().to_owned()), ..self })
    }

    /// Adds the table's ids to `ids`, of which the log has given the first ones.
    pub(super) fn describe(&self, ids: &mut Ids, run: &Run) -> Result<Described> {
        let (table, logged) = (&self.table, ids.names().len());
        let numbers = ids.add_all(&self.ids);
        ids.were_numbers &= ids.names().len() == logged || matches!(self.ids.cells(), Cells::Numbers(_));
        let (mut rows, source) = (vec![None; ids.names().len()], table.source());
        for (row, (number, line)) in numbers.iter().zip(table.lines()).enumerate() {
            let number =
                number.ok_or_else(|| Error::data(format!("{source}: line {line} has no id in its first column")))?;
            if let Some(earlier) = rows[number as usize].replace(row) {
                let (id, earlier) = (shorten(&self.ids.text(row), 40), table.lines()[earlier]);
                return Err(Error::data(format!(
                    "{source}: the id {id:?} is on line {earlier} and again on line {line}"
                ))
                .with_help("the first column must be the id, with one row for each"));
            }
        }
        if rows[..logged].iter().all(Option::is_none) {
            let (name, id) = (self.ids.name(), shorten(&ids.names()[0], 40));
            return Err(Error::data(format!(
                "{source}: its first column, {name:?}, has none of the log's ids, such as {id:?}"
            ))
            .with_help("put the ids first, written as in the log"));
        }
        let others = || table.columns().filter(|column| column.name() != self.ids.name());
        let is_title = |name: &str| ["title", "name"].iter().any(|word| name.to_lowercase().ends_with(word));
        let is_words =
            |column: &&Column| matches!(column.cells(), Cells::Labels { .. }) && column.kind() != Kind::Category;
        let named = match &self.title {
            Some(title) => Some(table.column(title)?),
            None => (others().find(|column| ["title", "name"].contains(&&*column.name().to_lowercase())))
                .or_else(|| others().filter(is_words).find(|column| is_title(column.name()))),
        };
        let shown = named.or_else(|| others().filter(is_words).find(|column| column.kind() != Kind::Constant));
        let titles =
            shown.iter().flat_map(|column| rows.iter().map(|row| row.map(|row| column.text(row)).unwrap_or_default()));
        let aside: Vec<&str> = [self.ids.name()].into_iter().chain(named.map(Column::name)).collect();
        let data = table.unlabelled().without(&aside);
        let mut findings = crate::reading_findings(table);
        findings.iter_mut().for_each(|finding| finding.message = format!("In {source}: {}", finding.message));
        let features = features(data.features(), &rows, run)?;
        Ok(Described { features, titles: titles.collect(), columns: crate::column_uses(table, &data, &[]), findings })
    }
}

/// Centred features for each of `rows`, with zeros where there is no row; `None` if nothing varies.
fn features(table: &Table, rows: &[Option<usize>], run: &Run) -> Result<Option<Vectors>> {
    let abilities = schuss_core::Abilities { sparse: false, needs_scaling: true, ..Pca::new().abilities() };
    let answers = Answers { target: &Target::None, weights: None, groups: None };
    let (recipe, mut x) = Recipe::fit(table, &[], answers, Style { abilities, numbers: Numbers::Balanced }, run)?;
    if recipe.meanings().is_empty() || table.rows() < 2 {
        return Ok(None);
    }
    if x.columns() > MOST_FEATURES {
        let axes = Pca::new().components(MOST_FEATURES.min(table.rows() - 1)).fit_with(&Rows::new(x.view()), run)?;
        x = axes.apply(Output::Embedding, &x, run)?;
    }
    let (width, cells) = (x.columns(), x.into_vec());
    let mean = |column: usize| cells[column..].iter().step_by(width).sum::<f64>() / table.rows() as f64;
    let means: Vec<f64> = (0..width).map(mean).collect();
    let cell =
        |row: Option<usize>, column: usize| row.map_or(0.0, |row| cells[row * width + column] - means[column]) as f32;
    Vectors::new(width, rows.iter().flat_map(|&row| (0..width).map(move |column| cell(row, column))).collect())
        .map(Some)
}
