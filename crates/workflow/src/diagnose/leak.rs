//! Columns that give the target away, and a column that dominates without doing so.
//!
//! A strong honest column and a leak both predict well. What marks a leak is that the other
//! columns know a good deal by themselves and yet add nothing to it, or that it is exact.

use schuss_core::summary::{Finding, FindingKind, Metric, Scores, figure, percent};
use schuss_core::{Result, Run, Task};
use schuss_table::{Column, Kind, Table};

use super::association::by_solo_strength;
use super::{Case, agreeing, is_learnable, listed};
use crate::metrics::Judged;
use crate::split::Fold;
use crate::statistics::thinned;
use crate::validation::{cross_validate, in_parallel, validation_rows};
use crate::{Dataset, Labelled, Predictions};

/// Probes learn from at most this many rows of a fold.
const PROBED_ROWS: usize = 5000;
/// Fewer rows cannot tell a leak from luck.
const LEAST_ROWS: usize = 30;
const LEAST_RARE_ROWS: f64 = 8.0;
/// Whether a column's gaps alone leave this little unexplained, they are a leak.
const TELLING_GAPS: f64 = 0.4;
/// The other columns know a good deal if by themselves they leave at most this much unexplained.
const OTHERS_KNOW: f64 = 0.85;

/// The shares of the baseline's squared error or log loss that a few columns may leave: to be
/// suspects, and to be too exact for honest ones.
fn limits(task: Task, columns: usize) -> (f64, f64) {
    match (task, columns) {
        (Task::Classification, 1) => (0.15, 0.02),
        (Task::Classification, 2) => (0.03, 0.0),
        (Task::Classification, _) => (0.0, 0.0),
        (_, 1) => (0.02, 1e-3),
        _ => (0.004, 1e-7),
    }
}

/// Columns that together leave this share of the baseline's error.
struct Suspects {
    columns: Vec<usize>,
    unexplained: f64,
    by_gaps: bool,
}

pub(super) fn find(case: &Case<'_>, run: &Run) -> Result<Option<Finding>> {
    let names = case.development.feature_names();
    let codes = case.development.target().codes();
    let shares = case.baseline(1);
    let outside_commonest = codes.len() as f64 * (1.0 - shares.values().iter().copied().fold(0.0, f64::max));
    if case.rows() < LEAST_ROWS || names.len() < 2 || (!codes.is_empty() && outside_commonest < LEAST_RARE_ROWS) {
        return Ok(None);
    }
    let bench = Bench::new(case, run);
    let important = case.importance.iter().filter_map(|each| names.iter().position(|name| *name == each.column));
    let (mut important, mut strong): (Vec<usize>, _) = (important.collect(), by_solo_strength(case.development, run));
    let mut found: Vec<Suspects> = bench.telling_gaps(&strong[..strong.len().min(8)])?;
    // Prose is expected to tell its own topic or tone.
    let is_text: Vec<bool> = case.development.features().columns().map(|column| column.kind() == Kind::Text).collect();
    // One leak can hide another, so look again among the columns that are left.
    for _ in 0..4 {
        for list in [&mut important, &mut strong] {
            list.retain(|column| !is_text[*column] && !found.iter().any(|suspects| suspects.columns.contains(column)));
        }
        let Some(suspects) = bench.next_suspects(&important, &strong)? else { break };
        found.push(suspects);
    }

    let mut columns: Vec<usize> = found.iter().flat_map(|suspects| &suspects.columns).copied().collect();
    columns.sort_unstable();
    let guilty: Vec<&str> = columns.iter().map(|&column| names[column].as_str()).collect();
    if let Some(best) =
        found.iter().min_by(|a, b| a.unexplained.total_cmp(&b.unexplained)).filter(|_| guilty.len() < names.len())
    {
        let (scores, unexplained) = without(case, &guilty, run)?;
        let exact = best.by_gaps || best.unexplained <= limits(bench.task, best.columns.len()).1;
        let needed = unexplained > if best.by_gaps { 1.5 } else { 4.0 } * best.unexplained.max(1e-5);
        if needed && (exact || unexplained < OTHERS_KNOW) {
            return Ok(Some(leak(case, &guilty, best, scores)?));
        }
    }
    dominant(case, run)
}

fn leak(case: &Case<'_>, guilty: &[&str], best: &Suspects, without: Scores) -> Result<Finding> {
    let word = |one, many| agreeing(guilty.len(), one, many);
    let what = if case.loss_metric() == Metric::Rmse { "variation" } else { "uncertainty" };
    let share = if best.unexplained < 5e-4 { "over 99.9%".to_owned() } else { percent(1.0 - best.unexplained) };
    let how = match best.by_gaps {
        true => format!("merely whether {} missing accounts for {share} of its {what}", word("it is", "they are")),
        false => format!("{} alone {} for {share} of its {what}", word("it", "they"), word("accounts", "account")),
    };
    let message = format!(
        "{} {} \"{}\" away: {how}. {} If {} not known yet when you predict, drop {}: the honest score is the one without.",
        listed(guilty),
        word("gives", "give"),
        case.development.target_name(),
        comparison(case, word("it", "them"), &without)?,
        word("it is", "they are"),
        word("it", "them"),
    );
    Ok(Finding {
        test_without: Some(without),
        ..Finding::problem(FindingKind::Leak, message).in_columns(guilty.iter().copied())
    })
}

/// The most important column, if it is far ahead and the others cannot make up for it.
fn dominant(case: &Case<'_>, run: &Run) -> Result<Option<Finding>> {
    let [first, second, _, ..] = &case.importance[..] else { return Ok(None) };
    let unexplained = unexplained_share(case, case.test, case.tested)?;
    if first.rise < 1.5 * second.rise || first.rise < 3.0 * first.error || unexplained > 0.9 {
        return Ok(None);
    }
    let (scores, unexplained_without) = without(case, &[&first.column], run)?;
    let lost = ((unexplained_without - unexplained) / (1.0 - unexplained)).min(1.0);
    let message = format!(
        "\"{}\" is the dominant column: {} of the model's gain over the baseline depends on it. {} Make sure that it is known when you predict.",
        first.column,
        percent(lost),
        comparison(case, "it", &scores)?,
    );
    let finding = Finding::note(FindingKind::DominantColumn, message).in_columns([&first.column]);
    Ok((lost >= 0.4).then_some(Finding { test_without: Some(scores), ..finding }))
}

fn comparison(case: &Case<'_>, them: &str, without: &Scores) -> Result<String> {
    let (metric, with) = (case.loss_metric(), Judged::on(case.test, case.tested)?.loss());
    let without = without.get(metric).map_or("undefined".to_owned(), figure);
    Ok(format!("The test {} is {} with {them} and {without} without.", metric.label(), figure(with)))
}

/// The test scores of a model that lacks `columns`, and the share of the baseline's error that it leaves.
fn without(case: &Case<'_>, columns: &[&str], run: &Run) -> Result<(Scores, f64)> {
    let model = case.fresh.trained_on(&case.development.clone().without(columns), run)?;
    let predictions = model.predictions(case.test, run)?;
    Ok((Judged::on(case.test, &predictions)?.scores(case.metrics), unexplained_share(case, case.test, &predictions)?))
}

fn unexplained_share(case: &Case<'_>, data: &Dataset, predictions: &Predictions) -> Result<f64> {
    let ratio = Judged::on(data, predictions)?.loss() / Judged::on(data, &case.baseline(data.row_count()))?.loss();
    let share = if data.target().task() == Task::Regression { ratio * ratio } else { ratio };
    Ok(if share.is_nan() { 1.0 } else { share })
}

/// Measures what a few columns can predict by themselves.
struct Bench<'a> {
    case: &'a Case<'a>,
    task: Task,
    folds: Vec<Fold>,
    run: &'a Run,
}

impl<'a> Bench<'a> {
    fn new(case: &'a Case<'a>, run: &'a Run) -> Self {
        let mut folds = Vec::new();
        for fold in case.folds.iter().rev() {
            let [few, validation] = [&fold.train, &fold.validation].map(|rows| thinned(rows, PROBED_ROWS, run.rng(0)));
            let train = if is_learnable(&case.development.target().take(&few)) { few } else { fold.train.clone() };
            folds.push(Fold { train, validation });
            if validation_rows(&folds).len() >= 500 {
                break;
            }
        }
        Self { case, task: case.development.target().task(), folds, run }
    }

    fn unexplained(&self, data: &Dataset, run: &Run) -> Result<f64> {
        let validation = data.subset(&validation_rows(&self.folds));
        [self.case.probes.straight, self.case.probes.flexible].into_iter().try_fold(f64::INFINITY, |least, probe| {
            let predictions = Predictions::joined(&cross_validate(probe, data, &self.folds, run)?.folds);
            Ok(least.min(unexplained_share(self.case, &validation, &predictions)?))
        })
    }

    fn try_each(&self, sets: Vec<Vec<usize>>) -> Result<Vec<Suspects>> {
        in_parallel(sets, self.run, |mut columns, run| {
            columns.sort_unstable();
            let unexplained = self.unexplained(&self.case.development.with_only(&columns)?, run)?;
            Ok(Suspects { columns, unexplained, by_gaps: false })
        })
    }

    fn telling_gaps(&self, candidates: &[usize]) -> Result<Vec<Suspects>> {
        let data = self.case.development;
        let gappy = data
            .features()
            .columns()
            .enumerate()
            .filter(|(at, column)| candidates.contains(at) && column.missing() > 0);
        let tried = in_parallel(gappy, self.run, |(at, column), run| {
            let gaps =
                Column::numbers(column.name(), (0..column.len()).map(|row| f64::from(column.is_gap(row))).collect());
            let unexplained = self.unexplained(&data.with_features(Table::new("gaps", vec![gaps])?), run)?;
            Ok(Suspects { columns: vec![at], unexplained, by_gaps: true })
        })?;
        Ok(tried.into_iter().filter(|suspects| suspects.unexplained <= TELLING_GAPS).collect())
    }

    /// The fewest of the leading columns that predict about as well as any few do, if that is suspiciously well.
    fn next_suspects(&self, important: &[usize], strong: &[usize]) -> Result<Option<Suspects>> {
        let most = if self.task == Task::Classification { 2 } else { 4 };
        let mut sets: Vec<Vec<usize>> = strong.iter().take(2).map(|&column| vec![column]).collect();
        sets.extend(
            (1..=most.min(important.len()))
                .map(|size| important[..size].to_vec())
                .filter(|set| !sets.contains(set))
                .collect::<Vec<_>>(),
        );
        let mut tried = self.try_each(sets)?;
        tried.retain(|suspects| suspects.unexplained <= limits(self.task, suspects.columns.len()).0);
        let good_enough = 4.0 * tried.iter().map(|suspects| suspects.unexplained).fold(f64::INFINITY, f64::min) + 1e-8;
        let good_enough = good_enough.max(limits(self.task, 1).1 * f64::from(self.task == Task::Classification));
        let Some(mut best) = tried.into_iter().find(|suspects| suspects.unexplained <= good_enough) else {
            return Ok(None);
        };
        while best.columns.len() > 1 {
            let less_one =
                best.columns.iter().map(|left_out| best.columns.iter().filter(|c| *c != left_out).copied().collect());
            let Some(fewer) = self.try_each(less_one.collect())?.into_iter().find(|s| s.unexplained <= good_enough)
            else {
                break;
            };
            best = fewer;
        }
        Ok(Some(best))
    }
}
