//! The command line's options, from Python's keywords.

use pyo3::prelude::*;
use schuss::auto::{AutoFit, Effort, Family};
use schuss::summary::Metric;
use schuss::table::Kind;
use schuss::table::read::{DateOrder, Decimal, ReadOptions};
use schuss::{Error, Result, Task};

use crate::errors::exception;
use crate::learner::to_value;

/// The package's `Reading`.
#[derive(FromPyObject)]
pub struct Reading {
    target: Option<String>,
    drop: Vec<String>,
    kind: Vec<(String, String)>,
    missing: Vec<String>,
    delimiter: Option<String>,
    encoding: Option<String>,
    header: Option<bool>,
    sheet: Option<String>,
    decimal: Option<String>,
    date_order: Option<String>,
    memory: Option<String>,
}

impl Reading {
    pub fn options(self) -> Result<ReadOptions> {
        let kind = |(column, kind): (String, String)| Ok((column, choice("kind", &kind, Kind::ALL, Kind::name)?));
        let delimiter = |typed: String| match typed.as_bytes() {
            [byte] => Ok(*byte),
            _ => Err(Error::usage(format!("delimiter must be one ASCII character, but it is {typed:?}"))),
        };
        Ok(ReadOptions {
            delimiter: self.delimiter.map(delimiter).transpose()?,
            encoding: self.encoding,
            header: self.header,
            sheet: self.sheet,
            missing: self.missing,
            kinds: self.kind.into_iter().map(kind).collect::<Result<_>>()?,
            drop: self.drop,
            target: self.target,
            decimal: optional("decimal", &self.decimal, Decimal::ALL, Decimal::name)?,
            date_order: optional("date_order", &self.date_order, DateOrder::ALL, DateOrder::name)?,
            live: false,
            memory: self.memory.map(|size| size.parse()).transpose()?,
        })
    }
}

/// The package's `Fitting`.
#[derive(FromPyObject)]
pub struct Fitting<'py> {
    target: String,
    model: String,
    set: Vec<(String, Bound<'py, PyAny>)>,
    task: Option<String>,
    effort: String,
    metric: Option<String>,
    time: Option<String>,
    group: Option<String>,
    weight: Option<String>,
}

impl Fitting<'_> {
    pub fn options(self) -> PyResult<AutoFit> {
        let settings = self.set.into_iter().map(|(name, value)| Ok((name, to_value(&value)?)));
        let tasks = [Task::Regression, Task::Classification];
        Ok(AutoFit {
            target: self.target,
            model: choice("model", &self.model, Family::ALL, Family::name).map_err(exception)?,
            settings: settings.collect::<PyResult<_>>()?,
            task: optional("task", &self.task, tasks, Task::name).map_err(exception)?,
            effort: choice("effort", &self.effort, Effort::ALL, Effort::name).map_err(exception)?,
            metric: optional("metric", &self.metric, Metric::ALL, Metric::name).map_err(exception)?,
            time: self.time,
            group: self.group,
            weight: self.weight,
        })
    }
}

pub fn choice<T: Copy, const N: usize>(
    option: &str,
    typed: &str,
    all: [T; N],
    name: fn(T) -> &'static str,
) -> Result<T> {
    let found = all.into_iter().find(|&each| name(each) == typed);
    found.ok_or_else(|| Error::usage(format!("{option} cannot be {typed:?}")).suggesting(typed, all.map(name)))
}

pub fn optional<T: Copy, const N: usize>(
    option: &str,
    typed: &Option<String>,
    all: [T; N],
    name: fn(T) -> &'static str,
) -> Result<Option<T>> {
    typed.as_ref().map(|typed| choice(option, typed, all, name)).transpose()
}
