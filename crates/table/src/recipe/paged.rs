//! A recipe that was fitted on a sample, mended by the rows that are not in memory.

use schuss_core::{Matrix, Result, Run, Target};

use super::encoder::Encoder;
use super::levels::Levels;
use super::means::{Apart, Ledger};
use super::piece::Sparse;
use super::plan::{LEVEL_SMOOTHING, TERM_SMOOTHING};
use super::{Answers, Recipe, Step};
use crate::{Cache, Column, Kind, Table};

/// Some training rows.
pub struct Page {
    /// Their feature columns.
    pub table: Table,
    /// Their answers, as the learner sees them.
    pub target: Target<'static>,
    /// Their weights, unless all are 1.
    pub weights: Option<Vec<f64>>,
    /// A number for each row. None is encoded with the target of a row that has its number.
    pub keys: Vec<u32>,
}

/// The way from the pages of training rows to their features.
pub struct PagedRecipe {
    recipe: Recipe,
    /// For each step that is made from the target, what leaves a row's own out.
    apart: Vec<Option<Apart>>,
}

impl PagedRecipe {
    /// Gives the `recipe` of a sample with these `answers` the exact means and deviations of all rows, and the target
    /// encodings of every level that `read` gives on the pages of the `cache`.
    pub fn fit(
        mut recipe: Recipe,
        (sample, answers): (&Table, Answers<'_>),
        cache: &Cache,
        read: impl Fn(usize) -> Result<Option<Page>> + Sync,
        run: &Run,
    ) -> Result<Self> {
        let mut ledgers = Vec::new();
        for Step { column, encoder, .. } in &mut recipe.steps {
            let (tally, shortage) = (cache.tally(column), cache.shortage());
            match (&mut *encoder, tally) {
                (Encoder::Scaling(scaling), Some(tally)) if answers.target.is_empty() => {
                    let is_number = sample.column(column)?.kind() == Kind::Number;
                    tally.moments().filter(|_| is_number).into_iter().for_each(|both| scaling.standardise_by(both));
                }
                (Encoder::LevelMeans(levels, means), Some(tally)) if tally.distinct() >= levels.len() => {
                    let mut all = tally.levels();
                    all.truncate((shortage.allowed.bytes() / 1024 / (means.outputs + 1)).max(levels.len()));
                    all.extend((tally.gaps > 0).then(|| (String::new(), tally.gaps)));
                    *levels = Levels::counted(all, shortage.rows);
                }
                _ => {}
            }
            ledgers.push(match encoder {
                Encoder::LevelMeans(levels, _) => Ledger::new(levels.len(), answers),
                Encoder::TermMeans(terms, _) => Ledger::new(terms.len(), answers),
                _ => None,
            });
        }
        let (pages, single) = (Vec::from_iter(0..cache.pages()), run.clone().with_threads(1));
        let is_needed = ledgers.iter().any(Option::is_some);
        for pages in pages.chunks(4 * run.threads()).filter(|_| is_needed) {
            let encoded = run.try_map(pages, |&page| {
                let Some(page) = read(page)? else { return Ok(None) };
                let of_step = |step: &Step| terms_of(step, page.table.column(&step.column).ok()?, &single);
                Ok(Some((Vec::from_iter(recipe.steps.iter().map(of_step)), page)))
            })?;
            run.map(
                ledgers.iter_mut().enumerate().filter_map(|(step, ledger)| Some((step, ledger.as_mut()?))),
                |(step, ledger)| {
                    for (terms, Page { target, weights, keys, .. }) in encoded.iter().flatten() {
                        let answers = Answers { target, weights: weights.as_deref(), groups: None };
                        terms[step].iter().for_each(|terms| ledger.add(terms, answers, keys));
                    }
                },
            );
        }
        let close = |(step, ledger): (&mut Step, Option<Ledger>)| {
            let (means, smoothing) = match &mut step.encoder {
                Encoder::LevelMeans(_, means) => (means, LEVEL_SMOOTHING),
                Encoder::TermMeans(_, means) => (means, TERM_SMOOTHING),
                _ => return None,
            };
            let apart;
            (*means, apart) = ledger?.close(smoothing);
            Some(apart)
        };
        Ok(Self { apart: recipe.steps.iter_mut().zip(ledgers).map(close).collect(), recipe })
    }

    /// The recipe for new rows.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The features of training rows with these [keys](Page::keys).
    pub fn apply(&self, table: &Table, keys: &[u32], run: &Run) -> Result<Matrix<'static>> {
        let encode = |number: usize, step: &Step, column: &Column, run: &Run| match &self.apart[number] {
            Some(apart) => Some(apart.encode(&terms_of(step, column, run)?, keys)),
            None => step.encoder.encode(step.part, column, run),
        };
        self.recipe.apply_by(table, encode, run)
    }
}

/// Each row's level or terms, for a step that is made from the target.
fn terms_of(step: &Step, column: &Column, run: &Run) -> Option<Sparse> {
    match &step.encoder {
        Encoder::LevelMeans(levels, _) => levels.one_hot(column, false),
        Encoder::TermMeans(terms, _) => terms.encode(column, run),
        _ => None,
    }
}
