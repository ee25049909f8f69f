//! Choosing parameters and columns by cross-validation.
//!
//! The best score of a search is hopeful, since it was chosen for being best. Report a score on
//! rows that the search has not seen.

use schuss_core::summary::Metric;
use schuss_core::{Error, Params, Result, Run, SearchRange, Value};

use crate::split::Fold;
use crate::validation::{cross_validate, in_parallel};
use crate::{Labelled, Trainer};

/// Values for some parameters, by name.
pub type Setting = Vec<(String, Value)>;

/// Every combination of the given values.
pub fn grid(axes: &[(&str, Vec<Value>)]) -> Vec<Setting> {
    axes.iter().fold(vec![Setting::new()], |settings, (name, values)| {
        let extend = |setting: &Setting, value: &Value| [&setting[..], &[((*name).to_owned(), value.clone())]].concat();
        settings.iter().flat_map(|setting| values.iter().map(move |value| extend(setting, value))).collect()
    })
}

/// `count` random settings of every parameter that declares a search range.
pub fn random_settings(learner: &impl Params, count: usize, run: &Run) -> Vec<Setting> {
    let mut rng = run.rng(0);
    let mut draw = || {
        let ranged = learner.specs().iter().filter_map(|spec| Some((spec, spec.search?)));
        let value = ranged.map(|(spec, range)| {
            let number = match range {
                SearchRange::Linear(low, high) => low + (high - low) * rng.uniform(),
                SearchRange::Log(low, high) => low * (high / low).powf(rng.uniform()),
            };
            (spec.name.to_owned(), if spec.whole { Value::Integer(number.round() as i64) } else { number.into() })
        });
        value.collect()
    };
    (0..count).map(|_| draw()).collect()
}

/// What a search found.
#[derive(Clone, Debug)]
pub struct Found<L> {
    /// The learner with the best setting, not yet fitted. Of equals, the first.
    pub best: L,
    /// Its validation score.
    pub score: f64,
    /// Every setting with its validation score, in the order given.
    pub trials: Vec<(Setting, f64)>,
}

/// Cross-validates `learner` with each of the `settings`.
///
/// ```
/// use schuss_core::{Matrix, Params, Rows, Run, summary::Metric};
/// use schuss_learn::linear::LinearRegression;
/// use schuss_workflow::search::{grid, search};
/// use schuss_workflow::split::Splitter;
///
/// let x: Vec<f64> = (0..20).map(f64::from).collect();
/// let rows = Rows::new(Matrix::new(20, 1, &x[..])?).with_numbers(&x[..])?;
/// let settings = grid(&[("l2", vec![10.0.into(), 0.0.into(), 1.0.into()])]);
/// let folds = Splitter::of(&rows).folds(4)?;
/// let found = search(&LinearRegression::new(), settings, &rows, &folds, Metric::Rmse, &Run::new())?;
/// assert_eq!(found.best.get("l2"), Some(0.0.into()));
/// # Ok::<(), schuss_core::Error>(())
/// ```
pub fn search<D: Labelled, L: Params + Clone + Trainer<D>>(
    learner: &L,
    settings: Vec<Setting>,
    data: &D,
    folds: &[Fold],
    metric: Metric,
    run: &Run,
) -> Result<Found<L>> {
    let configure = |setting: &Setting| {
        let mut learner = learner.clone();
        setting.iter().try_for_each(|(name, value)| learner.set(name, value)).map(|()| learner)
    };
    let mut learners: Vec<L> = settings.iter().map(configure).collect::<Result<_>>()?;
    // One seed for all, so that settings are not told apart by luck.
    let validate = |learner: &L, own: &Run| {
        cross_validate(learner, data, folds, &own.clone().with_seed(run.seed()))?.score(data, metric)
    };
    let scores = in_parallel(&learners, run, validate)?;
    let best = best_of(&scores, metric).ok_or_else(|| Error::usage("a search needs at least one setting"))?;
    Ok(Found {
        best: learners.swap_remove(best),
        score: scores[best],
        trials: settings.into_iter().zip(scores).collect(),
    })
}

/// Adds one column at a time, always the one that helps most, until `most` are chosen or none helps.
/// Returns each chosen column's position with the validation score after adding it.
pub fn forward_selection<D: Labelled>(
    trainer: &dyn Trainer<D>,
    data: &D,
    folds: &[Fold],
    metric: Metric,
    most: usize,
    run: &Run,
) -> Result<Vec<(usize, f64)>> {
    let (mut left, mut chosen): (Vec<usize>, Vec<(usize, f64)>) =
        ((0..data.feature_names().len()).collect(), Vec::new());
    while chosen.len() < most {
        let scores = in_parallel(&left, run, |&added, own| {
            let mut columns: Vec<usize> = chosen.iter().map(|(column, _)| *column).chain([added]).collect();
            columns.sort_unstable();
            let narrowed = data.with_only(&columns)?;
            cross_validate(trainer, &narrowed, folds, &own.clone().with_seed(run.seed()))?.score(&narrowed, metric)
        })?;
        let helps = |&best: &usize| {
            chosen.last().is_none_or(|&(_, so_far)| best_of(&[so_far, scores[best]], metric) == Some(1))
        };
        let Some(best) = best_of(&scores, metric).filter(helps) else { break };
        chosen.push((left.remove(best), scores[best]));
    }
    Ok(chosen)
}

fn best_of(scores: &[f64], metric: Metric) -> Option<usize> {
    let beats =
        |a: usize, b: usize| if metric.lower_is_better() { scores[a] < scores[b] } else { scores[a] > scores[b] };
    (0..scores.len()).reduce(|best, next| if beats(next, best) { next } else { best })
}
