//! Rows of the kernel matrix, computed on demand and kept while they are in use.

use schuss_core::{Result, Run};
use schuss_kernels::Real;
use schuss_kernels::likeness::Lines;

/// The rows that are computed together: a multiple of every tile's height.
const ROWS_PER_TILE: usize = 24;
/// What it costs to keep a value in fresh memory, counted in multiplications.
const KEEPING_COST: usize = 400;

/// All that the solver needs of a kernel: its values from some training rows to others, the
/// columns, which are cut into panels.
pub(super) trait KernelRows: Sync {
    /// The precision of its values.
    type Value: Lines;
    /// Some columns, laid out.
    type Columns: Sync;
    /// Some rows, ready to be computed panel by panel.
    type Prepared: Send + Sync;

    /// About how many multiplications a value takes.
    fn cost(&self) -> usize;

    /// Lays out columns, and gives the number in each panel but the last.
    fn columns(&self, members: &[usize], run: &Run) -> (Self::Columns, usize);

    fn prepare(&self, columns: &Self::Columns, rows: &[usize]) -> Self::Prepared;

    /// One row that is the sum of these times their factors, if the kernel is linear in them.
    fn merge(&self, _terms: impl Iterator<Item = (usize, f64)>) -> Option<Self::Prepared> {
        None
    }

    /// Fills `out` with one panel of each row. A row's bits do not depend on the other rows.
    fn fill(&self, columns: &Self::Columns, rows: &Self::Prepared, panel: usize, out: &mut Vec<Self::Value>);
}

/// Where a row comes from when it is asked for.
#[derive(Clone, Copy)]
enum Source {
    Slot(usize),
    Computed { keep_in: Option<usize> },
}

/// The kernel matrix among some training rows, with a cache whose size changes no bit of any result.
///
/// Many rows are needed once, and fresh memory can cost more than computing them. So a row is kept
/// once it has cost as much as its memory would, in place of the row that has been unused longest.
pub(super) struct RowCache<'a, K: KernelRows> {
    kernel: &'a K,
    /// The training row that each row of this matrix is.
    members: Vec<usize>,
    /// With their panel size, once they have been needed.
    columns: Option<(K::Columns, usize)>,
    bytes: usize,
    /// For each panel, its part of the row in each slot.
    panels: Vec<Vec<K::Value>>,
    row_in_slot: Vec<usize>,
    slot_of_row: Vec<Option<usize>>,
    /// The request in which each row was last used, counted from 1.
    last_use: Vec<usize>,
    requests: usize,
    /// What one value of each row has cost so far.
    spent: Vec<usize>,
}

impl<'a, K: KernelRows> RowCache<'a, K> {
    pub fn new(kernel: &'a K, members: Vec<usize>, bytes: usize) -> Self {
        let size = members.len();
        let (slot_of_row, last_use, spent) = (vec![None; size], vec![0; size], vec![0; size]);
        let (panels, row_in_slot) = Default::default();
        Self { kernel, members, columns: None, bytes, panels, row_in_slot, slot_of_row, last_use, requests: 0, spent }
    }

    /// About how many multiplications a value takes.
    pub fn cost(&self) -> usize {
        self.kernel.cost()
    }

    /// Whether computing a row again costs about as little as keeping it.
    pub fn is_cheap(&self) -> bool {
        self.cost() < 150
    }

    /// A cache for these rows alone, in the memory that this one leaves. If that would be less
    /// than half, this one forgets its rows.
    pub fn narrowed(&mut self, rows: &[usize]) -> Self {
        if self.row_in_slot.len() * self.row_bytes() > self.bytes / 2 {
            self.forget();
        }
        Self::new(self.kernel, self.training_rows(rows), self.bytes - self.row_in_slot.len() * self.row_bytes())
    }

    /// Gives its memory back.
    pub fn forget(&mut self) {
        self.panels.clear();
        self.row_in_slot.drain(..).for_each(|row| self.slot_of_row[row] = None);
    }

    /// The small matrix of these rows and the same columns.
    pub fn among(&self, rows: &[usize], run: &Run) -> Vec<Vec<f64>> {
        let (kernel, members) = (self.kernel, self.training_rows(rows));
        let (columns, panel_size) = kernel.columns(&members, run);
        // The matrix is symmetric, and a costly value is quicker to look up than to work out again.
        let reach =
            |end: usize| if self.is_cheap() { rows.len() } else { end.next_multiple_of(panel_size).min(rows.len()) };
        let parts = run.map(members.chunks(2 * ROWS_PER_TILE).enumerate().rev(), |(number, part)| {
            let (prepared, mut tile) = (kernel.prepare(&columns, part), Vec::new());
            let mut lines: Vec<_> = part.iter().map(|_| Vec::with_capacity(rows.len())).collect();
            let wanted = &rows[..reach(number * 2 * ROWS_PER_TILE + part.len())];
            for (panel, columns_in_panel) in wanted.chunks(panel_size).enumerate() {
                kernel.fill(&columns, &prepared, panel, &mut tile);
                for (line, values) in lines.iter_mut().zip(tile.chunks_exact(columns_in_panel.len())) {
                    line.extend(values.iter().map(|value| value.to_f64()));
                }
            }
            lines
        });
        let mut lines: Vec<Vec<f64>> = parts.into_iter().rev().flatten().collect();
        for i in 0..lines.len() {
            let (earlier, later) = lines.split_at_mut(i + 1);
            let known = earlier[i].len();
            earlier[i].extend(later[known - i - 1..].iter().map(|line| line[i]));
        }
        lines
    }

    /// For each of a `few` columns, the sum of these rows times their factors. Threads share the rows.
    pub fn sum_at(&self, few: &[usize], terms: &[(usize, f64)], run: &Run) -> Result<Vec<f64>> {
        let kernel = self.kernel;
        let (columns, panel_size) = kernel.columns(&self.training_rows(few), run);
        let parts = run.try_map(terms.chunks(ROWS_PER_TILE), |terms| {
            let rows: Vec<usize> = terms.iter().map(|term| self.members[term.0]).collect();
            let (prepared, mut tile, mut sums) = (kernel.prepare(&columns, &rows), Vec::new(), vec![0.0; few.len()]);
            for (panel, sums) in sums.chunks_mut(panel_size).enumerate() {
                kernel.fill(&columns, &prepared, panel, &mut tile);
                let factors = terms.iter().map(|term| K::Value::from_f64(term.1));
                K::Value::add_lines(&tile.chunks_exact(sums.len()).zip(factors).collect::<Vec<_>>(), sums);
            }
            Ok(sums)
        })?;
        Ok((0..few.len()).map(|column| parts.iter().map(|sums| sums[column]).sum()).collect())
    }

    /// Adds to `sum`, which has a number for each of the `chosen` columns, these rows times their
    /// factors. It keeps none of them.
    pub fn add_rows_at(&self, chosen: &[usize], terms: &[(usize, f64)], sum: &mut [f64], run: &Run) -> Result<()> {
        if chosen.is_empty() {
            return Ok(());
        }
        let (columns, sources) = (self.training_rows(chosen), vec![Source::Computed { keep_in: None }; terms.len()]);
        let (columns, mut panels) = (self.kernel.columns(&columns, run), Vec::new());
        self.sweep(&columns, terms, &sources, &mut panels, sum, run)
    }

    /// Adds to `sum` each of these different rows times its factor.
    pub fn add_rows(&mut self, terms: &[(usize, f64)], sum: &mut [f64], run: &Run) -> Result<()> {
        let columns = self.columns.take().unwrap_or_else(|| self.kernel.columns(&self.members, run));
        let (sources, mut panels) = (self.request(terms), std::mem::take(&mut self.panels));
        self.sweep(&columns, terms, &sources, &mut panels, sum, run)?;
        (self.columns, self.panels) = (Some(columns), panels);
        Ok(())
    }

    fn sweep(
        &self,
        (columns, panel_size): &(K::Columns, usize),
        terms: &[(usize, f64)],
        sources: &[Source],
        panels: &mut Vec<Vec<K::Value>>,
        sum: &mut [f64],
        run: &Run,
    ) -> Result<()> {
        let kernel = self.kernel;
        let tiles = match kernel.merge(terms.iter().map(|&(row, factor)| (self.members[row], factor))) {
            Some(merged) => vec![(&[(0, 1.0)][..], &[Source::Computed { keep_in: None }][..], merged)],
            None => run.map(terms.chunks(ROWS_PER_TILE).zip(sources.chunks(ROWS_PER_TILE)), |(terms, sources)| {
                let missing = terms.iter().zip(sources).filter(|(_, source)| !matches!(source, Source::Slot(_)));
                let missing: Vec<usize> = missing.map(|(term, _)| self.members[term.0]).collect();
                (terms, sources, kernel.prepare(columns, &missing))
            }),
        };
        panels.resize_with(sum.len().div_ceil(*panel_size), Vec::new);
        run.try_map(sum.chunks_mut(*panel_size).zip(panels).enumerate(), |(panel, (sum, kept))| {
            let (width, zero, mut tile) = (sum.len(), K::Value::default(), Vec::new());
            for (terms, sources, missing) in &tiles {
                kernel.fill(columns, missing, panel, &mut tile);
                let (mut computed, mut lines) = (tile.chunks_exact(width), [(&[][..], zero); ROWS_PER_TILE]);
                for ((line, &(_, factor)), source) in lines.iter_mut().zip(*terms).zip(*sources) {
                    let row = match source {
                        Source::Slot(slot) => &kept[slot * width..][..width],
                        Source::Computed { .. } => computed.next().unwrap_or_default(),
                    };
                    *line = (row, K::Value::from_f64(factor));
                }
                K::Value::add_lines(&lines[..terms.len()], sum);
                let computed = sources.iter().filter(|source| !matches!(source, Source::Slot(_)));
                for (row, source) in tile.chunks_exact(width).zip(computed) {
                    match *source {
                        Source::Computed { keep_in: Some(slot) } if slot * width < kept.len() => {
                            kept[slot * width..][..width].copy_from_slice(row);
                        }
                        // New slots come in order. Only the pages that are written to take memory.
                        Source::Computed { keep_in: Some(_) } => {
                            kept.reserve_exact(self.capacity() * width - kept.len());
                            kept.extend_from_slice(row);
                        }
                        _ => {}
                    }
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    fn training_rows(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&row| self.members[row]).collect()
    }

    fn row_bytes(&self) -> usize {
        self.members.len() * size_of::<K::Value>()
    }

    /// The most rows that fit.
    fn capacity(&self) -> usize {
        self.members.len().min(self.bytes / self.row_bytes())
    }

    /// Notes that these rows are in use, and finds slots for those that are worth keeping.
    fn request(&mut self, terms: &[(usize, f64)]) -> Vec<Source> {
        self.requests += 1;
        terms.iter().for_each(|&(row, _)| self.last_use[row] = self.requests);
        let mut idle = Vec::new();
        if self.row_in_slot.len() + terms.len() > self.capacity() {
            idle.extend(self.row_in_slot.iter().filter(|&&row| self.last_use[row] < self.requests));
            idle.sort_by_key(|&row: &usize| std::cmp::Reverse(self.last_use[row]));
        }
        let source = |&(row, _): &(usize, f64)| match self.slot_of_row[row] {
            Some(slot) => Source::Slot(slot),
            None => {
                self.spent[row] += self.kernel.cost();
                let is_worth_keeping = self.spent[row] >= KEEPING_COST;
                Source::Computed { keep_in: if is_worth_keeping { self.admit(row, &mut idle) } else { None } }
            }
        };
        terms.iter().map(source).collect()
    }

    /// Gives `row` a new slot or, when the cache is full, that of the last of the `idle` rows.
    fn admit(&mut self, row: usize, idle: &mut Vec<usize>) -> Option<usize> {
        let mut slot = self.row_in_slot.len();
        if slot < self.capacity() {
            self.row_in_slot.push(row);
        } else {
            slot = self.slot_of_row[idle.pop()?].take()?;
            self.row_in_slot[slot] = row;
        }
        self.slot_of_row[row] = Some(slot);
        Some(slot)
    }
}
