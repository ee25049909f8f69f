//! Free text as TF-IDF of words, or of runs of characters.

use foldhash::HashMap;
use schuss_core::{Archive, Result, Run};
use serde::{Deserialize, Serialize};

use super::piece::Sparse;
use crate::{Cells, Column, GAP};

const MOST_TERMS: usize = 40_000;
/// A term must occur in this many rows; one that occurs once teaches nothing about another row.
const LEAST_ROWS: u32 = 2;
/// Runs of characters are taken from this many at a text's start.
const CHARACTERS_READ: usize = 320;
const LONGEST_RUN: usize = 4;
const TASK_ROWS: usize = 256;

/// What a term is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Unit {
    /// Words in lower case, and pairs of them.
    Words,
    /// Runs of one to four characters as written, but with every digit alike.
    Characters,
}

/// Terms are known by this hash (64-bit FNV-1a over characters), which is part of the model format.
const EMPTY_HASH: u64 = 0xcbf2_9ce4_8422_2325;

fn extend_hash(hash: u64, letter: char) -> u64 {
    (hash ^ u64::from(letter)).wrapping_mul(0x100_0000_01b3)
}

fn key(hash: u64) -> u32 {
    (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

impl Unit {
    /// The key of each term of a text, rising, as often as it occurs.
    fn keys(self, text: &str) -> Vec<u32> {
        let mut keys = Vec::new();
        match self {
            Self::Words => {
                let mut previous = None;
                for word in text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()) {
                    let after = |start: u64| word.chars().flat_map(char::to_lowercase).fold(start, extend_hash);
                    let hash = after(EMPTY_HASH);
                    keys.push(key(hash));
                    keys.extend(previous.replace(hash).map(|before| key(after(extend_hash(before, ' ')))));
                }
            }
            Self::Characters => {
                let read =
                    text.chars().take(CHARACTERS_READ).map(|letter| if letter.is_ascii_digit() { '0' } else { letter });
                let letters: Vec<char> = [' '].into_iter().chain(read).chain([' ']).collect();
                for start in 0..letters.len() {
                    let mut hash = EMPTY_HASH;
                    for &letter in letters[start..].iter().take(LONGEST_RUN) {
                        hash = extend_hash(hash, letter);
                        keys.push(key(hash));
                    }
                }
            }
        }
        keys.sort_unstable();
        keys
    }

    /// Applies `finish` to the keys of each row; a gap has none.
    fn each_row<T: Send>(self, column: &Column, run: &Run, finish: impl Fn(Vec<u32>) -> T + Sync) -> Option<Vec<T>> {
        let Cells::Labels { codes, levels } = column.cells() else { return None };
        let row = |&code: &u32| finish(if code == GAP { Vec::new() } else { self.keys(&levels[code as usize]) });
        Some(
            run.map(codes.chunks(TASK_ROWS), |codes| codes.iter().map(row).collect::<Vec<_>>())
                .into_iter()
                .flatten()
                .collect(),
        )
    }
}

/// The terms of the training rows, each with how rare it was.
#[derive(Clone, Debug)]
pub(super) struct Terms {
    unit: Unit,
    keys: Vec<u32>,
    rarities: Vec<f64>,
    positions: HashMap<u32, u32>,
}

impl Terms {
    fn new(unit: Unit, keys: Vec<u32>, rarities: Vec<f64>) -> Self {
        Self { unit, positions: keys.iter().copied().zip(0..).collect(), keys, rarities }
    }

    /// The terms, and the training rows' features.
    pub fn fit(column: &Column, unit: Unit, run: &Run) -> Option<(Self, Sparse)> {
        let rows = unit.each_row(column, run, |keys| keys)?;
        let mut counts: HashMap<u32, u32> = HashMap::default();
        rows.iter().flat_map(|keys| keys.chunk_by(u32::eq)).for_each(|same| *counts.entry(same[0]).or_default() += 1);
        let mut common: Vec<(u32, u32)> = counts.into_iter().filter(|(_, count)| *count >= LEAST_ROWS).collect();
        if common.len() > MOST_TERMS {
            common.select_nth_unstable_by_key(MOST_TERMS, |&(key, count)| (std::cmp::Reverse(count), key));
            common.truncate(MOST_TERMS);
        }
        common.sort_unstable();
        let rarity = |count: u32| 1.0 + ((1.0 + rows.len() as f64) / (1.0 + f64::from(count))).ln();
        let (keys, rarities) = common.into_iter().map(|(key, count)| (key, rarity(count))).unzip();
        let terms = Self::new(unit, keys, rarities);
        let mut features = Sparse::new(terms.len());
        rows.iter().for_each(|keys| features.push(terms.weigh(keys)));
        Some((terms, features))
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn encode(&self, column: &Column, run: &Run) -> Option<Sparse> {
        let mut features = Sparse::new(self.len());
        self.unit.each_row(column, run, |keys| self.weigh(&keys))?.into_iter().for_each(|row| features.push(row));
        Some(features)
    }

    /// Each known term's rarity times one plus the logarithm of its count, scaled to length 1.
    fn weigh(&self, keys: &[u32]) -> Vec<(u32, f64)> {
        let weight = |same: &[u32]| {
            let position = *self.positions.get(&same[0])?;
            let repeats = if same.len() == 1 { 1.0 } else { 1.0 + (same.len() as f64).ln() };
            Some((position, repeats * self.rarities[position as usize]))
        };
        let mut row: Vec<(u32, f64)> = keys.chunk_by(u32::eq).filter_map(weight).collect();
        let length = row.iter().map(|(_, weight)| weight * weight).sum::<f64>().sqrt();
        row.iter_mut().for_each(|(_, weight)| *weight /= length);
        row
    }

    /// The `most` terms of the highest `merit`.
    pub fn best(&self, merit: &[f64], most: usize) -> Self {
        let (keys, rarities) = super::greatest(merit, most).map(|term| (self.keys[term], self.rarities[term])).unzip();
        Self::new(self.unit, keys, rarities)
    }

    pub fn save(&self, archive: Archive) -> Archive {
        archive
            .with_field("unit", self.unit)
            .with_array("keys", self.keys.clone())
            .with_array("rarities", self.rarities.clone())
    }

    pub fn load(archive: &Archive) -> Result<Self> {
        let keys = archive.array::<u32>("keys")?.to_vec();
        let rarities = archive.finite("rarities", keys.len())?.to_vec();
        let sound = keys.is_sorted_by(|a, b| a < b) && rarities.iter().all(|rarity| (1.0..1e3).contains(rarity));
        archive.require(sound, "the terms are out of order or their rarities out of range")?;
        Ok(Self::new(archive.field("unit")?, keys, rarities))
    }
}
