//! A table's cells in a temporary file, page by page and within a page column by column.

use std::sync::Arc;

use bytemuck::cast_slice;
use foldhash::HashMap;
use schuss_core::{Error, Result, Run, Spool};

use crate::{Cells, Column, GAP, Table};

pub(crate) struct Store {
    spool: Spool,
    /// The columns as they are stored, with no rows.
    pub shell: Table,
    /// The rows of every page but the last. They depend on neither the threads nor the file's blocks.
    pub page_rows: usize,
    pub rows: usize,
    starts: Vec<u64>,
}

/// Where a column begins in its page, its number of levels, and their bytes.
type Entry = [u64; 3];

impl Store {
    /// An empty one for rows like those of `table`.
    pub fn new(table: &Table, page_rows: usize) -> Result<Self> {
        Ok(Self { spool: Spool::new()?, shell: gather(&[(table, &[])]), page_rows, rows: 0, starts: Vec::new() })
    }

    pub fn pages(&self) -> usize {
        self.starts.len()
    }

    pub fn push(&mut self, pages: &[Table], run: &Run) -> Result<()> {
        self.starts.extend(run.try_map(pages, |page| self.write(page))?);
        self.rows += pages.iter().map(Table::rows).sum::<usize>();
        Ok(())
    }

    fn write(&self, page: &Table) -> Result<u64> {
        let labels = |column: &Column| match column.cells() {
            Cells::Labels { levels, .. } => (levels.iter().map(|level| level.len() as u32).collect(), levels.concat()),
            _ => Default::default(),
        };
        let labels: Vec<(Vec<u32>, String)> = page.columns().map(labels).collect();
        let (mut entries, mut parts) = (Vec::<Entry>::new(), vec![cast_slice(page.lines())]);
        let mut at = labels.len() * size_of::<Entry>() + parts[0].len();
        for (column, (lengths, text)) in page.columns().zip(&labels) {
            let cells = match column.cells() {
                Cells::Numbers(values) | Cells::Dates(values) => cast_slice(values),
                Cells::Labels { codes, .. } => cast_slice(codes),
            };
            entries.push([at, lengths.len(), text.len()].map(|number| number as u64));
            parts.extend([cells, cast_slice(lengths), text.as_bytes()]);
            at += cells.len() + 4 * lengths.len() + text.len();
        }
        parts.insert(0, cast_slice(&entries));
        self.spool.append(&parts)
    }

    /// The columns at these `positions` on one page.
    pub fn read(&self, page: usize, positions: &[usize]) -> Result<Table> {
        let (start, rows) = (self.starts[page], self.page_rows.min(self.rows - page * self.page_rows));
        let mut at = start;
        let entries: Vec<Entry> = self.spool.take(&mut at, self.shell.columns.len())?;
        let lines = self.spool.take::<usize>(&mut at, rows)?.into();
        let column = |&position: &usize| {
            let ([offset, levels, bytes], empty) = (entries[position], &self.shell.columns[position]);
            let at = &mut (start + offset);
            let cells = match empty.cells {
                Cells::Numbers(_) => Cells::Numbers(self.spool.take(at, rows)?),
                Cells::Dates(_) => Cells::Dates(self.spool.take(at, rows)?),
                Cells::Labels { .. } => {
                    let (codes, lengths) = (self.spool.take(at, rows)?, self.spool.take::<u32>(at, levels as usize)?);
                    let text = String::from_utf8(self.spool.take(at, bytes as usize)?);
                    let (text, mut end) = (text.map_err(|_| Error::data("the temporary cache is damaged"))?, 0);
                    let level = |&length: &u32| {
                        end += length as usize;
                        text[end - length as usize..end].to_owned()
                    };
                    Cells::Labels { codes, levels: lengths.iter().map(level).collect() }
                }
            };
            Ok(Arc::new(Column::from_parts(empty.spec.clone(), cells)))
        };
        Ok(Table { columns: positions.iter().map(column).collect::<Result<_>>()?, lines, ..self.shell.clone() })
    }

    /// The `rows` at these rising positions.
    pub fn take(&self, rows: &[usize], run: &Run) -> Result<Table> {
        /// Pages are joined in so many runs first, since each table has a cost for each column.
        const RUNS: usize = 64;
        let all = Vec::from_iter(0..self.shell.columns.len());
        let by_page = Vec::from_iter(rows.chunk_by(|a, b| a / self.page_rows == b / self.page_rows));
        let of_page = |own: &&[usize]| {
            let page = run.check().and_then(|()| self.read(own[0] / self.page_rows, &all))?;
            Ok(gather(&[(&page, &Vec::from_iter(own.iter().map(|row| row % self.page_rows)))]))
        };
        let runs = run.try_map(by_page.chunks(by_page.len().div_ceil(RUNS).max(1)), |pages| {
            Ok(self.joined(&pages.iter().map(of_page).collect::<Result<Vec<_>>>()?))
        })?;
        Ok(self.joined(&runs))
    }

    fn joined(&self, tables: &[Table]) -> Table {
        let all = Vec::from_iter(0..tables.iter().map(Table::rows).max().unwrap_or(0));
        gather(&Vec::from_iter([&self.shell].into_iter().chain(tables).map(|table| (table, &all[..table.rows()]))))
    }
}

/// Some rows of each of several tables with the same columns, as one table that has only its own rows' levels.
pub(crate) fn gather(parts: &[(&Table, &[usize])]) -> Table {
    let (first, total) = (parts[0].0, parts.iter().map(|part| part.1.len()).sum());
    let column = |(position, model): (usize, &Column)| {
        let is_labels = matches!(model.cells, Cells::Labels { .. });
        let mut numbers = Vec::with_capacity(if is_labels { 0 } else { total });
        let (mut new_codes, mut new_levels, mut known) = (Vec::new(), Vec::new(), HashMap::default());
        for (table, rows) in parts {
            match table.columns[position].cells() {
                Cells::Numbers(values) | Cells::Dates(values) => numbers.extend(rows.iter().map(|&row| values[row])),
                Cells::Labels { codes, levels } => {
                    let mut renumbered = vec![GAP; levels.len()];
                    for code in rows.iter().map(|&row| codes[row] as usize) {
                        if renumbered.get(code) == Some(&GAP) {
                            renumbered[code] = *known.entry(levels[code].as_str()).or_insert_with(|| {
                                new_levels.push(levels[code].clone());
                                new_levels.len() as u32 - 1
                            });
                        }
                        new_codes.push(renumbered.get(code).copied().unwrap_or(GAP));
                    }
                }
            }
        }
        let cells = match model.cells {
            Cells::Numbers(_) => Cells::Numbers(numbers),
            Cells::Dates(_) => Cells::Dates(numbers),
            Cells::Labels { .. } => Cells::Labels { codes: new_codes, levels: new_levels.into() },
        };
        Arc::new(Column { spec: model.spec.clone(), cells, spellings: model.spellings.clone() })
    };
    let lines = parts.iter().flat_map(|(table, rows)| rows.iter().map(|&row| table.lines[row])).collect();
    let places = parts[parts.len() - 1].0.places.clone();
    Table {
        columns: first.columns().enumerate().map(column).collect(),
        lines,
        places,
        verbatim: Vec::new(),
        ..first.clone()
    }
}
