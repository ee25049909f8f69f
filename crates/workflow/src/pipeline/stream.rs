//! Where online learning stands between two runs.
//!
//! Rows are learnt in batches that are counted from the first update on, so where a run ends changes
//! none of them. The model that predicts has also learnt the last batch, which is not yet full.

use std::collections::BTreeMap;
use std::ops::Range;

use schuss_core::{AnyModel, Archive, Features, Loader, Matrix, Model, Result, Rows, Target};
use schuss_kernels::distances::Compressed;

use super::member::Member;
use crate::Outcome;

/// A step costs time for every parameter, so a model of many features takes fewer and larger ones.
const BATCH_ROWS: usize = 64;
const WIDE_BATCH_ROWS: usize = 1024;
const WIDE: usize = 4096;

#[derive(Clone, Debug)]
pub(super) struct Stream {
    /// The rows of all updates so far, those that wait included.
    pub rows: usize,
    pub batch_rows: usize,
    /// For each column, how many new categories have been given a feature.
    pub admitted: BTreeMap<String, usize>,
    /// One for each member.
    pub lanes: Vec<Lane>,
}

/// A member's models after the last full batch, and the rows that have come since.
#[derive(Clone, Debug)]
pub(super) struct Lane {
    pub settled: Vec<AnyModel>,
    sparse: bool,
    x: Compressed,
    /// Each row's number or class; none without a target.
    answers: Vec<f64>,
}

impl Lane {
    pub fn new(settled: Vec<AnyModel>) -> Self {
        Self { settled, sparse: false, x: Compressed::default(), answers: Vec::new() }
    }

    pub fn waiting(&self) -> usize {
        self.x.offsets.len() - 1
    }

    /// Adds some rows to those that wait, and returns how many features the models need for them.
    pub fn push(&mut self, x: &Matrix<'_>, target: &Target<'_>, rows: Range<usize>) -> usize {
        let first = self.x.indices.len();
        match x.block(rows.clone(), &mut Vec::new()) {
            Features::Dense(all) => {
                all.chunks(x.columns()).for_each(|row| self.x.push(row.iter().copied().enumerate()))
            }
            Features::Sparse(all) => all.iter().for_each(|row| self.x.push(row.iter())),
        }
        self.answers.extend(target.numbers().get(rows.clone()).unwrap_or_default());
        self.answers.extend(target.codes().get(rows).unwrap_or_default().iter().map(|&code| f64::from(code)));
        self.sparse = x.is_sparse();
        self.x.indices[first..].iter().max().map_or(0, |&last| last as usize + 1)
    }

    /// The rows that wait, from the `first` on.
    pub fn rows(&self, first: usize) -> Result<Rows<'static>> {
        let (model, picked) = (&self.settled[0], Vec::from_iter(first..self.waiting()));
        let x =
            Matrix::sparse(model.inputs(), &self.x.offsets[..], &self.x.indices[..], &self.x.values[..])?.take(&picked);
        let x = if self.sparse { x } else { Matrix::new(picked.len(), model.inputs(), x.into_vec())? };
        let answers = self.answers.get(first..).unwrap_or_default();
        Rows::new(x).with_target(match model.classes() {
            Some(count) => Target::Classes { codes: answers.iter().map(|&code| code as u32).collect(), count },
            None if self.answers.is_empty() => Target::None,
            None => Target::Numbers(answers.to_vec().into()),
        })
    }

    fn to_archive(&self) -> Archive {
        Archive::new("lane")
            .with_field("sparse", self.sparse)
            .with_array("offsets", self.x.offsets.iter().map(|&offset| offset as u32).collect())
            .with_array("indices", self.x.indices.clone())
            .with_array("values", self.x.values.clone())
            .with_array("answers", self.answers.clone())
            .with_parts(self.settled.iter().filter(|_| self.waiting() > 0).map(Model::to_archive))
    }

    fn from_archive(archive: &Archive, member: &Member, waiting: usize, labelled: bool, open: Loader) -> Result<Self> {
        if waiting == 0 {
            return Ok(Self::new(member.models.clone()));
        }
        let indices = archive.array::<u32>("indices")?.to_vec();
        let offsets = archive.array::<u32>("offsets")?.iter().map(|&offset| offset as usize).collect();
        let lane = Self {
            settled: archive.parts().iter().map(open).collect::<Result<_>>()?,
            sparse: archive.field("sparse")?,
            x: Compressed { offsets, values: archive.finite("values", indices.len())?.to_vec(), indices },
            answers: archive.finite("answers", if labelled { waiting } else { 0 })?.to_vec(),
        };
        let shapes = |models: &[AnyModel]| Vec::from_iter(models.iter().map(|model| (model.inputs(), model.classes())));
        archive.require(shapes(&lane.settled) == shapes(&member.models), "its models are not like the member's")?;
        archive.require(lane.x.offsets.len() == waiting + 1, "it has the wrong number of rows")?;
        lane.rows(waiting).map_err(|error| archive.inconsistent(error.message()))?;
        Ok(lane)
    }
}

impl Stream {
    pub const KIND: &str = "stream";

    /// Before the first update.
    pub fn new<'a>(members: impl Iterator<Item = &'a Member> + Clone) -> Self {
        let is_wide = members.clone().any(|member| member.recipe.width() > WIDE);
        Self {
            rows: 0,
            batch_rows: if is_wide { WIDE_BATCH_ROWS } else { BATCH_ROWS },
            admitted: BTreeMap::new(),
            lanes: members.map(|member| Lane::new(member.models.clone())).collect(),
        }
    }

    pub fn to_archive(&self) -> Archive {
        Archive::new(Self::KIND)
            .with_field("rows", self.rows)
            .with_field("batch_rows", self.batch_rows)
            .with_field("admitted", &self.admitted)
            .with_parts(self.lanes.iter().map(Lane::to_archive))
    }

    pub fn from_archive(
        archive: &Archive,
        members: &[Member],
        outcome: Option<&Outcome>,
        open: Loader,
    ) -> Result<Self> {
        let (rows, batch_rows): (usize, usize) = (archive.field("rows")?, archive.field("batch_rows")?);
        let in_range = (1..=WIDE_BATCH_ROWS).contains(&batch_rows) && rows < usize::MAX / 2;
        archive.require(in_range && archive.parts().len() == members.len(), "a count is out of range")?;
        let lane = |(part, member)| Lane::from_archive(part, member, rows % batch_rows, outcome.is_some(), open);
        let lanes = archive.parts().iter().zip(members).map(lane).collect::<Result<_>>()?;
        Ok(Self { rows, batch_rows, admitted: archive.field("admitted")?, lanes })
    }
}
