//! What a column holds over all rows, which its sample may miss.

use foldhash::HashMap;

use crate::{Cells, Column, GAP};

/// The number of rows that have a value, and the position of the first.
#[derive(Clone, Copy)]
struct Seen {
    rows: usize,
    first: usize,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub rows: usize,
    pub gaps: usize,
    first_gap: Option<usize>,
    /// Of numbers and dates: the least and the greatest, the mean, and the sum of squares around that.
    pub range: [f64; 2],
    mean: f64,
    squares: f64,
    numbers: HashMap<u64, Seen>,
    labels: HashMap<String, Seen>,
    /// The bytes that further different values may take. Those that find no room go uncounted.
    room: usize,
    pub is_complete: bool,
    /// Whether the values that did find room are counted on after that, as those of a category are.
    pub keeps_counting: bool,
}

impl Tally {
    /// What one different value takes, besides its text.
    pub const ENTRY_BYTES: usize = 96;

    pub fn new(room: usize, keeps_counting: bool) -> Self {
        Self { range: [f64::INFINITY, f64::NEG_INFINITY], room, is_complete: true, keeps_counting, ..Self::default() }
    }

    /// Adds the next rows. Each of their levels has a row.
    pub fn add(&mut self, column: &Column) {
        let gaps = column.missing();
        if gaps > 0 && self.first_gap.is_none() {
            self.first_gap = (0..column.len()).find(|&row| column.is_gap(row)).map(|row| self.rows + row);
        }
        match column.cells() {
            Cells::Numbers(values) | Cells::Dates(values) => {
                self.add_moments(values, column.len() - gaps);
                for row in (0..values.len()).filter(|&row| !values[row].is_nan()) {
                    if !self.is_complete && !self.keeps_counting {
                        break;
                    } else if let Some(seen) = self.numbers.get_mut(&column.key(row)) {
                        seen.rows += 1;
                    } else if self.admits(0) {
                        self.numbers.insert(column.key(row), Seen { rows: 1, first: self.rows + row });
                    }
                }
            }
            Cells::Labels { codes, levels } if self.is_complete || self.keeps_counting => {
                let mut own = vec![Seen { rows: 0, first: 0 }; levels.len()];
                for (row, &code) in codes.iter().enumerate().rev().filter(|pair| *pair.1 != GAP) {
                    own[code as usize] = Seen { rows: own[code as usize].rows + 1, first: self.rows + row };
                }
                for (level, own) in levels.iter().zip(own) {
                    if let Some(seen) = self.labels.get_mut(level) {
                        seen.rows += own.rows;
                    } else if self.admits(level.len()) {
                        self.labels.insert(level.clone(), own);
                    }
                }
            }
            Cells::Labels { .. } => {}
        }
        if !self.is_complete && !self.keeps_counting && self.distinct() > 2 {
            (self.numbers, self.labels) = Default::default();
        }
        (self.rows, self.gaps) = (self.rows + column.len(), self.gaps + gaps);
    }

    fn admits(&mut self, text: usize) -> bool {
        self.is_complete &= self.distinct() < 2 || self.room >= Self::ENTRY_BYTES + text;
        self.room = self.room.saturating_sub(Self::ENTRY_BYTES + text);
        self.is_complete
    }

    fn add_moments(&mut self, values: &[f64], filled: usize) {
        // Several running sums at once let the compiler use vectors. A NaN fails every comparison.
        const LANES: usize = 8;
        let Some(&origin) = values.iter().find(|value| !value.is_nan()) else { return };
        let [mut sums, mut squares] = [[0.0; LANES]; 2];
        let [mut low, mut high] = self.range.map(|end| [end; LANES]);
        let (chunks, rest) = values.as_chunks::<LANES>();
        for chunk in chunks.iter().chain([&std::array::from_fn(|lane| *rest.get(lane).unwrap_or(&origin))]) {
            for (lane, &value) in chunk.iter().enumerate() {
                let offset = if value.is_nan() { 0.0 } else { value - origin };
                (sums[lane], squares[lane]) = (sums[lane] + offset, squares[lane] + offset * offset);
                low[lane] = if value < low[lane] { value } else { low[lane] };
                high[lane] = if value > high[lane] { value } else { high[lane] };
            }
        }
        self.range = [low.into_iter().fold(origin, f64::min), high.into_iter().fold(origin, f64::max)];
        let (before, filled, sum) = ((self.rows - self.gaps) as f64, filled as f64, sums.iter().sum::<f64>());
        let (apart, share) = (origin + sum / filled - self.mean, filled / (before + filled));
        self.squares += squares.iter().sum::<f64>() - sum * sum / filled + before * share * apart * apart;
        self.mean += share * apart;
    }

    /// The sum of a column of numbers.
    pub fn sum(&self) -> f64 {
        self.mean * (self.rows - self.gaps) as f64
    }

    /// The mean and the standard deviation of a column of numbers, if they vary and can be told.
    pub fn moments(&self) -> Option<[f64; 2]> {
        let deviation = (self.squares / (self.rows - self.gaps) as f64).sqrt();
        deviation.is_normal().then_some([self.mean, deviation])
    }

    /// The number of different values that were counted.
    pub fn distinct(&self) -> usize {
        self.numbers.len() + self.labels.len()
    }

    /// Whether it was taken of cells like those of `column`.
    pub fn counts(&self, column: &Column) -> bool {
        let of_numbers = self.range[0] <= self.range[1];
        match column.cells() {
            Cells::Labels { .. } => !of_numbers || self.keeps_counting,
            _ => of_numbers,
        }
    }

    /// The values that were counted, as labels with their rows, commonest first.
    pub fn levels(&self) -> Vec<(String, usize)> {
        let numbers = self.numbers.iter().map(|(&bits, seen)| (f64::from_bits(bits).to_string(), seen.rows));
        let mut levels =
            Vec::from_iter(numbers.chain(self.labels.iter().map(|(label, seen)| (label.clone(), seen.rows))));
        levels.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        levels
    }

    /// The rows that a `sample` of the column must also have, to show that the column varies, that it has gaps,
    /// and each of its values if there are at most `few`.
    pub fn witnesses(&self, sample: &Column, few: usize) -> Vec<usize> {
        let mut own = Self::new((few + 1) * Self::ENTRY_BYTES * 16, false);
        own.add(sample);
        let mut rows = Vec::new();
        if own.is_complete && (own.distinct() < 2 || (self.is_complete && self.distinct() <= few)) {
            let numbers = self.numbers.iter().filter(|(key, _)| !own.numbers.contains_key(key)).map(|pair| pair.1);
            let labels = self.labels.iter().filter(|(label, _)| !own.labels.contains_key(*label)).map(|pair| pair.1);
            rows.extend(numbers.chain(labels).map(|seen| seen.first));
            rows.sort_unstable();
            rows.truncate(few);
        }
        rows.extend(self.first_gap.filter(|_| own.gaps == 0));
        rows
    }
}
