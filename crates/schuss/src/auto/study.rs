//! Deciding which rows are for learning, for choosing, and for the test.

use schuss_core::summary::{Finding, Metric, Split, SplitKind};
use schuss_core::{Error, Learner, Result, Run};
use schuss_table::{Column, Table, TableFile};
use schuss_workflow::diagnose::{agreeing, drift_in_time};
use schuss_workflow::split::{Fold, Splitter};
use schuss_workflow::{Dataset, Fingerprints, Labelled};

use super::entrants::{Probing, for_table};
use super::options::FOLDS;
use super::{AutoFit, Effort};
use crate::{reading, sample};

const LEAST_ROWS: usize = 6;
const TEST_SHARE: f64 = 0.2;
/// More test rows than this would narrow an interval that is already narrow.
const MOST_TEST_ROWS: f64 = 100_000.0;

/// A table's rows, divided.
pub(crate) struct Study<'a> {
    pub table: &'a Table,
    /// Every usable row, or a sample that stands for them.
    pub all: Dataset,
    /// The rows that choices are made on, and their folds.
    pub development: Dataset,
    pub folds: Vec<Fold>,
    pub test: Dataset,
    pub split: Split,
    /// The column of times, if splits keep to its order.
    pub clock: Option<&'a Column>,
    pub findings: Vec<Finding>,
}

/// A run for models that are only tried, whose warnings would concern no one.
pub(super) fn silenced(run: &Run) -> Run {
    run.clone().with_sink(|_| {})
}

impl<'a> Study<'a> {
    pub fn new(
        options: &AutoFit,
        file: &'a TableFile,
        test: impl FnOnce(&Dataset) -> Result<Option<Table>>,
        run: &Run,
    ) -> Result<Self> {
        let table = file.held();
        let (all, mut findings) = usable_rows(options, table)?;
        let mut all = all.standing_for(file).held();
        if let Some(cache) = file.cache() {
            if let Some(entrant) = for_table(options, &all)?.iter().find(|each| !each.pipeline.learner.takes_pages()) {
                let settings = options.settings.iter().map(|(name, value)| format!(" with {name}={value}"));
                let learner = entrant.pipeline.name.clone() + &String::from_iter(settings);
                return Err(cache.shortage().refusal(&learner).within(table.source()));
            }
            findings.extend(sample::finding(
                file,
                "The model was chosen, scored and diagnosed",
                "It learnt from all of them",
            ));
        }
        let test_table = test(&all)?;
        let mut clock = options.time.as_deref().map(|name| table.column(name)).transpose()?;
        if clock.is_none() && options.group.is_none() && test_table.is_none() {
            run.progress("looking for drift", 0, 1);
            let probing = Probing::new(&all)?;
            let drift = run.install(|| drift_in_time(&all, table, probing.probes(), &silenced(run)))?;
            clock = drift.as_ref().map(|drift| table.column(&drift.columns[0])).transpose()?;
            findings.extend(drift);
        }
        if let Some(clock) = clock {
            all = all.ordered_by(table, clock.name())?;
        }

        let within = |error: Error| error.within(table.source());
        let (development, test) = match (&test_table, all.outcome()) {
            (Some(other), Some(outcome)) => {
                let specs = all.features().columns().map(Column::spec).chain([outcome.spec()]);
                let (test, noticed) =
                    Dataset::with_outcome(&other.conform(&specs.cloned().collect::<Vec<_>>())?, outcome.clone())?;
                let noticed = noticed.into_iter().chain(reading::reading_findings(other));
                findings.extend(noticed.map(|f| Finding {
                    message: format!("In the test file: {}", f.message),
                    lines: Vec::new(),
                    ..f
                }));
                let weight = options.weight.as_deref().filter(|name| other.column(name).is_ok());
                let test = weight.into_iter().try_fold(test, |test, name| test.weighted_by(other, name))?;
                findings.extend(Fingerprints::of(all.features(), usize::MAX).overlap(test.features()));
                (all.clone(), test.keeping_copies_together().0)
            }
            _ => {
                // Rows that are set aside from a sample are few among all, unless they take their groups or times along.
                let is_alone = clock.is_none() && options.group.is_none();
                let thinning = if is_alone { file.rows() as f64 / table.rows() as f64 } else { 1.0 };
                let share = (TEST_SHARE * thinning).min(0.5).min(MOST_TEST_ROWS / all.row_count() as f64);
                let fold = Splitter::of(&all).seed(run.seed()).holdout(share).map_err(within)?;
                let (development, test) = (all.subset(&fold.train), all.subset(&fold.validation));
                let apart = if is_alone { test.row_count() } else { test.represented_rows() };
                (development.representing(all.represented_rows() - apart), test.representing(apart))
            }
        };
        let folds = folds(&development, options.effort, run).map_err(within)?;
        let group = options.group.as_deref().map(|name| table.column(name)).transpose()?;
        let (kind, column) = match (test_table, clock, group) {
            (Some(_), ..) => (SplitKind::File, None),
            (_, Some(clock), _) => (SplitKind::Time, Some(clock)),
            (.., Some(group)) => (SplitKind::Group, Some(group)),
            _ => (SplitKind::Random, None),
        };
        findings.extend(reading::ids(table, &clock.into_iter().chain(group).map(Column::name).collect::<Vec<_>>()));
        let column = column.map(|column| column.name().to_owned());
        let split = Split { kind, column, test_rows: test.row_count(), folds: folds.len() };
        Ok(Self { table, all: all.standing_for(file), development, folds, test, split, clock, findings })
    }

    /// Whether the test rows are some of the table's own.
    pub fn has_held_out_rows(&self) -> bool {
        self.split.kind != SplitKind::File
    }
}

/// The rows with a target and a weight, grouped, and what was noticed about them.
fn usable_rows(options: &AutoFit, table: &Table) -> Result<(Dataset, Vec<Finding>)> {
    let source = table.source();
    let target = table.column(&options.target)?.name();
    let too_few = |rows: usize| {
        let has = format!("{source} has only {rows} usable {}", agreeing(rows, "row", "rows"));
        Error::data(format!("{has}, and it takes at least {LEAST_ROWS} to train and test a model"))
    };
    if table.rows() < LEAST_ROWS {
        return Err(too_few(table.rows()));
    }
    for (option, name) in [("--time", &options.time), ("--group", &options.group), ("--weight", &options.weight)] {
        if name.as_deref().map(|name| table.column(name)).transpose()?.is_some_and(|column| column.name() == target) {
            return Err(Error::usage(format!("{target:?} cannot be both the target and the column of {option}")));
        }
    }
    let (mut data, noticed) = Dataset::new(table, target, options.task.or(options.metric.map(Metric::task)))?;
    if let Some(metric) = options.metric.filter(|metric| metric.task() != data.target().task()) {
        return Err(Error::usage(format!("{} does not score {}", metric.name(), data.target().task())));
    }
    if let Some(name) = &options.weight {
        data = data.weighted_by(table, name)?.with_relative_weights();
    }
    if let Some(name) = &options.group {
        data = data.grouped_by(table, name)?;
    }
    if data.row_count() < LEAST_ROWS {
        return Err(too_few(data.row_count()));
    }
    if data.features().columns().len() == 0 {
        return Err(Error::data(format!(
            "{source} has no column to learn {target:?} from: the others are ids, constant or empty"
        ))
        .with_help("`schuss inspect` shows how each column was read, and --kind changes that"));
    }
    let (data, copies) = data.keeping_copies_together();
    let stand_ins = crate::stand_ins(table, data.outcome().map(|outcome| outcome.name()));
    Ok((data, reading::reading_findings(table).into_iter().chain(stand_ins).chain(noticed).chain(copies).collect()))
}

/// Folds in which there is something to learn, and nothing that cannot have been learnt.
pub(crate) fn folds(data: &Dataset, effort: Effort, run: &Run) -> Result<Vec<Fold>> {
    let splitter = Splitter::of(data).seed(run.rng(1).bits());
    let mut folds =
        (3..=FOLDS).rev().find_map(|count| splitter.folds(count).ok()).map_or_else(|| splitter.folds(2), Ok)?;
    let first_used = folds.len().saturating_sub(effort.folds(data.row_count()));
    for fold in folds[first_used..].iter_mut().filter(|fold| fold.train.len() > effort.fold_rows()) {
        let (train, share) = (data.subset(&fold.train), effort.fold_rows() as f64 / fold.train.len() as f64);
        // A sample, or the latest rows. A few huge groups or periods cannot be thinned.
        if let Ok(thinned) = Splitter::of(&train).seed(run.seed()).holdout(share) {
            fold.train = thinned.validation.into_iter().map(|i| fold.train[i]).collect();
        }
    }
    if let Some(classes) = data.target().classes() {
        let codes = data.target().codes();
        folds.retain_mut(|fold| {
            let mut known = vec![false; classes];
            fold.train.iter().for_each(|&row| known[codes[row] as usize] = true);
            let unknown: Vec<usize> = fold.validation.extract_if(.., |row| !known[codes[*row] as usize]).collect();
            unknown.iter().for_each(|&row| known[codes[row] as usize] = true);
            fold.train.extend(unknown);
            fold.train.sort_unstable();
            !fold.validation.is_empty() && known.iter().filter(|&&known| known).count() > 1
        });
    }
    if folds.is_empty() {
        return Err(Error::data(format!(
            "the rows that are left for training have only one class of {:?}",
            data.target_name()
        ))
        .with_help("add rows of the other classes, or split in another way"));
    }
    Ok(folds.split_off(folds.len().saturating_sub(effort.folds(data.row_count()))))
}
