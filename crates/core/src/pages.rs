//! Rows that are too many for memory, and are read a page at a time.

use std::sync::Arc;

use bytemuck::cast_slice;

use crate::{Error, Features, Matrix, Memory, Merge, Result, Rows, Run, Spool, Target};

/// What is known of all the rows without their features.
#[derive(Clone, Debug, PartialEq)]
pub struct Totals {
    /// The number of rows that have weight.
    pub rows: usize,
    /// The sum of the weights.
    pub weight: f64,
    /// The same in each class; empty unless the target is classes.
    pub class_weights: Vec<f64>,
    /// The weighted mean of a target of numbers.
    pub mean: f64,
    /// Its least and its greatest value.
    pub range: [f64; 2],
}

impl Default for Totals {
    fn default() -> Self {
        Self { rows: 0, weight: 0.0, class_weights: Vec::new(), mean: 0.0, range: [f64::INFINITY, f64::NEG_INFINITY] }
    }
}

impl Totals {
    /// Those of rows in memory.
    pub fn of(rows: &Rows<'_>) -> Self {
        let (weight, class_weights) = (rows.total_weight(), rows.class_weights());
        let mut totals = Self { rows: rows.counted(), weight, class_weights, ..Self::default() };
        for (row, &y) in rows.target().numbers().iter().enumerate().filter(|(row, _)| rows.weight(*row) > 0.0) {
            totals.mean += rows.weight(row) / weight * y;
            totals.range = [totals.range[0].min(y), totals.range[1].max(y)];
        }
        totals
    }
}

impl Merge for Totals {
    fn merge(&mut self, later: Self) {
        if later.weight > 0.0 {
            (self.rows, self.weight) = (self.rows + later.rows, self.weight + later.weight);
            self.mean += later.weight / self.weight * (later.mean - self.mean);
            self.range = [self.range[0].min(later.range[0]), self.range[1].max(later.range[1])];
            self.class_weights.resize(later.class_weights.len(), 0.0);
            self.class_weights.merge(later.class_weights);
        }
    }
}

/// The memory that a job has, beside what it would need to hold its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortage {
    /// The number of rows.
    pub rows: usize,
    /// The budget.
    pub allowed: Memory,
    /// The budget at which the rows are held.
    pub needed: Memory,
}

impl Shortage {
    /// The error of a `learner` that cannot do without all rows at once.
    pub fn refusal(&self, learner: &str) -> Error {
        let Self { rows, allowed, needed } = self;
        let rows = crate::summary::count(*rows);
        Error::data(format!(
            "{learner} needs all {rows} rows in memory, which would take about {needed}, and the budget is {allowed}"
        ))
        .with_help(format!(
            "allow that with --memory {needed}, or use a model that learns from disk: linear, boosting, network, bayes or sgd"
        ))
    }
}

type Reader = dyn Fn(usize, &Run) -> Result<Option<Rows<'static>>> + Send + Sync;

/// Every row of a table that is not in memory. [`Rows::with_pages`] puts them behind a sample.
#[derive(Clone)]
pub struct Pages {
    count: usize,
    read: Arc<Reader>,
    /// What the pages add up to.
    pub totals: Totals,
    /// The memory that there is.
    pub shortage: Shortage,
}

impl std::fmt::Debug for Pages {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pages").field("count", &self.count).field("totals", &self.totals).finish_non_exhaustive()
    }
}

impl Pages {
    /// So many pages. `read` gives the same rows whenever it is asked for a number, or nothing for an empty page.
    pub fn new(
        count: usize,
        read: impl Fn(usize, &Run) -> Result<Option<Rows<'static>>> + Send + Sync + 'static,
        totals: Totals,
        shortage: Shortage,
    ) -> Self {
        Self { count, read: Arc::new(read), totals, shortage }
    }

    /// The number of pages.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The budget in bytes.
    pub fn memory(&self) -> usize {
        self.shortage.allowed.bytes()
    }

    /// One page, unless it is empty.
    pub fn read(&self, page: usize, run: &Run) -> Result<Option<Rows<'static>>> {
        run.check().and_then(|()| (self.read)(page, run))
    }

    /// Has `add` add each page to a sum, as [`Run::sweep`] does.
    pub fn sweep<T: Merge>(
        &self,
        run: &Run,
        zero: impl Fn() -> T + Sync,
        add: impl Fn(&Rows<'_>, &mut T, &Run) -> Result<()> + Sync,
    ) -> Result<T> {
        run.sweep(self.count, zero, |page, sum, run| self.read(page, run)?.map_or(Ok(()), |rows| add(&rows, sum, run)))
    }

    /// The pages as `change` leaves them. It must keep their weights and answers.
    #[must_use]
    pub fn map(&self, change: impl Fn(Rows<'static>, &Run) -> Result<Rows<'static>> + Send + Sync + 'static) -> Self {
        let given = self.clone();
        let read = move |page, run: &Run| given.read(page, run)?.map(|rows| change(rows, run)).transpose();
        Self { read: Arc::new(read), ..self.clone() }
    }

    /// The pages with their totals taken anew, after a [`map`](Self::map) that changed weights or answers.
    pub fn recounted(self, run: &Run) -> Result<Self> {
        let add = |rows: &Rows<'_>, totals: &mut Totals, _: &Run| {
            totals.merge(Totals::of(rows));
            Ok(())
        };
        Ok(Self { totals: self.sweep(run, Totals::default, add)?, ..self })
    }

    /// The same pages from a temporary file, for features that cost more to make than to read.
    pub fn spooled(&self, run: &Run) -> Result<Self> {
        let spool = Spool::new()?;
        let single = run.clone().with_threads(1);
        let store = |page| self.read(page, &single)?.map(|rows| Stored::write(&rows, &spool)).transpose();
        let stored = run.try_map(0..self.count, store)?;
        let read = move |page: usize, _: &Run| stored[page].as_ref().map(|stored| stored.read(&spool)).transpose();
        Ok(Self { read: Arc::new(read), ..self.clone() })
    }

    /// Into how many [lots](Self::lot) the rows must be dealt, if they are like this `sample`, for one to be held.
    pub fn lots(&self, sample: &Rows<'_>) -> usize {
        let row_bytes = 12 * sample.x().stored() / sample.len().max(1) + 48;
        (8 * row_bytes * self.totals.rows).div_ceil(self.memory()).clamp(1, self.count.max(1))
    }

    /// One of so many `lots`, unless it has no weight. Its pages are spread evenly, so that it is like all the
    /// rows even if they are sorted.
    pub fn lot(&self, lot: usize, lots: usize, run: &Run) -> Result<Option<Rows<'static>>> {
        let single = run.clone().with_threads(1);
        let pages = run.try_map((lot..self.count).step_by(lots), |page| self.read(page, &single))?;
        let (mut joined, mut outline) = (Flat::default(), None);
        for rows in pages.into_iter().flatten() {
            joined.push(&rows);
            outline = outline.or_else(|| Some(rows.take(&[])));
        }
        let rows = outline.map(|outline| joined.into_rows(&outline)).transpose()?;
        Ok(rows.filter(|rows| rows.total_weight() > 0.0))
    }
}

/// Rows as plain arrays. Dense ones have no `ends` or `indices`.
#[derive(Default)]
struct Flat {
    values: Vec<f64>,
    ends: Vec<usize>,
    indices: Vec<u32>,
    numbers: Vec<f64>,
    codes: Vec<u32>,
    weights: Vec<f64>,
}

impl Flat {
    fn push(&mut self, rows: &Rows<'_>) {
        match rows.x().block(0..rows.len(), &mut Vec::new()) {
            Features::Dense(values) => self.values.extend(values),
            Features::Sparse(block) => block.iter().for_each(|row| {
                self.values.extend(row.values);
                self.indices.extend(row.indices);
                self.ends.push(self.values.len());
            }),
        }
        self.numbers.extend(rows.target().numbers());
        self.codes.extend(rows.target().codes());
        self.weights.extend(rows.weights().unwrap_or_default());
    }

    /// `outline` has the same columns and kind of target.
    fn into_rows(self, outline: &Rows<'_>) -> Result<Rows<'static>> {
        let columns = outline.x().columns();
        let x = match outline.x().is_sparse() {
            true => Matrix::sparse(columns, [vec![0], self.ends].concat(), self.indices, self.values)?,
            false => Matrix::new(self.values.len() / columns, columns, self.values)?,
        };
        let target = match *outline.target() {
            Target::None => Target::None,
            Target::Numbers(_) => Target::Numbers(self.numbers.into()),
            Target::Classes { count, .. } => Target::Classes { codes: self.codes.into(), count },
        };
        let rows = Rows::new(x).with_target(target)?.with_categorical(outline.categorical().to_vec())?;
        if outline.weights().is_some() { rows.with_weights(self.weights) } else { Ok(rows) }
    }
}

/// Where a page's arrays are in a spool.
struct Stored {
    start: u64,
    lengths: [usize; 6],
    outline: Rows<'static>,
}

impl Stored {
    fn write(rows: &Rows<'_>, spool: &Spool) -> Result<Self> {
        let mut flat = Flat::default();
        flat.push(rows);
        let Flat { values, ends, indices, numbers, codes, weights } = &flat;
        let lengths = [values.len(), numbers.len(), weights.len(), indices.len(), codes.len(), ends.len()];
        let ([a, b, c], [d, e]) =
            ([values, numbers, weights].map(|all| cast_slice(all)), [indices, codes].map(|all| cast_slice(all)));
        Ok(Self { start: spool.append(&[a, b, c, d, e, cast_slice(ends)])?, lengths, outline: rows.take(&[]) })
    }

    fn read(&self, spool: &Spool) -> Result<Rows<'static>> {
        let (at, [a, b, c, d, e, f]) = (&mut { self.start }, self.lengths);
        let (values, numbers, weights) = (spool.take(at, a)?, spool.take(at, b)?, spool.take(at, c)?);
        let (indices, codes, ends) = (spool.take(at, d)?, spool.take(at, e)?, spool.take(at, f)?);
        Flat { values, ends, indices, numbers, codes, weights }.into_rows(&self.outline)
    }
}
