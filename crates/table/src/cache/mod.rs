//! Tables that do not fit in memory: their parsed cells in a temporary file, and a sample.

// Without files, nothing fills a cache.
#![cfg_attr(not(feature = "read"), allow(dead_code, unused_imports))]

mod footprint;
mod store;
mod tally;

use std::sync::Arc;

use foldhash::HashMap;
use schuss_core::{Result, Shortage};

pub use self::footprint::Footprint;
pub(crate) use self::store::{Store, gather};
pub(crate) use self::tally::Tally;
use crate::{Cells, Column, GAP, Kind, Profile, Table};

/// A table of any size, as [`ReadOptions::open`](crate::read::ReadOptions::open) gives it.
#[derive(Clone, Debug)]
pub struct TableFile {
    pub(crate) held: Table,
    pub(crate) cache: Option<Arc<Cache>>,
}

impl From<Table> for TableFile {
    fn from(held: Table) -> Self {
        Self { held, cache: None }
    }
}

impl TableFile {
    /// The rows in memory: all of them, or a random sample if there is a [cache](Self::cache).
    pub fn held(&self) -> &Table {
        &self.held
    }

    /// Every row, if they did not fit in memory.
    pub fn cache(&self) -> Option<&Arc<Cache>> {
        self.cache.as_ref()
    }

    /// The number of rows in all.
    pub fn rows(&self) -> usize {
        self.cache().map_or(self.held.rows(), |cache| cache.shortage.rows)
    }

    /// Every row in order, in tables that fit in memory. The first has the notes of all.
    pub fn parts(&self) -> impl Iterator<Item = Result<Table>> {
        let names = Vec::from_iter(self.held.columns().map(|column| column.name().to_owned()));
        (0..self.cache().map_or(1, |cache| cache.pages())).map(move |page| match self.cache() {
            Some(cache) if page > 0 => cache.page(page, &names),
            Some(cache) => Ok(Table { notes: self.held.notes.clone(), ..cache.page(page, &names)? }),
            None => Ok(self.held.clone()),
        })
    }
}

/// Every row of a table, parsed, in a temporary file that goes when this does.
pub struct Cache {
    pub(crate) store: Store,
    /// The columns as they are given out, with no rows. The kinds were settled after the cells were stored.
    pub(crate) shell: Table,
    pub(crate) positions: HashMap<String, usize>,
    pub(crate) tallies: Vec<Tally>,
    /// The position of each row of the sample among all.
    pub(crate) sampled: Vec<usize>,
    pub(crate) shortage: Shortage,
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cache").field("shortage", &self.shortage).finish_non_exhaustive()
    }
}

impl Cache {
    /// The number of rows, the budget, and the budget that would hold them.
    pub fn shortage(&self) -> Shortage {
        self.shortage
    }

    /// The number of pages.
    pub fn pages(&self) -> usize {
        self.store.pages()
    }

    /// The position among all rows of a page's first.
    pub fn first_row(&self, page: usize) -> usize {
        page * self.store.page_rows
    }

    /// The positions among all rows of those of the sample, rising.
    pub fn sampled(&self) -> &[usize] {
        &self.sampled
    }

    /// The columns of these `names` on one page.
    pub fn page(&self, page: usize, names: &[String]) -> Result<Table> {
        let position = |name: &String| match self.positions.get(name) {
            Some(&position) => Ok(position),
            None => self.shell.column(name).map(|column| self.positions[column.name()]),
        };
        self.settled(self.store.read(page, &names.iter().map(position).collect::<Result<Vec<_>>>()?)?)
    }

    /// The `rows` at these rising positions.
    pub fn take(&self, rows: &[usize], run: &schuss_core::Run) -> Result<Table> {
        self.settled(self.store.take(rows, run)?)
    }

    /// Stored rows with the columns' final kinds.
    pub(crate) fn settled(&self, mut stored: Table) -> Result<Table> {
        for column in &mut stored.columns {
            let model = &self.shell.columns[self.positions[column.name()]];
            let cells = match (&column.cells, &model.cells) {
                (Cells::Labels { codes, levels }, Cells::Numbers(_) | Cells::Dates(_)) => {
                    let each = Cells::Labels {
                        codes: (0..levels.len() as u32).chain([GAP]).collect(),
                        levels: levels.clone(),
                    };
                    let rows = Vec::from_iter(codes.iter().map(|&code| levels.len().min(code as usize)));
                    Some(Column::from_parts(column.spec.clone(), each).conform(&model.spec)?.take(&rows).cells)
                }
                (Cells::Numbers(_), Cells::Labels { .. }) => Some(column.as_labels().cells),
                _ => None,
            };
            let column = Arc::make_mut(column);
            (column.spec, column.spellings) = (model.spec.clone(), model.spellings.clone());
            if let Some(cells) = cells {
                column.cells = cells;
            }
        }
        Ok(Table { notes: Arc::default(), ..stored })
    }

    pub(crate) fn tally(&self, name: &str) -> Option<&Tally> {
        self.positions.get(name).map(|&position| &self.tallies[position])
    }

    /// Sums up all the rows of a `column` of the sample. Its inner quantiles are the sample's.
    pub fn profile(&self, column: &Column) -> Profile {
        let (mut profile, rows) = (Profile::of(column), self.shortage.rows);
        let tally = self.tally(column.name());
        let gaps = tally.map_or(profile.gaps * rows / profile.rows.max(1), |tally| tally.gaps);
        let factor = (rows - gaps) as f64 / (profile.rows - profile.gaps).max(1) as f64;
        let scaled = |count: &mut usize| *count = ((*count as f64 * factor).round() as usize).min(rows - gaps);
        profile.quantiles.iter_mut().for_each(|pair| scaled(&mut pair.1));
        profile.levels.iter_mut().for_each(|pair| scaled(&mut pair.1));
        // Classes that were read as numbers, and numbers that were read as labels, have not been counted as such.
        match (tally.filter(|tally| tally.counts(column)), column.kind(), &mut profile.quantiles[..]) {
            (Some(tally), Kind::Category, _) if !tally.levels().is_empty() => profile.levels = tally.levels(),
            (Some(tally), Kind::Number | Kind::Date | Kind::Id, [least, .., greatest]) => {
                if tally.range[0] < least.0 {
                    *least = (tally.range[0], 1);
                }
                greatest.0 = greatest.0.max(tally.range[1]);
            }
            _ => {}
        }
        Profile { rows, gaps, ..profile }
    }
}
