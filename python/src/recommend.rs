//! Recommenders that know their users and items by id.

use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use schuss::recommend::{
    self, BayesianFactors, Dataset, Details, Family, ImplicitFactors, Log, LogColumns, MatrixFactorization, Recommend,
    Recommended, Strangers, TasteLearner, TwoTower, UserRegressions,
};
use schuss::table::read::Files;
use schuss::{Error, Result, Run, WarningKind};

use crate::errors::exception;
use crate::job::Job;
use crate::learner::to_value;
use crate::options::Reading;
use crate::table::Table;
use crate::table_model::{Rendered, render};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;
/// The length of each list, and then all their items and scores.
type Lists<'py> = (Vec<usize>, Vector<'py, usize>, Vector<'py, f64>);

#[derive(FromPyObject)]
pub enum Source<P = PathBuf> {
    Table(Py<Table>),
    File(P),
}

/// The package's `Sources`.
#[derive(FromPyObject)]
pub struct Sources {
    log: Source<Vec<PathBuf>>,
    user: String,
    item: String,
    rating: Option<String>,
    counts: Option<String>,
    time: Option<String>,
    users: Option<Source>,
    items: Option<Source>,
    title: Option<String>,
    reading: Reading,
}

impl Sources {
    fn read(self, run: &Run) -> Result<Dataset> {
        let Self { user, item, rating, counts: count, time, .. } = self;
        let (columns, options) = (LogColumns { user, item, rating, count, time }, self.reading.options()?);
        let details = |source: Source| match source {
            Source::Table(table) => Details::from_table(&table.get().0, &options, run),
            Source::File(path) => Details::read(path, &options, run),
        };
        let (users, mut items) = (self.users.map(details).transpose()?, self.items.map(details).transpose()?);
        if let Some(title) = &self.title {
            items = Some(
                items
                    .ok_or_else(|| Error::usage("title names a column of items, which is absent"))?
                    .with_title(title)?,
            );
        }
        let options = users.iter().chain(&items).fold(options, |options, details| details.unused(options));
        let log = match self.log {
            Source::Table(table) => Log::from_table(&table.get().0, &columns, &options, run)?,
            Source::File(paths) => Log::read(Files::from_iter(paths), &columns, &options, run)?,
        };
        Dataset::new(log, users.as_ref(), items.as_ref(), run)
    }
}

/// All of `schuss recommend`.
#[pyfunction]
pub fn choose_recommender(
    py: Python<'_>,
    sources: Sources,
    towers: bool,
    k: usize,
    seed: u64,
    threads: usize,
) -> PyResult<(Recommender, Rendered)> {
    let job = Recommend { model: if towers { Family::Towers } else { Family::Factors }, k };
    Job::new(seed, threads).watched(py, None, |run| {
        let Recommended { model, summary } = job.fit(sources.read(run)?, run)?;
        Ok((Recommender(model), render(&summary)?))
    })
}

/// Trains the learner of this name on every pair.
#[pyfunction]
pub fn fit_recommender(
    py: Python<'_>,
    sources: Sources,
    name: &str,
    settings: Vec<(String, Bound<'_, PyAny>)>,
    seed: u64,
    threads: usize,
) -> PyResult<Recommender> {
    let all: [Box<dyn TasteLearner>; 5] = [
        Box::new(MatrixFactorization::new()),
        Box::new(BayesianFactors::new()),
        Box::new(ImplicitFactors::new()),
        Box::new(UserRegressions::new()),
        Box::new(TwoTower::new()),
    ];
    let found = all.into_iter().find(|learner| learner.name() == name);
    let mut learner = found.ok_or_else(|| exception(Error::usage(format!("there is no recommender {name:?}"))))?;
    for (name, value) in &settings {
        learner.set(name, &to_value(value)?).map_err(exception)?;
    }
    warning_job(py, seed, threads, |run| {
        let data = sources.read(run)?;
        data.findings().iter().for_each(|finding| run.warn(WarningKind::Data, &finding.message));
        recommend::Recommender::fit(learner.as_ref(), data, run).map(Recommender)
    })
}

fn warning_job<T: Send>(
    py: Python<'_>,
    seed: u64,
    threads: usize,
    work: impl FnOnce(&Run) -> Result<T> + Send,
) -> PyResult<T> {
    let job = Job::new(seed, threads);
    let result = job.watched(py, None, work)?;
    job.raise_warnings(py).map(|()| result)
}

fn flattened(py: Python<'_>, lists: Vec<Vec<(usize, f32)>>) -> Lists<'_> {
    let (items, scores): (Vec<_>, Vec<_>) =
        lists.iter().flatten().map(|&(item, score)| (item, f64::from(score))).unzip();
    (lists.iter().map(Vec::len).collect(), items.into_pyarray(py), scores.into_pyarray(py))
}

#[pyclass(module = "schuss._native", frozen)]
pub struct Recommender(pub recommend::Recommender);

#[pymethods]
impl Recommender {
    /// The names of the users' and the items' column.
    fn columns(&self) -> (&str, &str) {
        (&self.0.columns().user, &self.0.columns().item)
    }

    /// The model in words.
    fn about(&self) -> &str {
        self.0.about()
    }

    /// The items' ids or the users', and whether they came as numbers.
    fn ids(&self, of_items: bool) -> (&[String], bool) {
        let ids = if of_items { self.0.items() } else { self.0.users() };
        (ids.names(), ids.were_numbers())
    }

    fn is_implicit(&self) -> bool {
        self.0.ranker().feedback() == recommend::Feedback::Implicit
    }

    fn titles(&self) -> &[String] {
        self.0.titles()
    }

    /// The users' vectors, the items' vectors and the items' offsets, each with the unknown one's last.
    fn vectors<'py>(&self, py: Python<'py>) -> [Vector<'py, f32>; 3] {
        let taste = self.0.ranker().taste();
        [taste.users().values(), taste.items().values(), taste.offsets()].map(|values| PyArray1::from_slice(py, values))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &py.detach(|| self.0.to_archive().to_bytes()).map_err(exception)?))
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        rows: Source<Vec<PathBuf>>,
        reading: Reading,
        threads: usize,
    ) -> PyResult<Vector<'py, f64>> {
        let predictions = warning_job(py, 0, threads, |run| {
            let (mut all, mut strangers) = (Vec::new(), <[Strangers; 2]>::default());
            let mut add = |[users, items]: [&schuss::table::Column; 2], lines: &[usize]| {
                self.0.notice([users, items], lines, &mut strangers);
                self.0.predict_columns(users, items, run).map(|more| all.extend(more))
            };
            match rows {
                Source::Table(table) => add(self.0.pair_columns(&table.get().0)?, table.get().0.lines())?,
                Source::File(paths) => {
                    let names = <[&str; 2]>::from(self.columns()).map(str::to_owned);
                    for batch in reading.options()?.batches(Files::from_iter(paths), &[], &[], &names, run)? {
                        let batch = batch?;
                        let columns = Vec::from_iter(batch.verbatim());
                        add([columns[0], columns[1]], batch.lines())?;
                    }
                }
            }
            Strangers::sentences(&strangers).into_iter().for_each(|sentence| run.warn(WarningKind::Data, sentence));
            Ok(all)
        })?;
        Ok(predictions.into_pyarray(py))
    }

    /// For these users, or for all.
    fn suggest<'py>(
        &self,
        py: Python<'py>,
        users: Option<Vec<String>>,
        wanted: usize,
        every_item: bool,
        threads: usize,
    ) -> PyResult<Lists<'py>> {
        let lists = warning_job(py, 0, threads, |run| {
            let mut doubts = users.iter().flatten().filter_map(|user| self.0.doubt_about(user));
            if let Some(first) = doubts.next() {
                let others = Some(doubts.count()).filter(|&others| others > 0);
                run.warn(
                    WarningKind::Data,
                    first + &others.map(|others| format!(" (and {others} more)")).unwrap_or_default(),
                );
            }
            let users = users.as_deref().unwrap_or(self.0.users().names());
            let people = Vec::from_iter(users.iter().map(|user| self.0.ranker().person(self.0.users().find(user))));
            self.ranker(every_item).suggest(&people, wanted, run)
        })?;
        Ok(flattened(py, lists))
    }

    /// For one user, new or known, with these further items and values.
    fn fold_in<'py>(
        &self,
        py: Python<'py>,
        user: Option<&str>,
        pairs: Vec<(String, f32)>,
        wanted: usize,
        every_item: bool,
    ) -> PyResult<Lists<'py>> {
        let lists = warning_job(py, 0, 0, |run| {
            let pairs = Vec::from_iter(pairs.iter().map(|(item, value)| (item.as_str(), *value)));
            let (person, unknown) = self.0.fold_in(user, &pairs, run)?;
            if let Some(first) = unknown.first() {
                run.warn(
                    WarningKind::Data,
                    format!("unknown items were left out: {} of them, such as {first:?}", unknown.len()),
                );
            }
            self.ranker(every_item).suggest(&[person], wanted, run)
        })?;
        Ok(flattened(py, lists))
    }

    /// The number of an item, and those most like it.
    fn similar<'py>(&self, py: Python<'py>, item: &str, wanted: usize) -> PyResult<(usize, Lists<'py>)> {
        let item = self.0.require_item(item).map_err(exception)?;
        Ok((item, flattened(py, py.detach(|| self.0.ranker().similar(&[item], wanted)).map_err(exception)?)))
    }
}

impl Recommender {
    fn ranker(&self, every_item: bool) -> std::borrow::Cow<'_, recommend::Ranker> {
        let ranker = std::borrow::Cow::Borrowed(self.0.ranker());
        if every_item { std::borrow::Cow::Owned(ranker.into_owned().without_retriever()) } else { ranker }
    }
}
