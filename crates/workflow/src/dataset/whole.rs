//! A dataset whose rows are only a sample of a table that is not in memory.

use std::sync::Arc;

use foldhash::HashSet;
use schuss_core::{Merge, Result, Run};
use schuss_table::{Cache, Cells, Column, Profile, Table, TableFile};

use super::copies::would_be_copies;
use super::fingerprints::hashes;
use super::{Dataset, Fingerprints, WithTarget};
use crate::Labelled;
use crate::statistics::numbered;

/// Tells which rows of a page are left out.
type Sieve = Arc<dyn Fn(&Table) -> Result<Vec<bool>> + Send + Sync>;

/// All the rows that a sample stands for.
#[derive(Clone)]
pub(crate) struct Whole {
    cache: Arc<Cache>,
    /// The table that the dataset was made from.
    held: Table,
    /// Rows that agree in all these columns belong together.
    kin: Option<Vec<String>>,
    /// Each with the columns that it looks at.
    sieves: Vec<(Vec<String>, Sieve)>,
}

impl std::fmt::Debug for Whole {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.cache.fmt(f)
    }
}

impl WithTarget for TableFile {
    fn target(&self, name: &str) -> Result<Dataset> {
        Ok(self.held().target(name)?.standing_for(self))
    }

    fn unlabelled(&self) -> Dataset {
        self.held().unlabelled().standing_for(self)
    }
}

impl Dataset {
    /// Makes these rows, which `file` holds in memory, stand for all of its rows: a learner is then taught from
    /// every one. A [subset](Labelled::subset) is again no more than itself.
    #[must_use]
    pub fn standing_for(self, file: &TableFile) -> Self {
        let Some(cache) = file.cache().cloned() else { return self };
        let kin = self.group_column.clone().map(|name| vec![name]).or(self.has_copies.then(|| self.feature_names()));
        let thinning = file.rows() as f64 / file.held().rows() as f64;
        Self { whole: Some(Whole { cache, held: file.held().clone(), kin, sieves: Vec::new() }), thinning, ..self }
    }

    /// The `training` rows of this dataset, standing for all that it does but the `test` rows and any that could give
    /// those away: their groups, their copies and, by the column `clock`, the rows that are as late.
    pub fn apart_from(&self, training: &Self, test: &Self, clock: Option<&str>) -> Result<Self> {
        let Some(whole) = &self.whole else { return Ok(training.clone()) };
        let mut apart = Self { whole: Some(whole.clone()), ..training.clone() }.without_lines(test.features.lines());
        if let Some(name) = &self.group_column {
            apart = apart.without_kin(vec![name.clone()], &whole.held.take(&test.origins));
        }
        if self.has_copies {
            let is_telling = would_be_copies(self, &numbered(hashes(&self.features).into_iter()).0);
            let told = test.origins.iter().filter(|row| self.origins.binary_search(row).is_ok_and(|at| is_telling[at]));
            apart = apart.without_kin(self.feature_names(), &whole.held.take(&Vec::from_iter(told.copied())));
        }
        let (Some(clock), Some(times)) = (clock.map(str::to_owned), test.times()) else { return Ok(apart) };
        let earliest = times.iter().copied().fold(f64::INFINITY, f64::min);
        Ok(apart.sifted(vec![clock.clone()], move |page| {
            let late = |times: &[f64]| times.iter().map(|&time| time >= earliest).collect();
            match page.column(&clock)?.cells() {
                Cells::Numbers(times) | Cells::Dates(times) => Ok(late(times)),
                Cells::Labels { .. } => Ok(late(numbers_of(&page.numbers(&clock)?))),
            }
        }))
    }

    /// The dataset that no longer stands for the rows that agree in these columns with one of the `rows`.
    fn without_kin(self, names: Vec<String>, rows: &Table) -> Self {
        let (taken, own) = (HashSet::from_iter(keys(rows, &names)), names.clone());
        self.sifted(names, move |page| Ok(keys(page, &own).iter().map(|key| taken.contains(key)).collect()))
    }

    /// The dataset that no longer stands for the rows on these lines.
    #[must_use]
    pub fn without_lines(self, lines: &[usize]) -> Self {
        let mut lines = lines.to_vec();
        lines.sort_unstable();
        self.sifted(Vec::new(), move |page| {
            let mut left_out = vec![false; page.rows()];
            let from = &lines[lines.partition_point(|&line| line < page.lines()[0])..];
            let own = from.iter().take_while(|&line| Some(line) <= page.lines().last());
            own.filter_map(|line| page.lines().binary_search(line).ok()).for_each(|row| left_out[row] = true);
            Ok(left_out)
        })
    }

    /// The dataset that no longer stands for the rows for which `sieve`, given a page with these `columns`, says true.
    #[must_use]
    pub fn sifted(
        mut self,
        columns: Vec<String>,
        sieve: impl Fn(&Table) -> Result<Vec<bool>> + Send + Sync + 'static,
    ) -> Self {
        if let Some(whole) = &mut self.whole {
            whole.sieves.push((columns, Arc::new(sieve)));
        }
        self
    }

    /// The dataset that stands for no other rows than its own.
    #[must_use]
    pub fn held(&self) -> Self {
        Self { whole: None, ..self.clone() }
    }

    /// The rows that it stands for, if it is only a sample.
    pub fn cache(&self) -> Option<&Cache> {
        self.whole.as_ref().map(|whole| &*whole.cache)
    }

    /// About how many rows of its table are like its own: more than it has, if it comes from a sample.
    pub fn represented_rows(&self) -> usize {
        (self.row_count() as f64 * self.thinning).round() as usize
    }

    /// The dataset that [represents](Self::represented_rows) so many rows.
    #[must_use]
    pub fn representing(self, rows: usize) -> Self {
        Self { thinning: rows as f64 / self.row_count().max(1) as f64, ..self }
    }

    /// Sums up a column over all the rows that it stands for.
    pub fn profile(&self, column: &Column) -> Profile {
        self.cache().map_or_else(|| Profile::of(column), |cache| cache.profile(column))
    }

    /// The same with no rows, from which pages are read as well.
    pub(crate) fn outline(&self) -> Self {
        Self { whole: self.whole.clone(), ..self.subset(&[]) }
    }

    /// The usable rows on one page of the [cache](Self::cache), unless there are none. Their groups keep kin together.
    pub(crate) fn page(&self, page: usize) -> Result<Option<Self>> {
        let Some(Whole { cache, kin, sieves, .. }) = &self.whole else { return Ok(None) };
        let (features, target) = (self.feature_names(), self.outcome.as_ref().map(|outcome| outcome.name().to_owned()));
        let (weight, kin) = (self.weight_column.as_ref(), kin.as_ref());
        let others = sieves.iter().flat_map(|sieve| &sieve.0).chain(kin.into_iter().flatten()).chain(&target);
        let mut seen = HashSet::from_iter(&features);
        let others = Vec::from_iter(others.chain(weight.map(|pair| &pair.0)).filter(|name| seen.insert(name)).cloned());
        let table = cache.page(page, &[&features[..], &others].concat())?;

        let mut left_out = vec![false; table.rows()];
        let mut leave =
            |flags: &mut dyn Iterator<Item = bool>| left_out.iter_mut().zip(flags).for_each(|(all, own)| *all |= own);
        sieves.iter().try_for_each(|(_, sieve)| sieve(&table).map(|flags| leave(&mut flags.into_iter())))?;
        if let Some(column) = target.map(|name| table.column(&name)).transpose()? {
            leave(&mut (0..column.len()).map(|row| column.is_gap(row)));
        }
        if let Some((name, _)) = weight {
            leave(&mut numbers_of(&table.numbers(name)?).iter().map(|&weight| weight == 0.0));
        }
        let kept = Vec::from_iter((0..table.rows()).filter(|&row| !left_out[row]));
        let table = match kept.len() {
            0 => return Ok(None),
            all if all == table.rows() => table,
            _ => table.take(&kept),
        };

        let mut data = match &self.outcome {
            Some(outcome) => Self::with_outcome(&table, outcome.clone())?.0.without(&others),
            None => table.unlabelled().without(&others),
        };
        if let Some((name, unit)) = weight {
            data = data.weighted_by(&table, name)?;
            data.weights.iter_mut().flatten().for_each(|weight| *weight /= unit);
        }
        let keys = match kin {
            Some(names) => keys(&table, names),
            None => table.lines().iter().map(|&line| line as u32).collect(),
        };
        Ok(Some(Self { groups: Some(data.origins.iter().map(|&row| keys[row]).collect()), ..data }))
    }

    /// Has `add` add the usable rows of each page to a sum, as [`Run::sweep`] does.
    pub(crate) fn sweep<T: Merge>(
        &self,
        run: &Run,
        zero: impl Fn() -> T + Sync,
        add: impl Fn(&Self, &mut T, &Run) -> Result<()> + Sync,
    ) -> Result<T> {
        let pages = self.cache().map_or(0, Cache::pages);
        run.sweep(pages, zero, |page, sum, run| self.page(page)?.map_or(Ok(()), |data| add(&data, sum, run)))
    }

    /// The number of usable rows that it stands for, which takes a sweep if it is a sample.
    pub fn count_all(&self, run: &Run) -> Result<usize> {
        let count = |page: &Self, rows: &mut f64, _: &Run| {
            *rows += page.row_count() as f64;
            Ok(())
        };
        match self.cache() {
            Some(_) => Ok(self.outline().without(&self.feature_names()).sweep(run, || 0.0, count)? as usize),
            None => Ok(self.row_count()),
        }
    }

    /// The `most` least fingerprints of the rows that it stands for.
    pub(crate) fn all_fingerprints(&self, most: usize, run: &Run) -> Result<Fingerprints> {
        let add = |page: &Self, least: &mut Least, _: &Run| {
            least.merge(Least { hashes: hashes(&page.features), most });
            Ok(())
        };
        let Least { hashes, .. } = self.sweep(run, || Least { hashes: Vec::new(), most }, add)?;
        Ok(Fingerprints { hashes, ..Fingerprints::of(&self.features, 0) })
    }
}

/// The least different hashes so far, rising.
struct Least {
    hashes: Vec<u32>,
    most: usize,
}

impl Merge for Least {
    fn merge(&mut self, later: Self) {
        let bar = self.hashes.get(self.most - 1).copied().unwrap_or(u32::MAX);
        self.hashes.extend(later.hashes.into_iter().filter(|&hash| hash <= bar));
        self.hashes.sort();
        self.hashes.dedup();
        self.hashes.truncate(self.most);
    }
}

/// A hash of each row's cells in the columns of these names.
fn keys(table: &Table, names: &[String]) -> Vec<u32> {
    let names = HashSet::from_iter(names.iter().map(String::as_str));
    hashes(&table.clone().retain(|column| names.contains(column.name())))
}

fn numbers_of(column: &Column) -> &[f64] {
    if let Cells::Numbers(numbers) = column.cells() { numbers } else { &[] }
}
