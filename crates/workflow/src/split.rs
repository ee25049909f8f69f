//! Dividing rows for training, validation and testing.

use schuss_core::{Error, Result, Rng};

use crate::Labelled;
use crate::statistics::units;

/// The rows to learn from and the rows to score on, each rising.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fold {
    /// The rows to learn from.
    pub train: Vec<usize>,
    /// The rows to score on.
    pub validation: Vec<usize>,
}

/// Divides rows at random, or in order of time.
///
/// ```
/// use schuss_workflow::split::Splitter;
///
/// let parts = Splitter::new(100).parts(&[0.6, 0.2, 0.2])?;
/// assert_eq!(parts.iter().map(Vec::len).collect::<Vec<_>>(), [60, 20, 20]);
/// # Ok::<(), schuss_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Splitter<'a> {
    rows: usize,
    classes: &'a [u32],
    groups: Option<&'a [u32]>,
    times: Option<&'a [f64]>,
    seed: u64,
}

impl<'a> Splitter<'a> {
    /// Divides so many rows plainly at random.
    pub fn new(rows: usize) -> Self {
        Self { rows, classes: &[], groups: None, times: None, seed: 0 }
    }

    /// Divides `data` so that each part has its share of each class, and no group is parted; or in
    /// order of time, if it has one.
    pub fn of(data: &'a impl Labelled) -> Self {
        Self {
            groups: data.groups(),
            times: data.times(),
            ..Self::new(data.row_count()).stratified(data.target().codes())
        }
    }

    /// Gives each part its share of each class.
    #[must_use]
    pub fn stratified(self, classes: &'a [u32]) -> Self {
        Self { classes, ..self }
    }

    /// Keeps the rows of each group together.
    #[must_use]
    pub fn grouped(self, groups: &'a [u32]) -> Self {
        Self { groups: Some(groups), ..self }
    }

    /// Makes each part later than the one before, and never parts rows of one time. A group goes
    /// where its first row does, and rows without a time come first.
    #[must_use]
    pub fn in_time_order(self, times: &'a [f64]) -> Self {
        Self { times: Some(times), ..self }
    }

    /// Draws the random order from `seed`.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Parts of about these relative sizes, none empty: `[0.7, 0.3]` or `[0.6, 0.2, 0.2]`.
    pub fn parts(&self, shares: &[f64]) -> Result<Vec<Vec<usize>>> {
        let lengths =
            [Some(self.classes.len()).filter(|&n| n > 0), self.groups.map(<[u32]>::len), self.times.map(<[f64]>::len)];
        if lengths.into_iter().flatten().any(|length| length != self.rows) {
            return Err(Error::data(format!("each of the {} rows needs one class, group or time", self.rows)));
        }
        if shares.len() < 2 || !shares.iter().all(|share| *share > 0.0 && share.is_finite()) {
            return Err(Error::usage("a split needs at least two parts, each with a share between 0 and 1"));
        }
        let (unit_of_row, count) = units(self.rows, self.groups);
        let mut units = vec![Unit { rows: 0, first_row: 0, time: f64::INFINITY }; count];
        for (row, &unit) in unit_of_row.iter().enumerate().rev() {
            let time = self.times.map_or(0.0, |times| times[row].max(f64::NEG_INFINITY));
            units[unit] = Unit { rows: units[unit].rows + 1, first_row: row, time: time.min(units[unit].time) };
        }
        let total: f64 = shares.iter().sum();
        let shares: Vec<f64> = shares.iter().map(|share| share / total).collect();
        let part_of_unit =
            if self.times.is_some() { self.cut_in_time(&units, &shares)? } else { self.deal(&units, &shares)? };
        let mut parts = vec![Vec::new(); shares.len()];
        unit_of_row.iter().enumerate().for_each(|(row, &unit)| parts[part_of_unit[unit]].push(row));
        Ok(parts)
    }

    /// One fold that sets `share` of the rows aside: at random, or the latest.
    pub fn holdout(&self, share: f64) -> Result<Fold> {
        let mut parts = self.parts(&[1.0 - share, share])?;
        Ok(Fold { validation: parts.remove(1), train: parts.remove(0) })
    }

    /// `count` folds that each validate on another part of the rows. In time order, those parts
    /// make up the later half, and each fold learns from all that is earlier.
    pub fn folds(&self, count: usize) -> Result<Vec<Fold>> {
        let in_time = self.times.is_some();
        let earlier_half = in_time.then_some(count as f64);
        let parts = self.parts(
            &earlier_half.into_iter().chain(std::iter::repeat_n(1.0, count.min(self.rows + 1))).collect::<Vec<_>>(),
        )?;
        let fold = |held: usize| {
            let learnt = (0..parts.len()).filter(|&part| if in_time { part < held } else { part != held });
            let mut train: Vec<usize> = learnt.flat_map(|part| &parts[part]).copied().collect();
            train.sort_unstable();
            Fold { train, validation: parts[held].clone() }
        };
        Ok((usize::from(in_time)..parts.len()).map(fold).collect())
    }

    /// Deals units in random order, each to the part that is furthest short of its class.
    fn deal(&self, units: &[Unit], shares: &[f64]) -> Result<Vec<usize>> {
        require_enough(
            units.len(),
            if self.groups.is_some() { "different rows or groups" } else { "rows" },
            shares.len(),
        )?;
        let class = |unit: &Unit| self.classes.get(unit.first_row).map_or(0, |&class| class as usize);
        let mut short = vec![vec![0.0; shares.len()]; units.iter().map(class).max().unwrap_or(0) + 1];
        for unit in units {
            short[class(unit)].iter_mut().zip(shares).for_each(|(short, share)| *short += share * unit.rows as f64);
        }
        let mut order = Rng::new(self.seed).permutation(units.len());
        // Large groups first, while small ones can still even the parts out.
        order.sort_by_key(|&unit| 20 * units[unit].rows <= self.rows);
        let (mut part_of_unit, mut sizes) = (vec![0; units.len()], vec![0; shares.len()]);
        for (dealt, &unit) in order.iter().enumerate() {
            let short = &mut short[class(&units[unit])];
            let only_empty = sizes.iter().filter(|&&size| size == 0).count() == units.len() - dealt;
            let need = |&part: &usize| (short[part], -(sizes[part] as f64) / shares[part]);
            let open = (0..shares.len()).filter(|&part| !only_empty || sizes[part] == 0);
            let part = open.reduce(|best, part| if need(&part) > need(&best) { part } else { best }).unwrap_or(0);
            short[part] -= units[unit].rows as f64;
            sizes[part] += units[unit].rows;
            part_of_unit[unit] = part;
        }
        Ok(part_of_unit)
    }

    fn cut_in_time(&self, units: &[Unit], shares: &[f64]) -> Result<Vec<usize>> {
        let mut order: Vec<usize> = (0..units.len()).collect();
        order.sort_by(|&a, &b| units[a].time.total_cmp(&units[b].time));
        let moments: Vec<&[usize]> = order.chunk_by(|&a, &b| units[a].time == units[b].time).collect();
        require_enough(moments.len(), "different times", shares.len())?;
        let (mut part_of_unit, mut part, mut before, mut end) = (vec![0; units.len()], 0, 0.0, shares[0]);
        for (i, moment) in moments.iter().enumerate() {
            let share = moment.iter().map(|&unit| units[unit].rows).sum::<usize>() as f64 / self.rows as f64;
            let later_parts = shares.len() - 1 - part;
            if i > 0 && later_parts > 0 && (before + share / 2.0 > end || moments.len() - i == later_parts) {
                part += 1;
                end += shares[part];
            }
            before += share;
            moment.iter().for_each(|&unit| part_of_unit[unit] = part);
        }
        Ok(part_of_unit)
    }
}

fn require_enough(found: usize, noun: &str, parts: usize) -> Result<()> {
    if found < parts {
        Err(Error::data(format!("{parts} parts need at least {parts} {noun}, but there are {found}")))
    } else {
        Ok(())
    }
}

/// Rows that stay together.
#[derive(Clone)]
struct Unit {
    rows: usize,
    first_row: usize,
    time: f64,
}
