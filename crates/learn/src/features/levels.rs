//! The categories of some columns, which the encoders replace in place.

use schuss_core::{Archive, Error, Matrix, Result, Rows, Run, WarningKind};

use super::output::{map_rows, refuse_infinity};
use super::sample::Sample;

/// The different values that some columns held in training, each a category.
#[derive(Clone, Debug)]
pub struct Levels {
    inputs: usize,
    columns: Vec<u32>,
    /// Each encoded column's values in turn, rising, and last NaN if it had gaps.
    values: Vec<f64>,
    /// Where each encoded column's values begin, and where the last one's end.
    starts: Vec<usize>,
}

impl Levels {
    /// The levels of the `chosen` columns or, if none are given, of the rows' categorical ones.
    pub(super) fn fit(rows: &Rows<'_>, chosen: Option<&[usize]>, run: &Run) -> Result<Self> {
        let (mut columns, inputs) = (chosen.unwrap_or(rows.categorical()).to_vec(), rows.x().columns());
        columns.sort_unstable();
        columns.dedup();
        if let Some(column) = columns.last().filter(|&&column| column >= inputs) {
            return Err(Error::usage(format!("column {column} cannot be encoded: there are {inputs} columns")));
        }
        refuse_infinity(rows.x(), run)?;
        if chosen.is_none() && columns.is_empty() {
            let message = "no column is marked as categorical, so none is encoded; name them in the parameter columns";
            run.warn(WarningKind::Data, message);
        }
        let each: Vec<Vec<f64>> = Sample::map(rows, columns.clone(), run, |_, sample| {
            Ok(sample.values.iter().map(|level| level.0).chain(sample.has_gaps.then_some(f64::NAN)).collect())
        })?;
        let columns = columns.into_iter().map(|column| column as u32).collect();
        Ok(Self { inputs, columns, starts: starts(each.iter().map(Vec::len)), values: each.concat() })
    }

    /// The columns that are encoded, rising.
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// The categories of each encoded column, rising. A last NaN stands for gaps.
    pub fn each(&self) -> impl Iterator<Item = &[f64]> {
        self.starts.windows(2).map(|ends| &self.values[ends[0]..ends[1]])
    }

    pub(super) fn inputs(&self) -> usize {
        self.inputs
    }

    /// The number of levels of all columns together.
    pub(super) fn count(&self) -> usize {
        self.values.len()
    }

    /// Where the levels of the `slot`-th encoded column lie among all levels.
    pub(super) fn range(&self, slot: usize) -> std::ops::Range<usize> {
        self.starts[slot]..self.starts[slot + 1]
    }

    /// Which of all levels a value of the `slot`-th encoded column is, unless it is new.
    pub(super) fn find(&self, slot: usize, value: f64) -> Option<usize> {
        let levels = &self.values[self.range(slot)];
        let at = if value.is_nan() { levels.len() - 1 } else { levels.partition_point(|&level| level < value) };
        let level = *levels.get(at)?;
        (level == value || level.is_nan() && value.is_nan()).then_some(self.starts[slot] + at)
    }

    /// `x` with `width(slot)` columns in place of each encoded one. `encode` gets a row's number,
    /// the slot, the level and a way to set the new columns' cells in rising order.
    pub(super) fn replace(
        &self,
        x: &Matrix<'_>,
        width: impl Fn(usize) -> usize,
        sparse: bool,
        run: &Run,
        encode: impl Fn(usize, usize, Option<usize>, &mut dyn FnMut(usize, f64)) + Sync,
    ) -> Result<Matrix<'static>> {
        refuse_infinity(x, run)?;
        let made = starts((0..self.columns.len()).map(width));
        // Where an input column goes, if so many encoded ones come before it.
        let place = |column: usize, slot: usize| column - slot + made[slot];
        map_rows(x, place(self.inputs, self.columns.len()), sparse, run, |number, row, cells| {
            let mut stored = row.iter().peekable();
            for (slot, encoded) in self.columns.iter().map(|&column| column as usize).chain([self.inputs]).enumerate() {
                while let Some((column, value)) = stored.next_if(|cell| cell.0 < encoded) {
                    cells.push((place(column, slot), value));
                }
                if slot < self.columns.len() {
                    let level = self.find(slot, stored.next_if(|cell| cell.0 == encoded).map_or(0.0, |cell| cell.1));
                    encode(number, slot, level, &mut |offset, value| {
                        cells.push((place(encoded, slot) + offset, value))
                    });
                }
            }
        })
    }

    /// `rows` with `x`, which [`replace`](Self::replace) made. Categorical columns that were not
    /// encoded stay categorical.
    pub(super) fn hand_on<'a>(
        &self,
        rows: &Rows<'a>,
        x: Matrix<'static>,
        width: impl Fn(usize) -> usize,
    ) -> Result<Rows<'a>> {
        let made = starts((0..self.columns.len()).map(width));
        let moved =
            |&column: &usize| self.columns.binary_search(&(column as u32)).err().map(|slot| column - slot + made[slot]);
        rows.with_features(x)?.with_categorical(rows.categorical().iter().filter_map(moved).collect())
    }

    pub(super) fn save(&self, archive: Archive) -> Archive {
        (archive.with_field("inputs", self.inputs).with_array("columns", self.columns.clone()))
            .with_array("level_counts", self.each().map(|levels| levels.len() as u32).collect())
            .with_array("levels", self.values.clone())
    }

    pub(super) fn load(archive: &Archive) -> Result<Self> {
        let (inputs, columns): (usize, &[u32]) = (archive.field("inputs")?, archive.array("columns")?);
        let (counts, values): (&[u32], &[f64]) = (archive.array("level_counts")?, archive.array("levels")?);
        let starts = starts(counts.iter().map(|&count| count as usize));
        let counted = counts.len() == columns.len() && !counts.contains(&0) && starts[counts.len()] == values.len();
        archive.require(counted && inputs > 0 && super::rise_below(columns, inputs), "the levels are miscounted")?;
        let levels = Self { inputs, columns: columns.to_vec(), values: values.to_vec(), starts };
        let rising = levels.each().all(|values| values.is_sorted_by(|a, b| a < b || !a.is_nan() && b.is_nan()));
        archive.require(rising, "the levels are out of order")?;
        Ok(levels)
    }
}

/// Where pieces of these lengths begin, and where the last ends.
fn starts(lengths: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut starts = vec![0];
    lengths.enumerate().for_each(|(at, length)| starts.push(starts[at] + length));
    starts
}
