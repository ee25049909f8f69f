//! The columns that one boosted tree may use, laid out for its histograms.

use std::ops::Range;

use schuss_core::Run;
use schuss_kernels::trees::histogram::{BAND, Band, interleave};

use super::binning::Binned;

/// A column that a tree may use.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub column: usize,
    /// Each row's bin.
    pub rows: &'a [u8],
    /// The cell of its gaps in its section's histogram. Those of its other `bins` follow.
    pub start: usize,
    pub bins: usize,
    pub categorical: bool,
}

/// Some candidates whose histogram is small enough to be made and searched in cache, on a thread of its own.
#[derive(Default)]
pub(super) struct Section {
    pub candidates: Range<usize>,
    pub band: Band,
    /// The length of its histogram. The first cell is empty, so that every column has one before it.
    pub cells: usize,
}

#[derive(Default)]
pub(super) struct Selection<'a> {
    pub candidates: Vec<Candidate<'a>>,
    pub sections: Vec<Section>,
    /// The cells of all sections.
    pub cells: usize,
}

impl<'a> Selection<'a> {
    /// Lays out the first `rows` of the `chosen` columns, unless that is done.
    pub fn choose(&mut self, binned: &'a Binned, chosen: &[usize], rows: usize, run: &Run) {
        const TASK_ROWS: usize = 1 << 13;
        if self.candidates.iter().map(|candidate| &candidate.column).eq(chosen) {
            return;
        }
        self.candidates.clear();
        self.sections.resize_with(chosen.len().div_ceil(BAND), Section::default);
        for (section, chosen) in self.sections.iter_mut().zip(chosen.chunks(BAND)) {
            (section.candidates, section.cells) = (self.candidates.len()..self.candidates.len() + chosen.len(), 1);
            for &column in chosen {
                let (bins, categorical) = (binned.columns[column].len(), binned.columns[column].categorical);
                self.candidates.push(Candidate {
                    column,
                    rows: binned.column(column),
                    start: section.cells,
                    bins,
                    categorical,
                });
                section.cells += bins + 1;
            }
        }
        self.cells = self.sections.iter().map(|section| section.cells).sum();
        let tasks = self.sections.iter_mut().zip(self.candidates.chunks(BAND)).flat_map(|(section, members)| {
            let words = section.band.prepare(members.iter().map(|member| member.start), rows);
            let stretches = words.chunks_mut(words.len() / rows * TASK_ROWS);
            stretches.enumerate().map(move |(task, words)| (members, task * TASK_ROWS, words))
        });
        run.map(tasks, |(members, first, words)| {
            interleave(&members.iter().map(|member| member.rows).collect::<Vec<_>>(), first, words);
        });
    }
}
