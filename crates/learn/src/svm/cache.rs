//! Rows of the kernel matrix, computed on demand and kept while they are in use.

use schuss_core::{Result, Run};
use schuss_kernels::dense::add_scaled;

/// All that the solver needs of a kernel: rows of its square matrix, whose columns are cut into panels.
pub(super) trait KernelRows: Sync {
    /// Some rows, ready to be computed panel by panel.
    type Prepared: Send + Sync;

    /// The number of rows and of columns.
    fn size(&self) -> usize;

    /// The number of columns in each panel but the last.
    fn panel_size(&self) -> usize;

    fn prepare(&self, rows: &[usize]) -> Self::Prepared;

    /// Fills `out` with one panel of each row. A row's bits do not depend on the other rows.
    fn fill(&self, rows: &Self::Prepared, panel: usize, out: &mut Vec<f64>);

    /// The kernel of these rows alone.
    fn narrowed(&self, rows: &[usize]) -> Self;

    /// The small matrix of these rows and the same columns.
    fn among(&self, rows: &[usize], run: &Run) -> Vec<Vec<f64>>;
}

/// Where a row comes from when it is asked for.
#[derive(Clone, Copy)]
enum Source {
    Slot(usize),
    Computed { keep_in: Option<usize> },
}

/// A kernel with a cache of its rows, whose size changes no bit of any result.
///
/// Most rows are needed once, and fresh memory costs more than computing them. So a row is kept
/// from its second use on, in place of the row that has been unused longest.
pub(super) struct RowCache<K> {
    pub kernel: K,
    bytes: usize,
    /// The most rows that fit.
    capacity: usize,
    /// For each panel, its part of the row in each slot.
    panels: Vec<Vec<f64>>,
    row_in_slot: Vec<usize>,
    slot_of_row: Vec<Option<usize>>,
    /// The request in which each row was last used, counted from 1.
    last_use: Vec<usize>,
    requests: usize,
}

impl<K: KernelRows> RowCache<K> {
    pub fn new(kernel: K, bytes: usize) -> Self {
        let size = kernel.size();
        Self {
            bytes,
            capacity: size.min(bytes / (size * size_of::<f64>())),
            panels: vec![Vec::new(); size.div_ceil(kernel.panel_size())],
            row_in_slot: Vec::new(),
            slot_of_row: vec![None; size],
            last_use: vec![0; size],
            requests: 0,
            kernel,
        }
    }

    /// A cache for these rows alone, in the memory that this one leaves. If that would be less
    /// than half, this one forgets its rows.
    pub fn narrowed(&mut self, rows: &[usize]) -> Self {
        let row_bytes = self.kernel.size() * size_of::<f64>();
        if self.row_in_slot.len() * row_bytes > self.bytes / 2 {
            self.panels.fill_with(Vec::new);
            self.row_in_slot.drain(..).for_each(|row| self.slot_of_row[row] = None);
        }
        Self::new(self.kernel.narrowed(rows), self.bytes - self.row_in_slot.len() * row_bytes)
    }

    /// Adds to `sum` each of these different rows times its factor.
    pub fn add_rows(&mut self, terms: &[(usize, f64)], sum: &mut [f64], run: &Run) -> Result<()> {
        const ROWS_PER_TILE: usize = 48;
        let sources = self.request(terms);
        let (kernel, slots) = (&self.kernel, self.row_in_slot.len());
        let tiles = run.map(terms.chunks(ROWS_PER_TILE).zip(sources.chunks(ROWS_PER_TILE)), |(terms, sources)| {
            let missing = terms.iter().zip(sources).filter(|(_, source)| !matches!(source, Source::Slot(_)));
            (terms, sources, kernel.prepare(&missing.map(|(term, _)| term.0).collect::<Vec<_>>()))
        });
        run.try_map(sum.chunks_mut(kernel.panel_size()).zip(&mut self.panels).enumerate(), |(panel, (sum, kept))| {
            let (width, mut tile) = (sum.len(), Vec::new());
            kept.reserve_exact(self.capacity.min(slots.next_power_of_two()) * width - kept.len());
            kept.resize(slots * width, 0.0);
            for (terms, sources, missing) in &tiles {
                kernel.fill(missing, panel, &mut tile);
                let mut computed = &tile[..];
                for (&(_, factor), &source) in terms.iter().zip(*sources) {
                    match source {
                        Source::Slot(slot) => add_scaled(factor, &kept[slot * width..][..width], sum),
                        Source::Computed { keep_in } => {
                            let row;
                            (row, computed) = computed.split_at(width);
                            add_scaled(factor, row, sum);
                            if let Some(slot) = keep_in {
                                kept[slot * width..][..width].copy_from_slice(row);
                            }
                        }
                    }
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    /// Notes that these rows are in use, and finds slots for those that are worth keeping.
    fn request(&mut self, terms: &[(usize, f64)]) -> Vec<Source> {
        self.requests += 1;
        let used_before: Vec<bool> =
            terms.iter().map(|&(row, _)| std::mem::replace(&mut self.last_use[row], self.requests) > 0).collect();
        let mut idle = Vec::new();
        if self.row_in_slot.len() + terms.len() > self.capacity {
            idle.extend(self.row_in_slot.iter().filter(|&&row| self.last_use[row] < self.requests));
            idle.sort_by_key(|&row: &usize| std::cmp::Reverse(self.last_use[row]));
        }
        let source = |(&(row, _), used_before): (&(usize, f64), bool)| match self.slot_of_row[row] {
            Some(slot) => Source::Slot(slot),
            None => Source::Computed { keep_in: if used_before { self.admit(row, &mut idle) } else { None } },
        };
        terms.iter().zip(used_before).map(source).collect()
    }

    /// Gives `row` a new slot or, when the cache is full, that of the last of the `idle` rows.
    fn admit(&mut self, row: usize, idle: &mut Vec<usize>) -> Option<usize> {
        let mut slot = self.row_in_slot.len();
        if slot < self.capacity {
            self.row_in_slot.push(row);
        } else {
            slot = self.slot_of_row[idle.pop()?].take()?;
            self.row_in_slot[slot] = row;
        }
        self.slot_of_row[row] = Some(slot);
        Some(slot)
    }
}
