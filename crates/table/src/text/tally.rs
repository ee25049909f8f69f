//! Counting the terms of many texts in parallel.

use schuss_core::{Result, Run};

use super::lexicon::Lexicon;
use super::tokens::{Room, Tokeniser};

/// How often each term occurs in each of some consecutive texts.
#[derive(Default)]
pub(super) struct Tally {
    pub lexicon: Lexicon,
    /// For each text in turn, its terms' numbers with their counts.
    cells: Vec<(u32, u32)>,
    /// Where each text's cells end.
    ends: Vec<usize>,
}

/// Where a term's count goes: a column and a sign, or nowhere.
pub(super) type Place = Option<(u32, i32)>;

/// Sparse rows, as a [`Matrix`](schuss_core::Matrix) holds them.
pub(super) struct Counts {
    pub offsets: Vec<usize>,
    pub indices: Vec<u32>,
    pub values: Vec<f64>,
}

impl Tally {
    /// Tallies that together cover `texts` in order.
    ///
    /// Each has a lexicon to merge, so there are few, of about equal bytes. Their number follows the
    /// threads, which changes no result: counts are whole, and no term keeps its number here.
    pub fn of(texts: &[impl AsRef<str> + Sync], tokeniser: &Tokeniser, run: &Run) -> Result<Vec<Self>> {
        const BYTES: (usize, usize) = (1 << 16, 1 << 26);
        let total: usize = texts.iter().map(|text| text.as_ref().len()).sum();
        let (goal, mut filled) = (total.div_ceil(run.threads()).clamp(BYTES.0, BYTES.1), 0);
        let parts = texts.split_inclusive(|text| {
            filled = if filled >= goal { 0 } else { filled } + text.as_ref().len();
            filled >= goal
        });
        run.try_map(parts, |texts| Self::of_part(texts, tokeniser, run))
    }

    fn of_part(texts: &[impl AsRef<str>], tokeniser: &Tokeniser, run: &Run) -> Result<Self> {
        let (mut tally, mut room, mut numbers, mut counts) = (Self::default(), Room::default(), Vec::new(), Vec::new());
        for text in texts {
            run.check()?;
            tokeniser.each_term(text.as_ref(), &mut room, |term| numbers.push(tally.lexicon.number(term)));
            counts.resize(tally.lexicon.len(), 0_u32);
            // The first of each number moves to the front, without a branch that could be mispredicted.
            let mut different = 0;
            for at in 0..numbers.len() {
                let (number, count) = (numbers[at], &mut counts[numbers[at] as usize]);
                numbers[different] = number;
                different += usize::from(*count == 0);
                *count = count.saturating_add(1);
            }
            let counted = |&number: &u32| (number, std::mem::take(&mut counts[number as usize]));
            tally.cells.extend(numbers[..different].iter().map(counted));
            tally.ends.push(tally.cells.len());
            numbers.clear();
        }
        Ok(tally)
    }

    /// Each text's terms' numbers with their counts.
    pub fn texts(&self) -> impl Iterator<Item = &[(u32, u32)]> {
        [&0].into_iter().chain(&self.ends).zip(&self.ends).map(|(&start, &end)| &self.cells[start..end])
    }

    /// The counts by column, given for each tally the place of each of its terms.
    pub fn gather(tallies: &[Self], places: &[Vec<Place>], run: &Run) -> Result<Counts> {
        let most = tallies.iter().map(|tally| tally.cells.len()).sum();
        let (mut indices, mut values) = (vec![0; most], vec![0.0; most]);
        let mut free = (&mut indices[..], &mut values[..]);
        let tasks = tallies.iter().zip(places).map(|(tally, places)| {
            let own = ..tally.cells.len();
            (
                tally,
                places,
                free.0.split_off_mut(own).unwrap_or_default(),
                free.1.split_off_mut(own).unwrap_or_default(),
            )
        });
        let ends = run.try_map(tasks, |(tally, places, indices, values)| Ok(tally.fill(places, indices, values)))?;

        // Terms without a column, and those that share one, leave room between the tallies.
        let (mut offsets, mut source) = (vec![0], 0);
        for (tally, ends) in tallies.iter().zip(ends) {
            let (start, length) = (offsets[offsets.len() - 1], ends.last().copied().unwrap_or(0));
            if start < source {
                indices.copy_within(source..source + length, start);
                values.copy_within(source..source + length, start);
            }
            offsets.extend(ends.iter().map(|end| start + end));
            source += tally.cells.len();
        }
        indices.truncate(offsets[offsets.len() - 1]);
        values.truncate(indices.len());
        Ok(Counts { offsets, indices, values })
    }

    /// Writes each text's columns in rising order with their counts, and returns where each text ends.
    fn fill(&self, places: &[Place], indices: &mut [u32], values: &mut [f64]) -> Vec<usize> {
        let (mut keys, mut filled) = (Vec::<u64>::new(), 0);
        let write = |cells: &[(u32, u32)]| {
            let key = |&(number, count): &(u32, u32)| {
                let (column, sign) = places[number as usize]?;
                Some(u64::from(column) << 32 | u64::from((sign * count.min(i32::MAX as u32) as i32) as u32))
            };
            keys.clear();
            keys.extend(cells.iter().filter_map(key));
            keys.sort_unstable();
            for same in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
                indices[filled] = (same[0] >> 32) as u32;
                values[filled] = same.iter().map(|&key| f64::from(key as i32)).sum();
                filled += 1;
            }
            filled
        };
        self.texts().map(write).collect()
    }
}
